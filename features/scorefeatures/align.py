"""Forced alignment: the likeliest path through a prompt's network, by Viterbi search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from scorefeatures.acoustic import AcousticModel
from scorefeatures.compiled import compiled
from scorefeatures.errors import SpeechError
from scorefeatures.lexicon import Word, is_vowel
from scorefeatures.network import ANY_SPEECH, Network, build_network
from scorefeatures.outline import outline

SENTENCE_WORDS = 30  # a text up to this long is aligned whole; in a longer one, words may be left out
_BLOCK = 320
_REACH = 40  # words on either side of a passage's outline that are searched
_BESIDE_SKIP = 10  # words at either end of a long skip that may have been read after all


class Costs(NamedTuple):
    """Log-likelihood given up, against the best of all speech states where it is per frame."""

    unknown_word: float  # per frame: more than the speaker's known words cost, or it would swallow them
    extra_speech: float  # per frame of a pause that holds speech
    omitted_phone: float


_NATIVE = Costs(2.0, 7.0, 12.0)
_SENTENCE = Costs(4.5, 7.0, 12.0)
# Where words may be left out, a badly said one must not pass for an omission beside some other speech.
_PASSAGE = Costs(4.5, 10.0, 25.0)


@dataclass(frozen=True)
class Alignment:
    """The phones of a prompt in time. The arrays have one entry per phone, up to `stop`."""

    model: AcousticModel
    words: Sequence[Word]
    word: np.ndarray  # the index of the phone's word
    phone: np.ndarray  # this and its two neighbours index model.phones
    left: np.ndarray
    right: np.ndarray
    position: np.ndarray
    stress: np.ndarray
    start: np.ndarray  # frames
    stop: np.ndarray
    word_frames: np.ndarray  # words by (start, stop); an omitted word has no length
    monophones: np.ndarray  # frames by phones by states: context-free log-likelihoods
    competitors: np.ndarray | None = None  # its `competitor_likelihoods`, if they are known already

    @property
    def seconds(self) -> np.ndarray:
        return (self.stop - self.start) * self.model.frame_seconds

    @cached_property
    def vowel(self) -> np.ndarray:
        return np.array([is_vowel(phone) for phone in self.model.phones])[self.phone]


def align(
    model: AcousticModel,
    frames: np.ndarray,
    words: Sequence[Word],
    verbatim: bool = False,
    native: bool = False,
    context_free: np.ndarray | None = None,
) -> Alignment:
    """Find when each phone of `words` is said in `frames`, which come from `model.frames`.

    `verbatim` says that no word was left out, however long the text, and `native` that no learner speaks.
    `context_free` saves time for a caller that already has what will be the alignment's `monophones`.
    """
    length = model.stay.shape[1]
    fewest_frames = length * sum(min(map(len, word.pronunciations), default=3) for word in words)
    omissions = (len(words) > SENTENCE_WORDS and not verbatim) or fewest_frames > len(frames)
    costs = _NATIVE if native else _PASSAGE if len(words) > SENTENCE_WORDS else _SENTENCE
    if omissions:
        network_of = partial(build_network, model, omitted_phone_cost=costs.omitted_phone)
        return alignment_of(model, words, *search(model, frames, words, network_of, costs))
    network = build_network(model, words, None)
    return alignment_of(model, words, network, *best_path(model, frames, network, costs, None, context_free))


def alignment_of(
    model: AcousticModel, words: Sequence[Word], network: Network, path: np.ndarray, monophones: np.ndarray
) -> Alignment:
    """Read the phones and their times off the node of each frame."""
    length = model.stay.shape[1]
    visited = path // length
    start = np.flatnonzero(np.diff(visited, prepend=-1))
    stop = np.append(start[1:], len(path))
    units = np.array([network.units[unit] for unit in visited[start]])
    word, phone = units[:, 0], units[:, 1]
    spoken = phone != len(model.phones) - 1
    # A path that ends early may end inside a phone.
    spoken &= stop - start >= length
    word_frames = np.zeros((len(words), 2), int)
    word_frames[word[spoken][::-1], 0] = start[spoken][::-1]
    word_frames[word[spoken], 1] = stop[spoken]
    kept = spoken & (phone != ANY_SPEECH)
    if not kept.any():
        raise SpeechError("None of the text was heard in the recording. Check that they belong together.")
    word, phone, left, right, position, stress = units[kept].T
    return Alignment(
        model,
        words,
        word,
        phone,
        left,
        right,
        position,
        stress,
        start[kept],
        stop[kept],
        word_frames,
        monophones,
    )


def search(
    model: AcousticModel,
    frames: np.ndarray,
    words: Sequence[Word],
    network_of: Callable[[Sequence[Word]], Network],
    costs: Costs,
) -> tuple[Network, np.ndarray, np.ndarray]:
    """The words' network and its `best_path`, in time and memory that grow in proportion to a passage."""
    if len(words) <= _REACH:
        network = network_of(words)
        return network, *best_path(model, frames, network, costs)
    reached = outline(model, frames, words)
    # A network passes over one word a frame, so a skipped page would swallow the speech that follows it.
    kept = np.ones(len(words) + 1, bool)
    for before, after in pairwise(np.unique(reached).tolist()):
        if after - before > _REACH:
            kept[before + _BESIDE_SKIP : after - _BESIDE_SKIP] = False
    number = np.flatnonzero(kept)
    network = network_of([words[i] for i in number[:-1].tolist()])
    found = best_path(model, frames, network, costs, np.searchsorted(number, reached))
    units = [unit._replace(word=int(number[unit.word])) for unit in network.units]
    return replace(network, units=units), *found


