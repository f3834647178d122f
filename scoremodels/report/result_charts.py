"""A result's charts, by name."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count

import numpy as np
import pandas as pd
from scipy.special import ndtri

from scoremodels.analysis.acceptance import acceptance_limits
from scoremodels.analysis.analyse import Analysis
from scoremodels.report.cells import verdict_mark
from scoremodels.report.charts import Axis, Chart, Columns, Estimate, Forest, Guide, Lines, Matrix, Series
from scoremodels.report.lookup import contenders, curve_of, rows_of, shown_model, subgroup_names

_MAX_LINES, _MAX_ROWS, _MAX_FEATURES = 12, 30, 10
_DET_TICKS = (0.01, 0.05, 0.2, 0.5, 0.8, 0.95)
# A policy's colour, and whether it is dashed, which marks those that are only for comparison.
_POLICIES = {"predicted": (0, False), "lowest": (2, False), "random": (None, True), "hard-case": (1, True)}
_ZERO = (Guide(0),)


def leaderboard(result: Analysis) -> Forest:
    shown = contenders(result, _MAX_ROWS)
    behind = np.where(shown["standing"] == "behind", "weak", "")
    styles = np.where(shown["system"] == result.recommended.name, "chosen", behind)
    chart = _forest(shown, "qwk", shown["system"], "QWK", styles)
    return chart._replace(guides=[qwk_limit(result)], omitted=len(contenders(result)) - len(shown))


def yardstick(result: Analysis) -> Forest:
    table = result.tables["yardstick"]
    pair = pd.concat([table.head(1), _own(result, "yardstick").tail(1)])
    return _forest(pair, "qwk", pair["system"], "QWK", ["human", "chosen"])


def severity(result: Analysis) -> Forest:
    raters = result.tables["raters"]
    is_named = raters["verdict"].map(verdict_mark) == "bad"
    shown = _foremost(
        raters.assign(style=np.where(is_named, "human", "weak")), is_named, raters["severity"].abs()
    )
    shown = shown.sort_values("severity", ascending=False)
    chart = _forest(shown, "severity", shown["rater"], "Severity in score points", shown["style"])
    return chart._replace(guides=_ZERO, omitted=len(raters) - len(shown))


def dsm(result: Analysis) -> Forest:
    allowed = acceptance_limits(result.options.limits)["dsm"].allowed
    return _subgroups(result, "dsm", "DSM")._replace(guides=_ZERO, band=allowed)


def bias(result: Analysis) -> Forest:
    return _subgroups(result, "bias", "Bias")._replace(guides=_ZERO)


def subgroup_agreement(result: Analysis) -> Forest:
    overall = Guide(_own(result, "leaderboard")["qwk"].iloc[0], "all responses")
    return _subgroups(result, "qwk", "QWK")._replace(guides=[overall])


def prompts(result: Analysis) -> Forest:
    own = _own(result, "prompts")
    shown = _foremost(own, ~own["small"], -own["qwk"])
    pooled = Guide(_own(result, "leaderboard")["qwk"].iloc[0], "all prompts pooled")
    styles, measure = np.where(shown["small"], "weak", ""), f"QWK of {result.recommended.name}"
    chart = _forest(shown, "qwk", "prompt " + shown["prompt"].astype(str), measure, styles)
    return chart._replace(guides=[pooled], omitted=len(own) - len(shown))


def length(result: Analysis) -> Forest:
    own = _own(result, "length")
    names = [f"{row.shortest:,.4g} to {row.longest:,.4g}" for row in own.round(3).itertuples()]
    return _forest(own, "error", names, f"{result.recommended.name} minus human")._replace(guides=_ZERO)


def coefficients(result: Analysis) -> Forest:
    model, own = _strongest(result, "coefficients", "coefficient")
    return _forest(own, "coefficient", own["feature"], f"Coefficient in {model}")._replace(guides=_ZERO)


def importance(result: Analysis) -> Forest:
    model, own = _strongest(result, "importance", "importance")
    estimates = list(map(Estimate, own["feature"], own["importance"]))
    return Forest(estimates, Axis(f"Fall in r for {model}"), _ZERO, bars=True)


def learning(result: Analysis, metric: str) -> Lines:
    """The leader's line is first, and the recommended system's has the band."""
    series, colours = [], count(1)
    for system in contenders(result, _MAX_LINES).itertuples():
        curve = curve_of(result, system.model, system.rule, system.selection)
        line = _banded(system.system if metric == "qwk" else system.scorer, curve, metric)
        if system.system != result.recommended.name:
            line = line._replace(low=(), high=(), colour=next(colours))
            if metric != "qwk" and system.scorer == result.recommended.scorer:
                continue  # the rules of one model share its raw score
        series.append(line)
    measure = "QWK" if metric == "qwk" else "Pearson r of the raw score"
    return Lines(series, _sizes_axis(result.metrics["size"]), Axis(measure))


def forecast(result: Analysis) -> Lines:
    curve = curve_of(result, *result.recommended[:3])
    ahead = pd.concat([curve.tail(1), _own(result, "forecast")])
    series = [
        _banded(f"{result.recommended.name}, measured", curve, "qwk"),
        _banded("forecast", ahead, "qwk")._replace(colour=1, dashed=True),
    ]
    return Lines(series, _sizes_axis([*curve["size"], *ahead["size"]]), Axis("QWK"), [qwk_limit(result)])


def hybrid(result: Analysis) -> Lines:
    curves = _own(result, "review_curves") if "review_curves" in result.tables else result.hybrid
    series: list[Series] = []
    for policy, (colour, dashed) in _POLICIES.items():
        if len(curve := rows_of(curves, "policy", policy)):
            line = Series(
                policy, curve["budget"].tolist(), curve["qwk"].tolist(), colour=colour, dashed=dashed
            )
            if not series and "qwk_sure" in curve:
                line = line._replace(low=curve["qwk_sure"].tolist(), high=line.y)
            series.append(line._replace(points=False))
    target = result.options.target_qwk
    share = Axis("Share of responses sent to a human", ends=(0, 1), percent=True)
    return Lines(
        series,
        share,
        Axis(f"QWK of {result.recommended.name} with humans"),
        [Guide(target, f"target {target:g}")],
    )


def det(result: Analysis) -> Lines:
    curves = result.tables["det_curves"]
    ends = tuple(ndtri([0.002, 0.98]))
    points = result.tables["detection"].set_index("system")
    models = result.tables["leaderboard"].set_index("system")["model"]
    names = sorted(curves["system"].unique(), key=lambda name: models[name] != result.recommended.model)

    def deviates(rates: pd.DataFrame) -> list[list[float]]:
        """The axes are normal deviates, on which 0 and 1 lie at infinity."""
        return ndtri(rates[["p_fa", "p_miss"]].to_numpy(float)).clip(*ends).T.tolist()

    series = []
    for colour, name in enumerate(names[:_MAX_LINES]):
        x, y = deviates(rows_of(curves, "system", name))
        series.append(Series("", x, y, colour=colour, points=False))
        # A curve is the model's, so the recommended system's point lies on that of its model.
        shown = result.recommended.name if models[name] == result.recommended.model else name
        x, y = deviates(points.loc[[shown]])
        series.append(Series(shown, x, y, colour=colour))
    ticks = [(ndtri(tick), f"{tick:.0%}") for tick in _DET_TICKS]
    return Lines(series, Axis("False alarms (pFA)", ticks, ends), Axis("Misses (pMiss)", ticks, ends))


def calibration(result: Analysis) -> Lines:
    curves = dict(list(result.tables["calibration"].groupby("model", sort=False)))
    names = sorted(curves, key=lambda name: name != result.recommended.scorer)[:_MAX_LINES]
    series = [
        Series(name, curves[name]["forecast"].tolist(), curves[name]["observed"].tolist(), colour=colour)
        for colour, name in enumerate(names)
    ]
    series.append(Series("", (0, 1), (0, 1), colour=None, dashed=True, points=False))
    forecast = Axis("Forecast chance of reaching a level", ends=(0, 1), percent=True)
    return Lines(series, forecast, forecast._replace(label="Share that reached it"))


def distribution(result: Analysis) -> Columns:
    table, n_levels, name = result.tables["distribution"], len(result.levels), result.recommended.name
    own = rows_of(table, "source", name)["share"].tolist()[-n_levels:]
    shares = [(name, own), ("human", table["share"].tolist()[:n_levels])]
    return Columns(result.levels, shares, "Level", "Share of test responses")


def confusion(result: Analysis) -> Matrix:
    place = {level: index for index, level in enumerate(result.levels)}
    counts = [(place[row.machine], place[row.human], row.n) for row in _own(result, "confusion").itertuples()]
    return Matrix(result.levels, counts, f"Level from {result.recommended.name}", "Human level")


# Each chart, with the table and the column without which it is not drawn. The first that a result has is its
# default.
_CHARTS: dict[str, tuple[Callable[[Analysis], Chart], str, str]] = {
    "learning_curves": (partial(learning, metric="qwk"), "plateaus", "system"),
    "leaderboard": (leaderboard, "leaderboard", "qwk"),
    "learning_curves_pearson": (partial(learning, metric="pearson_raw"), "plateaus", "system"),
    "forecast": (forecast, "forecast", "qwk"),
    "distribution": (distribution, "distribution", "share"),
    "confusion": (confusion, "confusion", "n"),
    "yardstick": (yardstick, "yardstick", "qwk"),
    "raters": (severity, "raters", "severity"),
    "subgroups": (dsm, "subgroups", "dsm"),
    "bias": (bias, "subgroups", "bias"),
    "subgroup_agreement": (subgroup_agreement, "subgroups", "qwk"),
    "prompts": (prompts, "prompts", "qwk"),
    "length": (length, "length", "error"),
    "det": (det, "det_curves", "p_fa"),
    "hybrid": (hybrid, "hybrid_plan", "policy"),
    "coefficients": (coefficients, "coefficients", "coefficient"),
    "importance": (importance, "importance", "importance"),
    "calibration": (calibration, "calibration", "forecast"),
}


def chart_names(result: Analysis) -> list[str]:
    return [name for name, (_, table, column) in _CHARTS.items() if column in result.tables.get(table, ())]


def chart_of(result: Analysis, name: str) -> Chart:
    return _CHARTS[name][0](result)


def _own(result: Analysis, name: str) -> pd.DataFrame:
    return rows_of(result.tables[name], "system", result.recommended.name)


def _foremost(table: pd.DataFrame, first: pd.Series, then: pd.Series) -> pd.DataFrame:
    """The rows that a chart has room for, in the table's order: the highest in `first`, then in `then`."""
    return table.iloc[np.sort(np.lexsort([-then.to_numpy(float), -first.to_numpy(float)])[:_MAX_ROWS])]


