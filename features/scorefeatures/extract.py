"""The batch job: a table of recordings in, three tables of features out."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import joblib
import pandas as pd
from threadpoolctl import ThreadpoolController

from scorefeatures.audio import check_audio, read_audio
from scorefeatures.backend import Backend
from scorefeatures.backend_files import BUILT_IN, load_backend
from scorefeatures.cache import CACHE_VERSION, Cache, open_cache, pack, unpack
from scorefeatures.errors import SpeechError
from scorefeatures.lexicon import Lexicon
from scorefeatures.manifest import match_files
from scorefeatures.rows import Tables
from scorefeatures.tables import join_tables
from scorefeatures.text import split_words

_CHUNK_BYTES = 24 << 20
_CHUNK_ROWS = 500


class _Task(NamedTuple):
    id: str
    path: Path
    text: str
    lexicon: Lexicon  # the user's entries that this recording may need


class Batch:
    """Recordings checked and ready to measure. See `extract` for the arguments."""

    def __init__(
        self,
        recordings: pd.DataFrame,
        backend: str | Path = "sphinx",
        *,
        models: Sequence[str] = (),
        folder: Path | str = ".",
        search: bool = False,
        lexicon: Lexicon | None = None,
        word_ratings: pd.DataFrame | None = None,
    ) -> None:
        self.recordings = _checked(recordings)
        self.backend = load_backend(backend, models)
        # Workers may have another working folder.
        self._source = (backend if backend in BUILT_IN else Path(backend).absolute(), tuple(models))
        self.failures: dict[str, str] = {}  # id to cause
        self.unknown_words: Counter[str] = Counter()
        self.reused = 0
        self._words: dict[str, list[str]] = {}
        self._tasks: list[_Task] = []
        lexicon = lexicon or {}
        matches = match_files(self.recordings["audio"].tolist(), Path(folder), search)
        self.unused_files = matches.unused
        for row, (name, text) in enumerate(zip(self.recordings["id"], self.recordings["text"], strict=True)):
            try:
                words = self.backend.words(text, lexicon) if text else []
                self._words[name] = [word.text for word in words]
                self.unknown_words.update(word.text for word in words if not word.pronunciations)
                if (path := matches.paths[row]) is None:
                    raise SpeechError(matches.faults[row])
                check_audio(path)
                needed = {word: lexicon[word] for word in self._words[name] if word in lexicon}
                self._tasks.append(_Task(name, path.absolute(), text, needed if text else lexicon))
            except SpeechError as error:
                self.failures[name] = str(error)
        self._word_ratings = None if word_ratings is None else self._checked_ratings(word_ratings)

    def run(self, store: Cache, progress: Callable[[int, int], object] = lambda done, total: None) -> None:
        """Measure what `store` lacks, with the workers of `joblib.parallel_config`."""
        keys = {task.id: self._key(task) for task in self._tasks}
        waiting = [task for task in self._tasks if not store.has(task.id, keys[task.id])]
        self.reused = len(self._tasks) - len(waiting)
        done = len(self.recordings) - len(waiting)
        progress(done, len(self.recordings))
        _loaded[self.backend.name] = self.backend
        try:
            calls = (joblib.delayed(_measure)(self._source, self.backend.name, task) for task in waiting)
            for name, result in joblib.Parallel(return_as="generator_unordered", batch_size=4)(calls):
                if isinstance(result, bytes):
                    store.put(name, keys[name], result)
                else:
                    self.failures[name] = result
                progress(done := done + 1, len(self.recordings))
        finally:
            _loaded.clear()
        store.commit()

    def tables(self, store: Cache) -> Iterator[Tables]:
        """After `run`, the tables in pieces of bounded size, in the recordings' order."""
        names = self.recordings["id"].tolist()
        if len(self.failures) == len(names):
            causes = "".join(f"\n  {name}: {self.failures[name]}" for name in names[:5])
            raise SpeechError(f"No recording could be measured.{causes}")
        # A piece in which all failed still needs every column.
        example = store.get(next(name for name in names if name not in self.failures))
        start, size, packed = 0, 0, []
        for stop, name in enumerate(names, 1):
            if name not in self.failures:
                packed.append(store.get(name))
                size += len(packed[-1])
            if size > _CHUNK_BYTES or stop - start == _CHUNK_ROWS or stop == len(names):
                measured = unpack(packed) if packed else Tables(*(table[:0] for table in unpack([example])))
                recordings = self.recordings[start:stop]
                yield join_tables(
                    recordings, measured, self.failures, self._words, self._word_ratings, self.backend.name
                )
                start, size, packed = stop, 0, []

    def _key(self, task: _Task) -> str:
        try:
            with task.path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            content = ""  # the worker will name the cause
        made_from = [CACHE_VERSION, self.backend.name, content, task.text, dict(task.lexicon)]
        return hashlib.sha256(json.dumps(made_from).encode()).hexdigest()

    def _checked_ratings(self, ratings: pd.DataFrame) -> pd.DataFrame:
        if "id" not in ratings or ratings["id"].duplicated().any():
            raise SpeechError(
                "Word ratings need an 'id' column, like 0001.0, with each word once. Correct them."
            )
        for word_id, rated in zip(ratings["id"], ratings["word"], strict=True) if "word" in ratings else []:
            name, _, position = str(word_id).rpartition(".")
            if words := self._words.get(name):
                found = words[int(position) :][:1] if position.isdecimal() else []
                if found != split_words(str(rated)):
                    raise SpeechError(
                        f"The word ratings give '{rated}' for {word_id}, but the text has "
                        f"{found[0] if found else 'no word'} there. Number the words of the text from 0."
                    )
        return ratings.drop(columns="word", errors="ignore").set_index("id")


