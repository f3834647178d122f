"""A shipped grader is a set of arrays, each named for the part that uses it, as in `ridge.weights`."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

_FARTHEST = 5  # standard deviations: no one feature can carry a score far

Arrays = Mapping[str, np.ndarray]


def part(arrays: Arrays, name: str) -> dict[str, np.ndarray]:
    prefix = f"{name}."
    return {key.removeprefix(prefix): each for key, each in arrays.items() if key.startswith(prefix)}


def standardised(arrays: Arrays, name: str, values: np.ndarray) -> np.ndarray:
    """A part's features in standard units. An empty one is taken as average."""
    values = (values - arrays[f"{name}.centre"]) / arrays[f"{name}.unit"]
    return np.ascontiguousarray(np.nan_to_num(values).clip(-_FARTHEST, _FARTHEST), np.float32)


def linear_model(arrays: Arrays, name: str, values: np.ndarray) -> np.ndarray:
    return standardised(arrays, name, values) @ arrays[f"{name}.weights"] + arrays[f"{name}.intercept"]


def linear_layer(weights: Arrays, name: str, *inputs: np.ndarray) -> np.ndarray:
    """Of several networks at once, for which the weights and the result have a first axis."""
    joined = np.concatenate(inputs, axis=-1)
    return joined @ weights[f"{name}.weight"] + weights[f"{name}.bias"][:, None]


def silu(values: np.ndarray) -> np.ndarray:
    return values * expit(values)
