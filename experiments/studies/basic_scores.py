"""Chen & Jang (2015), sections V-A and V-B: each pronunciation score alone, raw and quantized."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from experiments.studies import figures
from experiments.studies.bench import Bench, compared
from experiments.studies.corpora import Corpus
from experiments.studies.resampling import Agreement, Statistic, agreement, columns, mean
from experiments.studies.verdicts import MARGIN, Claim
from scoremodels import Quantizer

SCORES = [
    "hmmLike",
    "hmmLPst",
    "hmmPost",
    "durDist",
    "segClass",
    "likeDist",
    "postDist",
    "lpstDist",
    "rkRatio",
]
CONVERSIONS = ("average", "vowels", "consonants", "weighted")
FEATURES = {pair: "f_{}_{}".format(*pair) for pair in product(SCORES, CONVERSIONS)}
BEST = ("rkRatio", "average")  # in the paper
EXPONENT = 0.85
EXPONENTS = [step / 20 for step in range(21)]
# The quantizer's cuts rest on a few words at rare levels, so one fit would decide a claim by chance.
SAMPLES, SAMPLED_SHARE = 10, 0.8


class Basic(NamedTuple):
    """By score and conversion. `pearson` is of the quantized score."""

    scores: dict[tuple[str, str], Agreement]
    sweep: dict[float, Agreement]


def sample_size(corpus: Corpus) -> int:
    return round(SAMPLED_SHARE * (corpus.table["split"] == "train").sum())


def paper_scores(corpus: Corpus) -> Corpus:
    others = corpus.features.columns.difference(list(FEATURES.values()))
    return replace(corpus, table=corpus.table.drop(columns=others))


def run(bench: Bench, words: Corpus, by_context: Mapping[str, Corpus]) -> list[Claim]:
    """`by_context` has the same words, scored by a biphone and by a monophone model."""
    basic = bench.measured(alone, paper_scores(words))
    contexts = {name: bench.measured(alone, paper_scores(corpus)) for name, corpus in by_context.items()}
    table = bench.write("2015_basic_scores", _score_rows({"sphinx": basic, **contexts}))
    figures.basic_scores(table[table["acoustic_model"] == "sphinx"], bench.results / "2015_basic_scores.png")
    sweep = bench.write("2015_exponent", _sweep_rows(basic))
    figures.exponent(sweep, basic.scores[BEST].pearson_raw.value, bench.results / "2015_exponent.png")
    return _claims(words.name, basic) + _context_claims(bench, by_context, contexts)


def run_five_levels(bench: Bench, words: Corpus) -> list[Claim]:
    basic = bench.measured(alone, paper_scores(words))
    bench.write("2015_basic_scores_five_levels", _score_rows({"sphinx": basic}))
    bench.write("2015_exponent_five_levels", _sweep_rows(basic))
    return _claims(words.name, basic)


def _score_rows(by_acoustic_model: Mapping[str, Basic]) -> list[dict[str, str | float]]:
    return [
        {
            "acoustic_model": name,
            "score": score,
            "conversion": conversion,
            **columns("pearson_raw", each.pearson_raw),
            **columns("pearson_quantized", each.pearson),
        }
        for name, found in by_acoustic_model.items()
        for (score, conversion), each in found.scores.items()
    ]


def _sweep_rows(basic: Basic) -> list[dict[str, float]]:
    return [
        {"exponent": exponent, **columns("pearson", each.pearson), **columns("exact", each.exact)}
        for exponent, each in basic.sweep.items()
    ]


def alone(corpus: Corpus) -> Basic:
    """Cut points come from the training speakers, as does the mean that fills a word with no consonant."""
    train, test = corpus.side("train").table, corpus.side("test").table
    random, human = np.random.default_rng(0), train["score"].to_numpy()
    samples = [random.permutation(len(train))[: sample_size(corpus)] for _ in range(SAMPLES)]

    def quantized(feature: str, exponent: float) -> Agreement:
        seen, unseen = (part[feature].fillna(train[feature].mean()).to_numpy() for part in (train, test))
        # A score that falls as pronunciation improves keeps its negative r, and is turned round to be cut.
        sign = np.sign(np.corrcoef(seen, human)[0, 1])
        rules = [Quantizer(exponent).fit(sign * seen[rows], human[rows], corpus.scale) for rows in samples]
        levels = [rule.predict(sign * unseen) for rule in rules]
        return agreement(test["score"], test["speaker"], levels, [unseen] * SAMPLES)

    return Basic(
        {pair: quantized(feature, EXPONENT) for pair, feature in FEATURES.items()},
        {exponent: quantized(FEATURES[BEST], exponent) for exponent in EXPONENTS},
    )


def _claims(corpus: str, basic: Basic) -> list[Claim]:
    raw = {pair: each.pearson_raw for pair, each in basic.scores.items()}
    cut = {pair: each.pearson for pair, each in basic.scores.items()}
    plain, normalized = basic.sweep[0.0], basic.sweep[EXPONENT]

    def lead(r: Mapping[tuple[str, str], Statistic], a: str, b: str) -> dict[str, Statistic]:
        return {f"{a} over {b}": r[a, "average"] - r[b, "average"]}

    rows = [
        (
            "Averaging is the best conversion",
            "Ahead of the other three",
            "r lead, mean of nine scores",
            {
                f"over {other}": mean(raw[score, "average"] - raw[score, other] for score in SCORES)
                for other in CONVERSIONS[1:]
            },
        ),
        (
            "Posterior and rank scores beat likelihood scores",
            "rkRatio, hmmLPst, hmmPost, lpstDist and segClass are better; hmmLike and likeDist unstable",
            "r lead",
            {
                name: difference
                for good in ("rkRatio", "hmmLPst", "hmmPost", "lpstDist", "segClass")
                for poor in ("hmmLike", "likeDist")
                for name, difference in lead(raw, good, poor).items()
            },
        ),
        (
            "Averaged rkRatio is the best single score",
            "r 0.326, the highest of 36",
            "r lead",
            {"over {} {}".format(*pair): raw[BEST] - r for pair, r in raw.items() if pair != BEST},
        ),
        ("Raw, hmmPost beats its log", "The log is skewed", "r lead", lead(raw, "hmmPost", "hmmLPst")),
        (
            "Quantized, the log forms win",
            "hmmLPst over hmmPost, lpstDist over postDist",
            "r lead",
            lead(cut, "hmmLPst", "hmmPost") | lead(cut, "lpstDist", "postDist"),
        ),
        (
            "Quantizing a score raises its r",
            "Most of the 36 improve",
            "quantized less raw",
            {"mean of 36": mean(cut[pair] - raw[pair] for pair in raw)},
        ),
        (
            "Quantizing raises hmmLPst's r",
            "It gains most",
            "quantized less raw",
            {"averaged": cut["hmmLPst", "average"] - raw["hmmLPst", "average"]},
        ),
        (
            "Class normalization trades exact agreement for r",
            "r rises with the exponent, and the recognition rate falls",
            f"exponent {EXPONENT} against 0",
            {
                "r gained": normalized.pearson - plain.pearson,
                "agreement lost": plain.exact - normalized.exact,
            },
        ),
    ]
    peak = Claim(
        f"The exponent {EXPONENT} is as good as any",
        "r peaks at 0.85 and 0.9",
        corpus,
        "r lead",
        {
            f"over {exponent}": normalized.pearson - each.pearson
            for exponent, each in basic.sweep.items()
            if exponent != EXPONENT
        },
        floor=-MARGIN,
    )
    return [*(Claim(text, paper, corpus, quantity, parts) for text, paper, quantity, parts in rows), peak]


def _context_claims(bench: Bench, corpora: Mapping[str, Corpus], found: Mapping[str, Basic]) -> list[Claim]:
    single, combined = {}, {}
    for name, corpus in corpora.items():
        single[name] = mean(found[name].scores[score, "average"].pearson_raw for score in SCORES)
        (fit,) = bench.measured(compared, paper_scores(corpus), models="linear", rules="round").values()
        combined[name] = fit.pearson_raw
    return [
        Claim(text, paper, corpora["biphone"].name, "r lead", {name: r["biphone"] - r["monophone"]})
        for text, paper, name, r in (
            ("Biphones beat monophones", "Slightly better", "mean of nine averaged scores", single),
            ("Biphones win when the scores are combined", "Not tried", "least squares on all 36", combined),
        )
    ]
