import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import scoremodels
from scoremodels.data.arrays import cells_from_arrays
from scoremodels.data.checks import leakage_warnings
from scoremodels.data.copies import find_copies
from scoremodels.data.load import load_cells
from scoremodels.data.simulate import simulate
from scoremodels.fitting.plan import make_plan
from scoremodels.options import Columns, Design
from scoremodels.study.bakeoff import digest_of

INNOCENT = {
    "two rounded": lambda random, n: random.normal(size=(n, 2)).round(2),
    "three normal": lambda random, n: random.normal(size=(n, 3)),
    "counts": lambda random, n: random.poisson(20, (n, 4)),
    "small counts": lambda random, n: random.poisson(2, (n, 8)),
    "binary": lambda random, n: random.integers(0, 2, (n, 12)),
    "one line": lambda random, n: random.normal(size=(n, 1)) * np.arange(1, 6),
    "one-hot": lambda random, n: np.c_[np.eye(30)[random.integers(0, 30, n)], random.normal(size=(n, 3))],
    "mostly zero": lambda random, n: random.lognormal(size=(n, 5)) * (random.random((n, 5)) < 0.3),
    "heavy tails": lambda random, n: random.standard_cauchy((n, 5)),
    "empty rows": lambda random, n: np.where(random.random((n, 1)) < 0.2, np.nan, random.normal(size=(n, 6))),
    "silent rows": lambda random, n: np.where(random.random((n, 1)) < 0.2, 0, random.normal(size=(n, 6))),
}
TABLE = simulate(600, 6)
BARE = TABLE.filter(regex="^f_|^score$").rename(columns=lambda name: name.removeprefix("f_"))
MEASURES = list(BARE.drop(columns="score"))


@pytest.fixture
def read(tmp_path):
    def run(table, systems=None, **columns):
        table.to_csv(tmp_path / "t.csv", index=False)
        return load_cells(tmp_path / "t.csv", Columns(score="score", **columns), systems).first

    return run


def is_never_parted(dataset, key):
    splits = make_plan(dataset, Design()).splits
    return not any(set(key[train]) & set(key[test]) for train, test in splits)


@pytest.mark.parametrize("name", ["speaker", "test_taker", "Candidate No", "anonStudentID", "Prüfling"])
@pytest.mark.parametrize("as_numbers", [False, True])
def test_people_are_grouped_unasked_and_are_no_feature(read, name, as_numbers):
    people = pd.factorize(TABLE["speaker"])[0] if as_numbers else TABLE["speaker"].to_numpy()
    dataset = read(BARE.assign(**{name: people}))
    assert (dataset.group_name, list(dataset.features)) == (name, MEASURES)
    assert is_never_parted(dataset, people)
    assert read(BARE.assign(**{name: people}), MEASURES[:1]).group_name == name


@pytest.mark.parametrize(
    "pattern", ["{speaker}-{prompt}", "exam_{speaker}_{prompt}", "{speaker}.{prompt}.wav"]
)
@pytest.mark.parametrize("named", [None, "id"])
def test_people_inside_ids_are_grouped(read, pattern, named):
    ids = [pattern.format(**row) for row in TABLE.to_dict("records")]
    dataset = read(BARE.assign(id=ids), id=named)
    assert len(set(dataset.groups)) == TABLE["speaker"].nunique()
    assert is_never_parted(dataset, TABLE["speaker"].to_numpy())
    assert read(BARE.assign(id=np.random.default_rng(0).permutation(ids)), id=named).groups is None


def test_other_columns_do_not_group(read):
    random = np.random.default_rng(0)
    others = BARE.assign(
        speaker_type=np.where(BARE["score"] > 2, "native", "learner"),
        student=random.integers(0, 2, 600),
        room=random.integers(0, 50, 600),
        words=(15 * BARE["score"] + random.normal(0, 10, 600)).round(),
        question=TABLE["speaker"],
    )
    assert read(others).groups is None
    assert "words" in read(others).features


