"""Which models and rules are the simpler: easier to explain, and with less to learn from a sample."""

from collections.abc import Mapping, Sequence

from scoremodels.analysis.systems import GIVEN, SystemKey

# Simplest first. Any other name is a plug-in, of which nothing is known, so it comes last.
MODEL_ORDER = (
    "best-feature",
    "linear",
    "ridge",
    "logit",
    "probit",
    "mord-at",
    "mord-it",
    "ranksvm",
    "listnet",
    "lca",
    "gce",
    "cart",
    "boosting",
    "neural",
)
RULE_ORDER = (GIVEN, "round", "mode", "rescale", "kappa", "quantize")


def complexity(keys: Sequence[SystemKey], stands_for: Mapping[str, str]) -> list[int]:
    """A rank per system, lowest for the simplest: by its model, and then by its rule.

    `stands_for` gives the built-in model or rule behind a name, or "" for a plug-in. A name that it lacks
    stands for itself.
    """

    def place(name: str, order: Sequence[str]) -> int:
        built_in = stands_for.get(name, name)
        return order.index(built_in) if built_in in order else len(order)

    places = [(place(key.model, MODEL_ORDER), place(key.rule, RULE_ORDER)) for key in keys]
    return [model * (len(RULE_ORDER) + 1) + rule for model, rule in places]


def linear_baseline(ranked: Sequence[SystemKey], stands_for: Mapping[str, str]) -> SystemKey | None:
    """Least squares on all the features, rescaled, or the nearest thing to it that was tried."""
    linear = {"linear": 0, "ridge": 1}

    def distance(key: SystemKey) -> tuple[int, bool, bool]:
        model, rule = (stands_for.get(name, name) for name in (key.model, key.rule))
        return linear[model], key.selection != "all", rule != "rescale"

    tried = [key for key in ranked if stands_for.get(key.model, key.model) in linear]
    return min(tried, key=distance, default=None)
