"""Write a result's files."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from joblib import Parallel, delayed

from scoremodels.analysis.analyse import Analysis
from scoremodels.analysis.predictions import write_predictions
from scoremodels.files import write_csv
from scoremodels.report import overview
from scoremodels.report.cells import Sheet, sheet_of
from scoremodels.report.contents import ELSEWHERE, POINTS_TO_PLOT
from scoremodels.report.listings import filled, metric_columns
from scoremodels.report.markup import summary_markdown
from scoremodels.report.page import result_page
from scoremodels.report.parts import Link, Page, Section, Table, Text
from scoremodels.report.render import write_exports, write_page
from scoremodels.report.result_charts import chart_names, chart_of
from scoremodels.report.svg import svg_of

_BUDGETS_SHOWN = (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)


def write_result(result: Analysis, folder: Path, brief: bool = False, back: Link | None = None) -> None:
    """A `brief` folder, as for one cell of a whole test, has no figure files, Markdown tables or LaTeX."""
    # Arrow works outside Python's lock, so millions of predictions are written while the rest is drawn.
    with ThreadPoolExecutor(1) as beside:
        written = beside.submit(
            write_predictions, result.dataset, result.outcomes, folder / "predictions.parquet"
        )
        figures = () if brief else _drawing(result)
        page = result_page(result, not brief, back)
        write_page(page, folder, not brief)
        (folder / "summary.md").write_text(summary_markdown(_summary(result, page)), "utf-8")
        _write_frames(result, folder)
        if not brief:
            _write_further_exports(result, page, folder / "tables")
            (folder / "figures").mkdir()
        for name, svg in figures:
            (folder / "figures" / f"{name}.svg").write_text(svg, "utf-8")
        written.result()


def _summary(result: Analysis, page: Page) -> Page:
    """The page cut down to its answers, findings and first tables."""
    tables = [Table("", title, sheet, key=overview.key_of(sheet)) for title, sheet in overview.tables(result)]
    tables[0] = tables[0]._replace(caption=result.notes.get("leaderboard", ""))
    if "left_out" in result.tables:
        tables.append(Table("", "Rows left out", sheet_of(result.tables["left_out"])))
    findings = Section("Findings", [Text(text, f"{topic}.") for topic, text in result.findings])
    return page._replace(sections=[findings, Section("Tables", tables)])


def _write_frames(result: Analysis, folder: Path) -> None:
    for name in ("metrics", "comparisons", "fits"):
        write_csv(getattr(result, name), folder / f"{name}.csv")
    if len(result.hybrid):
        write_csv(result.hybrid, folder / "hybrid.csv")
    for name, table in result.tables.items():
        write_csv(table, folder / "tables" / f"{name}.csv")


def _write_further_exports(result: Analysis, page: Page, folder: Path) -> None:
    """Markdown and LaTeX of the tables that the page only links to."""
    exported = {table.name for table in page.tables()}
    for name in overview.tables_elsewhere(result, exported.union(POINTS_TO_PLOT)):
        write_exports([Table(name, ELSEWHERE.get(name, name), _further_sheet(result, name))], folder, name)


def _further_sheet(result: Analysis, name: str) -> Sheet:
    match name:
        case "metrics":
            task = ["model", "rule"] if result.is_evaluation else ["model", "rule", "selection", "size"]
            first, *others = metric_columns(result)
            return filled(sheet_of(result.metrics, [*task, first, *(f"{other}!" for other in others)]))
        case "comparisons":
            ends = {"low": "difference_low", "high": "difference_high"}
            # The largest size comes first, since a long table is cut short.
            largest_first = result.comparisons.sort_values("size", ascending=False, kind="stable")
            return sheet_of(largest_first.rename(columns=ends))
        case "hybrid":
            return sheet_of(result.hybrid[result.hybrid["budget"].isin(_BUDGETS_SHOWN)])
    return sheet_of(result.tables[name])


def _drawing(result: Analysis) -> Iterable[tuple[str, str]]:
    """Each figure's name and SVG. Inside a `worker_pool`, they are drawn while this process goes on."""
    names, simulated = chart_names(result), result.dataset.simulated
    calls = [delayed(svg_of)(chart_of(result, name), simulated) for name in names]
    return zip(names, Parallel(return_as="generator", pre_dispatch="all")(calls), strict=True)
