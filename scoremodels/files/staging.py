"""Write a draft, and put it in place only when it is whole and `ownership` allows it."""

import errno
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import pandas as pd
from filelock import FileLock, SoftFileLock, Timeout

from scoremodels.errors import InputError, option
from scoremodels.files.ownership import RECORD, Mark, Record, check_file, digest, file_behind, is_lasting
from scoremodels.files.spreadsheet import header_of, is_repeated, write_csv

_LOCK = ".lock"
_STAGING = ".scoremodels-staging"
_SUPERSEDED = ".superseded"
_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_RECORD_WAIT_SECONDS = 60


@contextmanager
def staged_file(
    path: Path, kind: str = "output", is_intact: Callable[[Path], bool] | None = None
) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` only if the block succeeds.

    `is_intact` tells from a file's own content that it is unchanged output of this kind, as a grader's
    checksum does. What it accepts needs no record, and leaves none in the user's folder.
    """
    path = file_behind(path)
    with draft_of(path) as draft:
        yield draft
        is_free = not path.exists() or bool(is_intact and is_intact(path))
        if is_free and is_intact and is_intact(draft):
            draft.replace(path)
        else:
            _put_on_record(draft, path, kind, loses_nothing=lambda: is_free)


@contextmanager
def staged_table(path: Path, kind: str) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yield a function that adds rows to a CSV file, which replaces `path` only if the block succeeds.

    The rows gather in a file with no name, so a long job that is killed leaves nothing behind. A file that
    is not on record may be replaced too, if the new table repeats every one of its cells.
    """
    path = file_behind(path)
    with (
        draft_of(path) as draft,
        tempfile.TemporaryFile(dir=draft.parent, prefix=draft.name) as rows,
    ):

        def add(table: pd.DataFrame) -> None:
            if is_first := not rows.tell():
                check_file(path, kind, is_intact=lambda old: set(header_of(old)) <= set(table.columns))
            write_csv(table, rows, append=not is_first)

        yield add
        rows.seek(0)
        with draft.open("wb") as file:
            shutil.copyfileobj(rows, file)
        _put_on_record(draft, path, kind, loses_nothing=lambda: is_repeated(path, draft))


def _put_on_record(draft: Path, path: Path, kind: str, loses_nothing: Callable[[], bool]) -> None:
    marks: dict[str, Mark] = {path.name: digest(draft)}
    with _updating(path.parent) as record, draft_of(path.parent / RECORD) as new_record:
        try:
            record.check(kind, marks, marks)
        except InputError:
            if not loses_nothing():
                raise
        new_record.write_text(record.text_with(kind, marks), "utf-8")
        draft.replace(path)
        new_record.replace(path.parent / RECORD)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Yield an unused name beside `path`, and remove whatever is left under it."""
    draft = path.with_name(f".draft-{uuid4().hex[:12]}{path.suffix}")
    with _naming(path, draft):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Keep other runs out of an output folder. The lock dies with the process, and can be taken twice."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder to write into.")
    folder.mkdir(parents=True, exist_ok=True)
    path = folder.resolve() / _LOCK
    lock = FileLock(path, timeout=0, is_singleton=True)
    # Taking a lock empties its file.
    if os.path.lexists(path) and (path.is_symlink() or path.is_dir() or path.stat().st_size):
        raise InputError(f"{folder / _LOCK} belongs to another program. Choose another {option('out')}.")
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or choose another {option('out')}."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def staged_folder(folder: Path, kind: str, lasting: tuple[str, ...] = ()) -> Iterator[Path]:
    """Yield an empty folder whose files, once all are written, replace the last output of the same kind.

    Other files stay, so features and the results from them can share a folder. So do earlier files in the
    `lasting` subfolders, unless they are written again.
    """
    with locked_folder(folder):
        staging = folder / _STAGING
        shutil.rmtree(staging, ignore_errors=True)
        try:
            with _naming(folder, staging / "new"):
                (staging / "new").mkdir(parents=True)
                yield staging / "new"
                _publish(staging, folder, kind, lasting)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _publish(staging: Path, folder: Path, kind: str, lasting: tuple[str, ...]) -> None:
    new = staging / "new"
    marks: dict[str, Mark] = {
        path.relative_to(new).as_posix(): digest(path) for path in sorted(new.rglob("*")) if path.is_file()
    }
    with _updating(folder) as record, ExitStack() as undo:
        earlier = dict(record.marks(kind))
        stale = [name for name in earlier if name not in marks and not is_lasting(name, lasting)]
        record.check(kind, [*marks, *stale], marks)
        for name in stale:
            del record.outputs[kind][name]
        (staging / RECORD).write_text(record.text_with(kind, marks), "utf-8")

        def move(source: Path, target: Path) -> None:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            undo.callback(target.replace, source)

        for name in [*marks, *stale]:
            if (folder / name).exists():
                # Only its date says that a file with no digest is unchanged, and a copy has a new date.
                date = earlier.get(name)
                aside = folder / _SUPERSEDED / str(date) if isinstance(date, int) else staging / "old"
                move(folder / name, aside / name)
        for name in marks:
            move(new / name, folder / name)
        (staging / RECORD).replace(folder / RECORD)
        undo.pop_all()
    for subfolder in sorted({parent for name in stale for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):  # it holds other files
            (folder / subfolder).rmdir()


@contextmanager
def _updating(folder: Path) -> Iterator[Record]:
    """The folder's record, for one process at a time, since several may write files side by side."""
    lock = SoftFileLock(folder / f"{RECORD}.lock", timeout=_RECORD_WAIT_SECONDS)
    try:
        with lock:
            yield Record.read(folder)
    except Timeout:
        raise InputError(f"If no other run is writing to {folder}, delete {lock.lock_file}.") from None


@contextmanager
def _naming(output: Path, draft: Path) -> Iterator[None]:
    """Make an error in writing name the user's file, where it names a draft or nothing."""
    try:
        yield
    except OSError as error:
        if error.filename is None and error.errno in _WRITE_ERRORS:
            named = output
        elif str(error.filename).startswith(str(draft)):
            is_within = Path(error.filename).is_relative_to(draft)
            named = output / Path(error.filename).relative_to(draft) if is_within else output
        else:
            raise
        raise OSError(error.errno, error.strerror, str(named)) from error
