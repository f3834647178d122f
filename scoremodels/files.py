"""Write files and folders whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from scoremodels.errors import InputError, listing

_LOCK = ".lock"
_STAGING = ".staging"
_PUBLISHED = ".published.json"
# A spreadsheet runs a cell that starts like this, unless it is a number.
_FORMULA = r"(?![+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$)'*[=+\-@\t\r]"


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` only if the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Keep other runs out of an output folder. The lock dies with the process, and can be taken twice."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder to write into.")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.resolve() / _LOCK, timeout=0, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def staged_folder(folder: Path, kind: str) -> Iterator[Path]:
    """Yield an empty folder whose files, once all are written, replace the last output of the same kind.

    Other files stay, so features and the results from them can share a folder.
    """
    with locked_folder(folder):
        staging = folder / _STAGING
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            _publish(staging, folder, kind)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def refuse_clash(folder: Path, kind: str, names: Sequence[str]) -> None:
    """Refuse to replace files that are another kind of output."""
    for other, published in _published(folder).items():
        clashing = sorted(name for name in set(names).intersection(published) if (folder / name).exists())
        if clashing and other != kind:
            raise InputError(
                f"The {kind} would replace the {other} in {folder} ({listing(clashing)}). "
                "Choose another --out."
            )


def _published(folder: Path) -> dict[str, list[str]]:
    record = folder / _PUBLISHED
    return json.loads(record.read_text("utf-8")) if record.exists() else {}


def _publish(staging: Path, folder: Path, kind: str) -> None:
    names = sorted(path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file())
    refuse_clash(folder, kind, names)
    earlier = _published(folder)
    others = {other: sorted(set(files) - set(names)) for other, files in earlier.items()}
    # All that needs disk space comes before the first rename.
    (staging / _PUBLISHED).write_text(json.dumps(others | {kind: names}), "utf-8")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name in [*names, _PUBLISHED]:
        (staging / name).replace(folder / name)
    for name in others.get(kind, ()):
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)


def write_csv(table: pd.DataFrame, path: Path, append: bool = False) -> None:
    """Write UTF-8 at full precision, with an apostrophe before any text that a spreadsheet would run."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = _defuse(table[name])
    safe.columns = pd.Index(_defuse(table.columns.to_series()))
    safe.to_csv(path, index=False, mode="a" if append else "w", header=not append, lineterminator="\n")


def undo_defusing(text: pd.Series) -> pd.Series:
    """Text as it was before `write_csv` guarded it."""
    return text.mask(text.str.match(f"'{_FORMULA}", na=False), text.str[1:])


def _defuse(cells: pd.Series) -> pd.Series:
    text = cells.astype("string")
    return text.mask(text.str.match(_FORMULA, na=False), "'" + text)
