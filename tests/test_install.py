import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *arguments], check=True, capture_output=True, text=True, **options
    ).stdout


def test_the_wheel_holds_every_file_and_runs_outside_the_checkout(tmp_path):
    python("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    for package in (ROOT / "scoremodels", ROOT / "features" / "scorefeatures"):
        files = [
            path.relative_to(package.parent)
            for path in package.rglob("*.*")
            if "__pycache__" not in path.parts
        ]
        assert [file for file in files if not (tmp_path / "site" / file).exists()] == []
    code = "import scoremodels as s; s.evaluate([1, 2, 3, 3], [1, 2, 2, 3], out='out'); print(s.__file__)"
    home = python("-c", code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    assert Path(home.strip()).is_relative_to(tmp_path)
    assert (tmp_path / "out" / "report.html").exists()


def test_the_command_line_starts_without_the_numerical_libraries():
    loaded = python("-c", "import sys, scoremodels.cli; print(*sys.modules)").split()
    assert "typer" in loaded
    assert not {"numpy", "pandas", "sklearn", "matplotlib", "torch"} & set(loaded)


def test_version(command):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert command("--version") == f"scoremodels {declared}\n"
