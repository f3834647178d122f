"""The models, rules and selections of a study, from however the user named them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from sklearn.base import clone

from scoremodels.errors import InputError, cause_of, listing, suggestion
from scoremodels.plugins.discovery import find
from scoremodels.registry import DEFAULT_MODELS, MODELS, RULES, Model, Sample
from scoremodels.rules.quantizer import Quantizer
from scoremodels.selection import NO_SELECTION, selector

Named = str | Iterable[Any] | Mapping[str, Any] | None


@dataclass(frozen=True)
class Lineup:
    """In `models`, an estimator is a built-in model's name or else an object."""

    models: dict[str, Model]
    rules: dict[str, Any]
    selections: tuple[str, ...]
    tune: bool

    @classmethod
    def of(
        cls, models: Named = None, rules: Named = None, select: Named = None, tune: bool = True
    ) -> "Lineup":
        entrants = {
            name: _model(name, given) for name, given in _by_name(models, DEFAULT_MODELS, MODELS).items()
        }
        chosen = {name: _rule(name, given, tune) for name, given in _by_name(rules, RULES, RULES).items()}
        selections = tuple(dict.fromkeys(name.casefold() for name in _by_name(select, [NO_SELECTION], ())))
        for selection in selections:
            selector(selection)
        for name, model in entrants.items():
            if not any(suits(rule, _example(model)) for rule in chosen.values()):
                raise InputError(
                    f"The rule {listing(chosen)} needs a distribution over levels, and the model {name} "
                    "gives none. Add another rule, or choose models such as logit, probit, cart and gce."
                )
        return cls(entrants, chosen, selections, tune)

    def describe(self) -> dict[str, Any]:
        """For the record: each entry as Python would show it."""
        models, rules = (
            {name: repr(entry) for name, entry in part.items()} for part in (self.models, self.rules)
        )
        return {"models": models, "rules": rules, "selections": self.selections, "tune": self.tune}


def suits(rule: Any, estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba") or not getattr(rule, "needs_distribution", False)


def metrics_of(metrics: Named) -> dict[str, Callable[[Any, Any], float]]:
    """Users' metrics, each a function of the human and the machine scores."""
    named = _by_name(metrics or None, (), ())
    return {
        name.rpartition(":")[2]: find(given, "metric") if isinstance(given, str) else given
        for name, given in named.items()
    }


def _by_name(given: Named, default: Iterable[str], built_in: Iterable[str]) -> dict[str, Any]:
    if given is None:
        return {name: name for name in default}
    if isinstance(given, str):
        given = [name for name in given.split(",") if name.strip()]
    elif hasattr(given, "fit") or not isinstance(given, Iterable):
        given = [given]
    named = {str(name): item for name, item in given.items()} if isinstance(given, Mapping) else {}
    for item in () if isinstance(given, Mapping) else given:
        if isinstance(item, str):
            name = item.strip().casefold() if item.strip().casefold() in built_in else item.strip()
            named[name] = name
            continue
        inner = item.estimator if isinstance(item, Model) else item
        name = inner if isinstance(inner, str) else getattr(inner, "__name__", type(inner).__name__)
        if name in named:
            raise InputError(f"Two entries would both be called {name}. Pass a dict that names each.")
        named[name] = item
    if not named:
        raise InputError("A list of models, rules or selections is empty. Name one or more, or leave it out.")
    return named


def _settings(name: str, given: Mapping[str, Any], allowed: list[str]) -> dict[str, Any]:
    """A table of a study file. Without `estimator`, its own name says what it sets up."""
    for key, value in given.items():
        if key not in allowed:
            raise InputError(
                f"'{name}' has no setting '{key}'. The settings are {listing(allowed)}; "
                f"a parameter is written parameters = {{ {key} = ... }}."
            )
        expected = {"parameters": Mapping, "grid": Mapping, "cv": bool, "standardise": bool}.get(key, object)
        if not isinstance(value, expected):
            raise InputError(
                f"'{key}' of '{name}' must be {'true or false' if expected is bool else 'a table'}."
            )
    return {"estimator": name, **given}


def _model(name: str, given: Any) -> Model:
    if isinstance(given, Mapping):
        given = Model(**_settings(name, given, [field.name for field in fields(Model)]))
    model = given if isinstance(given, Model) else Model(given)
    if isinstance(model.estimator, str) and model.estimator not in MODELS:
        model = replace(model, estimator=find(model.estimator, "model", tuple(MODELS)))
    if not isinstance(model.estimator, str):
        model = replace(model, estimator=_instance(name, model.estimator, model.parameters))

    example = _example(model)
    grid = model.grid and {_full_name(name, example, key): values for key, values in model.grid.items()}
    for key, values in (grid or {}).items():
        if isinstance(values, str | Mapping) or not hasattr(values, "__len__") or not len(values):
            raise InputError(f"The grid of '{name}' must give '{key}' a list of values, as in [0.1, 1, 10].")
    parameters = {_full_name(name, example, key): value for key, value in model.parameters.items()}
    return replace(model, parameters=parameters, grid=grid and {key: list(grid[key]) for key in grid})


def _rule(name: str, given: Any, tune: bool) -> Any:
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


def _instance(name: str, given: Any, parameters: Mapping[str, Any], is_scorer: bool = True) -> Any:
    # Checked before it is called: a study file must not be able to call just any function.
    if not (hasattr(given, "fit") and hasattr(given, "predict")):
        raise InputError(
            f"'{name}' has no fit and predict methods. Name a class, or an instance, that has both."
        )
    try:
        return clone(given(**parameters) if isinstance(given, type) else given, safe=is_scorer)
    except Exception as error:
        raise InputError(
            f"Cannot set up '{name}' ({cause_of(error)}). Check its parameters; a scorer must be a "
            "scikit-learn estimator, and `scoremodels models --check NAME` says what it lacks."
        ) from error


def _example(model: Model) -> Any:
    if isinstance(model.estimator, str):
        return MODELS[model.estimator].estimator(Sample(rows=100, columns=10, spread=1))
    return model.estimator


def _full_name(name: str, estimator: Any, key: str) -> str:
    """A nested parameter may go by its last part, `alpha` for `ridge__alpha`, where that is unambiguous."""
    known = list(estimator.get_params()) if hasattr(estimator, "get_params") else []
    matches = [key] if key in known else [full for full in known if full.endswith(f"__{key}")]
    if len(matches) != 1:
        hint = suggestion(key, known) if known else "It takes none."
        raise InputError(f"'{name}' has no parameter '{key}'. {hint}")
    return matches[0]
