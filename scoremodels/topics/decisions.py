"""How many candidates the machine puts on the other side of a pass mark from the humans."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.analysis.cell import System
from scoremodels.analysis.parts import FEWEST_PEOPLE
from scoremodels.analysis.sitting import Sitting
from scoremodels.analysis.study import Analysis, Study
from scoremodels.analysis.wording import joined, number, with_interval
from scoremodels.data.cells import CellKey
from scoremodels.data.dataset import Dataset
from scoremodels.data.scale import Scale
from scoremodels.errors import counted, option
from scoremodels.evaluation.agreement import TOLERANCE, Floats, effective_size, ratio, weighted
from scoremodels.evaluation.bootstrap import SAFE_GROUPS, interval_columns, standard_error
from scoremodels.evaluation.decisions import PassMarks, bands, cell_weights, scale_warnings
from scoremodels.grader.summaries import wilson
from scoremodels.options import ReportOptions
from scoremodels.report.charts import Bars, Guide
from scoremodels.report.sheets import Style
from scoremodels.report.topic import Answer, Figure, Found, Listing, Topic, data_file

ONE_RATER, REFERENCE = "one human rater", "human score"
_SHARES = ("accuracy", "false_pass", "false_fail")
_MOST_BINS = 12


class Pairs(NamedTuple):
    """Some candidates' scores beside their references. A candidate comes once for each rater."""

    candidates: NDArray[np.intp]
    score: Floats
    reference: Floats


def find(study: Study) -> Found:
    # In a whole test the pass mark is on the candidate's score over all the cells.
    if study.cell.options.pass_mark is None or study.is_part:
        return Found()
    marks = marks_of(study.cell.options, {key: cell.dataset for key, cell in study.cells.items()})
    sitting, judged = Sitting(study), study.ranking.recommended
    if not sitting.n:
        return Found(unchecked=_left_out(sitting))
    everyone, human = np.arange(sitting.n), sitting.means(sitting.human)

    def placed(system: System, among: NDArray[np.intp], reference: Floats) -> Floats:
        return sitting.draws(
            system,
            lambda scores: _shares(sitting, Pairs(among, sitting.means(scores)[among], reference), marks),
        )

    draws = {system.name: placed(system, everyone, human) for system in study.ranking.ranked}
    decisions = list(_rows(sitting, marks, judged.name, draws[judged.name], everyone))
    answer, paragraph = _answer(sitting, marks, draws[judged.name][-1])
    if raters := _beside_targets(sitting):
        by_rater, rated = _shares(sitting, raters, marks), np.unique(raters.candidates)
        decisions += _rows(sitting, marks, ONE_RATER, by_rater, rated)
        # The machine is held to the rater's own references and candidates.
        by_machine = placed(judged, raters.candidates, raters.reference)
        if len(rated) >= SAFE_GROUPS:
            answer, sentence = _beside_a_rater(
                sitting, answer, by_machine[-1, 0], by_rater[-1, 0], len(rated)
            )
            paragraph += sentence
    for name in (name for name in draws if name != judged.name):
        decisions += _rows(sitting, marks, name, draws[name], everyone)
    by_subgroup = [
        {"column": column, "subgroup": value, **row}
        for column, value, among in _subgroups(sitting)
        for row in _rows(sitting, marks, judged.name, placed(judged, among, human[among]), among)
    ]
    scores = {
        system.name: _reliability(sitting, sitting.draws(system, sitting.reliability))
        | _interval(sitting, "same_band", draws[system.name][-1, 0], everyone)
        for system in study.ranking.featured
    } | {REFERENCE: _reliability(sitting, sitting.reliability(sitting.human))}
    tables = {
        "decisions": pd.DataFrame(decisions),
        "subgroup_decisions": pd.DataFrame(by_subgroup),
        "candidate_scores": pd.DataFrame({"system": name, **row} for name, row in scores.items()),
        "misplaced": _by_human_score(sitting, sitting.means(sitting.first(judged)), human, marks.values),
    }
    paragraphs = [
        f"{paragraph} {_left_out(sitting)}".strip(),
        _on_reliability(scores[judged.name], scores[REFERENCE]),
    ]
    scales = [cell.dataset.scale for cell in sitting.cells.values()]
    return Found(tables, answer, paragraphs, warnings=scale_warnings(scales, study.cell.options.part_weights))


def marks_of(options: ReportOptions, datasets: Mapping[CellKey, Dataset]) -> PassMarks:
    weights = cell_weights(options.part_weights, list(datasets))
    return PassMarks.read(options.pass_mark, [each.scale for key, each in datasets.items() if weights[key]])


def _beside_targets(sitting: Sitting) -> Pairs | None:
    each = [(np.arange(sitting.n), *map(sitting.means, rater)) for rater in sitting.raters()]
    if not each:
        return None
    candidates, score, reference = map(np.concatenate, zip(*each, strict=True))
    is_rated = ~np.isnan(score)
    return Pairs(candidates[is_rated], score[is_rated], reference[is_rated])


