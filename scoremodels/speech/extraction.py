"""Run the batch job into a folder, and write a public corpus's manifest."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from scorefeatures import Tables
from scorefeatures.cache import open_cache
from scorefeatures.corpora.speechocean762 import read_speechocean762
from scorefeatures.extract import Batch
from scorefeatures.textgrid import textgrids
from scoremodels.errors import InputError, suggestion
from scoremodels.files import locked_folder, refuse_clash, staged_folder, write_csv
from scoremodels.fitting.workers import worker_pool
from scoremodels.speech.manifest import LEXICON, WORD_RATINGS, Manifest, input_errors

CORPORA = {"speechocean762": read_speechocean762}
_CACHE = ".measured.sqlite"


@contextmanager
def measured(
    batch: Batch,
    out: Path,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Iterator[Iterator[Tables]]:
    """Measure what earlier runs into `out` have not, and yield the tables in pieces."""
    with input_errors(), locked_folder(out), open_cache(out / _CACHE) as store:
        with worker_pool(jobs, scheduler):
            batch.run(store, progress)
        yield batch.tables(store)


def check_inputs_kept(manifest: Manifest, out: Path) -> None:
    """Refuse an output folder in which a table of ours would replace one of the user's."""
    refuse_clash(out, "features", [f"{name}.csv" for name in Tables._fields])
    for path in filter(None, (manifest.path, manifest.word_ratings)):
        ours = path.stem.lower() in Tables._fields and path.suffix.lower() in {".csv", ".parquet"}
        if ours and path.resolve().parent == out.resolve():
            raise InputError(f"The features would replace {path}. Choose another --out.")


def write_features(
    pieces: Iterator[Tables], out: Path, wide: bool = False, grids: bool = False
) -> Counter[str]:
    """Write the three tables, all or none. Counts each file's rows, and the `mismatched` texts."""
    counts: Counter[str] = Counter()
    suffix = ".parquet" if wide else ".csv"
    names = f"utterances{suffix}", f"words{suffix}", "phones.csv"
    with staged_folder(out, "features") as staging, ExitStack() as stack:
        writers = [stack.enter_context(_appender(staging / name)) for name in names]
        for tables in pieces:
            for name, write, table in zip(names, writers, tables, strict=True):
                write(table)
                counts[name] += len(table)
            counts["mismatched"] += int((tables.utterances["text_match"] == "no").sum())
            for name, grid in textgrids(tables) if grids else ():
                (staging / "textgrids").mkdir(exist_ok=True)
                # An id may hold a slash, or anything else that a file name cannot.
                safe = "".join(c if c.isalnum() else quote(c, safe=" ") for c in name)
                (staging / "textgrids" / f"{safe}.TextGrid").write_text(grid, "utf-8")
    return counts


@contextmanager
def _appender(path: Path) -> Iterator[Callable[[pd.DataFrame], None]]:
    writer: pq.ParquetWriter | None = None

    def append(table: pd.DataFrame) -> None:
        nonlocal writer
        if path.suffix == ".csv":
            write_csv(table, path, append=path.exists())
            return
        text = dict.fromkeys(table.select_dtypes(exclude="floating"), "string")
        piece = pa.Table.from_pandas(table.astype(text), preserve_index=False).replace_schema_metadata()
        writer = writer or pq.ParquetWriter(
            path, piece.schema, use_dictionary=list(text), write_statistics=False
        )
        writer.write_table(piece)

    try:
        yield append
    finally:
        if writer:
            writer.close()


@input_errors()
def write_corpus(name: str, folder: Path, out: Path) -> tuple[int, int]:
    """Write a corpus's manifest, word ratings and extra words. Counts the recordings and words."""
    if name not in CORPORA:
        raise InputError(f"There is no reader for the corpus '{name}'. {suggestion(name, CORPORA)}")
    corpus = CORPORA[name](folder)
    with staged_folder(out, "corpus") as staging:
        write_csv(corpus.recordings, staging / "manifest.csv")
        write_csv(corpus.word_ratings, staging / WORD_RATINGS)
        entries = (
            f"{word} {' '.join(way)}\n" for word, ways in sorted(corpus.lexicon.items()) for way in ways
        )
        (staging / LEXICON).write_text("".join(entries), "utf-8")
    return len(corpus.recordings), len(corpus.word_ratings)
