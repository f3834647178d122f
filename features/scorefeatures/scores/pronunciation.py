"""The nine phone scores of Chen and Jang (2015, section III), and a few that add to them."""

import numpy as np
from scipy.special import ndtr

from scorefeatures.acoustic import AcousticModel
from scorefeatures.acoustic.gaussians import log_sum_exp
from scorefeatures.acoustic.sphinx import SphinxModel
from scorefeatures.align import Alignment
from scorefeatures.compiled import compiled
from scorefeatures.scores.native import NativeStatistics

PAPER_SCORES = (
    "hmmLike", "hmmLPst", "hmmPost", "durDist", "segClass", "likeDist", "postDist", "lpstDist", "rkRatio"
)  # fmt: skip
_BLOCK = 96  # frames: a longer block would score many states on frames that do not need them
_SPARING_BLOCK = 256  # for a model that scores only the states needed


def phone_measures(alignment: Alignment, frames: np.ndarray, log_prior: np.ndarray) -> dict[str, np.ndarray]:
    """What can be said of each phone without native statistics other than the priors.

    `log_prior` is indexed by right-hand phone, then phone.
    """
    lengths = alignment.stop - alignment.start
    starts = np.cumsum(lengths) - lengths
    phones = np.arange(len(lengths))

    def mean(values: np.ndarray) -> np.ndarray:
        return (np.add.reduceat(values, starts, dtype=float).T / lengths).T

    def own_log_posterior(joint: np.ndarray) -> np.ndarray:
        return joint[np.arange(len(joint)), np.repeat(alignment.phone, lengths)] - log_sum_exp(joint, axis=1)

    likelihoods = alignment.competitors
    if likelihoods is None:
        (likelihoods,) = competitor_likelihoods(alignment.model, frames, alignment)
    log_posterior = own_log_posterior(likelihoods + np.repeat(log_prior[alignment.right], lengths, axis=0))
    by_model = mean(likelihoods)
    own = by_model[phones, alignment.phone]
    by_model[phones, alignment.phone] = -np.inf
    beaten_by = (by_model > own[:, None]).sum(axis=1)
    context_free = alignment.monophones[frames_within(alignment.start, alignment.stop)]
    # Reducing along a short last axis is slow.
    by_state = np.ascontiguousarray(context_free.transpose(2, 0, 1))
    return {
        "hmmLike": own,
        "hmmLPst": mean(log_posterior),
        "hmmPost": mean(np.exp(log_posterior)),
        "segClass": (beaten_by == 0).astype(float),
        "rho": beaten_by / (by_model.shape[1] - 1),
        "logDuration": np.log(lengths / lengths.mean()),  # seconds times phones per second
        "margin": own - by_model.max(axis=1),
        "gop": own - mean(context_free.max(axis=(1, 2))),
        "monoLPst": mean(own_log_posterior(log_sum_exp(by_state, axis=0))),
        "rival": by_model.argmax(axis=1),
    }


def phone_scores(alignment: Alignment, frames: np.ndarray, native: NativeStatistics) -> dict[str, np.ndarray]:
    """The nine scores of each phone, with the measures behind them."""
    scores = phone_measures(alignment, frames, native.log_prior)
    biphone = alignment.right, alignment.phone
    z = {name: (scores[name] - native.mean[name][biphone]) / native.sd[name][biphone] for name in native.mean}
    log_normal_scale = np.exp(scores["logDuration"]) * native.sd["logDuration"][biphone] * np.sqrt(2 * np.pi)
    return scores | {
        "durDist": np.exp(-(z["logDuration"] ** 2) / 2) / log_normal_scale,
        "likeDist": ndtr(z["hmmLike"]),
        "postDist": ndtr(z["hmmPost"]),
        "lpstDist": ndtr(z["hmmLPst"]),
        "rkRatio": rank_ratio_score(scores["rho"], native.rank_a[biphone], native.rank_b[biphone]),
        "gopZ": z["gop"],
        "marginZ": z["margin"],
        "durationZ": z["logDuration"],
    }


def rank_ratio_score(rho: np.ndarray, a: np.ndarray | float, b: np.ndarray | float) -> np.ndarray:
    return 100 / (1 + (rho / a) ** b)


def competitor_likelihoods(
    model: AcousticModel, frames: np.ndarray, *alignments: Alignment
) -> list[np.ndarray]:
    """log p(y_t | q) for the frames of each alignment's phones in turn, and every phone q but silence.

    Each q stands between the aligned phone's neighbours, and takes its own best path through the segment.
    Several alignments of one recording cost little more than one.
    """
    start, stop, *contexts = np.hstack([[a.start, a.stop, a.left, a.right, a.position] for a in alignments])
    chains = np.array([model.states(*each)[:-1] for each in zip(*contexts, strict=True)])
    owner = np.repeat(np.arange(len(alignments)), [len(each.phone) for each in alignments])
    spoken = np.unique(frames_within(start, stop))
    spans = np.searchsorted(spoken, np.column_stack([start, stop]))
    block_of = spans[:, 0] // (_SPARING_BLOCK if isinstance(model, SphinxModel) else _BLOCK)
    parts: list[list[np.ndarray]] = [[] for _ in alignments]
    for block in (np.flatnonzero(block_of == number) for number in np.unique(block_of)):
        first, last = spans[block].min(), spans[block].max()
        heard, within = frames[spoken[first:last]], spans[block] - first
        if isinstance(model, SphinxModel):
            likelihoods = model.chain_likelihoods(heard, chains[block], within, owner[block])
            columns = np.arange(likelihoods.shape[1]).reshape(-1, *chains[0].shape)[owner[block]]
        else:
            states, columns = np.unique(chains[block], return_inverse=True)
            likelihoods = model.log_likelihoods(heard, states)
        by_state = np.asfortranarray(likelihoods, np.float32).T
        for number, part in enumerate(parts):
            if (own := owner[block] == number).any():
                part.append(_along_best_paths(by_state, columns[own], within[own]))
    return [np.concatenate(part) for part in parts]


def frames_within(start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    lengths = stop - start
    return np.arange(lengths.sum()) + np.repeat(stop - np.cumsum(lengths), lengths)


@compiled
def _along_best_paths(likelihoods: np.ndarray, chains: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """From states by frames, and segments by phones by states, to the segments' frames by phones."""
    lengths = spans[:, 1] - spans[:, 0]
    _, phones, states = chains.shape
    along = np.empty((lengths.sum(), phones), np.float32)
    moved = np.zeros((lengths.max(), states), np.bool_)
    score = np.empty(states)
    done = 0
    for segment, length in enumerate(lengths):
        start = spans[segment, 0]
        for phone in range(phones):
            chain = chains[segment, phone]
            score[:] = -np.inf
            score[0] = likelihoods[chain[0], start]
            for t in range(1, length):
                for s in range(states - 1, 0, -1):
                    moved[t, s] = score[s - 1] > score[s]
                    score[s] = max(score[s - 1], score[s]) + likelihoods[chain[s], start + t]
                score[0] += likelihoods[chain[0], start + t]
            s = states - 1
            for t in range(length - 1, -1, -1):
                along[done + t, phone] = likelihoods[chain[s], start + t]
                s -= moved[t, s]
        done += length
    return along
