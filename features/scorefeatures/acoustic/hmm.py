"""The 2015 paper's model: right-context biphones of three states, each a mixture of Gaussians on 39 MFCCs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scorefeatures.acoustic import Position
from scorefeatures.acoustic.cepstra import FRAME_SECONDS, cepstral_frames
from scorefeatures.acoustic.gaussians import coefficients, log_sum_exp, powers
from scorefeatures.lexicon import SILENCE

STATES = 3


@dataclass(eq=False)
class HmmModel:
    """HMM h owns the states 3h to 3h + 2. The first HMMs are the monophones, in the order of `phones`."""

    phones: tuple[str, ...]
    biphones: (
        np.ndarray
    )  # right-hand phones by phones: the HMM, which is the monophone's where data were thin
    stay: np.ndarray
    weights: np.ndarray  # states by components
    means: np.ndarray  # states by components by 39
    variances: np.ndarray

    frame_seconds = FRAME_SECONDS

    def __post_init__(self) -> None:
        self.monophones = np.arange(len(self.phones) * STATES).reshape(-1, STATES)

    @classmethod
    def from_lists(cls, phones: list[str], biphones: list, **parameters: list) -> "HmmModel":
        """Raises ValueError unless the parts make a model."""
        arrays = {name: np.array(values, float) for name, values in parameters.items()}
        model = cls(tuple(map(str, phones)), np.array(biphones, int), **arrays)
        if not (
            model.phones[-1] == SILENCE
            and model.biphones.shape == (len(phones), len(phones))
            and model.stay.shape == (len(phones), STATES)
            and model.means.shape == model.variances.shape == (*model.weights.shape, 39)
            and 0 <= model.biphones.min() <= model.biphones.max() < len(model.weights) // STATES
            and len(phones) <= len(model.weights) // STATES
            and all(np.isfinite(values).all() for values in arrays.values())
            and all(
                (values > 0).all() for values in (model.stay, 1 - model.stay, model.weights, model.variances)
            )
        ):
            raise ValueError("The model's parts do not fit together.")
        return model

    @cached_property
    def _gaussians(self) -> np.ndarray:
        return coefficients(self.means, self.variances, np.log(self.weights)).transpose(1, 0, 2)

    @cached_property
    def _any_speech(self) -> np.ndarray:
        middle = self.monophones[:-1, STATES // 2]
        means, variances = self.means[middle, :, :13], self.variances[middle, :, :13]
        return np.concatenate(coefficients(means, variances, np.log(self.weights[middle])))

    def states(self, left: int, right: int, position: Position) -> np.ndarray:
        return self.biphones[right, :, None] * STATES + np.arange(STATES)

    def frames(self, samples: np.ndarray) -> np.ndarray:
        return cepstral_frames(samples, self._any_speech)

    def log_likelihoods(self, frames: np.ndarray, states: np.ndarray) -> np.ndarray:
        return log_sum_exp(self._gaussians[:, states] @ powers(frames).T, axis=0).T
