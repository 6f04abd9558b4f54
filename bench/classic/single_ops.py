#!/usr/bin/env python3
"""Times single ops that NumPy has tuned by hand against Weave's, on the CPU, and compares their results.

It calls libweave.so through ctypes. A time is the median of nine calls, each of which makes a new result.
"""

import argparse
import ctypes
import statistics
import time
from collections.abc import Callable, Iterator
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

from numpy_kernels import Array, np

INTEGERS = "int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()
DTYPES = ["bool", *INTEGERS, "float16", "bfloat16", "float32", "float64"]


class Dims(ctypes.Structure):
    _fields_ = [("n", c_int), ("at", c_int64 * 16)]


class Weave:
    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path))

    def call(self, name: str, *arguments: Any) -> c_void_p:
        function = getattr(self.library, f"wv_{name}")
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def upload(self, scope: c_void_p, a: Array) -> c_void_p:
        shape = Dims(a.ndim, a.shape)
        return self.call("from_host", scope, c_void_p(a.ctypes.data), shape, DTYPES.index(a.dtype.name))

    def run(self, op: str, a: c_void_p, into: Array = None) -> None:
        s = self.call("scope_open", b"cpu")
        if op in ("floor_divide", "remainder"):
            result = self.call(op, s, a, self.call("int", s, c_int64(3)))
        elif op == "einsum":
            result = self.call(op, s, c_char_p(b"ij,ij->i"), (c_void_p * 2)(a, a), c_size_t(2))
        else:
            options: dict[str, list[Any]] = {"sort": [-1], "median": [Dims(-1), False]}
            result = self.call(op, s, a, *options.get(op, []))
        status = self.library.wv_eval(ctypes.byref(result), c_size_t(1))
        if into is not None:
            dtype = DTYPES.index(into.dtype.name)
            status |= self.library.wv_read(result, c_void_p(into.ctypes.data), c_size_t(into.size), dtype)
        if status | self.library.wv_scope_close(s):
            raise RuntimeError(f"{op} failed")


def cases() -> Iterator[tuple[str, Array, Callable[[Array], Array]]]:
    rng = np.random.default_rng(1)
    for dtype in "float64", "float32", "int64", "int32":
        for length in 16, 64, 100, 200, 1000:
            yield "sort", (1e6 * rng.standard_normal((10**6 // length, length))).astype(dtype), np.sort
    for dtype in INTEGERS:
        a = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, 2 * 10**6, dtype)
        yield "floor_divide", a, lambda a: a // 3
        yield "remainder", a, lambda a: a % 3
    for dtype in "float64", "float32":
        for length in 2, 3, 4, 8, 16:
            yield "einsum", rng.random((10**6, length), dtype), lambda a: np.einsum("ij,ij->i", a, a)
        yield "median", rng.standard_normal(2 * 10**6, dtype), np.median
        for op in "log", "log2", "log10", "log1p", "exp":
            yield op, 80 * rng.random(2 * 10**6, dtype), getattr(np, op)


def milliseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(9):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", help="such as sort or log (default: all)")
    parser.add_argument(
        "--library", type=Path, default=Path(__file__).parents[2] / "build/release/libweave.so"
    )
    options = parser.parse_args()
    weave = Weave(options.library.resolve())
    print(f"{'':38}{'Weave, ms':>10}{'NumPy, ms':>10}{'ratio':>7}")
    for op, a, in_numpy in cases():
        if options.ops and op not in options.ops:
            continue
        scope = weave.call("scope_open", b"cpu")
        uploaded, expected = weave.upload(scope, a), np.asarray(in_numpy(a))
        result = np.empty_like(expected)
        weave.run(op, uploaded, result)
        if a.dtype.kind == "f":
            np.testing.assert_allclose(result, expected, rtol=16 * np.finfo(a.dtype).eps)
        else:
            np.testing.assert_array_equal(result, expected)
        ours, theirs = milliseconds(partial(weave.run, op, uploaded)), milliseconds(partial(in_numpy, a))
        print(
            f"{op:13}{a.dtype.name:8}{a.shape!s:17}{ours:10.2f}{theirs:10.2f}{theirs / ours:7.2f}", flush=True
        )
        weave.library.wv_scope_close(scope)


if __name__ == "__main__":
    main()
