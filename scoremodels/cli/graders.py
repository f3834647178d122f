"""The commands that make a grader and put it to work."""

from pathlib import Path
from typing import Annotated

import typer

from scoremodels.cli import options as given
from scoremodels.cli.console import describe, say
from scoremodels.errors import InputError

GraderFile = Annotated[Path, typer.Argument(metavar="GRADER", help="The file that `fit` wrote.")]
NewTable = Annotated[Path, typer.Argument(help="The responses' features.")]
OutTable = Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")]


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
    score: given.Score = None,
    id: given.Id = None,
    group: given.Group = None,
    split: given.Split = None,
    test: given.Test = None,
    test_share: given.TestShare = None,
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
    select: given.Select = None,
    seed: given.Seed = None,
    no_tune: given.NoTune = False,
    encoding: given.Encoding = None,
    sheet: given.Sheet = None,
    # Accepted so that a bake-off's command line can be reused. One fit needs neither.
    folds: Annotated[int | None, typer.Option(hidden=True)] = None,
    jobs: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Fit one model and rule to all training rows, and save the grader."""
    flags = {name: value for name, value in locals().items() if name not in ("source", "all_rows", "jobs")}
    from scoremodels.study.final import fit_dataset
    from scoremodels.study.refit import prepare, settings_from
    from scoremodels.study.settings import Settings

    settings, digest = Settings.from_command(flags), None
    if source:
        settings, digest = settings_from(source, settings)
    _spare(out, table, *map(settings.get, ("table", "test", "ratings", "pairs")))
    dataset, lineup, design, judgements = prepare(settings, digest, all_rows)
    describe(dataset)
    grader = fit_dataset(dataset, lineup, design, judgements)
    grader.save(out)
    made = grader.provenance
    if set_aside := len(dataset) - made["rows"]:
        say(f"{set_aside:,} test rows were set aside. --all-rows trains on them too.")
    say(*(f"Warning: {warning}" for warning in made["warnings"]))
    learnt_from = f"{made['pairs']:,} pairs and " * bool(made["pairs"]) + f"{made['rows']:,} rated responses"
    typer.echo(f"Fitted {made['model']}+{made['rule']} to {learnt_from}: {out}")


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
    from scoremodels.store import load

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
    from scoremodels.store import load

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
