"""Whether more training rows would help."""

from collections import defaultdict

import pandas as pd

from scoremodels.analysis.leaderboard import PLATEAU, Leaderboard
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Finding, Tables, Topic
from scoremodels.analysis.wording import joined


def training_size_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    tables = {"plateaus": board.plateaus()}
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
