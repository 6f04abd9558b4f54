"""NumPy, with bfloat16 from ml_dtypes."""

import importlib

from .library import Array, Axes, Function, Library, Operand


class NumPy(Library):
    def __init__(self, on_gpu: bool) -> None:
        if on_gpu:
            raise NotImplementedError("NumPy runs on the CPU only")
        super().__init__("numpy")
        importlib.import_module("ml_dtypes")  # registers the name "bfloat16"
        self.generator = self.xp.random.default_rng(0)

    def random(self, operand: Operand) -> Array:
        values = self.generator.standard_normal(operand.shape, dtype="float32")
        if "complex" in operand.dtype:
            values = values + 1j * self.generator.standard_normal(operand.shape, dtype="float32")
        return (20 * abs(values) if "int" in operand.dtype else values).astype(operand.dtype)

    def indices(self, operand: Operand, size: int) -> Array:
        return self.generator.integers(size, size=operand.shape)

    def add_at(self, x: Array, ids: Array, updates: Array) -> Array:
        result = x.copy()
        self.xp.add.at(result, ids, updates)
        return result

    def contiguous(self, x: Array) -> Array:
        return self.xp.ascontiguousarray(x)

    def is_row_major(self, x: Array) -> bool:
        return bool(x.flags.c_contiguous)

    def wait(self, arrays: tuple[Array, ...]) -> None:
        """NumPy computes at once."""

    def prepare(self, function: Function, compiled: bool) -> Function:
        eager = super().prepare(function, compiled)

        def narrowed(*inputs: Array) -> tuple[Array, ...]:
            # A Python scalar or a float32 sum widens bfloat16, so the result is rounded back.
            dtype = inputs[0].dtype
            results = eager(*inputs)
            return tuple(x.astype(dtype, copy=False) for x in results) if dtype == "bfloat16" else results

        return narrowed

    # Left to itself, NumPy would add bfloat16 up in bfloat16.
    def sum(self, x: Array, axes: Axes, keepdims: bool = False) -> Array:
        return x.sum(axis=axes, keepdims=keepdims, dtype="float32")

    def row_mean(self, x: Array) -> Array:
        return x.mean(axis=-1, keepdims=True, dtype="float32")

    def erf(self, x: Array) -> Array:
        return importlib.import_module("scipy.special").erf(x)
