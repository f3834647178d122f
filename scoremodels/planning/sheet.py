"""From a table of responses to a sheet for the raters."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from scoremodels.data.arrays import table_of
from scoremodels.data.frames import as_pandas
from scoremodels.data.leaks import names_a_person, names_no_measure
from scoremodels.data.planned import (
    COUNT,
    HUMAN,
    PURPOSE,
    TESTING,
    TRAINING,
    WEIGHT,
    Sampling,
    planning_columns,
    with_sheets,
)
from scoremodels.data.reader import stacked
from scoremodels.data.roles import possible_features
from scoremodels.data.rows import Log, categories, read_ids, read_keys, where
from scoremodels.data.scores import ALL_CEFR
from scoremodels.data.table import Table
from scoremodels.data.texts import measures_of, read_texts
from scoremodels.deploy.batch import inputs_of
from scoremodels.errors import InputError, counted, listing, option
from scoremodels.evaluation.agreement import Floats, z_scores
from scoremodels.evaluation.parts import Codes
from scoremodels.grader.saved import whole_test_of
from scoremodels.grader.whole_test import AnyGrader, WholeTestGrader
from scoremodels.options import Columns, check_whole
from scoremodels.planning.testing import choose_for_testing, foresee, lined_up, sway
from scoremodels.planning.training import Candidates, choose_for_training, standardised

# One rating in this many is a second one.
_SECOND_EVERY = 20
# Responses to train on are chosen among about this many, so that a large table is never held whole.
_CANDIDATES, _CANDIDATES_A_PICK, _MOST_CANDIDATES = 10_000, 20, 60_000
_CANDIDATES_A_STRATUM = 20

Chunks = Callable[[], Iterable[Table]]


class Plan(NamedTuple):
    sheet: pd.DataFrame  # indexed by each response's position in its table
    summary: str
    log: Log


def plan(
    X: Any,
    budget: int,
    *,
    grader: AnyGrader | str | Path | None = None,
    groups: Any = None,
    y: Any = None,
    prompts: Any = None,
    subgroups: Any = None,
    text: Any = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Choose the responses that humans should rate: to train a grader on, or to test one.

    Parameters
    ----------
    X : DataFrame or array
        The responses' features. A frame may also have the columns of earlier plans, with `human` filled in.
    budget : int
        How many ratings to spend. One in twenty is a second rating.
    grader : Grader, WholeTestGrader or path, optional
        Draw a probability sample that tests this grader. Without one, choose responses to train on.
    groups, prompts, subgroups : arrays or column names, optional
        Each response's speaker, prompt and subgroups, to spread the ratings over.
    text : array or column name, optional
        Essays or transcripts, whose measures join the features.
    y : array or column name, optional
        The ratings so far, NaN for the other responses.
    seed : int
        The seed of all that is random.

    Returns
    -------
    DataFrame
        `ratings`, `planned_for`, `sampling_weight` and an empty `human`, indexed as the chosen rows are in X.

    Examples
    --------
    >>> table = scoremodels.simulate(600, 6)
    >>> sheet = scoremodels.plan(table.filter(like="f_"), 60, groups=table["speaker"])
    >>> rated = table.loc[sheet.index]
    >>> int(sheet["ratings"].sum())
    60
    """
    test, X = None if grader is None else whole_test_of(grader), as_pandas(X)
    if test and np.shape(X)[1:] == (len(test.features),) and not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(X, columns=list(test.features))
    given = {"y": y, "group": groups, "prompt": prompts, "subgroups": subgroups, "text": text}
    named = {
        role: [value] if isinstance(value, str) else value
        for role, value in given.items()
        if _is_names(value, X)
    }
    arrays = {role: value for role, value in given.items() if role not in named and value is not None}
    table, found = table_of({"X": X, **arrays})
    one = {role: names[0] for role, names in (found | named).items()}
    columns = Columns(
        score=one.get("y"),
        id=one["id"],
        group=one.get("group"),
        prompt=one.get("prompt"),
        text=one.get("text"),
        subgroups=tuple((found | named).get("subgroups", ())),
    )
    sheet, _, log = plan_table(lambda: [table], columns, [], budget, test, seed)
    for warning in log.warnings:
        warnings.warn(warning, stacklevel=2)
    index = X.index[sheet.index] if isinstance(X, pd.DataFrame | pd.Series) else sheet.index
    return sheet.drop(columns="id").set_axis(index)


