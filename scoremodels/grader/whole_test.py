"""The grader of a whole test: a `Grader` for each trait and prompt, used and saved as one."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.frames import as_pandas
from scoremodels.data.rows import BLANK
from scoremodels.data.table import fold
from scoremodels.errors import InputError, counted, listing
from scoremodels.grader.estimator import Grader
from scoremodels.store.document import write_document

UNKNOWN_PROMPT = "unknown prompt"
_FOR_THE_ROW = ["unusual", "review_priority"]  # of the response, whatever the trait

Cell = tuple[str, str | None]


class Part(NamedTuple):
    """One grader, and the positions of the rows that are its to score."""

    trait: str
    prompt: str | None
    grader: Grader
    rows: NDArray[np.intp]


class WholeTestGrader:
    """A grader for each trait and prompt. Each response is scored by those of its own prompt.

    Parameters
    ----------
    cells : mapping
        A fitted `Grader` for each `(trait, prompt)`. The prompt None stands for any prompt.
    prompt_name : str, optional
        The column that names each response's prompt.

    Examples
    --------
    >>> table = scoremodels.simulate(400, 4).assign(task=["read", "talk"] * 200)
    >>> cells = {
    ...     ("score", task): scoremodels.fit(rows.filter(like="f_"), rows["score"])
    ...     for task, rows in table.groupby("task")
    ... }
    >>> scores = scoremodels.WholeTestGrader(cells, "task").predict_table(table)
    """

    def __init__(self, cells: Mapping[tuple[str, Any], Grader], prompt_name: str | None = None) -> None:
        self.cells: dict[Cell, Grader] = {
            (str(trait), None if prompt is None else str(prompt)): grader
            for (trait, prompt), grader in cells.items()
        }
        if not cells or len(self.cells) < len(cells):
            raise InputError("A whole test needs a grader for each trait and prompt, and each only once.")
        self.traits = tuple(dict.fromkeys(trait for trait, _ in self.cells))
        self.prompts = tuple(dict.fromkeys(prompt for _, prompt in self.cells if prompt is not None))
        if self.prompts and not prompt_name:
            raise InputError("With a grader for each prompt, give prompt_name: the column that names it.")
        self.prompt_name = prompt_name if self.prompts else None

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that any of its graders reads."""
        return tuple(dict.fromkeys(name for grader in self.cells.values() for name in grader.features))

    @property
    def id_name(self) -> str | None:
        return next((grader.id_name for grader in self.cells.values() if grader.id_name), None)

    @property
    def top_priority(self) -> float:
        """The `review_priority` of a response that the machine should not score."""
        graders = self.cells.values()
        units = [1.0 if self._is_single else _score_variance(grader) for grader in graders]
        most = max(np.ptp(each.scale_.values) ** 2 / unit for each, unit in zip(graders, units, strict=True))
        return most * len(self.traits)

    @property
    def _is_single(self) -> bool:
        return len(self.cells) == 1 and not self.prompts

    def check_backend(self, backend: str | None) -> None:
        for grader in self.cells.values():
            grader.check_backend(backend)

    def predict(self, X: Any) -> Any:
        """Each response's level; with several traits, a DataFrame of them. An unknown prompt is refused."""
        return self._by_trait(X, Grader.predict)

    def predict_raw(self, X: Any) -> Any:
        """As `predict`, for the scores before the rules."""
        return self._by_trait(X, Grader.predict_raw)

    def predict_table(self, X: Any, explain: bool = False) -> pd.DataFrame:
        """The columns of `Grader.predict_table`; with several traits, those of each end in its name.

        A response to an unknown prompt has no scores, and `unusual` says so. `review_priority` is summed over
        the traits, and counted in variances of each grader's scores so that no scale outweighs another.
        """
        if self._is_single:
            return next(iter(self.cells.values())).predict_table(X, explain)
        frame = self._frame(X)
        unusual, priority = np.full(len(frame), "", object), np.zeros(len(frame))
        scored: dict[str, list[pd.DataFrame]] = {trait: [] for trait in self.traits}
        known = np.zeros(len(frame), dtype=bool)
        for trait, _, grader, rows in self.parts(frame):
            table = grader.predict_table(frame.iloc[rows], explain=explain).set_axis(rows)
            unusual[rows] = np.where(unusual[rows] == "", table["unusual"], unusual[rows])
            priority[rows] += table["review_priority"].to_numpy() / _score_variance(grader)
            known[rows] = True
            scored[trait].append(table.drop(columns=_FOR_THE_ROW))
        unusual[~known] = UNKNOWN_PROMPT
        priority[unusual != ""] = self.top_priority

        by_trait = [self._joined(trait, tables, len(frame), explain) for trait, tables in scored.items()]
        table = pd.concat(
            [*by_trait, pd.DataFrame({"unusual": unusual, "review_priority": priority})], axis=1
        )
        return table.set_axis(frame.index)

    def column(self, name: str, trait: str) -> str:
        """What a column of one trait is called."""
        return f"{name}_{trait}" if len(self.traits) > 1 else name

    def parts(self, frame: pd.DataFrame) -> list[Part]:
        """Each grader that has rows to score here."""
        rows_of: dict[Any, NDArray[np.intp]] = {None: np.arange(len(frame))}
        if self.prompt_name:
            prompts = pd.Series(self._known_prompts(frame[self._prompt_column(frame)]))
            rows_of |= prompts.groupby(prompts).indices
        parts = []
        for (trait, prompt), grader in self.cells.items():
            rows = rows_of.get(prompt, np.arange(0))
            if prompt is None and (own := [each for each in self.prompts if (trait, each) in self.cells]):
                rows = rows[~prompts.isin(own)]
            if len(rows):
                parts.append(Part(trait, prompt, grader, rows))
        return parts

    def save(self, path: str | Path) -> None:
        """Write all the graders into one JSON file, which `load` reads."""
        cells = [
            {"trait": trait, "prompt": prompt, "grader": grader.to_json()}
            for (trait, prompt), grader in self.cells.items()
        ]
        write_document({"prompt_name": self.prompt_name, "cells": cells}, Path(path))

    def __repr__(self) -> str:
        prompts = f", on {counted(len(self.prompts), 'prompt')}" if self.prompts else ""
        return f"<WholeTestGrader: {listing(self.traits)}{prompts}, from {len(self.features)} features>"

    def _frame(self, X: Any) -> pd.DataFrame:
        frame = as_pandas(X)
        if isinstance(frame, pd.DataFrame):
            return frame
        if self.prompt_name or np.shape(frame)[1:] != (len(self.features),):
            needed = [self.prompt_name, *self.features] if self.prompt_name else self.features
            raise InputError(f"This grader needs a DataFrame with the columns {listing(needed)}.")
        return pd.DataFrame(frame, columns=list(self.features))

    def _prompt_column(self, frame: pd.DataFrame) -> Any:
        if self.prompt_name in frame:
            return self.prompt_name
        for name in frame:
            if fold(str(name)) == fold(str(self.prompt_name)):
                return name
        raise InputError(
            f"The grader is chosen by each response's prompt, and there is no column '{self.prompt_name}'. "
            f"Add it; the prompts are {listing(self.prompts)}."
        )

    def _known_prompts(self, column: pd.Series) -> NDArray[np.object_]:
        """Each prompt as the grader spells it, or None. Case and spaces do not count, and 1.0 is prompt 1."""
        codes, distinct = pd.factorize(column.astype(object).fillna("").replace("", BLANK))
        by_key = _unambiguous((_key(prompt), prompt) for prompt in self.prompts)
        known = [str(each) if str(each) in self.prompts else by_key.get(_key(str(each))) for each in distinct]
        return np.array(known, dtype=object)[codes]

    def _by_trait(self, X: Any, method: Any) -> Any:
        frame = self._frame(X)
        parts, unknown = self.parts(frame), np.ones(len(frame), dtype=bool)
        for part in parts:
            unknown[part.rows] = False
        if unknown.any():
            strangers = frame[self._prompt_column(frame)][unknown].unique()
            raise InputError(
                f"The grader does not know the prompt {listing(strangers)}, only {listing(self.prompts)}. "
                "predict_table scores the other rows, and marks these."
            )
        scores: dict[str, list[pd.Series]] = {trait: [] for trait in self.traits}
        for trait, _, grader, rows in parts:
            scores[trait].append(pd.Series(method(grader, frame.iloc[rows]), index=rows))
        joined = {trait: pd.concat(pieces) if pieces else np.nan for trait, pieces in scores.items()}
        table = pd.DataFrame(joined, index=range(len(frame))).set_axis(frame.index)
        return table if len(self.traits) > 1 else table.iloc[:, 0].to_numpy()

    def _joined(self, trait: str, tables: list[pd.DataFrame], rows: int, explain: bool) -> pd.DataFrame:
        """One trait's columns for all rows. They are the same whichever prompts are among those rows."""
        graders = [grader for (name, _), grader in self.cells.items() if name == trait]
        scales = [grader.scale_ for grader in graders if hasattr(grader, "predict_distribution")]
        levels = sorted({level for scale in scales for level in zip(scale.levels, scale.names, strict=True)})
        columns = ["raw", "score"]
        if any(grader.profile_.ranges for grader in graders):
            columns += ["low", "high"]
        columns += dict.fromkeys(f"p_{name}" for _, name in levels)
        if explain:
            columns += ["base", *dict.fromkeys(f"by_{name}" for each in graders for name in each.features)]
        filled = [_with_zeros(table, columns) for table in tables] or [pd.DataFrame()]
        joined = pd.concat(filled).reindex(index=range(rows), columns=columns)
        return joined.rename(columns=lambda name: self.column(name, trait))


AnyGrader = Grader | WholeTestGrader


def _with_zeros(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """A level of another prompt's scale has no probability, and a feature of its grader adds nothing."""
    kinds = tuple(kind for kind in ("p_", "by_") if any(name.startswith(kind) for name in table))
    return table.assign(**{name: 0.0 for name in columns if name.startswith(kinds) and name not in table})


def _score_variance(grader: Grader) -> float:
    summaries = grader.profile_.summaries
    sd = summaries.values.sd[-1] if summaries else np.nan
    return float(sd**2 if sd > 0 else grader.scale_.values.var())


def _key(prompt: str) -> str | float:
    try:
        return float(prompt)
    except ValueError:
        return fold(prompt).removesuffix(".")


def _unambiguous(pairs: Iterable[tuple[Any, str]]) -> dict[Any, str | None]:
    found: dict[Any, str | None] = {}
    for key, prompt in pairs:
        found[key] = None if key in found else prompt
    return found
