"""What the fixtures in pickles/ hold. They are never written again: a later format gets new ones.

The release wrote them, by `USMEM_BACKENDS=builtin,test python tests/compat/pickled.py`.
"""

import pickle
from pathlib import Path

import numpy as np

import usmem
import usmem.memory

FOLDER = Path(__file__).with_name("pickles")
FORMS = ["protocol2", "protocol3", "protocol4", "protocol5", "out_of_band"]
KINDS = ["device", "shared", "host"]
ITEM_SIZES = {
    **dict.fromkeys(["bool", "int8", "uint8"], 1),
    **dict.fromkeys(["int16", "uint16", "float16", "bfloat16"], 2),
    **dict.fromkeys(["int32", "uint32", "float32"], 4),
    **dict.fromkeys(["int64", "uint64", "float64", "complex64"], 8),
    "complex128": 16,
    **{f"float8_{name}": 1 for name in ["e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz"]},
    **{f"float8_{name}": 1 for name in ["e5m2", "e5m2fnuz", "e8m0fnu"]},
}
BIG_ENDIAN = [">i2", ">i4", ">i8", ">u2", ">u4", ">u8", ">f2", ">f4", ">f8", ">c8", ">c16"]
VALUES = np.arange(24, dtype="<i4").reshape(2, 3, 4)
# Each view, and the byte strides with which it loads.
LAYOUTS = {
    "C": (lambda x: x, (48, 16, 4)),
    "F": (lambda x: x.T, (4, 16, 48)),
    "permuted": (lambda x: x.transpose((1, 2, 0)), (16, 4, 48)),
    "strided": (lambda x: x[:, ::2, 1:], (24, 12, 4)),
    "reversed": (lambda x: x[::-1, :, ::-1], (48, 16, 4)),
    "offset": (lambda x: x[1], (16, 4)),
    "no axes": (lambda x: x[1, 2, 3, ...], ()),
    "empty": (lambda x: x[:, 3:], None),
}
BYTES = bytes(range(256))


class LabelledMemory(usmem.memory.MemoryUSMShared):
    pass


class LabelledArray(usmem.Array):
    pass


def memory_class(kind):
    return getattr(usmem.memory, f"MemoryUSM{kind.title()}")


def bits_of(dtype):
    """The bytes of six elements."""
    return bytes([1, 0, 0, 1, 1, 0]) if dtype == "bool" else BYTES[1 : 1 + 6 * ITEM_SIZES[dtype]]


def placed(values, kind="device", queue="builtin"):
    return usmem.asarray(values, queue=queue, usm_type=kind, copy=True)


def filled(make, data):
    memory = make(len(data), queue="builtin")
    memory.copy_from_host(data)
    return memory


def samples():
    device = usmem.Device("builtin")
    made = {"device": device, "context": usmem.Context(device)}
    made["own context"] = usmem.Context([device])
    made["cached queue"] = usmem.get_device_cached_queue(device)
    for name in ("default", "in_order", "enable_profiling"):
        made["queue", name] = usmem.Queue(made["own context"], device, property=name)
    for kind in KINDS:
        made["memory", kind] = filled(memory_class(kind), BYTES)[3:]
        made["no bytes", kind] = made["memory", kind][:0]
        for name, (view, _) in LAYOUTS.items():
            made["layout", kind, name] = view(placed(VALUES, kind))
    for dtype in ITEM_SIZES:
        made["type", dtype] = placed(np.frombuffer(bits_of(dtype), "u1")).view(dtype)
    for dtype in BIG_ENDIAN:
        made["big-endian", dtype] = usmem.asarray(VALUES[0].astype(dtype))
        made["big-endian strided", dtype] = made["big-endian", dtype][::-1, ::2]
    made["broadcast"] = usmem.asarray(np.broadcast_to(VALUES[0, 0], (3, 4)))
    made["memory subclass"] = filled(LabelledMemory, BYTES[:9])
    made["array subclass"] = LabelledArray(VALUES.shape, "i4", buffer=placed(VALUES))
    made["memory subclass"].label = made["array subclass"].label = ["kept"]
    return made


def load(form):
    """Out of band, the file is a plain pickle of the pickle and its buffers."""
    data = (FOLDER / f"{form}.pickle").read_bytes()
    if form != "out_of_band":
        return pickle.loads(data)
    data, buffers = pickle.loads(data)
    return pickle.loads(data, buffers=buffers)


def write():
    FOLDER.mkdir()
    for protocol in (2, 3, 4, 5):
        (FOLDER / f"protocol{protocol}.pickle").write_bytes(pickle.dumps(samples(), protocol))
    buffers = []
    data = pickle.dumps(samples(), 5, buffer_callback=buffers.append)
    (FOLDER / "out_of_band.pickle").write_bytes(pickle.dumps((data, list(map(bytes, buffers)))))
    elsewhere = {kind: placed(VALUES, kind, "test:accelerator:1").T for kind in KINDS}
    (FOLDER / "other_device.pickle").write_bytes(pickle.dumps(elsewhere, 4))


if __name__ == "__main__":
    # By its own name, which is how the pickles must name the subclasses.
    import pickled

    pickled.write()
