"""Train the 2015 paper's HMMs from transcribed native speech, needing no alignment to start from.

Monophones of one Gaussian are grown from an even split by aligning and re-estimating. hmmlearn then fits each
monophone's mixtures by Baum-Welch, and adapts a copy to each biphone that has enough examples.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from hmmlearn.hmm import GMMHMM

from scorefeatures.acoustic.hmm import STATES, HmmModel
from scorefeatures.align import align
from scorefeatures.errors import SpeechError
from scorefeatures.lexicon import Word, without_stress

MIN_BIPHONE_EXAMPLES = 25
_FLAT_PASSES, _MIXTURE_PASSES = 7, 2
PASSES = _FLAT_PASSES + _MIXTURE_PASSES + 1
_COMPONENTS = 8
_MAX_FRAMES = 12_000  # per HMM: hmmlearn's memory grows with them, and the fit no longer improves
_PRIOR_FRAMES = 10.0

Segments = dict[tuple[int, int], list[np.ndarray]]  # (right-hand phone, phone) to its examples' frames


class _Hmm(NamedTuple):
    stay: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray


class _Started(GMMHMM):
    def _init(self, X: np.ndarray, lengths: None = None) -> None:
        """hmmlearn would run k-means here, and warn about it, even when every parameter is given."""
        self.n_features = X.shape[1]


def _nothing(record: logging.LogRecord) -> bool:
    return False


def train_hmms(
    phones: tuple[str, ...],
    prompts: Sequence[Sequence[Word]],
    recordings: Sequence[np.ndarray],
    biphones: bool = True,
    advance: Callable[[int], object] = lambda count: None,
) -> HmmModel:
    """`phones` ends in silence, and `recordings` holds each prompt's cepstral frames."""
    sample = np.concatenate([frames[::10] for frames in recordings])
    flat = _Hmm(
        np.full(STATES, 0.6),
        np.ones((STATES, 1)),
        np.tile(sample.mean(axis=0), (STATES, 1, 1)),
        np.tile(sample.var(axis=0), (STATES, 1, 1)),
    )
    segments = _even_segments(phones, prompts, recordings)
    random = np.random.default_rng(0)
    for step in range(PASSES - 1):
        examples: list[list[np.ndarray]] = [[] for _ in phones]
        for (_, phone), found in sorted(segments.items()):
            examples[phone] += found
        if step < _FLAT_PASSES:
            hmms = [_from_thirds(found, flat) for found in examples]
        else:
            starts = [_split(hmm, random) for hmm in hmms] if step == _FLAT_PASSES else hmms
            hmms = [
                _baum_welch(found, start, 4, random) for found, start in zip(examples, starts, strict=True)
            ]
        table = np.tile(np.arange(len(phones)), (len(phones), 1))
        segments = _aligned_segments(_assemble(phones, table, hmms), prompts, recordings)
        advance(1)
    for (right, phone), found in sorted(segments.items()):
        if biphones and len(found) >= MIN_BIPHONE_EXAMPLES and phone != len(phones) - 1:
            table[right, phone] = len(hmms)
            hmms.append(_baum_welch(found, hmms[phone], 2, random))
    advance(1)
    return _assemble(phones, table, hmms)


def _assemble(phones: tuple[str, ...], table: np.ndarray, hmms: list[_Hmm]) -> HmmModel:
    stay, weights, means, variances = zip(*hmms, strict=True)
    return HmmModel(
        phones, table, np.array(stay[: len(phones)]), *map(np.concatenate, (weights, means, variances))
    )


def _even_segments(
    phones: tuple[str, ...], prompts: Sequence[Sequence[Word]], recordings: Sequence[np.ndarray]
) -> Segments:
    """Call the quietest frames silence, and share the rest equally among the phones."""
    index, silence = {phone: i for i, phone in enumerate(phones)}, len(phones) - 1
    segments = defaultdict(list)
    for words, frames in zip(prompts, recordings, strict=True):
        said = [index[without_stress(p)] for word in words for way in word.pronunciations[:1] for p in way]
        quiet = frames[:, 0] < np.quantile(frames[:, 0], 0.2)
        segments[silence, silence].append(frames[quiet])
        for phone, part in zip(said, np.array_split(frames[~quiet], len(said) or 1), strict=False):
            segments[silence, phone].append(part)
    return segments


