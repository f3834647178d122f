"""Tune a scorer, fit it, and score its training rows out of fold."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from scipy.stats import zscore
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from scoremodels.data.folds import Split, group_numbers
from scoremodels.errors import InputError, cause_of, listing
from scoremodels.fitted import FittedScorer
from scoremodels.grader.assembly import Assembly, Preparation, assemble, fit_steps
from scoremodels.grader.sample import Sample
from scoremodels.models.blend import Blend
from scoremodels.models.recipe import Recipe
from scoremodels.registry import MODELS
from scoremodels.rules.base import Scores
from scoremodels.scorers.weights import Weights
from scoremodels.store.forms import Floats

# Past this many rows, one held-out fold tells the candidates apart.
_ROWS_FOR_ONE_FOLD = 10_000
# Once this many rows are scored, a candidate is dropped if it is unlikely to gain `_MATTERS` in r.
_ROWS_TO_DROP, _MATTERS = 500, 0.002


@dataclass(frozen=True, eq=False)
class Trained:
    scorer: FittedScorer
    preparation: Preparation
    parameters: dict[str, Any]
    in_sample: Scores
    out_of_fold: Callable[[], Scores]  # costs fits, but for those that tuning has made
    overfits: bool


def train(
    recipe: Recipe, ways: Sequence[Preparation], sample: Sample, splits: list[Split], seed: int, tune: bool
) -> Trained:
    """By the first preparation that the model takes. It depends on the sample, settings and seed alone."""
    failures: dict[int, Exception] = {}  # by the number of columns tried
    for way in ways:
        try:
            trained = _train(
                recipe, way, replace(sample, features=way.read(sample.features)), splits, seed, tune
            )
        except Exception as error:
            failures[len(way.columns or ())] = error
            continue
        if len(way.columns or ()) < max(failures, default=0):
            passed_over = listing(name for name in sample.features if name not in (way.columns or ()))
            cause = cause_of(failures[max(failures)])
            warnings.warn(f"Passed over {passed_over}, which the model cannot take ({cause})", stacklevel=2)
        return trained
    first, *others = failures.values()
    if not others:
        raise first
    raise ValueError(
        f"{cause_of(first)[:150]}; on the numeric columns alone, {cause_of(others[0])}"
    ) from first


def _train(
    recipe: Recipe, way: Preparation, sample: Sample, splits: list[Split], seed: int, tune: bool
) -> Trained:
    assembly = assemble(recipe, way.steps, sample.features, sample.human, seed, sample.memory)
    if isinstance(blend := assembly.scorer[-1], Blend):
        members = {
            name: _train(member, way, sample, splits, seed, tune) for name, member in _members(recipe, blend)
        }
        return _blended(blend, members, assembly, sample)
    candidates = list(ParameterGrid(assembly.grid if tune else {}))
    folds = _Folds(assembly, sample, candidates, splits)
    best = folds.best_candidate() if len(candidates) > 1 else 0

    last = FittedScorer.fit(folds.scorer(best), assembly.prepared, sample.human, sample.scale, sample.weights)
    whole = last
    if assembly.preparation:
        is_ours = len(assembly.scorer) > 1 and isinstance(last.pipeline, Pipeline)
        last_steps = last.pipeline.steps if is_ours else [("model", last.pipeline)]
        whole = replace(last, pipeline=Pipeline([*assembly.preparation, *last_steps]))
    parameters, in_sample = chosen(recipe, candidates[best]), last.scores(assembly.prepared)
    return Trained(whole, way, parameters, in_sample, lambda: folds.out_of_fold(best), assembly.cv)


def _members(recipe: Recipe, blend: Blend) -> list[tuple[str, Recipe]]:
    names = [blend.members] if isinstance(blend.members, str) else list(blend.members)
    known = [name for name in MODELS if name != recipe.built_in_name]
    if recipe.grid or not names or not set(names) <= set(known):
        raise InputError(f"A blend takes no grid, and its members are a list from: {listing(known, 20)}.")
    # A level's few rows must not show in any member of a saved grader.
    return [(name, replace(MODELS[name], parameters=MODELS[name].for_rare_levels)) for name in names]


def _blended(blend: Blend, members: dict[str, Trained], assembly: Assembly, sample: Sample) -> Trained:
    """The members were given the same preparation, which the blend does once."""
    trained, shared = list(members.values()), len(assembly.preparation)
    blend.scorers_ = [replace(each.scorer, pipeline=each.scorer.pipeline[shared:]) for each in trained]
    pipeline = Pipeline([*assembly.preparation, ("model", blend)])
    return Trained(
        FittedScorer(pipeline, sample.scale, np.unique(sample.human)),
        trained[0].preparation,
        {f"{name} {key}": value for name, each in members.items() for key, value in each.parameters.items()},
        Scores(np.mean([each.in_sample.raw for each in trained], axis=0)),
        lambda: Scores(np.mean([each.out_of_fold().raw for each in trained], axis=0)),
        assembly.cv,
    )


def chosen(recipe: Recipe, candidate: dict[str, Any]) -> dict[str, Any]:
    """The fixed and the tuned parameters, under the names that a user knows."""
    tuned = {key.removeprefix("model__").removesuffix("__count"): value for key, value in candidate.items()}
    return {key: plain(value) for key, value in {**recipe.parameters, **tuned}.items()}


def plain(value: Any) -> Any:
    """As strict JSON holds it, so that a resumed study and a saved grader read the same."""
    value = value.item() if isinstance(value, np.generic) else value
    is_plain = (
        value is None or isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value))
    )
    return value if is_plain else repr(value)


class _Folds:
    """Held-out scores of each candidate. A fold is prepared once, and no candidate is fitted to it twice."""

    def __init__(
        self, assembly: Assembly, sample: Sample, candidates: list[dict[str, Any]], splits: list[Split]
    ) -> None:
        self._assembly, self._sample, self._candidates, self._splits = assembly, sample, candidates, splits
        self._scorers: dict[int, Any] = {}
        self._scores: dict[tuple[int, int], Scores] = {}
        self._failures: dict[int, Exception] = {}

    def scorer(self, candidate: int) -> Any:
        """Unfitted, and shared by the folds: each fits a copy."""
        if candidate not in self._scorers:
            pipeline = clone(self._assembly.scorer).set_params(**self._candidates[candidate])
            self._scorers[candidate] = pipeline if len(pipeline) > 1 else pipeline[-1]
        return self._scorers[candidate]

    def best_candidate(self) -> int:
        """By Pearson r over the folds together, which also counts against scores shrunk to a fold's mean."""
        sample, racing = self._sample, list(range(len(self._candidates)))
        for last in range(1 if len(sample) > _ROWS_FOR_ONE_FOLD else len(self._splits)):
            folds = range(last + 1)
            self._run(racing, folds)
            racing = self._without_failures(racing)
            held = np.concatenate([self._splits[fold][1] for fold in folds])
            raws = [np.concatenate([self._scores[each, fold].raw for fold in folds]) for each in racing]
            human, weights = sample.human[held], None if sample.weights is None else sample.weights[held]
            r = np.round([_correlation(human, raw, weights) for raw in raws], 10)
            best = racing[r.argmax()]
            if weights is None and len(held) >= _ROWS_TO_DROP and r.min() > -1:
                groups = group_numbers(None if sample.groups is None else sample.groups[held], len(held))
                racing = list(compress(racing, _worth_another_fold(human, np.array(raws), r, groups)))
                if len(racing) == 1 and last + 1 < len(self._splits):
                    return racing[0]
        return best

    def _without_failures(self, candidates: list[int]) -> list[int]:
        failed = [candidate for candidate in candidates if candidate in self._failures]
        if failed == candidates:
            raise self._failures[failed[0]]
        for candidate in failed:
            cause = cause_of(self._failures[candidate])
            warnings.warn(f"Left out of tuning: {self._candidates[candidate]} ({cause})", stacklevel=2)
        return [candidate for candidate in candidates if candidate not in failed]

    def out_of_fold(self, candidate: int) -> Scores:
        """In the order of the rows."""
        rows = np.concatenate([held for _, held in self._splits])
        order = np.argsort(rows)
        if not np.array_equal(rows[order], np.arange(len(self._sample))):
            raise InputError(
                "cv must hold out each row exactly once. Use a number of folds, or a K-fold splitter."
            )
        folds = range(len(self._splits))
        self._run([candidate], folds)
        if candidate in self._failures:
            raise self._failures[candidate]
        parts = [self._scores[candidate, fold] for fold in folds]
        distributions = [part.distribution for part in parts if part.distribution is not None]
        raw = np.concatenate([part.raw for part in parts])[order]
        return Scores(raw, np.concatenate(distributions)[order] if distributions else None)

    def _run(self, candidates: Sequence[int], folds: range) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # only the final fit's warnings are about the grader
            for fold in folds:
                if waiting := [
                    candidate for candidate in candidates if (candidate, fold) not in self._scores
                ]:
                    self._score(waiting, fold)

    def _score(self, candidates: list[int], fold: int) -> None:
        inside, outside = map(self._sample.take, self._splits[fold])
        steps = [(name, clone(step)) for name, step in self._assembly.preparation]
        # A large sample's folds would take more room than their time is worth.
        if self._assembly.memory and len(self._sample) <= _ROWS_FOR_ONE_FOLD:
            steps, prepared = self._assembly.memory.folds[fold].fit(steps, inside.features, inside.human)
        else:
            prepared = fit_steps(steps, inside.features, inside.human)
        held = outside.features
        for _, step in steps:
            held = step.transform(held)
        last_on_path: dict[str, Any] = {}
        for candidate in candidates:
            try:
                scorer = self.scorer(candidate)
                path = self._path_of(candidate)
                fitted = FittedScorer.fit(
                    scorer, prepared, inside.human, inside.scale, inside.weights, last_on_path.get(path)
                )
                if path:
                    last_on_path[path] = fitted.pipeline
                self._scores[candidate, fold] = fitted.scores(held)
            except Exception as error:  # one bad corner of a grid need not cost the model its fit
                self._failures[candidate] = error

    def _path_of(self, candidate: int) -> str:
        """The same text for the candidates whose fits can follow one another, and else an empty one."""
        scorer = self.scorer(candidate)
        if not (type(scorer).__module__.startswith("scoremodels.") and hasattr(scorer, "path")):
            return ""
        return repr(self._candidates[candidate] | {f"model__{scorer.path}": None})


def _worth_another_fold(human: Floats, raws: Floats, r: Floats, groups: Any) -> Any:
    """The leader, and each candidate that might yet beat it by enough to matter.

    Of near ties the first leads, since a grid starts at its lightest penalty, which shrinks scores least.
    """
    leader = np.flatnonzero(r >= r.max() - _MATTERS / 10)[0]
    x, y = zscore(human), zscore(raws, axis=1)
    influence = x * y - r[:, None] * (x**2 + y**2) / 2  # of each row on each r
    error = np.linalg.norm([np.bincount(groups, own - influence[leader]) for own in influence], axis=1) / len(
        x
    )
    return (r - r[leader] + 2 * error > _MATTERS) | (np.arange(len(r)) == leader)


def _correlation(human: Any, raw: Any, weights: Weights) -> float:
    """Pearson r, or -1 where either score is constant."""
    if np.ptp(human) == 0 or np.ptp(raw) <= 1e-12 * np.abs(raw).max():
        return -1.0
    covariance = np.cov(human, raw, aweights=weights)
    return covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
