"""The networks that judge each phone, evaluated with numpy."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from scorefeatures.feedback.evidence import Evidence
from scoremodels.speech.arrays import Arrays, linear_layer, linear_model, part, silu, standardised
from scoremodels.speech.sentence_grader import TOP

GOOD_SCORE = 2  # log odds; what an output of 0 means, since most scores are good
_FEW_PHONES = 5  # so many tell half as much of an accent as a long sentence does
_ACCENT_SHARE, _MOST_ALLOWED = 0.75, 1.0  # the second is in log odds


class Opinions(NamedTuple):
    """The networks' outputs for each phone, before any sigmoid. A word's or a sentence's is repeated."""

    rating: np.ndarray
    wrong: np.ndarray  # that the experts' mean is under 1.5
    word_accuracy: np.ndarray
    word_stress: np.ndarray
    moved_stress: np.ndarray  # that another syllable was stressed
    accuracy: np.ndarray
    fluency: np.ndarray
    prosodic: np.ndarray
    swapped: np.ndarray  # that another phone was said, or none

    def at(self, phones: np.ndarray | list[int]) -> "Opinions":
        return Opinions(*(each[phones] for each in self))


def share_of_scale(output: np.ndarray) -> np.ndarray:
    """A score from 0 to 1."""
    return expit(output + GOOD_SCORE)


def phone_opinions(arrays: Arrays, evidence: Evidence) -> Opinions:
    """The mean of several networks, for the phones of one sentence. Weights have a first axis for those."""
    measures = standardised(arrays, "measures", evidence.measures)
    states = standardised(arrays, "states", evidence.states)
    outputs = [
        *_in_context(part(arrays, "phones"), evidence.phone, evidence.word, measures, states),
        _swapped(part(arrays, "swaps"), evidence.phone, measures),
    ]
    opinions = Opinions(*np.concatenate(outputs, axis=-1).mean(axis=0, dtype=float).T)
    return opinions._replace(swapped=standing_out(opinions.swapped, arrays["swaps.usual"].mean()))


def reconsidered(arrays: Arrays, opinions: Opinions, of_its_word: np.ndarray) -> Opinions:
    """The rating also weighs `word_evidence`: experts fault most phones of a word that is not understood."""
    return opinions._replace(rating=linear_model(arrays, "rating", np.column_stack([*opinions, of_its_word])))


def word_evidence(arrays: Arrays, features: Any, word_scores: np.ndarray) -> np.ndarray:
    """A row for each word: its score from the back end's features, and a few of those."""
    chosen = [features[name] for name in arrays["rating.features"].tolist()]
    return np.column_stack([logit((word_scores / TOP).clip(0.01, 0.995)), *chosen])


def standing_out(swapped: np.ndarray, usual: float) -> np.ndarray:
    """A doubt counts for more among a sentence's clear sounds, and a little less in a heavy accent."""
    accent = (np.median(swapped) - usual) * len(swapped) / (len(swapped) + _FEW_PHONES)
    return swapped - min(_ACCENT_SHARE * accent, _MOST_ALLOWED)


def _in_context(
    weights: Arrays, phone: np.ndarray, word: np.ndarray, measures: np.ndarray, states: np.ndarray
) -> list[np.ndarray]:
    """The phones, the words and the sentence are scored together, each seeing its neighbours."""
    linear = partial(linear_layer, weights)
    in_word = (word == np.arange(word[-1] + 1)[:, None]).astype(np.float32)

    def word_mean(values: np.ndarray) -> np.ndarray:
        return (in_word @ values / in_word.sum(axis=1, keepdims=True))[:, word]

    def sentence_mean(values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values.mean(axis=1, keepdims=True), values.shape)

    def beside(values: np.ndarray) -> list[np.ndarray]:
        padded = np.pad(values, ((0, 0), (1, 1), (0, 0)))
        return [padded[:, :-2], values, padded[:, 2:]]

    heard = _for_phone(weights, "measures", phone, measures)
    hidden = heard + silu(linear("alone", heard, _for_phone(weights, "states", phone, states)))
    hidden += silu(linear("near", *beside(hidden), word_mean(hidden)))
    hidden += silu(linear("far", *beside(hidden), word_mean(hidden), sentence_mean(hidden)))
    whole = sentence_mean(hidden)
    of_word = silu(linear("word", word_mean(hidden), word_mean(hidden**2) / 4, whole))
    return [linear("of_phone", hidden), linear("of_word", of_word), linear("of_sentence", whole)]


def _swapped(weights: Arrays, phone: np.ndarray, measures: np.ndarray) -> np.ndarray:
    """From the phone's own sound alone: in context, a good reader's slip would be explained away."""
    heard = _for_phone(weights, "measures", phone, measures)
    return linear_layer(weights, "out", heard + silu(linear_layer(weights, "alone", heard)))


def _for_phone(weights: Arrays, name: str, phone: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """A layer that the expected phone scales and shifts."""
    shift, gain = (weights[f"{name}.{each}.weight"][..., phone].swapaxes(1, 2) for each in ("shift", "gain"))
    return silu(linear_layer(weights, f"{name}.linear", inputs) * (1 + gain) + shift)