def _is_names(value: Any, X: Any) -> bool:
    labels = set(getattr(X, "columns", ()))
    is_list = isinstance(value, list | tuple) and len(value) > 0
    return isinstance(value, str) or (
        is_list and all(isinstance(name, str) and name in labels for name in value)
    )


def plan_table(
    chunks: Chunks,
    columns: Columns,
    sheets: Sequence[Table],
    budget: int,
    grader: WholeTestGrader | None,
    seed: int,
) -> Plan:
    """The table is read twice: once for who is who, and once for the features."""
    if isinstance(budget, bool) or not isinstance(budget, Integral) or budget < 1:
        raise InputError(f"{option('budget')} is {budget}. Give a whole number of ratings, 1 or more.")
    check_whole("seed", seed, 0)
    log, random = Log(), np.random.default_rng(seed)
    first = next(iter(chunks()))
    columns = _with_usual_roles(first, columns, grader, log)
    if grader and sheets and len(grader.traits) > 1:
        columns = replace(columns, score=columns.score or grader.traits[0])
    pool = _Pool.read(chunks, columns, sheets, seed, log)
    if grader is None:
        rows, weights = (
            _for_training(pool, chunks, _feature_reader(first, columns), budget, random, log),
            np.nan,
        )
    else:
        rows, weights = _for_testing(pool, chunks, grader, budget, random, log)

    ratings = np.ones(len(rows), dtype=int)
    ratings[random.permutation(len(rows))[: min(budget - len(rows), budget // _SECOND_EVERY)]] = 2
    if budget > len(rows) and ratings.sum() < budget:
        log.warnings.append(
            f"Only {counted(len(rows), 'response')} can be chosen, so the sheet has them all and spends "
            f"{ratings.sum():,} of the {budget:,} ratings."
        )
    purpose = TRAINING if grader is None else TESTING
    sheet = {"id": pool.ids[rows], COUNT: ratings, PURPOSE: purpose, WEIGHT: weights, HUMAN: np.nan}
    summary = f"Chose {len(rows):,} of {counted((~pool.rated).sum(), 'unrated response')} for {purpose}"
    if pool.groups is not None:
        summary += (
            f", from {len(set(pool.groups[rows])):,} of the {pool.groups.max() + 1:,} in '{columns.group}'"
        )
    return Plan(pd.DataFrame(sheet, pool.positions[rows]), summary, log)


def _count(budget: int, available: int) -> int:
    return available if budget >= available else budget - budget // _SECOND_EVERY


def _with_usual_roles(table: Table, columns: Columns, grader: WholeTestGrader | None, log: Log) -> Columns:
    """The columns that need no naming: those of the grader's training, or those with the usual names."""

    def usual(*names: str | None) -> str | None:
        return next((table.find(name) for name in names if name and name in table), None)

    group = usual(*(grader.group_names if grader else ()), *filter(names_a_person, table.names))
    columns = replace(
        columns,
        id=columns.id or usual(grader.id_name if grader else None, "id"),
        group=columns.group or group,
        prompt=columns.prompt or usual(grader.prompt_name if grader else None),
    )
    if not columns.id:
        log.warnings.append(
            f"{table.source} has no column 'id', so the sheet has row numbers, which will not survive "
            f"sorting the table. If it has ids, name them in {option('id')}."
        )
    return columns


@dataclass(frozen=True, eq=False)
class _Pool:
    """The responses that meet `--where`, without their features."""

    positions: Codes  # in the table
    ids: NDArray[np.object_]
    luck: NDArray[np.uint64]  # a random key that follows the id, so that the table's order does not matter
    rated: NDArray[np.bool_]
    human: Floats
    sampling: Sampling
    groups: Codes | None
    prompts: Codes | None
    subgroups: list[Codes]

    @classmethod
    def read(cls, chunks: Chunks, columns: Columns, sheets: Sequence[Table], seed: int, log: Log) -> "_Pool":
        whole = stacked([_roles_of(chunk, columns) for chunk in chunks()])
        log.warnings += whole.warnings
        if sheets:
            (whole,) = with_sheets([whole], sheets, columns)
        table = where(whole, columns.where, log)
        positions = np.searchsorted(whole.lines, table.lines)
        ids = read_ids(table, columns.id) if columns.id else (positions + 1).astype(str).astype(object)
        rated, human = _ratings_so_far(table, columns.score, log)
        if rated.all():
            raise InputError(
                f"Every response in {table.source} has a rating. Give a table with unrated ones."
            )

        def codes(text: pd.Series) -> Codes:
            return pd.factorize(categories(text, log), sort=True)[0]

        return cls(
            positions,
            ids,
            pd.util.hash_array(ids, hash_key=f"{seed % 10**16:016}", categorize=False),
            rated,
            human,
            Sampling.read([table]),
            pd.factorize(read_keys(table, columns.group), sort=True)[0] if columns.group else None,
            codes(table.text(columns.prompt)) if columns.prompt else None,
            [codes(table.text(name)) for name in table.match(columns.subgroups)],
        )

    @property
    def strata(self) -> list[Codes]:
        return [each for each in (self.prompts, *self.subgroups) if each is not None]

    def tables(self, chunks: Chunks, rows: Codes) -> Iterator[Table]:
        """Some responses with all their columns, in pieces. `rows` are in rising order."""
        wanted, start = self.positions[rows], 0
        for chunk in chunks():
            own = wanted[slice(*np.searchsorted(wanted, [start, start + len(chunk)]))] - start
            start += len(chunk)
            if len(own):
                yield chunk.keep(np.bincount(own, minlength=len(chunk)) > 0)


def _roles_of(chunk: Table, columns: Columns) -> Table:
    conditions = [condition.partition("=")[0].removesuffix("!") for condition in columns.where]
    needed = [name for name in (columns.id, columns.group, columns.prompt) if name]
    optional = filter(chunk.selects, [columns.score or "score", HUMAN, *conditions])
    names = {*chunk.match([*needed, *columns.subgroups, *optional]), *planning_columns(chunk)}
    kept = [at for at, name in enumerate(chunk.names) if name in names or at == 0]
    return replace(chunk, cells=chunk.cells.select(kept))


def _ratings_so_far(table: Table, name: str | None, log: Log) -> tuple[NDArray[np.bool_], Floats]:
    """Unless it is named, the column is `human` or `score`, and some but not all of its cells are filled."""
    for each in [name] if name else filter(table.selects, [HUMAN, "score"]):
        parsed = table.parse(each)
        rated = np.isfinite(parsed.values) | parsed.words | parsed.ambiguous
        if name or (rated.any() and (PURPOSE in table or not rated.all())):
            log.notes.append(
                f"{counted(rated.sum(), 'response')} with a rating in '{each}' will not be chosen again."
            )
            return rated, np.fmax(parsed.values, ALL_CEFR.lookup(table.text(each))).clip(-1e30, 1e30)
    return np.zeros(len(table), dtype=bool), np.full(len(table), np.nan)


def _feature_reader(first: Table, columns: Columns) -> Callable[[Table], Floats]:
    names = possible_features(first, columns, [], Log())
    names = names if columns.features else [name for name in names if not names_no_measure(name)]

    def read(table: Table) -> Floats:
        measures = [measures_of(columns.text, read_texts(table.text(columns.text)))] if columns.text else []
        return np.hstack([table.matrix(names), *measures])

    return read


def _for_training(
    pool: _Pool,
    chunks: Chunks,
    read: Callable[[Table], Floats],
    budget: int,
    random: np.random.Generator,
    log: Log,
) -> Codes:
    # A response that is set aside for testing stays so, whether or not its rating has come back.
    free, known = ~pool.rated & ~pool.sampling.for_testing, pool.rated & ~pool.sampling.for_testing
    if not free.any():
        raise InputError("Every unrated response is planned for testing. Give a table with others.")
    count = _count(budget, int(free.sum()))
    most = max(min(max(_CANDIDATES, _CANDIDATES_A_PICK * count), _MOST_CANDIDATES), count)
    by_luck = np.argsort(pool.luck)
    unrated = by_luck[free[by_luck]]
    rare = [
        unrated[pd.Series(unrated).groupby(each[unrated]).cumcount() < _CANDIDATES_A_STRATUM]
        for each in pool.strata
    ]
    rows = np.unique(
        np.concatenate([unrated[:most], by_luck[known[by_luck]][:most], *(each[:most] for each in rare)])
    )
    features = np.vstack([read(table) for table in pool.tables(chunks, rows)])
    pa.default_memory_pool().release_unused()
    if not standardised(features[:: 1 + len(rows) // _CANDIDATES]).size:
        log.warnings.append(
            "No feature varies, so there is nothing to choose by. The responses are drawn at random, and "
            "spread over any speakers, prompts and subgroups. To choose by essays, name them in "
            f"{option('text')}."
        )
    # Ordered by their features, the same responses give the same plan under any ids and in any order.
    order = np.lexsort([pool.luck[rows], *features.T[:5]])
    rows, features = rows[order], features[order]

    def among(codes: Codes) -> Codes:
        return np.unique(codes[rows], return_inverse=True)[1]

    groups, prompts = (None if codes is None else among(codes) for codes in (pool.groups, pool.prompts))
    candidates = Candidates(
        features, known[rows], pool.human[rows], groups, prompts, [*map(among, pool.subgroups)]
    )
    chosen = rows[choose_for_training(candidates, count, random)]
    covered = np.r_[chosen, np.flatnonzero(pool.rated)]
    if lacking := sum(each.max() + 1 - len(set(each[covered])) for each in pool.strata):
        log.warnings.append(f"The budget leaves {lacking:,} of the prompts and subgroups without a rating.")
    return chosen


def _for_testing(
    pool: _Pool, chunks: Chunks, grader: WholeTestGrader, budget: int, random: np.random.Generator, log: Log
) -> tuple[Codes, Floats]:
    earlier = np.where(pool.rated & pool.sampling.for_testing, pool.sampling.weights, np.nan)
    rows = np.flatnonzero(~np.isnan(earlier) | ~(pool.rated | pool.sampling.for_training))
    sizes, standing = _sizes(pool.tables(chunks, rows), len(rows), grader)
    if unknown := int((sizes == 0).sum()):
        log.warnings.append(
            f"Left out: {counted(unknown, 'response')} to prompts other than {listing(grader.prompts)}."
        )
    rows, standing, sizes = rows[sizes > 0], standing[sizes > 0], sizes[sizes > 0]
    if not (available := int(np.isnan(earlier[rows]).sum())):
        raise InputError("No unrated response is left that could test this grader. Give a table with others.")
    count = _count(budget, available)
    groups = None if pool.groups is None else pool.groups[rows]
    order = lined_up(standing, groups, [each[rows] for each in pool.strata], pool.luck[rows], count)
    drawn, weights = choose_for_testing(sizes, order, earlier[rows], count, random)
    return rows[drawn], weights.round(4)


def _sizes(tables: Iterable[Table], n: int, grader: WholeTestGrader) -> tuple[Floats, Floats]:
    """How much each response should be favoured, which is 0 if no grader scores it, and its standing."""
    found: dict[tuple[str, str | None], list[tuple[Codes, Floats]]] = {cell: [] for cell in grader.cells}
    start = 0
    for table in tables:
        inputs = inputs_of(table, grader)
        for trait, prompt, cell, rows in grader.parts(inputs):
            found[trait, prompt].append((start + rows, foresee(cell, inputs.iloc[rows])))
        start += len(table)
    squares, standing = np.zeros((2, n))
    for key, pieces in found.items():
        if pieces:
            rows, foreseen = (np.concatenate(each) for each in zip(*pieces, strict=True))
            # Each prompt's grader is judged alone, so its share grows only with the root of its responses.
            squares[rows] += sway(foreseen, grader.cells[key]) ** 2 / len(rows)
            standing[rows] += z_scores(foreseen[:, 0])
    return np.sqrt(squares), standing
