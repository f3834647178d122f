"""Train the network that hears whether another phone was said, for `phone_grader.phone_opinions`."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import nn

from experiments.speech_graders.labels import SURELY_RIGHT
from experiments.speech_graders.phone_network import Examples, ForPhone, weights_of
from scoremodels.speech.phone_grader import standing_out

_PLAINLY_WRONG = 0.7  # most experts gave it 0, for another sound or none


class SwapSettings(NamedTuple):
    width: int = 128
    epochs: int = 10
    rate: float = 5e-3
    decay: float = 0.3
    dropout: float = 0.1
    spoken_weight: float = 4.0  # of the swaps that a voice really made
    batch: int = 512


class SwapNetwork(nn.Module):
    def __init__(self, measures: int, width: int) -> None:
        super().__init__()
        self.measures, self.alone = ForPhone(measures, width), nn.Linear(width, width)
        self.out = nn.Linear(width, 1)

    def forward(self, phone: torch.Tensor, measures: torch.Tensor) -> torch.Tensor:
        heard = self.measures(phone, measures)
        return self.out(heard + nn.functional.silu(self.alone(heard)))[:, 0]


def fit_swaps(
    examples: Examples, table: pd.DataFrame, fold: int, settings: SwapSettings
) -> tuple[dict[str, np.ndarray], pd.DataFrame]:
    """The weights of a network that leaves out this fold, and its output on the fold."""
    swapped = table["swapped"] | ((table["source"] == "rated") & (table["rating"] < _PLAINLY_WRONG))
    # The experts' lesser errors may or may not be substitutions, so they are no examples of either kind.
    known = (swapped | (table["rating"] >= SURELY_RIGHT)) & (table["fold"] != fold)
    weights = torch.tensor(
        np.where(table["source"] == "misspoken", settings.spoken_weight, 1), dtype=torch.float32
    )
    targets, rows = torch.tensor(swapped.to_numpy(np.float32)), torch.from_numpy(np.flatnonzero(known))

    torch.manual_seed(fold)
    network = SwapNetwork(examples.measures.shape[1], settings.width)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=settings.decay, fused=True)
    steps = settings.epochs * -(-len(rows) // settings.batch)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.rate, total_steps=steps, pct_start=0.15
    )
    for _ in range(settings.epochs):
        for batch in rows[torch.randperm(len(rows))].split(settings.batch):
            measures = nn.functional.dropout(examples.measures.index_select(0, batch), settings.dropout)
            logits = network(examples.phone[batch], measures)
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(logits, targets[batch], weights[batch]).backward()
            optimiser.step()
            schedule.step()
    own = np.flatnonzero(table["fold"] == fold)
    outputs = network.requires_grad_(False)(examples.phone[own], examples.measures[own])
    alone = pd.Series(outputs.numpy(), own, name="on_swapped")
    usual = alone[table["source"] == "rated"].median()
    opinions = alone.groupby(table["reading"]).transform(lambda each: standing_out(each.to_numpy(), usual))
    return weights_of(network) | {"usual": np.array(usual)}, opinions.to_frame()
