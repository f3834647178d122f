"""The `f_` columns of the written corpora: a dozen plain measures of a text."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from math import log, log1p, sqrt
from statistics import fmean

import pandas as pd

from scorefeatures.lexicon import english_lexicon

LINKS = frozenset({"also", "although", "furthermore", "however", "therefore", "whereas", "which", "while"})
LONG_WORD = 7  # letters


def text_measures(texts: pd.Series, corpus: Iterable[str]) -> pd.DataFrame:
    """A row for each text. Words are as frequent as they are in `corpus`, which includes the texts."""
    counts = Counter(word for text in corpus for word in _words(text))
    total = counts.total()
    log_shares = {word: log(count / total) for word, count in counts.items()}
    return pd.DataFrame([_measures(text, log_shares) for text in texts], texts.index).round(4)


def _measures(text: str, log_shares: dict[str, float]) -> dict[str, float]:
    words = _words(text)
    # A misspelling would otherwise pass for a varied and rare vocabulary.
    known = [word for word in words if word in _dictionary()]
    if not known:
        return {"f_words": len(words)}
    sentences = [part.strip() for part in re.split(r"[.!?]+", text) if part.strip()]
    return {
        "f_words": len(words),
        "f_log_words": log(len(words)),
        "f_word_length": fmean(len(word) for word in words),
        "f_long_words": fmean(len(word) >= LONG_WORD for word in words),
        "f_variety": len(set(known)) / sqrt(len(words)),
        "f_misspelt": sqrt(1 - len(known) / len(words)),
        "f_sentence_length": log1p(fmean(len(sentence.split()) for sentence in sentences)),
        "f_commas": text.count(",") / len(words),
        "f_frequency": fmean(log_shares[word] for word in known),
        "f_rarest": min(log_shares[word] for word in known),
        "f_lower_starts": fmean(sentence[0].islower() for sentence in sentences),
        "f_links": fmean(word in LINKS for word in words),
    }


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z']+", text.lower())


@cache
def _dictionary() -> frozenset[str]:
    return frozenset(word.lower() for word in english_lexicon())
