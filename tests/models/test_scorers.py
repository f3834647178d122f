import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from scoremodels import (
    CumulativeLink,
    GaussianExpectation,
    ListNet,
    PolynomialAdjustment,
    RankNet,
    RankSVM,
    check_scorer,
)

OURS = [CumulativeLink(), GaussianExpectation(), PolynomialAdjustment(), RankSVM(), ListNet(), RankNet()]


def sample(seed=0, rows=90):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 4)) * [1, 2, 0.5, 1] + 1
    return X, np.digitize(X @ [1, -0.3, 1, 0] + rng.standard_normal(rows), [0.5, 1.5, 2.5]) + 1.0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scorer", [*OURS, CumulativeLink("probit", 1), RankSVM("squared_hinge")], ids=repr)
def test_passes_scikit_learns_checks_and_ours(scorer):
    results = check_estimator(scorer, on_fail=None)
    assert len(results) > 40
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []
    assert check_scorer(scorer) == []


@pytest.mark.parametrize(("loss", "power"), [("hinge", 1), ("squared_hinge", 2)])
@pytest.mark.parametrize("alpha", [0.1, 10])
def test_ranksvm_reaches_the_objective_of_linear_svc_on_pairs(loss, power, alpha):
    X, y = sample()
    higher, lower = np.nonzero(y[:, None] > y)
    differences, signs = X[higher] - X[lower], np.resize([1, -1], len(higher))
    C = len(y) / (alpha * len(higher))
    oracle = LinearSVC(loss=loss, C=C, fit_intercept=False, tol=1e-10, max_iter=1_000_000, random_state=0)
    oracle.fit(differences * signs[:, None], signs)

    def objective(w):
        return w @ w / 2 + C * (np.maximum(1 - differences @ w, 0) ** power).sum()

    assert objective(RankSVM(loss, alpha).fit(X, y).coef_) == pytest.approx(
        objective(oracle.coef_[0]), rel=1e-5
    )


@given(
    st.lists(st.tuples(st.integers(-6, 6), st.integers(0, 3)), min_size=2, max_size=12),
    st.sampled_from(["hinge", "squared_hinge"]),
)
def test_prefix_sums_equal_explicit_pairs_with_ties(rows, loss):
    halves, human = np.array([*rows, (0, 0), (1, 1)], dtype=float).T
    ranker = RankSVM(loss)
    higher, lower = np.nonzero(human[:, None] > human)
    expected = ranker.judged_loss(higher, lower, np.ones(len(higher)))(halves / 2)
    for ours, theirs in zip(ranker.rating_loss(human)(halves / 2), expected, strict=True):
        assert_allclose(ours, theirs, atol=1e-12)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_ranksvm_sums_small_and_large_samples_alike(loss, monkeypatch):
    X, y = sample()
    weights = np.random.default_rng(0).random(len(y))
    small = RankSVM(loss).fit(X, y, weights).coef_
    monkeypatch.setattr("scoremodels.scorers.ranksvm._CELLS_AT_ONCE", 0)
    assert_allclose(RankSVM(loss).fit(X, y, weights).coef_, small, atol=1e-6)


@pytest.mark.parametrize("temperature", [1, 3])
def test_listnet_equals_poisson_regression(temperature):
    X, y = sample()
    oracle = sm.GLM(np.exp(y / temperature), sm.add_constant(X), sm.families.Poisson()).fit(tol=1e-12)
    assert_allclose(ListNet(temperature).fit(X, y).coef_, oracle.params[1:], atol=1e-6)


def test_ranknet_on_pairs_is_logistic_regression_with_a_tie_as_half_a_win():
    X, y = sample()
    a, b = np.random.default_rng(0).integers(len(y), size=(2, 400))
    outcome = np.sign(y[a] - y[b])
    won = (outcome + 1) / 2
    oracle = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-10)
    oracle.fit(np.tile(X[a] - X[b], (2, 1)), np.repeat([1, 0], len(a)), sample_weight=np.r_[won, 1 - won])
    few = np.where(np.arange(len(y)) < 15, y, np.nan)
    assert_allclose(
        RankNet(alpha=0).fit_pairs(X, np.c_[a, b, outcome], few).coef_, oracle.coef_[0], atol=1e-4
    )


@pytest.mark.parametrize("ranker", [RankSVM(), ListNet(), RankNet()], ids=repr)
def test_a_ranker_predicts_on_the_human_scale(ranker):
    X, y = sample()
    ranking = (X @ ranker.fit(X, y).coef_)[:, None]
    assert_allclose(ranker.predict(X), LinearRegression().fit(ranking, y).predict(ranking))
    assert_allclose(ranker.fit(X, np.full(len(X), 3)).predict(X), 3)


def test_gce_is_bayes_rule_over_gaussians():
    X, y = sample(rows=200)
    joint = np.column_stack(
        [
            (y == k).mean()
            * stats.multivariate_normal(X[y == k].mean(0), np.cov(X[y == k].T, bias=True)).pdf(X)
            for k in (1, 2, 3, 4)
        ]
    )
    ours = GaussianExpectation(pooling=0, shrinkage=0).fit(X, y).predict_proba(X)
    assert_allclose(ours, joint / joint.sum(axis=1, keepdims=True), atol=1e-7)


def test_lca_is_least_squares_twice():
    X, y = sample()
    u = LinearRegression().fit(X, y).predict(X)
    powers = u[:, None] ** np.arange(1, 5)
    assert_allclose(
        PolynomialAdjustment(3).fit(X, y).predict(X), powers @ np.linalg.lstsq(powers, y)[0], atol=1e-7
    )
