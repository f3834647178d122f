"""The few lines and tables that the terminal, summary.md and the page all start with."""

from scoremodels.analysis.analyse import Analysis
from scoremodels.report import crossed
from scoremodels.report.cells import Sheet, sheet_of

SIMULATED = "These data are simulated."


def title(result: Analysis) -> str:
    kind = "Evaluation" if result.is_evaluation else "Bake-off"
    source = "" if result.dataset.source == "arrays" else f" in {result.dataset.source}"
    return f"{kind}: {result.dataset.score_name}{source}"


def ranking(result: Analysis) -> tuple[str, Sheet]:
    """A heading and a row per system; with several rules, per model under its best."""
    board = result.tables["leaderboard"]
    if result.is_evaluation:
        columns = ["system", "pearson", "qwk", "smd!", *["standing"] * (len(board) > 1)]
        return "Agreement with the human score", sheet_of(board, columns)
    columns = ["system", "pearson_raw", "pearson!", "qwk", "exact!"]
    rows = f"at {result.leader.size:,} training rows"
    if crossed.has_several_rules(result):
        return f"Each model under its best rule, {rows}", sheet_of(crossed.best_rules(result), columns)
    return f"Agreement with the human score, {rows}", sheet_of(board, columns)


def agreement_columns(result: Analysis) -> list[str]:
    """The metrics worth a reader's room. Exact agreement says nothing of scores between levels."""
    exact = ["exact!", "adjacent!"]
    if "leaderboard_rounded" in result.notes:
        exact = ["qwk_rounded", "exact_rounded", "adjacent_rounded"]
    return ["qwk", "pearson", *exact, "kappa", "mae!", "rmse", "r2", "smd!", *result.options.metrics]


def tables(result: Analysis) -> list[tuple[str, Sheet]]:
    found = [ranking(result)]
    if crossed.has_several_rules(result):
        found.append(("QWK by model and rule", crossed.model_by_rule(result, with_intervals=False)))
    if "plateaus" in result.tables:
        found.append(("QWK by training rows", crossed.system_by_size(result)))
    return found
