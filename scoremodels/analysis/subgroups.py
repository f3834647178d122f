"""Fairness: each subgroup's agreement, its bias at equal ability, and any gap in accuracy."""

from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.acceptance import ABILITY, FEW, MISSED, NO_BASIS, acceptance_limits, verdict_among
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.parts import SMALL, Parts, agreement_by_part, detailed_systems
from scoremodels.analysis.subgroup_words import (
    HIGHER,
    LESS_ACCURATE,
    LOWER,
    NOT_FOUND,
    fairness_in_words,
)
from scoremodels.analysis.systems import Study, System
from scoremodels.analysis.topic import Tables, Topic
from scoremodels.analysis.yardstick import hardly_agree
from scoremodels.data.dataset import Dataset
from scoremodels.evaluation.agreement import Floats, ratio, sample_sd
from scoremodels.evaluation.bias import Ability, Contrasts, bias_interval, bias_p
from scoremodels.evaluation.bootstrap import SAFE_GROUPS, Bootstrap
from scoremodels.evaluation.fairness import clustered_p, regression_measures
from scoremodels.evaluation.parts import Codes

# The chance that a fair system has any subgroup named, for bias and again for accuracy.
ALPHA = 0.02
# A smaller gap is not named, however sure: in SDs of the human score, and in QWK.
LEAST_BIAS, LEAST_SHORTFALL = 0.10, 0.05
# The p under which a subgroup's lower QWK is not put down to its level or spread of ability.
_BEYOND_ABILITY = 0.05


def fairness_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    if study.dataset.subgroups is None:
        return Topic()
    columns, systems = (
        subgroup_columns(study.dataset, study.rows, study.bootstrap),
        detailed_systems(study, board),
    )
    table = pd.concat([subgroup_table(study, system, columns) for system in systems], ignore_index=True)
    regressions = [
        {"system": system.key.name, "column": column.name} | _regressions(study, system, column.parts.part_of)
        for column in columns
        for system in board.featured
        if len(column.parts) > 1
    ]
    topic = Topic({"subgroups": table, "fairness": pd.DataFrame(regressions)})
    if hardly_agree(earlier):
        table[["verdict", "bias_verdict", "accuracy_verdict"]] = NO_BASIS
    topic.add(
        fairness_in_words(study, board.recommended.key.name, table, columns[0].contrasts.has_true_score)
    )
    return topic


class Column:
    """One column of subgroups, ready to set each against the rest."""

    def __init__(self, name: str, values: np.ndarray, bootstrap: Bootstrap, ability: Ability) -> None:
        self.name, self.parts = name, Parts.of(values, bootstrap.group_of)
        self.contrasts = Contrasts(bootstrap, self.parts.part_of, ability)
        rest = len(values) - self.parts.size
        self.testable = ~self.parts.small & (rest >= SMALL) & (self.contrasts.n_groups >= SAFE_GROUPS)
        # Of two subgroups, each one's gap is the other's.
        self.n_gaps = int(self.testable.any() if len(self.parts) == 2 else self.testable.sum())


def subgroup_columns(dataset: Dataset, rows: Codes, bootstrap: Bootstrap) -> list[Column]:
    assert dataset.subgroups is not None
    human, ratings = dataset.human[rows], dataset.independent_ratings(rows)
    if ratings is not None and not dataset.reference_raters:  # the score is one more rating
        ratings = np.column_stack([human, ratings])
    ability = Ability.of(human, ratings)
    return [
        Column(str(name), values.to_numpy()[rows], bootstrap, ability)
        for name, values in dataset.subgroups.items()
    ]


