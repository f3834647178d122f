"""A grader that is only numbers: what `fit` returns and `load` reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.scale import Scale
from scoremodels.errors import InputError, cause_of
from scoremodels.grader import match_columns
from scoremodels.routing import GainModel
from scoremodels.rules.base import Scores, apply_cuts
from scoremodels.store.document import (
    array_to_json,
    damaged,
    form_from_json,
    form_to_json,
    read_document,
    write_document,
)
from scoremodels.store.forms import Floats, Form

NO_FEATURES = "no features"
_TEXT_FIELDS = ("id_name", "score_name", "backend", "provenance")


@dataclass(frozen=True, eq=False, repr=False)
class SavedGrader:
    """Its methods take a DataFrame, matched by column name, or an array in the order of `features`."""

    scale: Scale
    features: tuple[str, ...]
    forms: tuple[Form, ...]  # the last gives a raw score, or a probability for each of `levels`
    levels: Floats | None
    cut_points: Floats | None  # None for the mode
    usual_range: Floats  # the lowest and the highest value of each feature that is not far out
    gain: GainModel
    id_name: str | None
    score_name: str
    backend: str | None
    provenance: dict[str, Any]

    def predict(self, X: Any) -> NDArray[Any]:
        """Each response's level: a number, or a label on a labelled scale."""
        return self.scale.decode(self._apply_rule(self._scores(self._matrix(X))))

    def predict_raw(self, X: Any) -> Floats:
        return self._scores(self._matrix(X)).raw

    def predict_distribution(self, X: Any) -> Floats:
        """A probability for every level of the scale."""
        distribution = self._scores(self._matrix(X)).distribution
        if distribution is None:
            raise InputError(
                f"The model {self.provenance.get('model')} gives no probabilities. Use predict_raw."
            )
        return distribution

    def predict_table(self, X: Any) -> pd.DataFrame:
        """`raw`, `score`, any probabilities as `p_LEVEL`, `unusual` and `review_priority`.

        `unusual` names the feature that lies farthest outside the training data, if one is far outside.
        `review_priority` is the expected gain in QWK from a human's score, in units of squared error.
        """
        features = self._matrix(X)
        scores = self._scores(features)
        levels = self._apply_rule(scores)
        table = {"raw": scores.raw, "score": self.scale.decode(levels)}
        if scores.distribution is not None:
            table |= {f"p_{name}": p for name, p in zip(self.scale.names, scores.distribution.T, strict=True)}
        low, high = self.usual_range
        with np.errstate(invalid="ignore"):
            beyond = np.nan_to_num(np.maximum(low - features, features - high) / (high - low))
        empty = np.isnan(features).all(axis=1)
        farthest = np.where(
            beyond.max(axis=1) > 0, np.array(self.features, object)[beyond.argmax(axis=1)], ""
        )
        table["unusual"] = np.where(empty, NO_FEATURES, farthest)
        # With nothing measured the score is a guess, and no human's score could save more.
        most = np.ptp(self.scale.values) ** 2
        table["review_priority"] = np.where(
            empty, most, np.minimum(self.gain.predict(features, scores.raw, levels), most)
        )
        return pd.DataFrame(table, index=X.index if isinstance(X, pd.DataFrame) else None)

    def check_backend(self, backend: str | None) -> None:
        """Refuse features from another acoustic back end: the same names would mean other numbers."""
        if backend and self.backend and backend != self.backend:
            raise InputError(
                f"The grader was fitted on features from the back end {self.backend}, and these come from "
                f"{backend}. Extract them with the grader's back end, or fit a grader on this one."
            )

    def save(self, path: str | Path) -> None:
        content = {name: getattr(self, name) for name in _TEXT_FIELDS}
        content |= {"scale": self.scale.labels or self.scale.levels, "features": self.features}
        for name in ("levels", "cut_points", "usual_range"):
            content[name] = None if getattr(self, name) is None else array_to_json(getattr(self, name))
        write_document(
            content | {"gain": self.gain.to_dict(), "forms": [*map(form_to_json, self.forms)]}, Path(path)
        )

    def __repr__(self) -> str:
        made = f"{self.provenance.get('model')}+{self.provenance.get('rule')}"
        return f"<SavedGrader {made}: {self.score_name} on {self.scale}, from {len(self.features)} features>"

    def _matrix(self, X: Any) -> Floats:
        if isinstance(X, pd.DataFrame):
            for backend in X["backend"].dropna().unique() if "backend" in X else ():
                self.check_backend(backend)
            # Unnamed columns were called x0, x1... in training.
            X = (
                X
                if isinstance(X.columns, pd.RangeIndex)
                else match_columns(X.rename(columns=str), self.features)
            )
        try:
            features = np.ascontiguousarray(
                X.to_numpy(float, na_value=np.nan) if isinstance(X, pd.DataFrame) else X, float
            )
        except (TypeError, ValueError) as error:
            raise InputError(f"The features must be numbers ({cause_of(error)}).") from None
        if features.ndim != 2 or features.shape[1] != len(self.features) or np.isinf(features).any():
            raise InputError(
                f"The grader needs a row of {len(self.features)} finite or empty features per response."
            )
        return features

    def _scores(self, features: Floats) -> Scores:
        for form in self.forms:
            features = form(features)
        if self.levels is None:
            return Scores(features)
        distribution = np.zeros((len(features), len(self.scale)))
        distribution[:, self.scale.nearest(self.levels)] = features
        return Scores(distribution @ self.scale.values, distribution)

    def _apply_rule(self, scores: Scores) -> Floats:
        if self.cut_points is None:
            return self.scale.values[np.asarray(scores.distribution).argmax(axis=1)]
        return apply_cuts(scores.raw, self.cut_points, self.scale.values)


def load(path: str | Path) -> SavedGrader:
    """Read a grader's file. It holds numbers and text alone, and no code runs."""
    document = read_document(Path(path))
    try:
        levels, cut_points = (
            None if document[name] is None else np.array(document[name], float)
            for name in ("levels", "cut_points")
        )
        grader = SavedGrader(
            scale=Scale(document["scale"]),
            features=tuple(map(str, document["features"])),
            forms=tuple(map(form_from_json, document["forms"])),
            levels=levels,
            cut_points=cut_points,
            usual_range=np.array(document["usual_range"], float),
            gain=GainModel.from_dict(document["gain"]),
            **{name: document[name] for name in _TEXT_FIELDS},
        )
        grader.predict_table(np.full((1, len(grader.features)), np.nan))  # its parts fit together
    except (LookupError, TypeError, ValueError) as error:
        raise damaged(Path(path), cause_of(error)) from None
    return grader
