"""Recordings that arrive as bytes, from anyone."""

from contextlib import suppress
from typing import Any

import numpy as np

from scorefeatures import SpeechError, read_audio
from scorefeatures.audio import RATE
from scorefeatures.decoding import open_recording
from scorefeatures.errors import TooLong
from scoremodels.errors import InputError
from scoremodels.speech.manifest import input_errors
from scoremodels.speech.scoring import open_backend, score_speech


class RecordingTooLong(InputError):
    pass


def check_upload(audio: bytes, max_seconds: float) -> None:
    """Refuse what is too long or is no recording, without decoding it."""
    try:
        with open_recording(audio, max_seconds):
            pass
    except SpeechError as error:
        raise _refusal(error) from None


def score_upload(audio: bytes, text: str | None, backend: str | None, max_seconds: float) -> dict[str, Any]:
    try:
        samples = read_audio(audio, max_seconds=max_seconds)
    except SpeechError as error:
        raise _refusal(error) from None
    return score_speech(samples, text, rate=RATE, backend=backend).to_dict()


@input_errors()
def warm_up(backend: str | None) -> str:
    """Load and compile all that scoring needs, by scoring a hum. Returns the back end's name."""
    name = open_backend(backend).name
    time = np.arange(2 * RATE) / RATE
    hum = sum(np.sin(2 * np.pi * 120 * harmonic * time) / harmonic for harmonic in range(1, 30))
    with suppress(InputError):
        score_speech(0.1 * hum * np.sin(2 * np.pi * time) ** 4, "Hello again", rate=RATE, backend=backend)
    return name


def _refusal(error: SpeechError) -> InputError:
    return (RecordingTooLong if isinstance(error, TooLong) else InputError)(str(error))
