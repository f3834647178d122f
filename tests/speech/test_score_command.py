"""`score` in the base install."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr

import scoremodels
from scorefeatures import extract, read_audio
from scorefeatures.audio import find_speech
from scorefeatures.corpora.speechocean762 import read_speechocean762
from scoremodels import InputError, score_speech
from scoremodels.speech.scoring_grader import ASPECTS, GRADERS, SpeechGrader, shipped_grader


def score(audio, text, **options):
    return score_speech(audio, text, **{"backend": "sphinx", "rate": 16000} | options)


def values(result):
    return np.array([result.scores[aspect].value for aspect in ASPECTS])


@pytest.fixture(scope="module")
def learners(shared):
    recordings = read_speechocean762(shared / "speechocean762").recordings
    return recordings[recordings["split"] == "test"].sample(40, random_state=1)


@pytest.fixture(scope="module")
def good(learners):
    best = learners.sort_values("accuracy", kind="stable").iloc[-1]
    return read_audio(best["audio"]), best["text"]


@pytest.fixture(scope="module")
def measured(learners):
    return extract(learners)


def test_a_class_is_scored_like_the_experts_and_like_each_recording_alone(learners, command, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(16000), 16000)
    faulty = pd.DataFrame(
        {"id": ["silent", "=lost"], "audio": ["silent.wav", "lost.wav"], "text": "Good day"}
    )
    pd.concat([learners, faulty]).to_csv(tmp_path / "class.csv", index=False)
    arguments = "score", tmp_path / "class.csv", "--out", tmp_path / "out", "--backend", "sphinx", "--jobs", 1
    status, said = command(*arguments)
    assert status == 0
    assert "Scored 40 of 42" in said

    sentences, words = (
        pd.read_csv(tmp_path / "out" / f"{n}.csv", dtype={"id": str}) for n in ("utterances", "words")
    )
    assert sentences["id"].tolist() == [*learners["id"], "silent", "'=lost"]
    assert sentences["status"][40].startswith("No speech")
    assert sentences.filter(like="machine_")[40:].isna().all(axis=None)
    assert words["machine_accuracy"].isna().tolist() == [False] * (len(words) - 4) + [True] * 4
    for aspect in ASPECTS:
        assert sentences[aspect].corr(sentences[f"machine_{aspect}"]) > 0.55

    alone = score(learners["audio"].iloc[7], learners["text"].iloc[7])
    np.testing.assert_allclose(
        values(alone), sentences.loc[7, [f"machine_{a}" for a in ASPECTS]].astype(float), 1e-5
    )
    own = words[words["id"].str.startswith(sentences["id"][7])]
    np.testing.assert_allclose(
        [w.scores["accuracy"].value for w in alone.words], own["machine_accuracy"], 1e-5
    )


def test_the_terminal_and_json_give_the_same_scores(good, command, tmp_path):
    soundfile.write(path := tmp_path / "GOOD.WAV", good[0], 16000, format="WAV")
    arguments = "score", path, "--text", f"{good[1].lower()}, 机器!", "--backend", "sphinx"
    document, said = json.loads(command(*arguments, "--json")[1]), command(*arguments)[1]
    assert document["version"] == 1
    for aspect in ASPECTS:
        given = document["scores"][aspect]
        assert 0 <= given["low"] <= given["value"] <= given["high"] <= 10
        assert f"{given['value']:.1f}  (90% range {given['low']:.1f} to {given['high']:.1f})" in said
    assert document["words"][-1]["scores"] == {}
    assert "not in the dictionary" in said


@pytest.mark.parametrize("change", ["mp3", "quieter", "padded"])
def test_a_score_hardly_moves_with_the_file(good, change, tmp_path):
    samples, text = good
    soundfile.write(tmp_path / "a.mp3", soxr.resample(samples, 16000, 44100), 44100)
    changed = {"mp3": tmp_path / "a.mp3", "quieter": samples / 10, "padded": np.pad(samples, 40000)}[change]
    np.testing.assert_allclose(values(score(changed, text)), values(score(samples, text)), atol=0.3)


def test_the_wrong_text_scores_low(good):
    assert values(score(*good)).min() > 7
    result = score(good[0], "Purple elephants juggle frozen cabbages")
    assert not result.text_match
    assert values(result).max() < 4
    assert max(word.scores["accuracy"].value for word in result.words) < 5
    assert result.weakest_phones == []


def test_a_text_left_half_read_loses_accuracy(good):
    result = score(good[0], good[1] + " purple elephants juggle frozen cabbages" * 6)
    unread = [word for word in result.words if word.status == "not spoken"]
    assert len(unread) > 20
    assert {word.scores["accuracy"].value for word in unread} == {0}
    assert result.scores["accuracy"].value < 4


def test_a_phone_that_was_not_said_is_among_the_weakest(shared, tmp_path):
    native = pd.read_csv(shared / "native" / "manifest.csv").iloc[0]
    (tmp_path / "words.txt").write_text("PROOF P R AA1 F\n")
    result = score(shared / "native" / native["audio"], native["text"], lexicon=tmp_path / "words.txt")
    (weak,) = (phone for phone in result.weakest_phones if phone.word == "PROOF")
    assert (weak.phone, result.words[weak.word_index].word) == ("AA", "PROOF")


@pytest.mark.parametrize("samples", [np.zeros(32000), np.random.default_rng(0).normal(0, 0.1, 32000)])
def test_silence_and_noise_get_no_score(samples):
    with pytest.raises(InputError, match="No speech"):
        score(samples, "We call it bear")


def test_a_users_sentence_grader_gives_its_own_scale(measured, learners, good, tmp_path):
    table = measured.utterances
    band = pd.Series(np.where(table["accuracy"] > 7, "pass", "fail"), name="band")
    features = table[["f_gop_average", "f_fluency_pause_share"]]
    scoremodels.fit(features, band, model="linear", rule="round", scale="fail,pass").save(
        tmp_path / "band.json"
    )
    grader = scoremodels.load(tmp_path / "band.json")
    row = int((table["text_match"] == "yes").idxmax())
    result = score(learners["audio"].iloc[row], learners["text"].iloc[row], grader=tmp_path / "band.json")
    assert result.scores["band"].value == pytest.approx(grader.predict_raw(features)[row])
    assert result.scores["band"].level == grader.predict(features)[row]
    assert score(*good, grader=grader).scores["band"].level == "pass"
    assert (
        score(good[0], "Purple elephants juggle frozen cabbages", grader=grader).scores["band"].level
        == "fail"
    )


def test_a_users_word_grader_scores_words_and_keeps_to_its_back_end(measured, good, monkeypatch):
    words = measured.words[measured.words["status"] == "ok"]
    length = words["f_word_phones"].rename("accuracy")
    grader = scoremodels.fit(words[["f_word_phones", "f_gop_average"]], length, model="linear", rule="round")
    result = score(*good, grader=grader)
    expected = words[words["word"] == result.words[0].word]["f_word_phones"]
    assert result.words[0].scores["accuracy"].level in set(expected)
    assert result.words[0].scores["accuracy"].low is None
    other = words[["f_word_phones"]].assign(f_other=words["f_gop_average"])
    with pytest.raises(InputError, match="lacks: f_other"):
        score(*good, grader=scoremodels.fit(other, length, model="linear", rule="round"))
    monkeypatch.setattr(type(grader), "backend", "hmm-1")
    with pytest.raises(InputError, match="fitted on features from the back end hmm-1"):
        score(*good, grader=grader)


def test_a_manifest_is_not_replaced_by_its_scores(command, tmp_path):
    (manifest := tmp_path / "utterances.csv").write_text(text := "id,audio,text\na,a.wav,hello\n")
    status, said = command("score", manifest, "--out", tmp_path)
    assert (status, manifest.read_text()) == (2, text)
    assert "replace" in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["class.csv"], "Give --out DIR"),
        (["a.wav", "--out", "x"], "--out is for a manifest"),
        (["none.wav", "--backend", "sphinx"], "There is no file"),
        (["."], "is a folder"),
    ],
)
def test_misuse_is_named(arguments, message, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, said = command("score", *arguments)
    assert status == 2
    assert message in said
    assert list(tmp_path.iterdir()) == []


def test_the_base_install_scores_without_torch(speak, tmp_path):
    soundfile.write(tmp_path / "a.wav", speak("we call it bear"), 16000)
    code = (
        "import sys; sys.modules['transformers'] = None; from scoremodels.cli import app; "
        "app(standalone_mode=False); assert 'torch' not in sys.modules"
    )
    arguments = [
        sys.executable,
        "-c",
        code,
        "score",
        tmp_path / "a.wav",
        "--text",
        "We call it bear",
        "--json",
    ]
    document = json.loads(subprocess.run(arguments, capture_output=True, check=True).stdout)
    assert document["backend"].startswith("sphinx")
    assert [word["word"] for word in document["words"]] == ["WE", "CALL", "IT", "BEAR"]


def test_the_shipped_graders_are_small_and_hold_only_arrays(sphinx):
    assert isinstance(shipped_grader(sphinx.name), SpeechGrader)
    assert shipped_grader("hmm-1") is None
    assert sum(path.stat().st_size for path in GRADERS.iterdir()) < 10e6
    for path in GRADERS.iterdir():
        with np.load(path, allow_pickle=False) as file:
            assert {file[name].dtype.kind for name in file} <= set("fiU")


def test_mostly_unknown_words_earn_no_sentence_score(good):
    result = score(good[0], "山蒂 奥耶 is 小强")
    assert result.scores == {}
    assert [word.status == "ok" for word in result.words] == [False, False, True, False]
    assert set(score(good[0], f"{good[1]} 小强").scores) == set(ASPECTS)


def test_an_empty_cell_is_no_text_and_turned_samples_are_named(good):
    assert score(good[0], float("nan")).text_source == "recognised"
    with pytest.raises(scoremodels.InputError, match="frames by channels"):
        score(np.ones((2, 16000)), "Good day", rate=16000)


@pytest.mark.parametrize("trick", ["", "looped", "reversed"])
def test_without_a_text_looped_and_reversed_speech_is_doubted(good, trick):
    speech = find_speech(good[0]).samples
    result = score(
        {"": speech, "looped": np.tile(speech[8000:20077], 3), "reversed": speech[::-1]}[trick], None
    )
    assert result.unusual == trick
    assert not trick or (not result.text_match and values(result).max() <= 2)


def test_a_phone_that_was_not_judged_is_neither_right_nor_wrong(speak):
    result = score(speak("we call it bear today"), "We never call it bayre today")
    verdicts = {word.word: {phone.mispronounced for phone in word.phones} for word in result.words}
    assert verdicts["NEVER"] == verdicts["BAYRE"] == {None}
    assert None not in verdicts["CALL"]
