"""JAX under jax.jit."""

import importlib
import math
from collections.abc import Callable
from typing import Any

from .library import Array, Function, Library, Operand

POOL_SLACK = 1 << 16  # room for each input to start at another place in the pool


class Jax(Library):
    def __init__(self, on_gpu: bool) -> None:
        super().__init__("jax.numpy", package="jax")
        self.jax: Any = importlib.import_module("jax")
        if (self.jax.default_backend() != "cpu") != on_gpu:
            raise RuntimeError(f"JAX chose the {self.jax.default_backend()} backend")
        self.jax.config.update("jax_default_matmul_precision", "highest")  # no TF32, like the others
        self.pool = self.xp.zeros(0)
        self.start = 0

    def random(self, operand: Operand) -> Array:
        # Compiling the generator for each shape would take longer than all the timing: cut one pool.
        size = math.prod(operand.shape)
        if self.pool.size < size + POOL_SLACK:
            self.pool = self.jax.random.normal(self.jax.random.key(0), (size + POOL_SLACK,), "float32")
        self.start = (self.start + 4099) % POOL_SLACK

        def cut(pool: Array, start: Array) -> Array:
            values = self.jax.lax.dynamic_slice(pool, (start,), (size,))
            if "complex" in operand.dtype:
                values = self.jax.lax.complex(values, values[::-1])
            if "int" in operand.dtype:
                values = 20 * abs(values)
            return values.astype(operand.dtype).reshape(operand.shape)

        return self.jax.jit(cut)(self.pool, self.start)

    def indices(self, operand: Operand, size: int) -> Array:
        return self.jax.random.randint(self.jax.random.key(1), operand.shape, 0, size)

    def add_at(self, x: Array, ids: Array, updates: Array) -> Array:
        return x.at[ids].add(updates)

    def contiguous(self, x: Array) -> Array:
        return x  # XLA returns row-major results unless it is told otherwise

    def is_row_major(self, x: Array) -> bool:
        layout = x.format.layout
        return layout is None or tuple(layout.major_to_minor) == tuple(range(x.ndim))

    def wait(self, arrays: tuple[Array, ...]) -> None:
        self.jax.block_until_ready(arrays)

    def prepare(self, function: Function, compiled: bool) -> Function:
        result: Function = self.jax.jit(function) if compiled else function
        return result

    def erf(self, x: Array) -> Array:
        return self.jax.lax.erf(x)

    def copy(self, x: Array) -> Array:
        return x

    def set_interior(self, x: Array, values: Array) -> Array:
        # In a loop this is four times as fast as x.at[1:-1, 1:-1].set(values), which XLA cannot do in place.
        inside = self.xp.pad(self.xp.ones(values.shape, bool), 1)
        return self.xp.where(inside, self.xp.pad(values, 1), x)

    def repeat(self, count: int, step: Callable[[Array], Array], x: Array) -> Array:
        return self.jax.lax.fori_loop(0, count, lambda _, x: step(x), x)

    def allow_doubles(self, allowed: bool) -> None:
        self.jax.config.update("jax_enable_x64", allowed)
