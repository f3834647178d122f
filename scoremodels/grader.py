"""The uniform estimator: any scorer, followed by any rule that suits it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Tags, _safe_indexing, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from scoremodels.data.folds import Split, grouped_folds
from scoremodels.data.scale import Scale
from scoremodels.errors import InputError, listing
from scoremodels.evaluation.agreement import quadratic_weighted_kappa
from scoremodels.rules.base import Scores


def is_classifier(scorer: Any) -> bool:
    """Some classifiers, such as mord's, have probabilities but no tag."""
    tagged = hasattr(scorer, "__sklearn_tags__") and get_tags(scorer).estimator_type == "classifier"
    return tagged or hasattr(scorer, "predict_proba")


def seeded(estimator: Any, seed: int) -> Any:
    """Give the seed to every `random_state` that is unset, at any depth."""
    parameters = estimator.get_params().items()
    unset = {name: seed for name, value in parameters if name.endswith("random_state") and value is None}
    if unset:
        estimator.set_params(**unset)
    return estimator


@dataclass(frozen=True, eq=False)
class FittedScorer:
    """A fitted estimator whose output is read as raw scores on a scale."""

    pipeline: Any
    scale: Scale
    levels: NDArray[np.float64]  # the value of each of a classifier's classes

    @classmethod
    def fit(cls, scorer: Any, X: Any, human: NDArray[np.float64], scale: Scale) -> "FittedScorer":
        """Fit a copy. Classifiers are given the levels that occur as 0, 1, 2..., which all of them accept."""
        levels, position = np.unique(human, return_inverse=True)
        if isinstance(scorer, FrozenEstimator):
            return cls(scorer, scale, scale.encode(scorer.classes_) if is_classifier(scorer) else levels)
        if len(levels) == 1:
            scorer = make_pipeline(
                DummyClassifier() if hasattr(scorer, "predict_proba") else DummyRegressor()
            )
        fitted = clone(scorer)
        fitted.fit(X, position if is_classifier(fitted) else human)
        return cls(fitted, scale, levels)

    def scores(self, X: Any) -> Scores:
        """The raw score is the expected level where there are probabilities, else the prediction."""
        if hasattr(self.pipeline, "predict_proba"):
            seen = np.asarray(self.pipeline.predict_proba(X), dtype=float)
            distribution = np.zeros((len(seen), len(self.scale)))
            distribution[:, self.scale.nearest(self.levels)] = seen
            raw = distribution @ self.scale.values
        else:
            raw, distribution = column_or_1d(self.pipeline.predict(X)), None
            if is_classifier(self.pipeline):
                classes = getattr(self.pipeline, "classes_", np.arange(len(self.levels)))
                raw = self.levels[np.searchsorted(classes, raw)]
        if not np.isfinite(raw).all():
            raise ValueError("The scorer returned NaN or infinite scores.")
        if hasattr(X, "shape") and len(raw) != X.shape[0]:
            raise ValueError(f"The scorer returned {len(raw)} scores for {X.shape[0]} responses.")
        return Scores(raw.astype(float), distribution)

    def raw(self, X: Any) -> NDArray[np.float64]:
        return self.scores(X).raw


def join_folds(held_out: list[NDArray[np.intp]], parts: list[Scores]) -> Scores:
    """Put the folds' scores back in the order of the rows."""
    rows = np.concatenate(held_out)
    order = np.argsort(rows)
    if not np.array_equal(rows[order], np.arange(len(rows))):
        raise InputError(
            "cv must hold out each row exactly once. Use a number of folds, or a K-fold splitter."
        )
    raw = np.concatenate([part.raw for part in parts])[order]
    distributions = [part.distribution for part in parts if part.distribution is not None]
    return Scores(raw, np.concatenate(distributions)[order] if distributions else None)


