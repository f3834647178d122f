"""The page that `score MANIFEST` writes for a teacher."""

import base64
import re
from html import unescape

import pandas as pd
import pytest
import soundfile

from scorefeatures import read_audio
from scoremodels import score_manifest
from scoremodels.speech.class_page import write_class_page

TEXT = "I do like green apples"


def text_of(page):
    return " ".join(unescape(re.sub("<[^>]*>", " ", page)).split())


def page_from(folder, readings, phones=(), unusual=""):
    """The text of the page for readings given as pupil, accuracy, text_match and audio_warning."""
    table = pd.DataFrame(readings, columns=["pupil", "machine_accuracy", "text_match", "audio_warning"])
    table = table.assign(status="ok", text_source="given", machine_fluency=5, unusual=unusual)
    table.to_csv(folder / "utterances.csv", index_label="id")
    pd.DataFrame(columns=["id", "utterance"]).to_csv(folder / "words.csv", index=False)
    table = pd.DataFrame(list(phones), columns=["utterance", "ipa", "mispronounced"]).assign(start=0)
    table.to_csv(folder / "phones.csv", index=False)
    write_class_page(folder, {})
    return text_of((folder / "report.html").read_text("utf-8"))


def test_poor_readings_count_though_they_are_doubted_and_the_weakest_pupil_is_first(tmp_path):
    readings = [("Ana", 6, "yes", ""), ("Bo", 8, "yes", ""), ("bo", 1, "no", ""), ("Bo", 3, "no", "Noise.")]
    words = page_from(tmp_path, [*readings, ("Cy", None, "yes", "")])
    assert (
        "Cy 0 of 1 5.0 in 1 reading Bo 3 of 3 4.0 5.0 2 unlike the text, 1 noisy Ana 1 of 1 6.0 5.0" in words
    )
    assert "Accuracy 4.5, Fluency 5.0 Out of 10, over 4 readings" in words


def test_unusual_speech_is_named_and_is_not_called_another_text(tmp_path):
    words = page_from(tmp_path, [("Ana", 2, "no", "")], unusual="looped")
    assert "5.0 1 unusual" in words and "seems to be looped" in words and "1 unlike" not in words


def test_a_sound_s_share_is_of_the_times_it_was_judged(tmp_path):
    phones = [(0, "s", flag) for flag in (True, True, False, None, None)]
    assert "/s/ s un 2 of 3" in page_from(tmp_path, [("Ana", 6, "yes", "")], phones)


def test_a_word_s_mark_fits_the_number_shown_and_is_clear_only_if_its_sounds_were_judged(tmp_path):
    page_from(tmp_path, [("Ana", 6, "yes", "")])
    ids, flags = list("abcde"), [False, False, False, None, True]
    words = {"id": ids, "utterance": 0, "word": "SO", "machine_accuracy": [4.4, 4.6, 7.6, 9, 9]}
    phones = {"word_id": ids, "utterance": 0, "ipa": "s", "start": 0, "mispronounced": flags}
    pd.DataFrame(words).to_csv(tmp_path / "words.csv")
    pd.DataFrame(phones).assign(sounds_like_ipa="z").to_csv(tmp_path / "phones.csv")
    write_class_page(tmp_path, {})
    page = (tmp_path / "report.html").read_text("utf-8")
    assert re.findall(r'class="word" data-mark="(\w+)"', page) == [
        "bad",
        "unsure",
        "good",
        "unknown",
        "unsure",
    ]
    assert "so 9 /s/ s un → /z/ z oo" in text_of(page)


def test_the_page_has_each_pupil_their_audio_and_the_failures_as_text(speak, tmp_path, command):
    soundfile.write(tmp_path / "a.wav", said := speak(TEXT), 16000)
    rows = [
        ("<i>1", "<b>Ana", "a.wav", TEXT),
        ("2", "<b>Ana", "a.wav", "I do not like green apples"),
        ("3", "Bo", "<u>lost.wav", TEXT),
    ]
    pd.DataFrame(rows, columns=["id", "Pupil", "audio", "text"]).to_csv(tmp_path / "class.csv", index=False)
    scored = score_manifest(tmp_path / "class.csv", tmp_path / "out", backend="sphinx", jobs=1)
    page = scored.page.read_text("utf-8")
    words = text_of(page)

    assert not re.search("<b>Ana|<i>1|<u>lost", page)
    mean = pd.read_csv(tmp_path / "out" / "utterances.csv")["machine_accuracy"].mean()
    assert f"<b>Ana 2 of 2 {mean:.1f}" in words
    assert "not not heard" in words
    assert "3 Bo No recording '<u>lost.wav'" in words
    sounds = re.findall(r'<audio [^>]*src="data:[^,]*,([^"]*)"', page)
    lengths = [len(read_audio(base64.b64decode(sound))) for sound in sounds]
    assert lengths == pytest.approx([len(said)] * 2, abs=3200)

    command(
        "score",
        tmp_path / "class.csv",
        "--out",
        tmp_path / "out",
        "--backend=sphinx",
        "--jobs=1",
        "--no-page-audio",
    )
    silent = scored.page.read_text("utf-8")
    assert (
        "<audio" not in silent and "base64" not in silent and f"<b>Ana 2 of 2 {mean:.1f}" in text_of(silent)
    )
