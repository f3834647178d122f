"""The sentences on a whole test: one system across its cells, and whether it tells traits apart."""

from collections import Counter
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from experiments.error_rates.rate import Rate, Setting
from scoremodels.analysis.traits import BLUR, Scored, traits_topic
from scoremodels.analysis.whole_test import AcrossCells
from scoremodels.data.cells import CellKey
from scoremodels.data.dataset import Dataset
from scoremodels.data.scale import Scale
from scoremodels.evaluation.agreement import Floats
from scoremodels.evaluation.best import choose
from scoremodels.evaluation.bootstrap import Bootstrap
from scoremodels.options import ReportOptions
from scoremodels.outcome import Outcome, Task

RESPONSES = 6  # a speaker
TRAITS = ("a", "b", "c")
HUMAN_R = 0.6  # between traits
# Each system's correlation with the humans, which is its QWK too, since all scores are standard normal.
SYSTEMS = {"first": 0.7, "second": 0.7, "third": 0.7, "weaker": 0.66}


def rates(setting: Setting) -> Iterator[Rate]:
    yield from _choice(setting)
    for excess in (BLUR, 0.0, 0.3):
        yield from _traits(setting, excess)


def _normal(groups: int, random: np.random.Generator) -> Floats:
    """Half of its variance is the speaker's."""
    lasting = np.repeat(random.standard_normal(groups), RESPONSES)
    return (lasting + random.standard_normal(len(lasting))) / np.sqrt(2)


def _traits_of(groups: int, random: np.random.Generator, r: float) -> list[Floats]:
    common = _normal(groups, random)
    return [np.sqrt(r) * common + np.sqrt(1 - r) * _normal(groups, random) for _ in TRAITS]


def _choice(setting: Setting) -> Iterator[Rate]:
    groups, trials = setting.groups, setting.trials(400)
    rows, counts = np.arange(groups * RESPONSES), Counter[str]()
    for seed in trials:
        random = np.random.default_rng([groups, seed])
        errors = {name: _traits_of(groups, random, 0.8) for name in SYSTEMS}  # a system errs alike on all
        cells: dict[CellKey, Any] = {}
        for place, human in enumerate(_traits_of(groups, random, HUMAN_R)):
            outcomes = []
            for name, r in SYSTEMS.items():
                scores = r * human + np.sqrt(1 - r**2) * errors[name][place]
                outcomes.append(Outcome(Task(name, "all", 0, 0, 0), rows, scores, {"given": scores}))
            ids, speakers = (labels.astype(str).astype(object) for labels in (rows, rows // RESPONSES))
            dataset = Dataset(pd.DataFrame(), human, Scale.parse("-5:5"), ids, speakers)
            cells[CellKey(TRAITS[place])] = SimpleNamespace(
                dataset=dataset, outcomes=outcomes, options=ReportOptions(seed)
            )
        across = AcrossCells(cells)
        choice = choose(across.mean_qwk, np.zeros(len(SYSTEMS)), across.bootstrap.n_blocks)
        truth, pick = np.array([SYSTEMS[key.model] for key in across.keys]), choice.recommended
        mean = across.columns(
            "qwk", across.mean_qwk[[key.model for key in across.keys].index("first")], (-1, 1)
        )
        counts["It is better than every other system"] += choice.kept.sum() == 1
        counts["No other system is better by more than X"] += (
            truth.max() - truth[pick] > choice.regret_high[pick]
        )
        counts["Its mean QWK lies in this interval"] += (
            not mean["qwk_low"] <= SYSTEMS["first"] <= mean["qwk_high"]
        )
    scenario = "simulated: three traits, three equal systems and one 0.04 behind"
    for sentence, times in counts.items():
        yield Rate("recommendation", f"Whole test: {sentence}", scenario, "false", int(times), len(trials))


def _traits(setting: Setting, excess: float) -> Iterator[Rate]:
    groups, trials = setting.groups, setting.trials(400)
    rows, claims = np.arange(groups * RESPONSES), Counter[str]()
    for seed in trials:
        random = np.random.default_rng([groups, seed])
        humans, errors = _traits_of(groups, random, HUMAN_R), _traits_of(groups, random, 1.0)
        others = _traits_of(groups, random, 0.0)
        # A quarter of the machine's variance is the humans', and the rest makes up the correlation wanted.
        shared = HUMAN_R + excess - 0.25 * HUMAN_R
        cells = {
            CellKey(trait): Scored(
                rows.astype(str).astype(object),
                rows,
                human,
                0.5 * human + np.sqrt(shared) * error + np.sqrt(max(0.75 - shared, 0)) * other,
            )
            for trait, human, error, other in zip(TRAITS, humans, errors, others, strict=True)
        }
        bootstrap = Bootstrap(len(rows), rows // RESPONSES, seed)
        claims[traits_topic(cells, bootstrap, "machine").verdicts[0].claim] += 1
    scenario = f"simulated: the machine's traits correlate {excess:g} more than the humans'"
    if excess >= BLUR:
        measure = "found" if excess > BLUR else "false"
        yield Rate("traits", "It blurs the traits", scenario, measure, claims["blurred"], len(trials))
    if excess <= BLUR:
        measure = "found" if excess < BLUR else "false"
        yield Rate("traits", "It tells the traits apart", scenario, measure, claims["apart"], len(trials))
