"""How often the sentences on hybrid scoring are false.

Each trial draws speakers, with replacement, from a population whose curves are known: a simulated one, or
speechocean762's test speakers. The grader and its predicted gain are fitted once, on other speakers, so a
sentence is judged as a statement about that grader.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from experiments.error_rates.rate import Rate, Setting
from experiments.error_rates.tally import Tally
from scoremodels import Grader, Rescale, Scale, simulate
from scoremodels.analysis import hybrid_wording as wording
from scoremodels.analysis.hybrid import plan_table, policy_curves
from scoremodels.analysis.hybrid_curves import BUDGETS, QUOTED
from scoremodels.analysis.systems import GIVEN, Study
from scoremodels.data.dataset import Dataset
from scoremodels.evaluation.agreement import Floats
from scoremodels.options import ReportOptions
from scoremodels.outcome import Outcome, Task
from scoremodels.routing import fit_gain, hybrid_qwk

TRIALS = 300
POLICIES = ("random", "lowest", "predicted")
HAIR = 0.001  # a target this near the truth is the hardest to judge

SEND = "To reach the target with 95% confidence, send X%"
SAME = "The same assurance comes at Y% by another policy"
GUESS = "No share is sure; the best guess is X%"
ALONE = "The target is reached with no human scores"
NEVER = "No share reaches the target"
DIFFERS = "Predicted gain beats, or does worse than, the lowest scores first"
INTERVAL = "The interval of predicted gain's lead over the lowest scores first"
_STATED = (wording.BUDGET, wording.NO_HUMANS)


class Report(NamedTuple):
    plan: pd.DataFrame  # by policy
    claim: str
    text: str


class Tallies(NamedTuple):
    within: Tally
    stated: Tally
    near: Tally
    lead: Tally


def rates(setting: Setting) -> Iterator[Rate]:
    populations = {
        "Simulated": _equal_policies(_simulated()),
        "speechocean762's sentences, resampled": _speechocean(setting.data, "utterances.csv"),
        "speechocean762's words, resampled": _speechocean(setting.data, "words.csv"),
    }
    for name, population in populations.items():
        columns = [population[column].to_numpy() for column in ("human", "score", "second")]
        truth = {policy: hybrid_qwk(*columns, population[policy].to_numpy(), BUDGETS) for policy in POLICIES}
        lead = round(truth["predicted"][QUOTED] - truth["lowest"][QUOTED], 9)
        tallies = Tallies(
            Tally(f"{name}; targets within reach"),
            Tally(f"{name}; targets within reach, counting only the reports that state a share"),
            Tally(f"{name}; a target on the wrong side of the truth by {HAIR}"),
            Tally(f"{name}; the true lead is {lead:z.3f}"),
        )
        speakers = list(population.groupby("speaker").indices.values())
        for seed in setting.trials(TRIALS):
            drawn = np.random.default_rng([setting.groups, seed]).integers(len(speakers), size=setting.groups)
            rows = [speakers[speaker] for speaker in drawn]
            groups = np.repeat(np.arange(len(rows)), [len(part) for part in rows])
            report = _reporter(population.iloc[np.concatenate(rows)], groups, seed)
            # Three targets, so that a rate does not rest on one point of the curve.
            for target in np.linspace(truth["predicted"][0], truth["predicted"].max(), 5)[1:-1]:
                within_reach = report(target)
                _count_budgets(tallies, within_reach, truth, target)
            _count_lead(tallies.lead, within_reach, lead)
            _count_near_misses(tallies.near, report, truth["predicted"])
        for tally in tallies:
            yield from tally.rates()


def _count_budgets(tallies: Tallies, report: Report, truth: dict[str, Floats], target: float) -> None:
    def falls_short(policy: str, column: str = "share_sure") -> bool:
        share = report.plan.at[policy, column]
        return not np.isnan(share) and bool(truth[policy][round(share * 100)] < target)

    stated = report.claim in _STATED
    tallies.within.found("hybrid", SEND, stated)
    tallies.within.false("hybrid", SEND, stated and falls_short("predicted"), "at most 7%")
    if stated:
        tallies.stated.false("hybrid", SEND, falls_short("predicted"), "at most 7%")
    others_short = falls_short("lowest") or falls_short("random")
    tallies.within.false("hybrid", SAME, report.claim == wording.BUDGET and others_short, "at most 7%")
    if "best guess" in report.text:
        tallies.within.false("hybrid", GUESS, falls_short("predicted", "share_needed"))


def _count_near_misses(tally: Tally, report: Callable[[float], Report], true: Floats) -> None:
    tally.false("hybrid", SEND, report(true.max() + HAIR).claim in _STATED, "at most 7%")
    tally.false("hybrid", NEVER, report(true.max() - HAIR).claim == wording.OUT_OF_REACH, "at most 5%")
    tally.false("hybrid", ALONE, report(true[0] + HAIR).claim == wording.NO_HUMANS, "at most 5%")


def _count_lead(tally: Tally, report: Report, lead: float) -> None:
    said = (wording.BEATS_LOWEST in report.text) - (wording.TRAILS_LOWEST in report.text)
    low, high = report.plan.loc["predicted", ["gain_over_lowest_low", "gain_over_lowest_high"]]
    tally.false("hybrid", INTERVAL, not low <= lead <= high)
    tally.false("hybrid", DIFFERS, said not in (0, np.sign(lead)), "at most 5%")
    if lead:
        tally.found("hybrid", DIFFERS, said == np.sign(lead))


def _reporter(sample: pd.DataFrame, groups: np.ndarray, seed: int) -> Callable[[float], Report]:
    """What the product says of one test set, for any target."""
    human, score, rows = sample["human"].to_numpy(), sample["score"].to_numpy(), np.arange(len(sample))
    dataset = Dataset(sample[["score"]], human, Scale.parse("0:10"), rows.astype(object), groups)
    outcome = Outcome(Task("machine", "all", 0, 0, 0), rows, score, {GIVEN: score})
    study = Study(dataset, [outcome], ReportOptions(seed=seed))
    priorities = {policy: sample[policy].to_numpy() for policy in POLICIES}
    curves = policy_curves(study, study.systems[0], sample["second"].to_numpy(), priorities)

    def report(target: float) -> Report:
        study.options = replace(study.options, target_qwk=target)
        plan = plan_table(study, curves)
        finding, verdict = wording.judge(study, "machine", plan, curves, circular=False)
        return Report(plan.set_index("policy"), verdict.claim, finding.text)

    return report


def _simulated() -> pd.DataFrame:
    table = simulate(63_000)
    return _scored(table, table["rater1"], table["rater2"], table.index < 3000)


def _speechocean(data: Path, name: str) -> pd.DataFrame:
    table = pd.read_csv(data / "tables" / name)
    return _scored(table, table["accuracy_r1"], table["accuracy_r2"], table["split"] == "train")


def _scored(table: pd.DataFrame, human: pd.Series, second: pd.Series, train: np.ndarray) -> pd.DataFrame:
    """The rows outside `train`, with a ridge's rescaled scores and each policy's priorities."""
    features = table.filter(regex="^f_")
    features = features.fillna(features[train].median())
    grader = Grader(make_pipeline(StandardScaler(), Ridge()), Rescale()).fit(features[train], human[train])
    raw, score = grader.predict_raw(features), np.asarray(grader.predict(features), float)
    gain = fit_gain(features[train], raw[train], score[train], human[train], second[train])
    columns = {"human": human, "second": second, "score": score, "random": 0, "lowest": -raw}
    scored = pd.DataFrame(columns | {"predicted": gain.predict(features, raw, score)}, dtype=float)
    return scored.assign(speaker=pd.factorize(table["speaker"])[0])[~train]


def _equal_policies(population: pd.DataFrame) -> pd.DataFrame:
    """Two blurred copies of the predicted gain, with a twin for each speaker in whom they change places."""
    gain = population["predicted"].to_numpy()
    one, other = gain + np.random.default_rng(0).normal(0, gain.std() / 2, (2, len(gain)))
    twins = population.assign(speaker=-1 - population["speaker"], predicted=other, lowest=one)
    return pd.concat([population.assign(predicted=one, lowest=other), twins])
