"""Chen & Jang (2015), section V-C: ways to combine the scores, and to detect mispronounced words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
from scipy import stats
from sklearn.naive_bayes import GaussianNB

from experiments.studies import figures
from experiments.studies.basic_scores import EXPONENT, SAMPLES, paper_scores, sample_size
from experiments.studies.bench import Bench, bakeoff
from experiments.studies.corpora import MISPRONOUNCED_UNDER, Corpus, Parts
from experiments.studies.resampling import Measures, Statistic, columns, mean, measure, pooled_measures
from experiments.studies.verdicts import Claim, Reported
from scoremodels import Model, Quantizer

BASELINE, PAPER_GCE = "best-feature", "paper-gce"
RANKERS, REGRESSIONS, ORDINAL = ("ranksvm", "listnet"), (PAPER_GCE, "lca", "neural"), ("logit", "probit")
UNITS = "regressor__hidden_layer_sizes"
MODELS = {name: name for name in (BASELINE, "gce", *REGRESSIONS, *ORDINAL, *RANKERS)} | {
    # One mean and one variance for each level and score, and nothing tuned.
    PAPER_GCE: Model(GaussianNB(), cv=False),
    "neural": Model("neural", {"regressor__alpha": 1}, {UNITS: [(1,), (2,), (4,), (8,), (15,)]}),
}
ON_RAW_FEATURES = ("lca", "logit", *RANKERS)
RULES = {name: name for name in ("round", "mode", "rescale", "kappa")} | {"quantize": Quantizer(EXPONENT)}
# The eleven rows of the paper's Table VI.
PAPER = (
    f"{BASELINE}+quantize",
    *(f"{model}+{rule}" for model in REGRESSIONS for rule in ("round", "quantize")),
    *(f"{model}+mode" for model in ORDINAL),
    *(f"{model}+quantize" for model in RANKERS),
)
LISTNET, EARLIER = "listnet+quantize", ("lca+quantize", "neural+quantize")
QUANTIZED, RAW = "quantized", "all"  # the paper's recipe for features, and all as they are
WEIGHTS = (0.5, 0.75, 1.0)


class Combined(NamedTuple):
    measures: Measures
    wilcoxon: pd.DataFrame
    det_curves: pd.DataFrame | None


def run(bench: Bench, words: Sequence[Corpus], written: Sequence[Parts]) -> list[Claim]:
    """`words` are the same words on several scales; the last is drawn."""
    rows, tests, claims = [], {}, []
    for parts in [*([paper_scores(corpus)] for corpus in words), *written]:
        corpus = parts[0]
        found = [bench.measured(combined, part) for part in parts]
        measures = pooled_measures([each.measures for each in found])
        measures |= pooled_measures([bench.measured(on_raw_features, part) for part in parts])
        table = _table(corpus, measures)
        rows.append(table)
        claims += _claims(corpus.name, measures)
        if found[0].det_curves is not None:
            tests[corpus.name] = found[0].wilcoxon
            claims += [*_detection_claims(corpus.name, measures), _smaller_errors(corpus, found[0].wilcoxon)]
        if corpus.name == words[-1].name:
            _draw(bench, found[0].det_curves, table)
    bench.write("2015_combination", pd.concat(rows))
    bench.write("2015_wilcoxon", pd.concat(tests, names=["corpus", None]).reset_index("corpus"))
    return claims


def _on_samples(corpus: Corpus, **options: Any) -> Any:
    return bakeoff(corpus, sizes=sample_size(corpus), repeats=SAMPLES, **options)


def on_raw_features(corpus: Corpus) -> Measures:
    return measure(_on_samples(corpus, models=ON_RAW_FEATURES, rules="round"))


def combined(corpus: Corpus) -> Combined:
    # The paper leaves out hmmPost and postDist, for their log forms.
    corpus = replace(corpus, table=corpus.table.filter(regex="^(?!f_hmmPost_|f_postDist_)"))
    under = corpus.mispronounced_under
    result = _on_samples(corpus, models=MODELS, rules=RULES, select=QUANTIZED, detection_threshold=under)
    return Combined(
        measure(result, under or MISPRONOUNCED_UNDER),
        _wilcoxon(result.predictions.query("repeat == 0"), result.comparisons),
        result.tables["det_curves"] if under else None,
    )


def _wilcoxon(predictions: pd.DataFrame, comparisons: pd.DataFrame) -> pd.DataFrame:
    """The paper tests two systems' levels, word by word. Beside that stand the tests of their errors."""
    system = predictions["model"].astype(str) + "+" + predictions["rule"].astype(str)
    levels = predictions.assign(system=system).pivot(index="id", columns="system", values="score")
    errors = comparisons.query("metric == 'mae' and a in @EARLIER and b == @LISTNET")
    kept = errors[["a", "b", "difference", "low", "high", "wilcoxon_p", "wilcoxon_per_response_p"]]
    on_levels = [stats.wilcoxon(levels[rival], levels[LISTNET]).pvalue for rival in kept["a"]]
    return kept.assign(wilcoxon_on_levels_p=on_levels)


