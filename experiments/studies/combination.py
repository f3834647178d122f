"""Chen & Jang (2015), section V-C: ways to combine the scores, and to detect mispronounced words."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from experiments.studies import figures
from experiments.studies.basic_scores import EXPONENT, paper_scores
from experiments.studies.bench import Bench, bakeoff
from experiments.studies.corpora import Corpus
from experiments.studies.resampling import MISPRONOUNCED_UNDER, Measures, Statistic, columns, mean, measure
from experiments.studies.verdicts import Claim, Reported
from scoremodels import Quantizer

BASELINE = "best-feature"
RANKERS, REGRESSIONS, ORDINAL = ("ranksvm", "listnet"), ("gce", "lca", "neural"), ("logit", "probit")
MODELS = (BASELINE, *REGRESSIONS, *ORDINAL, *RANKERS)
RULES = {"round": "round", "mode": "mode", "quantize": Quantizer(EXPONENT), "kappa": "kappa"}
# The eleven rows of the paper's Table VI.
PAPER = (
    f"{BASELINE}+quantize",
    *(f"{model}+{rule}" for model in REGRESSIONS for rule in ("round", "quantize")),
    *(f"{model}+mode" for model in ORDINAL),
    *(f"{model}+quantize" for model in RANKERS),
)
QUANTIZED, RAW = "quantized", "all"  # the paper's recipe for features, and all 36 as they are
WEIGHTS = (0.5, 0.75, 1.0)


class Combined(NamedTuple):
    measures: Measures
    comparisons: pd.DataFrame
    det_curves: pd.DataFrame


def run(bench: Bench, words: Corpus) -> list[Claim]:
    corpus = paper_scores(words)
    found = {name: bench.measured(combined, corpus, selection=name) for name in (QUANTIZED, RAW)}
    measures = found[QUANTIZED].measures | found[RAW].measures
    table = bench.write(
        "2015_combination",
        [
            {
                "features": "raw" if system.selection == RAW else QUANTIZED,
                "system": f"{system.model}+{system.rule}",
                "pearson_raw": each.pearson_raw.value,
                **columns("pearson", each.pearson),
                **{name: getattr(each, name).value for name in ("qwk", "exact", "p_miss", "p_fa")},
                **{f"merit_{weight:g}": _merit(each.p_miss, each.p_fa, weight).value for weight in WEIGHTS},
            }
            for system, each in measures.items()
        ],
    )
    points = table[(table["features"] == QUANTIZED) & table["system"].isin(PAPER)]
    figures.detection(found[QUANTIZED].det_curves, points, bench.results / "2015_detection.png")
    tests = found[QUANTIZED].comparisons.query("metric == 'mae' and a in @PAPER and b in @PAPER")
    bench.write("2015_wilcoxon", tests.drop(columns=["selection", "size"]))
    return [*_claims(words.name, measures), _smaller_errors(corpus, tests)]


def combined(corpus: Corpus, selection: str) -> Combined:
    result = bakeoff(
        corpus, models=MODELS, rules=RULES, select=selection, detection_threshold=MISPRONOUNCED_UNDER
    )
    return Combined(measure(result), result.comparisons, result.tables["det_curves"])


def _merit(p_miss: Statistic, p_fa: Statistic, weight: float) -> Statistic:
    return p_miss * weight + p_fa * (1 - weight)


def _smaller_errors(corpus: Corpus, tests: pd.DataFrame) -> Claim:
    """Wilcoxon's test has no interval, so the verdict rests on the mean of the errors that it ranks."""
    pairs, speakers = tests.set_index(["a", "b"]), corpus.side("test").table["speaker"].nunique()
    gaps = {
        f"of {rival}": Reported._make(
            [*pairs.loc[(rival, "listnet+quantize"), ["difference", "low", "high"]], speakers]
        )
        for rival in ("lca+quantize", "neural+quantize")
    }
    text, paper = "ListNet errs less than the best earlier methods", "Wilcoxon p under 0.05"
    return Claim(text, paper, corpus.name, "mean absolute error above ListNet's", gaps)


