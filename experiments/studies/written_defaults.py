"""Do the defaults, which were chosen on speech, carry over to writing? Nothing is chosen here."""

from collections.abc import Mapping, Sequence

from experiments.studies.bench import Bench
from experiments.studies.corpora import Parts
from experiments.studies.defaults import BUILT_IN_RULES, MODELS, RULE_MODELS, RULES, average
from experiments.studies.resampling import Measures, columns, sizes_of
from experiments.studies.verdicts import MARGIN, Claim

MODEL, RULE = "logit", "rescale"
MODEL_REPEATS: dict[int | str, int] = {100: 3, "all": 1}


def run(
    bench: Bench,
    corpora: Sequence[Parts],
    repeats: int = 5,
    models: Sequence[str] = MODELS,
    model_repeats: Mapping[int | str, int] = MODEL_REPEATS,
    rule_sizes: Sequence[int | str] = (100, 316, "all"),
) -> list[Claim]:
    rule_rows, model_rows, claims = [], [], []
    for parts in corpora:
        name = parts[0].name
        rules = bench.compared(parts, models=RULE_MODELS, rules=RULES, sizes=rule_sizes, repeats=repeats)
        fits: Measures = {}
        for size, count in model_repeats.items():
            fits |= bench.compared(parts, models=models, rules=RULE, sizes=size, repeats=count)
        rule_rows += _rows(name, rules, "rule", list(RULES), RULE)
        model_rows += _rows(name, fits, "model", models, MODEL)
        claims += _claims(name, rules, fits, models)
    bench.write("ours_written_rules", rule_rows)
    bench.write("ours_written_models", model_rows)
    return claims


def _rows(
    corpus: str, measures: Measures, kind: str, names: Sequence[str], default: str
) -> list[dict[str, str | float]]:
    rows: list[dict[str, str | float]] = []
    for size in sizes_of(measures):
        by_default = average(measures, size=size, **{kind: default})
        for name in names:
            qwk, exact = (average(measures, metric, size=size, **{kind: name}) for metric in ("qwk", "exact"))
            figures = {"qwk": qwk.value, "exact": exact.value, **columns("over_default", qwk - by_default)}
            rows.append({"corpus": corpus, "size": size, kind: name, **figures})
    return rows


def _claims(corpus: str, rules: Measures, fits: Measures, models: Sequence[str]) -> list[Claim]:
    def leads(measures: Measures, kind: str, default: str, names: Sequence[str], size: int) -> dict:
        qwk = {name: average(measures, size=size, **{kind: name}) for name in names}
        return {f"over {name}": qwk[default] - qwk[name] for name in names if name != default}

    claims = []
    for rows, place in (("100 rows", 0), ("all rows", -1)):
        by_rule = leads(rules, "rule", RULE, BUILT_IN_RULES, sizes_of(rules)[place])
        by_model = leads(fits, "model", MODEL, models, sizes_of(fits)[place])
        claims += [
            Claim(
                f"`{RULE}` beats rounding on {rows}",
                "",
                corpus,
                "QWK lead",
                {"over round": by_rule["over round"]},
            ),
            Claim(f"`{RULE}` is as good as any rule on {rows}", "", corpus, "QWK lead", by_rule, -MARGIN),
            Claim(f"`{MODEL}` is as good as any model on {rows}", "", corpus, "QWK lead", by_model, -MARGIN),
        ]
    return claims
