"""What a grader learns about its training rows, to judge new responses by. Its file keeps no response."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.limits import MAX_VALUE
from scoremodels.data.planned import evened_out, weights_among
from scoremodels.evaluation.bootstrap import Bootstrap
from scoremodels.grader.expectation import Dependence, Expectation, Expected
from scoremodels.grader.held_out import Agreement, measure_agreement
from scoremodels.grader.ranges import Ranges, learn_ranges
from scoremodels.grader.sample import Sample, keys_of
from scoremodels.grader.summaries import Summaries, summarise
from scoremodels.routing import GainModel, fit_gain
from scoremodels.rules.base import Scores
from scoremodels.store.document import record_from_json, record_to_json
from scoremodels.store.forms import Floats

NO_FEATURES, MOSTLY_EMPTY, ALL_ZERO = "no features", "mostly empty", "all zero"
# A feature is far out when it passes the training range by this many SDs.
_FAR_SDS = 3
_UNSAVED = ("names", "errors")


class Graded(NamedTuple):
    """A scorer's output, and the levels that the rule makes of it."""

    scores: Scores
    levels: Floats


@dataclass(frozen=True, eq=False)
class Profile:
    """A version 1 file has no optional part, and version 2 the first three. Most need out-of-fold scores."""

    names: tuple[str, ...]  # of the numeric features, which are all that it describes
    usual_range: Floats  # the lowest and the highest value of each that is not far out
    gain: GainModel
    summaries: Summaries | None = None
    ranges: Ranges | None = None
    agreement: Agreement | None = None
    expectation: Expectation | None = None
    dependence: Dependence | None = None
    errors: pd.DataFrame | None = None  # what `dependence` was learnt from, for a whole test; never saved

    def expected(self, raw: Floats, levels: Floats) -> Expected:
        """Of the human scores. A version 2 file knows only the usual size of its errors."""
        if self.expectation:
            return self.expectation.at(raw)
        assert self.agreement
        return Expected(levels, np.full(len(raw), max(self.agreement.rmse, 1e-3)), np.zeros(len(raw)))

    @property
    def limit(self) -> float:
        """A cell such as 1e300 is pulled in to this, where arithmetic works and it is still far out."""
        return np.abs(2 * self.usual_range[np.isfinite(self.usual_range)]).max(initial=MAX_VALUE)

    def unusual(self, features: Floats) -> NDArray[np.object_]:
        """Why each response needs a human, if it does: too little was measured, or a feature is far out."""
        causes = np.full(len(features), "", object)
        if not self.names:
            return causes
        low, high = self.usual_range
        far = ((features < low) | (features > high)).any(axis=1)
        with np.errstate(invalid="ignore"):
            beyond = np.nan_to_num(np.maximum(low - features[far], features[far] - high) / (high - low))
        causes[far] = np.array(self.names, object)[beyond.argmax(axis=1)]
        is_empty, is_expected = np.isnan(features), np.ones(len(self.names), dtype=bool)
        if self.summaries:
            is_expected = self.summaries.empties.mean[:-1] < 0.5
            if self._zeros_mean_nothing(self.summaries):
                causes[(is_empty | (features == 0)).all(axis=1)] = ALL_ZERO
        causes[2 * is_empty[:, is_expected].sum(axis=1) > is_expected.sum()] = MOSTLY_EMPTY
        causes[is_empty.all(axis=1)] = NO_FEATURES
        return causes

    @staticmethod
    def _zeros_mean_nothing(summaries: Summaries) -> bool:
        """Whether a row of zeros marks an empty response. It does not if zeros are usual in training."""
        return bool(np.sum(np.abs(summaries.medians[:-1]) > 2 * summaries.values.sd[:-1]) >= 3)

    def to_json(self) -> dict[str, Any]:
        return record_to_json({name: part for name, part in vars(self).items() if name not in _UNSAVED})

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "Profile":
        names = document["plug_in"]["numeric"] if "plug_in" in document else document["features"]
        return record_from_json(cls, document | {"names": names, "errors": None})


def learn_profile(
    names: tuple[str, ...], features: Floats, sample: Sample, training: Graded, out_of_fold: Graded | None
) -> Profile:
    """`training` is what the rule was fitted on. `out_of_fold` keeps groups together, if it could be had.

    `features` starts with the sample's rows; a fit from pairs adds the responses that were only judged.
    """
    rated, human, scale, groups = features[: len(sample)], sample.human, sample.scale, sample.groups
    gain = fit_gain(rated, training.scores.raw, training.levels, human, sample.second_rating)
    tested = np.flatnonzero(sample.testable)
    weights = weights_among(sample.sampling_weights, tested)
    usual = tested[evened_out(weights)]
    summaries = summarise(
        rated[usual],
        (out_of_fold or training).levels[usual],
        scale,
        None if groups is None else groups[usual],
    )
    ranges = agreement = expectation = dependence = errors = None
    if out_of_fold:
        raw, levels = out_of_fold.scores.raw, out_of_fold.levels
        ranges = learn_ranges(raw, levels, human, scale, groups)
        bootstrap = Bootstrap(len(tested), None if groups is None else groups[tested], weights=weights)
        low, high = ranges.around(raw[tested], levels[tested], scale)
        agreement = measure_agreement(human[tested], levels[tested], low, high, scale, bootstrap)
        expectation = Expectation.learn(raw, human, scale)
        mean, sd, standing = expectation.at(raw)
        keys = keys_of(np.arange(len(raw)), groups) if sample.keys is None else sample.keys
        errors = pd.DataFrame(keys, columns=["response", "candidate"]).assign(
            prompt="", error=(human - mean) / sd, standing=standing
        )
        dependence = Dependence.learn(errors)
    return Profile(
        names, usual_range(features), gain, summaries, ranges, agreement, expectation, dependence, errors
    )


def usual_range(features: Floats) -> Floats:
    """A feature that never varied plays no part in the score, so none of its values is far out."""
    ranges = np.tile([[-np.inf], [np.inf]], features.shape[1])
    for position, column in enumerate(features.T):
        cells = column[~np.isnan(column)]
        if len(cells) and np.ptp(cells) and cells.std():
            # The ends are rounded outwards to half an SD, or they would give the extreme rows' values away.
            mean, sd = cells.mean(), cells.std()
            below, above = np.ceil(2 * np.array([mean - cells.min(), cells.max() - mean]) / sd) / 2 + _FAR_SDS
            ranges[:, position] = mean - below * sd, mean + above * sd
    return ranges
