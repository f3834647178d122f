"""Fairness: each subgroup's agreement, its bias at equal ability, and any gap in accuracy."""

from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.acceptance import (
    ABILITY,
    FEW,
    MISSED,
    NO_BASIS,
    TONES,
    acceptance_limits,
    verdict_among,
)
from scoremodels.analysis.cell import Cell, System, once
from scoremodels.analysis.parts import FEWEST_PEOPLE, SMALL, Parts, agreement_by_part, without_the_few
from scoremodels.analysis.study import Analysis, Study
from scoremodels.analysis.wording import joined, number
from scoremodels.analysis.yardstick import hardly_agree
from scoremodels.data.dataset import Dataset
from scoremodels.errors import counted, option
from scoremodels.evaluation.agreement import Floats, ratio, sample_sd, weighted
from scoremodels.evaluation.bias import Ability, Contrasts, bias_interval, bias_p
from scoremodels.evaluation.bootstrap import SAFE_GROUPS, Bootstrap, interval_columns
from scoremodels.evaluation.fairness import clustered_p, regression_measures
from scoremodels.evaluation.parts import Codes
from scoremodels.report.charts import Forest, Guide, forest
from scoremodels.report.sheets import Style
from scoremodels.report.topic import Answer, Figure, Found, Listing, Topic

HIGHER, LOWER, LESS_ACCURATE, NOT_FOUND = "scored higher", "scored lower", "less accurate", "not found"
# The chance that a fair system has any subgroup named, for bias and again for accuracy.
ALPHA = 0.02
# A smaller gap is not named, however sure: in SDs of the human score, and in QWK.
LEAST_BIAS, LEAST_SHORTFALL = 0.10, 0.05
# The p under which a subgroup's lower QWK is not put down to its level or spread of ability.
_BEYOND_ABILITY = 0.05
# Finding no bias is good news if the data rule out one of the first many SDs, and no news past the second.
_REASSURING, _TELLING = 0.25, 1.0
_MOST_NAMED = 4
_REGRESSIONS = ("accuracy", "difference", "conditional")


def find(study: Study) -> Found:
    cell, ranking = study.cell, study.ranking
    if cell.dataset.subgroups is None:
        return Found(unchecked=f"This needs each response's subgroups ({option('subgroups')}).")
    regressions = [
        {"system": system.name, "column": column.name} | _regressions(cell, system, column.parts.part_of)
        for column in _test_columns(cell)
        for system in ranking.featured
        if len(column.parts) > 1
    ]
    table = pd.concat([subgroup_table(cell, system) for system in ranking.detailed], ignore_index=True)
    answer, paragraph = _in_words(cell, ranking.recommended)
    hidden = (
        f"A subgroup of under {FEWEST_PEOPLE} people has no figures, since they would give its scores away."
    )
    notes = {"subgroups": hidden} if (table["groups"] < FEWEST_PEOPLE).any() else {}
    return Found({"subgroups": table, "fairness": pd.DataFrame(regressions)}, answer, [paragraph], notes)


class Column:
    """One column of subgroups, ready to set each against the rest."""

    def __init__(self, name: str, values: np.ndarray, bootstrap: Bootstrap, ability: Ability) -> None:
        self.name, self.parts = name, Parts.of(values, bootstrap.group_of)
        self.contrasts = Contrasts(bootstrap, self.parts.part_of, ability)
        rest = len(values) - self.parts.size
        self.testable = ~self.parts.small & (rest >= SMALL) & (self.contrasts.n_groups >= SAFE_GROUPS)
        # Of two subgroups, each one's gap is the other's.
        self.n_gaps = int(self.testable.any() if len(self.parts) == 2 else self.testable.sum())

    def corrected(self, p: Floats, n_tests: int) -> Floats:
        """Bonferroni's p for each subgroup, or NaN for one that cannot be tested."""
        return np.where(self.testable, np.minimum(p * n_tests, 1), np.nan)

    def gaps(self, name: str, draws: Floats, n_tests: int) -> dict[str, Floats]:
        """From draws of `Contrasts.bias`, the columns of each gap, its interval and its corrected p."""
        found = self.contrasts.estimates(draws)
        columns = interval_columns(name, found.value.mean(axis=0), *bias_interval(found))
        return columns | {f"{name}_p": self.corrected(bias_p(found), n_tests)}


