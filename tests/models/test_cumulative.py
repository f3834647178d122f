import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.exceptions import ConvergenceWarning

from scoremodels import CumulativeLink


def sample(seed, rows=300, columns=3):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    return X, np.digitize(X @ rng.uniform(-1, 1, columns) + rng.logistic(size=rows), [-1.5, 0, 1])


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("name", ["wine", "soup", "housing"])
def test_matches_r(shared, name, link):
    folder = shared / "reference" / "clm"
    case = json.loads((folder / "golden_clm.json").read_text())["datasets"][name]
    table, expected = pd.read_csv(folder / case["file"]), case[link]
    X = table[case["features"]]
    model = CumulativeLink(link).fit(X, table["score"])
    for ours, theirs in [
        (model.coef_, "coefficients"),
        (model.coef_se_, "coefficient_se"),
        (model.thresholds_, "thresholds"),
        (model.threshold_se_, "threshold_se"),
        (model.log_likelihood_, "log_likelihood"),
        (model.predict_proba(X[:5]), "fitted_probabilities_first5"),
    ]:
        assert_allclose(ours, expected[theirs], atol=1e-6, rtol=0, err_msg=theirs)


@pytest.mark.parametrize(("link", "cdf"), [("logit", stats.logistic.cdf), ("probit", stats.norm.cdf)])
def test_penalised_fit_minimises_the_stated_objective(link, cdf):
    X, y = sample(0, rows=80)
    X = X * [1, 5, 0.5] + 1

    def objective(point):
        edges, latent = np.r_[-np.inf, point[:3], np.inf], X @ point[3:]
        p = np.maximum(cdf(edges[y + 1] - latent) - cdf(edges[y] - latent), 1e-300)
        return -np.log(p).sum() + 7 * point[3:] @ point[3:] / 2

    best = optimize.minimize(objective, [-1, 0, 1, 0, 0, 0], method="SLSQP", tol=1e-12)
    model = CumulativeLink(link, alpha=7).fit(X, y)
    assert_allclose(np.r_[model.thresholds_, model.coef_], best.x, atol=1e-4)


@given(st.integers(0, 10_000))
def test_units_order_and_redundant_columns_change_nothing(seed):
    X, y = sample(seed)
    spoilt = np.c_[X * [1e-5, 1e6, 1] + [0, 0, 1e4], np.full(len(X), 0.1), X[:, 0], X[:, 0] - 2 * X[:, 2]]
    order = np.random.default_rng(seed).permutation(len(X))
    expected = CumulativeLink().fit(X, y).predict_proba(X)
    assert_allclose(CumulativeLink().fit(spoilt[order], y[order]).predict_proba(spoilt), expected, atol=1e-7)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_separable_levels_stay_finite_and_say_so(link):
    X, _ = sample(1, rows=100, columns=30)
    y = np.digitize(X[:, 0], [-1, 0, 1])
    with pytest.warns(ConvergenceWarning, match="separate"):
        model = CumulativeLink(link).fit(X, y)
    assert model.separated_
    assert np.abs(model.coef_).max() < 20
    assert (model.predict(X) == y).mean() > 0.9


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_a_start_from_thinned_rows_changes_no_result(link):
    """Weights of one take the solver's other path, from a cold start."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20_000, 3))
    y = np.digitize(X @ [1, -0.5, 0] + rng.logistic(size=len(X)), [-2, 0, 1])
    warm, cold = CumulativeLink(link).fit(X, y), CumulativeLink(link).fit(X, y, np.ones(len(X)))
    assert warm.n_iter_ < cold.n_iter_
    np.testing.assert_allclose(warm.coef_, cold.coef_, atol=1e-9)
    np.testing.assert_allclose(warm.coef_se_, cold.coef_se_, rtol=1e-5)
