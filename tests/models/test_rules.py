from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from scoremodels import InputError, KappaCuts, Mode, Quantizer, Rescale, Round, Scale, Scores

SCALE = Scale([1, 2, 2.5, 5])
cases = st.lists(st.tuples(st.integers(0, 6), st.sampled_from(SCALE.levels)), min_size=2, max_size=14).map(
    lambda rows: np.array(rows, dtype=float).T
)


def every_monotone_assignment(raw):
    distinct, position = np.unique(raw, return_inverse=True)
    return (
        np.array(levels)[position] for levels in combinations_with_replacement(SCALE.levels, len(distinct))
    )


def qwk(human, machine):
    chance = ((human[:, None] - machine) ** 2).mean()
    return 1 - ((human - machine) ** 2).mean() / chance if chance else 0


@settings(max_examples=150)
@given(cases, st.sampled_from([0, 0.5, 0.85, 1]))
def test_quantizer_equals_brute_force(case, exponent):
    raw, human = case
    weights = (human[:, None] == human).sum(axis=1) ** -float(exponent)
    ours = Quantizer(exponent).fit(raw, human, SCALE).predict(raw)
    best = min(weights @ np.abs(human - levels) for levels in every_monotone_assignment(raw))
    assert weights @ np.abs(human - ours) == pytest.approx(best, abs=1e-12)


@settings(max_examples=150)
@given(cases)
def test_kappa_cuts_equal_brute_force(case):
    raw, human = case
    ours = KappaCuts().fit(raw, human, SCALE).predict(raw)
    best = max(qwk(human, levels) for levels in every_monotone_assignment(raw))
    assert qwk(human, ours) == pytest.approx(best, abs=1e-12)


@given(cases, st.sampled_from([Round(), Rescale(), Quantizer("tune"), KappaCuts()]))
def test_levels_rise_with_the_raw_score_and_ignore_row_order(case, rule):
    raw, human = case
    new = np.linspace(-3.01, 9.01, 50)
    levels = rule.fit(raw, human, SCALE).predict(new)
    assert (np.diff(levels) >= 0).all()
    assert set(levels) <= set(SCALE.levels)
    if not isinstance(
        rule, Quantizer
    ):  # its weights round differently in another order, which can break a tie
        assert qwk(human, rule.predict(raw)) == pytest.approx(
            qwk(human, rule.fit(raw[::-1], human[::-1], SCALE).predict(raw))
        )


def test_tuning_takes_the_exponent_of_highest_training_kappa():
    rng = np.random.default_rng(0)
    human = rng.choice([1, 2, 3, 4], 400, p=[0.03, 0.07, 0.2, 0.7])
    raw = human + 1.5 * rng.standard_normal(400)
    kappas = {
        exponent: cohen_kappa_score(
            human, Quantizer(exponent).fit(raw, human, "1:4").predict(raw), weights="quadratic"
        )
        for exponent in (0, 0.25, 0.5, 0.7, 0.85, 1)
    }
    assert kappas[Quantizer("tune").fit(raw, human, "1:4").exponent_] == max(kappas.values()) > kappas[0]


def test_round_goes_half_up_and_stops_at_the_ends():
    assert Round().fit([1], [1], "1:4").predict([-7, 1.5, 2.5, 2.49, 9]).tolist() == [1, 2, 3, 2, 4]
    assert Round().fit([1], [1], "0:9:0.5").predict([6.25, 6.24, 6.75]).tolist() == [6.5, 6, 7]


def test_rescale_matches_the_raters_mean_and_sd():
    rng = np.random.default_rng(0)
    raw, human = rng.normal(40, 0.1, 200), rng.integers(1, 7, 200)
    expected = np.clip(np.floor((raw - raw.mean()) / raw.std() * human.std() + human.mean() + 0.5), 1, 6)
    assert (Rescale().fit(raw, human, "1:6").predict(raw) == expected).all()


def test_mode_needs_a_distribution():
    scores = Scores(np.array([2.0, 2.0]), np.array([[0.1, 0.2, 0.3, 0.4], [0.5, 0, 0.4, 0.1]]))
    assert Mode().fit(scores, [1, 5], SCALE).predict(scores).tolist() == [5, 1]
    with pytest.raises(InputError, match="distribution"):
        Mode().fit(Scores(scores.raw), [1, 5], SCALE)
