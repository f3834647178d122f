"""The command that judges scores made elsewhere."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from scoremodels.cli.console import say
from scoremodels.cli.options import OutFolder
from scoremodels.cli.results import changes, show


def evaluate(
    table: Annotated[Path, typer.Argument(help="Human scores beside the systems' scores.")],
    systems: Annotated[Sequence[str], typer.Option(metavar="COLS", help="The systems' scores; globs work.")],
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

    from scoremodels.data.load import load_cells
    from scoremodels.study.evaluate import evaluate_cells
    from scoremodels.study.result import WholeTestResult, check_result_folder
    from scoremodels.study.settings import Settings

    settings = Settings.of({"table": table, "split": split, "rules": rules, **flags})
    check_result_folder(out, settings.files())
    cells = load_cells(table, settings.columns(), systems)
    result = evaluate_cells(cells, settings)
    result = replace(result, record={"evaluation": settings.to_record(out) | {"systems": list(systems)}})
    report = result.save(out)
    first = next(iter(result.cells.values())) if isinstance(result, WholeTestResult) else result
    say(*(changes(first.dataset) if first.dataset else ()))
    show(result, report)
