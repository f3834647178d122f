"""Exact Shapley values of trees, against one baseline response (Lundberg et al. 2020, interventional).

A mixture takes some features from the response and the rest from the baseline. It reaches a leaf when it
takes from the response each feature on which the baseline would turn away (the *needed*), and from the
baseline each on which the response would (the *barred*). With a needed and b barred, each needed one gains
the share (a-1)! b! / (a+b)! of the leaf, and each barred one loses a! (b-1)! / (a+b)!.
"""

import numpy as np
from scipy.special import beta

from scoremodels.store.forms import Floats, Positions, Trees

# For each feature on the path so far: whether the baseline follows the path, and which responses do.
Path = dict[int, tuple[bool, np.ndarray]]


def tree_shapley(trees: Trees, X: Floats, baseline: Floats, feature_of: Positions, features: int) -> Floats:
    """Responses by features. The leaves hold scores, and `feature_of` gives each column's feature."""
    with np.errstate(over="ignore"):
        columns = np.ascontiguousarray(X.T, trees.precision)
        typical = baseline.astype(trees.precision)
    values = np.zeros((features, len(X)))
    waiting: list[tuple[int, Positions, Path]] = [(root, np.arange(len(X)), {}) for root in trees.roots]
    while waiting:
        node, rows, path = waiting.pop()
        if trees.left[node] < 0:
            _share_leaf(values, trees.value[node], rows, path)
            continue
        column, threshold = trees.feature[node], trees.threshold[node]
        feature = int(feature_of[column])
        go_left, baseline_left = columns[column, rows] <= threshold, typical[column] <= threshold
        baseline_came, came = path.get(feature, (True, np.True_))
        for child, is_left in ((trees.left[node], True), (trees.right[node], False)):
            baseline_follows = bool(baseline_came and baseline_left == is_left)
            follow = came & (go_left == is_left)
            longer = path | {feature: (baseline_follows, follow)}
            if baseline_follows:
                waiting.append((child, rows, longer))
            elif len(kept := np.flatnonzero(follow)):
                narrowed = {name: (follows, which[kept]) for name, (follows, which) in longer.items()}
                waiting.append((child, rows[kept], narrowed))
    return values.T / trees.divisor


def _share_leaf(values: Floats, leaf: float, rows: Positions, path: Path) -> None:
    needed = [feature for feature, (baseline_follows, _) in path.items() if not baseline_follows]
    barred = {feature: ~follow for feature, (baseline_follows, follow) in path.items() if baseline_follows}
    how_many = sum(barred.values(), np.zeros(len(rows), dtype=np.intp))
    counts = np.arange(len(barred) + 1)
    if needed:
        gain = (leaf * beta(len(needed), counts + 1))[how_many]
        for feature in needed:
            values[feature, rows] += gain
    loss = (leaf * beta(len(needed) + 1, np.maximum(counts, 1)))[how_many]
    for feature, is_barred in barred.items():
        values[feature, rows] -= loss * is_barred
