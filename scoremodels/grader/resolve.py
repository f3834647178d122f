"""A model or a rule, from however the user named it."""

from collections.abc import Mapping
from dataclasses import fields, replace
from functools import partial
from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from scoremodels.errors import InputError, cause_of, listing, suggestion
from scoremodels.models.recipe import Inputs, Model, Recipe, Shape, Wide, always
from scoremodels.plugins.discovery import find, make
from scoremodels.registry import MODELS, RULES
from scoremodels.rules.quantizer import Quantizer


def resolve_model(name: str, given: Any) -> Recipe:
    """From a name, a class, an instance, a `Model` or a study file's table."""
    if isinstance(given, Recipe):
        return given
    if isinstance(given, Mapping):
        given = Model(**_settings(name, given, [field.name for field in fields(Model)]))
    model = given if isinstance(given, Model) else Model(given)
    if isinstance(model.estimator, str) and model.estimator in MODELS:
        recipe = MODELS[model.estimator]
    else:
        recipe = _plug_in(name, model)

    example, grid = recipe.example(), None
    if model.grid is not None:
        grid = {_full_name(name, example, key): _values(name, key, model.grid[key]) for key in model.grid}
    parameters = {_full_name(name, example, key): value for key, value in model.parameters.items()}
    return replace(recipe, name=name, parameters=parameters, grid=grid, cv=model.cv, impute=model.impute)


def taken_as_is(estimator: Any) -> Recipe:
    """An estimator that gets no preparation and no tuning."""
    name = type(estimator).__name__
    return Recipe(name, partial(_copy, estimator), inputs=Inputs.AS_GIVEN, wide=Wide.NONE, name=name)


def resolve_rule(name: str, given: Any, tune: bool = True) -> Any:
    """From a name, a class, an instance or a study file's table."""
    parameters: Mapping[str, Any] = {}
    if isinstance(given, Mapping):
        settings = _settings(name, given, ["estimator", "parameters"])
        given, parameters = settings["estimator"], settings.get("parameters", {})
    if isinstance(given, str):
        if given == "quantize" and not tune:
            given = Quantizer()
        else:
            given = RULES[given] if given in RULES else find(given, "rule", tuple(RULES))
    rule = _instance(name, given, parameters, is_scorer=False)
    if parameters and not isinstance(given, type):
        rule.set_params(**{_full_name(name, rule, key): value for key, value in parameters.items()})
    return rule


def needs_distribution(rule: Any) -> bool:
    return getattr(rule, "needs_distribution", False)


def name_of(given: Any) -> str:
    """What a model, rule, selector or metric is called if its user gives it no name."""
    if isinstance(given, Recipe):
        return given.name
    inner = given.estimator if isinstance(given, Model) else given
    return inner if isinstance(inner, str) else getattr(inner, "__name__", type(inner).__name__)


def _plug_in(name: str, model: Model) -> Recipe:
    found = model.estimator
    if isinstance(found, str):
        scorer, _, rule = found.partition("+")
        if rule in RULES:
            raise InputError(
                f"'{found}' is a model and a rule. Name {scorer} as the model, and {rule} as the rule."
            )
        found = find(found, "model", tuple(MODELS))
    estimator = _instance(name, found, model.parameters)
    return Recipe(
        repr(estimator),
        partial(_copy, estimator),
        always(getattr(estimator, "default_grid", {})),
        overfits=not isinstance(estimator, FrozenEstimator),
        wide=Wide.NONE,
        inputs=Inputs.Z_SCORES if model.standardise else Inputs.OWN_COLUMNS,
    )


def _copy(estimator: Any, shape: Shape) -> Any:
    return clone(estimator)


def _values(name: str, key: str, values: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not hasattr(values, "__len__") or not len(values):
        raise InputError(f"The grid of '{name}' must give '{key}' a list of values, as in [0.1, 1, 10].")
    return list(values)


def _settings(name: str, given: Mapping[str, Any], allowed: list[str]) -> dict[str, Any]:
    """A table of a study file. Without `estimator`, its own name says what it sets up."""
    for key, value in given.items():
        if key not in allowed:
            raise InputError(
                f"'{name}' has no setting '{key}'. The settings are {listing(allowed)}; "
                f"a parameter is written parameters = {{ {key} = ... }}."
            )
        expected = {"estimator": object, "parameters": Mapping, "grid": Mapping}.get(key, bool)
        if not isinstance(value, expected):
            raise InputError(
                f"'{key}' of '{name}' must be {'true or false' if expected is bool else 'a table'}."
            )
    return {"estimator": name, **given}


def _instance(name: str, given: Any, parameters: Mapping[str, Any], is_scorer: bool = True) -> Any:
    given = make(given)
    # Checked before it is given parameters: a study file must not be able to call just any class.
    if not (hasattr(given, "fit") and hasattr(given, "predict")):
        raise InputError(
            f"'{name}' has no fit and predict methods. Name a class or an object that has both, or a "
            "function that returns one."
        )
    try:
        return clone(given(**parameters) if isinstance(given, type) else given, safe=is_scorer)
    except Exception as error:
        raise InputError(
            f"Cannot set up '{name}' ({cause_of(error)}). Check its parameters; a scorer must be a "
            "scikit-learn estimator, and `scoremodels.check_scorer` says what it lacks."
        ) from error


def _full_name(name: str, estimator: Any, key: str) -> str:
    """A nested parameter may go by its last part, `alpha` for `ridge__alpha`, where that is unambiguous."""
    known = list(estimator.get_params()) if hasattr(estimator, "get_params") else []
    matches = [key] if key in known else [full for full in known if full.endswith(f"__{key}")]
    if len(matches) != 1:
        hint = suggestion(key, known) if known else "It takes none."
        raise InputError(f"'{name}' has no parameter '{key}'. {hint}")
    return matches[0]
