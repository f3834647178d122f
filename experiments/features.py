"""Features of speechocean762 in the cache folder, made with the command line where they are absent."""

import subprocess
import sys
from pathlib import Path

DEFAULT_BACKEND = "sphinx"


def extracted(data: Path, work: Path, backend: str) -> Path:
    out = work / ("feats" if backend == DEFAULT_BACKEND else f"feats-{backend}")
    if (out / "words.csv").exists():
        return out
    manifest = work / "corpus" / "manifest.csv"
    if not manifest.exists():
        _command("corpus", "speechocean762", data / "speechocean762", "--out", manifest.parent)
    model = backend if backend == DEFAULT_BACKEND else work / f"{backend}.json"
    if backend != DEFAULT_BACKEND:
        _command("train-backend", data / "native" / "manifest.csv", "--kind", backend, "--out", model)
    _command("extract", manifest, "--backend", model, "--out", out)
    return out


def _command(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "scoremodels", *map(str, arguments)], check=True)
