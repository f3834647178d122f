"""Corpora as populations: a test set is drawn from a pool of groups, whose own figures are the truth."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import scoremodels
from scoremodels.data.dataset import Dataset
from scoremodels.data.scale import Scale
from scoremodels.evaluation.agreement import Floats

Rows = NDArray[np.intp]
REAL = ("utterances", "words", "asap", "ellipse", "cefr")
# Where a corpus names no speaker, this many responses make a group.
GROUP_SIZE = 20


@dataclass(frozen=True, eq=False)
class Pool:
    """Responses to draw test sets from."""

    human: Floats
    group_of: Rows
    scale: Scale

    def draw(self, groups: int, random: np.random.Generator) -> tuple[Dataset, Rows]:
        """A test set of groups drawn with replacement, and the pool's row behind each of its rows."""
        order = np.argsort(self.group_of, kind="stable")
        members = np.split(order, np.cumsum(np.bincount(self.group_of))[:-1])
        taken = [members[group] for group in random.integers(len(members), size=groups)]
        rows = np.concatenate(taken)
        speaker = np.repeat(np.arange(groups), [len(group) for group in taken])
        return scored(self.human[rows], speaker, self.scale), rows


def scored(human: Floats, speaker: Rows, scale: Scale) -> Dataset:
    """Test responses that need no checks and no features."""
    features, ids = pd.DataFrame(index=range(len(human))), np.arange(len(human)).astype(object)
    return Dataset(features, human, scale, ids, speaker.astype(object), group_name="speaker")


@dataclass(frozen=True, eq=False)
class Corpus:
    train_features: Floats
    train_human: Floats
    test_features: Floats
    pool: Pool


def corpus(name: str, data: Path) -> Corpus:
    table, score = _table(name, data)
    features = table.filter(regex="^f_")
    is_test, human = (table["split"] == "test").to_numpy(), table[score].to_numpy(float)
    filled = features.fillna(features[~is_test].median()).to_numpy(float)
    if "speaker" in table:
        group_of = pd.factorize(table["speaker"][is_test])[0]
    else:
        group_of = np.random.default_rng(0).permutation(is_test.sum()) // GROUP_SIZE
    pool = Pool(human[is_test], group_of, Scale(np.unique(human)))
    return Corpus(filled[~is_test], human[~is_test], filled[is_test], pool)


def _table(name: str, data: Path) -> tuple[pd.DataFrame, str]:
    if name == "simulated":
        table = scoremodels.simulate(46_000)
        tested = table["speaker"] >= table["speaker"].iloc[40_000]
        return table.assign(split=np.where(tested, "test", "train")), "score"
    if name in ("utterances", "words"):
        return pd.read_csv(data / "tables" / f"{name}.csv"), "accuracy"
    table = pd.read_csv(data / "assessments" / f"{name}.csv")
    if name == "asap":
        table = table[table["prompt"] == table["prompt"].iloc[0]]
    return table, {"asap": "score", "ellipse": "overall", "cefr": "rater1"}[name]
