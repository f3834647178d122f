import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Lasso

from scoremodels import InputError, bakeoff, fit, load, monitor
from scoremodels.registry import MODELS, RULES
from scoremodels.store.forms import FORMS

FIXTURES = Path(__file__).parent / "graders-v1"
FIXTURES_2 = FIXTURES.with_name("graders-v2")
COLUMNS = "--score score --id id --group speaker --split split"


def read(path):
    return pd.read_csv(path, dtype={"id": str}, keep_default_na=False)


@pytest.fixture(scope="module")
def predictions(simulated):
    X, y = simulated.filter(like="f_"), simulated["score"]
    options = {"ids": simulated["id"], "split": simulated["split"], "models": [*MODELS, "ranknet"], "seed": 3}
    return bakeoff(X, y, simulated["speaker"], **options).predictions


@pytest.mark.parametrize(
    ("model", "rule"),
    [
        *((model, "kappa") for model in [*MODELS, "ranknet"]),
        *(("gce", rule) for rule in RULES),
        ("cart", "mode"),
    ],
)
def test_predict_on_shuffled_columns_reproduces_the_bakeoff(command, simulated, predictions, model, rule):
    simulated.to_csv("table.csv", index=False)
    simulated[simulated["split"] == "test"].sample(frac=1, axis=1, random_state=0).to_csv(
        "new.csv", index=False
    )
    command(f"fit table.csv {COLUMNS} --model {model} --rule {rule} --seed 3 --out grader.json")
    command("predict grader.json new.csv --out scores.csv")
    ours, expected = read("scores.csv"), predictions.query("model == @model and rule == @rule")
    assert list(ours)[:3] == ["id", "raw", "score"]
    assert ours["id"].tolist() == expected["id"].tolist()
    assert ours["score"].tolist() == expected["score"].tolist()
    assert_allclose(ours["raw"], expected["raw"], rtol=1e-12)


def test_fit_from_a_folder_refits_the_recommended_system_and_notices_changed_data(command, simulated):
    simulated.to_csv("table.csv", index=False)
    command(f"bakeoff table.csv {COLUMNS} --models cart,logit --select top3,quantized --jobs 1 --out out")
    command("fit --from out --out grader.json")
    chosen = pd.read_csv("out/tables/leaderboard.csv").query("recommended").iloc[0]
    expected = pd.read_parquet("out/predictions.parquet").query(
        " and ".join(f"{name} == '{chosen[name]}'" for name in ("model", "rule", "selection"))
    )
    assert (
        load("grader.json").predict(simulated[simulated["split"] == "test"]).tolist()
        == expected["score"].tolist()
    )
    for model, rows in pd.read_csv("out/metrics.csv").groupby("model"):
        best = rows.loc[rows["qwk"].idxmax(), "rule"]
        assert f"Fitted {model}+{best}" in command(f"fit --from out --model {model} --out grader.json")
    simulated[1:].to_csv("table.csv", index=False)
    assert "has changed" in command("fit --from out --out grader.json", status=2)
    assert "test rows were set aside" in command("fit table.csv --from out --out grader.json")
    assert "to 359 rated" in command("fit table.csv --from out --all-rows --out grader.json")
    simulated.drop(columns=["speaker", "split"]).to_csv("bare.csv", index=False)
    assert "to 360 rated" in command("fit bare.csv --from out --out grader.json")


def test_all_rows_keeps_the_weights_of_the_test_rows(command, simulated):
    simulated.assign(weight=np.where(simulated["split"] == "test", 9, 1)).to_csv("table.csv", index=False)
    fit = "fit table.csv --score score --weights weight --model linear"
    command(f"{fit} --split split --all-rows --out all.json")
    command(f"{fit} --out unsplit.json")
    every, unsplit = (load(name).predict_table(simulated)["raw"] for name in ("all.json", "unsplit.json"))
    np.testing.assert_allclose(every, unsplit)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.stem)
