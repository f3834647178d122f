"""The recording rather than the speaker: level, clipping and noise."""

import numpy as np

from scorefeatures.acoustic.narrowband import NARROW_HERTZ, is_narrowband
from scorefeatures.audio import RATE, Speech, frame_levels, noise_level, speech_level
from scorefeatures.compiled import compiled
from scorefeatures.interference import magnitudes

NOISE_WARNING = "Background noise is loud and may lower the scores. Record again in a quieter place."
# Speech less far above the noise than this gets the warning. Set on speechocean762's training speakers.
_CLEAR_DB = 18.0
# In frames. In a shorter clip with fewer quiet ones, the quietest moments may be speech.
_SURE_TO_PAUSE, _SHORTEST_QUIET = 150, 30
# The bar for the dips of a spectrogram, in its own units. Pink noise at 10 dB just fails it.
_CLEAR_DIPS_DB = 2.5
# Noise harms the scores most from 1 to 4 kHz, where speech is weak. A hum or a rumble does little.
_TAPS = np.arange(-32, 33)
_BAND_PASS = ((np.sinc(_TAPS / 2) / 2 - np.sinc(_TAPS / 8) / 8) * np.blackman(len(_TAPS))).astype(np.float32)
_CACHED = 2048  # so many samples stay in the fastest cache


def audio_quality(samples: np.ndarray, speech: Speech) -> dict[str, float | str]:
    """What padding or a change of volume would move has no `f_`, so that no model uses it by default."""
    levels = speech.levels - 20 * np.log10(speech.gain)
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
        "audio_warning": NOISE_WARNING if is_noisy(speech) else "",
    }


def is_noisy(speech: Speech) -> bool:
    levels = frame_levels(_filtered(np.pad(speech.samples, len(_TAPS) // 2), _BAND_PASS))
    floor = noise_level(levels)
    if speech_level(levels) - floor >= _CLEAR_DB:
        return False
    if len(levels) >= _SURE_TO_PAUSE or np.count_nonzero(levels < floor + 3) >= _SHORTEST_QUIET:
        return True
    # Where there is no pause, as in a tightly cut word, noise shows by filling the dips between harmonics.
    spectra = magnitudes(speech.samples, 1)
    hertz = np.linspace(0, RATE / 2, spectra.shape[1])
    band = (hertz >= 1000) & (hertz < (NARROW_HERTZ if is_narrowband(speech.samples) else 7000))
    dips = 20 * np.log10(np.quantile(spectra[:, band], 0.1) + 1e-10)
    return bool(speech_level(speech.levels) - dips < _CLEAR_DIPS_DB)


@compiled(fastmath=True)
def _filtered(samples: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """As np.correlate, in a tenth of its time."""
    filtered = np.zeros(len(samples) - len(taps) + 1, np.float32)
    for start in range(0, len(filtered), _CACHED):
        block = filtered[start : start + _CACHED]
        for shift, tap in enumerate(taps):
            shifted = samples[start + shift :]
            for i in range(len(block)):
                block[i] += tap * shifted[i]
    return filtered
