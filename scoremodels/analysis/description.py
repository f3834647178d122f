"""What the data look like. Features are described on the training rows alone."""

import numpy as np
import pandas as pd

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Tables, Topic
from scoremodels.evaluation.agreement import Floats, ratio

# Partial correlations and collinearity need a square matrix of the features.
MAX_JOINT_FEATURES = 500
# Correlations among features are taken on a random sample of at most this many rows.
MAX_JOINT_ROWS = 50_000
COLLINEAR = 0.8
HISTOGRAM_BINS = 16


def left_out_table(study: Study) -> pd.DataFrame:
    return pd.DataFrame(study.dataset.left_out.items(), columns=["cause", "rows"])


def distribution_table(study: Study, board: Leaderboard) -> pd.DataFrame:
    """The share of responses at each level, from the human and from each system."""
    scale = study.scale

    def shares(scores: Floats) -> Floats:
        return np.bincount(scale.nearest(scores), minlength=len(scale)) / len(scores)

    sources = [("human, test", shares(study.human))]
    if len(study.rows) < len(study.dataset):
        sources.append(("human, training", shares(study.dataset.human[study.training_rows])))
    sources += [(system.key.name, study.mean(system, shares)) for system in board.ranked]
    return pd.concat(
        [pd.DataFrame({"source": name, "level": scale.names, "share": share}) for name, share in sources],
        ignore_index=True,
    )


def feature_tables(study: Study) -> dict[str, pd.DataFrame]:
    features, rows = study.dataset.features.select_dtypes("number"), study.training_rows
    if not features.shape[1]:
        return {}
    human = study.dataset.human[rows]
    table = pd.DataFrame([_describe(column.to_numpy(float)[rows], human) for _, column in features.items()])
    table.insert(0, "feature", features.columns)
    usable = np.flatnonzero(table["pearson"].notna())
    if not 0 < len(usable) <= min(MAX_JOINT_FEATURES, len(rows) - 3):
        return {"features": table}
    sample = np.random.default_rng(study.options.seed).permutation(len(rows))[:MAX_JOINT_ROWS]
    values = features.iloc[rows[sample], usable].to_numpy(float)
    values = np.nan_to_num(values - table["mean"].to_numpy()[usable])
    values = np.column_stack([values, human[sample]])
    values -= values.mean(axis=0)
    spread = np.sqrt((values**2).sum(axis=0))
    correlations = np.nan_to_num(ratio(values.T @ values, np.outer(spread, spread)))
    inflation = np.diag(_precision(correlations[:-1, :-1]))
    precision = _precision(correlations)
    partial = -precision[:-1, -1] / np.sqrt(np.diag(precision)[:-1] * precision[-1, -1])
    determined = inflation > 1e8  # by the other features, so that nothing is left to correlate
    table.loc[usable, "partial_r"] = np.where(determined, np.nan, partial)
    table.loc[usable, "vif"] = np.where(determined, np.inf, inflation)
    first, second = np.nonzero(np.abs(np.triu(correlations[:-1, :-1], k=1)) > COLLINEAR)
    names = features.columns[usable]
    pairs = pd.DataFrame(
        {"feature_a": names[first], "feature_b": names[second], "pearson": correlations[first, second]}
    )
    return {
        "features": table,
        "collinear_pairs": pairs.sort_values("pearson", key=abs, ascending=False, ignore_index=True),
    }


def _describe(values: Floats, human: Floats) -> dict[str, float | str]:
    present = ~np.isnan(values)
    values, human = values[present], human[present]
    if not len(values):
        return {"missing": len(present), "pearson": np.nan, "mean": np.nan}
    low, high = values.min(), values.max()
    centred, rated = (values - values.mean()) * (high > low), human - human.mean()
    bins = np.minimum((values - low) / ((high - low) or 1) * HISTOGRAM_BINS, HISTOGRAM_BINS - 1).astype(
        np.intp
    )
    return {
        "missing": int((~present).sum()),
        "mean": values.mean(),
        "sd": float(np.sqrt(ratio(centred @ centred, len(values) - 1))),
        "min": low,
        "max": high,
        "histogram": " ".join(map(str, np.bincount(bins, minlength=HISTOGRAM_BINS))),
        "pearson": float(ratio(centred @ rated, np.sqrt((centred @ centred) * (rated @ rated)))),
    }


def _precision(correlations: Floats) -> Floats:
    """The inverse, in which a column that the others determine has a huge diagonal."""
    spread, axes = np.linalg.eigh(correlations)
    return (axes / np.maximum(spread, 1e-13)) @ axes.T


def description_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    tables = {"left_out": left_out_table(study), "distribution": distribution_table(study, board)}
    return Topic(tables if study.is_evaluation else tables | feature_tables(study))
