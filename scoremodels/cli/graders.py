"""The commands that put a grader to work."""

from pathlib import Path
from typing import Annotated

import typer

from scoremodels.cli import options as given
from scoremodels.cli.console import say
from scoremodels.errors import InputError

GraderFile = Annotated[Path, typer.Argument(metavar="GRADER", help="The file that `fit` wrote.")]
NewTable = Annotated[Path, typer.Argument(help="The responses' features.")]
OutTable = Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")]


def predict(
    grader: GraderFile,
    table: NewTable,
    out: OutTable,
    review_budget: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Mark this share of the responses for a human.")
    ] = None,
    id: given.Id = None,
    encoding: given.Encoding = None,
    sheet: given.Sheet = None,
) -> None:
    """Score new responses with a saved grader."""
    from scoremodels.deploy.batch import NewResponses, write_scores
    from scoremodels.grader import load

    _spare(out, grader, table, is_table=True)
    saved = load(grader)
    tally = write_scores(saved, NewResponses(table, id, encoding, sheet), out, review_budget)
    if saved.provenance.get("simulated"):
        say("This grader was fitted to simulated data.")
    say(*tally.notes())
    typer.echo(f"Scored {tally.rows:,} responses: {out}")
    if review_budget is not None:
        typer.echo(f"{tally.marked:,} are marked for review. Fill in 'human', then run `scoremodels merge`.")


def merge(
    grader: GraderFile,
    table: NewTable,
    reviews: Annotated[Path, typer.Argument(help="Ids and human scores, such as predict's file filled in.")],
    out: OutTable,
    average: Annotated[bool, typer.Option("--average", help="Average the two scores, not replace.")] = False,
    score: Annotated[
        str | None, typer.Option(metavar="COL", help="The reviews' column. [default: human]")
    ] = None,
    exclude: given.Exclude = None,
    id: given.Id = None,
    encoding: given.Encoding = None,
    sheet: given.Sheet = None,
) -> None:
    """Merge human reviews with the machine's scores, in a table that can feed the next fit."""
    from scoremodels.deploy.batch import NewResponses
    from scoremodels.deploy.reviews import read_reviews, write_merged
    from scoremodels.grader import load

    _spare(out, grader, table, reviews, is_table=True)
    saved = load(grader)
    codes = [code.strip() for code in (exclude or "").split(",") if code.strip()]
    human = read_reviews(saved, reviews, score, codes, id, encoding)
    counts = write_merged(saved, NewResponses(table, id, encoding, sheet), human, out, average)
    typer.echo(f"Merged {counts['reviewed']:,} human scores into {counts['scored']:,} responses: {out}")
    typer.echo(
        f"Report 'final_score'. The next fit takes --score {saved.score_name}, which is human scores alone."
    )


def _spare(out: Path, *inputs: Path | None, is_table: bool = False) -> None:
    if any(path and path.resolve() == out.resolve() for path in inputs):
        raise InputError(f"--out would overwrite {out}, which this command reads. Choose another name.")
    if is_table and out.suffix.lower() in (".xlsx", ".parquet", ".tsv", ".json", ".jsonl"):
        raise InputError(f"The scores are written as CSV. Name the file {out.with_suffix('.csv')}.")
