"""Seeded damage to what other libraries hand us. Each input is viewed truly or refused clearly."""

import pickle
import random
import re
import warnings
import weakref
from collections import Counter

import exchange_structs
import numpy as np
import pytest
from array_samples import address, counting
from exchange_structs import ArrowProducer, Producer, numbers
from soaking import SCALE, SEED, print_count

import usmem
from usmem.memory import MemoryUSMDevice, MemoryUSMHost, as_usm_memory

REFUSALS = (ValueError, TypeError, BufferError)
SMALL = [0, 1, 1, 2, 2, 3, 4, 7, 16, 64, 65, -1, -2]
HUGE = [2**61, 2**62, 2**63 - 1, -(2**62), -(2**63)]
TYPES = ["|u1", "<i4", "<i4", ">i2", "<f8", "|b1", "<c8", "|O", "<U1", "<i3", "<f16", "i", ""]
ODD = [None, True, 0.5, float("nan"), 1j, "", "x", "\0", "é", b"", b"ab", {}, (), [], ..., object]
ODD += [2**63, 2**64, -(2**70), np.int8(2), np.uint64(2**63), np.zeros(2), slice(1), int]


class Dice(random.Random):
    def integer(self):
        return self.choice(HUGE if self.random() < 0.1 else SMALL)

    def integers(self, count=None):
        count = self.choice([0, 1, 1, 2, 2, 3, 64, 65]) if count is None else count
        return tuple(self.integer() if count < 9 else 1 for _ in range(count))

    def anything(self):
        pick = self.choice([self.integer, self.integers, lambda: self.choice(ODD)])
        return pick() if self.random() < 0.8 else [pick(), self.choice(ODD)]


def fuzz(part, runs, attempt):
    """`attempt` says whether its input was accepted. Both answers must be common."""
    dice, runs = Dice(f"{part} {SEED}"), runs * SCALE
    accepted = Counter(attempt(dice) for _ in range(runs))
    assert min(accepted[True], accepted[False]) > runs / 50, accepted
    print_count(part, runs, "fuzz executions")


def view_or_none(view, source):
    try:
        return view(source)
    except REFUSALS as error:
        assert re.search(r"'\w+'", str(error)), f"no field is named in: {error}"
        return None


def span(x):
    """The lowest address of an array with elements, and the one after its highest."""
    reaches = [(n - 1) * step for n, step in zip(x.shape, x.byte_strides, strict=True)]
    lowest = x._pointer + sum(min(reach, 0) for reach in reaches)
    return lowest, lowest + sum(map(abs, reaches)) + x.itemsize


def check_values(x, start, data):
    """Reads a small view that lies within `data`, and says whether it does lie there."""
    if x.size == 0:
        return True
    lowest, end = span(x)
    inside = start <= lowest and end <= start + len(data)
    if inside and x.size < 5000 and x.ndim < 32:
        expected = np.ndarray(x.shape, x.dtype, data, x._pointer - start, x.byte_strides)
        native = expected.astype(x.dtype.newbyteorder("="))
        assert usmem.asnumpy(x).tobytes() == native.tobytes()
    return inside


def damaged_interface(dice, pointer, **plain):
    shape = dice.integers()
    keys = {"data": (pointer + dice.choice([0, 0, 1, 64, 255]), False), "shape": shape, **plain}
    keys["typestr"] = dice.choice(TYPES)
    keys["strides"] = dice.choice([None, dice.integers(len(shape))])
    keys["offset"] = dice.choice([0, 0, dice.integer()])
    for _ in range(dice.choice([0, 0, 1, 2])):
        key = dice.choice([*keys, "mask", "stream"])
        if dice.random() < 0.2:
            keys.pop(key, None)
        else:
            keys[key] = dice.anything()
    return keys


class Holder:
    def __init__(self, name, value):
        setattr(self, name, value)


