"""run.json: what an output folder holds, and what reproduces it."""

import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from scoremodels.errors import InputError

FILE = "run.json"
FORMAT = "scoremodels-results"
VERSION = 1
_PACKAGES = ("scoremodels", "numpy", "scipy", "pandas", "scikit-learn")


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def write_record(folder: Path, content: Mapping[str, Any]) -> None:
    record = {"format": FORMAT, "version": VERSION, **content, "versions": versions()}
    (folder / FILE).write_text(json.dumps(record, indent=2, default=str) + "\n", "utf-8")


def read_record(path: Path) -> dict[str, Any]:
    """The record of a bake-off that was run from the command line."""
    try:
        record = json.loads(path.read_bytes())
        is_newer = record["format"] == FORMAT and record["version"] > VERSION
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(
            f"{path} is missing or damaged. Name the --out folder of a finished bake-off."
        ) from None
    if is_newer:
        raise InputError(f"{path} comes from a newer scoremodels (format {record['version']}). Upgrade it.")
    if not isinstance(record.get("study"), dict):
        raise InputError(f"{path} was not written by `scoremodels bakeoff`, so it names no table to fit.")
    if not {"leader", "ranking", "data_digest"} <= record.keys():
        raise InputError(f"{path} is damaged. Run the bake-off again.")
    return record