def subgroup_table(study: Study, system: System, columns: list[Column]) -> pd.DataFrame:
    """One system's rows. Each p and verdict allows for all the subgroups of all the columns."""
    n_gaps = max(sum(column.n_gaps for column in columns), 1)
    n_testable = max(sum(int(column.testable.sum()) for column in columns), 1)
    table = pd.concat(
        pd.DataFrame(
            {"system": system.key.name, "column": column.name, "subgroup": column.parts.names}
            | agreement_by_part(study, system, column.parts)
            | {"verdict": ""}
            | _bias(study, system, column, n_gaps)
            | _accuracy(study, system, column, n_testable)
        )
        for column in columns
    )
    limit, n_large = acceptance_limits(study.options.limits)["dsm"], int((~table["small"]).sum())
    customary = np.array([verdict_among(row, "dsm", limit, n_large) for row in table.to_dict("records")])
    # An imperfect machine pulls each subgroup towards the mean, against its gap in ability.
    pulled_in = np.where(table["dsm"] > 0, table["ability_gap_high"] < 0, table["ability_gap_low"] > 0)
    biased_that_way = table["bias_verdict"] == np.where(table["dsm"] > 0, HIGHER, LOWER)
    return table.assign(
        verdict=np.where((customary == MISSED) & pulled_in & ~biased_that_way, ABILITY, customary)
    )


def _bias(study: Study, system: System, column: Column, n_tests: int) -> dict[str, Any]:
    contrasts, sd = column.contrasts, sample_sd(study.human)
    found = contrasts.estimates(ratio(study.draws(system, contrasts.bias), sd))
    bias, (low, high) = found.value.mean(axis=0), bias_interval(found)
    p = np.where(column.testable, np.minimum(bias_p(found) * n_tests, 1), np.nan)
    named = (p < ALPHA) & (np.abs(bias) >= LEAST_BIAS)
    return {
        **contrasts.estimates(ratio(contrasts.ability_gap, sd)).columns("ability_gap"),
        "bias": bias,
        "bias_low": low,
        "bias_high": high,
        "bias_p": p,
        "bias_verdict": np.select([np.isnan(p), ~named, bias > 0], [FEW, NOT_FOUND, HIGHER], LOWER),
    }


def _accuracy(study: Study, system: System, column: Column, n_tests: int) -> dict[str, Any]:
    """Ability alone can lower a subgroup's QWK, so its r must fall short too, allowing for its spread."""
    contrasts = column.contrasts

    def rest_rmse(scores: Floats) -> Floats:
        squares = np.bincount(column.parts.part_of, (scores - study.human) ** 2)
        return np.sqrt(ratio(np.maximum(squares.sum() - squares, 0), len(scores) - column.parts.size))

    qwk = study.draws(system, lambda scores: contrasts.qwk(study.human, scores))
    pearson = study.draws(system, contrasts.correlation)
    p = np.where(column.testable, np.minimum(contrasts.shortfall(qwk).p_below * n_tests, 1), np.nan)
    own, rest, _ = qwk[..., 0]
    lower = (p < ALPHA) & (rest - own >= LEAST_SHORTFALL)
    beyond_ability = contrasts.shortfall(pearson).p_below < _BEYOND_ABILITY
    return {
        "qwk_rest": rest,
        "rmse_rest": study.mean(system, rest_rmse),
        "accuracy_p": p,
        "accuracy_verdict": np.select(
            [np.isnan(p), ~lower, beyond_ability], [FEW, NOT_FOUND, LESS_ACCURATE], ABILITY
        ),
    }


def _regressions(study: Study, system: System, part_of: Codes) -> dict[str, float]:
    human, bootstrap = study.human, study.bootstrap
    measures = study.mean(
        system, lambda scores: np.array(list(regression_measures(human, scores, part_of).values()))
    )
    r2, p = measures.T
    if bootstrap.n_groups < len(human):
        p = clustered_p(human, np.array(list(study.scores(system))), part_of, bootstrap.block_of)
    names = ("accuracy", "difference", "conditional")
    return {f"{name}_r2": value for name, value in zip(names, r2, strict=True)} | {
        f"{name}_p": value for name, value in zip(names, p, strict=True)
    }
