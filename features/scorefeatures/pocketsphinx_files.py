"""What is taken from the pocketsphinx package, which cannot be installed everywhere."""

import sys
import zlib
from pathlib import Path
from types import ModuleType

from scorefeatures.errors import SpeechError

# `sphinx-1` means the dictionary of pocketsphinx 5.1. That of 5.0.4 is brought level with it by these lines.
CHANGES_FILE = Path(__file__).parent / "data" / "dictionary-changes.txt"
_CHECKSUM_5_1, _CHECKSUM_5_0_4 = 0x700F562E, 0xFB21C6CC


def package() -> ModuleType:
    try:
        import pocketsphinx
    except ImportError:
        python = ".".join(map(str, sys.version_info[:2]))
        raise SpeechError(
            f"Measuring speech needs pocketsphinx, which is not installed in this Python ({python}). "
            "It comes ready-built for Python 3.11 and 3.13: install scoremodels there. "
            "Or, with a C compiler, run: pip install pocketsphinx==5.1.1"
        ) from None
    return pocketsphinx


def model_file(name: str) -> Path:
    return Path(package().get_model_path(f"en-us/{name}"))


def dictionary_text() -> str:
    """Lines of an entry and its phones, the same whichever release of pocketsphinx is installed."""
    text = model_file("cmudict-en-us.dict").read_text("utf-8")
    checksum = zlib.crc32(text.encode())
    if checksum == _CHECKSUM_5_1:
        return text
    if checksum != _CHECKSUM_5_0_4:
        raise SpeechError(
            "This pocketsphinx has another dictionary, which would change the features. "
            'Run: pip install "pocketsphinx>=5.0.4,<=5.1.1"'
        )
    changes = CHANGES_FILE.read_text("utf-8").splitlines()
    dropped, added = ({line[1:] for line in changes if line[0] == sign} for sign in "-+")
    return "\n".join(sorted(set(text.splitlines()) - dropped | added)) + "\n"
