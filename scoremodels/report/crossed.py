"""Long tables laid out with two of their columns crossed, so that forty systems read at a glance."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import pandas as pd

from scoremodels.analysis.analyse import Analysis
from scoremodels.report.cells import MAX_ROWS, Cell, Sheet, decimal, interval, sheet_of, verdict_mark
from scoremodels.report.lookup import contenders, system_anchors

_ABSENT = Cell("·")
MAX_CROSSED_LEVELS = 25


def model_by_rule(result: Analysis, with_intervals: bool = True) -> Sheet:
    """QWK at the largest size, each cell marked with its standing."""
    rules, anchors = result.metrics["rule"].unique().tolist(), system_anchors(result)
    board = result.tables["leaderboard"][["system", "model", "selection", "rule", "qwk", "standing"]]
    cells = {
        (row.model, row.selection, row.rule): Cell(
            decimal(row.qwk),
            mark="recommended" if row.system == result.recommended.name else row.standing,
            link=f"#{anchors[row.system]}",
        )
        for row in board.itertuples()
    }
    rows = []
    for best in contenders(result).drop_duplicates("scorer").itertuples():
        row = [Cell(best.scorer), *(cells.get((best.model, best.selection, rule), _ABSENT) for rule in rules)]
        if with_intervals:
            row.append(Cell("", interval(best.qwk_low, best.qwk_high)))
            row.append(Cell(decimal(best.pearson_raw), interval(best.pearson_raw_low, best.pearson_raw_high)))
        rows.append(row)
    corner = "Scores" if result.is_evaluation else "Model"
    return _sheet([corner, *rules, *(["Interval of best", "Raw r"] if with_intervals else [])], rows)


def system_by_size(result: Analysis) -> Sheet:
    """The learning curves in numbers, each model under its best rule."""
    metrics, plateaus = result.metrics, result.tables["plateaus"]
    sizes = sorted(metrics["size"].unique())
    points = metrics[["model", "rule", "selection", "size", "qwk"]].to_numpy().tolist()
    cells = {tuple(key): Cell(decimal(qwk)) for *key, qwk in points}
    ends = sheet_of(
        plateaus, ["system", "enough_at" if "enough_at" in plateaus else "levels_off_at"], len(metrics)
    )
    end_of = {system.text: size for system, size in ends.rows}
    rows = []
    for best in contenders(result).itertuples():
        along = [cells.get((best.model, best.rule, best.selection, size), _ABSENT) for size in sizes]
        rows.append([Cell(best.system), *along, end_of.get(best.system, _ABSENT)])
    return _sheet(["System", *(f"{size:,}" for size in sizes), ends.headings[1]], rows)


def system_by_limit(limits: pd.DataFrame) -> Sheet:
    overall = limits[limits["subgroup"] == ""]
    cells = [Cell(decimal(row.value), row.verdict, verdict_mark(row.verdict)) for row in overall.itertuples()]
    return _crossed("System", overall["system"], overall["limit"], cells)


def system_by_level(cut_points: pd.DataFrame) -> Sheet:
    """An infinite cut point marks an end of the scale that the rule never gives."""
    cells = [Cell(decimal(cut)) if math.isfinite(cut) else _ABSENT for cut in cut_points["starts_at"]]
    return _crossed("System", cut_points["system"], cut_points["level"], cells)


def source_by_level(distribution: pd.DataFrame) -> Sheet:
    cells = [Cell(f"{share:.1%}") for share in distribution["share"]]
    return _crossed("Source", distribution["source"], distribution["level"], cells)


def heat_map(
    down: Iterable[str], across: Iterable[str], counts: Iterable[int], levels: Sequence[str], corner: str
) -> Sheet:
    """Counts of pairs of levels, shaded, with the diagonal marked. Very many levels are joined in bands."""
    step = math.ceil(len(levels) / MAX_CROSSED_LEVELS)
    bands = [levels[start : start + step] for start in range(0, len(levels), step)]
    names = [band[0] if len(band) == 1 else f"{band[0]} to {band[-1]}" for band in bands]
    place_of = {level: place for place, band in enumerate(bands) for level in band}
    totals: Counter[tuple[int, int]] = Counter()
    for row, column, count in zip(down, across, counts, strict=True):
        totals[place_of[row], place_of[column]] += count
    most = max(totals.values(), default=0)
    cells = {
        pair: Cell(f"{count:,}", mark="agreed" * (pair[0] == pair[1]), shade=math.sqrt(count / most))
        for pair, count in totals.items()
        if count
    }
    used = sorted({place for pair in cells for place in pair})
    rows = [[Cell(names[row]), *(cells.get((row, column), _ABSENT) for column in used)] for row in used]
    return _sheet([corner, *(names[place] for place in used)], rows)


def transposed(sheet: Sheet, corner: str, row: int = 0) -> Sheet:
    """One row as a list of names and values."""
    rows = [[Cell(name), cell] for name, cell in zip(sheet.headings, sheet.rows[row], strict=True)]
    return _sheet([corner, "Value"], rows)


def _crossed(corner: str, down: pd.Series, across: pd.Series, cells: list[Cell]) -> Sheet:
    found = dict(zip(zip(down.tolist(), across.tolist(), strict=True), cells, strict=True))
    names, order = down.unique().tolist(), across.unique().tolist()
    rows = [
        [Cell(name), *(found.get((name, other), _ABSENT) for other in order)] for name in names[:MAX_ROWS]
    ]
    return _sheet([corner, *order], rows)._replace(omitted=len(names) - len(rows))


def _sheet(headings: list[str], rows: list[list[Cell]]) -> Sheet:
    return Sheet(headings, [False] + [True] * (len(headings) - 1), rows)
