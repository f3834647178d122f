from itertools import combinations
from math import factorial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline

from scoremodels import Grader, Rescale, fit, load

FIXTURES = Path(__file__).parents[1] / "store" / "graders-v1"


@pytest.fixture(scope="module")
def rated(simulated):
    return simulated.filter(like="f_"), simulated["score"]


def parts(grader, X):
    table = grader.predict_table(X, explain=True)
    added = table[[f"by_{name}" for name in grader.features]]
    assert_allclose(table["base"] + added.sum(axis=1, skipna=False), table["raw"], atol=1e-9)
    return added.to_numpy()


def shapley_by_definition(predict, row, baseline):
    width, values = len(row), np.zeros(len(row))
    sets = [frozenset(each) for size in range(width + 1) for each in combinations(range(width), size)]
    mixtures = np.array([np.where([place in each for place in range(width)], row, baseline) for each in sets])
    worth = dict(zip(sets, predict(mixtures), strict=True))
    for each in sets:
        for place in set(range(width)) - each:
            share = factorial(len(each)) * factorial(width - len(each) - 1) / factorial(width)
            values[place] += share * (worth[each | {place}] - worth[each])
    return values


@pytest.mark.parametrize(
    "model",
    [
        "linear",
        "cart",
        HistGradientBoostingRegressor(max_iter=8, min_samples_leaf=5),
        RandomForestRegressor(3, random_state=0),
        RandomForestClassifier(3, max_depth=5, random_state=0),
    ],
    ids=lambda model: str(model)[:22],
)
def test_lines_and_trees_get_their_shapley_values(rated, model):
    X, y = rated
    grader = fit(X, y, model=model, tune=False)
    rows = X[35:39]  # one has an empty cell
    for row, ours in zip(rows.to_numpy(), parts(grader, rows), strict=True):
        assert_allclose(
            ours, shapley_by_definition(grader.predict_raw, row, X.median().to_numpy()), atol=1e-9
        )


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.stem)
def test_the_parts_add_up_for_every_form_of_version_1(path):
    parts(load(path), pd.read_csv(FIXTURES / "simulated-responses.csv"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "scorer",
    [
        "logit",
        "gce",
        "lca",
        "neural",
        make_pipeline(SimpleImputer(), PCA(3), RandomForestRegressor(3, random_state=0)),
        make_pipeline(SimpleImputer(), MLPRegressor(hidden_layer_sizes=(5, 3), max_iter=20, random_state=0)),
    ],
    ids=lambda scorer: str(scorer)[:6],
)
def test_a_lone_difference_gets_all_the_credit_even_far_out(rated, scorer):
    X, y = rated
    clamp = 3 if scorer == "lca" else None
    grader = Grader(scorer, Rescale(), tune=False, clamp=clamp).fit(X, y)
    parts(grader, X)
    for sds in (0.5, -40):
        lone = pd.DataFrame(X.median().to_numpy() + sds * np.diag(X.std()), columns=X.columns)
        change = grader.predict_raw(lone) - grader.predict_raw(X.median().to_frame().T)
        assert_allclose(parts(grader, lone), np.diag(change), atol=1e-9)


def test_features_that_cancel_each_keep_their_part(rated):
    X, y = rated
    grader = fit(X, y, model="logit", tune=False)
    steps = pd.DataFrame(X.median().to_numpy() + 1e-4 * np.eye(6), columns=X.columns)
    slopes = np.diag(parts(grader, steps)) / 1e-4
    row = X.median() + np.r_[0.1 / slopes[0], -0.1 / slopes[1], np.zeros(4)]
    assert_allclose(parts(grader, row.to_frame().T)[0, :2], [0.1, -0.1], rtol=0.01)
