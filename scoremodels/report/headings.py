"""What each column is called for people. CSV files keep the column's own name."""

from scoremodels.evaluation.metrics import METRICS

_PLAIN = (
    "system model rule selection standing limit subgroup value verdict column prompt policy budget case "
    "feature level cause rows source share form fit candidates repeats missing mean min max kappa "
    "small groups coefficient importance cuts forecasts forecast observed human machine "
    "mispronounced histogram warning fits failed seconds difference "
    "rater severity spread bias shift gain band shortest longest error note trait scale"
)

HEADINGS = {name: name.capitalize() for name in _PLAIN.split()} | {
    name: name.upper() for name in ("dsm", "sd", "vif", "icc", "n")
}
HEADINGS |= {metric.name: metric.heading for metric in METRICS}
HEADINGS |= {
    "size": "Training rows",
    "n_test": "Test responses",
    "metric": "Metric",
    "wilcoxon_p": "Wilcoxon p",
    "wilcoxon_per_response_p": "Wilcoxon p, per response",
    "p_holm": "p (Holm)",
    "qwk_rounded": "QWK, rounded",
    "exact_rounded": "Exact, rounded",
    "adjacent_rounded": "Adjacent, rounded",
    "levels_off_at": "Levels off at",
    "qwk_at_smallest": "QWK, fewest rows",
    "qwk_at_largest": "QWK, most rows",
    "last_gain": "Gain at the last step",
    "n_single": "Rated once",
    "n_multiple": "Rated more often",
    "error_variance": "Rater error variance",
    "true_variance": "True score variance",
    "disattenuated_r": "Disattenuated r",
    "rater_a": "Rater A",
    "rater_b": "Rater B",
    "mean_a": "Mean A",
    "mean_b": "Mean B",
    "reliability_of": "Reliability of",
    "human_mean": "Human mean",
    "machine_mean": "Machine mean",
    "human_sd": "Human SD",
    "machine_sd": "Machine SD",
    "accuracy_r2": "Accuracy R²",
    "difference_r2": "Difference R²",
    "conditional_r2": "Conditional R²",
    "accuracy_p": "Accuracy p",
    "difference_p": "Difference p",
    "conditional_p": "Conditional p",
    "pooled_qwk": "Pooled QWK",
    "left_out": "Left out",
    "p_miss": "pMiss",
    "p_fa": "pFA",
    **{f"merit_{weight / 10:g}": f"Merit, w {weight / 10:g}" for weight in range(5, 11)},
    "share_needed": "Best guess",
    "share_sure": "Safe share",
    "gain_over_lowest": "Gain over lowest at 10%",
    "regret_high": "At most behind the best",
    "qwk_corrected": "QWK, corrected for being picked",
    "systems": "Systems compared",
    "kept": "Of those, may be the best",
    "baseline": "Plain linear baseline",
    "over_baseline": "QWK over that baseline",
    "enough_at": "Enough at",
    "part": "Subgroup",
    "ability_gap": "Ability gap",
    "bias_verdict": "Is it biased?",
    "qwk_rest": "QWK of the rest",
    "pearson_rest": "r of the rest",
    "accuracy_verdict": "Is it less accurate?",
    "rule_cost": "Cost of the rule",
    "qwk_others": "QWK with other raters",
    "qwk_machine": "QWK with the machine",
    "rater_qwk": "A rater's QWK",
    "out_of_range": "Outside the humans' range",
    "qwk_degradation": "QWK degradation",
    "r_degradation": "r degradation",
    "human_r": "Human r with length",
    "machine_r": "Machine r with length",
    "error_change": "Change in error",
    "rmse_change": "Change in RMSE",
    "qwk_at_tenth": "QWK at 10%",
    "gain_over_random": "Gain over random at 10%",
    "best_qwk": "Highest QWK",
    "best_budget": "At the share",
    "odds_ratio": "Odds ratio",
    "shrunk": "Penalised",
    "lowest_slope": "Lowest slope",
    "highest_slope": "Highest slope",
    "starts_at": "Starts at raw score",
    "partial_r": "Partial r",
    "feature_a": "Feature A",
    "feature_b": "Feature B",
}


def heading_of(column: str) -> str:
    return HEADINGS.get(column, column)
