"""Fix every training sample and test set before any model runs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.dataset import Dataset
from scoremodels.data.folds import Split, group_numbers, grouped_folds
from scoremodels.data.order import in_id_order
from scoremodels.data.planned import testable
from scoremodels.errors import InputError, TooFewRows, counted, is_option, listing, option
from scoremodels.options import Design

DEFAULT_FOLDS = 5
FEWEST_TRAINING_ROWS = 10
# Pairs give only an order. With ten ratings to place it, the mean score can be out by more than half an SD.
FEWEST_ANCHORS = 30
MOST_TASKS = 100_000
MOST_PREDICTIONS = 150_000_000  # test rows, summed over tasks
MOST_DRAWN_ROWS = 500_000_000  # training rows, summed over samples

# Each use of the seed has a stream of its own.
_SHARE, _FOLDS, _SAMPLE = range(3)


class Draw(NamedTuple):
    """A training sample and its test rows. Every model gets the same ones."""

    size: int
    repeat: int
    fold: int
    train: NDArray[np.intp]
    test: NDArray[np.intp]


@dataclass(frozen=True)
class Plan:
    draws: list[Draw]
    splits: list[Split]  # of the first repeat
    description: str


def arranged(dataset: Dataset, design: Design) -> Dataset:
    """In the order that samples are drawn in. A splitter may go by position, so it gets the table's."""
    return dataset if design.keep_order or design.splitter else in_id_order(dataset)


def make_plan(dataset: Dataset, design: Design, fits_per_draw: int = 1) -> Plan:
    _check(dataset, design)
    rounds = _rounds_of(design.splitter, dataset) if design.splitter else []
    if len(rounds) > 1:
        design = replace(design, repeats=len(rounds))

    def splits_of(repeat: int) -> list[Split]:
        splits = rounds[repeat % len(rounds)] if rounds else _splits(dataset, design, repeat)
        return splits if dataset.not_random is None else _testing_on_random_rows(splits, dataset.not_random)

    splits = splits_of(0)
    pools = [len(train) for train, _ in splits]
    if min(pools) < FEWEST_TRAINING_ROWS:
        raise TooFewRows(
            f"Only {min(pools)} rows are left to train on. At least {FEWEST_TRAINING_ROWS} are needed."
        )
    everything = round(np.mean(pools))
    sizes = _sizes(design.sizes, min(pools), everything)
    # With one split, all the training rows are the same sample each time.
    repeats = {size: 1 if size == everything and len(splits) == 1 else design.repeats for size in sizes}
    tested = sum(len(test) for _, test in splits)
    _check_limits(repeats, len(splits), tested, fits_per_draw)

    draws = []
    for repeat in range(max(repeats.values())):
        for fold, (pool, test) in enumerate(splits_of(repeat) if len(splits) > 1 else splits):
            # Smaller samples lie inside larger ones, so that a learning curve shows what more rows add.
            order = np.random.default_rng([design.seed, _SAMPLE, repeat, fold]).permutation(pool)
            draws += [
                Draw(size, repeat, fold, pool if size == everything else np.sort(order[:size]), test)
                for size in sizes
                if repeat < repeats[size]
            ]
    if dataset.weights is not None:
        draws = [draw._replace(train=draw.train[dataset.weights[draw.train] > 0]) for draw in draws]
    draws.sort(key=lambda draw: draw[:3])
    return Plan(draws, splits, _describe(dataset, design, splits, repeats))


def _testing_on_random_rows(splits: list[Split], not_random: NDArray[np.bool_]) -> list[Split]:
    tested = np.isin(np.arange(len(not_random)), np.concatenate([test for _, test in splits]))
    kept = testable(tested, not_random)
    return [(train, test[kept[test]]) for train, test in splits if kept[test].any()]


def training_rows(dataset: Dataset, design: Design) -> NDArray[np.intp]:
    """The rows of a final fit: all that are not set aside for testing."""
    _check(dataset, design)
    if design.splitter and len(splits := _rounds_of(design.splitter, dataset)[0]) == 1:
        return splits[0][0]
    if dataset.is_test is None and design.test_share is None:
        return np.arange(len(dataset))
    return _splits(dataset, design, repeat=0)[0][0]


def _check(dataset: Dataset, design: Design) -> None:
    ways = [dataset.is_test is not None, design.test_share is not None, design.folds is not None]
    if sum(ways) > 1:
        names = [option(name) for name in ("split", "test", "test_share", "folds") if is_option(name)]
        raise InputError(
            f"The test rows are named in two ways. Give one of {listing(names)}, or none if some rows are "
            "planned for testing."
        )
    rated = (
        len(dataset) * (1 - (design.test_share or 0)) if dataset.is_test is None else (~dataset.is_test).sum()
    )
    if dataset.judgements and rated < FEWEST_ANCHORS:
        raise TooFewRows(
            f"Pairs give only an order, and {rated:.0f} rated training responses are too few to put it on "
            f"the scale. Have at least {FEWEST_ANCHORS} rated, and 100 or more if you can."
        )
    if not design.splitter and (design.folds or 0) > MOST_TASKS:
        raise InputError(
            f"{option('folds')} is {design.folds:,} and the limit is {MOST_TASKS:,} fits. Use fewer."
        )


