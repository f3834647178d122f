"""How many scores change."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.batch import Batch, per_cell
from scoremodels.analysis.cell import Cell
from scoremodels.analysis.study import cell_labels, cell_name
from scoremodels.analysis.wording import signed
from scoremodels.errors import counted
from scoremodels.evaluation.agreement import TOLERANCE, confusion
from scoremodels.evaluation.bootstrap import Bootstrap
from scoremodels.evaluation.decisions import dividing_value
from scoremodels.report.blocks import Block, Exhibit
from scoremodels.report.result import Report
from scoremodels.report.sheets import Style, heat_map
from scoremodels.report.topic import Answer, Found, Listing, Topic, data_file


def find(batch: Batch) -> Found:
    overview, changes = batch.table(_counts), _changes(batch)
    warnings = []
    if unusual := changes.index[changes["unusual"] != ""].nunique():
        warnings.append(
            f"The figures include {counted(unusual, 'response')} that a grader would send to a human. See "
            "'unusual' in changes.csv."
        )
    tables = {
        "overview": overview,
        "crossed": batch.table(_crossed),
        "changes": changes.reset_index(drop=True),
    }
    return Found(tables, _answer(overview), warnings=warnings)


def moves_of(batch: Batch, cell: Cell) -> pd.DataFrame:
    """By the row of the table: each score's change and, where a mark applies, whether it passes."""
    old, new = map(cell.first, cell.systems)
    mark = np.nan if batch.pass_mark is None else dividing_value(batch.pass_mark, cell.dataset.scale)
    passing = {
        name: np.nan if np.isnan(mark) else (scores >= mark - TOLERANCE) * 1.0
        for name, scores in (("passed", old), ("passes", new))
    }
    return pd.DataFrame(
        {"change": (new - old).round(9), **passing, "group": cell.dataset.groups}, cell.dataset.table_rows
    )


def by_trait(batch: Batch) -> Iterable[tuple[dict[str, str], list[Cell], pd.DataFrame]]:
    """What is counted over all the prompts together: each trait's label, its cells and their moves."""
    traits = dict.fromkeys(key.trait for key in batch.cells)
    for trait in traits:
        cells = [cell for key, cell in batch.cells.items() if key.trait == trait]
        moves = pd.concat([moves_of(batch, cell) for cell in cells])
        yield {"trait": trait} if len(traits) > 1 else {}, cells, moves


def resamples_of(moves: pd.DataFrame) -> Bootstrap:
    return Bootstrap(len(moves), None if moves["group"].isna().all() else moves["group"])


def _changes(batch: Batch) -> pd.DataFrame:
    each = []
    for key, labels in cell_labels(batch.cells).items():
        cell = batch.cells[key]
        (old, new), moves = (system.saved.table for system in cell.systems), moves_of(batch, cell)
        flip = moves["passes"] - moves["passed"]
        columns = {
            "id": cell.dataset.ids,
            "old": old["score"].to_numpy(),
            "new": new["score"].to_numpy(),
            "change": moves["change"],
            **labels,
            "old_raw": old["raw"].to_numpy(),
            "new_raw": new["raw"].to_numpy(),
            "human": cell.dataset.scale.decode(cell.human),
            "unusual": np.where(new["unusual"] != "", new["unusual"], old["unusual"]),
            "flip": np.select([flip < 0, flip > 0], ["pass to fail", "fail to pass"], ""),
        }
        each.append(pd.DataFrame(columns, moves.index))
    changes = pd.concat(each).sort_index(kind="stable")
    unused = {"human": changes["human"].isna().all(), "flip": batch.pass_mark is None}
    return changes.drop(columns=[name for name, is_unused in unused.items() if is_unused])


def _counts(cell: Cell) -> list[dict[str, Any]]:
    old, new = map(cell.first, cell.systems)
    steps = cell.dataset.scale.nearest(new) - cell.dataset.scale.nearest(old)
    rows, changed, change = cell.bootstrap.sums([np.ones(len(old)), steps != 0, new - old])
    row = {
        "n": len(old),
        "changed": np.count_nonzero(steps),
        "up": (steps > 0).sum(),
        "down": (steps < 0).sum(),
        "by_two_or_more": (np.abs(steps) > 1).sum(),
        **cell.columns("share", changed / rows, (0, 1)),
        **cell.columns("mean_change", change / rows),
    }
    return [row]


def _crossed(cell: Cell) -> list[dict[str, Any]]:
    (old, new), scale = map(cell.first, cell.systems), cell.dataset.scale
    counts = confusion(old, new, scale)
    used = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    return [
        {"old": scale.names[a], "new": scale.names[b], "n": counts[a, b]} for a, b in product(used, repeat=2)
    ]


def _answer(overview: pd.DataFrame) -> Answer:
    n, changed, up, down, far = overview[["n", "changed", "up", "down", "by_two_or_more"]].sum()
    if not changed:
        return Answer("none", "neutral", "None", f"Both graders give the same {counted(n, 'score')}.")
    text = f"{up:,} rise and {down:,} fall, {f'{far:,}' if far else 'none'} by two levels or more. "
    most = overview.loc[overview["share"].idxmax()]
    if len(overview) == 1:
        text += f"The mean score moves by {signed(most, 'mean_change')}."
    else:
        text += f"The largest share is {most['share']:.1%}, in {cell_name(most)}."
    return Answer("some", "neutral", f"{changed:,} of {n:,} ({changed / n:.1%})", text)


def _heat_maps(report: Report) -> Iterable[Block]:
    def exhibit(counts: pd.DataFrame) -> Exhibit:
        levels = list(dict.fromkeys(counts["old"]))
        sheet = heat_map(counts["old"], counts["new"], counts["n"], levels, "Old score")
        caption = "Rows are the old score and columns the new. Responses on the diagonal keep theirs."
        return Exhibit("crossed", "Old and new scores", sheet, caption, report.path_of("crossed"))

    return per_cell(report.frames["crossed"], exhibit)


TOPIC = Topic(
    "changes",
    "The changes",
    find,
    question="How many scores change?",
    shows=(
        Listing("overview", "Scores that change", "Each response's two scores are in changes.csv."),
        _heat_maps,
        data_file("changes", "Each response's two scores"),
    ),
    style=Style({"by_two_or_more": "By two levels or more"}),
)
