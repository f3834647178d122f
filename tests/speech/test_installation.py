"""The speech side on other machines: offline, short of memory, read-only, or without a wheel."""

import socket
import sys
import tomllib
from importlib.metadata import PackageNotFoundError
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest
import soundfile

from scorefeatures import SpeechError, read_audio
from scorefeatures.compiled import compiled
from scorefeatures.neural import backend
from scorefeatures.neural.backend import load_recogniser
from scorefeatures.neural.memory import workers_that_fit
from scorefeatures.training.backends import NativeCorpus

TINY = "openai/whisper-tiny"


def test_a_loop_compiles_with_nowhere_to_keep_it():
    names = {}
    exec("def double(x): return 2 * x", names)  # numba finds no folder for a function without a file
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(names["double"], cache=True)
    assert compiled(names["double"])(4) == 8


def test_without_hmmlearn_training_says_what_to_do(monkeypatch, tmp_path):
    soundfile.write(tmp_path / "a.wav", [0.0] * 8000, 8000)
    monkeypatch.setitem(sys.modules, "hmmlearn", None)
    with pytest.raises(SpeechError, match="pip install hmmlearn"):
        NativeCorpus([tmp_path / "a.wav"], ["hello"]).train()


def test_a_cached_model_loads_without_the_network(monkeypatch):
    pytest.importorskip("transformers")
    fingerprint, attempts = load_recogniser(TINY).fingerprint, []

    def refuse(*arguments, **options):
        attempts.append(arguments)
        raise OSError("offline")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "send", refuse)
    monkeypatch.setattr("huggingface_hub.model_info", refuse)
    assert (load_recogniser.__wrapped__(TINY).fingerprint, attempts) == (fingerprint, [])
    with pytest.raises(SpeechError, match=r"Cannot load the model some/other \(offline\)"):
        load_recogniser("some/other")


@pytest.mark.parametrize(("gigabytes", "workers"), [(1, 1), (8, 3), (500, 16)])
def test_default_workers_fit_in_memory(monkeypatch, gigabytes, workers):
    torch, psutil = pytest.importorskip("torch"), pytest.importorskip("psutil")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)  # a GPU counts only when asked for
    monkeypatch.setattr("scorefeatures.neural.memory._CONTAINER_LIMITS", ())
    monkeypatch.setattr(psutil.Process, "memory_info", lambda self: SimpleNamespace(rss=2 << 30))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=gigabytes << 30))
    assert workers_that_fit(16) == workers


@pytest.mark.parametrize("changed", [{}, {"psutil": None}, {"transformers": "4.57.1"}])
def test_the_neural_back_end_is_the_default_only_with_all_of_its_extra(monkeypatch, changed):
    extras = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    floors = dict(line.split(">=") for line in extras["optional-dependencies"]["neural"])

    def version(name):
        if found := (floors | changed)[name]:
            return found
        raise PackageNotFoundError(name)

    monkeypatch.setattr(backend, "version", version)
    monkeypatch.setattr(backend, "find_spec", bool)
    assert floors.keys() == backend.EXTRA.keys()
    assert backend.is_installed() == (not changed)


def test_without_av_the_message_says_what_to_do(monkeypatch):
    monkeypatch.setattr("scorefeatures.decoding.av", None)
    with pytest.raises(SpeechError, match="pip install av"):
        read_audio(b"RIFF")
