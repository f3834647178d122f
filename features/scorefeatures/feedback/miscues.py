"""Follow a reader through a text, who may leave words out, add some, or say some again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from scorefeatures.acoustic import AcousticModel, Position
from scorefeatures.align import Alignment, Costs, alignment_of, best_path, search
from scorefeatures.lexicon import Word, is_vowel
from scorefeatures.network import ANY_SPEECH, Network, Unit, state_network, ways_of_saying
from scorefeatures.scores.recognition import recognise_phones

_LONGEST_REPEAT = 5  # words
_SYLLABLES_PER_WORD = 1.4
_SHORTEST_VOWEL = 4  # frames
_NEVER = 1e4


class MiscueCosts(NamedTuple):
    """Log-likelihood given up, against the best state of each 10 ms."""

    floor: float = 7.0  # the most that a frame can cost, so that a badly said word still takes its speech
    omitted_word: float = 12.0
    omitted_phone: float = 3.0
    stop: float = 40.0  # the most for leaving out the rest of the text, or its start
    insertion: float = 30.0
    inserted_frame: float = 2.5
    repeat: float = 2.0  # per frame of speech: an insertion that fits its neighbours better repeats them


class Insertion(NamedTuple):
    before_word: int  # the next word of the text, or the number of words
    start: int  # frames
    stop: int
    words: int
    repeats: str  # the words of the text that it says again, if it does


@dataclass(frozen=True)
class Reading:
    alignment: Alignment
    insertions: list[Insertion]

    @property
    def spoken(self) -> np.ndarray:
        return np.diff(self.alignment.word_frames)[:, 0] > 0


def follow(
    model: AcousticModel,
    frames: np.ndarray,
    words: Sequence[Word],
    costs: MiscueCosts,
    omissions: bool = True,
) -> Reading:
    """`model` has context-free states, and `frames` their log-likelihoods less each frame's best."""
    floored = np.maximum(frames, -costs.floor)
    network_of = partial(_network, model, costs=costs, omissions=omissions)
    network, path, _ = search(model, floored, words, network_of, _frame_costs(costs))
    alignment = alignment_of(model, words, network, path, frames.reshape(len(frames), *model.stay.shape))
    vowel = np.array([is_vowel(phone) for phone in model.phones])
    likeliest = frames.argmax(axis=1) // model.stay.shape[1]

    # Other speech in a word's place leaves that word squeezed against it, and fitting nowhere.
    states = network.states[path]
    fit = np.where(states == ANY_SPEECH, 0, floored[np.arange(len(path)), states])
    misfits = [
        span
        for span in alignment.word_frames
        if span[1] > span[0] and fit[slice(*span)].mean() < -_unknown_cost(costs)
    ]
    beside_misfit = set(np.ravel(misfits).tolist())

    @cache
    def syllable_begins() -> np.ndarray:
        heard = recognise_phones(alignment.monophones, np.log(model.stay), np.log1p(-model.stay))
        return vowel[heard] & (np.diff(heard, prepend=-1) != 0)

    insertions = []
    edges = np.flatnonzero(np.diff(network.is_pause[path], prepend=False, append=False)).reshape(-1, 2)
    for first, last in edges.tolist():
        # A breath, a click or a stray consonant is no word.
        if vowel[likeliest[first:last]].sum() < _SHORTEST_VOWEL:
            continue
        if {first, last} & beside_misfit:
            continue
        speech = first + np.flatnonzero(likeliest[first:last] != len(model.phones) - 1)
        start, stop = int(speech[0]), int(speech[-1]) + 1
        gap = network.units[path[first] // model.stay.shape[1]].word
        again = _repeated(model, floored[start:stop], words, gap, costs, len(speech))
        count = len(again) or max(round(int(syllable_begins()[first:last].sum()) / _SYLLABLES_PER_WORD), 1)
        insertions.append(Insertion(gap, start, stop, count, " ".join(word.text for word in again)))
    return Reading(_in_context(alignment), insertions)


def _in_context(alignment: Alignment) -> Alignment:
    """With each phone's neighbours, which the network had no use for."""
    silence, joined = len(alignment.model.phones) - 1, alignment.start[1:] == alignment.stop[:-1]
    left = np.append(silence, np.where(joined, alignment.phone[:-1], silence))
    right = np.append(np.where(joined, alignment.phone[1:], silence), silence)
    return replace(alignment, left=left, right=right)


def _frame_costs(costs: MiscueCosts) -> Costs:
    return Costs(_unknown_cost(costs), costs.inserted_frame, 0.0)


def _unknown_cost(costs: MiscueCosts) -> float:
    """Of a frame of an unknown word: more than of inserted speech, and less than of a wrong word."""
    return (costs.inserted_frame + costs.floor) / 2


def _repeated(
    model: AcousticModel, frames: np.ndarray, words: Sequence[Word], gap: int, costs: MiscueCosts, speech: int
) -> Sequence[Word]:
    """The words just before or after a gap that its frames say, if any do."""
    before = [words[gap - count : gap] for count in range(1, min(_LONGEST_REPEAT, gap) + 1)]
    after = [words[gap : gap + count] for count in range(1, min(_LONGEST_REPEAT, len(words) - gap) + 1)]
    best: Sequence[Word] = []
    best_fit = -costs.repeat * speech
    for run in [*before, *after]:
        phones = sum(min(map(len, word.pronunciations), default=len(frames)) for word in run)
        if phones * model.stay.shape[1] <= len(frames):
            network = _network(model, run, costs._replace(insertion=_NEVER), omissions=False)
            states = network.states[best_path(model, frames, network, _frame_costs(costs))[0]]
            if (fit := float(frames[np.arange(len(frames)), states].sum())) > best_fit:
                best, best_fit = run, fit
    return best


def _network(model: AcousticModel, words: Sequence[Word], costs: MiscueCosts, omissions: bool) -> Network:
    """Before each word there may be a pause or inserted speech.

    No path has an insertion beside an omission: other speech in a word's place is that word, badly said.
    """
    silence, length = len(model.phones) - 1, model.stay.shape[1]
    ways = ways_of_saying(model, words)
    omission = np.array([costs.omitted_word + costs.omitted_phone * len(way[0]) for way in ways])
    if not omissions:
        omission, costs = np.full(len(words), _NEVER), costs._replace(stop=_NEVER)
    skipped = np.append(0, np.cumsum(omission))
    units: list[Unit] = []
    arcs: list[tuple[int, int, float]] = []  # into a unit, out of one, and the cost

    def add(unit: Unit, *sources: tuple[list[int], float]) -> int:
        arcs.extend((len(units), source, cost) for some, cost in sources for source in some)
        units.append(unit)
        return len(units) - 1

    pauses, extras, begins, ends = [], [], [], [list[int]()]
    for w in range(len(words) + 1):
        gap = Unit(w, silence, silence, silence, Position.ALONE, -1)
        pauses.append(add(gap, (ends[w], 0.0)))
        extras.append(add(gap, (ends[w], costs.insertion)))
        if w == len(words):
            break
        way_in = [([*ends[w], pauses[w], extras[w]], 0.0), (ends[w - 1] if w else [], omission[w - 1])]
        begins.append(list[int]())
        ends.append([])
        for way in ways[w]:
            begins[w].append(len(units))
            sources = way_in
            for i, (phone, stress) in enumerate(way):
                unit = add(Unit(w, phone, silence, silence, Position.of(i, len(way)), stress), *sources)
                sources = [([unit], 0.0)]
            ends[-1].append(unit)

    entry, leave = np.full((2, len(units) * length), -np.inf)
    for w, pause in enumerate(pauses):
        entry[length * np.array([pause, *(begins[w] if w < len(words) else [])])] = -min(
            skipped[w], costs.stop
        )
        leave[length * np.array([pause, *ends[w]]) + length - 1] = -min(skipped[-1] - skipped[w], costs.stop)
    entry[length * extras[0]], leave[length * extras[-1] + length - 1] = -costs.insertion, 0.0
    into, out_of, cost = (np.array(each) for each in zip(*arcs, strict=True))
    shortcuts = length * np.array(pauses[1:]), length * np.array(pauses[:-1]), -omission
    takes_speech = np.isin(np.arange(len(units)), extras)
    return state_network(model, units, (into, out_of, -cost), shortcuts, takes_speech, entry, leave)
