"""Pairwise judgements: which of two responses is the better."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc

from scoremodels.data.cells import Cells
from scoremodels.data.dataset import Dataset, Judgements
from scoremodels.data.formats.typed import frame_cells
from scoremodels.data.leaks import names_a_person
from scoremodels.data.rows import Log, folded, read_ids, read_split, where
from scoremodels.data.scores import ScoreReader
from scoremodels.data.table import Table
from scoremodels.errors import InputError, option
from scoremodels.options import Columns

_OUTCOMES = {"a": 1, "b": -1, "tie": 0}
# The chance that pairs which a coin decided are accepted.
_ALPHA = 0.001


def pairs_table(pairs: Any) -> Table:
    frame = pd.DataFrame(pairs)
    frame = frame.set_axis(["a", "b", "winner"], axis=1) if list(frame) == [0, 1, 2] else frame
    return Table("pairs", frame_cells(frame.astype(str)), np.arange(len(frame)), "position")


def with_pairs(
    cells: Cells, tables: Sequence[Table], columns: Columns, pairs: Table, labels: Any = None
) -> Cells:
    """`tables` still have their unrated rows. Pairs name responses by id, or by these `labels` of rows."""
    if columns.text:
        raise InputError(
            f"The word score needs ratings, not pairs. Leave out {option('text')} or {option('pairs')}."
        )
    if cells.is_whole_test:
        raise InputError("Pairs judge one trait on one scale. Take each trait and prompt in turn.")
    if not columns.id:
        raise InputError(f"Pairs name responses by their ids. Name that column with {option('id')}.")
    ((key, dataset),) = cells.datasets.items()
    usable = _training_rows(tables, columns, dataset)
    ids = read_ids(usable, columns.id)
    known = np.concatenate([table.text(columns.id) for table in tables]) if labels is None else labels
    positions, outcome = _read(pairs, ids if labels is None else labels[usable.lines], set(known))
    kept = (positions >= 0).all(axis=1)
    judged, renumbered = np.unique(positions[kept], return_inverse=True)
    found = np.column_stack([renumbered.reshape(-1, 2), outcome[kept]]).astype(np.intp)
    if not found[:, 2].any():
        raise InputError(
            f"{pairs.source} has no pair of training rows with a winner. Check the ids and the split."
        )
    features = usable.matrix(list(dataset.features)).to_numpy()[judged]
    if signal_p(features, found) > _ALPHA:
        raise InputError(
            f"The features tell the winners of these {len(found):,} pairs no better than a coin would. "
            "Check that the ids and winners line up. If they do, collect more pairs or better features."
        )
    notes = [f"The pairs bring in {len(judged):,} responses, with a score or without."]
    if not kept.all():
        notes.append(f"Left out: {(~kept).sum():,} pairs that name a test row or a filtered one.")
    groups = None if dataset.is_test is not None else _groups(usable, ids, dataset)[judged]
    judgements = Judgements(features, found, groups)
    return replace(
        cells, datasets={key: replace(dataset, judgements=judgements, notes=(*dataset.notes, *notes))}
    )


def _training_rows(tables: Sequence[Table], columns: Columns, dataset: Dataset) -> Table:
    usable = where(tables[0], columns.where, Log())
    if columns.split:
        usable = usable.keep(~read_split(usable, columns.split))
    elif dataset.is_test is not None and len(tables) == 1:
        usable = usable.keep(~usable.text(str(columns.id)).isin(dataset.ids[dataset.is_test]).to_numpy(bool))
    if dataset.score_name in usable:
        usable = usable.keep(~ScoreReader(None, columns.exclude, Log()).coded(usable, dataset.score_name))
    return usable


def _groups(table: Table, ids: NDArray[np.object_], dataset: Dataset) -> NDArray[np.object_]:
    """Each response's group as the rated responses have it, so that it is held out with them."""
    rated = pd.Series(dataset.ids if dataset.groups is None else dataset.groups, dataset.ids)
    groups = pd.Series(rated.reindex(ids).to_numpy(), dtype=object)
    # If each person has one rated response, the dataset has no groups, though the unrated responses do.
    names = [dataset.group_name or "", *filter(names_a_person, table.names)]
    if name := next((name for name in names if name and name in table), None):
        groups = groups.groupby(folded(table.text(name))).transform("first").where(groups.isna(), groups)
    return np.where(groups.isna(), "", groups)


def signal_p(features: NDArray[np.float64], pairs: NDArray[np.intp]) -> float:
    """The score test of the winners against coin flips, on the features' leading principal components."""
    ranks = pd.DataFrame(features).rank(pct=True).fillna(0.5).to_numpy()
    # Two judgements of one pair are not independent, so they are added up.
    a, b, outcome = pairs[pairs[:, 2] != 0].T
    wins = pd.Series(outcome * np.sign(b - a)).groupby([np.minimum(a, b), np.maximum(a, b)]).sum()
    first, second = (wins.index.get_level_values(side).to_numpy() for side in (0, 1))
    spread, axes = np.linalg.eigh(np.atleast_2d(np.cov(ranks, rowvar=False)))
    components = ranks @ axes[:, spread > 1e-10][:, -np.clip(len(wins) // 10, 1, 100) :]
    leads = (components[first] - components[second]) * wins.to_numpy()[:, None]
    explained = leads.sum(axis=0) @ np.linalg.pinv(leads.T @ leads) @ leads.sum(axis=0)
    return float(chdtrc(max(leads.shape[1], 1), explained))


def _read(
    table: Table, ids: NDArray[np.object_], known: set[str]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Each pair's two positions among `ids`, which are -1 for other known responses, and its outcome."""
    a, b, winner = (table.text(name).to_numpy(object) for name in ("a", "b", "winner"))
    by_word = folded(table.text("winner")).map(_OUTCOMES).to_numpy(float)
    outcome = np.select([winner == a, winner == b], [1, -1], by_word)
    for name, wrong, cause in (
        ("a", ~pd.Index(a).isin(known), "is the id of no response"),
        ("b", ~pd.Index(b).isin(known), "is the id of no response"),
        ("b", a == b, "is compared with itself"),
        ("winner", np.isnan(outcome), "is not one of the two ids, nor a, b or tie"),
    ):
        if wrong.any():
            raise InputError(f"{table.quote(int(wrong.argmax()), name)} {cause}. Correct or remove the pair.")
    return np.column_stack([pd.Index(ids).get_indexer(side) for side in (a, b)]), outcome
