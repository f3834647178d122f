"""The customary acceptance limits (Williamson, Xi & Breyer 2012), judged with their intervals."""

from collections.abc import Iterator, Mapping
from math import inf, isnan
from typing import Any

import pandas as pd

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Finding, Tables, Topic
from scoremodels.evaluation.bootstrap import SAFE_GROUPS

MET, MISSED, CLOSE, FEW, UNDEFINED = "met", "missed", "too close to tell", "too few to tell", "undefined"

WORST_FIRST = (MISSED, CLOSE, FEW, UNDEFINED, MET)
DSM_LIMIT = 0.10

# The limit in words, the table and column that it judges, and the range allowed.
_LIMITS = (
    ("QWK ≥ 0.70", "leaderboard", "qwk", 0.70, inf),
    ("r ≥ 0.70", "leaderboard", "pearson", 0.70, inf),
    ("|SMD| ≤ 0.15", "leaderboard", "smd", -0.15, 0.15),
    ("QWK degradation ≥ -0.10", "degradation", "qwk", -0.10, inf),
    ("r degradation ≥ -0.10", "degradation", "pearson", -0.10, inf),
    ("|DSM| ≤ 0.10", "subgroups", "dsm", -DSM_LIMIT, DSM_LIMIT),
)


def verdict(value: float, low: float, high: float, allowed: tuple[float, float], few: bool = False) -> str:
    """Met or missed only if the whole interval lies on one side of the limit."""
    if isnan(value):
        return UNDEFINED
    if few or isnan(low):
        return FEW
    if allowed[0] <= low and high <= allowed[1]:
        return MET
    return MISSED if high < allowed[0] or low > allowed[1] else CLOSE


def limits_table(study: Study, systems: list[str], tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.DataFrame([row for system in systems for row in _judged(study, system, tables)])


def _judged(study: Study, system: str, tables: Mapping[str, pd.DataFrame]) -> Iterator[dict[str, Any]]:
    for limit, name, column, lowest, highest in _LIMITS:
        if name not in tables:
            continue
        for row in tables[name][tables[name]["system"] == system].to_dict("records"):
            value, low, high = row[column], row[f"{column}_low"], row[f"{column}_high"]
            few = row.get("groups", study.bootstrap.n_groups) < SAFE_GROUPS or (
                name == "subgroups" and row["small"]
            )
            yield {
                "system": system,
                "limit": limit,
                "subgroup": f"{row['column']} = {row['subgroup']}" if name == "subgroups" else "",
                "value": value,
                "value_low": low,
                "value_high": high,
                "verdict": verdict(value, low, high, (lowest, highest), few),
            }


def limits_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    table = limits_table(study, [system.key.name for system in board.featured], earlier)
    return Topic({"limits": table}, [Finding("Limits", _paragraph(board.recommended.key.name, table))])


def _paragraph(name: str, table: pd.DataFrame) -> str:
    own = table[(table["system"] == name) & (table["subgroup"] == "")]
    order = (MET, MISSED, CLOSE, FEW, UNDEFINED)
    by_verdict = {verdict: own["limit"][own["verdict"] == verdict].tolist() for verdict in order}
    return " ".join(
        f"{verdict.capitalize()}: {', '.join(found)}." for verdict, found in by_verdict.items() if found
    )
