from pathlib import Path

import numpy as np
import pandas as pd
import pingouin
import pytest
from statsmodels.stats.proportion import proportion_confint

from scoremodels import InputError, bakeoff, evaluate, load_result, quadratic_weighted_kappa


@pytest.fixture(scope="module")
def table():
    """Simulated: 150 people give four responses, which the machine scores worse than a rater does."""
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(150), 4)
    quality = 5 + 1.2 * random.normal(size=150)[person] + random.normal(size=600)

    def rating(noise=0.6, shift=0):
        return np.clip(np.rint(quality + shift + noise * random.normal(size=600)), 0, 10)

    columns = {name: rating() for name in ("human", "second", "third", "style")}
    columns |= {"machine": rating(0.6, 0.8 * random.normal(size=150)[person]), "good": rating()}
    return pd.DataFrame(columns).assign(
        person=person, l1=np.select([person < 3, person < 70], ["x", "a"], "b")
    )


def shares(scores, reference, mark, weights=None):
    passed, should = scores >= mark, reference >= mark
    return [
        np.average(each, weights=weights) for each in (passed == should, passed & ~should, ~passed & should)
    ]


SHARES = ["accuracy", "false_pass", "false_fail"]


def test_decisions_are_those_of_the_candidates_means(table):
    result = evaluate(
        table["human"],
        table[["machine"]],
        table["person"],
        raters=table[["human", "second"]],
        subgroups=table[["l1"]],
        pass_mark=[4, 5.5],
    )
    means = table.groupby("person").mean(numeric_only=True)
    decisions = result.tables["decisions"].set_index(["system", "pass_mark"])
    for system, column in (("machine", "machine"), ("one human rater", "second")):
        for mark in (4, 5.5):
            assert decisions.loc[(system, mark), SHARES].tolist() == pytest.approx(
                shares(means[column], means["human"], mark)
            )
    row = decisions.loc["machine", 4]
    wilson = proportion_confint(150 * row["false_pass"], 150, method="wilson")
    assert [row["false_pass_low"], row["false_pass_high"]] == pytest.approx(wilson, abs=0.005)
    assert result.verdict("decisions").claim == "more than a rater"

    by_subgroup = result.tables["subgroup_decisions"].query("pass_mark == 4").set_index("subgroup")
    assert by_subgroup["candidates"].to_dict() == {"a": 67, "b": 80}
    assert by_subgroup.loc["b", SHARES].tolist() == pytest.approx(
        shares(means["machine"][70:], means["human"][70:], 4)
    )

    scores = result.tables["candidate_scores"].iloc[0]
    within = table.groupby("person")["machine"].var().mean() / 4
    assert scores["standard_error"] == pytest.approx(np.sqrt(within))
    assert scores["reliability"] == pytest.approx(1 - within / means["machine"].var())
    assert result.tables["misplaced"]["placed_alike"].sum() == pytest.approx(scores["same_band"])


def test_a_whole_test_is_decided_once_on_its_weighted_parts(table, command):
    wide = table.rename(columns={"machine": "m_human", "good": "m_style"})
    wide.assign(f_a=wide["m_human"], f_b=wide["m_style"]).to_csv("t.csv", index_label="id")
    line = "bakeoff t.csv --score human,style --id id --models linear --rules round --jobs 1 --pass-mark 5"
    command(f"{line} --group person --part-weights style=3 --out o")
    rows = pd.concat(pd.read_parquet(path) for path in sorted(Path("o/cells").glob("*/predictions.parquet")))
    rows["weight"] = np.repeat([1, 3], 600) / 16
    means = rows[["score", "human"]].mul(rows["weight"], axis=0).groupby(rows["group"]).sum()
    assert pd.read_csv("o/tables/decisions.csv").loc[0, SHARES].tolist() == pytest.approx(
        shares(means["score"], means["human"], 5)
    )
    assert not list(Path("o/cells").glob("*/tables/decisions.csv"))
    assert "a mean, not a total" in command(f"{line}0 --out p", status=2)


def test_the_reliability_of_one_responses_traits_is_cronbachs_alpha(table):
    traits = table[["human", "style", "third"]]
    result = bakeoff(table[["machine", "good"]], traits, models="linear", rules="round", pass_mark=5)
    humans = result.tables["candidate_scores"].iloc[-1]
    assert humans["reliability"] == pytest.approx(pingouin.cronbach_alpha(traits)[0])


def test_single_responses_and_sampling_weights(table):
    weights = np.where(table["machine"] > 5, 4.0, 1.0)
    result = evaluate(table["human"], table[["machine"]], pass_mark=5, sampling_weights=weights)
    assert result.tables["decisions"].loc[0, SHARES].tolist() == pytest.approx(
        shares(table["machine"], table["human"], 5, weights)
    )
    with pytest.raises(InputError, match="does not divide"):
        evaluate(table["human"], table[["machine"]], pass_mark=11)


def test_the_ways_to_combine_are_compared_at_equal_cost(table):
    raters = table[["human", "second", "third"]]
    result = evaluate(table["human"], table[["good"]], table["person"], raters=raters)
    ways = result.tables["combining"].set_index("way")
    for way, final in {"replace": table["second"], "average": (table["second"] + table["good"]) / 2}.items():
        assert ways.at[way, "qwk_all"] == pytest.approx(quadratic_weighted_kappa(table["human"], final))
    assert result.verdict("combining").claim == "average"

    # This machine is always far from the first reviewer, so a check takes two ratings and reaches half.
    far = table["second"] + 2 + np.arange(600) / 1e4
    result = evaluate(table["human"], far.rename("far"), table["person"], raters=raters, scale="0:13")
    final = ((table["second"] + table["third"]) / 2).where(far.rank() <= 300, far)
    checked = result.tables["combining"].set_index("way").at["check", "qwk_all"]
    assert checked == pytest.approx(quadratic_weighted_kappa(table["human"], final))
    assert result.verdict("combining").claim == "replace"


@pytest.mark.parametrize("labelled", [False, True])
def test_the_chart_has_a_line_at_each_pass_mark(table, tmp_path, labelled):
    scores, given = table[["human", "machine"]], {"pass_mark": [4, 5.75, 10], "scale": "0:10"}
    if labelled:
        scores = scores.map(lambda level: f"L{level:z.0f}")
        given = {"pass_mark": ["L4", 6.75, "L10"], "scale": [f"L{level}" for level in range(11)]}
    evaluate(scores["human"], scores[["machine"]], table["person"], out=tmp_path, **given)
    result = load_result(tmp_path)
    starts = result.tables["misplaced"]["from_score"]
    places = [line.get_xdata()[0] + 0.5 for line in result.plot("misplaced").axes[0].lines]
    # Labels count from 1, and no candidate comes near the last mark.
    assert np.interp(places, starts.index, starts - labelled).tolist() == pytest.approx([4, 5.75])
    page = (tmp_path / "report.html").read_text("utf-8")
    figure = page.split('id="figure-misplaced"')[1].split("</figure>")[0]
    assert figure.count('<path class="guide"') == 2 and figure.count("</i>pass mark") == 1
