"""Load a pretrained model's weights, and place them where they run fastest."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from scorefeatures.neural import int8


def load_weights(kind: Any, name: str) -> torch.nn.Module:
    """Only from safetensors, which cannot hold code. Raises ValueError if some weights are missing."""
    model, found = kind.from_pretrained(
        name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
    )
    # The mask's embedding serves only in training.
    if missing := sorted(key for key in found["missing_keys"] if "masked_spec_embed" not in key):
        raise ValueError(f"it has no weights for {missing[0]}")
    return model.requires_grad_(False)


def fingerprint(model: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for name, weights in sorted(model.named_parameters()):
        if "masked_spec_embed" not in name:
            digest.update(weights.flatten()[:: weights.numel() // 1000 + 1].numpy().tobytes())
    return digest.hexdigest()[:8]


def place(model: torch.nn.Module, *heavy: torch.nn.Module) -> str:
    """Move `model` to a CUDA GPU, or else on an x86 CPU quantize its `heavy` parts. Returns the device."""
    if torch.cuda.is_available():
        model.to("cuda")
        return "cuda"
    if int8.is_supported():
        for part in heavy:
            int8.quantize(part)
    return "cpu"


def kept_layers(depth: int) -> tuple[int, ...]:
    return tuple(sorted({max(round(depth * share), 1) for share in (2 / 3, 5 / 6, 1)}))


@contextmanager
def inference() -> Iterator[None]:
    """On one thread: more would change the order of sums, and rounding to 8 bits magnifies that."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def quietly() -> Iterator[None]:
    """Without transformers' notes on loading, which a user of this package cannot act on."""
    logging = transformers.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
