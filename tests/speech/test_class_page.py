"""The page that `score MANIFEST` writes for a teacher."""

import base64
import re
from html import unescape

import pandas as pd
import pytest
import soundfile

from scorefeatures import read_audio
from scoremodels import score_manifest

TEXT = "I do like green apples"


def test_the_page_has_each_pupil_their_audio_and_the_failures_as_text(speak, tmp_path):
    soundfile.write(tmp_path / "a.wav", said := speak(TEXT), 16000)
    rows = [
        ("<i>1", "<b>Ana", "a.wav", TEXT),
        ("2", "<b>Ana", "a.wav", "I do not like green apples"),
        ("3", "Bo", "<u>lost.wav", TEXT),
    ]
    pd.DataFrame(rows, columns=["id", "Pupil", "audio", "text"]).to_csv(tmp_path / "class.csv", index=False)
    scored = score_manifest(tmp_path / "class.csv", tmp_path / "out", backend="sphinx", jobs=1)
    page = scored.page.read_text("utf-8")
    words = " ".join(unescape(re.sub("<[^>]*>", " ", page)).split())

    assert not re.search("<b>Ana|<i>1|<u>lost", page)
    mean = pd.read_csv(tmp_path / "out" / "utterances.csv")["machine_accuracy"].mean()
    assert f"<b>Ana 2 of 2 {mean:.1f}" in words
    assert "not not heard" in words
    assert "3 Bo No recording '<u>lost.wav'" in words
    sounds = re.findall(r'<audio [^>]*src="data:[^,]*,([^"]*)"', page)
    lengths = [len(read_audio(base64.b64decode(sound))) for sound in sounds]
    assert lengths == pytest.approx([len(said)] * 2, abs=3200)
