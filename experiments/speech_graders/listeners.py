"""Train the listeners: one network on each half of the training speakers, so that the other half tests it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from experiments.phone_head import UNKNOWN, state_labels
from experiments.speech_graders.labels import WRONG_BELOW, phone_labels
from experiments.speech_graders.recordings import AS_PROMPTED, FINGERPRINT, Recordings, hmm, shipped_arrays
from scorefeatures.align import align
from scorefeatures.feedback.listener import Listener
from scorefeatures.feedback.sound import LATE_LAYERS
from scorefeatures.neural.head import STEPS, load_head, normalised
from scoremodels.speech.arrays import part

_STRETCH, _STRETCHES = 64, 12  # frames, and stretches in a batch


class Shape(NamedTuple):
    width: int
    distances: tuple[int, ...]  # of each layer's neighbours. A wider view would learn words, not sounds
    epochs: int
    input_dropout: float
    rate: float = 3e-3
    decay: float = 0.1


SHAPES = {"sphinx": Shape(160, (1, 1, 2, 2), 7, 0.1), "neural": Shape(192, (1,), 4, 0.2)}


class ListenerNetwork(nn.Module):
    def __init__(self, inputs: int, states: int, shape: Shape) -> None:
        super().__init__()
        self.distances = shape.distances
        self.first = nn.Linear(inputs, shape.width)
        self.layers = nn.ModuleList(nn.Linear(3 * shape.width, shape.width) for _ in shape.distances)
        self.out = nn.Linear(shape.width, states)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Stretches by frames by channels."""
        hidden = self.first(inputs).relu()
        for layer, distance in zip(self.layers, self.distances, strict=True):
            padded = nn.functional.pad(hidden, (0, 0, distance, distance))
            around = torch.cat([padded[:, : -2 * distance], hidden, padded[:, 2 * distance :]], 2)
            hidden = hidden + _dropped(layer(around).relu(), 0.1 * self.training)
        return self.out(hidden)


def _dropped(values: torch.Tensor, share: float) -> torch.Tensor:
    """One mask for each stretch: one for each frame would cost as much as the layer."""
    return values * (torch.rand(len(values), 1, values.shape[2]) >= share) / (1 - share)


def frame_labels(recordings: Recordings, name: str) -> np.ndarray:
    """States by the alignment of the neural back end's head. What experts heard as wrong has none."""
    if (path := recordings.work / "frame-labels" / f"{name}.npy").exists():
        return np.load(path)
    head = load_head(FINGERPRINT)[0]
    windows = recordings.sound(name, "neural").speech.encoded[FINGERPRINT]
    frames = np.concatenate([head.frames(normalised(states[-LATE_LAYERS:])) for states in windows])
    alignment = align(head, frames, recordings.words(name), verbatim=True)
    labels = state_labels(alignment, len(frames) // STEPS)
    silence = head.monophones[-1]
    heard_as_speech = ~np.isin((frames[::STEPS] + head.log_prior).argmax(axis=1), silence)
    labels[np.isin(labels, silence) & heard_as_speech] = UNKNOWN
    wrong = phone_labels(recordings, name, alignment) < WRONG_BELOW
    for start, stop in zip(alignment.start[wrong], alignment.stop[wrong], strict=True):
        labels[start // STEPS : -(-stop // STEPS)] = UNKNOWN
    path.parent.mkdir(exist_ok=True)
    np.save(path, labels)
    return labels


def frames_of(recordings: Recordings, names: list[str], backend: str) -> tuple[torch.Tensor, torch.Tensor]:
    inputs = [recordings.sound(name, backend).listener_inputs.astype(np.float16) for name in names]
    labels = [frame_labels(recordings, name)[: len(x)] for name, x in zip(names, inputs, strict=True)]
    return torch.from_numpy(np.concatenate(inputs)), torch.from_numpy(np.concatenate(labels))


def train_network(
    inputs: torch.Tensor, labels: torch.Tensor, centre: torch.Tensor, unit: torch.Tensor, shape: Shape
) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network = ListenerNetwork(inputs.shape[1], hmm().model.stay.size, shape)
    steps = shape.epochs * len(inputs) // (_STRETCH * _STRETCHES)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=shape.decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, shape.rate, total_steps=steps, pct_start=0.15)
    for _ in range(steps):
        rows = torch.randint(len(inputs) - _STRETCH, (_STRETCHES, 1)) + torch.arange(_STRETCH)
        logits = network(_dropped((inputs[rows].float() - centre) / unit, shape.input_dropout))
        optimiser.zero_grad()
        nn.functional.cross_entropy(
            logits.flatten(0, 1), labels[rows].flatten(), ignore_index=UNKNOWN
        ).backward()
        optimiser.step()
        schedule.step()
    return {name: values.numpy().T.astype(np.float16) for name, values in network.state_dict().items()}


def fit_half(recordings: Recordings, backend: str, half: int) -> dict[str, np.ndarray]:
    """The network that never hears this half of the training speakers."""
    rows = recordings.rows("train", *AS_PROMPTED)
    sample, labels = frames_of(recordings, list(rows["id"][::15]), backend)
    centre, unit = sample.float().mean(0), sample.float().std(0) + 0.05
    counts = np.bincount(labels[labels != UNKNOWN], minlength=hmm().model.stay.size) + 1
    heard = frames_of(recordings, list(rows["id"][rows["half"] != half]), backend)
    return train_network(*heard, centre, unit, SHAPES[backend]) | {
        "centre": centre.numpy(),
        "unit": unit.numpy(),
        "distances": np.array(SHAPES[backend].distances),
        "log_prior": np.log(counts / counts.sum()).astype(np.float32),
    }


def fit_listener(recordings: Recordings, backend: str) -> dict[str, np.ndarray]:
    halves = [recordings.kept(fit_half, backend, half) for half in (0, 1)]
    own = [name for name in halves[0] if name.endswith(("weight", "bias"))]
    arrays = halves[0] | {name: np.stack([each[name] for each in halves]) for name in own}
    return arrays | {"phones": np.array(hmm().model.phones), "stay": hmm().model.stay}


def half_listeners(backend: str) -> list[Listener]:
    """For each half of the training speakers, the shipped listener's network that never heard it."""
    arrays = part(shipped_arrays(backend), "listener")
    phones, stay = tuple(arrays.pop("phones").tolist()), arrays.pop("stay")
    own = [name for name in arrays if name.endswith(("weight", "bias"))]
    return [Listener(phones, stay, arrays | {name: arrays[name][[half]] for name in own}) for half in (0, 1)]


def aligner() -> Listener:
    """Enough of a listener to follow a text through frames that one has heard."""
    return Listener(hmm().model.phones, hmm().model.stay, {})
