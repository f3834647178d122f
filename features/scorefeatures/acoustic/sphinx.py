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
        self._gaussians = np.ascontiguousarray(coefficients(means, variances, _LIFT).swapaxes(2, 3))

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
        order = np.argsort(self._phone_of[states], kind="stable")
        # Each phone's states are taken in threes, and its last is repeated to make up the number.
        ends = np.searchsorted(self._phone_of[states[order]], self._phone_of[states[order]], "right")
        starts = np.flatnonzero((ends - np.arange(len(order))) % 3 == np.bincount(ends)[ends] % 3)
        threes = order[np.minimum(starts[:, None] + np.arange(3), ends[starts, None] - 1)]
        spans = np.tile([0, len(frames)], (len(threes), 1))
        columns = np.empty(len(states), int)
        columns[threes.ravel()] = np.arange(threes.size)
        return self._evaluated(frames, states[threes], spans, np.arange(len(threes)))[:, columns]

    def chain_likelihoods(
        self, frames: np.ndarray, chains: np.ndarray, spans: np.ndarray, layers: np.ndarray
    ) -> np.ndarray:
        """Frames by the states of all phones, for each layer. Each span of frames has its own `chains`.

        Spans of one layer do not overlap.
        """
        phones = chains.shape[1]
        places = (np.arange(phones)[:, None] + phones * layers).ravel()
        return self._evaluated(
            frames, chains.swapaxes(0, 1).reshape(-1, 3), np.tile(spans, (phones, 1)), places
        )

    def _evaluated(
        self, frames: np.ndarray, threes: np.ndarray, spans: np.ndarray, places: np.ndarray
    ) -> np.ndarray:
        streams = np.ascontiguousarray(powers(frames.reshape(len(frames), 3, -1)).swapaxes(0, 1), np.float32)
        threes = threes.astype(np.int64)
        roots = _mixtures(
            streams, self._gaussians, self._weights, self._phone_of[threes[:, 0]], threes, spans, places
        )
        return (np.float32(4) * np.log(roots, out=roots) - np.float32(3 * _LIFT)).T


@compiled(fastmath=True)
def _mixtures(
    streams: np.ndarray,
    gaussians: np.ndarray,
    weights: np.ndarray,
    phones: np.ndarray,
    threes: np.ndarray,
    spans: np.ndarray,
    places: np.ndarray,
) -> np.ndarray:
    """States by frames: the fourth root of the streams' product, which single precision can hold.

    Each of `threes` holds states of one of the ascending `phones`, and fills its span of frames in its place.
    """
    frames = streams.shape[1]
    products = np.ones((3 * (places.max() + 1), frames))
    densities = np.empty((frames, _GAUSSIANS), np.float32)
    edges = np.searchsorted(phones, np.arange(len(gaussians) + 1))
    for phone in range(len(gaussians)):
        for stream in range(3 if edges[phone + 1] > edges[phone] else 0):
            np.dot(streams[stream], gaussians[phone, stream], densities)
            bounded_exp(densities.reshape(-1))
            for i in range(edges[phone], edges[phone + 1]):
                u, v, w = (
                    weights[stream, threes[i, 0]],
                    weights[stream, threes[i, 1]],
                    weights[stream, threes[i, 2]],
                )
                row, stop = 3 * places[i], spans[i, 1]
                # Three states on two frames at once: for so few, BLAS would mostly be copying.
                for t in range(spans[i, 0], stop, 2):
                    now, then = densities[t], densities[min(t + 1, stop - 1)]
                    a = b = c = d = e = f = np.float32(0)
                    for g in range(_GAUSSIANS):
                        a, b, c = a + u[g] * now[g], b + v[g] * now[g], c + w[g] * now[g]
                        d, e, f = d + u[g] * then[g], e + v[g] * then[g], f + w[g] * then[g]
                    for state, (first, second) in enumerate(((a, d), (b, e), (c, f))):
                        products[row + state, t] *= first
                        if t + 1 < stop:
                            products[row + state, t + 1] *= second
    return np.sqrt(np.sqrt(products)).astype(np.float32)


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
