"""Readers of public corpora, one file each."""

from typing import NamedTuple

import pandas as pd

from scorefeatures.lexicon import Lexicon


class Corpus(NamedTuple):
    recordings: pd.DataFrame
    word_ratings: pd.DataFrame
    lexicon: Lexicon  # the corpus's words that the English dictionary lacks
    phone_ratings: pd.DataFrame  # of the phones in the recordings' column `phones`
