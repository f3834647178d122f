"""Paired tests between systems trained on the same number of rows."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from scoremodels.analysis.acceptance import FEW
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study, System
from scoremodels.evaluation.agreement import Floats
from scoremodels.evaluation.bootstrap import SAFE_GROUPS
from scoremodels.evaluation.metrics import METRICS
from scoremodels.evaluation.significance import holm, wilcoxon_pairs

_TESTED = ["difference", "low", "high", "p"]
_COLUMNS = [
    "selection",
    "size",
    "metric",
    "a",
    "b",
    *_TESTED,
    "p_holm",
    "wilcoxon_p",
    "wilcoxon_per_response_p",
]


def compare(study: Study, board: Leaderboard) -> pd.DataFrame:
    """Every pair within a selection and size. Raw scores ignore the rule, so they are paired once a model."""
    rivals: dict[tuple[str, int], list[System]] = defaultdict(list)
    for system in study.systems:
        rivals[system.key.selection, system.key.size].append(system)
    of_scores = [metric.name for metric in METRICS if metric.compared and not metric.raw]
    of_raw = [metric.name for metric in METRICS if metric.compared and metric.raw]
    parts = []
    for systems in rivals.values():
        parts += _pairs(study, board, systems, [*of_scores, *study.options.metrics], raw=False)
        if not study.is_evaluation:
            models = [s for i, s in enumerate(systems) if i == 0 or s.key.model != systems[i - 1].key.model]
            parts += _pairs(study, board, models, of_raw, raw=True)
    if not parts:
        return no_comparisons()
    table = pd.concat(parts, ignore_index=True)
    table["p_holm"] = table.groupby(["size", "metric"])["p"].transform(holm)
    return table[_COLUMNS]


def no_comparisons() -> pd.DataFrame:
    return pd.DataFrame(columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[5:], float))


def against_leader(study: Study, board: Leaderboard, comparisons: pd.DataFrame) -> pd.DataFrame:
    """The systems at the largest size, highest QWK first, and whether each may be the best.

    The leader is picked after the fact, so `p_holm` corrects over all pairs, not only the leader's.
    """
    leader, keys = board.leader.key, [system.key for system in board.ranked]
    draws = board.stacked(keys)
    table = pd.DataFrame(study.bootstrap.test(draws - draws[0]), columns=_TESTED)
    family = comparisons[(comparisons["size"] == leader.size) & (comparisons["metric"] == "qwk")]
    own = family[family["selection"] == leader.selection]
    corrected = {
        b if a == leader.pair else a: p
        for a, b, p in zip(own["a"], own["b"], own["p_holm"], strict=True)
        if leader.pair in (a, b)
    }
    table["p_holm"] = [corrected.get(key.pair, np.nan) for key in keys]
    # Pairs across selections are not among the comparisons, so they join the family here.
    across = np.array([key.selection != leader.selection for key in keys])
    table.loc[across, "p_holm"] = holm(np.r_[family["p"], table["p"][across]])[len(family) :]
    table["standing"] = np.where(board.choice.kept, "tied", "behind")
    if study.bootstrap.n_groups < SAFE_GROUPS:
        table["standing"] = FEW
    table.loc[0, [*_TESTED, "standing"]] = [np.nan] * len(_TESTED) + ["leader"]
    table = table.rename(columns={"low": "difference_low", "high": "difference_high"})
    table["recommended"] = [system is board.recommended for system in board.ranked]
    table["regret_high"] = board.choice.regret_high
    metrics = board.rows(keys)
    metrics.insert(0, "system", [key.name for key in keys])
    return pd.concat([metrics, table], axis=1)


def _pairs(
    study: Study, board: Leaderboard, systems: Sequence[System], metrics: Sequence[str], raw: bool
) -> list[pd.DataFrame]:
    pairs = list(combinations(range(len(systems)), 2))
    if not pairs:
        return []
    names = np.array([system.key.pair for system in systems], dtype=object)[np.array(pairs)]
    per_group, per_response = _wilcoxon(study, systems, pairs, raw)
    tables = []
    for metric in metrics:
        draws = board.stacked([system.key for system in systems], metric)
        draws[np.isinf(draws)] = np.nan  # from a user's metric
        tested = [study.bootstrap.test(draws[a] - draws[a + 1 :]) for a in range(len(systems) - 1)]
        tables.append(
            pd.DataFrame(
                {
                    "selection": systems[0].key.selection,
                    "size": systems[0].key.size,
                    "metric": metric,
                    "a": names[:, 0],
                    "b": names[:, 1],
                    **dict(zip(_TESTED, np.concatenate(tested).T, strict=True)),
                    "wilcoxon_p": per_group,
                    "wilcoxon_per_response_p": per_response,
                }
            )
        )
    return tables


def _wilcoxon(
    study: Study, systems: Sequence[System], pairs: Sequence[tuple[int, int]], raw: bool
) -> tuple[list[float], list[float]]:
    """On each group's mean absolute error, and on each response's, both averaged over repeats."""
    group_of, group_errors = study.bootstrap.group_of, []
    grouped = study.bootstrap.n_groups < len(study.rows)

    def errors(system: System) -> Floats:
        total = sum((np.abs(scores - study.human) for scores in study.scores(system, raw)), np.zeros(1))
        if grouped:
            group_errors.append(np.bincount(group_of, total) / np.bincount(group_of) / len(system.repeats))
        return total / len(system.repeats)

    per_response = wilcoxon_pairs(map(errors, systems), pairs)
    return wilcoxon_pairs(group_errors, pairs) if grouped else per_response, per_response