def test_named_columns_are_used_as_asked(read):
    table = BARE.assign(speaker=TABLE["speaker"], half=np.arange(600) // 2, rater2=TABLE["rater2"])
    assert read(table, ignore=("speaker", "half")).groups is None
    assert read(table, group="half").group_name == "half"
    dataset = read(table, features=(*MEASURES, "rater2"))
    assert "rater2" in dataset.features
    assert "would flatter every model: rater2." in dataset.warnings[0]


def test_a_response_that_names_nobody_is_its_own_group(read):
    dataset = read(BARE.assign(speaker=TABLE["speaker"].where(TABLE.index >= 6)))
    assert len(set(dataset.groups)) == 99 + 6


def test_ids_and_ratings_are_not_guessed_to_be_features(read):
    random = np.random.default_rng(0)
    second = TABLE["rater2"]
    leaking = {
        "other": second,
        "second_mark": second * 25,
        "fluency_r3": second + 2,
        "Human 2": 20 * second + random.integers(0, 20, 600),
        "average": (TABLE["rater1"] + second) / 2,
        "percent": BARE["score"] * 25,
        "serial": np.arange(600),
        "Script No": random.integers(10_000, 99_999, 600),
        "test_date": 45_000.5 + np.arange(600) % 7,
    }
    sound = {
        "gpt_score": second,
        "asr_score": second + random.normal(size=600),
        "examiner_turns": random.poisson(5 * second),
        "errors": 5 - second,
    }
    assert list(read(BARE.assign(**leaking, **sound)).features) == [*MEASURES, *sound]
    with pytest.raises(scoremodels.InputError, match=r"no feature left.*human ratings.*other"):
        read(BARE[["score"]].assign(other=second))


def test_useless_features_are_named():
    features = TABLE.filter(regex="^f_")
    assert cells_from_arrays(features, TABLE["score"]).first.warnings == ()
    odd = cells_from_arrays(features.assign(flat=1e-5, copy=features.iloc[:, 0]), TABLE["score"]).first
    assert [each.split(": ")[1].split()[0] for each in odd.warnings] == ["flat.", "copy"]


@pytest.mark.parametrize("rows", [60, 300, 2000])
@pytest.mark.parametrize("kind", INNOCENT)
def test_chance_neighbours_are_not_copies(kind, rows):
    assert not len(find_copies(INNOCENT[kind](np.random.default_rng(rows), rows).astype(float)))


@pytest.mark.parametrize(
    ("width", "times", "noise", "counts"),
    [(2, 2, 0, False), (6, 30, 0, False), (12, 3, 0, True), (6, 5, 0.01, False), (200, 2, 0.05, False)],
)
def test_copies_stay_in_one_fold(width, times, noise, counts):
    random = np.random.default_rng(0)
    source = np.tile(np.arange(150), times)
    rows = random.poisson(3, (150, width)) if counts else random.normal(size=(150, width))
    features = rows[source] + random.normal(0, noise, (len(source), width))
    dataset = cells_from_arrays(features, random.integers(1, 5, 150)[source]).first
    assert len(set(dataset.groups)) == 150
    assert is_never_parted(dataset, source)


def test_a_few_noisy_copies_are_found_whatever_the_units_and_the_order():
    random = np.random.default_rng(0)
    features = random.normal(size=(5400, 12))
    features[5000:5100] = features[4000:4100] + random.normal(0, 0.01, (100, 12))
    order = random.permutation(5400)
    found = order[find_copies(features[order] * np.logspace(-5, 6, 12))]
    assert set(map(frozenset, found)) == {frozenset((row, row + 1000)) for row in range(4000, 4100)}


def test_copies_do_not_flatter_a_fit():
    once = TABLE[:200]
    twice = pd.concat([once, once], ignore_index=True)
    honest, copied = (
        scoremodels.fit(
            table.filter(like="f_"), table["score"], model="boosting", tune=False
        ).profile_.agreement
        for table in (once, twice)
    )
    assert copied.qwk == pytest.approx(honest.qwk, abs=0.1)
    assert copied.groups == 200


def test_groups_that_share_a_copy_are_joined_unless_none_could_be_parted(read):
    table = BARE.assign(speaker=TABLE["speaker"])
    again = table[:60].assign(speaker=table["speaker"][:60] + " again")
    assert len(set(read(pd.concat([table, again]), group="speaker").groups)) == 100
    shifted = table.assign(speaker=np.roll(table["speaker"], 1))
    with pytest.raises(scoremodels.InputError, match="Remove the copies"):
        read(pd.concat([table, shifted]), group="speaker")


def test_a_given_split_stands_with_a_warning(read):
    sides = np.arange(300), np.arange(300, 600)
    assert leakage_warnings(read(BARE.assign(speaker=TABLE["speaker"])), *sides) == []
    people = read(BARE.assign(speaker=np.arange(600) % 450))
    assert "'451' shares its 'speaker'" in leakage_warnings(people, *sides)[0]
    copied = read(pd.concat([BARE[:500], BARE[:100]]))
    assert "near-identical training row (100 of the 300" in leakage_warnings(copied, *sides)[0]


def test_a_bakeoff_that_an_earlier_release_let_leak_is_still_refitted(command):
    BARE.assign(rater2=TABLE["rater2"]).to_csv("t.csv", index=False)
    command("bakeoff t.csv --score score --models linear --rules round --folds 2 --jobs 1 --out o")
    record = json.loads(Path("o/run.json").read_text())
    record["data_digest"] = digest_of(load_cells("t.csv", Columns(score="score", stop_leaks=False)), Design())
    Path("o/run.json").write_text(json.dumps(record))
    with pytest.warns(UserWarning, match="Run the bake-off again"):
        command("fit --from o --out g.json")
    assert "rater2" in scoremodels.load("g.json").features


def test_the_asap_sample_holds_each_essay_five_times(shared):
    folder = shared / "reference/rsmtool/asap2"
    columns = Columns(score="score", id="ID")
    assert len(set(load_cells(folder / "train.csv", columns).first.groups)) == 100
    data = load_cells(folder / "train.csv", replace(columns, test=folder / "test.csv")).first
    assert "score2" not in data.features
    assert leakage_warnings(data, np.flatnonzero(~data.is_test), np.flatnonzero(data.is_test)) == []


@pytest.mark.parametrize(
    ("name", "score"),
    [("tables/words", "accuracy"), ("assessments/cefr", "rater1"), ("assessments/jle", "level")],
)
def test_real_tables_have_no_copies_and_lose_no_measure(shared, read, name, score):
    table = pd.read_csv(shared / f"{name}.csv")
    measures = table.filter(regex="^f_").rename(columns=lambda name: name.removeprefix("f_"))
    dataset = read(measures.assign(score=table[score]))
    assert (dataset.groups, list(dataset.features)) == (None, list(measures))
