"""Gather the fits into systems, each scored on the same test responses."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoremodels.data.dataset import Dataset
from scoremodels.data.scale import MAX_LEVELS, Scale
from scoremodels.errors import InputError
from scoremodels.evaluation.agreement import Floats
from scoremodels.evaluation.bootstrap import Bootstrap
from scoremodels.options import ReportOptions
from scoremodels.outcome import Outcome

# The rule of scores made elsewhere, which are taken as they are.
GIVEN = "given"


class SystemKey(NamedTuple):
    """One row of the metrics table."""

    model: str
    rule: str
    selection: str
    size: int

    @property
    def pair(self) -> str:
        """`model+rule`, or the column's name for scores made elsewhere."""
        return self.model if self.rule == GIVEN else f"{self.model}+{self.rule}"

    @property
    def name(self) -> str:
        return with_selection(self.pair, self.selection)

    @property
    def scorer(self) -> str:
        """What the rules of one fit share."""
        return with_selection(self.model, self.selection)


def with_selection(name: str, selection: str) -> str:
    return name if selection == "all" else f"{name} ({selection})"


@dataclass(frozen=True, eq=False)
class System:
    key: SystemKey
    repeats: dict[int, list[Outcome]]  # the folds of each repeat in which every test response was scored

    @property
    def first(self) -> list[Outcome]:
        """The folds of the first repeat, which is the one that a report explains."""
        return self.repeats[min(self.repeats)]


class Study:
    """What every table is computed from. Arrays named here follow `rows`, the test responses."""

    def __init__(
        self,
        dataset: Dataset,
        outcomes: Sequence[Outcome],
        options: ReportOptions,
        stands_for: Mapping[str, str] | None = None,
    ) -> None:
        self.dataset, self.outcomes, self.options = dataset, outcomes, options
        tested = np.zeros(len(dataset), dtype=bool)
        for outcome in outcomes:
            tested[outcome.test_rows] = True
        self.rows = np.flatnonzero(tested)
        self.position = np.cumsum(tested) - 1  # of a dataset row among `rows`
        self.human = dataset.human[self.rows]
        self.scale = _widened(dataset.scale, self.human)
        self.n_repeats = max(outcome.task.repeat for outcome in outcomes) + 1
        self.systems = _gather(outcomes, len(self.rows))
        self.is_evaluation = any(system.key.rule == GIVEN for system in self.systems)
        # The built-in model or rule behind a name, or "" for a plug-in. A column of scores is no model.
        columns = {system.key.model: "" for system in self.systems if self.is_evaluation}
        self.stands_for = {**(stands_for or {}), **columns}
        self.bootstrap = Bootstrap(
            len(self.rows), None if dataset.groups is None else dataset.groups[self.rows], options.seed
        )

    @property
    def training_rows(self) -> NDArray[np.intp]:
        """Rows that some fit could learn from: under cross-validation, all."""
        untested = np.setdiff1d(np.arange(len(self.dataset)), self.rows, assume_unique=True)
        return untested if len(untested) else self.rows

    def independent_ratings(self) -> Floats | None:
        """The test responses' ratings, on the scale of the score."""
        return self.dataset.independent_ratings(self.rows)

    def joined(self, folds: Sequence[Outcome], part: Callable[[Outcome], Floats]) -> Floats:
        """One value per test response, from each fold's values for its own."""
        if len(folds) == 1 and np.array_equal(folds[0].test_rows, self.rows):
            return part(folds[0])
        whole = np.full(len(self.rows), np.nan)
        for fold in folds:
            whole[self.position[fold.test_rows]] = part(fold)
        return whole

    def scores(self, system: System, raw: bool = False) -> Iterator[Floats]:
        """The final or raw scores of each repeat in turn."""
        for folds in system.repeats.values():
            yield self.joined(folds, lambda fold: fold.raw if raw else fold.scores[system.key.rule])

    def draws(self, system: System, statistic: Callable[[Floats], Floats], raw: bool = False) -> Floats:
        """Draws of a statistic of the scores, averaged over repeats."""
        return self.over_repeats(system, [statistic(scores) for scores in self.scores(system, raw)])

    def sums(self, system: System, terms: Callable[[Floats], Sequence[Floats]], raw: bool = False) -> Floats:
        """The sums of some terms of the scores, as terms by repeats by draws."""
        each = [self.bootstrap.block_sums(terms(scores)) for scores in self.scores(system, raw)]
        return self.bootstrap.resampled(np.stack(each, axis=1))

    def over_repeats(self, system: System, draws: Sequence[Floats] | Floats) -> Floats:
        return self.bootstrap.over_repeats(list(draws), list(system.repeats), self.n_repeats)

    def mean(self, system: System, statistic: Callable[[Floats], Sequence[float] | Floats]) -> Floats:
        """Plain statistics of the scores, each averaged over the repeats where it is defined."""
        each = np.array([statistic(scores) for scores in self.scores(system)], dtype=float)
        count = (~np.isnan(each)).sum(axis=0)
        return np.nansum(each, axis=0) / np.where(count > 0, count, np.nan)

    def columns(
        self, name: str, draws: Floats, bounds: tuple[float, float] | None = None, n_groups: int | None = None
    ) -> dict[str, float]:
        """A value and its interval, as the columns `name`, `name_low` and `name_high`."""
        estimate = self.bootstrap.estimate(draws, bounds, n_groups)
        return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))

    def groups_among(self, rows: NDArray[np.intp]) -> int:
        return len(np.unique(self.bootstrap.group_of[rows]))


def _widened(scale: Scale, human: Floats) -> Scale:
    """A scale inferred from training rows may lack a level that test rows have."""
    seen = np.unique(human.round(9))
    new = seen[np.isnan(scale.lookup(seen))] if not scale.labels else seen[:0]
    steps = (new - scale.levels[0]) / np.diff(scale.values).min()
    if len(new) and len(new) + len(scale) <= MAX_LEVELS and np.allclose(steps, steps.round()):
        return Scale([*scale.levels, *new])
    return scale


def _gather(outcomes: Sequence[Outcome], n_test: int) -> list[System]:
    folds: dict[SystemKey, dict[int, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for outcome in outcomes:
        model, selection, size, repeat, _ = outcome.task
        for rule in outcome.scores:
            folds[SystemKey(model, rule, selection, size)][repeat].append(outcome)
    systems = []
    for key, repeats in folds.items():
        # A repeat with a failed fold would be scored on other responses than its rivals.
        whole = {
            repeat: sorted(parts, key=lambda part: part.task.fold)
            for repeat, parts in sorted(repeats.items())
            if sum(len(part.test_rows) for part in parts) == n_test
        }
        if whole:
            systems.append(System(key, whole))
    if not systems:
        failed = next((outcome for outcome in outcomes if outcome.status != "ok"), None)
        cause = (
            f"{failed.task.model} failed with: {failed.status}" if failed else "No rule suits these models"
        )
        raise InputError(f"No model scored every test response, so there is nothing to compare. {cause}")
    models, rules, selections = (_first_seen([system.key[part] for system in systems]) for part in range(3))
    return sorted(
        systems,
        key=lambda s: (models[s.key.model], rules[s.key.rule], selections[s.key.selection], s.key.size),
    )


def _first_seen(names: Sequence[object]) -> dict[object, int]:
    return {name: place for place, name in enumerate(dict.fromkeys(names))}
