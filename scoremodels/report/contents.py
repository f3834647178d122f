"""What the page holds, in order, and how each part is explained. A part appears only when its data do."""

from typing import NamedTuple


class Picture(NamedTuple):
    name: str
    title: str
    caption: str


class Listing(NamedTuple):
    name: str  # of the table
    title: str
    caption: str = ""
    columns: str = ""  # those shown, as `sheet_of` reads them; all if empty
    per: str = ""  # a table for each value of this column: the first in view, the others folded away


class Section(NamedTuple):
    title: str
    finding: str  # the topic of the finding that opens it
    parts: tuple[Picture | Listing, ...]


LEARNING_CURVES = Picture(
    "learning_curves",
    "Learning curves",
    "Each model under its best rule. The band is the leader's 95% interval.",
)
LEADERBOARD = Picture("leaderboard", "QWK with intervals", "A hollow point is really behind the leader.")
_BY_PART = "n groups small human_mean machine_mean dsm qwk pearson!"

SECTIONS = (
    Section(
        "Acceptance limits",
        "",
        (
            Listing(
                "limits",
                "The customary limits",
                "From Williamson, Xi & Breyer (2012). A limit is met or missed only when the whole 95% "
                "interval lies on one side of it.",
            ),
        ),
    ),
    Section(
        "Agreement",
        "",
        (
            Picture("distribution", "Levels given", "A scorer that avoids the ends of the scale shows here."),
            Picture(
                "confusion", "Confusion matrix", "Counts of test responses. Outlined cells agree exactly."
            ),
            Listing("leaderboard", "Every system"),
            Listing(
                "differences",
                "Against the leader",
                "Each system's QWK minus the leader's, on the same resamples. The interval is for that pair "
                "alone. The standing follows Holm's p, which allows for every pair that might be picked.",
                "system qwk! difference p p_holm standing",
            ),
            Listing(
                "candidates",
                "Per candidate",
                "Each candidate's mean machine score against the mean human score.",
            ),
            Listing("confusion", "Confusion matrices", per="system"),
        ),
    ),
    Section(
        "Training size",
        "",
        (
            Picture(
                "learning_curves_pearson",
                "Learning curves before any rule",
                "The band is the 95% interval of the leading model.",
            ),
            LEADERBOARD,
            Listing(
                "plateaus",
                "QWK by training rows",
                "A curve levels off at the smallest size from which it stays within 0.01 of its last value.",
            ),
        ),
    ),
    Section(
        "Human raters",
        "Human raters",
        (
            Listing(
                "yardstick",
                "The machine beside a rater",
                "Exact agreement takes scores as given, so it is near 0 for a system that does not round.",
            ),
            Listing("degradation", "Degradation", "The machine's figure minus the raters'."),
            Listing(
                "true_score",
                "Against the true score",
                "The true score is the mean that endless raters would give. PRMSE is the share of its "
                "variance that the machine explains, so noisy raters do not lower it. Below 0, the machine "
                "is further from the true score than a constant would be.",
            ),
            Listing("rater_pairs", "Rater against rater", "On the test responses that both rated."),
            Listing("intraclass", "Intraclass correlations", "On the test responses that every rater rated."),
        ),
    ),
    Section(
        "Fairness",
        "Fairness",
        (
            Picture(
                "subgroups",
                "The leader's DSM by subgroup",
                "Above zero, the machine places a subgroup higher than humans do. The band is the limit of "
                "0.10. A hollow point is a small subgroup.",
            ),
            Listing(
                "subgroups",
                "By subgroup",
                "Small means under 30 responses or under 10 independent groups: too few for a verdict.",
                f"column subgroup {_BY_PART} verdict",
                per="system",
            ),
            Listing(
                "fairness",
                "Variance that subgroup explains",
                "Adjusted R² in squared error (accuracy), in signed error (difference), and in signed error "
                "at a given human score (conditional). These p-values take responses as independent, so "
                "they are too small where a candidate gives several.",
                per="system",
            ),
        ),
    ),
    Section(
        "Prompts",
        "Prompts",
        (
            Picture(
                "prompts",
                "The leader's QWK by prompt",
                "The dotted line is its QWK on all prompts. A hollow point has few responses.",
            ),
            Listing("prompts", "By prompt", "", f"prompt {_BY_PART} exact rmse", per="system"),
            Listing(
                "prompt_fits",
                "Pooled, per-prompt and unseen-prompt fits",
                "A per-prompt fit learns from that prompt alone, and an unseen-prompt fit from other prompts "
                "alone. Each is set against the pooled fit on the responses that it could score.",
            ),
        ),
    ),
    Section(
        "Detection",
        "Detection",
        (
            Picture(
                "det",
                "DET curves",
                "Every cut of the raw score; lower left is better. The marker is where the rule cuts.",
            ),
            Listing(
                "detection",
                "Misses and false alarms",
                "The figure of merit is w × pMiss + (1 − w) × pFA. Lower is better.",  # noqa: RUF001
            ),
        ),
    ),
    Section(
        "Hybrid scoring",
        "Hybrid scoring",
        (
            Picture(
                "hybrid",
                "QWK as humans take over from the leader",
                "The predicted policy learns from the training rows where a human helps most. The hard-case "
                "policy needs two ratings of every response, so it cannot be deployed.",
            ),
            Listing("hybrid_plan", "A plan for human raters"),
            Listing("hard_cases", "The machine on easy and hard cases"),
        ),
    ),
    Section(
        "Explanation",
        "",
        (
            Picture("coefficients", "Coefficients", "The largest effects of one SD of a feature."),
            Picture("importance", "Permutation importance", "The features that the raw score needs most."),
            Listing(
                "coefficients",
                "Coefficients",
                "The effect of one SD of a feature, with the others held fixed. Intervals respect groups. A "
                "penalised coefficient is pulled towards zero, and its interval with it.",
                per="model",
            ),
            Listing(
                "proportional_odds",
                "Proportional odds",
                "The model takes one slope to suit every cut of the scale. Here separate binary fits are "
                "made at several cuts, and a small p says that a feature's slope varies among them.",
                per="model",
            ),
            Listing(
                "importance",
                "Permutation importance",
                "How far the raw score's r falls on test responses when one feature is shuffled.",
                per="model",
            ),
            Listing(
                "cut_points",
                "Cut points",
                "The raw score at which each level starts. A level that starts where the next does is never "
                "given; a dot is a cut beyond every score.",
            ),
            Picture(
                "calibration",
                "Calibration of predicted distributions",
                "Forecasts of reaching a level, pooled over levels. Honest ones lie on the diagonal.",
            ),
        ),
    ),
    Section(
        "Data",
        "",
        (
            Listing("left_out", "Rows left out"),
            Listing(
                "features",
                "Features",
                "On the training rows. Partial r is with the human score, given every other feature. A VIF "
                "above 10 means that the others all but determine this one.",
                "feature histogram missing mean sd min max pearson partial_r vif",
            ),
            Listing("collinear_pairs", "Features that correlate above 0.8"),
        ),
    ),
    Section("Fits", "", (Listing("fitting", "By model"), Listing("fit_warnings", "What the fits warned of"))),
)