def match_columns(X: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The features by name, in the order of training."""
    wanted = list(names)
    missing = [name for name in wanted if name not in X.columns]
    if missing:
        raise InputError(
            f"The grader needs the feature columns {listing(missing)}, which are missing. Add them."
        )
    return X[wanted]


class Grader(RegressorMixin, BaseEstimator):
    """A scorer and a rule, as one scikit-learn regressor that predicts a level.

    `scorer` is any regressor, classifier or `Pipeline`. `scale` is a `Scale`, its text ("0:9:0.5",
    "A1,A2,B1") or its levels, and is inferred from `y` if not given. With `cv`, a number of folds or a
    splitter, the rule is fitted on out-of-fold scores, as a scorer that overfits needs; else in sample.

    There is no `predict_proba`: scikit-learn requires that to agree with `predict`, and cut points don't.
    """

    def __init__(
        self, scorer: Any, rule: Any, scale: Scale | str | Iterable[Any] | None = None, cv: Any = None
    ):
        self.scorer = scorer
        self.rule = rule
        self.scale = scale
        self.cv = cv

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        if y is None:
            raise ValueError("Grader requires y to be passed, but the target y is None.")
        for role, part, example in (
            ("scorer", self.scorer, "CumulativeLink"),
            ("rule", self.rule, "Rescale"),
        ):
            if isinstance(part, type) or not hasattr(part, "fit"):
                raise InputError(
                    f"The {role} must be an instance, such as {example}(), not {part!r}. "
                    "To give names, or to save a grader, use scoremodels.fit."
                )
        if getattr(self.rule, "needs_distribution", False) and not hasattr(self.scorer, "predict_proba"):
            raise InputError(
                f"{type(self.rule).__name__} needs a distribution over levels, and "
                f"{type(self.scorer).__name__} has no predict_proba. "
                "Choose another rule, or a scorer such as CumulativeLink."
            )
        rated = y if isinstance(y, pd.Series | pd.Categorical) else column_or_1d(y, warn=True)
        X, _, groups = indexable(X, rated, groups)
        self.scale_ = Scale.infer(rated) if self.scale is None else Scale.parse(self.scale)
        human = self.scale_.encode(rated)

        self._scorer = FittedScorer.fit(self.scorer, X, human, self.scale_)
        self.scorer_ = self._scorer.pipeline
        scores = self._scorer.scores(X) if self.cv is None else self._out_of_fold(X, human, groups)
        self.rule_ = clone(self.rule, safe=False)
        self.rule_.fit(scores, human, self.scale_)

        self.n_features_in_ = np.shape(X)[1] if np.ndim(X) > 1 else 1
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = X.columns.to_numpy(dtype=object)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Each response's level: a number, or a label on a labelled scale."""
        scores = self._scores(X)
        return self.scale_.decode(self.rule_.predict(scores))

    def predict_raw(self, X: Any) -> NDArray[np.float64]:
        """The score before the rule. Labels count as 1, 2, 3..."""
        return self._scores(X).raw

    @available_if(lambda self: hasattr(self.scorer, "predict_proba"))
    def predict_distribution(self, X: Any) -> NDArray[np.float64]:
        """A probability for every level of the scale; zero for those not seen in training."""
        return np.asarray(self._scores(X).distribution)

    def score(self, X: Any, y: ArrayLike) -> float:
        """Quadratic weighted kappa."""
        machine = self.predict(X)
        return quadratic_weighted_kappa(y, machine, scale=self.scale_ if self.scale_.labels else None)

    def _scores(self, X: Any) -> Scores:
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            X = match_columns(X, self.feature_names_in_)
        return self._scorer.scores(X)

    def _out_of_fold(self, X: Any, human: NDArray[np.float64], groups: ArrayLike | None) -> Scores:
        steps = (
            [step for _, step in self.scorer.steps] if isinstance(self.scorer, Pipeline) else [self.scorer]
        )
        if isinstance(steps[-1], FrozenEstimator):
            raise InputError(
                "A frozen scorer is never refitted, so its out-of-fold scores would be in-sample ones. "
                "Leave cv out, and fit the grader on rows that the scorer has not seen."
            )
        splits: list[Split]
        if isinstance(self.cv, int | np.integer):
            if self.cv < 2:
                raise InputError(f"cv must be 2 folds or more, not {self.cv}.")
            splits = list(grouped_folds(len(human), groups, int(self.cv), np.random.default_rng(0)))
        else:
            splits = list(check_cv(self.cv).split(X, self.scale_.nearest(human), groups))
        parts = [
            FittedScorer.fit(self.scorer, _safe_indexing(X, train), human[train], self.scale_).scores(
                _safe_indexing(X, held)
            )
            for train, held in splits
        ]
        return join_folds([held for _, held in splits], parts)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.scorer, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.scorer).input_tags
        return tags
