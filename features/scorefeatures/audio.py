"""Decode recordings to 16 kHz mono, and find the speech in them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter

import numpy as np
import soxr

from scorefeatures.decoding import AudioSource, check_length, check_signal, open_recording
from scorefeatures.errors import SpeechError
from scorefeatures.interference import is_voice, without_interference
from scorefeatures.levels import HOP, RATE, frame_levels, is_speech, noise_level, speech_level
from scorefeatures.pitch import pitch_track

MAX_MINUTES = 60

_SPEECH_DB = -26.0  # every recording is brought to this level
_MARGIN_FRAMES = 25
_LONGEST_LEVEL_WORD = 100  # frames
_INVERTED = -0.5  # a channel's correlation with the first


@dataclass(frozen=True)
class Speech:
    """A recording at a standard level, without the silence around it."""

    samples: np.ndarray
    offset: float  # seconds cut from the start
    gain: float  # the factor applied to the recording's samples

    @cached_property
    def levels(self) -> np.ndarray:
        return frame_levels(self.samples)

    @cached_property
    def pitch(self) -> np.ndarray:
        """Semitones above 1 Hz every 10 ms, or NaN where there is no voice."""
        return 12 * np.log2(pitch_track(self.samples))


def read_audio(path: AudioSource, *, max_seconds: float = MAX_MINUTES * 60) -> np.ndarray:
    """Decode a recording to 16 kHz mono float32 samples, whatever its format or suffix.

    Nothing is opened that the content names, so the bytes may come from anyone.

    Parameters
    ----------
    path : path, bytes or open binary file
        The recording. An open file is read from where it stands, and left open.
    max_seconds : float, default 3600
        A longer recording raises SpeechError, as does one that cannot be decoded.

    Examples
    --------
    >>> samples = scorefeatures.read_audio("ana.m4a")  # doctest: +SKIP
    >>> samples = scorefeatures.read_audio(upload.read(), max_seconds=120)  # doctest: +SKIP
    """
    parts = [np.empty(0, np.float32)]
    with open_recording(path, max_seconds) as recording:
        for rate, blocks in groupby(recording.blocks(), itemgetter(0)):
            mono = (_mono(block) for _, block in blocks)
            if rate == RATE:
                parts += mono
            else:
                resampler = soxr.ResampleStream(rate, RATE, 1)
                parts += map(resampler.resample_chunk, mono)
                parts.append(resampler.resample_chunk(np.empty(0, np.float32), last=True))
    return np.concatenate(parts)


def check_audio(path: AudioSource) -> float:
    """A recording's length in seconds. It is not decoded, yet most unusable files are refused."""
    with open_recording(path, MAX_MINUTES * 60) as recording:
        return recording.scan()[0]


def resample(samples: np.ndarray, rate: int) -> np.ndarray:
    """Samples in memory (frames, or frames by channels; float or integer) as 16 kHz mono float32."""
    samples = np.asarray(samples)
    if samples.ndim not in (1, 2) or (samples.ndim == 2 and samples.shape[1] > len(samples)):
        raise SpeechError(f"The samples have the shape {samples.shape}. Give frames, or frames by channels.")
    block = samples[:, None] if samples.ndim == 1 else samples
    check_signal(rate, block.shape[1])
    check_length(len(block) / rate, MAX_MINUTES * 60)
    return _mono(block) if rate == RATE else soxr.resample(_mono(block), rate, RATE)


def _mono(block: np.ndarray) -> np.ndarray:
    """The channels' mean, on a full scale of 1."""
    values = block.astype(np.float32)
    if block.dtype.kind in "iu":
        half_range = np.float32(2 ** (8 * block.itemsize - 1))
        values = values / half_range - (block.dtype.kind == "u")
    if not np.isfinite(values).all():
        raise SpeechError("The recording holds samples that are not numbers. Export it again.")
    if values.shape[1] == 1:
        return values[:, 0]
    # A channel wired the wrong way round would cancel the first.
    covariance = np.cov(values, rowvar=False, bias=True)
    inverted = covariance[0] < _INVERTED * np.sqrt(covariance[0, 0] * covariance.diagonal())
    values[:, inverted] *= -1
    return values.mean(axis=1)


def find_speech(samples: np.ndarray) -> Speech:
    """Cut a recording down to its speech and a margin, so that padding and level change no feature."""
    start, samples = _sounding(samples)
    cut, samples = _sounding(without_interference(samples))
    start += cut
    levels = frame_levels(samples)
    loud = speech_level(levels)
    # What an editor or a codec adds is far below any room's noise, and must not pass for it.
    live = np.flatnonzero(levels > loud - 60)
    levels = levels[live[0] : live[-1] + 1]
    spoken = np.flatnonzero(np.convolve(is_speech(levels), np.ones(5), "same") == 5)
    # A word with no silence around it, such as "moon", can be as level as a noise.
    steady = loud - noise_level(levels) < 5 and not (len(levels) < _LONGEST_LEVEL_WORD and is_voice(samples))
    if loud < -80 or steady or not len(spoken):
        raise SpeechError(
            "No speech: the recording holds only silence or steady noise. Record it again, somewhere quiet."
        )
    first = live[0] + max(spoken[0] - _MARGIN_FRAMES, 0)
    last = live[0] + min(spoken[-1] + 1 + _MARGIN_FRAMES, len(levels))
    gain = 10 ** ((_SPEECH_DB - loud) / 20)
    kept = samples[first * HOP : last * HOP]
    return Speech((kept - kept.mean()) * np.float32(gain), float(start + first * HOP) / RATE, gain)


def _sounding(samples: np.ndarray) -> tuple[int, np.ndarray]:
    """How many zeros lead the samples, and the samples without those at either end."""
    sounding = samples != 0
    if np.count_nonzero(sounding) < 10 * HOP:
        raise SpeechError("No speech: the recording is silent or under 0.1 s long. Record it again.")
    first = int(sounding.argmax())
    return first, samples[first : len(samples) - sounding[::-1].argmax()]
