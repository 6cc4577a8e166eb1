"""What the three extensions must do, whichever of dpctl and usmem they were built against."""

import gc
import importlib
import time
import weakref

import dpctl
import dpctl.memory as dpm
import dpctl.program
import pytest

KINDS = {1: dpm.MemoryUSMDevice, 2: dpm.MemoryUSMShared, 3: dpm.MemoryUSMHost}
each_kind = pytest.mark.parametrize("kind", KINDS)
SOURCE = "kernel void count(global uchar* x) { x[get_global_id(0)] = get_global_id(0); }"


class Owner:
    pass


def extension(name):
    return pytest.fixture(lambda: importlib.import_module(f"{name}_extension"), name=name)


c, cython, pybind11 = map(extension, ["c", "cython", "pybind11"])


@pytest.fixture
def queue():
    return dpctl.SyclQueue()


@pytest.fixture
def program(queue):
    return dpctl.program.create_program_from_source(queue, SOURCE)


def counts(queue, kernel):
    memory = dpm.MemoryUSMDevice(16, queue=queue)
    queue.submit(kernel, [memory], [16])
    return memory.tobytes() == bytes(range(16))


def soon(condition):
    """Another thread may still be letting go."""
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def test_c_tells_the_classes_apart(c, queue):
    objects = [queue.sycl_device, queue.sycl_context, queue, dpctl.SyclEvent(), "queue"]
    objects += [make(1, queue=queue) for make in KINDS.values()]
    names = ["device", "context", "queue", "event", None, "device memory", "shared", "host"]
    assert [c.class_name(item) for item in objects] == names
    with pytest.raises(TypeError):
        c.describe(b"bytes")


def test_c_makes_objects_that_outlive_their_references(c):
    device = dpctl.SyclDevice()
    queue = dpctl.SyclQueue(dpctl.SyclContext([device]), device)
    for item in (device, queue.sycl_context, queue):
        assert c.remade(item) == item
    again, event = c.remade(queue), c.remade(queue.submit_barrier())
    del queue, item
    event.wait()
    assert event.execution_status == dpctl.event_status_type.complete
    assert c.allocate(again, 1, 0, b"still").tobytes() == b"still"
    assert c.same_context(again.sycl_context, again.sycl_context)
    assert not c.same_context(again.sycl_context, dpctl.SyclContext(device))


def test_c_kernels(c, queue, program):
    kernel = c.remade(c.remade(program).get_sycl_kernel("count"))
    assert (c.class_name(program), c.class_name(kernel)) == ("program", "kernel")
    assert kernel.get_function_name() == "renamed"
    assert counts(queue, kernel)


@each_kind
def test_c_describes_memory(c, queue, kind):
    memory = KINDS[kind](100, queue=queue)
    place = (queue, queue.sycl_context, queue.sycl_device)
    assert c.describe(memory) == (memory._pointer, 100, kind, *place, True)


@each_kind
@pytest.mark.parametrize("alignment", [0, 128])
def test_c_gives_python_its_own_memory(c, queue, kind, alignment):
    memory = c.allocate(queue, kind, alignment, bytes(range(200)))
    assert (type(memory), memory.reference_obj, memory.sycl_queue) == (KINDS[kind], None, queue)
    assert memory._pointer % (alignment or 1) == 0
    assert memory.tobytes() == c.read_through_scratch(memory) == bytes(range(200))


def test_c_keeps_an_owner_alive(c, queue):
    owner = Owner()
    owner.memory = c.allocate(queue, 1, 0, b"abcdef")
    view, watch = c.view(owner.memory, 2, 3, owner), weakref.ref(owner)
    del owner
    gc.collect()
    assert view.reference_obj is watch() is not None
    assert (view.tobytes(), c.describe(view)[-1]) == (b"cde", False)
    del view
    assert soon(lambda: watch() is None)


def test_c_refuses_a_view_of_no_bytes(c, queue):
    memory = dpm.MemoryUSMHost(8, queue=queue)
    with pytest.raises(ValueError, match="positive"):
        c.view(memory, 0, 0, memory)


@each_kind
def test_c_orders_work_between_queues(c, queue, kind):
    memory = KINDS[kind](1 << 16, queue=queue)
    memory.memset(0)
    event, first, second = c.fill_in_halves(memory, 7)
    event.wait()
    assert memory.tobytes() == b"\7" * (1 << 16)
    assert (first.is_in_order, first.has_enable_profiling) == (True, False)
    assert (second.is_in_order, second.has_enable_profiling) == (False, True)


@pytest.mark.parametrize("verbosity", [0, 1, 2])
def test_c_lists_platforms(c, verbosity):
    for platform, text in zip(dpctl.get_platforms(), c.platform_texts(verbosity), strict=True):
        assert platform.name in text and platform.version in text
        assert ("Vendor" in text, "# 0" in text) == (verbosity > 0, verbosity == 2)


def test_cython_lists_devices_and_platforms(cython):
    assert cython.listings() == (
        dpctl.get_devices(),
        dpctl.get_devices(device_type="gpu"),
        dpctl.get_num_devices(),
        dpctl.get_composite_devices(),
        dpctl.get_platforms(),
    )


