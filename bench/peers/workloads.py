"""The workloads of ../workloads.c, for the peers. The report checks that the two agree on every operand."""

from collections.abc import Callable
from typing import NamedTuple

from . import second_set as second
from .library import Array, Library, Operand
from .second_set import Results

MI = 1 << 20


class Workload(NamedTuple):
    formula: Callable[..., Results]  # takes the library, then the inputs
    inputs: list[Operand]
    outputs: list[Operand]

    @property
    def signature(self) -> str:
        """The operands as weave-bench prints them."""
        return " ".join([*map(str, self.inputs), "->", *map(str, self.outputs)])


def transpose_add(lib: Library, a: Array, b: Array) -> Results:
    # b comes first because eager libraries lay the sum out like its first operand.
    return (lib.contiguous(b + lib.transpose(a, (1, 0))),)


def gelu(lib: Library, x: Array, s: Array, b: Array) -> Results:
    y = x * s + b
    return (0.5 * y * (1 + lib.xp.tanh(0.7978845608 * (y + 0.044715 * (y * y * y)))),)


def adam(lib: Library, w: Array, g: Array, m: Array, v: Array) -> Results:
    m = 0.9 * m + 0.1 * g
    v = 0.999 * lib.xp.abs(v) + 0.001 * (g * g)
    return w - 0.001 * m / (lib.xp.sqrt(v) + 1e-8), m, v


def softmax(lib: Library, x: Array) -> Results:
    e = lib.xp.exp(x - lib.row_max(x))
    return (e / lib.sum(e, -1, keepdims=True),)


def layernorm(lib: Library, x: Array, g: Array, b: Array) -> Results:
    d = x - lib.row_mean(x)
    return (d / lib.xp.sqrt(lib.row_mean(d * d) + 1e-5) * g + b,)


def nearest(lib: Library, a: Array, b: Array) -> Results:
    d = a[:, None, :] - b[None, :, :]
    return (lib.xp.argmin(lib.sum(d * d, 2), 1),)


def tiny(lib: Library, x: Array, y: Array) -> Results:
    for _ in range(25):
        x = lib.xp.tanh(x * y + 0.5) - y
    return (x,)


def matmul(_: Library, a: Array, b: Array) -> Results:
    return (a @ b,)


def scatter_add(lib: Library, a: Array, ids: Array, updates: Array) -> Results:
    return (lib.add_at(a, ids, updates),)


def _operands(dtype: str) -> Callable[..., Operand]:
    return lambda *shape: Operand(dtype, shape)


