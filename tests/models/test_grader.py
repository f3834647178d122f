import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from scoremodels import CumulativeLink, Grader, InputError, KappaCuts, Mode, Rescale, Round

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((240, 3)), columns=["rate", "pauses", "pitch"])
LEVEL = np.digitize(X @ [1, -0.5, 0] + 0.6 * RNG.standard_normal(240), [-0.7, 0.7])


def test_score_is_quadratic_weighted_kappa():
    grader = Grader(LinearRegression(), KappaCuts()).fit(X, LEVEL)
    assert grader.score(X, LEVEL) == pytest.approx(
        cohen_kappa_score(LEVEL, grader.predict(X), weights="quadratic")
    )
    assert not hasattr(grader, "predict_proba")
    assert not hasattr(grader, "predict_distribution")


def test_levels_count_by_value_and_unseen_ones_have_no_probability():
    values = np.array([1, 2.5, 5])
    grader = Grader(CumulativeLink(), Mode(), scale="1:5:0.5").fit(X, values[LEVEL])
    expected = CumulativeLink().fit(X, LEVEL).predict_proba(X)
    assert_allclose(grader.predict_distribution(X)[:, [0, 3, 8]], expected)
    assert_allclose(grader.predict_distribution(X).sum(axis=1), 1)
    assert_allclose(grader.predict_raw(X), expected @ values)
    assert (grader.predict(X) == values[expected.argmax(axis=1)]).all()


@pytest.mark.parametrize(
    ("labels", "scale"), [(["A2", "B1", "B2"], None), (["low", "mid", "high"], "low,mid,high")]
)
def test_labels_go_in_and_come_out(labels, scale):
    labels = np.array(labels)
    by_number = Grader(CumulativeLink(), KappaCuts()).fit(X, LEVEL)
    by_label = Grader(CumulativeLink(), KappaCuts(), scale).fit(X, labels[LEVEL])
    assert (by_label.predict(X) == labels[by_number.predict(X).astype(int)]).all()
    assert by_label.score(X, labels[LEVEL]) == pytest.approx(by_number.score(X, LEVEL))


def test_with_cv_the_rule_learns_from_out_of_fold_scores():
    tree, groups = DecisionTreeRegressor(random_state=0), np.arange(len(X)) // 8
    held_out = cross_val_predict(tree, X, LEVEL, groups=groups, cv=GroupKFold(4))
    grader = Grader(tree, Rescale(), cv=GroupKFold(4)).fit(X, LEVEL, groups)
    assert_allclose(grader.rule_.cut_points_, Rescale().fit(held_out, LEVEL, "0:2").cut_points_)


def test_works_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), Grader(Ridge(), Round()))
    assert GridSearchCV(pipeline, {"grader__scorer__alpha": [1e6, 1]}, cv=3).fit(X, LEVEL).best_index_ == 1


def test_columns_are_matched_by_name():
    grader = Grader(LinearRegression(), Round()).fit(X, LEVEL)
    assert (grader.predict_raw(X.iloc[:, ::-1].assign(extra=1)) == grader.predict_raw(X)).all()
    with pytest.raises(InputError, match="pauses"):
        grader.predict(X.drop(columns="pauses"))


@pytest.mark.parametrize(
    ("grader", "cause"),
    [
        (Grader(LinearRegression(), Mode()), "distribution"),
        (Grader("logit", Round()), "scorer must be an instance"),
        (Grader(Ridge(), Round), "rule must be an instance"),
        (Grader(FrozenEstimator(Ridge().fit(X, LEVEL)), KappaCuts(), cv=3), "frozen"),
        (Grader(Ridge(), Round(), scale="1:4"), "not on the scale"),
    ],
)
def test_refuses(grader, cause):
    with pytest.raises(InputError, match=cause):
        grader.fit(X, LEVEL)