def test_cython_copies_handles(cython, queue):
    *handles, event = cython.copies(queue, queue.submit_barrier())
    assert handles == [queue, queue.sycl_context, queue.sycl_device]
    event.wait()
    assert event.execution_status == dpctl.event_status_type.complete
    with pytest.raises(TypeError):
        cython.copies(queue.sycl_device, event)


def test_cython_makes_queues(cython):
    plain, in_order = cython.default_queues()
    assert plain.sycl_device == in_order.sycl_device == dpctl.SyclDevice()
    assert (plain.is_in_order, in_order.is_in_order) == (False, True)


def test_cython_makes_and_reads_memory(cython, queue):
    memory = cython.ramp(queue, 100)
    tail = cython.tail(memory, 90)
    assert cython.describe(memory) == (b"shared", 2, queue.sycl_device, None, True)
    assert cython.describe(tail) == (b"shared", 2, queue.sycl_device, memory, False)
    del memory
    assert cython.total(tail) == sum(range(90, 100))
    with pytest.raises(TypeError):
        cython.total(dpm.MemoryUSMDevice(1, queue=queue))


@each_kind
def test_cython_returns_an_event(cython, queue, kind):
    memory = KINDS[kind](1000, queue=queue)
    cython.start_fill(memory, 9).wait()
    assert memory.tobytes() == b"\x09" * 1000


def test_cython_kernels(cython, queue, program):
    again, kernel = cython.kernel_copies(program, program.get_sycl_kernel("count"))
    assert again.has_sycl_kernel("count") and kernel.get_function_name() == "renamed"
    assert counts(queue, kernel)


def test_cython_sycl_objects(cython, queue):
    assert cython.sycl_name(queue.sycl_device) == queue.name
    made = cython.sycl_queue_like(queue)
    assert made != queue and made.sycl_context == queue.sycl_context
    assert cython.total(cython.ramp(made, 4)) == 6


def test_pybind11_casts_both_ways(pybind11, queue):
    assert pybind11.same_queue(queue) == queue
    assert pybind11.same_context(queue.sycl_context) == queue.sycl_context
    assert pybind11.same_device(queue.sycl_device) == queue.sycl_device
    assert pybind11.name(queue.sycl_device) == queue.name
    for event in (dpctl.SyclEvent(), queue.submit_barrier()):
        again = pybind11.same_event(event)
        again.wait()
        assert again.execution_status == dpctl.event_status_type.complete
    assert [pybind11.same_half(x) for x in (0.1, 3, 1e9)] == [0.0999755859375, 3, float("inf")]


@pytest.mark.parametrize(
    "what", ["device", "context", "queue", "event", "kernel", "program", "half", "memory"]
)
@pytest.mark.parametrize("wrong", ["text", None])
def test_pybind11_refuses_other_types(pybind11, what, wrong):
    with pytest.raises(TypeError):
        getattr(pybind11, f"same_{what}")(wrong)


def test_pybind11_returns_a_queue_of_its_own(pybind11, queue):
    own = pybind11.new_queue(queue.sycl_device)
    assert own.sycl_device == queue.sycl_device and own.sycl_context != queue.sycl_context
    here, there = dpm.MemoryUSMHost(8, queue=queue), dpm.MemoryUSMHost(8, queue=own)
    assert pybind11.compatible(own, there, there)
    assert not pybind11.compatible(own, there, here)
    assert pybind11.same_memory(here) is here


def test_pybind11_kernels(pybind11, queue, program):
    kernel = pybind11.same_program(program).get_sycl_kernel("count")
    memory = dpm.MemoryUSMShared(32, queue=queue)
    pybind11.launch(kernel, memory).wait()
    assert memory.tobytes() == bytes(range(32))
    again = pybind11.same_kernel(kernel)
    del kernel
    assert again.num_args == 1 and counts(queue, again)


def test_pybind11_adopts_memory_and_shares_its_owner(pybind11, queue):
    before = pybind11.frees()
    memory = pybind11.adopt(queue, 64)
    assert (type(memory), memory.nbytes, memory.reference_obj) == (dpm.MemoryUSMShared, 64, None)
    memory.memset(5)
    assert memory.tobytes() == b"\5" * 64
    pybind11.keep(memory)
    del memory
    assert pybind11.frees() == before
    pybind11.let_go()
    assert soon(lambda: pybind11.frees() == before + 1)


def test_pybind11_hands_over_what_sycl_allocated(pybind11, queue):
    memory = pybind11.hand_over(queue, 64)
    address = memory._pointer
    assert type(memory) is dpm.MemoryUSMDevice
    assert pybind11.is_allocated(address, queue.sycl_context)
    del memory
    assert soon(lambda: not pybind11.is_allocated(address, queue.sycl_context))


def test_pybind11_keeps_arguments_until_the_work_ends(pybind11, queue):
    before, other = pybind11.frees(), Owner()
    watch = weakref.ref(other)
    source = pybind11.adopt(queue, 64)
    released, _ = pybind11.fill_behind_gate(source, 3, other)
    try:
        del other
        gc.collect()
        assert watch() is not None
    finally:
        pybind11.open_gate()
    released.wait()
    assert source.tobytes() == b"\3" * 64
    del source
    assert soon(lambda: watch() is None and pybind11.frees() == before + 1)