def test_the_sycl_interface(device):
    # Alone in its context, so that no other address is valid there.
    queue = usmem.Queue(usmem.Context([device]), device)
    data = random.Random(0).randbytes(256)
    memory = MemoryUSMDevice(256, queue=queue)
    memory.copy_from_host(data)
    if not hasattr(memory, "_pointer"):
        pytest.skip(f"{device.filter_string} has buffers, which have no address")

    def attempt(dice):
        keys = damaged_interface(dice, memory._pointer, version=1, syclobj=queue)
        source = Holder("__sycl_usm_array_interface__", keys)
        x, whole = view_or_none(usmem.asarray, source), view_or_none(as_usm_memory, source)
        accepted, alive = x is not None, weakref.ref(source)
        assert accepted == (whole is not None), keys
        assert not accepted or (x.size == 0 and whole.nbytes == 0) or span(x)[0] == whole._pointer
        # A device compiles a kernel for each new kind of layout, so only the host reads values.
        if accepted and device.backend == usmem.backend_type.builtin:
            assert check_values(x, memory._pointer, data), keys
        elif accepted and x.size:
            assert memory._pointer <= span(x)[0] <= span(x)[1] <= memory._pointer + 256, keys
        del source, x, whole
        assert alive() is None, keys
        return accepted

    fuzz(f"SYCL interface on {device.filter_string}", 3000, attempt)


def test_the_array_interface():
    data = random.Random(0).randbytes(256)
    start = address(np.frombuffer(data, "u1"))

    def attempt(dice):
        keys = damaged_interface(dice, start, version=3)
        in_buffer = dice.random() < 0.3
        if in_buffer:
            keys["data"] = data
        source = Holder("__array_interface__", keys)
        x, alive = view_or_none(usmem.asarray, source), weakref.ref(source)
        accepted = x is not None
        # A bare address has no bounds to check, and a buffer does.
        assert not accepted or check_values(x, start, data) or not in_buffer, keys
        del source, x
        assert alive() is None, keys
        return accepted

    fuzz("array interface", 6000, attempt)


def test_the_cuda_interface():
    if not usmem.get_devices("cuda"):
        pytest.skip("there is no CUDA device; test_fake_cuda.py runs this on the fake driver")
    memory = MemoryUSMDevice(256, queue="cuda")

    def attempt(dice):
        keys = damaged_interface(dice, memory._pointer, version=3)
        x = view_or_none(usmem.asarray, Holder("__cuda_array_interface__", keys))
        if x is not None and x.size:
            assert memory._pointer <= span(x)[0] <= span(x)[1] <= memory._pointer + 256, keys
        return x is not None

    fuzz("CUDA interface", 3000, attempt)


def test_dlpack_capsules():
    values = counting(64)

    def attempt(dice):
        shape = dice.integers()
        strides = dice.choice([None, numbers(*dice.integers(len(shape)))])
        fields = {"ndim": len(shape), "shape": numbers(*shape), "strides": strides}
        damage = {
            "data": [None, 2**64 - 8],
            "ndim": [-1, 0, 65, 2**31 - 1],
            "shape": [None],
            "code": range(20),
            "bits": [0, 1, 4, 8, 16, 64, 128, 255],
            "lanes": [0, 2],
            "byte_offset": [1, 4, 128, 2**63, 2**64 - 1],
            "device_type": [0, -1, 7, 99],
            "device_id": [-1, 2**31 - 1],
            "major": [0, 2],
            "flags": [1, 2, 4, 2**64 - 1],
        }
        for field in dice.sample(sorted(damage), dice.choice([0, 1, 1, 2])):
            fields[field] = dice.choice(damage[field])
        producer = Producer(values, legacy=dice.random() < 0.3, **fields)
        x = view_or_none(usmem.from_dlpack, producer.__dlpack__())
        accepted = x is not None
        if accepted:
            assert x.shape == shape[: fields["ndim"]]
            check_values(x, address(values), values.tobytes())
        del x
        assert producer.deleted == 1, fields
        exchange_structs.forget(producer)
        return accepted

    fuzz("DLPack capsules", 5000, attempt)


