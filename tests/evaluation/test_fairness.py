"""Subgroups, features by subgroup and length, on simulated data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.sandbox.regression.gmm import IV2SLS

from scoremodels import bakeoff, evaluate
from scoremodels.evaluation.bias import Ability, Contrasts
from scoremodels.evaluation.bootstrap import Bootstrap
from scoremodels.evaluation.fairness import clustered_p

SPEAKER = np.repeat(np.arange(120), 12)
SIDE = SPEAKER % 2
LABEL = {"side": np.where(SIDE, "odd", "even")}


def noise(seed, shared=0.0):
    random = np.random.default_rng(seed)
    return np.sqrt(shared) * random.normal(size=120)[SPEAKER] + np.sqrt(1 - shared) * random.normal(size=1440)


def level(impression):
    return np.clip(np.rint(8 + 1.5 * impression), 0, 16)


QUALITY = noise(0, 0.5)


def judged(quality, machine, n_raters=2, **options):
    raters = pd.DataFrame({f"r{k}": level(quality + 0.5 * noise(k + 1)) for k in range(n_raters)})
    result = evaluate(raters["r0"], level(machine), SPEAKER, raters=raters, subgroups=LABEL, **options)
    return result, result.tables["subgroups"].set_index("subgroup")


def claim(result, kind="fairness"):
    return next(verdict.claim for verdict in result.verdicts if verdict.kind == kind)


@pytest.mark.parametrize("n_raters", [1, 2])
def test_a_gap_in_ability_is_not_called_bias_though_it_moves_the_dsm(n_raters):
    quality = QUALITY - 1.5 * SIDE
    result, table = judged(quality, 0.45 * quality + 0.85 * noise(9, 0.1), n_raters)
    assert table.loc["odd", "dsm"] > 0.2
    assert set(table["verdict"]) == {"ability gap"} and set(table["bias_verdict"]) == {"not found"}
    assert "side = " not in result.summary() and claim(result) == "none found"


def test_a_bias_that_a_gap_in_ability_hides_from_the_dsm_is_found():
    quality = QUALITY - SIDE
    result, table = judged(quality, 0.6 * quality + 0.7 * noise(9, 0.1) - 0.3 * SIDE)
    odd, truth = table.loc["odd"], -0.3 * 1.5 / result.dataset.human.std()
    assert abs(odd["dsm"]) < 0.1 and odd["bias_low"] < truth < odd["bias_high"]
    assert "scores side = odd" in result.summary() and claim(result) == "biased"


def test_a_noisier_subgroup_is_less_accurate_but_a_narrower_one_is_not():
    result, table = judged(QUALITY, np.where(SIDE, 0.4, 0.9) * QUALITY + np.where(SIDE, 0.9, 0.4) * noise(9))
    assert table["accuracy_verdict"].to_dict() == {"even": "not found", "odd": "less accurate"}
    assert table.loc["odd", "qwk_rest"] == pytest.approx(table.loc["even", "qwk"])
    assert "less accurate for side = odd" in result.summary()
    narrow = QUALITY * np.where(SIDE, 0.4, 1.2)
    result, table = judged(narrow, 0.8 * narrow + 0.5 * noise(9))
    assert table.loc["odd", "accuracy_verdict"] == "ability gap" and "side = " not in result.summary()


def test_bias_is_the_instrumental_variable_estimate():
    first, second = QUALITY - SIDE + 0.8 * noise(1), QUALITY - SIDE + 0.8 * noise(2)
    machine, one = 0.7 * QUALITY - SIDE + noise(3), np.ones(2 * len(SIDE))
    contrasts = Contrasts(Bootstrap(len(SIDE)), SIDE, Ability.of(first, np.column_stack([first, second])))
    # Each rating in turn is the regressor, with the other as its instrument.
    regressors, instruments = (
        np.column_stack([np.tile(SIDE, 2), one, np.concatenate(order)])
        for order in ([first, second], [second, first])
    )
    expected = IV2SLS(np.tile(machine, 2), regressors, instruments).fit().params[0]
    assert contrasts.bias(machine)[:, 1, 0] == pytest.approx([expected] * 2, abs=2e-3)


def test_f_tests_respect_speakers():
    human, machine = level(QUALITY), level(QUALITY + noise(9, 0.5))
    means = (machine - human).reshape(120, 12).mean(axis=1)
    by_speaker = stats.f_oneway(means[::2], means[1::2]).pvalue
    table = evaluate(human, machine, SPEAKER, subgroups=LABEL).tables["fairness"]
    assert table["difference_p"].item() == pytest.approx(by_speaker)

    task = np.arange(1440) % 3  # every speaker is in every subgroup
    data = pd.DataFrame({"error": machine - human, "task": task})
    fit = smf.ols("error ~ C(task)", data).fit(cov_type="cluster", cov_kwds={"groups": SPEAKER})
    assert clustered_p(human, machine[None], task, SPEAKER)[1] == pytest.approx(fit.f_pvalue, rel=0.03)


def test_many_random_subgroups_name_none_and_small_ones_get_no_verdict():
    random = np.random.default_rng(4)
    columns = {f"c{k}": random.integers(4, size=120)[SPEAKER] for k in range(10)} | {"rare": SPEAKER < 5}
    result = evaluate(
        level(QUALITY + noise(1) / 2), level(QUALITY + noise(9, 0.5)), SPEAKER, subgroups=columns
    )
    table = result.tables["subgroups"]
    assert (table["dsm"].abs() > 0.1).sum() > 5 and claim(result) == "none found"
    assert set(table["bias_verdict"][table["column"] == "rare"]) == {"too few to tell"}


def test_features_that_work_differently_are_named_and_fair_ones_are_not():
    quality = QUALITY - SIDE / 2
    features = {
        "fair": quality + noise(3),
        "falling": -quality + noise(4),
        "shifted": quality + noise(5) + SIDE,
        "weaker": np.where(SIDE, 0, -1) * (quality - quality[SIDE == 0].mean()) + noise(6),
        "constant": np.ones(1440),
    }
    raters = pd.DataFrame({f"r{k}": level(quality + 0.5 * noise(k + 1)) for k in range(2)})
    result = bakeoff(
        pd.DataFrame(features),
        raters["r0"],
        SPEAKER,
        models=["linear"],
        rules=["round"],
        raters=raters,
        subgroups=LABEL,
    )
    odd = result.tables["subgroup_features"].query("subgroup == 'odd'").set_index("feature")["verdict"]
    assert odd.to_dict() == {
        "fair": "not found",
        "falling": "not found",
        "shifted": "shifted",
        "weaker": "weaker",
    }
    assert "At equal ability, shifted differs by side." in result.summary()


def test_errors_are_set_against_length():
    length = np.rint(200 + 40 * (QUALITY + noise(3)))
    human, machine = level(QUALITY + noise(1) / 2), level(QUALITY + noise(2) / 2 + (length - 200) / 150)
    length[:7] = np.nan
    result = evaluate(human, machine, SPEAKER, length=length)
    data = pd.DataFrame({"human": human, "machine": machine, "length": length}).dropna()
    bands, effects = result.tables["length"], result.tables["length_effects"].iloc[0]
    longest = data[data["length"] >= bands["shortest"].iloc[-1]]
    assert bands["n"].sum() == len(data) and bands["n"].iloc[-1] == len(longest) == pytest.approx(287, abs=8)
    assert bands["error"].iloc[-1] == pytest.approx((longest["machine"] - longest["human"]).mean())
    left = [smf.ols(f"{name} ~ length", data).fit().resid for name in ("human", "machine")]
    assert effects["partial_r"] == pytest.approx(np.corrcoef(left)[0, 1])
    assert "favours the longest responses" in result.summary()
    assert "do not differ in length" in evaluate(human, machine, length=np.ones(1440)).summary()
