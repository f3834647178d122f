"""Goodness of pronunciation from a CTC recogniser: how much likelier is what it heard than the word?"""

from collections.abc import Mapping, Sequence

import numpy as np

from scorefeatures.compiled import compiled
from scorefeatures.scores.recognition import edit_distance

NAMES = ("gap", "gop", "weakest", "error", "confidence")
_SLACK = 3  # frames by which a letter may stray over the word's boundary, either way
_FLOOR = -15.0  # the least log posterior, and the price of a letter that finds no frame


def letter_scores(
    log_posteriors: np.ndarray, letters: Mapping[str, int], words: Sequence[str], spans: np.ndarray
) -> dict[str, np.ndarray]:
    """The scores of each word, given its frames. `letters` gives the columns; the others count as blank."""
    columns = list(letters.values())
    blank = np.logaddexp.reduce(np.delete(log_posteriors, columns, axis=1), axis=1)
    frames = np.column_stack([blank, log_posteriors[:, columns]]).clip(_FLOOR).astype(np.float64)
    code = {letter: i for i, letter in enumerate(letters, 1)}
    best = frames.argmax(axis=1)
    heard = np.where(np.diff(best, prepend=0) != 0, best, 0)
    scores = np.full((len(words), len(NAMES)), np.nan)
    for row, word, (start, stop) in zip(scores, words, spans, strict=True):
        spelt = np.array([code[letter] for letter in word if letter in code])
        if start == stop or not len(spelt):
            continue
        around = frames[max(start - _SLACK, 0) : stop + _SLACK]
        gap = spelling_gap(around - around.max(axis=1, keepdims=True), spelt, 2 * _SLACK)
        said = heard[start:stop]
        row[:] = (
            -np.log1p(-gap),
            gap / len(spelt),
            around[:, spelt].max(axis=0).min(),
            min(edit_distance(spelt, said[said > 0]) / len(spelt), 2),
            frames[start:stop].max(axis=1).mean(),
        )
    return dict(zip(NAMES, scores.T, strict=True))


@compiled
def spelling_gap(frames: np.ndarray, spelt: np.ndarray, free: int) -> float:
    """The log score of the best CTC path that spells a word. Column 0 is the blank.

    The path may begin in the first `free` frames and end in the last: those it skips are the neighbours'.
    """
    score = np.full(2 * len(spelt) + 1, -np.inf)
    best = -np.inf
    for t in range(len(frames)):
        for s in range(len(score) - 1, -1, -1):
            reached = max(score[s], score[s - 1]) if s else score[s]
            if s % 2 and s > 1 and spelt[s // 2] != spelt[s // 2 - 1]:
                reached = max(reached, score[s - 2])
            if s < 2 and t <= free:
                reached = 0.0
            score[s] = reached + frames[t, spelt[s // 2] if s % 2 else 0]
        if t >= len(frames) - 1 - free:
            best = max(best, score[-1], score[-2])
    return max(best, _FLOOR * len(spelt))
