"""PyTorch: eager, its built-in ops, and torch.compile."""

import importlib
from typing import Any

from .library import Array, Axes, Function, Library, Operand


class Torch(Library):
    def __init__(self, on_gpu: bool) -> None:
        super().__init__("torch")
        self.device = "cuda" if on_gpu else "cpu"  # ROCm builds call their device "cuda" too
        self.xp.set_grad_enabled(False)

    def random(self, operand: Operand) -> Array:
        if "int" in operand.dtype:
            return self.astype(self.indices(operand, 100), operand.dtype)
        return self.xp.randn(operand.shape, dtype=getattr(self.xp, operand.dtype), device=self.device)

    def indices(self, operand: Operand, size: int) -> Array:
        return self.xp.randint(size, operand.shape, device=self.device)

    def add_at(self, x: Array, ids: Array, updates: Array) -> Array:
        if x.ndim == 1:
            return x.scatter_add(0, ids, updates)
        return x.index_add(0, ids.flatten(), updates.flatten(0, ids.ndim - 1))

    def contiguous(self, x: Array) -> Array:
        return x.contiguous()

    def is_row_major(self, x: Array) -> bool:
        return bool(x.is_contiguous())

    def wait(self, arrays: tuple[Array, ...]) -> None:
        if self.device == "cuda":
            self.xp.cuda.synchronize()

    def prepare(self, function: Function, compiled: bool) -> Function:
        if not compiled:
            return function
        # The cache is warmed by processes that share the GPU, so their choice among a kernel's launch
        # configurations is noise. Without this the timed process would inherit it.
        config: Any = importlib.import_module("torch._inductor.config")
        config.autotune_local_cache = False
        # If its trial of the vector instructions fails, it quietly writes scalar code: no fair peer.
        config.cpp.vec_isa_ok = True
        self.xp.compiler.reset()  # the workloads share a wrapper, which would hit the recompile limit
        result: Function = self.xp.compile(function, dynamic=False, fullgraph=True)
        return result

    def builtins(self) -> dict[str, Function]:
        functional = self.xp.nn.functional
        layer_norm = functional.layer_norm
        return {
            "softmax": lambda x: (self.xp.softmax(x, -1),),
            "layernorm": lambda x, g, b: (layer_norm(x, g.shape, g, b, 1e-5),),
            "lookup_norm": lambda table, ids, positions, g, b: (
                layer_norm(self.take_rows(table, ids) + positions, g.shape, g, b, 1e-5),
            ),
            "pool": lambda x: (functional.max_pool2d(x, 3, 2),),
        }

    def transpose(self, x: Array, order: tuple[int, ...]) -> Array:
        return x.permute(order)

    def sum(self, x: Array, axes: Axes, keepdims: bool = False) -> Array:
        return x.sum(axes, keepdim=keepdims)

    def sort(self, x: Array) -> Array:
        return x.sort().values

    def row_mean(self, x: Array) -> Array:
        return x.mean(-1, keepdim=True)

    def row_max(self, x: Array) -> Array:
        return x.amax(-1, keepdim=True)

    def take_rows(self, x: Array, ids: Array) -> Array:
        return self.xp.nn.functional.embedding(ids, x)

    def astype(self, x: Array, dtype: str) -> Array:
        return x.to(getattr(self.xp, dtype))
