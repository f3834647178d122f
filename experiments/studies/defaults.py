"""Which rule and which model? Chosen on folds of the training speakers; the test speakers only confirm.

A candidate replaces the incumbent only if its QWK, averaged over the real corpora and the training sizes, is
the highest and its lead has an interval above zero.
"""

from collections.abc import Mapping, Sequence

from experiments.studies import figures
from experiments.studies.bench import Bench, compared
from experiments.studies.corpora import SIMULATED, Corpus
from experiments.studies.nelder_mead import NelderMeadCuts
from experiments.studies.resampling import Measures, Statistic, columns, mean, sizes_of
from experiments.studies.verdicts import MARGIN, Claim
from scoremodels import Quantizer

FOLDS = 3
HELD_OUT, TEST = "training folds", "test"
FIRST_MODEL, FIRST_RULE = "logit", "kappa"  # the incumbents before this study
RULES = {
    "round": "round",
    "rescale": "rescale",
    "quantize": "quantize",
    "kappa": "kappa",
    "quantize-0.85": Quantizer(0.85),
    "nelder-mead": NelderMeadCuts(),
}
BUILT_IN_RULES = ("round", "rescale", "quantize", "kappa")
RULE_MODELS = ("logit", "ridge")
RULE_SIZES = (100, 316, 1000, 3162)
MODELS = [
    "logit",
    "probit",
    "linear",
    "ridge",
    "cart",
    "gce",
    "lca",
    "neural",
    "ranksvm",
    "listnet",
    "boosting",
]
MODEL_REPEATS: dict[int | str, int] = {100: 3, 500: 1, "all": 1}

Found = dict[str, Measures]  # by corpus


def run(
    bench: Bench,
    corpora: Sequence[Corpus],
    repeats: int = 5,
    models: Sequence[str] = MODELS,
    model_repeats: Mapping[int | str, int] = MODEL_REPEATS,
) -> list[Claim]:
    real = [corpus for corpus in corpora if corpus.name != SIMULATED]
    rules = {side: {c.name: _rules(bench, c, side, repeats) for c in corpora} for side in (HELD_OUT, TEST)}
    rule = chosen({name: _overall(rules[HELD_OUT], rule=name) for name in BUILT_IN_RULES}, FIRST_RULE)

    fits = {HELD_OUT: {c.name: _models(bench, c, HELD_OUT, models, model_repeats) for c in real}}
    standing = {name: _overall(fits[HELD_OUT], model=name, rule=rule) for name in models}
    model = chosen(standing, FIRST_MODEL)
    best_rival = max(set(models) - {model}, key=lambda name: standing[name].value)
    finalists = list(dict.fromkeys([model, best_rival, FIRST_MODEL]))
    fits[TEST] = {c.name: _models(bench, c, TEST, finalists, model_repeats) for c in real}

    _write_rules(bench, rules)
    _write_models(bench, fits, model, rule)
    return _rule_claims(rules) + _default_claims(rules, fits, model, rule)


def chosen(candidates: Mapping[str, Statistic], incumbent: str) -> str:
    best = max(candidates, key=lambda name: candidates[name].value)
    return best if (candidates[best] - candidates[incumbent]).interval()[0] > 0 else incumbent


def _design(side: str) -> dict[str, int]:
    return {"folds": FOLDS} if side == HELD_OUT else {}


def _rules(bench: Bench, corpus: Corpus, side: str, repeats: int) -> Measures:
    rows = len(corpus.side("train").table) * (FOLDS - 1) / FOLDS
    sizes = [size for size in RULE_SIZES if size < rows] + ["all"] * (rows < RULE_SIZES[-1])
    return bench.measured(
        compared, corpus, models=RULE_MODELS, rules=RULES, sizes=sizes, repeats=repeats, **_design(side)
    )


def _models(
    bench: Bench, corpus: Corpus, side: str, models: Sequence[str], repeats: Mapping[int | str, int]
) -> Measures:
    measures: Measures = {}
    for size, count in repeats.items():
        measures |= bench.measured(
            compared, corpus, models=models, rules=BUILT_IN_RULES, sizes=size, repeats=count, **_design(side)
        )
    return measures


def average(measures: Measures, metric: str = "qwk", **where: str | int) -> Statistic:
    return mean(
        getattr(each, metric)
        for system, each in measures.items()
        if where.items() <= system._asdict().items()
    )


def _overall(found: Found, **where: str) -> Statistic:
    return mean(average(measures, **where) for name, measures in found.items() if name != SIMULATED)


def _write_rules(bench: Bench, rules: dict[str, Found]) -> None:
    table = bench.write(
        "ours_rules",
        [
            {
                "speakers": side,
                "corpus": corpus,
                "size": size,
                "rule": rule,
                "qwk": (qwk := average(measures, size=size, rule=rule)).value,
                "exact": average(measures, "exact", size=size, rule=rule).value,
                **columns("over_kappa", qwk - average(measures, size=size, rule="kappa")),
            }
            for side, found in rules.items()
            for corpus, measures in found.items()
            for size in sizes_of(measures)
            for rule in RULES
        ],
    )
    figures.rules(table[table["speakers"] == HELD_OUT], bench.results / "ours_rules.png")


def _write_models(bench: Bench, fits: dict[str, Found], model: str, rule: str) -> None:
    bench.write(
        "ours_models",
        [
            {
                "speakers": side,
                "corpus": corpus,
                "size": system.size,
                "model": system.model,
                "rule": rule,
                "qwk": each.qwk.value,
                "pearson_raw": each.pearson_raw.value,
                **columns("over_default", each.qwk - measures[system._replace(model=model)].qwk),
            }
            for side, found in fits.items()
            for corpus, measures in found.items()
            for system, each in measures.items()
            if system.rule == rule
        ],
    )


def _rule_claims(rules: dict[str, Found]) -> list[Claim]:
    rivals = {
        "round": "rounding",
        "rescale": "rescaling",
        "quantize-0.85": "the quantizer at 0.85",
        "quantize": "the tuned quantizer",
        "nelder-mead": "Nelder-Mead thresholds",
    }
    return [
        Claim(
            f"Kappa cuts beat {name} at every size",
            "Training folds",
            corpus,
            "QWK lead",
            {
                f"at {size:,} rows": average(measures, size=size, rule="kappa")
                - average(measures, size=size, rule=rival)
                for size in sizes_of(measures)
            },
        )
        for rival, name in rivals.items()
        for corpus, measures in rules[HELD_OUT].items()
    ]


def _default_claims(rules: dict[str, Found], fits: dict[str, Found], model: str, rule: str) -> list[Claim]:
    claims = []
    for side in (HELD_OUT, TEST):
        rivals = dict.fromkeys(system.model for measures in fits[side].values() for system in measures)
        by_rule = {name: _overall(rules[side], rule=name) for name in RULES}
        by_model = {name: _overall(fits[side], model=name, rule=rule) for name in rivals}
        claims += [
            Claim(
                f"The chosen {kind}, `{choice}`, is as good as any on average",
                side.capitalize(),
                " and ".join(fits[side]),
                "mean QWK lead",
                {f"over {name}": standing[choice] - qwk for name, qwk in standing.items() if name != choice},
                floor=-MARGIN,
            )
            for kind, choice, standing in (("rule", rule, by_rule), ("model", model, by_model))
        ]
        tuning = {"over 0.85": by_rule["quantize"] - by_rule["quantize-0.85"]}
        claims.append(
            Claim(
                "Tuning the quantizer's exponent helps",
                side.capitalize(),
                " and ".join(fits[side]),
                "mean QWK lead",
                tuning,
            )
        )
    return claims
