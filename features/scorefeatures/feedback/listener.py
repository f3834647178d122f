"""An acoustic model that has heard learners: small convolutional networks over a back end's frames."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from scorefeatures.acoustic import Position
from scorefeatures.acoustic.cepstra import FRAME_SECONDS
from scorefeatures.feedback.sound import Sound
from scorefeatures.neural.head import STEPS

_PRIOR_SHARE = 0.5


def beside_neighbours(rows: np.ndarray, distance: int) -> np.ndarray:
    joined = np.zeros((len(rows), 3, rows.shape[1]), rows.dtype)
    joined[distance:, 0], joined[:, 1], joined[:-distance, 2] = rows[:-distance], rows, rows[distance:]
    return joined.reshape(len(rows), -1)


@dataclass(frozen=True, eq=False)
class Listener:
    """To the aligner, one more acoustic model. Each weight has a first axis for the networks averaged."""

    phones: tuple[str, ...]
    stay: np.ndarray
    arrays: Mapping[str, np.ndarray]

    frame_seconds = FRAME_SECONDS

    @cached_property
    def monophones(self) -> np.ndarray:
        return np.arange(self.stay.size).reshape(self.stay.shape)

    def states(self, left: int, right: int, position: Position) -> np.ndarray:
        return self.monophones

    def frames(self, samples: np.ndarray) -> np.ndarray:
        """Scaled likelihoods every 10 ms, less each frame's best. It hears `Sound.listener_inputs`."""
        inputs = (samples - self.arrays["centre"]) / self.arrays["unit"]
        logits = np.mean([self._logits(inputs, member) for member in range(len(self.arrays["out.bias"]))], 0)
        scaled = log_softmax(logits, axis=1) - _PRIOR_SHARE * self.arrays["log_prior"]
        return np.repeat(scaled - scaled.max(axis=1, keepdims=True), STEPS, axis=0).astype(np.float32)

    def log_likelihoods(self, frames: np.ndarray, states: np.ndarray) -> np.ndarray:
        return frames[:, states]

    def hear(self, sound: Sound) -> np.ndarray:
        """`frames`, as many as the HMM has."""
        return self.frames(sound.listener_inputs)[: len(sound.frames)]

    @cached_property
    def _weights(self) -> dict[str, np.ndarray]:
        return {name: values.astype(np.float32) for name, values in self.arrays.items()}

    def _logits(self, inputs: np.ndarray, member: int) -> np.ndarray:
        def linear(name: str, values: np.ndarray) -> np.ndarray:
            return values @ self._weights[f"{name}.weight"][member] + self._weights[f"{name}.bias"][member]

        hidden = np.maximum(linear("first", inputs), 0)
        for number, distance in enumerate(self.arrays["distances"]):
            hidden += np.maximum(linear(f"layers.{number}", beside_neighbours(hidden, distance)), 0)
        return linear("out", hidden)
