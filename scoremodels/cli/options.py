"""The options that several commands share. One that is not given is None, so a study file can supply it."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer


def as_flag(name: str, value: object = None) -> str:
    """An option as it is typed on the command line. A switch is named with the value True."""
    flag = "--" + name.replace("_", "-")
    return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


Score = Annotated[str | None, _option("COL", "The human score.")]
Id = Annotated[str | None, _option("COL", "Each response's id.")]
Group = Annotated[
    str | None, _option("COL", "The speaker or candidate: kept together in folds and intervals.")
]
Split = Annotated[str | None, _option("COL", "A column that holds train or test.")]
Test = Annotated[Path | None, _option("TABLE", "A second table, of test responses.")]
Features = Annotated[str | None, _option("COLS", "The features. [default: f_*, else all other numbers]")]
Ignore = Annotated[str | None, _option("COLS", "Columns that are not features.")]
Scale = Annotated[
    str | None, _option("SCALE", "LOW:HIGH, LOW:HIGH:STEP or A1,A2,B1. [default: inferred]", "--scale")
]
Exclude = Annotated[str | None, _option("CODES", "Scores that mark a response as not scorable, as in 0,TD.")]
Where = Annotated[list[str] | None, _option("COL=VALUE", "Keep these rows; or COL!=VALUE. Repeatable.")]
Raters = Annotated[str | None, _option("COLS", "Every individual human rating; globs work.")]
Ratings = Annotated[Path | None, _option("TABLE", "Ratings to join by id: wide, or a row per rating.")]
Resolve = Annotated[
    str | None, _option("HOW", "Score from the raters: first, mean, median, vote or adjudicated.")
]
Subgroups = Annotated[str | None, _option("COLS", "Columns to check fairness by.")]
Prompt = Annotated[str | None, _option("COL", "The prompt or task, to report each on its own.")]
Encoding = Annotated[
    str | None, _option("NAME", "The table's encoding, if not UTF-8, UTF-16 or Windows-1252.")
]
Sheet = Annotated[str | None, _option("NAME", "The sheet of an Excel file.")]

TestShare = Annotated[float | None, _option("SHARE", "Test on this share, stratified by score.")]
Folds = Annotated[int | None, _option("K", "Test by K folds. [default: 5, without another split]")]
Select = Annotated[str | None, _option("NAMES", "Feature selection: all, topK or quantized. [default: all]")]
Seed = Annotated[int | None, _option("N", "The seed of all that is random. [default: 0]")]
NoTune = Annotated[bool, typer.Option("--no-tune", help="Use each model's fixed settings, not its grid.")]
Jobs = Annotated[int | None, _option("N", "Worker processes. [default: every core]")]
Scheduler = Annotated[str | None, _option("ADDRESS", "Run on this Dask cluster.")]
OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")]

Metrics = Annotated[str | None, _option("NAMES", "Metrics of your own, each package.module:name.")]
DetectionThreshold = Annotated[
    str | None, _option("LEVEL", "Report detection: lower levels are mispronounced.")
]
MinResponses = Annotated[
    int | None, _option("N", "Fewest responses for a candidate's mean score. [default: 2]")
]
TargetQwk = Annotated[float | None, _option("QWK", "What hybrid scoring should reach. [default: 0.7]")]
