"""How loud the frames of a recording are, and which of them can be speech."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

RATE = 16_000
HOP = 160


def frame_levels(samples: np.ndarray) -> np.ndarray:
    """Decibels below full scale of each 10 ms, smoothed over 30 ms."""
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    centred = frames - np.einsum("ts->t", frames)[:, None] / HOP
    power = np.einsum("ts,ts->t", centred, centred).astype(float) / HOP
    power = np.concatenate([power[:1], power, power[-1:]])
    return 10 * np.log10((power[:-2] + power[1:-1] + power[2:]) / 3 + 1e-14)


def speech_level(levels: np.ndarray) -> float:
    """The mean level of the loud frames. Neither added silence nor one click moves it."""
    top = np.sort(levels)[-min(10, len(levels))]
    return float(levels[levels > top - 15].mean())


def quantile(values: np.ndarray, share: ArrayLike) -> Any:
    """As np.quantile, which takes ten times as long on so few values."""
    return np.interp(np.multiply(share, len(values) - 1), np.arange(len(values)), np.sort(values))


def noise_level(levels: np.ndarray) -> float:
    return float(quantile(levels, 0.05))


def is_speech(levels: np.ndarray) -> np.ndarray:
    """Which frames are near the speech level and clear of the noise."""
    loud = speech_level(levels)
    return levels > np.clip(noise_level(levels) + 8, loud - 25, loud - 6)
