"""speechocean762's ratings beside a small set of features.

The published figures used a trial extractor's 21 features of sentences and 18 of words.
Each has a counterpart here, so that the experiments keep their size.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from experiments.features import DEFAULT_BACKEND, extracted

_PRONUNCIATION = (
    "f_hmmLike_average",
    "f_hmmLPst_average",
    "f_hmmPost_average",
    "f_margin_average",
    "f_gop_average",
    "f_gop_vowels",
    "f_gop_consonants",
    "f_gop_min",
    "f_rho_average",
    "f_rho_vowels",
    "f_rho_consonants",
    "f_durationZ_vowels",
    "f_durationZ_consonants",
)
_OF_UTTERANCES = (
    "f_completeness_prompt_words",
    "f_fluency_phones_per_second",
    "f_fluency_articulation_rate",
    "f_fluency_pause_share",
    "f_fluency_pause_longest",
    "f_fluency_pauses_per_word",
    "f_rhythm_phone_log_mean",
    "f_rhythm_phone_log_sd",
)
_OF_WORDS = (
    "f_word_phones",
    "f_word_seconds_per_phone",
    "f_utterance_gop_average",
    "f_utterance_rho_average",
    "f_utterance_fluency_phones_per_second",
)


def write_tables(data: Path, out: Path) -> None:
    utterances = [
        "id",
        "speaker",
        "split",
        "gender",
        "age_group",
        *_ratings("accuracy", "fluency", "prosodic"),
    ]
    words = ["id", "word", "speaker", "split", *_ratings("accuracy")]
    columns = {
        "utterances.csv": [*utterances, *_PRONUNCIATION, *_OF_UTTERANCES],
        "words.csv": [*words, *_PRONUNCIATION, *_OF_WORDS],
    }
    out.mkdir()
    with TemporaryDirectory(dir=out) as work:
        features = extracted(data, Path(work), DEFAULT_BACKEND)
        for name, kept in columns.items():
            # As text, to keep the ids' leading zeros.
            table = pd.read_csv(features / name, usecols=kept, dtype=str, keep_default_na=False)
            table[kept].to_csv(out / name, index=False)


def _ratings(*aspects: str) -> list[str]:
    return [aspect + rater for aspect in aspects for rater in ("", "_r1", "_r2", "_r3", "_r4", "_r5")]
