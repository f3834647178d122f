"""A bake-off on the user's own frame, pipelines, weights, selectors and splitters."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GroupKFold, RepeatedKFold, ShuffleSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from scoremodels import InputError, Model, bakeoff, evaluate, fit, load

RNG = np.random.default_rng(0)
ROWS = 240
IS_TEST = np.arange(ROWS) >= 160
HUMAN = pd.Series(RNG.integers(1, 5, ROWS), name="band")
NOISY = pd.DataFrame({"rate": HUMAN + 2 * RNG.standard_normal(ROWS), "pitch": RNG.standard_normal(ROWS)})
WORDS = NOISY.assign(text=[f"{'good ' * level}essay number{row}" for row, level in enumerate(HUMAN)])
GAPS = NOISY.assign(pitch=NOISY["pitch"].mask(HUMAN > 2))


def words_pipeline():
    columns = make_column_transformer((TfidfVectorizer(norm=None), "text"), remainder=StandardScaler())
    return make_pipeline(columns, Ridge())


def raw(result, model=None):
    rows = result.predictions
    return rows.loc[rows["model"] == (model or rows["model"].iloc[0]), "raw"].to_numpy()


def one(X, model, **options):
    return bakeoff(X, HUMAN, split=IS_TEST, models={"own": model}, rules="round", **options)


def by_hand(estimator, X):
    return estimator.fit(X[~IS_TEST], HUMAN[~IS_TEST]).predict(X[IS_TEST])


def test_a_pipeline_gets_text_and_built_in_models_say_that_they_passed_it_over():
    result = bakeoff(
        WORDS, HUMAN, split=IS_TEST, models={"words": words_pipeline(), "logit": "logit"}, rules="round"
    )
    assert_allclose(raw(result, "words"), by_hand(words_pipeline(), WORDS))
    assert_allclose(raw(result, "logit"), raw(one(NOISY, "logit")))
    assert any(
        "logit used the numeric columns alone, and passed over text" in said for said in result.warnings
    )
    assert result.tables["importance"].query("feature == 'text'")["importance"].max() > 0.5

    grader = result.fit_best()
    assert_allclose(grader.predict_table(WORDS[IS_TEST])["raw"], raw(result, "words"))
    vocabulary = grader.scorer_[-1][0].named_transformers_["tfidfvectorizer"].vocabulary_
    assert "number159" in vocabulary and "number160" not in vocabulary
    with pytest.warns(UserWarning, match="passed over text"):
        assert result.fit_best("logit").features == ("rate", "pitch")


def test_text_alone_will_do_and_a_model_that_cannot_take_it_gets_the_numbers():
    text_only = make_pipeline(make_column_transformer((TfidfVectorizer(norm=None), "text")), Ridge())
    assert_allclose(raw(one(WORDS[["text"]], text_only)), by_hand(text_only, WORDS))
    bare = make_pipeline(TfidfVectorizer(norm=None), Ridge())
    assert_allclose(raw(one(WORDS["text"], bare)), by_hand(bare, WORDS["text"]))
    result = one(WORDS, Ridge())
    assert_allclose(raw(result), by_hand(Ridge(), NOISY))
    assert "Passed over text" in (warning := result.fits["warnings"][0])
    assert not any(text in warning for text in WORDS["text"])
    for X, model in ((WORDS, text_only), (WORDS["text"], bare)):
        grader = one(X, model).fit_best()
        blank = X[:3].replace(WORDS["text"][1], " ")
        assert grader.predict_table(blank)["unusual"].tolist() == ["", "empty text", ""]


def test_a_pipeline_gets_text_from_a_study_file(command, tmp_path):
    (tmp_path / "worded.py").write_text(
        "from sklearn import compose, feature_extraction, linear_model, pipeline\n"
        "words = feature_extraction.text.TfidfVectorizer(norm=None)\n"
        "columns = compose.make_column_transformer((words, 'text'))\n"
        "model = pipeline.make_pipeline(columns, linear_model.Ridge())\n"
    )
    WORDS.assign(band=HUMAN).to_csv("t.csv", index=False)
    (tmp_path / "s.toml").write_text(
        'table = "t.csv"\nscore = "band"\nfeatures = ["text", "rate"]\nfolds = 2\nrules = ["round"]\n'
        '[models.words]\nestimator = "worded:model"\n[models.linear]\n'
    )
    assert "passed over text" in command("bakeoff s.toml --jobs 1 --out out")
    assert pd.read_csv("out/metrics.csv").set_index("model")["qwk"]["words"] > 0.95


def test_a_pipeline_gets_categories_as_categories():
    X = NOISY.assign(task=pd.Categorical(np.array([7, 2, 9, 4])[HUMAN - 1]))
    encode = make_column_transformer((OneHotEncoder(), make_column_selector(dtype_include="category")))
    assert_allclose(raw(one(X, make_pipeline(encode, LinearRegression()))), HUMAN[IS_TEST])
    assert_allclose(raw(one(X, "linear")), by_hand(LinearRegression(), X.astype(float)))


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(SimpleImputer(add_indicator=True), LinearRegression()),
        DecisionTreeRegressor(max_depth=3, random_state=0),
        HistGradientBoostingRegressor(max_iter=10, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_that_takes_empty_cells_gets_them_and_can_be_saved(model, tmp_path):
    result, expected = one(GAPS, model), by_hand(model, GAPS)
    assert_allclose(raw(result), expected)
    result.fit_best().save(tmp_path / "grader.json")
    assert_allclose(load(tmp_path / "grader.json").predict_raw(GAPS[IS_TEST]), expected)
    filled = GAPS.fillna(GAPS[~IS_TEST].median())
    assert_allclose(raw(one(GAPS, Model(model, impute=True))), by_hand(model, filled))


@pytest.mark.parametrize("model", [Ridge(), make_pipeline(StandardScaler(), Ridge())], ids=repr)
def test_other_models_get_the_training_median(model):
    assert_allclose(raw(one(GAPS, model)), by_hand(model, GAPS.fillna(GAPS[~IS_TEST].median())))


@pytest.mark.parametrize("form", [pl.from_pandas, pa.Table.from_pandas], ids=["polars", "arrow"])
def test_frames_of_other_libraries_are_matched_by_name(form, tmp_path):
    table = form(NOISY.assign(band=HUMAN))
    grader = fit(table.select(["rate", "pitch"]), table["band"], model="linear")
    grader.save(tmp_path / "grader.json")
    expected = LinearRegression().fit(NOISY, HUMAN).predict(NOISY)
    for each in (grader, load(tmp_path / "grader.json")):
        assert_allclose(each.predict_raw(table.select(["band", "pitch", "rate"])), expected)
        with pytest.raises(InputError, match="pitch"):
            each.predict(table.select(["band", "rate"]))


def test_weights_give_weighted_least_squares_and_its_robust_intervals():
    weights = RNG.uniform(0.1, 30, ROWS)
    result = one(NOISY, "linear", sample_weight=weights)
    design = sm.add_constant(NOISY)
    oracle = sm.WLS(HUMAN[~IS_TEST], design[~IS_TEST], weights[~IS_TEST]).fit(cov_type="HC1")
    assert_allclose(raw(result), oracle.predict(design[IS_TEST]))
    slopes = result.tables["coefficients"].set_index("feature")
    t = slopes["coefficient"] / (slopes["coefficient_high"] - slopes["coefficient"]) * 1.975
    assert_allclose(t[["rate", "pitch"]], oracle.tvalues[["rate", "pitch"]], rtol=1e-3)


def test_a_weight_of_zero_leaves_a_row_out_of_every_model_and_rule():
    weights, options = (np.arange(ROWS) >= 40) * 3.0, {"models": "logit,cart,gce,ranksvm", "tune": False}
    weighted = bakeoff(NOISY, HUMAN, split=IS_TEST, sample_weight=weights, **options).predictions
    dropped = bakeoff(NOISY[40:], HUMAN[40:], split=IS_TEST[40:], **options).predictions
    assert_allclose(weighted[["raw", "score"]], dropped[["raw", "score"]], atol=1e-6)
    with pytest.raises(InputError, match="KNeighborsRegressor takes no sample_weight"):
        one(NOISY, KNeighborsRegressor(), sample_weight=weights)


def test_selectors_and_splitters_may_be_objects():
    groups, select = np.arange(ROWS) % 30, SelectKBest(f_regression, k=1)
    result = bakeoff(NOISY, HUMAN, groups, models="linear", rules="round", select=select, folds=GroupKFold(3))
    expected = cross_val_predict(
        make_pipeline(select, LinearRegression()), NOISY, HUMAN, groups=groups, cv=GroupKFold(3)
    )
    assert_allclose(result.predictions.sort_values("id", key=lambda ids: ids.astype(int))["raw"], expected)
    assert_allclose(
        result.fit_best().predict_raw(NOISY),
        LinearRegression().fit(NOISY[["rate"]], HUMAN).predict(NOISY[["rate"]]),
    )

    pairs = GroupKFold(3).split(NOISY, HUMAN, groups)
    assert_allclose(
        raw(bakeoff(NOISY, HUMAN, models="linear", rules="round", select=select, folds=pairs)), raw(result)
    )
    repeated = bakeoff(
        NOISY, HUMAN, models="linear", rules="round", folds=RepeatedKFold(n_splits=2, n_repeats=3)
    )
    assert repeated.metrics["repeats"].tolist() == [3]
    with pytest.raises(InputError, match="more often than others"):
        bakeoff(NOISY, HUMAN, models="linear", folds=ShuffleSplit(3, random_state=0))


@pytest.mark.parametrize(
    "ids", [[f"s{row}" for row in range(ROWS)], [f"{row * 7919 % 4096:03x}" for row in range(ROWS)]]
)
def test_the_order_of_the_rows_changes_only_the_order_of_the_predictions(ids):
    table = NOISY.assign(band=HUMAN, id=ids, speaker=np.arange(ROWS) % 24)

    def run(rows):
        X, options = rows[["rate", "pitch"]], {"models": "cart", "rules": "kappa", "test_share": 0.3}
        return bakeoff(X, rows["band"], rows["speaker"], ids=rows["id"], sizes=[50, "all"], **options)

    shuffled = table.sample(frac=1, random_state=1)
    first, second = run(table), run(shuffled)
    pd.testing.assert_frame_equal(first.metrics, second.metrics)
    tested = second.predictions.query("size == 50")["id"].tolist()
    assert tested == [name for name in shuffled["id"] if name in tested]
    scores = [
        result.predictions.astype({"id": str}).set_index(["size", "id"])["raw"].sort_index()
        for result in (first, second)
    ]
    pd.testing.assert_series_equal(*scores)


def test_fit_best_is_the_grader_that_was_measured():
    models = {"my tree": Model("cart", grid={"max_depth": [1, 2]}), "linear": "linear"}
    result = bakeoff(
        GAPS, HUMAN, split=IS_TEST, models=models, rules="kappa,round", select="all,top1", seed=4
    )
    for (model, rule, selection), rows in result.predictions.groupby(["model", "rule", "selection"]):
        assert (
            result.fit_best(model, rule, selection).predict(GAPS[IS_TEST]).tolist() == rows["score"].tolist()
        )
    assert (
        tuple(result.fit_best().provenance[part] for part in ("model", "rule", "selection"))
        == result.leader[:3]
    )
    with pytest.raises(InputError, match="Did you mean 'linear'"):
        result.fit_best("lineal")


def test_clamping_gives_rsmtools_predictions(command, shared):
    asap = shared / "reference" / "rsmtool" / "asap2"
    command(f"fit {asap}/train.csv --score score --features FEATURE? --model linear --clamp 4 --out g.json")
    command(f"predict g.json {asap}/test.csv --out scores.csv")
    expected = pd.read_csv(asap / "expected_pred_processed.csv")
    assert_allclose(pd.read_csv("scores.csv")["raw"], expected["raw"], atol=1e-6)


def test_messages_name_keywords_in_python_and_flags_in_a_command(command):
    with pytest.raises(InputError, match="test_share= is 2"):
        bakeoff(NOISY, HUMAN, test_share=2)
    with pytest.raises(TypeError, match="Did you mean 'groups'"):
        bakeoff(NOISY, HUMAN, group=HUMAN)
    NOISY.assign(band=HUMAN).to_csv("t.csv", index=False)
    assert "--test-share is 2" in command("bakeoff t.csv --score band --test-share 2 --out o", status=2)


def test_evaluate_takes_a_list_of_metrics_and_fits_rules_out_of_fold():
    def too_generous(human, machine):
        return np.mean(machine > human)

    judge = HUMAN / 2 + 2 + 0.1 * RNG.standard_normal(ROWS)
    result = evaluate(
        HUMAN, {"judge": judge}, metrics=[too_generous], rules="rescale", folds=GroupKFold(2), groups=IS_TEST
    )
    metrics = result.metrics.set_index("rule")
    assert metrics.loc["given", "too_generous"] == pytest.approx(too_generous(HUMAN, judge))
    z = (judge[IS_TEST] - judge[~IS_TEST].mean()) / judge[~IS_TEST].std()
    expected = np.floor(z * HUMAN[~IS_TEST].std() + HUMAN[~IS_TEST].mean() + 0.5).clip(1, 4)
    assert_allclose(result.predictions.query("rule == 'rescale'")["score"][IS_TEST], expected)


def test_exclude_covers_a_systems_refusals(command):
    judge = HUMAN.astype(object).mask(HUMAN.index < 9, "Refused").mask(HUMAN.index == 9, -1)
    pd.DataFrame({"band": HUMAN, "judge": judge, "other": NOISY["rate"]}).to_csv("t.csv", index=False)
    line = "evaluate t.csv --score band --systems judge,other --out out"
    assert "name it in --exclude" in command(line, status=2)
    assert "10 rows, no score from judge" in command(f"{line} --exclude refused,-1")
    metrics = pd.read_csv("out/metrics.csv").set_index("model")
    assert metrics["n_test"].tolist() == [ROWS - 10] * 2
    assert metrics.loc["judge", "qwk"] == pytest.approx(1)


def test_fit_warns_of_the_table_as_the_command_does():
    with pytest.warns(UserWarning, match=r"code for a missing value.*pitch \(-999"):
        fit(GAPS.fillna(-999), HUMAN)


def test_a_failure_quotes_no_response():
    result = bakeoff(
        WORDS,
        HUMAN,
        split=IS_TEST,
        models={
            "linear": "linear",
            "coded": make_pipeline(make_column_transformer((OneHotEncoder(), ["text"])), Ridge()),
        },
    )
    said = " ".join(result.warnings)
    assert "unknown categories" in said and "essay number" not in said
