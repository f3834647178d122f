"""Find out how a reader said what can be said in several ways: 1,200 may be TWELVE HUNDRED."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from scorefeatures.acoustic import AcousticModel
from scorefeatures.align import SENTENCE_WORDS, align
from scorefeatures.errors import SpeechError
from scorefeatures.lexicon import SILENCE, Pronunciation, Word, without_stress

Reading = tuple[Word, ...]

_NEIGHBOURS = 3
_LONGEST = 3000  # frames searched for one choice


def as_said(model: AcousticModel, frames: np.ndarray, words: Sequence[Word]) -> list[Word]:
    """The words, with the reading that fits the speech best wherever there is a choice."""
    if not any(word.readings for word in words):
        return list(words)
    choices, edges = [], [0]
    while edges[-1] < len(words):
        choices.append(words[edges[-1]].readings or ((words[edges[-1]],),))
        edges.append(edges[-1] + len(choices[-1][0]))
    if len(words) <= SENTENCE_WORDS:
        return [word for reading in _best(model, frames, choices) for word in reading]

    # All of a passage's readings at once would not fit the search, so each is tried between its neighbours.
    spans = align(model, frames, words).word_frames
    said: list[Word] = []
    for i, readings in enumerate(choices):
        first, last = max(i - _NEIGHBOURS, 0), min(i + _NEIGHBOURS + 1, len(choices))
        near = spans[edges[first] : edges[last]]
        spoken = near[near[:, 1] > near[:, 0]]
        if len(readings) == 1 or not len(spoken):
            said += readings[0]
        else:
            start = spoken.min() if first else 0
            stop = spoken.max() if last < len(choices) else len(frames)
            said += _best(model, frames[start : min(stop, start + _LONGEST)], choices[first:last])[i - first]
    return said


def _best(model: AcousticModel, frames: np.ndarray, choices: Sequence[Sequence[Reading]]) -> list[Reading]:
    """Each choice is aligned as one long word, whose pronunciations are its readings."""
    merged = [
        Word(readings[0][0].text, tuple(way for reading in readings for way in _run_together(reading)))
        if len(readings) > 1
        else readings[0][0]
        for readings in choices
    ]
    heard: list[list[str]] = [[] for _ in merged]
    with suppress(SpeechError):  # nothing was heard, which the final alignment will report
        alignment = align(model, frames, merged)
        for word, phone in zip(alignment.word, alignment.phone, strict=True):
            heard[word].append(model.phones[phone])
    return [_with_phones(readings, phones) for readings, phones in zip(choices, heard, strict=True)]


def _run_together(reading: Reading) -> list[Pronunciation]:
    """Fluently, in each word's first and in its last pronunciation; and with a pause after each word."""
    if not all(word.pronunciations for word in reading):
        return []
    first, last = (tuple(phone for word in reading for phone in word.pronunciations[i]) for i in (0, -1))
    halting = tuple(phone for word in reading for phone in (*word.pronunciations[0], SILENCE))[:-1]
    return list(dict.fromkeys([first, last, halting]))


def _with_phones(readings: Sequence[Reading], heard: list[str]) -> Reading:
    for reading in readings:
        for way in _run_together(reading):
            if [without_stress(phone) for phone in way if phone != SILENCE] == heard:
                return reading
    return readings[0]  # it was left out
