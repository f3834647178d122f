"""The result in a terminal."""

import re

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from scoremodels.analysis.analyse import Analysis
from scoremodels.report import overview
from scoremodels.report.cells import Cell, Sheet

_STYLES = {"leader": "bold cyan", "tied": "cyan"}
# Signs carry the standing where there is no colour.
_SIGNS = {"leader": "*", "tied": "="}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_PLAIN = str.maketrans({"≥": ">=", "≤": "<=", "·": "-"})
_WIDEST_TEXT = 110


def print_result(result: Analysis, console: Console | None = None) -> None:
    """Print the leaderboard, the findings and the warnings."""
    console = console or Console(highlight=False)

    def text(words: str, style: str = "") -> Text:
        safe = _CONTROL.sub(" ", words).translate(_PLAIN)
        return Text(safe.encode(console.encoding, "replace").decode(console.encoding), style)

    def cell(content: Cell, signed: bool) -> Text:
        sign = _SIGNS.get(content.mark, " ") if signed else ""
        words = text(content.text + sign, _STYLES.get(content.mark, ""))
        return Text.assemble(words, (f" {content.interval}", "dim")) if content.interval else words

    for heading, sheet in overview.tables(result):
        signed = _signed_columns(sheet)
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for name, numeric, is_signed in zip(sheet.headings, sheet.numeric, signed, strict=True):
            table.add_column(
                text(name + " " * is_signed), justify="right" if numeric else "left", no_wrap=True
            )
        for row in sheet.rows:
            table.add_row(*map(cell, row, signed))
        # A narrow terminal must not cut a number short.
        table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
        console.print()
        console.print(text(heading, "bold"))
        console.print(table, crop=False)
        if any(signed):
            console.print(text("* the leader   = cannot be told from it   - the rule does not apply", "dim"))
        if sheet.omitted:
            console.print(text(f"and {sheet.omitted:,} more", "dim"))

    paragraphs = [(overview.SIMULATED, "", "bold")] if result.dataset.simulated else []
    paragraphs += [(f"{topic}: ", words, "bold") for topic, words in result.findings]
    paragraphs += [("Warning: ", warning, "bold yellow") for warning in result.warnings]
    for lead, words, style in paragraphs:
        console.print()
        console.print(Text.assemble(text(lead, style), text(words)), width=min(console.width, _WIDEST_TEXT))


def _signed_columns(sheet: Sheet) -> list[bool]:
    is_marked = any(
        cell.mark in _SIGNS for row in sheet.rows for cell, n in zip(row, sheet.numeric, strict=True) if n
    )
    return [numeric and is_marked for numeric in sheet.numeric]
