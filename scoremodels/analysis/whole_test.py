"""The systems of a whole test, compared across all its cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.analysis.acceptance import MET, MISSED, NO_BASIS
from scoremodels.analysis.analyse import Analysis
from scoremodels.analysis.limits import WORST_FIRST
from scoremodels.analysis.simplicity import complexity, linear_baseline
from scoremodels.analysis.systems import Study, System, SystemKey
from scoremodels.analysis.topic import Finding, Tone, Topic, Verdict, row_of
from scoremodels.analysis.traits import Scored, traits_topic
from scoremodels.analysis.wording import at_most, joined, number, with_interval
from scoremodels.data.cells import CellKey
from scoremodels.errors import InputError, counted
from scoremodels.evaluation.agreement import Floats, ratio
from scoremodels.evaluation.best import NEGLIGIBLE, choose, is_behind
from scoremodels.evaluation.bootstrap import SAFE_GROUPS, Bootstrap
from scoremodels.evaluation.metrics import CORRELATION

NOT_JUDGED = "not judged"


@dataclass(frozen=True, eq=False, repr=False)
class WholeTestAnalysis:
    """A system's QWK here is the mean of its QWK in each cell, so no cell's scale outweighs another's."""

    cells: Mapping[CellKey, Analysis]
    tables: dict[str, pd.DataFrame]
    leader: SystemKey  # its size is 0, since each cell has its own
    recommended: SystemKey
    findings: list[Finding]
    verdicts: list[Verdict]
    warnings: list[str]
    refit_command: str = ""

    @property
    def first(self) -> Analysis:
        return next(iter(self.cells.values()))

    def stacked(self, name: str) -> pd.DataFrame:
        """One of the cells' frames or tables, for all of them."""
        frames = {key: cell.tables.get(name, getattr(cell, name, None)) for key, cell in self.cells.items()}
        labelled = [
            pd.concat([pd.DataFrame(self.labels(key), frame.index), frame], axis=1)
            for key, frame in frames.items()
            if frame is not None
        ]
        return pd.concat(labelled, ignore_index=True)

    def labels(self, key: CellKey) -> dict[str, str]:
        return _labels(key, self.cells)

    def summary(self) -> str:
        """The findings and warnings in plain words."""
        lines = ["The data are simulated."] if self.first.dataset.simulated else []
        lines += [f"{topic}: {text}" for topic, text in self.findings]
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])


def cell_name(labels: Mapping[Any, Any], joint: str = " on ") -> str:
    """'grammar', 'prompt 2' or 'grammar on prompt 2'."""
    parts = [labels.get("trait"), f"prompt {labels['prompt']}" if "prompt" in labels else None]
    return joint.join(part for part in parts if part)


def analyse_whole_test(
    cells: Mapping[CellKey, Analysis], warnings: tuple[str, ...] = ()
) -> WholeTestAnalysis:
    across = AcrossCells(cells)
    stands_for = next(iter(cells.values())).stands_for
    keys, draws = across.keys, across.mean_qwk
    choice = choose(draws, complexity(keys, stands_for), across.bootstrap.n_blocks)
    recommended = keys[choice.recommended]

    board = across.leaderboard()
    board["standing"] = ["leader", *np.where(choice.kept[1:], "tied", "behind")]
    board["recommended"] = np.arange(len(keys)) == choice.recommended
    board["regret_high"] = choice.regret_high
    grid = pd.DataFrame([_cell_row(key, cells, recommended.name) for key in cells])
    found = Topic({"leaderboard": board, "cells": grid}, warnings=list(warnings))

    verdict = _recommendation(across, board, cells)
    too_weak = grid["missed"].str.contains("QWK ≥").sum()
    if too_weak and verdict.claim != "none":
        weak = f"But it is too weak to score alone in {too_weak} of {counted(len(grid), 'cell')}."
        verdict = verdict._replace(tone="unsure", answer=f"{verdict.answer} {weak}")
    text = f"{verdict.headline}. {verdict.answer}"
    if baseline := linear_baseline(keys, stands_for):
        gap = across.columns("gap", draws[choice.recommended] - draws[keys.index(baseline)])
        if baseline != recommended:
            text += (
                f" Its lead over the plain linear baseline, {baseline.name}, is {with_interval(gap, 'gap')}."
            )
    found.add(Topic(findings=[Finding("Recommendation", text)], verdicts=[verdict]))
    found.add(_agreement(row_of(board, recommended.name), grid, choice.optimism))
    found.add(_limits(grid, recommended.name))
    found.add(_beside_raters(cells))
    found.add(_fairness(cells))
    found.add(traits_topic(across.scored(recommended), across.bootstrap, recommended.name))
    found.warnings += _cells_warnings(cells)
    return WholeTestAnalysis(
        cells, found.tables, keys[0], recommended, found.findings, found.verdicts, found.warnings
    )


