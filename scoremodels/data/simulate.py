"""A simulated speaking test with the shape of the one in Chen (2012).

A response's quality has a part that the speaker brings to every response and a part of its own, both in
delivery, which features measure, and in content, which they do not. Raters hear both, with noise.
Features are noisy, partly skewed views of delivery, so that no scorer is the true model.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from scoremodels.data.limits import check_size
from scoremodels.errors import InputError

MARKER = "simulated"  # the column that says so
SHARES = (0.0456, 0.3796, 0.4774, 0.0974)
_PROMPTS = 6
_LANGUAGES = {"Arabic": 0.14, "Chinese": 0.34, "Hindi": 0.12, "Korean": 0.18, "Spanish": 0.22}
# Delivery's correlation with quality, the reliability of a rater's impression before it becomes a level, and
# the power to which each trait's loading is raised.
_IN_THE_PAPER, _IN_OPERATION = (0.70, 0.755, 1), (0.995, 0.89, 0.2)
# In operation, this share of the speakers use a phone, which lowers their measures by so many SDs.
_PHONES, _PHONE_COSTS = 0.25, 0.45
_TRAIT_LOADINGS = np.array([0.85, 0.78, 0.55, 0.65, 0.0])  # on delivery
_FLUENCY, _PRONUNCIATION, _PROSODY, _LANGUAGE_USE, _RECORDING = range(5)

# name: trait, loading on it, shape, centre, spread
_FEATURES = {
    "words_per_second": (_FLUENCY, 0.93, "normal", 2.2, 0.42),
    "acoustic_likelihood": (_PRONUNCIATION, 0.90, "normal", -152.0, 6.0),
    "silence_mean_seconds": (_FLUENCY, -0.66, "skewed", 0.5, 0.45),
    "word_types": (_LANGUAGE_USE, 0.80, "count", 55.0, 0.25),
    "pitch_range_semitones": (_PROSODY, 0.45, "skewed", 7.0, 0.30),
    "phones_per_second": (_FLUENCY, 0.92, "normal", 8.1, 1.4),
    "recognizer_confidence": (_PRONUNCIATION, 0.72, "share", 1.0, 0.9),
    "long_pauses": (_FLUENCY, -0.60, "count", 4.0, 0.55),
    "stress_interval_seconds": (_PROSODY, -0.70, "skewed", 0.9, 0.35),
    "signal_to_noise_db": (_RECORDING, 0.80, "normal", 28.0, 6.0),
    "phone_log_posterior": (_PRONUNCIATION, 0.92, "normal", -2.9, 0.6),
    "words_per_run": (_FLUENCY, 0.74, "skewed", 5.0, 0.40),
    "language_model_score": (_LANGUAGE_USE, 0.55, "normal", -68.0, 8.0),
    "vowel_duration_shift": (_PRONUNCIATION, -0.52, "skewed", 0.04, 0.50),
    "filled_pauses": (_FLUENCY, -0.25, "count", 3.0, 0.75),
    "stressed_syllable_share": (_PROSODY, 0.62, "share", -0.8, 0.4),
    "rare_word_share": (_LANGUAGE_USE, 0.38, "share", -2.2, 0.6),
    "repetitions": (_FLUENCY, -0.18, "count", 2.0, 0.70),
    "pitch_mean_hz": (_PROSODY, 0.0, "skewed", 165.0, 0.25),
    "energy_db": (_RECORDING, 0.60, "normal", 62.0, 5.0),
}


def simulate(
    responses: int = 6000, features: int = 20, seed: int = 0, operational: bool = False
) -> pd.DataFrame:
    """Simulated responses, six a speaker, with two raters, an adjudicator, the final score and features.

    The test is shaped like that of Chen (2012), with scores from 1 to 4. The features measure only delivery,
    while the raters also hear content, so no model can be exactly right.

    Parameters
    ----------
    responses : int
        The number of rows.
    features : int
        The number of `f_*` columns. Those past the twentieth are weaker measures of the same things.
    seed : int
        The same seed gives the same table.
    operational : bool
        Make the features and raters as good as those of a test in real use, with one flaw: speech is
        measured too low where `device` is a phone. By default they are as weak as in Chen (2012).

    Examples
    --------
    >>> table = scoremodels.simulate(60, features=3)
    >>> len(table), table["speaker"].nunique()
    (60, 10)
    """
    if responses < 1 or features < 1:
        raise InputError("A simulated test needs at least one response and one feature.")
    check_size("The simulated table", responses, features)
    random = np.random.default_rng(seed)
    speaker, prompt = np.divmod(np.arange(responses), _PROMPTS)
    speakers = speaker[-1] + 1

    def draw(speaker_share: float) -> NDArray[np.float64]:
        lasting = random.standard_normal(speakers)[speaker]
        return _blend(lasting, np.sqrt(speaker_share), random.standard_normal(responses))

    measured, reliability, power = _IN_OPERATION if operational else _IN_THE_PAPER
    delivery = draw(0.75)
    quality = _blend(delivery, measured, draw(0.5))
    impressions = [_blend(quality, np.sqrt(reliability), draw(0.0)) for _ in range(3)]
    first, second, third = (
        1 + np.searchsorted(np.quantile(heard, np.cumsum(SHARES)[:-1]), heard) for heard in impressions
    )
    disputed = np.abs(first - second) > 1
    speaker_ids = "S" + pd.Series(speaker + 1).astype(str).str.zfill(len(str(speakers)))
    prompt_numbers = pd.Series(prompt + 1).astype(str)
    table = {
        "id": speaker_ids + "-" + prompt_numbers,
        "speaker": speaker_ids,
        "prompt": "P" + prompt_numbers,
        "gender": random.choice(["female", "male"], speakers)[speaker],
        "first_language": random.choice(list(_LANGUAGES), speakers, p=list(_LANGUAGES.values()))[speaker],
        "rater1": first,
        "rater2": second,
        "rater3": pd.Series(third, dtype="Int64").where(disputed),
        "score": np.where(disputed, third, first),
        MARKER: "yes",
    }
    traits = [_blend(delivery, loading, draw(0.6)) for loading in _TRAIT_LOADINGS**power]
    if operational:
        by_phone = (random.random(speakers) < _PHONES)[speaker]
        table["device"] = np.where(by_phone, "phone", "headset")
        traits = [trait - _PHONE_COSTS * by_phone for trait in traits]
    kinds = list(_FEATURES.items())
    for position in range(features):
        variant, kind = divmod(position, len(kinds))
        name, (trait, loading, shape, centre, spread) = kinds[kind]
        # Features past the first twenty are weaker measures of the same things.
        standard = _blend(traits[trait], loading / (1 + 0.5 * variant), draw(0.3))
        table[f"f_{name}_{variant + 1}" if variant else f"f_{name}"] = _shaped(
            standard, shape, centre, spread
        )
    return pd.DataFrame(table)


def _blend(signal: NDArray[np.float64], loading: float, noise: NDArray[np.float64]) -> NDArray[np.float64]:
    return loading * signal + np.sqrt(1 - loading**2) * noise


def _shaped(standard: NDArray[np.float64], shape: str, centre: float, spread: float) -> NDArray[np.float64]:
    if shape in {"skewed", "count"}:
        values = centre * np.exp(spread * standard)
        return np.floor(values) if shape == "count" else values.round(4)
    values = centre + spread * standard
    return (expit(values) if shape == "share" else values).round(4)
