"""Speech made on the spot by espeak-ng, so that these tests need no corpus."""

import shutil
import subprocess
import sys
from functools import cache

import pytest

from scorefeatures import load_backend, read_audio
from scoremodels.cli import main


@pytest.fixture(scope="session")
def speak(tmp_path_factory):
    """A function from a text to the 16 kHz samples of a synthetic voice saying it."""
    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng")
    path = tmp_path_factory.mktemp("voice") / "said.wav"

    @cache
    def said(text, voice="en-us", speed=150):
        subprocess.run(["espeak-ng", "-v", voice, "-s", str(speed), "-w", path, text], check=True)
        samples = 0.5 * read_audio(path)
        samples.flags.writeable = False
        return samples

    return said


@pytest.fixture(scope="session")
def sphinx():
    return load_backend()


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `scoremodels`, giving its exit status and all that it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["scoremodels", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run
