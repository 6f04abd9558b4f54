"""Remakes the fixtures with the real libraries, or checks that those libraries read what Weave writes.

    fixtures.py make
    fixtures.py check build/release/tests/files/convert

It needs numpy, ml_dtypes, safetensors and torch. The C tests need only the files that it made.
"""

import argparse
import importlib
import io
import json
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path
from typing import Any
from unittest import mock

np: Any = importlib.import_module("numpy")
ml_dtypes: Any = importlib.import_module("ml_dtypes")
torch: Any = importlib.import_module("torch")
safetensors: Any = importlib.import_module("safetensors")
safetensors_numpy: Any = importlib.import_module("safetensors.numpy")
safetensors_torch: Any = importlib.import_module("safetensors.torch")

Arrays = dict[str, Any]

FOLDER = Path(__file__).parent / "fixtures"
DTYPES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128"
).split()

# files.c has the same sample, names and metadata.
NAMES = [
    "größe 数",
    'say "hi"',
    "it's",
    "a/b\\c",
    "../up",
    "/root",
    "tab\tline\n",
    "bell\a\x1b",
    "é\x01",
    "x.npy",
    "",
]
METADATA = {"format": "pt", 'ké"y': "line\none\x01"}


def sample(dtype: Any) -> Any:
    values = np.array([[0, 1, 2], [100, 126, 127]])
    return (values - 1j * values if np.dtype(dtype).kind == "c" else values).astype(dtype)


def every_dtype(*, without: str = "") -> Arrays:
    arrays = {name: sample(name) for name in DTYPES if name != without}
    return arrays | {"scalar": np.array(1.5), "empty": np.zeros((0, 3), "float32")}


def odd_names() -> Arrays:
    return {name: np.array([i], "uint8") for i, name in enumerate(NAMES)}


def unsupported() -> Arrays:
    return {
        "object": np.array([{"a": 1}, None]),
        "strings": np.array(["one", "two"]),
        "structured": np.zeros(2, [("x", "<i4"), ("y", "<f8", (2,))]),
        "datetime": np.array(["2001-02-03"], "datetime64[D]"),
        "bfloat16": sample(ml_dtypes.bfloat16),
    }


class Unseekable(io.BytesIO):
    """Makes zipfile write as it does to a pipe, with each member's sizes after its data."""

    def seek(self, *_: Any) -> int:
        raise OSError


def make_npy() -> None:
    for version in (1, 2, 3):
        with (FOLDER / f"version{version}.npy").open("wb") as file:
            np.lib.format.write_array(file, sample("float32"), version=(version, 0))
    np.save(FOLDER / "fortran_big_endian.npy", np.asfortranarray(sample(">c16")))
    for name, array in unsupported().items():
        np.save(FOLDER / f"{name}.npy", array)


def make_npz() -> None:
    np.savez(FOLDER / "stored.npz", **every_dtype())
    np.savez_compressed(FOLDER / "deflated.npz", **every_dtype())
    turned = {name: a.astype(a.dtype.newbyteorder(">"), order="F") for name, a in every_dtype().items()}
    np.savez(FOLDER / "fortran_big_endian.npz", **turned)
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 0):
        np.savez(FOLDER / "zip64.npz", **every_dtype())
    stream = Unseekable()
    np.savez_compressed(stream, **every_dtype())
    (FOLDER / "streamed.npz").write_bytes(stream.getvalue())
    np.savez(FOLDER / "names.npz", **odd_names())
    np.savez(FOLDER / "empty.npz")
    np.savez(FOLDER / "mixed.npz", **unsupported(), deep=np.zeros((1,) * 17), good=sample("int32"))
    with zipfile.ZipFile(FOLDER / "mixed.npz", "a") as archive:
        archive.writestr(zipfile.ZipInfo("notes/"), "")
        archive.writestr(zipfile.ZipInfo("notes/readme.txt"), "not an array")


