"""Back ends that keep what costs most, so that both graders and several prompts share one measurement."""

import hashlib
from collections import defaultdict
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
from scoremodels.speech.scoring_grader import shipped_grader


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
    phones_only: bool = False  # no score of a phone depends on the features, so they can be left empty

    def features(self, speech: Speech, frames: np.ndarray, words: Sequence[Word], quality: dict) -> Rows:
        if self.phones_only:
            names = shipped_grader(self.name).arrays["word.features"].tolist()
            return Rows(defaultdict(lambda: np.nan), dict.fromkeys(names, np.full(len(words), np.nan)))
        # The neural back end's columns hold the HMM's, so only those are written.
        measure = super().features
        return _kept(self.folder, speech, words, lambda: measure(speech, frames, words, quality), self.wide)


def cached_backend(recordings: Recordings, name: str, phones_only: bool = False) -> Backend:
    plain, folder = hmm(name), recordings.work / "measured"

    def encode(speech: Speech) -> Speech:
        if isinstance(speech, EncodedSpeech):
            return speech
        return replace(_kept(folder, speech, "states", lambda: plain.encode(speech)), offset=speech.offset)

    fields = vars(plain) | {"encode": encode if plain.encode else None}
    return CachedBackend(**fields, folder=folder, phones_only=phones_only)