def _shares(sitting: Sitting, pairs: Pairs, marks: PassMarks) -> Floats:
    """Each pass mark and then all together, by `_SHARES`, by draws."""
    gaps = [
        bands(pairs.score, each) - bands(pairs.reference, each)
        for each in (*marks.values[:, None], marks.values)
    ]
    terms = [term.astype(float) for gap in gaps for term in (gap == 0, gap > 0, gap < 0)]
    sums = sitting.bootstrap.sums(terms, pairs.candidates).reshape(len(gaps), len(_SHARES), -1)
    return ratio(sums, sums.sum(axis=1, keepdims=True))


def _interval(sitting: Sitting, name: str, draws: Floats, among: NDArray[np.intp]) -> dict[str, float]:
    """Wilson's, which holds near 0 and 1, on as many candidates as the resamples show these to be worth."""
    share, weights = float(draws[0]), sitting.bootstrap.weights_of(among)
    worth = len(among) if weights is None else effective_size(weights)
    if (error := float(standard_error(draws, sitting.bootstrap.n_blocks))) > TOLERANCE:
        # Resamples are themselves random, and must not make the candidates seem more than they are.
        worth = min(share * (1 - share) / error**2, worth)
    return interval_columns(name, share, *wilson(share, worth).clip(0, 1))


def _rows(
    sitting: Sitting, marks: PassMarks, system: str, draws: Floats, among: NDArray[np.intp]
) -> Iterator[dict[str, Any]]:
    for mark, shares in zip(
        marks.names if sitting.study.cell.scale.labels else marks.values, draws, strict=False
    ):
        row: dict[str, Any] = {"system": system, "pass_mark": mark, "candidates": len(among)}
        for name, each in zip(_SHARES, shares, strict=True):
            row |= _interval(sitting, name, each, among)
        yield row


def _subgroups(sitting: Sitting) -> Iterator[tuple[str, str, NDArray[np.intp]]]:
    """A candidate belongs to the subgroup of their first response."""
    first = np.unique(sitting.candidate, return_index=True)[1]
    subgroups = sitting.study.cell.dataset.subgroups
    for column in () if subgroups is None else subgroups:
        each = [
            pd.DataFrame(cell.dataset.subgroups)[column].iloc[cell.rows] for cell in sitting.cells.values()
        ]
        values = pd.concat(each).iloc[sitting.kept].iloc[first]
        for value, among in values.groupby(values.to_numpy()).indices.items():
            if len(among) >= FEWEST_PEOPLE:
                yield str(column), str(value), among


def _reliability(sitting: Sitting, draws: Floats) -> dict[str, float]:
    reliability, error = sitting.bootstrap.estimate(draws[0], (-1, 1)), sitting.bootstrap.estimate(draws[1])
    return reliability.columns("reliability") | error.columns("standard_error")


def _by_human_score(sitting: Sitting, machine: Floats, human: Floats, marks: Floats) -> pd.DataFrame:
    """Shares of all candidates, in bins that start at a round distance from the first pass mark."""
    widths = np.outer(10.0 ** np.arange(-1, 6), [1, 2.5, 5]).ravel()
    width = widths[np.searchsorted(widths, np.ptp(human) / _MOST_BINS)]
    bins = np.floor((human - marks[0]) / width + TOLERANCE).astype(int)
    gap, weights = bands(machine, marks) - bands(human, marks), sitting.bootstrap.weights
    placings = {"placed_higher": gap > 0, "placed_lower": gap < 0, "placed_alike": gap == 0}
    shares = {
        name: np.bincount(bins - bins.min(), weighted(among, weights)) / sitting.n
        for name, among in placings.items()
    }
    return pd.DataFrame(
        {"from_score": (marks[0] + width * np.arange(bins.min(), bins.max() + 1)).round(9), **shares}
    )


def _answer(sitting: Sitting, marks: PassMarks, shares: Floats) -> tuple[Answer, str]:
    wrong, low, high = _interval(sitting, "wrong", 1 - shares[0], np.arange(sitting.n)).values()
    is_one, named = len(marks.names) == 1, joined(marks.names)
    where = (
        f"on the other side of the pass mark of {named}"
        if is_one
        else f"in another band, at pass marks of {named}"
    )
    higher, lower = (
        ("pass who should fail", "fail who should pass") if is_one else ("are placed too high", "too low")
    )
    text = f"{shares[1, 0]:.0%} {higher}, and {shares[2, 0]:.0%} {lower}."
    paragraph = (
        f"Of {counted(sitting.n, 'candidate')}, {sitting.study.ranking.recommended.name} puts {wrong:.0%} "
        f"(95% interval {low:.0%} to {high:.0%}) {where}. By the humans' scores, {text}"
    )
    text = f"It could be {low:.0%} to {high:.0%}. Here {text}"
    if sitting.n < SAFE_GROUPS:
        return Answer("too few", "unsure", "Too few candidates to tell", text), paragraph
    return Answer("measured", "neutral", f"About {wrong:.0%} of candidates", text), paragraph


