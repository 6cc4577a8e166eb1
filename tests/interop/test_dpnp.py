"""dpnp computes on our arrays, and we view its results."""

import gc

import numpy as np
import pytest
from sycl_peers import KINDS, real_dpctl, require

import usmem

dpctl = real_dpctl()
require("dpnp")
dpnp = pytest.importorskip("dpnp")

FILTER = dpctl.SyclDevice().filter_string
HOST = np.arange(24, dtype="f4").reshape(4, 6)
VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "sliced": lambda x: x[1:, ::2],
    "reversed": lambda x: x[::-1, 1:5],
    "one element": lambda x: x[2, 3, ...],
}


def by_interface(array):
    # dpnp.asarray itself would read array.sycl_queue, and demand that it be dpctl's.
    return dpnp.asarray(dpnp.tensor.asarray(array, copy=False), copy=False)


TO_DPNP = {"interface": by_interface, "DLPack": dpnp.from_dlpack}


class OnlyInterface:
    def __init__(self, array):
        self.array = array
        self.__sycl_usm_array_interface__ = array.__sycl_usm_array_interface__


FROM_DPNP = {
    "interface": lambda x: usmem.asarray(OnlyInterface(x), copy=False),
    "DLPack": usmem.from_dlpack,
    "asarray": lambda x: usmem.asarray(x, copy=False),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("hand_over", TO_DPNP.values(), ids=TO_DPNP)
def test_dpnp_computes_on_our_array(kind, view, hand_over):
    ours = usmem.asarray(HOST, queue=FILTER, usm_type=kind, copy=True)
    if view is VIEWS["reversed"] and hand_over is by_interface:
        # dpnp ignores 'offset', so it refuses negative strides, those of its own arrays too.
        with pytest.raises(ValueError, match="accommodate"):
            hand_over(view(ours))
        return
    theirs = hand_over(view(ours))
    assert theirs.usm_type == kind
    theirs += 100
    theirs.sycl_queue.wait()
    expected = HOST.copy()
    view(expected)[...] += 100
    np.testing.assert_array_equal(usmem.asnumpy(ours), expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("take", FROM_DPNP.values(), ids=FROM_DPNP)
def test_we_view_dpnps_result(kind, view, take):
    theirs = dpnp.asarray(HOST, usm_type=kind) + 1
    ours = take(view(theirs))
    assert (ours.usm_type, ours.device) == (kind, usmem.Device(FILTER))
    expected = HOST + 1
    np.testing.assert_array_equal(usmem.asnumpy(ours), view(expected))
    ours.fill(-1)
    view(expected)[...] = -1
    np.testing.assert_array_equal(dpnp.asnumpy(theirs), expected)


@pytest.mark.parametrize("take", FROM_DPNP.values(), ids=FROM_DPNP)
def test_our_view_follows_dpnps_work_and_outlives_its_array(take):
    theirs = dpnp.zeros(4 << 20, dtype="f4")
    for _ in range(10):
        theirs += 1
    ours = take(theirs)
    del theirs
    gc.collect()
    assert (usmem.asnumpy(ours) == 10).all()


@pytest.mark.parametrize("hand_over", TO_DPNP.values(), ids=TO_DPNP)
def test_dpnp_follows_our_work_and_keeps_our_memory(hand_over):
    size = 4 << 20
    ours = usmem.empty(size, "f4", queue=FILTER)
    usmem.copy_async(ours, usmem.full(size, 2, "f4", queue=FILTER))
    result = hand_over(ours) + 1
    del ours
    usmem.zeros(size, "f4", queue=FILTER)
    assert (dpnp.asnumpy(result) == 3).all()


@pytest.mark.parametrize("hand_over", TO_DPNP.values(), ids=TO_DPNP)
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f4", "c8"])
@pytest.mark.parametrize("shape", [(5,), (0, 3)])
def test_types_and_empty_arrays_go_out_and_back(hand_over, dtype, shape):
    host = np.arange(np.prod(shape)).astype(dtype).reshape(shape)
    back = usmem.asarray(hand_over(usmem.asarray(host, queue=FILTER)))
    assert (back.dtype, back.shape) == (host.dtype, shape)
    np.testing.assert_array_equal(usmem.asnumpy(back), host)


@pytest.mark.parametrize("take", FROM_DPNP.values(), ids=FROM_DPNP)
def test_read_only_stays_read_only(take):
    theirs = dpnp.asarray(HOST)
    theirs.flags.writable = False
    ours = take(theirs)
    with pytest.raises(ValueError, match="read-only"):
        ours.fill(0)
    for hand_over in TO_DPNP.values():
        assert not hand_over(ours).flags.writable


def test_memory_of_another_context_passes_only_by_the_interface():
    device = usmem.Device(FILTER)
    ours = usmem.asarray(HOST, queue=usmem.Queue(usmem.Context([device]), device))
    np.testing.assert_array_equal(dpnp.asnumpy(by_interface(ours) + 1), HOST + 1)
    with pytest.raises(BufferError, match="default context"):
        ours.__dlpack__()
