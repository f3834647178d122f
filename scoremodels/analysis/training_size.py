"""Whether fewer training rows would have done, and whether more would help."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study, System, SystemKey
from scoremodels.analysis.topic import Finding, Tables, Tone, Topic, Verdict, row_of
from scoremodels.analysis.wording import at_most, number, units, with_interval
from scoremodels.errors import option
from scoremodels.evaluation.agreement import Floats, pearson
from scoremodels.evaluation.best import NEGLIGIBLE
from scoremodels.evaluation.bootstrap import SAFE_GROUPS
from scoremodels.evaluation.learning_curve import forecast_gains, forecast_levels, sample_sds, with_all_doubt

# `levels_off_at` is where a curve stays this close to its QWK at the largest size.
PLATEAU = 0.01
FACTORS = (2, 4, 10)
ENOUGH, TOO_SMALL, CANNOT_TELL = "enough", "too small", "cannot tell"
_LEAST_SPAN = 1.5  # the largest size over the smallest, for a forecast
_LEAST_QWK = 0.1  # a fit that has learnt nothing yet may still have much to learn
_STREAM = 7  # of the seed, apart from the bootstrap's


def training_size_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    if study.is_evaluation:
        return Topic()
    curves: dict[tuple[str, ...], list[System]] = defaultdict(list)
    for system in study.systems:
        curves[system.key[:3]].append(system)
    rows: dict[str, list[dict[str, Any]]] = {"plateaus": [], "size_gains": [], "forecast": []}
    for system in board.ranked:
        if len(curve := curves[system.key[:3]]) > 1:
            for name, found in _curve_rows(study, board, curve).items():
                rows[name] += [{"system": system.key.name, **row} for row in found]
    tables = {name: pd.DataFrame(found) for name, found in rows.items()}
    if rows["plateaus"]:
        tables["plateaus"] = tables["plateaus"].astype({"levels_off_at": "Int64", "enough_at": "Int64"})

    key = board.recommended.key
    if key.size < _LEAST_SPAN * curves[key[:3]][0].key.size:
        return Topic(tables, verdicts=[_one_size(key, len(curves[key[:3]]))])
    if study.bootstrap.n_groups < SAFE_GROUPS or not any(
        row["system"] == key.name for row in rows["forecast"]
    ):
        answer = f"On these {units(study)}, the effect of more training rows cannot be measured."
        verdict = Verdict("training size", key.name, answer, "unsure", "too few", "Too small a test")
        return Topic(tables, [Finding("Training size", answer)], [verdict])
    verdict = _verdict(tables["forecast"][tables["forecast"]["system"] == key.name].iloc[-1], key.size)
    return Topic(tables, [Finding("Training size", _paragraph(verdict, key.size, tables))], [verdict])


def _curve_rows(study: Study, board: Leaderboard, curve: list[System]) -> dict[str, list[dict[str, Any]]]:
    sizes = np.array([system.key.size for system in curve])
    draws = board.stacked([system.key for system in curve])
    plateau = _plateau(sizes, draws[:, 0])
    if study.bootstrap.n_groups < SAFE_GROUPS or (~np.isnan(draws).any(axis=0)).sum() < 100:
        return {"plateaus": [plateau | {"enough_at": None}]}

    random = np.random.default_rng([study.options.seed, 0, _STREAM])
    drifts = _drifts(study, curve, draws[-1, 0])
    # Resampling R repeats shows all but 1/R of their mean's variance, which is itself 1/R of one sample's.
    unseen = sample_sds(sizes, drifts) / [len(s.repeats) for s in curve]
    draws = with_all_doubt(draws, unseen, study.bootstrap.n_blocks, random)
    gains = [_gain_row(size, draws[-1] - own) for size, own in zip(sizes[:-1], draws[:-1], strict=True)]
    enough_at = _first_of_last_run(sizes, np.array([row["verdict"] == ENOUGH for row in gains]))
    rows = {"plateaus": [plateau | {"enough_at": enough_at}], "size_gains": gains}
    if sizes[-1] < _LEAST_SPAN * sizes[0]:
        return rows
    to_come = forecast_gains(sizes, draws, drifts, np.array(FACTORS), random)
    levels = forecast_levels(draws[-1], to_come, study.bootstrap.n_blocks)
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


def _drifts(study: Study, curve: list[System], qwk: float) -> Floats:
    """For each size but the largest, what the change in scores from there to the largest is worth in QWK."""
    largest, drifts = next(study.scores(curve[-1], raw=True)), []
    for system in curve[:-1]:
        alike = [np.nan_to_num(pearson(raw, largest)) for raw in study.scores(system, raw=True)]
        # Raw scores do not show what a rule learns. A mean and an SD cost about this much.
        by_rule = 1 / system.key.size - 1 / curve[-1].key.size
        drifts.append(max(qwk, _LEAST_QWK) * (1 - np.mean(alike) + by_rule))
    return np.array(drifts)


def _columns(name: str, draws: Floats) -> dict[str, float]:
    low, high = np.quantile(draws[1:], [0.025, 0.975])
    return {name: draws[0], f"{name}_low": min(low, draws[0]), f"{name}_high": max(high, draws[0])}


def _one_size(key: SystemKey, tried: int) -> Verdict:
    answer = (
        "Only one training size was tried." if tried == 1 else "The training sizes are too close together."
    )
    # To one significant digit, and no fewer than a fit needs.
    smaller = [str(int(float(f"{key.size / part:.1g}"))) for part in (10, 3) if key.size / part >= 10]
    if smaller:
        sizes = option("sizes", ",".join([*smaller, "all"]))
        answer += f" To see what more rows would add, run again with {sizes}."
    return Verdict("training size", key.name, answer, "unsure", "one size", "Not measured")


def _verdict(furthest: pd.Series, size: int) -> Verdict:
    """From the forecast at ten times the rows."""
    more = f"ten times the {size:,} rated responses"
    least, gain, most = number(furthest["gain_low"]), number(furthest["gain"]), at_most(furthest["gain_high"])
    tone: Tone
    if furthest["gain_high"] <= NEGLIGIBLE:
        claim, tone, headline = ENOUGH, "good", "More data would hardly help"
        answer = f"Training on {more} would add at most {most} to its QWK."
    elif furthest["gain_low"] > 0:
        claim, tone, headline = "more helps", "bad", "More data would help"
        answer = f"Training on {more} would add about {gain} to its QWK ({least} to {most})."
    else:
        claim, tone, headline = CANNOT_TELL, "unsure", "Cannot tell if more data helps"
        answer = f"Training on {more} would add perhaps {gain} to its QWK: it could be nothing, or {most}."
    return Verdict("training size", furthest["system"], answer, tone, claim, headline)


def _paragraph(verdict: Verdict, size: int, tables: Tables) -> str:
    name = verdict.system
    gains, forecast = (tables[t][tables[t]["system"] == name] for t in ("size_gains", "forecast"))
    enough_at = row_of(tables["plateaus"], name)["enough_at"]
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
        f"{furthest['size']:,} rows. {verdict.headline}. {verdict.answer}"
    )