def _subgroups(result: Analysis, column: str, measure: str) -> Forest:
    own = _own(result, "subgroups")
    is_named = (own.filter(like="verdict").map(verdict_mark) == "bad").any(axis=1)
    shown = _foremost(own, is_named, own["n"])
    styles, measure = np.where(shown["small"], "weak", ""), f"{measure} of {result.recommended.name}"
    return _forest(shown, column, subgroup_names(shown), measure, styles)._replace(
        omitted=len(own) - len(shown)
    )


def _strongest(result: Analysis, name: str, column: str) -> tuple[str, pd.DataFrame]:
    model = shown_model(result, name)
    own = rows_of(result.tables[name], "model", model)
    return model, own.sort_values(column, key=abs, ascending=False, kind="stable").head(_MAX_FEATURES)


def _forest(
    table: pd.DataFrame, column: str, names: Iterable[str], measure: str, styles: Iterable[str] = ()
) -> Forest:
    values = [table[column + end].astype(float).tolist() for end in ("", "_low", "_high")]
    estimates = list(map(Estimate, map(str, names), *values, list(styles) or [""] * len(table)))
    return Forest(estimates, Axis(f"{measure}, with its 95% interval"))


def qwk_limit(result: Analysis) -> Guide:
    limit = acceptance_limits(result.options.limits)["qwk"].allowed[0]
    return Guide(limit, f"limit {limit:.2f}")


def _banded(name: str, curve: pd.DataFrame, metric: str) -> Series:
    y, low, high = (curve[metric + end].tolist() for end in ("", "_low", "_high"))
    return Series(name, np.log10(curve["size"].to_numpy(float)).tolist(), y, low, high)


def _sizes_axis(sizes: Sequence[int]) -> Axis:
    """A logarithmic axis, labelled at those sizes whose labels do not run into each other."""
    sizes = sorted(set(sizes))
    kept, gap = [sizes[-1]], (sizes[-1] / sizes[0]) ** (1 / 6)
    for size in reversed(sizes[:-1]):
        if size * gap <= kept[-1]:
            kept.append(size)
    return Axis("Training rows", [(np.log10(size), f"{size:,}") for size in reversed(kept)])
