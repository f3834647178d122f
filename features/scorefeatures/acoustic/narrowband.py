"""Stand in for the mel bands that a telephone-quality recording lacks, which would pass for poor speech."""

import numpy as np
import scipy.fft

from scorefeatures.levels import RATE, quantile

NARROW_HERTZ = 3750.0  # what is left of a recording at 8 kHz
_EMPTY_DB = -45.0
_WINDOW = np.blackman(256).astype(np.float32)  # a Hamming window would leak into the empty band
_SCATTER = 0.7  # bare expectations are likelier than any real speech, and would raise hmmLike
_BLOCK = 256


def is_narrowband(samples: np.ndarray) -> bool:
    """Whether speech holds next to nothing above 4 kHz."""
    frames = samples[: len(samples) // len(_WINDOW) * len(_WINDOW)].reshape(-1, len(_WINDOW))
    power = (np.abs(scipy.fft.rfft(frames[:: 1 + len(frames) // 500] * _WINDOW)) ** 2).mean(axis=0)
    hertz = scipy.fft.rfftfreq(len(_WINDOW), 1 / RATE)
    above, below = (quantile(power[(hertz > low) & (hertz < low + 2000)], 0.5) for low in (4300, 1500))
    return bool(above < below * 10 ** (_EMPTY_DB / 10))


class LowBands:
    """A mixture of Gaussians over cepstra, seen through the lowest `known` log mel bands."""

    def __init__(self, mixture: np.ndarray, to_bands: np.ndarray, known: int, slack: float) -> None:
        """`mixture` comes from `gaussians.coefficients`, and cepstra times `to_bands` are log bands.

        `slack` is the variance of a log band around what the cepstra say of it.
        """
        squares, linear, constant = np.split(mixture.astype(float), [len(to_bands), -1], axis=1)
        variances = -0.5 / squares
        means = linear * variances
        log_weights = constant[:, 0] + 0.5 * (np.log(2 * np.pi * variances) + means * linear).sum(axis=1)
        covariances = to_bands.T @ (variances[:, :, None] * to_bands)
        roots = np.linalg.cholesky(covariances[:, :known, :known] + slack * np.eye(known))
        self._known, self._means = known, (means @ to_bands)[:, None]
        self._whiten = np.linalg.inv(roots).swapaxes(1, 2)
        self._slopes = self._whiten.swapaxes(1, 2) @ covariances[:, :known, known:]
        self._constant = (log_weights - np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1))[:, None]

    def fit(self, bands: np.ndarray) -> float:
        """The mean log-likelihood of the known bands under each frame's best Gaussian, up to a constant."""
        return float(self._joint(bands)[0].max(axis=0).mean())

    def completed(self, bands: np.ndarray) -> np.ndarray:
        """The bands, with each unknown one replaced by its expectation and some scatter."""
        completed, random = bands.copy(), np.random.default_rng(0)
        for block in np.split(completed, range(_BLOCK, len(bands), _BLOCK)):
            joint, whitened = self._joint(block)
            weights = np.exp(joint - joint.max(axis=0))[:, :, None]
            expected = self._means[:, :, self._known :] + whitened @ self._slopes
            block[:, self._known :] = (weights * expected).sum(axis=0) / weights.sum(axis=0)
            block[:, self._known :] += random.normal(0, _SCATTER, expected.shape[1:])
        return completed

    def _joint(self, bands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        whitened = (bands[:, : self._known] - self._means[:, :, : self._known]) @ self._whiten
        return self._constant - 0.5 * np.einsum("gtb,gtb->gt", whitened, whitened), whitened
