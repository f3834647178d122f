"""Train the network that scores phones, words and stress in context, for `phone_grader.phone_opinions`."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import nn

from experiments.speech_graders.fitting import target
from experiments.speech_graders.labels import WRONG_BELOW
from experiments.speech_graders.recordings import Recordings
from scoremodels.speech.phone_grader import GOOD_SCORE, Opinions
from scoremodels.speech.scoring_grader import ASPECTS

_PHONES = 39


class Settings(NamedTuple):
    width: int = 96
    epochs: int = 12
    rate: float = 3e-3
    decay: float = 0.5
    state_dropout: float = 0.7
    dropout: float = 0.25
    unrated_weight: float = 0.3  # of scores in readings other than those that the experts rated
    unrated_share: float = 0.2  # of those readings, drawn anew for each epoch
    batch: int = 32


class Examples(NamedTuple):
    """Tensors with a row for each phone. A word's and a sentence's targets are repeated; unknown is NaN."""

    phone: torch.Tensor
    first: torch.Tensor  # whether the phone begins a word
    measures: torch.Tensor
    states: torch.Tensor
    targets: torch.Tensor
    rated: torch.Tensor
    reading: np.ndarray


# The weight of each output in the loss. The last opinion, `swapped`, is another network's.
LOSSES = dict(zip(Opinions._fields[:-1], (2, 0.5, 10, 2, 0.2, 10, 10, 10), strict=True))


class ForPhone(nn.Module):
    """A layer that the expected phone scales and shifts."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, width)
        self.shift, self.gain = nn.Embedding(_PHONES, width), nn.Embedding(_PHONES, width)
        for embedding in (self.shift, self.gain):
            nn.init.normal_(embedding.weight, std=0.2)

    def forward(self, phone: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
        return nn.functional.silu(self.linear(inputs) * (1 + self.gain(phone)) + self.shift(phone))


class PhoneNetwork(nn.Module):
    def __init__(self, measures: int, states: int, settings: Settings) -> None:
        super().__init__()
        width = settings.width
        self.measures, self.states = ForPhone(measures, width), ForPhone(states, width)
        self.alone = nn.Linear(2 * width, width)
        self.near = nn.Linear(4 * width, width)
        self.far = nn.Linear(5 * width, width)
        self.of_phone, self.of_word, self.of_sentence = (nn.Linear(width, n) for n in (2, 3, 3))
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
        """Phones by the outputs of LOSSES, before any sigmoid."""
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

        heard, compared = self.measures(phone, drop(measures)), self.states(phone, states)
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
    of_sentences = [pd.Series(target(sentences, aspect), sentences.index) for aspect in ASPECTS]
    right = table["rating"] >= WRONG_BELOW
    targets = [
        table["rating"].where(as_read) / 2,
        (~right).astype(float).where(as_read),
        word_id.map(word_accuracy).fillna(10).where(as_read) / 10,
        word_id.map(stress).fillna(10).where(as_read & ~table["moved_stress"]) / 5 - 1,
        table["moved_stress"].astype(float).where(word_id.map(stress).fillna(10) >= 9),
        *(table["utterance"].map(each).where(table["source"] == "rated") / 10 for each in of_sentences),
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


def train_network(examples: Examples, table: pd.DataFrame, settings: Settings, seed: int) -> PhoneNetwork:
    """On the readings in `table`."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    network = PhoneNetwork(examples.measures.shape[1], examples.states.shape[1], settings)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=settings.decay, fused=True)
    is_rated = table["source"] == "rated"
    rated, others = (torch.tensor(table["reading"][rows].unique()) for rows in (is_rated, ~is_rated))
    drawn = int(settings.unrated_share * len(others))
    steps = settings.epochs * -(-(len(rated) + drawn) // settings.batch)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.rate, total_steps=steps, pct_start=0.15
    )
    rows_of = torch.arange(len(examples.phone)).split(np.bincount(examples.reading).tolist())
    kept = torch.full((examples.states.shape[1],), 1 - settings.state_dropout)
    weights = torch.tensor(list(LOSSES.values()))
    simulated = torch.tensor([name == "moved_stress" for name in LOSSES])
    is_score = torch.tensor([name not in ("wrong", "moved_stress") for name in LOSSES])
    squared = torch.tensor([name in ("word_accuracy", *ASPECTS) for name in LOSSES])
    for _ in range(settings.epochs):
        readings = torch.cat([rated, others[torch.randperm(len(others))[:drawn]]])
        for batch in readings[torch.randperm(len(readings))].split(settings.batch):
            rows = torch.cat([rows_of[reading] for reading in batch.tolist()])
            logits = _outputs(network, examples, rows, torch.bernoulli(kept) / kept) + GOOD_SCORE * is_score
            targets = examples.targets[rows]
            known, targets = ~targets.isnan(), targets.nan_to_num()
            surprise = nn.functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
            errors = torch.where(squared, (logits.sigmoid() - targets).square(), surprise)
            trust = torch.where(examples.rated[rows, None] | simulated, 1.0, settings.unrated_weight)
            optimiser.zero_grad()
            ((errors * known * trust * weights).sum() / (30 * settings.batch)).backward()
            optimiser.step()
            schedule.step()
    return network.eval().requires_grad_(False)


def _outputs(
    network: PhoneNetwork, examples: Examples, rows: torch.Tensor, gains: torch.Tensor | float
) -> torch.Tensor:
    reading = torch.unique_consecutive(torch.from_numpy(examples.reading)[rows], return_inverse=True)[1]
    word = examples.first[rows].cumsum(0) - 1
    measures, states = (each.index_select(0, rows) for each in (examples.measures, examples.states))
    return network(examples.phone[rows], measures, states * gains, word, reading)


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: each.numpy().T.astype(np.float16) for name, each in network.state_dict().items()}


def fit_in_context(
    examples: Examples, table: pd.DataFrame, fold: int, settings: Settings
) -> tuple[dict[str, np.ndarray], pd.DataFrame]:
    """The weights of a network that leaves out this fold, and its outputs on the fold."""
    network = train_network(examples, table[(table["fold"] != fold) & (table["round"] == 0)], settings, fold)
    rows = np.flatnonzero(table["fold"] == fold)
    outputs = _outputs(network, examples, torch.from_numpy(rows), 1.0).numpy()
    return weights_of(network), pd.DataFrame(outputs, rows, [f"on_{name}" for name in LOSSES])
