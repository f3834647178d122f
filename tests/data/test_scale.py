from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoremodels.data.scale import CEFR, Scale
from scoremodels.errors import InputError

hundredths = st.lists(st.integers(-2000, 2000), min_size=2, max_size=12, unique=True)
stepped = st.builds(
    lambda low, step, count: [low + step * position for position in range(count)],
    st.integers(-500, 500),
    st.sampled_from([1, 10, 25, 50, 100, 1000]),
    st.integers(2, 60),
)
numeric = (hundredths | stepped).map(lambda levels: Scale(level / 100 for level in levels))
labelled = st.lists(st.text("ABCé+", min_size=1, max_size=3), min_size=2, max_size=8, unique=True).map(Scale)


@given(numeric | labelled)
def test_a_scale_reads_back_from_its_text(scale):
    assert Scale.parse(str(scale)) == scale


@given(numeric | labelled)
def test_levels_survive_decoding_and_encoding(scale):
    assert tuple(scale.encode(scale.decode(scale.values))) == scale.levels
    assert tuple(scale.encode([f" {name.lower()}" for name in scale.names])) == scale.levels


@given(hundredths | stepped, st.lists(st.integers(-5000, 5000)))
def test_rounding_equals_exact_arithmetic_with_halves_up(levels, others):
    exact = sorted(Fraction(level, 100) for level in levels)
    halves = [(low + high) / 2 for low, high in pairwise(exact)]
    values = [*exact, *halves, *(Fraction(other, 200) for other in others)]
    expected = [float(min(exact, key=lambda level: (abs(level - value), -level))) for value in values]
    assert Scale(exact).round([float(value) for value in values]).tolist() == expected


@given(numeric, st.randoms())
def test_inference_ignores_order_repeats_and_gaps(scale, random):
    scores = [*scale.levels, *scale.levels, np.nan]
    random.shuffle(scores)
    assert Scale.infer(scores) == scale


@given(st.lists(st.sampled_from(CEFR), min_size=2, unique=True))
def test_cefr_labels_order_themselves(labels):
    assert Scale.infer([label.lower() for label in labels]).labels == tuple(sorted(labels))


def test_a_missing_score_never_becomes_a_level():
    np.testing.assert_array_equal(Scale.parse("1:4").round([np.nan, np.inf, 2.5]), [np.nan, 4, 3])
    assert Scale.parse("A1,B1").decode([np.nan, 2]).tolist() == [None, "B1"]
    with pytest.raises(InputError, match="position 1"):
        Scale.parse("1:4").encode([1, np.nan])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "5",
        "6:1",
        "1:1",
        "1:6:0",
        "1:6:2",
        "1:2:3:4",
        "a:b",
        "0:inf",
        "nan:3",
        "0:1e30",
        "0:1e9",
        "1,1.0",
        "a,A",
        "a,",
    ],
)
def test_bad_scales_are_refused(text):
    with pytest.raises(InputError, match="scale"):
        Scale.parse(text)
