"""The teacher's page: a row per pupil, each reading's marked words, and the class's weakest sounds."""

import re
from collections import defaultdict
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scorefeatures import SpeechError, read_audio
from scorefeatures.audio import RATE
from scorefeatures.backend import OMITTED_WORD
from scorefeatures.rows import OK
from scoremodels.data.table import fold
from scoremodels.errors import counted
from scoremodels.files import undo_defusing
from scoremodels.speech.pages import CLEAR, WEAK, render
from scoremodels.speech.playback import audio_address

MOST_READINGS, MOST_AUDIO_MINUTES = 1000, 45

_PUPIL_COLUMNS = ("pupil", "student", "learner", "speaker", "candidate", "name")
_FEWEST_FLAGS, _MOST_SOUNDS = 2, 10
# By column, the heading and how the figure is written. The first decides who needs most help.
_MEASURES = {
    "machine_accuracy": ("Accuracy", "{:.1f}"),
    "machine_fluency": ("Fluency", "{:.1f}"),
    "machine_prosodic": ("Intonation", "{:.1f}"),
    "machine_completeness": ("Words read", "{:.0%}"),
    "words_correct_per_minute": ("Correct words a minute", "{:.0f}"),
}
_READING_COLUMNS = ("id", "status", "text_source", "text_match", "audio_warning", "unusual", *_MEASURES)
_WORD_COLUMNS = ("id", "utterance", "word", "status", "machine_accuracy")
_PHONE_COLUMNS = ("utterance", "word_id", "word", "ipa", "start", "mispronounced", "sounds_like_ipa")


def write_class_page(folder: Path, recordings: Mapping[str, Path]) -> None:
    """Write report.html from the tables in the folder. It plays the `recordings`, which are by id."""
    readings = _readings(folder / "utterances.csv")
    phones = _read(folder / "phones.csv", _PHONE_COLUMNS)
    judged = phones[(phones["mispronounced"] != "") & (phones["start"] != "")]
    judged = judged.assign(pupil=judged["utterance"].map(readings.set_index("id")["pupil"]))
    flagged = judged[judged["mispronounced"] == "True"]

    pupils = _pupils(readings, flagged)
    scored = readings[readings["status"] == OK]
    in_order = np.argsort(pupils.index.get_indexer(pd.Index(scored["pupil"])), stable=True)
    shown = scored.iloc[in_order[:MOST_READINGS]]
    of_pupil = defaultdict(list)
    for reading in shown.to_dict("records"):
        of_pupil[reading["pupil"]].append(reading)
    failed = readings[readings["status"] != OK]
    page = render(
        (files("scoremodels.speech") / "templates" / "class.html").read_text("utf-8"),
        measures=_MEASURES,
        whole_class=_pupils(readings.assign(pupil=""), flagged).to_dict("records")[0],
        pupil_count=len(pupils),
        pupils=pupils.head(MOST_READINGS).reset_index().to_dict("records"),
        sounds=_weakest_sounds(judged, flagged),
        readings=of_pupil,
        words=_marked_words(_read(folder / "words.csv", _WORD_COLUMNS), judged, shown["id"]),
        players=_players(shown["id"], recordings),
        failed=failed.head(MOST_READINGS).to_dict("records"),
        most_readings=MOST_READINGS,
        most_minutes=MOST_AUDIO_MINUTES,
        counted=counted,
    )
    (folder / "report.html").write_text(page, "utf-8")


def _read(path: Path, columns: tuple[str, ...] | None = None) -> pd.DataFrame:
    """A column is empty where a back end or a grader does not give it."""
    wanted = columns.__contains__ if columns else None
    table = pd.read_csv(path, dtype=str, keep_default_na=False, usecols=wanted).apply(undo_defusing)
    return table.reindex(columns=columns, fill_value="")


