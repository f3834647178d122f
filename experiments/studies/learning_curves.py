"""Chen (2012), section 4: the cumulative logit, linear regression and CART by training size."""

from collections.abc import Sequence
from dataclasses import replace

from experiments.studies import figures
from experiments.studies.bench import Bench
from experiments.studies.corpora import Corpus, Parts
from experiments.studies.resampling import Measures, Statistic, System, columns, sizes_of
from experiments.studies.verdicts import MARGIN, Claim
from scoremodels import TopFeatures

SIZES = (100, 316, 1000, 3162, 10_000, 31_623)
SELECTIONS = ("top20", "top15", "top10", "top5")
CHOSEN_ONCE = "top20-once"  # on all the training rows, as in the paper, and not inside each sample
PLATEAU_SIZE = 1000
# The paper names no rule. Its tree gives a class, and we take its regressions to be rounded.
LOGIT, LINEAR, CART = "logit+round", "linear+round", "cart+mode"
DRAWN = (LOGIT, "logit+mode", "logit+kappa", LINEAR, "linear+kappa", CART)


def run(
    bench: Bench, corpora: Sequence[Parts], file: str, every_selection: bool, repeats: int = 10
) -> list[Claim]:
    """Without `every_selection`, only the top 20: for corpora that have few features to choose from."""
    found = {parts[0].name: _curves(bench, parts, every_selection, repeats) for parts in corpora}
    table = bench.write(
        file,
        [
            {"corpus": name, **system._asdict(), **columns("qwk", each.qwk), "pearson": each.pearson.value}
            for name, measures in found.items()
            for system, each in measures.items()
        ],
    )
    table["system"] = table["model"] + "+" + table["rule"]
    drawn = table[(table["selection"] == SELECTIONS[0]) & table["system"].isin(DRAWN)]
    figures.learning_curves(drawn, DRAWN, bench.results / f"{file}.png")
    return [claim for name, measures in found.items() for claim in _claims(name, measures)]


def _curves(bench: Bench, parts: Parts, every_selection: bool, repeats: int) -> Measures:
    rows = min(len(part.side("train").table) for part in parts)
    sizes = [size for size in SIZES if size < rows] + ["all"] * int(rows < SIZES[-1])
    designs = {name: (parts, name) for name in (SELECTIONS if every_selection else SELECTIONS[:1])}
    if every_selection:
        designs[CHOSEN_ONCE] = ([_top_twenty(part) for part in parts], "all")
    measures: Measures = {}
    for name, (source, selection) in designs.items():
        for models, rules in (("logit,linear", "round,mode,rescale,kappa"), ("cart", "mode")):
            found = bench.compared(
                source, models=models, rules=rules, select=selection, sizes=sizes, repeats=repeats, tune=False
            )
            measures |= {system._replace(selection=name): each for system, each in found.items()}
    return measures


def _top_twenty(corpus: Corpus) -> Corpus:
    train = corpus.side("train")
    features = train.features.fillna(train.features.mean())
    kept = TopFeatures(20).fit(features, train.table["score"]).columns_
    return replace(corpus, table=corpus.table.drop(columns=features.columns.delete(kept)))


def _claims(corpus: str, measures: Measures) -> list[Claim]:
    sizes, top20 = sizes_of(measures), SELECTIONS[0]
    first, last, lead = sizes[0], sizes[-1], f"QWK lead of {LOGIT}"

    def at(system: str, size: int, selection: str = top20, metric: str = "qwk") -> Statistic:
        model, rule = system.split("+")
        return getattr(measures[System(model, rule, selection, size)], metric)

    def leads(
        system: str, rivals: Sequence[str], selections: Sequence[str] = (top20,), metric: str = "qwk"
    ) -> dict[str, Statistic]:
        return {
            f"over {rival} at {size:,} rows" + f", {selection}" * (len(selections) > 1): (
                at(system, size, selection, metric) - at(rival, size, selection, metric)
            )
            for selection in selections
            for size in sizes
            for rival in rivals
        }

    def claim(text: str, paper: str, quantity: str, parts: dict[str, Statistic], floor: float = 0) -> Claim:
        return Claim(text, paper, corpus, quantity, parts, floor)

    def main_claims(selection: str, note: str = "") -> list[Claim]:
        over_cart = {
            f"of {system}": at(system, first, selection) - at(CART, first, selection)
            for system in (LOGIT, LINEAR)
        }
        claims = [
            claim(
                f"The logit leads at every size{note}",
                "Highest QWK at each size",
                lead,
                leads(LOGIT, [LINEAR, CART], [selection]),
            ),
            claim(
                f"CART is worst on little data{note}",
                "Poor, above all on few rows",
                f"QWK lead over {CART} at {first:,} rows",
                over_cart,
            ),
        ]
        if last > 1.5 * PLATEAU_SIZE:
            shortfalls = {
                f"{name} of {system}": at(system, PLATEAU_SIZE, selection, metric)
                - at(system, last, selection, metric)
                for system in (LOGIT, LINEAR)
                for name, metric in (("QWK", "qwk"), ("r", "pearson"))
            }
            text = f"The regressions level off at {PLATEAU_SIZE:,} rows{note}"
            claims.append(
                claim(
                    text,
                    "A plateau in QWK and r",
                    f"{PLATEAU_SIZE:,} rows less {last:,}",
                    shortfalls,
                    -MARGIN,
                )
            )
        return claims

    leading, *on_size = main_claims(top20)
    narrowing = {
        f"to {rival}": at(rival, first) - at(CART, first) - (at(rival, last) - at(CART, last))
        for rival in (LOGIT, LINEAR)
    }
    claims = [
        leading,
        claim(
            "It leads in r too",
            "Consistently the best r",
            f"r lead of {LOGIT}",
            leads(LOGIT, [LINEAR, CART], metric="pearson"),
        ),
        claim(
            "It leads if it uses the mode",
            "The paper does not name its rule",
            "QWK lead of logit+mode",
            leads("logit+mode", [LINEAR, CART]),
        ),
        claim(
            "The lead survives a better rule for linear regression",
            "Not tried",
            lead,
            leads(LOGIT, ["linear+rescale", "linear+kappa"]),
        ),
        claim(
            "The lead survives kappa cuts for both",
            "Not tried",
            "QWK lead of logit+kappa",
            leads("logit+kappa", ["linear+kappa"]),
        ),
        *on_size,
        claim(
            "CART's gap narrows with more data",
            "Smaller on many rows",
            f"its QWK gap at {first:,} rows less that at {last:,}",
            narrowing,
        ),
    ]
    if any(system.selection == CHOSEN_ONCE for system in measures):
        fewer = leads(LOGIT, [LINEAR, CART], SELECTIONS[1:])
        claims.append(claim("It leads with 5, 10 and 15 features", "The same trend as with 20", lead, fewer))
        claims += main_claims(CHOSEN_ONCE, " (features chosen once)")
    return claims
