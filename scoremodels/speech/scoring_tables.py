"""From what the workers measured to the tables that `score` writes, with a user's grader if there is one."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from scorefeatures import Tables
from scorefeatures.neural.backend import is_installed
from scorefeatures.rows import OK
from scoremodels.errors import InputError, listing, option
from scoremodels.speech.assessment import Assessment
from scoremodels.speech.scoring_grader import TOP_OF_PHONES, shipped_grader

if TYPE_CHECKING:
    from scoremodels.grader import Grader

WEAKEST = 5
_COUNTS = ("inserted_words", "repeated_words", "inserted_before")
_OF_WEAK_PHONES = ["id", "word_id", "utterance", "word", "phone", "start", "end", "sounds_like", "weakness"]


class ScoreTables(NamedTuple):
    utterances: pd.DataFrame
    words: pd.DataFrame
    weakest_phones: pd.DataFrame
    phones: pd.DataFrame


def open_grader(grader: Grader | Path | str | None) -> Grader | None:
    if not isinstance(grader, Path | str):
        return grader
    from scoremodels.grader import load  # scikit-learn takes longer to import than a recording to score

    return load(grader)


def default_backend(grader: Grader | None, models: bool) -> str:
    """The grader's own back end, or else the best that is installed."""
    if grader and not models:
        return "neural" if (grader.backend or "").startswith("neural") else "sphinx"
    return "neural" if models or is_installed() else "sphinx"


@dataclass(frozen=True)
class Graders:
    own: Grader | None

    @classmethod
    def for_backend(cls, backend: str, own: Grader | None = None) -> Graders:
        if own:
            own.check_backend(backend)
        elif shipped_grader(backend) is None:
            raise InputError(
                f"No grader ships for the back end {backend}. Choose sphinx, or neural with its own model; "
                f"or fit a grader on this back end's features and name it with {option('grader')}."
            )
        return cls(own)

    @property
    def measure(self) -> Assessment:
        return Assessment(features=self.own is not None)

    def score(self, tables: Tables) -> ScoreTables:
        """`tables` come from `measure`, and the result has scores in place of their features."""
        utterances, words, phones = (_without_features(table) for table in tables)
        if self.own:
            wrong = utterances["id"][utterances["text_match"] == "no"]
            if not (missing := set(self.own.features).difference(tables.utterances)):
                own = _own_scores(self.own, tables.utterances, utterances["id"].isin(wrong))
                utterances = _with(_without(utterances, self.own), own)
            elif set(self.own.features).issubset(tables.words):
                own = _own_scores(self.own, tables.words, words["utterance"].isin(wrong))
                words = _with(_without(words, self.own), own)
            else:
                raise InputError(
                    f"The grader needs features that the back end lacks: {listing(sorted(missing))}. "
                    "Fit it on the utterances or the words that `scoremodels extract` writes."
                )
        right = words["utterance"].isin(utterances["id"][utterances["text_match"] == "yes"])
        weakest = _weakest_phones(tables.phones[tables.phones["word_id"].isin(words["id"][right])])
        return ScoreTables(utterances, words, weakest, phones if "mispronounced" in phones else phones[:0])


def _own_scores(grader: Grader, table: pd.DataFrame, wrong_text: pd.Series) -> pd.DataFrame:
    """A user's grader has never seen a wrong text, so that gets its lowest level."""
    lowest, name = grader.scale_.values[:1], f"machine_{grader.score_name}"
    features = table[list(grader.features)]
    scores = {
        name: np.where(wrong_text, lowest, grader.predict_raw(features)),
        f"{name}_level": np.where(wrong_text, grader.scale_.decode(lowest), grader.predict(features)),
    }
    return pd.DataFrame(scores, table.index).where(table["status"] == OK)


def _weakest_phones(phones: pd.DataFrame) -> pd.DataFrame:
    """The worst of the mispronounced phones; without a shipped grader, of those that another fits better."""
    if "mispronounced" in phones:
        weak = phones.assign(weakness=TOP_OF_PHONES - phones["machine_accuracy"])[
            phones["mispronounced"].astype(bool)
        ]
    else:
        margin, rival = ("f_nn_margin", "nn_rival") if "nn_rival" in phones else ("f_margin", "rival")
        weak = phones.assign(sounds_like=phones[rival], weakness=-phones[margin])[phones[margin] < 0]
    weak = (
        weak[_OF_WEAK_PHONES]
        .sort_values("weakness", ascending=False, kind="stable")
        .groupby("utterance")
        .head(WEAKEST)
    )
    return weak.iloc[
        np.argsort(pd.Index(phones["utterance"].unique()).get_indexer(weak["utterance"]), stable=True)
    ]


def _without_features(table: pd.DataFrame) -> pd.DataFrame:
    # A failed recording's empty cells would turn counts into floats.
    counts = {name: table[name].astype("Int64") for name in _COUNTS if name in table}
    return table.loc[:, ~table.columns.str.startswith("f_")].assign(**counts)


def _without(table: pd.DataFrame, grader: Grader) -> pd.DataFrame:
    """The shipped grader's interval does not hold for the score that replaces it."""
    return table.drop(
        columns=[f"machine_{grader.score_name}_{end}" for end in ("low", "high")], errors="ignore"
    )


def _with(table: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**{name: scores[name] for name in scores})
