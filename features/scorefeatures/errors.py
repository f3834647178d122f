"""The one exception for bad input."""


class SpeechError(ValueError):
    """A recording, text or file that cannot be used. The message names the cause and the remedy."""
