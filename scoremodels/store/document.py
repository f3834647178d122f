"""The JSON of a grader's file: its envelope, and arrays in strict JSON."""

import hashlib
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from scoremodels.errors import InputError
from scoremodels.files import staged_file
from scoremodels.store.forms import FORMS, Form, Positions

FORMAT = "scoremodels-grader"
VERSION = 1
_MOST_BYTES = 1 << 30


def write_document(content: dict[str, Any], path: Path) -> None:
    document = {"format": FORMAT, "version": VERSION, "checksum": _checksum(content), **content}
    lines = ",\n".join(
        f" {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in document.items()
    )
    with staged_file(path) as draft:
        draft.write_text(f"{{\n{lines}\n}}\n", "utf-8")


def read_document(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no grader file {path}. Make one with `scoremodels fit`.")
    try:
        document = json.loads(path.read_bytes()) if path.stat().st_size <= _MOST_BYTES else None
    except (ValueError, RecursionError):
        raise damaged(path, "it is not whole JSON") from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise InputError(f"{path.name} is not a grader's file. Make one with `scoremodels fit`.")
    version, checksum = document.pop("version", None), document.pop("checksum", None)
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path.name} has format version {version}, from a newer scoremodels; this one reads up to "
            f"{VERSION}. Upgrade scoremodels."
        )
    if version != VERSION or checksum != _checksum(document):
        raise damaged(path, "it has changed since it was saved")
    return document


def damaged(path: Path, how: str) -> InputError:
    return InputError(f"{path.name} is damaged or is no grader: {how}. Restore it, or fit the grader again.")


def _checksum(content: dict[str, Any]) -> str:
    """Of the content, not the bytes, so that indenting the file or changing its line ends does no harm."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def array_to_json(array: Any) -> Any:
    """JSON has no infinity or NaN, so they are written as text, which numpy reads back."""
    array = np.asarray(array)
    if np.isfinite(array).all():
        return array.tolist()
    return np.where(np.isfinite(array), array.astype(object), array.astype(str)).tolist()


def form_to_json(form: Form) -> dict[str, Any]:
    parts = {
        name: part if isinstance(part, str) else array_to_json(part) for name, part in vars(form).items()
    }
    return {"form": type(form).__name__.lower(), **parts}


def form_from_json(saved: dict[str, Any]) -> Form:
    form = FORMS[saved["form"]]
    parts: dict[str, Any] = {}
    for field in fields(form):
        part = saved[field.name]
        parts[field.name] = (
            str(part) if field.type is str else np.array(part, np.intp if field.type == Positions else float)
        )
    return form(**parts)
