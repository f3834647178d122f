"""The models, rules and selections of a study, from however the user named them."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from scoremodels.data.dataset import Dataset
from scoremodels.errors import InputError, listing
from scoremodels.grader import Grader
from scoremodels.grader.resolve import name_of, needs_distribution, resolve_model, resolve_rule
from scoremodels.models.recipe import Inputs, Recipe
from scoremodels.options import Choices
from scoremodels.plugins.discovery import find
from scoremodels.registry import DEFAULT_MODELS, MODELS, RULES
from scoremodels.selection import NO_SELECTION, selector

Named = str | Iterable[Any] | Mapping[str, Any] | None


@dataclass(frozen=True)
class Lineup:
    models: dict[str, Recipe]
    rules: dict[str, Any]
    selections: dict[str, Any]  # each a step of a pipeline, or None
    tune: bool
    clamp: float | None

    @classmethod
    def of(cls, choices: Choices) -> "Lineup":
        named = _by_name(choices.models, DEFAULT_MODELS, MODELS)
        models = {name: resolve_model(name, given) for name, given in named.items()}
        if choices.impute:
            models = {name: replace(recipe, impute=True) for name, recipe in models.items()}
        rules = rules_of(choices.rules, choices.tune)
        selections = {
            name.casefold() if isinstance(given, str) and given == name else name: selector(given)
            for name, given in _by_name(choices.select, [NO_SELECTION], ()).items()
        }
        for name, recipe in models.items():
            if not recipe.gives_distribution and all(map(needs_distribution, rules.values())):
                raise InputError(
                    f"The rule {listing(rules)} needs a distribution over levels, and the model {name} "
                    "gives none. Add another rule, or choose models such as logit, probit, cart and gce."
                )
        return cls(models, rules, selections, choices.tune, choices.clamp)

    @property
    def fits_per_draw(self) -> int:
        return len(self.models) * len(self.selections)

    def grader(self, model: str, rule: Any, selection: str, seed: int) -> Grader:
        """Unfitted. A bake-off's task and a final fit both start from it."""
        select = self.selections[selection]
        return Grader(self.models[model], rule, select=select, clamp=self.clamp, tune=self.tune, seed=seed)

    def narrowed(self, model: str, rule: str, selection: str) -> "Lineup":
        return replace(
            self,
            models={model: self.models[model]},
            rules={rule: self.rules[rule]},
            selections={selection: self.selections[selection]},
        )

    def passed_over(self, dataset: Dataset) -> list[str]:
        """A warning that names the columns which some models cannot use, if there are any."""
        unused = [name for name in dataset.frame if name not in dataset.features]
        models = [name for name, recipe in self.models.items() if recipe.inputs is Inputs.Z_SCORES]
        if len(models) < len(self.models) and any(step is not None for step in self.selections.values()):
            models.append("feature selection")
        if not (unused and models):
            return []
        return [f"{listing(models, 15)} used the numeric columns alone, and passed over {listing(unused)}."]

    def describe(self) -> dict[str, Any]:
        """For the record: each entry as Python would show it, less any address in memory."""
        models, rules = (
            {name: re.sub(" at 0x[0-9a-fA-F]+", "", repr(entry)) for name, entry in part.items()}
            for part in (self.models, self.rules)
        )
        return {"models": models, "rules": rules, "selections": list(self.selections), "tune": self.tune}


def rules_of(rules: Named, tune: bool = True) -> dict[str, Any]:
    return {name: resolve_rule(name, given, tune) for name, given in _by_name(rules, RULES, RULES).items()}


def metrics_of(metrics: Named) -> dict[str, Callable[[Any, Any], float]]:
    """Users' metrics, each a function of the human and the machine scores."""
    named = _by_name(metrics, (), ()) if metrics else {}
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
        elif (name := name_of(item)) in named:
            raise InputError(f"Two entries would both be called {name}. Pass a dict that names each.")
        else:
            named[name] = item
    if not named:
        raise InputError("A list of models, rules or selections is empty. Name one or more, or leave it out.")
    return named
