"""The reference score, and how it comes from the ratings."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.resolve import contributors, find_method, possible_sums, resolve
from scoremodels.data.responses import Responses
from scoremodels.data.rows import Log
from scoremodels.data.scale import Scale
from scoremodels.errors import InputError, listing, option

# Of more prompts, none is searched for a method of its own.
_MOST_PROMPTS = 200
# On fewer responses, a method could give the scores by chance.
_FEWEST_RESPONSES = 20


class Reference(NamedTuple):
    human: NDArray[np.float64]
    raters: tuple[str, ...]
    method: str | None
    prompt_methods: dict[str, str]


def scores_given(responses: Responses, method: str | None, with_raters: bool) -> NDArray[np.float64]:
    """The scores that a scale must hold, a row per response."""
    if method != "sum":
        return responses.given(with_raters)
    if responses.labels:
        raise InputError(
            f"{option('resolve', 'sum')} adds the ratings, and these are labels. "
            f"Use {option('resolve', 'mean')} or {option('resolve', 'median')}."
        )
    return possible_sums(responses.raters)[:, None]


def find_reference(
    human: NDArray[np.float64] | None,
    score_name: str,
    raters: pd.DataFrame,
    method: str | None,
    prompts: NDArray[np.object_] | None,
    scale: Scale,
    log: Log,
) -> Reference:
    """Build the score by `method`, or find how a given one was built."""
    if human is None:
        assert method
        return Reference(resolve(raters, method, scale, log), contributors(raters, method), method, {})
    if score_name in raters:
        return Reference(human, (score_name,), "first", {})
    sources, method = find_method(human, raters, scale)
    if method == "sum":
        log.notes.append(f"'{score_name}' is the sum of {listing(sources)}.")
    if method is None and prompts is not None and (methods := _by_prompt(human, raters, prompts, scale)):
        return Reference(human, tuple(raters.columns), "by prompt", methods)
    return Reference(human, sources, method, {})


def _by_prompt(
    human: NDArray[np.float64], raters: pd.DataFrame, prompts: NDArray[np.object_], scale: Scale
) -> dict[str, str]:
    members = pd.Series(human).groupby(prompts).indices
    if raters.shape[1] < 2 or len(members) > _MOST_PROMPTS:
        return {}
    twice_rated = (raters.notna().sum(axis=1) > 1).to_numpy()
    methods = {}
    for prompt, rows in members.items():
        _, method = find_method(human[rows], raters.iloc[rows], scale)
        if method == "sum" or (method and twice_rated[rows].sum() >= _FEWEST_RESPONSES):
            methods[str(prompt)] = method
    covered = sum(len(members[prompt]) for prompt in methods)
    return methods if "sum" in methods.values() or covered >= len(human) / 2 else {}


def check_declared_scale(
    responses: Responses, method: str | None, scaled: pd.DataFrame, scale: Scale
) -> None:
    """Ratings under a declared scale were read, in case it is that of their sum. By now that is known."""
    if method == "sum" and responses.human is None:
        sums = possible_sums(responses.raters)
        if (beyond := (sums < scale.levels[0]) | (sums > scale.levels[-1])).any():
            raise InputError(
                f"The ratings of the response '{responses.ids[beyond.argmax()]}' add up to "
                f"{sums[beyond.argmax()]:g}, which is not on the scale {scale}. Give the scale of the sum in "
                f"{option('scale')}."
            )
        return
    for name, ratings in scaled.items():
        if (under := (ratings < scale.levels[0] - 1e-9).to_numpy()).any():
            raise InputError(
                f"{_quote(responses, int(under.argmax()), str(name))} is not on the scale {scale}. "
                "Correct it, or the scale; if it marks a response as not scorable, "
                f"add it to {option('exclude')}."
            )


def _quote(responses: Responses, row: int, name: str) -> str:
    first = responses.tables[0]
    table, place = (first, row) if row < len(first) else (responses.tables[1], row - len(first))
    if name in table:
        return table.quote(place, name)
    return f"The rating {responses.raters[name].iloc[row]:g} of the response '{responses.ids[row]}'"
