"""Every metric that RSMTool also reports, against the expected files of RSMTool's own tests."""

import pandas as pd
import pytest

from scoremodels import evaluate

SYSTEMS = ["raw", "raw_trim", "raw_trim_round", "scale", "scale_trim", "scale_trim_round"]
NAMES = {
    "N": "n",
    "corr": "pearson",
    "wtkappa": "qwk",
    "exact_agr": "exact",
    "adj_agr": "adjacent",
    "h_mean": "human_mean",
    "h_sd": "human_sd",
    "sys_mean": "machine_mean",
    "sys_sd": "machine_sd",
    **{name: name.lower() for name in ("R2", "kappa", "SMD", "RMSE", "DSM")},
}


@pytest.fixture(scope="module")
def asap(shared):
    return shared / "reference" / "rsmtool" / "asap2"


@pytest.fixture(scope="module")
def result(asap):
    test, scores = pd.read_csv(asap / "test.csv"), pd.read_csv(asap / "expected_pred_processed.csv")
    raters = test[["score", "score2"]]
    return evaluate(test["score"], scores[SYSTEMS], scale="1:6", raters=raters, subgroups=test["L1"])


def expected(asap, name):
    return pd.read_csv(asap / f"expected_{name}.csv", index_col=0)


def assert_same(ours, theirs):
    """`theirs` has RSMTool's names, and agreement in percent."""
    assert len(theirs)
    for name, value in theirs.items():
        assert ours[NAMES.get(name, name)] * (100 if name.endswith("_agr") else 1) == pytest.approx(
            value, abs=1e-6
        ), name


@pytest.mark.parametrize("system", SYSTEMS)
def test_agreement_degradation_and_true_score(asap, result, system):
    ours = result.metrics.rename(columns={"n_test": "n"}).set_index("model").loc[system]
    assert_same(ours, expected(asap, "eval").loc[system].drop(["h_min", "h_max", "sys_min", "sys_max"]))
    degradation, true = (
        result.tables[name].set_index("system").loc[system] for name in ("degradation", "true_score")
    )
    assert_same(degradation, expected(asap, "degradation").loc[system])
    theirs = expected(asap, "true_score_eval").loc[system].iloc[2:]
    names = ["n_single", "n_multiple", "error_variance", "true_variance", "mse_true", "prmse"]
    assert_same(true, theirs.set_axis(names))
    disattenuated = expected(asap, "disattenuated_correlations").loc[system, "corr_disattenuated"]
    assert_same(true, {"disattenuated_r": disattenuated})


def test_rater_consistency(asap, result):
    theirs = expected(asap, "consistency").iloc[0].rename({"h1_mean": "mean_a", "h2_mean": "mean_b"})
    assert_same(result.tables["rater_pairs"].iloc[0], theirs[~theirs.index.str.match("h[12]_")])


def test_subgroups(asap, result):
    ours = result.tables["subgroups"].set_index(["system", "subgroup"])
    for subgroup, row in expected(asap, "eval_by_L1").drop("All data").iterrows():
        for column, value in row.items():
            name, _, system = column.partition(".")
            assert_same(ours.loc[system or "raw", subgroup], {name: value})


def test_fairness_regressions(asap, result):
    ours = result.tables["fairness"].set_index("system").loc["scale_trim"]
    theirs = expected(asap, "fairness_metrics_by_L1").iloc[:, :3]
    for row, suffix in (("R2", "r2"), ("sig", "p")):
        names = [f"{name}_{suffix}" for name in ("accuracy", "difference", "conditional")]
        assert_same(ours, theirs.loc[row].set_axis(names))


def test_prmse_with_four_raters_and_a_third_of_the_rows_rated_once(shared):
    folder = shared / "reference" / "rsmtool" / "prmse"
    table, theirs = pd.read_csv(folder / "prmse_data_sparse_matrix.csv"), pd.read_csv(folder / "expected.csv")
    raters = table.drop(columns="system")
    result = evaluate(raters.bfill(axis=1).iloc[:, 0].rename("first"), table["system"], raters=raters)
    names = ["n_single", "n_multiple", "error_variance", "true_variance", "mse_true", "prmse"]
    assert_same(result.tables["true_score"].iloc[0], theirs.iloc[0, 2:].set_axis(names))
    assert result.metrics["prmse"].item() == pytest.approx(0.538748, abs=1e-6)
