"""What the commands that run a study say of its data and its result."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from scoremodels.cli.console import say
from scoremodels.errors import counted, listing

if TYPE_CHECKING:
    from scoremodels.data.cells import Cells
    from scoremodels.data.dataset import Dataset
    from scoremodels.data.rows import Log
    from scoremodels.report.result import Report

_MOST_NAMED = 8


def changes(read: "Dataset | Log") -> list[str]:
    """The rows that were left out, and what was done to the rest."""
    left_out = [f"Left out: {count:,} rows, {cause}." for cause, count in read.left_out.items()]
    return [*left_out, *read.notes]


def describe_cells(cells: "Cells") -> None:
    """What was read, before any time is spent on it."""
    first, names = cells.first, cells.first.frame.columns
    if not cells.is_whole_test:
        simulated = " simulated" if first.simulated else ""
        say(
            f"{first.source}: {len(first):,}{simulated} responses; "
            f"{first.score_name} on the scale {first.scale}.",
            f"{counted(len(names), 'feature')}: {listing(names, 60)}",
            *changes(first),
            *(f"Warning: {warning}" for warning in first.warnings),
        )
        return
    simulated = " of simulated responses" if first.simulated else ""
    several = len({key.trait for key in cells.datasets}) > 1
    scales = [
        f"{key if several else f'prompt {key.prompt}'} on {each.scale}"
        for key, each in cells.datasets.items()
    ]
    more = f"; and {len(scales) - _MOST_NAMED:,} more" if len(scales) > _MOST_NAMED else ""
    say(
        f"{first.source}: {counted(len(scales), 'cell')}{simulated}.",
        f"Scales: {'; '.join(scales[:_MOST_NAMED])}{more}.",
        f"{len(names):,} features: {listing(names, 60)}",
        *_once_each(cells, changes)[:_MOST_NAMED],
        *(f"Warning: {line}" for line in _once_each(cells, lambda each: each.warnings)[:_MOST_NAMED]),
    )


def _once_each(cells: "Cells", lines_of: Callable[["Dataset"], Sequence[str]]) -> list[str]:
    """Each once, with its cell unless it is true of all."""
    lines = {key: lines_of(dataset) for key, dataset in cells.datasets.items()}
    shared = [line for line in lines_of(cells.first) if all(line in own for own in lines.values())]
    return shared + [f"For {key}: {line}" for key, own in lines.items() for line in own if line not in shared]


def show(report: "Report", page: Path) -> None:
    from scoremodels.report.terminal import print_report

    print_report(report)
    typer.echo(f"\nReport: {page}")
