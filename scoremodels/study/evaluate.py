"""Judge scores that were made elsewhere."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoremodels.analysis.predictions import Predictions, Scored, SystemKey
from scoremodels.data.arrays import score_cells_from_arrays
from scoremodels.data.cells import CellKey, Cells
from scoremodels.data.dataset import Dataset
from scoremodels.data.folds import Split
from scoremodels.errors import InputError, listing, option
from scoremodels.fitting.plan import arranged, make_plan
from scoremodels.options import EVALUATE, Design
from scoremodels.study.analyse import analyse, check_options, check_pass_marks
from scoremodels.study.cells import over_cells
from scoremodels.study.fits import fitting_tables, rule_methods
from scoremodels.study.keywords import takes_options
from scoremodels.study.result import Result, WholeTestResult
from scoremodels.study.settings import Settings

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


def evaluate_cells(cells: Cells, settings: Settings) -> Result:
    options = settings.report_options()
    check_pass_marks(options, cells)

    def predicted(key: CellKey, dataset: Dataset) -> Predictions:
        check_options(options, dataset)
        return _predictions(dataset, settings)

    predictions, warnings = over_cells(cells, predicted)
    return analyse(predictions, options, "Evaluation", cells.is_whole_test, warnings)


def _predictions(dataset: Dataset, settings: Settings) -> Predictions:
    """The table was read with the systems' scores in place of features."""
    design = settings.build(Design)
    if dataset.features.shape[1] > MAX_SYSTEMS:
        raise InputError(
            f"There are {dataset.features.shape[1]:,} systems and the limit is {MAX_SYSTEMS}. Name fewer."
        )
    dataset = arranged(_scored_by_all(dataset), design)
    rules, splits = _rules_and_folds(dataset, settings, design)
    rows, scored, warnings = np.arange(len(dataset)), [], []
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
        scored.append(Scored(SystemKey(str(name)), rows, scores, scores))
        if rules:
            from scoremodels.fitting.rules_only import levels_out_of_fold  # brings in scikit-learn

            by_rule = levels_out_of_fold(scores, dataset, rules, splits)
            scored += [
                Scored(SystemKey(str(name), rule), rows, scores, levels) for rule, levels in by_rule.items()
            ]
    described = "Scores made elsewhere, taken as given."
    if rules:
        described += f" The rules ({listing(rules)}) are judged by cross-validation, on {len(splits)} folds."
    responses = replace(dataset, features=dataset.features[[]])
    return Predictions(
        responses, scored, {}, rule_methods(rules) if rules else {}, described, fitting_tables([]), warnings
    )


def _rules_and_folds(
    dataset: Dataset, settings: Settings, design: Design
) -> tuple[dict[str, Any], list[Split]]:
    if settings.get("rules") is None:
        return {}, []
    from scoremodels.fitting.lineup import rules_of
    from scoremodels.grader.resolve import needs_distribution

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
