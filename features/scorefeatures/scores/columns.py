"""Assemble the features of the utterance, its words and its phones."""

from collections.abc import Mapping

import numpy as np

from scorefeatures.align import Alignment
from scorefeatures.audio import Speech
from scorefeatures.levels import quantile
from scorefeatures.rows import Rows
from scorefeatures.scores.conversions import convert, extremes, group_mean, known_mean
from scorefeatures.scores.fluency import fluency, rhythm, word_timing
from scorefeatures.scores.native import NativeStatistics
from scorefeatures.scores.pronunciation import PAPER_SCORES, phone_scores
from scorefeatures.scores.prosody import prosody
from scorefeatures.scores.recognition import recognition

PHONE_SCORES = (*PAPER_SCORES, "rho", "margin", "gop", "monoLPst", "marginZ", "gopZ", "durationZ")
_EXTREMES = ("hmmLPst", "lpstDist", "margin", "gop", "gopZ", "durationZ")
_OF_NEIGHBOURS = ("hmmLPst_average", "rho_average", "gop_average", "word_seconds_per_phone")
_OF_UTTERANCE = (
    "hmmLPst_average", "lpstDist_average", "rho_average", "gop_average", "gop_vowels", "gop_sd",
    "gop_worst_word", "durDist_average", "recognition_agreement", "recognition_error",
    "fluency_phones_per_second", "fluency_articulation_rate", "fluency_pause_share", "completeness_words",
)  # fmt: skip
_RECOGNISABLE_RHO = 0.25


def pronunciation_features(alignment: Alignment, frames: np.ndarray, native: NativeStatistics) -> Rows:
    """Every phone score, and its conversions to words and to the utterance."""
    measured = phone_scores(alignment, frames, native)
    scores = {name: measured[name] for name in PHONE_SCORES}

    def pooled(group: np.ndarray, groups: int) -> dict[str, np.ndarray]:
        columns = convert(scores, alignment, group, groups)
        return columns | extremes({name: scores[name] for name in _EXTREMES}, group, groups)

    words = pooled(alignment.word, len(alignment.words))
    utterance = {name: float(value[0]) for name, value in pooled(np.zeros_like(alignment.word), 1).items()}
    for name in ("hmmLPst", "gop"):
        utterance[f"{name}_worst_word"] = float(np.nanmin(words[f"{name}_average"]))
        utterance[f"{name}_quartile"] = float(quantile(scores[name], 0.25))
    rival = np.array(alignment.model.phones)[measured["rival"]]
    return Rows(_named(utterance), _named(words), {"rival": rival} | _named(scores))


def all_features(speech: Speech, frames: np.ndarray, alignment: Alignment, native: NativeStatistics) -> Rows:
    """Pronunciation, fluency, prosody and recognition, and each word's context."""
    rows = pronunciation_features(alignment, frames, native)
    rows |= Rows(_named(fluency(alignment) | rhythm(alignment)), _named(word_timing(alignment)))
    for utterance, words in (prosody(speech, alignment), recognition(alignment)):
        rows |= Rows(_named(utterance), _named(words))
    rows |= Rows(_named(_completeness(alignment, rows.words["f_rho_average"])))
    return rows | Rows(words=_named(_context(rows, alignment)))


def _completeness(alignment: Alignment, rho: np.ndarray) -> dict[str, float]:
    known = np.array([bool(word.pronunciations) for word in alignment.words])
    shortest = alignment.stop - alignment.start == alignment.model.stay.shape[1]
    return {
        "completeness_words": float((rho[known] <= _RECOGNISABLE_RHO).mean()),
        "completeness_aligned": float((np.diff(alignment.word_frames) > 0).mean()),
        "completeness_squeezed": float(shortest.mean()),
        "completeness_prompt_words": float(len(known)),
    }


def _context(rows: Rows, alignment: Alignment) -> dict[str, np.ndarray]:
    count = len(alignment.words)
    shortest = alignment.stop - alignment.start == alignment.model.stay.shape[1]
    columns = {"completeness_squeezed": group_mean(shortest.astype(float), alignment.word, count)}
    for name in _OF_NEIGHBOURS:
        values = rows.words[f"f_{name}"]
        # Where there is no neighbour, the mean word stands in.
        padded = np.nan_to_num(np.concatenate([[np.nan], values, [np.nan]]), nan=known_mean(values))
        columns |= {f"previous_{name}": padded[:-2], f"next_{name}": padded[2:]}
    return columns | {
        f"utterance_{name}": np.full(count, rows.utterance[f"f_{name}"]) for name in _OF_UTTERANCE
    }


def _named(columns: Mapping[str, object]) -> dict:
    return {f"f_{name}": values for name, values in columns.items()}
