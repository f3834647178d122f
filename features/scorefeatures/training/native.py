"""Align a native corpus and summarise how its phones score."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from scorefeatures.acoustic import AcousticModel
from scorefeatures.align import align
from scorefeatures.errors import SpeechError
from scorefeatures.lexicon import Word
from scorefeatures.scores.native import NativeStatistics, biphone_priors, native_statistics
from scorefeatures.scores.pronunciation import phone_measures


def measure_native(
    model: AcousticModel, prompts: Sequence[Sequence[Word]], recordings: Iterable[np.ndarray]
) -> NativeStatistics:
    """`recordings` yields each prompt's `model.frames`. One that cannot be aligned is passed over."""
    log_prior = biphone_priors(model.phones, prompts)
    rows = []
    for words, frames in zip(prompts, recordings, strict=True):
        with suppress(SpeechError):
            alignment = align(model, frames, words, native=True)
            measures = phone_measures(alignment, frames, log_prior)
            rows.append(pd.DataFrame(measures | {"phone": alignment.phone, "right": alignment.right}))
    if sum(map(len, rows)) < 2:
        raise SpeechError("No recording could be aligned with its text. Check the manifest and the lexicon.")
    return native_statistics(pd.concat(rows, ignore_index=True), log_prior)
