"""The responses that `compare` and `monitor` look at, from a file or from Python, with any human scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.analysis.batch import rated_part, score_option
from scoremodels.analysis.cell import Cell
from scoremodels.analysis.predictions import Predictions, Saved, Scored, SystemKey
from scoremodels.data.arrays import table_of
from scoremodels.data.dataset import Dataset
from scoremodels.data.planned import HUMAN, PURPOSE, Sampling
from scoremodels.data.roles import MERGED
from scoremodels.data.rows import Log, categories, read_groups, where
from scoremodels.data.scale import Scale
from scoremodels.data.scores import ScoreReader
from scoremodels.data.table import Table, fold
from scoremodels.deploy.batch import ids_of
from scoremodels.deploy.tally import BROKEN
from scoremodels.errors import InputError, counted, listing, option
from scoremodels.evaluation.agreement import Floats
from scoremodels.grader.whole_test import Part, WholeTestGrader
from scoremodels.options import ReportOptions


class Roles(NamedTuple):
    """The columns beside the features."""

    scores: Sequence[str] = ()  # the humans'; with several traits, each under its trait's name
    id: str | None = None
    group: str | None = None
    subgroups: Sequence[str] = ()
    exclude: Sequence[str] = ()  # codes that stand for no score
    sampling_weights: str | None = None


def id_name_in(table: Table, graders: Sequence[WholeTestGrader]) -> str | None:
    return next((grader.id_name for grader in graders if grader.id_name and grader.id_name in table), None)


@dataclass(frozen=True, eq=False)
class Administration:
    table: Table
    ids: NDArray[np.object_]
    group_name: str | None
    groups: NDArray[np.object_] | None
    subgroups: dict[str, NDArray[np.object_]]
    roles: Roles
    log: Log

    @classmethod
    def of(cls, table: Table, roles: Roles, graders: Sequence[WholeTestGrader], log: Log) -> "Administration":
        """Without a group, the column that grouped the training rows serves if the table has it."""
        log.warnings += table.warnings
        trained_by = [name for grader in graders for name in grader.group_names]
        group = roles.group or next((name for name in trained_by if name in table), None)
        if trained_by and not group:
            log.warnings.append(
                f"The training rows were grouped by '{trained_by[0]}', and {table.source} has no such "
                f"column. If a person has several responses here, name the column with {option('group')}."
            )
        if not roles.scores and PURPOSE in table and HUMAN in table:
            roles = roles._replace(scores=[HUMAN])
        return cls(
            table,
            ids_of(table, roles.id or id_name_in(table, graders)).to_numpy(object),
            group,
            read_groups(table, group) if group else None,
            {name: categories(table.text(name), log) for name in table.match(roles.subgroups)},
            roles._replace(scores=table.match(roles.scores)),
            log,
        )

    def cell(self, parts: Mapping[str, tuple[Part, pd.DataFrame]], scale: Scale, only_trait: bool) -> Cell:
        """The scores of some graders for the same rows. Each comes with what it reads of the table."""
        first, inputs = next(iter(parts.values()))
        rows, human, scored = first.rows, self._human(first, scale, only_trait), []
        human, weights = self._as_sampled(rows, human)
        for name, (part, inputs) in parts.items():
            table = part.grader.predict_table(read := inputs.iloc[rows])
            table["unusual"] = np.where(self.table.broken[rows], BROKEN, table["unusual"].to_numpy(object))
            saved, raw = Saved(part.grader, read, table), table["raw"].to_numpy(float)
            scored.append(
                Scored(SystemKey(name), np.arange(len(rows)), raw, scale.encode(table["score"]), saved=saved)
            )
        subgroups = pd.DataFrame({name: values[rows] for name, values in self.subgroups.items()})
        groups = None if self.groups is None else self.groups[rows]
        dataset = Dataset(
            read.reset_index(drop=True),
            human,
            scale,
            self.ids[rows],
            groups,
            subgroups=subgroups if self.subgroups else None,
            sampling_weights=weights,
            table_rows=rows,
        )
        is_reviewed = weights is None and self._rated_for_review(first, human)
        return Cell(Predictions(dataset, scored, rated_for_review=is_reviewed), ReportOptions())

    def _as_sampled(self, rows: NDArray[np.intp], human: Floats) -> tuple[Floats, Floats | None]:
        """The human scores that can stand for the batch, and any weights.

        Only a table that is itself a sample keeps a weight in every row.
        """
        table = self.table.keep(np.isin(np.arange(len(self.table)), rows))
        sampling, rated = Sampling.read([table], self.roles.sampling_weights), ~np.isnan(human)
        sampling.check_returned(rated, self.log)
        if (unused := rated & sampling.not_random(rated)).any():
            self.log.warnings.append(
                "Ratings that were planned for training, or that lie outside the sample for testing, are not "
                "used to measure agreement."
            )
        weights = sampling.test_weights(rated & ~unused, self.ids[rows])
        if weights is not None and not sampling.for_testing.all():
            weights = np.where(rated & ~unused, weights, np.nan)
        return np.where(unused, np.nan, human), weights

    def check_ratings(self, cells: Iterable[Cell], graders: Mapping[str, WholeTestGrader]) -> None:
        """Warn if the human scores cannot measure agreement, or would flatter a grader."""
        if not self.roles.scores:
            return
        if not any(map(rated_part, cells)):
            self.log.warnings.append(
                f"{listing(self.roles.scores)} holds too few scores to measure agreement."
            )
        for role, grader in graders.items():
            if self.may_have_trained(grader):
                self.log.warnings.append(
                    f"{role} was fitted to a table named {self.table.source}, and may have learnt from some "
                    "of these rows, which would flatter its agreement. Keep the others alone, as with "
                    f"{option('where', 'split=test')}."
                )

    def may_have_trained(self, grader: WholeTestGrader) -> bool:
        return any(self._shares_rows(cell.provenance) for cell in grader.cells.values())

    def _shares_rows(self, provenance: Mapping[str, Any]) -> bool:
        """A grader records the conditions that chose its training rows, from format version 3 on."""
        if provenance.get("table") != self.table.source or PURPOSE in self.table:
            return False
        conditions = [
            each
            for each in provenance.get("chosen_by", ())
            if each.partition("=")[0].removesuffix("!") in self.table
        ]
        try:
            where(self.table, conditions, Log())
        except InputError:  # no row meets them
            return False
        return True

    def check_scores(self, traits: Sequence[str]) -> None:
        """Refuse a column of human scores that is the machine's, or belongs to none of these traits."""
        scores = self.roles.scores
        merged = any(name.startswith("scored_by") for name in self.table.names)
        if merged and (own := [name for name in scores if name.startswith(MERGED)]):
            raise InputError(
                f"merge puts the machine's scores in {listing(own)}. For the humans' alone, give "
                f"{score_option(','.join(traits))}."
            )
        if len(traits) == 1 and len(scores) == 1:
            return
        if strangers := [name for name in scores if fold(name) not in map(fold, traits)]:
            raise InputError(
                f"The human scores {listing(strangers)} belong to no trait. Give a column for any of "
                f"{listing(traits)}, under the trait's own name."
            )

    def _human(self, part: Part, scale: Scale, only_trait: bool) -> Floats:
        """The human scores of a part's rows, as values on the scale; NaN where there is none."""
        named = [name for name in self.roles.scores if only_trait or fold(name) == fold(part.trait)]
        if not named:
            return np.full(len(part.rows), np.nan)
        table = self.table.keep(np.isin(np.arange(len(self.table)), part.rows))
        reader = ScoreReader(None, self.roles.exclude, Log())
        with np.errstate(over="ignore", invalid="ignore"):  # an enormous score is refused below
            values = reader.read(table, named[0], scale if scale.labels else None)
        # An inferred scale lacks the levels that no training row had, so only a score far beyond it is wrong.
        lowest, highest = scale.values[[0, -1]]
        if (wrong := np.abs(values - (lowest + highest) / 2) > highest - lowest).any():
            code = table.text(named[0])[int(wrong.argmax())]
            raise InputError(
                f"{table.quote(int(wrong.argmax()), named[0])} is far outside the grader's scale {scale} "
                f"({counted(wrong.sum(), 'such row')}). Correct it; if it stands for no score, add "
                f"{option('exclude', code)}."
            )
        return values

    def _rated_for_review(self, part: Part, human: Floats) -> bool:
        """Whether a part's human scores are of the rows chosen for review, which are the hardest to score."""
        rated = ~np.isnan(human)
        if name := next(
            (name for name in (f"scored_by_{part.trait}", "scored_by") if name in self.table), ""
        ):
            chosen = self.table.text(name).isin(["human", "both"]).to_numpy(bool)[part.rows]
        elif "review" in self.table:
            chosen = (self.table.text("review").str.lower() == "true").to_numpy(bool)[part.rows]
            if (rated & ~chosen).any():  # the rating did not follow predict's marks
                return False
        else:
            return False
        # Scores for the whole batch are no selection, unless the other rows were left out.
        others_lack_scores = bool(self.log.left_out) if chosen.all() else (~rated & ~chosen).any()
        return bool((rated & chosen).any() and others_lack_scores)


