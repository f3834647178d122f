"""Which columns are features."""

import numpy as np

from scoremodels.data.planned import planning_columns
from scoremodels.data.rows import Log
from scoremodels.data.simulate import MARKER
from scoremodels.data.table import Table, fold, is_unnamed
from scoremodels.errors import InputError, listing, option
from scoremodels.options import Columns

BACKEND = "backend"
# What `merge` adds to a table that then feeds the next fit. As features they would give the score away.
MERGED = ("machine_raw", "machine_score", "final_score")
_REVIEWS = ("human", "second_human")


def is_simulated(table: Table) -> bool:
    return MARKER in table and bool((table.text(MARKER) == "yes").any())


def columns_with_roles(table: Table, columns: Columns, raters: list[str]) -> set[str]:
    """Those of the table's columns that the options name as something other than a feature."""
    single = [columns.id, columns.group, columns.split, columns.prompt, columns.rated_by, columns.weights]
    named = [name for name in [*single, columns.text, columns.score, *raters, *columns.subgroups] if name]
    named += [*filter(None, [columns.sampling_weights]), *planning_columns(table)]
    return set(table.match(filter(table.selects, named)))


def choose_features(table: Table, columns: Columns, raters: list[str], log: Log) -> list[str]:
    chosen = possible_features(table, columns, raters, log)
    if columns.text:
        return [name for name in chosen if name != table.find(columns.text)]
    if not chosen:
        raise InputError(
            f"{table.source} has no numeric column left to use as a feature. "
            f"Name the features in {option('features')} or a text in {option('text')}, "
            f"or check {option('ignore')}."
        )
    return chosen


def possible_features(table: Table, columns: Columns, raters: list[str], log: Log) -> list[str]:
    """Those named, else the `f_*` columns, else the numeric columns; never one that has another role."""
    scores = [table.find(name) for name in [columns.score, *raters] if name and name in table]
    taken = columns_with_roles(table, columns, raters)
    ignored = {*table.match(columns.ignore), *planning_columns(table)}

    if columns.features:
        named = {table.find(name) for name in columns.features if name in table}
        if leaked := sorted(named.intersection(scores)):
            raise InputError(f"{listing(leaked)} holds human scores. Take it out of the features.")
        free = [name for name in table.match(columns.features) if name in named or name not in taken]
        return [name for name in free if name not in ignored]
    added = MERGED + _REVIEWS if table.selects("scored_by*") else MERGED
    ignored |= {name for name in table.names if fold(name).startswith(added)}
    if "review" in table and "needs_review" in table:
        ignored.add(table.find("review"))
    free = [name for name in dict.fromkeys(table.names) if name not in taken and name not in ignored]
    return [name for name in free if fold(name).startswith("f_")] or _numeric(table, free, log)


def text_features(table: Table, names: list[str], columns: Columns) -> list[str]:
    """Those of the features that hold words. Only a user who names the features can have any."""
    if not columns.features:
        return []
    return [name for name in names if table.parse(name).words.any() and not _mostly_numbers(table, name)]


def _numeric(table: Table, names: list[str], log: Log) -> list[str]:
    numeric: list[str] = []
    others: list[str] = []
    for name in names:
        if name not in {MARKER, BACKEND}:
            (numeric if not is_unnamed(name) and _mostly_numbers(table, name) else others).append(name)
    if others:
        log.notes.append(f"Not used as features, being text, empty or unnamed: {listing(others, 20)}.")
    return numeric


def _mostly_numbers(table: Table, name: str) -> bool:
    """A stray word, or one code however often it comes, does not make a column text."""
    parsed = table.parse(name)
    numbers = (np.isfinite(parsed.values) | parsed.ambiguous).sum()
    if not numbers or not parsed.words.any():
        return bool(numbers)
    return numbers >= max(table.text(name)[parsed.words].nunique(), parsed.words.sum() / 10)
