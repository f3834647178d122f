"""Which of two graders' traits, prompts and levels answer to each other."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from scoremodels.data.rows import Log
from scoremodels.data.scale import CEFR, Scale
from scoremodels.deploy.changes import Row
from scoremodels.errors import InputError, listing
from scoremodels.grader.whole_test import Part, WholeTestGrader


class Pair(NamedTuple):
    """Two single graders, and the rows that both score."""

    key: Row
    old: Part
    new: Part


def shared_traits(old: WholeTestGrader, new: WholeTestGrader, log: Log) -> list[tuple[str, str]]:
    """Each trait by its two names. Two graders of one trait each are compared whatever they call it."""
    before, after = old.traits, new.traits
    if len(before) == len(after) == 1:
        if before != after:
            log.warnings.append(f"The old grader scores '{before[0]}' and the new one '{after[0]}'.")
        return [(before[0], after[0])]
    if not (shared := [trait for trait in before if trait in after]):
        raise InputError(f"The old grader scores {listing(before)} and the new one {listing(after)}.")
    if alone := [trait for trait in [*before, *after] if trait not in shared]:
        log.warnings.append(f"Only one of the graders scores {listing(alone)}: not compared.")
    return [(trait, trait) for trait in shared]


def pairs_of(old: list[Part], new: list[Part], traits: list[tuple[str, str]]) -> Iterator[Pair]:
    for before, after in traits:
        olds, news = (
            [part for part in old if part.trait == before],
            [part for part in new if part.trait == after],
        )
        for first, second in product(olds, news):
            if len(rows := np.intersect1d(first.rows, second.rows, assume_unique=True)):
                key = {"trait": before if len(traits) > 1 else None, "prompt": first.prompt or second.prompt}
                yield Pair(key, first._replace(rows=rows), second._replace(rows=rows))


def shared_scale(old: Scale, new: Scale, log: Log) -> Scale:
    """An inferred scale lacks the levels that no training row had, so the two may differ."""
    if old != new:
        log.warnings.append(f"The old grader's scale is {old} and the new one's {new}.")
    if not old.labels and not new.labels:
        return Scale(np.union1d(old.values.round(9), new.values.round(9)))
    both = {*old.names, *new.names}
    for labels in (old.names, new.names, [label for label in CEFR if label in both]):
        if all(
            [label for label in labels if label in scale.names] == list(scale.names) for scale in (old, new)
        ):
            return Scale(labels)
    raise InputError(
        f"The old grader's scale is {old} and the new one's {new}, so their scores cannot be compared."
    )
