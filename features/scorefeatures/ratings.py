"""Human ratings of words and phones, joined to what was measured only where they are of the same thing."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from scorefeatures.errors import SpeechError
from scorefeatures.lexicon import Word, without_stress
from scorefeatures.text import fold, split_words


class WordRatings:
    """Ids are like 0001.0, the first word of utterance 0001. A `word` column is checked against the text."""

    def __init__(self, table: pd.DataFrame, prompts: Mapping[str, Sequence[Word]]) -> None:
        self._table = _by_id(table, "Word", "0001.0").drop(columns="word", errors="ignore")
        self.unmatched = 0
        # Where a text can be read in several ways, its words are known only once it is measured.
        self._awaited: dict[str, dict[str, str]] = {}
        open_texts = {name for name, words in prompts.items() if any(word.readings for word in words)}
        for word_id, rated in zip(table["id"], table["word"], strict=True) if "word" in table else []:
            name = str(word_id).rpartition(".")[0]
            if name in open_texts:
                self._awaited.setdefault(name, {})[word_id] = str(rated)
            elif prompts.get(name):
                found = _word_at(str(word_id), [word.text for word in prompts[name]])
                if not _is_same_word(found, str(rated)):
                    raise SpeechError(
                        f"The word ratings give '{rated}' for {word_id}, but the text has "
                        f"{found or 'no word'} there. Number the words of the text from 0."
                    )

    def of(self, names: Sequence[str], words: pd.DataFrame) -> pd.DataFrame:
        """The ratings, less those of words that were not said. `words` is indexed by position in `names`."""
        others = []
        for row, name in enumerate(names):
            if name in self._awaited:
                said = words["word"][words.index == row].tolist()
                rated = self._awaited[name].items()
                others += [key for key, word in rated if not _is_same_word(_word_at(key, said), word)]
        self.unmatched += len(others)
        return self._table.drop(index=others)


class PhoneRatings:
    """Ids are like 0001.0.2, that word's third phone. A `phone` column is checked against the alignment."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._table = _by_id(table, "Phone", "0001.0.2")
        self._word = self._table.index.str.replace(r"\.[^.]*$", "", regex=True)
        self._utterance = self._word.str.replace(r"\.[^.]*$", "", regex=True)
        self.unmatched = 0

    def joined(self, phones: pd.DataFrame, recordings: pd.DataFrame) -> pd.DataFrame:
        """The phones with their ratings, and with the recordings' columns, such as the speaker."""
        here = self._utterance.isin(phones["utterance"])
        rated, word = self._table[here], self._word[here]
        if "phone" in rated:
            aligned = phones.set_index("id")["phone"].reindex(rated.index).fillna("").str.upper()
            differs = aligned != [
                without_stress(str(phone).strip() or "?").upper() for phone in rated["phone"]
            ]
            # One phone more or fewer shifts all that follow it, so the whole word goes unrated.
            kept = ~word.isin(word[differs.to_numpy(bool)])
            self.unmatched += int((~kept).sum())
            rated = rated[kept].drop(columns="phone")
        carried = recordings.drop(columns=["audio", "text"]).set_index("id").loc[phones["utterance"]]
        carried = carried.rename(
            columns=lambda name: f"sentence_{name}" if re.sub(r"_r\d+$", "", str(name)) in rated else name
        )
        added = pd.concat(
            [part.set_axis(phones.index) for part in (carried, rated.reindex(phones["id"]))], axis=1
        ).rename(columns=lambda name: f"manifest_{name}" if name in phones else name)
        features = [name for name in phones if name.startswith("f_")]
        return pd.concat([phones.drop(columns=features), added, phones[features]], axis=1)


def _by_id(table: pd.DataFrame, kind: str, example: str) -> pd.DataFrame:
    if "id" not in table or table["id"].duplicated().any():
        raise SpeechError(
            f"{kind} ratings need an 'id' column, like {example}, with no id twice. Correct them."
        )
    return table.astype({"id": str}).set_index("id")


def _word_at(word_id: str, words: Sequence[str]) -> str:
    position = word_id.rpartition(".")[2]
    return words[int(position)] if position.isdecimal() and int(position) < len(words) else ""


def _is_same_word(found: str, rated: str) -> bool:
    return found == fold(rated) or found.split() == split_words(rated)
