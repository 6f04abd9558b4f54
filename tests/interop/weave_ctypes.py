"""As much of a Python binding as a DLPack round trip needs."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_void_p, py_object
from typing import Any

VERSIONED, LEGACY = b"dltensor_versioned", b"dltensor"
USED = {VERSIONED: b"used_dltensor_versioned", LEGACY: b"used_dltensor"}  # a capsule keeps only the pointer
DEVICE_TYPES = {"cpu": 1, "cuda": 2, "rocm": 10}


def declare(library: ctypes.CDLL, name: str, result: Any, *parameters: Any) -> Any:
    function = getattr(library, name)
    function.restype, function.argtypes = result, parameters
    return function


new_capsule = declare(ctypes.pythonapi, "PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
capsule_name = declare(ctypes.pythonapi, "PyCapsule_GetName", c_char_p, py_object)
capsule_pointer = declare(ctypes.pythonapi, "PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
rename_capsule = declare(ctypes.pythonapi, "PyCapsule_SetName", c_int, py_object, c_char_p)


class Scope:
    """A wv_scope, as a context manager. Arrays are plain handles. `legacy` asks for the struct before 1.0."""

    def __init__(self, library: ctypes.CDLL, device: str, legacy: bool = False) -> None:
        self.library, self.device, self.legacy = library, device, legacy
        self.handle = self.call("wv_scope_open", c_void_p, c_char_p(device.encode()))

    def __enter__(self) -> "Scope":
        return self

    def __exit__(self, *_: object) -> None:
        self.check("wv_scope_close", c_void_p(self.handle))

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        return declare(self.library, name, result, *map(type, arguments))(*arguments)

    def check(self, name: str, *arguments: Any) -> None:
        if self.call(name, c_int, *arguments):
            raise RuntimeError(self.call("wv_last_error", c_char_p).decode())

    def pointer_from(self, name: str, first: Any, *rest: Any) -> int:
        out = c_void_p()
        self.check(name, first, ctypes.cast(byref(out), POINTER(c_void_p)), *rest)
        return out.value or 0

    def op(self, name: str, *handles: int) -> int:
        return int(self.call(f"wv_{name}", c_void_p, *map(c_void_p, (self.handle, *handles))))

    def address(self, array: int) -> int:
        return self.pointer_from("wv_data", c_void_p(array), c_void_p())

    def stream(self) -> int | None:
        return (
            None if self.device == "cpu" else self.pointer_from("wv_stream", c_char_p(self.device.encode()))
        )

    def active_bytes(self) -> int:
        return int(self.call("wv_stat", c_int64, c_char_p(self.device.encode()), c_int(2)))

    def take_in(self, tensor: Any) -> int:
        """The producer orders its work before our stream. Renaming the capsule takes over the deleter."""
        capsule = tensor.__dlpack__(stream=self.stream(), max_version=None if self.legacy else (1, 0))
        name = capsule_name(capsule)
        pointer = capsule_pointer(capsule, name)
        rename_capsule(capsule, USED[name])
        return self.op("from_dlpack" if name == VERSIONED else "from_dlpack_legacy", pointer)


class Offer:
    """An array as from_dlpack wants it. Its capsule has no destructor, so it must be consumed."""

    def __init__(self, scope: Scope, array: int) -> None:
        self.scope, self.array = scope, c_void_p(array)

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, _, number = self.scope.call("wv_device_of", c_char_p, self.array).decode().partition(":")
        return DEVICE_TYPES[kind], int(number or 0)

    def __dlpack__(self, max_version: tuple[int, int] | None = None, **_: object) -> Any:
        if self.scope.legacy or max_version is None or max_version[0] < 1:
            return new_capsule(self.scope.pointer_from("wv_to_dlpack_legacy", self.array), LEGACY, None)
        return new_capsule(self.scope.pointer_from("wv_to_dlpack", self.array), VERSIONED, None)
