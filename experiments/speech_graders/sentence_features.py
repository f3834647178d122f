"""The neural back end's features of the training speakers' recordings, which hold the HMM's columns too."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from experiments.speech_graders.recordings import Recordings, hmm
from scorefeatures.cache import pack, unpack
from scorefeatures.lexicon import Word

SHARES = 20  # each has one recording of every speaker
WRONG_WORDS = 350


class Part(NamedTuple):
    utterances: pd.DataFrame
    words: pd.DataFrame


def share_of(rows: pd.DataFrame, share: int) -> pd.DataFrame:
    return rows[rows.groupby("speaker").cumcount() == share]


def _measured(recordings: Recordings, name: str, words: list[Word]) -> bytes:
    sound = recordings.sound(name, "neural")
    return pack(hmm("neural").features(sound.speech, sound.frames, words, {}))


def measured_share(recordings: Recordings, share: int) -> list[bytes]:
    names = share_of(recordings.rows("train", "learner"), share)["id"]
    return [_measured(recordings, name, recordings.words(name)) for name in names]


def training_part(recordings: Recordings, shares: int = SHARES) -> Part:
    rows = pd.concat([share_of(recordings.rows("train", "learner"), share) for share in range(shares)])
    return _part(
        recordings, rows, [each for n in range(shares) for each in recordings.kept(measured_share, n)]
    )


def measured_others(recordings: Recordings) -> list[bytes]:
    names = recordings.rows("train").query("kind != 'learner'")["id"]
    return [_measured(recordings, name, recordings.words(name)) for name in names]


def unrated_part(recordings: Recordings) -> Part:
    """The native and the synthetic training recordings."""
    rows = recordings.rows("train").query("kind != 'learner'")
    return _part(recordings, rows, recordings.kept(measured_others))


def altered_part(recordings: Recordings) -> Part:
    """Simulated errors: training recordings with one word of the text replaced."""
    learners, random = recordings.rows("train", "learner"), np.random.default_rng(0)
    vocabulary = list(
        {word.text: word for name in learners["id"] for word in recordings.words(name)}.values()
    )
    rows, packed, replaced = learners.sample(WRONG_WORDS, random_state=2), [], []
    for name in rows["id"]:
        words = recordings.words(name)
        place = random.integers(len(words))
        others = [word for word in vocabulary if word.text != words[place].text]
        words[place] = others[random.integers(len(others))]
        packed.append(_measured(recordings, name, words))
        replaced.append(f"{name}.{place}")
    utterances, words = _part(recordings, rows, packed)
    return Part(utterances, words.assign(replaced=words["id"].isin(replaced)))


def _part(recordings: Recordings, rows: pd.DataFrame, packed: list[bytes]) -> Part:
    rows, (utterances, words, _) = rows.reset_index(drop=True), unpack(packed)
    owners = rows["id"].to_numpy()[words.index]
    ids = [f"{owner}.{place}" for owner, place in zip(owners, words.groupby(level=0).cumcount(), strict=True)]
    rated = (
        recordings.word_ratings.reindex(pd.Index(ids, name="id"))
        .filter(regex="^accuracy|^stress")
        .astype(float)
    )
    words = pd.concat([words.reset_index(drop=True), rated.assign(utterance=owners).reset_index()], axis=1)
    ratings = rows.filter(regex="^accuracy|^fluency|^prosodic").astype(float)
    return Part(pd.concat([rows[["id", "speaker"]], ratings, utterances], axis=1), words)
