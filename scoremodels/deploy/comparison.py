"""Compare two graders on one table: what would change if the new one replaced the old."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scoremodels.data.scale import Scale
from scoremodels.deploy.administration import Administration, from_python
from scoremodels.deploy.batch import as_written
from scoremodels.deploy.changes import (
    Row,
    cause_counts,
    change_counts,
    changes_by_subgroup,
    feature_changes,
    flip_counts,
    paired_agreement,
)
from scoremodels.deploy.comparison_page import comparison_page
from scoremodels.deploy.paged import KEYS, PagedResult, table_of_rows
from scoremodels.deploy.pairing import Pair, pairs_of, shared_scale, shared_traits
from scoremodels.errors import InputError, counted, listing, option
from scoremodels.evaluation.agreement import TOLERANCE, Floats, confusion
from scoremodels.evaluation.bootstrap import Bootstrap
from scoremodels.evaluation.significance import holm
from scoremodels.grader.estimator import Grader
from scoremodels.grader.saved import refit_note, whole_test_of
from scoremodels.grader.whole_test import AnyGrader, WholeTestGrader

_ROWS_EXPLAINED = 5000


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(PagedResult):
    """What `compare` found. `summary()` says it in words, and `save(folder)` writes the page.

    Attributes
    ----------
    changes : DataFrame
        A row per response and trait: `id`, `old`, `new` and more.
    tables : dict of DataFrame
        That table, and those of the page.
    warnings : list of str

    Examples
    --------
    >>> table = scoremodels.simulate(300, 4)
    >>> old, new = (scoremodels.fit(table.filter(like="f_")[:n], table["score"][:n]) for n in (100, 200))
    >>> page = scoremodels.compare(old, new, table[200:]).save("compared")
    """

    KIND = "comparison"
    MAIN = "changes"

    @property
    def changes(self) -> pd.DataFrame:
        return self.tables["changes"]

    def _main_table(self) -> pd.DataFrame:
        levels = [name for name in ("old", "new", "change", "human") if name in self.changes]
        return self.changes.assign(**{name: as_written(self.changes[name]) for name in levels})


def compare(
    old: AnyGrader | str | Path,
    new: AnyGrader | str | Path,
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    ids: Any = None,
    subgroups: Any = None,
    pass_mark: float | str | None = None,
    exclude: Iterable[Any] = (),
) -> Comparison:
    """Score the same responses with two graders, and say what changes.

    Parameters
    ----------
    old, new : Grader, WholeTestGrader or path
        The grader in use, and the one that would replace it.
    X : DataFrame or array
        The features of both, and the prompt if either has a grader for each.
    y : array, DataFrame or column name, optional
        Human scores, which may be missing in some rows. With several traits, a column named after each.
    groups : array or column name, optional
        Each response's speaker or candidate. Intervals and tests count these.
    ids : array or column name, optional
        By default the graders' id column, or the index of `X`.
    subgroups : DataFrame or column names, optional
        Columns by which to break the changes down.
    pass_mark : number or label, optional
        The lowest level that passes.
    exclude : codes, optional
        Entries of `y` that stand for no score.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> table = scoremodels.simulate(600, 6)
    >>> X, y = table.filter(like="f_"), table["score"]
    >>> old, new = scoremodels.fit(X[:100], y[:100]), scoremodels.fit(X[:400], y[:400])
    >>> list(scoremodels.compare(old, new, table[400:], "score", "speaker").changes)[:3]
    ['id', 'old', 'new']
    """
    graders = whole_test_of(old), whole_test_of(new)
    names = [Path(given).name if isinstance(given, str | Path) else "" for given in (old, new)]
    return compare_on(*graders, from_python(graders, X, y, groups, ids, subgroups, exclude), pass_mark, names)


def compare_on(
    old: WholeTestGrader,
    new: WholeTestGrader,
    responses: Administration,
    pass_mark: float | str | None,
    names: list[str],
) -> Comparison:
    inputs = responses.inputs(old), responses.inputs(new)
    traits = shared_traits(old, new, responses.log)
    responses.check_scores([before for before, _ in traits])
    found: dict[str, list[Row]] = defaultdict(list)
    scored = []
    for pair in pairs_of(old.parts(inputs[0]), new.parts(inputs[1]), traits):
        scale = shared_scale(pair.old.grader.scale_, pair.new.grader.scale_, responses.log)
        human = responses.human(pair.old, scale, only_trait=len(traits) == 1)
        scored.append(_scored(pair, inputs, scale, human, responses, pass_mark))
        for name, rows in _cell_tables(pair, inputs, scale, scored[-1], responses):
            found[name] += [pair.key | row for row in rows]
    if not scored:
        raise InputError(f"No row of {responses.table.source} has a prompt that both graders know.")
    changes = pd.concat(scored).sort_index(kind="stable")
    for trait, rows in changes.groupby("trait", sort=False, dropna=False):
        for name, table in _trait_tables(rows, responses):
            found[name] += [{"trait": trait} | row for row in table]

    tables = {name: table_of_rows(rows) for name, rows in found.items() if rows}
    _correct(tables)
    if pass_mark is not None and "flips" not in tables:
        raise InputError(
            f"{option('pass_mark', pass_mark)} does not divide the scale {scale}. Give the lowest level that "
            "passes."
        )
    _warn(responses, changes, {"old": old, "new": new})
    tables["changes"] = _as_published(changes, has_human=bool(responses.roles.scores))
    return Comparison(tables, comparison_page(tables, responses, (old, new), names, pass_mark))


def _scored(
    pair: Pair,
    inputs: tuple[pd.DataFrame, ...],
    scale: Scale,
    human: Floats,
    responses: Administration,
    pass_mark: Any,
) -> pd.DataFrame:
    """Indexed by the row of the table. A column that ends in `_value` is on `scale`, and is not published."""
    rows = pair.old.rows
    old, new = (part.grader.predict_table(X.iloc[rows]) for part, X in zip(pair[1:], inputs, strict=True))
    old_value, new_value = scale.encode(old["score"]), scale.encode(new["score"])
    mark = _mark_on(scale, pass_mark)
    return pd.DataFrame(
        {
            "id": responses.ids[rows],
            "old": old["score"].to_numpy(),
            "new": new["score"].to_numpy(),
            "change": (new_value - old_value).round(9),
            **pair.key,
            "old_raw": old["raw"].to_numpy(),
            "new_raw": new["raw"].to_numpy(),
            "human": scale.decode(human),
            "unusual": responses.causes(rows, np.where(new["unusual"] != "", new["unusual"], old["unusual"])),
            "old_value": old_value,
            "new_value": new_value,
            "human_value": human,
            "mark_value": mark,
        },
        index=rows,
    )


def _mark_on(scale: Scale, pass_mark: Any) -> float:
    """NaN where there is no pass mark, or where all or none would pass it."""
    if pass_mark is None:
        return np.nan
    mark = scale.lookup([pass_mark])[0] if scale.labels else pd.to_numeric(pass_mark, errors="coerce")
    return mark - TOLERANCE if scale.values[0] < mark <= scale.values[-1] else np.nan


def _cell_tables(
    pair: Pair,
    inputs: tuple[pd.DataFrame, ...],
    scale: Scale,
    scored: pd.DataFrame,
    responses: Administration,
) -> Iterator[tuple[str, list[Row]]]:
    rows = pair.old.rows
    old, new, human = scored[["old_value", "new_value", "human_value"]].to_numpy().T
    yield "overview", [change_counts(old, new, scale, Bootstrap(len(rows), responses.groups_of(rows)))]
    counts = confusion(old, new, scale)
    yield (
        "crossed",
        [
            {"old": scale.names[before], "new": scale.names[after], "n": counts[before, after]}
            for before, after in product(np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1)), repeat=2)
        ],
    )
    yield "causes", [_causes(pair, inputs, scale, scored)]
    yield "cut_points", _cut_points(pair, scale)
    yield "features", _features(pair, inputs, scored)
    if (rated := ~np.isnan(human)).sum() > 1:
        groups = responses.groups_of(rows[rated])
        yield "agreement", paired_agreement(human[rated], old[rated], new[rated], scale, groups)
        if responses.rated_for_review(pair.old, human):
            responses.log.warnings.append(
                "The human scores are for the responses that were reviewed. Those are no random sample, and "
                "count against the grader that chose them."
            )


def _causes(pair: Pair, inputs: tuple[pd.DataFrame, ...], scale: Scale, scored: pd.DataFrame) -> Row:
    """Each grader's raw scores are put through the other's rule."""
    old, new = pair.old.grader, pair.new.grader
    before, after = scored[["old_value", "new_value"]].to_numpy().T
    moved = scored["new_raw"] - scored["old_raw"]
    if (moved.abs() <= TOLERANCE).all():
        swapped = [before, after]
    else:
        old_X, new_X = (X.iloc[pair.old.rows] for X in inputs)
        swapped = [_by_rule_of(old, new, new_X, scale), _by_rule_of(new, old, old_X, scale)]
    usual = moved[scored["unusual"] == ""]
    return {
        **cause_counts(after - before, *(None if levels is None else levels - before for levels in swapped)),
        "raw_change": usual.mean(),
        "raw_change_sd": usual.std(ddof=0),
        "old_rule": old.provenance.get("rule"),
        "new_rule": new.provenance.get("rule"),
    }


def _by_rule_of(ruling: Grader, scoring: Grader, X: pd.DataFrame, scale: Scale) -> Floats | None:
    """None where a rule without cut points may need probabilities that the other grader lacks."""
    scores = scoring.scores(X)
    has_cuts = getattr(ruling.rule_, "cut_points_", None) is not None
    if not has_cuts and (scores.distribution is None or ruling.scale_ != scoring.scale_):
        return None
    levels = np.asarray(ruling.rule_.predict(scores))
    return scale.encode(ruling.scale_.decode(levels) if levels.dtype.kind in "iuf" else levels)


def _cut_points(pair: Pair, scale: Scale) -> list[Row]:
    starts = {
        side: dict(zip(part.grader.scale_.names[1:], cuts, strict=True))
        for side, part in (("old", pair.old), ("new", pair.new))
        if (cuts := getattr(part.grader.rule_, "cut_points_", None)) is not None
    }
    return [
        {"level": level, **{side: cuts.get(level, np.nan) for side, cuts in starts.items()}}
        for level in (scale.names[1:] if starts else ())
    ]


def _features(pair: Pair, inputs: tuple[pd.DataFrame, ...], scored: pd.DataFrame) -> list[Row]:
    usual = pair.old.rows[scored["unusual"] == ""]  # one wild value would set a feature's weight
    rows = usual[:: 1 + len(usual) // _ROWS_EXPLAINED]
    if len(rows) < 2:
        return []
    features: dict[str, pd.Series] = {}
    added = []
    for part, X in zip(pair[1:], inputs, strict=True):
        names = list(part.grader.features)
        try:
            explained = part.grader.predict_table(X.iloc[rows], explain=True)
        except InputError:  # a model with no plain form
            return []
        features |= dict(X.iloc[rows][names].items())
        added.append(explained[[f"by_{name}" for name in names]].set_axis(names, axis=1))
    return feature_changes(pd.DataFrame(features), *added).to_dict("records")


def _trait_tables(scored: pd.DataFrame, responses: Administration) -> Iterator[tuple[str, list[Row]]]:
    """What is counted over all the prompts together."""
    rows = scored.index.to_numpy()
    old, new, mark = scored[["old_value", "new_value", "mark_value"]].to_numpy().T
    passed, passes, flip = old >= mark, new >= mark, None
    if (marked := ~np.isnan(mark)).any():
        bootstrap = Bootstrap(marked.sum(), responses.groups_of(rows[marked]))
        yield "flips", [flip_counts(passed[marked], passes[marked], bootstrap)]
        flip = passes.astype(float) - passed
    if subgroups := {name: values[rows] for name, values in responses.subgroups.items()}:
        bootstrap = Bootstrap(len(rows), responses.groups_of(rows))
        yield "subgroups", changes_by_subgroup(new - old, flip, subgroups, bootstrap)


def _correct(tables: dict[str, pd.DataFrame]) -> None:
    """Add `p_holm`: over all subgroups, and for each metric over all traits and prompts."""
    if (subgroups := tables.get("subgroups")) is not None:
        subgroups["p_holm"] = holm(subgroups["p"])
    if (agreement := tables.get("agreement")) is not None:
        agreement["p_holm"] = agreement.groupby("metric")["p"].transform(holm)


def _warn(responses: Administration, changes: pd.DataFrame, graders: dict[str, WholeTestGrader]) -> None:
    warnings = responses.log.warnings
    if unknown := len(responses.table) - changes.index.nunique():
        warnings.append(
            f"Not compared: {counted(unknown, 'response')} to a prompt that a grader does not know."
        )
    if unusual := changes.index[changes["unusual"] != ""].nunique():
        warnings.append(
            f"The figures include {counted(unusual, 'response')} that a grader would send to a human. See "
            "'unusual' in changes.csv."
        )
    if changes["mark_value"].notna().any() and (unmarked := changes["mark_value"].isna().sum()):
        warnings.append(
            f"The pass mark does not divide the scale of {counted(unmarked, 'score')}: left out of the flips."
        )
    if responses.roles.scores and changes["human_value"].isna().all():
        warnings.append(f"{listing(responses.roles.scores)} holds no scores, so agreement was not measured.")
    for side, grader in graders.items():
        trained_on = {cell.provenance.get("table") for cell in grader.cells.values()}
        if responses.roles.scores and responses.table.source in trained_on and not responses.log.left_out:
            warnings.append(
                f"The {side} grader was fitted to a table named {responses.table.source}. Rows that it "
                "learnt from flatter its agreement: keep the others alone, as with "
                f"{option('where', 'split=test')}."
            )
        if note := refit_note(grader, f"The {side} grader"):
            warnings.append(note)


def _as_published(changes: pd.DataFrame, has_human: bool) -> pd.DataFrame:
    if changes["mark_value"].notna().any():
        passed, passes = (changes[f"{side}_value"] >= changes["mark_value"] for side in ("old", "new"))
        flip = np.select([passed & ~passes, passes & ~passed], ["pass to fail", "fail to pass"], "")
        changes = changes.assign(flip=flip)
    unused = [name for name in changes if name.endswith("_value")]
    unused += [key for key in KEYS if changes[key].isna().all()] + ([] if has_human else ["human"])
    return changes.drop(columns=unused).reset_index(drop=True)
