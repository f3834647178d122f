"""The neural back end, with real pretrained models."""

import itertools
import shutil
from difflib import SequenceMatcher

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from scorefeatures import SpeechError, load_backend, read_audio
from scorefeatures.corpora.speechocean762 import read_speechocean762
from scorefeatures.neural import HOP
from scorefeatures.neural.encoders import WINDOW, windows
from scorefeatures.neural.letters import spelling_gap
from scorefeatures.scores.pronunciation import PAPER_SCORES
from scoremodels import InputError, score_speech
from scoremodels.speech.sentence_grader import network_scores

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TINY = "openai/whisper-tiny"
TEXT = "the children played in the garden after school"


@pytest.fixture(scope="module")
def tiny():
    return load_backend("neural", [TINY])


@pytest.fixture(scope="module")
def native(shared):
    rows = pd.read_csv(shared / "native" / "manifest.csv").groupby("speaker").tail(1)  # no head heard these
    return [(read_audio(shared / "native" / row.audio), row.text) for row in rows[:3].itertuples()]


def test_extract_writes_wide_tables_and_resumes(speak, command, tmp_path, tiny):
    soundfile.write(tmp_path / "a.wav", speak(TEXT), 16000)
    (tmp_path / "m.csv").write_text(f"id,audio,text\n007,a.wav,{TEXT}\nlost,lost.wav,hello\n")
    arguments = (
        "extract",
        tmp_path / "m.csv",
        "--backend",
        "neural",
        "--model",
        TINY,
        "--out",
        tmp_path / "out",
    )
    assert command(*arguments, "--jobs", 1)[0] == 0
    assert "1 from an earlier run" in command(*arguments, "--jobs", 1)[1]
    words = pd.read_parquet(tmp_path / "out" / "words.parquet")
    assert words["id"].tolist() == [*(f"007.{i}" for i in range(8)), "lost.0"]
    assert set(words["backend"]) == {tiny.name}
    assert words.filter(like="f_nn_state")[:8].dropna(axis=1).shape == (8, 2 * 384)
    phones = pd.read_csv(tmp_path / "out" / "phones.csv")
    assert phones[[f"f_{kind}{name}" for name in PAPER_SCORES for kind in ("", "nn_")]].notna().all(axis=None)


def test_the_encoder_gives_the_states_of_transformers_own(tiny, native):
    from scorefeatures.neural.backend import load_recogniser

    samples = np.concatenate([each for each, _ in native])[: 30 * 16000]
    mel = transformers.WhisperFeatureExtractor.from_pretrained(TINY)(
        samples, sampling_rate=16000, return_tensors="pt"
    )
    with torch.inference_mode():
        encoder = transformers.WhisperModel.from_pretrained(TINY).encoder
        ours = encoder.layer_norm(torch.from_numpy(load_recogniser(TINY).encode(samples)[-1]).float())
        theirs = encoder(mel.input_features).last_hidden_state[0]
    assert torch.cosine_similarity(ours, theirs).min() > 0.9999


def test_a_wrong_word_has_the_lowest_posterior_in_any_window(tiny, native):
    samples, words = (
        np.concatenate([each for each, _ in native]),
        " ".join(text for _, text in native).split(),
    )
    assert len(windows(samples)) > 1
    position = max(range(len(words) - 15, len(words)), key=lambda i: len(words[i]))
    words[position] = "CHOCOLATE"
    scores = pd.DataFrame(tiny.measure(samples, " ".join(words)).words)
    assert scores["f_nn_asr_posterior"].median() > 0.8
    assert scores["f_nn_asr_posterior"][position] < 0.01
    assert scores["f_nn_hmmPost_average"][position] < 0.2 < 0.5 < scores["f_nn_hmmPost_average"].median()


def test_speech_without_a_text_is_recognised_and_not_repeated(tiny, native):
    samples, text = native[0]
    heard = tiny.measure(samples).utterance
    assert heard["text_source"] == "recognised"
    assert SequenceMatcher(None, heard["transcript"].split(), text.split()).ratio() > 0.8


