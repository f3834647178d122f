"""The commands that compare models."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scoremodels.cli.console import command_line, progress, say
from scoremodels.cli.options import OutFolder, as_flag
from scoremodels.cli.results import describe_cells, show
from scoremodels.options import Execution

if TYPE_CHECKING:
    from scoremodels.study.result import Result

_PLUGIN_SECONDS = 3600
_DEMO = {
    "score": "score",
    "id": "id",
    "group": "speaker",
    "raters": "rater*",
    "subgroups": "gender,first_language,device",
    "test_share": 0.3,
    "sizes": "100,316,1000,all",
    "repeats": 3,
}


def demo(out: OutFolder = Path("demo"), jobs: int | None = None) -> None:
    """Compare the default models on a simulated speaking test, and save the best grader."""
    from scoremodels.data.simulate import simulate
    from scoremodels.files import locked_folder, staged_file, write_csv

    table = out / "simulated.csv"
    with locked_folder(out):
        with staged_file(table) as draft:
            write_csv(simulate(operational=True), draft)
        with staged_file(out / "unrated.csv") as draft:
            batch = simulate(1800, seed=1, operational=True)
            write_csv(batch.drop(columns=["score", "rater1", "rater2", "rater3"]), draft)
        flags = " ".join(as_flag(name, value) for name, value in {**_DEMO, "out": out}.items())
        say(
            "These data are simulated, like a speaking test in real use, with one flaw to find. The table "
            f"is {table}.",
            f"Running: {command_line('scoremodels', 'bakeoff', table)} {flags}",
        )
        result = _run({"table": table, "out": out, "jobs": jobs, **_DEMO})
        result.fit_best().save(out / "grader.json")
    typer.echo(
        f"The demo has saved it as {out / 'grader.json'}, and new responses to score as "
        f"{out / 'unrated.csv'}."
    )


def bakeoff(
    table: Annotated[
        Path, typer.Argument(help="Features and scores; or a study file, STUDY.toml or DIR/run.json.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write into.")] = None,
    **flags: Any,
) -> None:
    """Compare models and rules on a table of features and human scores. Run it again to resume."""
    _run({"table": table, "out": out, **flags})


def _run(flags: dict[str, Any]) -> "Result":
    from scoremodels.fitting.workers import starting_workers, worker_pool
    from scoremodels.study.settings import Settings

    settings = Settings.from_command(flags)
    table = settings.need(
        "table", 'The study file names no table. Add a line such as table = "features.csv".'
    )
    out = settings.need("out", "Name the folder to write into, with --out DIR.")
    jobs, scheduler = settings.get("jobs"), settings.get("scheduler")
    local_jobs = 1 if scheduler or settings.looks_like_one_fit() else jobs
    with starting_workers(local_jobs, "scoremodels.cli.preload"):
        from scoremodels.data.load import load_cells
        from scoremodels.study.bakeoff import run_cells
        from scoremodels.study.result import check_result_folder

        check_result_folder(out, settings.files())
        cells = load_cells(table, settings.columns())
    describe_cells(cells)

    with progress("Fitting") as show_progress:
        kept = 0

        def advance(done: int, total: int, found: int) -> None:
            nonlocal kept
            kept = found
            show_progress(done, total)

        execution = Execution(jobs, scheduler, settings.get("time_limit", _PLUGIN_SECONDS), advance)
        try:
            result = run_cells(cells, settings, execution, out, {"study": settings.to_record(out)})
        except KeyboardInterrupt:
            say("Stopped. Run the same command to resume.")
            raise
    if kept:
        say(f"{kept:,} of {len(result.fits):,} fits are kept from an earlier run.")
    refit = command_line("scoremodels", "fit", "--from", out, "--out", "grader.json")
    result = replace(result, refit_command=refit)
    with worker_pool(local_jobs):
        report = result.save(out)
    show(result, report)
    verdict = result.verdict("recommendation")
    regardless = " all the same" if verdict and verdict.claim == "none" else ""
    typer.echo(f"To save {result.recommended.name}{regardless}: {refit}")
    return result


def models(
    check: Annotated[
        str | None, typer.Option(metavar="NAME", help="Try a plug-in scorer, and say what is wrong with it.")
    ] = None,
) -> None:
    """List the models, rules and metrics that are available."""
    from scoremodels.plugins.conformance import check_named
    from scoremodels.plugins.discovery import installed
    from scoremodels.registry import DEFAULT_MODELS, MODELS, RULE_RECORDS

    if check:
        faults = check_named(check)
        typer.echo("\n".join(faults) or f"{check} can enter a bake-off.")
        raise typer.Exit(1 if faults else 0)
    described = {name: entry.description for name, entry in MODELS.items()}
    sections = {
        "Models, by default": {name: described.pop(name) for name in DEFAULT_MODELS},
        "Models, on request": described,
        "Rules, all by default": {name: record.description for name, record in RULE_RECORDS.items()},
        **{f"Installed plug-in {kind}s": installed(kind) for kind in ("model", "rule", "metric")},
    }
    for title, entries in sections.items():
        if entries:
            typer.echo("\n".join([title, *(f"  {name:<13} {text}" for name, text in entries.items()), ""]))
    typer.echo("Name any other scikit-learn estimator as package.module:Name.")
