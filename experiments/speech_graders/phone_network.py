"""Train the network that `phone_grader.phone_opinions` evaluates."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import nn

from experiments.speech_graders.fitting import target
from experiments.speech_graders.labels import WRONG_BELOW
from experiments.speech_graders.recordings import Recordings
from scoremodels.speech.phone_grader import Opinions

_PHONES = 39


class Settings(NamedTuple):
    width: int = 64
    epochs: int = 6
    rate: float = 3e-3
    decay: float = 0.2
    state_gain: float = 0.5
    state_dropout: float = 0.4
    dropout: float = 0.1
    swap_weight: float = 0.5
    unrated_weight: float = 0.3  # of scores in readings other than those that the experts rated
    word_weight: float = 1.0
    batch: int = 24


class Examples(NamedTuple):
    """Tensors with a row for each phone. A word's and a sentence's targets are repeated; unknown is NaN."""

    phone: torch.Tensor
    first: torch.Tensor  # whether the phone begins a word
    measures: torch.Tensor
    states: torch.Tensor
    targets: torch.Tensor
    rated: torch.Tensor
    reading: np.ndarray


TARGETS = Opinions._fields


class PhoneNetwork(nn.Module):
    def __init__(self, measures: int, states: int, settings: Settings) -> None:
        super().__init__()
        width = settings.width
        self.measures, self.states = nn.Linear(measures, width), nn.Linear(states, width)
        self.shift, self.gain = nn.Embedding(_PHONES, width), nn.Embedding(_PHONES, width)
        for embedding in (self.shift, self.gain):
            nn.init.normal_(embedding.weight, std=0.2)
        self.alone = nn.Linear(2 * width, width)
        self.near = nn.Linear(4 * width, width)
        self.far = nn.Linear(5 * width, width)
        self.of_phone, self.of_word, self.of_sentence = (nn.Linear(width, n) for n in (3, 3, 1))
        self.word = nn.Linear(3 * width, width)
        self.dropout = settings.dropout

    def forward(
        self,
        phone: torch.Tensor,
        measures: torch.Tensor,
        states: torch.Tensor,
        word: torch.Tensor,
        reading: torch.Tensor,
    ) -> torch.Tensor:
        """Phones by TARGETS, before any sigmoid."""
        act = nn.functional.silu

        def mean(values: torch.Tensor, group: torch.Tensor) -> torch.Tensor:
            sums = torch.zeros(int(group[-1]) + 1, values.shape[1]).index_add(0, group, values)
            return (sums / torch.bincount(group)[:, None]).index_select(0, group)

        def beside(values: torch.Tensor) -> list[torch.Tensor]:
            joined = (reading[1:] == reading[:-1])[:, None]
            pad = nn.functional.pad
            return [pad(values[:-1] * joined, (0, 0, 1, 0)), values, pad(values[1:] * joined, (0, 0, 0, 1))]

        def drop(values: torch.Tensor) -> torch.Tensor:
            return (
                values * (torch.rand_like(values) >= self.dropout) / (1 - self.dropout)
                if self.training
                else values
            )

        heard = act(self.measures(measures) + self.shift(phone))
        compared = act(self.states(states) * (1 + self.gain(phone)) + self.shift(phone))
        hidden = heard + act(self.alone(drop(torch.cat([heard, compared], 1))))
        hidden = hidden + drop(act(self.near(torch.cat([*beside(hidden), mean(hidden, word)], 1))))
        around = [*beside(hidden), mean(hidden, word), mean(hidden, reading)]
        hidden = hidden + drop(act(self.far(torch.cat(around, 1))))
        whole = mean(hidden, reading)
        of_word = act(self.word(torch.cat([mean(hidden, word), mean(hidden.square(), word) / 4, whole], 1)))
        return torch.cat([self.of_phone(hidden), self.of_word(of_word), self.of_sentence(whole)], 1)


def scaling(evidence: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    arrays = {}
    for name in ("measures", "states"):
        sample = evidence[name][::7].astype(np.float32)
        arrays |= {f"{name}.centre": sample.mean(axis=0), f"{name}.unit": sample.std(axis=0) + 0.02}
    return arrays


def examples_of(recordings: Recordings, table: pd.DataFrame, evidence: dict[str, np.ndarray]) -> Examples:
    scale = scaling(evidence)
    inputs = [
        ((evidence[name] - scale[f"{name}.centre"]) / scale[f"{name}.unit"]).clip(-5, 5).astype(np.float32)
        for name in ("measures", "states")
    ]
    words, sentences = recordings.word_ratings, recordings.rows("train", "learner")
    word_id = table["utterance"] + "." + table["word"].astype(str)
    as_read = ~table["in_swapped_word"]
    stress = words.filter(like="stress_r").astype(float).mean(axis=1)
    word_accuracy = pd.Series(target(words.astype({"accuracy": float}), "accuracy"), words.index)
    accuracy = pd.Series(target(sentences, "accuracy"), sentences.index)
    right = table["rating"] >= WRONG_BELOW
    targets = [
        table["rating"].where(as_read) / 2,
        (~right).astype(float).where(as_read),
        # The experts' errors may or may not be substitutions, so they are no examples of either kind.
        table["swapped"].astype(float).where(right),
        word_id.map(word_accuracy).fillna(10).where(as_read) / 10,
        word_id.map(stress).fillna(10).where(as_read & ~table["moved_stress"]) / 5 - 1,
        table["moved_stress"].astype(float).where(word_id.map(stress).fillna(10) >= 9),
        table["utterance"].map(accuracy).where(table["source"] == "rated") / 10,
    ]
    first = (table[["reading", "word"]].diff() != 0).any(axis=1)
    columns = (
        evidence["phone"],
        first,
        *inputs,
        np.column_stack(targets).astype(np.float32),
        table["source"] == "rated",
    )
    return Examples(
        *(torch.from_numpy(np.require(each, requirements="W")) for each in columns),
        table["reading"].to_numpy(copy=True),
    )


def train_network(examples: Examples, readings: np.ndarray, settings: Settings, seed: int) -> PhoneNetwork:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    network = PhoneNetwork(examples.measures.shape[1], examples.states.shape[1], settings)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=settings.decay, fused=True)
    steps = settings.epochs * -(-len(readings) // settings.batch)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.rate, total_steps=steps, pct_start=0.15
    )
    rows_of = torch.arange(len(examples.phone)).split(np.bincount(examples.reading).tolist())
    kept = torch.full((examples.states.shape[1],), 1 - settings.state_dropout)
    word_weight, swap_weight = settings.word_weight, settings.swap_weight
    weights = torch.tensor([10, 0.5, swap_weight, 10 * word_weight, 5, 0.2 * swap_weight, 10 * word_weight])
    simulated = torch.tensor([name in ("swapped", "moved_stress") for name in TARGETS])
    is_class = torch.tensor([name in ("wrong", "swapped", "moved_stress") for name in TARGETS])
    for _ in range(settings.epochs):
        for batch in torch.from_numpy(readings)[torch.randperm(len(readings))].split(settings.batch):
            rows = torch.cat([rows_of[reading] for reading in batch.tolist()])
            outputs = _outputs(network, examples, rows, settings.state_gain * torch.bernoulli(kept) / kept)
            targets = examples.targets[rows]
            known, targets = ~targets.isnan(), targets.nan_to_num()
            surprise = nn.functional.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
            errors = torch.where(is_class, surprise, ((outputs + 2).sigmoid() - targets).square())
            trust = torch.where(examples.rated[rows, None] | simulated, 1.0, settings.unrated_weight)
            optimiser.zero_grad()
            ((errors * known * trust * weights).sum() / (30 * settings.batch)).backward()
            optimiser.step()
            schedule.step()
    network.states.weight.data *= settings.state_gain
    return network.eval().requires_grad_(False)


def _outputs(
    network: PhoneNetwork, examples: Examples, rows: torch.Tensor, gains: torch.Tensor | float
) -> torch.Tensor:
    reading = torch.unique_consecutive(torch.from_numpy(examples.reading)[rows], return_inverse=True)[1]
    word = examples.first[rows].cumsum(0) - 1
    measures, states = (each.index_select(0, rows) for each in (examples.measures, examples.states))
    return network(examples.phone[rows], measures, states * gains, word, reading)


def fit_without(
    examples: Examples, table: pd.DataFrame, fold: int, settings: Settings
) -> tuple[dict[str, np.ndarray], pd.DataFrame]:
    """The weights of a network that leaves out this fold, and its outputs on the fold."""
    network = train_network(
        examples, np.array(table["reading"][table["fold"] != fold].unique()), settings, fold
    )
    rows = np.flatnonzero(table["fold"] == fold)
    outputs = _outputs(network, examples, torch.from_numpy(rows), 1.0).numpy()
    weights = {name: each.numpy().T.astype(np.float16) for name, each in network.state_dict().items()}
    return weights, pd.DataFrame(outputs, rows, [f"on_{name}" for name in TARGETS])
