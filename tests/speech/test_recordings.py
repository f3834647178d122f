"""One recording at a time: formats, traps, and what each family of features responds to."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr

from scorefeatures import SpeechError, read_audio
from scorefeatures.align import Alignment
from scorefeatures.audio import RATE, Speech, find_speech
from scorefeatures.interference import without_interference
from scorefeatures.lexicon import Word
from scorefeatures.pitch import pitch_track
from scorefeatures.scores.fluency import fluency, rhythm
from scorefeatures.scores.prosody import prosody
from scorefeatures.scores.quality import audio_quality, is_noisy

TEXT = "she sees a big black machine on the moon"
# A quarter of each feature's SD among speechocean762's training speakers.
LEEWAY = {"f_gop_average": 0.25, "f_hmmLPst_average": 0.17, "f_fluency_phones_per_second": 0.4}


@pytest.fixture(scope="module")
def voice(speak):
    """With a room's noise: a synthesiser's exact zeros survive no codec."""
    return (speak(TEXT) + np.random.default_rng(0).normal(0, 5e-4, len(speak(TEXT)))).astype(np.float32)


@pytest.fixture(scope="module")
def clean(sphinx, voice):
    return sphinx.measure(voice, TEXT)


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype"),
    [
        ("a.WAV", 44_100, 2, "PCM_24"),
        ("a.wav", 48_000, 1, "FLOAT"),
        ("a.flac", 16_000, 2, None),
        ("a.mp3", 44_100, 1, None),
        ("a.ogg", 48_000, 1, None),
    ],
)
def test_formats_score_alike(sphinx, voice, clean, tmp_path, name, rate, channels, subtype):
    samples = np.tile(soxr.resample(voice, RATE, rate)[:, None], channels)
    # The synthetic voice is far from any that the model knows, and coarse coding brings it nearer.
    soundfile.write(tmp_path / name, samples, rate, subtype, compression_level=None if subtype else 0.1)
    row = sphinx.measure(read_audio(tmp_path / name), TEXT).utterance
    for feature, leeway in LEEWAY.items():
        assert row[feature] == pytest.approx(clean.utterance[feature], abs=leeway)
    assert row["audio_band"] == "wide"


def test_telephone_speech_is_marked_and_scores_nearly_alike(sphinx, voice, clean):
    row = sphinx.measure(soxr.resample(voice, RATE, 8000), TEXT, rate=8000).utterance
    assert (row["audio_band"], row["text_match"]) == ("narrow", "yes")
    for feature, leeway in LEEWAY.items():
        assert row[feature] == pytest.approx(clean.utterance[feature], abs=3 * leeway)


def test_level_and_padding_move_no_feature(sphinx, voice, clean):
    rows = sphinx.measure(np.pad(voice / 16, (2 * RATE, 12_345)), TEXT)
    for ours, reference in zip(rows.tables(), clean.tables(), strict=True):
        pd.testing.assert_frame_equal(ours.filter(regex="^f_"), reference.filter(regex="^f_"), atol=0.01)
    np.testing.assert_allclose(rows.words["start"], clean.words["start"] + 2)
    assert rows.utterance["audio_level"] == pytest.approx(clean.utterance["audio_level"] - 24.08, abs=0.01)


BURST = np.arange(5000) / RATE


@pytest.mark.parametrize(
    "burst",
    [
        np.sin(2 * np.pi * 1000 * BURST),
        np.sign(np.sin(2 * np.pi * 440 * BURST)),
        np.sin(2 * np.pi * 660 * BURST) * np.exp(-8 * BURST),
        np.random.default_rng(0).normal(0, 0.3, len(BURST)) * np.exp(-8 * BURST),
    ],
    ids=["beep", "buzzer", "chime", "knock"],
)
def test_a_loud_sound_before_or_after_quiet_speech_is_left_out(voice, burst):
    room = np.random.default_rng(1).normal(0, 5e-4 / 30, (2, RATE))
    plain = np.r_[room[0], voice / 30, room[1]].astype(np.float32)
    disturbed = plain.copy()
    disturbed[1000:6000] += burst
    disturbed[-7000:-2000] += burst
    found, expected = find_speech(disturbed), find_speech(plain)
    assert found.offset == pytest.approx(expected.offset, abs=0.02)
    assert len(found.samples) == pytest.approx(len(expected.samples), abs=320)
    assert found.gain == pytest.approx(expected.gain, rel=0.02)


def test_a_beep_edited_in_leaves_none_of_its_silence(voice):
    quiet = np.tile(voice, 3) / 30
    found = find_speech(np.r_[np.sin(2 * np.pi * 1000 * BURST), np.zeros(2000), quiet].astype(np.float32))
    np.testing.assert_array_equal(found.samples, find_speech(quiet).samples)


def test_a_whisper_is_no_knock(speak):
    whisper = speak(TEXT, "en-us+whisper")
    np.testing.assert_array_equal(without_interference(whisper), whisper)


def test_a_beep_is_not_taken_for_the_speech_beside_a_whisper(speak):
    whisper = speak(TEXT, "en-us+whisper") / 30
    found = find_speech(np.r_[np.sin(2 * np.pi * 1000 * BURST), np.zeros(2000), whisper].astype(np.float32))
    np.testing.assert_array_equal(found.samples, find_speech(whisper).samples)


def test_hiss_gets_a_warning_and_a_hum_as_loud_does_not(voice):
    def warning(noise):
        samples = (voice + noise / noise.std() * voice.std() / 10**0.5).astype(np.float32)
        return audio_quality(samples, find_speech(samples))["audio_warning"]

    assert audio_quality(voice, find_speech(voice))["audio_warning"] == ""
    assert "noise" in warning(np.random.default_rng(0).normal(size=len(voice)))
    assert warning(np.sin(2 * np.pi * 50 * np.arange(len(voice)) / RATE)) == ""


@pytest.mark.parametrize("word", ["MACHINE", "MOON", "SEES", "ON"])
def test_a_tightly_cut_word_is_speech_and_is_noisy_only_in_noise(voice, clean, word):
    place = clean.words["word"].tolist().index(word)
    cut = voice[round(clean.words["start"][place] * RATE) : round(clean.words["end"][place] * RATE)]
    assert not is_noisy(find_speech(cut))
    hiss = np.random.default_rng(0).normal(0, cut.std() / 10**0.5, len(cut))
    assert is_noisy(find_speech((cut + hiss).astype(np.float32)))


def test_noise_and_clipping_are_measured(sphinx, voice, clean):
    noisy = sphinx.measure(voice + np.random.default_rng(0).normal(0, 0.01, len(voice)), TEXT).utterance
    assert noisy["audio_noise"] == pytest.approx(-40, abs=1)
    assert noisy["f_audio_snr"] < clean.utterance["f_audio_snr"] - 15
    clipped = sphinx.measure(voice.clip(-0.05, 0.05), TEXT).utterance
    assert clipped["f_audio_clipping"] > 0.05 > 0.001 > clean.utterance["f_audio_clipping"]


@pytest.mark.parametrize(
    "samples",
    [np.zeros(RATE), np.zeros(0), np.random.default_rng(0).normal(0, 0.1, RATE), np.sin(np.arange(RATE) / 5)],
    ids=["zeros", "empty", "noise", "tone"],
)
def test_what_is_not_speech_is_refused(sphinx, samples):
    with pytest.raises(SpeechError, match="No speech"):
        sphinx.measure(samples, TEXT)


@pytest.mark.parametrize(
    "text", ["our father told you not to worry about it", "a", "why are we waiting " * 12]
)
def test_the_wrong_text_is_flagged(sphinx, voice, clean, text):
    assert clean.utterance["text_match"] == "yes"
    assert sphinx.measure(voice, text).utterance["text_match"] == "no"


def test_a_doubled_phone_has_two_rows(sphinx, speak):
    assert sphinx.measure(speak("book case"), "book case").phones["phone"].tolist()[2:4] == ["K", "K"]


def test_one_word_and_its_pronunciation(sphinx, speak):
    assert sphinx.measure(speak("reed"), "read").phones["phone"].tolist() == ["R", "IY", "D"]
    assert sphinx.measure(speak("red"), "read").phones["phone"].tolist() == ["R", "EH", "D"]


def test_an_unknown_word_is_guessed_and_marked(sphinx, voice, clean):
    text = TEXT.replace("machine", "masheen")
    rows = sphinx.measure(voice, text)
    assert rows.utterance["unknown_words"] == "MASHEEN"
    assert rows.words["pronunciation_guessed"].tolist() == [i == 5 for i in range(9)]
    assert rows.phones["phone"].tolist() == clean.phones["phone"].tolist()
    supplied = sphinx.measure(voice, text, lexicon={"MASHEEN": sphinx.lexicon["MACHINE"]})
    assert not supplied.words["pronunciation_guessed"].any()
    assert supplied.utterance["f_hmmLike_average"] == clean.utterance["f_hmmLike_average"]


def test_a_word_that_cannot_be_guessed_leaves_the_rest_scored(sphinx, voice, clean):
    rows = sphinx.measure(voice, TEXT.replace("machine", "机器"))
    assert (rows.utterance["unknown_words"], rows.words["status"][5]) == ("机器", "not in the dictionary")
    assert np.isnan(rows.words["f_hmmLike_average"]).tolist() == [i == 5 for i in range(9)]
    np.testing.assert_allclose(np.delete(rows.words["start"] - clean.words["start"], 5), 0, atol=0.03)


def test_minutes_of_speech_with_a_sentence_left_out(sphinx, speak, voice, clean):
    other = "we found seven yellow flowers"
    rounds = np.concatenate([voice, speak(other)])
    samples = np.concatenate([np.tile(rounds, 10), voice, np.tile(rounds, 12)])
    rows = sphinx.measure(samples, f"{TEXT} {other} " * 23)
    assert rows.utterance["audio_seconds"] > 100
    assert {151, 152, 153} <= set(np.flatnonzero(rows.words["status"] != "ok")) <= set(range(149, 154))
    # A short word that was left out may be squeezed in instead, with a score to match.
    assert not (rows.words["f_gop_average"][149:154] > -4).any()
    last = (len(samples) - len(rounds)) / RATE + clean.words["start"]
    np.testing.assert_allclose(rows.words["start"][-14:-5], last, atol=0.06)


def by_hand(model, phones, edges, words, stress):
    """An alignment of phones that begin and end at these frames."""
    start, stop = np.array(edges).T
    word = np.array(words)
    spans = np.array([(start[word == w][0], stop[word == w][-1]) for w in range(word[-1] + 1)])
    index = np.array([model.phones.index(phone) for phone in phones])
    texts = [Word("", ())] * len(spans)
    return Alignment(
        model, texts, word, index, index, index, word, np.array(stress), start, stop, spans, None
    )


def test_fluency_and_rhythm_worked_by_hand(sphinx):
    edges = [(10, 20), (20, 40), (40, 50), (50, 60), (120, 130), (130, 160)]
    found = by_hand(sphinx.model, ["K", "AA", "S", "IY", "T", "UW"], edges, [0, 0, 1, 1, 2, 2], [-1, 1] * 3)
    expected = {
        "fluency_seconds": 1.5,
        "fluency_words_per_second": 2,
        "fluency_phones_per_second": 4,
        "fluency_articulation_rate": 6 / 0.9,
        "fluency_pause_share": 0.4,
        "fluency_long_pauses_per_word": 1 / 3,
        "fluency_run_words": 1.5,
        "rhythm_vowel_share": 2 / 3,
        "rhythm_vowel_npvi": 100 * (0.1 / 0.15 + 0.2 / 0.2) / 2,
        "rhythm_consonant_sd": 0,
    }
    measured = fluency(found) | rhythm(found)
    assert {name: measured[name] for name in expected} == pytest.approx(expected)


def tone(hertz, amplitude=0.1):
    return (amplitude * np.sin(2 * np.pi * hertz * np.arange(RATE // 2) / RATE)).astype(np.float32)


@pytest.mark.parametrize("hertz", [75, 130, 240, 450])
def test_pitch_of_a_known_tone(hertz):
    assert np.nanmedian(pitch_track(tone(hertz) + tone(2 * hertz))) == pytest.approx(hertz, rel=0.01)


@pytest.mark.parametrize(("stress", "sign"), [([1, 0], 1), ([0, 1], -1)])
def test_stress_follows_the_louder_higher_vowel(sphinx, stress, sign):
    found = by_hand(sphinx.model, ["AA", "IY"], [(2, 48), (52, 98)], [0, 0], stress)
    row, _ = prosody(Speech(np.r_[tone(200 * 2 ** (3 / 12), 0.2), tone(200)], 0.0, 1.0), found)
    assert (row["stress_pitch"], row["stress_energy"]) == pytest.approx((3 * sign, 6.02 * sign), abs=0.1)
    assert row["stress_correct"] == (sign == 1)
    assert row["pitch_slope"] < 0


def test_the_docs_define_every_column(clean):
    page = (Path(__file__).parents[2] / "docs" / "features.md").read_text("utf-8")
    named = set(re.findall(r"`(?:f_)?(\w+)`", page))
    for column in {*clean.utterance, *clean.words, *clean.phones} - {"word_index"}:
        name = re.sub(r"^f_((previous|next|utterance)_)?", "", column)
        score = re.sub("_(average|vowels|consonants|weighted|min|sd|quartile|worst_word)$", "", name)
        assert name in named or score in named, column


def test_boundaries_lie_within_20_ms_of_pocketsphinx(shared, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from experiments.boundaries import boundary_errors

    errors = boundary_errors(shared / "native", every=60)
    assert len(errors) > 500
    assert (errors["ms"] <= 20).mean() >= 0.9


def test_words_are_heard_where_the_narrow_search_finds_none(sphinx, shared):
    samples = read_audio(shared / "speechocean762" / "WAVE" / "SPEAKER9640" / "096400006.opus")
    assert sphinx.recognise_quickly(find_speech(samples).samples).startswith("the ")


def test_a_response_without_a_text_is_recognised(sphinx, shared):
    samples = read_audio(shared / "native" / "audio" / "1088-134315-0001.opus")[: 3 * RATE]
    rows = sphinx.measure(samples)
    assert rows.utterance["text_source"] == "recognised"
    assert "APOLOGIES WHICH" in " ".join(rows.words["word"])
