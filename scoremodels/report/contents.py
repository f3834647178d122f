"""What a result's page holds, in order, and how each part is explained. A part appears only when its data do.

In any text, `{system}` stands for the system that the part shows, and `{model}` for the model.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple


class Figure(NamedTuple):
    name: str  # of the chart
    title: str
    caption: str


class Listing(NamedTuple):
    name: str  # of its Markdown and LaTeX files
    title: str
    caption: str = ""
    columns: str = ""  # those shown, as `sheet_of` reads them; all if empty
    per: str = ""  # "system" or "model": a table for each, of which the recommended one's is in view
    source: str = ""  # the result's table, if that has another name
    headings: Mapping[str, str] = MappingProxyType({})
    in_view: int = 12  # rows

    @property
    def table(self) -> str:
        return self.source or self.name


class Findings(NamedTuple):
    topics: tuple[str, ...]
    kind: str = ""  # of the sentences, among the error rates


Entry = Figure | Listing | Findings


class Chapter(NamedTuple):
    title: str
    about: str
    entries: tuple[Entry, ...]


# Rows in view where the first and the recommended one say most.
_FEW = 3

CHOICE = Chapter(
    "Choice",
    "Every system scored the same test responses, and is ranked by its QWK with the human score.",
    (
        Findings(("Recommendation", "Leader", "Differences"), "recommendation"),
        Listing(
            "model_by_rule",
            "QWK by model and rule",
            "Select a figure to open that system. Any dot is a rule that does not suit the model.",
            source="leaderboard",
        ),
        Figure(
            "leaderboard",
            "QWK, with intervals",
            "Of several rules, only the best is shown. The recommended system is in bold, and a hollow point "
            "is really behind the best. Intervals can overlap where a difference is sure, since all systems "
            "meet the same easy and hard responses.",
        ),
        Listing(
            "differences",
            "Against the leader",
            "The leader has the highest QWK on this test, which may be luck. A system that is tied with it "
            "may be the best, and one that is behind is not. The standing allows for the number of systems, "
            "so a tied one's own interval can exclude zero.",
            "system qwk difference regret_high standing",
            source="leaderboard",
            headings={"difference": "Minus the leader's"},
            in_view=6,
        ),
        Listing(
            "recommendation",
            "The case for {system}",
            "A system picked for its figure on a test tends to do a little worse afterwards, and the "
            "corrected QWK allows for that.",
            "qwk qwk_corrected regret_high systems kept baseline over_baseline",
        ),
    ),
)

AGREEMENT = Chapter(
    "Agreement",
    "How closely {system} matches the human score of each test response.",
    (
        Figure(
            "distribution",
            "Levels given by {system} and by humans",
            "A machine that avoids the ends of the scale shows here.",
        ),
        Listing(
            "confusion",
            "Confusion matrix of {system}",
            "Counts of test responses, with a row for each human level and a column for each machine level. "
            "The two agree on the diagonal.",
            per="system",
        ),
        Listing("leaderboard", "Every system, by every measure", in_view=6),
        Listing(
            "candidates",
            "Per candidate",
            "Each group of responses counts as a candidate, whose mean machine score is set against the mean "
            "human score. Errors on single responses partly cancel in a mean.",
            in_view=_FEW,
        ),
        Listing("distribution", "Levels given by every system", in_view=_FEW),
    ),
)

LIMITS = Chapter(
    "Limits",
    "Whether {system} meets the limits by which testing programmes accept a machine. The customary ones are "
    "from Williamson, Xi & Breyer (2012).",
    (
        Findings(("Limits",), "limits"),
        Listing(
            "own_limits",
            "The limits for {system}",
            "A limit is met or missed only when the whole 95% interval lies on one side of it.",
            "limit value verdict note",
            per="system",
            source="limits",
        ),
        Listing(
            "missed_limits",
            "Where {system} misses a limit",
            "Each prompt and subgroup is held to the limits by itself.",
            "subgroup limit value verdict",
            per="system",
            source="limits",
            headings={"subgroup": "Responses"},
        ),
        Listing("limits", "The limits for every system", in_view=_FEW),
    ),
)

RATERS = Chapter(
    "Human raters",
    "Whether {system} agrees with human raters as well as they agree with each other, and how they differ.",
    (
        Findings(("Human raters",), "rater"),
        Figure(
            "yardstick",
            "{system} beside a rater",
            "Both are set against the same ratings, so this QWK can differ from that with the final score.",
        ),
        Listing(
            "yardstick",
            "Every system beside a rater",
            "Exact agreement takes scores as given, so it is near 0 for a system that does not round.",
            "system n qwk pearson kappa exact adjacent smd",
            in_view=_FEW + 1,
        ),
        Listing(
            "degradation",
            "Degradation",
            "The machine's figure minus the raters'.",
            "system qwk pearson kappa exact adjacent smd",
            in_view=_FEW,
        ),
        Listing(
            "true_score",
            "Against the true score",
            "A rule that spreads the scores out, to match the humans', gains QWK and costs PRMSE.",
            "system prmse prmse_raw rule_cost disattenuated_r mse_true",
            in_view=_FEW,
        ),
        Findings(("Rater severity",), "severity"),
        Figure(
            "raters",
            "Harsh and lenient raters",
            "Right of zero is harsh. A hollow point is not shown to differ.",
        ),
        Listing(
            "raters",
            "Each rater",
            "A spread above 1 is a rater who uses more of the scale than the others do.",
            "rater n severity verdict mean spread qwk_others qwk_machine",
        ),
        Listing("rater_pairs", "Rater against rater", "On the test responses that both rated.", in_view=6),
        Listing("intraclass", "Intraclass correlations", "On the test responses that every rater rated."),
    ),
)

FAIRNESS = Chapter(
    "Fairness",
    "Whether {system} scores a subgroup higher or lower than others of the same ability, or less accurately.",
    (
        Findings(("Fairness",), "fairness"),
        Figure(
            "bias",
            "Bias of {system}",
            "In SDs of the human score. Right of zero, a subgroup is scored higher than others of the same "
            "ability. A hollow point is a subgroup too small to judge.",
        ),
        Figure(
            "subgroup_agreement",
            "Accuracy of {system}",
            "QWK within each subgroup. One whose members are alike in ability has a lower QWK for that "
            "reason.",
        ),
        Listing(
            "subgroup_verdicts",
            "Verdicts on {system}, by subgroup",
            "Each subgroup is set against all other responses. An interval is for that subgroup alone, and a "
            "verdict allows for how many were checked. Not found does not mean absent: read the interval.",
            "part n ability_gap! bias bias_verdict qwk! qwk_rest accuracy_verdict",
            per="system",
            source="subgroups",
        ),
        Figure(
            "subgroups",
            "DSM of {system}",
            "The customary measure, which mixes bias with ability. The band is its limit.",
        ),
        Listing(
            "subgroups",
            "Scores from {system}, by subgroup",
            "Under 30 responses or 10 independent groups are too few for a verdict. An ability gap is a "
            "subgroup outside the limit for DSM whose ability can explain that.",
            "part n groups human_mean machine_mean qwk pearson! rmse dsm verdict",
            per="system",
            headings={"verdict": "Limit for DSM"},
        ),
        Listing(
            "fairness",
            "Variance that subgroup explains, for {system}",
            "Adjusted R² in squared error (accuracy), in signed error (difference), and in signed error at a "
            "given human score (conditional).",
            per="system",
        ),
        Findings(("Features by subgroup",), "fairness"),
        Listing(
            "subgroup_features",
            "Features by subgroup",
            "On the training rows, with any that are named first. A shifted feature differs between people "
            "of the same ability, here in its own SDs. A weaker one follows the score less closely.",
            "feature part shift pearson pearson_rest verdict",
            in_view=6,
        ),
    ),
)

TRAINING_SIZE = Chapter(
    "Training size",
    "Whether {system} would gain from more rated responses to learn from, or do as well with fewer.",
    (
        Findings(("Training size",), "training size"),
        Figure(
            "forecast",
            "{system}, with more training rows",
            "The bands are 95% intervals. Most of their width is doubt about the test responses, which moves "
            "the whole curve, so a gain is surer than the bands suggest.",
        ),
        Listing(
            "forecast",
            "Forecast for {system}",
            "For more responses of the same kind, with the same features.",
            "size qwk gain",
            per="system",
        ),
        Listing(
            "size_gains",
            "Would fewer rows do for {system}?",
            "What is gained by going from each size to the largest. A size is enough when that gain is "
            "surely too small to matter.",
            "size gain verdict",
            per="system",
        ),
        Figure(
            "learning_curves",
            "Learning curves",
            "Up to twelve models, each under its best rule. The band is the 95% interval of {system}.",
        ),
        Figure(
            "learning_curves_pearson",
            "Learning curves before any rule",
            "The raw score of each model. The band is the 95% interval of {model}.",
        ),
        Listing("plateaus", "QWK by training rows"),
    ),
)

HYBRID = Chapter(
    "Hybrid scoring",
    "What is gained when a human rater, in place of {system}, scores a share of the responses.",
    (
        Findings(("Hybrid scoring",), "hybrid"),
        Figure(
            "hybrid",
            "QWK as humans take over from {system}",
            "Each line is a policy for choosing which responses go to a human first. The foot of the band is "
            "the QWK of which one can be 95% sure.",
        ),
        Listing(
            "review_plan",
            "A plan for human raters beside {system}",
            "Plan on the safe share. The best guess is where the curve crosses the target on this test, and "
            "falls short about half the time.",
            "policy share_sure share_needed qwk_at_tenth gain_over_random gain_over_lowest best_qwk "
            "best_budget",
            per="system",
        ),
        Listing("hard_cases", "The leader, {leader}, on easy and hard cases"),
    ),
)

PROMPTS = Chapter(
    "Prompts",
    "How {system} does within each prompt, which a figure for all prompts together can hide.",
    (
        Findings(("Prompts",), "prompts"),
        Figure(
            "prompts",
            "QWK of {system} by prompt",
            "A hollow point has too few responses to judge. Of many prompts, the weakest are drawn.",
        ),
        Listing(
            "prompts",
            "{system} by prompt",
            "",
            "prompt n human_mean machine_mean qwk rater_qwk pearson! smd! exact! rmse out_of_range",
            per="system",
        ),
        Listing(
            "within_prompts",
            "Within prompts",
            "All prompts together, each about its own means, so that telling prompts apart earns nothing.",
            in_view=_FEW,
        ),
        Listing(
            "prompt_fits",
            "Pooled, per-prompt and unseen-prompt fits",
            "A per-prompt fit learns from that prompt alone, and an unseen-prompt fit from other prompts "
            "alone. Each is set against the pooled fit on the responses that it could score.",
            in_view=6,
        ),
    ),
)

LENGTH = Chapter(
    "Length",
    "Whether {system} rewards length more than human raters do.",
    (
        Findings(("Length",), "length"),
        Figure(
            "length",
            "Error of {system} by length",
            "In score points. Right of zero, it scores responses of that length higher than humans do.",
        ),
        Listing(
            "length",
            "{system} by length",
            "The responses in bands of about equal size.",
            "band shortest longest n human_mean machine_mean error qwk rmse",
            per="system",
        ),
        Listing(
            "length_effects",
            "Length and each system",
            "A change is from the shortest band to the longest.",
            "system human_r! machine_r partial_r error_change rmse_change",
            headings={"partial_r": "r of the scores at equal length"},
            in_view=_FEW,
        ),
    ),
)

DETECTION = Chapter(
    "Detection",
    "How well each system picks out the responses that humans rate under the threshold.",
    (
        Findings(("Detection",), "detection"),
        Figure("det", "DET curves", "Lower left is better. The marker is where the system's rule cuts."),
        Listing(
            "detection",
            "Misses and false alarms",
            "The figure of merit weighs pMiss by w and pFA by the rest. Lower is better.",
            "system p_miss p_fa merit_0.5 merit_0.6 merit_0.7 merit_0.8 merit_0.9 merit_1",
            in_view=6,
        ),
    ),
)

EXPLANATION = Chapter(
    "Explanation",
    "What the scores rest on. This describes a model, and does not show what causes a good response.",
    (
        Figure("coefficients", "Largest coefficients of {model}", "The effect of one SD more of a feature."),
        Figure("importance", "Features that {model} needs most", "How far r falls when each is shuffled."),
        Listing(
            "coefficients",
            "Coefficients of {model}",
            "The effect of one SD of a feature, with the others held fixed. Intervals respect groups. A "
            "penalised coefficient is pulled towards zero, and its interval with it.",
            in_view=6,
            per="model",
        ),
        Listing(
            "proportional_odds",
            "Proportional odds in {model}",
            "The model takes one slope to suit every cut of the scale. Here separate binary fits are made at "
            "several cuts, and a small p says that a feature's slope varies among them.",
            in_view=_FEW,
            per="model",
        ),
        Listing(
            "importance",
            "Permutation importance in {model}",
            "How far the raw score's r falls on test responses when one feature is shuffled.",
            in_view=_FEW,
            per="model",
        ),
        Listing(
            "cut_points",
            "Cut points",
            "The raw score at which each level starts. A level that starts where the next does is never "
            "given; a dot is a cut beyond every score.",
            in_view=_FEW,
        ),
        Figure(
            "calibration",
            "Calibration of the models that give probabilities",
            "Forecasts of reaching a level, pooled over levels. Honest ones lie on the diagonal.",
        ),
    ),
)

DATA = Chapter(
    "Data",
    "What went in, and how the fitting went.",
    (
        Listing("left_out", "Rows left out"),
        Listing(
            "features",
            "Features",
            "On the training rows. Each r is with the human score.",
            "feature histogram missing mean sd min max pearson partial_r vif",
        ),
        Listing("collinear_pairs", "Features that correlate above 0.8", in_view=_FEW),
        Listing("fitting", "Fits, by model"),
        Listing("fit_warnings", "What the fits warned of"),
    ),
)

CHAPTERS = (
    CHOICE,
    AGREEMENT,
    RATERS,
    LIMITS,
    FAIRNESS,
    PROMPTS,
    LENGTH,
    TRAINING_SIZE,
    HYBRID,
    DETECTION,
    EXPLANATION,
    DATA,
)

# Beside a system's measures, its own panel has these of the listings that are per system.
IN_PANELS = ("own_limits", "missed_limits", "confusion", "subgroup_verdicts", "prompts", "length", "forecast")

# Tables that are too long or too plain for the page, which links to their files.
ELSEWHERE = {
    "metrics": "Every measure, for each system at each training size",
    "comparisons": "Paired tests between every two systems",
    "hybrid": "The leader's QWK by the share sent to humans",
    "hybrid_plan": "A plan for human raters beside the leader",
    "calibration": "The points of the calibration curves",
    "det_curves": "The points of the DET curves",
    "review_curves": "The points of the curves of hybrid scoring",
}
POINTS_TO_PLOT = ("det_curves", "review_curves")  # as CSV alone
