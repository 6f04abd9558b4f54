"""Passes arrays between Weave and NumPy or PyTorch through DLPack, in both of its forms.

usage: round_trip.py LIBWEAVE numpy|torch [DEVICE]

It exits with 77 if the peer or the device is missing.
"""

import ctypes
import gc
import importlib
import sys
import weakref
from typing import Any

from weave_ctypes import Offer, Scope

DTYPES = ["bool", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
DTYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


class Trip:
    def __init__(self, library: ctypes.CDLL, peer: Any, device: str, legacy: bool) -> None:
        self.library, self.peer, self.device, self.legacy = library, peer, device, legacy
        self.is_numpy = peer.__name__ == "numpy"
        self.place = "cpu" if device == "cpu" else "cuda"  # PyTorch's name for a ROCm card too

    def scope(self) -> Scope:
        return Scope(self.library, self.device, self.legacy)

    def numbers(self, count: int, dtype: str = "float32") -> Any:
        values = self.peer.arange(count, device=self.place) % 5
        return self.peer.asarray(values, dtype=getattr(self.peer, dtype))

    def address(self, x: Any) -> int:
        return int(x.ctypes.data if self.is_numpy else x.data_ptr())

    def every_dtype_and_layout(self) -> None:
        for dtype in DTYPES:
            if not hasattr(self.peer, dtype):
                continue
            whole = self.numbers(35, dtype).reshape(5, 7)
            views = [whole, whole.T, whole[1:, 1::2], whole[2, 3, ...], whole[:0]]
            views += [self.peer.broadcast_to(whole[0], (3, 7))] if not (self.is_numpy and self.legacy) else []
            for x in views:
                with self.scope() as s:
                    a = s.take_in(x)
                    same = self.peer.from_dlpack(Offer(s, a))
                    dense = self.peer.from_dlpack(Offer(s, s.op("contiguous", a)))
                for y in same, dense:
                    assert (y.dtype, y.shape, y.device, y.tolist()) == (
                        x.dtype,
                        x.shape,
                        x.device,
                        x.tolist(),
                    )
                if dtype != "bool" and 0 not in x.shape:
                    assert self.address(same) == self.address(x), "it was copied"

    def results_outlive_their_scope(self) -> None:
        x = self.numbers(1001)[1:]
        with self.scope() as s:
            before = s.active_bytes()
            squares = s.op("square", s.take_in(x))
            y = self.peer.from_dlpack(Offer(s, squares))
            assert self.address(y) == s.address(squares)
        with self.scope() as s:
            s.address(s.op("negative", s.take_in(x)))
        assert y.tolist() == (x * x).tolist() and x.tolist() == self.numbers(1001)[1:].tolist()
        assert not self.is_numpy or not y.flags.writeable
        assert s.active_bytes() > before
        del y
        gc.collect()
        assert s.active_bytes() == before, "the peer did not call the deleter"

    def numpy_gets_its_memory_back(self) -> None:
        x = self.numbers(6)
        alive = weakref.ref(x)
        with self.scope() as s:
            backwards = s.take_in(x[::-1])
            del x
            assert alive() is not None
            assert self.peer.from_dlpack(Offer(s, backwards)).tolist() == [0, 4, 3, 2, 1, 0]
        assert alive() is None

    def streams_are_ordered(self) -> None:
        """PyTorch is kept busy each time, so a missing wait would show old values."""
        torch, count = self.peer, 1 << 22
        x = torch.zeros(count, device="cuda")
        with self.scope() as s:
            s.address(s.op("negative", s.take_in(x)))  # compiles the kernel
        torch.cuda._sleep(10**8)
        x.fill_(3)
        with self.scope() as s:
            y = torch.from_dlpack(Offer(s, s.op("negative", s.take_in(x))))
        torch.cuda._sleep(10**8)
        total = y.sum()
        del y
        with self.scope() as s:
            s.address(s.op("square", s.take_in(x)))  # takes the memory of y
            with torch.cuda.stream(torch.cuda.ExternalStream(s.stream())):
                torch.cuda._sleep(10**8)
                z = x + 1
                ours = torch.from_dlpack(Offer(s, s.op("negative", s.take_in(z))))
        assert total.item() == -3 * count and bool((ours == -4).all())

    def run(self) -> None:
        self.every_dtype_and_layout()
        self.results_outlive_their_scope()
        if self.is_numpy:
            self.numpy_gets_its_memory_back()
        elif self.device != "cpu":
            self.streams_are_ordered()


def main() -> int:
    path, name, device = (*sys.argv[1:], "cpu")[:3]
    try:
        peer = importlib.import_module(name)
    except ImportError:
        return 77
    library = ctypes.CDLL(path)
    library.wv_device_available.restype = ctypes.c_bool
    if int(peer.__version__.split(".")[0]) < 2 or not library.wv_device_available(device.encode()):
        return 77
    if device != "cpu" and not peer.cuda.is_available():
        return 77
    for legacy in False, True:
        Trip(library, peer, device, legacy).run()
    print(f"{name} {peer.__version__} on {device}: the round trips agree")
    return 0


if __name__ == "__main__":
    sys.exit(main())
