"""MLX on the CPU: lazy, its built-in ops, and mx.compile."""

from .library import Array, Function, Library, Operand


class Mlx(Library):
    def __init__(self, on_gpu: bool) -> None:
        if on_gpu:
            raise NotImplementedError("MLX is compared on the CPU only")
        super().__init__("mlx.core")
        self.xp.set_default_device(self.xp.cpu)

    def random(self, operand: Operand) -> Array:
        values = self.xp.random.normal(operand.shape)
        if "complex" in operand.dtype:
            values = values + 1j * self.xp.random.normal(operand.shape)
        return self.astype(20 * abs(values) if "int" in operand.dtype else values, operand.dtype)

    def indices(self, operand: Operand, size: int) -> Array:
        return self.xp.random.randint(0, size, operand.shape)

    def add_at(self, x: Array, ids: Array, updates: Array) -> Array:
        return x.at[ids].add(updates)

    def contiguous(self, x: Array) -> Array:
        return self.xp.contiguous(x)

    def is_row_major(self, x: Array) -> bool:
        return memoryview(x).c_contiguous

    def wait(self, arrays: tuple[Array, ...]) -> None:
        self.xp.eval(arrays)
        self.xp.synchronize()

    def prepare(self, function: Function, compiled: bool) -> Function:
        build = self.xp.compile(function) if compiled else function

        def start(*inputs: Array) -> tuple[Array, ...]:
            results = tuple(build(*inputs))
            self.xp.async_eval(results)
            return results

        return start

    def builtins(self) -> dict[str, Function]:
        return {
            "softmax": lambda x: (self.xp.softmax(x, axis=-1, precise=True),),
            "layernorm": lambda x, g, b: (self.xp.fast.layer_norm(x, g, b, 1e-5),),
        }
