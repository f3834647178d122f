"""speechocean762 (Zhang et al. 2021, OpenSLR 101): English read by Mandarin speakers."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from scorefeatures.corpora import Corpus
from scorefeatures.errors import SpeechError
from scorefeatures.lexicon import english_lexicon
from scorefeatures.text import split_words

_SENTENCE_ASPECTS = ("accuracy", "fluency", "prosodic", "completeness", "total")
_WORD_ASPECTS = ("accuracy", "stress", "total")
_ADULT_AGE = 18


def read_speechocean762(folder: Path | str) -> Corpus:
    """Read the corpus from the folder that holds WAVE, train and test."""
    folder = Path(folder).resolve()
    try:
        return _read(folder)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise SpeechError(
            f"{error.filename} is missing. Name the folder that holds WAVE, train and test."
        ) from None
    except (LookupError, TypeError, ValueError) as error:
        raise SpeechError(f"The corpus in {folder} is damaged ({error!r}). Unpack it again.") from None


def _read(folder: Path) -> Corpus:
    medians, details = (_scores(folder, name) for name in ("scores.json", "scores-detail.json"))
    recordings, words, phones = [], [], []
    lexicon: dict[str, tuple[tuple[str, ...], ...]] = {}
    for split in ("train", "test"):
        audio, speakers, genders, ages = (
            _pairs(folder / split / name) for name in ("wav.scp", "utt2spk", "spk2gender", "spk2age")
        )
        for name, path in audio.items():
            speaker, sentence, detail = speakers[name], medians[name], details[name]
            recordings.append(
                {
                    "id": name,
                    "audio": str(folder / path),
                    "text": sentence["text"],
                    "speaker": speaker,
                    "split": split,
                    "gender": genders[speaker],
                    "age": int(ages[speaker]),
                    "age_group": "adult" if int(ages[speaker]) >= _ADULT_AGE else "child",
                }
                | _ratings(sentence, detail, _SENTENCE_ASPECTS)
                | {"phones": " | ".join(" ".join(_phones(word)) for word in sentence["words"])}
            )
            for position, (word, rated) in enumerate(zip(sentence["words"], detail["words"], strict=True)):
                text = " ".join(split_words(word["text"]))
                words.append(
                    {"id": f"{name}.{position}", "word": text} | _ratings(word, rated, _WORD_ASPECTS)
                )
                if text not in english_lexicon():
                    lexicon[text] = tuple(dict.fromkeys([*lexicon.get(text, ()), _phones(word)]))
                if "phones-accuracy" in word:
                    phones += [
                        {"id": f"{name}.{position}.{number}", "phone": phone, "accuracy": accuracy}
                        for number, (phone, accuracy) in enumerate(
                            zip(_phones(word), word["phones-accuracy"], strict=True)
                        )
                    ]
    return Corpus(
        pd.DataFrame(recordings).convert_dtypes(),
        pd.DataFrame(words).convert_dtypes(),
        lexicon,
        pd.DataFrame(phones, columns=["id", "phone", "accuracy"]),
    )


def _phones(word: dict[str, Any]) -> tuple[str, ...]:
    return tuple(word["phones"].split() if isinstance(word["phones"], str) else word["phones"])


def _scores(folder: Path, name: str) -> dict[str, Any]:
    # The corpus's repository keeps these at the top, and its archive under resource.
    return json.loads(
        (folder / name if (folder / name).exists() else folder / "resource" / name).read_bytes()
    )


def _pairs(path: Path) -> dict[str, str]:
    return dict(
        line.strip().split(maxsplit=1) for line in path.read_text("utf-8").splitlines() if line.strip()
    )


def _ratings(median: dict[str, Any], detail: dict[str, Any], aspects: tuple[str, ...]) -> dict[str, float]:
    ratings = {}
    for aspect in (aspect for aspect in aspects if aspect in median):
        ratings[aspect] = median[aspect]
        ratings |= {f"{aspect}_r{rater}": value for rater, value in enumerate(detail.get(aspect, []), 1)}
    return ratings
