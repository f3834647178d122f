"""The result of a bake-off or an evaluation: its analysis, and the ways to show and keep it."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from scoremodels.analysis.analyse import Analysis
from scoremodels.analysis.systems import SystemKey
from scoremodels.errors import InputError, suggestion
from scoremodels.files import check_folder, staged_folder
from scoremodels.options import Design
from scoremodels.store.record import SYSTEM_PARTS, write_record
from scoremodels.study.stored import FRAMES, contents_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from scoremodels.fitting.lineup import Lineup
    from scoremodels.grader import Grader

# What a folder records of the dataset.
_DESCRIBED = ("score_name", "id_name", "group_name", "source", "backend", "simulated", "left_out", "notes")


@dataclass(frozen=True, eq=False, repr=False)
class Result(Analysis):
    """What `bakeoff` and `evaluate` return. Printing it gives the summary.

    Attributes
    ----------
    metrics, comparisons, predictions, fits, hybrid : DataFrame
        The files of those names in a result folder.
    tables : dict of DataFrame
        The report's other tables, such as "leaderboard".
    leader : SystemKey
        The `model`, `rule`, `selection` and `size` of the system with the highest QWK.
    recommended : SystemKey
        The system to use: the simplest of those that may be the best.

    Examples
    --------
    >>> table = scoremodels.simulate(300, 4)
    >>> result = scoremodels.bakeoff(table.filter(like="f_"), table["score"], models="ridge")
    >>> grader = result.fit_best(result.recommended)
    >>> report = result.save("out")
    """

    record: dict[str, Any] = field(default_factory=dict, kw_only=True)  # what reproduces the run
    lineup: "Lineup | None" = field(default=None, kw_only=True)
    design: Design = field(default_factory=Design, kw_only=True)

    @classmethod
    def of(cls, analysis: Analysis, **others: Any) -> Self:
        return cls(**{part.name: getattr(analysis, part.name) for part in fields(Analysis)}, **others)

    def fit_best(
        self, model: str | SystemKey | None = None, rule: str | None = None, selection: str | None = None
    ) -> "Grader":
        """The leader, or the best system with the parts named, fitted just as it was measured.

        Under folds, all the rows are training rows.
        """
        from scoremodels.study.final import fit_dataset

        if self.lineup is None:
            raise InputError("These scores were made elsewhere, so there is no model to fit.")
        best = best_system(self.tables["leaderboard"], model, rule, selection)
        grader = fit_dataset(self.dataset, self.lineup.narrowed(*best), self.design)
        for warning in grader.provenance["warnings"]:
            warnings.warn(warning, stacklevel=2)
        return grader

    def plot(self, name: str | None = None) -> "Figure":
        """A figure by name: by default the learning curves, or with one size the leaderboard."""
        from scoremodels.report.figures import draw

        return draw(self, name)

    def save(self, folder: str | Path) -> Path:
        """Write the tables, figures and report, replacing an earlier run's. Returns the report's path."""
        from scoremodels.report.folder import write_result

        with staged_folder(Path(folder), "results") as staging:
            write_result(self, staging)
            write_record(staging, self.full_record())
        return Path(folder) / "report.html"

    def with_refit_command(self, command: str) -> Self:
        return replace(self, options=replace(self.options, refit_command=command))

    def full_record(self) -> dict[str, Any]:
        """`record`, and all that `load_result` needs beside the folder's tables."""
        dataset, frames = self.dataset, {name: getattr(self, name) for name in FRAMES}
        described = {name: getattr(dataset, name) for name in _DESCRIBED}
        contents = contents_of(self, frames | self.tables) | {
            **{name: getattr(self, name) for name in ("levels", "notes", "stands_for")},
            "dataset": described | {"scale": dataset.scale.labels or dataset.scale.levels},
            "options": vars(self.options) | {"metrics": dict.fromkeys(self.options.metrics)},
        }
        return self.record | {"contents": contents}

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from scoremodels.report.page import notebook_html

        return notebook_html(self)


def best_system(
    leaderboard: pd.DataFrame, model: str | SystemKey | None, rule: str | None, selection: str | None
) -> tuple[str, ...]:
    """The model, rule and selection of the highest system that has the parts named."""
    named = model[:3] if isinstance(model, tuple) else (model, rule, selection)
    ranking = leaderboard[list(SYSTEM_PARTS)]
    for part, name in zip(SYSTEM_PARTS, named, strict=True):
        if name is None:
            continue
        if name not in set(ranking[part]):
            raise InputError(f"No such system has the {part} '{name}'. {suggestion(name, ranking[part])}")
        ranking = ranking[ranking[part] == name]
    return tuple(ranking.iloc[0])


def check_result_folder(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse before any work a folder that `Result.save` would refuse after it."""
    usual = ["summary.md", "report.html", "metrics.csv", "run.json", "tables/features.csv"]
    check_folder(folder, "results", usual, inputs)
