"""A pitch track by the YIN method (de Cheveigné and Kawahara, 2002)."""

import numpy as np
import soxr
from scipy.ndimage import median_filter

from scorefeatures.compiled import compiled
from scorefeatures.levels import HOP, RATE

_RATE = 8000
_HOP = HOP * _RATE // RATE
_WINDOW = 200
_PIECE = 40  # windows overlap, and share the sums of their pieces
_SHORTEST, _LONGEST = _RATE // 600, _RATE // 60
_LAGS = -(-_LONGEST // 32) * 32  # whole vectors
_CLEAR, _VOICED = 0.15, 0.3  # bounds on aperiodicity


def pitch_track(samples: np.ndarray) -> np.ndarray:
    """Hertz every 10 ms, or NaN where there is no voice."""
    low = np.pad(soxr.resample(samples, RATE, _RATE, "LQ"), (_WINDOW // 2, _WINDOW + _LAGS))
    hertz = _RATE / _periods(low, len(samples) // HOP)
    voiced = np.flatnonzero(~np.isnan(hertz))
    if len(voiced):
        # Most of an octave from the frames around it is a doubled or halved period, not intonation.
        octaves = np.log2(hertz[voiced])
        hertz[voiced[np.abs(octaves - median_filter(octaves, 101, mode="reflect")) > 0.75]] = np.nan
    return hertz


@compiled(fastmath={"reassoc", "contract"})
def _periods(samples: np.ndarray, frames: int) -> np.ndarray:
    periods = np.full(frames, np.nan)
    difference, normalised = np.zeros(_LONGEST + 1), np.ones(_LONGEST + 1)
    pieces, summed = np.zeros((_WINDOW // _PIECE, _LAGS), np.float32), 0
    for t in range(frames):
        while summed * _PIECE < t * _HOP + _WINDOW:
            squares = pieces[summed % len(pieces)]
            squares[:] = 0
            for i in range(summed * _PIECE, (summed + 1) * _PIECE):
                own, later = samples[i], samples[i + 1 :]
                for lag in range(_LAGS):
                    squares[lag] += (own - later[lag]) * (own - later[lag])
            summed += 1
        total = np.float64(1e-12)
        for lag in range(1, _LONGEST + 1):
            difference[lag] = 0
            for piece in range(len(pieces)):
                difference[lag] += pieces[piece, lag - 1]
            total += difference[lag]
            normalised[lag] = (difference[lag] * lag + 1e-12) / total
        lowest = normalised[_SHORTEST:_LONGEST].min()
        if lowest < _VOICED:
            lag = _SHORTEST
            while normalised[lag] > max(_CLEAR, lowest + 0.05):
                lag += 1
            while lag < _LONGEST - 1 and normalised[lag + 1] < normalised[lag]:
                lag += 1
            before, at, after = difference[lag - 1], difference[lag], difference[lag + 1]
            shift = (before - after) / (2 * max(before - 2 * at + after, 1e-12))
            periods[t] = lag + min(max(shift, -1.0), 1.0)
    return periods
