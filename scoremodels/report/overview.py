"""The few lines and tables that the terminal, summary.md and the page share."""

from collections.abc import Collection

from scoremodels.analysis.analyse import Analysis
from scoremodels.report import crossed
from scoremodels.report.cells import Sheet, sheet_of
from scoremodels.report.lookup import contenders, has_several_rules

SIMULATED = "These data are simulated."
_MARKS = {
    "recommended": "recommended",
    "leader": "the leader",
    "tied": "may be the best",
    "agreed": "the same level",
}


def title(result: Analysis) -> str:
    kind = "Evaluation" if result.is_evaluation else "Bake-off"
    source = "" if result.dataset.source == "arrays" else f" in {result.dataset.source}"
    return f"{kind}: {result.dataset.score_name}{source}"


def ranking(result: Analysis) -> tuple[str, Sheet]:
    """A heading and a row per system; with several rules, per model under its best."""
    heading, board = "Agreement with the human score", result.tables["leaderboard"]
    if has_several_rules(result):
        heading, board = "Each model under its best rule", contenders(result)
    if result.is_evaluation:
        return heading, sheet_of(
            board, ["system", "pearson!", "qwk", "smd!", *["standing"] * (len(board) > 1)]
        )
    columns = ["system", "pearson_raw", "pearson!", "qwk", "exact!"]
    return f"{heading}, at {result.leader.size:,} training rows", sheet_of(board, columns)


def tables(result: Analysis) -> list[tuple[str, Sheet]]:
    found = [ranking(result)]
    if has_several_rules(result):
        found.append(("QWK by model and rule", crossed.model_by_rule(result, with_intervals=False)))
    if "plateaus" in result.tables:
        found.append(("QWK by training rows", crossed.system_by_size(result)))
    return found


def key_of(sheet: Sheet) -> list[tuple[str, str]]:
    """The marks in a sheet that do not explain themselves, with their meanings."""
    marks = {cell.mark for row in sheet.rows for cell in row if cell.mark != cell.text}
    return [(mark, meaning) for mark, meaning in _MARKS.items() if mark in marks]


def tables_elsewhere(result: Analysis, shown: Collection[str]) -> list[str]:
    """The names of the result's tables that have rows and are not among those shown."""
    beside = [name for name in ("metrics", "comparisons", "hybrid") if len(getattr(result, name))]
    return beside + [name for name in result.tables if name not in shown]
