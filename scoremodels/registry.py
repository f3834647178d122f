"""The built-in models and rules, by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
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
_SETTINGS = ("parameters", "grid", "cv", "impute")  # what a user can set of any model


class Shape(NamedTuple):
    """All that a default may depend on: the training sample's shape, and the SD of its scores."""

    rows: int
    columns: int
    spread: float


@dataclass(frozen=True)
class Model:
    """A scorer with its settings, for a bake-off or a `Grader`.

    Parameters
    ----------
    estimator : estimator or str
        An estimator, a built-in model's name, or `package.module:Name`.
    parameters : dict
        Fixed parameters. A nested one may go by its last part, where that is unambiguous.
    grid : dict of lists, optional
        Tuned inside the training sample, for the raw score's Pearson r. It replaces the model's own grid.
    cv : bool, optional
        Whether rules are fitted on out-of-fold scores. They are, but for built-in models that do not overfit.
    standardise : bool
        Give a plug-in what built-in models get: z-scores of the numeric features that are not redundant.
    impute : bool
        Fill empty cells with the training median, even for a plug-in that could take them.

    Examples
    --------
    >>> small_tree = scoremodels.Model("cart", grid={"max_depth": [2, 3, 4]})
    """

    estimator: Any
    parameters: Mapping[str, Any] = field(default_factory=dict)
    grid: Grid | None = None
    cv: bool | None = None
    standardise: bool = False
    impute: bool = False


class Inputs(Enum):
    """What a model is given."""

    Z_SCORES = auto()  # of the numeric columns, imputed, less the redundant ones
    OWN_COLUMNS = auto()  # the user's table, with the text and empty cells that the model can take
    AS_GIVEN = auto()  # whatever its Grader is given, untouched


class Wide(Enum):
    """What a model does with a wide sample."""

    PENALTY = auto()  # a penalty keeps it sound on up to 256 principal components
    COMPONENTS = auto()  # their number is tuned, as soon as there are under two rows a feature
    LATE = auto()  # trees are better off with the features themselves, until those are very many
    NONE = auto()


def _no_grid(shape: Shape) -> Grid:
    return {}


