"""What one recording gives: a row for the utterance, and columns for its words and phones."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

OK = "ok"


class Tables(NamedTuple):
    """The features of some recordings, as `extract` returns them.

    Attributes
    ----------
    utterances, words, phones : DataFrame
        A row for each. Features are the columns that start with `f_`.

    Examples
    --------
    >>> scorefeatures.Rows({"f_rate": 2.5}).tables().utterances["f_rate"].tolist()
    [2.5]
    """

    utterances: pd.DataFrame
    words: pd.DataFrame
    phones: pd.DataFrame


@dataclass(frozen=True)
class Rows:
    """What one recording gives. Values are numbers or text, and `a | b` has the columns of both.

    Parameters
    ----------
    utterance : dict
        A value for each column.
    words, phones : dict
        An array for each column.

    Examples
    --------
    >>> (scorefeatures.Rows({"f_rate": 2.5}) | scorefeatures.Rows({"f_pauses": 1})).utterance
    {'f_rate': 2.5, 'f_pauses': 1}
    """

    utterance: dict[str, Any] = field(default_factory=dict)
    words: dict[str, np.ndarray] = field(default_factory=dict)
    phones: dict[str, np.ndarray] = field(default_factory=dict)

    def __or__(self, other: "Rows") -> "Rows":
        return Rows(self.utterance | other.utterance, self.words | other.words, self.phones | other.phones)

    def tables(self) -> Tables:
        return Tables(pd.DataFrame([self.utterance]), pd.DataFrame(self.words), pd.DataFrame(self.phones))
