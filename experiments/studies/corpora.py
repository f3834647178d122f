"""The tables that the studies run on."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

import scoremodels
from experiments.features import DEFAULT_BACKEND, extracted

SIMULATED = "simulated"


@dataclass(frozen=True, eq=False)
class Corpus:
    """`table` has id, speaker, split, score, rater1, rater2 (and any more raters) and the features."""

    name: str
    table: pd.DataFrame
    scale: str

    @property
    def features(self) -> pd.DataFrame:
        return self.table.filter(regex="^f_")

    def side(self, split: str) -> "Corpus":
        return replace(self, table=self.table[self.table["split"] == split].reset_index(drop=True))


def simulated(responses: int = 49_813, features: int = 80, test_share: float = 0.1) -> Corpus:
    """By default the shape of the 2012 paper's test. Speakers are independent, so the last are the test's."""
    table = scoremodels.simulate(responses, features).drop(columns="rater3")
    first_tested = table["speaker"].iloc[round(responses * (1 - test_share))]
    split = (table["speaker"] >= first_tested).map({True: "test", False: "train"})
    return Corpus(SIMULATED, table.assign(split=split), "1:4")


def speechocean(data: Path, work: Path, unit: str, backend: str = DEFAULT_BACKEND) -> Corpus:
    """Accuracy of `sentences` or `words`; the score is the median of five raters."""
    path = extracted(data, work, backend) / {"sentences": "utterances.csv", "words": "words.csv"}[unit]
    table = pd.read_csv(
        path,
        dtype={"id": str, "speaker": str},
        usecols=lambda name: name in ("id", "speaker", "split") or name.startswith(("accuracy", "f_")),
    )
    names = {"accuracy": "score"} | {f"accuracy_r{number}": f"rater{number}" for number in range(1, 6)}
    return Corpus(unit, table.rename(columns=names), "0:10")
