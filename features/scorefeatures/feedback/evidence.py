"""What is known of each aligned phone, as arrays for a grader of phones."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from scorefeatures.acoustic import Position
from scorefeatures.align import Alignment
from scorefeatures.audio import frame_levels, speech_level
from scorefeatures.feedback.listener import listener_inputs
from scorefeatures.feedback.sound import Sound
from scorefeatures.neural.head import STEPS
from scorefeatures.scores.conversions import group_mean
from scorefeatures.scores.pronunciation import competitor_likelihoods, frames_within

_QUIETEST = -45.0


class Evidence(NamedTuple):
    """Each array has a row for each phone."""

    phone: np.ndarray
    word: np.ndarray  # numbered among the words that have phones
    fits: np.ndarray  # by the listener and the HMM, by every phone: its mean log-likelihood in this place
    measures: np.ndarray
    states: np.ndarray  # the mean of what the listener heard


def phone_evidence(sound: Sound, alignment: Alignment) -> Evidence:
    """`alignment` is a listener's, and holds its log-likelihoods."""
    lengths = alignment.stop - alignment.start
    rows, owner = frames_within(alignment.start, alignment.stop), np.repeat(np.arange(len(lengths)), lengths)
    starts = np.cumsum(lengths) - lengths

    def mean(values: np.ndarray) -> np.ndarray:
        return (np.add.reduceat(values, starts).T / lengths).T

    heard = alignment.monophones.reshape(len(sound.frames), -1)
    by_listener = competitor_likelihoods(alignment, heard)
    by_hmm = competitor_likelihoods(replace(alignment, model=sound.hmm), sound.frames)
    by_hmm -= by_hmm.max(axis=1, keepdims=True)
    fits = np.stack([mean(by_listener), mean(by_hmm)], axis=1)

    measures = [*_against_rivals(fits[:, 0], alignment), *_against_rivals(fits[:, 1], alignment)]
    own_in_any_state = alignment.monophones[rows, alignment.phone[owner]].max(axis=1)
    measures += [
        _squashed(np.maximum.reduceat(own_in_any_state, starts)),
        _squashed(np.minimum.reduceat(own_in_any_state, starts)),
        mean(np.exp(own_in_any_state)),
        mean(np.exp(alignment.monophones[rows, -1].max(axis=1))),  # heard as silence
        mean(np.log(np.exp(heard[rows]).sum(axis=1))),  # the listener's doubt
    ]

    levels = frame_levels(sound.speech.samples)
    energy = np.maximum(levels - speech_level(levels), _QUIETEST)[rows]
    pitch, late = sound.semitones[rows], np.arange(len(rows)) - starts[owner] >= lengths[owner] / 2
    rise = group_mean(pitch, owner, len(lengths), late) - group_mean(pitch, owner, len(lengths), ~late)
    cues = np.log(lengths), np.maximum.reduceat(energy, starts), group_mean(pitch, owner, len(lengths))
    measures += [*cues, rise, mean(energy), mean(1.0 - np.isnan(pitch)), *_in_word(alignment, cues)]

    gaps = np.log1p((alignment.start[1:] - alignment.stop[:-1]) / 5)
    measures += [np.append(0, gaps), np.append(gaps, 0), cues[0] - cues[0].mean()]
    measures.append(lengths == alignment.model.stay.shape[1])  # squeezed, as a phone that was left out is
    return Evidence(
        alignment.phone,
        np.unique(alignment.word, return_inverse=True)[1],
        fits.astype(np.float32),
        np.nan_to_num(np.column_stack([*measures, _squashed(fits).reshape(len(fits), -1)])).astype(
            np.float32
        ),
        mean(listener_inputs(sound)[rows // STEPS]).astype(np.float32),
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


def _in_word(alignment: Alignment, cues: tuple[np.ndarray, ...]) -> list[np.ndarray]:
    """A phone's place, and for a vowel whether it should stand out in its word, and how far it does."""
    word, vowel, count = alignment.word, alignment.vowel, len(alignment.words)
    syllables = np.bincount(word, vowel, count)[word]
    has_rivals = vowel & (syllables > 1)
    stressed = has_rivals & (alignment.stress == 1)
    # Lexicons disagree on the marks of a word of one syllable, so those count for nothing.
    expected = np.where(stressed, 1.0, -1.0) * has_rivals
    prominence = [(cue - group_mean(cue, word, count, vowel)[word]) * has_rivals for cue in cues]
    return [
        np.isin(alignment.position, [Position.FIRST, Position.ALONE]),
        np.isin(alignment.position, [Position.LAST, Position.ALONE]),
        np.log(np.bincount(word)[word]),
        syllables,
        stressed,
        has_rivals & ~stressed,
        *prominence,
        *(each * expected for each in prominence),
    ]
