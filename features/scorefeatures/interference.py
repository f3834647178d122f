"""Turn down a test's beep or a knock on the microphone, beside which speech would pass for silence."""

from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from scorefeatures.levels import HOP, RATE, frame_levels, is_speech, noise_level

_WINDOW = np.hanning(640).astype(np.float32)
_PASSES = 4  # each sees 25 dB further down
_SHORTEST = 8  # frames
_MOST_KNOCKING = 150  # frames; more is a whisper
_SHORTEST_WHISPER = 40
_LONGEST_ECHO = 60
_AUDIBLE_DB = 10.0  # above the noise
_PURE_SILENCE_DB = -130.0
_KNOCK_DB = 6.0  # above the loudest voice
# The cosine between a tone's spectra 30 ms apart. No training speaker of speechocean762 passes 0.998.
_STEADY = 0.999
_PERIODIC = 0.35
_PITCH_LAGS = slice(RATE // 500, RATE // 70)


class _Sound(NamedTuple):
    peak: float
    start: int  # frames
    stop: int


def without_interference(samples: np.ndarray) -> np.ndarray:
    """The samples with beeps and loud knocks as quiet as the noise.

    Without a voice, what seem to be knocks may be a whisper, so only a beep beside them is turned down.
    """
    cleaned, toneless, knocking = samples, samples, 0
    for _ in range(_PASSES):
        levels = frame_levels(cleaned)
        tones, knocks, voice = _sort_out(cleaned, levels)
        knocking += sum(knock.stop - knock.start for knock in knocks)
        if knocking > _MOST_KNOCKING:
            knocks = []
        if not tones and not knocks:
            break
        cleaned = _turned_down(cleaned, levels, tones + knocks)
        toneless = _turned_down(toneless, levels, tones) if tones else toneless
    if voice:
        return cleaned
    return toneless if knocking >= _SHORTEST_WHISPER else samples


def is_voice(samples: np.ndarray) -> bool:
    """Whether a sound has a pitch, and is not as steady as a tone."""
    spectra = magnitudes(samples, 1)
    # Noise hides the upper harmonics first.
    low = spectra * (np.linspace(0, RATE / 2, spectra.shape[1]) < 1500)
    return _is_voiced(low) and bool(_steady(spectra, 3).mean() <= 0.5)


def _sort_out(samples: np.ndarray, levels: np.ndarray) -> tuple[list[_Sound], list[_Sound], _Sound | None]:
    """The tones, the voiceless sounds well above any voice, and the loudest voice."""
    edges = np.flatnonzero(np.diff(is_speech(levels), prepend=False, append=False)).reshape(-1, 2)
    sounds = [
        _Sound(levels[start:stop].max(), start, stop) for start, stop in edges if stop - start >= _SHORTEST
    ]
    tones, voiceless, voice = [], [], None
    audible = noise_level(levels) + _AUDIBLE_DB
    for sound in sorted((sound for sound in sounds if sound.peak > audible), reverse=True):
        part = samples[sound.start * HOP : sound.stop * HOP]
        # A third of the spectra settle nearly every case.
        few = magnitudes(part, 3)
        if _steady(few, 1).any() and _steady(magnitudes(part, 1), 3).mean() > 0.5:
            tones.append(sound)
        elif voice is None and (_is_voiced(few) or _is_voiced(magnitudes(part, 1))):
            voice = sound
        elif voice is None:
            voiceless.append(sound)
    ceiling = voice.peak + _KNOCK_DB if voice else -np.inf
    knocks = [each for each in voiceless if (levels[each.start : each.stop] > ceiling).sum() >= _SHORTEST]
    return tones, knocks, voice


def magnitudes(samples: np.ndarray, step: int) -> np.ndarray:
    """Spectra of 40 ms every `step` frames, of the first three seconds."""
    windows = sliding_window_view(samples[: 3 * RATE], len(_WINDOW))[:: step * HOP]
    return np.abs(scipy.fft.rfft((windows - windows.mean(axis=1, keepdims=True)) * _WINDOW, 1024))


def _steady(spectra: np.ndarray, lag: int) -> np.ndarray:
    """Whether each spectrum is like that `lag` rows on, as a tone's is."""
    # Only the peaks count, with the upper harmonics raised: those drift most in a voice.
    peaks = (np.sqrt(spectra) - 0.15 * np.sqrt(spectra.max(axis=1, keepdims=True))).clip(0)
    shapes = peaks / (np.linalg.norm(peaks, axis=1, keepdims=True) + 1e-12)
    return (shapes[lag:] * shapes[:-lag]).sum(axis=1) > _STEADY


def _is_voiced(spectra: np.ndarray) -> bool:
    # The square root flattens the spectrum, so that a rumble does not pass for a pitch.
    correlation = scipy.fft.irfft(spectra)
    periodic = correlation[:, _PITCH_LAGS].max(axis=1) > _PERIODIC * correlation[:, 0]
    return bool(periodic.sum() >= 3)


def _turned_down(samples: np.ndarray, levels: np.ndarray, sounds: list[_Sound]) -> np.ndarray:
    quieter, floor = samples.copy(), noise_level(levels)
    for sound in sounds:
        start, stop = max(sound.start - 1, 0), _end_of_echo(levels, sound.stop, floor)
        gains = np.minimum(10 ** ((floor - levels[start:stop]) / 20), 1)
        # A beep that was edited in lies beside pure silence, and must become part of that.
        if levels[max(start - 3, 0) : stop + 3].min() < _PURE_SILENCE_DB:
            gains[:] = 0
        quieter[start * HOP : stop * HOP] *= gains.repeat(HOP)
    return quieter


def _end_of_echo(levels: np.ndarray, stop: int, floor: float) -> int:
    """Where the level, falling from `stop` on, meets the noise or a new sound."""
    after = levels[stop : stop + _LONGEST_ECHO]
    ended = (after < floor + 3) | (after > np.minimum.accumulate(after) + 6)
    return stop + (int(ended.argmax()) if ended.any() else len(after))