@dataclass(frozen=True, repr=False)
class Recipe:
    """A model, resolved: how to build it for a sample, what it is given, and what its user has set."""

    description: str
    build: Callable[[Shape], Any]
    default_grid: Callable[[Shape], Grid] = _no_grid
    overfits: bool = False
    wide: Wide = Wide.PENALTY
    search_steps: Callable[[], list[Any]] = list
    inputs: Inputs = Inputs.Z_SCORES
    is_built_in: bool = True
    name: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    grid: Grid | None = None
    cv: bool | None = None
    impute: bool = False

    def example(self) -> Any:
        """An unfitted estimator, to ask what it can do."""
        return self.build(Shape(rows=100, columns=10, spread=1))

    @property
    def gives_distribution(self) -> bool:
        return hasattr(self.example(), "predict_proba")

    @property
    def built_in_name(self) -> str:
        """Empty for a plug-in."""
        return next((name for name, recipe in MODELS.items() if recipe.build is self.build), "")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle cannot hold a lambda, so a built-in model goes by its name."""
        if not self.built_in_name:
            return Recipe, tuple(vars(self).values())
        return _built_in, (self.built_in_name, {name: getattr(self, name) for name in ("name", *_SETTINGS)})

    def __repr__(self) -> str:
        unset = Recipe("", self.build)
        given = [name for name in _SETTINGS if getattr(self, name) != getattr(unset, name)]
        return ", ".join([self.description, *(f"{name}={getattr(self, name)!r}" for name in given)])


def _built_in(name: str, settings: dict[str, Any]) -> Recipe:
    return replace(MODELS[name], **settings)


def _penalties(shape: Shape, shares: Sequence[float] = (0.003, 0.03, 0.3, 3)) -> list[float]:
    # The more features share one signal, the smaller each slope, and the heavier the right penalty.
    return [float(f"{share * shape.columns:.2g}") for share in shares]


def _alpha_grid(shape: Shape) -> Grid:
    return {"alpha": _penalties(shape)}


def _tree_grid(shape: Shape) -> Grid:
    leaves = sorted({max(5, shape.rows // share) for share in (200, 50, 12)})
    return {"min_samples_leaf": leaves, "ccp_alpha": [0, 1.5 / shape.rows]}


def _network(shape: Shape) -> Any:
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.preprocessing import StandardScaler

    network = MLPRegressor(
        hidden_layer_sizes=(4,), activation="logistic", solver="lbfgs", alpha=0.3, max_iter=500, tol=2e-4
    )
    return TransformedTargetRegressor(network, transformer=StandardScaler(), check_inverse=False)


def _boosting(shape: Shape) -> Any:
    from sklearn.ensemble import HistGradientBoostingRegressor

    # Its own early stopping would hold out rows without regard to speakers.
    return HistGradientBoostingRegressor(
        learning_rate=0.04,
        max_iter=200,
        max_leaf_nodes=8,
        min_samples_leaf=min(30, max(2, shape.rows // 10)),
        max_features=0.3,
        early_stopping=False,
    )


def _mord(name: str) -> Callable[[Shape], Any]:
    def build(shape: Shape) -> Any:
        import mord

        return getattr(mord, name)()

    return build


MODELS = {
    "logit": Recipe("cumulative logit (2012)", lambda _: CumulativeLink("logit"), _alpha_grid),
    "probit": Recipe(
        "cumulative probit",
        lambda _: CumulativeLink("probit"),
        lambda shape: {"alpha": _penalties(shape, (0.01, 0.1, 1, 10))},  # its slopes are 1.7 times smaller
    ),
    "linear": Recipe("least squares", lambda _: LinearRegression(), wide=Wide.COMPONENTS),
    "cart": Recipe(
        "classification tree",
        lambda _: DecisionTreeClassifier(min_samples_leaf=20),
        _tree_grid,
        overfits=True,
        wide=Wide.LATE,
    ),
    "gce": Recipe(
        "a Gaussian per level, and the expected level (2015)",
        lambda _: GaussianExpectation(),
        lambda _: {"pooling": [100, 1e4, 1e7], "shrinkage": [0.02, 0.3]},
        overfits=True,
        wide=Wide.COMPONENTS,
    ),
    "lca": Recipe(
        "least squares with a polynomial adjustment (2015)",
        lambda _: PolynomialAdjustment(),
        lambda _: {"degree": [1, 3, 6]},
        wide=Wide.COMPONENTS,
    ),
    "neural": Recipe(
        "one hidden layer of 4 sigmoid units (2015)",
        _network,
        lambda _: {"regressor__alpha": [0.3, 1, 3]},
        overfits=True,
        wide=Wide.COMPONENTS,
    ),
    "ranksvm": Recipe("pairwise ranker with the hinge loss (2015)", lambda _: RankSVM(), _alpha_grid),
    "listnet": Recipe(
        "listwise ranker (2015)",
        lambda shape: ListNet(temperature=2 * shape.spread, alpha=0.003 * shape.columns),
        lambda shape: {
            "temperature": [float(f"{sds * shape.spread:.2g}") for sds in (1, 5)],
            "alpha": _penalties(shape, (0.01, 0.1, 1, 10)),
        },
    ),
    "mord-at": Recipe("mord's all-threshold logistic model", _mord("LogisticAT"), _alpha_grid),
    "mord-it": Recipe("mord's immediate-threshold logistic model", _mord("LogisticIT"), _alpha_grid),
    "boosting": Recipe(
        "gradient-boosted trees",
        _boosting,
        lambda _: {"max_leaf_nodes": [3, 8, 24]},
        overfits=True,
        wide=Wide.LATE,
    ),
    "ridge": Recipe(
        "least squares with a penalty",
        lambda shape: Ridge(alpha=0.1 * shape.columns),
        lambda shape: {"alpha": _penalties(shape, (0.003, 0.03, 0.1, 0.3, 1, 3, 10))},
        wide=Wide.NONE,
    ),
    "best-feature": Recipe(
        "a line through the feature most correlated with the score",
        lambda _: LinearRegression(),
        wide=Wide.NONE,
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
