"""What would flatter every model: a person or a copy in two folds, and ids or ratings among the features."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import fdtrc

from scoremodels.data.copies import find_copies
from scoremodels.data.dataset import Dataset
from scoremodels.data.roles import columns_with_roles
from scoremodels.data.rows import Log, categories, refuse_rounded
from scoremodels.data.table import Table
from scoremodels.errors import InputError, listing, option
from scoremodels.options import Columns

Floats = NDArray[np.float64]

COPIES = "set of copies"  # stands for the column's name, where copies alone make the groups
ID_PREFIX = "id prefix"  # the same, where people are found inside the ids

# Each pattern is matched against the words of a column's name.
_KEY = r"(id|uid|no|nr|num|number|name|code|key)"
_WHO = (
    r"(speaker|spkr?|talker|candidate|student|learner|pupil|examinee|participant|(test ?)?taker|testee"
    r"|respondent|writer|applicant|person)"
)
_PERSON = rf"{_WHO}|(.* )?({_WHO}|subj(ect)?|user|child|client) ?{_KEY}"
_TASK = r".*\b(prompt|task|item|question|topic|set|form|word|phone|sentence|passage|text|picture)\b.*"
_DATE = r".*\b(date|timestamp)\b.*"
_ID = rf"{_PERSON}|(.* )?(id|uid|no|nr|code|key|fold|subject|spkitemid)|index|row( num(ber)?)?"
_RATER = r".*\b(rater|rating|judge|annotator|grader|scorer|assessor|reviewer)\b.*"
# These also name measures, such as a question mark or a language model's score, so the values must fit too.
_HUMAN = r"(.* )?(human|examiner|teacher|expert|marker|mark)( (score|grade|band|level|[a-z]))?"
_SCORE = r"(.* )?(score|band|r|h)( [a-z])?"
_MACHINE = r".*\b(machine|auto(mated|matic)?|engine|model|predicted|asr|llm|(chat)?gpt)\b.*"

# A column of another name is taken for people if this many values explain this share of the scores' variance.
_FEWEST_PEOPLE, _LEAST_ALIKE = 20, 0.1
_LONG_TEXT = 100  # characters


def without_leaks(dataset: Dataset, tables: Sequence[Table], columns: Columns, log: Log) -> Dataset:
    dataset = _without_leaking_features(dataset, columns, log)
    pairs = find_copies(dataset.features.to_numpy())
    if columns.text:
        pairs = np.vstack([pairs, _same_texts(pd.concat([table.text(columns.text) for table in tables]))])
    dataset = with_people_grouped(dataset, tables, columns, log, pairs.max(axis=1))
    return _with_copies_grouped(dataset, pairs, log) if len(pairs) else dataset


def _same_texts(texts: pd.Series) -> NDArray[np.intp]:
    """Pairs of rows. Two people may well give the same short answer, so that is no copy."""
    codes, _ = pd.factorize(texts)
    first = np.unique(codes, return_index=True)[1][codes]
    again = np.flatnonzero((first != np.arange(len(texts))) & (texts.str.len().to_numpy(int) >= _LONG_TEXT))
    return np.column_stack([first[again], again])


def with_people_grouped(
    dataset: Dataset, tables: Sequence[Table], columns: Columns, log: Log, copies: Any = ()
) -> Dataset:
    """Without a named group, find the column that tells whose each response is, by its name or its values."""
    if dataset.groups is not None:
        return dataset
    first = tables[0]
    ignored = first.match(filter(first.selects, columns.ignore))
    taken = {*columns_with_roles(first, columns, list(columns.raters)), *ignored}
    names = [name for name in first.names if first.names.count(name) == 1 and all(name in t for t in tables)]

    @cache
    def people(name: str) -> NDArray[np.object_]:
        """A response that names nobody is a group of its own."""
        text = pd.concat([table.text(name) for table in tables], ignore_index=True)
        groups, is_empty = categories(text, Log()), (text == "").to_numpy(bool)
        return np.where(is_empty, "response " + _own_names(dataset), groups) if is_empty.any() else groups

    named = [name for name in names if names_a_person(name) and name not in (*ignored, dataset.id_name)]
    counts = {name: len(set(people(name))) for name in named}
    # One prompt's cell has each person once, but the cells are compared with each other.
    most = len(dataset) if columns.per_prompt else len(dataset) - 1
    name = min((name for name in named if 2 < counts[name] <= most), key=counts.__getitem__, default=None)
    if name is None and not named:
        used = () if _are_guessed(dataset, columns) else dataset.frame
        free = [name for name in names if name not in taken and name not in used]
        # Copies of a row share every value and their score, which would make any column look like people.
        once = ~np.isin(np.arange(len(first)), copies)
        table, human = first.keep(once), dataset.human[: len(first)][once]
        alike = {name: _share_explained(table, name, human) for name in free}
        name = max(
            (name for name in free if alike[name] >= _LEAST_ALIKE), key=alike.__getitem__, default=None
        )
        id_name = dataset.id_name or next((name for name in free if name.lower() == "id"), None)
        if name is None and id_name in names and id_name not in ignored:
            return _grouped_by_id_prefix(dataset, pd.Series(people(id_name)), np.flatnonzero(once), log)
    if name is None:
        return dataset
    refuse_rounded(first, name)
    log.notes.append(
        f"Responses that share a '{name}' are kept together in folds and intervals. "
        f"To group them otherwise, name a column in {option('group')}."
    )
    if (
        _are_guessed(dataset, columns)
        and name in dataset.features
        and (columns.text or dataset.features.shape[1] > 1)
    ):
        log.notes.append(f"'{name}' seems to name people, so it is not used as a feature.")
        dataset = replace(dataset, features=dataset.features.drop(columns=name))
    return replace(dataset, groups=people(name), group_name=name)


def _grouped_by_id_prefix(dataset: Dataset, ids: pd.Series, rows: NDArray[np.intp], log: Log) -> Dataset:
    """An id such as S01-3 may begin with its person. Only the scores of these `rows` are looked at."""
    for rest in (r"(?<=.)[\W_].*", r"(?<=.)[\W_][^\W_]*$"):
        prefixes = ids.str.replace(rest, "", regex=True).to_numpy(object)
        codes = pd.factorize(prefixes[rows])[0]
        if _could_be_people(codes) and _intraclass_correlation(dataset.human[rows], codes) >= _LEAST_ALIKE:
            log.notes.append(
                "Responses whose ids begin alike seem to be one person's, and are kept together in folds and "
                f"intervals. To group them otherwise, name a column in {option('group')}."
            )
            return replace(dataset, groups=prefixes, group_name=ID_PREFIX)
    return dataset


def _share_explained(table: Table, name: str, human: Floats) -> float:
    """How alike the scores of responses with the same value are, or 0 if the column cannot name people."""
    if _is_called(name, f"{_TASK}|{_DATE}|{_RATER}|{_HUMAN}"):
        return 0
    parsed = table.parse(name)
    numbers = parsed.values[np.isfinite(parsed.values)]
    if (numbers != np.floor(numbers)).any():
        return 0
    codes, values = pd.factorize(table.text(name))
    if not _could_be_people(codes):
        return 0
    # Similar values of a measure go with similar scores, so that trend is taken out first.
    bands = min(20, len(values) // 10) * pd.Series(parsed.values).rank(pct=True).fillna(0)
    trend = pd.Series(human).groupby(np.ceil(bands)).transform("mean").to_numpy()
    return _intraclass_correlation(human - trend, codes)


def _could_be_people(codes: NDArray[np.intp]) -> bool:
    """Whether there are enough different codes, and enough of them repeat."""
    return bool(_FEWEST_PEOPLE <= codes.max(initial=-1) + 1 <= len(codes) * 2 / 3)


def _intraclass_correlation(scores: Floats, group: NDArray[np.intp]) -> float:
    """ICC(1), or 0 if chance could give it."""
    sizes = np.bincount(group)
    means = np.bincount(group, scores) / sizes
    between = sizes @ (means - scores.mean()) ** 2 / (len(sizes) - 1)
    within = max(np.square(scores - means[group]).sum() / (len(scores) - len(sizes)), 1e-12)
    if fdtrc(len(sizes) - 1, len(scores) - len(sizes), between / within) > 1e-5:
        return 0
    return (between - within) / (between + (sizes.mean() - 1) * within)


def _with_copies_grouped(dataset: Dataset, pairs: NDArray[np.intp], log: Log) -> Dataset:
    """Put copies of a row in one group. Groups that share a copy become one, under the first name."""
    group, names = pd.factorize(_own_names(dataset) if dataset.groups is None else dataset.groups, sort=True)
    pairs = pairs[group[pairs[:, 0]] != group[pairs[:, 1]]]
    if not len(pairs):
        return dataset
    links = coo_array((np.ones(len(pairs)), tuple(group[pairs].T)), shape=(len(names), len(names)))
    count, joined = connected_components(links, directed=False)
    example = " and ".join(f"'{id}'" for id in min(map(sorted, dataset.ids[pairs])))
    found = f"{len(np.unique(pairs)):,} rows have an identical or near-identical row (such as {example})"
    if dataset.groups is None:
        log.notes.append(f"{found}. Copies are kept together in folds and intervals.")
    elif np.bincount(joined).max() > max(len(names) / 2, 2):
        raise InputError(
            f"In {dataset.source}, {found} under another '{dataset.group_name}', so most groups cannot be "
            "parted without flattering every model. Remove the copies."
        )
    else:
        log.notes.append(
            f"{found} under another '{dataset.group_name}'. Those groups are joined, which leaves {count:,}."
        )
    first_names = names[np.unique(joined, return_index=True)[1]]
    return replace(dataset, groups=first_names[joined[group]], group_name=dataset.group_name or COPIES)


def _without_leaking_features(dataset: Dataset, columns: Columns, log: Log) -> Dataset:
    """Drop ids and ratings from features that were guessed. Those that the user chose get a warning."""
    training = slice(None) if dataset.is_test is None else ~dataset.is_test
    human, ids, ratings = dataset.human[training], [], []
    for name, column in dataset.features.items():
        values = column.to_numpy()[training]
        given = np.isfinite(values)
        if _looks_like_id(name, values[given]):
            ids.append(name)
        elif _looks_like_rating(name, values[given], human[given], dataset):
            ratings.append(name)
    suspects = {"human ratings, and would flatter every model": ratings, "ids or dates": ids}
    found = [f"look like {kind}: {listing(names, 20)}." for kind, names in suspects.items() if names]
    if not _are_guessed(dataset, columns):
        log.warnings += [f"Features that {each} They are used as you asked." for each in found]
        return dataset
    lines = [f"Not used as features, since they {each}" for each in found]
    remedy = f"To use one all the same, name the features in {option('features')}."
    if found and not columns.text and len(ids) + len(ratings) == dataset.features.shape[1]:
        raise InputError(" ".join([f"{dataset.source} has no feature left.", *lines, remedy]))
    log.warnings += [f"{line} {remedy}" for line in lines]
    return replace(dataset, features=dataset.features.drop(columns=ids + ratings)) if found else dataset


def _own_names(dataset: Dataset) -> NDArray[np.object_]:
    """A name for each response alone. A training row and a test row may have the same id."""
    return np.where(pd.Index(dataset.ids).duplicated(), dataset.ids + " again", dataset.ids)


def _are_guessed(dataset: Dataset, columns: Columns) -> bool:
    """Whether the features are simply the numeric columns, neither named nor marked by their prefix."""
    return not columns.features and not str(next(iter(dataset.frame), "")).casefold().startswith("f_")


def names_a_person(name: str) -> bool:
    return _is_called(name, _PERSON)


def names_no_measure(name: str) -> bool:
    """Whether a column is plainly one of ids, dates or ratings, where there are no scores to judge it by."""
    is_machines = name.startswith("f_") or _is_called(name, _MACHINE)
    return not is_machines and _is_called(name, f"{_ID}|{_DATE}|{_RATER}|score|human")


def _is_called(name: str, pattern: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return re.fullmatch(pattern, " ".join(words).lower()) is not None


def _looks_like_id(name: str, values: Floats) -> bool:
    if _is_called(name, _DATE):
        return True
    if not len(values) or (values != np.floor(values)).any():
        return False
    if _is_called(name, _ID):
        return True
    distinct = np.unique(values)
    in_order = (np.diff(values) > 0).all()
    return len(distinct) == len(values) >= 20 and bool(in_order or np.median(np.diff(distinct)) == 1)


def _looks_like_rating(name: str, values: Floats, human: Floats, dataset: Dataset) -> bool:
    if len(values) < 3 or np.ptp(values) == 0 or np.ptp(human) == 0:
        return False
    correlation = np.corrcoef(values / np.abs(values).max(), human)[0, 1]
    if abs(correlation) > 0.98 and len(values) >= 20:
        return True
    if name.startswith("f_") or _is_called(name, _MACHINE):
        return False
    if _is_called(name, _RATER):
        return True
    levels, distinct = dataset.scale.values, len(np.unique(values))
    is_coarse = distinct <= min(2 * len(levels) + 10, len(values) / 2)
    is_percentage = np.isin(values, np.arange(101)).all()
    if _is_called(name, _HUMAN) and (is_coarse or is_percentage) and correlation > 0.3:
        return True
    if is_coarse and correlation > 0.3 and (_is_called(name, _SCORE) or name.startswith(dataset.score_name)):
        return True
    # Under any other name, it has the scores' levels, mean and spread, or is plainly a mean of ratings.
    if abs(values.mean() - human.mean()) > human.std() or not 0.5 < values.std() / human.std() < 2:
        return False
    is_mean = correlation > 0.8 and distinct <= min(6 * len(levels), len(values) / 3)
    return bool(is_mean or (correlation > 0.4 and np.isin(values, levels).mean() > 0.95))
