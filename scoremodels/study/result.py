"""The result of a bake-off or an evaluation, and the ways to show and keep it."""

import shutil
import warnings
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from scoremodels.analysis.predictions import Predictions, SystemKey
from scoremodels.analysis.study import Analysis, cell_labels, cell_name, stacked
from scoremodels.data.cells import CellKey, Cells
from scoremodels.data.dataset import Dataset
from scoremodels.errors import InputError, suggestion
from scoremodels.files import check_folder, staged_folder, write_csv
from scoremodels.options import Design
from scoremodels.outcome import Outcome
from scoremodels.report.blocks import Link
from scoremodels.store.record import FILE, SYSTEM_PARTS, write_record
from scoremodels.study.settings import Settings
from scoremodels.study.stored import FRAMES, contents_of
from scoremodels.topics import TOPICS
from scoremodels.topics.cells import cell_folder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from scoremodels.fitting.lineup import Lineup

_PREDICTIONS = "predictions.parquet"
_CONTENTS = (
    "summary.md",
    "report.html",
    _PREDICTIONS,
    *(f"{name}.csv" for name in FRAMES),
    "tables",
    "figures",
    "cells",
)


def _frame(name: str) -> Any:
    return property(lambda result: result.frames[name])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Analysis):
    """What `bakeoff` and `evaluate` return. Printing it gives the summary.

    Attributes
    ----------
    metrics, comparisons, predictions, fits, hybrid : DataFrame
        The files of those names in a result folder.
    tables : dict of DataFrame
        The report's other tables, such as "leaderboard".
    leader : SystemKey
        The `model`, `rule`, `selection` and `size` of the system with the best figure.
    recommended : SystemKey
        The system to use: the simplest of those that may be the best, and that suit your own limits.

    Examples
    --------
    >>> table = scoremodels.simulate(300, 4)
    >>> result = scoremodels.bakeoff(table.filter(like="f_"), table["score"], models="ridge")
    >>> grader = result.fit_best()
    >>> report = result.save("out")
    """

    record: dict[str, Any] = field(default_factory=dict)  # what reproduces the run
    made: Predictions | None = None  # a result that was read back has its `folder` in place of these
    folder: Path | None = None
    # A bake-off's fits, and what it takes to fit one again.
    outcomes: Sequence[Outcome] = ()
    studied: Cells | None = None
    lineup: "Lineup | None" = None
    design: Design = field(default_factory=Design)

    topics, BESIDE = TOPICS, FRAMES
    metrics, comparisons, fits, hybrid = map(_frame, FRAMES)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in super().tables.items() if name not in FRAMES}

    @property
    def dataset(self) -> Dataset | None:
        return self.made.dataset if self.made else None

    @property
    def is_evaluation(self) -> bool:
        """Whether the scores were made elsewhere."""
        return not self.metrics["size"].any()

    @cached_property
    def predictions(self) -> pd.DataFrame:
        if self.made:
            return self.made.long_table()
        assert self.folder
        table = pd.read_parquet(self.folder / _PREDICTIONS)
        kinds: dict[str, Any] = dict.fromkeys((*SYSTEM_PARTS, "id", "group"), "category")
        if table["human"].dtype.kind != "f":
            kinds |= dict.fromkeys(("human", "score"), pd.CategoricalDtype(self.levels, ordered=True))
        return table.astype(kinds)

    def fit_best(
        self, model: str | SystemKey | None = None, rule: str | None = None, selection: str | None = None
    ) -> Any:
        """The recommended system, or the best with the parts named, fitted just as it was measured.

        Under folds, all the rows are training rows.
        """
        from scoremodels.study.final import fit_cells  # brings in scikit-learn
        from scoremodels.study.refit import prepare, settings_from

        if self.is_evaluation:
            raise InputError("These scores were made elsewhere, so there is no model to fit.")
        systems = list(self.frames["leaderboard"][list(SYSTEM_PARTS)].itertuples(index=False))
        if model is rule is selection is None:
            model = self.recommended
        for place, name in enumerate(model[:3] if isinstance(model, tuple) else (model, rule, selection)):
            if name is not None and name not in (known := [system[place] for system in systems]):
                raise InputError(
                    f"No such system has the {SYSTEM_PARTS[place]} '{name}'. {suggestion(name, known)}"
                )
            systems = [system for system in systems if name in (None, system[place])]
        best = systems[0]
        if self.folder:
            flags = Settings({"models": [best.model], "rules": [best.rule], "select": [best.selection]})
            grader, notes = fit_cells(*prepare(*settings_from(self.folder, flags), all_rows=False))
        else:
            assert self.lineup and self.studied
            grader, notes = fit_cells(self.studied, self.lineup.narrowed(*best), self.design)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return grader

    def plot(self, name: str | None = None) -> "Figure":
        """A figure by name: by default a whole test's cells, or the learning curves, or the leaderboard."""
        from scoremodels.report.figures import draw

        figures = self.figures()
        name = name or next(each for each in ("cells", "learning_curves", "leaderboard") if each in figures)
        if name not in figures:
            raise InputError(f"This result has no figure '{name}'. {suggestion(name, figures)}")
        return draw(figures[name].chart(self), self.simulated)

    def save(self, folder: str | Path) -> Path:
        """Write the tables, figures and report, replacing an earlier run's. Returns the report's path."""
        with staged_folder(Path(folder), "results") as staging:
            if self.folder:
                _copy(self.folder, self.record, staging, Path(folder))
            else:
                self._write(staging)
        return Path(folder) / "report.html"

    def _write(self, folder: Path, back: Link | None = None) -> None:
        """A cell's folder leads `back` to its whole test, and has no figure, Markdown or LaTeX files."""
        from scoremodels.report.folder import write_report

        # Arrow works outside Python's lock, so millions of predictions are written while the rest is drawn.
        with ThreadPoolExecutor(1) as beside:
            written = beside.submit(self._write_predictions, folder)
            write_report(self, folder, back is None, back)
            for name in FRAMES:
                if name != "hybrid" or len(self.hybrid):
                    write_csv(self.frames[name], folder / self.path_of(name))
            written.result()
        systems = {"leader": self.leader._asdict(), "recommended": self.recommended._asdict()}
        ranking = self.frames["leaderboard"][list(SYSTEM_PARTS)].to_dict("records")
        write_record(
            folder, self.record | systems | {"ranking": ranking, "contents": contents_of(self, self.dataset)}
        )

    def _write_predictions(self, folder: Path) -> None:
        assert self.made
        self.made.write(folder / _PREDICTIONS)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WholeTestResult(Result):
    """What `bakeoff` returns for several traits, or for each prompt alone. It has the methods of `Result`.

    Attributes
    ----------
    cells : dict
        The `Result` of each `(trait, prompt)`. The prompt is None unless each was fitted alone.
    metrics, comparisons, predictions, fits, hybrid : DataFrame
        Those of all the cells, with the columns `trait` and `prompt`.
    tables : dict of DataFrame
        "leaderboard" across the cells, "cells" and, with several traits, "traits".
    leader, recommended : SystemKey
        By the mean over the cells.

    Examples
    --------
    >>> table = scoremodels.simulate(900, 4)
    >>> X, y = table.filter(like="f_"), table["score"]
    >>> result = scoremodels.bakeoff(X, y, prompts=table["prompt"], per_prompt=True, models="ridge")
    >>> scores = result.fit_best().predict_table(table)
    """

    cells: Mapping[CellKey, Result]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return stacked(
            {key: cell.predictions for key, cell in self.cells.items()},
            cell_labels(self.cells, whole_test=True),
        )

    def _write(self, folder: Path, back: Link | None = None) -> None:
        for key, name in self._folders().items():
            (folder / name).mkdir(parents=True)
            self.cells[key]._write(folder / name, Link("The whole test", "../../report.html"))
        listed = [{**key._asdict(), "folder": name} for key, name in self._folders().items()]
        Result._write(replace(self, record=self.record | {"cells": listed}), folder)

    def _folders(self) -> dict[CellKey, str]:
        labels = cell_labels(self.cells, whole_test=True).items()
        return {key: cell_folder(place, cell_name(label)) for place, (key, label) in enumerate(labels)}

    def _write_predictions(self, folder: Path) -> None:
        """A cell at a time. Where any scale has labels, all the levels are written as text."""
        files = {key: folder / name / _PREDICTIONS for key, name in self._folders().items()}
        as_text = any(pq.read_schema(file).field("human").type != pa.float64() for file in files.values())
        writer = None
        for key, labels in cell_labels(self.cells, whole_test=True).items():
            table = pq.read_table(files[key])
            for level in ("human", "score") if as_text else ():
                table = table.set_column(
                    table.column_names.index(level), level, table[level].cast(pa.string())
                )
            for column, label in reversed(labels.items()):
                table = table.add_column(0, column, pa.repeat(label, len(table)))
            writer = writer or pq.ParquetWriter(folder / _PREDICTIONS, table.schema, compression="zstd")
            writer.write_table(table)
        if writer:
            writer.close()


def joined_frames(cells: Mapping[CellKey, Result]) -> dict[str, pd.DataFrame]:
    labels = cell_labels(cells, whole_test=True)
    return {name: stacked({key: cell.frames[name] for key, cell in cells.items()}, labels) for name in FRAMES}


def _copy(source: Path, record: Mapping[str, Any], staging: Path, folder: Path) -> None:
    """The paths in a record are relative to its folder."""
    for name in _CONTENTS:
        if (path := source / name).exists():
            (shutil.copytree if path.is_dir() else shutil.copy)(path, staging / name)
    moved = dict(record)
    for key in record.keys() & {"study", "evaluation"}:
        given = {name: value for name, value in record[key].items() if name != "systems"}
        moved[key] = record[key] | Settings.of(given, source / FILE).to_record(folder)
    write_record(staging, moved)


def check_result_folder(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse before any work a folder that `Result.save` would refuse after it."""
    usual = ["summary.md", "report.html", "metrics.csv", "run.json", "tables/features.csv"]
    check_folder(folder, "results", usual, inputs)
