"""The graders that ship with the package: arrays in a NumPy archive, evaluated with numpy."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from scorefeatures.backend import OMITTED_WORD, UNKNOWN_WORD
from scorefeatures.rows import OK

GRADERS = Path(__file__).parent / "graders"
VERSION = 1
ASPECTS = ("accuracy", "fluency", "prosodic")
TOP = 10.0
_FARTHEST = 5  # standard deviations: no one feature can carry a score far
# The highest score allowed at each of a grader's `match.knots`: probabilities that the text was read.
_CEILING = (2.0, 3.0, 4.5, 5.5, TOP)
_WORD_CEILING = (1.0, 3.0, 5.0, TOP, TOP)

Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class SpeechGrader:
    """Small networks over a sentence's words, a ridge regression, and a check that the text was read.

    Each part of `arrays` is named for what uses it: `networks.`, `ridge.`, `match.`, `range.`.
    """

    arrays: Arrays

    def predict(self, utterances: pd.DataFrame, words: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Score columns for each table, on its index. What was not measured has none."""
        measured = utterances[utterances["status"] == OK]
        owner = pd.Index(measured["id"]).get_indexer(words["utterance"])
        omitted = (words["status"] == OMITTED_WORD).to_numpy(bool)
        spoken = (words["status"] == OK).to_numpy(bool)
        unknown = (words["status"] == UNKNOWN_WORD).to_numpy(bool) & (owner >= 0)
        scores, word_scores = self.as_if_read(measured, words[spoken])

        match = self.match(measured)
        # The corpus has no wrong texts, so the networks judge how well a speaker speaks, whatever is said.
        ceiling, word_ceiling = (
            np.interp(match, self.arrays["match.knots"], limits) for limits in (_CEILING, _WORD_CEILING)
        )
        said, left_out = (np.bincount(owner[rows], minlength=len(measured)) for rows in (spoken, omitted))
        scores = np.minimum(scores, ceiling[:, None])
        scores[:, 0] *= said / (said + left_out)
        # An unknown word matches any speech, so too many of them leave no check that the text was read.
        scores[np.bincount(owner[unknown], minlength=len(measured)) >= said + left_out] = np.nan
        columns: dict[str, np.ndarray] = {"text_match": np.where(match >= 0.5, "yes", "no")}
        for aspect, values in zip(ASPECTS, scores.T, strict=True):
            columns |= self._with_range(aspect, aspect, values)
        by_word = np.where(omitted, 0.0, np.nan)
        by_word[spoken] = np.minimum(word_scores, word_ceiling[owner[spoken]])
        return (
            pd.DataFrame(columns, measured.index).reindex(utterances.index),
            pd.DataFrame(self._with_range("accuracy", "word", by_word), words.index),
        )

    def as_if_read(self, utterances: pd.DataFrame, words: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Utterances by aspects, and the spoken words' accuracy, supposing that the text is the right one."""
        owner = pd.Index(utterances["id"]).get_indexer(words["utterance"])
        inputs = self.inputs("utterance", utterances), self.inputs("word", words)
        weights = self._part("networks")
        members = [
            network_scores({name: values[i] for name, values in weights.items()}, *inputs, owner)
            for i in range(len(weights["word.bias"]))
        ]
        scores, word_scores = (np.mean(each, axis=0, dtype=float) for each in zip(*members, strict=True))
        ridge = self._part("ridge")
        linear = (self.inputs("ridge", utterances) @ ridge["weights"] + ridge["intercept"]).clip(0, TOP)
        return scores + ridge["share"] * (linear - scores), word_scores

    def match(self, utterances: pd.DataFrame) -> np.ndarray:
        """The probability that each recording is a reading of its text, however poor."""
        return expit(
            self.inputs("match", utterances) @ self.arrays["match.weights"] + self.arrays["match.intercept"]
        )

    def inputs(self, part: str, table: pd.DataFrame) -> np.ndarray:
        """A part's features in standard units. An empty one is taken as average."""
        arrays = self._part(part)
        values = (table[arrays["features"]].to_numpy(np.float32) - arrays["centre"]) / arrays["unit"]
        return np.ascontiguousarray(np.nan_to_num(values, copy=False).clip(-_FARTHEST, _FARTHEST))

    def _with_range(self, aspect: str, kind: str, scores: np.ndarray) -> dict[str, np.ndarray]:
        knots, low, high = self.arrays[f"range.{kind}"]
        return {
            f"machine_{aspect}": scores,
            f"machine_{aspect}_low": np.minimum(np.interp(scores, knots, low), scores),
            f"machine_{aspect}_high": np.maximum(np.interp(scores, knots, high), scores),
        }

    def _part(self, part: str) -> Arrays:
        prefix = f"{part}."
        return {
            name.removeprefix(prefix): each for name, each in self.arrays.items() if name.startswith(prefix)
        }


def network_scores(
    weights: Arrays, utterances: np.ndarray, words: np.ndarray, owner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each word is read alone, then in its context, and the sentence is scored from its words."""

    def linear(name: str, *inputs: np.ndarray) -> np.ndarray:
        joined = inputs[0] if len(inputs) == 1 else np.hstack(inputs)
        return joined @ weights[f"{name}.weight"].astype(np.float32) + weights[f"{name}.bias"]

    def layer(name: str, *inputs: np.ndarray) -> np.ndarray:
        values = linear(name, *inputs)
        return values * expit(values)

    def mean(values: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(utterances), values.shape[1]), np.float32)
        np.add.at(sums, owner, values)
        return sums / np.bincount(owner, minlength=len(utterances))[:, None]

    alone, whole = layer("word", words), layer("utterance", utterances)
    before, after = np.zeros_like(alone), np.zeros_like(alone)
    joined = (owner[1:] == owner[:-1])[:, None]
    before[1:], after[:-1] = alone[:-1] * joined, alone[1:] * joined
    hidden = alone + layer("context", before, alone, after, mean(alone)[owner], whole[owner])
    word_scores = TOP * expit(linear("word_score", hidden) + 2)
    summary = layer("summary", mean(hidden), whole, mean(word_scores) - 9)
    return TOP * expit(linear("scores", summary) + 1), word_scores[:, 0]


@cache
def shipped_grader(backend: str) -> SpeechGrader | None:
    """The grader fitted on this back end's features, if one ships."""
    for path in sorted(GRADERS.glob("*.npz")):
        with np.load(path) as file:
            if file["version"] == VERSION and file["backend"] == backend:
                return SpeechGrader(dict(file))
    return None
