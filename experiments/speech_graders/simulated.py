"""Simulated misreadings. The speech stays as it is, and the prompt is changed to differ from it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from scorefeatures.lexicon import Pronunciation, Word, english_lexicon, is_vowel, without_stress

# Sounds that speakers of some first language merge. Any two of a group may be swapped.
_CLOSE = (
    "TH S F T", "DH D Z V", "L R N W", "V W B F", "P B F", "T D", "K G", "S Z SH", "SH CH JH ZH", "JH Y Z",
    "M N NG", "HH F K", "IY IH EY", "EH AE EY IH", "AE AH AA", "AA AO OW", "UH UW OW", "ER AH AO", "AY EY OY",
    "AW OW AA",
)  # fmt: skip
# What learners most often say, and in place of what. Those are rare sounds, which chance would seldom draw.
_TYPICAL = {
    "S": "TH TH SH Z", "F": "TH V P", "T": "TH D", "D": "DH", "Z": "DH JH", "L": "R N", "R": "L", "W": "V R",
    "B": "V P", "V": "W", "P": "F B", "N": "NG L", "SH": "CH S", "IY": "IH", "IH": "IY", "EH": "AE",
    "UW": "UH",
}  # fmt: skip
_UNSAID = ("T", "D", "S", "Z", "K", "L", "R", "N", "HH", "P", "V")


class Swap(NamedTuple):
    word: Word
    place: int  # of the phone that differs
    said: str  # the phone in the speech, or nothing


@cache
def _neighbours() -> dict[tuple, list[tuple[str, Pronunciation]]]:
    """Words with one pronunciation, by that pronunciation with a blank at each place."""
    found = defaultdict(list)
    lexicon = english_lexicon()
    for text in lexicon:
        if text.isalpha() and len(ways := lexicon[text]) == 1:
            for place in range(len(ways[0])):
                found[_blanked(ways[0], place)].append((text, ways[0]))
    return found


def _blanked(way: Pronunciation, place: int) -> tuple:
    return tuple(is_vowel(phone) if i == place else without_stress(phone) for i, phone in enumerate(way))


def _is_new(way: Pronunciation, word: Word) -> bool:
    """A pronunciation that the dictionary allows for the word is no error."""
    allowed = [*word.pronunciations, *english_lexicon().get(word.text, ())]
    return all(list(map(without_stress, way)) != list(map(without_stress, each)) for each in allowed)


def are_close(one: str, other: str) -> bool:
    return any({one, other} <= set(group.split()) for group in _CLOSE)


def minimal_pair(word: Word, said: Pronunciation, random: np.random.Generator) -> Swap | None:
    """Another word of the dictionary, with one vowel for a vowel or one consonant for a consonant."""
    pairs = [
        Swap(Word(text, (way,)), place, without_stress(said[place]))
        for place in range(len(said))
        for text, way in _neighbours().get(_blanked(said, place), [])
        if _is_new(way, word)
    ]
    return pairs[random.integers(len(pairs))] if pairs else None


def close_phone(word: Word, said: Pronunciation, random: np.random.Generator) -> Swap | None:
    place = int(random.integers(len(said)))
    phone = without_stress(said[place])
    if is_vowel(phone) and said[place].endswith("0"):  # a reduced vowel may be almost any
        return None
    others = sorted(
        {other for group in _CLOSE if phone in group.split() for other in group.split()} - {phone}
    )
    return _swapped(word, said, place, str(random.choice(others)))


def typical_phone(word: Word, said: Pronunciation, random: np.random.Generator) -> Swap | None:
    pairs = [
        (place, other)
        for place, phone in enumerate(said)
        if not phone.endswith("0")
        for other in _TYPICAL.get(without_stress(phone), "").split()
    ]
    return _swapped(word, said, *pairs[random.integers(len(pairs))]) if pairs else None


def _swapped(word: Word, said: Pronunciation, place: int, other: str) -> Swap | None:
    phone = without_stress(said[place])
    way = (*said[:place], other + said[place][len(phone) :], *said[place + 1 :])
    return Swap(Word(word.text, (way,)), place, phone) if _is_new(way, word) else None


def unsaid_phone(word: Word, said: Pronunciation, random: np.random.Generator) -> Swap | None:
    place = int(random.choice([len(said), random.integers(len(said) + 1)]))
    phone = str(random.choice(_UNSAID))
    way = (*said[:place], phone, *said[place:])
    doubled = phone in said[max(place - 1, 0) : place + 1]
    return Swap(Word(word.text, (way,)), place, "") if _is_new(way, word) and not doubled else None


def any_swap(word: Word, said: Pronunciation, random: np.random.Generator) -> Swap | None:
    kind = (minimal_pair, close_phone, typical_phone, unsaid_phone)[
        random.choice(4, p=[0.3, 0.27, 0.36, 0.07])
    ]
    return kind(word, said, random)


def moved_stress(said: Pronunciation, random: np.random.Generator) -> Pronunciation | None:
    stressed = [i for i, phone in enumerate(said) if phone.endswith("1")]
    others = [i for i, phone in enumerate(said) if phone.endswith("0")]
    if len(stressed) != 1 or not others:
        return None
    marks = {stressed[0]: "0", int(random.choice(others)): "1"}
    return tuple(phone[:-1] + marks[i] if i in marks else phone for i, phone in enumerate(said))


def with_extra_word(
    words: Sequence[Word], vocabulary: Sequence[Word], random: np.random.Generator
) -> tuple[list[Word], int]:
    """A prompt of which the speech omits one word, drawn as often as it occurs in texts, and its place."""
    place = int(random.integers(len(words) + 1))
    beside = {word.text for word in words[max(place - 1, 0) : place + 1]}
    while (extra := vocabulary[random.integers(len(vocabulary))]).text in beside:
        pass
    return [*words[:place], extra, *words[place:]], place


def without_a_word(words: Sequence[Word], random: np.random.Generator) -> tuple[list[Word], int]:
    """A prompt into which the speech inserts one word, and the place."""
    place = int(random.integers(len(words)))
    return [*words[:place], *words[place + 1 :]], place
