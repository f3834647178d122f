"""Rankers trained on a few pairs, against full ratings.

No one judged these pairs: each is two training responses drawn at random, and the higher rating wins.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

import scoremodels
from experiments.studies.bench import Bench
from experiments.studies.corpora import Corpus
from experiments.studies.resampling import Agreement, agreement, columns
from experiments.studies.verdicts import MARGIN, Claim

RANKERS = ("ranksvm", "ranknet")
COUNTS = (250, 1000, 4000)
ANCHORS = 100  # rated responses, which put a ranking on the scale


def run(
    bench: Bench, corpus: Corpus, counts: Sequence[int] = COUNTS, anchors: int = ANCHORS, repeats: int = 5
) -> list[Claim]:
    rows, few, many = len(corpus.side("train").table), counts[len(counts) // 2], counts[-1]
    budgets = [(anchors, 0), *((anchors, count) for count in counts), (anchors + few, 0), (rows, 0)]
    found = {
        (model, ratings, pairs): bench.measured(
            trained,
            corpus,
            model=model,
            ratings=ratings,
            pairs=pairs,
            repeats=repeats if ratings < rows else 1,
        )
        for model in RANKERS
        for ratings, pairs in budgets
    }
    bench.write(
        "ours_pairs",
        [
            {
                "corpus": corpus.name,
                "model": model,
                "ratings": ratings,
                "pairs_drawn_from_ratings": pairs,
                **columns("pearson_raw", each.pearson_raw),
                **columns("qwk", each.qwk),
            }
            for (model, ratings, pairs), each in found.items()
        ],
    )

    def claim(text: str, pairs: int, ratings: int, floor: float) -> Claim:
        leads = {
            model: found[model, anchors, pairs].pearson_raw - found[model, ratings, 0].pearson_raw
            for model in RANKERS
        }
        return Claim(text, "Test; pairs drawn from the ratings", corpus.name, "raw r lead", leads, floor)

    return [
        claim(f"Adding {few:,} pairs to {anchors} ratings helps", few, anchors, 0),
        claim(f"{few:,} pairs are as good as {few:,} more ratings", few, anchors + few, -MARGIN),
        claim(f"{many:,} pairs are as good as all {rows:,} ratings", many, rows, -MARGIN),
    ]


def drawn_pairs(ratings: np.ndarray, count: int, random: np.random.Generator) -> pd.DataFrame:
    a = random.integers(len(ratings), size=count)
    b = (a + random.integers(1, len(ratings), size=count)) % len(ratings)
    winner = np.select([ratings[a] > ratings[b], ratings[a] < ratings[b]], ["a", "b"], "tie")
    return pd.DataFrame({"a": a, "b": b, "winner": winner})


def trained(corpus: Corpus, model: str, ratings: int, pairs: int, repeats: int) -> Agreement:
    train, test = corpus.side("train"), corpus.side("test")
    scores, raw = [], []
    for repeat in range(repeats):
        random = np.random.default_rng(repeat)
        rated = np.argsort(random.random(len(train.table))) < ratings
        rows = np.ones_like(rated) if pairs else rated
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about a sample's empty cells
            grader = scoremodels.fit(
                train.features[rows],
                train.table["score"].where(rated)[rows],
                train.table["speaker"][rows],
                model=model,
                rule="rescale",
                scale=corpus.scale,
                pairs=drawn_pairs(train.table["score"].to_numpy(), pairs, random) if pairs else None,
            )
        scores.append(grader.predict(test.features))
        raw.append(grader.predict_raw(test.features))
    return agreement(test.table["score"], test.table["speaker"], scores, raw)
