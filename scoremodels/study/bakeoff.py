"""A bake-off from start to finish: check, plan, fit, analyse and save."""

import hashlib
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from scoremodels.analysis.predictions import Method, Predictions
from scoremodels.data.arrays import cells_from_arrays
from scoremodels.data.cells import CellKey, Cells
from scoremodels.data.checks import leakage_warnings
from scoremodels.data.dataset import Dataset
from scoremodels.errors import InputError, listing
from scoremodels.files import locked_folder
from scoremodels.fitting.cache import FitCache
from scoremodels.fitting.plan import arranged, make_plan
from scoremodels.fitting.run import run_plan, sharing_fixed_steps
from scoremodels.grader.pairs import RANKERS, learns_from_pairs
from scoremodels.grader.sample import Sample
from scoremodels.options import BAKEOFF, Design, Execution, Progress
from scoremodels.study.analyse import analyse, check_options, check_pass_marks
from scoremodels.study.cells import over_cells
from scoremodels.study.fits import predictions_of, rule_methods
from scoremodels.study.keywords import takes_options
from scoremodels.study.refit import digest_of
from scoremodels.study.result import Result, WholeTestResult, check_result_folder
from scoremodels.study.settings import Settings


@takes_options(BAKEOFF)
def bakeoff(
    X: Any, y: Any, groups: Any = None, *, out: str | Path | None = None, **options: Any
) -> Result | WholeTestResult:
    """Compare models and rules on features and human scores.

    Parameters
    ----------
    X : frame or array
        A row per response: pandas, polars, Arrow or numpy. Built-in models use its numeric columns, and a
        pipeline of your own also gets its text, categories and empty cells.
    y : array
        The human scores: numbers, CEFR levels, an ordered Categorical, or labels with `scale`. A frame
        holds one for each trait. With several, or with `per_prompt`, the result is a `WholeTestResult`.
    groups : array, optional
        The speaker or candidate, who is kept together in folds and intervals.
    out : str or Path, optional
        A folder to save the result in. The study can then resume.

    Examples
    --------
    >>> table = scoremodels.simulate(600, 6)
    >>> X, y = table.filter(like="f_"), table["score"]
    >>> result = scoremodels.bakeoff(X, y, table["speaker"], models="logit,ridge", test_share=0.3)
    >>> grader = result.fit_best()
    """
    settings, of_table = Settings.from_keywords({"groups": groups, **options})
    folder = None if out is None else Path(out)
    if folder:
        check_result_folder(folder)
    result = run_cells(cells_from_arrays(X, y, **of_table), settings, settings.build(Execution), folder)
    if folder:
        result.save(folder)
    return result


def run_cells(
    cells: Cells,
    settings: Settings,
    execution: Execution,
    out: Path | None,
    recorded: Mapping[str, Any] | None = None,
) -> Result:
    """Nothing is fitted until every cell has passed its checks. Finished fits are kept under `out`."""
    has_pairs = cells.first.judgements is not None
    lineup = settings.lineup(",".join(RANKERS) if has_pairs else None)
    design, options = settings.build(Design), settings.report_options()
    if others := [name for name, each in lineup.models.items() if has_pairs and not learns_from_pairs(each)]:
        raise InputError(f"{listing(others)} cannot learn from pairs. Choose from {listing(RANKERS)}.")
    check_pass_marks(options, cells)
    models = {
        name: Method(each.meaning, each.complexity, each.built_in_name)
        for name, each in lineup.models.items()
    }

    def checked(key: CellKey, dataset: Dataset) -> int:
        check_options(options, dataset)
        return (
            len(make_plan(arranged(dataset, design), design, lineup.fits_per_draw).draws)
            * lineup.fits_per_draw
        )

    tally = _Tally(sum(over_cells(cells, checked)[0].values()), execution.progress)
    fitted: dict[CellKey, dict[str, Any]] = {}
    to_refit: dict[str, Any] = {"lineup": lineup, "design": design}

    def predicted(key: CellKey, dataset: Dataset) -> Predictions:
        dataset = arranged(dataset, design)
        plan, sample = make_plan(dataset, design, lineup.fits_per_draw), Sample.of(dataset)
        digest, folder = sample.digest(), _fits_folder(out, key) if out and cells.is_whole_test else out
        kept = FitCache(folder, digest) if folder else None
        outcomes = run_plan(
            sample, plan, lineup, design.seed, replace(execution, progress=tally.next_cell()), kept
        )
        record = {"lineup": lineup.describe(), "design": vars(design), "data_digest": digest}
        fitted[key] = {"outcomes": outcomes, "studied": Cells({key: dataset}), "record": record, **to_refit}
        made = predictions_of(dataset, outcomes, models, rule_methods(lineup.rules), plan.description)
        return made.with_warnings(*leakage_warnings(dataset, *plan.splits[0]), *lineup.passed_over(dataset))

    with locked_folder(out) if out else nullcontext(), sharing_fixed_steps(lineup):
        predictions, warnings = over_cells(cells, predicted)
    result = analyse(predictions, options, "Bake-off", cells.is_whole_test, warnings)
    if not isinstance(result, WholeTestResult):
        (own,) = fitted.values()
        own["record"] = {**(recorded or {}), **own["record"]}
        return replace(result, **own)
    record = {**(recorded or {}), "data_digest": digest_of(cells, design), "prompt_name": cells.prompt_name}
    alone = {key: replace(cell, **fitted[key]) for key, cell in result.cells.items()}
    studied = replace(cells, datasets={key: each.dataset for key, each in predictions.items()}, warnings=())
    return replace(result, record=record, cells=alone, studied=studied, **to_refit)


def _fits_folder(out: Path, key: CellKey) -> Path:
    return out / ".fits" / hashlib.sha256(repr(tuple(key)).encode()).hexdigest()[:12]


class _Tally:
    """One count of fits, over all the cells."""

    def __init__(self, total: int, report: Progress | None) -> None:
        self.total, self.report, self.done, self.found = total, report, 0, 0

    def next_cell(self) -> Progress:
        done_before, found_before = self.done, self.found

        def advance(done: int, total: int, found: int) -> None:
            self.done, self.found = done_before + done, found_before + found
            if self.report:
                self.report(self.done, self.total, self.found)

        return advance
