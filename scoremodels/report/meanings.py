"""The built-in models, rules and policies in words for a reader who is no statistician."""

from scoremodels.analysis.analyse import Analysis
from scoremodels.analysis.systems import GIVEN, SystemKey
from scoremodels.report.parts import Facts

MODELS = {
    "logit": "Ordered logistic regression: a weighted sum of the features gives the chance of each level.",
    "probit": "Ordered probit regression: a weighted sum of the features gives the chance of each level, "
    "through the normal curve.",
    "linear": "Linear regression: a weighted sum of the features, fitted to come close to the human score.",
    "ridge": "Linear regression whose weights are held back, so that it is steadier on few responses.",
    "cart": "A decision tree: a series of yes-or-no questions about the features leads to a level.",
    "gce": "Learns what the features look like at each level, and gives the level to be expected.",
    "lca": "Linear regression, followed by a curve that bends its scores towards the humans'.",
    "neural": "A small neural network, which can follow curved relations between features and score.",
    "ranksvm": "A weighted sum of the features, fitted to put each pair of responses in the right order.",
    "listnet": "A weighted sum of the features, fitted to put the whole list of responses in the right "
    "order.",
    "mord-at": "An ordered logistic model that is penalised for every level by which it misses.",
    "mord-it": "An ordered logistic model that is penalised at the two edges of the right level.",
    "boosting": "Many small decision trees, each correcting those before it.",
    "ranknet": "A linear score fitted to put each pair of responses in the right order.",
    "best-feature": "A straight line through the one feature that follows the human score most closely.",
}
RULES = {
    "round": "Gives the level nearest to the raw score.",
    "mode": "Gives the level that the model finds most probable.",
    "rescale": "Stretches the raw scores to the mean and spread of the human scores, then rounds.",
    "quantize": "Places the cut points for the least error, with more weight on rare levels.",
    "kappa": "Places the cut points that give the highest QWK on the responses that it learns from.",
    GIVEN: "Takes the scores as they were given.",
}
POLICIES = {
    "predicted": "Sends first the responses on which a human is predicted to help most.",
    "lowest": "Sends first the responses with the lowest raw scores.",
    "random": "Sends responses at random.",
    "hard-case": "Sends first the responses on which two raters differ. It needs the very ratings that it "
    "means to save, so it cannot be used in practice.",
}


def steps_of(result: Analysis, key: SystemKey) -> Facts:
    """What one system does, step by step."""
    steps = [(key.model, model_meaning(result, key.model)), (key.rule, rule_meaning(result, key.rule))]
    if key.selection != "all":
        steps.append((key.selection, selection_meaning(key.selection)))
    return Facts("", steps)


def models_and_rules(result: Analysis) -> list[Facts]:
    """Those that the study tried. Scores made elsewhere and taken as given need no explaining."""
    models, rules = result.tables["leaderboard"]["model"].unique(), result.metrics["rule"].unique()
    facts = []
    if not result.is_evaluation:
        facts.append(Facts("The models", [(name, model_meaning(result, name)) for name in models]))
    if set(rules) != {GIVEN}:
        facts.append(Facts("The rules", [(name, rule_meaning(result, name)) for name in rules]))
    return facts


def names_in(result: Analysis) -> dict[str, str]:
    return POLICIES | {name: meaning for facts in models_and_rules(result) for name, meaning in facts.items}


def model_meaning(result: Analysis, name: str) -> str:
    if result.is_evaluation:
        return "Scores made elsewhere, and supplied under this name."
    return MODELS.get(result.stands_for.get(name, name), "A model supplied by whoever ran this study.")


def rule_meaning(result: Analysis, name: str) -> str:
    return RULES.get(result.stands_for.get(name, name), "A rule supplied by whoever ran this study.")


def selection_meaning(name: str) -> str:
    if name == "quantized":
        return (
            "Uses the features that follow the score, each as it is or cut into levels, whichever is closer."
        )
    return f"Uses only the {name.removeprefix('top')} features that did most on the training rows."