def _splits(dataset: Dataset, design: Design, repeat: int) -> list[Split]:
    if dataset.is_test is not None:
        return [_sides(dataset.is_test)]
    unit = group_numbers(dataset.groups, len(dataset))
    units, kind = unit.max() + 1, "rows" if dataset.groups is None else "groups"
    if units < (design.folds or 2):
        raise TooFewRows(
            f"{design.folds or 2} parts cannot be made of {units} {kind}. "
            f"Check {option('folds')} and {option('group')}."
        )
    if design.test_share is not None:
        rng = np.random.default_rng([design.seed, _SHARE])
        return [_sides(_stratified_share(unit, dataset.human, design.test_share, rng))]
    count = min(design.folds or DEFAULT_FOLDS, units)
    if count * len(dataset) > MOST_DRAWN_ROWS:
        raise InputError(
            f"{count:,} folds of {len(dataset):,} rows pass the limit on rows drawn. Use fewer folds."
        )
    return list(
        grouped_folds(len(dataset), unit, count, np.random.default_rng([design.seed, _FOLDS, repeat]))
    )


def _rounds_of(splitter: Any, dataset: Dataset) -> list[list[Split]]:
    """A splitter's folds, in rounds that each test the same responses once."""
    levels = dataset.scale.nearest(dataset.human)
    rounds: list[list[Split]] = []
    tested = np.ones(len(dataset), dtype=bool)
    try:
        splits = list(
            islice(splitter.split(dataset.frame, levels, _as_given(dataset.groups)), MOST_TASKS + 1)
        )
    except ValueError as error:
        raise InputError(f"{type(splitter).__name__} cannot split these responses: {error}") from None
    for train, test in splits:
        if tested[test].any():
            rounds.append([])
            tested[:] = False
        rounds[-1].append((np.sort(train), np.sort(test)))
        tested[test] = True
    first, *others = (np.sort(np.concatenate([test for _, test in folds])) for folds in rounds)
    if not all(np.array_equal(first, other) for other in others):
        raise InputError(
            f"{type(splitter).__name__} tests some responses more often than others. "
            "Use a K-fold splitter, repeated or not, or one with a single split."
        )
    return rounds


def _as_given(groups: NDArray[np.object_] | None) -> NDArray[Any] | None:
    """Groups are kept as text, and a splitter deals numbers in another order."""
    if groups is not None and all(re.fullmatch(r"0|[1-9]\d{0,17}", group) for group in pd.unique(groups)):
        return groups.astype(np.int64)
    return groups


def _sides(is_test: NDArray[np.bool_]) -> Split:
    if is_test.all() or not is_test.any():
        side = "train" if is_test.all() else "test"
        raise TooFewRows(f"The split leaves no rows to {side} on. Change it, or the share.")
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _stratified_share(
    unit: NDArray[np.intp], human: NDArray[np.float64], share: float, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Whole groups, at even steps along the order of their mean scores. No level is too rare for that."""
    means = np.bincount(unit, human) / np.bincount(unit)
    order = np.lexsort((rng.random(len(means)), means))
    count = min(max(round(share * len(means)), 1), len(means) - 1)
    return np.isin(unit, order[((np.arange(count) + rng.random()) * len(means) / count).astype(int)])


def _sizes(given: str | int | Iterable[int | str] | None, smallest_pool: int, everything: int) -> list[int]:
    entries = given.split(",") if isinstance(given, str) else np.atleast_1d(np.array(given, dtype=object))
    sizes = set()
    for entry in ["all"] if given is None or not len(entries) else entries:
        text = str(entry).strip().casefold()
        if text in ("all", str(everything)):
            sizes.add(everything)
        elif text.isdecimal() and FEWEST_TRAINING_ROWS <= int(text) <= smallest_pool:
            sizes.add(int(text))
        else:
            raise InputError(
                f"Cannot train on '{entry}' rows. In {option('sizes')} give whole numbers from "
                f"{FEWEST_TRAINING_ROWS} to {smallest_pool}, the training rows that there are, or 'all'."
            )
    return sorted(sizes)


def _check_limits(repeats: dict[int, int], folds: int, tested: int, fits_per_draw: int) -> None:
    rounds = sum(repeats.values())
    for what, amount, limit in (
        ("fits", rounds * folds * fits_per_draw, MOST_TASKS),
        ("predictions", rounds * tested * fits_per_draw, MOST_PREDICTIONS),
        ("rows drawn", sum(size * count * folds for size, count in repeats.items()), MOST_DRAWN_ROWS),
    ):
        if amount > limit:
            raise InputError(
                f"The study needs {amount:,} {what} and the limit is {limit:,}. "
                "Use fewer repeats, sizes, folds, selections or models."
            )


def _describe(dataset: Dataset, design: Design, splits: list[Split], repeats: dict[int, int]) -> str:
    whole = f", each {dataset.group_name or 'group'} kept together" if dataset.groups is not None else ""
    train, test = map(len, splits[0])
    if dataset.is_test is not None:
        text = f"A given split: {train:,} training and {test:,} test responses"
    elif design.splitter:
        text = f"Your splitter: {counted(len(splits), 'split')} of {len(dataset):,} responses"
    elif design.test_share is not None:
        text = f"A split stratified by score{whole}: {train:,} training and {test:,} test responses"
    else:
        text = f"{len(splits)} folds of {len(dataset):,} responses{whole}"
    if max(repeats.values()) > 1:
        text += f"; {design.repeats} random samples at each size"
        text += " but the largest, which is all the training rows" if min(repeats.values()) == 1 else ""
    elif design.repeats > 1:
        text += "; one fit, since every repeat would train on the same rows"
    return f"{text}."
