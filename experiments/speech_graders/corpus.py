"""Features of speechocean762, and of some training recordings paired with simulated wrong texts."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from scorefeatures.corpora.speechocean762 import read_speechocean762
from scorefeatures.extract import Batch
from scoremodels.speech.extraction import measured, write_features

WRONG_TEXTS, WRONG_WORDS = 250, 350


class Part(NamedTuple):
    utterances: pd.DataFrame
    words: pd.DataFrame


def features(data: Path, work: Path, part: str, jobs: int = 1) -> Part:
    """`part` is train, test, or altered: training recordings with another text, or with one word replaced.

    The neural back end's tables hold the HMM's columns too, so one extraction serves both graders.
    """
    out = work / "neural" / part
    if not (out / "words.parquet").exists():
        corpus = read_speechocean762(data / "speechocean762")
        recordings = corpus.recordings[corpus.recordings["split"] == ("test" if part == "test" else "train")]
        ratings = corpus.word_ratings
        if part == "altered":
            recordings, ratings = _altered(recordings, ratings)
        batch = Batch(recordings, "neural", lexicon=corpus.lexicon, word_ratings=ratings)
        with measured(batch, out, jobs) as pieces:
            write_features(pieces, out, wide=True)
    return Part(*(_numeric(pd.read_parquet(out / f"{name}.parquet")) for name in Part._fields))


def _altered(recordings: pd.DataFrame, ratings: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    random = np.random.default_rng(0)
    wrong = recordings.sample(WRONG_TEXTS, random_state=0).assign(change="text")
    wrong["text"] = recordings["text"].drop(wrong.index).sample(WRONG_TEXTS, random_state=1).to_numpy()
    swapped = recordings.drop(wrong.index).sample(WRONG_WORDS, random_state=2).assign(change="word")
    vocabulary, replaced = " ".join(recordings["text"]).split(), []
    for row in swapped.index:
        words = swapped.loc[row, "text"].split()
        position = random.integers(len(words))
        words[position] = random.choice(sorted(set(vocabulary) - {words[position]}))
        swapped.loc[row, "text"] = " ".join(words)
        replaced.append(f"{swapped.loc[row, 'id']}.{position}")
    kept = ratings[ratings["id"].str.rpartition(".")[0].isin(swapped["id"])].drop(columns="word")
    return pd.concat([wrong, swapped]), kept.assign(replaced=kept["id"].isin(replaced).astype(float))


def _numeric(table: pd.DataFrame) -> pd.DataFrame:
    ratings = table.columns[table.columns.str.match("accuracy|fluency|prosodic|age$|replaced")]
    return table.astype(dict.fromkeys(ratings, float))
