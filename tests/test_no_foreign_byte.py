"""Whatever a folder holds, and whichever commands run into it, no foreign byte changes."""

import random
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from scoremodels import simulate
from scoremodels.cli import main

TABLE = "--score score --id id --features 'f_*'"
MODEL = "--no-tune --jobs 1 --test-share 0.3 --models linear --rules round"
COMMANDS = {
    "bakeoff": f"bakeoff table.csv {TABLE} {MODEL} --out out",
    "evaluate": "evaluate table.csv --score score --systems rater1 --out out",
    "fit": f"fit table.csv {TABLE} --model linear --no-tune --out out/grader.json",
    "predict": "predict grader.json table.csv --review-budget 0.1 --out out/scores.csv",
    "merge": "merge grader.json table.csv reviews.csv --out out/merged.csv",
    "compare": "compare grader.json grader.json table.csv --out out",
    "monitor": "monitor grader.json table.csv --out out",
    "extract": "extract manifest.csv --jobs 1 --textgrids --out out",
    "score": "score manifest.csv --backend sphinx --jobs 1 --out out",
}
BYSTANDERS = ["notes.txt", "tables/mine.csv", "textgrids/b.TextGrid", ".staging/a", ".fits/mine.npz"]


def run(line, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["scoremodels", *shlex.split(line)])
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code


@pytest.mark.parametrize("name", COMMANDS)
def test_no_foreign_byte_changes(name, tmp_path, monkeypatch):
    if "manifest.csv" in COMMANDS[name]:
        pytest.importorskip("pocketsphinx")
    monkeypatch.chdir(tmp_path)
    table = simulate(60, 3)
    table.to_csv("table.csv", index=False)
    Path("reviews.csv").write_text(f"id,human\n{table['id'][0]},2\n")
    Path("manifest.csv").write_text("id,audio,text\na,a.wav,we call it\n")
    swelling = np.sin(np.linspace(0, 3 * np.pi, 24_000)) ** 4
    soundfile.write("a.wav", swelling * np.random.default_rng(0).uniform(-0.3, 0.3, 24_000), 16_000)
    assert run(COMMANDS["fit"].replace("out/", ""), monkeypatch) == 0
    assert run(COMMANDS[name], monkeypatch) == 0
    earlier = Path("out").rename("earlier")
    outputs = sorted(str(path.relative_to(earlier)) for path in earlier.rglob("*") if path.is_file())
    outputs = [output for output in outputs if not output.startswith(".")]

    chance = random.Random(name)
    # The first folder is the command's own and has nothing in the way, so the run must succeed.
    for is_rerun, in_the_way in [(True, 0), (True, 1), (False, 1), (chance.random() < 0.5, 3)]:
        shutil.rmtree("out", ignore_errors=True)
        if is_rerun:
            shutil.copytree(earlier, "out")
        names = chance.sample(BYSTANDERS, 3) + chance.choices(outputs, k=in_the_way)
        foreign = {Path("out", file): chance.randbytes(chance.randint(1, 40)) for file in names}
        for path, content in foreign.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        before = {path: path.read_bytes() for path in Path("out").rglob("[!.]*") if path.is_file()}
        assert run(COMMANDS[name], monkeypatch) == (2 if in_the_way else 0)
        kept = before if in_the_way else foreign
        assert {path: path.read_bytes() for path in kept} == kept
