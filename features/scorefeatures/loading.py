"""Find a back end by its name."""

from collections.abc import Sequence
from pathlib import Path

from scorefeatures.backend import Backend
from scorefeatures.backend_files import read_backend, sphinx_backend
from scorefeatures.errors import SpeechError


def load_backend(name: str | Path = "sphinx", models: Sequence[str] = ()) -> Backend:
    """Load what measures recordings: an acoustic model with its statistics and its dictionary.

    Parameters
    ----------
    name : str or path, default "sphinx"
        `sphinx`, `neural`, or a trained back end's file.
    models : list of str, optional
        For `neural`, other pretrained models than the default: Hugging Face names or folders.

    Examples
    --------
    >>> scorefeatures.load_backend().name
    'sphinx-1'
    """
    if name == "neural":
        from scorefeatures.neural.backend import neural_backend

        return neural_backend(models)
    if models:
        raise SpeechError("Only the neural back end takes pretrained models. Choose that back end.")
    return sphinx_backend() if name == "sphinx" else read_backend(name)
