"""What a fitted scorer relies on: its weights if it is linear, and otherwise permutation importance."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import fdtrc, stdtrit
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV

from scoremodels.data.folds import group_numbers
from scoremodels.data.frames import named_frame, numeric_columns
from scoremodels.evaluation.agreement import Floats, pearson
from scoremodels.evaluation.significance import holm
from scoremodels.fitted import is_classifier
from scoremodels.grader import Grader
from scoremodels.grader.sample import Sample
from scoremodels.scorers.columns import standardise
from scoremodels.scorers.cumulative import CumulativeLink
from scoremodels.scorers.links import LINKS
from scoremodels.scorers.ranker import LinearRanker

Groups = NDArray[np.intp]

# Explaining runs for every model and fold, so each part has a ceiling on its cost.
MAX_INTERVAL_FEATURES = 500
MAX_ODDS_FEATURES = 50
MAX_ODDS_ROWS = 20_000
MAX_ODDS_CUTS = 4
MAX_PERMUTED_FEATURES = 40
MAX_PERMUTED_ROWS = 1000
_CELLS_PER_BATCH = 1_000_000


def explain(grader: Grader, sample: Sample, test: Sample) -> dict[str, pd.DataFrame]:
    """The tables `coefficients`, `proportional_odds` and `importance`, as far as they suit the scorer."""
    pipeline, random, human = grader.scorer_, np.random.default_rng(grader.seed), sample.human
    estimator, prepared = pipeline[-1], pipeline[:-1].transform(grader.read(sample.features))
    if not isinstance(estimator, CumulativeLink | LinearRegression | Ridge | RidgeCV):
        tables = {"importance": permutation_importance(grader, sample, test, random)}
        if (slopes := linear_weights(estimator, prepared)) is not None:
            tables["coefficients"] = pd.DataFrame(
                {
                    "feature": pipeline[:-1].get_feature_names_out(grader.feature_names_in_),
                    "coefficient": slopes * np.std(np.asarray(prepared, dtype=float), axis=0),
                    "coefficient_low": np.nan,
                    "coefficient_high": np.nan,
                    "shrunk": bool(getattr(estimator, "alpha", True)),
                }
            )
        return tables
    Z = np.asarray(prepared, dtype=float)
    names = pipeline[:-1].get_feature_names_out(grader.feature_names_in_)
    groups = group_numbers(sample.groups, len(Z))
    weights = None if sample.weights is None else sample.weights / sample.weights.mean()
    tables = {"coefficients": coefficients(estimator, Z, human, groups, weights).assign(feature=names)}
    if isinstance(estimator, CumulativeLink) and Z.shape[1] <= MAX_ODDS_FEATURES:
        rows = random.permutation(len(Z))[:MAX_ODDS_ROWS]
        odds = proportional_odds(estimator.link, Z[rows], human[rows], pd.factorize(groups[rows])[0])
        if len(odds):
            tables["proportional_odds"] = odds.assign(feature=names)
    return {name: table[["feature", *table.columns[:-1]]] for name, table in tables.items()}


def linear_weights(estimator: Any, prepared: Any) -> Floats | None:
    """The weight of each column in a scorer's weighted sum, or None if its score is no such sum."""
    is_numbers = np.ndim(prepared) == 2 and len(numeric_columns(named_frame(prepared))) == prepared.shape[1]
    if not is_numbers or pd.isna(prepared).any(axis=None):
        return None
    rows, width = prepared.shape
    if isinstance(estimator, LinearRanker):
        return estimator.coef_ * estimator.slope_  # in points of the scale
    if np.size(getattr(estimator, "coef_", ())) == width:
        return np.ravel(estimator.coef_)
    if is_classifier(estimator) or 2 * width > rows or width > MAX_INTERVAL_FEATURES:
        return None
    # A pipeline hides its weights behind its other steps, so they are read from its scores.
    some = prepared[: 10 * width + 100]
    Z, _, sd = standardise(np.asarray(some, dtype=float))
    raw = np.ravel(estimator.predict(some))
    slopes = np.linalg.lstsq(Z, raw - raw.mean())[0]
    is_linear = np.abs(raw - raw.mean() - Z @ slopes).max() < 1e-6 * raw.std()
    return slopes / sd if is_linear else None


def coefficients(
    estimator: Any, Z: Floats, human: Floats, groups: Groups, weights: Floats | None = None
) -> pd.DataFrame:
    """Each slope per SD of its feature, with a sandwich interval whose independent units are groups."""
    cumulative = isinstance(estimator, CumulativeLink)
    alpha = float(getattr(estimator, "alpha_", getattr(estimator, "alpha", 0)))
    (n, width), n_groups = Z.shape, int(groups.max()) + 1
    weights = np.ones(n) if weights is None else weights
    error = np.full(width, np.nan)
    if width <= min(MAX_INTERVAL_FEATURES, n - 2) and n_groups > 1:
        if cumulative:
            level = np.unique(human, return_inverse=True)[1]
            influence = _cumulative_influence(estimator, Z, level, groups, weights)
        else:
            centred = Z - np.average(Z, axis=0, weights=weights)
            bread = np.linalg.pinv((centred.T * weights) @ centred + alpha * np.eye(width), hermitian=True)
            influence = _group_sums(centred, weights * (human - estimator.predict(Z)), groups) @ bread
        correction = n_groups / (n_groups - 1) * (n - 1) / (n - width - 1)
        error = np.sqrt(correction * (influence**2).sum(axis=0))
    slope = np.ravel(estimator.coef_) * Z.std(axis=0)
    reach = stdtrit(n_groups - 1, 0.975) * error * Z.std(axis=0)
    table = pd.DataFrame(
        {"coefficient": slope, "coefficient_low": slope - reach, "coefficient_high": slope + reach}
    )
    if cumulative and estimator.link == "logit":
        table[["odds_ratio", "odds_ratio_low", "odds_ratio_high"]] = np.exp(table.to_numpy().clip(max=700))
    return table.assign(shrunk=bool(alpha or getattr(estimator, "separated_", False)))


