#!/usr/bin/env python3
"""Times Fourier transforms in Weave, and in NumPy and SciPy on the CPU or in PyTorch on a GPU.

SciPy gets as many workers as there are cores. The Python that runs this script needs the peers.
"""

import argparse
import functools
import importlib
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent

# As weave-bench-fft takes them. A GPU gets the size in brackets, so that its cache does not hold the arrays.
CASES = [
    "fft:complex64:4194304[33554432]:0",
    "fft:complex128:4194304[33554432]:0",
    "fft:complex128:1000000[10000000]:0",
    "fft:complex128:262147[4194319]:0",
    "fft:float32:4194304[33554432]:0",
    "rfft:float32:4194304[67108864]:0",
    "irfft:complex128:2097153[16777217]:0",
    "fft:complex64:4096[32768]x1024:1",
    "ifft:complex64:4096[32768]x1024:1",
    "fft:complex64:1024x4096[32768]:0",
    "fft:complex64:2048[16384]x1009:1",
    "fft:complex128:128[1024]x32768:1",
    "rfft:float32:16384[131072]x400:1",
    "fft:complex64:2048[8192]x2048:0,1",
    "rfft:float64:2048[8192]x2048:0,1",
    "irfft:complex64:2048[16384]x1025:0,1",
    "fft:complex128:128[512]x128x128:0,1,2",
]


def for_device(case: str, gpu: bool) -> str:
    before, rest = case.split("[")
    size, after = rest.split("]")
    return (before.rstrip("0123456789") + size if gpu else before) + after


def microseconds(call: Callable[[], Any], wait: Callable[[], Any]) -> float:
    """The median of five batches of about 20 ms, after a warm-up."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    batch(1)
    calls = max(1, int(0.02 / batch(1)))
    return 1e6 * statistics.median(batch(calls) for _ in range(5))


def time_peers(case: str, gpu: bool) -> dict[str, float]:
    name, dtype, shape_text, axes_text = case.split(":")
    shape, axes = [int(n) for n in shape_text.split("x")], [int(n) for n in axes_text.split(",")]
    if gpu:
        torch = importlib.import_module("torch")
        x = torch.randn(shape, dtype=getattr(torch, dtype), device="cuda")
        call = functools.partial(getattr(torch.fft, name + "n"), x, dim=axes)
        return {"torch": microseconds(call, torch.cuda.synchronize)}
    numpy = importlib.import_module("numpy")
    x = numpy.random.default_rng(1).standard_normal(shape).astype(dtype)
    times = {}
    for peer, options in (("numpy", {}), ("scipy", {"workers": len(os.sched_getaffinity(0))})):
        function = getattr(importlib.import_module(peer + ".fft"), name + "n")
        times[peer] = microseconds(functools.partial(function, x, axes=axes, **options), lambda: None)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("cases", nargs="*", help="as weave-bench-fft takes them")
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/bench/weave-bench-fft")
    options = parser.parse_args()
    gpu = options.device != "cpu"
    cases = options.cases or [for_device(case, gpu) for case in CASES]
    report = subprocess.check_output([options.program.resolve(), options.device, *cases], text=True)
    ratios = []
    for case, line in zip(cases, report.splitlines(), strict=True):
        own, peers = float(line.split()[1]), time_peers(case, gpu)
        ratios.append(min(peers.values()) / own)
        columns = "".join(f"{peer:>7} {us:9.0f}" for peer, us in peers.items())
        print(f"{case:36} weave {own:9.0f}{columns} us  speed-up {ratios[-1]:.2f}", flush=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}")


if __name__ == "__main__":
    main()
