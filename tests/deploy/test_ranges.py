import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

from scoremodels import Scale, fit, load
from scoremodels.grader.ranges import learn_ranges

SCALE = Scale.parse("0:10")


def draw(rows, seed):
    """Errors are three times as large at the bottom of the scale as at the top."""
    random = np.random.default_rng(seed)
    raw = random.uniform(2, 9, rows)
    return raw, SCALE.round(raw), SCALE.round(raw + random.normal(0, np.interp(raw, [2, 9], [1.5, 0.5])))


def test_ranges_cover_new_responses_and_widen_with_the_errors():
    raw, score, human = draw(20_000, 1)
    low, high = learn_ranges(*draw(2000, 0), SCALE).around(raw, score, SCALE)
    covered = (low <= human) & (human <= high)
    assert 0.89 < covered.mean() < 0.95
    assert min(covered[raw < 4].mean(), covered[raw > 7].mean()) > 0.85
    assert (high - low)[raw < 4].mean() > 1.5 * (high - low)[raw > 7].mean()


def test_one_common_level_does_not_stand_for_all():
    random = np.random.default_rng(0)
    raw = 10 - random.exponential(0.4, 4000)
    human = np.where(random.random(4000) < (10 - raw) / 5, 5.0, 10.0)
    low, _ = learn_ranges(raw, np.full(4000, 10.0), human, SCALE).around(raw, np.full(4000, 10.0), SCALE)
    assert (human == 10).mean() > 0.91
    assert (low[raw < 8.5] == 5).all()
    assert (low[raw > 9.9] == 10).all()


@given(
    st.lists(
        st.tuples(st.floats(-5, 15).map(lambda x: round(x, 1)), st.integers(0, 10)), min_size=2, max_size=60
    )
)
def test_any_sample_is_covered_and_each_range_holds_its_score(rows):
    raw, human = np.array(rows, float).T
    score = SCALE.round(raw)
    low, high = learn_ranges(raw, score, human, SCALE).around(raw, score, SCALE)
    assert ((low <= score) & (score <= high)).all()
    assert ((low <= human) & (human <= high)).mean() >= 0.9


@pytest.mark.filterwarnings("ignore")
def test_a_model_that_recognises_speakers_is_not_believed(tmp_path):
    random = np.random.default_rng(0)
    speaker = np.repeat(np.arange(60), 8)
    X = random.normal(size=(60, 3))[speaker] + random.normal(0, 0.001, (480, 3))
    y = random.integers(1, 7, 60)[speaker]  # nothing to do with X
    fit(X, y, speaker, model=DecisionTreeRegressor()).save(tmp_path / "grader.json")
    grader = load(tmp_path / "grader.json")
    table = grader.predict_table(X)
    assert (table["high"] - table["low"]).mean() > 4
    assert grader.profile_.agreement.qwk < 0.3
