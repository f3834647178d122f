"""Features that work differently by subgroup. They are measured on the training rows."""

from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.acceptance import FEW
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.subgroup_words import NOT_FOUND
from scoremodels.analysis.subgroups import Column, subgroup_columns
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Finding, Tables, Topic
from scoremodels.analysis.wording import joined
from scoremodels.analysis.yardstick import hardly_agree
from scoremodels.errors import counted
from scoremodels.evaluation.agreement import Floats, pearson
from scoremodels.evaluation.bias import bias_interval, bias_p
from scoremodels.evaluation.bootstrap import Bootstrap

SHIFTED, WEAKER = "shifted", "weaker"
# The chance that any feature is named when all work alike, for shifts and again for weakness.
ALPHA = 0.005
# A smaller gap is not named, however sure: in SDs of the feature, and in r.
LEAST_SHIFT, LEAST_WEAKENING = 0.2, 0.1
# Of more features, those that correlate most with the score; of more rows, a random sample.
MAX_FEATURES, MAX_ROWS = 50, 50_000
_RESAMPLES = 400


def feature_fairness_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    if study.dataset.subgroups is None or study.is_evaluation or hardly_agree(earlier):
        return Topic()
    table = feature_table(study)
    return Topic({"subgroup_features": table}, [Finding("Features by subgroup", _paragraph(table))])


def feature_table(study: Study) -> pd.DataFrame:
    dataset, seed = study.dataset, study.options.seed
    rows = np.sort(np.random.default_rng(seed).permutation(study.training_rows)[:MAX_ROWS])
    bootstrap = Bootstrap(
        len(rows), None if dataset.groups is None else dataset.groups[rows], seed, _RESAMPLES
    )
    columns = [column for column in subgroup_columns(dataset, rows, bootstrap) if column.testable.any()]
    features = _strongest(dataset.features.iloc[rows], dataset.human[rows]) if columns else {}
    if not features:
        return pd.DataFrame()
    n_shifts = len(features) * sum(column.n_gaps for column in columns)
    n_correlations = len(features) * sum(int(column.testable.sum()) for column in columns)
    blocks = [
        {"feature": np.repeat(name, len(column.parts)), "column": np.repeat(column.name, len(column.parts))}
        | _against_the_rest(column, values, n_shifts, n_correlations)
        for column in columns
        for name, values in features.items()
    ]
    return pd.DataFrame({key: np.concatenate([block[key] for block in blocks]) for key in blocks[0]})


def _strongest(features: pd.DataFrame, human: Floats) -> dict[str, Floats]:
    """Numeric features in SDs from their means. An empty cell counts as the mean, as it does in a fit."""

    def standardised(name: Any) -> Floats:
        values = features[name].astype(float)
        return ((values - values.mean()) / (values.std() or np.nan)).fillna(0).to_numpy()

    names = features.select_dtypes("number").columns
    strength = pd.Series([abs(pearson(human, standardised(name))) for name in names], names, dtype=float)
    kept = strength.dropna().nlargest(MAX_FEATURES).index
    return {str(name): standardised(name) for name in names if name in kept}


def _against_the_rest(column: Column, values: Floats, n_shifts: int, n_correlations: int) -> dict[str, Any]:
    contrasts = column.contrasts
    found = contrasts.estimates(contrasts.bias(values))
    shift, (low, high) = found.value.mean(axis=0), bias_interval(found)
    shift_p = np.where(column.testable, np.minimum(bias_p(found) * n_shifts, 1), np.nan)
    correlations = contrasts.correlation(values)
    own, rest, whole = correlations[..., 0]
    direction = np.sign(whole[0])
    weaker = contrasts.shortfall(direction * correlations).p_below
    weaker_p = np.where(column.testable, np.minimum(weaker * n_correlations, 1), np.nan)
    is_shifted = (shift_p < ALPHA) & (np.abs(shift) >= LEAST_SHIFT)
    is_weaker = (weaker_p < ALPHA) & (direction * (rest - own) >= LEAST_WEAKENING)
    cases = [~column.testable, is_shifted & is_weaker, is_shifted, is_weaker]
    return {
        "subgroup": column.parts.names,
        "n": column.parts.size,
        "shift": shift,
        "shift_low": low,
        "shift_high": high,
        "shift_p": shift_p,
        "pearson": own,
        "pearson_rest": rest,
        "weaker_p": weaker_p,
        "verdict": np.select(cases, [FEW, f"{SHIFTED} and {WEAKER}", SHIFTED, WEAKER], NOT_FOUND),
    }


def _paragraph(table: pd.DataFrame) -> str:
    if table.empty:
        return ""
    table = table.assign(fall=-(table["pearson"] - table["pearson_rest"]).abs(), size=-table["shift"].abs())
    kinds = (
        (SHIFTED, "size", "At equal ability, {features} {differ} by {column}."),
        (WEAKER, "fall", "How closely {features} {follow} the score depends on {column}."),
    )
    sentences = []
    for kind, order, sentence in kinds:
        for column, rows in table[table["verdict"].str.contains(kind)].groupby("column", sort=False):
            names = list(rows.sort_values(order)["feature"].unique())
            differ, follow = ("differs", "follows") if len(names) == 1 else ("differ", "follow")
            sentences.append(
                sentence.format(features=joined(names, 3), column=column, differ=differ, follow=follow)
            )
    checked = counted(table["feature"].nunique(), "feature")
    return " ".join(sentences) or f"Of {checked} checked, none is shown to work differently in a subgroup."
