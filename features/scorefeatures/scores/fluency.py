"""Rates, pauses, runs and rhythm, all measured between the first word and the last."""

import numpy as np

from scorefeatures.align import Alignment

PAUSE_SECONDS = 0.15
LONG_PAUSE_SECONDS = 0.5


def gaps_before(alignment: Alignment) -> np.ndarray:
    """Seconds between each word and the last one spoken: 0 for the first, NaN for an omitted word."""
    start, stop = alignment.word_frames.T
    spoken = np.flatnonzero(stop > start)
    gaps = np.full(len(start), np.nan)
    gaps[spoken] = np.append(0, start[spoken[1:]] - stop[spoken[:-1]]) * alignment.model.frame_seconds
    return gaps.round(6)


def fluency(alignment: Alignment) -> dict[str, float]:
    gaps = gaps_before(alignment)
    spoken = ~np.isnan(gaps)
    gaps, words = gaps[spoken], int(spoken.sum())
    word_seconds = np.diff(alignment.word_frames)[spoken, 0] * alignment.model.frame_seconds
    span = word_seconds.sum() + gaps.sum()
    # An unknown word has time but no phones, so it counts in neither part of a rate of phones.
    phone_seconds = alignment.seconds.sum()
    pauses = gaps[gaps >= PAUSE_SECONDS]
    run = np.cumsum(gaps >= PAUSE_SECONDS)
    columns = {
        "seconds": span,
        "words_per_second": words / span,
        "phones_per_second": len(alignment.phone) / (phone_seconds + gaps.sum()),
        "syllables_per_second": alignment.vowel.sum() / (phone_seconds + gaps.sum()),
        "articulation_rate": len(alignment.phone) / phone_seconds,
        "pause_share": gaps.sum() / span,
        "pauses_per_word": len(pauses) / words,
        "pauses_per_second": len(pauses) / span,
        "long_pauses_per_word": (gaps >= LONG_PAUSE_SECONDS).sum() / words,
        "pause_mean": pauses.mean() if len(pauses) else 0.0,
        "pause_sd": pauses.std() if len(pauses) else 0.0,
        "pause_longest": gaps.max(),
        "gap_log_mean": np.log1p(gaps / 0.1).mean(),
        "run_words": words / (run[-1] + 1),
        "run_seconds": word_seconds.sum() / (run[-1] + 1),
        "run_longest_share": np.bincount(run).max() / words,
    }
    return {f"fluency_{name}": float(value) for name, value in columns.items()}


def rhythm(alignment: Alignment) -> dict[str, float]:
    """Vocalic and consonantal intervals: stretches of one kind of phone that no pause breaks."""
    vowel, seconds = alignment.vowel, alignment.seconds
    begins = np.append(True, (vowel[1:] != vowel[:-1]) | (alignment.start[1:] > alignment.stop[:-1]))
    intervals = np.add.reduceat(seconds, np.flatnonzero(begins))
    columns = {
        "vowel_share": seconds[vowel].sum() / seconds.sum(),
        "phone_log_mean": np.log(seconds).mean(),
        "phone_log_sd": np.log(seconds).std(),
        "phone_longest": seconds.max(),
    }
    for kind, lengths in (("vowel", intervals[vowel[begins]]), ("consonant", intervals[~vowel[begins]])):
        names = [f"{kind}_{name}" for name in ("mean", "sd", "varco", "npvi")]
        columns |= dict.fromkeys(names, np.nan)
        if len(lengths) > 1:
            npvi = 200 * (np.abs(np.diff(lengths)) / (lengths[1:] + lengths[:-1])).mean()
            values = lengths.mean(), lengths.std(), 100 * lengths.std() / lengths.mean(), npvi
            columns |= dict(zip(names, values, strict=True))
    return {f"rhythm_{name}": float(value) for name, value in columns.items()}


def word_timing(alignment: Alignment) -> dict[str, np.ndarray]:
    count = len(alignment.words)
    gaps = gaps_before(alignment)
    spoken = np.flatnonzero(~np.isnan(gaps))
    after = np.full(count, np.nan)
    after[spoken] = np.append(gaps[spoken[1:]], 0)
    phones = np.bincount(alignment.word, minlength=count).astype(float)
    seconds = np.diff(alignment.word_frames)[:, 0] * alignment.model.frame_seconds
    return {
        "word_phones": phones,
        "word_syllables": np.bincount(alignment.word, alignment.vowel, count),
        "word_position": (np.arange(count) + 0.5) / count,
        "word_seconds": seconds,
        "word_seconds_per_phone": seconds / np.where(phones > 0, phones, np.nan),
        "word_pause_before": gaps,
        "word_pause_after": after,
    }
