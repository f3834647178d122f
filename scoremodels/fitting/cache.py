"""Finished fits, kept in the output folder so that a study can resume or grow."""

import hashlib
import json
import re
import zipfile
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scoremodels.files.staging import draft_of
from scoremodels.fitting.task import Job
from scoremodels.outcome import RULE_FAILED, Detail, Outcome
from scoremodels.plugins.fingerprint import fingerprint

FOLDER = ".fits"
_FIT_OR_DRAFT = re.compile(r"([0-9a-f]{16}-[0-9a-f]{32}|\.draft-[0-9a-f]{12})\.npz")
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "statsmodels", "mord")


@cache
def _code_digest() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return fingerprint([[source.read_bytes() for source in sources], [version(name) for name in _LIBRARIES]])


class FitCache:
    """A file per fit, named for the data, the code, the settings and the sample. Failures are not kept."""

    def __init__(self, out: Path, data_digest: str) -> None:
        self._folder = out / FOLDER
        self._prefix = fingerprint([data_digest, _code_digest()])[:16]
        self._digests: dict[int, tuple[Any, str]] = {}

    def load(self, job: Job) -> Outcome | None:
        try:
            with np.load(self._path(job), allow_pickle=False) as arrays:
                stored = _unpack(json.loads(arrays["layout"].tobytes()), arrays)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None  # never fitted, or damaged: fit it
        detail = stored.pop("detail")
        stored |= {
            "warnings": tuple(stored["warnings"]),
            "detail": detail and Detail(train_rows=job.train, **detail),
        }
        return Outcome(job.task, job.test, **stored)

    def save(self, job: Job, outcome: Outcome) -> None:
        if outcome.status != "ok" or any(warning.startswith(RULE_FAILED) for warning in outcome.warnings):
            return
        stored = {name: value for name, value in vars(outcome).items() if name not in ("task", "test_rows")}
        if outcome.detail:
            stored["detail"] = {
                name: value for name, value in vars(outcome.detail).items() if name != "train_rows"
            }
        arrays: dict[str, Any] = {}
        layout = json.dumps(_pack(stored, arrays)).encode()
        path = self._path(job)
        with draft_of(path) as draft:
            np.savez(draft, layout=np.frombuffer(layout, np.uint8), **arrays)
            draft.replace(path)

    def drop_stale(self) -> None:
        """Remove the fits of other data or other code."""
        for path in self._folder.glob("*.npz"):
            if _FIT_OR_DRAFT.fullmatch(path.name) and not path.name.startswith(self._prefix):
                path.unlink()

    def _path(self, job: Job) -> Path:
        parts = [self._digest(part) for part in (job.grader, job.rules, job.train, job.test)]
        key = fingerprint([*parts, job.detailed, job.explained, job.held_out])
        return self._folder / f"{self._prefix}-{key[:32]}.npz"

    def _digest(self, part: Any) -> str:
        """Many jobs share each part, so it is digested once; holding the part keeps its id its own."""
        if id(part) not in self._digests:
            if isinstance(part, np.ndarray):
                digest = hashlib.sha256(np.ascontiguousarray(part).data).hexdigest()
            else:
                digest = fingerprint(part if isinstance(part, dict) else vars(part))
            self._digests[id(part)] = part, digest
        return self._digests[id(part)][1]


def _pack(value: Any, arrays: dict[str, Any]) -> Any:
    """JSON for the structure, each node tagged with its kind; the numbers go into `arrays`."""
    if isinstance(value, dict):
        return ["dict", {key: _pack(item, arrays) for key, item in value.items()}]
    if isinstance(value, pd.DataFrame):
        return ["table", {name: [str(cells.dtype), cells.tolist()] for name, cells in value.items()}]
    if isinstance(value, np.ndarray):
        name = f"array{len(arrays)}"
        # Levels are mostly exact in two bytes, and they are most of a fit's size.
        with np.errstate(over="ignore"):
            short = value.astype(np.float16)
        arrays[name] = short if np.array_equal(short, value, equal_nan=True) else value
        return ["array", name]
    return ["plain", value]


def _unpack(node: Any, arrays: Any) -> Any:
    kind, content = node
    if kind == "dict":
        return {key: _unpack(item, arrays) for key, item in content.items()}
    if kind == "table":
        return pd.DataFrame({name: pd.Series(cells, dtype=dtype) for name, (dtype, cells) in content.items()})
    return arrays[content].astype(float) if kind == "array" else content
