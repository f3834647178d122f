"""Tables and findings in a terminal."""

import re
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from scoremodels.analysis.analyse import Analysis
from scoremodels.report import overview
from scoremodels.report.answers import answer_cards
from scoremodels.report.cells import Cell, Sheet
from scoremodels.report.parts import Card

_TONES = {"good": "green", "bad": "red", "unsure": "yellow"}
_STYLES = _TONES | {"recommended": "bold reverse cyan", "leader": "bold cyan", "tied": "cyan"}
# Signs carry the standing where there is no colour.
_SIGNS = {"recommended": "<", "leader": "*", "tied": "="}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_PLAIN = str.maketrans({"≥": ">=", "≤": "<=", "·": "-"})
_WIDEST_TEXT = 110


def print_result(result: Analysis, console: Console | None = None) -> None:
    """Print the leaderboard, the findings and the warnings, and last the answers, where the eye rests."""
    console = console or Console(highlight=False)
    for heading, sheet in overview.tables(result):
        print_sheet(heading, sheet, console)
    print_paragraphs(result.findings, result.warnings, result.dataset.simulated, console)
    print_answers(answer_cards(result), console)


def print_paragraphs(
    findings: Sequence[tuple[str, str]], warnings: Sequence[str], simulated: bool, console: Console
) -> None:
    paragraphs = [(overview.SIMULATED, "", "bold")] if simulated else []
    paragraphs += [(f"{topic}: ", words, "bold") for topic, words in findings]
    paragraphs += [("Warning: ", warning, "bold yellow") for warning in warnings]
    for lead, words, style in paragraphs:
        console.print()
        paragraph = Text.assemble(_text(console, lead, style), _text(console, words))
        console.print(paragraph, width=min(console.width, _WIDEST_TEXT))


def print_answers(cards: Sequence[Card], console: Console) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(overflow="fold")
    table.add_column(overflow="fold")
    for card in cards:
        style = f"bold {_TONES.get(card.tone, '')}"
        table.add_row(_text(console, card.question), _text(console, card.answer, style))
    console.print()
    console.print(table)


def print_sheet(heading: str, sheet: Sheet, console: Console) -> None:
    signs = _signs(sheet)
    # Rich drops the space after a figure that it aligns to the right, so a column with signs is padded here.
    widths = [
        max(len(name), *(len(row[place].text) for row in sheet.rows)) if signs and sheet.numeric[place] else 0
        for place, name in enumerate(sheet.headings)
    ]

    def cell(content: Cell, width: int) -> Text:
        figure = content.text.rjust(width) + (signs.get(content.mark, " ") if width else "")
        words = _text(console, figure, _STYLES.get(content.mark, ""))
        return words + _text(console, f" {content.interval}", "dim") if content.interval else words

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, numeric, width in zip(sheet.headings, sheet.numeric, widths, strict=True):
        is_padded = width > 0
        table.add_column(
            _text(console, name.rjust(width)),
            justify="right" if numeric and not is_padded else "left",
            no_wrap=True,
        )
    for row in sheet.rows:
        table.add_row(*map(cell, row, widths))
    # A narrow terminal must not cut a number short.
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print()
    console.print(_text(console, heading, "bold"))
    console.print(table, crop=False)
    if signs:
        key = [f"{signs[mark]} {meaning}" for mark, meaning in overview.key_of(sheet) if mark in signs]
        if any(content.text == "·" for row in sheet.rows for content in row):
            key.append("- does not apply")
        console.print(_text(console, "   ".join(key), "dim"))
    if sheet.omitted:
        console.print(_text(console, f"and {sheet.omitted:,} more", "dim"))


def _text(console: Console, words: str, style: str = "") -> Text:
    safe = _CONTROL.sub(" ", words).translate(_PLAIN)
    return Text(safe.encode(console.encoding, "replace").decode(console.encoding), style)


def _signs(sheet: Sheet) -> dict[str, str]:
    """The signs that the sheet's numbers need. A leader that is recommended keeps the leader's sign."""
    marks = {
        cell.mark for row in sheet.rows for cell, numeric in zip(row, sheet.numeric, strict=True) if numeric
    }
    signs = _SIGNS if "leader" in marks else _SIGNS | {"recommended": _SIGNS["leader"]}
    return {mark: sign for mark, sign in signs.items() if mark in marks}
