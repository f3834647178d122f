"""What the grader of phones learns from: the experts' ratings, and prompts with simulated swaps."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from experiments.speech_graders import simulated
from experiments.speech_graders.labels import phone_labels
from experiments.speech_graders.listeners import deaf_to, fit_listener
from experiments.speech_graders.recordings import FOLDS, Recordings
from scorefeatures.align import Alignment
from scorefeatures.feedback.evidence import Evidence, phone_evidence
from scorefeatures.feedback.listener import Listener
from scorefeatures.feedback.miscues import MiscueCosts, follow
from scorefeatures.feedback.summaries import pitch_spread, without_text
from scorefeatures.lexicon import Word

_ROUNDS = {"learner": 1, "native": 4, "synthetic": 7}  # of simulated prompts for each recording
_SWAPPED_SHARE, _STRESS_SHARE = 0.4, 0.3  # of the words, and of the longer ones that remain
_SURELY_RIGHT = 1.8


class Heard(NamedTuple):
    """Of one fold, by listeners that never heard its speakers."""

    labels: pd.DataFrame
    evidence: list[Evidence]  # for each reading
    frames: dict[str, np.ndarray]  # by recording
    without_text: dict[str, tuple[np.ndarray, np.ndarray]]
    spread: dict[str, float]


def heard_fold(recordings: Recordings, backend: str, fold: int) -> Heard:
    listeners = [deaf_to(fit_listener(recordings, backend), half) for half in (0, 1)]
    random, tables, heard = np.random.default_rng(fold), [], Heard(pd.DataFrame(), [], {}, {}, {})
    for row in recordings.rows("train").query("fold == @fold").itertuples():
        sound, listener = recordings.sound(row.id, backend), listeners[row.half]
        frames = listener.hear(sound)
        heard.frames[row.id] = frames.astype(np.float16)
        heard.without_text[row.id] = without_text(sound, listener, frames)
        heard.spread[row.id] = pitch_spread(sound)
        for source, alignment, labels in _readings(recordings, row, frames, listener, random):
            found = phone_evidence(sound, alignment)
            heard.evidence.append(found._replace(states=found.states.astype(np.float16)))
            about = {"utterance": row.id, "source": source, "fold": fold, "word": alignment.word}
            tables.append(pd.DataFrame(about | labels))
    return heard._replace(labels=pd.concat(tables))


def heard_in_training(recordings: Recordings, backend: str) -> tuple[Heard, dict[str, np.ndarray]]:
    """All folds, and the arrays of `Evidence`. Those and the labels have a row for each phone."""
    folds = [recordings.kept(heard_fold, backend, fold) for fold in range(FOLDS)]
    evidence = [each for fold in folds for each in fold.evidence]
    labels = pd.concat([fold.labels for fold in folds], ignore_index=True)
    labels["reading"] = np.repeat(np.arange(len(evidence)), [len(each.phone) for each in evidence])
    by_recording = (dict(ChainMap(*parts)) for parts in zip(*(fold[2:] for fold in folds), strict=True))
    arrays = map(np.concatenate, zip(*evidence, strict=True))
    return Heard(labels, evidence, *by_recording), dict(zip(Evidence._fields, arrays, strict=True))


def _readings(
    recordings: Recordings, row: tuple, frames: np.ndarray, listener: Listener, random: np.random.Generator
) -> Iterator[tuple[str, Alignment, dict[str, np.ndarray]]]:
    """The source `rated` has the corpus's own phones. The others have the dictionary's, some swapped."""

    def aligned(words: Sequence[Word]) -> Alignment:
        return follow(listener, frames, words, MiscueCosts(), omissions=False).alignment

    def labels(alignment: Alignment) -> dict[str, np.ndarray]:
        none = np.zeros(len(alignment.phone), bool)
        changes = {"swapped": none.copy(), "in_swapped_word": none.copy(), "moved_stress": none.copy()}
        return changes | {
            "rating": phone_labels(recordings, row.id, alignment),
            "said": np.full(len(none), -1),
        }

    if row.kind == "learner":
        alignment = aligned(recordings.rated_words(row.id))
        yield "rated", alignment, labels(alignment)
    plain = aligned(recordings.words(row.id))
    ratings = phone_labels(recordings, row.id, plain)
    for _ in range(_ROUNDS[row.kind]):
        words, swaps, moved = list(plain.words), {}, []
        for w in np.unique(plain.word):
            if ratings[plain.word == w].min() < _SURELY_RIGHT:
                continue
            said = pronunciation_said(plain, w)
            if random.random() < max(_SWAPPED_SHARE, 0.6 / len(words)):
                if swap := simulated.any_swap(words[w], said, random):
                    words[w], swaps[w] = swap.word, swap
            elif random.random() < _STRESS_SHARE and (way := simulated.moved_stress(said, random)):
                words[w] = Word(words[w].text, (way,))
                moved.append(w)
        alignment = aligned(words)
        found = labels(alignment)
        found["moved_stress"] = np.isin(alignment.word, moved)
        found["in_swapped_word"] = np.isin(alignment.word, list(swaps))
        for w, swap in swaps.items():
            place = np.searchsorted(alignment.word, w) + swap.place
            found["swapped"][place] = True
            found["said"][place] = listener.phones.index(swap.said or "SIL")
        yield row.kind, alignment, found


def pronunciation_said(alignment: Alignment, word: int) -> tuple[str, ...]:
    rows = alignment.word == word
    return tuple(
        alignment.model.phones[phone] + ("" if stress < 0 else str(stress))
        for phone, stress in zip(alignment.phone[rows], alignment.stress[rows], strict=True)
    )
