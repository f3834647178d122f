"""Tune and fit a scorer, and fit a rule after it. A bake-off and a final fit both come through here."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from threadpoolctl import ThreadpoolController

from scoremodels.data.folds import grouped_folds
from scoremodels.data.scale import Scale
from scoremodels.errors import cause_of
from scoremodels.evaluation.agreement import pearson
from scoremodels.fitting.assembly import Assembly, assemble, fit_steps
from scoremodels.fitting.rows import Rows
from scoremodels.grader import FittedScorer, join_folds
from scoremodels.registry import Model
from scoremodels.rules.base import Scores

_FOLDS = 3
# Past this many rows, one held-out fold tells the candidates apart.
_ROWS_FOR_ONE_FOLD = 10_000


@dataclass(frozen=True, eq=False)
class Trained:
    scorer: FittedScorer
    parameters: dict[str, Any]
    scores: Scores  # of the training rows, for the rules: out of fold where the scorer overfits


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def quiet_single_thread() -> Iterator[list[str]]:
    """Collect warnings instead of showing them, and use one thread, as sums round differently on several."""
    messages: list[str] = []
    with _thread_pools().limit(limits=1), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", "Unknown solver options: disp")  # mord's, and harmless
        with config_context(transform_output="default"):
            yield messages
    messages += dict.fromkeys(cause_of(warning.message).partition(": ")[2] for warning in caught)  # type: ignore[arg-type]


def train(
    model: Model, selection: str, sample: Rows, seed: int, tune: bool, for_rules: bool = True
) -> Trained:
    """The result depends on the sample, the settings and the seed alone.

    Without `for_rules`, no fits are spent on out-of-fold scores.
    """
    fit_seed = int(np.random.SeedSequence([seed, len(sample)]).generate_state(1)[0] >> 1)
    assembly = assemble(model, selection, sample, fit_seed)
    candidates = list(ParameterGrid(assembly.grid if tune else {}))
    folds = _Folds(assembly, sample, candidates, fit_seed)
    best = folds.best_candidate() if len(candidates) > 1 else 0

    last = FittedScorer.fit(folds.scorer(best), assembly.prepared, sample.human, sample.scale)
    scores = folds.out_of_fold(best) if assembly.cv and for_rules else last.scores(assembly.prepared)
    last_steps = last.pipeline.steps if _wraps(assembly, last) else [("model", last.pipeline)]
    pipeline = Pipeline([*assembly.preparation, *last_steps])
    return Trained(FittedScorer(pipeline, sample.scale, last.levels), chosen(model, candidates[best]), scores)


def chosen(model: Model, candidate: dict[str, Any]) -> dict[str, Any]:
    """The fixed and the tuned parameters, under the names that a user knows."""
    tuned = {key.removeprefix("model__").removesuffix("__count"): value for key, value in candidate.items()}
    return {key: plain(value) for key, value in {**model.parameters, **tuned}.items()}


def plain(value: Any) -> Any:
    """As strict JSON holds it, so that a resumed study and a saved grader read the same."""
    value = value.item() if isinstance(value, np.generic) else value
    is_plain = (
        value is None or isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value))
    )
    return value if is_plain else repr(value)


def _wraps(assembly: Assembly, last: FittedScorer) -> bool:
    return len(assembly.scorer) > 1 and isinstance(last.pipeline, Pipeline)


class _Folds:
    """Held-out scores of each candidate. A fold is prepared once, and no candidate is fitted to it twice."""

    def __init__(self, assembly: Assembly, sample: Rows, candidates: list[dict[str, Any]], seed: int) -> None:
        self._assembly, self._sample, self._candidates, self._seed = assembly, sample, candidates, seed
        self._held_out: list[NDArray[np.intp]] = []
        self._scores: dict[tuple[int, int], Scores] = {}
        self._failures: dict[int, Exception] = {}

    def scorer(self, candidate: int) -> Any:
        pipeline = clone(self._assembly.scorer).set_params(**self._candidates[candidate])
        return pipeline if len(pipeline) > 1 else pipeline[-1]

    def best_candidate(self) -> int:
        """By Pearson r over the folds together, which also counts against scores shrunk to a fold's mean."""
        everyone = range(len(self._candidates))
        folds = self._run(everyone, 1 if len(self._sample) > _ROWS_FOR_ONE_FOLD else _FOLDS)
        for candidate, error in self._failures.items():
            if len(self._failures) == len(everyone):
                raise error
            warnings.warn(
                f"Left out of tuning: {self._candidates[candidate]} ({cause_of(error)})", stacklevel=2
            )
        human = self._sample.human[np.concatenate(self._held_out[:folds])]

        def agreement(candidate: int) -> float:
            raw = np.concatenate([self._scores[candidate, fold].raw for fold in range(folds)])
            return round(np.nan_to_num(pearson(human, raw), nan=-1), 10)

        return max((candidate for candidate in everyone if candidate not in self._failures), key=agreement)

    def out_of_fold(self, candidate: int) -> Scores:
        folds = self._run([candidate], _FOLDS)
        if candidate in self._failures:
            raise self._failures[candidate]
        return join_folds(self._held_out, [self._scores[candidate, fold] for fold in range(folds)])

    def _run(self, candidates: range | list[int], most_folds: int) -> int:
        sample = self._sample
        splits = list(grouped_folds(len(sample), sample.groups, _FOLDS, np.random.default_rng(self._seed)))
        self._held_out = [held for _, held in splits]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # only the final fit's warnings are about the grader
            for fold, (inside, held) in enumerate(splits[:most_folds]):
                waiting = [candidate for candidate in candidates if (candidate, fold) not in self._scores]
                if waiting:
                    self._score(waiting, fold, sample.take(inside), sample.take(held).features)
        return min(most_folds, len(splits))

    def _score(self, candidates: list[int], fold: int, inside: Rows, held: Any) -> None:
        steps = [(name, clone(step)) for name, step in self._assembly.preparation]
        prepared = fit_steps(steps, inside.features, inside.human)
        for _, step in steps:
            held = step.transform(held)
        for candidate in candidates:
            try:
                fitted = FittedScorer.fit(self.scorer(candidate), prepared, inside.human, inside.scale)
                self._scores[candidate, fold] = fitted.scores(held)
            except Exception as error:  # one bad corner of a grid need not cost the model its fit
                self._failures[candidate] = error


def fit_rule(rule: Any, scores: Scores, human: NDArray[np.float64], scale: Scale) -> Any:
    fitted = clone(rule, safe=False)
    fitted.fit(scores, human, scale)
    return fitted


def levels_by(rule: Any, scores: Scores, scale: Scale) -> NDArray[np.float64]:
    """A fitted rule's output, checked, since the rule may be anyone's."""
    given = np.asarray(rule.predict(scores))
    if given.shape != scores.raw.shape:
        raise ValueError(
            f"The rule returned an array of shape {given.shape} for {len(scores.raw)} responses."
        )
    if given.dtype.kind not in "iuf":
        return scale.encode(given)
    levels = scale.round(given)
    if not (np.abs(levels - given) < 1e-6).all():
        raise ValueError(f"The rule returned NaN, or a score that is not on the scale {scale}.")
    return levels
