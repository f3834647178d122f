"""Acoustic models: frames in, likelihoods of phone states out."""

from enum import IntEnum
from typing import Protocol

import numpy as np


class Position(IntEnum):
    """Where a phone stands in its word."""

    INSIDE = 0
    FIRST = 1
    LAST = 2
    ALONE = 3

    @staticmethod
    def of(index: int, length: int) -> "Position":
        return Position((index == 0) + 2 * (index == length - 1))


class AcousticModel(Protocol):
    """All that the aligner and the scores know of a model.

    Every phone is a left-to-right chain of equally many states, each lasting at least one frame.
    Phones are given by their index in `phones`, and states by numbers of the model's choosing.
    """

    frame_seconds: float

    @property
    def phones(self) -> tuple[str, ...]:
        """Without stress marks, and ending in "SIL"."""

    @property
    def stay(self) -> np.ndarray:
        """Phones by states: the probability of staying in a state for another frame."""

    @property
    def monophones(self) -> np.ndarray:
        """Phones by states: each phone's states whatever its context."""

    def states(self, left: int, right: int, position: Position) -> np.ndarray:
        """Phones by states: every phone's states between these neighbours. A model may ignore any of them."""
        ...

    def frames(self, samples: np.ndarray) -> np.ndarray:
        """One row per frame of 16 kHz speech, holding whatever `log_likelihoods` needs."""
        ...

    def log_likelihoods(self, frames: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Frames by states, for some rows of `frames` and some distinct states in ascending order.

        A network returns its log posteriors less the log priors.
        """
        ...
