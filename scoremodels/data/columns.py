"""What the user says about a table."""

from dataclasses import dataclass
from pathlib import Path

from scoremodels.data.scale import Scale


@dataclass(frozen=True)
class Columns:
    """The role of each column and the rows to keep. Lists of columns accept globs."""

    score: str | None = None
    id: str | None = None
    group: str | None = None
    split: str | None = None
    test: Path | None = None
    features: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    scale: Scale | str | None = None
    exclude: tuple[str, ...] = ()
    where: tuple[str, ...] = ()  # each COL=VALUE
    raters: tuple[str, ...] = ()
    ratings: Path | None = None
    resolve: str | None = None  # first, mean, median, vote or adjudicated
    subgroups: tuple[str, ...] = ()
    prompt: str | None = None
    encoding: str | None = None
    sheet: str | None = None
