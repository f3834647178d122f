"""The networks and the ridge regression that score a sentence and its words from a back end's features."""

from typing import Any

import numpy as np
from scipy.special import expit

from scoremodels.speech.arrays import Arrays, linear_layer, part, silu, standardised

TOP = 10.0


def sentence_scores(
    arrays: Arrays, utterances: Any, words: Any, owner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Utterances by aspects, and the words' accuracy, supposing that every word was read.

    The tables map a feature's name to its values, and `owner` numbers each word's utterance.
    """
    inputs = table_inputs(arrays, "utterance", utterances), table_inputs(arrays, "word", words)
    members = network_scores(part(arrays, "networks"), *inputs, owner)
    scores, word_scores = (each.mean(axis=0, dtype=float) for each in members)
    ridge = part(arrays, "ridge")
    linear = (table_inputs(arrays, "ridge", utterances) @ ridge["weights"] + ridge["intercept"]).clip(0, TOP)
    return scores + ridge["share"] * (linear - scores), word_scores


def table_inputs(arrays: Arrays, name: str, table: Any) -> np.ndarray:
    columns = [table[feature] for feature in arrays[f"{name}.features"].tolist()]
    return standardised(arrays, name, np.array(columns, np.float32).reshape(len(columns), -1).T)


def network_scores(
    weights: Arrays, utterances: np.ndarray, words: np.ndarray, owner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each word is read alone, then in its context, and the sentence is scored from its words.

    The weights and the scores have a first axis for the networks. A sentence's words are neighbours.
    """
    starts, counts = np.flatnonzero(np.diff(owner, prepend=-1)), np.bincount(owner).astype(np.float32)

    def layer(name: str, *inputs: np.ndarray) -> np.ndarray:
        return silu(linear_layer(weights, name, *inputs))

    def mean(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts, axis=1) / counts[:, None]

    alone, whole = layer("word", words), layer("utterance", utterances)
    before, after = np.zeros_like(alone), np.zeros_like(alone)
    joined = (owner[1:] == owner[:-1])[:, None]
    before[:, 1:], after[:, :-1] = alone[:, :-1] * joined, alone[:, 1:] * joined
    hidden = alone + layer("context", before, alone, after, mean(alone)[:, owner], whole[:, owner])
    word_scores = TOP * expit(linear_layer(weights, "word_score", hidden) + 2)
    summary = layer("summary", mean(hidden), whole, mean(word_scores) - 9)
    return TOP * expit(linear_layer(weights, "scores", summary) + 1), word_scores[..., 0]
