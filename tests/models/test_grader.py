import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from scoremodels import (
    CumulativeLink,
    Grader,
    InputError,
    KappaCuts,
    Mode,
    QuantizedFeatures,
    Quantizer,
    Rescale,
    Round,
    TopFeatures,
    fit,
    load,
    simulate,
)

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
    assert grader.predict_raw(X.iloc[:, ::-1].assign(extra=1)) == pytest.approx(
        grader.predict_raw(X), abs=1e-12
    )
    with pytest.raises(InputError, match="pauses"):
        grader.predict(X.drop(columns="pauses"))


@pytest.mark.parametrize(
    ("grader", "cause"),
    [
        (Grader(LinearRegression(), Mode()), "distribution"),
        (Grader(Ridge, Round()), "scorer must be an instance"),
        (Grader(Ridge(), Round), "rule must be an instance"),
        (Grader(FrozenEstimator(Ridge().fit(X, LEVEL)), KappaCuts(), cv=3), "frozen"),
        (Grader(Ridge(), Round(), scale="1:4"), "not on the scale"),
    ],
)
def test_refuses(grader, cause):
    with pytest.raises(InputError, match=cause):
        grader.fit(X, LEVEL)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("step", [TopFeatures(2), QuantizedFeatures()], ids=repr)
def test_selectors_pass_scikit_learns_checks(step):
    results = check_estimator(step, on_fail=None)
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []
    with pytest.raises(ValueError, match="same order"):
        step.fit(X, LEVEL).transform(X.iloc[:, ::-1])


def test_a_name_is_prepared_and_tuned_as_in_a_bakeoff_and_any_grader_saves(tmp_path):
    assert_allclose(
        Grader("ridge", "kappa").fit(X, LEVEL).predict_raw(X), fit(X, LEVEL, model="ridge").predict_raw(X)
    )
    grader = Grader(make_pipeline(StandardScaler(), CumulativeLink()), KappaCuts()).fit(X, LEVEL)
    grader.save(tmp_path / "grader.json")
    loaded = load(tmp_path / "grader.json")
    assert type(loaded) is Grader
    pd.testing.assert_frame_equal(loaded.predict_table(X), grader.predict_table(X))
    with pytest.raises(InputError, match="no empty cells"):
        loaded.predict(X.assign(rate=np.nan))


def test_an_ordered_categorical_keeps_its_order():
    labels = pd.Categorical.from_codes(LEVEL, ["low", "mid", "high"], ordered=True)
    model = CumulativeLink().fit(X, pd.Series(labels))
    assert model.classes_.tolist() == ["low", "mid", "high"]
    assert_allclose(model.coef_, CumulativeLink().fit(X, LEVEL).coef_)


@pytest.mark.parametrize("rule", [Rescale(), KappaCuts(), Quantizer("tune")], ids=repr)
def test_whole_weights_are_repeated_rows(rule):
    weights = np.random.default_rng(1).integers(0, 4, len(X))
    rows = np.repeat(np.arange(len(X)), weights)
    weighted = Grader(CumulativeLink(), rule).fit(X, LEVEL, sample_weight=weights)
    repeated = Grader(CumulativeLink(), rule).fit(X.iloc[rows], LEVEL[rows])
    assert_allclose(weighted.rule_.cut_points_, repeated.rule_.cut_points_)
    assert weighted.score(X, LEVEL, weights) == pytest.approx(repeated.score(X.iloc[rows], LEVEL[rows]))


def test_with_metadata_routing_groups_reach_the_inner_folds():
    groups, seen = np.arange(len(X)) // 8, []

    class Spy(Ridge):
        def fit(self, X, y):
            seen.append(np.bincount(groups[X.index]))
            return super().fit(X, y)

    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(Grader(Spy(), Rescale(), cv=3), {"scorer__alpha": [1]}, cv=GroupKFold(2))
        search.fit(X, LEVEL, groups=groups)
        pipeline = make_pipeline(StandardScaler(), Grader(Ridge(), Round())).fit(X, LEVEL)
        assert pipeline.score(X, LEVEL) > 0.5
    assert len(seen) == 12
    assert set(np.concatenate(seen)) == {0, 8}


@pytest.mark.filterwarnings("ignore")
def test_a_grader_passes_scikit_learns_checks():
    results = check_estimator(Grader(Ridge(), Round(), profile=False), on_fail=None)
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []


def test_a_rule_of_ones_own_need_not_give_levels():
    class Unrounded:
        def fit(self, scores, human, scale):
            return self

        def predict(self, scores):
            return scores.raw

    expected = LinearRegression().fit(X, LEVEL).predict(X)
    assert_allclose(Grader(LinearRegression(), Unrounded()).fit(X, LEVEL).predict(X), expected)


def test_tuning_takes_responses_that_name_no_group():
    table = simulate(1500, 3)
    speakers = table["speaker"].mask(table.index % 50 == 0)
    X, y = table.filter(like="f_"), table["score"]
    unnamed, named = (
        Grader("ridge", "round", profile=False).fit(X, y, groups)
        for groups in (speakers, speakers.fillna("nobody"))
    )
    assert unnamed.parameters_ == named.parameters_
