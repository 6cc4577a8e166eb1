"""Files that are made by hand, or by other writers, and a reader that shares nothing with ours."""

import io
import json
import struct
import zipfile

import numpy as np

import usmem

CODES = {"F32": "<f4", "F16": "<f2", "F64": "<f8", "U8": "u1", "I64": "<i8", "I32": "<i4"}


def tensor(dtype, shape, begin, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def safetensors_bytes(header, data=b""):
    """The header is a value, or its text."""
    if not isinstance(header, (str, bytes)):
        header = json.dumps(header)
    text = header.encode() if isinstance(header, str) else header
    return struct.pack("<Q", len(text)) + text + data


def safetensors_of(arrays):
    header, data = {}, b""
    for name, array in arrays.items():
        code = next(code for code, dtype in CODES.items() if array.dtype == dtype)
        header[name] = tensor(code, array.shape, len(data), len(data) + array.nbytes)
        data += array.tobytes()
    return safetensors_bytes(header, data)


def npy_bytes(header, data=b"", version=1):
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return b"\x93NUMPY" + bytes([version, 0]) + length + header.encode() + data


def written_by(write, *arguments, **keywords):
    stream = io.BytesIO()
    write(stream, *arguments, **keywords)
    return stream.getvalue()


def zip_bytes(members, method=zipfile.ZIP_STORED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def write_shards(folder, shards, stem="model"):
    """Gives the index's path."""
    folder.mkdir(exist_ok=True)
    weight_map = {}
    for number, arrays in enumerate(shards, 1):
        name = f"{stem}-{number:05}-of-{len(shards):05}.safetensors"
        (folder / name).write_bytes(safetensors_of(arrays))
        weight_map |= dict.fromkeys(arrays, name)
    index = folder / f"{stem}.safetensors.index.json"
    index.write_text(
        json.dumps({"metadata": {"total_size": 0}, "weight_map": weight_map}, indent=2)
    )
    return index


def split_safetensors(path):
    whole = path.read_bytes()
    (length,) = struct.unpack_from("<Q", whole)
    return json.loads(whole[8 : 8 + length]), whole[8 + length :]


def read_plainly(path):
    """As other programs read a file or a folder. transformers prefers the single file."""
    if path.is_dir() and (path / "model.safetensors").exists():
        return read_plainly(path / "model.safetensors")
    if path.is_dir():
        shards = json.loads((path / "model.safetensors.index.json").read_text())["weight_map"]
        return {name: read_plainly(path / shard)[name] for name, shard in shards.items()}
    if path.suffix == ".npy":
        return {"": np.load(path)}
    if path.suffix == ".npz":
        with np.load(path) as archive:
            return dict(archive)
    assert path.suffix == ".safetensors"
    header, data = split_safetensors(path)
    header.pop("__metadata__", None)
    assert len(data) == max((x["data_offsets"][1] for x in header.values()), default=0)
    return {
        name: np.frombuffer(data[slice(*x["data_offsets"])], CODES[x["dtype"]]).reshape(x["shape"])
        for name, x in header.items()
    }


def fingerprint(arrays):
    """Equal for arrays, or mappings of them, that have the same names, types, shapes and bits."""
    named = arrays.items() if hasattr(arrays, "items") else [("", arrays)]
    values = {
        name: x.astype(x.dtype.newbyteorder("=")) if isinstance(x, np.ndarray) else usmem.asnumpy(x)
        for name, x in named
    }
    return {name: (x.dtype, x.shape, x.tobytes()) for name, x in values.items()}


def small_model(seed=0):
    random = np.random.default_rng(seed)
    return {
        "mask": random.integers(0, 255, 3, "u1"),
        "weight": random.standard_normal((6, 5), "f4"),
        "steps": np.array(seed + 7),
        "bias": random.standard_normal(5).astype("f2"),
        "nothing": np.zeros((0, 3), "f4"),
        "table": random.standard_normal((2, 3, 4)),
    }
