"""Mel cepstra with their first and second differences: 39 numbers every 10 ms.

The settings are those that the pocketsphinx model was trained with.
"""

from functools import cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from scorefeatures.acoustic.gaussians import powers
from scorefeatures.acoustic.narrowband import NARROW_HERTZ, LowBands, is_narrowband
from scorefeatures.audio import HOP, RATE, frame_levels, is_speech
from scorefeatures.compiled import compiled

FRAME_SECONDS = HOP / RATE
WARPS = (0.88, 0.94, 1.0, 1.06, 1.12, 1.19, 1.26, 1.33, 1.4)
_WARP_FRAMES = 200
_WARP_SHARPNESS = 5.0
_WINDOW = np.hamming(410).astype(np.float32)
_FFT = 512
_BANDS = 25
_LOWEST, _HIGHEST = 130.0, 6800.0
_BLOCK = 128
_FLOOR = 1.0
_LIFTER = 1 + 11 * np.sin(np.pi * np.arange(13) / 22)
_TO_CEPSTRA = (scipy.fft.dct(np.eye(_BANDS), norm="ortho")[:, :13] * _LIFTER).astype(np.float32)
# The model's training means took in some silence, which lowered their log bands by about this much.
_SILENCE_ALLOWANCE = np.float32(8 / np.sqrt(_BANDS))


def cepstral_frames(samples: np.ndarray, any_speech: np.ndarray | None = None) -> np.ndarray:
    """Frames by 39, less the mean cepstrum of the speech.

    `any_speech` holds the coefficients of a mixture over 13 cepstra. With it, the frequency axis is scaled by
    the warp that fits it best, which brings a child's short vocal tract to the model's adult one.
    """
    power = power_spectra(samples)
    spoken = is_speech(frame_levels(samples))[: len(power)]
    narrow = any_speech is not None and is_narrowband(samples)
    warp = 1.0 if any_speech is None else _best_warp(power[spoken], any_speech, narrow)
    bands = np.log(suppress_noise(power @ mel_filters(warp) + np.float32(_FLOOR)))
    bands += _SILENCE_ALLOWANCE - bands[spoken].mean(axis=0)
    if any_speech is not None and narrow:
        bands = _low_bands(any_speech, warp, slack=0.3).completed(bands)
    return with_differences(bands @ _TO_CEPSTRA)


def power_spectra(samples: np.ndarray) -> np.ndarray:
    """One spectrum for each whole 10 ms, on the scale of 16-bit samples."""
    emphasised = np.append(samples[:1], samples[1:] - np.float32(0.97) * samples[:-1]) * np.float32(32768)
    padded = np.pad(emphasised, (0, len(_WINDOW) - HOP), mode="reflect")
    windows = sliding_window_view(padded, len(_WINDOW))[::HOP]
    power = np.empty((len(windows), _FFT // 2 + 1), np.float32)
    for start in range(0, len(windows), _BLOCK):
        spectra = scipy.fft.rfft(windows[start : start + _BLOCK] * _WINDOW, _FFT)
        power[start : start + _BLOCK] = spectra.real**2 + spectra.imag**2
    return power


@cache
def mel_filters(warp: float) -> np.ndarray:
    """Triangles of unit area, with corners on the spectrum's bins before they are warped."""
    step = RATE / _FFT
    edges = np.geomspace(700 + _LOWEST, 700 + _HIGHEST, _BANDS + 2) - 700
    edges = np.floor(edges / step + 0.5) * step
    # Above the knee the warp bends, so that the top band stays below the Nyquist frequency.
    knee, top = 4800.0, min(_HIGHEST * warp, 7600.0)
    edges = np.interp(edges, [0, knee, 2 * _HIGHEST - knee], [0, knee * warp, 2 * top - knee * warp])
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.arange(_FFT // 2 + 1)[:, None] * step
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre)).clip(0)
    return (triangles * 2 / (high - low)).astype(np.float32)


@cache
def _all_filters() -> np.ndarray:
    return np.hstack([mel_filters(warp) for warp in WARPS])


def _low_bands(any_speech: np.ndarray, warp: float, slack: float) -> LowBands:
    known = mel_filters(warp)[round(NARROW_HERTZ * _FFT / RATE) :].sum(axis=0) < 0.3 * _FFT / RATE
    return LowBands(any_speech, np.linalg.pinv(_TO_CEPSTRA), int(known.sum()), slack)


def _best_warp(power: np.ndarray, any_speech: np.ndarray, narrow: bool) -> float:
    """The warps' mean, weighted by their fit: the single best would jump when a recording barely changes."""
    sample = power[:: 1 + len(power) // _WARP_FRAMES]
    bands = np.log(sample @ _all_filters() + np.float32(_FLOOR))
    bands += _SILENCE_ALLOWANCE - bands.mean(axis=0)
    by_warp = bands.reshape(len(sample), len(WARPS), _BANDS).swapaxes(0, 1)
    if narrow:
        fit = np.array(list(map(_low_bands(any_speech, max(WARPS), slack=1.5).fit, by_warp)))
    else:
        fit = np.array(
            [(any_speech @ each.T).max(axis=0).mean() for each in powers(by_warp @ _TO_CEPSTRA)], float
        )
    return round(np.average(WARPS, weights=np.exp(_WARP_SHARPNESS * (fit - fit.max()))) * 200) / 200


@compiled
def suppress_noise(bands: np.ndarray) -> np.ndarray:
    """Scale each band by its share of signal, by minimum tracking and temporal masking."""
    count = bands.shape[1]
    cleaned = np.empty_like(bands)
    power = bands[0].astype(np.float64)
    noise, floor = power / 20, power / 20
    peak, gain = np.zeros(count), np.zeros(count)
    for t in range(len(bands)):
        for b in range(count):
            power[b] += 0.3 * (bands[t, b] - power[b])
            noise[b] += (0.005 if power[b] >= noise[b] else 0.5) * (power[b] - noise[b])
            signal = max(power[b] - noise[b], 1.0)
            floor[b] += (0.005 if signal >= floor[b] else 0.5) * (signal - floor[b])
            peak[b] *= 0.85
            audible = signal if signal >= 0.85 * peak[b] else 0.2 * peak[b]
            peak[b] = max(peak[b], signal)
            gain[b] = min(max(max(audible, floor[b]) / power[b], 1 / 20), 20.0)
        for b in range(count):
            cleaned[t, b] = bands[t, b] * gain[max(b - 4, 0) : b + 5].mean()
    return cleaned


def with_differences(cepstra: np.ndarray) -> np.ndarray:
    padded = np.pad(cepstra, ((3, 3), (0, 0)), mode="edge")
    first = padded[4:] - padded[:-4]
    return np.hstack([cepstra, first[1:-1], first[2:] - first[:-2]])
