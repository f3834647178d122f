"""Read a manifest, and the files that go with it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from scorefeatures import SpeechError, read_lexicon
from scorefeatures.extract import Batch
from scoremodels.data.reader import read_table
from scoremodels.errors import InputError, listing

# Files of these names beside a manifest are used unless others are named.
LEXICON = "extra-words.txt"
WORD_RATINGS = "word-ratings.csv"


@contextmanager
def input_errors() -> Iterator[None]:
    """Report the extractor's refusals as our own. Also a decorator."""
    try:
        yield
    except SpeechError as error:
        raise InputError(str(error)) from None


@dataclass(frozen=True)
class Manifest:
    """A table of recordings. A column that is not named is looked for under its role's name."""

    path: Path
    id: str | None = None
    audio: str | None = None
    text: str | None = None
    audio_dir: Path | None = None
    lexicon: Path | None = None
    word_ratings: Path | None = None
    encoding: str | None = None
    sheet: str | None = None

    @property
    def folder(self) -> Path:
        return self.audio_dir or self.path.parent

    def read(self) -> pd.DataFrame:
        """All cells as text, with the columns `id` and `text`, and `audio` if the table has it."""
        if self.audio_dir and not self.audio_dir.is_dir():
            raise InputError(f"--audio-dir {self.audio_dir} is not a folder. Correct the path.")
        table = read_table(self.path, self.encoding, self.sheet)
        named = {"id": self.id, "audio": self.audio, "text": self.text}
        columns = {role: table.find(name or role) for role, name in named.items() if name or role in table}
        if not columns.keys() & {"id", "audio"}:
            raise InputError(
                f"{table.source} has no column 'id' or 'audio'. Name the column of ids with --id, or that of "
                f"file names with --audio. It has: {listing(table.names, most=20)}."
            )
        columns.setdefault("id", columns.get("audio", ""))
        ids = table.text(columns["id"])
        if (faulty := ((ids == "") | ids.duplicated()).to_numpy(bool)).any():
            raise InputError(
                f"{table.quote(int(faulty.argmax()), columns['id'])} is empty or repeats an earlier id. "
                "Give each recording its own."
            )
        others = table.frame().drop(columns=list(columns.values()))
        others = others.rename(columns={role: f"manifest_{role}" for role in named})
        return pd.DataFrame({"text": ""} | {role: table.text(name) for role, name in columns.items()}).join(
            others
        )

    @input_errors()
    def batch(self, backend: str = "sphinx", models: Sequence[str] = ()) -> tuple[Batch, list[str]]:
        """The checked recordings, and what the user should know before they are measured."""
        recordings = self.read()
        lexicon, ratings = self._beside(self.lexicon, LEXICON), self._beside(self.word_ratings, WORD_RATINGS)
        batch = Batch(
            recordings if "audio" in recordings else recordings.assign(audio=recordings["id"]),
            backend,
            models=models,
            folder=self.folder,
            search=self.audio_dir is not None or "audio" not in recordings,
            lexicon=read_lexicon(lexicon) if lexicon else None,
            word_ratings=read_table(ratings).frame() if ratings else None,
        )
        notes = [f"Using {path}." for path in (lexicon, ratings) if path]
        if untexted := int((recordings["text"] == "").sum()):
            notes.append(
                f"Rows without a text, which will be recognised: {untexted:,}. "
                "If a column holds it, name it with --text."
            )
        if batch.unknown_words:
            notes.append(
                "Words in no dictionary, which will not be scored unless --lexicon gives them: "
                f"{listing((word for word, _ in batch.unknown_words.most_common()), most=50)}."
            )
        if batch.unused_files:
            notes.append(f"Recordings that no row names: {listing(batch.unused_files, most=20)}.")
        return batch, [*map(_printable, notes), *failure_notes(batch.failures)]

    def _beside(self, named: Path | None, name: str) -> Path | None:
        return named or (beside if (beside := self.path.with_name(name)).is_file() else None)


def failure_notes(failures: dict[str, str], most: int = 20) -> list[str]:
    notes = [_printable(f"Cannot measure {name}: {cause}") for name, cause in list(failures.items())[:most]]
    more = len(failures) - most
    return notes + ([f"And {more:,} more: the status column gives each cause."] if more > 0 else [])


def _printable(note: str) -> str:
    """An id or a file's name may hold a terminal's control codes."""
    return "".join(c if c.isprintable() else " " for c in note)
