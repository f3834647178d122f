"""Pronunciations: the English dictionary, and a user's own."""

import gzip
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pocketsphinx

from scorefeatures.errors import SpeechError
from scorefeatures.text import fold, split_words

SILENCE = "SIL"
MAX_WORDS = 20_000
MAX_PRONUNCIATIONS = 12
STRESS_FILE = Path(__file__).parent / "data" / "stress.txt.gz"
_VOWEL_LETTERS = frozenset("AEIOUaeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏ@")  # noqa: RUF001

Pronunciation = tuple[str, ...]  # phones; a vowel may end in its stress, 0, 1 or 2
Lexicon = Mapping[str, tuple[Pronunciation, ...]]


@dataclass(frozen=True)
class Word:
    """A word of a prompt. One that is in no dictionary has no pronunciations."""

    text: str
    pronunciations: tuple[Pronunciation, ...]


@cache
def is_vowel(phone: str) -> bool:
    """Whether an ARPAbet or IPA symbol is a vowel."""
    return unicodedata.normalize("NFD", phone)[0] in _VOWEL_LETTERS


def without_stress(phone: str) -> str:
    return phone[:-1] if phone[-1] in "012" and is_vowel(phone) else phone


def read_lexicon(path: Path | str) -> dict[str, tuple[Pronunciation, ...]]:
    """Read lines of a word and its phones. A word may have several lines, or be written WORD(2)."""
    try:
        lines = Path(path).read_text("utf-8-sig").splitlines()
    except FileNotFoundError:
        raise SpeechError(f"The lexicon {path} does not exist. Correct the path.") from None
    except (UnicodeDecodeError, IsADirectoryError):
        raise SpeechError(f"The lexicon {path} is not UTF-8 text. Save it as such.") from None
    lexicon: dict[str, tuple[Pronunciation, ...]] = {}
    for number, line in enumerate(lines, 1):
        # A spreadsheet puts a comma or a semicolon after the word.
        fields = re.sub(r"(?<=[\w)])[,;]", " ", line.partition(" #")[0]).split()
        if not fields or fields[0].startswith((";;;", "#")):
            continue
        if len(fields) == 1:
            raise SpeechError(
                f"{path}, line {number}: '{fields[0]}' has no phones. Write: TOMATO T AH0 M EY1 T OW2"
            )
        word = re.sub(r"\(\d+\)$", "", fold(fields[0]))
        lexicon[word] = tuple(dict.fromkeys([*lexicon.get(word, ()), tuple(fields[1:])]))
    return lexicon


class _English(Lexicon):
    """The dictionary in the pocketsphinx wheel, with the stress marks that it leaves out."""

    def __init__(self) -> None:
        lines = Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict")).read_text("utf-8").upper()
        self._phones = dict(line.split(" ", 1) for line in lines.splitlines())
        self._stress = dict(
            line.split() for line in gzip.decompress(STRESS_FILE.read_bytes()).decode().splitlines()
        )

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        # The dictionary writes CAFÉ as CAFE.
        word = "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))
        entries = [word]
        while (variant := f"{word}({len(entries) + 1})") in self._phones:
            entries.append(variant)
        return tuple(self._stressed(entry) for entry in entries)

    def _stressed(self, entry: str) -> Pronunciation:
        # The file lists only the patterns other than 1, 10, 100 and so on.
        marks = iter(self._stress.get(entry, "1"))
        return tuple(p + next(marks, "0") if is_vowel(p) else p for p in self._phones[entry].split())

    def __iter__(self) -> Iterator[str]:
        return (entry for entry in self._phones if not entry.endswith(")"))

    def __len__(self) -> int:
        return sum(1 for _ in self)


@cache
def english_lexicon() -> Lexicon:
    return _English()


def look_up(text: str, dictionary: Lexicon, overrides: Lexicon | None = None) -> list[Word]:
    """The words of a text, with their pronunciations."""
    spoken = split_words(text, english=dictionary is english_lexicon())
    if not spoken:
        raise SpeechError("The text has no words. Give the prompt, or leave it empty to have it recognised.")
    if len(spoken) > MAX_WORDS:
        raise SpeechError(f"The text has more than {MAX_WORDS:,} words. Split the recording and its text.")
    return [Word(word, (overrides or {}).get(word) or dictionary.get(word, ())) for word in spoken]


def check_phones(words: Iterable[Word], phones: Sequence[str]) -> None:
    """Refuse words that a model with these phones cannot align."""
    speech = set(phones) - {SILENCE}
    for word in words:
        if len(word.pronunciations) > MAX_PRONUNCIATIONS:
            raise SpeechError(
                f"The lexicon gives {word.text} over {MAX_PRONUNCIATIONS} pronunciations. Drop some."
            )
        for phone in (phone for way in word.pronunciations for phone in way):
            if without_stress(phone) not in speech:
                raise SpeechError(
                    f"The lexicon spells {word.text} with '{phone}', which the acoustic model lacks. "
                    f"Use: {' '.join(sorted(speech))}."
                )
