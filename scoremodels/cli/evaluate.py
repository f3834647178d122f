"""The command that judges scores made elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from scoremodels.cli import options as given
from scoremodels.cli.console import changes, say


def evaluate(
    table: Annotated[Path, typer.Argument(help="Human scores beside the systems' scores.")],
    systems: Annotated[str, typer.Option(metavar="COLS", help="The systems' scores; globs work.")],
    out: given.OutFolder,
    score: given.Score = None,
    id: given.Id = None,
    group: given.Group = None,
    split: Annotated[
        str | None, typer.Option(metavar="COL", help="Holds train or test: only test rows are judged.")
    ] = None,
    scale: given.Scale = None,
    exclude: given.Exclude = None,
    where: given.Where = None,
    raters: given.Raters = None,
    ratings: given.Ratings = None,
    resolve: given.Resolve = None,
    subgroups: given.Subgroups = None,
    prompt: given.Prompt = None,
    seed: given.Seed = None,
    metrics: given.Metrics = None,
    detection_threshold: given.DetectionThreshold = None,
    min_responses: given.MinResponses = None,
    target_qwk: given.TargetQwk = None,
    encoding: given.Encoding = None,
    sheet: given.Sheet = None,
) -> None:
    """Compare scores made elsewhere with human scores, and write the full report."""
    flags = {name: value for name, value in locals().items() if name != "systems"}
    from dataclasses import replace

    from scoremodels.data.load import load_scores
    from scoremodels.options import ReportOptions
    from scoremodels.report.terminal import print_result
    from scoremodels.study.evaluate import evaluate_dataset
    from scoremodels.study.settings import Settings

    settings, own_metrics = Settings.of(flags), {}
    if metrics:
        from scoremodels.fitting.lineup import metrics_of  # brings in scikit-learn

        own_metrics = metrics_of(settings.get("metrics"))
    names = [name.strip() for name in systems.split(",") if name.strip()]
    dataset = load_scores(table, settings.columns(), names)
    result = evaluate_dataset(dataset, settings.build(ReportOptions, metrics=own_metrics))
    result = replace(result, record={"evaluation": settings.to_record(out) | {"systems": names}})
    report = result.save(out)
    say(*changes(result.dataset))
    print_result(result)
    typer.echo(f"Report: {report}")