def test_a_folder_is_the_same_back_end_and_a_damaged_one_is_named(tiny, tmp_path):
    from huggingface_hub import snapshot_download

    folder = shutil.copytree(
        snapshot_download(TINY, allow_patterns=["*.json", "*.txt", "*.safetensors"]), tmp_path / "a"
    )
    assert load_backend("neural", [str(folder)]).name == tiny.name
    damaged = folder.rename(tmp_path / "b")
    (damaged / "model.safetensors").unlink()
    (damaged / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(SpeechError, match="Cannot load the model"):
        load_backend("neural", [str(damaged)])


def test_no_shipped_grader_is_applied_to_another_model(tiny, speak):
    with pytest.raises(InputError, match="No grader ships"):
        score_speech(speak(TEXT), TEXT, rate=16000, models=[TINY])


def test_a_ctc_model_spells_the_words(speak):
    backend = load_backend("neural", ["facebook/wav2vec2-base-960h"])
    gaps = backend.measure(speak(TEXT), TEXT.replace("garden", "kitchen")).words["f_nn_asr_gap"]
    assert gaps.argmin() == 5
    assert "CHILDREN" in backend.recognise(speak(TEXT))


def test_the_default_grader_tells_good_from_poor_and_from_the_wrong_text(shared):
    recordings = read_speechocean762(shared / "speechocean762").recordings.query("split == 'test'")
    good, poor = (recordings[recordings["accuracy"] == level].iloc[0] for level in (10, 3))
    result = score_speech(good["audio"], good["text"])
    assert result.backend.startswith("neural")
    assert (
        result.scores["accuracy"].value
        > 7.5
        > 6
        > score_speech(poor["audio"], poor["text"]).scores["accuracy"].value
    )
    wrong = score_speech(good["audio"], poor["text"])
    assert not wrong.text_match
    assert max(score.value for score in wrong.scores.values()) < 4
    changed = score_speech(np.pad(read_audio(good["audio"]) / 10, 30000), good["text"], rate=16000)
    for name, score in result.scores.items():
        assert changed.scores[name].value == pytest.approx(score.value, abs=0.2)


def test_numpy_evaluates_the_network_that_torch_trains():
    from experiments.speech_graders.network import Network, Settings

    torch.manual_seed(0)
    network, counts = Network(4, 6, Settings()).eval().requires_grad_(False), torch.tensor([3, 1, 4])
    utterances, words = torch.randn(3, 4), torch.randn(8, 6)
    ours = network_scores(
        arrays_of(network), utterances.numpy(), words.numpy(), np.repeat(np.arange(3), counts)
    )
    for one, other in zip(ours, network(utterances, words, counts, torch.ones(6)), strict=True):
        np.testing.assert_allclose(one[0], other, atol=1e-5)


def arrays_of(network, prefix=""):
    return {prefix + name: values.numpy().T[None] for name, values in network.state_dict().items()}


def test_numpy_evaluates_the_networks_of_phones():
    from experiments.speech_graders.phone_network import PhoneNetwork, Settings
    from experiments.speech_graders.swap_network import SwapNetwork
    from scorefeatures.feedback.evidence import Evidence
    from scoremodels.speech.phone_grader import phone_opinions, standing_out

    torch.manual_seed(0)
    network = PhoneNetwork(4, 6, Settings()).eval().requires_grad_(False)
    phone, word = torch.tensor([3, 0, 38, 7, 3]), torch.tensor([0, 0, 1, 2, 2])
    measures, states = torch.randn(5, 4), torch.randn(5, 6)
    swaps = SwapNetwork(4, 8).requires_grad_(False)
    arrays = arrays_of(network, "phones.") | arrays_of(swaps, "swaps.") | {"swaps.usual": np.array([-1.0])}
    arrays |= {"measures.centre": 0, "states.centre": 0}
    evidence = Evidence(phone.numpy(), word.numpy(), None, measures.numpy(), states.numpy())
    ours = phone_opinions(arrays | {"measures.unit": 1, "states.unit": 1}, evidence)
    theirs = (
        network(phone, measures, states, word, 0 * word),
        standing_out(swaps(phone, measures).numpy(), -1),
    )
    np.testing.assert_allclose(np.column_stack(ours), np.column_stack(theirs), atol=1e-5)


def test_the_probes_are_linear_discriminants():
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    from experiments.speech_graders.probes import discriminants

    random, label, fold = np.random.default_rng(0), np.arange(600) % 3, np.arange(600) % 5
    values = random.normal(size=(600, 4)) + label[:, None] * [0.5, 0, -0.3, 0.2] - [0.5, 0, -0.3, 0.2]
    values[fold == 1] += 9  # which must not reach the probe that leaves this fold out
    ours = np.diff(discriminants(values, label, 3, fold)[1])
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(values[fold != 1], label[fold != 1])
    expected = np.diff(np.vstack([theirs.coef_.T, theirs.intercept_]))
    np.testing.assert_allclose(ours, expected, rtol=0.08, atol=0.01)  # ours are shrunk by a twentieth


def test_numpy_evaluates_the_listener():
    from experiments.speech_graders.listeners import ListenerNetwork, Shape
    from scorefeatures.feedback.listener import Listener

    torch.manual_seed(0)
    states = torch.randn(5, 6)
    network = ListenerNetwork(6, 9, Shape(8, (1, 2), 1, 0)).eval().requires_grad_(False)
    arrays = arrays_of(network) | {"centre": np.zeros(6), "unit": np.ones(6), "log_prior": np.zeros(9)}
    frames = Listener(("A", "B", "SIL"), np.ones((3, 3)), arrays | {"distances": np.array([1, 2])}).frames(
        states.numpy()
    )
    logits = network(states[None])[0]
    np.testing.assert_allclose(frames[::2], logits - logits.amax(1, keepdim=True), atol=1e-5)


@given(st.integers(1, 3 * WINDOW * HOP))
def test_windows_keep_every_sample(length):
    samples = np.random.default_rng(length).random(length, np.float32)
    pieces = windows(samples)
    np.testing.assert_array_equal(np.concatenate(pieces)[:length], samples)
    assert all(0 < len(piece) <= WINDOW * HOP and len(piece) % HOP == 0 for piece in pieces)


@given(st.lists(st.integers(1, 2), min_size=1, max_size=3), st.integers(0, 99))
def test_the_best_spelling_is_that_of_brute_force(spelt, seed):
    frames = -np.random.default_rng(seed).random((5, 3))
    paths = itertools.product(range(3), repeat=5)
    fitting = [path for path in paths if [k for k, _ in itertools.groupby(path) if k] == spelt]
    best = max(frames[np.arange(5), path].sum() for path in fitting)
    assert spelling_gap(frames, np.array(spelt), 0) == pytest.approx(best)


def test_no_words_are_heard_in_a_tone(tiny):
    time = np.arange(48_000) / 16_000
    tone = np.sin(2 * np.pi * (200 + 33 * time) * time) * (0.55 + 0.45 * np.sin(8 * np.pi * time)) / 2
    assert tiny.recognise(tone.astype(np.float32)) == ""