class AcrossCells:
    """Every cell's QWK under one set of resamples, since cells may share their speakers or responses."""

    def __init__(self, cells: Mapping[CellKey, Analysis]) -> None:
        self.cells = cells
        self.studies = {key: Study(cell.dataset, cell.outcomes, cell.options) for key, cell in cells.items()}
        units = [_units(key, study) for key, study in self.studies.items()]
        seed = next(iter(cells.values())).options.seed
        self.bootstrap = Bootstrap(sum(map(len, units)), np.concatenate(units), seed)
        ends = np.cumsum([len(each) for each in units])
        self.rows = dict(zip(cells, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))

        self.systems = {key: _at_largest_size(study) for key, study in self.studies.items()}
        first, *others = self.systems.values()
        common = [system for system in first if all(system in found for found in others)]
        if not common:
            raise InputError(
                "No system was fitted in every cell of the test. See each cell's causes, and add a model."
            )
        means = np.array([self._mean_qwk(system) for system in common])
        order = np.argsort(-np.nan_to_num(means[:, 0], nan=-2).round(12), kind="stable")
        self.keys, self.mean_qwk = [common[place] for place in order], means[order]

    def columns(
        self, name: str, draws: Floats, bounds: tuple[float, float] | None = None
    ) -> dict[str, float]:
        return dict(
            zip((name, f"{name}_low", f"{name}_high"), self.bootstrap.estimate(draws, bounds), strict=True)
        )

    def leaderboard(self) -> pd.DataFrame:
        in_cells = pd.concat([cell.tables["leaderboard"] for cell in self.cells.values()]).groupby("system")
        lowest, behind = (
            in_cells["qwk"].min(),
            in_cells["standing"].agg(lambda each: (each == "behind").sum()),
        )
        return pd.DataFrame(
            {
                "system": key.name,
                **dict(zip(("model", "rule", "selection"), key, strict=False)),
                **self.columns("qwk", draws, CORRELATION),
                "lowest_qwk": lowest[key.name],
                "cells_behind": int(behind[key.name]),
            }
            for key, draws in zip(self.keys, self.mean_qwk, strict=True)
        )

    def scored(self, system: SystemKey) -> dict[CellKey, Scored]:
        return {
            key: Scored(
                study.dataset.ids[study.rows],
                self.rows[key],
                study.human,
                next(study.scores(self.systems[key][system])),
            )
            for key, study in self.studies.items()
        }

    def _mean_qwk(self, key: SystemKey) -> Floats:
        each = []
        for cell, study in self.studies.items():
            system, rows = self.systems[cell][key], self.rows[cell]
            repeats = [
                self.bootstrap.moments(study.human, scores, rows).qwk for scores in study.scores(system)
            ]
            each.append(self.bootstrap.over_repeats(repeats, list(system.repeats), study.n_repeats))
        return ratio(np.nansum(each, axis=0), (~np.isnan(each)).sum(axis=0))


