"""The network that judges each phone, evaluated with numpy."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from scorefeatures.feedback.evidence import Evidence
from scoremodels.speech.arrays import Arrays, part, standardised


class Opinions(NamedTuple):
    """The network's outputs for each phone, before any sigmoid. A word's or a sentence's is repeated."""

    rating: np.ndarray
    wrong: np.ndarray  # that the experts' mean is under 1.5
    swapped: np.ndarray  # that another phone was said, or none
    word_accuracy: np.ndarray
    word_stress: np.ndarray
    moved_stress: np.ndarray  # that another syllable was stressed
    accuracy: np.ndarray


def share_of_scale(output: np.ndarray) -> np.ndarray:
    """A score from 0 to 1. An output of 0 is a good score, as most are."""
    return expit(output + 2)


def phone_opinions(arrays: Arrays, evidence: Evidence) -> Opinions:
    """The mean of several networks, for the phones of one sentence. Weights have a first axis for those."""
    weights, phone, word = part(arrays, "phones"), evidence.phone, evidence.word
    in_word = (word == np.arange(word[-1] + 1)[:, None]).astype(np.float32)

    def linear(name: str, *inputs: np.ndarray) -> np.ndarray:
        joined = np.concatenate(np.broadcast_arrays(*inputs), axis=-1)
        return joined @ weights[f"{name}.weight"] + weights[f"{name}.bias"][:, None]

    def act(values: np.ndarray) -> np.ndarray:
        return values * expit(values)

    def word_mean(values: np.ndarray) -> np.ndarray:
        return (in_word @ values / in_word.sum(axis=1, keepdims=True))[:, word]

    def beside(values: np.ndarray) -> list[np.ndarray]:
        padded = np.pad(values, ((0, 0), (1, 1), (0, 0)))
        return [padded[:, :-2], values, padded[:, 2:]]

    shift, gain = (weights[f"{name}.weight"][..., phone].swapaxes(1, 2) for name in ("shift", "gain"))
    heard = act(linear("measures", standardised(arrays, "measures", evidence.measures)) + shift)
    compared = act(linear("states", standardised(arrays, "states", evidence.states)) * (1 + gain) + shift)
    hidden = heard + act(linear("alone", heard, compared))
    hidden += act(linear("near", *beside(hidden), word_mean(hidden)))
    hidden += act(linear("far", *beside(hidden), word_mean(hidden), hidden.mean(axis=1, keepdims=True)))
    whole = np.broadcast_to(hidden.mean(axis=1, keepdims=True), hidden.shape)
    of_word = act(linear("word", word_mean(hidden), word_mean(hidden**2) / 4, whole))
    outputs = linear("of_phone", hidden), linear("of_word", of_word), linear("of_sentence", whole)
    return Opinions(*np.concatenate(outputs, axis=-1).mean(axis=0, dtype=float).T)
