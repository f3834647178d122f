"""What one topic of an analysis gives: its tables, and what they mean in words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import pandas as pd

Tables = Mapping[str, pd.DataFrame]
Tone = Literal["good", "bad", "unsure"]
Kind = Literal[
    "recommendation",
    "agreement",
    "rater",
    "limits",
    "fairness",
    "severity",
    "length",
    "prompts",
    "traits",
    "training size",
    "detection",
    "hybrid",
]


class Finding(NamedTuple):
    """A paragraph of the summary, under its heading."""

    topic: str
    text: str


class Verdict(NamedTuple):
    """The answer to one question, for a reader who is no statistician. Every field is plain text."""

    kind: Kind  # the question
    system: str  # what is judged, by its name in the leaderboard
    answer: str  # a sentence or two
    tone: Tone
    claim: str = ""  # which of its kind's possible answers this is, for programs: "enough", "cannot tell"
    headline: str = ""  # the answer in up to six words, with no jargon and no full stop


@dataclass
class Topic:
    """Tables without rows and findings without text are dropped, so a topic need not check for them."""

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)  # how the data shaped a table, by the table's name
    warnings: list[str] = field(default_factory=list)

    def add(self, other: "Topic") -> None:
        self.tables |= {name: table for name, table in other.tables.items() if len(table)}
        self.findings += [finding for finding in other.findings if finding.text]
        self.verdicts += other.verdicts
        self.notes |= other.notes
        self.warnings += other.warnings


def row_of(table: pd.DataFrame, system: str) -> pd.Series:
    """A system's first row."""
    return table[table["system"] == system].iloc[0]
