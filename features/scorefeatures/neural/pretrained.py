"""What all pretrained models share: their identity, and where and how they run fastest."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import torch

Step = Callable[[torch.Tensor], torch.Tensor]


def sample_of(weights: torch.Tensor) -> bytes:
    return weights.flatten()[:: weights.numel() // 1000 + 1].numpy().tobytes()


def fingerprint(samples: Mapping[str, bytes]) -> str:
    """`samples` are of each of a model's weights, by name."""
    return hashlib.sha256(b"".join(samples[name] for name in sorted(samples))).hexdigest()[:8]


def device() -> str:
    """A GPU is used only when asked for, since it may be another program's."""
    return os.environ.get("SCOREMODELS_DEVICE") or "cpu"


def linear_layer(weight: torch.Tensor, bias: torch.Tensor | None = None) -> Step:
    """In float32. Processors differ in the last digit, and rounding to 8 bits would magnify that."""
    plain = partial(torch.nn.functional.linear, weight=weight, bias=bias)
    if device() != "cpu" or not torch.backends.mkldnn.is_available():
        return plain
    # On AMD's processors, oneDNN is twice as fast as torch's default.
    return lambda inputs: plain(inputs.contiguous().to_mkldnn()).to_dense()


def kept_layers(depth: int) -> tuple[int, ...]:
    return tuple(sorted({max(round(depth * share), 1) for share in (2 / 3, 5 / 6, 1)}))


@contextmanager
def inference() -> Iterator[None]:
    """On one thread, since each worker has one core, and more would change the order of sums."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)
