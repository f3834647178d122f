"""How far a free recognition of phones, which knows no text, bears out the prompt."""

import numpy as np

from scorefeatures.align import Alignment
from scorefeatures.compiled import compiled
from scorefeatures.scores.conversions import group_mean, known_mean

_PHONE_COST = 8.0


def recognition(alignment: Alignment) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    """Columns for the utterance and for its words."""
    count, silence = len(alignment.words), len(alignment.model.phones) - 1
    heard = recognise_phones(
        alignment.monophones, np.log(alignment.model.stay), np.log1p(-alignment.model.stay)
    )
    frames = np.arange(len(heard))
    phone = np.searchsorted(alignment.start, frames, "right") - 1
    inside = (phone >= 0) & (frames < alignment.stop[phone])
    agrees = (heard == alignment.phone[phone])[inside].astype(float)
    quiet = (heard == silence)[inside].astype(float)
    word = alignment.word[phone[inside]]

    starts = np.flatnonzero(np.diff(heard, prepend=-1))
    middles = ((starts + np.append(starts[1:], len(heard))) // 2)[heard[starts] != silence]
    heard_bounds = np.searchsorted(middles, alignment.word_frames)
    said_bounds = np.searchsorted(alignment.word, np.arange(count + 1))
    said = np.diff(said_bounds).astype(float)
    said[said == 0] = np.nan
    heard_phones, heard_counts = heard[middles], np.diff(heard_bounds)[:, 0]
    errors = np.array(
        [
            edit_distance(alignment.phone[said_bounds[w] : said_bounds[w + 1]], heard_phones[slice(*bounds)])
            for w, bounds in enumerate(heard_bounds)
        ]
    )
    words = {
        "recognition_agreement": group_mean(agrees, word, count),
        "recognition_error": errors / said,
        "recognition_phone_ratio": heard_counts / said,
        "recognition_silence": group_mean(quiet, word, count),
    }
    utterance = {
        "recognition_agreement": float(agrees.mean()),
        "recognition_error": errors[said > 0].sum() / len(alignment.phone),
        "recognition_phone_ratio": heard_counts[said > 0].sum() / len(alignment.phone),
        "recognition_silence": float(quiet.mean()),
        "recognition_word_agreement": known_mean(words["recognition_agreement"]),
        "recognition_extra_speech": 1 - heard_counts.sum() / len(middles) if len(middles) else 0.0,
    }
    return utterance, words


@compiled
def recognise_phones(likelihoods: np.ndarray, log_stay: np.ndarray, log_leave: np.ndarray) -> np.ndarray:
    """Each frame's phone on the best path through a loop of all phones."""
    frames, phones, states = likelihoods.shape
    score = np.full((phones, states), -np.inf)
    began = np.zeros((phones, states), np.int64)
    # The best phone to end at each frame, and the frame at which it began.
    best_phone, best_began = np.zeros(frames, np.int64), np.zeros(frames, np.int64)
    entry = 0.0
    for t in range(frames):
        best = -np.inf
        for p in range(phones):
            for s in range(states - 1, -1, -1):
                moved = score[p, s - 1] + log_leave[p, s - 1] if s else entry
                score[p, s] += log_stay[p, s]
                if moved > score[p, s]:
                    score[p, s] = moved
                    began[p, s] = began[p, s - 1] if s else t
                score[p, s] += likelihoods[t, p, s]
            if score[p, -1] + log_leave[p, -1] > best:
                best = score[p, -1] + log_leave[p, -1]
                best_phone[t], best_began[t] = p, began[p, -1]
        entry = best - _PHONE_COST
    heard = np.empty(frames, np.int64)
    stop = frames
    while stop:
        heard[best_began[stop - 1] : stop] = best_phone[stop - 1]
        stop = best_began[stop - 1]
    return heard


@compiled
def edit_distance(a: np.ndarray, b: np.ndarray) -> int:
    row = np.arange(len(b) + 1)
    for i in range(len(a)):
        diagonal, row[0] = row[0], i + 1
        for j in range(len(b)):
            diagonal, row[j + 1] = row[j + 1], min(diagonal + (a[i] != b[j]), row[j] + 1, row[j + 1] + 1)
    return row[-1]
