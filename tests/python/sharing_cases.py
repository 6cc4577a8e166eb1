"""What holds on every device that can share. The importing module gives the fixture `place`."""

import gc
import os
import time
from pathlib import Path

import numpy as np
import pytest
from sharing_peer import Peer, PeerError

import usmem
from usmem.memory import MemoryUSMDevice, as_usm_memory

VALUES = np.arange(120, dtype="int32").reshape(4, 5, 6)


@pytest.fixture(scope="module")
def peer():
    with Peer() as running:
        yield running


def shareable(values, place):
    array = usmem.empty(values.shape, values.dtype, queue=place, shareable=True)
    usmem.copy(array, values)
    return array


def read(peer, handle):
    return peer(f"x = usmem.open_shared({handle!r}); usmem.asnumpy(x).tolist()")


def test_both_processes_see_each_others_writes(place, peer):
    array = shareable(VALUES, place)
    assert read(peer, usmem.share(array)) == VALUES.tolist()
    assert peer("x.device.filter_string, x.usm_type") == (array.device.filter_string, "device")
    peer("x[1].fill(-1)")
    array[2].fill(-2)
    expected = VALUES.copy()
    expected[1], expected[2] = -1, -2
    assert usmem.asnumpy(array).tolist() == peer("usmem.asnumpy(x).tolist()") == expected.tolist()


@pytest.mark.parametrize("index", ["...", "1:, ::-2, 3", "2, 3, 4, ...", "4:", "::-1, None"])
def test_a_view_keeps_its_layout_and_opens_only_its_span(place, peer, index):
    key = eval(f"np.s_[{index}]")
    view = shareable(VALUES.astype(">i2"), place)[key].T
    assert read(peer, usmem.share(view)) == VALUES[key].T.tolist()
    assert peer("x.shape, x.strides, x.dtype.str") == (view.shape, view.strides, ">i2")
    assert peer("x.usm_data.nbytes") == as_usm_memory(view).nbytes


def test_the_read_only_flag_travels(place, peer):
    array = shareable(VALUES, place)
    array.flags.writable = False
    read(peer, usmem.share(array))
    for write in ("x.fill(0)", "x.flags.writable = True; 0"):
        with pytest.raises(PeerError, match="read-only"):
            peer(write)


def test_memory_opens_as_memory(place, peer):
    memory = MemoryUSMDevice(10, queue=place, shareable=True, alignment=1 << 21)
    assert memory._pointer % (1 << 21) == 0
    memory.copy_from_host(b"0123456789")
    peer(f"x = usmem.open_shared({usmem.share(memory[2:7])!r}); 0")
    assert peer("type(x).__name__, x.tobytes()") == ("MemoryUSMDevice", b"23456")


def test_two_small_arrays_each_open_as_themselves(place, peer):
    arrays = [usmem.full(3, value, "uint8", queue=place, shareable=True) for value in (1, 2)]
    assert [read(peer, usmem.share(array)) for array in arrays] == [[1, 1, 1], [2, 2, 2]]


def test_the_handle_comes_after_pending_work(place, peer):
    queue = usmem.Queue(place)
    array = usmem.zeros(1 << 24, "uint8", queue=place, shareable=True)
    source = usmem.empty(array.shape, "uint8", queue=queue)
    read(peer, usmem.share(array[-1:]))
    for value in range(1, 9):
        usmem.copy_async(source, usmem.full(source.shape, value, "uint8", queue=place), queue=queue)
    for _ in range(4):
        usmem.copy_async(usmem.empty(array.shape, "uint8", queue=queue), source, queue=queue)
    usmem.copy_async(array, source, queue=queue)
    assert read(peer, usmem.share(array[-2:])) == [8, 8]


def test_opening_in_the_exporter_gives_the_same_memory(place):
    array = shareable(VALUES, place)
    opened = usmem.open_shared(bytearray(usmem.share(array[1:])))
    assert opened._pointer == array[1:]._pointer
    del array
    np.testing.assert_array_equal(usmem.asnumpy(opened), VALUES[1:])


def test_views_opened_apart_are_known_to_overlap(place, peer):
    array = shareable(np.arange(1 << 20, dtype="int32"), place)
    first, second = usmem.share(array[1:]), usmem.share(array[:-1])
    peer(f"usmem.copy(usmem.open_shared({first!r}), usmem.open_shared({second!r}))")
    np.testing.assert_array_equal(usmem.asnumpy(array[1:]), np.arange((1 << 20) - 1))


def test_released_memory_is_stale_but_stays_valid_where_it_was_opened(place, peer):
    array = shareable(VALUES, place)
    handle = usmem.share(array)
    read(peer, handle)
    del array
    others = [usmem.zeros(120, "int32", queue=place, shareable=True) for _ in range(3)]
    with pytest.raises(ValueError, match="stale.*released"):
        usmem.open_shared(handle)
    with pytest.raises(PeerError, match="ValueError.*stale.*released"):
        read(peer, handle)
    assert peer("usmem.asnumpy(x).tolist()") == VALUES.tolist()
    del others
    # What was opened can be passed on, even back.
    np.testing.assert_array_equal(usmem.asnumpy(usmem.open_shared(peer("usmem.share(x)"))), VALUES)


def test_killing_the_other_process_leaves_valid_memory_and_no_file(place):
    def our_files():
        return [name for name in os.listdir("/dev/shm") if "usmem" in name]

    mine = shareable(VALUES, place)
    with Peer() as victim:
        handle = victim(f"y = usmem.full(5, 7, queue={place!r}, shareable=True); usmem.share(y)")
        theirs = usmem.open_shared(handle)
        read(victim, usmem.share(mine))
        assert "/dev/shm/usmem" not in Path(f"/proc/{victim.process.pid}/maps").read_text()
        victim.kill()
    theirs[0] = 8
    assert usmem.asnumpy(theirs).tolist() == [8, 7, 7, 7, 7]
    np.testing.assert_array_equal(usmem.asnumpy(mine), VALUES)
    with pytest.raises(ValueError, match="stale.*ended"):
        usmem.open_shared(handle)
    assert our_files() == []


def test_descriptors_go_with_the_memory(place):
    def use():
        array = shareable(VALUES, place)
        usmem.open_shared(usmem.share(array))
        array.__dlpack__()
        usmem.copy_async(array, VALUES)

    def descriptors():
        usmem.get_device_cached_queue(place).wait()
        gc.collect()
        return len(os.listdir("/proc/self/fd"))

    use()
    before = descriptors()
    for _ in range(10):
        use()
    deadline = time.monotonic() + 10
    while descriptors() > before:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_private_memory_is_refused_not_copied(place):
    for private in (usmem.empty(3, queue=place), MemoryUSMDevice(8, queue=place), np.zeros(3)):
        with pytest.raises(ValueError, match="shareable=True"):
            usmem.share(private)


def test_too_much_is_an_allocation_error(place):
    with pytest.raises(usmem.USMAllocationError, match="shareable"):
        MemoryUSMDevice(1 << 60, queue=place, shareable=True)
