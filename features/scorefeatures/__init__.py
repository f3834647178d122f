"""Pronunciation, fluency and prosody features from recordings."""

from scorefeatures.audio import read_audio
from scorefeatures.backend import Backend
from scorefeatures.errors import SpeechError
from scorefeatures.extract import extract
from scorefeatures.lexicon import read_lexicon
from scorefeatures.loading import load_backend
from scorefeatures.rows import Rows, Tables

__all__ = [
    "Backend",
    "Rows",
    "SpeechError",
    "Tables",
    "extract",
    "load_backend",
    "read_audio",
    "read_lexicon",
]
