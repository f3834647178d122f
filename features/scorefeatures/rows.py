"""What one recording gives: a row for the utterance, and columns for its words and phones."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

OK = "ok"


class Tables(NamedTuple):
    utterances: pd.DataFrame
    words: pd.DataFrame
    phones: pd.DataFrame


@dataclass(frozen=True)
class Rows:
    """Values are numbers or text. `a | b` has the columns of both."""

    utterance: dict[str, Any] = field(default_factory=dict)
    words: dict[str, np.ndarray] = field(default_factory=dict)
    phones: dict[str, np.ndarray] = field(default_factory=dict)

    def __or__(self, other: "Rows") -> "Rows":
        return Rows(self.utterance | other.utterance, self.words | other.words, self.phones | other.phones)

    def tables(self) -> Tables:
        return Tables(pd.DataFrame([self.utterance]), pd.DataFrame(self.words), pd.DataFrame(self.phones))
