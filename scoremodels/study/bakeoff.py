"""A bake-off from start to finish: check, plan, fit, analyse and save."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from scoremodels.analysis.analyse import analyse, check_options
from scoremodels.data.arrays import cells_from_arrays
from scoremodels.data.cells import CellKey, Cells
from scoremodels.data.checks import leakage_warnings
from scoremodels.data.dataset import Dataset
from scoremodels.errors import InputError
from scoremodels.files import locked_folder
from scoremodels.fitting.cache import FitCache
from scoremodels.fitting.lineup import Lineup
from scoremodels.fitting.plan import arranged, make_plan
from scoremodels.fitting.run import run_plan
from scoremodels.grader.sample import Sample
from scoremodels.options import BAKEOFF, Design, Execution, Progress, ReportOptions
from scoremodels.plugins.fingerprint import fingerprint
from scoremodels.study.keywords import takes_options
from scoremodels.study.result import Result, check_result_folder
from scoremodels.study.settings import Settings
from scoremodels.study.whole_test import WholeTestResult, fits_folder, over_cells, whole_test_result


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
) -> Result | WholeTestResult:
    """A single study, or one for each cell of a whole test. Finished fits are kept under `out`."""
    lineup, design, options = settings.lineup(), settings.build(Design), settings.report_options()
    if not cells.is_whole_test:
        return run_study(cells.first, lineup, design, execution, options, out, recorded)

    def plan(key: CellKey, dataset: Dataset) -> int:
        check_options(options, dataset.scale)
        return len(make_plan(dataset, design, lineup.fits_per_draw).draws) * lineup.fits_per_draw

    fits, _ = over_cells(cells, plan)  # so that no cell fails its checks after others are fitted
    tally = _Tally(sum(fits.values()), execution.progress)

    def study(key: CellKey, dataset: Dataset) -> Result:
        cache = fits_folder(out, key) if out else None
        return run_study(
            dataset, lineup, design, replace(execution, progress=tally.next_cell()), options, cache
        )

    with locked_folder(out) if out else nullcontext():
        return whole_test_result(cells, study, {**(recorded or {}), "data_digest": digest_of(cells, design)})


def digest_of(cells: Cells, design: Design) -> str:
    digests = [Sample.of(arranged(dataset, design)).digest() for dataset in cells.datasets.values()]
    return fingerprint([list(cells.datasets), digests]) if cells.is_whole_test else digests[0]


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


def run_study(
    dataset: Dataset,
    lineup: Lineup,
    design: Design,
    execution: Execution,
    options: ReportOptions,
    cache: Path | None = None,
    recorded: Mapping[str, Any] | None = None,
) -> Result:
    """Nothing is fitted until all the input has passed its checks. Finished fits are kept under `cache`."""
    dataset = arranged(dataset, design)
    plan = make_plan(dataset, design, lineup.fits_per_draw)
    check_options(options, dataset.scale)
    sample = Sample.of(dataset)
    digest = sample.digest()
    warnings = (*leakage_warnings(dataset, *plan.splits[0]), *lineup.passed_over(dataset))
    options = replace(options, design=plan.description, warnings=(*options.warnings, *warnings))

    with locked_folder(cache) if cache else nullcontext():
        kept = FitCache(cache, digest) if cache else None
        outcomes = run_plan(sample, plan, lineup, design.seed, execution, kept)
    if not any(outcome.scores for outcome in outcomes):
        first = outcomes[0]
        cause = first.warnings[-1] if first.status == "ok" else first.status
        raise InputError(f"Every fit failed. The first was {first.task.model}: {cause}.")
    analysis = analyse(dataset, outcomes, options, lineup.stands_for())
    record = {
        **(recorded or {}),
        "lineup": lineup.describe(),
        "design": vars(design),
        "data_digest": digest,
        "leader": analysis.leader._asdict(),
        "recommended": analysis.recommended._asdict(),
        "ranking": analysis.tables["leaderboard"][["model", "rule", "selection"]].to_dict("records"),
    }
    return Result.of(analysis, record=record, lineup=lineup, design=design)
