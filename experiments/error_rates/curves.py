"""Learning curves whose truth is known: many training samples of each size, scored on a whole pool."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from experiments.error_rates.populations import Corpus, Pool, corpus
from scoremodels.evaluation.agreement import Floats, Moments
from scoremodels.rules.rounding import Rescale
from scoremodels.scorers.cumulative import CumulativeLink

SIZES = (100, 200, 400, 800, 1500, 1600, 3000, 4000, 6000, 15_000)
SAMPLES = 20
# One that overfits few rows, one that is penalised, and one that learns slowly.
MODELS = ("linear", "logit", "tree")
# It fits to 100 fresh rows whatever the size, so its scores move and its curve is flat.
NEVER_LEARNS = "flat"


class Curve(NamedTuple):
    """By size, arrays of training samples by the pool's responses. A sample lies inside its larger ones."""

    pool: Pool
    raw: dict[int, Floats]
    scores: dict[int, Floats]
    truth: dict[int, float]  # the mean QWK of the samples


def curve(name: str, model: str, data: Path, work: Path) -> Curve:
    source, file = corpus(name, data), work / f"curve-{name}-{model}.npz"
    sizes = [size for size in SIZES if size <= len(source.train_human)]
    if not file.exists():
        fits = [[_fit(source, model, size, sample) for sample in range(SAMPLES)] for size in sizes]
        np.savez(file, fits=np.array(fits, dtype=np.float32))
    fitted = np.load(file)["fits"].astype(float)
    raw, scores = (dict(zip(sizes, fitted[:, :, part], strict=True)) for part in range(2))
    truth = {
        size: float(np.mean([Moments.of(source.pool.human, sample).qwk for sample in scores[size]]))
        for size in sizes
    }
    if model == NEVER_LEARNS:
        truth = dict.fromkeys(sizes, float(np.mean(list(truth.values()))))
    return Curve(source.pool, raw, scores, truth)


def _fit(source: Corpus, model: str, size: int, sample: int) -> tuple[Floats, Floats]:
    if model == NEVER_LEARNS:
        return _fit(source, "linear", SIZES[0], size + sample)
    rows = np.random.default_rng(sample).permutation(len(source.train_human))[:size]
    human, scaler = source.train_human[rows], StandardScaler().fit(source.train_features[rows])
    train, test = scaler.transform(source.train_features[rows]), scaler.transform(source.test_features)
    if model == "logit":
        levels, level_of = np.unique(human, return_inverse=True)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            logit = CumulativeLink(alpha=0.3 * train.shape[1]).fit(train, level_of)
        seen, raw = (logit.predict_proba(side) @ levels for side in (train, test))
    else:
        tree = DecisionTreeRegressor(min_samples_leaf=max(20, size // 50), random_state=0)
        scorer = (tree if model == "tree" else LinearRegression()).fit(train, human)
        seen, raw = scorer.predict(train), scorer.predict(test)
    return raw, Rescale().fit(seen, human, source.pool.scale).predict(raw)
