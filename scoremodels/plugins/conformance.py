"""Tell a scorer's author what would go wrong in a bake-off."""

import warnings
from collections.abc import Iterator
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from scoremodels.data.scale import Scale
from scoremodels.errors import InputError, cause_of
from scoremodels.evaluation.agreement import pearson
from scoremodels.fitted import FittedScorer, seeded
from scoremodels.plugins.discovery import find
from scoremodels.registry import MODELS

_SCALE = Scale.parse("1:3:0.5")


def check_scorer(scorer: Any) -> list[str]:
    """Fit a scorer to small simulated samples, and return its faults in plain words, if it has any.

    Parameters
    ----------
    scorer : estimator
        An unfitted regressor, classifier or pipeline.

    Examples
    --------
    >>> scoremodels.check_scorer(scoremodels.RankSVM())
    []
    """
    if isinstance(scorer, type):
        return [f"{scorer.__name__} is a class. Pass an instance: {scorer.__name__}()."]
    if lacking := _lacking(scorer):
        return lacking
    try:
        copy = seeded(clone(scorer), 0)
    except Exception as error:
        return [
            f"It cannot be copied ({cause_of(error)}). Inherit from sklearn.base.BaseEstimator, and "
            "let __init__ do nothing but store each argument under its own name."
        ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return list(_faults(copy))
        except Exception as error:
            return [f"It fails on an ordinary sample of 200 rows and 4 features ({cause_of(error)})."]


def check_named(name: str) -> list[str]:
    """The faults of an entry point or a `package.module:Name`, with its default parameters."""
    if name.casefold() in MODELS:
        raise InputError(f"{name} is built in. Name a plug-in, as in my_model:MyScorer.")
    scorer = find(name, "model")
    if isinstance(scorer, type):
        if lacking := _lacking(scorer):
            return lacking
        try:
            scorer = scorer()
        except Exception as error:
            return [f"It cannot be made without arguments ({cause_of(error)}). Give each a default."]
    return check_scorer(scorer)


def _lacking(scorer: Any) -> list[str]:
    methods = " or ".join(
        method for method in ("fit", "predict") if not callable(getattr(scorer, method, None))
    )
    return [f"It has no {methods} method. A scorer needs fit(X, y) and predict(X)."] if methods else []


def _faults(scorer: Any) -> Iterator[str]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((260, 4))
    human = _SCALE.round(2 + 0.6 * X[:, 0] + 0.3 * X[:, 1] + 0.2 * rng.standard_normal(len(X)))
    train, rated, new = X[:200], human[:200], X[200:]

    def raw_after(features: NDArray[np.float64], scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return FittedScorer.fit(scorer, features.copy(), scores.copy(), _SCALE).raw(new.copy())

    given = train.copy()
    fitted = FittedScorer.fit(scorer, given, rated.copy(), _SCALE)
    scores = fitted.scores(new.copy())
    if not np.array_equal(given, train):
        yield "fit changes the features that it is given. Work on a copy."
    if clone(scorer).fit(train.copy(), _SCALE.nearest(rated)) is None:
        yield "fit returns nothing. End it with `return self`."
    if scores.distribution is not None and not (
        (scores.distribution >= -1e-9).all() and np.allclose(scores.distribution.sum(axis=1), 1)
    ):
        yield "predict_proba does not give probabilities. Each row must be non-negative and sum to 1."
    if not np.allclose(raw_after(train, rated), scores.raw):
        yield "Two fits to the same rows differ. Draw all randomness from a parameter named random_state."
    elif not np.allclose([fitted.raw(row[None].copy())[0] for row in new[:10]], scores.raw[:10], atol=1e-5):
        yield "A response's score depends on the others scored with it. Learn all statistics in fit."
    if not pearson(human[200:], scores.raw) > 0.3:
        yield "Its scores do not rise with the human scores, even where those follow the features closely."
    elif abs(scores.raw.mean() - human[200:].mean()) > 1:
        yield "Its scores are not on the human scale, so the round rule will fail it. Map them onto y."

    few = np.r_[np.flatnonzero(rated == 1)[:1], np.flatnonzero(np.isin(rated, (2, 3)))]
    hard_cases = {
        "a sample with levels missing and a level of one row": (train[few], rated[few]),
        "a sample whose levels one feature separates": (train, _SCALE.round(2 + train[:, 0])),
        "a constant and a duplicated feature": (np.c_[train[:, [0, 1, 1]], np.ones(len(train))], rated),
    }
    for case, (features, case_scores) in hard_cases.items():
        try:
            raw_after(features, case_scores)
        except Exception as error:
            yield f"It fails on {case} ({cause_of(error)}). Small training samples are often like that."
    try:
        cloudpickle.dumps(scorer)
    except Exception as error:
        yield f"It cannot be sent to a worker ({cause_of(error)}). Open files and connections in fit."
