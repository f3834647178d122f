"""Train the small network that `sentence_grader.network_scores` evaluates."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn


class Settings(NamedTuple):
    width: int = 48
    epochs: int = 8
    rate: float = 2e-3
    decay: float = 0.3
    state_gain: float = 0.35  # there are ten times as many states as other features
    state_dropout: float = 0.6
    dropout: float = 0.2
    word_weight: float = 0.3
    batch: int = 32


class Examples(NamedTuple):
    """Standardised features. The words are in the utterances' order, and an unknown target is NaN."""

    utterances: np.ndarray
    words: np.ndarray
    counts: np.ndarray  # words in each utterance
    is_state: np.ndarray  # for each column of `words`
    utterance_targets: np.ndarray
    word_targets: np.ndarray


class Network(nn.Module):
    def __init__(self, utterance_features: int, word_features: int, settings: Settings) -> None:
        super().__init__()
        width = settings.width
        self.word = nn.Linear(word_features, width)
        self.utterance = nn.Linear(utterance_features, width)
        self.context = nn.Linear(5 * width, width)
        self.word_score = nn.Linear(width, 1)
        self.summary = nn.Linear(2 * width + 1, width)
        self.scores = nn.Linear(width, 3)
        self.drop = nn.Dropout(settings.dropout)

    def forward(
        self, utterances: torch.Tensor, words: torch.Tensor, counts: torch.Tensor, gains: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        owner, act = torch.repeat_interleave(counts), nn.functional.silu

        def mean(values: torch.Tensor) -> torch.Tensor:
            return torch.zeros(len(counts), values.shape[1]).index_add(0, owner, values) / counts[:, None]

        alone = self.drop(act(nn.functional.linear(words * gains, self.word.weight, self.word.bias)))
        whole = self.drop(act(self.utterance(self.drop(utterances))))
        joined = (owner[1:] == owner[:-1])[:, None]
        before = nn.functional.pad(alone[:-1] * joined, (0, 0, 1, 0))
        after = nn.functional.pad(alone[1:] * joined, (0, 0, 0, 1))
        around = torch.cat([before, alone, after, mean(alone)[owner], whole[owner]], 1)
        hidden = alone + self.drop(act(self.context(around)))
        word_scores = 10 * torch.sigmoid(self.word_score(hidden) + 2)
        summary = act(self.summary(torch.cat([mean(hidden), whole, mean(word_scores) - 9], 1)))
        return 10 * torch.sigmoid(self.scores(summary) + 1), word_scores[:, 0]


def train_network(
    examples: Examples, rows: np.ndarray, settings: Settings, seed: int
) -> dict[str, np.ndarray]:
    """The weights, fitted to these utterances. All the scores are learnt together."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    utterances, words, counts, is_state, targets, word_targets = map(torch.from_numpy, examples)
    network = Network(utterances.shape[1], words.shape[1], settings)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=settings.decay, fused=True)
    steps = settings.epochs * -(-len(rows) // settings.batch)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.rate, total_steps=steps, pct_start=0.15
    )
    words_of = torch.arange(len(words)).split(counts.tolist())
    gains = torch.where(is_state, settings.state_gain, 1.0)
    kept = 1 - torch.where(is_state, settings.state_dropout, settings.dropout)
    for _ in range(settings.epochs):
        for batch in torch.from_numpy(rows)[torch.randperm(len(rows))].split(settings.batch):
            spoken = torch.cat([words_of[row] for row in batch.tolist()])
            # One mask for the batch: one for each word would cost more than the network does.
            scores, word_scores = network(
                utterances[batch], words[spoken], counts[batch], gains * torch.bernoulli(kept) / kept
            )
            loss = _error(scores, targets[batch]) + settings.word_weight * _error(
                word_scores, word_targets[spoken]
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    network.word.weight.data *= gains
    return {name: values.numpy().T.astype(np.float16) for name, values in network.state_dict().items()}


def _error(scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    known = ~targets.isnan()
    return (scores[known] - targets[known]).square().sum() / known.sum().clamp(min=1)
