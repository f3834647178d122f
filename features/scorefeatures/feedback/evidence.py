"""What is known of each aligned phone, as arrays for a grader of phones."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from scorefeatures.acoustic import Position
from scorefeatures.align import Alignment
from scorefeatures.audio import speech_level
from scorefeatures.feedback.listener import beside_neighbours
from scorefeatures.feedback.sound import Sound
from scorefeatures.neural.head import STEPS
from scorefeatures.scores.conversions import group_mean
from scorefeatures.scores.pronunciation import competitor_likelihoods, frames_within

_QUIETEST = -45.0


class Evidence(NamedTuple):
    """Each array has a row for each phone."""

    phone: np.ndarray
    word: np.ndarray  # numbered among the words that have phones
    fits: np.ndarray  # by the listener, the HMM and each probe, by every phone: its log-likelihood here
    measures: np.ndarray
    states: np.ndarray  # the mean over its frames and all layers


class Probes(NamedTuple):
    """For each layer, linear discriminants of a phone's mean state: which phone it is, and if it is stressed.

    An early layer hears the sound that was made where a late one has put the word right.
    """

    centre: np.ndarray  # layers by channels
    weights: np.ndarray  # layers by channels by outputs, of which the last is stress
    intercept: np.ndarray  # layers by outputs

    def __call__(self, states: np.ndarray) -> np.ndarray:
        """From phones by layers by channels, to phones by layers by outputs."""
        return ((states - self.centre).swapaxes(0, 1) @ self.weights).swapaxes(0, 1) + self.intercept


def phone_states(sound: Sound, alignment: Alignment) -> np.ndarray:
    """Phones by layers by channels. Without an encoder, the one layer is a frame beside its neighbours."""
    frames = sound.states
    if frames is None:
        frames = beside_neighbours(sound.listener_inputs, 2)[:, None]
    spans = zip(alignment.start, alignment.stop, strict=True)
    return np.array([frames[np.arange(*span) // STEPS].mean(axis=0) for span in spans], np.float32)


def phone_evidence(
    sound: Sound, alignment: Alignment, probes: Probes, by_hmm: np.ndarray | None = None
) -> Evidence:
    """`alignment` is a listener's, and `by_hmm` the HMM's `competitor_likelihoods` along it, if known."""
    lengths = alignment.stop - alignment.start
    rows, owner = frames_within(alignment.start, alignment.stop), np.repeat(np.arange(len(lengths)), lengths)
    starts = np.cumsum(lengths) - lengths

    def mean(values: np.ndarray) -> np.ndarray:
        return (np.add.reduceat(values, starts).T / lengths).T

    heard = alignment.monophones.reshape(len(sound.frames), -1)
    (by_listener,) = competitor_likelihoods(alignment.model, heard, alignment)
    if by_hmm is None:
        (by_hmm,) = competitor_likelihoods(sound.hmm, sound.frames, alignment)
    by_hmm = by_hmm - by_hmm.max(axis=1, keepdims=True)
    states = phone_states(sound, alignment)
    probed = probes(states)
    by_probes = probed[..., :-1] - probed[..., :-1].mean(axis=2, keepdims=True)
    fits = np.concatenate([np.stack([mean(by_listener), mean(by_hmm)], axis=1), by_probes], axis=1)

    measures = [measure for each in fits.swapaxes(0, 1) for measure in _against_rivals(each, alignment)]
    measures += [*by_probes.max(axis=2).T, *_against_neighbours(fits.mean(axis=1), alignment.phone)]
    own_in_any_state = alignment.monophones[rows, alignment.phone[owner]].max(axis=1)
    measures += [
        _squashed(np.maximum.reduceat(own_in_any_state, starts)),
        _squashed(np.minimum.reduceat(own_in_any_state, starts)),
        mean(np.exp(own_in_any_state)),
        mean(np.exp(alignment.monophones[rows, -1].max(axis=1))),  # heard as silence
        mean(np.log(np.exp(heard[rows]).sum(axis=1))),  # the listener's doubt
    ]

    levels = sound.speech.levels
    energy = np.maximum(levels - speech_level(levels), _QUIETEST)[rows]
    pitch, late = sound.semitones[rows], np.arange(len(rows)) - starts[owner] >= lengths[owner] / 2
    rise = group_mean(pitch, owner, len(lengths), late) - group_mean(pitch, owner, len(lengths), ~late)
    cues = np.log(lengths), np.maximum.reduceat(energy, starts), group_mean(pitch, owner, len(lengths))
    measures += [*cues, rise, mean(energy), mean(1.0 - np.isnan(pitch))]
    measures += _in_word(alignment, cues, probed[..., -1].T)

    gaps = np.log1p((alignment.start[1:] - alignment.stop[:-1]) / 5)
    measures += [np.append(0, gaps), np.append(gaps, 0), cues[0] - cues[0].mean()]
    measures.append(lengths == alignment.model.stay.shape[1])  # squeezed, as a phone that was left out is
    leads = by_probes.mean(axis=1)
    leads -= leads[np.arange(len(leads)), alignment.phone, None]
    measures += [_squashed(each) for each in (fits[:, 0], fits[:, 1], leads)]
    return Evidence(
        alignment.phone,
        np.unique(alignment.word, return_inverse=True)[1],
        fits.astype(np.float32),
        np.nan_to_num(np.column_stack(measures)).astype(np.float32),
        states.mean(axis=1),
    )


def _squashed(values: np.ndarray) -> np.ndarray:
    return np.sign(values) * np.log1p(np.abs(values))


def _against_rivals(fits: np.ndarray, alignment: Alignment) -> list[np.ndarray]:
    own_place = np.arange(len(fits)), alignment.phone
    own, rivals = fits[own_place], fits.copy()
    rivals[own_place] = -np.inf
    margin = own - rivals.max(axis=1)
    return [
        _squashed(own),
        _squashed(margin),
        _squashed(margin * (alignment.stop - alignment.start)),
        _squashed(log_softmax(fits, axis=1)[own_place]),
        np.log1p((rivals > own[:, None]).sum(axis=1)),
    ]


def _against_neighbours(fits: np.ndarray, phone: np.ndarray) -> list[np.ndarray]:
    """A phone that was left out takes its frames from the one before or after, and sounds like it."""
    rows, beside = np.arange(len(phone)), np.pad(phone, 1, "edge")
    return [_squashed(fits[rows, phone] - fits[rows, other]) for other in (beside[:-2], beside[2:])]


def _in_word(alignment: Alignment, cues: tuple[np.ndarray, ...], stresses: np.ndarray) -> list[np.ndarray]:
    """A phone's place, and for a vowel whether it should stand out in its word, and how far it does."""
    word, vowel, count = alignment.word, alignment.vowel, len(alignment.words)
    syllables = np.bincount(word, vowel, count)[word]
    has_rivals = vowel & (syllables > 1)
    stressed = has_rivals & (alignment.stress == 1)
    # Lexicons disagree on the marks of a word of one syllable, so those count for nothing.
    expected = np.where(stressed, 1.0, -1.0) * has_rivals
    prominence = [
        (cue - group_mean(cue, word, count, vowel)[word]) * has_rivals for cue in (*cues, *stresses)
    ]
    alone = alignment.position == Position.ALONE
    return [
        alone | (alignment.position == Position.FIRST),
        alone | (alignment.position == Position.LAST),
        np.log(np.bincount(word)[word]),
        syllables,
        stressed,
        has_rivals & ~stressed,
        *prominence,
        *(each * expected for each in (*prominence, *stresses)),
    ]
