"""A bake-off from start to finish: check, plan, fit, analyse and save."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from scoremodels.analysis.analyse import analyse, check_options
from scoremodels.data.arrays import from_arrays
from scoremodels.data.checks import leakage_warnings
from scoremodels.data.dataset import Dataset
from scoremodels.errors import InputError
from scoremodels.files import locked_folder
from scoremodels.fitting.cache import FitCache
from scoremodels.fitting.lineup import Lineup, Named, metrics_of
from scoremodels.fitting.plan import make_plan
from scoremodels.fitting.rows import Rows
from scoremodels.fitting.run import run_plan
from scoremodels.options import Design, Execution, ReportOptions
from scoremodels.study.result import Result


def bakeoff(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    models: Named = None,
    rules: Named = None,
    select: Named = None,
    sizes: str | int | Sequence[int | str] | None = None,
    repeats: int = 1,
    split: Any = None,
    test_share: float | None = None,
    folds: int | None = None,
    scale: str | Iterable[Any] | None = None,
    ids: Any = None,
    raters: Any = None,
    subgroups: Any = None,
    prompts: Any = None,
    metrics: Named = None,
    detection_threshold: float | str | None = None,
    min_responses: int = ReportOptions.min_responses,
    target_qwk: float = ReportOptions.target_qwk,
    seed: int = 0,
    tune: bool = True,
    jobs: int | None = 1,
    scheduler: str | None = None,
    time_limit: float | None = None,
    out: str | Path | None = None,
) -> Result:
    """Compare models and rules on features `X` and human scores `y`. The options are the command's.

    `models` and `rules` are names, or a dict from a name of your choice to an estimator, a `Model` or a rule.
    `split` holds "train" or "test" for each row. With `out`, the result is saved and the study can resume.
    """
    lineup = Lineup.of(models, rules, select, tune)
    dataset = from_arrays(
        X, y, groups, ids=ids, split=split, scale=scale, raters=raters, subgroups=subgroups, prompts=prompts
    )
    return run_study(
        dataset,
        lineup,
        Design(sizes, repeats, test_share, folds, seed),
        Execution(jobs, scheduler, time_limit),
        ReportOptions(seed, detection_threshold, min_responses, target_qwk, metrics_of(metrics)),
        None if out is None else Path(out),
    )


def run_study(
    dataset: Dataset,
    lineup: Lineup,
    design: Design,
    execution: Execution,
    options: ReportOptions,
    out: Path | None = None,
    recorded: Mapping[str, Any] | None = None,
) -> Result:
    """Nothing is fitted or written until all the input has passed its checks."""
    plan = make_plan(dataset, design, len(lineup.models) * len(lineup.selections))
    check_options(options, dataset.scale)
    rows = Rows.of(dataset)
    digest = rows.digest()
    leaks = leakage_warnings(dataset, *plan.splits[0])
    options = replace(options, design=plan.description, warnings=(*options.warnings, *leaks))

    with locked_folder(out) if out else nullcontext():
        outcomes = run_plan(
            rows, plan, lineup, design.seed, execution, FitCache(out, digest) if out else None
        )
        if not any(outcome.scores for outcome in outcomes):
            first = outcomes[0]
            cause = first.warnings[-1] if first.status == "ok" else first.status
            raise InputError(f"Every fit failed. The first was {first.task.model}: {cause}.")
        result = analyse(dataset, outcomes, options)
        record = {
            **(recorded or {}),
            "lineup": lineup.describe(),
            "design": vars(design),
            "data_digest": digest,
            "leader": result.leader._asdict(),
            "ranking": result.tables["leaderboard"][["model", "rule", "selection"]].to_dict("records"),
        }
        result = Result.of(result, record=record)
        if out:
            result.save(out)
    return result
