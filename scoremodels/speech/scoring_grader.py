"""The graders that ship with the package: arrays in a NumPy archive, evaluated with numpy."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from scorefeatures.feedback.evidence import Probes
from scorefeatures.feedback.listener import Listener
from scorefeatures.feedback.miscues import MiscueCosts
from scoremodels.speech.arrays import Arrays, linear_model, part
from scoremodels.speech.phone_grader import Opinions, share_of_scale
from scoremodels.speech.sentence_grader import TOP

GRADERS = Path(__file__).parent / "graders"
VERSION = 4
ASPECTS = ("accuracy", "fluency", "prosodic")
TOP_OF_PHONES = 2.0
WRONG_STRESS = 5.0  # the corpus rates stress as 5 or 10
CLEAR = 0.4  # a substitution counts as one from here on
# What experts give a phone that is clearly another, and its word.
_SUBSTITUTED_PHONE, _SUBSTITUTED_WORD = 0.4, 4.0
# The highest score allowed at each of a grader's `match.knots`: probabilities that the text was read.
_CEILING = (2.0, 3.0, 4.5, 5.5, TOP)
_WORD_CEILING = (1.0, 3.0, 5.0, TOP, TOP)


class PhoneVerdicts(NamedTuple):
    accuracy: np.ndarray
    mispronounced: np.ndarray
    substitution: np.ndarray  # from 0 to 1: how clearly another phone was said, or none


@dataclass(frozen=True, eq=False)
class SpeechGrader:
    """How the opinions of the sentences' and the phones' networks become scores."""

    arrays: Arrays

    @cached_property
    def listener(self) -> Listener:
        arrays = part(self.arrays, "listener")
        return Listener(tuple(arrays.pop("phones").tolist()), arrays.pop("stay"), arrays)

    @property
    def probes(self) -> Probes:
        return Probes(**part(self.arrays, "probes"))

    @property
    def miscue_costs(self) -> MiscueCosts:
        return MiscueCosts(*self.arrays["miscue.costs"].tolist())

    def match(self, text_fit: np.ndarray, noisy: bool = False) -> np.ndarray:
        """The probability that a recording is a reading of its text, however poor."""
        return expit(linear_model(self.arrays, "match", text_fit) + noisy * self.arrays["match.noise"])

    def ceilings(self, match: np.ndarray | float) -> tuple[np.ndarray | float, np.ndarray | float]:
        """Of the sentence and its words. The corpus has no wrong texts, so the networks overlook them."""
        knots = self.arrays["match.knots"]
        return np.interp(match, knots, _CEILING), np.interp(match, knots, _WORD_CEILING)

    def phones(self, opinions: Opinions) -> PhoneVerdicts:
        """The experts' scale, capped for the clear substitutions that their corpus has few of."""
        rating = np.interp(TOP_OF_PHONES * share_of_scale(opinions.rating), *self.arrays["calibration"])
        substitution, cut = (
            _sureness(opinions.swapped, self.arrays["bar.swapped"]),
            float(self.arrays["bar.flag"]),
        )
        cap = np.interp(substitution, [0, CLEAR, 1], [TOP_OF_PHONES, cut, _SUBSTITUTED_PHONE])
        accuracy = np.minimum(rating, cap)
        return PhoneVerdicts(accuracy, accuracy < cut, substitution)

    def rivals(self, phone: np.ndarray, fits: np.ndarray) -> np.ndarray:
        """For each phone of a sentence, the probability that each other was said in its place."""
        logits = np.einsum("pmq,m->pq", fits, self.arrays["rival.weights"])
        logits[np.arange(len(phone)), phone] = -np.inf
        probabilities = softmax(logits, axis=1)
        # A phone that sounds like the one beside it was most likely left out.
        probabilities[np.arange(1, len(phone)), phone[:-1]] = 0
        probabilities[np.arange(len(phone) - 1), phone[1:]] = 0
        return probabilities

    def words(self, by_features: np.ndarray, opinions: Opinions, substitution: np.ndarray) -> np.ndarray:
        """Accuracy. Each argument has a value for each word, and `substitution` is its clearest."""
        by_phones = TOP * share_of_scale(opinions.word_accuracy)
        blended = by_features + self.arrays["share.word"] * (by_phones - by_features)
        # The experts forgive a word its doubtful substitutions.
        clear = np.interp(substitution, [float(self.arrays["bar.word"]), 1], [0, 1])
        return _lowered(blended, _SUBSTITUTED_WORD, clear)

    def stress(self, opinions: Opinions) -> np.ndarray:
        """One doubting expert does not move the median of five, so the raters' mean doubt is squared."""
        doubt = (self.arrays["stress.gain"] * (1 - share_of_scale(opinions.word_stress)) ** 2).clip(max=1)
        moved = _sureness(opinions.moved_stress, self.arrays["bar.moved_stress"])
        return TOP - (TOP - WRONG_STRESS) * np.maximum(doubt, moved)

    def sentences(self, by_features: np.ndarray, opinions: Opinions, intonation: np.ndarray) -> np.ndarray:
        """Sentences by aspects. The opinions have a value for each sentence."""
        by_phones = TOP * share_of_scale(np.column_stack([getattr(opinions, aspect) for aspect in ASPECTS]))
        scores = by_features + self.arrays["share.sentence"] * (by_phones - by_features)
        scores[:, -1] += linear_model(self.arrays, "intonation", intonation)
        return scores.clip(0, TOP)

    def unscripted(self, without_text: np.ndarray) -> np.ndarray:
        """Sentences by aspects, from their sound alone: a recognised text would flatter the speaker."""
        return np.interp(
            linear_model(self.arrays, "unscripted", without_text), *self.arrays["unscripted.curve"]
        )

    def less_monotony(self, prosodic: np.ndarray, pitch_spread: np.ndarray | float) -> np.ndarray:
        """The corpus has hardly any flat voices to learn from, so one is marked down by rule."""
        flatness = np.nan_to_num(np.interp(pitch_spread, self.arrays["monotony.knots"], [1, 0]))
        return _lowered(prosodic, self.arrays["monotony.score"], flatness)

    def range(self, kind: str, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the experts' median lies nine times in ten."""
        knots, low, high = self.arrays[f"range.{kind}"]
        return np.minimum(np.interp(scores, knots, low), scores), np.maximum(
            np.interp(scores, knots, high), scores
        )


def _sureness(logits: np.ndarray, bar: np.ndarray) -> np.ndarray:
    """Nothing for the doubt that any accent raises, enough at the bar for a flag, and then more."""
    return np.interp(logits - bar, [-0.5, 0, 7], [0, CLEAR, 1])


def _lowered(scores: np.ndarray, lowest: np.ndarray | float, share: np.ndarray | float) -> np.ndarray:
    return scores - share * (scores - lowest).clip(0)


@cache
def shipped_grader(backend: str) -> SpeechGrader | None:
    """The grader fitted on this back end's features, if one ships."""
    for path in sorted(GRADERS.glob("*.npz")):
        with np.load(path) as file:
            if file["version"] == VERSION and file["backend"] == backend:
                widened = {
                    name: each.astype(np.float32) for name, each in file.items() if each.dtype == np.float16
                }
                return SpeechGrader(dict(file) | widened)
    return None