def subgroup_columns(dataset: Dataset, rows: Codes, bootstrap: Bootstrap) -> list[Column]:
    assert dataset.subgroups is not None
    human, ratings = dataset.human[rows], dataset.independent_ratings(rows)
    if ratings is not None and not dataset.reference_raters:  # the score is one more rating
        ratings = np.column_stack([human, ratings])
    ability = Ability.of(human, ratings)
    return [
        Column(str(name), values.to_numpy()[rows], bootstrap, ability)
        for name, values in dataset.subgroups.items()
    ]


@once
def _test_columns(cell: Cell) -> list[Column]:
    return subgroup_columns(cell.dataset, cell.rows, cell.bootstrap)


@once
def subgroup_table(cell: Cell, system: System) -> pd.DataFrame:
    """One system's rows. Each p and verdict allows for all the subgroups of all the columns."""
    columns = _test_columns(cell)
    n_gaps = max(sum(column.n_gaps for column in columns), 1)
    n_testable = max(sum(int(column.testable.sum()) for column in columns), 1)
    table = pd.concat(
        pd.DataFrame(
            {"system": system.name, "column": column.name, "subgroup": column.parts.names}
            | agreement_by_part(cell, system, column.parts)
            | {"verdict": ""}
            | _bias(cell, system, column, n_gaps)
            | _accuracy(cell, system, column, n_testable)
        )
        for column in columns
    ).reset_index(drop=True)
    limit, n_large = acceptance_limits(cell.options.limits)["dsm"], int((~table["small"]).sum())
    customary = np.array([verdict_among(row, "dsm", limit, n_large) for row in table.to_dict("records")])
    # An imperfect machine pulls each subgroup towards the mean, against its gap in ability.
    pulled_in = np.where(table["dsm"] > 0, table["ability_gap_high"] < 0, table["ability_gap_low"] > 0)
    biased_that_way = table["bias_verdict"] == np.where(table["dsm"] > 0, HIGHER, LOWER)
    table["verdict"] = np.where((customary == MISSED) & pulled_in & ~biased_that_way, ABILITY, customary)
    if hardly_agree(cell):
        table[["verdict", "bias_verdict", "accuracy_verdict"]] = NO_BASIS
    # A figure against the rest would give away the scores of a tiny rest.
    against_rest = [
        name
        for name in table.select_dtypes("float")
        if name.startswith(("ability", "bias")) or name.endswith("_rest")
    ]
    smaller_side = np.concatenate([column.contrasts.n_groups for column in columns])
    return without_the_few(without_the_few(table, smaller_side, against_rest), table["groups"])


def _bias(cell: Cell, system: System, column: Column, n_tests: int) -> dict[str, Any]:
    contrasts, sd = column.contrasts, sample_sd(cell.human, cell.bootstrap.weights)
    gaps = column.gaps("bias", ratio(cell.draws(system, contrasts.bias), sd), n_tests)
    bias, p = gaps["bias"], gaps["bias_p"]
    named = (p < ALPHA) & (np.abs(bias) >= LEAST_BIAS)
    return {
        **contrasts.estimates(ratio(contrasts.ability_gap, sd)).columns("ability_gap"),
        **gaps,
        "bias_verdict": np.select([np.isnan(p), ~named, bias > 0], [FEW, NOT_FOUND, HIGHER], LOWER),
    }


