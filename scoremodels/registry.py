"""The built-in models and rules, by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sklearn.linear_model import LinearRegression, Ridge
from sklearn.tree import DecisionTreeClassifier

from scoremodels.rules.kappa import KappaCuts
from scoremodels.rules.mode import Mode
from scoremodels.rules.quantizer import Quantizer
from scoremodels.rules.rounding import Rescale, Round
from scoremodels.scorers.cumulative import CumulativeLink
from scoremodels.scorers.gaussian import GaussianExpectation
from scoremodels.scorers.listnet import ListNet
from scoremodels.scorers.polynomial import PolynomialAdjustment
from scoremodels.scorers.ranksvm import RankSVM
from scoremodels.selection import BestFeature

Grid = Mapping[str, Sequence[Any]]


class Sample(NamedTuple):
    """All that a default may depend on: the training sample's shape, and the SD of its scores."""

    rows: int
    columns: int
    spread: float


@dataclass(frozen=True)
class Model:
    """A scorer with its settings: an estimator, a built-in model's name, or `package.module:Name`.

    `parameters` are fixed, and `grid` is tuned inside the training sample for the raw score's Pearson r. With
    `cv`, rules are fitted on out-of-fold scores; that is the default for all but the built-in models that do
    not overfit. Empty cells are always imputed. Built-in models are given z-scores of the features that are
    not redundant, and others are too with `standardise`.
    """

    estimator: Any
    parameters: Mapping[str, Any] = field(default_factory=dict)
    grid: Grid | None = None
    cv: bool | None = None
    standardise: bool = False


class BuiltIn(NamedTuple):
    """How a built-in model is set up for a sample, and what it does with a wide one.

    `wide` is "penalty" where a penalty keeps it sound on up to 256 principal components; "components" where
    their number must be tuned as soon as there are under two rows a feature; "late" for trees, which are
    better off with the features themselves until those are very many; and "none".
    """

    description: str
    estimator: Callable[[Sample], Any]
    grid: Callable[[Sample], Grid] = lambda sample: {}
    overfits: bool = False
    wide: str = "penalty"
    search_steps: Callable[[], list[Any]] = list


def _penalties(sample: Sample, shares: Sequence[float] = (0.003, 0.03, 0.3, 3)) -> list[float]:
    # The more features share one signal, the smaller each slope, and the heavier the right penalty.
    return [float(f"{share * sample.columns:.2g}") for share in shares]


def _alpha_grid(sample: Sample) -> Grid:
    return {"alpha": _penalties(sample)}


def _tree_grid(sample: Sample) -> Grid:
    leaves = sorted({max(5, sample.rows // share) for share in (200, 50, 12)})
    return {"min_samples_leaf": leaves, "ccp_alpha": [0, 1.5 / sample.rows]}


def _network(sample: Sample) -> Any:
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.preprocessing import StandardScaler

    network = MLPRegressor(
        hidden_layer_sizes=(4,), activation="logistic", solver="lbfgs", alpha=0.3, max_iter=500, tol=2e-4
    )
    return TransformedTargetRegressor(network, transformer=StandardScaler(), check_inverse=False)


def _boosting(sample: Sample) -> Any:
    from sklearn.ensemble import HistGradientBoostingRegressor

    # Its own early stopping would hold out rows without regard to speakers.
    return HistGradientBoostingRegressor(
        learning_rate=0.04,
        max_iter=200,
        max_leaf_nodes=8,
        min_samples_leaf=min(30, max(2, sample.rows // 10)),
        max_features=0.3,
        early_stopping=False,
    )


def _mord(name: str) -> Callable[[Sample], Any]:
    def build(sample: Sample) -> Any:
        import mord

        return getattr(mord, name)()

    return build


MODELS = {
    "logit": BuiltIn("cumulative logit (2012)", lambda _: CumulativeLink("logit"), _alpha_grid),
    "probit": BuiltIn(
        "cumulative probit",
        lambda _: CumulativeLink("probit"),
        lambda sample: {"alpha": _penalties(sample, (0.01, 0.1, 1, 10))},  # its slopes are 1.7 times smaller
    ),
    "linear": BuiltIn("least squares", lambda _: LinearRegression(), wide="components"),
    "cart": BuiltIn(
        "classification tree", lambda _: DecisionTreeClassifier(min_samples_leaf=20), _tree_grid, True, "late"
    ),
    "gce": BuiltIn(
        "a Gaussian per level, and the expected level (2015)",
        lambda _: GaussianExpectation(),
        lambda _: {"pooling": [100, 1e4, 1e7], "shrinkage": [0.02, 0.3]},
        True,
        "components",
    ),
    "lca": BuiltIn(
        "least squares with a polynomial adjustment (2015)",
        lambda _: PolynomialAdjustment(),
        lambda _: {"degree": [1, 3, 6]},
        wide="components",
    ),
    "neural": BuiltIn(
        "one hidden layer of 4 sigmoid units (2015)",
        _network,
        lambda _: {"regressor__alpha": [0.3, 1, 3]},
        True,
        "components",
    ),
    "ranksvm": BuiltIn("pairwise ranker with the hinge loss (2015)", lambda _: RankSVM(), _alpha_grid),
    "listnet": BuiltIn(
        "listwise ranker (2015)",
        lambda sample: ListNet(temperature=2 * sample.spread, alpha=0.003 * sample.columns),
        lambda sample: {
            "temperature": [float(f"{sds * sample.spread:.2g}") for sds in (1, 5)],
            "alpha": _penalties(sample, (0.01, 0.1, 1, 10)),
        },
    ),
    "mord-at": BuiltIn("mord's all-threshold logistic model", _mord("LogisticAT"), _alpha_grid),
    "mord-it": BuiltIn("mord's immediate-threshold logistic model", _mord("LogisticIT"), _alpha_grid),
    "boosting": BuiltIn(
        "gradient-boosted trees", _boosting, lambda _: {"max_leaf_nodes": [3, 8, 24]}, True, "late"
    ),
    "ridge": BuiltIn(
        "least squares with a penalty",
        lambda sample: Ridge(alpha=0.1 * sample.columns),
        lambda sample: {"alpha": _penalties(sample, (0.003, 0.03, 0.1, 0.3, 1, 3, 10))},
        wide="none",
    ),
    "best-feature": BuiltIn(
        "a line through the feature most correlated with the score",
        lambda _: LinearRegression(),
        wide="none",
        search_steps=lambda: [BestFeature()],
    ),
}
DEFAULT_MODELS = tuple(MODELS)[:9]

RULES = {
    "round": Round(),
    "mode": Mode(),
    "rescale": Rescale(),
    "quantize": Quantizer("tune"),
    "kappa": KappaCuts(),
}
RULE_DESCRIPTIONS = {
    "round": "the nearest level",
    "mode": "the most probable level, for models that give probabilities",
    "rescale": "match the raters' mean and SD, then round",
    "quantize": "class-normalized quantization (2015), its exponent tuned",
    "kappa": "the cut points of highest training QWK, exactly",
}
