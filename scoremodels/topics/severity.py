"""Each named rater: how harsh, how spread, and how well they agree with the others and with the machine."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from scoremodels.analysis.acceptance import FEW, TONES
from scoremodels.analysis.cell import Cell, System
from scoremodels.analysis.parts import SMALL, Parts
from scoremodels.analysis.study import Analysis, Study
from scoremodels.analysis.wording import joined
from scoremodels.data.folds import group_numbers
from scoremodels.data.ratings import UNNAMED
from scoremodels.data.rows import BLANK
from scoremodels.errors import counted
from scoremodels.evaluation.agreement import Floats, Moments, moment_terms, ratio, sample_sd, weighted
from scoremodels.evaluation.bootstrap import SAFE_GROUPS
from scoremodels.evaluation.parts import Codes, centred_within, part_means
from scoremodels.evaluation.severity import Severity, linked_severity, severity_given
from scoremodels.report.charts import Forest, forest
from scoremodels.report.sheets import Style
from scoremodels.report.topic import Figure, Found, Listing, Topic

HARSH, LENIENT, NOT_FOUND = "harsh", "lenient", "not found"
# What a rater is measured against: other raters of the same responses, or the machine's raw score.
RATERS, MACHINE = "raters", "machine"
# The chance that any rater is named when all are alike.
ALPHA = 0.04
# A smaller severity is not named, however sure: in SDs of the ratings.
LEAST_SEVERITY = 0.1
MAX_RATERS = 1000


class _Marks(NamedTuple):
    """An entry for each rating."""

    value: Floats
    row: Codes  # in the dataset
    raters: Parts


def find(study: Study) -> Found:
    cell, system = study.cell, study.ranking.recommended
    tables = [table for table in (_single(cell, system), _linked(cell, system)) if table is not None]
    if not tables:
        return Found()
    notes = {
        RATERS: "Severity is measured on all responses with two ratings, training rows among them.",
        MACHINE: f"For single ratings, the raw score of {system.name} stands in for other raters.",
    }
    note = " ".join(notes[table["basis"].iloc[0]] for table in tables)
    return Found(
        {"raters": pd.concat(tables, ignore_index=True)},
        paragraphs=[" ".join(map(_paragraph, tables))],
        notes={"raters": f"{note} Agreement with the machine is with {system.name}, on test responses."},
    )


def _linked(cell: Cell, system: System) -> pd.DataFrame | None:
    dataset = cell.dataset
    table = dataset.independent_ratings(slice(None))
    if table is None or dataset.raters is None:
        return None
    names, who = dataset.who_rated()
    row, column = np.nonzero(~np.isnan(table))
    twice = np.bincount(row)[row] > 1
    if not twice.any() or all(re.fullmatch(UNNAMED, name) for name in names):
        return None
    group = group_numbers(cell.dataset.groups, len(cell.dataset))[row]
    raters = Parts.of(pd.Categorical.from_codes(who[row, column], names), group, MAX_RATERS)
    ratings = _Marks(dataset.raters.to_numpy(float)[row, column], row, raters)
    value, rater, row = ratings.value[twice], raters.part_of[twice], row[twice]
    severity = linked_severity(value, rater, row, group[twice], len(raters))

    count = np.bincount(row)[row]
    others = (np.bincount(row, value)[row] - value) / (count - 1)
    weights = dataset.weights_among(row)
    agreement = _moments(others, value, rater, len(raters), weights)
    # The others' single ratings vary more than their mean does.
    their_squares = (np.bincount(row, value**2)[row] - value**2) / (count - 1)
    among = ratio(np.bincount(rater, weighted(their_squares - others**2, weights), len(raters)), agreement.n)
    columns = {
        "spread": np.sqrt(ratio(agreement.var_machine, agreement.var_human + among)),
        "qwk_others": agreement.qwk,
        "pearson_others": agreement.pearson,
    }
    return _table(cell, system, ratings, severity, columns, RATERS)


def _single(cell: Cell, system: System) -> pd.DataFrame | None:
    if cell.dataset.rated_by is None:
        return None
    known = cell.dataset.rated_by[cell.rows] != BLANK
    if not known.any():
        return None
    rows, group = cell.rows[known], cell.bootstrap.group_of[known]
    raters = Parts.of(cell.dataset.rated_by[rows], group, MAX_RATERS)
    value, raw = cell.human[known], np.mean(list(cell.scores(system, raw=True)), axis=0)[known]
    severity = severity_given(value, raters.part_of, raw, group, len(raters))
    squares = centred_within(value, raters.part_of) ** 2
    others = ratio(
        squares.sum() - np.bincount(raters.part_of, squares), len(value) - raters.size - len(raters) + 1
    )
    columns = {"spread": ratio(raters.sd(value), np.sqrt(np.maximum(others, 0)))}
    columns |= dict.fromkeys(("qwk_others", "pearson_others"), np.full(len(raters), np.nan))
    return _table(cell, system, _Marks(value, rows, raters), severity, columns, MACHINE)


def _moments(human: Floats, machine: Floats, rater: Codes, n_raters: int, weights: Floats | None) -> Moments:
    sums = [np.bincount(rater, weighted(term, weights), n_raters) for term in moment_terms(human, machine)]
    return Moments.from_sums(np.array(sums))


def _table(
    cell: Cell, system: System, ratings: _Marks, severity: Severity, columns: dict[str, Floats], basis: str
) -> pd.DataFrame:
    raters, tested = ratings.raters, np.isin(ratings.row, cell.rows)
    rows = ratings.row[tested]
    summed = cell.dataset.ratings_summed[rows] if basis == RATERS else 1

    def with_machine(scores: Floats) -> Floats:
        machine = scores[cell.position[rows]] / summed
        weights = cell.dataset.weights_among(rows)
        moments = _moments(ratings.value[tested], machine, raters.part_of[tested], len(raters), weights)
        return np.array([moments.qwk, moments.pearson])

    qwk, pearson = cell.mean(system, with_machine)
    points, weights = severity.points, cell.dataset.weights_among(ratings.row)
    testable = (raters.size >= SMALL) & (severity.n_groups >= SAFE_GROUPS) & ~np.isnan(points.value)
    low, high = points.interval(ALPHA / max(testable.sum(), 1))
    large = np.abs(points.value) >= LEAST_SEVERITY * sample_sd(ratings.value, weights)
    cases = [~testable, large & (low > 0), large & (high < 0)]
    return pd.DataFrame(
        {
            "rater": raters.names,
            "n": raters.size,
            **points.columns("severity"),
            "verdict": np.select(cases, [FEW, HARSH, LENIENT], NOT_FOUND),
            "mean": part_means(ratings.value, raters.part_of, weights),
            "sd": raters.sd(ratings.value, weights),
            **columns,
            "qwk_machine": qwk,
            "pearson_machine": pearson,
            "basis": basis,
            "set": severity.set_of + 1,
        }
    )


def _paragraph(table: pd.DataFrame) -> str:
    tested = table[table["verdict"] != FEW]
    if tested.empty:
        return "There are too few ratings to tell whether a rater is harsh or lenient."
    sentences = []
    for kind, side in ((HARSH, "below"), (LENIENT, "above")):
        named = tested[tested["verdict"] == kind].sort_values("severity", key=abs, ascending=False)
        if sizes := [f"{row['rater']} ({abs(row['severity']):.2f})" for row in named.to_dict("records")]:
            sentences.append(f"{kind.capitalize()}, in points {side} the average rater: {joined(sizes, 4)}.")
    if sentences and table["basis"].iloc[0] == MACHINE:
        sentences.append("This takes it that responses were dealt to raters at random.")
    sentences = sentences or [f"Of {counted(len(tested), 'rater')}, none is shown to be harsh or lenient."]
    if untested := len(table) - len(tested):
        sentences.append(f"There are too few ratings to tell for {counted(untested, 'more rater')}.")
    if (n_sets := tested["set"].nunique()) > 1:
        sentences.append(
            f"The raters form {n_sets} sets that share no response, and each is judged within its set."
        )
    return " ".join(sentences)


def _chart(result: Analysis) -> Forest:
    raters = result.frames["raters"].sort_values("severity", ascending=False)
    is_named = raters["verdict"].isin([HARSH, LENIENT])
    styles = np.select([is_named, raters["verdict"] == FEW], ["human", "small"], "weak")
    priority = [is_named, raters["severity"].abs()]
    return forest(raters, "severity", raters["rater"], "Severity in score points", styles, priority=priority)


TOPIC = Topic(
    "severity",
    "Rater severity",
    find,
    section="Human raters",
    shows=(
        Figure(
            "raters",
            "Harsh and lenient raters",
            "Right of zero is harsh. A hollow point is not shown to differ.",
            _chart,
        ),
        Listing(
            "raters",
            "Each rater",
            "A spread above 1 is a rater who uses more of the scale than the others do.",
            "rater n severity verdict mean spread qwk_others qwk_machine",
        ),
    ),
    style=Style(
        {"qwk_others": "QWK with other raters", "qwk_machine": "QWK with the machine"},
        tones=TONES | {HARSH: "bad", LENIENT: "bad"},
    ),
    terms={
        "severity": "How many score points lower than the average rater a rater marks the same response. "
        "Above 0 is harsh."
    },
)