def extract(
    recordings: pd.DataFrame,
    backend: str | Path = "sphinx",
    *,
    models: Sequence[str] = (),
    folder: Path | str = ".",
    search: bool = False,
    lexicon: Lexicon | None = None,
    word_ratings: pd.DataFrame | None = None,
) -> Tables:
    """Features of every recording, as tables of utterances, words and phones.

    `recordings` has `id`, `audio` (relative to `folder`, or with `search` anywhere under it) and perhaps
    `text`. Its other columns are carried through, as are those of `word_ratings`, whose `id` names words.
    """
    batch = Batch(
        recordings,
        backend,
        models=models,
        folder=folder,
        search=search,
        lexicon=lexicon,
        word_ratings=word_ratings,
    )
    with open_cache() as store:
        batch.run(store)
        return Tables(
            *(pd.concat(parts, ignore_index=True) for parts in zip(*batch.tables(store), strict=True))
        )


def _checked(recordings: pd.DataFrame) -> pd.DataFrame:
    if not {"id", "audio"} <= set(recordings.columns) or recordings.empty:
        raise SpeechError("The recordings need the columns 'id' and 'audio', and at least one row.")
    table = recordings.reset_index(drop=True).assign(text=lambda rows: rows.get("text", ""))
    for name in ("id", "audio", "text"):
        table[name] = ["" if pd.isna(cell) else str(cell).strip() for cell in table[name]]
    if (faulty := table["id"].duplicated() | (table["id"] == "")).any():
        raise SpeechError(
            f"The id '{table['id'][faulty].iloc[0]}' is empty or repeated. Give each row its own."
        )
    return table


# The back end in use, so that a process loads it once and not for each recording.
_loaded: dict[str, Backend] = {}
_threads = cache(ThreadpoolController)


def _measure(source: tuple[str | Path, Sequence[str]], name: str, task: _Task) -> tuple[str, bytes | str]:
    """The recording's packed rows, or the cause of its failure."""
    if (backend := _loaded.get(name)) is None:
        _loaded.clear()
        backend = _loaded[name] = load_backend(*source)
    if backend.name != name:
        _loaded.clear()
        raise SpeechError(f"A worker has the back end {backend.name}, not {name}. Give all the same files.")
    try:
        # Threads would change the order of sums, and so the last digits.
        with _threads().limit(limits=1, user_api="blas"):
            return task.id, pack(backend.measure(read_audio(task.path), task.text, lexicon=task.lexicon))
    except SpeechError as error:
        return task.id, str(error)
    except Exception as error:  # one recording must not cost the others
        return task.id, f"Unexpected {type(error).__name__}: {error}"