def _accuracy(cell: Cell, system: System, column: Column, n_tests: int) -> dict[str, Any]:
    """Ability alone can lower a subgroup's QWK, so its r must fall short too, allowing for its spread."""
    contrasts = column.contrasts

    def rest_rmse(scores: Floats) -> Floats:
        part_of, weights = column.parts.part_of, cell.bootstrap.weights
        squares = np.bincount(part_of, weighted((scores - cell.human) ** 2, weights))
        size = np.bincount(part_of, weights)
        return np.sqrt(ratio(np.maximum(squares.sum() - squares, 0), size.sum() - size))

    qwk = cell.draws(system, lambda scores: contrasts.qwk(cell.human, scores))
    pearson = cell.draws(system, contrasts.correlation)
    p = column.corrected(contrasts.shortfall(qwk).p_below, n_tests)
    own, rest, _ = qwk[..., 0]
    lower = (p < ALPHA) & (rest - own >= LEAST_SHORTFALL)
    beyond_ability = contrasts.shortfall(pearson).p_below < _BEYOND_ABILITY
    return {
        "qwk_rest": rest,
        "rmse_rest": cell.mean(system, rest_rmse),
        "accuracy_p": p,
        "accuracy_verdict": np.select(
            [np.isnan(p), ~lower, beyond_ability], [FEW, NOT_FOUND, LESS_ACCURATE], ABILITY
        ),
    }


def _regressions(cell: Cell, system: System, part_of: Codes) -> dict[str, float]:
    human, bootstrap = cell.human, cell.bootstrap

    def measures(scores: Floats) -> Floats:
        return np.array(list(regression_measures(human, scores, part_of, bootstrap.weights).values()))

    r2, p = cell.mean(system, measures).T
    if bootstrap.n_groups < len(human) or bootstrap.weights is not None:
        repeats = np.array(list(cell.scores(system)))
        p = clustered_p(human, repeats, part_of, bootstrap.block_of, bootstrap.weights)
    names = [f"{name}_{end}" for end in ("r2", "p") for name in _REGRESSIONS]
    return dict(zip(names, [*r2, *p], strict=True))


def _in_words(cell: Cell, system: System) -> tuple[Answer, str]:
    """A subgroup is named only where a verdict is sure."""
    own = labelled(subgroup_table(cell, system))
    tested = own[own["bias_verdict"] != FEW]
    if hardly_agree(cell):
        text = "The raters hardly agree, so fairness cannot be judged against them."
        return Answer("cannot tell", "unsure", "Cannot tell", text), text
    if tested.empty:
        needed = f"{SMALL} responses" + ("" if cell.dataset.groups is None else f" from {SAFE_GROUPS} groups")
        text = f"No subgroup can be judged: that takes varied scores, and {needed} both in it and outside it."
        if small := int(own["small"].sum()):
            text += f" Of {counted(len(own), 'subgroup')}, {small} {_are(small)} too small to tell."
        return Answer("cannot tell", "unsure", "Too few to tell", text), text
    sentences = [_bias_in_words(system.name, own, tested), _accuracy_in_words(tested), _customary(cell, own)]
    if untested := len(own) - len(tested):
        sentences.append(f"{counted(untested, 'more subgroup')} {_are(untested)} too small to tell.")
    if not _test_columns(cell)[0].contrasts.has_true_score:
        sentences.append("Second ratings would tell bias from ability more sharply.")
    return _answer(own, tested), " ".join(filter(None, sentences))


def _are(count: int) -> str:
    return "is" if count == 1 else "are"


def _biased(own: pd.DataFrame) -> pd.DataFrame:
    """Largest first. Of a column's two subgroups, only the one that loses."""
    one_of_two = own.groupby("column")["subgroup"].transform("size") == 2
    named = (own["bias_verdict"] == LOWER) | ((own["bias_verdict"] == HIGHER) & ~one_of_two)
    return own[named].sort_values("bias", key=abs, ascending=False)


def _largest_possible_bias(tested: pd.DataFrame) -> float:
    return float(tested[["bias_low", "bias_high"]].abs().max(axis=None))


