import io
import sys

import pytest

from scoremodels.cli.console import allow_any_text, command_line


@pytest.mark.parametrize(
    ("platform", "word", "typed"),
    [
        ("linux", "rater*", "'rater*'"),
        ("win32", "rater*", '"rater*"'),
        ("win32", "C:\\Users\\Łukasz\\out", "C:\\Users\\Łukasz\\out"),
        ("win32", "my results\\", '"my results\\\\"'),
        ("win32", "0,TD", '"0,TD"'),
        ("win32", "", '""'),
    ],
)
def test_a_suggested_command_suits_the_shell(monkeypatch, platform, word, typed):
    monkeypatch.setattr(sys, "platform", platform)
    assert command_line("--out", word) == f"--out {typed}"


def test_a_name_outside_the_output_s_encoding_is_escaped(monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, "cp1252"))
    allow_any_text()
    print("Łukasz Zoé", end="", flush=True)
    assert written.getvalue() == b"\\u0141ukasz Zo\xe9"
