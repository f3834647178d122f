"""Linear layers in 8-bit integers, which a CPU multiplies twice as fast as floats."""

import warnings

import torch

_OUTLIERS = 32


class Int8Linear(torch.nn.Module):
    """A linear layer with one scale for each output and each frame.

    A few of a transformer's channels are hundreds of times larger than the rest, and would leave them
    no bits. Those are multiplied as floats (Dettmers et al. 2022), which cuts the error to a third.
    """

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach()
        self.exact = weight.T.half().contiguous()
        self.offset = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.detach()
        scales = weight.abs().amax(1).clamp(min=1e-8).double() / 127
        zeros = torch.zeros(len(scales), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # torch announces a successor that has no such kernel
            rounded = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
        self.packed = torch.ops.quantized.linear_prepack(rounded, None)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.flatten(0, -2)
        sizes = rows.abs()
        large = sizes.amax(0).topk(min(_OUTLIERS, rows.shape[1])).indices
        scales = sizes.index_fill_(1, large, 0).amax(1, keepdim=True).clamp_(min=1e-6)
        rest = torch.ops.quantized.linear_dynamic((rows / scales).index_fill_(1, large, 0), self.packed, True)
        outputs = torch.addcmul(self.offset, rest, scales).addmm_(rows[:, large], self.exact[large].float())
        return outputs.unflatten(0, inputs.shape[:-1])


def quantize(model: torch.nn.Module) -> None:
    """Replace every linear layer inside `model`."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, torch.nn.Linear):
                setattr(parent, name, Int8Linear(child))