def make_safetensors() -> None:
    arrays = every_dtype(without="complex128") | {"bfloat16": sample(ml_dtypes.bfloat16)}
    safetensors_numpy.save_file(arrays, FOLDER / "dtypes.safetensors", METADATA)
    safetensors_numpy.save_file(odd_names(), FOLDER / "names.safetensors")
    good = torch.from_numpy(sample("int32"))
    mixed = {"float8": torch.ones(3).to(torch.float8_e4m3fn), "deep": torch.zeros((1,) * 17), "good": good}
    safetensors_torch.save_file(mixed, FOLDER / "mixed.safetensors")

    # Laid out as the transformers library does it.
    weight_map = {name: f"model-{i % 2 + 1:05}-of-00002.safetensors" for i, name in enumerate(sorted(arrays))}
    for shard in set(weight_map.values()):
        part = {name: a for name, a in arrays.items() if weight_map[name] == shard}
        safetensors_numpy.save_file(part, FOLDER / shard, METADATA)
    index = {"metadata": {"total_size": sum(a.nbytes for a in arrays.values())}, "weight_map": weight_map}
    (FOLDER / "model.safetensors.index.json").write_text(json.dumps(index, indent=2) + "\n")

    torch.save({"good": good}, FOLDER / "checkpoint.pt")
    torch.save({"good": good}, FOLDER / "legacy.pt", _use_new_zipfile_serialization=False)


def make() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    make_npy()
    make_npz()
    make_safetensors()


def load(path: Path) -> Arrays:
    if path.suffix == ".npy":
        return {"array": np.load(path)}
    if path.suffix == ".npz":
        with np.load(path) as archive:
            return {member.removesuffix(".npy"): archive[member] for member in archive.zip.namelist()}
    if path.suffix == ".safetensors":
        return dict(safetensors_numpy.load_file(path))
    weight_map = json.loads(path.read_text())["weight_map"]
    return {name: load(path.with_name(shard))[name] for name, shard in weight_map.items()}


def check_conversion(convert: Path, source: Path, target: Path, *options: str) -> None:
    subprocess.run([convert, source, target, *options], check=True)
    expected, got = load(source), load(target)
    assert expected.keys() == got.keys(), (source, target)
    for name, array in expected.items():
        assert got[name].dtype == array.dtype.newbyteorder("="), (source, target, name)
        assert np.array_equal(got[name], array), (source, target, name)
    print(f"{source.name} as {target.name} {' '.join(options)}: {len(got)} arrays agree")


def check(convert: Path, work: Path) -> None:
    for name in ("stored", "fortran_big_endian", "names", "empty"):
        check_conversion(convert, FOLDER / f"{name}.npz", work / "a.npz")
        check_conversion(convert, FOLDER / f"{name}.npz", work / "a.npz", "--compress")
    for name in ("names.safetensors", "model.safetensors.index.json", "dtypes.safetensors"):
        check_conversion(convert, FOLDER / name, work / "a.safetensors")
        check_conversion(convert, FOLDER / name, work / "a.safetensors.index.json", "--shard-bytes", "64")
    with safetensors.safe_open(work / "a.safetensors", "pt") as file:
        assert file.metadata() == METADATA
        assert file.get_tensor("bfloat16").tolist() == sample("float32").tolist()

    long = np.random.default_rng(0).standard_normal((1001, 703)).astype(">f8").T
    for array in [*every_dtype().values(), long]:
        np.save(work / "theirs.npy", array)
        check_conversion(convert, work / "theirs.npy", work / "ours.npy")
        np.save(work / "theirs.npy", array.astype(array.dtype.newbyteorder("="), order="C"))
        assert (work / "ours.npy").read_bytes() == (work / "theirs.npy").read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("make")
    commands.add_parser("check").add_argument("convert", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "make":
        make()
    else:
        with tempfile.TemporaryDirectory() as work:
            check(arguments.convert.resolve(), Path(work))


if __name__ == "__main__":
    main()
