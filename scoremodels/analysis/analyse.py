"""Every table and finding that a set of predictions gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from scoremodels.analysis import hybrid
from scoremodels.analysis.acceptance import acceptance_limits
from scoremodels.analysis.adequacy import adequacy_topic
from scoremodels.analysis.candidates import candidates_topic
from scoremodels.analysis.cautions import cautions_topic
from scoremodels.analysis.choice import choice_topic
from scoremodels.analysis.comparisons import no_comparisons
from scoremodels.analysis.description import description_topic
from scoremodels.analysis.detection import detection_topic, threshold_of
from scoremodels.analysis.explanation import explanation_topic
from scoremodels.analysis.feature_fairness import feature_fairness_topic
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.length import length_topic
from scoremodels.analysis.limits import limits_topic
from scoremodels.analysis.predictions import fits_table, fitting_tables, predictions_table
from scoremodels.analysis.prompts import prompts_topic
from scoremodels.analysis.raters import raters_topic
from scoremodels.analysis.severity import severity_topic
from scoremodels.analysis.subgroups import fairness_topic
from scoremodels.analysis.systems import GIVEN, Study, SystemKey
from scoremodels.analysis.topic import Finding, Topic, Verdict
from scoremodels.analysis.training_size import training_size_topic
from scoremodels.data.dataset import Dataset
from scoremodels.data.scale import Scale
from scoremodels.errors import InputError
from scoremodels.evaluation.metrics import METRICS
from scoremodels.options import ReportOptions
from scoremodels.outcome import Outcome

# In the summary's order. Each is given the tables of those before it.
TOPICS = (
    cautions_topic,
    choice_topic,
    training_size_topic,
    prompts_topic,
    raters_topic,
    severity_topic,
    fairness_topic,
    feature_fairness_topic,
    limits_topic,
    adequacy_topic,
    length_topic,
    candidates_topic,
    detection_topic,
    hybrid.hybrid_topic,
    explanation_topic,
    description_topic,
)

# The other columns of the metrics table and the leaderboard, which a user's metric may not take either.
_OWN_COLUMNS = (
    "model rule selection size n_test repeats kappa qwk_rounded exact_rounded adjacent_rounded system scorer "
    "difference p p_holm standing recommended regret human_mean human_sd machine_mean machine_sd"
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
    recommended: SystemKey  # the one to use, and the one that the verdicts judge
    findings: list[Finding]
    verdicts: list[Verdict]  # the findings' short answers
    warnings: list[str]
    levels: list[str]  # the scale's, and any other that a test response has
    notes: dict[str, str]  # how the data shaped a table, by the table's name
    dataset: Dataset
    outcomes: Sequence[Outcome]
    options: ReportOptions
    # The built-in model or rule behind a name, or "" for a plug-in. Any other name stands for itself.
    stands_for: Mapping[str, str] = field(default_factory=dict, kw_only=True)

    @property
    def is_evaluation(self) -> bool:
        """Whether the scores were made elsewhere."""
        return bool((self.metrics["rule"] == GIVEN).any())

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row per task, rule and test response, built when first asked for."""
        return predictions_table(self.dataset, self.outcomes)

    def summary(self) -> str:
        """The findings and warnings in plain words."""
        lines = ["The data are simulated."] if self.dataset.simulated else []
        lines += [f"{topic}: {text}" for topic, text in self.findings]
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])


def check_options(options: ReportOptions, scale: Scale) -> None:
    """Refuse options that the analysis cannot meet. Call it before any fitting."""
    threshold_of(options, scale)
    acceptance_limits(options.limits)
    taken = {*_OWN_COLUMNS.split(), *(metric.name for metric in METRICS)}
    for name, function in options.metrics.items():
        stem = name.removesuffix("_low").removesuffix("_high")
        if stem in taken or (stem != name and stem in options.metrics):
            raise InputError(f"The metrics table already has a column '{name}'. Rename your metric.")
        if type(function).__module__.startswith("sklearn.metrics"):
            raise InputError(
                "A metric is a function of the human and the machine scores. Leave out make_scorer."
            )
        if not callable(function):
            raise InputError(f"The metric '{name}' is not a function. Give f(human, machine) -> number.")


def analyse(
    dataset: Dataset,
    outcomes: Sequence[Outcome],
    options: ReportOptions | None = None,
    stands_for: Mapping[str, str] | None = None,
) -> Analysis:
    """Derive every table and finding from the predictions.

    `stands_for` gives the built-in model or rule behind a name of the user's choice, or "" for a plug-in.
    """
    options = options or ReportOptions()
    check_options(options, dataset.scale)
    study = Study(dataset, outcomes, options, stands_for)
    board = Leaderboard(study)
    found = Topic()
    for topic in TOPICS:
        found.add(topic(study, board, found.tables))
    if not study.is_evaluation:
        found.add(Topic(fitting_tables(outcomes)))
    comparisons = found.tables.pop("comparisons", no_comparisons())
    hybrid_curves = found.tables.pop("hybrid", pd.DataFrame(columns=hybrid.COLUMNS))

    return Analysis(
        metrics=board.metrics,
        comparisons=comparisons,
        fits=fits_table(outcomes),
        hybrid=hybrid_curves,
        tables=found.tables,
        leader=board.leader.key,
        recommended=board.recommended.key,
        findings=found.findings,
        verdicts=found.verdicts,
        warnings=list(dict.fromkeys(found.warnings)),
        levels=list(study.scale.names),
        notes=found.notes,
        dataset=dataset,
        outcomes=outcomes,
        options=options,
        stands_for=study.stands_for,
    )