def second_set(on_gpu: bool) -> dict[str, Workload]:
    bf16, f32, f64, c128 = map(_operands, ("bfloat16", "float32", "float64", "complex128"))
    u8, i32, i64 = map(_operands, ("uint8", "int32", "int64"))
    k = 8 if on_gpu else 1
    side, n, wide, queries, points = (
        (4096, 512, 8192, 16384, 20000) if on_gpu else (700, 128, 2048, 1024, 4000)
    )
    heads, angles = bf16(4096 * k, 32, 128), bf16(4096 * k, 1, 64)
    matrices, prices, rows = f32(250000 * k, 3, 3), f32(4 * k * MI), f32(4096 * k, 2048)
    image = (2048 * k, 1024, 3)
    return {
        "jacobi": Workload(second.jacobi, [f64(side, side)], [f64(side, side)]),
        "diffusion": Workload(second.diffusion, [f64(n + 4, n + 4, 160), f64(n, n, 160)], [f64(n, n, 160)]),
        "periodic": Workload(second.periodic, [f32(wide, wide)], [f32(wide, wide)]),
        "rotate_half": Workload(second.rotate_half, [heads, angles, angles], [heads]),
        "join": Workload(second.join, [f32(k * MI // 4, 7)] * 6, [f32(k * MI // 4, 42)]),
        "lookup_norm": Workload(
            second.lookup_norm,
            [f32(32000, 768), i64(8 * k, 1024), f32(1024, 768), f32(768), f32(768)],
            [f32(8 * k, 1024, 768)],
        ),
        "nearest128": Workload(nearest, [f32(queries, 128), f32(1024, 128)], [i64(queries)]),
        "pair_forces": Workload(second.pair_forces, [f32(points, 3)], [f32(points, 3)]),
        "tiny_products": Workload(matmul, [matrices] * 2, [matrices]),
        "option": Workload(second.option, [prices] * 3, [prices] * 2),
        "mandelbrot": Workload(second.mandelbrot, [c128(k * MI // 2)], [c128(k * MI // 2)]),
        "pool": Workload(second.pool, [f32(16 * k, 64, 113, 113)], [f32(16 * k, 64, 56, 56)]),
        "norm_backward": Workload(second.norm_backward, [rows, f32(2048), rows], [rows, f32(2048)]),
        "integers": Workload(second.integers, [u8(*image), i32(*image)], [f32(*image)]),
    }


def workloads(on_gpu: bool) -> dict[str, Workload]:
    """Every workload by name, at the GPU's sizes or the CPU's."""
    f16, bf16, f32, c64, i64 = map(_operands, ("float16", "bfloat16", "float32", "complex64", "int64"))
    k = 8 if on_gpu else 1
    square, single = (bf16(4096, 4096), f32(4096, 4096)) if on_gpu else (f32(1024, 1024), f32(256, 256))
    points = 65536 if on_gpu else 1024
    wide, tall, rows = bf16(2048 * k, 8192), bf16(16384 * k, 1024), bf16(8192 * k, 2048)
    batch = f16(16 * k, 32, 255, 127)
    return {
        "add": Workload(lambda _, a, b: (a + b,), [f32(8 * k * MI)] * 2, [f32(8 * k * MI)]),
        "bias": Workload(lambda _, a, b: (a + b,), [wide, bf16(8192)], [wide]),
        "broadcast4d": Workload(
            lambda _, a, b, c: (a * b + c,), [batch, f16(16 * k, 1, 255, 1), f16(1, 32, 1, 127)], [batch]
        ),
        "transpose_add": Workload(
            transpose_add, [f32(8192, 1024 * k), f32(1024 * k, 8192)], [f32(1024 * k, 8192)]
        ),
        "nchw_to_nhwc": Workload(
            lambda lib, x: (lib.contiguous(lib.transpose(x, (0, 2, 3, 1))),),
            [bf16(64 * k, 64, 56, 56)],
            [bf16(64 * k, 56, 56, 64)],
        ),
        "gelu": Workload(gelu, [wide, bf16(8192), bf16(8192)], [wide]),
        "complex": Workload(
            lambda lib, a, b: (lib.xp.abs(a * b + a),), [c64(4 * k * MI)] * 2, [f32(4 * k * MI)]
        ),
        "adam": Workload(adam, [f32(4 * k * MI)] * 4, [f32(4 * k * MI)] * 3),
        "sum_all": Workload(lambda lib, x: (lib.sum(x, 0),), [f32(16 * k * MI)], [f32()]),
        "sum_rows": Workload(lambda lib, x: (lib.sum(x, 1),), [tall], [bf16(16384 * k)]),
        "sum_short": Workload(lambda lib, x: (lib.sum(x, 1),), [f32(k * MI, 12)], [f32(k * MI)]),
        "sum_cols": Workload(lambda lib, x: (lib.sum(x, 0),), [tall], [bf16(1024)]),
        "sum_nhw": Workload(lambda lib, x: (lib.sum(x, (0, 2, 3)),), [f32(64 * k, 64, 56, 56)], [f32(64)]),
        "argmax": Workload(lambda lib, x: (lib.xp.argmax(x, 1),), [f16(512 * k, 32000)], [i64(512 * k)]),
        "softmax": Workload(softmax, [rows], [rows]),
        "layernorm": Workload(layernorm, [rows, bf16(2048), bf16(2048)], [rows]),
        "nearest": Workload(nearest, [f32(points, 16), f32(1024, 16)], [i64(points)]),
        "tiny": Workload(tiny, [f32(1024)] * 2, [f32(1024)]),
        "cumsum": Workload(lambda lib, x: (lib.xp.cumsum(x, 0),), [f32(8 * k * MI)], [f32(8 * k * MI)]),
        "sort": Workload(lambda lib, x: (lib.sort(x),), [f32(2 * k * MI)], [f32(2 * k * MI)]),
        "matmul": Workload(matmul, [square] * 2, [square]),
        "matmul_f32": Workload(matmul, [single] * 2, [single]),
        "matvec": Workload(matmul, [f32(2048 * k, 8192), f32(8192)], [f32(2048 * k)]),
        "vecmat": Workload(matmul, [bf16(4096 * k), bf16(4096 * k, 8192)], [bf16(8192)]),
        "embedding": Workload(
            lambda lib, table, ids: (lib.take_rows(table, ids),),
            [bf16(4096 * k, 2048), i64(4, 4096 * k)],
            [bf16(4, 4096 * k, 2048)],
        ),
        "scatter_add": Workload(
            scatter_add, [f32(512 * k, 1024), i64(32, 512 * k), f32(32, 512 * k, 1024)], [f32(512 * k, 1024)]
        ),
        "scatter_bins": Workload(scatter_add, [f32(1024), i64(2 * k * MI), f32(2 * k * MI)], [f32(1024)]),
        **second_set(on_gpu),
    }
