"""The manual's examples run, its commands parse, and its links lead somewhere."""

import re
import shlex
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from scoremodels.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "results" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def shell_lines(code):
    return [
        words
        for line in code.replace("\\\n", " ").splitlines()
        if (words := shlex.split(line, comments=True))
    ]


@pytest.mark.parametrize("name", ["tutorial", "plan", "bakeoff", "candidates", "plugins", "whole-test"])
def test_the_examples_run_in_order(name, command, monkeypatch):
    """A block whose first line names a file is that file."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    variables, written = {}, []
    for language, code in blocks(ROOT / "docs" / f"{name}.md"):
        if file := re.match(r"# (\S+\.(?:py|toml))\n", code):
            Path(file[1]).write_text(code)
        elif language == "python":
            exec(code, variables)
        else:
            for program, *words in shell_lines(code):
                if program == "python":
                    exec(words[1], {})
                else:
                    assert "failed" not in command(shlex.join(words))
                    written += words[words.index("--out") + 1 :][:1] if "--out" in words else []
    assert written
    assert all(Path(path).exists() for path in written)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_commands_parse_and_links_resolve(page):
    text = page.read_text("utf-8")
    commands = get_command(app).commands
    for name, rest in re.findall(
        r"(?:^ *|`)scoremodels ([a-z-]+) ([^`\n]*)", text.replace("\\\n", " "), re.MULTILINE
    ):
        if "--" in rest:
            known = {flag for parameter in commands[name].params for flag in parameter.opts}
            assert set(re.findall(r"--[a-z-]+", rest)) <= known | {"--help"}, (name, rest)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings}
