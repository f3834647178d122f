"""What one request may ask for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 64_000_000  # five minutes of 48 kHz stereo WAV
    upload_seconds: float = 120
    audio_seconds: float = 300
    text_characters: int = 10_000
    rows: int = 10_000
    rows_bytes: int = 16_000_000  # parsed JSON takes many times its size
    queue: int = 16  # requests being received, waiting or scored