def test_arrow_capsules():
    values = counting(64)

    def attempt(dice):
        fields = {"length": abs(dice.choice(SMALL))}
        names = ["length", "offset", "null_count", "n_buffers", "n_children", "device_id"]
        for field in dice.sample(names, dice.choice([0, 1, 2])):
            fields[field] = dice.integer()
        if dice.random() < 0.1:
            fields.update(dice.choice([{"buffers": None}, {"sync_event": 8}, {"device_type": 99}]))
        text = dice.choice([b"i", b"i", b"C", b"g", b"b", b"", b"ii", b"+l", b"\xff", None])
        producer = ArrowProducer(values, format=text, **fields)
        x = view_or_none(usmem.asarray, producer)
        accepted = x is not None
        if accepted:
            assert (x.shape, x.flags.writable) == ((fields["length"],), False)
            check_values(x, address(values), values.tobytes())
        del x
        assert producer.released == 1, fields
        exchange_structs.forget(producer)
        return accepted

    fuzz("Arrow capsules", 5000, attempt)


@pytest.mark.filterwarnings("ignore:this was pickled on")
def test_pickles():
    device = usmem.Device("builtin")
    queue = usmem.Queue(usmem.Context([device]), device)
    array = usmem.asarray(counting((2, 3)), queue=queue)
    originals = [device, queue.context, queue, MemoryUSMHost(24, queue=queue), array, array.T]
    reduced = [value.__reduce_ex__(protocol)[:2] for value in originals for protocol in (4, 5)]
    plausible = [field for _, fields in reduced for field in fields]

    def attempt(dice):
        load, fields = dice.choice(reduced)
        fields = list(fields)
        for _ in range(dice.choice([1, 1, 2])):
            at = dice.randrange(len(fields))
            new = dice.choice([dice.anything(), dice.choice(plausible), dice.choice(plausible)])
            fields[at : at + 1] = dice.choice([[new]] * 6 + [[], [new, new]])
        try:
            loaded = load(*fields)
        except ValueError:
            return False
        assert type(pickle.loads(pickle.dumps(loaded))) is type(loaded)
        return True

    fuzz("pickles", 10_000, attempt)


def test_arguments():
    """No argument crashes a call, and a call that fails changes nothing."""
    queue = usmem.Queue("builtin")
    x = usmem.asarray(counting((4, 6)), queue=queue, usm_type="shared")
    memory = MemoryUSMHost(16, queue=queue)
    memory.memset(1)
    calls = [usmem.Array, usmem.empty, usmem.zeros, usmem.full, usmem.asarray, usmem.asnumpy]
    calls += [usmem.from_dlpack, usmem.copy, usmem.copy_async, MemoryUSMHost, as_usm_memory]
    calls += [usmem.Queue, usmem.Context, usmem.Event, usmem.pool, x.__getitem__, x.__setitem__]
    calls += [x.reshape, x.transpose, x.view, x.fill, x.copy, x.to_device, x.__dlpack__]
    calls += [memory.memset, memory.copy_to_host, memory.copy_from_host, memory.copy_from_device]
    calls += [memory.__getitem__, queue.memcpy, queue.copy_async, queue.memset, queue.prefetch]
    calls += [usmem.take, usmem.put]
    keywords = ["dtype", "order", "copy", "queue", "usm_type", "strides", "buffer", "offset"]
    keywords += ["stream", "max_version", "dl_device", "alignment", "depends"]
    ours = [x, x[::-1, 1], x[0, 0], x[:0], memory, queue, "F", "f4", "host", "builtin"]
    errors = (*REFUSALS, IndexError, OverflowError, MemoryError, AttributeError)
    errors += (usmem.DeviceCreationError, usmem.QueueCreationError, usmem.ContextCreationError)

    def attempt(dice):
        def value():
            return dice.choice(ours) if dice.random() < 0.4 else dice.anything()

        call = dice.choice(calls)
        arguments = [value() for _ in range(dice.choice([0, 1, 1, 1, 2, 2, 3]))]
        named = {dice.choice(keywords): value() for _ in range(dice.choice([0, 0, 0, 1]))}
        # Small values, so that an array that is read as a shape asks for little.
        x[...] = counting((4, 6)) % 3
        before = usmem.asnumpy(x).tobytes(), memory.tobytes()
        try:
            repr(call(*arguments, **named))
        except errors:
            assert (usmem.asnumpy(x).tobytes(), memory.tobytes()) == before, (call, arguments)
            return False
        return True

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fuzz("arguments", 20_000, attempt)
