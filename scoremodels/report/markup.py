"""Tables and text as Markdown and LaTeX. A user's text stays text in both."""

import re

from scoremodels.report.cells import Cell, Sheet

# An underscore inside a word is not emphasis, and column names are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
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
    }
)
_EMPHASIS = {"leader": "**{}**", "tied": "*{}*"}


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split())).translate(_ENTITIES)


def markdown_table(sheet: Sheet) -> str:
    lines = [
        [markdown_text(heading) for heading in sheet.headings],
        ["--:" if numeric else ":--" for numeric in sheet.numeric],
        *(
            [
                f"{_EMPHASIS.get(cell.mark, '{}').format(markdown_text(cell.text))} {cell.interval}".strip()
                for cell in row
            ]
            for row in sheet.rows
        ),
    ]
    rest = f"\n{_rest(sheet)}\n" if sheet.omitted else ""
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + rest


def latex_table(sheet: Sheet) -> str:
    """A `tabular` that needs the package booktabs."""
    heading, *rows = (
        " & ".join(" ".join(str(cell).split()).translate(_LATEX) for cell in row) + r" \\"
        for row in [list(map(Cell, sheet.headings)), *sheet.rows]
    )
    alignment = "".join("r" if numeric else "l" for numeric in sheet.numeric)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", heading, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", *([_rest(sheet)] if sheet.omitted else []), ""])


def _rest(sheet: Sheet) -> str:
    return f"The CSV file has {sheet.omitted:,} more rows."
