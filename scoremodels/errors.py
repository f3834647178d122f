"""The one exception for bad input, and the wording its messages share."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from textwrap import shorten

# Each declared option's keyword in Python, or None for one that only a file needs.
KEYWORDS: dict[str, str | None] = {}
# What the libraries' messages say just before they quote a cell.
_BEFORE_A_CELL = "string to float|with base 10|parse string|convert string(?! to)|unknown categories"


class InputError(ValueError):
    """Input that the user can mend. The message names the place, the cause and the remedy.

    Examples
    --------
    >>> try:
    ...     scoremodels.Scale.parse("6:1")
    ... except scoremodels.InputError as error:
    ...     remedy = str(error)
    """


class TooFewRows(InputError):
    """In a whole test, this leaves out one cell and spares the others."""


def _as_keyword(name: str, value: object) -> str:
    keyword = KEYWORDS.get(name) or name
    return f"{keyword}=" if value is None else f"{keyword}={value!r}"


_spelling: list[Callable[[str, object], str]] = [_as_keyword]


def option(name: str, value: object = None) -> str:
    """An option as its user types it: a keyword in Python, and a flag while a command runs."""
    return _spelling[-1](name, value)


def is_option(name: str) -> bool:
    """Whether the user can give it here, and so whether a message may suggest it."""
    return len(_spelling) > 1 or KEYWORDS.get(name, name) is not None


@contextmanager
def options_spelt(spell: Callable[[str, object], str]) -> Iterator[None]:
    _spelling.append(spell)
    try:
        yield
    finally:
        _spelling.pop()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names for a message, cutting a long list short."""
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists the choices."""
    by_folded = {choice.casefold(): choice for choice in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from: {listing(by_folded.values(), most=20)}."


def cause_of(error: BaseException) -> str:
    """An exception or a warning on one short line. Reports get shared, so it quotes no response."""
    message = re.sub(rf"(?s)({_BEFORE_A_CELL}).*", r"\1", str(error))
    return shorten(f"{type(error).__name__}: {message}", 300, placeholder="...").rstrip(".")
