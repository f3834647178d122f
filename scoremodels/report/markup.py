"""Tables and text as Markdown and LaTeX. A user's text stays text in both."""

import re
from collections import defaultdict
from collections.abc import Sequence
from textwrap import indent

from scoremodels.report.cells import HISTOGRAM, Cell, Sheet
from scoremodels.report.parts import Command, Facts, Page, Part, Table, Text

# An underscore inside a word is not emphasis, and column names are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX = str.maketrans(
    dict.fromkeys(map(chr, [*range(32), *range(127, 160)]), " ")
    | {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after \\ they would be read as its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "²": r"$^2$",
        "·": r"$\cdot$",
        "±": r"$\pm$",
        "→": r"$\rightarrow$",
        "\N{MINUS SIGN}": "$-$",
        "\N{MULTIPLICATION SIGN}": r"$\times$",
    }
)
# Beyond ASCII, plain pdfLaTeX sets most Latin letters with accents, and dashes and quotation marks.
_BEYOND_PDFLATEX = re.compile(
    r"[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ-ăĆ-ďĒ-ėĚ-ĥĨ-ĭİıĹ-ľŁ-ňŌ-ťŨ-űŴ-ž\u2013\u2014\u2018\u2019“”…]+"
)
_EMPHASIS = {"recommended": "bold", "agreed": "bold", "leader": "italics", "tied": "italics"}
_IN_MARKDOWN = {"bold": "**{}**", "italics": "*{}*"}
_IN_LATEX = {"bold": r"\textbf{{{}}}", "italics": r"\textit{{{}}}"}
# A column with a longer text is set as paragraphs.
_LONGEST_LINE = 45
# A `tabular` cannot break across pages, so a longer table is several.
_ROWS_ON_A_PAGE = 42


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split())).translate(_ENTITIES)


def latex_text(text: str) -> str:
    return _BEYOND_PDFLATEX.sub(_for_any_engine, " ".join(text.split()).translate(_LATEX))


def _for_any_engine(match: re.Match[str]) -> str:
    """XeLaTeX and LuaLaTeX get the characters, and pdfLaTeX, which would stop at them, their code points."""
    points = "".join(f"(U+{ord(character):04X})" for character in match[0])
    return rf"{{\ifdefined\Umathchar{{}}{match[0]}\else{{}}{points}\fi}}"


def summary_markdown(page: Page) -> str:
    """A page's answers, warnings, texts and tables, without its figures and folded parts."""
    blocks = [f"# {markdown_text(page.title)}", *(f"**{markdown_text(flag)}**" for flag in page.flags)]
    answers = ["- {} **{}.** {}".format(*map(markdown_text, card[:3])).strip() for card in page.cards]
    blocks += [markdown_text(page.subtitle), "\n".join(answers)]
    blocks += [_markdown_part(part) for card in page.cards for part in card.parts]
    blocks += [f"> **Warning.** {markdown_text(warning)}" for warning in page.warnings]
    for section in page.sections:
        blocks += [f"## {markdown_text(section.title)}", *map(_markdown_part, section.parts)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_part(part: Part) -> str:
    match part:
        case Text(text, lead):
            return f"**{markdown_text(lead)}** {markdown_text(text)}" if lead else markdown_text(text)
        case Command(purpose, line):
            return f"{markdown_text(purpose)}:\n\n{indent(line, '    ')}"
        case Facts(_, items):
            return "  \n".join(f"**{markdown_text(name)}:** {markdown_text(value)}" for name, value in items)
        case Table():
            note = markdown_text(note_of(part))
            return f"### {markdown_text(part.title)}\n\n{markdown_table(part.sheet)}\n{note}".strip()
    return ""


def markdown_tables(tables: Sequence[Table]) -> str:
    """Each table, and under it its title and explanation."""
    return "\n".join(
        f"{markdown_table(table.sheet)}\n**{markdown_text(table.title)}.** {markdown_text(note_of(table))}\n"
        for table in tables
    )


def latex_tables(tables: Sequence[Table]) -> str:
    """A lone table has its title and explanation in a comment, ready for a caption. Several are headed."""
    blocks = []
    for table in tables:
        title = latex_text(table.title)
        heading = f"\\noindent\\textbf{{{title}}}\\par\\nopagebreak\n" if len(tables) > 1 else ""
        blocks.append(f"{heading}{latex_table(table.sheet)}% {title}. {latex_text(note_of(table))}\n")
    return "\\par\\bigskip\n".join(blocks)


def note_of(table: Table) -> str:
    """The table's explanation, with what bold and italics stand for."""
    meanings = defaultdict(list)
    for mark, meaning in table.key:
        if mark in _EMPHASIS:
            meanings[_EMPHASIS[mark]].append(meaning)
    return " ".join(
        [table.caption, *(f"In {kind}: {', or '.join(said)}." for kind, said in meanings.items())]
    ).strip()


def markdown_table(sheet: Sheet) -> str:
    sheet = _without_drawings(sheet)
    lines = [
        [markdown_text(heading) for heading in sheet.headings],
        ["--:" if numeric else ":--" for numeric in sheet.numeric],
        *(list(map(_markdown_cell, row)) for row in sheet.rows),
    ]
    rest = f"\n{_rest(sheet)}\n" if sheet.omitted else ""
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + rest


def latex_table(sheet: Sheet) -> str:
    """A `tabular` that needs the package booktabs."""
    sheet = _without_drawings(sheet)
    heading, *rows = (
        " & ".join(map(_latex_cell, row)) + r" \\" for row in [list(map(Cell, sheet.headings)), *sheet.rows]
    )
    alignment = "".join(_alignment(sheet, place) for place in range(len(sheet.headings)))
    top = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", heading, r"\midrule"]
    pages = [
        "\n".join([*top, *rows[start : start + _ROWS_ON_A_PAGE], r"\bottomrule", r"\end{tabular}", ""])
        for start in range(0, max(len(rows), 1), _ROWS_ON_A_PAGE)
    ]
    return "\\par\n".join(pages + ([f"{_rest(sheet)}\n"] if sheet.omitted else []))


def _markdown_cell(cell: Cell) -> str:
    text = markdown_text(cell.text)
    if text and cell.mark in _EMPHASIS:
        text = _IN_MARKDOWN[_EMPHASIS[cell.mark]].format(text)
    return f"{text} {cell.interval.translate(_ENTITIES)}".strip()


def _latex_cell(cell: Cell) -> str:
    text = latex_text(cell.text)
    if cell.mark in _EMPHASIS:
        text = _IN_LATEX[_EMPHASIS[cell.mark]].format(text)
    return f"{text} {latex_text(cell.interval)}".strip()


def _alignment(sheet: Sheet, place: int) -> str:
    if any(len(row[place].text) > _LONGEST_LINE for row in sheet.rows):
        return r"p{0.45\linewidth}"
    return "r" if sheet.numeric[place] else "l"


def _without_drawings(sheet: Sheet) -> Sheet:
    drawn = {place for row in sheet.rows[:1] for place, cell in enumerate(row) if cell.mark == HISTOGRAM}
    return sheet.with_columns([p for p in range(len(sheet.headings)) if p not in drawn]) if drawn else sheet


def _rest(sheet: Sheet) -> str:
    return f"The CSV file has {sheet.omitted:,} more rows."
