"""Put a model's pipeline together for one training sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from scoremodels.fitting.rows import Rows
from scoremodels.grader import seeded
from scoremodels.registry import MODELS, Model, Sample
from scoremodels.scorers.preparation import Components, Impute, Leading, Standardise
from scoremodels.selection import selector

Steps = list[tuple[str, Any]]

_WIDE = 256
_WIDE_FOR_TREES = 1000
_COMPONENT_COUNTS = (8, 32, 128)


@dataclass(frozen=True, eq=False)
class Assembly:
    """The steps that no grid touches, fitted to the sample, and the part to tune on their output."""

    preparation: Steps
    prepared: Any
    scorer: Pipeline  # its last step is "model"
    grid: dict[str, list[Any]]
    cv: bool


def fit_steps(steps: Steps, X: Any, human: NDArray[np.float64]) -> Any:
    for _, step in steps:
        X = step.fit(X, human).transform(X)
    return X


def assemble(model: Model, selection: str, sample: Rows, seed: int) -> Assembly:
    is_built_in = isinstance(model.estimator, str)
    preparation = _preparation(model, selection, sample.names)
    prepared = fit_steps(preparation, sample.features, sample.human)
    # Counted after redundant columns have gone, so that they change no default.
    shape = Sample(len(sample), prepared.shape[1], float(np.std(sample.human)) or 1.0)

    steps: Steps = []
    grid: dict[str, list[Any]] = {}
    if is_built_in:
        entry = MODELS[model.estimator]
        estimator, default_grid, cv = entry.estimator(shape), entry.grid(shape), entry.overfits
        steps += [("search", step) for step in entry.search_steps()]
        counts = _component_counts(entry.wide, shape)
        if counts:
            preparation.append(("components", Components(max(counts))))
            prepared = fit_steps(preparation[-1:], prepared, sample.human)
            steps.append(("components used", Leading(counts[len(counts) // 2])))
            grid["components used__count"] = counts
        cv = cv or _has_few_rows(shape)
    else:
        estimator, default_grid = clone(model.estimator), getattr(model.estimator, "default_grid", {})
        cv = not isinstance(estimator, FrozenEstimator)

    if model.parameters:
        estimator.set_params(**model.parameters)
    if model.grid is None:
        grid |= {
            f"model__{key}": list(default_grid[key]) for key in default_grid if key not in model.parameters
        }
    else:
        grid |= {f"model__{key}": list(values) for key, values in model.grid.items()}
    scorer = Pipeline([*steps, ("model", _on_one_thread(seeded(estimator, seed)))])
    return Assembly(preparation, prepared, scorer, grid, cv if model.cv is None else model.cv)


def _on_one_thread(estimator: Any) -> Any:
    """Outside scikit-learn an unset `n_jobs` often means every core, whatever the limit on threads."""
    parameters = estimator.get_params()
    for name, value in parameters.items():
        owner, _, last = name.rpartition("__")
        is_foreign = not type(parameters.get(owner, estimator)).__module__.startswith("sklearn.")
        if last == "n_jobs" and value is None and is_foreign:
            estimator.set_params(**{name: 1})
    return estimator


def _preparation(model: Model, selection: str, names: tuple[str, ...]) -> Steps:
    standardised = isinstance(model.estimator, str) or model.standardise
    choose = selector(selection)
    if not standardised and choose is None:
        # A user's own pipeline may pick columns by name; a bare estimator may index an array.
        nested = any("__" in key for key in model.estimator.get_params())
        return [
            ("impute", Impute(names if nested or hasattr(model.estimator, "feature_names_in_") else None))
        ]
    steps: Steps = [("impute", Impute())]
    if standardised:
        steps.append(("standardise", Standardise()))
    if choose is not None:
        steps.append(("select", choose))
        if standardised:
            steps.append(("standardise again", Standardise()))
    return steps


def _has_few_rows(shape: Sample) -> bool:
    return shape.columns > _WIDE or 2 * shape.columns > shape.rows


def _component_counts(wide: str, shape: Sample) -> list[int]:
    """The numbers of principal components to try; none where the features can be used as they are."""
    if wide == "penalty" and shape.columns > _WIDE:
        return [_WIDE]
    if (wide == "components" and _has_few_rows(shape)) or (
        wide == "late" and shape.columns > _WIDE_FOR_TREES
    ):
        return sorted({min(count, shape.rows // 3, shape.columns) for count in _COMPONENT_COUNTS})
    return []
