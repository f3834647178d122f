"""What a pretrained model adds: its goodness of pronunciation, its head's scores, and its pooled states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from scorefeatures.align import Alignment, align
from scorefeatures.audio import Speech
from scorefeatures.errors import SpeechError
from scorefeatures.neural.encoders import Recogniser, encode
from scorefeatures.neural.head import STEPS, PhoneHead, normalised
from scorefeatures.rows import Rows
from scorefeatures.scores.columns import pronunciation_features
from scorefeatures.scores.conversions import known_mean
from scorefeatures.scores.fluency import fluency, word_timing
from scorefeatures.scores.native import NativeStatistics
from scorefeatures.scores.recognition import recognition


@dataclass(frozen=True)
class NeuralFeatures:
    prefix: str  # of every column, after f_
    recogniser: Recogniser
    head: tuple[PhoneHead, NativeStatistics] | None

    def __call__(self, speech: Speech, alignment: Alignment) -> Rows:
        windows = encode(speech, [self.recogniser]).encoded[self.recogniser.fingerprint]
        encoded = [states[-len(self.recogniser.layers) :] for states in windows]
        edges = np.cumsum([0, *(states.shape[1] for states in encoded)])
        rows = Rows()
        if self.head:
            head, native = self.head
            frames = np.concatenate([head.frames(normalised(states)) for states in encoded])
            # The phones' rows keep the HMM's times; the words are scored again on the head's own.
            given = _with_head(alignment, head, frames)
            try:
                own = align(head, frames, alignment.words)
            except SpeechError:  # the head heard none of the text
                own = given
            rows = Rows(phones=pronunciation_features(given, frames, native).phones)
            rows |= _on_own_times(native, frames, own, alignment)
            alignment = own
        spans = np.minimum(alignment.word_frames // STEPS, edges[-1])
        rows |= self._posteriors(encoded, edges, [word.text for word in alignment.words], spans)
        rows |= _pooled(self.recogniser.layers, encoded, edges, spans)
        return Rows(*(self._named(columns) for columns in (rows.utterance, rows.words, rows.phones)))

    def _posteriors(
        self, encoded: Sequence[np.ndarray], edges: np.ndarray, words: Sequence[str], spans: np.ndarray
    ) -> Rows:
        """Each spoken word is scored in the window that holds its middle."""
        window = np.where(
            spans[:, 1] > spans[:, 0], np.searchsorted(edges, spans.mean(axis=1), "right") - 1, -1
        )
        columns: dict[str, np.ndarray] = {}
        for number in np.unique(window[window >= 0]):
            inside = np.flatnonzero(window == number)
            times = (spans[inside] - edges[number]).clip(0, encoded[number].shape[1])
            for name, values in self.recogniser.word_scores(
                encoded[number], [words[i] for i in inside.tolist()], times
            ).items():
                columns.setdefault(f"asr_{name}", np.full(len(words), np.nan))[inside] = values
        utterance = {}
        for name, values in columns.items():
            utterance[f"{name}_mean"] = known_mean(values)
            utterance[f"{name}_min"] = float(np.fmin.reduce(values))
            utterance[f"{name}_max"] = float(np.fmax.reduce(values))
        return Rows(utterance, columns)

    def _named(self, columns: Mapping[str, object]) -> dict:
        return {_column(self.prefix, name): values for name, values in columns.items()}


def _with_head(alignment: Alignment, head: PhoneHead, frames: np.ndarray) -> Alignment:
    return replace(alignment, model=head, monophones=frames[:, head.monophones], competitors=None)


def _on_own_times(native: NativeStatistics, frames: np.ndarray, own: Alignment, given: Alignment) -> Rows:
    rows = pronunciation_features(own, frames, native)
    shift = np.log1p(np.abs(own.word_frames - given.word_frames).sum(axis=1))
    return (
        Rows(rows.utterance, rows.words)
        | Rows(*recognition(own))
        | Rows(fluency(own), word_timing(own))
        | Rows({"boundary_shift": float(shift.mean())}, {"boundary_shift": shift})
    )


def _pooled(
    layers: Sequence[int], encoded: Sequence[np.ndarray], edges: np.ndarray, spans: np.ndarray
) -> Rows:
    """The mean state of each word, and of the whole recording."""
    channels = encoded[0].shape[2]
    sums = np.zeros((len(spans) + 1, len(layers) * channels), np.float32)
    spans = np.vstack([spans, [0, edges[-1]]])
    for states, start in zip(map(normalised, encoded), edges, strict=False):
        times = (spans - start).clip(0, len(states))
        for row in np.flatnonzero(times[:, 1] > times[:, 0]):
            sums[row] += states[slice(*times[row])].sum(axis=0)
    lengths = np.diff(spans).astype(np.float32)
    means = sums / np.where(lengths > 0, lengths, np.float32("nan"))
    names = _state_names(tuple(layers), channels)
    return Rows(dict(zip(names, means[-1], strict=True)), dict(zip(names, means[:-1].T, strict=True)))


@cache
def _state_names(layers: tuple[int, ...], channels: int) -> list[str]:
    return [f"state{layer}_{channel}" for layer in layers for channel in range(channels)]


@cache
def _column(prefix: str, name: str) -> str:
    return f"{prefix}_{name}" if name == "rival" else f"f_{prefix}_{name.removeprefix('f_')}"
