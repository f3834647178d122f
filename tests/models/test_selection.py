import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import zscore
from sklearn.feature_selection import RFE
from sklearn.linear_model import LinearRegression

from scoremodels import QuantizedFeatures, TopFeatures


@given(st.integers(0, 10_000), st.integers(1, 9))
def test_elimination_equals_scikit_learns(seed, k):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((80, 9)) + 0.7 * rng.standard_normal((80, 1))
    y = X @ rng.standard_normal(9) + 3 * rng.standard_normal(80)
    expected = RFE(LinearRegression(), n_features_to_select=k).fit(zscore(X), y).get_support(indices=True)
    assert TopFeatures(k).fit(X * 10.0 ** np.arange(9), y).columns_.tolist() == expected.tolist()


def test_the_weaker_of_a_correlated_pair_goes():
    signal, other, noise = np.random.default_rng(0).standard_normal((3, 300))
    assert TopFeatures(3).fit(
        np.c_[-signal + 0.4 * noise, signal, other], signal + other
    ).columns_.tolist() == [1, 2]


def test_each_feature_takes_its_better_form_or_goes():
    rng = np.random.default_rng(0)
    y = rng.integers(1, 6, 600)
    line, skewed, noise = (
        y + 2 * rng.standard_normal(600),
        -np.exp(3 * y + rng.standard_normal(600)),
        rng.random(600),
    )
    step = QuantizedFeatures().fit(np.c_[y, skewed, noise, line], y)
    names = step.get_feature_names_out(["exact", "skewed", "noise", "line"]).tolist()
    assert [name.split()[0] for name in names] == ["exact", "skewed", "line"]
    assert names[1] == "skewed (reversed) (quantized)"
    chosen = step.transform(np.c_[y, skewed, noise, line])
    assert np.corrcoef(chosen[:, 1], y)[0, 1] > 0.9
    assert (chosen.min(axis=0) == 0).all()
    assert (chosen.max(axis=0) == 1).all()