def _bias_in_words(name: str, own: pd.DataFrame, tested: pd.DataFrame) -> str:
    biased = _biased(own)
    if biased.empty and _largest_possible_bias(tested) > _TELLING:
        return f"The ratings are too few or too rough to tell any bias in {name} from a gap in ability."
    if biased.empty:
        return (
            f"No bias of {name} is shown in the {counted(len(tested), 'subgroup')} tested. At equal "
            f"ability, the data rule out a bias of over {_largest_possible_bias(tested):.2f} SD, but not a "
            "smaller one."
        )
    gaps = [
        f"{row['label']} {abs(row['bias']):.2f} SD {'higher' if row['bias'] > 0 else 'lower'} (95% interval "
        + " to ".join(f"{end:.2f}" for end in sorted([abs(row["bias_low"]), abs(row["bias_high"])]))
        + ")"
        for row in biased.to_dict("records")
    ]
    return f"Against others of equal ability, {name} scores {joined(gaps, _MOST_NAMED)}."


def _accuracy_in_words(tested: pd.DataFrame) -> str:
    worse = tested[tested["accuracy_verdict"] == LESS_ACCURATE].sort_values("qwk")
    if worse.empty:
        text = "No subgroup is shown to be scored less accurately than the rest."
        if explained := int((tested["accuracy_verdict"] == ABILITY).sum()):
            text += f" QWK is lower in {explained}, which the level or spread of ability there can explain."
        return text
    gaps = [
        f"{row['label']} (QWK {number(row['qwk'])} against {number(row['qwk_rest'])} within the other "
        f"subgroups; RMSE {row['rmse']:.2f} against {row['rmse_rest']:.2f})"
        for row in worse.to_dict("records")
    ]
    return f"It is less accurate for {joined(gaps, _MOST_NAMED)}."


def _customary(cell: Cell, own: pd.DataFrame) -> str:
    limit, sentences = acceptance_limits(cell.options.limits)["dsm"], []
    if len(missed := own[own["verdict"] == MISSED]):
        outside = [f"{row['label']} (DSM {row['dsm']:+.2f})" for row in missed.to_dict("records")]
        sentences.append(f"Outside {limit}: {joined(outside, _MOST_NAMED)}.")
    if explained := int((own["verdict"] == ABILITY).sum()):
        sentences.append(
            f"A gap in ability can explain why {counted(explained, 'subgroup')} {_are(explained)} beyond "
            f"{limit}, since even an unbiased machine pulls scores towards the mean."
        )
    return " ".join(sentences)


def _answer(own: pd.DataFrame, tested: pd.DataFrame) -> Answer:
    biased, worse = _biased(own), own[own["accuracy_verdict"] == LESS_ACCURATE]
    inaccurate = f"It is less accurate for {joined(list(worse['label']), 3)}." if len(worse) else ""
    if len(biased):
        gaps = [
            f"{row['label']} {'higher' if row['bias'] > 0 else 'lower'}" for row in biased.to_dict("records")
        ]
        text = f"It scores {joined(gaps, 3)} than others of equal ability. {inaccurate}"
        return Answer("biased", "bad", "Bias found", text.strip())
    if inaccurate:
        return Answer("unequal accuracy", "bad", "Not equally accurate for all", inaccurate)
    if len(missed := own[own["verdict"] == MISSED]):
        text = (
            f"For {joined(list(missed['label']), 3)}, its scores differ from the humans' by more than the "
            "limit on DSM."
        )
        return Answer("outside limit", "bad", "A subgroup is outside the limit", text)
    if (most := _largest_possible_bias(tested)) > _TELLING:
        text = "No gap in accuracy was found, and the ratings are too rough to tell bias from ability."
        return Answer("cannot tell", "unsure", "Cannot tell", text)
    text = "No subgroup is shown to be scored higher, lower or less accurately than others of equal ability."
    if untested := len(own) - len(tested):
        text += f" {counted(untested, 'subgroup')} {_are(untested)} too small to tell."
    if most <= _REASSURING and not untested:
        return Answer("none found", "good", f"No bias of over {most:.2f} SD", text)
    return Answer("none found", "unsure", f"Cannot rule out a bias of {most:.2f} SD", text)


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(label=table["column"].astype(str) + " = " + table["subgroup"].astype(str))


