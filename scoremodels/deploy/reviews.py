"""Merge human scores back among the machine's, in a table that can feed the next fit."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from scoremodels.data.reader import read_table
from scoremodels.data.rows import Log, read_ids
from scoremodels.data.scores import ScoreReader
from scoremodels.deploy.batch import NewResponses, Tally, as_written
from scoremodels.errors import InputError, listing, option
from scoremodels.files import staged_table
from scoremodels.store.saved import SavedGrader


def read_reviews(
    grader: SavedGrader,
    path: Path,
    column: str | None,
    codes: Sequence[str],
    id_name: str | None,
    encoding: str | None,
) -> pd.DataFrame:
    """By id, each human score's `value` and `text`. One of `codes` marks a response as not scorable."""
    table = read_table(path, encoding)
    if column is None:
        # In the file that predict wrote, `score` is the machine's.
        column = "human" if "human" in table or "raw" in table else grader.score_name
    scale, reader = grader.scale, ScoreReader(grader.scale, codes, Log())
    values = reader.read(table, column, scale if scale.labels else None, strict=True)
    text = np.where(np.isnan(values), "", as_written(values, scale))
    for code, rows in reader.excluded(table, column).items():
        text[rows] = code
    if not (given := text != "").any():
        raise InputError(
            f"{table.source}, column '{column}' has no scores. "
            f"Fill it in, or name another with {option('score')}."
        )
    id_column = next((name for name in (id_name, grader.id_name) if name and name in table), "id")
    ids = read_ids(table.keep(given), id_column, np.zeros(given.sum(), dtype=bool))
    return pd.DataFrame({"value": values[given], "text": text[given]}, index=ids)


def write_merged(
    grader: SavedGrader,
    responses: NewResponses,
    reviews: pd.DataFrame,
    out: Path,
    average: bool,
    tally: Tally | None = None,
) -> Counter[str]:
    """The responses' own columns, the human scores under the grader's score name, and the final scores.

    The score column holds no machine score, so that the next fit cannot learn from its predecessor.
    `tally` gathers the warnings about the responses.
    """
    counts: Counter[str] = Counter()
    matched: Counter[str] = Counter()
    with staged_table(out, "merged table") as add:
        for chunk, features, scores in responses.scored(grader):
            human = reviews.reindex(scores["id"])
            reviewed, mean = (
                human["text"].notna(),
                (human["value"] + grader.scale.encode(scores["score"])) / 2,
            )
            ways = [mean.notna() & average, reviewed]
            merged = chunk.frame()
            merged[[*map(chunk.find, grader.features)]] = features
            score_name = chunk.find(grader.score_name) if grader.score_name in chunk else grader.score_name
            finals = [as_written(mean.to_numpy(), grader.scale), human["text"].to_numpy(object)]
            added = {
                score_name: np.where(reviewed, human["text"], merged.get(score_name, "")),
                "machine_raw": scores["raw"],
                "machine_score": scores["score"],
                "final_score": np.select(ways, finals, scores["score"].to_numpy(object)),
                "scored_by": np.select(ways, ["both", "human"], "machine"),
            }
            kept = merged.drop(columns=list(added), errors="ignore")
            add(pd.concat([kept, pd.DataFrame(added)], axis=1))
            counts.update(scored=len(merged), reviewed=int(reviewed.sum()))
            if tally:
                tally.add(chunk, features, scores)
            matched.update(human.index[reviewed])
        _check_matches(reviews.index, matched, responses.path.name)
    return counts


def _check_matches(reviewed: pd.Index, matched: Counter[str], source: str) -> None:
    if unknown := [name for name in reviewed if not matched[name]]:
        raise InputError(
            f"These reviewed ids match no row of {source}: {listing(unknown)}. "
            "Correct them; a spreadsheet may have dropped their leading zeros."
        )
    if repeated := [name for name in reviewed if matched[name] > 1]:
        raise InputError(
            f"These reviewed ids have several rows in {source}: {listing(repeated)}. Keep one of each."
        )
