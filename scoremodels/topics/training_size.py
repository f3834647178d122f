"""Whether fewer training rows would have done, and whether more would help."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.cell import Cell, System
from scoremodels.analysis.measures import metric_draws
from scoremodels.analysis.predictions import SystemKey
from scoremodels.analysis.study import Analysis, Study
from scoremodels.analysis.wording import at_most, number, units, with_interval
from scoremodels.errors import option
from scoremodels.evaluation.agreement import Floats, pearson
from scoremodels.evaluation.best import NEGLIGIBLE
from scoremodels.evaluation.bootstrap import SAFE_GROUPS, interval_columns
from scoremodels.evaluation.learning_curve import forecast_gains, forecast_levels, sample_sds, with_all_doubt
from scoremodels.report.charts import Axis, Lines, Series
from scoremodels.report.sheets import Style
from scoremodels.report.topic import Answer, Figure, Found, Listing, Topic
from scoremodels.topics.limits import qwk_guide

# `levels_off_at` is where a curve stays this close to its QWK at the largest size.
PLATEAU = 0.01
FACTORS = (2, 4, 10)
ENOUGH, TOO_SMALL, CANNOT_TELL = "enough", "too small", "cannot tell"
_LEAST_SPAN = 1.5  # the largest size over the smallest, for a forecast
_LEAST_QWK = 0.1  # a fit that has learnt nothing yet may still have much to learn
_MOST_CURVES = 12
_STREAM = 7  # of the seed, apart from the bootstrap's


def find(study: Study) -> Found:
    cell, ranking = study.cell, study.ranking
    if not cell.predictions.models:
        return Found()
    curves: dict[tuple[str, ...], list[System]] = defaultdict(list)
    for system in cell.systems:
        curves[system.key[:3]].append(system)
    rows: dict[str, list[dict[str, Any]]] = {"plateaus": [], "size_gains": [], "forecast": []}
    for system in ranking.ranked:
        if len(curve := curves[system.key[:3]]) > 1:
            for name, found in _curve_rows(cell, curve).items():
                rows[name] += [{"system": system.name, **row} for row in found]
    tables = {name: pd.DataFrame(found) for name, found in rows.items()}
    if rows["plateaus"]:
        tables["plateaus"] = tables["plateaus"].astype({"levels_off_at": "Int64", "enough_at": "Int64"})

    key = ranking.recommended.key
    if key.size < _LEAST_SPAN * curves[key[:3]][0].key.size:
        return Found(tables, _one_size(key.size, len(curves[key[:3]])))
    if not any(row["system"] == key.name for row in rows["forecast"]):
        text = f"On these {units(cell)}, the effect of more training rows cannot be measured."
        return Found(tables, Answer("too few", "unsure", "Too small a test", text), [text])
    own = {name: table[table["system"] == key.name] for name, table in tables.items()}
    answer = _answer(own["forecast"].iloc[-1], key.size)
    return Found(tables, answer, [f"{_paragraph(key, own)} {answer.headline}. {answer.text}"])


def _curve_rows(cell: Cell, curve: list[System]) -> dict[str, list[dict[str, Any]]]:
    sizes = np.array([system.key.size for system in curve])
    draws = np.array([metric_draws(cell, system, "qwk") for system in curve])
    plateau = _plateau(sizes, draws[:, 0])
    if cell.bootstrap.n_groups < SAFE_GROUPS or (~np.isnan(draws).any(axis=0)).sum() < 100:
        return {"plateaus": [plateau | {"enough_at": None}]}

    random = np.random.default_rng([cell.options.seed, 0, _STREAM])
    drifts = _drifts(cell, curve, draws[-1, 0])
    # Resampling R repeats shows all but 1/R of their mean's variance, which is itself 1/R of one sample's.
    unseen = sample_sds(sizes, drifts) / [len(s.repeats) for s in curve]
    draws = with_all_doubt(draws, unseen, cell.bootstrap.effective_blocks, random)
    gains = [_gain_row(size, draws[-1] - own) for size, own in zip(sizes[:-1], draws[:-1], strict=True)]
    enough_at = _first_of_last_run(sizes, np.array([row["verdict"] == ENOUGH for row in gains]))
    rows = {"plateaus": [plateau | {"enough_at": enough_at}], "size_gains": gains}
    if sizes[-1] < _LEAST_SPAN * sizes[0]:
        return rows
    to_come = forecast_gains(sizes, draws, drifts, np.array(FACTORS), random)
    levels = forecast_levels(draws[-1], to_come, cell.bootstrap.effective_blocks)
    has_risen = bool(np.quantile(draws[-1, 1:] - draws[0, 1:], 0.05) > 0)
    forecast = [
        _forecast_row(factor * sizes[-1], level, gain, has_risen)
        for factor, level, gain in zip(FACTORS, levels, to_come, strict=True)
    ]
    return rows | {"forecast": forecast}


def _gain_row(size: int, gain: Floats) -> dict[str, Any]:
    row = _columns("gain", gain)
    if row["gain_high"] <= NEGLIGIBLE:
        return {"size": size, **row, "verdict": ENOUGH}
    return {"size": size, **row, "verdict": TOO_SMALL if row["gain_low"] > 0 else CANNOT_TELL}


def _forecast_row(size: int, level: Floats, gain: Floats, has_risen: bool) -> dict[str, Any]:
    row = {"size": size, **_columns("qwk", level), **_columns("gain", gain)}
    # The curve's form allows no loss, so a lower bound is no evidence if small, or if the curve may be flat.
    if not has_risen or row["gain_low"] < NEGLIGIBLE / 2:
        row["gain_low"] = 0.0
    return row


def _plateau(sizes: np.ndarray, qwk: Floats) -> dict[str, Any]:
    """The curve as observed. This describes it, and is no test."""
    return {
        "levels_off_at": _first_of_last_run(sizes, qwk[:-1] >= qwk[-1] - PLATEAU),
        "qwk_at_smallest": qwk[0],
        "qwk_at_largest": qwk[-1],
        "last_gain": qwk[-1] - qwk[-2],
    }


def _first_of_last_run(sizes: np.ndarray, suffices: np.ndarray) -> int | None:
    """The smallest size from which all suffice. `suffices` leaves out the largest, which always does."""
    short = np.flatnonzero(~suffices)
    start = short[-1] + 1 if len(short) else 0
    return int(sizes[start]) if start < len(suffices) else None


def _drifts(cell: Cell, curve: list[System], qwk: float) -> Floats:
    """For each size but the largest, what the change in scores from there to the largest is worth in QWK."""
    largest, drifts = cell.first(curve[-1], raw=True), []
    for system in curve[:-1]:
        alike = [np.nan_to_num(pearson(raw, largest)) for raw in cell.scores(system, raw=True)]
        # Raw scores do not show what a rule learns. A mean and an SD cost about this much.
        by_rule = 1 / system.key.size - 1 / curve[-1].key.size
        drifts.append(max(qwk, _LEAST_QWK) * (1 - np.mean(alike) + by_rule))
    return np.array(drifts)


def _columns(name: str, draws: Floats) -> dict[str, float]:
    low, high = np.quantile(draws[1:], [0.025, 0.975])
    return interval_columns(name, draws[0], min(low, draws[0]), max(high, draws[0]))


def _one_size(size: int, tried: int) -> Answer:
    text = "Only one training size was tried." if tried == 1 else "The training sizes are too close together."
    # To one significant digit, and no fewer than a fit needs.
    if smaller := [str(int(float(f"{size / part:.1g}"))) for part in (10, 3) if size / part >= 10]:
        sizes = option("sizes", ",".join([*smaller, "all"]))
        text += f" To see what more rows would add, run again with {sizes}."
    return Answer("one size", "unsure", "Not measured", text)


def _answer(furthest: pd.Series, size: int) -> Answer:
    """From the forecast at ten times the rows."""
    more = f"Training on ten times the {size:,} rated responses would add"
    most = at_most(furthest["gain_high"])
    if furthest["gain_high"] <= NEGLIGIBLE:
        return Answer(ENOUGH, "good", "More data would hardly help", f"{more} at most {most} to its QWK.")
    least = number(furthest["gain_low"]) if furthest["gain_low"] else "0"
    text = f"{more} between {least} and {most} to its QWK. The best guess is {number(furthest['gain'])}."
    if furthest["gain_low"] > 0:
        return Answer("more helps", "bad", "More data would help", text)
    return Answer(CANNOT_TELL, "unsure", "Cannot tell if more data helps", text)


def _paragraph(key: SystemKey, own: dict[str, pd.DataFrame]) -> str:
    name, size, gains, forecast = key.name, key.size, own["size_gains"], own["forecast"]
    enough_at = own["plateaus"]["enough_at"].iloc[0]
    if pd.isna(enough_at):
        last = gains.iloc[-1]
        text = f"From {last['size']:,} to {size:,} rows, {name} gains {with_interval(last, 'gain')} in QWK"
        text += "." if last["verdict"] == TOO_SMALL else ", so it cannot be told whether fewer rows would do."
    else:
        most = gains["gain_high"][gains["size"] >= enough_at].max()
        text = f"For {name}, {enough_at:,} rows come within {at_most(max(most, 0))} of the QWK on {size:,}."
    values = [f"{number(row.qwk)} at {row.size:,}" for row in forecast.iloc[:-1].itertuples()]
    furthest = forecast.iloc[-1]
    return (
        f"{text} The forecast is {', '.join(values)} and {with_interval(furthest, 'qwk')} at "
        f"{furthest['size']:,} rows."
    )


def _curve(result: Analysis, model: str, rule: str, selection: str) -> pd.DataFrame:
    metrics = result.frames["metrics"]
    return metrics[
        (metrics["model"] == model) & (metrics["rule"] == rule) & (metrics["selection"] == selection)
    ]


def _learning(result: Analysis, metric: str, measure: str) -> Lines:
    """The leader's line is first, and the recommended system's has the band."""
    series, colours, contenders = [], count(1), result.contenders()
    is_chosen = contenders["system"] == result.recommended.name
    for system in contenders[is_chosen | (np.arange(len(contenders)) < _MOST_CURVES)].itertuples():
        curve = _curve(result, system.model, system.rule, system.selection)
        line = _banded(system.system if metric == "qwk" else system.scorer, curve, metric)
        if system.system != result.recommended.name:
            line = line._replace(low=(), high=(), colour=next(colours))
            if metric != "qwk" and system.scorer == result.recommended.scorer:
                continue  # the rules of one model share its raw score
        series.append(line)
    return Lines(series, _sizes_axis(result.frames["metrics"]["size"]), Axis(measure))


def _forecast(result: Analysis) -> Lines:
    curve = _curve(result, *result.recommended[:3])
    ahead = pd.concat([curve.tail(1), result.own("forecast")])
    series = [
        _banded(f"{result.recommended.name}, measured", curve, "qwk"),
        _banded("forecast", ahead, "qwk")._replace(colour=1, dashed=True),
    ]
    return Lines(series, _sizes_axis([*curve["size"], *ahead["size"]]), Axis("QWK"), [qwk_guide(result)])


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


TOPIC = Topic(
    "training size",
    "Training size",
    find,
    "Whether {system} would gain from more rated responses to learn from, or do as well with fewer.",
    "Would more rated responses help?",
    shows=(
        Figure(
            "forecast",
            "{system}, with more training rows",
            "The bands are 95% intervals. Most of their width is doubt about the test responses, which moves "
            "the whole curve, so a gain is surer than the bands suggest.",
            _forecast,
        ),
        Listing(
            "forecast",
            "Forecast for {system}",
            "For more responses of the same kind, with the same features.",
            "size qwk gain",
            per="system",
            places=("page", "panel"),
        ),
        Listing(
            "size_gains",
            "Would fewer rows do for {system}?",
            "What is gained by going from each size to the largest. A size is enough when that gain is "
            "surely too small to matter.",
            "size gain verdict",
            per="system",
        ),
        Figure(
            "learning_curves",
            "Learning curves",
            "Up to twelve models, each under its best rule. The band is the 95% interval of {system}.",
            lambda result: _learning(result, "qwk", "QWK"),
            "plateaus",
        ),
        Figure(
            "learning_curves_pearson",
            "Learning curves before any rule",
            "The raw score of each model. The band is the 95% interval of {model}.",
            lambda result: _learning(result, "pearson_raw", "Pearson r of the raw score"),
            "plateaus",
        ),
        Listing(
            "plateaus",
            "From the fewest rows to the most",
            "A system has a size that is enough only if one is shown to do about as well as the largest.",
            "system qwk_at_smallest qwk_at_largest enough_at",
            in_view=6,
        ),
    ),
    style=Style(
        {"qwk_at_smallest": "QWK, fewest rows", "qwk_at_largest": "QWK, most rows"},
        tones={ENOUGH: "good", TOO_SMALL: "bad", CANNOT_TELL: "unsure"},
    ),
    meanings={
        "Enough at": "The fewest training rows that are shown to do about as well as the most that were "
        "tried."
    },
)
