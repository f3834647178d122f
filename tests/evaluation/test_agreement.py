import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics

from scoremodels import InputError, Scale, quadratic_weighted_kappa
from scoremodels.evaluation.agreement import Moments, error_terms, kappa, pearson
from scoremodels.evaluation.detection import det_curve, detection_terms, error_rates, figure_of_merit

pairs = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=3, max_size=40).map(
    lambda rows: np.array(rows, dtype=float).T
)


@given(pairs)
def test_metrics_equal_scikit_learns(scores):
    human, machine = scores
    assume(np.ptp(human) and np.ptp(machine))
    moments, levels = Moments.of(human, machine), range(6)
    weighted = metrics.cohen_kappa_score(human, machine, labels=levels, weights="quadratic")
    assert quadratic_weighted_kappa(human, machine) == pytest.approx(weighted)
    assert kappa(human, machine, Scale(levels)) == pytest.approx(metrics.cohen_kappa_score(human, machine))
    assert moments.pearson == pytest.approx(np.corrcoef(human, machine)[0, 1])
    assert moments.r2 == pytest.approx(metrics.r2_score(human, machine))
    assert moments.smd == pytest.approx((machine - human).mean() / human.std(ddof=1))


@given(pairs, st.sampled_from([1e-5, 0.5, 1e6]), st.sampled_from([0, 1e3]))
def test_qwk_ignores_the_scales_unit_and_origin(scores, unit, origin):
    assume(np.ptp(scores[0]))
    moved = (scores + origin) * unit
    assert quadratic_weighted_kappa(*moved) == pytest.approx(quadratic_weighted_kappa(*scores), abs=1e-9)


def test_levels_count_by_value_not_by_position():
    human, machine = np.array([1, 2, 5, 5, 2, 1]), np.array([2, 2, 2, 5, 1, 1])
    chance = ((human[:, None] - machine) ** 2).mean()
    assert quadratic_weighted_kappa(human, machine) == pytest.approx(
        1 - ((human - machine) ** 2).mean() / chance
    )


def test_labels_count_in_their_order():
    by_number = quadratic_weighted_kappa([1, 2, 3, 3], [1, 3, 3, 2])
    assert quadratic_weighted_kappa(["A1", "A2", "B1", "B1"], ["A1", "B1", "B1", "A2"]) == by_number
    order = ["low", "mid", "high"]
    human = pd.Categorical(["low", "mid", "high", "high"], order, ordered=True)
    assert quadratic_weighted_kappa(human, ["low", "high", "high", "mid"]) == by_number


def test_a_constant_has_no_correlation_and_zero_kappa():
    human, constant = [1.0, 2, 3], [0.1 + 0.2, 0.3, 0.3]
    assert np.isnan(pearson(human, constant))
    assert quadratic_weighted_kappa(human, constant) == 0


@pytest.mark.parametrize("machine", [[1, 2], [1, np.nan, 3], [1, np.inf, 3]])
def test_unusable_scores_are_refused(machine):
    with pytest.raises(InputError):
        quadratic_weighted_kappa([1, 2, 3], machine)


def test_adjacent_is_one_step_of_the_scale():
    exact, adjacent, _ = error_terms(np.full(3, 0.3), np.array([0.1 + 0.2, 0.4, 0.5]), Scale.parse("0:1:0.1"))
    assert (exact.tolist(), adjacent.tolist()) == ([1, 0, 0], [1, 1, 0])


@given(pairs)
def test_det_curve_equals_counting_at_each_cut(scores):
    human, raw = scores
    wrong = human < 3
    assume(wrong.any() and not wrong.all())
    for cut, p_miss, p_fa in zip(*det_curve(human, raw, 3), strict=True):
        assert (p_miss, p_fa) == pytest.approx(((raw[wrong] > cut).mean(), (raw[~wrong] <= cut).mean()))


def test_the_threshold_itself_counts_as_correct():
    terms = detection_terms(np.array([1, 2, 3, 3, 3, 4.0]), np.array([2, 3, 3, 2, 4, 4.0]), 3)
    p_miss, p_fa = error_rates(np.sum(terms, axis=1))
    assert (p_miss, p_fa, figure_of_merit(p_miss, p_fa, 0.8)) == pytest.approx((0.5, 0.25, 0.45))
