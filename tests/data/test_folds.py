import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from scoremodels.data.folds import grouped_folds

speakers = st.lists(st.sampled_from([*"abcdefghij", "NA", "01", "1"]), min_size=2, max_size=80)
counts = st.integers(2, 12)


def folds(rows, groups, count, seed=0):
    return list(grouped_folds(rows, groups, count, np.random.default_rng(seed)))


@given(speakers, counts)
def test_every_row_is_held_out_once_and_trains_the_other_folds(groups, count):
    splits = folds(len(groups), groups, count)
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(len(groups)))
    for training, held in splits:
        assert len(training) and len(held)
        assert sorted([*training, *held]) == list(range(len(groups)))


@given(speakers.filter(lambda groups: len(set(groups)) > 1), counts)
def test_groups_stay_whole_and_folds_differ_by_at_most_the_largest(groups, count):
    splits, groups = folds(len(groups), groups, count), np.array(groups)
    assert len(splits) == min(count, len(set(groups)))
    assert all(set(groups[training]).isdisjoint(groups[held]) for training, held in splits)
    assert np.ptp([len(held) for _, held in splits]) <= np.unique(groups, return_counts=True)[1].max()


@given(st.integers(2, 80), counts, st.booleans())
def test_rows_stand_alone_without_groups_or_with_only_one(rows, count, one_group):
    sizes = [len(held) for _, held in folds(rows, ["a"] * rows if one_group else None, count)]
    assert len(sizes) == min(count, rows)
    assert np.ptp(sizes) <= 1


def test_the_seed_decides_and_the_names_of_groups_do_not():
    def held_out(groups, seed):
        return [held.tolist() for _, held in folds(60, groups, 5, seed)]

    groups = np.arange(60) // 3
    assert held_out(groups, 1) == held_out((99 - groups).astype(str), 1) != held_out(groups, 2)
