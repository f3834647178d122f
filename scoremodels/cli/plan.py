"""The command that chooses responses for the raters."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from scoremodels.cli.console import say
from scoremodels.cli.graders import NewTable, OutTable, Trust, check_out, read_graders
from scoremodels.cli.results import changes
from scoremodels.errors import counted, listing, option
from scoremodels.options import Columns

Sheets = Annotated[
    list[Path] | None, typer.Option(metavar="TABLES", help="A sheet from `plan`, filled in. Repeatable.")
]


def plan(
    table: NewTable,
    budget: Annotated[int, typer.Option(metavar="N", help="How many ratings to spend.")],
    out: OutTable,
    grader: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw a sample that tests this grader, with weights.")
    ] = None,
    ratings: Sheets = None,
    score: Annotated[
        str | None, typer.Option(metavar="COL", help="The table's ratings so far. [default: human or score]")
    ] = None,
    id: str | None = None,
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="The speaker or candidate, to spread the ratings over.")
    ] = None,
    prompt: Annotated[
        str | None, typer.Option(metavar="COL", help="The prompt or task: each is covered.")
    ] = None,
    subgroups: Annotated[
        Sequence[str], typer.Option(metavar="COLS", help="Columns whose values are covered.")
    ] = (),
    features: Sequence[str] = (),
    text: str | None = None,
    ignore: Sequence[str] = (),
    where: list[str] | None = None,
    seed: int | None = None,
    trust: Trust = (),
) -> None:
    """Choose which responses humans should rate, to train a grader or to test one."""
    from scoremodels.data.reader import read_chunks, read_table
    from scoremodels.files import staged_table
    from scoremodels.planning.sheet import plan_table

    check_out(out, "sheet", None, table.path, *(ratings or ()), *filter(None, [grader]))
    saved = read_graders([grader], [table.path], "plan TABLE --grader GRADER", trust)[0] if grader else None
    columns = Columns(
        score=score,
        id=id,
        group=group,
        prompt=prompt,
        text=text,
        subgroups=tuple(subgroups),
        features=tuple(features),
        ignore=tuple(ignore),
        where=tuple(where or ()),
    )
    sheets = [read_table(path, table.encoding) for path in dict.fromkeys(ratings or ())]
    sheet, summary, log = plan_table(lambda: read_chunks(*table), columns, sheets, budget, saved, seed or 0)
    with staged_table(out, "sheet") as add:
        add(sheet)
    say(*changes(log))
    say(*(f"Warning: {warning}" for warning in dict.fromkeys(log.warnings)))
    typer.echo(f"{summary}: {out}")
    traits = saved.traits if saved else ()
    typer.echo(
        f"Add the columns {listing(traits)}, and fill them in from the top."
        if len(traits) > 1
        else "Fill in 'human', from the top."
    )
    if twice := int((sheet["ratings"] == 2).sum()):
        marked = f"{counted(twice, 'response')} with 2 in 'ratings'"
        typer.echo(f"For the {marked}, put another rater's score in a new column, 'human2'.")
    given = " ".join(option("ratings", path) for path in [*(ratings or ()), out])
    commands = "`monitor`" if grader else "`bakeoff`, `fit` or the next `plan`"
    typer.echo(f"Then give the table and {given} to {commands}.")
