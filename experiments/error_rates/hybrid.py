"""How often the sentences on hybrid scoring are false.

Each trial draws speakers, with replacement, from a population whose curves are known: a simulated one, or
speechocean762's test speakers. The grader and its predicted gain are fitted once, on other speakers, so a
sentence is judged as a statement about that grader.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from experiments.error_rates.rate import Rate, Setting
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
_TARGETS = {SEND: "at most 7%", SAME: "at most 7%", ALONE: "at most 5%", NEVER: "at most 5%"}


class Event(NamedTuple):
    sentence: str
    scenario: str
    measure: Literal["false", "found"]
    happened: bool


def rates(setting: Setting) -> Iterator[Rate]:
    populations = {
        "Simulated": _equal_policies(_simulated()),
        "speechocean762's sentences, resampled": _speechocean(setting.data, "utterances.csv"),
        "speechocean762's words, resampled": _speechocean(setting.data, "words.csv"),
    }
    for name, population in populations.items():
        columns = [population[column].to_numpy() for column in ("human", "score", "second")]
        truth = {policy: hybrid_qwk(*columns, population[policy].to_numpy(), BUDGETS) for policy in POLICIES}
        speakers = list(population.groupby("speaker").indices.values())
        counted = defaultdict(list)
        for seed in setting.trials(TRIALS):
            drawn = np.random.default_rng([setting.groups, seed]).integers(len(speakers), size=setting.groups)
            rows = [speakers[speaker] for speaker in drawn]
            groups = np.repeat(np.arange(len(rows)), [len(part) for part in rows])
            for event in _trial(population.iloc[np.concatenate(rows)], groups, truth, seed):
                counted[event[:3]].append(event.happened)
        for (sentence, scenario, measure), seen in sorted(counted.items()):
            target = _TARGETS.get(sentence, "") if measure == "false" else ""
            yield Rate("hybrid", sentence, f"{name}; {scenario}", measure, int(sum(seen)), len(seen), target)


def _trial(sample: pd.DataFrame, groups: np.ndarray, truth: dict[str, Floats], seed: int) -> Iterator[Event]:
    study = _study(sample, groups, seed)
    priorities = {policy: sample[policy].to_numpy() for policy in POLICIES}
    curves = policy_curves(study, study.systems[0], sample["second"].to_numpy(), priorities)
    true = truth["predicted"]

    def report(target: float) -> tuple[pd.DataFrame, str, str]:
        study.options = replace(study.options, target_qwk=target)
        plan = plan_table(study, curves)
        finding, verdict = wording.judge(study, "machine", plan, curves, circular=False)
        return plan.set_index("policy"), verdict.claim, finding.text

    def falls_short(policy: str, share: float, target: float) -> bool:
        return bool(truth[policy][round(share * 100)] < target)

    # Three targets at once, so that the rate does not rest on one point of the curve.
    for way in (0.25, 0.5, 0.75):
        target = true[0] + way * (true.max() - true[0])
        plan, claim, text = report(target)
        scenario, row = "targets within reach", plan.loc["predicted"]
        stated = claim in (wording.BUDGET, wording.NO_HUMANS)
        short = stated and falls_short("predicted", row["share_sure"], target)
        yield Event(SEND, scenario, "found", stated)
        yield Event(SEND, scenario, "false", short)
        if stated:
            yield Event(SEND, f"{scenario}, counting only the reports that state a share", "false", short)
        others = plan["share_sure"].drop("predicted").dropna()
        any_short = any(falls_short(policy, share, target) for policy, share in others.items())
        yield Event(SAME, scenario, "false", claim == wording.BUDGET and any_short)
        if claim == wording.CANNOT_TELL and not np.isnan(row["share_needed"]):
            yield Event(GUESS, scenario, "false", falls_short("predicted", row["share_needed"], target))

    claim = report(true.max() + HAIR)[1]
    yield Event(SEND, "a target just out of reach", "false", claim in (wording.BUDGET, wording.NO_HUMANS))
    claim = report(true.max() - HAIR)[1]
    yield Event(NEVER, "a target just within reach", "false", claim == wording.OUT_OF_REACH)
    claim = report(true[0] + HAIR)[1]
    yield Event(ALONE, "the machine falls just short", "false", claim == wording.NO_HUMANS)

    lead = round(true[QUOTED] - truth["lowest"][QUOTED], 9)
    said = (wording.BEATS_LOWEST in text) - (wording.TRAILS_LOWEST in text)
    scenario, covered = f"its true lead is {lead:z.3f}", row["gain_over_lowest_low"] <= lead
    yield Event(INTERVAL, scenario, "false", not (covered and lead <= row["gain_over_lowest_high"]))
    yield Event(DIFFERS, scenario, "false", said not in (0, np.sign(lead)))
    if lead:
        yield Event(DIFFERS, scenario, "found", said == np.sign(lead))


def _study(sample: pd.DataFrame, groups: np.ndarray, seed: int) -> Study:
    human, score, rows = sample["human"].to_numpy(), sample["score"].to_numpy(), np.arange(len(sample))
    dataset = Dataset(sample[["score"]], human, Scale.parse("0:10"), rows.astype(object), groups)
    outcome = Outcome(Task("machine", "all", 0, 0, 0), rows, score, {GIVEN: score})
    return Study(dataset, [outcome], ReportOptions(seed=seed))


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
