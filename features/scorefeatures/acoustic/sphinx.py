"""The native English model of pocketsphinx, evaluated in full, with no pruning.

It has triphones of three states. A phone's states share 128 Gaussians in each of three streams (cepstra and
their two differences) and differ in their weights, so the likelihoods are two matrix products per phone.
"""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import numpy as np

from scorefeatures.acoustic import Position, sphinx_files
from scorefeatures.acoustic.cepstra import FRAME_SECONDS, cepstral_frames
from scorefeatures.acoustic.gaussians import bounded_exp, coefficients, powers
from scorefeatures.audio import RATE, frame_levels
from scorefeatures.compiled import compiled
from scorefeatures.lexicon import SILENCE
from scorefeatures.pocketsphinx_files import dictionary_text, package

# A stream's log density, raised by this, survives exp() in single precision.
_LIFT = 55.0
_GAUSSIANS = 128
_WARP_GAUSSIANS = 12
_RECOGNISER_FRAMES = 3000
# One pass with few hypotheses: several times as fast as pocketsphinx's default, and less accurate.
_NARROW_SEARCH: dict[str, float] = {"fwdflat": False, "maxhmmpf": 1200, "maxwpf": 6, "topn": 2}
_NARROW_SEARCH |= {"pl_weight": 6.0, "pl_beam": 1e-5, "pl_pbeam": 1e-5}  # the look-ahead at phones
_DECODER_LOCK = Lock()  # a Dask worker may have several threads


class SphinxModel:
    frame_seconds = FRAME_SECONDS

    def __init__(self) -> None:
        names, monophones, triphones = sphinx_files.read_definition()
        kept = [i for i, name in enumerate(names) if name.isalpha() and name != SILENCE] + [
            names.index(SILENCE)
        ]
        self.phones = tuple(names[i] for i in kept)
        self.stay = sphinx_files.read_stay()[kept]
        self.monophones = monophones[kept]
        self._triphones = _backed_off(triphones[np.ix_(range(4), kept, kept, kept)], self.monophones)
        self._weights = sphinx_files.read_weights()
        self._phone_of = np.zeros(self._weights.shape[1], int)
        self._phone_of[self._triphones] = self._phone_of[self.monophones] = np.arange(len(kept))[:, None]
        means, variances = (values[kept] for values in sphinx_files.read_gaussians())
        self._gaussians = coefficients(means, variances, _LIFT)

        # The heaviest Gaussians of each speech sound make a small model of any speech, for choosing a warp.
        weights = self._weights[0, self.monophones[:-1]].mean(axis=1)
        heaviest = np.arange(len(weights))[:, None], np.argsort(-weights, kind="stable")[:, :_WARP_GAUSSIANS]
        any_speech = coefficients(means[:, 0][heaviest], variances[:, 0][heaviest], np.log(weights[heaviest]))
        self._any_speech = any_speech.reshape(-1, any_speech.shape[-1])

    def states(self, left: int, right: int, position: Position) -> np.ndarray:
        return self._triphones[position, left, right]

    def frames(self, samples: np.ndarray) -> np.ndarray:
        return cepstral_frames(samples, self._any_speech)

    def log_likelihoods(self, frames: np.ndarray, states: np.ndarray) -> np.ndarray:
        # Frames run along the last axis, in whole vectors of the processor.
        streams = np.zeros((3, self._gaussians.shape[3], len(frames) + -len(frames) % 16), np.float32)
        streams[:, :, : len(frames)] = powers(frames.reshape(len(frames), 3, -1)).transpose(1, 2, 0)
        order = np.argsort(self._phone_of[states], kind="stable")
        roots = _mixtures(streams, self._gaussians, self._weights, states.astype(int), order, self._phone_of)
        return (np.float32(4) * np.log(roots, out=roots) - np.float32(3 * _LIFT))[:, : len(frames)].T


@compiled(fastmath=True)
def _mixtures(
    streams: np.ndarray,
    gaussians: np.ndarray,
    weights: np.ndarray,
    states: np.ndarray,
    order: np.ndarray,
    phone_of: np.ndarray,
) -> np.ndarray:
    """States by frames: the fourth root of the streams' product, which single precision can hold.

    `order` brings the states of each phone together.
    """
    frames = streams.shape[2]
    roots = np.empty((len(states), frames), np.float32)
    densities = np.empty((_GAUSSIANS, frames), np.float32)
    phones = phone_of[states[order]]
    edges = np.searchsorted(phones, np.arange(len(gaussians) + 1))
    most = np.diff(edges).max()
    chosen, mixtures = np.empty((most, _GAUSSIANS), np.float32), np.empty((3, most, frames), np.float32)
    for phone in range(len(gaussians)):
        own = order[edges[phone] : edges[phone + 1]]
        for stream in range(3 if len(own) else 0):
            for i, row in enumerate(own):
                source, target = weights[stream, states[row]], chosen[i]
                for g in range(_GAUSSIANS):
                    target[g] = source[g]
            np.dot(gaussians[phone, stream], streams[stream], densities)
            bounded_exp(densities.reshape(-1))
            np.dot(chosen[: len(own)], densities, mixtures[stream, : len(own)])
        for i, row in enumerate(own):
            a, b, c, root = mixtures[0, i], mixtures[1, i], mixtures[2, i], roots[row]
            for t in range(frames):
                root[t] = np.sqrt(np.sqrt(np.float64(a[t]) * b[t] * c[t]))
    return roots


def _backed_off(triphones: np.ndarray, monophones: np.ndarray) -> np.ndarray:
    """Fill each untrained triphone from another position in the word, or else from its monophone."""
    filled = triphones
    for substitute in [*triphones, monophones]:
        filled = np.where(filled < 0, substitute, filled)
    return filled


@cache
def _decoder(narrow: bool) -> Any:
    with TemporaryDirectory() as folder:
        dictionary = Path(folder) / "words"
        dictionary.write_text(dictionary_text(), "utf-8")
        return package().Decoder(loglevel="FATAL", dict=str(dictionary), **(_NARROW_SEARCH if narrow else {}))


def _decode(pcm: bytes, quickly: bool) -> str:
    with _DECODER_LOCK:
        # The narrow search sometimes loses every path that reaches the end.
        for decoder in map(_decoder, (True, False) if quickly else (False,)):
            # Otherwise the noise estimate carries over, and a result depends on the recording before it.
            decoder.reinit_feat()
            decoder.start_utt()
            decoder.process_raw(pcm, full_utt=True)
            decoder.end_utt()
            if (hypothesis := decoder.hyp()) and hypothesis.hypstr:
                return hypothesis.hypstr
        return ""


def recognise_english(samples: np.ndarray, quickly: bool = False) -> str:
    """The words that pocketsphinx hears, decoded in pieces of up to 30 s that end at a quiet moment."""
    levels, heard = frame_levels(samples), []
    pcm = (samples * 32768).clip(-32768, 32767).astype("<i2")
    start = 0
    while start < len(levels):
        stop = start + _RECOGNISER_FRAMES
        if stop < len(levels):
            stop -= 1000 - int(np.convolve(levels[stop - 1000 : stop], np.ones(21), "valid").argmin()) - 10
        heard.append(_decode(pcm[start * RATE // 100 : stop * RATE // 100].tobytes(), quickly))
        start = stop
    return " ".join(heard)
