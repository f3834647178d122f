"""The part of a dataset that fitting needs, as plain arrays that travel cheaply to a worker."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.dataset import Dataset
from scoremodels.data.scale import Scale


@dataclass(frozen=True, eq=False)
class Rows:
    features: NDArray[np.float64]
    human: NDArray[np.float64]
    groups: NDArray[np.intp] | None
    prompts: NDArray[np.intp] | None
    names: tuple[str, ...]
    scale: Scale

    @classmethod
    def of(cls, dataset: Dataset) -> "Rows":
        groups, prompts = (
            None if text is None else pd.factorize(text)[0] for text in (dataset.groups, dataset.prompts)
        )
        features = np.ascontiguousarray(dataset.features.to_numpy(float))
        return cls(features, dataset.human, groups, prompts, tuple(map(str, dataset.features)), dataset.scale)

    def __len__(self) -> int:
        return len(self.human)

    def take(self, rows: NDArray[np.intp]) -> "Rows":
        groups, prompts = (None if codes is None else codes[rows] for codes in (self.groups, self.prompts))
        features = np.asarray(self.features).take(rows, axis=0)
        return replace(
            self, features=features, human=np.asarray(self.human)[rows], groups=groups, prompts=prompts
        )

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.features, columns=self.names, copy=False)

    def digest(self) -> str:
        digest = hashlib.sha256(
            repr((self.names, self.scale, self.groups is None, self.prompts is None)).encode()
        )
        for array in (self.features, self.human, self.groups, self.prompts):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()
