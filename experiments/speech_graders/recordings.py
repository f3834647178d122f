"""The recordings that the graders learn from, each with what was computed from it before its text."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.speech_graders import simulated
from scorefeatures import load_backend, read_audio
from scorefeatures.audio import RATE, Speech, find_speech
from scorefeatures.corpora.speechocean762 import read_speechocean762
from scorefeatures.feedback.sound import Sound
from scorefeatures.lexicon import Pronunciation, Word, english_lexicon, without_stress
from scorefeatures.neural import HOP
from scorefeatures.neural.backend import DEFAULT_MODEL, load_recogniser
from scorefeatures.neural.encoders import EncodedSpeech, windows
from scoremodels.speech.scoring_grader import GRADERS

BACKENDS = {"sphinx": "sphinx-1", "neural": "neural-1+07516428+sphinx-1"}
FINGERPRINT = "07516428"
FOLDS = 5
NATIVE_PER_SPEAKER = 6
_VOICES = [f"en-us+{kind}" for kind in ("m1", "m2", "m3", "m7", "f1", "f2", "f3", "f4")] + ["en-us", "en-gb"]
_PER_VOICE, _MISSPOKEN_PER_VOICE = 36, 20
AS_PROMPTED = ("learner", "native", "synthetic")  # the other kind, `misspoken`, is told to say wrong sounds
# espeak-ng's names for phones, where they are not ours in lower case.
_ESPEAK = {
    "AA": "A:", "AE": "a", "AH": "V", "AH0": "@", "AO": "O:", "AW": "aU", "AY": "aI", "EH": "E", "ER": "3:",
    "ER0": "3", "EY": "eI", "IH": "I", "IY": "i:", "OW": "oU", "OY": "OI", "UH": "U", "UW": "u:", "CH": "tS",
    "DH": "D", "HH": "h", "JH": "dZ", "NG": "N", "SH": "S", "TH": "T", "Y": "j", "ZH": "Z",
}  # fmt: skip

hmm = cache(load_backend)  # with "neural", that back end


class Recordings:
    """`table` has learners, native readers and synthetic voices. A quarter of the natives are for testing."""

    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work
        (work / "sounds").mkdir(exist_ok=True)
        corpus = read_speechocean762(data / "speechocean762")
        self.ratings = json.loads((data / "speechocean762" / "resource" / "scores.json").read_bytes())
        self.word_ratings, self._lexicon = corpus.word_ratings.set_index("id"), corpus.lexicon
        learners = corpus.recordings.assign(kind="learner")
        parts = [learners, _natives(data), _synthetic(learners["text"][learners["split"] == "train"])]
        table = pd.concat([part.astype({"speaker": str}) for part in parts]).set_index("id", drop=False)
        number = table.groupby(["kind", "split"])["speaker"].transform(lambda s: pd.factorize(s, True)[0])
        self.table = table.assign(fold=number.astype(int) % FOLDS, half=number.astype(int) % 2)

    def rows(self, split: str, *kinds: str) -> pd.DataFrame:
        chosen = self.table[self.table["split"] == split]
        return chosen[chosen["kind"].isin(kinds)] if kinds else chosen

    def kept(self, step: Callable[..., Any], *arguments: object) -> Any:
        """`step(self, *arguments)`, from the cache if it has been run before."""
        path = self.work / "steps" / "-".join([step.__name__, *map(str, arguments)])
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            pd.to_pickle(step(self, *arguments), draft := path.with_name(f".{path.name}"))
            draft.rename(path)
        return pd.read_pickle(path)

    def words(self, name: str) -> list[Word]:
        """The text, with the dictionary's pronunciations. A word that it lacks has the corpus's, or none."""
        texts = self.table.at[name, "text"].upper().split()
        return [Word(text, self._lexicon.get(text) or english_lexicon().get(text, ())) for text in texts]

    def rated_words(self, name: str) -> list[Word]:
        """A learner's text, with the phones that the experts rated."""
        return [Word(word["text"], (_phones(word),)) for word in self.ratings[name]["words"]]

    def misspoken(self, name: str) -> tuple[list[Word], list[Pronunciation], dict[int, simulated.Swap]]:
        """The prompt, what the voice says for it, and how they differ."""
        words = [Word(word.text, word.pronunciations[:1]) for word in self.words(name)]
        return words, *simulated.misspoken(words, np.random.default_rng(list(name.encode())))

    def sound(self, name: str, backend: str) -> Sound:
        if not (path := self.work / "sounds" / f"{name}.npz").exists():
            sound = Sound.of(find_speech(self.samples(name)), hmm().model)
            computed = {key: getattr(sound, key) for key in ("frames", "monophones", "semitones")}
            np.savez(path, **asdict(sound.speech), **computed)
        with np.load(path) as file:
            speech = Speech(file["samples"], float(file["offset"]), float(file["gain"]))
            sound = Sound(
                self._encoded(name, speech) if backend == "neural" else speech, hmm().model, file["frames"]
            )
            vars(sound).update(monophones=file["monophones"], semitones=file["semitones"])
        return sound

    def samples(self, name: str) -> np.ndarray:
        row = self.table.loc[name]
        if row["kind"] in ("learner", "native"):
            return read_audio(row["audio"])
        text = row["text"].lower() if row["kind"] == "synthetic" else _in_phones(self.misspoken(name)[1])
        said = np.pad(speak(text, row["speaker"], int(row["speed"])), RATE // 4)
        return said + np.random.default_rng(0).normal(0, 2e-4, len(said)).astype(np.float32)

    def _encoded(self, name: str, speech: Speech) -> EncodedSpeech:
        pieces = windows(speech.samples)
        if not (path := self.work / "states" / f"{name}.npy").exists():
            path.parent.mkdir(exist_ok=True)
            np.save(path, np.concatenate([load_recogniser(DEFAULT_MODEL).encode(each) for each in pieces], 1))
        edges = np.cumsum([len(piece) // HOP for piece in pieces])
        states = np.split(np.load(path), edges[:-1], axis=1)
        return EncodedSpeech(speech.samples, speech.offset, speech.gain, {FINGERPRINT: states})


def shipped_arrays(backend: str) -> dict[str, np.ndarray]:
    """Of whatever version the file is, since it is about to be replaced."""
    with np.load(GRADERS / f"{backend}.npz") as file:
        return dict(file)


def speak(text: str, voice: str = "en-us", speed: int = 150) -> np.ndarray:
    command = ["espeak-ng", "-v", voice, "-s", str(speed), "--stdout", text]
    return read_audio(subprocess.run(command, check=True, capture_output=True).stdout)


def _in_phones(ways: list[Pronunciation]) -> str:
    def named(phone: str) -> str:
        plain = without_stress(phone)
        return ("'" if phone.endswith("1") else "") + _ESPEAK.get(phone, _ESPEAK.get(plain, plain.lower()))

    return "[[" + " ".join("|".join(map(named, way)) for way in ways) + "]]"


def _phones(word: dict) -> tuple[str, ...]:
    return tuple(word["phones"].split() if isinstance(word["phones"], str) else word["phones"])


def _natives(data: Path) -> pd.DataFrame:
    rows = pd.read_csv(data / "native" / "manifest.csv").groupby("speaker").head(NATIVE_PER_SPEAKER)
    held_out = pd.factorize(rows["speaker"], sort=True)[0] % 4 == 3
    audio = [str(data / "native" / path) for path in rows["audio"]]
    return rows.assign(audio=audio, kind="native", split=np.where(held_out, "test", "train"))


def _synthetic(texts: pd.Series) -> pd.DataFrame:
    """Simulated speech, mostly of single words, which neither corpus has."""
    random = np.random.default_rng(0)
    known = [text for text in texts if all(word in english_lexicon() for word in text.split())]
    vocabulary = sorted({word for text in known for word in text.split() if 2 < len(word) < 9})
    rows = [
        (f"voice{v}-{n}", voice, random.choice(vocabulary if n % 2 else known), random.integers(120, 180))
        for v, voice in enumerate(_VOICES)
        for n in range(_PER_VOICE)
    ]
    kinds = ["synthetic"] * len(rows) + ["misspoken"] * len(_VOICES) * _MISSPOKEN_PER_VOICE
    rows += [
        (f"misspoken{v}-{n}", voice, random.choice(known), random.integers(120, 180))
        for v, voice in enumerate(_VOICES)
        for n in range(_MISSPOKEN_PER_VOICE)
    ]
    return pd.DataFrame(rows, columns=["id", "speaker", "text", "speed"]).assign(kind=kinds, split="train")
