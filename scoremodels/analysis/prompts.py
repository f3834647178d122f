"""Agreement within each prompt, which figures pooled over prompts can hide."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.parts import Parts, agreement_by_part, detailed_systems, qwk_range
from scoremodels.analysis.systems import Study, System
from scoremodels.analysis.topic import Finding, Tables, Topic, row_of
from scoremodels.analysis.wording import number, with_interval
from scoremodels.analysis.yardstick import Yardstick, find_yardstick
from scoremodels.data.prompts import scales_differ, score_ranges
from scoremodels.evaluation.agreement import Floats, Moments, error_terms, moment_terms, ratio
from scoremodels.evaluation.metrics import CORRELATION, SHARE
from scoremodels.evaluation.parts import Estimates, groups_by_part, moments_within, part_means, part_sums

MAX_PROMPTS = 500
_WAYS = {"per-prompt": "A fit to each prompt alone", "unseen-prompt": "A fit that has not seen the prompt"}


def prompts_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    if study.dataset.prompts is None:
        return Topic()
    prompts, systems = _Prompts(study), detailed_systems(study, board)
    tables = {
        "prompts": pd.concat([prompts.each(system) for system in systems], ignore_index=True),
        "within_prompts": pd.DataFrame([prompts.within(system) for system in systems if prompts.several]),
        "prompt_fits": pd.DataFrame([row for system in systems for row in _prompt_fits(study, system)]),
    }
    return Topic(tables, [Finding("Prompts", _paragraph(study, board, tables))])


class _Prompts:
    def __init__(self, study: Study) -> None:
        dataset = study.dataset
        assert dataset.prompts is not None
        names = dataset.prompts[study.rows]
        self.study, self.parts = study, Parts.of(names, study.bootstrap.group_of, MAX_PROMPTS)
        self.prompt_of = pd.factorize(names)[0]  # with none put together
        self.several = len(self.parts) > 1 and np.bincount(self.prompt_of).max() > 1
        self.unrounded = dataset.unrounded_score[study.rows]
        self.ends = score_ranges(dataset.human, dataset.prompts).loc[names, ["min", "max"]].to_numpy(float).T
        self.yardstick = find_yardstick(study)
        if yardstick := self.yardstick:
            self.rater_of = yardstick.rater_parts(self.parts.part_of[yardstick.rows])
            self.raters_by_prompt = self._beside_raters(yardstick, yardstick.rating)

    def each(self, system: System) -> pd.DataFrame:
        """A row for each prompt, with all that a limit can judge."""
        study, parts = self.study, self.parts

        def drawn(scores: Floats) -> Floats:
            exact, adjacent, _ = error_terms(study.human, scores, study.scale)
            terms = [*moment_terms(self.unrounded, scores), exact, adjacent]
            *moments, exact, adjacent = part_sums(study.bootstrap, terms, parts.part_of, len(parts))
            return np.array([Moments.from_sums(moments).smd, *ratio([exact, adjacent], moments[0])])

        def outside(scores: Floats) -> Floats:
            levels = study.scale.round(scores)
            return part_means(((levels < self.ends[0]) | (levels > self.ends[1])) * 1.0, parts.part_of)

        columns = {
            "system": system.key.name,
            "prompt": parts.names,
            **agreement_by_part(study, system, parts),
        }
        for name, draws in zip(("smd", "exact", "adjacent"), study.draws(system, drawn), strict=True):
            found = Estimates.of(study.bootstrap, draws, parts.n_groups).columns(name)
            columns |= found if name == "smd" else {key: np.clip(ends, *SHARE) for key, ends in found.items()}
        columns["out_of_range"] = study.mean(system, outside)
        return pd.DataFrame(columns | self._degradation(system))

    def within(self, system: System) -> dict[str, Any]:
        """The figures of all prompts together, each about its own means."""
        study, bootstrap = self.study, self.study.bootstrap

        def drawn(scores: Floats) -> Floats:
            moments = moments_within(bootstrap, study.human, scores, self.prompt_of)
            spread = moments_within(bootstrap, self.unrounded, scores, self.prompt_of).var_human
            gap = bootstrap.moments(self.unrounded, scores).gap
            return np.array([moments.qwk, moments.pearson, ratio(gap, np.sqrt(spread))])

        qwk, pearson, smd = study.draws(system, drawn)
        row = {
            "system": system.key.name,
            **study.columns("qwk", qwk, CORRELATION),
            **study.columns("pearson", pearson, CORRELATION),
            **study.columns("smd", smd),
        }
        if not (yardstick := self.yardstick):
            return row
        rows = yardstick.rows
        cell_of = pd.factorize(self.prompt_of[rows] * (self.rater_of.max() + 1) + self.rater_of)[0]

        def agreement(scores: Floats) -> Floats:
            moments = moments_within(bootstrap, yardstick.target, scores, cell_of, rows)
            return np.array([moments.qwk, moments.pearson])

        machine = study.draws(system, lambda scores: agreement(yardstick.as_ratings(scores)))
        gaps = machine - agreement(yardstick.rating)
        for name, draws in zip(("qwk_degradation", "r_degradation"), gaps, strict=True):
            row |= study.columns(name, draws, None, study.groups_among(rows))
        return row

    def _degradation(self, system: System) -> dict[str, Any]:
        if not (yardstick := self.yardstick):
            return {}
        study, rows, raters = self.study, yardstick.rows, self.raters_by_prompt
        machine = study.draws(
            system, lambda scores: self._beside_raters(yardstick, yardstick.as_ratings(scores))
        )
        found = groups_by_part(study.bootstrap.group_of[rows], self.parts.part_of[rows])[0]
        n_groups = np.pad(found, (0, len(self.parts) - len(found)))
        columns = {"rater_groups": n_groups, "rater_qwk": raters[0, :, 0]}
        for name, draws in zip(("qwk_degradation", "r_degradation"), machine - raters, strict=True):
            columns |= Estimates.of(study.bootstrap, draws, n_groups).columns(name)
        return columns

    def _beside_raters(self, yardstick: Yardstick, scores: Floats) -> Floats:
        """QWK and r with the yardstick's targets, averaged over raters, as two by prompts by draws."""
        n_raters = self.rater_of.max() + 1
        cell_of, cells = pd.factorize(self.parts.part_of[yardstick.rows] * n_raters + self.rater_of)
        terms = moment_terms(yardstick.target, scores)
        moments = Moments.from_sums(
            part_sums(self.study.bootstrap, terms, cell_of, len(cells), yardstick.rows)
        )
        prompt, size = cells // n_raters, np.bincount(cell_of)
        share = (size / np.bincount(prompt, size)[prompt])[:, None]
        averages = np.zeros((2, len(self.parts), moments.n.shape[-1]))
        for cell, each in enumerate(np.stack([moments.qwk * share, moments.pearson * share], axis=1)):
            averages[:, prompt[cell]] += each
        averages[:, np.setdiff1d(np.arange(len(self.parts)), prompt)] = np.nan
        return averages