def _units(key: CellKey, study: Study) -> NDArray[np.object_]:
    """What is resampled: a group, whichever prompts it answered, or else a response with all its traits."""
    dataset = study.dataset
    if dataset.groups is not None:
        return dataset.groups[study.rows]
    return f"{key.prompt}\t" + dataset.ids[study.rows]


def _at_largest_size(study: Study) -> dict[SystemKey, System]:
    largest = max(system.key.size for system in study.systems)
    return {system.key._replace(size=0): system for system in study.systems if system.key.size == largest}


def _labels(key: CellKey, cells: Mapping[CellKey, Analysis]) -> dict[str, str]:
    labels = (
        {"trait": key.trait} if key.prompt is None or any(other.trait != key.trait for other in cells) else {}
    )
    return labels if key.prompt is None else labels | {"prompt": key.prompt}


def _cell_row(key: CellKey, cells: Mapping[CellKey, Analysis], system: str) -> dict[str, Any]:
    cell = cells[key]
    ranked, limits = cell.tables["leaderboard"], cell.tables["limits"]
    own, judged = row_of(ranked, system), limits[(limits["system"] == system) & (limits["subgroup"] == "")]
    return {
        **_labels(key, cells),
        "scale": str(cell.dataset.scale),
        "system": system,
        **{name: own[name] for name in ("size", "n_test", "qwk", "qwk_low", "qwk_high", "standing")},
        "verdict": min(judged["verdict"], key=WORST_FIRST.index, default=NOT_JUDGED),
        "missed": "; ".join(judged["limit"][judged["verdict"] == MISSED]),
        "leader": cell.leader.name,
        "leader_qwk": ranked["qwk"].iloc[0],
    }


def _recommendation(across: AcrossCells, board: pd.DataFrame, cells: Mapping[CellKey, Analysis]) -> Verdict:
    own = board[board["recommended"]].iloc[0]
    name, blocks = own["system"], across.bootstrap.n_blocks

    def verdict(claim: str, tone: Tone, headline: str, answer: str) -> Verdict:
        return Verdict("recommendation", name, answer, tone, claim, headline)

    if blocks < SAFE_GROUPS:
        return verdict(
            "too few", "unsure", "Too small a test", f"No choice is safe. {name} is the best guess."
        )
    if all((cell.tables["limits"]["verdict"] == NO_BASIS).all() for cell in cells.values()):
        answer = f"The raters hardly agree, so their score is a poor guide. By it, {name} is the best guess."
        return verdict("no basis", "unsure", "No sound basis for a choice", answer)
    if not is_behind(0, np.vstack([np.zeros(across.mean_qwk.shape[1]), across.mean_qwk]), blocks):
        answer = f"Even {name}, the best guess, may agree with humans no better than chance."
        return verdict("none", "bad", "Use none of these yet", answer)
    if len(board) == 1:
        return verdict("best", "good", f"Use {name}", "It is the only system that was tried.")
    if (board["standing"] != "behind").sum() == 1:
        return verdict(
            "best", "good", f"Use {name}", "Averaged over the cells, it is better than every other system."
        )
    answer = (
        f"Averaged over the cells, no other system is better by more than {at_most(own['regret_high'])} QWK."
    )
    if own["regret_high"] <= NEGLIGIBLE:
        return verdict("as good as any", "good", f"Use {name}", answer)
    return verdict("undecided", "unsure", f"Use {name}", answer)


def _agreement(own: pd.Series, grid: pd.DataFrame, optimism: float) -> Topic:
    name, ordered = own["system"], grid.dropna(subset="qwk").sort_values("qwk").to_dict("records")
    text = f"Over {counted(len(grid), 'cell')}, {name} has a mean QWK of {with_interval(own, 'qwk')}"
    if number(own["qwk"] - optimism) != number(own["qwk"]) and not np.isnan(optimism):
        text += f", or {number(own['qwk'] - optimism)} corrected for having been picked"
    spread = ""
    if len(ordered) > 1:
        low, high = (f"{number(row['qwk'])} for {cell_name(row)}" for row in (ordered[0], ordered[-1]))
        spread = f"It runs from {low} to {high}."
    verdict = Verdict("agreement", name, spread, "unsure", "mean", f"Mean QWK {number(own['qwk'], 2)}")
    return Topic(findings=[Finding("Agreement", f"{text}. {spread}".strip())], verdicts=[verdict])


