#!/usr/bin/env python3
"""Times masked_select, unique, searchsorted and random_choice on 10 million elements, in Weave and its peers.

All get the same inputs, already on the device, and Weave's results are compared with each peer's. The
Python that runs this script needs numpy; torch and jax are timed if it has them.
"""

import argparse
import importlib
import importlib.util
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SIZE = 10_000_000

np: Any = importlib.import_module("numpy")
rng: Any = np.random.default_rng(1)


def normal(dtype: str, size: int = SIZE) -> Any:
    return rng.standard_normal(size, dtype)


# A name starts with its op. The second array is not used by `unique`, and gives `choice` only a shape.
CASES: dict[str, Callable[[], tuple[Any, Any]]] = {
    "masked_select float32, half": lambda: (normal("float32"), rng.random(SIZE) < 0.5),
    "masked_select float32, 1%": lambda: (normal("float32"), rng.random(SIZE) < 0.01),
    "masked_select float64, half": lambda: (normal("float64"), rng.random(SIZE) < 0.5),
    "unique float32, normal": lambda: (normal("float32"), 0),
    "unique float64, normal": lambda: (normal("float64"), 0),
    "unique int32, below 1,000": lambda: (rng.integers(1000, size=SIZE, dtype="int32"), 0),
    "unique int64, below 1,000,000": lambda: (rng.integers(10**6, size=SIZE), 0),
    "searchsorted float32, in 10 million": lambda: (np.sort(normal("float32")), normal("float32")),
    "searchsorted float64, in 10 million": lambda: (np.sort(normal("float64")), normal("float64")),
    "searchsorted float32, in 1,000": lambda: (np.sort(normal("float32", 1000)), normal("float32")),
    "choice float64, of 1,000": lambda: (rng.dirichlet(np.ones(1000)), np.zeros(SIZE, bool)),
}


class Peer:
    def __init__(self, name: str, gpu: bool) -> None:
        self.name, self.gpu = name, gpu
        self.module: Any = importlib.import_module(name)
        self.space: Any = importlib.import_module("jax.numpy") if name == "jax" else self.module
        if name == "jax":
            self.module.config.update("jax_enable_x64", True)
            self.module.config.update("jax_platforms", "cuda" if gpu else "cpu")

    def upload(self, a: Any) -> Any:
        return (
            self.space.asarray(a, device="cuda")
            if self.name == "torch" and self.gpu
            else self.space.asarray(a)
        )

    def compute(self, op: str, a: Any, b: Any) -> Any:
        if op == "masked_select":
            return a[b]
        if op == "unique":
            return self.space.unique(a)
        if op == "searchsorted":
            return self.space.searchsorted(a, b)
        if self.name == "torch":
            return self.module.multinomial(a, SIZE, replacement=True)
        if self.name == "jax":
            return self.module.random.choice(self.module.random.key(1), len(a), (SIZE,), p=a)
        return rng.choice(len(a), SIZE, p=a)

    def run(self, op: str, a: Any, b: Any, calls: int) -> Any:
        for _ in range(calls):
            result = self.compute(op, a, b)
        if self.name == "jax":
            result.block_until_ready()
        if self.name == "torch" and self.gpu:
            self.module.cuda.synchronize()
        return result


def seconds(run: Callable[[int], Any], calls: int) -> float:
    start = time.perf_counter()
    run(calls)
    return (time.perf_counter() - start) / calls


def milliseconds(run: Callable[[int], Any]) -> float:
    """As bench_time: the median of five batches, but a slow call is timed once. It is warm already."""
    once = seconds(run, 1)
    return 1e3 * (
        once if once > 0.5 else statistics.median(seconds(run, int(0.05 / once) + 1) for _ in range(5))
    )


def time_peer(peer: Peer, op: str, inputs: tuple[Any, Any], ours: Any) -> float:
    run = partial(peer.run, op, peer.upload(inputs[0]), peer.upload(inputs[1]))
    theirs = run(1)
    if op != "choice" and not np.array_equal(ours, theirs.cpu() if peer.name == "torch" else theirs):
        raise SystemExit(f"{op}: Weave and {peer.name} differ")
    return milliseconds(run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument("--only", default="", help="the cases whose names contain this")
    parser.add_argument("--peers", nargs="*", default=["numpy", "torch", "jax"])
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/bench/weave-bench-selection")
    options = parser.parse_args()
    gpu = options.device == "gpu"
    peers = [
        Peer(n, gpu) for n in options.peers if importlib.util.find_spec(n) and not (gpu and n == "numpy")
    ]
    inputs = {name: make() for name, make in CASES.items() if options.only in name}
    print(f"{'ms':38}{'Weave':>10}" + "".join(f"{peer.name:>10}" for peer in peers))
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: f"{folder}/{number}.npz" for number, name in enumerate(inputs)}
        command = [options.program.resolve(), options.device]
        for name, (a, b) in inputs.items():
            np.savez(paths[name], a=a, b=b)
            command += [name.split()[0], paths[name]]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        for name, weave in zip(inputs, map(float, printed.split()), strict=True):
            times = [time_peer(peer, name.split()[0], inputs[name], np.load(paths[name])) for peer in peers]
            print(f"{name:38}" + "".join(f"{t:10.3f}" for t in [weave, *times]), flush=True)


if __name__ == "__main__":
    main()
