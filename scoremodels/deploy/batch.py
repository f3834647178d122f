"""Score a table of any length with a saved grader, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.assemble import backend_of
from scoremodels.data.checks import missing_code_warning
from scoremodels.data.reader import read_chunks
from scoremodels.data.scale import Scale
from scoremodels.data.table import Table
from scoremodels.errors import InputError, counted, listing, option
from scoremodels.files import staged_table
from scoremodels.routing import choose
from scoremodels.store.saved import NO_FEATURES, SavedGrader

# In the column `unusual`: the row may not have been read as its author meant it.
BROKEN = "broken row"
_MOST_WARNINGS = 20


def as_written(values: NDArray[np.float64], scale: Scale) -> NDArray[np.object_]:
    """Scores as people write them: 3 and not 3.0, or a label."""
    return scale.decode(values) if scale.labels else np.char.mod("%.10g", values).astype(object)


@dataclass(frozen=True)
class NewResponses:
    path: Path
    id_name: str | None = None  # if not the grader's
    encoding: str | None = None
    sheet: str | None = None

    def scored(self, grader: SavedGrader) -> Iterator[tuple[Table, pd.DataFrame, pd.DataFrame]]:
        """Each chunk, its features, and `predict_table` after the ids, or else the row numbers."""
        done = 0
        for chunk in read_chunks(self.path, self.encoding, self.sheet):
            grader.check_backend(backend_of([chunk]))
            if missing := [name for name in grader.features if name not in chunk]:
                remedy = chunk.hint() or "Add them."
                raise InputError(
                    f"{chunk.source} lacks the grader's feature columns {listing(missing)}. {remedy}"
                )
            id_name = self.id_name or grader.id_name or ("id" if "id" in chunk else None)
            if id_name and id_name not in chunk:
                raise InputError(
                    f"{chunk.source} has no column '{id_name}'. Name its column of ids with {option('id')}."
                )
            features = chunk.matrix(grader.features)
            scores = grader.predict_table(features)
            scores["score"] = as_written(grader.scale.encode(scores["score"]), grader.scale)
            scores.insert(0, "id", chunk.text(id_name) if id_name else (done + 1 + scores.index).astype(str))
            broken = chunk.broken | (scores["id"] == "").to_numpy(bool)
            scores.loc[broken, "unusual"] = BROKEN
            scores.loc[broken, "review_priority"] = np.ptp(grader.scale.values) ** 2
            done += len(chunk)
            yield chunk, features, scores


@dataclass
class Tally:
    """What a user should hear of the rows that were scored."""

    rows: int = 0
    marked: int = 0
    unusual: int = 0
    featureless: int = 0
    broken: int = 0
    warnings: list[str] = field(default_factory=list)  # about the table
    empty_cells: Counter[str] = field(default_factory=Counter)
    id_hashes: list[NDArray[np.uint64]] = field(default_factory=list)  # far smaller than the ids

    def add(self, chunk: Table, features: pd.DataFrame, scores: pd.DataFrame) -> None:
        self.rows += len(scores)
        self.marked += int(np.sum(scores.get("review", 0)))
        self.featureless += int((scores["unusual"] == NO_FEATURES).sum())
        self.unusual += int((~scores["unusual"].isin(["", NO_FEATURES, BROKEN])).sum())
        self.broken += int((scores["unusual"] == BROKEN).sum())
        self.warnings += chunk.warnings
        if (nameless := (scores["id"] == "").to_numpy(bool)).any():
            place, count = chunk.place(int(nameless.argmax())), counted(nameless.sum(), "such row")
            self.warnings.append(f"{place} has no id ({count}). Fill it in, or remove the row.")
        if coded := missing_code_warning(features):
            self.warnings.append(coded)
        self.empty_cells += Counter(features.isna().sum().to_dict())
        self.id_hashes.append(pd.util.hash_array(scores["id"].to_numpy(object)))

    def notes(self) -> Iterator[str]:
        for warning in list(dict.fromkeys(self.warnings))[:_MOST_WARNINGS]:
            yield f"Warning: {warning}"
        if self.broken:
            yield (
                f"Warning: 'unusual' says '{BROKEN}' in {counted(self.broken, 'row')}. "
                "Review each before its score is reported."
            )
        if cells := self.empty_cells:
            yield f"{counted(cells.total(), 'empty cell')} took the training median ({listing(cells, 4)})."
        if blank := [name for name, count in cells.items() if count == self.rows]:
            yield f"Warning: no row has a value for {listing(blank)}. Check the table."
        if self.featureless:
            yield (
                f"Warning: nothing was measured in {counted(self.featureless, 'response')}, as with a "
                f"silent or missing recording. Where 'unusual' says '{NO_FEATURES}', the score is only that "
                "of a typical response: do not report it, but have a human look."
            )
        if self.unusual:
            yield f"Warning: {counted(self.unusual, 'response')} far from the training data; see 'unusual'."
        if repeats := self.rows - len(np.unique(np.concatenate(self.id_hashes))):
            yield f"Warning: an id is repeated in {counted(repeats, 'row')}, and merge needs each once."


def write_scores(grader: SavedGrader, responses: NewResponses, out: Path, budget: float | None) -> Tally:
    if budget is not None and not 0 <= budget <= 1:
        raise InputError(
            f"{option('review_budget')} is {budget:g}. Give a share from 0 to 1, as in 0.1 for a tenth."
        )
    marked = None
    if budget is not None:
        # A first pass, since the budget is spent across the whole table.
        priorities = [scores["review_priority"].to_numpy() for *_, scores in responses.scored(grader)]
        marked = choose(np.concatenate(priorities), budget)
    tally = Tally()
    with staged_table(out, "scores") as add:
        for chunk, features, scores in responses.scored(grader):
            if marked is None:
                del scores["review_priority"]
            else:
                review = marked[tally.rows :][: len(scores)] | (scores["unusual"] == BROKEN)
                scores = scores.assign(review=review, human="")
            add(scores)
            tally.add(chunk, features, scores)
    return tally
