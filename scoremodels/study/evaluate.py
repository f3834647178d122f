"""Judge scores that were made elsewhere."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.analysis.analyse import analyse
from scoremodels.analysis.systems import GIVEN
from scoremodels.data.arrays import scores_from_arrays
from scoremodels.data.dataset import Dataset
from scoremodels.data.scale import Scale
from scoremodels.errors import InputError, listing
from scoremodels.options import ReportOptions
from scoremodels.outcome import Outcome, Task
from scoremodels.study.result import Result

# Every pair of systems is tested, so the work grows with the square of their number.
MAX_SYSTEMS = 200
# Beyond this, a score's square loses every digit of a human score.
_LARGEST_SCORE = 1e12


def evaluate(
    human: Any,
    machine: Any,
    groups: Any = None,
    *,
    ids: Any = None,
    scale: Scale | str | Iterable[Any] | None = None,
    raters: Any = None,
    subgroups: Any = None,
    prompts: Any = None,
    metrics: Mapping[str, Callable[[Any, Any], float]] | None = None,
    detection_threshold: float | str | None = None,
    min_responses: int = ReportOptions.min_responses,
    target_qwk: float = ReportOptions.target_qwk,
    seed: int = 0,
    out: str | Path | None = None,
) -> Result:
    """Compare one system's scores (an array), or several (a dict or a DataFrame), with human scores.

    Scores are taken as given: nothing is rounded or rescaled. `groups` names each response's speaker, so that
    intervals and tests respect them. `raters` holds every individual rating, NaN where one is missing.
    With `out`, the tables, figures and report are also written to that folder.
    """
    dataset = scores_from_arrays(
        human, machine, groups, ids=ids, scale=scale, raters=raters, subgroups=subgroups, prompts=prompts
    )
    options = ReportOptions(seed, detection_threshold, min_responses, target_qwk, metrics or {})
    result = evaluate_dataset(dataset, options)
    if out is not None:
        result.save(out)
    return result


def evaluate_dataset(dataset: Dataset, options: ReportOptions) -> Result:
    """`dataset.features` holds the systems' scores."""
    if dataset.features.shape[1] > MAX_SYSTEMS:
        raise InputError(
            f"There are {dataset.features.shape[1]:,} systems and the limit is {MAX_SYSTEMS}. Name fewer."
        )
    dataset = _scored_by_all(dataset)
    rows, outcomes, warnings = np.arange(len(dataset)), [], []
    low, high = dataset.scale.levels[0], dataset.scale.levels[-1]
    for name, column in dataset.features.items():
        scores = column.to_numpy(float)
        beyond = np.maximum(low - scores, scores - high)
        furthest = f"{scores[beyond.argmax()]:g}, for the response '{dataset.ids[beyond.argmax()]}'"
        if beyond.max() > _LARGEST_SCORE:
            raise InputError(f"'{name}' has the score {furthest}. Correct it, or leave the cell empty.")
        if (far := int((beyond > high - low).sum())) > 0:
            warnings.append(
                f"'{name}' has {far:,} of its scores far outside the scale {dataset.scale} (the furthest is "
                f"{furthest}). They are taken as given: check for another scale, or a code for no score."
            )
        outcomes.append(Outcome(Task(str(name), "all", 0, 0, 0), rows, scores, {GIVEN: scores}))
    design = options.design or "Scores made elsewhere, taken as given."
    return Result.of(
        analyse(dataset, outcomes, replace(options, design=design, warnings=(*options.warnings, *warnings)))
    )


def _scored_by_all(dataset: Dataset) -> Dataset:
    """Systems are compared on the same responses, or one could gain by declining the hard ones."""
    missing = dataset.features.isna()
    kept: NDArray[np.bool_] = ~missing.any(axis=1).to_numpy()
    lacking = listing(missing.columns[missing.any()])
    if kept.sum() < 2:
        remedy = f"Take {lacking} out, or evaluate each alone." if lacking else "Give more rows."
        raise InputError(
            f"Fewer than two responses have a score from the human and from every system. {remedy}"
        )
    if kept.all():
        return dataset

    def take(values: Any) -> Any:
        return values[kept].reset_index(drop=True) if isinstance(values, pd.DataFrame) else values[kept]

    per_response = ("features", "human", "ids", "groups", "raters", "subgroups", "prompts")
    warning = (
        f"Responses with no score from {lacking} ({(~kept).sum():,} of {len(kept):,}) are left out for every "
        "system. If they are the hard ones, all figures are flattered."
    )
    return replace(
        dataset,
        **{name: take(values) for name in per_response if (values := getattr(dataset, name)) is not None},
        left_out=dataset.left_out | {f"no score from {lacking}": int((~kept).sum())},
        warnings=(*dataset.warnings, warning),
    )
