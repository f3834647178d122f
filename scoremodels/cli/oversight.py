"""The commands that watch over a grader in use."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scoremodels.cli.console import say
from scoremodels.cli.graders import NewTable, Trust, read_graders
from scoremodels.cli.options import OutFolder
from scoremodels.cli.plan import Sheets
from scoremodels.cli.results import changes, show
from scoremodels.options import Columns, TableFile

if TYPE_CHECKING:
    from scoremodels.deploy.administration import Administration, Roles
    from scoremodels.grader.whole_test import WholeTestGrader

# 1 and 2 mean that the command failed.
DRIFT_STATUS = 3

HumanScores = Annotated[
    Sequence[str],
    typer.Option(metavar="COLS", help="Human scores, if there are any: a column for each trait."),
]
Group = Annotated[
    str | None, typer.Option(metavar="COL", help="The speaker or candidate. [default: as in training]")
]
Subgroups = Annotated[
    Sequence[str], typer.Option(metavar="COLS", help="Columns to break the figures down by.")
]


def compare(
    old: Annotated[Path, typer.Argument(help="The grader in use.")],
    new: Annotated[Path, typer.Argument(help="The grader that would replace it.")],
    table: NewTable,
    out: OutFolder,
    score: HumanScores = (),
    pass_mark: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="The lowest level that passes.")
    ] = None,
    group: Group = None,
    subgroups: Subgroups = (),
    ratings: Sheets = None,
    sampling_weights: str | None = None,
    id: str | None = None,
    where: list[str] | None = None,
    exclude: Sequence[str] = (),
    trust: Trust = (),
) -> None:
    """Show what would change if a new grader replaced an old one."""
    from scoremodels.deploy.administration import Roles
    from scoremodels.deploy.comparison import Comparison, compare_on

    Comparison.check_folder(out, [old, new, table.path, *(ratings or ())])
    before, after = read_graders([old, new], [table.path], "compare OLD NEW TABLE", trust)
    roles = Roles(score, id, group, subgroups, exclude, sampling_weights)
    responses = _read(table, ratings, where, roles, [before, after])
    result = compare_on(before, after, responses, pass_mark, [old.name, new.name])
    show(result, result.save(out))


def monitor(
    grader: Annotated[Path, typer.Argument(help="The file that `fit` wrote.")],
    table: NewTable,
    out: OutFolder,
    score: HumanScores = (),
    group: Group = None,
    subgroups: Subgroups = (),
    fail_on_drift: Annotated[
        bool, typer.Option("--fail-on-drift", help=f"End with status {DRIFT_STATUS} on any alarm.")
    ] = False,
    ratings: Sheets = None,
    sampling_weights: str | None = None,
    id: str | None = None,
    where: list[str] | None = None,
    exclude: Sequence[str] = (),
    trust: Trust = (),
) -> None:
    """Check a new batch against what a grader was trained on, and say what to do."""
    from scoremodels.deploy.administration import Roles
    from scoremodels.deploy.monitoring import Monitoring, monitor_on

    Monitoring.check_folder(out, [grader, table.path, *(ratings or ())])
    [saved] = read_graders([grader], [table.path], "monitor GRADER TABLE", trust)
    roles = Roles(score, id, group, subgroups, exclude, sampling_weights)
    result = monitor_on(saved, _read(table, ratings, where, roles, [saved]), grader.name)
    show(result, result.save(out))
    if fail_on_drift and result.drifted:
        raise typer.Exit(DRIFT_STATUS)


def _read(
    file: TableFile,
    sheets: list[Path] | None,
    conditions: list[str] | None,
    roles: "Roles",
    graders: Sequence["WholeTestGrader"],
) -> "Administration":
    from scoremodels.data.planned import with_sheets
    from scoremodels.data.reader import read_table
    from scoremodels.data.rows import Log, where
    from scoremodels.deploy.administration import Administration, id_name_in

    log, table = Log(), read_table(*file)
    if sheets:
        columns = Columns(score=list(roles.scores), id=roles.id or id_name_in(table, graders))
        (table,) = with_sheets(
            [table], [read_table(path, file.encoding) for path in dict.fromkeys(sheets)], columns
        )
    responses = Administration.of(where(table, conditions or (), log), roles, graders, log)
    say(*changes(log))
    return responses
