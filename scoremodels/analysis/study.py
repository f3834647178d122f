"""What a topic is given, and the base of the result that its charts and listings read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from scoremodels.analysis.cell import Cell
from scoremodels.analysis.predictions import Method, SystemKey, with_selection
from scoremodels.analysis.ranking import Ranking, criterion_of
from scoremodels.analysis.wording import units
from scoremodels.data.cells import CellKey
from scoremodels.options import ReportOptions
from scoremodels.report.result import Report
from scoremodels.report.sheets import decimal

_STANDINGS = {"leader": "the leader", "tied": "may be the best"}


@dataclass(frozen=True)
class Study:
    """One or more cells. A whole test also has what was found in each of them."""

    cells: Mapping[CellKey, Cell]
    ranking: Ranking
    alone: Mapping[CellKey, "Analysis"] = field(default_factory=dict)  # each cell's own report
    judged: Mapping[CellKey, Report] = field(default_factory=dict)  # its answers on the test's own system
    is_part: bool = False  # of a whole test

    @property
    def cell(self) -> Cell:
        """The only one, or the first."""
        return next(iter(self.cells.values()))

    @property
    def is_whole_test(self) -> bool:
        return bool(self.alone)

    def units(self) -> str:
        """What is resampled in the whole test set, counted: '125 speakers'."""
        return units(self.cell, self.ranking.bootstrap.n_groups)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis(Report):
    """The report on a study whose systems are ranked."""

    leader: SystemKey  # the best at the largest size
    recommended: SystemKey  # the one to use, and the one that the verdicts judge
    levels: list[str]  # the scale's, and any other that a test response has
    options: ReportOptions
    models: Mapping[str, Method] = field(default_factory=dict)
    rules: Mapping[str, Method] = field(default_factory=dict)
    refit_command: str = ""

    @cached_property
    def words(self) -> Mapping[str, str]:
        names = {
            "system": self.recommended.name,
            "model": self.recommended.scorer,
            "leader": self.leader.name,
        }
        return names | {"metric": criterion_of(self.options).heading}

    @cached_property
    def by_system(self) -> dict[str, dict[Any, Any]]:
        """The leaderboard's rows."""
        return {row["system"]: row for row in self.frames["leaderboard"].to_dict("records")}

    @cached_property
    def panels(self) -> Mapping[str, str]:
        criterion, notes = criterion_of(self.options), {}
        for name, row in self.by_system.items():
            standing = _STANDINGS.get(row["standing"], row["standing"])
            notes[name] = f"{criterion.heading} {decimal(row[criterion.name])}, {standing}"
        notes[self.recommended.name] += ", recommended"
        return notes if len(notes) > 1 else {}

    @property
    def meanings(self) -> Mapping[str, str]:
        return {name: method.meaning for name, method in {**self.rules, **self.models}.items()}

    def contenders(self) -> pd.DataFrame:
        """The leaderboard's rows for each fit under its best rule, and for the recommended system."""
        board = self.frames["leaderboard"]
        shown = board[~board.duplicated(["model", "selection"]) | (board["system"] == self.recommended.name)]
        return shown.assign(scorer=list(map(with_selection, shown["model"], shown["selection"])))


def cell_labels(keys: Collection[CellKey], whole_test: bool = False) -> dict[CellKey, dict[str, str]]:
    """The trait and the prompt of each cell, as far as they tell it apart. A whole test's all have one."""
    several = len({key.trait for key in keys}) > 1
    labels = {
        key: {"trait": key.trait} if several or (whole_test and key.prompt is None) else {} for key in keys
    }
    return {
        key: label if key.prompt is None else label | {"prompt": key.prompt} for key, label in labels.items()
    }


def cell_name(labels: Any) -> str:
    """'grammar', 'prompt 2' or 'grammar on prompt 2', from a mapping or a table's row."""
    trait, prompt = labels.get("trait"), labels.get("prompt")
    parts = [trait if pd.notna(trait) else "", f"prompt {prompt}" if pd.notna(prompt) else ""]
    return " on ".join(filter(None, parts))


def stacked(tables: Mapping[CellKey, pd.DataFrame], labels: Mapping[CellKey, dict[str, str]]) -> pd.DataFrame:
    """The tables of several cells as one, which starts with their labels."""
    labelled = [
        pd.concat([pd.DataFrame(labels[key], table.index), table], axis=1) for key, table in tables.items()
    ]
    return pd.concat(labelled, ignore_index=True) if labelled else pd.DataFrame()
