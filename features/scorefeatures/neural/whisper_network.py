"""Whisper's layers, on weights that stay in their safetensors files, where all workers share them.

transformers has the layers too, but takes three times as long to import as torch.
"""

import json
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.nn import functional

from scorefeatures.neural.pretrained import Step, device, fingerprint, linear_layer, sample_of

Memory = tuple[torch.Tensor, torch.Tensor]  # keys and values, each 1 by heads by positions by channels


class Weights:
    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / "config.json").read_bytes())
        self.device = device()
        self._samples: dict[str, bytes] = {}
        self._mapped: dict[str, torch.Tensor] = {}
        whole = folder / "model.safetensors"
        for path in [whole] if whole.exists() else sorted(folder.glob("model-*.safetensors")):
            self._mapped |= {key.removeprefix("model."): each for key, each in load_file(path).items()}

    def __getitem__(self, name: str) -> torch.Tensor:
        if name not in self._mapped:
            raise ValueError(f"it has no weights for {name}")
        weights = self._mapped[name].float()
        self._samples[name] = sample_of(weights)
        return weights.to(self.device)

    def pair(self, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        return self[f"{name}.weight"], self[f"{name}.bias"]

    def linear(self, name: str) -> Step:
        return linear_layer(*self.pair(name))

    def norm(self, name: str) -> Step:
        weight, bias = self.pair(name)
        return partial(functional.layer_norm, normalized_shape=weight.shape, weight=weight, bias=bias)

    def fingerprint(self) -> str:
        """Of the weights that have been read."""
        return fingerprint(self._samples)


class Attention:
    def __init__(self, weights: Weights, name: str, heads: int) -> None:
        self._heads, self._norm = heads, weights.norm(f"{name}_layer_norm")
        self._query, self._value, self._out = (weights.linear(f"{name}.{n}_proj") for n in ("q", "v", "out"))
        self._key = linear_layer(weights[f"{name}.k_proj.weight"])

    def remember(self, heard: torch.Tensor) -> Memory:
        return self._by_head(self._key(heard)), self._by_head(self._value(heard))

    def to_memory(self, hidden: torch.Tensor, memory: Memory, bias: torch.Tensor | None) -> torch.Tensor:
        return hidden + self._attended(self._norm(hidden), memory, bias)

    def to_itself(
        self, hidden: torch.Tensor, bias: torch.Tensor | None, past: Memory | None = None
    ) -> tuple[torch.Tensor, Memory]:
        normed = self._norm(hidden)
        keys, values = self.remember(normed)
        if past:
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        return hidden + self._attended(normed, (keys, values), bias), (keys, values)

    def _by_head(self, hidden: torch.Tensor) -> torch.Tensor:
        return hidden.unflatten(-1, (self._heads, -1)).transpose(1, 2).contiguous()

    def _attended(self, normed: torch.Tensor, memory: Memory, bias: torch.Tensor | None) -> torch.Tensor:
        queries = self._by_head(self._query(normed))
        mixed = functional.scaled_dot_product_attention(queries, *memory, attn_mask=bias)
        return self._out(mixed.transpose(1, 2).flatten(2))


class Layer:
    def __init__(self, weights: Weights, side: str, number: int) -> None:
        name, heads = f"{side}.layers.{number}", weights.config[f"{side}_attention_heads"]
        self.own = Attention(weights, f"{name}.self_attn", heads)
        if side == "decoder":
            self.across = Attention(weights, f"{name}.encoder_attn", heads)
        self._norm = weights.norm(f"{name}.final_layer_norm")
        self._widen, self._narrow = weights.linear(f"{name}.fc1"), weights.linear(f"{name}.fc2")

    def feed_forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return hidden + self._narrow(functional.gelu(self._widen(self._norm(hidden))))


class Encoder:
    def __init__(self, weights: Weights) -> None:
        self._convolutions = [weights.pair(f"encoder.conv{number}") for number in (1, 2)]
        self._positions = weights["encoder.embed_positions.weight"]
        self._layers = [Layer(weights, "encoder", n) for n in range(weights.config["encoder_layers"])]
        self.norm = weights.norm("encoder.layer_norm")

    def embed(self, spectrogram: torch.Tensor) -> torch.Tensor:
        """From bands by frames, to 1 by half as many frames by channels."""
        hidden = spectrogram[None]
        for stride, pair in enumerate(self._convolutions, 1):
            hidden = functional.gelu(functional.conv1d(hidden, *pair, stride=stride, padding=1))
        return hidden.mT

    def states(
        self, embedded: torch.Tensor, positions: torch.Tensor | slice, bias: torch.Tensor | None = None
    ) -> list[torch.Tensor]:
        """After each layer. `bias` is added to the logits of attention, for each position attended to."""
        states = [(embedded + self._positions[positions]).contiguous()]
        for layer in self._layers:
            states.append(layer.feed_forward(layer.own.to_itself(states[-1], bias)[0]))
        return states[1:]


class Decoder:
    def __init__(self, weights: Weights) -> None:
        self.embeddings = weights["decoder.embed_tokens.weight"]
        self._positions = weights["decoder.embed_positions.weight"]
        self._layers = [Layer(weights, "decoder", n) for n in range(weights.config["decoder_layers"])]
        self._norm = weights.norm("decoder.layer_norm")

    def remember(self, heard: torch.Tensor) -> list[Memory]:
        return [layer.across.remember(heard) for layer in self._layers]

    def states(
        self,
        tokens: list[int],
        heard: list[Memory],
        past: dict[int, Memory] | None = None,
        bias: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """The last layer's, for each token. `past` has the tokens before, by layer, and gains these."""
        past = {} if past is None else past
        first = past[0][0].shape[2] if past else 0
        hidden = (self.embeddings[tokens] + self._positions[first : first + len(tokens)])[None]
        later = hidden.new_full((len(tokens), first + len(tokens)), -torch.inf).triu(first + 1)
        for number, layer in enumerate(self._layers):
            hidden, past[number] = layer.own.to_itself(hidden, later, past.get(number))
            hidden = layer.feed_forward(layer.across.to_memory(hidden, heard[number], bias))
        return self._norm(hidden)[0]
