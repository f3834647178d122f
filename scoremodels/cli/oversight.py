"""The commands that watch over a grader in use."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

import typer

from scoremodels.cli import options as given
from scoremodels.cli.console import say
from scoremodels.cli.graders import names_in, read_graders

if TYPE_CHECKING:
    from scoremodels.deploy.administration import Administration, Roles
    from scoremodels.deploy.paged import PagedResult
    from scoremodels.grader.whole_test import WholeTestGrader

# 1 and 2 mean that the command failed.
DRIFT_STATUS = 3

Table = Annotated[Path, typer.Argument(help="The responses' features.")]
HumanScores = Annotated[
    str | None, typer.Option(metavar="COLS", help="Human scores, if there are any: a column for each trait.")
]
Group = Annotated[
    str | None, typer.Option(metavar="COL", help="The speaker or candidate. [default: as in training]")
]
Where = Annotated[list[str] | None, typer.Option(metavar="COL=VALUE", help="Keep these rows. Repeatable.")]
Subgroups = Annotated[str | None, typer.Option(metavar="COLS", help="Columns to break the figures down by.")]


def compare(
    old: Annotated[Path, typer.Argument(help="The grader in use.")],
    new: Annotated[Path, typer.Argument(help="The grader that would replace it.")],
    table: Table,
    out: given.OutFolder,
    score: HumanScores = None,
    pass_mark: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="The lowest level that passes.")
    ] = None,
    group: Group = None,
    subgroups: Subgroups = None,
    id: given.Id = None,
    where: Where = None,
    exclude: given.Exclude = None,
    encoding: given.Encoding = None,
    sheet: given.Sheet = None,
) -> None:
    """Show what would change if a new grader replaced an old one."""
    from scoremodels.deploy.administration import Roles
    from scoremodels.deploy.comparison import Comparison, compare_on

    Comparison.check_folder(out, [old, new, table])
    before, after = read_graders([old, new], [table], "compare OLD NEW TABLE")
    roles = Roles(names_in(score), id, group, names_in(subgroups), names_in(exclude))
    responses = _read(table, encoding, sheet, where, roles, [before, after])
    _show(compare_on(before, after, responses, pass_mark, [old.name, new.name]), out)


def monitor(
    grader: Annotated[Path, typer.Argument(help="The file that `fit` wrote.")],
    table: Table,
    out: given.OutFolder,
    score: HumanScores = None,
    group: Group = None,
    subgroups: Subgroups = None,
    fail_on_drift: Annotated[
        bool, typer.Option("--fail-on-drift", help=f"End with status {DRIFT_STATUS} on any alarm.")
    ] = False,
    where: Where = None,
    exclude: given.Exclude = None,
    encoding: given.Encoding = None,
    sheet: given.Sheet = None,
) -> None:
    """Check a new batch against what a grader was trained on."""
    from scoremodels.deploy.administration import Roles
    from scoremodels.deploy.monitoring import Monitoring, monitor_on

    Monitoring.check_folder(out, [grader, table])
    [saved] = read_graders([grader], [table], "monitor GRADER TABLE")
    roles = Roles(names_in(score), None, group, names_in(subgroups), names_in(exclude))
    result = monitor_on(saved, _read(table, encoding, sheet, where, roles, [saved]), grader.name)
    _show(result, out)
    if fail_on_drift and result.drifted:
        raise typer.Exit(DRIFT_STATUS)


def _read(
    path: Path,
    encoding: str | None,
    sheet: str | None,
    conditions: list[str] | None,
    roles: "Roles",
    graders: Sequence["WholeTestGrader"],
) -> "Administration":
    from scoremodels.data.reader import read_table
    from scoremodels.data.rows import Log, where
    from scoremodels.deploy.administration import Administration

    log = Log()
    responses = Administration.of(
        where(read_table(path, encoding, sheet), conditions or (), log), roles, graders, log
    )
    say(*(f"Left out: {count:,} rows, {cause}." for cause, count in log.left_out.items()), *log.notes)
    return responses


def _show(result: "PagedResult", out: Path) -> None:
    page = result.save(out)
    for paragraph in result.summary().split("\n\n"):
        typer.echo(fill(paragraph, 110, break_long_words=False, break_on_hyphens=False) + "\n")
    typer.echo(f"Report: {page}")
