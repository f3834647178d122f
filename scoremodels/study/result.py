"""The result of a bake-off or an evaluation: its analysis, and the ways to show and keep it."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from scoremodels.analysis.analyse import Analysis
from scoremodels.files import staged_folder
from scoremodels.store.record import write_record

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result(Analysis):
    """`metrics`, `comparisons`, `predictions`, `fits` and `hybrid` are DataFrames; `tables` has more."""

    record: dict[str, Any] = field(default_factory=dict, kw_only=True)  # what reproduces the run

    @classmethod
    def of(cls, analysis: Analysis, **others: Any) -> Self:
        return cls(**{part.name: getattr(analysis, part.name) for part in fields(Analysis)}, **others)

    def plot(self, name: str | None = None) -> "Figure":
        """A figure by name: by default the learning curves, or with one size the leaderboard."""
        from scoremodels.report.figures import draw

        return draw(self, name)

    def save(self, folder: str | Path) -> Path:
        """Write the tables, figures and report, replacing an earlier run's. Returns the report's path."""
        from scoremodels.report.folder import write_result

        with staged_folder(Path(folder), "results") as staging:
            write_result(self, staging)
            write_record(staging, self.record)
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from scoremodels.report.page import notebook_html

        return notebook_html(self)