def _chart(result: Analysis, column: str, measure: str) -> Forest:
    own = labelled(result.own("subgroups")).dropna(subset=column)
    is_named = (own.filter(like="verdict").map(TOPIC.style.tones.get) == "bad").any(axis=1)
    styles = np.where(own["small"], "small", "")
    label = f"{measure} of {result.recommended.name}"
    chart = forest(own, column, own["label"], label, styles, priority=[is_named, own["n"]])
    if column == "qwk":
        return chart._replace(guides=[Guide(result.own("leaderboard")["qwk"].iloc[0], "all responses")])
    band = acceptance_limits(result.options.limits)["dsm"].allowed if column == "dsm" else None
    return chart._replace(band=band)


TOPIC = Topic(
    "fairness",
    "Fairness",
    find,
    "Whether {system} scores a subgroup higher or lower than others of the same ability, or less accurately.",
    "Is it fair?",
    among_cells="Chance alone names a subgroup in up to one cell in twenty.",
    gists={"none found": "No bias is shown, nor ruled out"},
    shows=(
        Figure(
            "bias",
            "Bias of {system}",
            "In SDs of the human score. Right of zero, a subgroup is scored higher than others of the same "
            "ability. A hollow point is a subgroup too small to judge, whose interval may run off the chart.",
            lambda result: _chart(result, "bias", "Bias"),
            "subgroups",
            "bias",
        ),
        Figure(
            "subgroup_agreement",
            "Accuracy of {system}",
            "QWK within each subgroup. It is lower where the members are alike in ability.",
            lambda result: _chart(result, "qwk", "QWK"),
            "subgroups",
        ),
        Listing(
            "subgroup_verdicts",
            "Verdicts on {system}, by subgroup",
            "Each subgroup is set against all other responses. Their QWK is taken within their own "
            "subgroups, so it can be lower than their plain QWK. An interval is for that subgroup alone, "
            "and a verdict allows for how many were checked. Not found does not mean absent: read the "
            "interval.",
            "label n ability_gap! bias bias_verdict qwk! qwk_rest accuracy_verdict",
            per="system",
            source="subgroups",
            rows=labelled,
            places=("page", "panel"),
        ),
        Figure(
            "subgroups",
            "DSM of {system}",
            "The customary measure, which mixes bias with ability. The band is its limit.",
            lambda result: _chart(result, "dsm", "DSM"),
        ),
        Listing(
            "subgroups",
            "Scores from {system}, by subgroup",
            f"Under {SMALL} responses or {SAFE_GROUPS} independent groups are too few for a verdict. An "
            "ability gap is a subgroup outside the limit for DSM whose ability can explain that.",
            "label n groups human_mean machine_mean qwk pearson! rmse dsm verdict",
            per="system",
            rows=labelled,
        ),
        Listing(
            "fairness",
            "Variance that subgroup explains, for {system}",
            "Adjusted R² in squared error (accuracy), in signed error (difference), and in signed error at a "
            "given human score (conditional).",
            per="system",
        ),
    ),
    style=Style(
        {
            "label": "Subgroup",
            "dsm": "DSM",
            "verdict": "Limit for DSM",
            "bias_verdict": "Is it biased?",
            "qwk_rest": "QWK within the other subgroups",
            "accuracy_verdict": "Is it less accurate?",
            **{f"{name}_r2": f"{name.capitalize()} R²" for name in _REGRESSIONS},
        },
        tones=TONES | dict.fromkeys((HIGHER, LOWER, LESS_ACCURATE), "bad"),
    ),
    terms={
        "DSM": "Difference of standardised means: how much higher the machine places a subgroup than "
        "humans do, in SDs. A subgroup of unusually high or low ability has a DSM even under an unbiased "
        "machine."
    },
    meanings={
        "Bias": "How much higher the machine scores a subgroup than others of the same ability, in SDs of "
        "the human score.",
        "Ability gap": "How far a subgroup's human scores lie above the others', in SDs. It is no fault of "
        "the machine.",
        "QWK within the other subgroups": "The QWK of all other responses, each about its own subgroup's "
        "means. Telling subgroups apart would otherwise count for the rest, and not for this subgroup.",
    },
)
