"""Whether the machine tells traits apart, or gives one score under several names."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.analysis.topic import Finding, Topic, Verdict
from scoremodels.analysis.wording import number, with_interval
from scoremodels.data.cells import CellKey
from scoremodels.evaluation.agreement import Floats, ratio
from scoremodels.evaluation.bootstrap import SAFE_GROUPS, Bootstrap

# Traits that correlate this much more for the machine than for humans are blurred.
BLUR = 0.1
_MEASURES = ("human_r", "machine_r", "excess_r", "profile_r")


class Scored(NamedTuple):
    """A cell's test responses."""

    ids: NDArray[np.object_]
    rows: NDArray[np.intp]  # in the bootstrap
    human: Floats
    machine: Floats


def traits_topic(cells: Mapping[CellKey, Scored], bootstrap: Bootstrap, system: str) -> Topic:
    by_trait: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for key, cell in cells.items():
        # Standardised in each cell, so that neither scales nor prompts' difficulties correlate.
        columns = {"row": cell.rows, "human": _standard(cell.human), "machine": _standard(cell.machine)}
        by_trait[key.trait].append(pd.DataFrame(columns, f"{key.prompt}\t" + cell.ids))
    frames = {trait: pd.concat(parts) for trait, parts in by_trait.items()}

    rows, draws = [], []
    for a, b in combinations(frames, 2):
        both = frames[a].join(frames[b].add_suffix("_b"), how="inner")
        if len(both) > 2:
            draws.append(_correlations(both, bootstrap))
            rows.append({"trait_a": a, "trait_b": b, "n": len(both), **_columns(draws[-1], bootstrap)})
    if not rows:
        return Topic()
    mean = _columns(ratio(np.nansum(draws, axis=0), (~np.isnan(draws)).sum(axis=0)), bootstrap)
    verdict = _verdict(mean, system, bootstrap.n_blocks)
    text = (
        f"{verdict.answer} The excess is {with_interval(mean, 'excess_r', 2)}. Where humans score a response "
        f"higher on one trait than on another, {system} follows with r {with_interval(mean, 'profile_r', 2)}."
    )
    return Topic({"traits": pd.DataFrame(rows)}, [Finding("Traits", text)], [verdict])


def _standard(scores: Floats) -> Floats:
    return (scores - scores.mean()) / (scores.std() or 1)


def _correlations(both: pd.DataFrame, bootstrap: Bootstrap) -> Floats:
    """`_MEASURES` by draws."""
    human, machine, human_b, machine_b = both[["human", "machine", "human_b", "machine_b"]].to_numpy().T
    of_humans, of_machine, of_profiles = (
        bootstrap.moments(first, second, both["row"].to_numpy()).pearson
        for first, second in ((human, human_b), (machine, machine_b), (human - human_b, machine - machine_b))
    )
    return np.array([of_humans, of_machine, of_machine - of_humans, of_profiles])


def _columns(draws: Floats, bootstrap: Bootstrap) -> dict[str, float]:
    columns: dict[str, float] = {}
    for name, each in zip(_MEASURES, draws, strict=True):
        estimate = bootstrap.estimate(each, None if name == "excess_r" else (-1, 1))
        columns |= zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True)
    return columns


def _verdict(mean: Mapping[str, float], system: str, n_groups: int) -> Verdict:
    answer = (
        f"Its scores for different traits correlate at {number(mean['machine_r'], 2)} on average, and the "
        f"humans' at {number(mean['human_r'], 2)}."
    )
    if n_groups >= SAFE_GROUPS and mean["excess_r_low"] > BLUR:
        answer += " So they are closer to one score under several names: take care in reporting them apart."
        return Verdict("traits", system, answer, "bad", "blurred", "It blurs the traits")
    if n_groups >= SAFE_GROUPS and mean["excess_r_high"] < BLUR and mean["profile_r_low"] > 0:
        return Verdict("traits", system, answer, "good", "apart", "It tells the traits apart")
    return Verdict("traits", system, answer, "unsure", "cannot tell", "Cannot tell")
