"""What should not move a score, such as a file's format, and what should, such as a flat voice."""

import io
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr

from experiments.benchmarks import measure
from experiments.speech_graders.recordings import Recordings, speak
from experiments.speech_graders.sentence_features import share_of
from scorefeatures.audio import RATE, frame_levels, is_speech
from scoremodels import InputError, score_speech
from scoremodels.speech.result import SpeechScore
from scoremodels.speech.scoring_grader import ASPECTS

_RECORDINGS = 12
_PASSAGES, _SENTENCES = 8, 10
_FOREIGN = {
    "es": "Buenos días, me gustaría comprar tres kilos de manzanas para mi abuela",
    "fr": "Nous allons au marché tous les samedis avec les enfants",
    "de": "Ich habe gestern einen langen Brief an meine Schwester geschrieben",
    "it": "Domani andiamo al mare con tutta la famiglia",
    "en-us": "I would like to buy three kilos of apples for my grandmother",
}


def _encoded(rate: int, kind: str, subtype: str) -> Callable[[np.ndarray], tuple[np.ndarray, int]]:
    def change(samples: np.ndarray) -> tuple[np.ndarray, int]:
        file = io.BytesIO()
        soundfile.write(file, soxr.resample(samples, RATE, rate).clip(-1, 1), rate, subtype, format=kind)
        return soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")

    return change


def _with_noise(samples: np.ndarray) -> tuple[np.ndarray, int]:
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=len(samples)))
    pink = np.fft.irfft(spectrum / np.sqrt(np.fft.rfftfreq(len(samples), 1 / RATE).clip(20)), len(samples))
    levels = frame_levels(samples)
    power = np.mean(10 ** (levels[is_speech(levels)] / 10))
    return samples + pink * np.sqrt(power / 10) / pink.std(), RATE


def _flattened(samples: np.ndarray) -> tuple[np.ndarray, int]:
    """By Praat's overlap-add, which needs the package praat-parselmouth."""
    import parselmouth

    sound = parselmouth.Sound(samples.astype(float), RATE)
    # No change of formants or of the median pitch, a pitch range of almost 0, and the same duration.
    return parselmouth.praat.call(sound, "Change gender", 75, 600, 1, 0, 0.001, 1).values[0], RATE


CHANGES = {
    "16-bit WAV at 44.1 kHz": _encoded(44_100, "WAV", "PCM_16"),
    "MP3": _encoded(44_100, "MP3", "MPEG_LAYER_III"),
    "20 dB quieter, 16-bit": lambda samples: ((samples * 3276.8).round().astype(np.int16), RATE),
    "2 s of silence at each end": lambda samples: (np.pad(samples, 2 * RATE), RATE),
    "WAV at 8 kHz": _encoded(8_000, "WAV", "PCM_16"),
    "pink noise at 10 dB": _with_noise,
    "flat pitch": _flattened,
}


def _values(result: SpeechScore) -> np.ndarray:
    return np.array([result.scores[aspect].value for aspect in ASPECTS])


def stability(recordings: Recordings, backend: str) -> pd.DataFrame:
    """How far the three sentence scores move when only the file, the room or the pitch changes."""
    rows = []
    for recording in recordings.rows("test", "learner").sample(_RECORDINGS, random_state=0).itertuples():
        samples = recordings.samples(recording.id)
        before = _values(score_speech(samples, recording.text, rate=RATE, backend=backend))
        for name, change in CHANGES.items():
            changed, rate = change(samples)
            result = score_speech(changed, recording.text, rate=rate, backend=backend)
            moves = _values(result) - before
            rows.append(
                {"change": name, **dict(zip(ASPECTS, moves, strict=True))}
                | {"mean_size": np.abs(moves).mean(), "largest": np.abs(moves).max()}
                | {"warned": bool(result.audio_warning), "text_doubted": not result.text_match}
            )
    groups = pd.DataFrame(rows).groupby("change", sort=False)
    return groups.mean().assign(largest=groups["largest"].max()).reset_index()


def passages(recordings: Recordings, backend: str) -> pd.DataFrame:
    """A speaker's sentences joined into one recording, less their mean score apart."""
    rows, learners = [], recordings.rows("test", "learner")
    for number, speaker in enumerate(share_of(learners, 0)["speaker"].sample(_PASSAGES, random_state=0)):
        own = learners[learners["speaker"] == speaker][:_SENTENCES]
        samples = [recordings.samples(name) for name in own["id"]]
        pairs = zip(samples, own["text"], strict=True)
        apart = np.mean([_values(score_speech(*pair, rate=RATE, backend=backend)) for pair in pairs], axis=0)
        text = (" " if number % 2 else ". ").join(own["text"])
        joined = _values(score_speech(np.concatenate(samples), text, rate=RATE, backend=backend))
        about = {"speaker": speaker, "punctuated": not number % 2, "accuracy_apart": apart[0]}
        rows.append(about | dict(zip(ASPECTS, joined - apart, strict=True)))
    return pd.DataFrame(rows)


def poor_readings(data: str, work: str, backend: str) -> None:
    """Print the scores of some poor readings, whose alignments are the least certain."""
    rows = Recordings(Path(data), Path(work)).rows("test", "learner").query("accuracy <= 5")
    for row in rows.sample(2 * _RECORDINGS, random_state=0).itertuples():
        result = score_speech(row.audio, row.text, backend=backend)
        print(*_values(result), *(word.scores["accuracy"].value for word in result.words))


def processors(recordings: Recordings, backend: str) -> pd.DataFrame:
    """The largest change in a sentence's or a word's score when AVX-512 is switched off."""
    program = f"import sys, {__name__} as changes; changes.poor_readings(*sys.argv[1:])"
    command = [sys.executable, "-c", program, recordings.data, recordings.work, backend]
    scores = [
        np.array(subprocess.check_output(command, env=os.environ | settings).split(), float)
        for settings in measure.processors(recordings.work).values()
    ]
    change = 1e6 * np.ptp(scores, axis=0).max()
    return pd.DataFrame(
        [{"processors": len(scores), "scores": len(scores[0]), "largest_in_millionths": change}]
    )


def languages(recordings: Recordings, backend: str) -> pd.DataFrame:
    """Synthetic speech in other languages, and in English, scored without a text."""
    rows = []
    for voice, text in _FOREIGN.items():
        try:
            result = score_speech(speak(text, voice), rate=RATE, backend=backend)
            rows.append({"voice": voice, "text_match": result.text_match, "accuracy": _values(result)[0]})
        except InputError:
            rows.append({"voice": voice, "text_match": False})
    return pd.DataFrame(rows)
