"""The teacher's page: a row per pupil, each reading's marked words, and the class's weakest sounds."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from scorefeatures import SpeechError, read_audio
from scorefeatures.audio import RATE
from scorefeatures.rows import OK
from scoremodels.data.table import fold
from scoremodels.errors import counted, listing
from scoremodels.files import undo_defusing
from scoremodels.report.cells import Cell, Sheet
from scoremodels.report.parts import Card, Fold, Html, Page, Section, Table, Text
from scoremodels.report.render import page_html, templates
from scoremodels.speech.playback import audio_address

NOT_FOR = "These scores are a machine's estimate, for practice. They are not for grades, placement or hiring."
# A word's accuracy, out of 10, from which it is marked clear, and under which it is marked weak.
CLEAR, WEAK = 8, 5
MOST_READINGS, MOST_AUDIO_MINUTES = 1000, 45

_PUPIL_COLUMNS = ("pupil", "student", "learner", "speaker", "candidate", "name")
_PUPIL = "pupil on the page"  # a column that no manifest has
_NOT_SPOKEN = "not spoken"
_FEWEST_FLAGS, _MOST_SOUNDS = 2, 10
# Column, heading, and how its mean is written.
_MEASURES = (
    ("machine_accuracy", "Accuracy", ".1f"),
    ("machine_fluency", "Fluency", ".1f"),
    ("machine_prosodic", "Intonation", ".1f"),
    ("machine_completeness", "Words read", ".0%"),
    ("words_correct_per_minute", "Correct words a minute", ".0f"),
)
_STYLE = """
.heard { display: grid; gap: 0.5rem; padding: 0.8rem 0; break-inside: avoid; }
.heard + .heard { border-top: 1px solid var(--rule); }
.heard audio { width: 100%; max-width: 24rem; height: 2.4rem; }
.heard .word span::before { content: none; }
.heard .note { color: var(--unsure); }
"""


def write_class_page(folder: Path, recordings: Mapping[str, Path]) -> None:
    """Write report.html from the tables that `score` has put in the folder. `recordings` are by id."""
    readings, words, phones = (_read(folder / f"{name}.csv") for name in ("utterances", "words", "phones"))
    pupil = next((name for known in _PUPIL_COLUMNS for name in readings if fold(name) == known), "id")
    readings[_PUPIL] = readings[pupil].where(readings[pupil] != "", readings["id"])
    if "machine_completeness" in readings:  # all of a recognised text was read
        readings.loc[readings["text_source"] != "given", "machine_completeness"] = ""
    failed, scored = readings[readings["status"] != OK], readings[readings["status"] == OK]
    # A wrong text or a noisy room says nothing of a pupil's sounds.
    sound = scored[(scored["text_match"] == "yes") & (_column(scored, "audio_warning") == "")]
    phones = phones[phones["start"] != ""] if len(phones) else phones
    heard = phones.merge(sound[["id", _PUPIL]].rename(columns={"id": "utterance"})) if len(phones) else phones
    weakest = _weakest_sounds(heard)

    sections = [
        Section(
            "Pupils",
            [_pupils(readings, sound, heard)],
            "Each figure is a mean over the pupil's readings, without any that are noisy or of another text. "
            "Scores run from 0 to 10. Select a name to see the readings.",
        ),
        Section(
            "Weakest sounds", [_sounds_table(weakest)], "The sounds most often flagged, out of those said."
        ),
        Section(
            "Readings",
            _readings(scored, words, phones, recordings),
            "Under each word is its score: ✓ clear, ? could be clearer, ✗ needs work. Flagged sounds follow, "
            "with what they sounded like where that is sure. A flag can be wrong, so listen first.",
        ),
    ]
    if len(failed):
        rows = [
            [Cell(row["id"]), Cell(row[_PUPIL]), Cell(row["status"])]
            for _, row in failed.head(MOST_READINGS).iterrows()
        ]
        sheet = Sheet(["Recording", "Pupil", "Why"], [False] * 3, rows, len(failed) - len(rows))
        sections.append(Section("Not scored", [Table("", "", sheet, csv="utterances.csv")]))
    style = templates().get_template("reading.css").render() + _STYLE
    page = Page(
        "The class's readings", NOT_FOR, _cards(readings, scored, sound, weakest), sections, style=style
    )
    (folder / "report.html").write_text(page_html(page, exports=False), "utf-8")


def _read(path: Path) -> pd.DataFrame:
    if not path.exists():
        return pd.DataFrame()
    return pd.read_csv(path, dtype=str, keep_default_na=False).apply(undo_defusing)


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    """Empty where a back end or a grader does not give it."""
    return table[name] if name in table else pd.Series("", table.index)


def _mean(table: pd.DataFrame, name: str, form: str) -> str:
    mean = pd.to_numeric(_column(table, name), errors="coerce").mean()
    return "" if np.isnan(mean) else format(mean, form)


def _cards(
    readings: pd.DataFrame, scored: pd.DataFrame, sound: pd.DataFrame, weakest: pd.DataFrame
) -> list[Card]:
    pupils, doubtful = counted(sound[_PUPIL].nunique(), "pupil"), len(scored) - len(sound)
    means = [f"{name} {mean}" for column, name, form in _MEASURES[:3] if (mean := _mean(sound, column, form))]
    sounds = " ".join(f"/{ipa}/" for ipa in weakest.index[:3]) or "None stands out"
    failures = len(readings) - len(scored)
    again = f"{failures:,} could not be scored, and {doubtful:,} may be noisy or of another text."
    return [
        Card(
            "How did the class read?",
            ", ".join(means) or "No scores",
            f"Out of 10, over {counted(len(sound), 'reading')} by {pupils}.",
            section="Pupils",
        ),
        Card("Which sounds need work?", sounds, section="Weakest sounds"),
        Card(
            "What should be recorded again?",
            counted(failures + doubtful, "recording") if failures + doubtful else "Nothing",
            again if failures + doubtful else "",
            "unsure" if failures + doubtful else "good",
            "Not scored" if failures else "Readings",
        ),
    ]


def _weakest_sounds(phones: pd.DataFrame) -> pd.DataFrame:
    """By IPA symbol, in order of the share flagged that the counts make sure of."""
    if not len(phones):
        return pd.DataFrame()
    flagged = phones[phones["mispronounced"] == "True"].groupby("ipa")
    table = pd.DataFrame(
        {
            "flagged": flagged.size(),
            "pupils": flagged[_PUPIL].nunique(),
            "like": flagged["sounds_like_ipa"].agg(lambda each: [*each[each != ""].value_counts().index[:2]]),
            "words": flagged["word"].agg(lambda each: [*each.str.lower().value_counts().index[:3]]),
        }
    )
    table["said"] = phones["ipa"].value_counts()
    table = table[table["flagged"] >= _FEWEST_FLAGS]
    sure_share = (table["flagged"] - np.sqrt(table["flagged"])) / table["said"]
    return table.loc[sure_share.nlargest(_MOST_SOUNDS).index]


def _sounds_table(weakest: pd.DataFrame) -> Table | Text:
    if not len(weakest):
        return Text("No sound was flagged more than once.")
    rows = [
        [
            Cell(f"/{ipa}/"),
            Cell(f"{row['flagged']:,} of {row['said']:,}"),
            Cell(f"{row['pupils']:,}"),
            Cell(" ".join(f"/{other}/" for other in row["like"])),
            Cell(listing(row["words"])),
        ]
        for ipa, row in weakest.iterrows()
    ]
    headings = ["Sound", "Flagged", "Pupils", "Sounded like", "Most often in"]
    return Table("", "", Sheet(headings, [False, True, True, False, False], rows), csv="phones.csv")


def _pupils(readings: pd.DataFrame, sound: pd.DataFrame, phones: pd.DataFrame) -> Table:
    counts, shown = readings[_PUPIL].value_counts(sort=False), _anchors(readings[readings["status"] == OK])
    of_pupil = dict(list(sound[sound[_PUPIL].isin(counts.index[:MOST_READINGS])].groupby(_PUPIL)))
    flagged = (
        phones[phones["mispronounced"] == "True"] if len(phones) else pd.DataFrame(columns=[_PUPIL, "ipa"])
    )
    sounds = flagged.groupby(_PUPIL)["ipa"].agg(
        lambda each: " ".join(f"/{ipa}/" for ipa in each.value_counts().index[:3])
    )
    rows = []
    for name, total in counts.head(MOST_READINGS).items():
        own = of_pupil.get(name, sound[:0])
        means = [Cell(_mean(own, column, form)) for column, _, form in _MEASURES]
        link = f"#{shown[name]}" if name in shown else ""
        rows.append(
            [
                Cell(str(name), link=link),
                Cell(f"{len(own):,} of {total:,}"),
                *means,
                Cell(sounds.get(name, "")),
            ]
        )
    headings = ["Pupil", "Readings", *(heading for _, heading, _ in _MEASURES), "Sounds to work on"]
    sheet = Sheet(headings, [False, *[True] * (1 + len(_MEASURES)), False], rows, len(counts) - len(rows))
    return Table("", "", sheet, csv="utterances.csv", in_view=40)


def _anchors(scored: pd.DataFrame) -> dict[Any, str]:
    return {
        name: f"pupil-{place}" for place, name in enumerate(scored[_PUPIL].head(MOST_READINGS).unique(), 1)
    }


def _readings(
    scored: pd.DataFrame, words: pd.DataFrame, phones: pd.DataFrame, recordings: Mapping[str, Path]
) -> list[Fold | Text]:
    shown, anchors = scored.head(MOST_READINGS), _anchors(scored)
    flags: dict[str, list[str]] = {}
    if len(phones):
        for phone in phones[
            (phones["mispronounced"] == "True") & phones["utterance"].isin(shown["id"])
        ].itertuples():
            like = f"→{phone.sounds_like_ipa}" if phone.sounds_like_ipa else ""
            flags.setdefault(str(phone.word_id), []).append(f"{phone.ipa}{like}")
    chips: dict[str, list[Markup]] = {}
    for word in words[words["utterance"].isin(shown["id"])].to_dict("records"):
        chips.setdefault(word["utterance"], []).append(_word(word, flags.get(word["id"], [])))

    players, parts = _players(shown["id"], recordings), list[Fold | Text]()
    for name, own in shown.groupby(_PUPIL, sort=False):
        markup = [
            _reading(row, chips.get(row["id"], []), players.get(row["id"], ""))
            for row in own.to_dict("records")
        ]
        parts.append(Fold(str(name), [Html("".join(markup))], counted(len(own), "reading"), anchors[name]))
    if len(players) < len(scored):
        limits = f"{MOST_READINGS:,} readings, and the first {MOST_AUDIO_MINUTES} minutes of audio"
        parts.append(Text(f"This page holds at most {limits}. The tables beside it have every score."))
    return parts


def _players(ids: pd.Series, recordings: Mapping[str, Path]) -> dict[str, Markup]:
    players, seconds = {}, 0.0
    for name in ids:
        try:
            samples = read_audio(recordings[name])
        except SpeechError:  # moved since it was scored
            continue
        seconds += len(samples) / RATE
        if seconds > 60 * MOST_AUDIO_MINUTES:
            break
        player = Markup('<audio controls preload="none" aria-label="{}" src="{}"></audio>')
        players[name] = player.format(f"Recording {name}", audio_address(samples))
    return players


def _word(word: Mapping[Any, str], flags: list[str]) -> Markup:
    score, classes = word.get("machine_accuracy", ""), "word"
    if word["status"] == _NOT_SPOKEN:
        mark, note, classes = "unknown", "not heard", "word omitted"
    elif not score:
        mark, note = "unknown", "no score"
    else:
        note = f"{float(score):.0f}"
        mark = "bad" if float(score) < WEAK else "unsure" if float(score) < CLEAR or flags else "good"
    chip = Markup('<li class="{}" data-mark="{}"><span>{}</span><small>{}</small><em>{}</em></li>')
    return chip.format(classes, mark, re.sub("^i(?=$|')", "I", word["word"].lower()), note, " ".join(flags))


def _reading(row: Mapping[Any, str], chips: list[Markup], player: str) -> Markup:
    scores = [f"{name} {float(row[column]):{form}}" for column, name, form in _MEASURES if row.get(column)]
    note = row.get("audio_warning") or ("This may not be the text." if row["text_match"] == "no" else "")
    return Markup(
        '<div class="heard"><p><strong>{}</strong> <small>{}</small> <span class="note">{}</span></p>'
        '<ol class="reading">{}</ol>{}</div>'
    ).format(row["id"], " · ".join(scores), note, Markup().join(chips), player)
