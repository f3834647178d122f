"""Score a table of any length with a saved grader, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from scoremodels.data.assemble import backend_of
from scoremodels.data.reader import read_chunks
from scoremodels.data.table import Table
from scoremodels.errors import InputError, listing
from scoremodels.files import staged_file, write_csv
from scoremodels.routing import choose
from scoremodels.store.saved import SavedGrader


@dataclass(frozen=True)
class NewResponses:
    path: Path
    id_name: str | None = None  # if not the grader's
    encoding: str | None = None
    sheet: str | None = None

    def scored(self, grader: SavedGrader) -> Iterator[tuple[Table, pd.DataFrame]]:
        """Each chunk, with its ids and `predict_table`. Without an id column, ids are row numbers."""
        done = 0
        for chunk in read_chunks(self.path, self.encoding, self.sheet):
            grader.check_backend(backend_of([chunk]))
            if missing := [name for name in grader.features if name not in chunk]:
                raise InputError(
                    f"{chunk.source} lacks the grader's feature columns {listing(missing)}. Add them."
                )
            id_name = self.id_name or grader.id_name or ("id" if "id" in chunk else None)
            if id_name and id_name not in chunk:
                raise InputError(
                    f"{chunk.source} has no column '{id_name}'. Name its column of ids with --id."
                )
            scores = grader.predict_table(chunk.matrix(grader.features))
            scores["score"] = np.array(grader.scale.names)[
                grader.scale.nearest(grader.scale.encode(scores["score"]))
            ]
            scores.insert(0, "id", chunk.text(id_name) if id_name else (done + 1 + scores.index).astype(str))
            done += len(chunk)
            yield chunk, scores


def write_scores(
    grader: SavedGrader, responses: NewResponses, out: Path, budget: float | None, seed: int = 0
) -> Counter[str]:
    """Write the scores, and count the rows that were scored, unusual and marked for review."""
    if budget is not None and not 0 <= budget <= 1:
        raise InputError(f"--review-budget is {budget:g}. Give a share from 0 to 1, as in 0.1 for a tenth.")
    marked = None
    if budget is not None:
        # A first pass, since the budget is spent across the whole table.
        priorities = [scores["review_priority"].to_numpy() for _, scores in responses.scored(grader)]
        marked = choose(np.concatenate(priorities), budget, seed)
    counts: Counter[str] = Counter()
    with staged_file(out) as draft:
        for _, scores in responses.scored(grader):
            if marked is None:
                del scores["review_priority"]
            else:
                scores = scores.assign(review=marked[counts["scored"] :][: len(scores)], human="")
                counts["review"] += int(scores["review"].sum())
            write_csv(scores, draft, append=bool(counts["scored"]))
            counts.update(scored=len(scores), unusual=int((scores["unusual"] != "").sum()))
    return counts
