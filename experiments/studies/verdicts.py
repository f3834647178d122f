"""From paired differences to a verdict. No verdict is written anywhere else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy import stats

ALPHA = 0.05
# "As good as" means less than this far behind, in QWK or r.
MARGIN = 0.01
HOLDS, FAILS, CANNOT_TELL = "holds", "fails", "cannot tell"


class Difference(Protocol):
    @property
    def value(self) -> float: ...

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]: ...


class Reported(NamedTuple):
    """A difference whose 95% interval comes from one of the product's tables."""

    value: float
    low: float
    high: float
    speakers: int

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        wanted, given = stats.t.ppf([1 - alpha / 2, 1 - ALPHA / 2], self.speakers - 1)
        reach = (self.high - self.low) / 2 * wanted / given
        return self.value - reach, self.value + reach

    @classmethod
    def pooled(cls, parts: Sequence["Reported"]) -> "Reported":
        """The mean of independent differences."""
        value = float(np.mean([part.value for part in parts]))
        reach = float(np.linalg.norm([part.high - part.low for part in parts])) / 2 / len(parts)
        return cls(value, value - reach, value + reach, sum(part.speakers for part in parts))


@dataclass(frozen=True)
class Claim:
    """The claim is that every one of `differences` lies above `floor`."""

    text: str
    source: str  # what the paper found, or the question
    corpus: str
    quantity: str
    differences: Mapping[str, Difference]
    floor: float = 0.0

    @property
    def verdict(self) -> str:
        """All must pass for it to hold, which needs no correction. One can refute it, which needs one."""
        parts = self.differences.values()
        if all(part.interval()[0] > self.floor for part in parts):
            return HOLDS
        if any(part.interval(ALPHA / len(parts))[1] < self.floor for part in parts):
            return FAILS
        return CANNOT_TELL

    @property
    def deciding(self) -> str:
        """The difference that is worst for the claim."""
        alpha, end = (ALPHA / len(self.differences), 1) if self.verdict == FAILS else (ALPHA, 0)
        return min(self.differences, key=lambda name: self.differences[name].interval(alpha)[end])
