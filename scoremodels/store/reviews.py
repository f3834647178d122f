"""Merge human scores back among the machine's, in a table that can feed the next fit."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from scoremodels.data.reader import read_table
from scoremodels.data.rows import Log, read_ids
from scoremodels.data.scores import ScoreReader
from scoremodels.errors import InputError, listing
from scoremodels.files import staged_file, write_csv
from scoremodels.store.batch import NewResponses
from scoremodels.store.saved import SavedGrader


def read_reviews(
    grader: SavedGrader, path: Path, column: str | None, id_name: str | None, encoding: str | None
) -> pd.Series:
    """The human scores by id. Rows without one were not reviewed."""
    table = read_table(path, encoding)
    if column is None:
        # In the file that predict wrote, `score` is the machine's.
        column = "human" if "human" in table or "raw" in table else grader.score_name
    scale = grader.scale
    values = ScoreReader(scale, (), Log()).read(table, column, scale if scale.labels else None, strict=True)
    if np.isnan(values).all():
        raise InputError(
            f"{table.source}, column '{column}' has no scores. Fill it in, or name another with --score."
        )
    rated = table.keep(~np.isnan(values))
    ids = next((name for name in (id_name, grader.id_name) if name and name in table), "id")
    return pd.Series(values[~np.isnan(values)], index=read_ids(rated, ids, np.zeros(len(rated), dtype=bool)))


def write_merged(
    grader: SavedGrader, responses: NewResponses, reviews: pd.Series, out: Path, average: bool
) -> Counter[str]:
    """The responses' own columns, the human scores under the grader's score name, and the final scores.

    The score column holds no machine score, so that the next fit cannot learn from its predecessor.
    """
    scale, names = grader.scale, np.array(grader.scale.names, dtype=object)
    counts: Counter[str] = Counter()
    matched: Counter[str] = Counter()
    with staged_file(out) as draft:
        for chunk, scores in responses.scored(grader):
            human, machine = reviews.reindex(scores["id"]).to_numpy(), scale.encode(scores["score"])
            reviewed = ~np.isnan(human)
            final = np.where(reviewed, (human + machine) / 2 if average else human, machine)
            merged = chunk.frame()
            merged[[*map(chunk.find, grader.features)]] = chunk.matrix(grader.features)
            score_name = chunk.find(grader.score_name) if grader.score_name in chunk else grader.score_name
            added = {
                score_name: np.where(reviewed, names[scale.nearest(human)], merged.get(score_name, "")),
                "machine_raw": scores["raw"],
                "machine_score": scores["score"],
                "final_score": scale.decode(final),
                "scored_by": np.where(reviewed, "both" if average else "human", "machine"),
            }
            merged = pd.concat(
                [merged.drop(columns=list(added), errors="ignore"), pd.DataFrame(added)], axis=1
            )
            write_csv(merged, draft, append=bool(counts["scored"]))
            counts.update(scored=len(merged), reviewed=int(reviewed.sum()))
            matched.update(scores["id"][reviewed])
        if wrong := [name for name in reviews.index if matched[name] != 1]:
            raise InputError(
                f"These reviewed ids match no row of {responses.path.name}, or several: {listing(wrong)}. "
                "Correct them; a spreadsheet may have dropped their leading zeros."
            )
    return counts