def _aligned_segments(
    model: HmmModel, prompts: Sequence[Sequence[Word]], recordings: Sequence[np.ndarray]
) -> Segments:
    silence, segments = len(model.phones) - 1, defaultdict(list)
    for words, frames in zip(prompts, recordings, strict=True):
        with suppress(SpeechError):
            found = align(model, frames, words, verbatim=True, native=True)
            for right, phone, start, stop in zip(
                found.right, found.phone, found.start, found.stop, strict=True
            ):
                segments[right, phone].append(frames[start:stop])
            spoken = found.word_frames[np.diff(found.word_frames)[:, 0] > 0]
            pauses = np.split(frames, spoken.ravel())[::2]
            segments[silence, silence] += [pause for pause in pauses if len(pause) >= STATES]
    if not segments:
        raise SpeechError("No recording could be aligned with its text. Check the manifest and the lexicon.")
    return segments


def _from_thirds(examples: list[np.ndarray], flat: _Hmm) -> _Hmm:
    """One Gaussian for each third of the examples, drawn towards `flat` where they are few."""
    if not examples:
        return flat
    frames, lengths = np.concatenate(examples), np.array([len(example) for example in examples])
    within = np.arange(len(frames)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    member = np.eye(STATES)[((within + 0.5) * STATES / np.repeat(lengths, lengths)).astype(int)].T
    counts = member.sum(axis=1)[:, None] + _PRIOR_FRAMES
    means = (member @ frames + _PRIOR_FRAMES * flat.means[:, 0]) / counts
    squares = (member @ frames**2 + _PRIOR_FRAMES * (flat.variances + flat.means**2)[:, 0]) / counts
    stay = np.full(STATES, np.clip(1 - STATES * len(examples) / max(len(frames), 1), 0.1, 0.95))
    return _Hmm(stay, flat.weights, means[:, None], (squares - means**2)[:, None])


def _split(hmm: _Hmm, random: np.random.Generator) -> _Hmm:
    variances = np.repeat(hmm.variances, _COMPONENTS, axis=1)
    means = hmm.means + 0.3 * np.sqrt(variances) * random.standard_normal(variances.shape)
    return _Hmm(hmm.stay, np.full((STATES, _COMPONENTS), 1 / _COMPONENTS), means, variances)


def _baum_welch(
    examples: list[np.ndarray], start: _Hmm, iterations: int, random: np.random.Generator
) -> _Hmm:
    """Re-estimate an HMM, with `start` as the prior.

    hmmlearn cannot make a sequence end in the last state, and is slow on many short ones. So the examples are
    joined into one, each followed by a marker frame that only an extra state, after the last, can emit.
    """
    if not examples:
        return start
    marker = np.full((1, start.means.shape[2]), 1e4)
    order = random.permutation(len(examples))
    enough = 1 + np.searchsorted(np.cumsum([len(examples[i]) for i in order]), _MAX_FRAMES)
    frames = np.concatenate([part for i in order[:enough] for part in (examples[i], marker)])
    stay = np.append(start.stay, 0)
    weights, means, variances = (np.concatenate([values, values[:1]]) for values in start[1:])
    means[-1] = marker
    hmm = _Started(
        STATES + 1,
        _COMPONENTS,
        weights_prior=1 + _PRIOR_FRAMES * weights + 0.1,
        means_prior=means,
        means_weight=_PRIOR_FRAMES,
        covars_prior=np.full_like(variances, (_PRIOR_FRAMES - 3) / 2),
        covars_weight=_PRIOR_FRAMES * variances / 2,
        n_iter=iterations,
        params="tmcw",
        init_params="",
    )
    hmm.startprob_, hmm.transmat_ = (
        np.eye(STATES + 1)[0],
        np.diag(stay) + np.roll(np.diag(1 - stay), 1, axis=1),
    )
    hmm.weights_, hmm.means_, hmm.covars_ = weights, means.copy(), variances
    # hmmlearn would warn that the likelihood fell, as a prior allows, or that a lone marker was never left.
    log = logging.getLogger("hmmlearn.base")
    log.addFilter(_nothing)
    try:
        hmm.fit(frames)
    finally:
        log.removeFilter(_nothing)
    return _Hmm(
        np.diag(hmm.transmat_)[:-1].clip(0.1, 0.95), hmm.weights_[:-1], hmm.means_[:-1], hmm.covars_[:-1]
    )
