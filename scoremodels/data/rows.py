"""Which rows count, and the text that identifies and groups them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.table import Table, fold
from scoremodels.errors import InputError, counted, listing, option, suggestion

BLANK = "(blank)"
_ZERO_DECIMALS = re.compile(r"^(-?\d+)[.,]0+$")
_DEVELOPMENT = ("dev", "devel", "development", "val", "valid", "validation")
_IS_TEST = {"test": True, "testing": True} | dict.fromkeys(("train", "training", *_DEVELOPMENT), False)


@dataclass
class Log:
    """What loading did to the data, and what may be wrong with it."""

    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def leave_out(self, cause: str, rows: NDArray[np.bool_]) -> None:
        if rows.any():
            self.left_out[cause] = self.left_out.get(cause, 0) + int(rows.sum())


def plainest(cell: str) -> str:
    """What all the spellings of a value share. Case, spaces, a final stop and the .0 of 3.0 do not count."""
    cell = fold(cell).removesuffix(".")
    return whole[1] if (whole := _ZERO_DECIMALS.match(cell)) else cell


def folded(text: pd.Series) -> pd.Series:
    """Each cell in its plainest spelling."""
    codes, distinct = pd.factorize(text)
    return pd.Series(np.array([plainest(cell) for cell in distinct], dtype=object)[codes], dtype=object)


def where(table: Table, conditions: Sequence[str], log: Log) -> Table:
    """The rows that meet every `COL=VALUE` and `COL!=VALUE`. Values for one column are alternatives."""
    wanted = defaultdict(list)
    for condition in conditions:
        name, sign, value = condition.partition("=")
        if not sign:
            raise InputError(
                f"Cannot read {option('where', condition)}. Write COLUMN=VALUE or COLUMN!=VALUE."
            )
        wanted[table.find(name.removesuffix("!")), "!=" if name.endswith("!") else "="].append(value)
    kept = np.ones(len(table), dtype=bool)
    for (name, sign), values in wanted.items():
        equal = np.zeros(len(table), dtype=bool)
        for value in values:
            equal |= (rows := _equal(table, name, value))
            if not rows.any():
                choices = suggestion(value, table.text(name).unique())
                log.warnings.append(f"No row of {table.source} has '{value}' in column '{name}'. {choices}")
        if sign == "=" and not equal.any():
            raise InputError(log.warnings[-1])
        met = equal if sign == "=" else ~equal
        log.leave_out(f"outside {option('where')} {name}{sign}{','.join(values)}", kept & ~met)
        kept &= met
    if not kept.any():
        raise InputError(
            f"No row of {table.source} meets {option('where')} {listing(conditions)}. Loosen it."
        )
    return table.keep(kept)


def _equal(table: Table, name: str, value: str) -> NDArray[np.bool_]:
    as_typed = (folded(table.text(name)) == plainest(value)).to_numpy()
    return as_typed if as_typed.any() else table.parse(name).values == pd.to_numeric(value, errors="coerce")


def read_split(table: Table, name: str, log: Log | None = None) -> NDArray[np.bool_]:
    """Whether each row is a test row."""
    parts = folded(table.text(name))
    sides = parts.map(_IS_TEST)
    if sides.isna().any():
        row = int(sides.isna().argmax())
        remedy = "Write train or test in every row"
        if sides.nunique() == 2:  # otherwise these rows are most likely one of the two sides
            remedy += f", or leave such rows out with {option('where', f'{name}!={table.text(name)[row]}')}"
        raise InputError(f"{table.quote(row, name)} is neither train nor test. {remedy}.")
    if log:
        for part, count in parts[parts.isin(_DEVELOPMENT)].value_counts().items():
            log.notes.append(f"Column '{name}': '{part}' is taken as training ({counted(count, 'row')}).")
    return sides.to_numpy(bool)


def read_keys(table: Table, name: str) -> NDArray[np.object_]:
    """Ids or groups, which every row must have."""
    text = table.text(name)
    if (empty := (text == "").to_numpy(bool)).any():
        remedy = "Fill it in for every row, even if it is the same as above"
        if empty.sum() <= max(1, len(empty) / 10):
            remedy = f"Fill it in, or leave such rows out with {option('where', f'{name}!=')}"
        raise InputError(
            f"{table.place(int(empty.argmax()), name)} is empty ({counted(empty.sum(), 'row')} in all). "
            f"{remedy}."
        )
    refuse_rounded(table, name)
    return text.to_numpy(object)


def refuse_rounded(table: Table, name: str) -> None:
    """A spreadsheet shows a long id as 2.024E+14 and keeps 15 digits of it, so different ids become one."""
    text = table.text(name)
    rounded = text.str.fullmatch(r"\d([.,]\d{1,9})?[eE]\+(1\d|[2-9]\d)").to_numpy(bool)
    if text.str.fullmatch(r"[1-9]\d{14}0+").all() and text.nunique() > 3:
        rounded = np.ones(len(text), dtype=bool)
    # One such cell may be a hexadecimal id that happens to look like a number.
    if rounded.mean() > 0.05 and text[rounded].duplicated().any():
        raise InputError(
            f"{table.quote(int(rounded.argmax()), name)} is a long id that a spreadsheet has rounded, so "
            "different ids may have become one. Export the table again, with this column as text."
        )


def read_groups(table: Table, name: str) -> NDArray[np.object_]:
    """Groups or raters, each under one spelling."""
    return categories(pd.Series(read_keys(table, name)), Log())


def read_ids(table: Table, name: str, is_test: NDArray[np.bool_] | None = None) -> NDArray[np.object_]:
    """Ids, which may not repeat on one side of a split."""
    ids = read_keys(table, name)
    is_test = np.zeros(len(ids), dtype=bool) if is_test is None else is_test
    if (repeated := pd.DataFrame({"id": ids, "side": is_test}).duplicated().to_numpy()).any():
        row = int(repeated.argmax())
        first = table.lines[((ids == ids[row]) & (is_test == is_test[row])).argmax()]
        raise InputError(
            f"{table.quote(row, name)} is also the id of {table.unit} {first}. Give each response one row "
            f"and its own id; a speaker's id goes in {option('group')}, and a table with a row per rating in "
            f"{option('ratings')}."
        )
    return ids


def categories(text: pd.Series, log: Log) -> NDArray[np.object_]:
    """Groups, subgroups, prompts or raters. The spellings of one value all take the commonest."""
    codes, distinct = pd.factorize(text, sort=True)
    spellings = distinct.to_numpy(object)
    value_of, values = pd.factorize(np.array([plainest(cell) for cell in spellings], dtype=object))
    if len(values) < len(spellings):
        # A whole number is shown as 3 however often it is written 3.0.
        has_decimals = np.array([bool(_ZERO_DECIMALS.match(cell)) for cell in spellings])
        order = np.lexsort((-np.bincount(codes), has_decimals))
        merged = spellings[order[np.unique(value_of[order], return_index=True)[1]]][value_of]
        changes = (f"'{old}' as '{new}'" for old, new in zip(spellings, merged, strict=True) if old != new)
        log.notes.append(f"Column '{text.name}': read {listing(changes)}.")
        spellings = merged
    filled = text[text != ""]
    if 1 < len(filled) <= len(text) / 2 and filled.is_unique and text.iloc[0]:
        log.warnings.append(
            f"Column '{text.name}' gives each value once and is otherwise empty, as when merged cells are "
            f"saved as CSV. The empty cells count as '{BLANK}': fill them in."
        )
    return np.where(spellings == "", BLANK, spellings)[codes]
