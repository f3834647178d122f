"""Each candidate's score, range, band and risk, from sums that are gathered a chunk at a time."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from scoremodels.data.rows import read_groups
from scoremodels.deploy.batch import Scored, values_of
from scoremodels.deploy.reviews import NEEDS_SECOND
from scoremodels.deploy.risk import ASSUMED_BETWEEN, ASSUMED_WITHIN, ErrorParts, Totals, review_gains
from scoremodels.errors import InputError, counted, option
from scoremodels.evaluation.agreement import TOLERANCE, Floats, ratio
from scoremodels.evaluation.decisions import PassMarks, bands, cell_weights, disagrees, scale_warnings
from scoremodels.grader import WholeTestGrader
from scoremodels.grader.ranges import COVERAGE

SAFE = 0.05  # a candidate whose risk is below this needs no more review
MISSING, UNSCORED, WAITING = "missing responses", "unscored responses", "awaits review"
_REACH = ndtri((1 + COVERAGE) / 2)
_FEWEST_ROWS, _FEW_CANDIDATES = 30, 20  # in training
_ROWS_AT_ONCE = 50_000

# What is summed over a candidate's responses. Scores are weighted, and "open" ones have had no review.
_SUMS = np.dtype(
    [
        (name, float)
        for name in (
            *("responses", "reviewed", "unscored", "waiting", "usual"),  # counts of responses
            *("weight", "total", "standing"),
            *("lowest", "highest", "shift", "load", "own"),  # how the open scores may move the total
            *("precision", "evidence"),  # what the reviews say of the candidate's part of the errors
        )
    ]
)


class Candidates:
    """Without a `group`, the column that grouped the training rows serves, or else each response is one."""

    def __init__(
        self,
        grader: WholeTestGrader,
        group: str | None,
        pass_marks: Any,
        part_weights: Mapping[str, float],
        min_responses: int | None,
    ) -> None:
        measured = [cell.profile_.agreement for cell in grader.cells.values() if cell.profile_.agreement]
        rows, self._trained_on = (
            sum(getattr(each, name) for each in measured) // len(grader.traits) for name in ("rows", "groups")
        )
        if len(measured) < len(grader.cells) or rows < _FEWEST_ROWS:
            raise InputError(
                "This grader knows too little of its errors to give a candidate's range and risk. It is from "
                f"the first release, or had under {_FEWEST_ROWS} training rows. Fit it again."
            )
        if min_responses is not None and min_responses < 1:
            raise InputError(f"{option('min_responses')} is {min_responses}. Give 1 or more.")
        self.grader, self.group, self.min_responses = grader, group, min_responses
        self.weights, self._given_weights = cell_weights(part_weights, list(grader.cells)), part_weights
        self._scales = {cell: grader.cells[cell].scale_ for cell, weight in self.weights.items() if weight}
        self.marks, self.mark_names = PassMarks.read(pass_marks, list(self._scales.values()))
        self._errors = ErrorParts.of(grader.dependence)
        self._place_of: dict[str, int] = {}
        self._sums = np.zeros(0, _SUMS)
        self._answered = np.zeros((0, len(grader.prompts)), dtype=bool)

    def add(self, scored: Scored) -> pd.DataFrame:
        """Returns the little that `priorities` needs to know of each response."""
        candidate, each = self._places(scored), self._by_response(scored)
        for name in _SUMS.names or ():
            np.add.at(self._sums[name], candidate, each[name])
        for _, prompt, _, rows in self.grader.parts(scored.inputs):
            if prompt is not None and any(
                weight for cell, weight in self.weights.items() if cell[1] == prompt
            ):
                self._answered[candidate[rows], self.grader.prompts.index(prompt)] = True
        kept = {name: each[name].astype(np.float32) for name in ("shift", "load", "own", "miss")}
        return pd.DataFrame({"candidate": candidate.astype(np.int32), **kept})

    def table(self) -> pd.DataFrame:
        """A row for each candidate, in the order of their first responses."""
        sums, totals = self._sums, self._totals()
        lowest, highest, step = sums["total"] + sums["lowest"], sums["total"] + sums["highest"], self._step()
        # Humans' total differs from ours by whole steps, each of which covers half a step on either side.
        reach = np.maximum(_REACH * np.sqrt(totals.variance) - step / 2, 0)
        low, high = (
            sums["total"] + step * np.rint((totals.mean - sums["total"] + side * reach) / step)
            for side in (-1, 1)
        )
        is_missing, is_withheld = self._missing()
        weight = np.where(is_withheld | (sums["unscored"] > 0), np.nan, sums["weight"])
        score = ratio(sums["total"], weight).round(12)
        is_decided = ~np.isnan(score) & (len(self.marks) > 0)
        columns = {
            "responses": sums["responses"].astype(int),
            "score": score,
            "low": ratio(np.clip(low, lowest, sums["total"]), weight).round(12),
            "high": ratio(np.clip(high, sums["total"], highest), weight).round(12),
            "band": pd.Series(bands(score, self.marks), dtype="Int64").where(is_decided),
            "risk": np.where(is_decided, totals.risk(lowest, highest), np.nan),
            "reviewed": sums["reviewed"].astype(int),
            "unusual": np.select(
                [is_missing, sums["unscored"] > 0, sums["waiting"] > 0], [MISSING, UNSCORED, WAITING], ""
            ),
        }
        table = pd.DataFrame(columns)
        table.insert(0, self.group or "id", list(self._place_of), allow_duplicates=True)
        return table

    def priorities(self, responses: pd.DataFrame, until_safe: bool, one_each: bool) -> Floats:
        """The misplacements that each review is expected to save, or -inf where none is wanted."""
        candidate, totals = responses["candidate"].to_numpy(), self._totals()
        is_settled = self._missing()[1] | (until_safe & (self.table()["risk"] < SAFE).to_numpy())
        # Each candidate's responses are reviewed from the largest likely error down.
        order = np.lexsort((-responses["miss"].to_numpy(), candidate))
        in_order, priority = candidate[order], np.empty(len(order))
        for rows in np.split(order, np.unique(np.searchsorted(in_order, in_order[::_ROWS_AT_ONCE]))[1:]):
            theirs, moves = candidate[rows], responses.iloc[rows][["shift", "load", "own"]].to_numpy(float).T
            turn = np.arange(len(rows)) - np.searchsorted(theirs, theirs)
            is_unwanted = is_settled[theirs] | (moves[2] == 0) | (one_each & (turn > 0))
            priority[rows] = np.where(
                is_unwanted, -np.inf, review_gains(totals, theirs, *moves) - 1e-9 * turn
            )
        return priority

    def notes(self) -> Iterator[str]:
        """What the figures assume, and whom they leave out."""
        responses, learnt = self._sums["responses"], self.grader.dependence
        scales, (is_missing, is_withheld) = set(self._scales.values()), self._missing()
        if responses.max() == 1:
            column = (
                ""
                if self.group
                else f" If candidates have several, name their column with {option('group')}."
            )
            yield f"Each candidate has one response.{column}"
        if self._trained_on < _FEW_CANDIDATES:
            yield (
                f"Warning: the grader was fitted on only {counted(self._trained_on, 'candidate')}, so its "
                "ranges may be too narrow and its risks too low."
            )
        if any(cell.profile_.expectation is None for cell in self.grader.cells.values()):
            yield "This grader is from an earlier release, so its ranges and risks are rough. Fit it again."
        elif responses.max() > 1 and np.isnan(learnt.between):
            yield (
                f"Ranges and risks assume that a candidate's errors correlate at {ASSUMED_BETWEEN:.2f}. To "
                "learn that, fit the grader on candidates who have several responses, and name their column."
            )
        elif len(self.grader.traits) > 1 and np.isnan(learnt.within):
            yield (
                "Ranges and risks assume that the errors on a response's traits correlate at "
                f"{ASSUMED_WITHIN}. To learn that, fit the traits together."
            )
        yield from (f"Warning: {warning}" for warning in scale_warnings(scales, self._given_weights))
        if labelled := next((scale for scale in scales if scale.labels), None):
            yield f"A candidate's score counts the levels {labelled} as 1 to {len(labelled)}."
        if is_withheld.any():
            yield (
                f"Warning: there is no score for {counted(is_withheld.sum(), 'candidate')} with {MISSING}. "
                f"To score those who have N or more, give {option('min_responses', 'N')}."
            )
        elif is_missing.any():
            yield (
                f"Warning: candidates have from {responses.min():.0f} to {responses.max():.0f} responses, "
                f"and each is scored on what there is. Set the fewest with {option('min_responses')}."
            )
        if unscored := np.sum((self._sums["unscored"] > 0) & ~is_missing):
            yield (
                f"Warning: there is no score for {counted(int(unscored), 'candidate')} with {UNSCORED}, "
                "until a human has scored them all."
            )

    def _places(self, scored: Scored) -> NDArray[np.intp]:
        table = scored.table
        if not self._place_of and not self.group:
            self.group = next((name for name in self.grader.group_names if name in table), None)
        if self.group and (nobody := (table.text(self.group) == "").to_numpy(bool)).any():
            raise InputError(
                f"{table.place(int(nobody.argmax()), self.group)} is empty "
                f"({counted(nobody.sum(), 'such row')}). Name the candidate in every row."
            )
        codes, names = pd.factorize(read_groups(table, self.group) if self.group else scored.scores["id"])
        places = np.array([self._place_of.setdefault(name, len(self._place_of)) for name in names])
        for array in (self._sums, self._answered):
            array.resize((len(self._place_of), *array.shape[1:]), refcheck=False)
        return places[codes]

    def _by_response(self, scored: Scored) -> dict[str, Floats]:
        """Each response's terms of `_SUMS`, and `miss`, the expected square of its error."""
        _, inputs, scores = scored
        names = (*(_SUMS.names or ()), "cells", "rated", "errors", "bias")
        each, errors = {name: np.zeros(len(scores)) for name in names}, self._errors
        is_usual = (scores["unusual"] == "").to_numpy(bool)
        # A feature far out makes a score doubtful. Any other cause leaves none worth counting.
        features = {name for cell in self.grader.cells.values() for name in cell.profile_.names}
        is_measured = is_usual | scores["unusual"].isin(features).to_numpy()
        is_known = np.zeros(len(scores), dtype=bool)
        awaits_second = np.asarray(scores.get("needs_review", is_known) == NEEDS_SECOND)
        for trait, prompt, grader, rows in self.grader.parts(inputs):
            is_known[rows] = True
            if not (weight := self.weights[trait, prompt]):
                continue
            scale, usual = grader.scale_, is_usual[rows]
            raw, machine, human, final = (
                scores[name].to_numpy()[rows]
                if (name := self.grader.column(kind, trait)) in scores
                else np.full(len(rows), "")
                for kind in ("raw", "score", "human", "final_score")
            )
            is_open, machine, human = human == "", values_of(machine, scale), values_of(human, scale)
            final = np.where(is_open, machine, values_of(final, scale))
            mean, sd, standing = grader.profile_.expected(raw.astype(float), machine)
            is_learnt, is_telling = is_open & usual, usual & ~np.isnan(human)
            doubt = np.where(usual, errors.own * sd**2, (np.ptp(scale.values) / 2) ** 2)
            # A second rating counts half, and may side with the machine.
            disputed = weight / 2 * (awaits_second[rows] & disagrees(machine, human, scale))
            terms = {
                "cells": 1,
                "weight": weight,
                "total": weight * np.nan_to_num(final),
                "unscored": np.isnan(final) | (is_open & ~is_measured[rows]),
                "reviewed": ~is_open,
                "standing": usual * standing,
                "lowest": (is_open * weight + disputed) * np.nan_to_num(scale.levels[0] - final),
                "highest": (is_open * weight + disputed) * np.nan_to_num(scale.levels[-1] - final),
                "bias": is_learnt * weight * (mean - machine),
                "shift": is_learnt * weight * (mean - machine - sd * errors.slope * standing),
                "load": is_learnt * weight * sd,
                "own": is_open * weight**2 * doubt + np.nan_to_num(disputed * (human - machine)) ** 2,
                "rated": is_telling,
                "errors": np.where(is_telling, (human - mean) / sd + errors.slope * standing, 0),
            }
            for name, term in terms.items():
                each[name][rows] += term
        counts, rated = each["cells"] > 0, np.maximum(each["rated"], 1)
        each["own"] += errors.response * each["load"] ** 2
        precision = (each["rated"] > 0) / (errors.response + errors.own / rated)
        flags = {
            "responses": counts | ~is_known,
            "usual": counts & is_usual,
            "reviewed": each["reviewed"] > 0,
            "unscored": (each["unscored"] > 0) | ~is_known,
            "waiting": counts & scores["review"].to_numpy(bool),
        }
        return (
            each
            | {name: flag.astype(float) for name, flag in flags.items()}
            | {
                "standing": each["standing"] / np.maximum(each["cells"], 1),
                "precision": precision,
                "evidence": precision * each["errors"] / rated,
                "miss": each["own"] + each["bias"] ** 2,
            }
        )

    def _totals(self) -> Totals:
        sums, step = self._sums, self._step()
        total, load = sums["total"], sums["load"]
        mean, variance = self._errors.shared(
            sums["usual"], sums["standing"], sums["precision"], sums["evidence"]
        )
        # A cut lies halfway between the last total that fails and the first that passes.
        steps_short = np.ceil((np.outer(sums["weight"], self.marks - TOLERANCE) - total[:, None]) / step)
        cuts = total[:, None] + (steps_short - 0.5) * step
        return Totals(
            total,
            total + sums["shift"] + load * mean,
            sums["own"] + load**2 * variance,
            load,
            mean,
            variance,
            cuts,
        )

    def _step(self) -> float:
        """The largest step of which every change in a total is a multiple. It is tiny for odd weights."""
        gaps = np.concatenate(
            [self.weights[cell] * np.diff(scale.values) for cell, scale in self._scales.items()]
        )
        # This number has every small divisor, so that thirds and sevenths are whole too.
        grain = gaps.min() / 720_720
        return float(np.gcd.reduce(np.rint(gaps / grain).astype(np.int64)) * grain)

    def _missing(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Who has too few responses or prompts, and which of those are given no score.

        A whole test is what most candidates have. If there is no such majority, the test has no fixed length.
        """
        if self.min_responses:
            return (is_short := self._sums["responses"] < self.min_responses), is_short
        is_missing, is_withheld = np.zeros((2, len(self._sums)), dtype=bool)
        for counts in (self._sums["responses"].astype(int), self._answered.sum(axis=1)):
            usual = counts.max() - np.bincount(counts)[::-1].argmax()
            is_missing |= counts < usual
            is_withheld |= (counts < usual) & (np.mean(counts == usual) > 0.5)
        return is_missing, is_withheld
