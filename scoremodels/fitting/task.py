"""One task: a scorer fitted to one sample, and every rule applied to that fit."""

import threading
import time
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.folds import grouped_folds
from scoremodels.errors import cause_of
from scoremodels.fitted import fit_rule, levels_by
from scoremodels.fitting.explain import MAX_PERMUTED_ROWS, explain
from scoremodels.fitting.isolation import IsolatedFailure, run_isolated
from scoremodels.fitting.lineup import Lineup
from scoremodels.fitting.plan import Plan
from scoremodels.fitting.quiet import quiet_single_thread
from scoremodels.grader import Grader
from scoremodels.grader.resolve import needs_distribution
from scoremodels.grader.sample import Sample
from scoremodels.grader.training import plain
from scoremodels.outcome import RULE_FAILED, Detail, Outcome, Task
from scoremodels.plugins.fixed import remembering
from scoremodels.rules.base import Scores
from scoremodels.rules.rounding import Rescale, Round

FEWEST_ROWS_PER_PROMPT = 30
_PROMPT_FOLDS = 5
_MOST_PROMPTS_ALONE = 10  # enough to show what fitting each alone would gain
# Warning filters and thread limits belong to the whole process, and a Dask worker may have many threads.
_ONE_AT_A_TIME = threading.RLock()

T = TypeVar("T")


class Tricked(NamedTuple):
    """Test responses after each trick, and as they were."""

    features: pd.DataFrame
    trials: pd.DataFrame  # of each: its `trick`, its `row` among the test rows, and whether it is `flagged`


@dataclass(frozen=True, eq=False)
class Job:
    task: Task
    grader: Grader  # unfitted; every one of `rules` then takes the place of its rule
    rules: dict[str, Any]
    train: NDArray[np.intp]
    test: NDArray[np.intp]
    detailed: bool
    time_limit: float | None  # seconds for a plug-in, which then runs in a process of its own
    held_out: bool  # whether anything reads the training rows' scores, which must then be out of fold
    # The feature that each training sample learns from the texts, by the bytes of that sample's rows.
    word_scores: dict[bytes, pd.Series] = field(default_factory=dict)
    tricked: Tricked | None = None

    def samples(self, rows: Sample, train: NDArray[np.intp], test: NDArray[np.intp]) -> tuple[Sample, Sample]:
        if self.word_scores:
            rows = replace(rows, features=rows.features.join(self.word_scores[train.tobytes()]))
        return rows.for_training(train, test), rows.take(test)

    @property
    def explained(self) -> bool:
        """A report explains the first fold, and needs later ones only to have enough rows for importance."""
        return self.detailed and self.task.fold * len(self.test) < MAX_PERMUTED_ROWS


def jobs_of(plan: Plan, lineup: Lineup, seed: int, time_limit: float | None, has_raters: bool) -> list[Job]:
    largest, jobs = max(draw.size for draw in plan.draws), []
    learns = any(getattr(rule, "learns", True) for rule in lineup.rules.values())
    for model, selection in product(lineup.models, lineup.selections):
        grader = lineup.grader(model, Rescale(), selection, seed).set_params(profile=False)
        for draw in plan.draws:
            task = Task(model, selection, draw.size, draw.repeat, draw.fold)
            detailed = draw.size == largest and draw.repeat == 0
            held_out = learns or (detailed and has_raters)  # hybrid scoring learns from them too
            jobs.append(
                Job(task, grader, lineup.rules, draw.train, draw.test, detailed, time_limit, held_out)
            )
    return jobs


class _Scored(NamedTuple):
    train: Scores
    test: Scores
    parameters: dict[str, Any]
    warnings: list[str]
    tables: dict[str, Any]
    seconds: float
    tricked: Scores | None


@dataclass
class _Ruled:
    train: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    test: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    cut_points: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def run_task(job: Job, rows: Sample) -> Outcome:
    """Never raises: a failure is an outcome with its cause."""
    with _ONE_AT_A_TIME:
        started = time.perf_counter()
        sample, test = job.samples(rows, job.train, job.test)
        try:
            scored = _score(job, sample, test, job.explained)
        except (Exception, SystemExit) as error:
            return Outcome(
                job.task, job.test, np.empty(0), {}, _cause(error), seconds=time.perf_counter() - started
            )
        started = time.perf_counter()
        ruled = _apply_rules(job, scored, sample)
        by_prompt = _prompt_scores(job, rows, scored.parameters)
        detail = Detail(
            job.train,
            scored.train.raw,
            ruled.train,
            ruled.cut_points,
            scored.test.distribution,
            scored.tables,
            by_prompt,
            _tricks(job, scored, sample, ruled),
        )
        return Outcome(
            job.task,
            job.test,
            scored.test.raw,
            ruled.test,
            warnings=(*scored.warnings, *ruled.warnings),
            parameters=scored.parameters | ruled.parameters,
            seconds=scored.seconds + time.perf_counter() - started,
            detail=detail if job.detailed else None,
        )


def _score(job: Job, sample: Sample, test: Sample, explained: bool = False) -> _Scored:
    grader = copy(job.grader)
    if not job.held_out:
        grader.rule = Round()  # which needs no out-of-fold scores
    time_limit = None if grader.scorer.is_built_in else job.time_limit
    return _call(time_limit, _fit_and_score, grader, sample, test, explained, job.tricked)


