"""What a page is made of. Every string in these records is plain text, and is escaped where it is shown."""

import re
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import pandas as pd

from scoremodels.report.cells import Sheet, sheet_of
from scoremodels.report.charts import PageChart


class Link(NamedTuple):
    text: str
    href: str


class Text(NamedTuple):
    text: str
    lead: str = ""  # in bold, before it
    link: Link | None = None  # after it


class Command(NamedTuple):
    """A line to copy into a terminal."""

    purpose: str
    line: str


class Facts(NamedTuple):
    """Names with a value or a sentence each."""

    title: str
    items: Sequence[tuple[str, str]]


class Table(NamedTuple):
    """A table, exported to `tables/NAME.md` and `.tex`. Tables that share a name share those files."""

    name: str  # empty for one that is not exported
    title: str
    sheet: Sheet
    caption: str = ""
    data: pd.DataFrame | None = None  # written in full to `tables/NAME.csv`
    csv: str = ""  # in place of `data`, the path from the page to a CSV file that is written elsewhere
    key: Sequence[tuple[str, str]] = ()  # a cell's mark, and what it means
    in_view: int = 12  # of a much longer table, a screen shows so many rows until it is opened

    @property
    def is_long(self) -> bool:
        return len(self.sheet.rows) > self.in_view + 4

    @classmethod
    def of(
        cls,
        name: str,
        title: str,
        data: pd.DataFrame,
        caption: str = "",
        columns: Sequence[str] | None = None,
    ) -> "Table":
        """A table of some of a frame's columns, as `sheet_of` reads them."""
        return cls(name, title, sheet_of(data, columns), caption, data)


class Picture(NamedTuple):
    """A figure. Neighbouring ones share a row."""

    name: str
    title: str
    chart: PageChart
    caption: str = ""
    svg: str = ""  # the path from the page to the figure's own file, if it has one


class Fold(NamedTuple):
    """Parts that open on a click, or on following a link to `#ANCHOR`. Paper names those left closed."""

    title: str
    parts: Sequence["Part"]
    note: str = ""  # beside the title
    anchor: str = ""


class Html(NamedTuple):
    """Markup that goes in as it is: whoever makes it escapes the text in it."""

    markup: str


Part = Text | Command | Facts | Table | Picture | Fold | Html


class Card(NamedTuple):
    """A question answered in a few plain words."""

    question: str
    answer: str
    detail: str = ""
    tone: str = "neutral"  # or "good", "bad" or "unsure"
    section: str = ""  # the title of the section that has the evidence
    parts: Sequence[Part] = ()


class Section(NamedTuple):
    title: str
    parts: Sequence[Part]
    about: str = ""  # what it judges, in a sentence


class Page(NamedTuple):
    title: str
    subtitle: str = ""
    cards: Sequence[Card] = ()  # the first is the main answer
    sections: Sequence[Section] = ()
    warnings: Sequence[str] = ()
    flags: Sequence[str] = ()  # beside the title, such as that the data are simulated
    back: Link | None = None
    terms: Mapping[str, str] = MappingProxyType({})  # explained wherever they occur, beside the glossary's
    names: Mapping[str, str] = MappingProxyType({})  # explained only where one is a whole heading or row name
    style: str = ""  # CSS of the page's own

    def tables(self) -> Iterator[Table]:
        for parts in [card.parts for card in self.cards] + [section.parts for section in self.sections]:
            yield from _tables_among(parts)


def anchor_of(title: str) -> str:
    """The id of the section with this title."""
    return re.sub(r"\W+", "-", title.lower()).strip("-")


def _tables_among(parts: Sequence[Part]) -> Iterator[Table]:
    for part in parts:
        if isinstance(part, Table):
            yield part
        elif isinstance(part, Fold):
            yield from _tables_among(part.parts)
