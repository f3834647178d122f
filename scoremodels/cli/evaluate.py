"""The command that judges scores made elsewhere."""

from pathlib import Path
from typing import Annotated, Any

import typer

from scoremodels.cli.console import changes, say
from scoremodels.cli.options import OutFolder, takes_flags
from scoremodels.options import EVALUATE


@takes_flags(EVALUATE)
def evaluate(
    table: Annotated[Path, typer.Argument(help="Human scores beside the systems' scores.")],
    systems: Annotated[str, typer.Option(metavar="COLS", help="The systems' scores; globs work.")],
    out: OutFolder,
    split: Annotated[
        str | None, typer.Option(metavar="COL", help="Holds train or test: only test rows are judged.")
    ] = None,
    rules: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="Also fit these rules to each system's scores, out of fold."),
    ] = None,
    **flags: Any,
) -> None:
    """Compare scores made elsewhere with human scores, and write the full report."""
    from dataclasses import replace

    from scoremodels.data.load import load_scores
    from scoremodels.report.terminal import print_result
    from scoremodels.study.evaluate import evaluate_dataset
    from scoremodels.study.result import check_result_folder
    from scoremodels.study.settings import Settings

    settings = Settings.of({"table": table, "split": split, "rules": rules, **flags})
    check_result_folder(out, settings.files())
    names = [name.strip() for name in systems.split(",") if name.strip()]
    result = evaluate_dataset(load_scores(table, settings.columns(), names), settings)
    result = replace(result, record={"evaluation": settings.to_record(out) | {"systems": names}})
    report = result.save(out)
    say(*changes(result.dataset))
    print_result(result)
    typer.echo(f"Report: {report}")
