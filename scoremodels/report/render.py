"""A page as one HTML file, with no script and nothing to fetch, and its tables as files beside it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from scoremodels.files import write_csv
from scoremodels.report.chart_html import chart_html
from scoremodels.report.glossary import Glossary
from scoremodels.report.markup import latex_tables, markdown_tables
from scoremodels.report.parts import Link, Page, Part, Table, anchor_of
from scoremodels.report.table_html import printed_width, table_html


def write_page(page: Page, folder: Path, exports: bool = True, name: str = "report.html") -> Path:
    """Write the page and its `tables/` into a folder. Without `exports`, the tables are CSV alone."""
    write_tables(page, folder, exports)
    (folder / name).write_text(page_html(page, exports), "utf-8")
    return folder / name


def write_tables(page: Page, folder: Path, exports: bool = True) -> None:
    """Write the page's tables into `folder/tables`, as CSV and with `exports` as Markdown and LaTeX."""
    by_name: dict[str, list[Table]] = defaultdict(list)
    for table in page.tables():
        if table.name:
            by_name[table.name].append(table)
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    for name, tables in by_name.items():
        if tables[0].data is not None:
            write_csv(tables[0].data, folder / "tables" / f"{name}.csv")
        if exports:
            write_exports(tables, folder / "tables", name)


def write_exports(tables: Sequence[Table], folder: Path, name: str) -> None:
    (folder / f"{name}.md").write_text(markdown_tables(tables), "utf-8")
    (folder / f"{name}.tex").write_text(latex_tables(tables), "utf-8")


def page_html(page: Page, exports: bool = True) -> str:
    """Without `exports`, the page links to no Markdown, LaTeX or figure file."""
    return (
        templates()
        .get_template("page.html")
        .render(page=page, exports=exports, glossary=Glossary(page.terms, page.names))
    )


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("scoremodels.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        anchor_of=anchor_of,
        chart_html=chart_html,
        files_of=_files_of,
        printed_width=printed_width,
        runs_of=_runs_of,
        table_html=table_html,
    )
    return environment


def _runs_of(parts: Sequence[Part]) -> list[tuple[str, list[Part]]]:
    """Neighbouring parts of one kind, under that kind's name."""
    return [(kind.__name__, list(run)) for kind, run in groupby(parts, type)]


def _files_of(table: Table, exports: bool) -> list[Link]:
    links = []
    if table.csv or (table.name and table.data is not None):
        links.append(Link("CSV", table.csv or f"tables/{table.name}.csv"))
    if table.name and exports:
        links += [Link("Markdown", f"tables/{table.name}.md"), Link("LaTeX", f"tables/{table.name}.tex")]
    return links