def best_path(
    model: AcousticModel,
    frames: np.ndarray,
    network: Network,
    costs: Costs,
    reached: np.ndarray | None = None,
    context_free: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The node of each frame, and the monophones' log-likelihoods, which the search needs anyway.

    Given the word that each frame has roughly `reached`, only the nodes of the words near it are searched.
    """
    word_of_node = np.repeat([unit.word for unit in network.units], model.stay.shape[1])
    score = np.full(len(word_of_node), -np.inf)
    monophones = np.empty((len(frames), *model.monophones.shape), np.float32)
    unknown = model.monophones if context_free is None else model.monophones[:0]
    blocks, low, high = [], 0, len(score)
    for rows in np.array_split(np.arange(len(frames)), -(-len(frames) // _BLOCK)):
        if reached is not None:
            passed = low
            low, high = np.searchsorted(word_of_node, reached[rows[[0, -1]]] + [-_REACH, _REACH + 1])
            score[passed:low] = -np.inf
        # A node outside the band must have no score, or a path could begin or end where none was searched.
        if rows[0] == 0:
            score[low:high] = network.entry[low:high]
        wanted = network.states[low:high]
        states = np.union1d(wanted[wanted != ANY_SPEECH], unknown)
        likelihoods = np.ascontiguousarray(model.log_likelihoods(frames[rows], states), np.float32)
        monophones[rows] = (
            likelihoods[:, np.searchsorted(states, unknown)] if context_free is None else context_free[rows]
        )
        columns = np.where(wanted == ANY_SPEECH, ANY_SPEECH, np.searchsorted(states, wanted))
        any_speech = monophones[rows, :-1].max(axis=(1, 2))
        arcs = network.first_arc, network.source, network.log_probability
        taken = _advance(
            score, low, rows[0] == 0, likelihoods, columns, any_speech, costs, network.is_pause, *arcs
        )
        blocks.append((rows, low, taken))

    path = np.empty(len(frames), np.int64)
    node = low + int((score + network.exit)[low:high].argmax())
    for rows, low, taken in reversed(blocks):
        node = _trace(node, low, taken, network.first_arc, network.source, path[rows[0] : rows[-1] + 1])
    return path, monophones


@compiled
def _advance(
    score: np.ndarray,
    low: int,
    at_start: bool,
    likelihoods: np.ndarray,
    columns: np.ndarray,
    any_speech: np.ndarray,
    costs: Costs,
    is_pause: np.ndarray,
    first_arc: np.ndarray,
    source: np.ndarray,
    log_probability: np.ndarray,
) -> np.ndarray:
    """Carry `score` through a block of frames, and return the arc by which each node was reached."""
    taken = np.zeros((len(likelihoods), len(columns)), np.uint8)
    for t in range(len(likelihoods)):
        # Arcs only lead forwards, so going backwards lets the scores be replaced in place.
        for i in range(len(columns) - 1, -1, -1):
            node = low + i
            best = score[node]
            if t or not at_start:
                best = -np.inf
                for arc in range(first_arc[node], first_arc[node + 1]):
                    reached = score[source[arc]] + log_probability[arc]
                    if reached > best:
                        best = reached
                        taken[t, i] = arc - first_arc[node]
            if columns[i] == ANY_SPEECH:
                best += any_speech[t] - costs.unknown_word
            elif is_pause[node]:
                # A pause also takes in what is not in the text: a repeat, a filler, a cough.
                best += max(likelihoods[t, columns[i]], any_speech[t] - costs.extra_speech)
            else:
                best += likelihoods[t, columns[i]]
            score[node] = best
    return taken


@compiled
def _trace(
    node: int, low: int, taken: np.ndarray, first_arc: np.ndarray, source: np.ndarray, path: np.ndarray
) -> int:
    for t in range(len(taken) - 1, -1, -1):
        path[t] = node
        node = source[first_arc[node] + taken[t, node - low]]
    return node
