"""Diagonal Gaussians as one matrix product: log N(x) = coefficients . (x^2, x, 1)."""

import numpy as np

from scorefeatures.compiled import compiled

_BOUND = np.float32(60)  # keeps overflow, and denormal numbers, out of single precision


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
    """In place, to 2 parts in 10,000, as the 128th power of a series: unlike exp(), this is vectorised."""
    for i in range(len(values)):
        x = min(max(values[i], -_BOUND), _BOUND) * np.float32(1 / 128)
        y = np.float32(1 / 24) + x * (np.float32(1 / 120) + x * np.float32(1 / 720))
        y = np.float32(1) + x * (np.float32(1) + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * y)))
        for _ in range(7):
            y *= y
        values[i] = y
