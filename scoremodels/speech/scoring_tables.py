"""From feature tables to tables of scores, with the shipped grader and perhaps a user's."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from scorefeatures import Tables
from scorefeatures.neural.backend import is_installed
from scorefeatures.rows import OK
from scoremodels.errors import InputError, listing
from scoremodels.grader import Grader, load
from scoremodels.speech.scoring_grader import SpeechGrader, shipped_grader

WEAK_WORD = 9.0  # only a word scored below this has weak phones
WEAKEST = 5


def open_grader(grader: Grader | Path | str | None) -> Grader | None:
    return load(grader) if isinstance(grader, Path | str) else grader


def default_backend(grader: Grader | None, models: bool) -> str:
    """The grader's own back end, or else the best that is installed."""
    if grader and not models:
        return "neural" if (grader.backend or "").startswith("neural") else "sphinx"
    return "neural" if models or is_installed() else "sphinx"


@dataclass(frozen=True)
class Graders:
    shipped: SpeechGrader | None
    own: Grader | None

    @classmethod
    def for_backend(cls, backend: str, own: Grader | None = None) -> "Graders":
        shipped = shipped_grader(backend)
        if own:
            own.check_backend(backend)
        elif shipped is None:
            raise InputError(
                f"No grader ships for the back end {backend}. Leave out --backend and --model, or fit a "
                "grader on this back end's features with `scoremodels fit` and name it with --grader."
            )
        return cls(shipped, own)

    def score(self, tables: Tables) -> Tables:
        """The utterances and words with scores in place of features, and each utterance's weakest phones."""
        utterances, words = (_without_features(table) for table in tables[:2])
        if self.shipped:
            by_utterance, by_word = self.shipped.predict(tables.utterances, tables.words)
            utterances, words = _with(utterances, by_utterance), _with(words, by_word)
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
        return Tables(utterances, words, _weakest_phones(tables.phones, words[right]))


def _own_scores(grader: Grader, table: pd.DataFrame, wrong_text: pd.Series) -> pd.DataFrame:
    """A user's grader has never seen a wrong text, so that gets its lowest level."""
    lowest, name = grader.scale_.values[:1], f"machine_{grader.score_name}"
    features = table[list(grader.features)]
    scores = {
        name: np.where(wrong_text, lowest, grader.predict_raw(features)),
        f"{name}_level": np.where(wrong_text, grader.scale_.decode(lowest), grader.predict(features)),
    }
    return pd.DataFrame(scores, table.index).where(table["status"] == OK)


def _weakest_phones(phones: pd.DataFrame, words: pd.DataFrame) -> pd.DataFrame:
    """The phones that another fits better, by that margin times the points that their word lost."""
    margin, rival = ("f_nn_margin", "nn_rival") if "nn_rival" in phones else ("f_margin", "rival")
    # A user's grader of word accuracy has a scale of its own.
    shipped = "machine_accuracy" in words and "machine_accuracy_level" not in words
    score = words.set_index("id")["machine_accuracy"] if shipped else pd.Series(0.0, words["id"])
    word_score = phones["word_id"].map(score).astype(float)
    weak = phones[["id", "word_id", "utterance", "word", "phone", "start", "end"]].assign(
        sounds_like=phones[rival], weakness=-phones[margin] * (10 - word_score) / 10
    )[(word_score < WEAK_WORD) & (phones[margin] < 0)]
    weak = weak.sort_values("weakness", ascending=False, kind="stable").groupby("utterance").head(WEAKEST)
    return weak.iloc[
        np.argsort(pd.Index(phones["utterance"].unique()).get_indexer(weak["utterance"]), stable=True)
    ]


def _without_features(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, ~table.columns.str.startswith("f_")]


def _without(table: pd.DataFrame, grader: Grader) -> pd.DataFrame:
    """The shipped grader's interval does not hold for the score that replaces it."""
    return table.drop(
        columns=[f"machine_{grader.score_name}_{end}" for end in ("low", "high")], errors="ignore"
    )


def _with(table: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**{name: scores[name] for name in scores})
