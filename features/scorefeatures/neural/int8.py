"""Linear layers in 8-bit integers, which a CPU multiplies twice as fast as floats."""

import platform

import torch

_OUTLIERS = 32
_BLOCK = 256  # outputs quantized at once, so that no large float copy is made
_LEVELS = 127  # of the inputs: with 255, sums would overflow on a CPU without VNNI


class Int8Linear(torch.nn.Module):
    """A linear layer with one scale for each output and each frame.

    A few of a transformer's channels are hundreds of times larger than the rest, and would leave them
    no bits. Those are multiplied as floats (Dettmers et al. 2022), which cuts the error to a third.
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.offset = torch.zeros(len(weight)) if bias is None else bias
        self.steps, self.zeros = torch.empty(len(weight)), torch.zeros(len(weight), dtype=torch.long)
        self.exact, rounded = (torch.empty(weight.T.shape, dtype=kind) for kind in (torch.half, torch.int8))
        for first in range(0, len(weight), _BLOCK):
            outputs = slice(first, first + _BLOCK)
            self.exact[:, outputs] = block = weight[outputs].T.clone(memory_format=torch.contiguous_format)
            self.steps[outputs] = block.abs().amax(0).clamp(min=1e-8).double() / 127
            rounded[:, outputs] = block.mul_(1 / self.steps[outputs]).round_()
        # oneDNN's own packing would take longer than all the rest, and saves little afterwards.
        self.rounded = rounded.to_mkldnn()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.flatten(0, -2)
        sizes = rows.abs()
        large = sizes.amax(0).topk(min(_OUTLIERS, rows.shape[1])).indices
        scales = sizes.index_fill_(1, large, 0).amax(1, keepdim=True).clamp_(min=1e-6)
        rest = self._rounded_product((rows / scales).index_fill_(1, large, 0))
        outputs = torch.addcmul(self.offset, rest, scales).addmm_(rows[:, large], self.exact[large].float())
        return outputs.unflatten(0, inputs.shape[:-1])

    def _rounded_product(self, rows: torch.Tensor) -> torch.Tensor:
        lowest, highest = (float(bound) for bound in rows.aminmax())
        step = (max(highest, 0) - min(lowest, 0)) / _LEVELS or 1.0
        zero = round(-min(lowest, 0) / step)
        rounded = rows.mul_(1 / step).round_().add_(zero).to(torch.uint8)
        return torch.ops.onednn.qlinear_pointwise(
            rounded,
            step,
            zero,
            self.rounded,
            self.steps,
            self.zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )


def is_supported() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()


def quantize(model: torch.nn.Module) -> None:
    """Replace every linear layer inside `model`."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, torch.nn.Linear):
                setattr(parent, name, Int8Linear(child.weight, child.bias))
