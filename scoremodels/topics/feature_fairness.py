"""Features that work differently by subgroup. They are measured on the training rows."""

from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.acceptance import FEW, TONES
from scoremodels.analysis.cell import Cell
from scoremodels.analysis.parts import without_the_few
from scoremodels.analysis.study import Study
from scoremodels.analysis.wording import joined
from scoremodels.analysis.yardstick import hardly_agree
from scoremodels.errors import counted
from scoremodels.evaluation.agreement import Floats, pearson
from scoremodels.evaluation.bootstrap import Bootstrap
from scoremodels.report.sheets import Style
from scoremodels.report.topic import Found, Listing, Topic
from scoremodels.topics.fairness import NOT_FOUND, Column, labelled, subgroup_columns

SHIFTED, WEAKER, BOTH = "shifted", "weaker", "shifted and weaker"
# The chance that any feature is named when all work alike, for shifts and again for weakness.
ALPHA = 0.005
# A smaller gap is not named, however sure: in SDs of the feature, and in r.
LEAST_SHIFT, LEAST_WEAKENING = 0.2, 0.1
# Of more features, those that correlate most with the score; of more rows, a random sample.
MAX_FEATURES, MAX_ROWS = 50, 50_000
_RESAMPLES = 400


def find(study: Study) -> Found:
    if study.cell.dataset.subgroups is None or hardly_agree(study.cell):
        return Found()
    table = feature_table(study.cell)
    return Found({"subgroup_features": table}, paragraphs=[_paragraph(table)])


def feature_table(cell: Cell) -> pd.DataFrame:
    dataset, seed = cell.dataset, cell.options.seed
    rows = np.sort(np.random.default_rng(seed).permutation(cell.training_rows)[:MAX_ROWS])
    groups = None if dataset.groups is None else dataset.groups[rows]
    bootstrap = Bootstrap(len(rows), groups, seed, _RESAMPLES, dataset.weights_among(rows))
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
    table = pd.DataFrame({key: np.concatenate([block[key] for block in blocks]) for key in blocks[0]})
    people = np.concatenate([column.contrasts.n_groups for column in columns for _ in features])
    return without_the_few(table, people)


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
    shifts = column.gaps("shift", contrasts.bias(values), n_shifts)
    correlations = contrasts.correlation(values)
    own, rest, whole = correlations[..., 0]
    direction = np.sign(whole[0])
    weaker_p = column.corrected(contrasts.shortfall(direction * correlations).p_below, n_correlations)
    is_shifted = (shifts["shift_p"] < ALPHA) & (np.abs(shifts["shift"]) >= LEAST_SHIFT)
    is_weaker = (weaker_p < ALPHA) & (direction * (rest - own) >= LEAST_WEAKENING)
    cases = [~column.testable, is_shifted & is_weaker, is_shifted, is_weaker]
    return {
        "subgroup": column.parts.names,
        "n": column.parts.size,
        **shifts,
        "pearson": own,
        "pearson_rest": rest,
        "weaker_p": weaker_p,
        "verdict": np.select(cases, [FEW, BOTH, SHIFTED, WEAKER], NOT_FOUND),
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
        for column, rows in table[table["verdict"].isin([kind, BOTH])].groupby("column", sort=False):
            names = list(rows.sort_values(order)["feature"].unique())
            differ, follow = ("differs", "follows") if len(names) == 1 else ("differ", "follow")
            sentences.append(
                sentence.format(features=joined(names, 3), column=column, differ=differ, follow=follow)
            )
    checked = counted(table["feature"].nunique(), "feature")
    return " ".join(sentences) or f"Of {checked} checked, none is shown to work differently in a subgroup."


def _named_first(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(subgroup=labelled(table)["label"])
    return table.sort_values("verdict", key=lambda said: ~said.isin([SHIFTED, WEAKER, BOTH]), kind="stable")


TOPIC = Topic(
    "feature fairness",
    "Features by subgroup",
    find,
    section="Fairness",
    rates="fairness",
    shows=(
        Listing(
            "subgroup_features",
            "Features by subgroup",
            "On the training rows, with any that are named first. A shifted feature differs between people "
            "of the same ability, here in its own SDs. A weaker one follows the ratings less closely than "
            "expected. The expected r is that of the other subgroups, had they this one's spread of "
            "ability, so it is not their plain r.",
            "feature subgroup shift pearson pearson_rest verdict",
            rows=_named_first,
            in_view=6,
        ),
    ),
    style=Style({"pearson_rest": "Expected r"}, tones=TONES | dict.fromkeys((SHIFTED, WEAKER, BOTH), "bad")),
)