def proportional_odds(link: str, Z: Floats, human: Floats, groups: Groups) -> pd.DataFrame:
    """Brant's check, by feature: do separate binary fits at several cuts of the scale share one slope?

    Cuts with too few responses on one side are passed over, and the Wald test respects groups.
    """
    levels, counts = np.unique(human, return_counts=True)
    below, n_groups = counts.cumsum()[:-1], int(groups.max()) + 1
    cuts = levels[:-1][np.minimum(below, len(human) - below) >= max(20, 5 * Z.shape[1])]
    cuts = cuts[np.linspace(0, len(cuts) - 1, min(len(cuts), MAX_ODDS_CUTS)).round().astype(int)]
    slopes, influences = [], []
    for cut in cuts:
        above = (human > cut).astype(np.intp)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a separable cut is passed over
            fit = CumulativeLink(link).fit(Z, above)
        if not fit.separated_:
            slopes.append(fit.coef_ * Z.std(axis=0))
            influences.append(_cumulative_influence(fit, Z, above, groups) * Z.std(axis=0))
    freedom = len(slopes) - 1
    if freedom < 1 or n_groups <= len(slopes):
        return pd.DataFrame()
    steps, shifts = np.diff(slopes, axis=0), np.diff(influences, axis=0)
    covariance = np.einsum("agf,bgf->fab", shifts, shifts) * n_groups / (n_groups - 1)
    wald = np.einsum("af,fab,bf->f", steps, np.linalg.pinv(covariance, hermitian=True), steps)
    p = fdtrc(
        freedom, n_groups - freedom, wald * (n_groups - freedom) / (freedom * (n_groups - 1))
    )  # Hotelling
    return pd.DataFrame(
        {
            "cuts": len(slopes),
            "lowest_slope": np.min(slopes, axis=0),
            "highest_slope": np.max(slopes, axis=0),
            "p": p,
            "p_holm": holm(p),
        }
    )


def permutation_importance(
    grader: Grader, sample: Sample, test: Sample, random: np.random.Generator
) -> pd.DataFrame:
    """How far the raw score's r falls on test rows when one feature is shuffled.

    Of many features, those that are not numbers are tried, and those that correlate most with the scores.
    """
    names = list(grader.features)
    if len(names) > MAX_PERMUTED_FEATURES:
        some = sample.take(random.permutation(len(sample))[:MAX_PERMUTED_ROWS])
        numbers = some.features[names].select_dtypes("number")
        strength = (
            numbers.fillna(numbers.mean()).corrwith(pd.Series(some.human, numbers.index)).abs().fillna(0)
        )
        names = list(strength.reindex(names, fill_value=1).nlargest(MAX_PERMUTED_FEATURES).index)
    test = test.take(random.permutation(len(test))[:MAX_PERMUTED_ROWS])
    table, rows = test.features[list(grader.features)], np.arange(len(test))
    shuffle = random.permutation(len(rows))

    def correlations(copies: pd.DataFrame) -> list[float]:
        raw = grader.predict_raw(copies).reshape(-1, len(rows))
        return [np.nan_to_num(pearson(test.human, part)) for part in raw]

    (intact,), shuffled = correlations(table), []
    per_batch = max(1, _CELLS_PER_BATCH // table.size)
    for start in range(0, len(names), per_batch):
        batch = names[start : start + per_batch]
        copies = table.take(np.tile(rows, len(batch))).reset_index(drop=True)
        for name in batch:
            source = np.concatenate([shuffle if other == name else rows for other in batch])
            copies[name] = table[name].array.take(source)
        shuffled += correlations(copies)
    return pd.DataFrame({"feature": names, "importance": intact - np.array(shuffled)})


def _cumulative_influence(
    fit: CumulativeLink, Z: Floats, level: NDArray[np.intp], groups: Groups, weights: Floats | float = 1
) -> Floats:
    """Groups by slopes: each group's gradient of the log-likelihood, times the inverse information."""
    link, cuts, n_groups = LINKS[fit.link], len(fit.thresholds_), int(groups.max()) + 1
    edges, latent = np.r_[-np.inf, fit.thresholds_, np.inf], Z @ fit.coef_
    upper, lower = edges[level + 1] - latent, edges[level] - latent
    # By symmetry, from whichever tail keeps the digits.
    chance = np.where(lower > 0, link.cdf(-lower) - link.cdf(-upper), link.cdf(upper) - link.cdf(lower))
    rise, fall = (
        weights * np.exp(link.log_density(edge)) / np.maximum(chance, 1e-300) for edge in (upper, lower)
    )
    cells, size = groups * (cuts + 2) + level, n_groups * (cuts + 2)
    by_edge = (np.bincount(cells + 1, rise, size) - np.bincount(cells, fall, size)).reshape(n_groups, -1)
    gradients = np.column_stack([by_edge[:, 1:-1], _group_sums(Z, fall - rise, groups)])
    return gradients @ fit.covariance_[:, cuts:]


def _group_sums(Z: Floats, weights: Floats, groups: Groups) -> Floats:
    return np.column_stack([np.bincount(groups, column * weights) for column in Z.T])
