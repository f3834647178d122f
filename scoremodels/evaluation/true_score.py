"""How well a system predicts the true score: the mean that infinitely many raters would give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoremodels.evaluation.agreement import Floats, ratio


class Ratings:
    """Responses by raters, NaN where a rating is missing, reduced to what the true score needs."""

    def __init__(self, ratings: Floats) -> None:
        self.count = (~np.isnan(ratings)).sum(axis=1).astype(float)
        self.mean = np.nansum(ratings, axis=1) / np.maximum(self.count, 1)
        self.scatter = np.nansum((ratings - self.mean[:, None]) ** 2, axis=1)

    def terms(self) -> list[Floats]:
        """What each response adds to the sums behind `TrueScore`. One with no rating adds nothing."""
        count = self.count
        mean = self.mean - ratio(count @ self.mean, count.sum())
        return [np.minimum(count, 1), count, count**2, count * mean, count * mean**2, self.scatter]

    def error_term(self, machine: Floats) -> Floats:
        return self.count * (self.mean - machine) ** 2


@dataclass(frozen=True)
class TrueScore:
    """Variance components, for any number of ratings per response. The fields share any shape."""

    n: Floats
    n_ratings: Floats
    error_variance: Floats
    true_variance: Floats

    @classmethod
    def from_sums(cls, sums: Sequence[Any] | Floats) -> "TrueScore":
        n, total, squares, first, second, scatter = sums
        error = ratio(scatter, total - n)
        between = second - ratio(first**2, total)
        return cls(n, total, error, ratio(between - (n - 1) * error, total - ratio(squares, total)))

    def mse(self, error_sum: Floats) -> Floats:
        """The mean squared error against the true score, from the sum of `Ratings.error_term`."""
        return ratio(error_sum - self.n * self.error_variance, self.n_ratings)

    def prmse(self, error_sum: Floats) -> Floats:
        return 1 - ratio(self.mse(error_sum), self.true_variance)
