"""Phones, miscues, passages and pitch, in the base install."""

import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from scorefeatures import read_audio
from scorefeatures.corpora.speechocean762 import read_speechocean762
from scorefeatures.feedback.ipa import ipa
from scorefeatures.feedback.listener import Listener
from scorefeatures.feedback.miscues import MiscueCosts, follow
from scorefeatures.feedback.passages import pieces, sentence_starts
from scorefeatures.feedback.summaries import text_fit
from scorefeatures.lexicon import Word
from scoremodels import score_speech
from scoremodels.speech.scoring_grader import ASPECTS, shipped_grader
from scoremodels.speech.scoring_manifest import score_manifest

CONSONANTS, VOWELS = ("B", "D", "K", "S", "M", "L"), ("AA", "IY", "UW", "EH", "OW", "AY")
MODEL = Listener((*CONSONANTS, *VOWELS, "SIL"), np.full((13, 3), 0.6), {})
WORDS = [Word(c + v, ((c, v, c),)) for c, v in zip(CONSONANTS, VOWELS, strict=True)]


def frames_of(words):
    """What a perfect listener would hear, with a pause at each end."""
    phones = ["SIL", *(phone for word in words for phone in word.pronunciations[0]), "SIL"]
    states = np.repeat(MODEL.monophones[[MODEL.phones.index(phone) for phone in phones]].ravel(), 3)
    return np.where(np.arange(MODEL.stay.size) == states[:, None], 0, -20).astype(np.float32)


def score(audio, text, **options):
    return score_speech(audio, text, rate=16000, backend="sphinx", **options)


def values(result):
    return np.array([result.scores[aspect].value for aspect in ASPECTS])


def flagged(result):
    return [(word.word, phone.phone) for word in result.words for phone in word.phones if phone.mispronounced]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.booleans(), min_size=6, max_size=6).filter(any))
def test_exactly_the_words_left_out_are_marked(spoken):
    said = [word for word, kept in zip(WORDS, spoken, strict=True) if kept]
    reading = follow(MODEL, frames_of(said), WORDS, MiscueCosts())
    assert reading.spoken.tolist() == spoken
    assert reading.insertions == []


@pytest.mark.parametrize("place", range(5))
def test_an_inserted_word_is_placed(place):
    said = [*WORDS[:place], WORDS[5], *WORDS[place:4]]
    (insertion,) = follow(MODEL, frames_of(said), WORDS[:4], MiscueCosts()).insertions
    assert insertion == (place, 9 + 27 * place, 36 + 27 * place, 1, "")


def test_a_repeat_is_named_and_a_replaced_word_is_no_miscue():
    (repeat,) = follow(MODEL, frames_of([*WORDS[:3], *WORDS[1:4]]), WORDS[:4], MiscueCosts()).insertions
    assert (repeat.words, sorted(repeat.repeats.split())) == (2, ["DIY", "KUW"])
    reading = follow(MODEL, frames_of([WORDS[0], WORDS[5], WORDS[2]]), WORDS[:3], MiscueCosts())
    assert reading.spoken.all()
    assert reading.insertions == []


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 40), st.booleans()), min_size=1, max_size=70))
def test_pieces_share_out_every_word_and_frame(words):
    spoken, pauses, begins_sentence = (np.array(each) for each in zip(*words, strict=True))
    spoken[0] = True
    stop = np.cumsum((pauses + 20) * spoken)
    spans = np.column_stack([stop - 20, stop]) * spoken[:, None]
    alignment = SimpleNamespace(
        word=np.flatnonzero(spoken), word_frames=spans, words=words, monophones=range(stop[-1])
    )
    found = pieces(alignment, np.flatnonzero(begins_sentence[1:]) + 1)
    assert [w for piece in found for w in range(len(words))[piece.words]] == list(range(len(words)))
    assert [t for piece in found for t in range(stop[-1])[piece.frames]] == list(range(stop[-1]))
    for piece in found:
        inside = spans[piece.words][spoken[piece.words]]
        assert 0 < len(inside) <= 25
        assert piece.frames.start <= inside.min() < inside.max() <= piece.frames.stop


def test_sentences_start_after_a_stop_but_not_after_a_title(sphinx):
    text = 'Mr. Li paid $2.50. "Why?" she asked.'
    words = sphinx.words(text)
    assert [words[start].text for start in sentence_starts(text, words)] == ["WHY", "SHE"]


def test_every_phone_has_its_own_ipa(sphinx):
    symbols = {ipa(phone) for phone in sphinx.model.phones[:-1]}
    assert len(symbols) == 39
    assert not any(symbol.isupper() for symbol in symbols)
    assert [ipa(phone) for phone in ("TH", "AH0", "AH1")] == ["θ", "ə", "ʌ"]


@pytest.fixture(scope="module")
def native(shared):
    """A reader whom no grader has heard."""
    rows = pd.read_csv(shared / "native" / "manifest.csv")
    row = rows[rows["speaker"] == sorted(set(rows["speaker"]))[3]].iloc[0]
    return read_audio(shared / "native" / row["audio"]), row["text"].split()


def test_a_minimal_pair_is_flagged_and_named(speak):
    said = speak("it is a sin to tell a lie")
    flapped = {("IT", "T")}  # the voice says it as a D
    assert set(flagged(score(said, "It is a sin to tell a lie"))) <= flapped
    result = score(said, "It is a thin to tell a lie")
    assert set(flagged(result)) - flapped == {("THIN", "TH")}
    assert result.words[3].phones[0].sounds_like == result.weakest_phones[0].sounds_like == "S"
    assert result.words[3].scores["accuracy"].value < 8


