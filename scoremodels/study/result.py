"""The result of a bake-off or an evaluation: its tables, its findings, and the ways to show them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from scoremodels.data.dataset import Dataset
from scoremodels.files import staged_folder
from scoremodels.study.analysis import description, hybrid, subgroups, summary
from scoremodels.study.analysis.comparisons import against_leader, compare
from scoremodels.study.analysis.consistency import intraclass, rater_pairs
from scoremodels.study.analysis.detection import detection_tables
from scoremodels.study.analysis.explanation import explanation_tables
from scoremodels.study.analysis.leaderboard import Leaderboard
from scoremodels.study.analysis.limits import limits_table
from scoremodels.study.analysis.options import ReportOptions
from scoremodels.study.analysis.predictions import fits_table, fitting_tables, predictions_table
from scoremodels.study.analysis.systems import GIVEN, Study, SystemKey
from scoremodels.study.analysis.yardstick import find_yardstick, true_score_table, yardstick_tables
from scoremodels.study.outcome import Outcome
from scoremodels.study.record import write_record

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`metrics`, `comparisons`, `predictions`, `fits` and `hybrid` are DataFrames; `tables` has more."""

    metrics: pd.DataFrame
    comparisons: pd.DataFrame
    fits: pd.DataFrame
    hybrid: pd.DataFrame  # empty without a second rater
    tables: dict[str, pd.DataFrame]  # only those that have rows
    leader: SystemKey  # the highest QWK at the largest size
    findings: list[summary.Finding]
    warnings: list[str]
    levels: list[str]  # the scale's, and any other that a test response has
    notes: dict[str, str]  # how the data shaped a table, by the table's name
    dataset: Dataset
    outcomes: Sequence[Outcome]
    options: ReportOptions
    record: dict[str, Any] = field(default_factory=dict)  # what reproduces the run

    @property
    def is_evaluation(self) -> bool:
        """Whether the scores were made elsewhere."""
        return self.leader.rule == GIVEN

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row per task, rule and test response, built when first asked for."""
        return predictions_table(self.dataset, self.outcomes)

    def summary(self) -> str:
        """The findings and warnings in plain words."""
        lines = ["The data are simulated."] if self.dataset.simulated else []
        lines += [f"{topic}: {text}" for topic, text in self.findings]
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])

    def plot(self, name: str | None = None) -> "Figure":
        """A figure by name: by default the learning curves, or with one size the leaderboard."""
        from scoremodels.report.figures import draw

        return draw(self, name)

    def save(self, folder: str | Path) -> Path:
        """Write the tables, figures and report, replacing an earlier run's. Returns the report's path."""
        from scoremodels.report.folder import write_result

        with staged_folder(Path(folder), "results") as staging:
            write_result(self, staging)
            write_record(staging, self.record)
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from scoremodels.report.page import notebook_html

        return notebook_html(self)


def analyse(dataset: Dataset, outcomes: Sequence[Outcome], options: ReportOptions | None = None) -> Result:
    """Derive every table and finding from the predictions."""
    options = options or ReportOptions()
    options.check(dataset.scale)
    study = Study(dataset, outcomes, options)
    board = Leaderboard(study)
    comparisons = compare(study, board)
    tables = {"leaderboard": against_leader(study, board, comparisons), "plateaus": board.plateaus()}
    notes = {"leaderboard": f"Brackets are 95% intervals, from resampling the {summary.units(study)}."}
    if study.is_evaluation and any(board.between_levels(system) for system in board.ranked):
        notes["leaderboard_rounded"] = (
            "Some scores lie between levels. Kappa takes each at its nearest level."
        )

    yardstick, stand_in = find_yardstick(study), hybrid.find_stand_in(study)
    if yardstick:
        tables |= yardstick_tables(study, board, yardstick)
        notes["yardstick"] = yardstick.method
    if dataset.raters is not None:
        tables["true_score"] = true_score_table(study, board, yardstick)
        tables["rater_pairs"] = rater_pairs(study, dataset.raters)
        tables["intraclass"] = intraclass(study, dataset.raters)
    if stand_in:
        tables |= hybrid.hybrid_tables(study, board.leader, stand_in)
        notes["hybrid_plan"] = stand_in.note
    if dataset.subgroups is not None:
        tables |= subgroups.subgroup_tables(study, board, dataset.subgroups)
    if dataset.prompts is not None:
        tables |= subgroups.prompt_tables(study, board, dataset.prompts)
    tables["candidates"] = subgroups.candidate_table(study, board)
    if (threshold := options.threshold(dataset.scale)) is not None:
        tables |= detection_tables(study, board, threshold)
    tables |= explanation_tables(study, board)
    tables["left_out"] = description.left_out_table(study)
    tables["distribution"] = description.distribution_table(study, board)
    if not study.is_evaluation:
        tables |= description.feature_tables(study) | fitting_tables(outcomes)
    tables = {name: table for name, table in tables.items() if len(table)}
    tables["limits"] = limits_table(study, [system.key.name for system in board.featured], tables)
    findings = summary.findings(study, board, tables, circular=bool(stand_in and stand_in.circular))
    # Only now, since the findings quote these curves.
    hybrid_curves = tables.pop("hybrid", pd.DataFrame(columns=hybrid.COLUMNS))

    return Result(
        metrics=board.metrics,
        comparisons=comparisons,
        fits=fits_table(outcomes),
        hybrid=hybrid_curves,
        tables=tables,
        leader=board.leader.key,
        findings=findings,
        warnings=summary.cautions(study, board),
        levels=list(study.scale.names),
        notes=notes,
        dataset=dataset,
        outcomes=outcomes,
        options=options,
    )
