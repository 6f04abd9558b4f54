"""What the benchmark needs from an array library."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

Array = Any
Axes = int | tuple[int, ...]
Function = Callable[..., tuple[Array, ...]]


class Operand(NamedTuple):
    """The dtype and shape of an input or a result."""

    dtype: str
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"


class Library(ABC):
    """An array library on one device. The ops default to NumPy's spelling, looked up in `xp`.

    Libraries are imported by name when they are used, so the scripts run and type-check without them.
    """

    def __init__(self, module: str, package: str | None = None) -> None:
        self.xp: Any = importlib.import_module(module)
        self.version = str(importlib.import_module(package or module).__version__)

    @abstractmethod
    def random(self, operand: Operand) -> Array:
        """Standard normal data, made on the device. For an integer type, it is spread over 0 to 100."""

    @abstractmethod
    def indices(self, operand: Operand, size: int) -> Array:
        """Integers below size, all equally likely, of the library's usual type for indices."""

    @abstractmethod
    def add_at(self, x: Array, ids: Array, updates: Array) -> Array:
        """A new array: x with the updates added at these places of its first axis, which may repeat."""

    @abstractmethod
    def contiguous(self, x: Array) -> Array:
        """The same values, row-major."""

    @abstractmethod
    def is_row_major(self, x: Array) -> bool:
        """Whether a computed array is row-major without gaps."""

    @abstractmethod
    def wait(self, arrays: tuple[Array, ...]) -> None:
        """Returns once these arrays, and all the work queued before them, are computed."""

    def prepare(self, function: Function, compiled: bool) -> Function:
        """The callable to time: a call of it must start the work."""
        if compiled:
            raise NotImplementedError("this library has no compiler")
        return function

    def builtins(self) -> dict[str, Function]:
        """The library's own ops for whole workloads, by workload name."""
        return {}

    def describe(self, x: Array) -> Operand:
        return Operand(str(x.dtype).rpartition(".")[2], tuple(x.shape))

    def transpose(self, x: Array, order: tuple[int, ...]) -> Array:
        return self.xp.transpose(x, order)

    def sum(self, x: Array, axes: Axes, keepdims: bool = False) -> Array:
        return self.xp.sum(x, axis=axes, keepdims=keepdims)

    def sort(self, x: Array) -> Array:
        return self.xp.sort(x)

    def row_mean(self, x: Array) -> Array:
        return self.xp.mean(x, axis=-1, keepdims=True)

    def row_max(self, x: Array) -> Array:
        return self.xp.max(x, axis=-1, keepdims=True)

    def take_rows(self, x: Array, ids: Array) -> Array:
        return self.xp.take(x, ids, axis=0)

    def erf(self, x: Array) -> Array:
        return self.xp.erf(x)

    def astype(self, x: Array, dtype: str) -> Array:
        return x.astype(getattr(self.xp, dtype))

    def copy(self, x: Array) -> Array:
        """An array that set_interior may overwrite."""
        return 1 * x

    def set_interior(self, x: Array, values: Array) -> Array:
        x[1:-1, 1:-1] = values
        return x

    def repeat(self, count: int, step: Callable[[Array], Array], x: Array) -> Array:
        for _ in range(count):
            x = step(x)
        return x

    def allow_doubles(self, allowed: bool) -> None:  # noqa: B027 - most libraries always do
        """Says whether the next workload has 64-bit floats."""
