"""One allocation, used by usmem and by the real dpctl."""

import gc
import weakref

import numpy as np
import pytest
from sycl_peers import KINDS, memory_class, real_dpctl

import usmem
import usmem.memory

dpctl = real_dpctl()

DATA = np.random.default_rng(0).integers(0, 256, 1000, dtype="u1")


class Offer:
    """A stranger's object that describes some memory."""

    def __init__(self, memory, **changes):
        self.memory = memory
        self.__sycl_usm_array_interface__ = {**memory.__sycl_usm_array_interface__, **changes}


class GivesCapsule:
    def __init__(self, source):
        self._get_capsule = source._get_capsule


SYCLOBJS = {
    "queue": lambda queue: queue,
    "context": lambda queue: queue.sycl_context,
    "filter string": lambda queue: queue.sycl_device.filter_string,
    "queue capsule": lambda queue: queue._get_capsule(),
    "context capsule": lambda queue: queue.sycl_context._get_capsule(),
    "giver of a queue capsule": GivesCapsule,
    "giver of a context capsule": lambda queue: GivesCapsule(queue.sycl_context),
}
DIRECTIONS = {"to dpctl": (usmem, dpctl), "from dpctl": (dpctl, usmem)}


@pytest.fixture(params=DIRECTIONS.values(), ids=DIRECTIONS)
def packages(request):
    """The package that allocates, and the one that views."""
    return request.param


def filled(package, kind):
    queue = package.SyclQueue(dpctl.SyclDevice().filter_string)
    memory = memory_class(package, kind)(DATA.size, queue=queue)
    memory.copy_from_host(DATA)
    return memory


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("syclobj", SYCLOBJS.values(), ids=SYCLOBJS)
def test_both_see_the_same_bytes(packages, kind, syclobj):
    owner, viewer = packages
    memory = filled(owner, kind)
    view = viewer.memory.as_usm_memory(Offer(memory, syclobj=syclobj(memory.sycl_queue)))
    assert type(view) is memory_class(viewer, kind)
    assert (view._pointer, view.nbytes) == (memory._pointer, DATA.size)
    assert view.tobytes() == DATA.tobytes()
    view.memset(7)
    assert memory.tobytes() == b"\7" * DATA.size


@pytest.mark.parametrize("kind", KINDS)
def test_a_view_keeps_the_memory_alive(packages, kind):
    owner, viewer = packages
    offer = Offer(filled(owner, kind))
    watched = weakref.ref(offer)
    view = viewer.memory.as_usm_memory(offer)
    del offer
    gc.collect()
    memory_class(owner, kind)(DATA.size, queue=watched().memory.sycl_queue).memset(0)
    assert view.tobytes() == DATA.tobytes()
    del view
    gc.collect()
    assert watched() is None


@pytest.mark.parametrize("kind", KINDS)
def test_memory_objects_are_taken_as_they_are(packages, kind):
    owner, viewer = packages
    memory = filled(owner, kind)
    assert viewer.memory.as_usm_memory(memory)._pointer == memory._pointer
    target = filled(viewer, "device")
    target.memset(0)
    target.copy_from_device(memory)
    assert target.tobytes() == DATA.tobytes()


def test_dpctl_waits_for_our_pending_work():
    memory = usmem.memory.MemoryUSMDevice(32 << 20, queue=dpctl.SyclDevice().filter_string)
    memory.memset(0)
    memory.queue.memset_async(memory, 5)
    assert (dpctl.memory.as_usm_memory(memory).copy_to_host() == 5).all()


def test_dpctls_memory_is_writable_as_an_array():
    memory = filled(dpctl, "device")
    usmem.asarray(memory)[10:20] = np.zeros(10, "u1")
    assert memory.tobytes() == DATA[:10].tobytes() + bytes(10) + DATA[20:].tobytes()


@pytest.mark.parametrize("changes", [{"shape": (DATA.size + 1,)}, {"offset": 1}, {"offset": -1}])
def test_a_view_cannot_leave_dpctls_allocation(changes):
    with pytest.raises(ValueError, match="'shape' and 'strides'"):
        usmem.memory.as_usm_memory(Offer(filled(dpctl, "device"), **changes))


@pytest.mark.parametrize("form", ["queue capsule", "context capsule"])
def test_an_interface_with_a_used_capsule_is_refused(form):
    memory = filled(dpctl, "device")
    offer = Offer(memory, syclobj=SYCLOBJS[form](memory.sycl_queue))
    usmem.memory.as_usm_memory(offer)
    with pytest.raises(ValueError, match="'syclobj'.*only once"):
        usmem.memory.as_usm_memory(offer)


def test_a_pointer_belongs_to_one_context():
    memory = filled(dpctl, "device")
    elsewhere = dpctl.SyclContext([memory.sycl_device])
    assert usmem.memory.as_usm_memory(memory).get_usm_type(usmem.Context(elsewhere)) == "unknown"
    with pytest.raises(ValueError, match="'data'"):
        usmem.memory.as_usm_memory(Offer(memory, syclobj=elsewhere))


def test_memory_of_a_new_context_is_shared():
    device = dpctl.SyclDevice()
    theirs = dpctl.SyclQueue(dpctl.SyclContext([device]), device)
    memory = usmem.memory.MemoryUSMShared(64, queue=theirs)
    view = dpctl.memory.as_usm_memory(memory)
    assert view.sycl_context == theirs.sycl_context
    assert view.get_usm_type(dpctl.SyclContext(device)) == "unknown"


def other_devices():
    ours = usmem.get_devices()
    return [d for d in ours if "SyclContextRef" not in repr(usmem.Context(d)._get_capsule())]


@pytest.mark.parametrize("device", other_devices(), ids=lambda device: device.filter_string)
def test_dpctl_refuses_memory_of_other_back_ends(device):
    memory = usmem.memory.MemoryUSMHost(64, queue=device)
    offers = [memory, usmem.asarray(memory)]
    # A filter string would name a SYCL context, and dpctl aborts on a pointer outside that.
    for form in SYCLOBJS.keys() - {"filter string"}:
        offers.append(Offer(memory, syclobj=SYCLOBJS[form](memory.queue)))
    for offer in offers:
        with pytest.raises((TypeError, ValueError)):
            dpctl.memory.as_usm_memory(offer)
    with pytest.raises(TypeError):
        dpctl.SyclQueue(memory.queue._get_capsule())
