import numpy as np
import pytest

from scoremodels.data.arrays import from_arrays
from scoremodels.data.checks import leakage_warnings
from scoremodels.data.load import load_dataset
from scoremodels.data.simulate import simulate
from scoremodels.data.twins import twin_share
from scoremodels.options import Columns

INNOCENT = {
    "three normal": lambda random, n: random.normal(size=(n, 3)),
    "counts": lambda random, n: random.poisson(20, (n, 4)),
    "binary": lambda random, n: random.integers(0, 2, (n, 12)),
    "one line": lambda random, n: random.normal(size=(n, 1)) * np.arange(1, 6),
    "one-hot": lambda random, n: np.c_[np.eye(30)[random.integers(0, 30, n)], random.normal(size=(n, 3))],
    "mostly zero": lambda random, n: random.lognormal(size=(n, 5)) * (random.random((n, 5)) < 0.3),
    "heavy tails": lambda random, n: random.standard_cauchy((n, 5)),
    "empty rows": lambda random, n: np.where(random.random((n, 1)) < 0.2, np.nan, random.normal(size=(n, 6))),
}


def at_random(rows):
    order = np.random.default_rng(0).permutation(rows)
    return order[rows // 5 :], order[: rows // 5]


def as_split(data):
    return np.flatnonzero(~data.is_test), np.flatnonzero(data.is_test)


def test_suspicious_features_are_named_and_others_are_not():
    frame = simulate(300)
    features = frame.filter(regex="^f_")
    assert from_arrays(features, frame["score"]).warnings == ()
    odd = features.assign(
        other=frame["rater2"],
        percent=frame["score"] * 25,
        serial=np.arange(300),
        speakerId=np.arange(300) // 6,
        test_date=45_000.5 + np.arange(300) % 7,
        flat=1e-5,
        copy=features["f_energy_db"],
    )
    ungrouped, *of_features = from_arrays(odd, frame["score"]).warnings
    assert "share a 'speakerId'" in ungrouped
    named = [warning.split(": ")[1].split(". ")[0] for warning in of_features]
    assert named == ["other, percent", "serial, speakerId, test_date", "flat", "copy (as f_energy_db)"]


def test_a_speaker_on_both_sides():
    data = from_arrays([1, 2, 3, 4], [1, 2, 1, 2], ["a", "a", "b", "b"])
    assert leakage_warnings(data, np.array([0, 1]), np.array([2, 3])) == []
    assert "share 1 value of 'group' (b)" in leakage_warnings(data, np.array([0, 1, 2]), np.array([3]))[0]


@pytest.mark.parametrize("rows", [60, 300, 2000])
@pytest.mark.parametrize("kind", INNOCENT)
def test_chance_neighbours_are_not_twins(kind, rows):
    assert (
        twin_share(INNOCENT[kind](np.random.default_rng(rows), rows).astype(float), *at_random(rows)) is None
    )


def test_a_few_noisy_copies_are_found_whatever_the_units():
    random = np.random.default_rng(0)
    features = random.normal(size=(5400, 12))
    features[5000:5040] = features[4000:4040] + random.normal(0, 0.01, (40, 12))
    twins = twin_share(features * np.logspace(-5, 6, 12), np.arange(5000), np.arange(5000, 5400))
    assert twins.share == pytest.approx(0.1, abs=0.02)
    assert twins.test_row - twins.train_row == 1000


def test_the_asap_sample_leaks_in_random_folds_but_not_across_its_own_split(shared):
    folder = shared / "reference/rsmtool/asap2"
    data = load_dataset(folder / "train.csv", Columns(score="score", id="ID", test=folder / "test.csv"))
    assert "human ratings, and would flatter every model: score2." in data.warnings[0]
    assert "near-identical" in leakage_warnings(data, *at_random(500))[0]
    assert leakage_warnings(data, *as_split(data)) == []


@pytest.mark.parametrize("name", ["utterances", "words"])
def test_real_tables_raise_no_warning(shared, name):
    columns = Columns(score="accuracy", id="id", group="speaker", split="split", scale="0:10")
    data = load_dataset(shared / f"tables/{name}.csv", columns)
    assert [*data.warnings, *leakage_warnings(data, *as_split(data))] == []
