"""How two sets of scores for the same responses differ. Intervals and tests resample whole groups."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr

from scoremodels.data.scale import Scale
from scoremodels.evaluation.agreement import TOLERANCE, Floats, error_terms, ratio
from scoremodels.evaluation.bootstrap import SAFE_GROUPS, Bootstrap, Estimate

Row = dict[str, Any]


def change_counts(old: Floats, new: Floats, scale: Scale, bootstrap: Bootstrap) -> Row:
    steps = scale.nearest(new) - scale.nearest(old)
    rows, changed, change = bootstrap.sums([np.ones(len(old)), steps != 0, new - old])
    return {
        "n": len(old),
        "changed": np.count_nonzero(steps),
        "up": int((steps > 0).sum()),
        "down": int((steps < 0).sum()),
        "by_two_or_more": int((np.abs(steps) > 1).sum()),
        **columns_of("share", bootstrap.estimate(changed / rows, bounds=(0, 1))),
        **columns_of("mean_change", bootstrap.estimate(change / rows)),
    }


def cause_counts(change: Floats, by_raw: Floats | None, by_rule: Floats | None) -> Row:
    """How many changed scores would move the same way by the new raw scores alone, and by the new rule."""
    return {
        "changed": np.count_nonzero(np.abs(change) > TOLERANCE),
        **{
            name: np.nan if alone is None else np.count_nonzero(alone * change > TOLERANCE)
            for name, alone in (("by_raw", by_raw), ("by_rule", by_rule))
        },
    }


def flip_counts(passed: NDArray[np.bool_], passes: NDArray[np.bool_], bootstrap: Bootstrap) -> Row:
    rows, net = bootstrap.sums([np.ones(len(passed)), passes.astype(float) - passed])
    return {
        "n": len(passed),
        "old_pass_rate": passed.mean(),
        "new_pass_rate": passes.mean(),
        "pass_to_fail": int((passed & ~passes).sum()),
        "fail_to_pass": int((~passed & passes).sum()),
        **columns_of("rate_change", bootstrap.estimate(net / rows)),
    }


def changes_by_subgroup(
    change: Floats, flip: Floats | None, subgroups: dict[str, NDArray[np.object_]], bootstrap: Bootstrap
) -> list[Row]:
    """`flip` is 1 for a new pass and -1 for a new fail. Each subgroup is tested against all the rest."""
    everyone = bootstrap.sums([np.ones(len(change)), change])
    table = []
    for name, values in subgroups.items():
        for value, rows in sorted(pd.Series(values).groupby(values).indices.items()):
            count, total = bootstrap.sums([np.ones(len(rows)), change[rows]], rows)
            inside = len(np.unique(bootstrap.group_of[rows]))
            groups = min(inside, len(np.unique(np.delete(bootstrap.group_of, rows))))
            mean = ratio(total, count)
            gap = mean - ratio(everyone[1] - total, everyone[0] - count)
            is_safe = groups >= SAFE_GROUPS
            row = {
                "subgroup": name,
                "value": value,
                "n": len(rows),
                "groups": inside,
                "up": int((change[rows] > TOLERANCE).sum()),
                "down": int((change[rows] < -TOLERANCE).sum()),
                **columns_of("mean_change", bootstrap.estimate(mean, n_groups=inside)),
                **columns_of("against_rest", bootstrap.estimate(gap, n_groups=max(groups, 1))),
                "p": _p_of(gap, groups) if is_safe else np.nan,
            }
            if flip is not None:
                row |= {
                    "pass_to_fail": int((flip[rows] < 0).sum()),
                    "fail_to_pass": int((flip[rows] > 0).sum()),
                }
            table.append(row)
    return table


def _p_of(draws: Floats, groups: int) -> float:
    """By Student's t on the groups behind a statistic of only some responses."""
    error = np.nanstd(draws[1:], ddof=1) * np.sqrt(groups / (groups - 1))
    return float(2 * stdtr(groups - 1, -abs(draws[0]) / error)) if error > TOLERANCE else np.nan


def paired_agreement(human: Floats, old: Floats, new: Floats, scale: Scale, groups: Any) -> list[Row]:
    """Each grader's agreement with the humans, and the paired test of the new one's less the old one's."""
    bootstrap = Bootstrap(len(human), groups)
    before, after = (_agreement(human, machine, scale, bootstrap) for machine in (old, new))
    table = []
    for metric in before:
        difference, low, high, p = bootstrap.test(after[metric] - before[metric])
        table.append(
            {
                "metric": metric,
                "n": len(human),
                "groups": bootstrap.n_groups,
                "old": before[metric][0],
                "new": after[metric][0],
                **columns_of("difference", Estimate(difference, low, high)),
                "p": p if bootstrap.n_groups >= SAFE_GROUPS else np.nan,
            }
        )
    return table


def _agreement(human: Floats, machine: Floats, scale: Scale, bootstrap: Bootstrap) -> dict[str, Floats]:
    moments = bootstrap.moments(human, machine)
    exact, adjacent, mae = bootstrap.sums(error_terms(human, machine, scale)) / moments.n
    return {
        "qwk": moments.qwk,
        "pearson": moments.pearson,
        "exact": exact,
        "adjacent": adjacent,
        "mae": mae,
        "smd": moments.smd,
    }


def feature_changes(features: pd.DataFrame, old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """From what each feature adds to each raw score under either grader, the largest movers first.

    A weight is the slope of what a feature adds on the feature itself, per SD. It is NaN where a grader does
    not read the feature.
    """
    centred = (features - features.mean()).fillna(0)
    per_sd = features.std() / (centred**2).sum().where(lambda squares: squares > 0)
    table = pd.DataFrame(
        {
            f"{side}_weight": ((centred[added.columns] * added).sum() * per_sd[added.columns]).fillna(0)
            for side, added in (("old", old), ("new", new))
        }
    )
    table["moved"] = new.sub(old, fill_value=0).std(ddof=0)
    return table.sort_values("moved", ascending=False, kind="stable").rename_axis("feature").reset_index()


def columns_of(name: str, estimate: Estimate) -> Row:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
