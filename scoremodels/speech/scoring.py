"""Score one recording, or all those of a manifest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scorefeatures import Backend, Tables, load_backend, read_audio, read_lexicon
from scorefeatures.audio import RATE
from scorefeatures.backend_files import BUILT_IN
from scorefeatures.rows import OK
from scorefeatures.tables import join_tables
from scoremodels.errors import InputError
from scoremodels.files import staged_folder, write_csv
from scoremodels.grader import Grader
from scoremodels.speech.manifest import input_errors
from scoremodels.speech.scoring_grader import ASPECTS
from scoremodels.speech.scoring_tables import Graders, default_backend, open_grader

FILES = ("utterances.csv", "words.csv", "weakest-phones.csv")
_JSON_VERSION = 1


@dataclass(frozen=True)
class Score:
    """A shipped grader gives the range that holds the experts' score nine times in ten; a user's, a level."""

    value: float
    low: float | None = None
    high: float | None = None
    level: float | str | None = None


@dataclass(frozen=True)
class WordScore:
    word: str
    status: str  # ok, not spoken, or not in the dictionary
    start: float | None  # seconds
    end: float | None
    scores: dict[str, Score]


@dataclass(frozen=True)
class WeakPhone:
    phone: str
    sounds_like: str
    word: str
    word_index: int
    start: float
    end: float


@dataclass(frozen=True)
class SpeechScore:
    text: str
    text_source: str  # given or recognised
    text_match: bool
    backend: str
    scores: dict[str, Score]  # accuracy, fluency and prosodic, and that of a user's grader
    words: list[WordScore]
    weakest_phones: list[WeakPhone]

    def to_dict(self) -> dict[str, Any]:
        """What `scoremodels score --json` prints."""
        return {"version": _JSON_VERSION, **asdict(self)}


@input_errors()
def score_speech(
    audio: PathLike[str] | str | np.ndarray,
    text: str | None = None,
    *,
    rate: int | None = None,
    backend: str | Path | None = None,
    models: Sequence[str] = (),
    grader: Grader | Path | str | None = None,
    lexicon: Path | str | None = None,
) -> SpeechScore:
    """Score a reading of `text`. `audio` is a file, or samples with their `rate`.

    Without a text, the speech is recognised first. The default back end is neural, if it is installed.
    Raises InputError for a recording that cannot be scored, such as a silent one.
    """
    if not isinstance(text, str):
        text = None if pd.isna(text) else str(text)  # a cell of a table may be empty, or a number
    if isinstance(audio, PathLike | str):
        audio, rate = read_audio(Path(audio)), RATE
    elif rate is None:
        raise InputError("Samples need their rate. Give it, as in rate=16000.")
    own, extra = open_grader(grader), read_lexicon(lexicon) if lexicon else None
    backend = backend or default_backend(own, bool(models))
    extractor = _built_in(backend, tuple(models)) if backend in BUILT_IN else load_backend(backend, models)
    graders = Graders.for_backend(extractor.name, own)
    measured = extractor.measure(audio, text, rate, extra).tables()
    measured = Tables(*(table.set_axis(np.zeros(len(table), int)) for table in measured))
    recording = pd.DataFrame({"id": ["0"], "audio": "", "text": ""})
    utterances, words, phones = graders.score(join_tables(recording, measured, {}, {}, None, extractor.name))
    utterance = _records(utterances)[0]
    names = list(dict.fromkeys([*ASPECTS, *([own.score_name] if own else [])]))
    return SpeechScore(
        utterance["transcript"],
        utterance["text_source"],
        utterance["text_match"] == "yes",
        extractor.name,
        _scores(utterance, names),
        [WordScore(w["word"], w["status"], w["start"], w["end"], _scores(w, names)) for w in _records(words)],
        [
            WeakPhone(p["phone"], p["sounds_like"], p["word"], int(p["word_id"][2:]), p["start"], p["end"])
            for p in _records(phones)
        ],
    )


def write_scores(pieces: Iterator[Tables], graders: Graders, out: Path) -> Counter[str]:
    """Write the three tables, all or none. Counts their rows, `mismatched` texts and `unjudged` ones."""
    counts: Counter[str] = Counter()
    with staged_folder(out, "scores") as staging:
        for tables in map(graders.score, pieces):
            for name, table in zip(FILES, tables, strict=True):
                write_csv(table, staging / name, append=name in counts)
                counts[name] += len(table)
            unscored = tables.utterances.filter(like="machine_").isna().any(axis=1)
            counts["unjudged"] += int((unscored & (tables.utterances["status"] == OK)).sum())
            counts["mismatched"] += int((tables.utterances["text_match"] == "no").sum())
    return counts


@lru_cache(maxsize=2)
def _built_in(name: str, models: tuple[str, ...]) -> Backend:
    return load_backend(name, models)


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _scores(row: dict[str, Any], names: Sequence[str]) -> dict[str, Score]:
    return {
        name: Score(
            row[f"machine_{name}"], *(row.get(f"machine_{name}_{part}") for part in ("low", "high", "level"))
        )
        for name in names
        if row.get(f"machine_{name}") is not None
    }
