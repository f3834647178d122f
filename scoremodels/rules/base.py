"""What a rule is given, and the rules that are a set of cut points."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from scoremodels.data.scale import Scale


class Scores(NamedTuple):
    """A scorer's output: a raw score per response and, if it has one, a probability per level.

    Parameters
    ----------
    raw : array
        A score for each response, before any rule.
    distribution : array, optional
        Responses by levels.

    Examples
    --------
    >>> scoremodels.Scores.of([1.2, 2.9]).raw
    array([1.2, 2.9])
    """

    raw: NDArray[np.float64]
    distribution: NDArray[np.float64] | None = None

    @classmethod
    def of(cls, scores: Any) -> "Scores":
        """Accept `raw` and perhaps `distribution`, as attributes or keys, or raw scores alone."""
        if isinstance(scores, Mapping):
            raw, distribution = scores["raw"], scores.get("distribution")
        else:
            raw, distribution = getattr(scores, "raw", scores), getattr(scores, "distribution", None)
        raw = np.asarray(raw, dtype=float)
        if raw.ndim != 1 or not np.isfinite(raw).all():
            raise ValueError("A rule needs one finite raw score per response, and got NaN or a table.")
        return cls(raw, None if distribution is None else np.asarray(distribution, dtype=float))

    @classmethod
    def from_probabilities(
        cls, seen: NDArray[np.float64], levels: NDArray[np.float64], scale: Scale
    ) -> "Scores":
        """From the probabilities of some of the levels. The raw score is the expected level."""
        distribution = np.zeros((len(seen), len(scale)))
        distribution[:, scale.nearest(levels)] = seen
        return cls(distribution @ scale.values, distribution)


def apply_cuts(
    raw: NDArray[np.float64], cut_points: NDArray[np.float64], levels: NDArray[np.float64]
) -> NDArray[np.float64]:
    """A raw score on a cut point takes the higher level."""
    return levels[np.searchsorted(cut_points, raw, side="right")]


class CutPointRule(BaseEstimator, ABC):
    """Fitted, `cut_points_` holds the raw score at which each level but the lowest starts.

    A level between equal cut points, or beyond an infinite one, is never given.
    """

    @abstractmethod
    def place_cuts(
        self,
        raw: NDArray[np.float64],
        human: NDArray[np.float64],
        scale: Scale,
        weights: NDArray[np.float64] | None = None,
    ) -> NDArray[np.float64]:
        """The cut points, in rising order."""

    def fit(
        self,
        scores: Scores | ArrayLike,
        human: ArrayLike,
        scale: Scale | str,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        self.scale_ = Scale.parse(scale)
        raw, rated = Scores.of(scores).raw, np.asarray(human)
        rated = rated.astype(float) if rated.dtype.kind in "iuf" else self.scale_.encode(rated)
        if rated.shape != raw.shape or not len(raw) or not np.isfinite(rated).all():
            raise ValueError("A rule needs one human score for each raw score, and at least one.")
        if sample_weight is None:
            self.cut_points_ = self.place_cuts(raw, rated, self.scale_)
        else:
            weights = np.asarray(sample_weight, dtype=float)
            counts = weights > 0
            self.cut_points_ = self.place_cuts(raw[counts], rated[counts], self.scale_, weights[counts])
        return self

    def predict(self, scores: Scores | ArrayLike) -> NDArray[np.float64]:
        """The value of each response's level."""
        check_is_fitted(self)
        return apply_cuts(Scores.of(scores).raw, self.cut_points_, self.scale_.values)


def constant_cuts(value: float, scale: Scale) -> NDArray[np.float64]:
    """Cut points that give every response the level nearest to `value`."""
    return np.where(np.arange(len(scale) - 1) < scale.nearest(value), -np.inf, np.inf)
