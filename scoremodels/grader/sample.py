"""The rated responses that a grader learns from."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

from scorefeatures.language import Texts
from scoremodels.data.dataset import Dataset, Judgements
from scoremodels.data.planned import testable
from scoremodels.data.scale import Scale
from scoremodels.grader.memory import StepMemory
from scoremodels.plugins.fixed import Memo
from scoremodels.scorers.weights import Weights


@dataclass(frozen=True, eq=False)
class SampleTexts:
    read: Texts
    column: str
    prompts: NDArray[np.object_] | None  # by name

    def take(self, rows: NDArray[np.intp]) -> "SampleTexts":
        return SampleTexts(
            self.read.take(rows), self.column, None if self.prompts is None else self.prompts[rows]
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """The part of a dataset that fitting needs. It travels cheaply to a worker."""

    features: Any  # a frame, or whatever else a user's own scorer takes
    human: NDArray[np.float64]
    scale: Scale
    groups: NDArray[Any] | None = None
    weights: Weights = None
    prompts: NDArray[np.intp] | None = None
    second_rating: NDArray[np.float64] | None = None  # no part of `human`; NaN where there is none
    has_raters: bool = False
    keys: NDArray[np.uint64] | None = None  # hashes of each response and its candidate, alike in every cell
    memory: StepMemory | None = None  # shared by the fits of a study
    memo: Memo | None = None  # likewise, for what plug-ins compute in fixed steps
    texts: SampleTexts | None = None
    sampling_weights: Weights = None
    not_random: NDArray[np.bool_] | None = None
    judgements: Judgements | None = None  # whose groups are hashed as `keys` are

    @classmethod
    def of(cls, dataset: Dataset) -> "Sample":
        groups, prompts = (
            None if text is None else pd.factorize(text)[0] for text in (dataset.groups, dataset.prompts)
        )
        texts, judged = dataset.texts, dataset.judgements
        if judged and judged.groups is not None:
            judged = replace(judged, groups=pd.util.hash_array(judged.groups))
        return cls(
            dataset.frame,
            dataset.human,
            dataset.scale,
            groups,
            dataset.weights,
            prompts,
            _second_rating(dataset),
            has_raters=dataset.raters is not None,
            texts=SampleTexts(texts, str(dataset.text_name), dataset.prompts) if texts else None,
            keys=keys_of(dataset.ids, dataset.groups),
            sampling_weights=dataset.sampling_weights,
            not_random=dataset.not_random,
            judgements=judged,
        )

    def __len__(self) -> int:
        return len(self.human)

    def take(self, rows: NDArray[np.intp]) -> "Sample":
        """These responses alone. Every array here has a row per response."""
        # asarray, since a worker's arrays may be mapped from a file.
        per_response: dict[str, Any] = {
            name: np.asarray(values)[rows]
            for name, values in vars(self).items()
            if isinstance(values, np.ndarray) and name != "features"
        }
        if self.texts:
            per_response["texts"] = self.texts.take(rows)
        return replace(self, features=_safe_indexing(self.features, rows), **per_response)

    def for_training(self, train: NDArray[np.intp], test: NDArray[np.intp]) -> "Sample":
        """The training rows, with the pairs that name no response of a tested group."""
        if self.judgements is None or self.keys is None:
            return self.take(train)
        return replace(self.take(train), judgements=self.judgements.apart_from(self.keys[test, 1]))

    @property
    def testable(self) -> NDArray[np.bool_]:
        """The responses that stand for responses at large, or all if too few do."""
        return testable(np.ones(len(self), dtype=bool), self.not_random)

    @property
    def is_planned(self) -> bool:
        """Whether even those were planned for training."""
        return self.not_random is not None and bool(self.not_random[self.testable].any())

    @property
    def n_counted(self) -> int:
        return len(self) if self.weights is None else int(np.count_nonzero(self.weights))

    def that_count(self) -> "Sample":
        """Without the responses of weight zero."""
        return self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))

    def digest(self) -> str:
        """Of a frame's rows. Result folders hold it, so that of a table of numbers must never change."""
        names = tuple(self.features)
        digest = hashlib.sha256(repr((names, self.scale, self.groups is None, self.prompts is None)).encode())
        numbers, others = self.features.select_dtypes("number"), self.features.select_dtypes(exclude="number")
        hashes = pd.util.hash_pandas_object(others.astype(str), index=False) if others.shape[1] else None
        for array in (numbers, self.human, self.groups, self.prompts, self.weights, hashes):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        if self.judgements:
            digest.update(self.judgements.features.tobytes() + self.judgements.pairs.tobytes())
        if self.texts:
            digest.update(repr(self.texts.read.strings.tolist()).encode())
        return digest.hexdigest()


def keys_of(ids: Any, groups: Any) -> NDArray[np.uint64]:
    """Without groups, each response is a candidate."""
    return np.column_stack([pd.util.hash_array(each) for each in (ids, ids if groups is None else groups)])


def _second_rating(dataset: Dataset) -> NDArray[np.float64] | None:
    """Each response's first rating that is no part of the reference score."""
    if dataset.raters is None:
        return None
    outside = dataset.raters.drop(columns=list(dataset.reference_raters))
    return outside.bfill(axis=1).iloc[:, 0].to_numpy(float) if outside.shape[1] else None
