"""Whether more training rows would help."""

from collections import defaultdict

import numpy as np
import pandas as pd

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Finding, Tables, Topic
from scoremodels.analysis.wording import joined

PLATEAU = 0.01


def plateaus(board: Leaderboard) -> pd.DataFrame:
    """For each curve of two sizes or more, the smallest size from which it gains no more than PLATEAU."""
    rows = []
    for system in board.ranked:
        curve = {key.size: board.draws[key]["qwk"][0] for key in board.draws if key[:3] == system.key[:3]}
        sizes, qwk = list(curve), np.array(list(curve.values()))
        if len(sizes) > 1:
            short = np.flatnonzero(~(qwk[:-1] >= qwk[-1] - PLATEAU))
            start = short[-1] + 1 if len(short) else 0
            rows.append(
                {
                    "system": system.key.name,
                    "levels_off_at": sizes[start] if start < len(sizes) - 1 else None,
                    "qwk_at_smallest": qwk[0],
                    "qwk_at_largest": qwk[-1],
                    "last_gain": qwk[-1] - qwk[-2],
                }
            )
    return pd.DataFrame(rows).astype({"levels_off_at": "Int64"}) if rows else pd.DataFrame()


def training_size_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    tables = {"plateaus": plateaus(board)}
    if tables["plateaus"].empty:
        return Topic()
    return Topic(tables, [Finding("Training size", _curves(board, tables))])


def _curves(board: Leaderboard, tables: Tables) -> str:
    plateaus = tables["plateaus"].set_index("system")["levels_off_at"]
    models = [s.key for s in board.best_of_each if s.key.name in plateaus.index]
    by_size: dict[int, list[str]] = defaultdict(list)
    rising: list[str] = []
    for key in models:
        (rising if pd.isna(plateaus[key.name]) else by_size[plateaus[key.name]]).append(key.scorer)
    text = ""
    if by_size:
        levelled = "; ".join(f"at {size:,} rows for {joined(by_size[size], 12)}" for size in sorted(by_size))
        text = f"QWK levels off (comes within {PLATEAU} of its last value) {levelled}. "
    if rising:
        text += f"Still rising at {board.leader.key.size:,} rows: {joined(rising, 12)}."
    return text.strip()
