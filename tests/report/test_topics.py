"""Topics reach every output by one path, and the answers on a page agree with its tables."""

import io

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from scoremodels import bakeoff, compare, evaluate, fit, load_result, monitor, simulate, topics
from scoremodels.evaluation import metrics
from scoremodels.report.charts import forest
from scoremodels.report.terminal import print_report
from scoremodels.report.topic import Answer, Figure, Found, Listing, Topic

RANDOM = np.random.default_rng(0)
SPEAKER = np.repeat(np.arange(200), 6)
QUALITY = RANDOM.normal(5, 1.6, len(SPEAKER))
HUMAN, MACHINE = (QUALITY + RANDOM.normal(0, 0.4, (2, len(SPEAKER)))).round().clip(0, 10)


def count_top_marks(study):
    cell, system = study.cell, study.ranking.recommended
    count, top = cell.bootstrap.sums([np.ones(len(cell.rows)), cell.first(system) == 10])
    table = pd.DataFrame([{"system": system.name, **cell.columns("share", top / count)}])
    return Found({"top_marks": table}, Answer("rare", "good", "Seldom", "Few get full marks."))


NEW = Topic(
    "top marks",
    "Top marks",
    count_top_marks,
    question="Does {system} give full marks?",
    shows=(
        Listing("top_marks", "Full marks from {system}"),
        Figure(
            "top_marks",
            "Full marks",
            "",
            lambda result: forest(result.own("top_marks"), "share", ["all"], "Share"),
        ),
    ),
)


def test_a_new_topic_reaches_the_page_the_terminal_and_the_folder(tmp_path):
    topics.TOPICS.append(NEW)
    try:
        result = evaluate(HUMAN, {"engine": MACHINE}, out=tmp_path)
        print_report(result, console := Console(file=io.StringIO(), width=200))
        assert load_result(tmp_path).plot("top_marks").axes
    finally:
        topics.TOPICS.remove(NEW)
    page, summary = ((tmp_path / name).read_text("utf-8") for name in ("report.html", "summary.md"))
    for text in (page, summary, console.file.getvalue(), result.summary()):
        assert "Does engine give full marks?" in text and "Few get full marks." in text
    assert "<h2>Top marks</h2>" in page and "Full marks from engine" in page
    assert {path.name for path in tmp_path.glob("*/top_marks.*")} == {
        f"top_marks.{end}" for end in ("csv", "md", "tex", "svg")
    }
    assert pd.read_csv(tmp_path / "tables" / "top_marks.csv")["share"].item() == pytest.approx(
        np.mean(MACHINE == 10)
    )


def test_a_new_metric_is_one_record(tmp_path):
    gap = metrics.Metric(
        "gap", "Gap", "The mean error.", "lower", metrics.MOMENTS, lambda each: each.gap, compared=True
    )
    metrics.METRICS.append(gap)
    try:
        result = evaluate(HUMAN, {"a": MACHINE + 1, "b": MACHINE}, rank_by="gap", out=tmp_path)
    finally:
        metrics.METRICS.remove(gap)
    assert result.metrics["gap"].tolist() == pytest.approx(np.mean(MACHINE - HUMAN) + np.array([1, 0]))
    assert result.leader.name == "b" and "gap" in set(result.comparisons["metric"])
    assert "| Gap |" in (tmp_path / "tables" / "leaderboard.md").read_text("utf-8")


def test_a_subgroup_that_misses_its_limit_counts_on_the_first_screen():
    side = SPEAKER % 2
    result = evaluate(HUMAN, MACHINE + side - 0.5, SPEAKER, subgroups={"side": side})
    limits = result.tables["limits"]
    assert set(limits["key"][limits["verdict"] == "missed"]) == {"dsm"}
    assert result.verdict("limits").headline == "Misses 1 of 4 limits"


@pytest.mark.parametrize("bias", [0, 1])
def test_the_card_that_recommends_a_system_names_its_bias(tmp_path, bias):
    side = SPEAKER % 2
    systems = {"close": MACHINE + bias * side, "far": MACHINE + 3}
    evaluate(HUMAN, systems, SPEAKER, subgroups={"side": side}, out=tmp_path)
    card = (tmp_path / "report.html").read_text("utf-8").split("<article")[1]
    assert "Use close" in card and ("see Fairness: bias found." in card) == bool(bias)


def test_a_bias_that_is_not_ruled_out_is_in_the_headline():
    rows = slice(150)
    noisy = MACHINE + np.random.default_rng(1).normal(0, 0.6, 200)[SPEAKER]
    result = evaluate(HUMAN[rows], noisy[rows], SPEAKER[rows], subgroups={"side": SPEAKER[rows] % 2})
    most = result.tables["subgroups"][["bias_low", "bias_high"]].abs().max(axis=None)
    assert result.verdict("fairness")[3:] == (
        "unsure",
        "none found",
        f"Cannot rule out a bias of {most:.2f} SD",
    )


def test_one_score_and_two_get_the_same_standing_on_six_speakers():
    table = simulate(120, 3).assign(speaker=np.arange(120) % 6)
    for y in ("rater1", ["rater1", "rater2"]):
        result = bakeoff(
            table.filter(like="f_"),
            table[y],
            table["speaker"],
            models="linear",
            rules="round,rescale",
            folds=2,
        )
        assert result.tables["leaderboard"]["standing"].tolist() == ["leader", "too few to tell"]
        assert result.verdict("recommendation").claim == "too few"


def test_no_report_has_a_figure_for_a_subgroup_of_under_five_people():
    table = simulate(900, 3)
    few = table["speaker"].isin(table["speaker"].unique()[-4:])
    table["school"] = np.where(few, "tiny", "large")
    X, y, speaker = table.filter(like="f_"), table["score"], table["speaker"]
    old, new = (fit(X[:rows], y[:rows], model="linear") for rows in (60, 300))
    study = bakeoff(
        X,
        y,
        speaker,
        subgroups=table[["school", "gender"]],
        prompts=table["school"],
        models="linear",
        rules="round",
        folds=2,
    )
    tables = [study.tables[name] for name in ("subgroups", "prompts", "limits")] + [
        compare(old, new, table, "score", "speaker", subgroups="school", pass_mark=3).tables["subgroups"],
        monitor(new, table, "score", "speaker", subgroups="school").tables["subgroups"],
    ]
    assert "tiny" not in set(study.tables["subgroup_features"]["subgroup"])
    for found in tables:
        found = found[found["column"] == "school"] if "column" in found else found
        names = found.select_dtypes(exclude=["number", "bool"]).astype(str)
        is_tiny = names.map(lambda name: str(name).endswith("tiny")).any(axis=1)
        figures = found.select_dtypes("number").drop(columns=["n", "groups"], errors="ignore")
        assert is_tiny.any() and figures[is_tiny].isna().all(axis=None)
        # The large subgroup's "rest" is the tiny one.
        assert figures.filter(regex="rest|^bias|^ability|^shift").isna().all(axis=None)
    assert tables[0]["qwk"].notna().tolist() == [True, False, True, True]
