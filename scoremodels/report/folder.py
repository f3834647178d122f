"""Write a result's files."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from textwrap import indent

from scoremodels.analysis.analyse import Analysis
from scoremodels.analysis.predictions import write_predictions
from scoremodels.files import write_csv
from scoremodels.report import crossed, overview
from scoremodels.report.cells import Sheet, sheet_of
from scoremodels.report.figures import drawings
from scoremodels.report.markup import latex_table, markdown_table, markdown_text
from scoremodels.report.page import page_html

_BUDGETS_SHOWN = (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)


def write_result(result: Analysis, folder: Path) -> None:
    # Arrow works outside Python's lock, so millions of predictions are written while the rest is drawn.
    with ThreadPoolExecutor(1) as beside:
        written = beside.submit(
            write_predictions, result.dataset, result.outcomes, folder / "predictions.parquet"
        )
        _write_summaries(result, folder)
        written.result()


def _write_summaries(result: Analysis, folder: Path) -> None:
    for name in ("metrics", "comparisons", "fits"):
        write_csv(getattr(result, name), folder / f"{name}.csv")
    if len(result.hybrid):
        write_csv(result.hybrid, folder / "hybrid.csv")
    _write_tables(result, folder / "tables")
    figures = drawings(result)
    (folder / "figures").mkdir()
    for name, svg in figures.items():
        (folder / "figures" / f"{name}.svg").write_text(svg, "utf-8")
    (folder / "summary.md").write_text(summary_markdown(result), "utf-8")
    (folder / "report.html").write_text(page_html(result, figures), "utf-8")


def summary_markdown(result: Analysis) -> str:
    blocks = [f"# {markdown_text(overview.title(result))}"]
    blocks += [f"**{overview.SIMULATED}**"] if result.dataset.simulated else []
    blocks += [markdown_text(result.options.design)] if result.options.design else []
    blocks += [f"**{topic}.** {markdown_text(text)}" for topic, text in result.findings]
    blocks += [f"> **Warning.** {markdown_text(warning)}" for warning in result.warnings]
    for heading, sheet in overview.tables(result):
        blocks += [f"## {heading}", markdown_table(sheet).rstrip()]
    marks = " The leader is in bold, and those that cannot be told from it in italics."
    blocks.append(
        markdown_text(result.notes["leaderboard"]) + marks * (len(result.tables["leaderboard"]) > 1)
    )
    if result.dataset.left_out:
        blocks += ["## Rows left out", markdown_table(sheet_of(result.tables["left_out"])).rstrip()]
    if result.options.refit_command:
        blocks += ["## To fit the leader and save it", indent(result.options.refit_command, "    ")]
    return "\n\n".join(blocks) + "\n"


def _write_tables(result: Analysis, folder: Path) -> None:
    folder.mkdir()
    for name, table in result.tables.items():
        write_csv(table, folder / f"{name}.csv")
    for name, sheet in _sheets(result).items():
        (folder / f"{name}.md").write_text(markdown_table(sheet), "utf-8")
        (folder / f"{name}.tex").write_text(latex_table(sheet), "utf-8")


def _sheets(result: Analysis) -> dict[str, Sheet]:
    """The tables as people read them. Points to plot are left to the CSV files."""
    tables = result.tables | {
        "metrics": result.metrics,
        "comparisons": result.comparisons.rename(
            columns={"low": "difference_low", "high": "difference_high"}
        ),
        "hybrid": result.hybrid[result.hybrid["budget"].isin(_BUDGETS_SHOWN)],
    }
    agreement = overview.agreement_columns(result)
    task = ["model"] if result.is_evaluation else ["model", "rule", "selection", "size", "pearson_raw"]
    columns = {"leaderboard": ["system", *agreement, "standing"], "metrics": [*task, *agreement]}
    sheets = {
        name: sheet_of(table.drop(columns="histogram") if name == "features" else table, columns.get(name))
        for name, table in tables.items()
        if len(table) and name != "det_curves"
    }
    if crossed.has_several_rules(result):
        sheets["model_by_rule"] = crossed.model_by_rule(result)
    return sheets
