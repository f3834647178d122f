"""A result from the folder that it was saved in."""

import shutil
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.systems import SystemKey
from scoremodels.data.cells import CellKey
from scoremodels.data.dataset import Dataset
from scoremodels.data.scale import Scale
from scoremodels.errors import InputError, cause_of
from scoremodels.files import staged_folder
from scoremodels.options import ReportOptions
from scoremodels.store.record import FILE, SYSTEM_PARTS, read_record, write_record
from scoremodels.study.result import Result, best_system
from scoremodels.study.settings import Settings
from scoremodels.study.stored import FRAMES, contents_of_version_1, read_frames, shared_parts
from scoremodels.study.whole_test import WholeTestResult

_FILES = ("summary.md", "report.html", "predictions.parquet", *(f"{name}.csv" for name in FRAMES))


def load_result(folder: str | Path) -> Result | WholeTestResult:
    """Read a result folder, of this release or an earlier one, with its tables, summary and plots.

    The folder holds no features, so `fit_best` reads the table again, and needs a bake-off run on a file.

    Parameters
    ----------
    folder : str or Path
        The folder that `bakeoff`, `evaluate` or `Result.save` wrote.

    Examples
    --------
    >>> table = scoremodels.simulate(300, 4)
    >>> _ = scoremodels.evaluate(table["rater1"], table["rater2"], out="judged")
    >>> leaderboard = scoremodels.load_result("judged").tables["leaderboard"]
    """
    folder = Path(folder).resolve()
    record = read_record(folder / FILE)
    try:
        return _whole_test(folder, record) if "cells" in record else _single(folder, record)
    except InputError:
        raise
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{folder} is no whole result ({cause_of(error)}). Run its study again.") from None


@dataclass(frozen=True, eq=False, repr=False)
class _FromFolder:
    """What a result does with its folder, in place of the responses and fits that it no longer has."""

    folder: Path = field(kw_only=True)

    def fit_best(
        self: Any, model: str | SystemKey | None = None, rule: str | None = None, selection: str | None = None
    ) -> Any:
        from scoremodels.study.refit import fit_settings, settings_from

        best = best_system(self.tables["leaderboard"], model, rule, selection)
        flags = Settings(
            {name: [part] for name, part in zip(("models", "rules", "select"), best, strict=True)}
        )
        return fit_settings(*settings_from(self.folder, flags))

    def save(self: Any, folder: str | Path) -> Path:
        """Copy the result's files to another folder."""
        folder, record = Path(folder), dict(self.record)
        for key in record.keys() & {"study", "evaluation"}:
            given = {name: value for name, value in record[key].items() if name != "systems"}
            record[key] = record[key] | Settings.of(given, self.folder / FILE).to_record(folder)
        with staged_folder(folder, "results") as staging:
            for name in (*_FILES, "tables", "figures", "cells"):
                if (source := self.folder / name).exists():
                    (shutil.copytree if source.is_dir() else shutil.copy)(source, staging / name)
            write_record(staging, record)
        return folder / "report.html"


@dataclass(frozen=True, eq=False, repr=False)
class _LoadedResult(_FromFolder, Result):
    @cached_property
    def predictions(self) -> pd.DataFrame:
        table = pd.read_parquet(self.folder / "predictions.parquet")
        kinds: dict[str, Any] = dict.fromkeys((*SYSTEM_PARTS, "id", "group"), "category")
        if labels := self.dataset.scale.labels:
            kinds |= dict.fromkeys(("human", "score"), pd.CategoricalDtype(labels, ordered=True))
        return table.astype(kinds)


@dataclass(frozen=True, eq=False, repr=False)
class _LoadedWholeTest(_FromFolder, WholeTestResult):
    pass


def _single(folder: Path, record: dict[str, Any]) -> Result:
    contents = record["contents"] if "contents" in record else contents_of_version_1(folder)
    tables = read_frames(folder, contents["types"])
    described = contents["dataset"] | {"scale": Scale(contents["dataset"]["scale"])}
    return _LoadedResult(
        **{name: tables.pop(name) for name in FRAMES},
        tables=tables,
        **shared_parts(contents),
        **{name: contents[name] for name in ("levels", "notes", "stands_for")},
        dataset=Dataset(pd.DataFrame(), np.empty(0), ids=np.empty(0, object), **described),
        outcomes=(),
        options=ReportOptions(**contents["options"]),
        record=record,
        folder=folder,
    )


def _whole_test(folder: Path, record: dict[str, Any]) -> WholeTestResult:
    cells = {}
    for cell in record["cells"]:
        own = folder / "cells" / Path(cell["folder"]).name
        cells[CellKey(cell["trait"], cell["prompt"])] = _single(own, read_record(own / FILE))
    return _LoadedWholeTest(
        cells=cells,
        tables=read_frames(folder, record["contents"]["types"]),
        **shared_parts(record["contents"]),
        prompt_name=record["prompt_name"],
        record=record,
        folder=folder,
    )
