#!/usr/bin/env python3
"""Times convolutions and pools in Weave and in PyTorch, both with the channels last.

The Python that runs this script needs torch.
"""

import importlib
from typing import Any

from layers import compare, parser_for, time_in_torch

# As weave-bench-convolution takes them, without the batch. The first eleven are ResNet-18's layers.
CASES = [
    "conv:224x224x3:64:7:2:1",
    "conv:56x56x64:64:3:1:1",
    "conv:56x56x64:128:3:2:1",
    "conv:56x56x64:128:1:2:1",
    "conv:28x28x128:128:3:1:1",
    "conv:28x28x128:256:3:2:1",
    "conv:28x28x128:256:1:2:1",
    "conv:14x14x256:256:3:1:1",
    "conv:14x14x256:512:3:2:1",
    "conv:14x14x256:512:1:2:1",
    "conv:7x7x512:512:3:1:1",
    "conv:56x56x128:128:3:1:128",
    "conv:3000x80:384:3:1:1",
    "max:112x112x64:64:3:2:1",
    "avg:56x56x128:128:2:2:1",
    "avg:56x56x128:128:3:1:1",
]


def time_torch(case: str, dtype: str, gpu: bool) -> tuple[float, float]:
    """The op alone, and with its gradients."""
    torch = importlib.import_module("torch")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    op, shape_text, *numbers = case.split(":")
    shape, (outputs, kernel, stride, groups) = [int(n) for n in shape_text.split("x")], map(int, numbers)
    axes, padding = len(shape) - 2, (kernel - 1) // 2

    def channels_last(sizes: list[int]) -> Any:
        made = torch.randn(sizes, dtype=getattr(torch, dtype), device="cuda" if gpu else "cpu")
        return made.movedim(-1, 1).requires_grad_()

    x, weight = channels_last(shape), channels_last([outputs, *[kernel] * axes, shape[-1] // groups])
    function = getattr(torch.nn.functional, f"conv{axes}d" if op == "conv" else f"{op}_pool{axes}d")

    def forward() -> Any:
        return (
            function(x, weight, None, stride, padding, 1, groups)
            if op == "conv"
            else function(x, kernel, stride, padding)
        )

    return time_in_torch(forward, [x, weight] if op == "conv" else [x], gpu)


def main() -> None:
    parser = parser_for("convolution", __doc__)
    parser.add_argument("--batch", type=int, default=64, help="of the usual cases")
    options = parser.parse_args()
    cases = options.cases or [case.replace(":", f":{options.batch}x", 1) for case in CASES]
    compare(options, cases, time_torch, lambda case: "convolutions" if case.startswith("conv") else "pools")


if __name__ == "__main__":
    main()
