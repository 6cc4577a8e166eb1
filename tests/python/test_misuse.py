"""Python at its most awkward: subclasses, half-made objects, callbacks that raise, long chains."""

import ctypes
import pickle
import threading
import warnings
import weakref

import numpy as np
import pytest
from array_samples import address, counting
from exchange_structs import Producer
from memory_helpers import CLASSES

import usmem
from usmem.memory import Memory, MemoryUSMHost

HANDLES = [usmem.Platform, usmem.Device, usmem.Context, usmem.Queue, usmem.Event]


def test_a_subclass_of_array_may_pass_its_arguments_on():
    class Named(usmem.Array):
        def __init__(self, shape, **options):
            super().__init__(shape, **options)
            self.name = "x"

    x = Named((2, 3), dtype="i2")
    assert (x.name, x.shape, x.itemsize) == ("x", (2, 3), 2)


@pytest.mark.parametrize("cls", [usmem.Array, *CLASSES.values()])
def test_arrays_and_memory_are_never_half_made_or_made_twice(cls):
    for make in (object.__new__, cls.__new__):
        with pytest.raises(TypeError):
            make(cls)
    made = cls(8)
    before = (made._pointer, made.nbytes)
    made.__init__(4096)
    assert (made._pointer, made.nbytes) == before


def test_the_base_of_the_memory_classes_has_no_instances():
    class Mixin:
        pass

    for cls in (Memory, type("Sub", (Memory,), {}), type("Mixed", (Mixin, Memory), {})):
        for make in (cls, lambda cls=cls: object.__new__(cls)):
            with pytest.raises(TypeError):
                make()


@pytest.mark.parametrize("cls", HANDLES)
def test_a_half_made_handle_is_a_type_error_everywhere(cls):
    blank = cls.__new__(cls)
    uses = [
        lambda: usmem.empty(1, queue=blank),
        lambda: MemoryUSMHost(1).get_usm_type(blank),
        lambda: usmem.Queue().submit_barrier([blank]),
        lambda: blank.backend if cls is not usmem.Context else blank.device_count,
        *(lambda other=other: other(blank) for other in HANDLES),
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        for use in uses:
            with pytest.raises(TypeError):
                use()
        whole = cls()
        with pytest.raises(TypeError):
            whole.__init__()


def test_a_deleter_runs_cleanly_while_an_exception_is_on_its_way():
    producers = [Producer(counting(4)) for _ in range(3)]
    uses = [
        lambda x: usmem.from_dlpack(x)[9],
        lambda x: usmem.from_dlpack(x).usm_data["no slice"],
        lambda x: usmem.from_dlpack(x).__arrow_c_array__()[2],
    ]
    for producer, use in zip(producers, uses, strict=True):
        with pytest.raises((IndexError, TypeError), match="index|slice"):
            use(producer)
        assert producer.deleted == 1


def test_a_long_chain_of_views_is_released_without_recursion(run_python):
    result = run_python("""
        import threading, weakref, numpy as np, usmem
        def chain():
            x = np.zeros(4)
            first = weakref.ref(x)
            for _ in range(20_000):
                x = usmem.asarray(memoryview(x))
            del x
            print(first())
        threading.stack_size(512 << 10)
        threading.Thread(target=chain).start()
    """)
    assert (result.returncode, result.stdout) == (0, "None\n"), result.stderr


def test_ctrl_c_in_a_producers_code_is_never_swallowed():
    class Loud:
        def __repr__(self):
            raise KeyboardInterrupt

    class Refusing:
        def __dlpack_device__(self):
            return (1, 0)

        def __dlpack__(self, **keywords):
            raise BufferError

        @property
        def __array_interface__(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        usmem.empty([Loud()])
    with pytest.raises(KeyboardInterrupt):
        usmem.asarray(Refusing())


def test_python_objects_are_never_copied_as_bytes():
    class Record(ctypes.Structure):
        _fields_ = [("number", ctypes.c_int64), ("held", ctypes.py_object)]

    class Plain(ctypes.Structure):
        _fields_ = [("Offset", ctypes.c_int64)]

    memory = MemoryUSMHost(8)
    memory.memset(1)
    records = np.zeros(2, "i8,O")
    for target in ((ctypes.py_object * 2)(1, 2), Record(), records, memoryview(records)):
        with pytest.raises(TypeError, match="Python objects"):
            memory.copy_to_host(target)
    assert memory.copy_to_host(Plain()).Offset == 0x0101010101010101


@pytest.mark.parametrize("usm_type", ["host", "shared"])
def test_no_host_protocol_may_overrun_our_allocation(device, usm_type):
    if not getattr(device, f"has_aspect_usm_{usm_type}_allocations"):
        pytest.skip(f"{device.filter_string} has no {usm_type} memory")
    values = np.asarray(usmem.zeros(16, "i4", usm_type=usm_type, queue=device))

    class Interface:
        __array_interface__ = {**values.__array_interface__, "shape": (32,)}

    too_long = np.lib.stride_tricks.as_strided(values, (32,))
    for source in (Interface(), too_long, memoryview(too_long), Producer(too_long)):
        with pytest.raises(ValueError, match="128 bytes at offset 0 of a 64-byte"):
            usmem.asarray(source)
    assert usmem.asarray(values[15:])._pointer == address(values) + 60


def test_each_damaged_field_of_a_pickle_is_called_damage():
    device = usmem.Device("builtin")
    queue = usmem.Queue(usmem.Context([device]), device)
    for value in (device, queue.context, queue, MemoryUSMHost(4), usmem.zeros(2)):
        load, (version, *fields), *_ = value.__reduce_ex__(4)
        for at, field in enumerate(fields):
            if not isinstance(field, bool):
                with pytest.raises(ValueError, match="this pickle"):
                    load(version, *fields[:at], 0.5, *fields[at + 1 :])
        assert type(pickle.loads(pickle.dumps(value))) is type(value)


def test_of_several_threads_only_one_consumes_a_capsule():
    values = counting(4)
    source = weakref.ref(values)
    capsules = [usmem.asarray(values).__dlpack__() for _ in range(2000)]
    start, taken = threading.Barrier(4), []
    del values

    def consume():
        start.wait()
        for capsule in capsules:
            try:
                taken.append(usmem.from_dlpack(capsule).size)
            except ValueError:
                continue

    threads = [threading.Thread(target=consume) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (taken, source()) == ([4] * len(capsules), None)
