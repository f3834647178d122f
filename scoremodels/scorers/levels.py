"""What the scorers that predict a distribution over levels have in common."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data


class LevelClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier whose classes, sorted, are the levels that it has seen."""

    def _read_training_rows(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        features, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, level = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The training rows hold one class only; at least two levels are needed.")
        return features, level

    @abstractmethod
    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The probability of each of `classes_`."""

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable level."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]
