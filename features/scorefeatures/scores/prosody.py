"""Intonation, energy and lexical stress. Pitch is in semitones from the speaker's median, energy in dB."""

import numpy as np

from scorefeatures.align import Alignment
from scorefeatures.audio import HOP, RATE, Speech, speech_level
from scorefeatures.levels import quantile
from scorefeatures.scores.conversions import group_mean, group_min, known_mean

_FRAME = HOP / RATE
_QUIETEST = -45.0  # below this, a level says more of the room and the codec than of the speaker


def prosody(speech: Speech, alignment: Alignment) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    """Columns for the utterance and for its words."""
    levels = speech.levels
    scale = alignment.model.frame_seconds / _FRAME
    times = (np.arange(len(levels)) + 0.5) / scale
    phone = np.searchsorted(alignment.start, times, "right") - 1
    inside = (phone >= 0) & (times < alignment.stop[phone])
    phone, seconds = phone[inside], times[inside] * alignment.model.frame_seconds
    energy = np.maximum(levels - speech_level(levels), _QUIETEST)[inside]
    pitch = speech.pitch[inside]
    voiced = ~np.isnan(pitch)
    pitch -= quantile(pitch[voiced], 0.5) if voiced.any() else 0

    count, word = len(alignment.words), alignment.word[phone]
    phone_pitch, phone_energy = (group_mean(track, phone, len(alignment.phone)) for track in (pitch, energy))
    words = {
        "pitch_mean": group_mean(pitch, word, count),
        "pitch_range": -group_min(-pitch, word, count) - group_min(pitch, word, count),
        "pitch_voiced_share": group_mean(voiced.astype(float), word, count),
        "energy_mean": group_mean(energy, word, count),
        "energy_peak": -group_min(-energy, word, count),
    }
    stress = _stress(alignment, phone_pitch, phone_energy)
    utterance = (
        _contour("pitch", pitch, seconds, phone_pitch[alignment.vowel])
        | _contour("energy", energy, seconds, phone_energy[alignment.vowel])
        | {
            "pitch_voiced_share": float(voiced.mean()),
            "pitch_final": known_mean(pitch[voiced][-15:]),
            "energy_vowel_contrast": known_mean(phone_energy[alignment.vowel])
            - known_mean(phone_energy[~alignment.vowel]),
        }
        | {name: known_mean(values) for name, values in stress.items()}
    )
    return utterance, words | stress


def _contour(name: str, track: np.ndarray, seconds: np.ndarray, vowels: np.ndarray) -> dict[str, float]:
    known = ~np.isnan(track)
    values = [np.nan] * 5
    if known.sum() > 2:
        low, high = quantile(track[known], [0.1, 0.9])
        time = seconds[known] - seconds[known].mean()
        values = [
            track[known].std(),
            high - low,
            time @ track[known] / (time @ time),
            known_mean(np.minimum(np.abs(np.diff(track)), 6)) / _FRAME,
            known_mean(np.abs(np.diff(vowels[~np.isnan(vowels)]))),
        ]
    names = "sd", "range", "slope", "movement", "vowel_step"
    return {f"{name}_{statistic}": float(value) for statistic, value in zip(names, values, strict=True)}


def _stress(alignment: Alignment, pitch: np.ndarray, energy: np.ndarray) -> dict[str, np.ndarray]:
    """How far each word's stressed vowel stands out from its others."""
    count, word = len(alignment.words), alignment.word
    stressed = alignment.vowel & (alignment.stress == 1)
    others = alignment.vowel & ~stressed
    duration = np.log(alignment.seconds)
    columns = {
        f"stress_{name}": group_mean(cue, word, count, stressed) - group_mean(cue, word, count, others)
        for name, cue in (("duration", duration), ("energy", energy), ("pitch", pitch))
    }
    # A doubling of length counts as much as 6 dB or 6 semitones.
    prominence = duration / np.log(2) + energy / 6 + np.nan_to_num(pitch) / 6
    lead = group_min(-prominence[others], word[others], count) - group_min(
        -prominence[stressed], word[stressed], count
    )
    return columns | {"stress_correct": np.where(np.isnan(lead), np.nan, lead > 0)}
