"""The recording rather than the speaker: level, clipping and noise."""

import numpy as np

from scorefeatures.acoustic.narrowband import is_narrowband
from scorefeatures.audio import RATE, Speech, frame_levels, noise_level, speech_level


def audio_quality(samples: np.ndarray, speech: Speech) -> dict[str, float | str]:
    """What padding or a change of volume would move has no `f_`, so that no model uses it by default."""
    levels = frame_levels(speech.samples) - 20 * np.log10(speech.gain)
    peak = max(samples.max(), -samples.min())
    # Measured against the recording's own peak, so that clipping still shows after the level is turned down.
    flat = np.abs(samples) >= 0.99 * peak
    return {
        "audio_seconds": len(samples) / RATE,
        "audio_band": "narrow" if is_narrowband(speech.samples) else "wide",
        "audio_level": speech_level(levels),
        "audio_peak": float(20 * np.log10(peak)),
        "f_audio_clipping": np.count_nonzero(flat[1:] & flat[:-1]) / len(speech.samples),
        "audio_noise": noise_level(levels),
        "f_audio_snr": speech_level(levels) - noise_level(levels),
    }