def _table(corpus: Corpus, measures: Measures) -> pd.DataFrame:
    rows = []
    for system, each in measures.items():
        row = {
            "corpus": corpus.name,
            "features": "raw" if system.selection == RAW else QUANTIZED,
            "system": f"{system.model}+{system.rule}",
            "pearson_raw": each.pearson_raw.value,
            **columns("pearson", each.pearson),
            "qwk": each.qwk.value,
            "exact": each.exact.value,
        }
        if corpus.mispronounced_under and system.selection == QUANTIZED:
            row |= {"p_miss": each.p_miss.value, "p_fa": each.p_fa.value}
            row |= {f"merit_{weight:g}": _merit(each.p_miss, each.p_fa, weight).value for weight in WEIGHTS}
        rows.append(row)
    return pd.DataFrame(rows)


def _draw(bench: Bench, curves: pd.DataFrame, table: pd.DataFrame) -> None:
    points = table[(table["features"] == QUANTIZED) & table["system"].isin(PAPER)]
    figures.detection(
        curves[~curves["system"].str.startswith("gce")], points, bench.results / "2015_detection.png"
    )


def _merit(p_miss: Statistic, p_fa: Statistic, weight: float) -> Statistic:
    return p_miss * weight + p_fa * (1 - weight)


def _smaller_errors(corpus: Corpus, tests: pd.DataFrame) -> Claim:
    """Wilcoxon's test has no interval and no direction, so the verdict rests on the mean error."""
    speakers = corpus.side("test").table["speaker"].nunique()
    gaps = {
        f"of {row.a}": Reported(row.difference, row.low, row.high, speakers) for row in tests.itertuples()
    }
    text, paper = "ListNet errs less than the best earlier methods", "Wilcoxon p under 0.05"
    return Claim(text, paper, corpus.name, "mean absolute error above ListNet's", gaps)


def _detection_claims(corpus: str, measures: Measures) -> list[Claim]:
    found = {f"{key.model}+{key.rule}": each for key, each in measures.items() if key.selection == QUANTIZED}
    merit = {system: _merit(each.p_miss, each.p_fa, WEIGHTS[1]) for system, each in found.items()}
    return [
        Claim(
            "The quantizer cuts the misses of LCA and the network",
            "pMiss falls under 20%",
            corpus,
            "fall in pMiss",
            {
                model: found[f"{model}+round"].p_miss - found[f"{model}+quantize"].p_miss
                for model in ("lca", "neural")
            },
        ),
        Claim(
            "ListNet has the best figure of merit",
            "Best of the four leaders where misses weigh most",
            corpus,
            f"its advantage at w = {WEIGHTS[1]}",
            {f"over {rival}": merit[rival] - merit[LISTNET] for rival in (*EARLIER, "ranksvm+quantize")},
        ),
    ]


def _claims(corpus: str, measures: Measures) -> list[Claim]:
    by_name = {(f"{key.model}+{key.rule}", key.selection): each for key, each in measures.items()}

    def at(system: str, metric: str = "pearson", selection: str = QUANTIZED) -> Statistic:
        return getattr(by_name[system, selection], metric)

    def leads(systems: Sequence[str], rivals: Sequence[str], metric: str = "pearson") -> dict[str, Statistic]:
        return {f"{a} over {b}": at(a, metric) - at(b, metric) for a in systems for b in rivals}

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
            "The paper's GCE is behind the best single score",
            "It does not beat rkRatio",
            "r lead",
            leads(baseline, [f"{PAPER_GCE}+round", *quantized(PAPER_GCE)]),
        ),
        (
            "So is our GCE, with shrunken covariances",
            "Not tried",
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
            "Quantized, selected features beat all the raw ones",
            "The paper's recipe; no direct test",
            "raw r lead",
            {
                "mean of four methods": mean(
                    at(f"{model}+round", "pearson_raw") - at(f"{model}+round", "pearson_raw", RAW)
                    for model in ON_RAW_FEATURES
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
            "ListNet beats RankSVM before any rule",
            "Higher raw r",
            "raw r lead",
            leads([listnet], [ranksvm], "pearson_raw"),
        ),
        ("ListNet beats RankSVM with the quantizer", "Higher r", "r lead", leads([listnet], [ranksvm])),
        (
            "ListNet beats RankSVM with our rules",
            "Not tried",
            "r lead",
            {rule: at(f"listnet+{rule}") - at(f"ranksvm+{rule}") for rule in ("rescale", "kappa")},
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
