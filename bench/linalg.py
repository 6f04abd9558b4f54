#!/usr/bin/env python3
"""Times linear algebra in Weave and in those of NumPy, SciPy, PyTorch and JAX that this Python has.

Each library gets a process of its own, so that one's idle threads do not slow another. A time is the median
of five batches after a warm-up, as in timing.c, and includes the wait for the results.
"""

import argparse
import importlib
import importlib.util
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PEERS = {"cpu": ("numpy", "scipy", "torch", "jax"), "gpu": ("torch", "jax")}
OPS = ("solve", "inv", "lu", "cholesky", "qr", "eigh", "svd", "svdvals", "eig")


def default_cases(device: str) -> list[str]:
    fast, slow, dtype = (2000, 1000, "float64") if device == "cpu" else (4096, 1024, "float32")
    sizes = {op: slow if op in ("eigh", "svd", "svdvals", "eig") else fast for op in OPS}
    large = [f"{op}:{dtype}:1:{n}:{n}" for op, n in sizes.items()] + [f"lstsq:{dtype}:1:20000:200"]
    return [*large, "solve:float32:1000000:4:4", "solve:float64:1000000:4:4"]


def call_of(peer: str, device: str, case: str) -> Callable[[], Any] | None:
    """None if the peer lacks the op."""
    numpy: Any = importlib.import_module("numpy")
    op, dtype, *sizes = case.split(":")
    count, m, n = map(int, sizes)
    random = numpy.random.default_rng(1)
    batch = (count,) if count > 1 else ()
    a, b = (random.standard_normal((*batch, m, columns), dtype) for columns in (n, 1))
    if op in ("cholesky", "eigh"):
        a = a @ a.swapaxes(-1, -2) / n + numpy.eye(n, dtype=dtype)
    inputs = [a, b] if op in ("solve", "lstsq") else [a]
    library: Any = importlib.import_module(peer)
    function = getattr(importlib.import_module(f"{peer}{'.numpy' * (peer == 'jax')}.linalg"), op, None)
    if function is None or (peer == "scipy" and batch):
        return None
    options: dict[str, Any] = {"full_matrices": False} if op == "svd" else {}
    if peer == "scipy":
        fastest: Any = {"qr": {"mode": "economic"}, "eigh": {"driver": "evd"}, "lu": {"p_indices": True}}
        options |= fastest.get(op, {}) | {"check_finite": False}
    if peer == "jax":
        library.config.update("jax_enable_x64", True)
        inputs = [library.device_put(x, library.devices(device)[0]) for x in inputs]
        compiled = library.jit(lambda *x: function(*x, **options))
        return lambda: library.block_until_ready(compiled(*inputs))
    if peer == "torch":
        inputs = [library.from_numpy(x).to("cpu" if device == "cpu" else "cuda") for x in inputs]
    wait = library.cuda.synchronize if device == "gpu" else lambda: None
    return lambda: (function(*inputs, **options), wait())


def seconds_of(call: Callable[[], Any]) -> float:
    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls

    batch(1)
    once = batch(1)
    return once if once > 1 else statistics.median(batch(int(0.02 / once) + 1) for _ in range(5))


def times_of(command: list[str]) -> dict[str, float]:
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return {line.split()[0]: float(line.split()[1]) for line in lines}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=PEERS)
    parser.add_argument("cases", nargs="*", metavar="OP:DTYPE:COUNT:M:N")
    parser.add_argument("--program", default=str(ROOT / "build/release/bench/weave-bench-linalg"))
    parser.add_argument("--peers", help="with commas between; by default all that are installed")
    parser.add_argument("--as-peer", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    device, cases = arguments.device, arguments.cases or default_cases(arguments.device)
    if arguments.as_peer:
        for case in cases:
            if call := call_of(arguments.as_peer, device, case):
                print(case, seconds_of(call))
        return
    peers = arguments.peers.split(",") if arguments.peers else filter(importlib.util.find_spec, PEERS[device])
    ours = times_of([arguments.program, device, *cases])
    theirs = {peer: times_of([sys.executable, __file__, device, *cases, "--as-peer", peer]) for peer in peers}
    print(f"{'ms':30}" + "".join(f"{name:>10}" for name in ("weave", *theirs, "speed")))
    for case in cases:
        times = [found.get(case) for found in theirs.values()]
        best = min(filter(None, times), default=float("nan"))
        cells = "".join(f"{t * 1e3:10.4g}" if t else f"{'':10}" for t in (ours[case], *times))
        print(f"{case:30}{cells}{best / ours[case]:10.2f}")


if __name__ == "__main__":
    main()