def _beside_a_rater(
    sitting: Sitting, answer: Answer, machine: Floats, rater: Floats, n: int
) -> tuple[Answer, str]:
    """From draws of their accuracies on the same `n` candidates."""
    _, least, most = sitting.bootstrap.estimate(machine - rater, n_groups=n)
    sentence = f" Against a reference without their own rating, one rater misplaces {1 - rater[0]:.0%} "
    sentence += f"and the machine {1 - machine[0]:.0%}"
    if most < 0:
        answer = Answer(
            "more than a rater", "bad", f"{answer.headline}, more than with one rater", answer.text
        )
        return answer, f"{sentence}, which is surely more."
    if least > 0:
        answer = Answer(
            "fewer than a rater", "good", f"{answer.headline}, fewer than with one rater", answer.text
        )
        return answer, f"{sentence}, which is surely fewer."
    return answer._replace(claim="cannot tell"), f"{sentence}, and this test cannot tell them apart."


def _on_reliability(machine: dict[str, float], human: dict[str, float]) -> str:
    if np.isnan(machine["standard_error"]):
        return "Each candidate has a single score, so its reliability cannot be measured."
    return (
        f"A candidate's score has reliability {with_interval(machine, 'reliability', 2)} and a standard "
        f"error of {number(machine['standard_error'], 2)}, against {number(human['reliability'], 2)} and "
        f"{number(human['standard_error'], 2)} from the humans. That measures consistency, not agreement."
    )


def _left_out(sitting: Sitting) -> str:
    causes = {
        f"with too few responses for {option('min_responses')}": sitting.too_short,
        f"tested on only some parts, which {option('folds')} avoids": sitting.partly_tested,
    }
    found = [f"{counted(count, 'candidate')} {cause}" for cause, count in causes.items() if count]
    return f"This leaves out {joined(found)}." if found else ""


def _chart(result: Analysis) -> Bars:
    table = result.frames["misplaced"]
    shares = [(name.replace("_", " "), table[name].tolist()) for name in table.columns[1:]]
    return Bars(
        [f"{score:g}" for score in table["from_score"]],
        shares,
        "Lowest human score of each bin",
        "Share of candidates",
        _pass_lines(result, table["from_score"].to_numpy()),
    )


def _pass_lines(result: Analysis, starts: Floats) -> list[Guide]:
    """The pass marks that lie among the bins. One bin alone does not show how wide it is."""
    if len(starts) < 2:
        return []
    marks = result.frames["decisions"]["pass_mark"].drop_duplicates()
    numbers = pd.to_numeric(marks, errors="coerce")
    values = np.where(numbers.isna(), Scale(result.levels).lookup(marks), numbers)
    places = ((values - starts[0]) / (starts[1] - starts[0])).round(6)
    return [Guide(place - 0.5, "pass mark") for place in places if 0 <= place <= len(starts)]


TOPIC = Topic(
    "decisions",
    "Decisions",
    find,
    "Whether {system} passes and fails the same candidates as the humans do, by their mean scores.",
    "How many would it pass or fail wrongly?",
    scope="any",
    shows=(
        Figure(
            "misplaced",
            "Who is misplaced",
            "Candidates by their human score, and where {system} places them beside the humans. A bin "
            "starts at the first pass mark.",
            _chart,
        ),
        Listing(
            "decisions",
            "At each pass mark",
            "False passes and false fails are shares of all candidates. A human rater is compared with a "
            "reference that leaves their own rating out.",
            in_view=6,
        ),
        Listing(
            "subgroup_decisions",
            "By subgroup, for {system}",
            "A subgroup with more candidates near the pass mark has more misplaced, even by a fair machine. "
            f"One of under {FEWEST_PEOPLE} candidates is not shown.",
            f"column subgroup pass_mark candidates {' '.join(_SHARES)}",
        ),
        Listing(
            "candidate_scores",
            "A candidate's score",
            "Same band counts all the pass marks together.",
            in_view=4,
        ),
        data_file("misplaced", "Candidates by their human score and their placing"),
    ),
    style=Style({"standard_error": "SEM"}, shares=f"{' '.join(_SHARES)} same_band", any_size="pass_mark"),
    meanings={
        "False pass": "The machine passes a candidate whom the humans fail.",
        "False fail": "The machine fails a candidate whom the humans pass.",
        "SEM": "The standard error of measurement: how far a candidate's score would move with other "
        "responses of the same kind.",
    },
)