def from_python(
    graders: Sequence[WholeTestGrader],
    X: Any,
    y: Any,
    groups: Any,
    ids: Any,
    subgroups: Any,
    exclude: Iterable[Any],
    sampling_weights: Any,
) -> Administration:
    """`y`, `groups`, `ids` and `subgroups` hold a value for each row, or name columns of `X`."""
    if np.ndim(X) == 2 and isinstance(getattr(X, "columns", pd.RangeIndex(0)), pd.RangeIndex):
        X = _named(X, graders[0].features)
    given = {
        "raters": y,
        "group": groups,
        "id": ids,
        "subgroups": subgroups,
        "sampling_weights": sampling_weights,
    }
    named = {role: names for role, value in given.items() if (names := _column_names(value, len(X)))}
    table, columns = table_of(
        {"X": X} | {role: value for role, value in given.items() if role not in named and value is not None}
    )
    columns = {role: [] for role in given} | columns | named
    has_ids = any(name in columns["X"] for name in ("id", *(grader.id_name for grader in graders)))
    roles = Roles(
        scores=columns["raters"],
        id=None if ids is None and has_ids else columns["id"][0],
        group=next(iter(columns["group"]), None),
        subgroups=columns["subgroups"],
        exclude=exclude.split(",") if isinstance(exclude, str) else [str(code) for code in exclude],
        sampling_weights=next(iter(columns["sampling_weights"]), None),
    )
    return Administration.of(table, roles, graders, Log())


def _named(X: Any, features: Sequence[str]) -> pd.DataFrame:
    if np.shape(X)[1] != len(features):
        raise InputError(
            f"X has {counted(np.shape(X)[1], 'unnamed column')}, and the grader reads {listing(features)}. "
            "Give a DataFrame with those columns."
        )
    return pd.DataFrame(X).set_axis(list(features), axis=1)


def _column_names(value: Any, rows: int) -> list[str]:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",")]
    is_names = (
        isinstance(value, list | tuple) and len(value) != rows and all(isinstance(v, str) for v in value)
    )
    return list(value) if is_names else []
