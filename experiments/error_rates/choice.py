"""The sentences that choose a system and say how well it agrees."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import scoremodels
from experiments.calibration import RESPONSES, level, noise
from experiments.error_rates.page import means_file
from experiments.error_rates.populations import Pool, scored
from experiments.error_rates.rate import Rate, Setting
from experiments.error_rates.tally import Tally
from scoremodels.analysis.adequacy import adequacy_topic
from scoremodels.analysis.choice import choice_topic, recommendation, recommendation_verdict
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.limits import limits_topic
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Kind, Topic
from scoremodels.data.scale import Scale
from scoremodels.evaluation.agreement import Floats, Moments
from scoremodels.evaluation.best import NEGLIGIBLE
from scoremodels.options import ReportOptions
from scoremodels.outcome import Outcome, Task

KIND: Kind = "recommendation"
FAR_BEHIND = 0.03
FOLLOW_UPS = 60  # trials that go on to test on the number of groups that was asked for


class Field(NamedTuple):
    """Systems' scores on a pool, by model and rule, and their true QWK by name."""

    pool: Pool
    scores: dict[str, dict[str, Floats]]
    truth: pd.Series

    def test(self, groups: int, seed: int, limit: float = 0.7) -> Leaderboard:
        dataset, rows = self.pool.draw(groups, np.random.default_rng([groups, seed]))
        outcomes = []
        for model, by_rule in self.scores.items():
            scores = {rule: values[rows] for rule, values in by_rule.items()}
            task = Task(model, "all", 1, 0, 0)
            outcomes.append(Outcome(task, np.arange(len(rows)), scores["rescale"], scores))
        return Leaderboard(Study(dataset, outcomes, ReportOptions(seed, limits={"qwk": limit})))


def rates(setting: Setting) -> Iterator[Rate]:
    yield from _real_systems(setting)
    yield from _equal_systems(setting)
    yield from _useless_systems(setting)
    yield from _at_the_limit(setting)


@cache
def utterances(data: Path, work: Path) -> Field:
    """The default bake-off's 40 systems on the test speakers."""
    file = work / "utterances-predictions.parquet"
    if not file.exists():
        table = pd.read_csv(data / "tables" / "utterances.csv", dtype={"id": str, "speaker": str})
        features, human = table.filter(regex="^f_"), table["accuracy"]
        result = scoremodels.bakeoff(features, human, table["speaker"], ids=table["id"], split=table["split"])
        result.predictions.to_parquet(file)
    long = pd.read_parquet(file).astype(dict.fromkeys(["model", "rule", "group", "id"], str))
    wide = long.pivot(index=["group", "id", "human"], columns=["model", "rule"], values="score")
    responses = wide.index.to_frame()
    pool = Pool(responses["human"].to_numpy(float), pd.factorize(responses["group"])[0], Scale.parse("0:10"))
    scores = {
        model: {rule: column.to_numpy(float) for rule, column in wide[model].items()}
        for model in wide.columns.unique("model")
    }
    truth = {f"{model}+{rule}": float(Moments.of(pool.human, wide[model, rule]).qwk) for model, rule in wide}
    return Field(pool, scores, pd.Series(truth))