def _fit_and_score(
    grader: Grader, sample: Sample, test: Sample, explained: bool, tricked: Tricked | None
) -> _Scored:
    started = time.perf_counter()
    with quiet_single_thread() as messages, remembering(sample.memo):
        scores = grader.fit_sample(sample).scores(test.features)
        after = tricked and grader.scores(tricked.features)
    seconds, tables = time.perf_counter() - started, {}
    if explained:
        with quiet_single_thread(), remembering(sample.memo):
            try:
                tables = explain(grader, sample, test)
            except Exception as error:
                messages.append(f"The fit stands but cannot be explained ({cause_of(error)})")
    return _Scored(grader.training_scores_, scores, grader.parameters_, messages, tables, seconds, after)


def _apply_rules(job: Job, scored: _Scored, sample: Sample) -> _Ruled:
    ruled = _Ruled()
    for name, rule in job.rules.items():
        if scored.test.distribution is None and needs_distribution(rule):
            continue
        time_limit = None if type(rule).__module__.startswith("scoremodels.rules.") else job.time_limit
        try:
            ruled.train[name], ruled.test[name], cuts, exponent = _call(
                time_limit, _fit_and_apply, rule, scored.train, scored.test, replace(sample, features=None)
            )
        except (Exception, SystemExit) as error:
            ruled.warnings.append(f"{RULE_FAILED} {name}: {_cause(error)}")
            continue
        if cuts is not None and np.shape(cuts) == (len(sample.scale) - 1,):
            ruled.cut_points[name] = np.asarray(cuts, dtype=float)
        if exponent is not None:
            ruled.parameters[f"{name} exponent"] = plain(exponent)
    return ruled


def _tricks(job: Job, scored: _Scored, sample: Sample, honest: _Ruled) -> pd.DataFrame | None:
    if not (job.tricked and scored.tricked):
        return None
    after, trials = _apply_rules(job, scored._replace(test=scored.tricked), sample).test, job.tricked.trials
    return trials.assign(**{f"gain {rule}": after[rule] - honest.test[rule][trials["row"]] for rule in after})


def _fit_and_apply(rule: Any, training: Scores, test: Scores, sample: Sample) -> tuple[Any, ...]:
    scale = sample.scale
    fitted = fit_rule(rule, training, sample.human, scale, sample.weights)
    learnt = getattr(fitted, "cut_points_", None), getattr(fitted, "exponent_", None)
    return levels_by(fitted, training, scale), levels_by(fitted, test, scale), *learnt


def prompt_parts(job: Job, rows: Sample) -> Iterator[tuple[str, NDArray[np.intp], NDArray[np.bool_]]]:
    """Fits to one prompt alone, and fits that never see it: the design, its rows, and whom it tests."""
    if not job.detailed or rows.judgements or rows.prompts is None or np.ptp(rows.prompts) == 0:
        return
    of_train, of_test = rows.prompts[job.train], rows.prompts[job.test]
    prompts = np.unique(of_test)
    counts = np.bincount(of_train, minlength=prompts[-1] + 1)[prompts]
    for prompt in prompts[np.argsort(-counts, kind="stable")[:_MOST_PROMPTS_ALONE]]:
        yield "per-prompt", job.train[of_train == prompt], of_test == prompt
    for _, held in grouped_folds(len(prompts), None, _PROMPT_FOLDS, np.random.default_rng(job.grader.seed)):
        yield "unseen-prompt", job.train[~np.isin(of_train, prompts[held])], np.isin(of_test, prompts[held])


def _prompt_scores(
    job: Job, rows: Sample, tuned: dict[str, Any]
) -> dict[str, dict[str, NDArray[np.float64]]]:
    job, results = replace(job, tricked=None), {}
    for design, train, in_test in prompt_parts(job, rows):
        if design not in results:
            results[design] = {rule: np.full(len(job.test), np.nan) for rule in job.rules}
        if len(train) < FEWEST_ROWS_PER_PROMPT:
            continue
        sample, test = job.samples(rows, train, job.test[in_test])
        try:
            scored = _score(job if design == "per-prompt" else _settled(job, tuned), sample, test)
        except Exception:  # its rows stay NaN, which the report counts
            continue
        for rule, levels in _apply_rules(job, scored, sample).test.items():
            results[design][rule][in_test] = levels
    return results


def _settled(job: Job, tuned: dict[str, Any]) -> Job:
    """The job with the numbers that tuning chose, which suit a sample of nearly the same size."""
    recipe, known = job.grader.scorer, job.grader.scorer.example().get_params()
    fixed = {key: value for key, value in tuned.items() if key in known and isinstance(value, int | float)}
    grid = recipe.grid and {key: values for key, values in recipe.grid.items() if key not in fixed}
    grader = copy(job.grader)
    grader.scorer = replace(recipe, parameters={**recipe.parameters, **fixed}, grid=grid)
    return replace(job, grader=grader)


def _call(time_limit: float | None, function: Callable[..., T], *arguments: Any) -> T:
    return function(*arguments) if time_limit is None else run_isolated(time_limit, function, *arguments)


def _cause(error: BaseException) -> str:
    return str(error) if isinstance(error, IsolatedFailure) else cause_of(error)
