"""Fit the probes: Fisher's linear discriminants of the mean states of phones that were said right."""

from collections.abc import Iterable

import numpy as np

from experiments.speech_graders.labels import SURELY_RIGHT, phone_labels
from experiments.speech_graders.listeners import half_listeners
from experiments.speech_graders.recordings import AS_PROMPTED, FOLDS, Recordings, hmm
from scorefeatures.align import Alignment
from scorefeatures.feedback.evidence import Probes, phone_states
from scorefeatures.feedback.miscues import MiscueCosts, follow
from scorefeatures.feedback.sound import Sound

_SHRINKAGE = 0.05
_SOFTNESS = 4  # a discriminant is this much too sure

Examples = tuple[np.ndarray, ...]


def fit_probes(recordings: Recordings, backend: str) -> list[Probes]:
    listeners, parts = half_listeners(backend), []
    for row in recordings.rows("train", *AS_PROMPTED).itertuples():
        sound, listener = recordings.sound(row.id, backend), listeners[row.half]
        words = (recordings.rated_words if row.kind == "learner" else recordings.words)(row.id)
        alignment = follow(listener, listener.hear(sound), words, MiscueCosts(), omissions=False).alignment
        parts.append(probe_examples(recordings, row, sound, alignment))
    return probes_from(parts)


def probe_examples(recordings: Recordings, row: tuple, sound: Sound, alignment: Alignment) -> Examples:
    """Of the phones that were said right: their states, which they are, their stress and their fold."""
    right = phone_labels(recordings, row.id, alignment) >= SURELY_RIGHT
    has_rivals = alignment.vowel & (np.bincount(alignment.word, alignment.vowel)[alignment.word] > 1)
    stressed = np.where(has_rivals, alignment.stress == 1, -1)
    states = phone_states(sound, alignment).astype(np.float16)
    return states[right], alignment.phone[right], stressed[right], np.full(right.sum(), row.fold)


def probes_from(parts: Iterable[Examples]) -> list[Probes]:
    """Those that leave out each fold of the training speakers, and last those that leave out none."""
    states, phone, stressed, fold = map(np.concatenate, zip(*parts, strict=True))
    centre, layers = states[::10].mean(axis=0, dtype=np.float32), []
    for layer in range(states.shape[1]):
        centred, vowels = states[:, layer] - centre[layer], stressed >= 0
        of_phones = discriminants(centred, phone, len(hmm().model.phones) - 1, fold)
        of_stress = np.diff(discriminants(centred[vowels], stressed[vowels], 2, fold[vowels]))
        layers.append(np.concatenate([of_phones, of_stress], axis=2) / _SOFTNESS)
    by_fold = np.stack(layers, axis=1).astype(np.float32)
    return [Probes(centre, each[:, :-1].copy(), each[:, -1]) for each in by_fold]


def discriminants(values: np.ndarray, label: np.ndarray, classes: int, fold: np.ndarray) -> np.ndarray:
    """Without each fold and then with all, channels and an intercept by classes, which have equal priors."""
    size, joined = values.shape[1], np.hstack([values, np.eye(classes, dtype=np.float32)[label]])
    moments = [(each.T @ each).astype(float) for each in (joined[fold == n] for n in range(FOLDS))]
    found = []
    for left_out in (*moments, 0):
        kept = sum(moments) - left_out
        squares, sums, counts = kept[:size, :size], kept[size:, :size], kept.diagonal()[size:]
        means = sums / counts.clip(1)[:, None]
        within = squares - means.T @ sums + _SHRINKAGE * np.diag(squares.diagonal() + 1e-3)
        weights = np.linalg.solve(within / counts.sum(), means.T)
        found.append(np.vstack([weights, -(means.T * weights).sum(axis=0) / 2]))
    return np.array(found)
