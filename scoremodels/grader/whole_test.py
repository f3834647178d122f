"""The grader of a whole test: a `Grader` for each trait and prompt, used and saved as one."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.frames import as_pandas, label_of
from scoremodels.data.rows import BLANK
from scoremodels.data.table import fold
from scoremodels.errors import InputError, counted, listing
from scoremodels.evaluation.decisions import Cell
from scoremodels.grader.estimator import Grader
from scoremodels.grader.expectation import Dependence
from scoremodels.store.document import record_to_json, write_document

UNKNOWN_PROMPT = "unknown prompt"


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
    def prompt_columns(self) -> tuple[str, ...]:
        """The column that chooses a response's grader, and any by which a text is found to be off topic."""
        for_texts = (grader.text_model.prompt_column for grader in self.cells.values() if grader.text_model)
        return tuple(dict.fromkeys(name for name in (self.prompt_name, *for_texts) if name))

    @property
    def id_name(self) -> str | None:
        return next((grader.id_name for grader in self.cells.values() if grader.id_name), None)

    @property
    def group_names(self) -> list[str]:
        """The columns that grouped the training rows."""
        return [name for grader in self.cells.values() if (name := grader.provenance.get("group"))]

    @property
    def top_priority(self) -> float:
        """The `review_priority` of a response that the machine should not score."""
        most = max(np.ptp(grader.scale_.values) ** 2 / self._unit(grader) for grader in self.cells.values())
        return most * len(self.traits)

    @cached_property
    def dependence(self) -> Dependence:
        """How errors go together across the cells. Cells from separate files cannot show that."""
        profiles = {cell: grader.profile_ for cell, grader in self.cells.items()}
        # Ids may be row numbers, which name other responses on another prompt.
        errors = [
            each.errors.assign(prompt=str(prompt))
            for (_, prompt), each in profiles.items()
            if each.errors is not None
        ]
        if len(errors) == len(profiles):
            return Dependence.learn(pd.concat(errors))
        return Dependence(
            **pd.DataFrame([vars(each.dependence or Dependence()) for each in profiles.values()]).mean()
        )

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
        frame = self.frame(X)
        unusual, priority = np.full(len(frame), UNKNOWN_PROMPT, object), np.zeros(len(frame))
        scored: dict[str, list[pd.DataFrame]] = {trait: [] for trait in self.traits}
        for trait, _, grader, rows in self.parts(frame):
            table = grader.predict_table(frame.iloc[rows], explain).set_axis(rows)
            has_no_cause = (unusual[rows] == "") | (unusual[rows] == UNKNOWN_PROMPT)
            unusual[rows] = np.where(has_no_cause, table["unusual"], unusual[rows])
            priority[rows] += table["review_priority"].to_numpy() / self._unit(grader)
            scored[trait].append(table)
        priority[unusual != ""] = self.top_priority
        by_trait = [self._joined(trait, tables, len(frame), explain) for trait, tables in scored.items()]
        table = pd.concat(by_trait, axis=1).assign(unusual=unusual, review_priority=priority)
        return table.set_axis(frame.index)

    def column(self, name: str, trait: str) -> str:
        """What a column of one trait is called."""
        return f"{name}_{trait}" if len(self.traits) > 1 else name

    def parts(self, frame: pd.DataFrame) -> list[Part]:
        """Each grader that has rows to score here."""
        prompts, parts = self._prompts_of(frame), []
        for (trait, prompt), grader in self.cells.items():
            own = [each for each in self.prompts if (trait, each) in self.cells]
            if len(rows := np.flatnonzero(~prompts.isin(own) if prompt is None else prompts == prompt)):
                parts.append(Part(trait, prompt, grader, rows))
        return parts

    def save(self, path: str | Path) -> None:
        """Write all the graders into one JSON file, which `load` reads."""
        cells = [
            {"trait": trait, "prompt": prompt, "grader": grader.to_json()}
            for (trait, prompt), grader in self.cells.items()
        ]
        whole = {"prompt_name": self.prompt_name, "dependence": record_to_json(self.dependence)}
        write_document(whole | {"cells": cells}, Path(path))

    def __repr__(self) -> str:
        prompts = f", on {counted(len(self.prompts), 'prompt')}" if self.prompts else ""
        return f"<WholeTestGrader: {listing(self.traits)}{prompts}, from {len(self.features)} features>"

    def frame(self, X: Any) -> pd.DataFrame:
        frame = as_pandas(X)
        if isinstance(frame, pd.DataFrame):
            return frame
        if self.prompt_name or np.shape(frame)[1:] != (len(self.features),):
            needed = [self.prompt_name, *self.features] if self.prompt_name else self.features
            raise InputError(f"This grader needs a DataFrame with the columns {listing(needed)}.")
        return pd.DataFrame(frame, columns=list(self.features))

    def _prompts_of(self, frame: pd.DataFrame) -> pd.Categorical:
        """Each response's prompt, as the grader spells it if it knows it."""
        if not self.prompt_name:
            return pd.Categorical(np.full(len(frame), np.nan))
        if (label := label_of(self.prompt_name, frame.columns)) is None:
            raise InputError(
                f"There is no column '{self.prompt_name}', by which each response's grader is chosen. "
                f"Add it; the prompts are {listing(self.prompts)}."
            )
        codes, typed = pd.factorize(frame[label].astype(object).fillna("").replace("", BLANK))
        return pd.Categorical([label_of(str(each), self.prompts, _key) or str(each) for each in typed])[codes]

    def _by_trait(self, X: Any, method: Callable[[Grader, Any], Any]) -> Any:
        frame = self.frame(X)
        table = pd.DataFrame(np.nan, range(len(frame)), list(self.traits), object)
        for trait, _, grader, rows in self.parts(frame):
            table.loc[rows, trait] = method(grader, frame.iloc[rows])
        if len(strangers := self._prompts_of(frame)[table.isna().all(axis=1)].unique()):
            raise InputError(
                f"The grader does not know the prompt {listing(strangers)}, only {listing(self.prompts)}. "
                "predict_table scores the other rows, and marks these."
            )
        table = table.infer_objects().set_axis(frame.index)
        return table if len(self.traits) > 1 else table.iloc[:, 0].to_numpy()

    def _unit(self, grader: Grader) -> float:
        """What a grader's `review_priority` is counted in: among several, the variance of its scores."""
        summaries = grader.profile_.summaries
        variance = (summaries and summaries.values.sd[-1] ** 2) or grader.scale_.values.var()
        return float(variance) if len(self.cells) > 1 else 1.0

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
            columns += [
                "base",
                *dict.fromkeys(f"by_{name}" for each in graders for name in each.profile_.names),
            ]
        if explain and any(grader.text_model for grader in graders):
            columns += ["words_up", "words_down"]
        filled = [_with_zeros(table, columns) for table in tables] or [pd.DataFrame()]
        joined = pd.concat(filled).reindex(index=range(rows), columns=columns)
        return joined.rename(columns=lambda name: self.column(name, trait))


AnyGrader = Grader | WholeTestGrader


def _with_zeros(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """A level of another prompt's scale has no probability, and a feature of its grader adds nothing."""
    kinds = tuple(kind for kind in ("p_", "by_") if any(name.startswith(kind) for name in table))
    return table.assign(**{name: 0.0 for name in columns if name.startswith(kinds) and name not in table})


def _key(prompt: str) -> str | float:
    """Case, spaces and a final stop do not count, and 1.0 is prompt 1."""
    try:
        return float(prompt)
    except ValueError:
        return fold(prompt).removesuffix(".")
