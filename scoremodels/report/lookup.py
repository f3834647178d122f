"""The rows of a result's tables that several parts of the report ask for."""

import pandas as pd

from scoremodels.analysis.analyse import Analysis
from scoremodels.analysis.systems import with_selection


def rows_of(table: pd.DataFrame, column: str, name: str) -> pd.DataFrame:
    return table[table[column] == name]


def contenders(result: Analysis, most: int | None = None) -> pd.DataFrame:
    """The leaderboard's rows for each model and selection under its best rule, and for the recommendation."""
    board = result.tables["leaderboard"]
    is_best = ~board.duplicated(["model", "selection"])
    is_shown = is_best & (is_best.cumsum() <= (most or len(board)))
    shown = board[is_shown | (board["system"] == result.recommended.name)]
    return shown.assign(scorer=list(map(with_selection, shown["model"], shown["selection"])))


def curve_of(result: Analysis, model: str, rule: str, selection: str) -> pd.DataFrame:
    """One system's rows of the metrics, by size."""
    metrics = result.metrics
    return metrics[
        (metrics["model"] == model) & (metrics["rule"] == rule) & (metrics["selection"] == selection)
    ]


def has_several_rules(result: Analysis) -> bool:
    return result.tables["leaderboard"]["rule"].nunique() > 1


def shown_model(result: Analysis, table: str) -> str:
    """The recommended model if the table has it, and else the best that it has."""
    models = result.tables[table]["model"]
    return result.recommended.scorer if (models == result.recommended.scorer).any() else models.iloc[0]


def subgroup_names(table: pd.DataFrame) -> pd.Series:
    return table["column"].astype(str) + " = " + table["subgroup"].astype(str)


def system_anchors(result: Analysis) -> dict[str, str]:
    """The id of each system's own panel on the page. A lone system needs none."""
    names = result.tables["leaderboard"]["system"].tolist()
    return {name: f"system-{rank}" for rank, name in enumerate(names, 1) if len(names) > 1}
