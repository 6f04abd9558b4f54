#!/usr/bin/env python3
"""Times matrix products in Weave and in PyTorch. With WEAVE_BLAS=off, a GPU's are Weave's own kernels.

linear_gelu is gelu(x @ w + b) + residual, which PyTorch compiles.
The Python that runs this script needs torch.
"""

import importlib
from typing import Any

from layers import compare, parser_for, time_in_torch

# As weave-bench-matmul takes them.
SIZES = ["4096x4096x4096", "512x14336x4096", "64x4096x4096", "4097x1023x777"]
CASES = [f"matmul:{sizes}" for sizes in SIZES] + ["linear_gelu:4096x4096x1024"]


def time_torch(case: str, dtype: str, gpu: bool) -> tuple[float, float]:
    torch = importlib.import_module("torch")
    kind, sizes = case.split(":")
    m, n, k = map(int, sizes.split("x"))

    def normal(*shape: int) -> Any:
        return torch.randn(shape, dtype=getattr(torch, dtype), device="cuda" if gpu else "cpu")

    x = normal(m, k).requires_grad_()
    w = (normal(n, k).T if kind == "inner" else normal(k, n)).requires_grad_()
    if kind != "linear_gelu":
        return time_in_torch(lambda: x @ w, [x, w], gpu)
    bias, residual = normal(n), normal(m, n)
    layer = torch.compile(lambda: torch.nn.functional.gelu(x @ w + bias) + residual)
    return time_in_torch(layer, [x, w], gpu)


def main() -> None:
    options = parser_for("matmul", __doc__).parse_intermixed_args()
    compare(options, options.cases or CASES, time_torch, lambda case: case.split(":")[0])


if __name__ == "__main__":
    main()
