"""Diagonal Gaussians as one matrix product: log N(x) = coefficients . (x^2, x, 1)."""

import numpy as np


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
    """Several times as fast as scipy's, for finite values."""
    top = values.max(axis=axis, keepdims=True)
    # The floor keeps denormal numbers, which are slow, out of the sum.
    return np.log(np.exp(np.maximum(values - top, -60)).sum(axis=axis)) + top.squeeze(axis)
