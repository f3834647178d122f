"""Decode recordings to 16 kHz mono, and find the speech in them."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from scorefeatures.errors import SpeechError

RATE = 16_000
HOP = 160
MAX_MINUTES = 60
MIN_RATE, MAX_RATE = 8_000, 384_000
READABLE = frozenset(
    {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff", ".au", ".caf", ".sph"}
)
CONVERTIBLE = frozenset({".m4a", ".mp4", ".aac", ".webm", ".wma", ".amr", ".3gp", ".mov", ".mkv"})

_SPEECH_DB = -26.0  # every recording is brought to this level
_MARGIN_FRAMES = 25
_BLOCK_VALUES = 1 << 20


@dataclass(frozen=True)
class Speech:
    """A recording at a standard level, without the silence around it."""

    samples: np.ndarray
    offset: float  # seconds cut from the start
    gain: float  # the factor applied to the recording's samples


def read_audio(path: Path | str) -> np.ndarray:
    """A file's samples as 16 kHz mono float32."""
    with _opened(Path(path)) as file:
        resampler = soxr.ResampleStream(file.samplerate, RATE, 1)
        parts = []
        while len(block := file.read(_BLOCK_VALUES // file.channels, "float32", always_2d=True)):
            parts.append(_mono(block) if file.samplerate == RATE else resampler.resample_chunk(_mono(block)))
    return np.concatenate([*parts, resampler.resample_chunk(np.empty(0, np.float32), last=True)])


def check_audio(path: Path) -> float:
    """A file's length in seconds, from its header, which is enough to refuse most unusable files."""
    with _opened(path) as file:
        return file.frames / file.samplerate


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    if not path.is_file():
        raise SpeechError(f"There is no file {path}. Correct the path.")
    if not path.stat().st_size:
        raise SpeechError(f"{path.name} is an empty file. Record or copy it again.")
    try:
        with soundfile.SoundFile(path) as file:
            _check_size(file.frames, file.samplerate)
            yield file
    except (soundfile.LibsndfileError, TypeError):  # the second is for a .raw file, which has no header
        raise SpeechError(
            f"{path.name} is in a format that cannot be read, or is damaged. "
            f"Convert it: {conversion_command(path)}"
        ) from None


def conversion_command(path: Path) -> str:
    """The shell command that makes a readable copy of a recording."""
    target = path.with_suffix(".flac" if path.suffix.lower() == ".wav" else ".wav")
    return shlex.join(
        ["ffmpeg", "-i", str(path.absolute()), "-ac", "1", "-ar", str(RATE), str(target.absolute())]
    )


def resample(samples: np.ndarray, rate: int) -> np.ndarray:
    """Samples in memory (frames, or frames by channels; float or signed integer) as 16 kHz mono float32."""
    samples = np.asarray(samples)
    if samples.ndim not in (1, 2) or (samples.ndim == 2 and samples.shape[1] > len(samples)):
        raise SpeechError(f"The samples have the shape {samples.shape}. Give frames, or frames by channels.")
    _check_size(len(samples), rate)
    full_scale = -float(np.iinfo(samples.dtype).min) if samples.dtype.kind == "i" else 1.0
    mono = _mono((samples[:, None] if samples.ndim == 1 else samples).astype(np.float32) / full_scale)
    return mono if rate == RATE else soxr.resample(mono, rate, RATE)


def _check_size(frames: int, rate: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise SpeechError(
            f"The sample rate, {rate:,} Hz, is outside {MIN_RATE:,} to {MAX_RATE:,} Hz. Record again."
        )
    if frames > MAX_MINUTES * 60 * rate:
        raise SpeechError(
            f"The recording is longer than {MAX_MINUTES} minutes, or does not state its length. "
            "Split it, or convert it to WAV."
        )


def _mono(block: np.ndarray) -> np.ndarray:
    if not np.isfinite(block).all():
        raise SpeechError("The recording holds samples that are not numbers. Export it again.")
    return block[:, 0] if block.shape[1] == 1 else block.mean(axis=1)


def frame_levels(samples: np.ndarray) -> np.ndarray:
    """Decibels below full scale of each 10 ms, smoothed over 30 ms."""
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    power = np.pad(frames.var(axis=1).astype(float), 1, mode="edge")
    return 10 * np.log10((power[:-2] + power[1:-1] + power[2:]) / 3 + 1e-14)


def speech_level(levels: np.ndarray) -> float:
    """The mean level of the loud frames. Neither added silence nor one click moves it."""
    top = np.sort(levels)[-min(10, len(levels))]
    return float(levels[levels > top - 15].mean())


def noise_level(levels: np.ndarray) -> float:
    return float(np.quantile(levels, 0.05))


def is_speech(levels: np.ndarray) -> np.ndarray:
    """Which frames are near the speech level and clear of the noise."""
    loud = speech_level(levels)
    return levels > np.clip(noise_level(levels) + 8, loud - 25, loud - 6)


def find_speech(samples: np.ndarray) -> Speech:
    """Cut a recording down to its speech and a margin, so that padding and level change no feature."""
    sounding = np.flatnonzero(samples)
    if len(sounding) < 10 * HOP:
        raise SpeechError("No speech: the recording is silent or under 0.1 s long. Record it again.")
    start = int(sounding[0])
    levels = frame_levels(samples[start : sounding[-1] + 1])
    loud = speech_level(levels)
    # What an editor or a codec adds is far below any room's noise, and must not pass for it.
    live = np.flatnonzero(levels > loud - 60)
    levels = levels[live[0] : live[-1] + 1]
    spoken = np.flatnonzero(np.convolve(is_speech(levels), np.ones(5), "same") == 5)
    if loud < -80 or loud - noise_level(levels) < 5 or not len(spoken):
        raise SpeechError("No speech: the recording holds only silence or steady noise. Record it again.")
    first = live[0] + max(spoken[0] - _MARGIN_FRAMES, 0)
    last = live[0] + min(spoken[-1] + 1 + _MARGIN_FRAMES, len(levels))
    gain = 10 ** ((_SPEECH_DB - loud) / 20)
    kept = samples[start + first * HOP : start + last * HOP]
    return Speech((kept - kept.mean()) * np.float32(gain), float(start + first * HOP) / RATE, gain)
