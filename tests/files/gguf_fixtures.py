"""Remakes the GGUF fixtures with the gguf package, which also decodes the blocks in them.

    gguf_fixtures.py LIBGGML_BASE

The argument is llama.cpp's libggml-base.so, whose encoding errors go into blocks.gguf.
"""

import ctypes
import importlib
import sys
from pathlib import Path
from typing import Any

np: Any = importlib.import_module("numpy")
gguf: Any = importlib.import_module("gguf")

FOLDER = Path(__file__).parent / "gguf"
TYPES = gguf.GGMLQuantizationType
FORMATS = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q4_K Q5_K Q6_K".split()
SAMPLE = np.array([[0, 1, 2], [100, 126, 127]])


def finish(writer: Any) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def make_dtypes() -> None:
    writer = gguf.GGUFWriter(FOLDER / "dtypes.gguf", "loom")
    writer.add_custom_alignment(64)
    for name in "uint8 int8 uint16 int16 uint32 int32 uint64 int64".split():
        limits = np.iinfo(name)
        getattr(writer, f"add_{name}")(name, int(limits.min or limits.max))
    writer.add_float32("float32", 0.1)
    writer.add_float64("float64", 0.1)
    writer.add_bool("bool", True)
    writer.add_string("text", "naïve")
    writer.add_array("words", ["warp", "", "wéft"])
    writer.add_array("table", [[1, 2, 3], [4, 5, 6]])
    for count in (3, 5, 1):
        writer.add_tensor(f"of {count}", np.arange(count, dtype="float32") + count)
    for name in "int8 int16 int32 int64 float16 float32 float64".split():
        writer.add_tensor(name, SAMPLE.astype(name))
    halves = gguf.quantize(SAMPLE.astype("float32"), TYPES.BF16)
    writer.add_tensor("bfloat16", halves, raw_dtype=TYPES.BF16)
    finish(writer)


def make_mixed() -> None:
    """What Weave keeps but cannot show, and what it lacks."""
    writer = gguf.GGUFWriter(FOLDER / "mixed.gguf", "loom")
    writer.add_array("ragged", [[1], [2, 3]])
    writer.add_array("phrases", [["a", "b"], ["c"]])
    writer.add_array("bytes", ["a\0b"])
    for name in ("Q2_K", "IQ4_NL", "Q8_0"):
        writer.add_tensor(
            name, np.ones((2, gguf.GGML_QUANT_SIZES[TYPES[name]][1]), "uint8"), raw_dtype=TYPES[name]
        )
    writer.add_tensor("good", SAMPLE.astype("int32"))
    finish(writer)

    writer = gguf.GGUFWriter(FOLDER / "big_endian.gguf", "loom", endianess=gguf.GGUFEndian.BIG)
    finish(writer)

    writer = gguf.GGUFWriter(FOLDER / "split.gguf", "loom", split_max_tensors=2)
    for i, name in enumerate("abcde"):
        writer.add_tensor(name, np.full(2, i, "int32"))
    finish(writer)


def reference_error(library: Any, name: str, values: Any) -> float:
    kind = TYPES[name]
    packed = np.zeros(gguf.quant_shape_to_byte_shape(values.shape, kind), "uint8")
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (values, packed)]
    library.ggml_quantize_chunk(int(kind), *pointers, *map(ctypes.c_int64, (0, 1, values.size)), None)
    return float(np.sqrt(np.mean((gguf.dequantize(packed, kind).astype("float64") - values) ** 2)))


def make_blocks(library: Any) -> None:
    """Random bytes in each format, the first scale of which is subnormal, with their values; and four kinds
    of weights, with the root mean square error of llama.cpp's encoding."""
    random = np.random.default_rng(0)
    writer = gguf.GGUFWriter(FOLDER / "blocks.gguf", "loom")
    size = 4096
    normal = random.standard_normal(size)
    kinds = [0.02 * normal, random.standard_t(3, size), random.uniform(-1, 1, size), 3 + normal]
    weights = np.stack(kinds).astype("float16")
    for name in FORMATS:
        values, length = gguf.GGML_QUANT_SIZES[TYPES[name]]
        blocks = random.integers(0, 256, (768 // values, length), "uint8")
        halves = blocks.view("uint16")[:, -1:] if name == "Q6_K" else blocks.view("uint16")[:, :2]
        halves &= 0xBFFF
        halves[0] &= 0x83FF
        packed = blocks.reshape(3, -1)
        writer.add_tensor(name, packed, raw_dtype=TYPES[name])
        writer.add_tensor(f"{name} values", gguf.dequantize(packed, TYPES[name]))
        writer.add_array(name, [reference_error(library, name, row.astype("float32")) for row in weights])
    writer.add_tensor("weights", weights)
    finish(writer)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    make_dtypes()
    make_mixed()
    make_blocks(ctypes.CDLL(sys.argv[1]))
