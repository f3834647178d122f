"""The two speech corpora, laid out as the experiments read them."""

import shutil
from pathlib import Path

import pandas as pd
import soundfile

from experiments.corpora.tables import write_tables
from scorefeatures import read_audio
from scorefeatures.audio import RATE
from scorefeatures.corpora.speechocean762 import read_speechocean762

NATIVE_PER_SPEAKER = 15


def write_native(download: Path, out: Path) -> None:
    """Each speaker's first utterances, as Opus, which is how the figures' copy has them."""
    rows = []
    for transcript in sorted(download.glob("*/*/*.trans.txt")):
        for line in transcript.read_text("utf-8").splitlines():
            name, text = line.split(" ", 1)
            flac = transcript.with_name(f"{name}.flac")
            rows.append((name, name.split("-")[0], f"audio/{name}.opus", text, flac))
    table = pd.DataFrame(rows, columns=["id", "speaker", "audio", "text", "flac"])
    table = table.sort_values("id").groupby("speaker").head(NATIVE_PER_SPEAKER)
    (out / "audio").mkdir(parents=True)
    for flac, audio in zip(table["flac"], table["audio"], strict=True):
        soundfile.write(out / audio, read_audio(flac), RATE, "OPUS", format="OGG")
    table.drop(columns="flac").to_csv(out / "manifest.csv", index=False)


def write_speechocean(wave: Path, corpus: Path, tables: Path) -> None:
    train = read_speechocean762(wave.parent).recordings.query("split == 'train'")
    shutil.copytree(wave.parent, corpus, ignore=shutil.ignore_patterns(".git"))
    # The speech graders are also judged against these, which in a download are the labels themselves.
    (corpus / "resource").mkdir(exist_ok=True)
    train[["id", "accuracy"]].to_csv(corpus / "resource" / "released-train-accuracy.csv", index=False)
    write_tables(corpus.parent, tables)
