"""Back ends that keep what costs most, so that both graders and several prompts share one measurement."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.speech_graders.recordings import Recordings, hmm
from scorefeatures import Backend, Rows
from scorefeatures.audio import Speech
from scorefeatures.lexicon import Word
from scorefeatures.neural.encoders import EncodedSpeech


def _kept(folder: Path, speech: Speech, key: object, compute: Callable[[], Any], write: bool = True) -> Any:
    path = folder / hashlib.sha256(speech.samples.tobytes() + repr(key).encode()).hexdigest()
    if path.exists():
        return pd.read_pickle(path)
    result = compute()
    if write:
        folder.mkdir(exist_ok=True)
        pd.to_pickle(result, draft := path.with_suffix(".draft"))
        draft.rename(path)
    return result


@dataclass(frozen=True)
class CachedBackend(Backend):
    folder: Path = Path()

    def features(self, speech: Speech, frames: np.ndarray, words: Sequence[Word], *more: Any) -> Rows:
        # The neural back end's columns hold the HMM's, so only those are written.
        measure = super().features
        return _kept(self.folder, speech, words, lambda: measure(speech, frames, words, *more), self.wide)


def cached_backend(recordings: Recordings, name: str) -> Backend:
    plain, folder = hmm(name), recordings.work / "measured"

    def encode(speech: Speech) -> Speech:
        if isinstance(speech, EncodedSpeech):
            return speech
        return replace(_kept(folder, speech, "states", lambda: plain.encode(speech)), offset=speech.offset)

    fields = vars(plain) | {"encode": encode if plain.encode else None}
    return CachedBackend(**fields, folder=folder)
