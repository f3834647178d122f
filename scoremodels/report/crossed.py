"""Long tables laid out with two of their columns crossed, so that forty systems read at a glance."""

import pandas as pd

from scoremodels.analysis.analyse import Analysis
from scoremodels.analysis.systems import with_selection
from scoremodels.report.cells import Cell, Sheet, decimal, interval, sheet_of

_ABSENT = Cell("·")


def best_rules(result: Analysis) -> pd.DataFrame:
    """The leaderboard's row for each model and selection under its best rule, best first."""
    best = result.tables["leaderboard"].drop_duplicates(["model", "selection"])
    return best.assign(scorer=list(map(with_selection, best["model"], best["selection"])))


def curve_of(result: Analysis, model: str, rule: str, selection: str) -> pd.DataFrame:
    """One system's rows of the metrics, by size."""
    metrics = result.metrics
    return metrics[
        (metrics["model"] == model) & (metrics["rule"] == rule) & (metrics["selection"] == selection)
    ]


def has_several_rules(result: Analysis) -> bool:
    return result.tables["leaderboard"]["rule"].nunique() > 1


def model_by_rule(result: Analysis, with_intervals: bool = True) -> Sheet:
    """QWK at the largest size, each cell marked with its standing."""
    rules = result.metrics["rule"].unique().tolist()
    cells = {
        (row.model, row.selection, row.rule): Cell(decimal(row.qwk), mark=row.standing)
        for row in result.tables["leaderboard"].itertuples()
    }
    rows = []
    for best in best_rules(result).itertuples():
        row = [Cell(best.scorer), *(cells.get((best.model, best.selection, rule), _ABSENT) for rule in rules)]
        if with_intervals:
            row.append(Cell("", interval(best.qwk_low, best.qwk_high)))
            row.append(Cell(decimal(best.pearson_raw), interval(best.pearson_raw_low, best.pearson_raw_high)))
        rows.append(row)
    return _sheet(["Model", *rules, *(["Interval of best", "Raw r"] if with_intervals else [])], rows)


def system_by_size(result: Analysis) -> Sheet:
    """The learning curves in numbers, each model under its best rule."""
    sizes = sorted(result.metrics["size"].unique())
    plateaus = sheet_of(result.tables["plateaus"], ["system", "levels_off_at"], most=len(result.metrics))
    levels_off = {system.text: size for system, size in plateaus.rows}
    rows = []
    for best in best_rules(result).itertuples():
        curve = curve_of(result, best.model, best.rule, best.selection)
        cells = {size: Cell(decimal(qwk)) for size, qwk in zip(curve["size"], curve["qwk"], strict=True)}
        along = [cells.get(size, _ABSENT) for size in sizes]
        rows.append([Cell(best.system), *along, levels_off.get(best.system, _ABSENT)])
    return _sheet(["System", *(f"{size:,}" for size in sizes), "Levels off at"], rows)


def system_by_limit(limits: pd.DataFrame) -> Sheet:
    overall = limits[limits["subgroup"] == ""]
    cells = [Cell(decimal(row.value), row.verdict, row.verdict) for row in overall.itertuples()]
    return _crossed("System", overall["system"], overall["limit"], cells, overall["limit"].unique().tolist())


def system_by_level(cut_points: pd.DataFrame) -> Sheet:
    """An infinite cut point marks an end of the scale that the rule never gives."""
    cells = [Cell(decimal(cut) if abs(cut) < float("inf") else "·") for cut in cut_points["starts_at"]]
    levels = cut_points["level"]
    return _crossed("System", cut_points["system"], levels, cells, levels.unique().tolist())


def human_by_machine(confusion: pd.DataFrame, levels: list[str]) -> Sheet:
    given = {*confusion["human"], *confusion["machine"]}
    cells = [
        Cell(f"{row.n:,}", mark="tied" if row.human == row.machine else "") for row in confusion.itertuples()
    ]
    used = [level for level in levels if level in given]
    return _crossed("Human \\ machine", confusion["human"], confusion["machine"], cells, used)


def _crossed(corner: str, down: pd.Series, across: pd.Series, cells: list[Cell], order: list[str]) -> Sheet:
    found = dict(zip(zip(down, across, strict=True), cells, strict=True))
    rows = [[Cell(name), *(found.get((name, other), _ABSENT) for other in order)] for name in down.unique()]
    return _sheet([corner, *order], rows)


def _sheet(headings: list[str], rows: list[list[Cell]]) -> Sheet:
    return Sheet(headings, [False] + [True] * (len(headings) - 1), rows)
