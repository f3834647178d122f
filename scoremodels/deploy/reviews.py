"""A table of human reviews, and the proof that they belong to the rows that they are merged into."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.rows import Log, read_ids
from scoremodels.data.scale import Scale
from scoremodels.data.scores import ScoreReader
from scoremodels.data.table import Table
from scoremodels.deploy.batch import Scored, as_written
from scoremodels.errors import InputError, counted, listing, option
from scoremodels.evaluation.agreement import Floats
from scoremodels.grader import WholeTestGrader

HUMAN, SECOND = "human", "second_human"
NEEDS_SECOND = "second rating"  # in the column `needs_review`


class Reviews:
    """`named` gives each trait's column, where it is not found by its name. `codes` mean not scorable.

    `scale` holds the levels that a reviewer may give, where the training rows lacked some of them.
    """

    def __init__(
        self,
        grader: WholeTestGrader,
        table: Table,
        named: Sequence[str] = (),
        codes: Sequence[str] = (),
        id_name: str | None = None,
        scale: Any = None,
    ) -> None:
        self.scale = None if scale is None else Scale.parse(scale)
        if self.scale and (self.scale.labels or any(cell.scale_.labels for cell in grader.cells.values())):
            raise InputError(
                f"Labels count by position, so none can be added. Give {option('scale')} to fit instead."
            )
        self.grader, self.codes, self.columns = grader, codes, _review_columns(grader, table, named)
        given = np.zeros(len(table), dtype=bool)
        for column in self.columns.values():
            cells, coded = table.parse(column), ScoreReader(None, codes, Log()).excluded(table, column)
            given |= np.any([cells.words, cells.ambiguous, ~np.isnan(cells.values), *coded.values()], axis=0)
        if not given.any():
            raise InputError(
                f"{table.source}, column {listing(map(repr, self.columns.values()))} has no scores. "
                f"Fill it in, or name another with {option('score')}."
            )
        id_column = next((name for name in (id_name, grader.id_name) if name and name in table), "id")
        self.table = table.keep(given)
        self.ids = pd.Index(read_ids(self.table, id_column))
        # The machine's raw scores, as the reviewers were sent them, tell one row from another.
        raws = {
            trait: table.parse(column).values
            for trait in grader.traits
            for column in (grader.column("machine_raw", trait), grader.column("raw", trait))
            if column in table
        }
        sent = pd.DataFrame(raws, table.text(id_column).to_numpy(object)).iloc[
            np.argsort(~given, kind="stable")
        ]
        self._sent, self._matched = sent[~sent.index.duplicated()], Counter[str]()

    def scores(
        self, kind: str, trait: str, ids: NDArray[np.object_], scale: Scale | None
    ) -> NDArray[np.object_]:
        """Each response's score or code as text, or "" for none. With no scale, a score stays as typed."""
        texts, positions = np.full(len(ids), "", object), self.ids.get_indexer(ids)
        if not (column := self.columns.get((kind, trait))) or not (found := positions >= 0).any():
            return texts
        kept, order = np.unique(positions[found], return_inverse=True)
        table = self.table.keep(np.isin(np.arange(len(self.ids)), kept))
        reader = ScoreReader(self.scale or scale, self.codes, Log())
        text = table.text(column).to_numpy(object)
        if scale:
            try:
                with np.errstate(over="ignore"):  # an enormous score is refused as off the scale
                    values = reader.read(table, column, scale if scale.labels else None, strict=True)
            except InputError as error:
                if self.scale or scale.labels or table.parse(column).words.any():
                    raise
                remedy = f"If no training row had that level, give the whole scale in {option('scale')}."
                raise InputError(f"{error} {remedy}") from None
            text = as_written(scale.decode(values))
        for code, rows in reader.excluded(table, column).items():
            text[rows] = code
        texts[found] = text[order]
        return texts

    def check_rows(self, scored: Scored, by_row_number: bool) -> None:
        """Refuse rows other than those reviewed. Row numbers fit any table, so each of them needs proof."""
        table, ids, source = scored.table, scored.scores["id"].to_numpy(object), self.table.source
        is_reviewed = self.ids.get_indexer(ids) >= 0
        self._matched.update(ids[is_reviewed])
        if by_row_number and self._sent.empty:
            raise InputError(
                f"{table.source} has no ids, and row numbers alone cannot show that its rows are those that "
                f"{source} reviewed. Fill in the file that predict wrote, and keep its raw scores; or name a "
                f"column of ids in both tables with {option('id')}."
            )
        for trait, sent in self._sent.reindex(ids).items():
            then, now = sent.to_numpy(), scored.scores[self.grader.column("raw", str(trait))].to_numpy(float)
            # A spreadsheet saves the digits that it shows.
            differs = ~np.isclose(then, now, 1e-6, _rounding_of(then) + 1e-6, equal_nan=True)
            is_known = ~np.isnan(then)
            if (
                wrong := differs & (is_known | is_reviewed if by_row_number else is_known & is_reviewed)
            ).any():
                row = int(wrong.argmax())
                remedy = "Merge into the very table that predict scored, in its order, with the same grader."
                if not by_row_number:
                    remedy += (
                        f" If only the grader or the features changed, delete the raw scores from {source}."
                    )
                raise InputError(
                    f"These are not the rows that {source} reviewed: it gives id {ids[row]} the raw score "
                    f"{then[row]:g}, but {table.place(row)} gets {now[row]:g} "
                    f"({counted(wrong.sum(), 'such row')}). {remedy}"
                )

    def check_ids(self, source: str) -> None:
        """Once every row has passed `check_rows`, each review must have met exactly one."""
        matched, self._matched = self._matched, Counter()
        if unknown := [name for name in self.ids if not matched[name]]:
            raise InputError(
                f"These reviewed ids match no row of {source}: {listing(unknown)}. "
                "Correct them; a spreadsheet may have dropped their leading zeros."
            )
        if repeated := [name for name in self.ids if matched[name] > 1]:
            raise InputError(
                f"These reviewed ids have several rows in {source}: {listing(repeated)}. Keep one of each."
            )


def _review_columns(
    grader: WholeTestGrader, table: Table, named: Sequence[str]
) -> dict[tuple[str, str], str]:
    """By the kind of score and the trait."""
    if named and len(named) != len(grader.traits):
        raise InputError(f"{option('score')} needs a column for each of {listing(grader.traits)}, in order.")
    columns = {}
    for place, trait in enumerate(grader.traits):
        human = grader.column(HUMAN, trait)
        # In the file that predict wrote, `score` is the machine's.
        usual = human if human in table or grader.column("raw", trait) in table else trait
        columns[HUMAN, trait] = table.find(named[place]) if named else usual
        columns[SECOND, trait] = grader.column(SECOND, trait)
    if found := {key: column for key, column in columns.items() if column in table}:
        return found
    raise InputError(
        f"{table.source} has no column {listing(repr(columns[HUMAN, trait]) for trait in grader.traits)}. "
        f"Put the human scores there, or name their column with {option('score')}."
    )


def _rounding_of(numbers: Floats) -> float:
    """How far these numbers may have been moved by rounding them all to some decimal place."""
    exact = (places for places in range(7) if np.allclose(numbers, numbers.round(places), 0, 1e-9, True))
    return 0.5 * 10.0 ** -next(exact, 7)
