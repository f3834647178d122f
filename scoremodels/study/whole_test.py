"""A whole test is a loop over studies, one for each trait and prompt, with one result on top."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from scoremodels.analysis.systems import SystemKey
from scoremodels.analysis.whole_test import WholeTestAnalysis, analyse_whole_test
from scoremodels.data.cells import CellKey, Cells, left_out_warning
from scoremodels.data.dataset import Dataset
from scoremodels.errors import InputError, TooFewRows, suggestion
from scoremodels.files import staged_folder
from scoremodels.store.record import SYSTEM_PARTS, write_record
from scoremodels.study.result import Result, best_system
from scoremodels.study.stored import contents_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from scoremodels.grader import WholeTestGrader


@dataclass(frozen=True, eq=False, repr=False)
class WholeTestResult(WholeTestAnalysis):
    """What `bakeoff` returns for several traits, or for each prompt alone. Printing it gives the summary.

    Attributes
    ----------
    cells : dict
        The `Result` of each `(trait, prompt)`. The prompt is None unless each was fitted alone.
    metrics, comparisons, predictions, fits, hybrid : DataFrame
        Those of all the cells, with the columns `trait` and `prompt`.
    tables : dict of DataFrame
        "leaderboard" across the cells, "cells" and, with several traits, "traits".
    leader, recommended : SystemKey
        By the mean QWK over the cells.

    Examples
    --------
    >>> table = scoremodels.simulate(900, 4)
    >>> X, y = table.filter(like="f_"), table["score"]
    >>> result = scoremodels.bakeoff(X, y, prompts=table["prompt"], per_prompt=True, models="ridge")
    >>> scores = result.fit_best().predict_table(table)
    """

    cells: Mapping[CellKey, Result]
    prompt_name: str | None = None
    record: dict[str, Any] = field(default_factory=dict)

    @property
    def metrics(self) -> pd.DataFrame:
        return self.stacked("metrics")

    @property
    def comparisons(self) -> pd.DataFrame:
        return self.stacked("comparisons")

    @property
    def predictions(self) -> pd.DataFrame:
        return self.stacked("predictions")

    @property
    def fits(self) -> pd.DataFrame:
        return self.stacked("fits")

    @property
    def hybrid(self) -> pd.DataFrame:
        return self.stacked("hybrid")

    def fit_best(
        self, model: str | SystemKey | None = None, rule: str | None = None, selection: str | None = None
    ) -> "WholeTestGrader":
        """The leader across the cells, or the best system with the parts named, fitted in each of them."""
        from scoremodels.grader import WholeTestGrader

        best = best_system(self.tables["leaderboard"], model, rule, selection)
        return WholeTestGrader(
            {key: cell.fit_best(*best) for key, cell in self.cells.items()}, self.prompt_name
        )

    def plot(self, name: str | None = None) -> "Figure":
        """The recommended system's QWK in each cell. Each cell's own `plot` has more."""
        from scoremodels.report.figures import draw_chart
        from scoremodels.report.whole_test import cells_chart

        if name not in (None, "cells"):
            raise InputError(f"This result has no figure '{name}'. {suggestion(str(name), ['cells'])}")
        return draw_chart(cells_chart(self), self.first.dataset.simulated)

    def with_refit_command(self, command: str) -> "WholeTestResult":
        return replace(self, refit_command=command)

    def save(self, folder: str | Path) -> Path:
        """Write the report, and a folder for each cell. Returns the report's path."""
        from scoremodels.report.whole_test import cell_folders, write_whole_test

        folders = cell_folders(self)
        cells = [{**key._asdict(), "folder": name} for key, name in folders.items()]
        with staged_folder(Path(folder), "results") as staging:
            write_whole_test(self, staging)
            for key, cell in self.cells.items():
                write_record(staging / folders[key], cell.full_record())
            whole = {
                "cells": cells,
                "prompt_name": self.prompt_name,
                "contents": contents_of(self, self.tables),
            }
            write_record(staging, self.record | whole)
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        return self.summary()


def over_cells(cells: Cells, work: Callable[[CellKey, Dataset], Any]) -> tuple[dict[CellKey, Any], list[str]]:
    """What the work gives for each cell that has the rows for it, and a warning for each that has not."""
    done, warnings = {}, list(cells.warnings)
    for key, dataset in cells.datasets.items():
        try:
            done[key] = work(key, dataset)
        except TooFewRows as error:
            warnings.append(left_out_warning(key, error))
        except InputError as error:
            raise InputError(f"For {key}: {error}") from None
    if not done:
        raise InputError(f"No cell of the test has enough rows. {warnings[-1]}")
    return done, warnings


def whole_test_result(
    cells: Cells, study: Callable[[CellKey, Dataset], Result], recorded: Mapping[str, Any]
) -> WholeTestResult:
    results, warnings = over_cells(cells, study)
    analysis = analyse_whole_test(results, tuple(warnings))
    record = {
        **recorded,
        "leader": analysis.leader._asdict(),
        "recommended": analysis.recommended._asdict(),
        "ranking": analysis.tables["leaderboard"][list(SYSTEM_PARTS)].to_dict("records"),
    }
    parts = {part.name: getattr(analysis, part.name) for part in fields(analysis)}
    return WholeTestResult(**parts, prompt_name=cells.prompt_name, record=record)


def fits_folder(out: Path, key: CellKey) -> Path:
    """Where a cell keeps its finished fits."""
    return out / ".fits" / hashlib.sha256(repr(tuple(key)).encode()).hexdigest()[:12]
