"""Agreement within parts of the test responses: subgroups, prompts and candidates."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.analysis import limits
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.limits import DSM_LIMIT, verdict
from scoremodels.analysis.systems import CORRELATION, Study, System
from scoremodels.analysis.topic import Finding, Tables, Topic
from scoremodels.analysis.wording import joined, number, with_interval
from scoremodels.errors import counted
from scoremodels.evaluation.agreement import Floats, Moments, error_terms, kappa, moment_terms, sample_sd
from scoremodels.evaluation.bootstrap import SAFE_GROUPS, Bootstrap
from scoremodels.evaluation.fairness import dsm, regression_measures

# A part with fewer responses, or fewer than SAFE_GROUPS groups, is marked as small.
SMALL = 30
# Of a column with more values, the most frequent are reported singly and the rest together.
MAX_PARTS = 60
OTHERS = "(all others)"


def subgroup_tables(study: Study, board: Leaderboard, subgroups: pd.DataFrame) -> dict[str, pd.DataFrame]:
    agreement: list[dict[str, Any]] = []
    regressions = []
    for column in subgroups:
        names, part_of = _parts(subgroups[column].to_numpy()[study.rows])
        for system in board.featured:
            head = {"system": system.key.name, "column": column}
            agreement += [
                head | {"subgroup": name} | row
                for name, row in zip(names, _by_part(study, system, part_of), strict=True)
            ]
            if len(names) > 1:
                regressions.append(head | _regressions(study, system, part_of))
    for row in agreement:
        row["verdict"] = verdict(
            row["dsm"], row["dsm_low"], row["dsm_high"], (-DSM_LIMIT, DSM_LIMIT), row["small"]
        )
    return {"subgroups": pd.DataFrame(agreement), "fairness": pd.DataFrame(regressions)}


def prompt_tables(study: Study, board: Leaderboard, prompts: NDArray[np.object_]) -> dict[str, pd.DataFrame]:
    names, part_of = _parts(prompts[study.rows])
    agreement = [
        {"system": system.key.name, "prompt": name} | row
        for system in board.featured
        for name, row in zip(names, _by_part(study, system, part_of), strict=True)
    ]
    fits = [row for system in board.featured for row in _prompt_fits(study, system)]
    return {"prompts": pd.DataFrame(agreement), "prompt_fits": pd.DataFrame(fits)}


def candidate_table(study: Study, board: Leaderboard) -> pd.DataFrame:
    """Agreement between the mean human and mean machine score of each group with enough responses."""
    group_of = study.bootstrap.group_of
    count = np.bincount(group_of)
    kept = count >= study.options.min_responses
    if kept.sum() < 2 or count.max() == 1:
        return pd.DataFrame()
    # One seed gives both bootstraps the same resamples of repeats.
    bootstrap = Bootstrap(int(kept.sum()), seed=study.options.seed)

    def means(scores: Floats) -> Floats:
        return (np.bincount(group_of, scores) / count)[kept]

    def agreement(scores: Floats) -> Floats:
        moments = bootstrap.moments(means(study.human), means(scores))
        return np.array([moments.qwk, moments.pearson, np.sqrt(moments.mse), moments.smd])

    rows = []
    for system in board.featured:
        qwk, pearson, rmse, smd = study.draws(system, agreement)
        rows.append(
            {
                "system": system.key.name,
                "candidates": int(kept.sum()),
                "left_out": int((~kept).sum()),
                **study.columns("qwk", qwk, CORRELATION, int(kept.sum())),
                **study.columns("pearson", pearson, CORRELATION, int(kept.sum())),
                "rmse": rmse[0],
                "smd": smd[0],
            }
        )
    return pd.DataFrame(rows)


def _parts(values: NDArray[Any]) -> tuple[list[str], NDArray[np.intp]]:
    part_of, found = pd.factorize(values, sort=True, use_na_sentinel=False)
    names = [str(name) for name in found]
    if len(names) <= MAX_PARTS:
        return names, part_of
    kept = np.sort(np.argsort(-np.bincount(part_of), kind="stable")[:MAX_PARTS])
    place = np.full(len(names), MAX_PARTS)
    place[kept] = np.arange(MAX_PARTS)
    return [*(names[part] for part in kept), OTHERS], place[part_of]


def _by_part(study: Study, system: System, part_of: NDArray[np.intp]) -> Iterator[dict[str, Any]]:
    members = [np.flatnonzero(part_of == part) for part in range(part_of.max() + 1)]
    human = study.human

    def drawn(scores: Floats) -> Floats:
        terms = moment_terms(human, scores)
        sums = np.stack(
            [study.bootstrap.sums([term[rows] for term in terms], rows) for rows in members], axis=1
        )
        moments = Moments.from_sums(sums)
        whole = sums.sum(axis=1, keepdims=True)
        return np.array([moments.qwk, moments.pearson, dsm(sums, whole), np.sqrt(moments.mse), moments.r2])

    def plain(scores: Floats, rows: NDArray[np.intp]) -> list[float]:
        rated, given = human[rows], scores[rows]
        exact, adjacent, _ = (term.mean() for term in error_terms(rated, given, study.scale))
        return [given.mean(), sample_sd(given), exact, adjacent, kappa(rated, given, study.scale)]

    means = study.mean(system, lambda scores: np.array([plain(scores, rows) for rows in members]))
    qwk, pearson, difference, rmse, r2 = study.draws(system, drawn)
    for part, (rows, values) in enumerate(zip(members, means, strict=True)):
        n_groups = study.groups_among(rows)
        yield {
            "n": len(rows),
            "groups": n_groups,
            "small": len(rows) < SMALL or n_groups < SAFE_GROUPS,
            "human_mean": human[rows].mean(),
            "human_sd": sample_sd(human[rows]),
            "machine_mean": values[0],
            "machine_sd": values[1],
            **study.columns("dsm", difference[part], None, n_groups),
            **study.columns("qwk", qwk[part], CORRELATION, n_groups),
            **study.columns("pearson", pearson[part], CORRELATION, n_groups),
            **dict(zip(("exact", "adjacent", "kappa"), values[2:], strict=True)),
            "rmse": rmse[part, 0],
            "r2": r2[part, 0],
        }


def _regressions(study: Study, system: System, part_of: NDArray[np.intp]) -> dict[str, float]:
    measures = partial(regression_measures, study.human, subgroup=part_of)
    r2, p = study.mean(system, lambda scores: np.array(list(measures(scores).values()))).T
    names = ("accuracy", "difference", "conditional")
    return {f"{name}_r2": value for name, value in zip(names, r2, strict=True)} | {
        f"{name}_p": value for name, value in zip(names, p, strict=True)
    }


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


def fairness_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    if study.dataset.subgroups is None:
        return Topic()
    topic = Topic()
    topic.add(Topic(subgroup_tables(study, board, study.dataset.subgroups)))
    topic.findings.append(Finding("Fairness", _fairness(board.recommended.key.name, topic.tables)))
    return topic


def prompts_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    if study.dataset.prompts is None:
        return Topic()
    topic = Topic()
    topic.add(Topic(prompt_tables(study, board, study.dataset.prompts)))
    topic.findings.append(Finding("Prompts", _prompts(board.recommended.key.name, topic.tables)))
    return topic


def candidates_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    return Topic({"candidates": candidate_table(study, board)})


def _fairness(name: str, tables: Tables) -> str:
    if "subgroups" not in tables:
        return ""
    own = tables["subgroups"][tables["subgroups"]["system"] == name]
    own = own.assign(name=own["column"] + " = " + own["subgroup"])

    def named(rows: pd.DataFrame) -> str:
        return joined([f"{row.name} (DSM {row.dsm:+.2f})" for row in rows.itertuples()], 4)

    words = {
        limits.MET: "within |DSM| ≤ 0.10",
        limits.MISSED: "outside |DSM| ≤ 0.10",
        limits.CLOSE: "uncertain, with an interval that crosses |DSM| 0.10",
        limits.FEW: "too small to tell",
        limits.UNDEFINED: "undefined",
    }
    counts = own["verdict"].value_counts()
    tally = [
        f"{counts[verdict]} {'is' if counts[verdict] == 1 else 'are'} {said}"
        for verdict, said in words.items()
        if verdict in counts
    ]
    text = f"Of {counted(len(own), 'subgroup')}, {joined(tally)}."
    if len(missed := own[own["verdict"] == limits.MISSED]):
        text += f" Outside: {named(missed)}."
    if len(doubtful := own[(own["verdict"] == limits.CLOSE) & (own["dsm"].abs() > limits.DSM_LIMIT)]):
        text += f" Estimated to be outside, though not surely: {named(doubtful)}."
    return text + _spread(own, "name")


def _spread(parts: pd.DataFrame, column: str) -> str:
    """The range of QWK over the parts that are large enough to speak of."""
    large = parts[~parts["small"] & parts["qwk"].notna()].sort_values("qwk")
    if len(large) < 2:
        return ""
    low, high = (f"{number(row['qwk'])} for {row[column]}" for row in (large.iloc[0], large.iloc[-1]))
    return f" QWK runs from {low} to {high}."


def _prompts(name: str, tables: Tables) -> str:
    if "prompts" not in tables:
        return ""
    text = _spread(tables["prompts"][tables["prompts"]["system"] == name], "prompt")
    ways = {"per-prompt": "A fit to each prompt alone", "unseen-prompt": "A fit that has not seen the prompt"}
    for row in tables["prompt_fits"].to_dict("records") if "prompt_fits" in tables else []:
        if row["system"] == name:
            text += f" {ways[row['fit']]} changes the pooled QWK by {with_interval(row, 'difference')}."
    return text.strip()
