"""Times one peer in this process: python -m peers.worker PEER {cpu,gpu} {time,warm} NAME...

Prints a line of JSON after each workload, so a crash loses only what follows it.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from .jax_library import Jax
from .library import Array, Function, Library, Operand
from .mlx_library import Mlx
from .numpy_library import NumPy
from .torch_library import Torch
from .workloads import Workload, workloads

BATCHES = 5
GPU_BATCH_SECONDS = 0.01  # as in weave-bench
CPU_BATCH_SECONDS = 0.04
HEAP_BYTES = 1 << 30
INDEX_DTYPES = ("int32", "uint32", "int64")


class Peer(NamedTuple):
    library: Callable[[bool], Library]
    form: Literal["eager", "builtin", "compiled"]
    on_gpu: bool  # whether it is compared there too


PEERS = {
    "numpy": Peer(NumPy, "eager", False),
    "torch": Peer(Torch, "eager", True),
    "torch.builtin": Peer(Torch, "builtin", True),
    "torch.compile": Peer(Torch, "compiled", True),
    "jax.jit": Peer(Jax, "compiled", True),
    "mlx": Peer(Mlx, "eager", False),
    "mlx.builtin": Peer(Mlx, "builtin", False),
    "mlx.compile": Peer(Mlx, "compiled", False),
}


def check(lib: Library, workload: Workload, results: tuple[Array, ...]) -> None:
    """Makes sure that the peer did the same job. It may return narrower indices."""
    for result, wanted in zip(results, workload.outputs, strict=True):
        got = lib.describe(result)
        if got.dtype in INDEX_DTYPES:
            got = got._replace(dtype="int64")
        if got != wanted:
            raise ValueError(f"gave {got}, not {wanted}")
        if not lib.is_row_major(result):
            raise ValueError("gave a result that is not row-major")


def time_batch(lib: Library, function: Function, inputs: tuple[Array, ...], calls: int) -> float:
    """Seconds for each of `calls` calls back to back. A result is freed before the next call."""
    start = time.perf_counter()
    for _ in range(calls - 1):
        function(*inputs)
    lib.wait(function(*inputs))
    return (time.perf_counter() - start) / calls


def measure(lib: Library, function: Function, workload: Workload, batch_seconds: float) -> dict[str, Any]:
    """Times the first call and then, unless batch_seconds is 0, the median of warm batches."""
    inputs = tuple(
        lib.indices(operand, workload.inputs[0].shape[0]) if operand.dtype == "int64" else lib.random(operand)
        for operand in workload.inputs
    )
    lib.wait(inputs)
    start = time.perf_counter()
    results = function(*inputs)
    lib.wait(results)
    record: dict[str, Any] = {"operands": workload.signature, "first_seconds": time.perf_counter() - start}
    check(lib, workload, results)
    del results
    if batch_seconds:
        calls = 1
        for _ in range(2):  # finds the batch's length, and warms the allocator up to it
            calls = max(1, round(batch_seconds / time_batch(lib, function, inputs, calls)))
        record["seconds"] = statistics.median(
            time_batch(lib, function, inputs, calls) for _ in range(BATCHES)
        )
    return record


def bind(lib: Library, workload: Workload) -> Function:
    formula = workload.formula
    return lambda *inputs: formula(lib, *inputs)


def main(peer_name: str, device: str, mode: str, *names: str) -> None:
    peer, on_gpu = PEERS[peer_name], device == "gpu"
    lib = peer.library(on_gpu)
    compiled = peer.form == "compiled"
    batch_seconds = 0 if mode == "warm" else GPU_BATCH_SECONDS if on_gpu else CPU_BATCH_SECONDS
    print(json.dumps({"version": lib.version}), flush=True)
    if batch_seconds and not on_gpu:
        # The heap that glibc keeps would still grow, and fault, for many calls. Grow it beforehand.
        touched = b"x" * HEAP_BYTES
        del touched

    # Start-up, as in weave-bench: one tiny op that no workload uses.
    lib.wait(lib.prepare(lambda x: (lib.xp.floor(x),), compiled)(lib.random(Operand("float32", (8,)))))

    for name in names:
        workload = workloads(on_gpu)[name]
        function = lib.builtins().get(name) if peer.form == "builtin" else bind(lib, workload)
        if function is None:
            continue
        lib.allow_doubles(workload.inputs[0].dtype in ("float64", "complex128"))
        try:
            record = measure(lib, lib.prepare(function, compiled), workload, batch_seconds)
        except Exception as error:  # noqa: BLE001 - whatever a peer raises is reported, and the run goes on
            record = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
        print(json.dumps({"name": name, **record}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
