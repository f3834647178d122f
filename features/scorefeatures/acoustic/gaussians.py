"""Diagonal Gaussians as one matrix product: log N(x) = coefficients . (x^2, x, 1)."""

import numpy as np

from scorefeatures.compiled import compiled

_BOUND = np.float32(60)  # keeps overflow, and denormal numbers, out of single precision
_LOG2_E = np.float32(np.log2(np.e))
_POWER_OF_TWO = (0.00187623, 0.00899259, 0.05582358, 0.24015454, 0.69315296, 0.99999993)  # from 0 to 1


def coefficients(
    means: np.ndarray, variances: np.ndarray, log_weights: np.ndarray | float = 0.0
) -> np.ndarray:
    constant = log_weights - 0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=-1)
    return np.concatenate([-0.5 / variances, means / variances, constant[..., None]], axis=-1).astype(
        np.float32
    )


def powers(frames: np.ndarray) -> np.ndarray:
    return np.concatenate([frames**2, frames, np.ones_like(frames[..., :1])], axis=-1)


def log_sum_exp(values: np.ndarray, axis: int) -> np.ndarray:
    """Several times as fast as scipy's, for finite values, in single precision."""
    top = values.max(axis=axis, keepdims=True)
    terms = np.ascontiguousarray(values - top, np.float32)
    bounded_exp(terms.reshape(-1))
    return np.log(terms.sum(axis=axis)) + top.squeeze(axis)


@compiled(fastmath=True)
def bounded_exp(values: np.ndarray) -> None:
    """In place, to 4 parts in a million, as a power of two times a polynomial. exp() is not vectorised."""
    bits = values.view(np.int32)
    for i in range(len(values)):
        x = min(max(values[i], -_BOUND), _BOUND) * _LOG2_E
        whole = np.floor(x)
        y = np.float32(0)
        for coefficient in _POWER_OF_TWO:
            y = y * (x - whole) + np.float32(coefficient)
        bits[i] = np.float32(y).view(np.int32) + np.int32(np.int32(whole) << 23)