def _readings(path: Path) -> pd.DataFrame:
    table = _read(path)
    readings = table.reindex(columns=_READING_COLUMNS, fill_value="")
    readings[list(_MEASURES)] = readings[list(_MEASURES)].apply(pd.to_numeric, errors="coerce")
    # All of a recognised text was read.
    readings.loc[readings["text_source"] != "given", "machine_completeness"] = np.nan
    column = next((name for known in _PUPIL_COLUMNS for name in table if fold(name) == known), None)
    names = table[column].groupby(table[column].map(fold)).transform("first") if column else table["id"]
    return readings.assign(
        pupil=names.where(names.str.strip() != "", table["id"]),
        noisy=readings["audio_warning"] != "",
        mismatched=(readings["text_match"] == "no") & (readings["unusual"] == ""),
        is_unusual=readings["unusual"] != "",
        failed=readings["status"] != OK,
    )


def _pupils(readings: pd.DataFrame, flagged: pd.DataFrame) -> pd.DataFrame:
    """Those with no score come first, and then the lowest.

    A doubtful reading counts like any other, since the poorest readings are the likeliest to be doubted.
    """
    groups = readings.groupby("pupil", sort=False)
    measures, doubts = groups[list(_MEASURES)], groups[["noisy", "mismatched", "is_unusual", "failed"]]
    table = pd.concat([measures.mean(), measures.count().add_suffix("_count"), doubts.sum()], axis=1)
    sounds = {pupil: _commonest(own["ipa"], 3, _FEWEST_FLAGS) for pupil, own in flagged.groupby("pupil")}
    table["sounds"] = [sounds.get(pupil, []) for pupil in table.index]
    return table.assign(total=groups.size()).sort_values(list(_MEASURES), na_position="first")


def _commonest(values: pd.Series, most: int, fewest: int = 1) -> list[str]:
    counts = values[values != ""].value_counts()
    return list(counts.index[counts >= fewest][:most])


def _weakest_sounds(judged: pd.DataFrame, flagged: pd.DataFrame) -> list[dict[str, Any]]:
    """In order of the share flagged that the counts make sure of."""
    counts = judged["ipa"].value_counts()
    sounds: list[dict[str, Any]] = [
        {
            "ipa": ipa,
            "flagged": len(own),
            "judged": counts[str(ipa)],
            "pupils": own["pupil"].nunique(),
            "like": _commonest(own["sounds_like_ipa"], 2),
            "words": _commonest(own["word"].map(_as_written), 3),
        }
        for ipa, own in flagged.groupby("ipa")
        if len(own) >= _FEWEST_FLAGS
    ]
    sounds.sort(
        key=lambda sound: (sound["flagged"] - sound["flagged"] ** 0.5) / sound["judged"], reverse=True
    )
    return sounds[:_MOST_SOUNDS]


def _marked_words(words: pd.DataFrame, judged: pd.DataFrame, ids: pd.Series) -> dict[str, list[Any]]:
    flags, marked = defaultdict(list), defaultdict(list)
    judged = judged[judged["utterance"].isin(ids)]
    checked = set(judged["word_id"])
    for phone in judged[judged["mispronounced"] == "True"].to_dict("records"):
        flags[phone["word_id"]].append((phone["ipa"], phone["sounds_like_ipa"]))
    for word in words[words["utterance"].isin(ids)].to_dict("records"):
        is_omitted, own = word["status"] == OMITTED_WORD, flags[word["id"]]
        if is_omitted or not word["machine_accuracy"]:
            mark, note = "unknown", "not heard" if is_omitted else "no score"
        else:
            score = round(float(word["machine_accuracy"]))
            mark, note = _mark(score, bool(own), word["id"] in checked), str(score)
        marked[word["utterance"]].append((_as_written(word["word"]), mark, note, is_omitted, own))
    return marked


def _mark(score: int, is_flagged: bool, is_judged: bool) -> str:
    """A word is called clear only if its sounds were judged."""
    if score < WEAK:
        return "bad"
    if score < CLEAR or is_flagged:
        return "unsure"
    return "good" if is_judged else "unknown"


def _as_written(word: str) -> str:
    return re.sub("^i(?=$|')", "I", word.lower())


def _players(ids: pd.Series, recordings: Mapping[str, Path]) -> dict[str, str]:
    players, seconds = {}, 0.0
    for name in ids[ids.isin(recordings)]:
        try:
            samples = read_audio(recordings[name])
        except SpeechError:  # It has been moved since it was scored.
            continue
        seconds += len(samples) / RATE
        if seconds > 60 * MOST_AUDIO_MINUTES:
            break
        players[name] = audio_address(samples)
    return players
