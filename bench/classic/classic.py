#!/usr/bin/env python3
"""Runs the classic kernels in Weave, NumPy and jax.jit, compares the results, and prints a Markdown table.

All start from the same state, already on the device. The Python that runs this script needs numpy; jax is
timed if it has that. NumPy always runs on the CPU. The exit status is 1 if a result differs.
"""

import argparse
import importlib
import importlib.util
import multiprocessing
import re
import statistics
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy_kernels
from numpy_kernels import State, np

HERE = Path(__file__).resolve().parent
KERNELS = re.findall(r"^KERNEL\((\w+)", (HERE / "kernels.def").read_text(encoding="utf-8"), re.MULTILINE)


class Cost(NamedTuple):
    milliseconds: float
    arrays: float  # the peak of their megabytes, with the state
    process: float  # the megabytes by which its resident memory grew


def load(path: Path) -> State:
    with np.load(path) as file:
        return tuple(file[name] for name in sorted(file))


def compare(name: str, peer: str, theirs: State, folder: Path) -> None:
    """Each array must agree to 8 digits of its largest element. Mandelbrot's orbits are chaotic, so 4 do."""
    limit = 1e-4 if name == "mandelbrot" else 1e-8
    for number, (ours, other) in enumerate(zip(load(folder / "last.npz"), theirs, strict=True)):
        error = np.abs(ours - np.asarray(other)).max()
        if not error <= limit * np.abs(ours).max():
            raise ValueError(f"{name}: Weave and {peer} differ by {error:.3g} in array {number}")


def milliseconds(start: Callable[[], State], advance: Callable[[State], State]) -> float:
    """As weave-bench-classic: the median of five runs, or one that takes over half a second."""
    times: list[float] = []
    while not times or (len(times) < 5 and times[0] < 0.5):
        state = start()
        begin = time.perf_counter()
        advance(state)
        times.append(time.perf_counter() - begin)
    return 1e3 * statistics.median(times)


def resident_peak() -> float:
    return 1024 * float(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text("utf-8"))[0])


def run_numpy(name: str, steps: int, folder: Path) -> Cost:
    step = getattr(numpy_kernels, name)

    def start() -> State:
        return load(folder / "first.npz")

    def advance(state: State) -> State:
        for k in range(steps):
            state = step(k, *state)
        return state

    before = resident_peak()
    tracemalloc.start()
    result = advance(start())
    arrays, process = tracemalloc.get_traced_memory()[1], resident_peak() - before
    tracemalloc.stop()
    compare(name, "NumPy", result, folder)
    return Cost(milliseconds(start, advance), arrays / 1e6, process / 1e6)


def run_jax(name: str, steps: int, folder: Path, gpu: bool) -> float:
    jax: Any = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", "cuda" if gpu else "cpu")
    step = getattr(importlib.import_module("jax_kernels"), name)
    loop = jax.jit(lambda state: jax.lax.fori_loop(0, steps, lambda k, now: step(k, *now), state))
    first = jax.block_until_ready(jax.device_put(load(folder / "first.npz")))
    compare(name, "JAX", loop(first), folder)
    return milliseconds(lambda: first, lambda state: jax.block_until_ready(loop(state)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("device", choices=["cpu", "gpu"])
    add("names", nargs="*", metavar="name", help=f"of {', '.join(KERNELS)} (default: all)")
    add("--style", default="guide", help="where Weave's loop evaluates: see weave-bench-classic")
    add("--peers", default="numpy,jax", help="a comma-separated choice of these (default: both)")
    add("--program", type=Path, default=HERE.parent.parent / "build/release/bench/weave-bench-classic")
    options = parser.parse_intermixed_args()
    peers = options.peers.split(",")
    if unknown := (set(options.names) - set(KERNELS)) | (set(peers) - {"numpy", "jax"}):
        parser.error(f"no such kernel or peer: {', '.join(sorted(unknown))}")
    print("| kernel | n | steps | launches | Weave, ms | × NumPy | × jax.jit | arrays, MB | process, MB |")
    print("|---|" + "--:|" * 8)
    ratios = []
    for name in options.names or KERNELS:
        numpy, jax = Cost(np.nan, np.nan, np.nan), np.nan
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            command = [options.program.resolve(), "--save", folder, f"--style={options.style}"]
            printed = subprocess.check_output([*command, options.device, name], text=True)
            _, size, steps, spent, launches, *memory = printed.split()
            weave = Cost(float(spent), *map(float, memory))
            if "numpy" in peers:
                with multiprocessing.get_context("spawn").Pool(1) as fresh:  # for the process's peak
                    numpy = fresh.apply(run_numpy, (name, int(steps), folder))
            if "jax" in peers and importlib.util.find_spec("jax"):
                jax = run_jax(name, int(steps), folder, options.device == "gpu")
        ratios.append((numpy.milliseconds / weave.milliseconds, jax / weave.milliseconds))
        row = (
            f"| {name} | {size} | {steps} | {launches} | {weave.milliseconds:.1f} "
            f"| {ratios[-1][0]:.2f} | {ratios[-1][1]:.2f} "
            f"| {weave.arrays:.1f} : {numpy.arrays:.1f} | {weave.process:.1f} : {numpy.process:.1f} |"
        )
        print(row.replace("nan", "-"), flush=True)
    means = np.exp(np.log(ratios).mean(0))
    print(f"| geometric mean | | | | | {means[0]:.2f} | {means[1]:.2f} | | |".replace("nan", "-"))
    print("\nA ratio is the peer's time over Weave's. Memory is the peak, as Weave's : NumPy's.")


if __name__ == "__main__":
    main()
