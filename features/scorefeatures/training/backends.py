"""Make a back end's file from a native corpus."""

from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from scorefeatures.acoustic import AcousticModel
from scorefeatures.acoustic.cepstra import cepstral_frames
from scorefeatures.acoustic.sphinx import SphinxModel
from scorefeatures.audio import check_audio, find_speech, read_audio
from scorefeatures.backend_files import backend_json
from scorefeatures.errors import SpeechError
from scorefeatures.lexicon import SILENCE, Lexicon, check_phones, english_lexicon, look_up, without_stress
from scorefeatures.training.native import measure_native

KINDS = ("biphone", "monophone", "sphinx")
MAX_UTTERANCE_SECONDS = 120
MAX_PHONES = 200


class NativeCorpus:
    """Transcribed native speech, checked and ready to train on. Without a lexicon, it is English."""

    def __init__(self, paths: Sequence[Path], texts: Sequence[str], lexicon: Lexicon | None = None) -> None:
        self.paths = paths
        self.lexicon = english_lexicon() if lexicon is None else lexicon
        self.prompts = [look_up(text, self.lexicon, guess=False) for text in texts]
        self.unknown_words = sorted({w.text for words in self.prompts for w in words if not w.pronunciations})
        for path in paths:
            if check_audio(path) > MAX_UTTERANCE_SECONDS:
                raise SpeechError(
                    f"{path} is longer than {MAX_UTTERANCE_SECONDS} s. For training, split it into sentences."
                )
        if not any(word.pronunciations for words in self.prompts for word in words):
            raise SpeechError("No word of the texts is in the lexicon. Give the lexicon of their language.")

    def train(self, kind: str = "biphone", advance: Callable[[float], object] = lambda share: None) -> str:
        """The content of a back end's file. The kind `sphinx` keeps its model and learns only statistics."""
        if kind not in KINDS:
            raise SpeechError(f"There is no kind of model '{kind}'. Choose from: {', '.join(KINDS)}.")
        words = [word for prompt in self.prompts for word in prompt]
        model: AcousticModel
        if kind == "sphinx":
            model = SphinxModel()
            check_phones(words, model.phones)
        else:
            if not find_spec("hmmlearn"):
                raise SpeechError(
                    "Training HMMs needs hmmlearn, which comes ready-built for Python 3.11 to 3.13: install "
                    "scoremodels there. Or, with a C++ compiler, run: pip install hmmlearn==0.3.3"
                )
            from scorefeatures.training.hmm import PASSES, train_hmms

            check_phones(words, phones := self._phones())
            frames = [cepstral_frames(samples) for samples in self._speech(advance, 0.1)]
            model = train_hmms(
                phones, self.prompts, frames, kind == "biphone", lambda n: advance(0.7 * n / PASSES)
            )
        recordings = map(model.frames, self._speech(advance, 1.0 if kind == "sphinx" else 0.2))
        return backend_json(model, measure_native(model, self.prompts, recordings), self.lexicon)

    def _phones(self) -> tuple[str, ...]:
        spelt = {phone for ways in self.lexicon.values() for way in ways for phone in way}
        phones = sorted(set(map(without_stress, spelt)) - {SILENCE})
        if not 2 <= len(phones) <= MAX_PHONES:
            raise SpeechError(
                f"The lexicon has {len(phones):,} phones, and a model takes 2 to {MAX_PHONES}. "
                "Put spaces between a word's phones."
            )
        return (*phones, SILENCE)

    def _speech(self, advance: Callable[[float], object], share: float) -> Iterator[np.ndarray]:
        for path in self.paths:
            try:
                yield find_speech(read_audio(path)).samples
            except SpeechError as error:
                raise SpeechError(f"{path}: {error}") from None
            advance(share / len(self.paths))
