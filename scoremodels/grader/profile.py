"""What a grader learns about its training rows, to judge new responses by. It never keeps a response."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoremodels.grader.sample import Sample
from scoremodels.routing import GainModel, fit_gain
from scoremodels.rules.base import Scores
from scoremodels.store.document import array_to_json
from scoremodels.store.forms import Floats

NO_FEATURES = "no features"
# A feature is far out when it passes the training range by this many SDs.
_FAR_SDS = 3


class Graded(NamedTuple):
    """A scorer's output, and the levels that the rule makes of it."""

    scores: Scores
    levels: Floats


@dataclass(frozen=True, eq=False)
class Profile:
    names: tuple[str, ...]  # of the numeric features, which are all that it describes
    usual_range: Floats  # the lowest and the highest value of each that is not far out
    gain: GainModel

    def unusual(self, features: Floats) -> NDArray[np.object_]:
        """The feature that lies farthest outside the training data, if one is far outside."""
        if not self.names:
            return np.full(len(features), "", object)
        low, high = self.usual_range
        with np.errstate(invalid="ignore"):
            beyond = np.nan_to_num(np.maximum(low - features, features - high) / (high - low))
        farthest = np.where(beyond.max(axis=1) > 0, np.array(self.names, object)[beyond.argmax(axis=1)], "")
        return np.where(np.isnan(features).all(axis=1), NO_FEATURES, farthest)

    def to_json(self) -> dict[str, Any]:
        return {"usual_range": array_to_json(self.usual_range), "gain": self.gain.to_dict()}

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "Profile":
        names = tuple(map(str, document["features"]))
        return cls(names, np.array(document["usual_range"], float), GainModel.from_dict(document["gain"]))


def learn_profile(
    names: tuple[str, ...], features: Floats, sample: Sample, training: Graded, out_of_fold: Graded | None
) -> Profile:
    """`training` is what the rule was fitted on. `out_of_fold` keeps groups together, if it could be had.

    `features` starts with the sample's rows; a fit from pairs adds the responses that were only judged.
    """
    rated = features[: len(sample)]
    gain = fit_gain(rated, training.scores.raw, training.levels, sample.human, sample.second_rating)
    return Profile(names, _usual_range(features), gain)


def _usual_range(features: Floats) -> Floats:
    """A feature that never varied plays no part in the score, so none of its values is far out."""
    ranges = np.tile([[-np.inf], [np.inf]], features.shape[1])
    for position, column in enumerate(features.T):
        cells = column[~np.isnan(column)]
        if len(cells) and np.ptp(cells):
            margin = _FAR_SDS * cells.std()
            ranges[:, position] = cells.min() - margin, cells.max() + margin
    return ranges
