#!/usr/bin/env python3
"""Times convolutions and pools in Weave and in PyTorch, both with the channels last.

The Python that runs this script needs torch.
"""

import argparse
import importlib
import statistics
import subprocess
from pathlib import Path
from typing import Any

from fft import ROOT, microseconds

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


def time_weave(program: Path, *arguments: str) -> tuple[float, float]:
    words = subprocess.check_output([program.resolve(), *arguments], text=True).split()
    return float(words[1]), float(words[3])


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

    wait = torch.cuda.synchronize if gpu else lambda: None
    with torch.no_grad():
        cotangent = torch.randn_like(forward())
        alone = microseconds(forward, wait)
    inputs = [x, weight] if op == "conv" else [x]
    return alone, microseconds(lambda: torch.autograd.grad(forward(), inputs, cotangent), wait)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("cases", nargs="*", help="as weave-bench-convolution takes them")
    parser.add_argument("--batch", type=int, default=64, help="of the usual cases")
    parser.add_argument("--rounds", type=int, default=3, help="the two take turns, and the best counts")
    parser.add_argument("--dtype", help="float32 on the CPU and bfloat16 on a GPU, unless given")
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/bench/weave-bench-convolution")
    options = parser.parse_args()
    gpu = options.device != "cpu"
    dtype = options.dtype or ("bfloat16" if gpu else "float32")
    cases = options.cases or [case.replace(":", f":{options.batch}x", 1) for case in CASES]
    ratios: dict[str, list[tuple[float, float]]] = {}
    print(f"{'microseconds':32}{'weave':>10}{'torch':>10}{'speed-up':>10}   and with gradients")
    for case in cases:
        rounds = [
            (*time_weave(options.program, options.device, dtype, case), *time_torch(case, dtype, gpu))
            for _ in range(options.rounds)
        ]
        best = [min(column) for column in zip(*rounds, strict=True)]
        own, peer = best[:2], best[2:]
        ratios.setdefault("convolutions" if case.startswith("conv") else "pools", []).append(
            (peer[0] / own[0], peer[1] / own[1])
        )
        print(
            f"{case:32}"
            + "".join(f"{a:10.0f}{b:10.0f}{b / a:10.2f}" for a, b in zip(own, peer, strict=True)),
            flush=True,
        )
    for kind, pairs in ratios.items():
        alone, training = (statistics.geometric_mean(column) for column in zip(*pairs, strict=True))
        print(f"{kind}: geometric mean {alone:.2f}, and {training:.2f} with gradients")


if __name__ == "__main__":
    main()
