"""Warnings about data that can be fitted, but perhaps should not be."""

import re
from hashlib import blake2b

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.dataset import Dataset
from scoremodels.data.rows import Log
from scoremodels.data.twins import twin_share
from scoremodels.errors import counted, listing, option

_ID_WORDS = {"id", "index", "speaker", "candidate", "student", "subject", "participant", "spkitemid", "fold"}
# What statistical packages' users write for a missing value. Ratings also take the short codes.
_LONG_CODES = [
    sign * (10**digits - below) for sign in (1, -1) for digits in range(2, 8) for below in (1, 2, 3)
]
_FEATURE_CODES = [*_LONG_CODES, -9, -77, -88, -777, -888, 777, 888]
_SCORE_CODES = [*_FEATURE_CODES, *range(-8, 0), 9, 77, 88]
_DATE_WORDS = {"date", "timestamp"}
_RATING_WORDS = {"rater", "rating", "human", "judge", "annotator", "examiner"}


def far_off(scores: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Scores at either end that lie beyond a gap wider than the range of the rest."""
    levels, counts = np.unique(scores[np.isfinite(scores)], return_counts=True)
    if len(levels) < 3:
        return np.zeros(len(scores), dtype=bool)
    # The core is the middle 80% of the rows, and then every level within reach of it.
    low, high = np.searchsorted(counts.cumsum() / counts.sum(), [0.1, 0.9])
    step = np.quantile(np.diff(levels), 0.5, method="lower")
    while True:
        reach = max(levels[high] - levels[low], 5 * step)
        wider = (
            np.searchsorted(levels, levels[low] - reach),
            np.searchsorted(levels, levels[high] + reach, "right") - 1,
        )
        if wider == (low, high):
            return (scores < levels[low]) | (scores > levels[high])
        low, high = wider


def missing_codes(values: NDArray[np.float64], of_scores: bool = False) -> NDArray[np.bool_]:
    """Values such as -9 and 999 that stand apart from all the rest, however many rows have them."""
    codes = _SCORE_CODES if of_scores else _FEATURE_CODES
    none = np.zeros(len(values), dtype=bool)
    if not len(values) or (np.fmin.reduce(values) not in codes and np.fmax.reduce(values) not in codes):
        return none
    coded = np.isin(values, codes)
    rest = values[~coded & np.isfinite(values)]
    if not len(rest) or (low := rest.min()) == (high := rest.max()):
        return none
    while low - 1 in codes and (values == low - 1).any():  # as on a scale from -3 to 3
        low -= 1
    gap = np.maximum(low - values, values - high)
    return coded & (gap > 0) & ((gap >= high - low) | ((values < 0) & (low >= 0)))


def missing_code_warning(features: pd.DataFrame) -> str | None:
    """Name the features that seem to hold a code for a missing value."""
    found = []
    for name, values in zip(features.columns, features.to_numpy().T, strict=True):
        if (coded := missing_codes(values)).any():
            codes = listing(f"{code:.0f}" for code in np.unique(values[coded]))
            found.append(f"{name} ({codes} in {counted(coded.sum(), 'row')})")
    if not found:
        return None
    return (
        "Features that seem to hold a code for a missing value, taken here as a number: "
        f"{listing(found)}. If so, empty those cells."
    )


def off_step(scores: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The odd score among whole and half points, such as a slip of the finger or a row of averages."""
    odd = np.isfinite(scores) & (scores.round(9) % 0.5 != 0)
    return odd & (odd.sum() <= min(3, np.isfinite(scores).sum() / 10))


def check_features(dataset: Dataset, log: Log) -> None:
    """Count empty cells, and name the features that are useless or look like something else."""
    features = dataset.features
    empty = features.isna().to_numpy()
    if empty.any():
        log.notes.append(
            f"{counted(empty.sum(), 'empty feature cell')} in {counted(empty.any(axis=1).sum(), 'row')} "
            f"will be imputed from the training rows ({listing(features.columns[empty.any(axis=0)], 4)})."
        )
    if bare := int(empty.all(axis=1).sum()):
        log.notes.append(f"{counted(bare, 'row')} with no feature at all will be kept and scored.")
    if warning := missing_code_warning(features):
        log.warnings.append(warning)

    training = slice(None) if dataset.is_test is None else ~dataset.is_test
    human = dataset.human[training]
    constant, copies, ids, ratings = [], [], [], []
    first_with: dict[bytes, str] = {}
    for name, column in zip(features.columns, features.to_numpy().T, strict=True):
        values = column[training]
        given = np.isfinite(values)
        if not given.any() or np.ptp(values[given]) == 0:
            constant.append(name)
        elif (first := first_with.setdefault(blake2b(values.tobytes()).digest(), name)) != name:
            copies.append(f"{name} (as {first})")
        if _looks_like_id(name, values[given]):
            ids.append(name)
        elif _looks_like_rating(name, values[given], human[given], dataset):
            ratings.append(name)
    for names, fault, remedy in [
        (
            ratings,
            "look like human ratings, and would flatter every model",
            f"Use {option('raters')} or {option('ignore')}.",
        ),
        (ids, "look like ids or dates", f"Use {option('id')}, {option('group')} or {option('ignore')}."),
        (constant, "are constant or empty in the training rows", "They add nothing."),
        (copies, "repeat another", "They add nothing."),
    ]:
        if names:
            log.warnings.append(f"Features that {fault}: {listing(names, 20)}. {remedy}")


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _looks_like_id(name: str, values: NDArray[np.float64]) -> bool:
    if _DATE_WORDS.intersection(_words(name)):
        return True
    if not len(values) or (values != np.floor(values)).any():
        return False
    if _ID_WORDS.intersection(_words(name)[-1:]):
        return True
    distinct = np.unique(values)
    in_order = (np.diff(values) > 0).all()
    return len(distinct) == len(values) >= 20 and bool(in_order or np.median(np.diff(distinct)) == 1)


def _looks_like_rating(
    name: str, values: NDArray[np.float64], human: NDArray[np.float64], dataset: Dataset
) -> bool:
    if len(values) < 3 or np.ptp(values) == 0 or np.ptp(human) == 0:
        return False
    correlation = np.corrcoef(values / np.abs(values).max(), human)[0, 1]
    if abs(correlation) > 0.98 and len(values) >= 20:
        return True
    levels = dataset.scale.levels
    if values.min() < levels[0] - 1 or values.max() > levels[-1] + 1 or name.startswith("f_"):
        return False
    if _RATING_WORDS.intersection(_words(name)) or re.fullmatch(
        rf"{re.escape(dataset.score_name)}[_ .]?r?\d", name
    ):
        return True
    on_scale = np.isin(values, levels).mean() > 0.95
    return bool(on_scale and correlation > 0.3 and abs(values.mean() - human.mean()) < human.std())


def leakage_warnings(
    dataset: Dataset, train_rows: NDArray[np.intp], test_rows: NDArray[np.intp]
) -> list[str]:
    """Warn of a group, or of near-identical rows, on both sides of a split."""
    warnings = []
    groups = dataset.groups
    if groups is not None and (shared := sorted(set(groups[train_rows]) & set(groups[test_rows]))):
        warnings.append(
            f"Training and test rows share {counted(len(shared), 'value')} of "
            f"'{dataset.group_name or 'group'}' ({listing(shared, 5)}), which flatters every model. "
            f"Split by group, as {option('folds')} does."
        )
    if twins := twin_share(dataset.features.to_numpy(), train_rows, test_rows):
        warnings.append(
            f"At least {twins.share:.0%} of the test rows have a near-identical training row (such as "
            f"'{dataset.ids[twins.test_row]}' and '{dataset.ids[twins.train_row]}'), which flatters models "
            f"that can memorise. Remove the copies, or keep them together with {option('group')}."
        )
    return warnings