def _claims(corpus: str, measures: Measures) -> list[Claim]:
    by_name = {(f"{key.model}+{key.rule}", key.selection): each for key, each in measures.items()}

    def at(system: str, metric: str = "pearson", selection: str = QUANTIZED) -> Statistic:
        return getattr(by_name[system, selection], metric)

    def leads(systems: Sequence[str], rivals: Sequence[str], metric: str = "pearson") -> dict[str, Statistic]:
        return {f"{a} over {b}": at(a, metric) - at(b, metric) for a in systems for b in rivals}

    def merit(system: str, weight: float) -> Statistic:
        return _merit(at(system, "p_miss"), at(system, "p_fa"), weight)

    def quantized(*models: str) -> list[str]:
        return [f"{model}+quantize" for model in models]

    rankers, modes, baseline = quantized(*RANKERS), [f"{model}+mode" for model in ORDINAL], [PAPER[0]]
    ranksvm, listnet = rankers
    rows = [
        (
            "Combining beats the best single score",
            "For LCA, the network and both rankers",
            "r lead",
            leads(quantized("lca", "neural", *RANKERS), baseline),
        ),
        (
            "GCE is behind the best single score",
            "It does not beat rkRatio",
            "r lead",
            leads(baseline, ["gce+round", "gce+quantize"]),
        ),
        (
            "The quantizer raises r for LCA and the network",
            "Higher r than rounding",
            "r over rounding",
            {model: at(f"{model}+quantize") - at(f"{model}+round") for model in ("lca", "neural")},
        ),
        (
            "The quantizer cuts their misses",
            "pMiss falls under 20%",
            "fall in pMiss",
            {
                model: at(f"{model}+round", "p_miss") - at(f"{model}+quantize", "p_miss")
                for model in ("lca", "neural")
            },
        ),
        (
            "Quantized, selected features beat all 36 raw ones",
            "The paper's recipe; no direct test",
            "raw r lead",
            {
                "mean of seven methods": mean(
                    at(system, "pearson_raw") - at(system, "pearson_raw", RAW)
                    for system in quantized(*MODELS[1:])
                )
            },
        ),
        (
            "The rankers are best",
            "Highest r of eleven systems",
            "r lead",
            leads(rankers, [system for system in PAPER if system not in rankers]),
        ),
        (
            "The rankers are best before any rule",
            "Highest raw r",
            "raw r lead",
            leads(rankers, quantized(BASELINE, *REGRESSIONS), "pearson_raw"),
        ),
        (
            "ListNet beats RankSVM",
            "In raw and in quantized r",
            "ListNet's lead",
            {
                name: at(listnet, metric) - at(ranksvm, metric)
                for name, metric in (("raw r", "pearson_raw"), ("r", "pearson"))
            },
        ),
        (
            "ListNet has the best figure of merit",
            "Best of the four leaders where misses weigh most",
            f"its advantage at w = {WEIGHTS[1]}",
            {
                f"over {rival}": merit(rival, WEIGHTS[1]) - merit(listnet, WEIGHTS[1])
                for rival in quantized("lca", "neural", "ranksvm")
            },
        ),
        (
            "The ordered logit and probit, by the mode, are worst",
            "Lowest r of eleven systems",
            "r lead",
            leads([system for system in PAPER if system not in modes], modes),
        ),
        (
            "The mode is what holds them back",
            "Blames pointwise learning",
            "r of the same fit, quantized less mode",
            {model: at(f"{model}+quantize") - at(f"{model}+mode") for model in ORDINAL},
        ),
        (
            "With the same rule, the rankers still beat the logit",
            "Implied; not tried",
            "r lead",
            leads(rankers, quantized("logit")),
        ),
    ]
    return [Claim(text, paper, corpus, quantity, parts) for text, paper, quantity, parts in rows]