def test_version_1_files_still_give_their_scores(path):
    expected = read(FIXTURES / "simulated-scores.csv").query("grader == @path.stem")
    scored = load(path).predict_table(pd.read_csv(FIXTURES / "simulated-responses.csv"))
    assert scored["score"].astype(str).tolist() == expected["score"].tolist()
    assert_allclose(scored[["raw", "review_priority"]], expected[["raw", "review_priority"]], atol=1e-9)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.stem)
def test_a_file_of_either_version_opens_after_a_tool_has_rewritten_its_numbers(path, tmp_path):
    responses = pd.read_csv(FIXTURES / "simulated-responses.csv")
    load(path).save(tmp_path / "present.json")
    for source in (path, tmp_path / "present.json"):
        (tmp_path / "jq.json").write_text(re.sub(r"(?<=\d)\.0(?=[,\]}])", "", source.read_text()))
        assert (load(tmp_path / "jq.json").predict_raw(responses) == load(path).predict_raw(responses)).all()


def test_a_version_2_file_still_gives_its_table():
    grader = load(FIXTURES_2 / "whole-test.json")
    responses = pd.read_csv(FIXTURES / "simulated-responses.csv").assign(task=["read", "talk"] * 5)
    expected = pd.read_csv(FIXTURES_2 / "simulated-scores.csv").fillna({"unusual": ""})
    assert_frame_equal(grader.predict_table(responses, explain=True), expected, check_dtype=False, atol=1e-9)
    assert len(monitor(grader, responses).drift) == 2 * (len(grader.features) + 1)


@pytest.mark.parametrize("name", ["blend", "plug-in"])
def test_a_version_3_file_still_gives_its_scores(name, monkeypatch):
    """The plug-in's file names our own steps, which must therefore stay where they are."""
    folder = FIXTURES.with_name("graders-v3")
    monkeypatch.syspath_prepend(folder)
    grader = load(folder / f"{name}.json", trust=["fixture_scorer:Nearest", "fixture_scorer:roots"])
    raw = grader.predict_raw(pd.read_csv(FIXTURES / "simulated-responses.csv"))
    assert_allclose(raw, pd.read_csv(folder / "simulated-raw.csv")[name])


def test_every_form_has_a_fixture():
    graders = [json.loads(path.read_text()) for path in FIXTURES.glob("*.json")]
    graders += [cell["grader"] for cell in json.loads((FIXTURES_2 / "whole-test.json").read_text())["cells"]]
    graders.append(json.loads((FIXTURES.with_name("graders-v3") / "blend.json").read_text()))
    assert {form["form"] for grader in graders for form in grader["forms"]} == set(FORMS)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "not whole JSON"),
        (lambda text: text.replace('"version": 1', '"version": 99', 1), "newer"),
        (lambda text: text.replace('"weights": [', '"weights": [9', 1).replace("[9-", "[-9"), "changed"),
        (lambda text: "[]", "not a grader"),
    ],
)
def test_a_damaged_file_gets_a_clear_error(tmp_path, damage, message):
    (tmp_path / "grader.json").write_text(damage((FIXTURES / "logit.json").read_text()))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "grader.json")


@pytest.mark.parametrize("estimator", [Lasso(0.01), RandomForestRegressor(5, random_state=0)], ids=repr)
def test_plugins_with_a_plain_form_save(simulated, tmp_path, estimator):
    X, y = simulated.filter(like="f_").dropna(axis=1), simulated["score"]
    fit(X, y, model=estimator).save(tmp_path / "grader.json")
    assert_allclose(load(tmp_path / "grader.json").predict_raw(X), estimator.fit(X, y).predict(X))


def test_a_wide_grader_saves_its_components(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 1)) + rng.standard_normal((150, 400))
    y = np.digitize(X.mean(axis=1), [-0.5, 0.5])
    expected = bakeoff(X, y, split=np.arange(150) >= 100, models="logit", rules="kappa").predictions
    fit(X[:100], y[:100], model="logit", rule="kappa").save(tmp_path / "wide.json")
    assert_allclose(load(tmp_path / "wide.json").predict_raw(X[100:]), expected["raw"])