def _real_systems(setting: Setting) -> Iterator[Rate]:
    field, tally = utterances(setting.data, setting.work), Tally("40 real systems on utterances, resampled")
    at_125 = "at most 5%" if setting.groups == 125 else ""
    costs = []
    for seed in setting.trials(400):
        board = field.test(setting.groups, seed)
        true = field.truth[[system.key.name for system in board.ranked]].to_numpy()
        advice, kept = recommendation(board.study, board), board.choice.kept
        own, claim = true[board.choice.recommended], recommendation_verdict(board.study, advice).claim
        regret = true.max() - own

        tally.false(KIND, "Behind the best, said of the true best", not kept[true.argmax()], at_125)
        far = true < true.max() - FAR_BEHIND
        tally.false(KIND, "May be the best, said of a system over 0.03 behind", kept[far], at_125)
        tally.false(KIND, "At most so far behind the best", regret > advice["regret_high"])
        tally.false(
            KIND, "No other is better by enough to matter", claim == "as good as any" and regret > NEGLIGIBLE
        )
        tally.false(KIND, "The only system that may be the best", claim == "best" and regret > 0)
        lead = own - field.truth[advice["baseline"]]
        tally.false(KIND, "Ahead of the linear baseline", advice["beats_baseline"] and lead <= 0)
        if advice["baseline"] != advice["system"]:
            held = advice["over_baseline_low"] <= lead <= advice["over_baseline_high"]
            tally.false(KIND, "The interval of the lead over the baseline", not held)
        tally.false(KIND, "Use none of these", claim == "none")
        tally.false(
            "agreement",
            "The interval of the recommended system's QWK",
            not advice["qwk_low"] <= own <= advice["qwk_high"],
        )
        leader = board.rows([board.leader.key]).iloc[0]
        tally.false(
            "agreement",
            "The interval of the leader's QWK",
            not leader["qwk_low"] <= true[0] <= leader["qwk_high"],
        )
        if advice["more_groups"] and seed < FOLLOW_UPS:
            larger = field.test(setting.groups + advice["more_groups"], seed)
            tally.false(KIND, "So many more groups should settle the choice", larger.choice.growth > 1)
        # Luck that all systems share is no effect of the pick.
        shared = (board.stacked([system.key for system in board.ranked])[:, 0] - true).mean()
        costs.append(
            {
                "systems kept": kept.sum(),
                "true QWK of the leader": true[0],
                "true QWK of the recommended": own,
                "flattery of its QWK": advice["qwk"] - own - shared,
                "flattery of its corrected QWK": advice["qwk_corrected"] - own - shared,
            }
        )
    means = pd.DataFrame(costs).mean().round(4).rename_axis("mean over the trials").rename("value")
    if setting.effort >= 1:
        means.to_csv(means_file(setting.groups))
    yield from tally.rates()


def _simulated_field(models: list[str], groups: int, seed: int, skill: float) -> Leaderboard:
    """Systems whose errors are alike and independent, so that all are equally good."""
    random = np.random.default_rng([groups, seed, len(models)])
    speaker = np.repeat(np.arange(groups), RESPONSES)
    quality = noise(speaker, 0.5, random)
    dataset = scored(level(quality + 0.5 * noise(speaker, 0, random)), speaker, Scale.parse("0:10"))
    outcomes = []
    for model in models:
        scores = level(skill * quality + 0.65 * noise(speaker, 0.3, random))
        outcomes.append(
            Outcome(Task(model, "all", 1, 0, 0), np.arange(len(speaker)), scores, {"rescale": scores})
        )
    return Leaderboard(Study(dataset, outcomes, ReportOptions(seed)))


def _equal_systems(setting: Setting) -> Iterator[Rate]:
    for count, trials in ((2, 1000), (10, 300)):
        tally = Tally(f"{count} simulated systems, equally good")
        for seed in setting.trials(trials):
            board = _simulated_field(["linear", *map(str, range(count - 1))], setting.groups, seed, 0.75)
            kept = board.choice.kept
            tally.false(KIND, "Behind the best, said of a given system", ~kept)
            tally.false(KIND, "Behind the best, said of any of them", not kept.all())
            tally.false(KIND, "The only system that may be the best", kept.sum() == 1)
            tally.false(
                KIND, "Ahead of the linear baseline", recommendation(board.study, board)["beats_baseline"]
            )
        yield from tally.rates()


def _useless_systems(setting: Setting) -> Iterator[Rate]:
    tally = Tally("5 simulated systems, no better than chance")
    for seed in setting.trials(300):
        board = _simulated_field(list("abcde"), setting.groups, seed, 0)
        verdict = recommendation_verdict(board.study, recommendation(board.study, board))
        tally.false(KIND, "Use this system", verdict.claim != "none")
    yield from tally.rates()


def _at_the_limit(setting: Setting) -> Iterator[Rate]:
    real = utterances(setting.data, setting.work)
    field, truth = (
        real._replace(scores={"logit": {"rescale": real.scores["logit"]["rescale"]}}),
        real.truth["logit+rescale"],
    )
    at_limit = Tally("One real system on utterances, resampled, whose QWK equals the limit")
    above = Tally("The same, with QWK 0.1 above the limit")
    for seed in setting.trials(500):
        claim = _agreement_claim(field.test(setting.groups, seed, truth))
        at_limit.false("agreement", "Agrees well enough", claim == "above")
        at_limit.false("agreement", "Agrees too little", claim == "below")
        claim = _agreement_claim(field.test(setting.groups, seed, truth - 0.1))
        above.found("agreement", "Agrees well enough", claim == "above")
    yield from at_limit.rates()
    yield from above.rates()


def _agreement_claim(board: Leaderboard) -> str:
    found = Topic()
    for topic in (choice_topic, limits_topic, adequacy_topic):
        found.add(topic(board.study, board, found.tables))
    return found.verdicts[-1].claim
