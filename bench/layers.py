"""What the benchmarks of a network's layers share: each times its cases alone and with their gradients."""

import argparse
import importlib
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fft import ROOT, microseconds


def parser_for(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("device")
    parser.add_argument("cases", nargs="*", help=f"as weave-bench-{name} takes them")
    parser.add_argument("--rounds", type=int, default=3, help="the two take turns, and the best counts")
    parser.add_argument("--dtype", help="float32 on the CPU and bfloat16 on a GPU, unless given")
    parser.add_argument("--program", type=Path, default=ROOT / f"build/release/bench/weave-bench-{name}")
    return parser


def time_weave(program: Path, *arguments: str) -> tuple[float, float]:
    words = subprocess.check_output([program.resolve(), *arguments], text=True).split()
    return float(words[1]), float(words[3])


def time_in_torch(forward: Callable[[], Any], inputs: list[Any], gpu: bool) -> tuple[float, float]:
    torch = importlib.import_module("torch")
    wait = torch.cuda.synchronize if gpu else lambda: None
    with torch.no_grad():
        cotangent = torch.randn_like(forward())
        alone = microseconds(forward, wait)
    return alone, microseconds(lambda: torch.autograd.grad(forward(), inputs, cotangent), wait)


def compare(
    options: argparse.Namespace,
    cases: list[str],
    time_torch: Callable[[str, str, bool], tuple[float, float]],
    kind_of: Callable[[str], str],
) -> None:
    """Prints a line for each case, and the geometric means of each kind."""
    gpu = options.device != "cpu"
    dtype = options.dtype or ("bfloat16" if gpu else "float32")
    ratios: dict[str, list[tuple[float, float]]] = {}
    print(f"{'microseconds':32}{'weave':>10}{'torch':>10}{'speed-up':>10}   and with gradients")
    for case in cases:
        rounds = [
            (*time_weave(options.program, options.device, dtype, case), *time_torch(case, dtype, gpu))
            for _ in range(options.rounds)
        ]
        best = [min(column) for column in zip(*rounds, strict=True)]
        own, peer = best[:2], best[2:]
        ratios.setdefault(kind_of(case), []).append((peer[0] / own[0], peer[1] / own[1]))
        print(
            f"{case:32}"
            + "".join(f"{a:10.0f}{b:10.0f}{b / a:10.2f}" for a, b in zip(own, peer, strict=True)),
            flush=True,
        )
    for kind, pairs in ratios.items():
        alone, training = (statistics.geometric_mean(column) for column in zip(*pairs, strict=True))
        print(f"{kind}: geometric mean {alone:.2f}, and {training:.2f} with gradients")