def _limits(grid: pd.DataFrame, name: str) -> Topic:
    missed, met = grid[grid["verdict"] == MISSED], int((grid["verdict"] == MET).sum())
    total, open_cells = counted(len(grid), "cell"), len(grid) - met - len(missed)
    parts = [f"surely meets every limit in {met} of {total}"] if met else []
    if len(missed):
        parts.append(f"misses a limit in {joined([cell_name(row) for row in missed.to_dict('records')], 6)}")
    text = f"{name} {', and '.join(parts) or 'is not shown to meet or to miss the limits'}."
    if len(missed):
        limits = dict.fromkeys(limit for each in missed["missed"] for limit in each.split("; "))
        text += f" Missed somewhere: {', '.join(limits)}."
    if open_cells:
        text += f" In {counted(open_cells, 'cell')} the data cannot tell."
    if len(missed):
        verdict = Verdict("limits", name, text, "bad", "missed", f"Falls short in {len(missed)} of {total}")
    elif open_cells:
        verdict = Verdict("limits", name, text, "unsure", "cannot tell", "Cannot tell for every cell")
    else:
        verdict = Verdict("limits", name, text, "good", "met", "Meets them in every cell")
    return Topic(findings=[Finding("Limits", text)], verdicts=[verdict])


def _beside_raters(cells: Mapping[CellKey, Analysis]) -> Topic:
    """The cells' own verdicts, gathered by what they say."""
    where: dict[str, list[str]] = {}
    for key, cell in cells.items():
        for verdict in cell.verdicts:
            if verdict.kind == "rater":
                where.setdefault(verdict.headline, []).append(cell_name(_labels(key, cells)))
    if not where:
        return Topic()
    said = " ".join(f"{headline}: {joined(names, 6)}." for headline, names in where.items())
    return Topic(
        findings=[Finding("Human raters", f"{said} Each cell's report judges its own recommended system.")]
    )


def _fairness(cells: Mapping[CellKey, Analysis]) -> Topic:
    """A pointer to the cells' own verdicts, which are not corrected for the number of cells."""
    judged = {
        cell_name(_labels(key, cells)): verdict
        for key, cell in cells.items()
        for verdict in cell.verdicts
        if verdict.kind == "fairness"
    }
    if not judged:
        return Topic()
    named = [name for name, verdict in judged.items() if verdict.tone == "bad"]
    tone: Tone = "good" if all(verdict.tone == "good" for verdict in judged.values()) else "unsure"
    headline, text = "No subgroup is named", "No cell's report names a subgroup as treated differently."
    if tone == "unsure":
        text += " That does not show fairness: see how much each could tell."
    if named:
        headline = f"Look at {len(named)} of {counted(len(judged), 'cell')}"
        text = (
            f"A subgroup is named in the report on {joined(named, 6)}. Each report judges its own "
            "recommended system, and chance alone names one in up to a twentieth of them."
        )
    return Topic(
        findings=[Finding("Fairness", text)],
        verdicts=[Verdict("fairness", "", text, tone, "cells", headline)],
    )


def _cells_warnings(cells: Mapping[CellKey, Analysis]) -> list[str]:
    """Each once, with the cells that gave it unless all did."""
    where: dict[str, list[str]] = {}
    for key, cell in cells.items():
        for warning in cell.warnings:
            where.setdefault(warning, []).append(cell_name(_labels(key, cells)))
    return [
        text if len(names) == len(cells) else f"For {joined(names, 4)}: {text}"
        for text, names in where.items()
    ]
