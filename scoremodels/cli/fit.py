"""The command that makes a grader."""

from pathlib import Path
from typing import Annotated, Any

import typer

from scoremodels.cli.console import describe, say
from scoremodels.cli.options import takes_flags
from scoremodels.options import FIT


@takes_flags(FIT)
def fit(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The grader to write, as JSON.")],
    table: Annotated[Path | None, typer.Argument(help="Features and scores; or a study file.")] = None,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="DIR", help="Take the settings and leader of this bake-off."),
    ] = None,
    models: Annotated[
        str | None, typer.Option("--model", metavar="NAME", help="[default: logit; with --pairs, ranksvm]")
    ] = None,
    rules: Annotated[str | None, typer.Option("--rule", metavar="NAME", help="[default: rescale]")] = None,
    pairs: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Judgements (a, b, winner) for ranksvm or ranknet.")
    ] = None,
    all_rows: Annotated[bool, typer.Option("--all-rows", help="Train on the test rows too.")] = False,
    # Accepted so that a bake-off's command line can be reused. One fit needs neither.
    folds: Annotated[int | None, typer.Option(hidden=True)] = None,
    jobs: Annotated[int | None, typer.Option(hidden=True)] = None,
    **flags: Any,
) -> None:
    """Fit one model and rule to all training rows, and save the grader."""
    from scoremodels.store.document import check_grader_file
    from scoremodels.study.final import fit_dataset
    from scoremodels.study.refit import prepare, settings_from
    from scoremodels.study.settings import Settings

    flags |= {"table": table, "models": models, "rules": rules, "pairs": pairs, "folds": folds}
    settings, digest = Settings.from_command(flags), None
    if source:
        settings, digest = settings_from(source, settings)
    check_grader_file(out, [table, *settings.files()])
    dataset, lineup, design, judgements = prepare(settings, digest, all_rows)
    describe(dataset)
    grader = fit_dataset(dataset, lineup, design, judgements)
    grader.save(out)
    made = grader.provenance
    if dataset.is_test is not None or design.test_share is not None:
        say(f"{len(dataset) - made['rows']:,} test rows were set aside. --all-rows trains on them too.")
    say(*(f"Warning: {warning}" for warning in made["warnings"]))
    learnt_from = f"{made['rows']:,} rated responses"
    if made["pairs"]:
        learnt_from = f"{made['pairs']:,} pairs and {learnt_from}"
    typer.echo(f"Fitted {made['model']}+{made['rule']} to {learnt_from}: {out}")
