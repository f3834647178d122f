"""Every table and finding that a set of predictions gives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from scoremodels.analysis import description, hybrid, subgroups, summary
from scoremodels.analysis.comparisons import against_leader, compare
from scoremodels.analysis.consistency import intraclass, rater_pairs
from scoremodels.analysis.detection import detection_tables
from scoremodels.analysis.explanation import explanation_tables
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.limits import limits_table
from scoremodels.analysis.predictions import fits_table, fitting_tables, predictions_table
from scoremodels.analysis.systems import GIVEN, Study, SystemKey
from scoremodels.analysis.yardstick import find_yardstick, true_score_table, yardstick_tables
from scoremodels.data.dataset import Dataset
from scoremodels.data.scale import Scale
from scoremodels.errors import InputError
from scoremodels.options import ReportOptions
from scoremodels.outcome import Outcome

# The columns of the metrics table, which a user's metric may not take.
_OWN_COLUMNS = (
    "model rule selection size n_test repeats pearson_raw pearson qwk exact adjacent mae rmse r2 smd kappa "
    "prmse qwk_rounded exact_rounded adjacent_rounded "
    "system scorer difference p p_holm standing human_mean human_sd machine_mean machine_sd"
)


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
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


def threshold_of(options: ReportOptions, scale: Scale) -> float | None:
    """The detection threshold as a value on the scale."""
    given = options.detection_threshold
    if given is None:
        return None
    try:
        value = float(scale.lookup([given])[0] if scale.labels else given)
    except ValueError:
        value = math.nan
    if not scale.levels[0] < value <= scale.levels[-1]:
        raise InputError(
            f"The detection threshold '{given}' does not divide the scale {scale}. Name the lowest "
            f"level that counts as correct, from {scale.names[1]} to {scale.names[-1]}."
        )
    return value


def check_options(options: ReportOptions, scale: Scale) -> None:
    """Refuse options that the analysis cannot meet. Call it before any fitting."""
    threshold_of(options, scale)
    for name, function in options.metrics.items():
        if name.removesuffix("_low").removesuffix("_high") in _OWN_COLUMNS.split():
            raise InputError(f"The metrics table already has a column '{name}'. Rename your metric.")
        if not callable(function):
            raise InputError(f"The metric '{name}' is not a function. Give f(human, machine) -> number.")


def analyse(dataset: Dataset, outcomes: Sequence[Outcome], options: ReportOptions | None = None) -> Analysis:
    """Derive every table and finding from the predictions."""
    options = options or ReportOptions()
    check_options(options, dataset.scale)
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
    if (threshold := threshold_of(options, dataset.scale)) is not None:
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

    return Analysis(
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
