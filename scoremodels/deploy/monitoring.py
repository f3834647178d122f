"""Check a new batch against what a grader was trained on, with or without human scores."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scoremodels.deploy.administration import Administration, from_python
from scoremodels.deploy.changes import Row, columns_of
from scoremodels.deploy.drift import alarms, judge, measure_drift, welch
from scoremodels.deploy.monitoring_page import monitoring_page
from scoremodels.deploy.paged import PagedResult, table_of_rows
from scoremodels.errors import InputError, counted, listing
from scoremodels.evaluation.agreement import Floats, ratio
from scoremodels.evaluation.bootstrap import SAFE_GROUPS, Bootstrap, Estimate
from scoremodels.grader.held_out import Agreement, measure_agreement
from scoremodels.grader.saved import refit_note, whole_test_of
from scoremodels.grader.whole_test import AnyGrader, Part, WholeTestGrader


@dataclass(frozen=True, eq=False, repr=False)
class Monitoring(PagedResult):
    """What `monitor` found. `summary()` says it in words, and `save(folder)` writes the page.

    Attributes
    ----------
    drifted : bool
        Whether anything raised an alarm.
    drift : DataFrame
        A row for each feature, and one for the score.
    tables : dict of DataFrame
        That table, and those of the page.
    warnings : list of str

    Examples
    --------
    >>> table = scoremodels.simulate(300, 4)
    >>> grader = scoremodels.fit(table.filter(like="f_")[:200], table["score"][:200])
    >>> page = scoremodels.monitor(grader, table[200:]).save("monitored")
    """

    KIND = "monitor's report"
    MAIN = "drift"

    @property
    def drift(self) -> pd.DataFrame:
        return self.tables["drift"]

    @property
    def drifted(self) -> bool:
        fallen = "agreement" in self.tables and self.tables["agreement"]["fallen"].any()
        return bool(self.drift["drifted"].any() or fallen or "unknown_prompts" in self.tables)


def monitor(
    grader: AnyGrader | str | Path,
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    subgroups: Any = None,
    exclude: Iterable[Any] = (),
) -> Monitoring:
    """Test whether new responses, and their scores, are like those that a grader learnt from.

    Parameters
    ----------
    grader : Grader, WholeTestGrader or path
        The grader in use.
    X : DataFrame or array
        The new responses' features, and their prompt if there is a grader for each.
    y : array, DataFrame or column name, optional
        Human scores for all the responses or a random sample, to test whether agreement has fallen. With
        several traits, a column named after each.
    groups : array or column name, optional
        Each response's speaker or candidate. By default, the column that grouped the training rows.
    subgroups : DataFrame or column names, optional
        Columns by which to describe the batch.
    exclude : codes, optional
        Entries of `y` that stand for no score.

    Returns
    -------
    Monitoring

    Examples
    --------
    >>> table = scoremodels.simulate(1200, 6)
    >>> old, new = table[:600], table[600:]
    >>> grader = scoremodels.fit(old.filter(like="f_"), old["score"], old["speaker"])
    >>> scoremodels.monitor(grader, new).drifted
    False
    """
    name = Path(grader).name if isinstance(grader, str | Path) else ""
    test = whole_test_of(grader)
    return monitor_on(test, from_python([test], X, y, groups, None, subgroups, exclude), name)


def monitor_on(grader: WholeTestGrader, responses: Administration, name: str) -> Monitoring:
    if note := refit_note(grader, name or "The grader"):
        raise InputError(note)
    inputs, traits = responses.inputs(grader), grader.traits
    responses.check_scores(traits)
    parts = grader.parts(inputs)
    if not parts:
        raise InputError(f"No row of {responses.table.source} has a prompt that the grader knows.")
    found: dict[str, list[Row]] = defaultdict(list)
    for part in parts:
        key = {"trait": part.trait if len(traits) > 1 else None, "prompt": part.prompt}
        human = responses.human(part, part.grader.scale_, only_trait=len(traits) == 1)
        for table, rows in _cell_tables(part, inputs.iloc[part.rows], human, responses):
            found[table] += [key | row for row in rows]
    if len(unknown := np.setdiff1d(np.arange(len(inputs)), np.concatenate([part.rows for part in parts]))):
        counts = inputs[grader.prompt_name].iloc[unknown].value_counts()
        found["unknown_prompts"] = [{"prompt": prompt, "n": count} for prompt, count in counts.items()]

    tables = {name: table_of_rows(rows) for name, rows in found.items() if rows}
    tables["drift"] = _main_columns_first(judge(tables["drift"]))
    if (agreement := tables.get("agreement")) is not None:
        agreement["p"], agreement["fallen"] = alarms("agreement", agreement["change"], agreement["p"])
        # A small batch that happens to lack the rare weak candidates has a low QWK, with no larger errors.
        agreement["fallen"] &= agreement["rmse"] > agreement["training_rmse"]
    elif responses.roles.scores:
        responses.log.warnings.append(
            f"{listing(responses.roles.scores)} holds too few scores to measure agreement, or the grader has "
            "no out-of-fold figure to set it against."
        )
    if (few := tables["batch"]["groups"] < SAFE_GROUPS).any():
        where = "The batch has" if len(few) == 1 else f"{few.sum()} of the {counted(len(few), 'grader')} had"
        responses.log.warnings.append(
            f"{where} fewer than {SAFE_GROUPS} independent sources of responses, so only a gross change "
            "could show."
        )
    return Monitoring(tables, monitoring_page(tables, responses, grader, name))


def _cell_tables(
    part: Part, inputs: pd.DataFrame, human: Floats, responses: Administration
) -> Iterator[tuple[str, list[Row]]]:
    grader, groups = part.grader, responses.groups_of(part.rows)
    profile, scale = grader.profile_, grader.scale_
    assert profile.summaries is not None  # a version 1 grader has been refused
    scored = grader.predict_table(inputs)
    score, features = scale.encode(scored["score"]), inputs[list(profile.names)].to_numpy(float)
    drift = measure_drift(profile.summaries, profile.usual_range, profile.names, features, score, groups)
    yield "drift", drift.to_dict("records")

    causes = responses.causes(part.rows, scored["unusual"])
    sources = len(score) if groups is None else len(set(groups))
    yield "batch", [{"n": len(score), "groups": sources, "unusual": np.count_nonzero(causes != "")}]
    yield (
        "unusual",
        [{"cause": cause, "n": n} for cause, n in pd.Series(causes[causes != ""]).value_counts().items()],
    )
    shares = np.bincount(scale.nearest(score), minlength=len(scale)) / len(score)
    levels = zip(scale.names, profile.summaries.level_shares, shares, strict=True)
    yield "levels", [{"level": level, "training": before, "batch": now} for level, before, now in levels]

    if profile.agreement and (rated := ~np.isnan(human)).sum() > 1:
        low, high = scale.encode(scored["low"]), scale.encode(scored["high"])
        rated_groups = responses.groups_of(part.rows[rated])
        now = measure_agreement(human[rated], score[rated], low[rated], high[rated], scale, rated_groups)
        yield (
            "agreement",
            [_change_in_agreement(profile.agreement, now, responses.rated_for_review(part, human))],
        )
    if responses.subgroups:
        subgroups = {name: values[part.rows] for name, values in responses.subgroups.items()}
        yield "subgroups", _by_subgroup(subgroups, score, human, causes != "", Bootstrap(len(score), groups))


def _change_in_agreement(before: Agreement, now: Agreement, reviewed: bool) -> Row:
    """`p` is one-sided, for a fall. Reviewed responses agree less by design, so they get no test."""
    variances, groups = (before.qwk_variance, now.qwk_variance), (before.groups, now.groups)
    change, low, high, p = welch(now.qwk - before.qwk, variances, groups)
    measured = {name: value for name, value in asdict(now).items() if name not in ("rows", "qwk_variance")}
    return {
        "n": now.rows,
        **measured,
        **columns_of("training_qwk", Estimate(before.qwk, before.qwk_low, before.qwk_high)),
        "training_rmse": before.rmse,
        **columns_of("change", Estimate(change, low, high)),
        "reviewed": reviewed,
        "p": np.nan if reviewed or now.groups < SAFE_GROUPS else p / 2 if change < 0 else 1 - p / 2,
    }


def _by_subgroup(
    subgroups: dict[str, Any], score: Floats, human: Floats, unusual: Any, bootstrap: Bootstrap
) -> list[Row]:
    table = []
    for name, values in subgroups.items():
        for value, rows in sorted(pd.Series(values).groupby(values).indices.items()):
            groups = len(np.unique(bootstrap.group_of[rows]))
            count, total = bootstrap.sums([np.ones(len(rows)), score[rows]], rows)
            row = {"subgroup": name, "value": value, "n": len(rows), "groups": groups}
            row |= columns_of("machine_mean", bootstrap.estimate(ratio(total, count), n_groups=groups))
            row["unusual"] = unusual[rows].mean()
            if len(rated := rows[~np.isnan(human[rows])]) > 1:
                moments = bootstrap.moments(human[rated], score[rated], rated)
                groups = len(np.unique(bootstrap.group_of[rated]))
                row |= columns_of("qwk", bootstrap.estimate(moments.qwk, (-1, 1), groups))
                row |= columns_of("gap", bootstrap.estimate(moments.gap, n_groups=groups))
            table.append(row)
    return table


def _main_columns_first(drift: pd.DataFrame) -> pd.DataFrame:
    first = ["trait", "prompt", "subject", "shift", "shift_low", "shift_high", "drifted", "cause"]
    return drift[list(dict.fromkeys([*(name for name in first if name in drift), *drift]))]
