"""Judge scores that were made elsewhere."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoremodels.analysis.analyse import analyse
from scoremodels.analysis.systems import GIVEN
from scoremodels.data.arrays import score_cells_from_arrays
from scoremodels.data.cells import Cells
from scoremodels.data.dataset import Dataset
from scoremodels.data.folds import Split
from scoremodels.errors import InputError, listing, option
from scoremodels.fitting.plan import arranged, make_plan
from scoremodels.options import EVALUATE, Design
from scoremodels.outcome import Outcome, Task
from scoremodels.study.keywords import takes_options
from scoremodels.study.result import Result
from scoremodels.study.settings import Settings
from scoremodels.study.whole_test import WholeTestResult, whole_test_result

# Every pair of systems is tested, so the work grows with the square of their number.
MAX_SYSTEMS = 200
# Beyond this, a score's square loses every digit of a human score.
_LARGEST_SCORE = 1e12


@takes_options(EVALUATE)
def evaluate(
    human: Any,
    machine: Any,
    groups: Any = None,
    *,
    rules: Any = None,
    out: str | Path | None = None,
    **options: Any,
) -> Result | WholeTestResult:
    """Compare scores that were made elsewhere with human scores. They are taken as given, unrounded.

    Parameters
    ----------
    human : array
        The human scores.
    machine : array, dict or frame
        One system's scores, or a column for each of several.
    groups : array, optional
        The speaker or candidate, so that intervals and tests respect them.
    rules : names or rules, optional
        Also fit each of these to each system's scores, out of fold.
    out : str or Path, optional
        A folder to write the tables, figures and report into.

    Examples
    --------
    >>> table = scoremodels.simulate(300, 4)
    >>> result = scoremodels.evaluate(table["rater1"], {"second": table["rater2"]}, table["speaker"])
    """
    settings, of_table = Settings.from_keywords({"groups": groups, "rules": rules, **options})
    result = evaluate_cells(score_cells_from_arrays(human, machine, **of_table), settings)
    if out is not None:
        result.save(out)
    return result


def evaluate_cells(cells: Cells, settings: Settings) -> Result | WholeTestResult:
    if cells.is_whole_test:
        return whole_test_result(cells, lambda key, dataset: evaluate_dataset(dataset, settings), {})
    return evaluate_dataset(cells.first, settings)


def evaluate_dataset(dataset: Dataset, settings: Settings) -> Result:
    """`dataset.features` holds the systems' scores."""
    options, design = settings.report_options(), settings.build(Design)
    if dataset.features.shape[1] > MAX_SYSTEMS:
        raise InputError(
            f"There are {dataset.features.shape[1]:,} systems and the limit is {MAX_SYSTEMS}. Name fewer."
        )
    dataset = arranged(_scored_by_all(dataset), design)
    rules, splits = _rules_and_folds(dataset, settings, design)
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
        levels = {GIVEN: scores}
        if rules:
            from scoremodels.fitting.rules_only import levels_out_of_fold  # brings in scikit-learn

            levels |= levels_out_of_fold(scores, dataset, rules, splits)
        outcomes.append(Outcome(Task(str(name), "all", 0, 0, 0), rows, scores, levels))
    described = "Scores made elsewhere, taken as given"
    if rules:
        described += f". The rules ({listing(rules)}) are judged by cross-validation, on {len(splits)} folds"
    return Result.of(
        analyse(
            dataset,
            outcomes,
            replace(options, design=f"{described}.", warnings=(*options.warnings, *warnings)),
        )
    )


def _rules_and_folds(
    dataset: Dataset, settings: Settings, design: Design
) -> tuple[dict[str, Any], list[Split]]:
    if settings.get("rules") is None:
        return {}, []
    from scoremodels.fitting.lineup import needs_distribution, rules_of

    rules = rules_of(settings.get("rules"))
    if unsuited := [name for name, rule in rules.items() if needs_distribution(rule)]:
        raise InputError(
            f"The rule {listing(unsuited)} needs a probability for each level, and a system gives only a "
            "score. Choose from round, rescale, quantize and kappa."
        )
    splits = make_plan(dataset, design).splits
    if sum(len(test) for _, test in splits) != len(dataset):
        raise InputError(f"{option('folds')} must hold out each response once. Give a K-fold splitter.")
    return rules, splits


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

    warning = (
        f"Responses with no score from {lacking} ({(~kept).sum():,} of {len(kept):,}) are left out for every "
        "system. If they are the hard ones, all figures are flattered."
    )
    return replace(
        dataset.take(kept),
        left_out=dataset.left_out | {f"no score from {lacking}": int((~kept).sum())},
        warnings=(*dataset.warnings, warning),
    )
