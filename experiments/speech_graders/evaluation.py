"""The shipped graders on the test speakers: accuracy, stability, and wrong texts."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr

from experiments.speech_graders.corpus import Part
from scorefeatures import load_backend, read_audio
from scorefeatures.audio import RATE
from scorefeatures.corpora.speechocean762 import read_speechocean762
from scoremodels import InputError, score_speech
from scoremodels.evaluation.bootstrap import interval
from scoremodels.speech.scoring_grader import ASPECTS, shipped_grader

BACKENDS = ("sphinx", "neural")
STABILITY_RECORDINGS, WRONG_TEXTS = 20, 200


def correlations(part: Part, scores: np.ndarray, word_scores: np.ndarray) -> dict[str, float]:
    by_aspect = {
        name: np.corrcoef(scores[:, i], part.utterances[name])[0, 1] for i, name in enumerate(ASPECTS)
    }
    return by_aspect | {"word_accuracy": np.corrcoef(word_scores, part.words["accuracy"])[0, 1]}


def accuracy(test: Part) -> pd.DataFrame:
    """Every row counts: one that has no score is given 0."""
    rows = []
    for name, backend in zip(BACKENDS, (load_backend("sphinx").name, test.words["backend"][0]), strict=True):
        sentences, words = shipped_grader(backend).predict(*test)
        judged = [(aspect, aspect, test.utterances, sentences) for aspect in ASPECTS]
        for label, aspect, table, scores in [*judged, ("word_accuracy", "accuracy", test.words, words)]:
            human, speakers = table[aspect], table["speaker"]
            machine, low, high = (scores[f"machine_{aspect}{end}"] for end in ("", "_low", "_high"))
            groups = {"all": human.notna()}
            groups |= {
                key: table[column] == key
                for column in ("age_group", "gender")
                for key in sorted(set(table[column]))
            }
            for group, inside in groups.items():
                r = interval("pearson", human[inside], machine[inside].fillna(0), speakers[inside])
                errors = (machine.fillna(0) - human)[inside]
                rows.append(
                    {"backend": name, "score": label, "group": group, "n": inside.sum()}
                    | {"speakers": speakers[inside].nunique(), "unscored": machine[inside].isna().sum()}
                    | {
                        "pearson": r.value,
                        "low": r.low,
                        "high": r.high,
                        "bias": errors.mean(),
                        "mae": errors.abs().mean(),
                    }
                    | {
                        "coverage": human.between(low, high)[inside].mean(),
                        "range_width": (high - low)[inside].mean(),
                    }
                    | {
                        "text_doubted": (scores["text_match"][inside] == "no").mean()
                        if "text_match" in scores
                        else np.nan
                    }
                )
    return pd.DataFrame(rows)


def _encoded(rate: int, kind: str, subtype: str) -> Callable[[np.ndarray], tuple[np.ndarray, int]]:
    def change(samples: np.ndarray) -> tuple[np.ndarray, int]:
        file = io.BytesIO()
        soundfile.write(file, soxr.resample(samples, RATE, rate).clip(-1, 1), rate, subtype, format=kind)
        return soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")

    return change


CHANGES = {
    "16-bit WAV at 44.1 kHz": _encoded(44_100, "WAV", "PCM_16"),
    "MP3": _encoded(44_100, "MP3", "MPEG_LAYER_III"),
    "20 dB quieter, 16-bit": lambda samples: ((samples * 3276.8).round().astype(np.int16), RATE),
    "2 s of silence at each end": lambda samples: (np.pad(samples, 2 * RATE), RATE),
    "WAV at 8 kHz": _encoded(8_000, "WAV", "PCM_16"),
}


def _test_recordings(data: Path, count: int) -> pd.DataFrame:
    recordings = read_speechocean762(data / "speechocean762").recordings
    return recordings[recordings["split"] == "test"].sample(count, random_state=0)


def _scores(samples: np.ndarray, rate: int, text: str, backend: str) -> np.ndarray:
    result = score_speech(samples, text, rate=rate, backend=backend)
    return np.array([result.scores[aspect].value for aspect in ASPECTS])


def stability(data: Path) -> pd.DataFrame:
    """How far the three sentence scores move when only the file changes."""
    rows = []
    for recording in _test_recordings(data, STABILITY_RECORDINGS).itertuples():
        samples = read_audio(recording.audio)
        for backend in BACKENDS:
            before = _scores(samples, RATE, recording.text, backend)
            for name, change in CHANGES.items():
                moves = _scores(*change(samples), recording.text, backend) - before
                rows += [
                    {"backend": backend, "change": name, "move": move, "size": abs(move)} for move in moves
                ]
    summary = {"mean_move": ("move", "mean"), "mean_size": ("size", "mean"), "largest": ("size", "max")}
    return pd.DataFrame(rows).groupby(["backend", "change"], sort=False).agg(**summary).reset_index()


def wrong_texts(data: Path) -> pd.DataFrame:
    """Test recordings, each scored against the next one's text."""
    recordings, rows = _test_recordings(data, WRONG_TEXTS), []
    for path, right, text in zip(
        recordings["audio"], recordings["text"], np.roll(recordings["text"], 1), strict=True
    ):
        for backend in BACKENDS if text != right else ():
            try:
                result = score_speech(path, text, backend=backend)
                flagged, best = (
                    not result.text_match,
                    max((score.value for score in result.scores.values()), default=0.0),
                )
            except InputError:
                flagged, best = True, 0.0
            rows.append({"backend": backend, "flagged": flagged, "best": best, "good": best >= 6})
    summary = {"n": ("best", "size"), "flagged": ("flagged", "sum"), "any_score_of_6": ("good", "sum")}
    summary |= {"median_best_score": ("best", "median"), "highest_score": ("best", "max")}
    return pd.DataFrame(rows).groupby("backend", sort=False).agg(**summary).reset_index()
