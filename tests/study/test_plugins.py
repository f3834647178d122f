from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, Ridge
from threadpoolctl import threadpool_info, threadpool_limits

from scoremodels import InputError, Model, bakeoff, check_scorer

FAULTY = """
import os, time
import numpy as np
from sklearn.linear_model import Ridge

class Works(Ridge):
    def fit(self, X, y):
        print("chatter")
        return super().fit(X, y)

class Raises(Ridge):
    def fit(self, X, y):
        raise RuntimeError("no luck")

class Hangs(Ridge):
    def fit(self, X, y):
        time.sleep(1000)

class Dies(Ridge):
    def fit(self, X, y):
        os._exit(9)

class Empty(Ridge):
    def predict(self, X):
        return np.full(len(X), np.nan)
"""


def test_a_faulty_plugin_costs_its_own_rows_only(command, simulated):
    simulated.to_csv("table.csv", index=False)
    Path("faulty.py").write_text(FAULTY)
    models = ",".join(f"faulty:{name}" for name in ("Raises", "Empty", "Hangs", "Works", "Dies"))
    command(
        "bakeoff table.csv --score score --split split "
        f"--models linear,{models} --time-limit 4 --jobs 1 --out out"
    )
    status = pd.read_csv("out/fits.csv").set_index("model")["status"]
    assert status["faulty:Raises"] == "RuntimeError: no luck"
    assert "NaN" in status["faulty:Empty"]
    assert "time limit" in status["faulty:Hangs"]
    assert "exit status 9" in status["faulty:Dies"]
    assert set(pd.read_parquet("out/predictions.parquet")["model"]) == {"linear", "faulty:Works"}


def test_lightgbm_enters_by_name(simulated):
    model = Model("lightgbm:LGBMRegressor", {"verbose": -1, "n_estimators": 30}, {"num_leaves": [2, 4]})
    result = bakeoff(
        simulated.filter(like="f_"), simulated["score"], split=simulated["split"], models={"gbm": model}
    )
    assert result.fits["status"].tolist() == ["ok"]
    assert result.metrics["pearson_raw"].min() > 0.25


class Greedy(LinearRegression):
    """Like LightGBM, it would take every core."""

    def fit(self, X, y):
        assert self.n_jobs == 1
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {1}
        return super().fit(X, y)


def test_a_fit_keeps_to_one_thread(simulated):
    with threadpool_limits(2):
        result = bakeoff(simulated.filter(like="f_"), simulated["score"], models=[Greedy()], rules="round")
    assert set(result.fits["status"]) == {"ok"}


class Floor:
    def fit(self, scores, human, scale):
        self.scale = scale

    def predict(self, scores):
        return self.scale.round(np.floor(scores.raw))


class OffScale(Floor):
    def predict(self, scores):
        return scores.raw


def test_rules_and_metrics_can_be_added(simulated):
    def worst(human, machine):
        return np.abs(human - machine).max()

    X, y = simulated.filter(like="f_"), simulated["score"]
    result = bakeoff(
        X, y, models=[Ridge()], rules=[Floor(), OffScale()], metrics=[worst], split=simulated["split"]
    )
    predictions = result.predictions
    assert (predictions["score"] == np.floor(predictions["raw"]).clip(1, 4)).all()
    assert (
        result.metrics.set_index("rule")["worst"]["Floor"]
        == (predictions["human"] - predictions["score"]).abs().max()
    )
    assert "OffScale" in result.summary()
    with pytest.raises(InputError, match=r"Every fit failed.*not on the scale"):
        bakeoff(X, y, models="linear", rules=[OffScale()])


class Forgetful(LinearRegression):
    def fit(self, X, y):
        super().fit(X, y)


class Unseeded(LinearRegression):
    def fit(self, X, y):
        return super().fit(X, y + np.random.default_rng().random(len(y)))


class Peeking(LinearRegression):
    def predict(self, X):
        return super().predict(X - X.mean(axis=0))


class Renaming(RegressorMixin, BaseEstimator):
    def __init__(self, depth=1):
        self.max_depth = depth

    fit = predict = print


@pytest.mark.parametrize(
    ("scorer", "fault"),
    [
        (Ridge, "Pass an instance"),
        (object(), "no fit or predict"),
        (Renaming(), "store each argument"),
        (Forgetful(), "return self"),
        (Unseeded(), "random_state"),
        (Peeking(), "depends on the others"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_check_scorer_names_the_fault(scorer, fault):
    (found,) = check_scorer(scorer)
    assert fault in found
