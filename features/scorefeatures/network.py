"""The ways of saying a prompt, as a network of phone states."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from scorefeatures.acoustic import AcousticModel, Position
from scorefeatures.errors import SpeechError
from scorefeatures.lexicon import Word, without_stress

ANY_SPEECH = -1  # the phone and the state of a word that is in no dictionary
_PAUSE_COST = 8.0
_UNKNOWN_WORD_PHONES = 3

Arcs = tuple[np.ndarray, np.ndarray, np.ndarray]  # into what, out of what, and the log probability


class Unit(NamedTuple):
    """A phone in its context, or the pause before a word. Phones are indices into the model's."""

    word: int
    phone: int
    left: int
    right: int
    position: Position
    stress: int  # 0, 1 or 2; -1 where none is marked


@dataclass(frozen=True)
class Network:
    """Nodes are the units' states, in order.

    Node n has the arcs first_arc[n] to first_arc[n + 1], its loop first.
    """

    units: list[Unit]
    states: np.ndarray
    is_pause: np.ndarray  # such a node takes silence, or at a cost speech that is not in the text
    first_arc: np.ndarray
    source: np.ndarray
    log_probability: np.ndarray
    entry: np.ndarray  # the log probability of starting in each node
    exit: np.ndarray


class _Edge(NamedTuple):
    """A word's last unit, with the phone that it offers as context and the one that it expects next."""

    unit: int
    phone: int
    right: int


def ways_of_saying(model: AcousticModel, words: Sequence[Word]) -> list[list[list[tuple[int, int]]]]:
    """For each word, its pronunciations as lists of (phone, stress)."""
    if not any(word.pronunciations for word in words):
        raise SpeechError("No word of the text is in the dictionary. Add the words with a lexicon.")
    index = {phone: i for i, phone in enumerate(model.phones)}
    return [
        [
            [(index[without_stress(p)], -1 if p in index else int(p[-1])) for p in way]
            for way in word.pronunciations
        ]
        or [[(ANY_SPEECH, -1)] * _UNKNOWN_WORD_PHONES]
        for word in words
    ]


def build_network(model: AcousticModel, words: Sequence[Word], omitted_phone_cost: float | None) -> Network:
    """Every pronunciation of every word, with an optional pause between words.

    Given a cost, a path may also go from one pause straight to the next, or end early.
    """
    silence = len(model.phones) - 1
    ways = ways_of_saying(model, words)
    units: list[Unit] = []
    before: list[list[int]] = []

    def add(unit: Unit, sources: list[int]) -> int:
        units.append(unit)
        before.append(sources)
        return len(units) - 1

    def as_context(phone: int) -> int:
        return silence if phone == ANY_SPEECH else phone

    pauses, ends = [], list[_Edge]()
    for w in range(len(words) + 1):
        into_pause = [end.unit for end in ends if end.right == silence]
        pauses.append(add(Unit(w, silence, silence, silence, Position.ALONE, -1), into_pause))
        if w == len(words):
            break
        rights = sorted({silence, *(as_context(way[0][0]) for after in ways[w + 1 : w + 2] for way in after)})
        earlier, ends = ends, []
        for way in ways[w]:
            phones = [as_context(phone) for phone, _ in way]
            sources = {silence: [pauses[w]]}
            for end in earlier:
                if end.right == phones[0]:
                    sources.setdefault(end.phone, []).append(end.unit)
            for i, (phone, stress) in enumerate(way):
                position = Position.of(i, len(way))
                added = [
                    _Edge(add(Unit(w, phone, left, right, position, stress), sources[left]), phones[i], right)
                    for left, right in product(sources, phones[i + 1 : i + 2] or rights)
                ]
                sources = {phones[i]: [edge.unit for edge in added]}
            ends += added

    lengths = np.array([len(way[0]) for way in ways])
    omission_costs = None if omitted_phone_cost is None else omitted_phone_cost * lengths
    return _expand(model, units, before, np.array(pauses), omission_costs)


def _expand(
    model: AcousticModel,
    units: list[Unit],
    before: list[list[int]],
    pauses: np.ndarray,
    omission_costs: np.ndarray | None,
) -> Network:
    """Add the costs of pauses and omissions, and where a path may start and end."""
    length = model.stay.shape[1]
    first = length * np.arange(len(units))
    into, out_of = np.array([(unit, source) for unit, sources in enumerate(before) for source in sources]).T
    entry, leave = np.full((2, length * len(units)), -np.inf)
    entry[first[[0, *into[out_of == 0]]]] = 0
    leave[first[[pauses[-1], *before[-1]]] + length - 1] = 0
    shortcuts = None
    if omission_costs is not None:
        shortcuts = first[pauses[1:]], first[pauses[:-1]], -omission_costs
        # Stopping is free of charge: readers do run out of time.
        leave[:] = 0
    links = into, out_of, -_PAUSE_COST * np.isin(into, pauses[1:-1])
    return state_network(model, units, links, shortcuts, np.isin(np.arange(len(units)), pauses), entry, leave)


def state_network(
    model: AcousticModel,
    units: list[Unit],
    links: Arcs,
    shortcuts: Arcs | None,
    is_pause: np.ndarray,
    entry: np.ndarray,
    leave: np.ndarray,
) -> Network:
    """Turn units into states. `links` join one unit's end to another's start, and `shortcuts` join nodes."""
    length = model.stay.shape[1]
    phones = np.array([unit.phone for unit in units])
    states = np.array([model.states(u.left, u.right, u.position)[u.phone] for u in units], dtype=np.int64)
    states[phones == ANY_SPEECH] = ANY_SPEECH
    stay = model.stay[phones].ravel()
    nodes = np.arange(len(stay))
    first, last = nodes[::length], nodes[length - 1 :: length]
    inner = nodes[nodes % length > 0]
    into, out_of, log_weight = links
    arcs = [
        (nodes, nodes, np.log(stay)),
        (inner, inner - 1, np.log1p(-stay[inner - 1])),
        (first[into], last[out_of], np.log1p(-stay[last[out_of]]) + log_weight),
    ]
    if shortcuts is not None:
        arcs.append(shortcuts)
    target, source, log_probability = (np.concatenate(part) for part in zip(*arcs, strict=True))
    order = np.argsort(target, kind="stable")
    first_arc = np.searchsorted(target[order], np.arange(len(nodes) + 1))
    in_pause = np.repeat(is_pause, length)
    return Network(
        units, states.ravel(), in_pause, first_arc, source[order], log_probability[order], entry, leave
    )