def test_a_poor_reading_keeps_the_order_of_its_text():
    """The listener hears every phone as another, and the right one comes only second."""
    right = frames_of(WORDS)
    heard = frames_of([Word("", (("L", "AY", "L"),))] * len(WORDS))
    frames = np.maximum(heard, right - 6)

    def lead(words):
        return text_fit(follow(MODEL, frames, words, MiscueCosts(), omissions=False))[-6]

    others = [WORDS[::-1], WORDS[1::2] + WORDS[::2], WORDS[3:] + WORDS[:3]]
    assert lead(WORDS) > max(0, *map(lead, others))


def test_poor_readings_match_their_texts_and_no_other(shared):
    corpus = read_speechocean762(shared / "speechocean762").recordings
    poor = corpus[(corpus["split"] == "train") & corpus["accuracy"].between(3, 4)][::10]
    recordings = [read_audio(path) for path in poor["audio"]]
    own, others = (
        [score(*pair).text_match for pair in zip(recordings, texts, strict=True)]
        for texts in (poor["text"], np.roll(poor["text"], 1))
    )
    assert len(own) >= 8
    assert own.count(False) <= 1
    assert others.count(True) <= 1


@pytest.mark.parametrize(
    ("said", "text", "wrong"),
    [
        ("the sheep is in the harbour", "the ship is in the harbour", ("SHIP", "IH")),
        ("it was a berry good day", "it was a very good day", ("VERY", "V")),
        ("she has two dog at home", "she has two dogs at home", ("DOGS", "Z")),
    ],
)
def test_a_close_sound_or_a_dropped_ending_is_flagged(said, text, wrong, speak):
    assert wrong in flagged(score(speak(said), text))
    assert wrong not in flagged(score(speak(text), text))


def test_an_omitted_and_an_inserted_word(speak):
    omitted = score(speak("I do like green apples"), "I do not like green apples")
    assert [word.word for word in omitted.words if word.status == "not spoken"] == ["NOT"]
    assert [(phone.phone, phone.start) for phone in omitted.words[2].phones] == [
        ("N", None),
        ("AA", None),
        ("T", None),
    ]
    assert (omitted.completeness, omitted.inserted_words) == (pytest.approx(5 / 6), 0)
    minutes = (omitted.words[-1].end - omitted.words[0].start) / 60
    assert omitted.words_correct_per_minute == pytest.approx(5 / minutes)
    inserted = score(speak("I do not like green apples"), "I do like green apples")
    assert (inserted.completeness, inserted.inserted_words, inserted.insertions[0].before_word) == (1, 1, 2)


def test_half_a_text_keeps_its_good_words(native):
    samples, words = native
    whole = score(samples, " ".join(words))
    middle = len(words) // 2
    half = score(samples[: round(16000 * whole.words[middle].start)], " ".join(words))
    assert half.text_match
    assert [word.status == "ok" for word in half.words] == [i < middle for i in range(len(words))]
    assert np.median([word.scores["accuracy"].value for word in half.words[:middle]]) > 9
    assert len(flagged(whole)) < 0.05 * sum(len(word.phones) for word in whole.words)


def test_a_passage_scores_as_its_sentences(shared):
    rows = read_speechocean762(shared / "speechocean762").recordings.query("split == 'test'")[:6]
    samples = [read_audio(path) for path in rows["audio"]]
    apart = [values(score(*pair)) for pair in zip(samples, rows["text"], strict=True)]
    joined = score(np.concatenate(samples), ". ".join(rows["text"]))
    np.testing.assert_allclose(values(joined), np.mean(apart, axis=0), atol=0.3)
    assert joined.words[-1].end > sum(map(len, samples[:-1])) / 16000


def test_only_a_flat_voice_is_marked_down(sphinx):
    prosodic = shipped_grader(sphinx.name).less_monotony(
        np.array([9.0, 9, 9, 3]), np.array([0.2, 4, np.nan, 0.2])
    )
    assert prosodic.tolist() == [5, 9, 9, 3]


def test_bytes_and_open_files_score_like_samples(speak):
    said, file = speak("we call it bear"), io.BytesIO()
    soundfile.write(file, said, 16000, "FLOAT", format="WAV")
    expected = values(score(said, "We call it bear"))
    for audio in (file.getvalue(), io.BytesIO(file.getvalue())):
        np.testing.assert_allclose(values(score(audio, "We call it bear")), expected, atol=0.01)


def test_fixed_phones_give_a_row_each_from_any_table(speak, command, tmp_path):
    soundfile.write(tmp_path / "a.wav", speak("we call it bear"), 16000)
    phones = "W IY1 | K AO0 L | IH0 T | B EH1 R | S T AA1 P"
    row = {"id": "a", "audio": "a.wav", "text": "We call it bear stop", "arpabet": phones}
    pd.DataFrame([row, row | {"id": "b", "audio": "lost.wav"}]).to_json(
        tmp_path / "m.ndjson", orient="records", lines=True
    )
    options = "--phones", "arpabet", "--backend", "sphinx", "--jobs", 1
    assert command("score", tmp_path / "m.ndjson", "--out", tmp_path / "out", *options)[0] == 0
    table = pd.read_csv(tmp_path / "out" / "phones.csv")
    assert table["phone"].tolist() == [phone.rstrip("01") for phone in phones.split() if phone != "|"]
    assert (
        table["start"].isna().tolist()
        == (table["machine_accuracy"] == 0).tolist()
        == [False] * 10 + [True] * 4
    )
    assert table["mispronounced"].dropna().isin([True, False]).all()

    scored = score_manifest(
        tmp_path / "m.ndjson", tmp_path / "python", phones="arpabet", backend="sphinx", jobs=1
    )
    assert list(scored.failures) == ["b"]
    assert scored.page.is_file()
    for path in scored.tables:
        assert path.read_bytes() == (tmp_path / "out" / path.name).read_bytes()
