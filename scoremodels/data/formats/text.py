"""Text files: their encoding, and their lines in blocks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from scoremodels.data.limits import MAX_LINE
from scoremodels.errors import InputError, option

BLOCK_SIZE = 1 << 23
_WIDE_BLOCK_LINES = 1000
_SAMPLE_SIZE = 1 << 16
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """Open a file past its byte-order mark, with any line ending read as a newline."""
    remedy = f"Save it as UTF-8, or name its encoding with {option('encoding')}."
    if encoding is None:
        matches = from_bytes(
            _sample(path), cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
        )
        encoding = min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")
    try:
        file = path.open(encoding=encoding)
    except LookupError:
        raise InputError(f"There is no encoding '{encoding}'. Use a name such as cp1251 or gbk.") from None
    try:
        with file:
            start = file.read(1024)
            if "\0" in start:
                raise InputError(f"{path.name} is not a table, or not {encoding} text. {remedy}")
            file.seek(0)
            if start.startswith("\ufeff"):
                file.read(1)
            yield file
    except UnicodeError:
        raise InputError(f"{path.name} is not {encoding} text throughout. {remedy}") from None


def read_block(file: TextIO, least: int) -> list[str]:
    """The next few megabytes of lines, and at least `least` lines, up to a thousand.

    Every column of a block has a fixed cost, so callers ask for as many lines as there are columns. Blocks
    of one size would make the time grow with the square of a table's width.
    """
    lines: list[str] = []
    size, least = 0, min(least, _WIDE_BLOCK_LINES)
    while (size < BLOCK_SIZE or len(lines) < least) and (line := file.readline(MAX_LINE + 1)):
        if len(line) > MAX_LINE:
            raise InputError(
                f"{Path(file.name).name} has a line longer than the limit of {MAX_LINE:,} characters. "
                "Write each response on a line of its own."
            )
        lines.append(line)
        size += len(line)
    return lines


def _sample(path: Path) -> bytes:
    """The first block that is not plain ASCII, since only such a block tells encodings apart."""
    with path.open("rb") as file:
        while block := file.read(_SAMPLE_SIZE):
            # End on a whole character. In UTF-16, which has zero bytes, the even size sees to that.
            block += b"" if b"\0" in block else file.readline(BLOCK_SIZE)
            if not block.isascii():
                return block
    return b"ascii"
