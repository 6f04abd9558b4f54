#!/usr/bin/env python3
"""Times attention in Weave and in PyTorch's fused kernels.

On a GPU those are FlashAttention-2, or its memory-efficient kernels for a mask or float32, which that does
not take. The Python that runs this script needs torch.
"""

import importlib

from layers import compare, parser_for, time_in_torch

# As weave-bench-attention takes them.
DECODING = ["full:1x32x8x1x8192x128", "full:1x32x8x1x1024x64"]
GPU_CASES = [f"{kind}:1x32x32x4096x4096x{width}" for kind in ("causal", "masked") for width in (64, 128)]
CPU_CASES = [
    "causal:1x8x8x2048x2048x64",
    "causal:1x8x2x2048x2048x128",
    "masked:1x8x8x1024x1024x64",
    "full:8x12x12x197x197x64",
    "full:64x4x4x32x32x32",
]


def time_torch(case: str, dtype: str, gpu: bool) -> tuple[float, float]:
    torch, back_ends = importlib.import_module("torch"), importlib.import_module("torch.nn.attention")
    kind, sizes = case.split(":")
    batch, heads, groups, m, n, width = map(int, sizes.split("x"))
    device = "cuda" if gpu else "cpu"
    inputs = [
        torch.randn(batch, count, rows, width, dtype=getattr(torch, dtype), device=device, requires_grad=True)
        for count, rows in [(heads, m), (groups, n), (groups, n)]
    ]
    options = {
        "attn_mask": torch.randn(m, n, device=device) > -1 if kind == "masked" else None,
        "is_causal": kind == "causal",
        "enable_gqa": heads != groups,
    }
    with back_ends.sdpa_kernel(
        [back_ends.SDPBackend.FLASH_ATTENTION, back_ends.SDPBackend.EFFICIENT_ATTENTION]
    ):
        return time_in_torch(
            lambda: torch.nn.functional.scaled_dot_product_attention(*inputs, **options), inputs, gpu
        )


def main() -> None:
    options = parser_for("attention", __doc__).parse_intermixed_args()
    cases = options.cases or (CPU_CASES if options.device == "cpu" else GPU_CASES) + DECODING
    compare(options, cases, time_torch, lambda case: "decoding" if case.split("x")[3] == "1" else "prompts")


if __name__ == "__main__":
    main()
