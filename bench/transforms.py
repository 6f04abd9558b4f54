#!/usr/bin/env python3
"""Times a gradient for each example of a small network, in Weave and by jax.jit of vmap(grad).

Weave's time includes building and transforming the graph. The Python that runs this script needs JAX.
"""

import argparse
import ctypes
import importlib
import math
import subprocess
import sys
from pathlib import Path
from typing import Any

from fft import ROOT, microseconds

CASES = ["32x64x128", "256x64x128", "2048x64x128", "128x784x256"]
CLASSES = 10


def keep_memory() -> None:
    """Tells glibc to, or a peer may spend most of its time on page faults in its results."""
    trim_threshold, mmap_max, arena_max = -1, -4, -8
    for parameter, value in ((trim_threshold, 2**31 - 1), (mmap_max, 0), (arena_max, 1)):
        ctypes.CDLL(None).mallopt(parameter, value)


def time_jax(case: str, device: str) -> tuple[float, float]:
    """The microseconds, and the sum of the gradients' squares."""
    jax, numpy = importlib.import_module("jax"), importlib.import_module("numpy")
    place = jax.devices("cpu" if device == "cpu" else "gpu")[0]
    batch, inputs, hidden = map(int, case.split("x"))

    def waves(shape: tuple[int, ...], seed: int, scale: float) -> Any:
        values = scale * numpy.sin(numpy.arange(math.prod(shape), dtype="float64") ** 2 + seed)
        return jax.device_put(values.reshape(shape).astype("float32"), place)

    def loss(p: list[Any], x: Any, label: Any) -> Any:
        logits = jax.numpy.tanh(x @ p[0] + p[1]) @ p[2] + p[3]
        return jax.nn.logsumexp(logits) - logits[label]

    shapes = [(inputs, hidden), (hidden,), (hidden, CLASSES), (CLASSES,)]
    parameters = [waves(shape, seed, 0.1) for seed, shape in enumerate(shapes)]
    x = waves((batch, inputs), 4, 1)
    labels = jax.device_put(numpy.arange(batch, dtype="int32") % CLASSES, place)
    each = jax.jit(jax.vmap(jax.grad(loss), in_axes=(None, 0, 0)))
    squares = sum(float((numpy.asarray(g, "float64") ** 2).sum()) for g in each(parameters, x, labels))
    return microseconds(lambda: jax.block_until_ready(each(parameters, x, labels)), lambda: None), squares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("cases", nargs="*", default=CASES, help="BATCHxINPUTSxHIDDEN")
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/bench/weave-bench-transforms")
    options = parser.parse_args()
    keep_memory()
    report = subprocess.check_output([options.program.resolve(), options.device, *options.cases], text=True)
    for case, line in zip(options.cases, report.splitlines(), strict=True):
        own, own_squares = float(line.split()[1]), float(line.split()[-1])
        peer, squares = time_jax(case, options.device)
        if not math.isclose(own_squares, squares, rel_tol=1e-4):
            sys.exit(f"{case}: the gradients' squares add up to {own_squares}, and JAX's to {squares}")
        print(f"{case:16} weave {own:9.1f}  jax {peer:9.1f} us  speed-up {peer / own:.2f}", flush=True)


if __name__ == "__main__":
    main()