def _paragraph(study: Study, board: Leaderboard, tables: Tables) -> str:
    name, dataset = board.recommended.key.name, study.dataset
    own = tables["prompts"][tables["prompts"]["system"] == name]
    sentences = []
    if len(tables["within_prompts"]):
        within = with_interval(row_of(tables["within_prompts"], name), "qwk")
        pooled = number(board.draws[board.recommended.key]["qwk"][0])
        sentences.append(f"Within prompts, {name} has QWK {within}, against {pooled} pooled.")
    sentences.append(qwk_range(own, "prompt " + own["prompt"]))
    worst = own.loc[own["out_of_range"].where(~own["small"], 0).idxmax()]
    assert dataset.prompts is not None
    if worst["out_of_range"] >= 0.01 and scales_differ(dataset.human, dataset.prompts):
        sentences.append(
            f"On prompt {worst['prompt']}, {worst['out_of_range']:.0%} of its scores lie outside the range "
            "that humans give there."
        )
    sentences += [
        f"{_WAYS[row['fit']]} changes the pooled QWK by {with_interval(row, 'difference')}."
        for row in tables["prompt_fits"].to_dict("records")
        if row["system"] == name
    ]
    return " ".join(filter(None, sentences))


def _prompt_fits(study: Study, system: System) -> Iterator[dict[str, Any]]:
    """Each other way of fitting against the pooled fit, on the responses that it could score."""
    rule, folds = system.key.rule, system.first
    pooled = study.joined(folds, lambda fold: fold.scores[rule])
    for way in ("per-prompt", "unseen-prompt"):
        found = {fold: fold.detail.prompt_scores.get(way, {}).get(rule) for fold in folds if fold.detail}
        fitted = {fold: scores for fold, scores in found.items() if scores is not None}
        scores = study.joined(list(fitted), fitted.__getitem__)
        rows = np.flatnonzero(~np.isnan(scores))
        if len(rows) < 2:
            continue
        own, base = (study.bootstrap.moments(study.human[rows], s[rows], rows).qwk for s in (scores, pooled))
        n_groups = study.groups_among(rows)
        yield {
            "system": system.key.name,
            "fit": way,
            "n": len(rows),
            **study.columns("qwk", own, CORRELATION, n_groups),
            "pooled_qwk": base[0],
            **study.columns("difference", own - base, None, n_groups),
        }
