"""Train on a made-up language whose phones are chords, so that the true boundaries are known."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from scorefeatures import SpeechError, load_backend
from scorefeatures.scores.pronunciation import PAPER_SCORES

CHORDS = {"a": (700, 1200), "i": (300, 2400), "s": (4500, 6000), "m": (250, 900)}
WORDS = ("SAMI", "MA", "SIMA")
FIXTURE = Path(__file__).with_name("backend-v1.json")


def say(words, random):
    """Samples, and the second at which each phone starts."""
    parts = [np.zeros(3200)]
    for phone in "".join(words).lower():
        time = np.arange(160 * random.integers(8, 16)) / 16_000
        parts.append(sum(0.1 * np.sin(2 * np.pi * hertz * time) for hertz in CHORDS[phone]))
    samples = np.concatenate([*parts, np.zeros(3200)])
    return samples + random.normal(0, 0.002, len(samples)), np.cumsum([*map(len, parts)])[:-1] / 16_000


def write_corpus(recordings):
    random, rows = np.random.default_rng(0), []
    for number in range(recordings):
        words = random.permutation(WORDS)
        soundfile.write(f"{number}.wav", say(words, random)[0], 16_000)
        rows.append({"id": number, "text": " ".join(words), "split": "train" if number % 4 else "test"})
    pd.DataFrame(rows).to_csv("manifest.csv", index=False)
    Path("lexicon").write_text("".join(f"{word} {' '.join(word.lower())}\n" for word in WORDS))


@pytest.mark.parametrize(("kind", "recordings"), [("biphone", 26), ("monophone", 6)])
def test_a_trained_model_aligns_and_scores_another_language(command, tmp_path, monkeypatch, kind, recordings):
    monkeypatch.chdir(tmp_path)
    write_corpus(recordings)
    assert (
        command("train-backend", "manifest.csv", "--lexicon", "lexicon", "--kind", kind, "--out", "m")[0] == 0
    )
    backend = load_backend("m")
    assert backend.model.phones == ("a", "i", "m", "s", "SIL")
    # Before a, m is common enough for a model of its own, and i never occurs.
    assert (backend.model.biphones[0, 2] != 2, backend.model.biphones[0, 1]) == (kind == "biphone", 1)
    samples, starts = say(["MA", "SAMI", "SIMA"], np.random.default_rng(9))
    right, wrong = backend.measure(samples, "ma sami sima"), backend.measure(samples, "ma sima sami")
    assert np.median(np.abs(right.phones["start"] - starts)) <= 0.03
    assert right.utterance["f_segClass_average"] == 1 > wrong.utterance["f_segClass_average"]
    assert (right.utterance["text_match"], wrong.utterance["text_match"]) == ("yes", "no")
    with pytest.raises(SpeechError, match="no recogniser"):
        backend.measure(samples)


# durDist knows only how long a phone lasted, so a wrong phone need not lower it.
@pytest.mark.parametrize("score", [score for score in PAPER_SCORES if score != "durDist"])
def test_score_falls_when_the_prompt_has_a_wrong_phone(score):
    backend, (samples, _) = load_backend(FIXTURE), say(["SAMI"], np.random.default_rng(3))
    right = backend.measure(samples, "sami")
    wrong = backend.measure(samples, "sami", lexicon={"SAMI": (("s", "i", "m", "i"),)})
    assert wrong.phones[f"f_{score}"][1] < right.phones[f"f_{score}"][1]


def test_version_1_still_loads():
    samples, starts = say(["SAMI"], np.random.default_rng(9))
    rows = load_backend(FIXTURE).measure(samples, "sami")
    assert rows.utterance["backend"].startswith("hmm-")
    assert np.median(np.abs(rows.phones["start"] - starts)) <= 0.03


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: stored.update(version=2), "newer release"),
        (lambda stored: stored["model"]["means"].pop(), "damaged"),
        (lambda stored: stored["model"].update(kind="os.system"), "damaged"),
        (lambda stored: stored["native"].update(rank_a=[[0] * 4] * 5), "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused(tmp_path, change, message):
    change(stored := json.loads(FIXTURE.read_text()))
    (tmp_path / "model").write_text(json.dumps(stored))
    with pytest.raises(SpeechError, match=message):
        load_backend(tmp_path / "model")


def test_rank_curves_are_fitted_on_training_rows_only(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_corpus(24)
    manifest = pd.read_csv("manifest.csv")
    manifest.loc[::3, "text"] = "MA SAMI SIMA"
    manifest.to_csv("manifest.csv", index=False)
    command("extract", "manifest.csv", "--backend", FIXTURE, "--out", "out", "--jobs", 1)
    words, fitted = pd.read_csv("out/words.csv", dtype={"id": str}).copy(), []
    for on_test in (0, 99):
        human = (10 * words["f_segClass_average"]).where(words["split"] == "train", on_test)
        words.assign(human=human).to_csv("out/words.csv", index=False)
        options = "out", "--score", "human", "--split", "split", "--out", "fitted"
        assert "from 54 training words" in command("fit-ranks", *options, "--backend", FIXTURE)[1]
        fitted.append(load_backend("fitted").native.rank_a)
    assert (fitted[0] == fitted[1]).all()
    assert (fitted[0] != load_backend(FIXTURE).native.rank_a).any()
    assert "not sphinx-1" in command("fit-ranks", *options)[1]
