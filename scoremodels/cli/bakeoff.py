"""The commands that compare models."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from scoremodels.cli import options as given
from scoremodels.cli.console import describe, progress, say

_PLUGIN_SECONDS = 3600
_DEMO = {
    "score": "score",
    "id": "id",
    "group": "speaker",
    "raters": "rater*",
    "subgroups": "gender,first_language",
    "test_share": 0.3,
    "sizes": "100,316,1000,all",
    "repeats": 3,
}


def demo(
    out: given.OutFolder = Path("demo"),
    jobs: given.Jobs = None,
) -> None:
    """Compare the default models on a simulated speaking test."""
    from scoremodels.data.simulate import simulate
    from scoremodels.files import locked_folder, staged_file, write_csv

    table = out / "simulated.csv"
    with locked_folder(out):
        with staged_file(table) as draft:
            write_csv(simulate(), draft)
        flags = [
            part for name, value in _DEMO.items() for part in (f"--{name.replace('_', '-')}", str(value))
        ]
        say(
            f"These data are simulated, like the speaking test in Chen (2012). The table is {table}.",
            f"Running: {shlex.join(['scoremodels', 'bakeoff', str(table), *flags, '--out', str(out)])}",
        )
        _run({"table": table, "out": out, "jobs": jobs, **_DEMO})


def bakeoff(
    table: Annotated[
        Path, typer.Argument(help="Features and scores; or a study file, STUDY.toml or DIR/run.json.")
    ],
    score: given.Score = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write into.")] = None,
    id: given.Id = None,
    group: given.Group = None,
    split: given.Split = None,
    test: given.Test = None,
    test_share: given.TestShare = None,
    folds: given.Folds = None,
    features: given.Features = None,
    ignore: given.Ignore = None,
    scale: given.Scale = None,
    exclude: given.Exclude = None,
    where: given.Where = None,
    raters: given.Raters = None,
    ratings: given.Ratings = None,
    resolve: given.Resolve = None,
    subgroups: given.Subgroups = None,
    prompt: given.Prompt = None,
    models: Annotated[
        str | None, typer.Option(metavar="NAMES", help="See `models`. [default: the papers' nine]")
    ] = None,
    rules: Annotated[
        str | None, typer.Option(metavar="NAMES", help="See `models`. [default: all five]")
    ] = None,
    select: given.Select = None,
    sizes: Annotated[
        str | None, typer.Option(metavar="ROWS", help="Training sizes, as in 100,316,all.")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Samples at each size. [default: 1]")
    ] = None,
    seed: given.Seed = None,
    no_tune: given.NoTune = False,
    metrics: given.Metrics = None,
    detection_threshold: given.DetectionThreshold = None,
    min_responses: given.MinResponses = None,
    target_qwk: given.TargetQwk = None,
    encoding: given.Encoding = None,
    sheet: given.Sheet = None,
    jobs: given.Jobs = None,
    scheduler: given.Scheduler = None,
    time_limit: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help=f"For one fit of a plug-in. [default: {_PLUGIN_SECONDS}]"),
    ] = None,
) -> None:
    """Compare models and rules on a table of features and human scores. Run it again to resume."""
    _run(locals())


def _run(flags: dict[str, Any]) -> None:
    from scoremodels.data.load import load_dataset
    from scoremodels.fitting.lineup import metrics_of
    from scoremodels.options import Design, Execution, ReportOptions
    from scoremodels.report.terminal import print_result
    from scoremodels.study.bakeoff import run_study
    from scoremodels.study.settings import Settings

    settings = Settings.from_command(flags)
    table = settings.need(
        "table", 'The study file names no table. Add a line such as table = "features.csv".'
    )
    out = settings.need("out", "Name the folder to write into, with --out DIR.")
    lineup = settings.lineup()
    refit = shlex.join(["scoremodels", "fit", "--from", str(out), "--out", "grader.json"])
    options = settings.build(ReportOptions, metrics=metrics_of(settings.get("metrics")), refit_command=refit)
    dataset = load_dataset(table, settings.columns())

    with progress("Fitting") as show:

        def advance(done: int, total: int, found: int) -> None:
            if done == found:
                describe(dataset)
                say(*[f"{found:,} of {total:,} fits are kept from an earlier run."] * bool(found))
            show(done, total)

        time_limit = settings.get("time_limit", _PLUGIN_SECONDS)
        execution = Execution(settings.get("jobs"), settings.get("scheduler"), time_limit, advance)
        recorded = {"study": settings.to_record(out)}
        result = run_study(dataset, lineup, settings.build(Design), execution, options, out, recorded)
    print_result(result)
    typer.echo(f"\nReport: {out / 'report.html'}\nTo save the leader: {refit}")


def models(
    check: Annotated[
        str | None, typer.Option(metavar="NAME", help="Try a plug-in scorer, and say what is wrong with it.")
    ] = None,
) -> None:
    """List the models, rules and metrics that are available."""
    from scoremodels.plugins.conformance import check_named
    from scoremodels.plugins.discovery import installed
    from scoremodels.registry import DEFAULT_MODELS, MODELS, RULE_DESCRIPTIONS

    if check:
        faults = check_named(check)
        typer.echo("\n".join(faults) or f"{check} can enter a bake-off.")
        raise typer.Exit(1 if faults else 0)
    described = {name: entry.description for name, entry in MODELS.items()}
    sections = {
        "Models, by default": {name: described.pop(name) for name in DEFAULT_MODELS},
        "Models, on request": described,
        "Rules, all by default": RULE_DESCRIPTIONS,
        **{f"Installed plug-in {kind}s": installed(kind) for kind in ("model", "rule", "metric")},
    }
    for title, entries in sections.items():
        if entries:
            typer.echo("\n".join([title, *(f"  {name:<13} {text}" for name, text in entries.items()), ""]))
    typer.echo("Name any other scikit-learn estimator as package.module:Name.")
