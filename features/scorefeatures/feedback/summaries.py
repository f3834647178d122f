"""A few numbers about a whole sentence: how well its text fits, how it sounds without one, and its tune."""

from functools import lru_cache

import numpy as np
from scipy.special import softmax

from scorefeatures.acoustic import AcousticModel
from scorefeatures.compiled import compiled
from scorefeatures.feedback.miscues import Reading
from scorefeatures.feedback.sound import Sound
from scorefeatures.levels import quantile
from scorefeatures.lexicon import is_vowel, without_stress
from scorefeatures.neural.head import STEPS
from scorefeatures.scores.conversions import known_mean
from scorefeatures.scores.pronunciation import frames_within
from scorefeatures.scores.recognition import recognise_phones

_FLOOR = -8.0
_FITS = -1.5  # a phone with a mean log-likelihood above this, against the best state, was heard
_LENIENCE = 0.15  # the power of the listener's likelihoods, so that a near sound fits nearly as well
_MOVE, _SKIP = 0.2, 0.1  # the chances of leaving a phone at a frame, and of then passing over the next
_SHUFFLES = 4
_FEWEST_VOICED = 30  # frames


def text_fit(reading: Reading) -> np.ndarray:
    """Whether the words that were placed explain the speech better than any words would."""
    alignment = reading.alignment
    lengths = alignment.stop - alignment.start
    rows, owner = frames_within(alignment.start, alignment.stop), np.repeat(np.arange(len(lengths)), lengths)
    # Reducing along a short last axis is slow.
    in_best_state = np.ascontiguousarray(alignment.monophones.transpose(2, 0, 1)).max(axis=0)
    by_phone = in_best_state.clip(_FLOOR)
    own = np.bincount(owner, by_phone[rows, alignment.phone[owner]]) / lengths
    heard = (own > _FITS).astype(float)
    is_speech = by_phone[:, -1] < 0
    unknown = np.array([not word.pronunciations for word in alignment.words])
    speech = max(is_speech.sum() - np.diff(alignment.word_frames)[unknown].sum(), 1)
    explained = min((heard @ lengths) / speech, 1)
    doubt = np.log(np.exp(alignment.monophones[rows]).sum(axis=(1, 2))).mean()
    size = np.sqrt(min(len(own), 30))
    fits = [
        own.mean(),
        heard.mean(),
        explained,
        known_mean(heard[1:] * heard[:-1]) if len(own) > 1 else heard[0],
    ]
    placed = min(is_speech[rows].sum() / speech, 1)
    ways = [way for word in alignment.words for way in word.pronunciations[:1]]
    whole = np.array([alignment.model.phones.index(without_stress(phone)) for way in ways for phone in way])
    said = in_best_state[is_speech if is_speech.any() else rows][::STEPS, :-1]
    order = [*_order_fit(said, whole), *_order_fit(said, alignment.phone)]
    return np.array(
        [*fits, *(size * np.array(fits)), size, placed, doubt, reading.spoken.mean(), *order], np.float32
    )


def _order_fit(frames: np.ndarray, phones: np.ndarray) -> list[float]:
    """How much better speech fits these phones in their order than in others.

    A poor reading fits its text hardly better than another text does, but it keeps the text's order.
    """
    ratios = softmax(_LENIENCE * frames.astype(float), axis=1) * frames.shape[1]
    decoys = phones[_other_orders(len(phones))]
    own = _log_likelihood_ratio(ratios, phones)
    lead = own - np.mean([_log_likelihood_ratio(ratios, decoy) for decoy in decoys])
    return [lead / len(frames), lead / np.sqrt(len(frames)), np.arcsinh(lead / 5), own / len(frames)]


@lru_cache
def _other_orders(count: int) -> np.ndarray:
    random = np.random.RandomState(0)  # whose numbers are the same in every version of NumPy
    return np.array([np.arange(count)[::-1], *(random.permutation(count) for _ in range(_SHUFFLES))])


@compiled
def _log_likelihood_ratio(ratios: np.ndarray, phones: np.ndarray) -> float:
    """Summed over all ways through the phones, any of which may be skipped, with any speech at each end."""
    shares, total = np.zeros(len(phones) + 2), 0.0
    shares[0] = 1.0
    for frame in ratios:
        arriving = 0.0
        for i in range(len(shares)):
            share = (1 - _MOVE) * shares[i] + _MOVE * arriving
            arriving = shares[i] + _SKIP * arriving
            shares[i] = share * frame[phones[i - 1]] if 0 < i <= len(phones) else share
        total += np.log(shares.sum())
        shares /= shares.sum()
    ending = 0.0
    for share in shares[:-1]:
        ending = _SKIP * ending + share
    return total + np.log(ending + shares[-1] + 1e-300)


def without_text(sound: Sound, listener: AcousticModel, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Measures of a free recognition of phones, and the mean of what the listener heard in them."""
    likelihoods = frames.reshape(len(frames), *listener.stay.shape)
    heard = recognise_phones(likelihoods, np.log(listener.stay), np.log1p(-listener.stay))
    silence = len(listener.phones) - 1
    spoken = np.flatnonzero(heard != silence) if (heard != silence).any() else np.arange(len(heard))
    heard_within = heard[spoken[0] : spoken[-1] + 1]
    starts = np.flatnonzero(np.diff(heard_within, prepend=-1))
    phones, lengths = heard_within[starts], np.diff(starts, append=len(heard_within))
    pauses, sounds = lengths[phones == silence], np.log(np.append(lengths[phones != silence], 8))
    vowels = sum(is_vowel(listener.phones[phone]) for phone in phones)

    own = likelihoods[spoken, heard[spoken]].max(axis=1)
    doubt = np.log(np.exp(frames[spoken]).sum(axis=1))
    by_hmm = sound.monophones.reshape(likelihoods.shape)[spoken, heard[spoken]].max(axis=1)
    timing = [
        np.log(len(heard_within)),
        np.log(len(sounds)),
        np.log(len(sounds) / len(heard_within)),
        np.log((vowels + 1) / len(heard_within)),
        sounds.mean(),
        sounds.std(),
        sounds.max(),
        pauses.sum() / len(heard_within),
        np.log1p(pauses / 10).sum() / (vowels + 1),
        np.log1p(pauses.max(initial=0) / 10),
        (pauses >= 30).sum() / (vowels + 1),
    ]
    clarity = [own.mean(), (own == 0).mean(), doubt.mean(), doubt.std(), by_hmm.mean(), (by_hmm > -2).mean()]
    measures = np.array([*timing, *clarity, *intonation(sound)], np.float32)
    return measures, sound.listener_inputs[spoken // STEPS].mean(axis=0)


def pitch_spread(sound: Sound) -> float:
    """Semitones between the 10th and 90th percentiles of pitch, or NaN with too little voice to tell."""
    voiced = sound.semitones[~np.isnan(sound.semitones)]
    return float(np.ptp(quantile(voiced, [0.1, 0.9]))) if len(voiced) >= _FEWEST_VOICED else np.nan


def intonation(sound: Sound) -> np.ndarray:
    """The pitch's log spread, its movement, its drift and its end. NaN with too little voice."""
    if np.isnan(spread := pitch_spread(sound)):
        return np.full(4, np.nan)
    voiced = sound.semitones[~np.isnan(sound.semitones)].clip(-8, 8)
    movement = known_mean(np.minimum(np.abs(np.diff(sound.semitones)), 1))
    early, late = (half.mean() for half in np.array_split(voiced, 2))
    return np.array([np.log1p(spread), movement, late - early, voiced[-15:].mean()])
