"""Sharing CUDA memory and streams with the real libraries, each way."""

import gc

import numpy as np
import pytest
from cuda_peers import PEERS, CuPy, Jax, Torch
from cuda_tools import delay, handle_of, is_busy, need, needs_cuda, run_script, write_late

import usmem

pytestmark = needs_cuda

COUNT = 1 << 16
VALUES = np.random.default_rng(1).integers(1000, 1 << 30, COUNT, np.int32)
# The first round loads kernels, and that waits for the whole device.
ROUNDS = (7, 8, 9)


@pytest.fixture(params=PEERS)
def peer(request):
    return PEERS[request.param]()


def ours(values=VALUES, queue="cuda", **keywords):
    return usmem.asarray(values, queue=queue, **keywords)


def queue_with_own_pool():
    device = usmem.Device("cuda")
    return usmem.Queue(usmem.Context([device]), device)


def test_export_keeps_the_address_and_shares_writes(peer):
    x = ours()
    view = peer.view(x)
    assert peer.address(view) == x._pointer
    np.testing.assert_array_equal(peer.read(view), VALUES)
    x.fill(3)
    assert (peer.read(view) == 3).all()
    if peer.can_write:
        delay(1)
        peer.write(view, 4)
        assert (usmem.asnumpy(x) == 4).all()


def test_import_keeps_the_address_and_shares_writes(peer):
    array = peer.make(VALUES)
    x = peer.give(array)
    assert (x._pointer, x.usm_type) == (peer.address(array), "device")
    np.testing.assert_array_equal(usmem.asnumpy(x), VALUES)
    if not peer.can_write:
        with pytest.raises(ValueError, match="read-only"):
            x.fill(3)
        return
    x.fill(3)
    assert (peer.read(array) == 3).all()
    peer.write(array, 4)
    assert (usmem.asnumpy(x) == 4).all()


def test_an_export_outlives_our_array_and_is_then_freed(peer):
    queue = queue_with_own_pool()
    pool = usmem.pool(queue)
    view = peer.view(ours(queue=queue))
    gc.collect()
    pool.trim()
    others = [usmem.zeros(COUNT, "int32", queue=queue) for _ in range(8)]
    np.testing.assert_array_equal(peer.read(view), VALUES)
    del others
    assert pool.stats().in_use == VALUES.nbytes
    if not isinstance(peer, Jax):  # which lets go on a thread of its own, later
        del view
        gc.collect()
        assert pool.stats().in_use == 0


def test_an_import_outlives_their_array(peer):
    x = peer.give(peer.make(VALUES))
    gc.collect()
    others = [peer.make(np.zeros_like(VALUES)) for _ in range(8)]
    assert x._pointer not in map(peer.address, others)
    np.testing.assert_array_equal(usmem.asnumpy(x), VALUES)


def test_they_read_after_our_slow_work(peer):
    queue, stream = usmem.Queue("cuda"), peer.new_stream()
    x = ours(queue=queue)
    for value in ROUNDS:
        source = usmem.full(COUNT, value, "int32", queue=queue)
        delay(handle_of(queue))
        done = usmem.copy_async(x, source, queue=queue)
        assert done.execution_status != usmem.event_status_type.complete
        assert (peer.read(peer.view(x, stream), stream) == value).all()


def test_we_read_after_their_slow_work(peer):
    if isinstance(peer, Jax):
        pytest.skip("JAX takes no work on its streams; the next test covers it")
    array, stream = peer.make(VALUES), peer.new_stream()
    for value in ROUNDS:
        write_late(peer.handle(stream), peer.address(array), COUNT, value)
        assert is_busy(peer.handle(stream))
        assert (usmem.asnumpy(peer.give(array, stream)) == value).all()


def test_we_read_after_slow_work_of_jax():
    jnp = Jax().module
    import jax

    @jax.jit
    def slow(matrix, value):
        for _ in range(24):
            matrix = jnp.tanh(matrix @ matrix)
        return jnp.where(matrix[0] > -2, value, 0)

    matrix = jnp.ones((4096, 4096))
    for value in ROUNDS:
        assert (usmem.asnumpy(usmem.from_dlpack(slow(matrix, value))) == value).all()


@pytest.mark.parametrize("library", [Torch, CuPy])
def test_a_dropped_export_is_not_reused_under_their_work(library):
    peer = library()
    stream = peer.new_stream()
    for _ in ROUNDS:
        view = peer.view(ours(), stream)
        with peer.on(stream):
            delay(peer.handle(stream))
            result = view + 0
        del view
        others = [usmem.zeros(COUNT, "int32", queue="cuda") for _ in range(8)]
        np.testing.assert_array_equal(peer.read(result, stream), VALUES)
        del others


@pytest.mark.parametrize("library", [Torch, CuPy])
def test_handing_over_does_not_wait_on_the_host(library):
    peer = library()
    queue, stream = usmem.Queue("cuda"), peer.new_stream()
    x, source, array = ours(queue=queue), ours(queue=queue), peer.make(VALUES)
    delay(handle_of(queue), 0.3)
    usmem.copy_async(x, source, queue=queue)
    peer.view(x, stream)
    peer.give(array, stream)
    assert is_busy(handle_of(queue))
    assert is_busy(peer.handle(stream))
    queue.wait()


def test_a_queue_adopts_their_stream(peer):
    stream = peer.new_stream()
    if stream is None:
        pytest.skip("JAX does not show its streams")
    queue = usmem.Queue(stream)
    assert queue == usmem.Queue(stream)
    assert handle_of(queue) == peer.handle(stream)
    delay(peer.handle(stream))
    queue.wait()
    assert not is_busy(peer.handle(stream))
    del stream
    gc.collect()
    np.testing.assert_array_equal(usmem.asnumpy(ours(queue=queue)), VALUES)


def test_default_streams_are_the_default_queue():
    default = usmem.empty(1, queue="cuda").queue
    assert usmem.Queue(Torch().module.cuda.default_stream()) == default
    assert usmem.Queue(CuPy().module.cuda.Stream.null) == default


@pytest.mark.parametrize("kind", ["shared", "host"])
@pytest.mark.parametrize("library", [Torch, CuPy, Jax])
def test_managed_and_pinned_memory_pass_for_plain_memory(library, kind):
    peer = library()
    x = ours(usm_type=kind)
    view = peer.view(x.dlpack_as("cuda"))
    assert peer.address(view) == x._pointer
    np.testing.assert_array_equal(peer.read(view), VALUES)


def test_their_pinned_and_managed_memory_is_viewed():
    torch, cupy = Torch().module, CuPy().module
    pinned = torch.from_numpy(VALUES).pin_memory()
    x = usmem.asarray(pinned)
    assert (x._pointer, x.usm_type) == (pinned.data_ptr(), "host")
    np.testing.assert_array_equal(usmem.asnumpy(ours(x, usm_type="device")), VALUES)
    managed = cupy.ndarray(COUNT, "int32", cupy.cuda.malloc_managed(VALUES.nbytes))
    managed.fill(5)
    y = usmem.asarray(managed)
    assert (y._pointer, y.usm_type) == (managed.data.ptr, "shared")
    assert (np.asarray(y) == 5).all()


@pytest.mark.parametrize("name", ["bool", "bfloat16", "float8_e4m3fn", "float8_e5m2", "complex64"])
def test_element_types_go_out_and_back(name):
    torch = Torch().module
    tensor = torch.tensor([1.0, 0.0, 1.5], device="cuda").to(getattr(torch, name))
    back = torch.from_dlpack(usmem.asarray(tensor).copy())
    assert back.dtype == tensor.dtype
    assert torch.equal(back.view(torch.uint8), tensor.view(torch.uint8))


def test_the_main_job():
    torch = Torch().module
    frames = np.random.default_rng(2).integers(0, 256, (12, 540, 960, 3), np.uint8)
    x = usmem.asarray(frames.transpose(0, 3, 1, 2), queue=usmem.Queue("cuda"), order="C")
    tensor = torch.from_dlpack(x)
    assert tensor.is_contiguous()
    assert tensor.data_ptr() == x._pointer
    np.testing.assert_array_equal(tensor.cpu().numpy(), frames.transpose(0, 3, 1, 2))


def test_our_work_and_our_frees_leave_their_graph_capture_whole():
    need("torch")
    run_script("""
        import time, numpy as np, pytest, torch, usmem
        from cuda_tools import MIB
        device, values = usmem.Device("cuda"), np.arange(1 << 16, dtype="i4")
        queue, dropped = (usmem.Queue(usmem.Context([device]), device) for _ in range(2))
        pool = usmem.pool(queue)
        counter, graph = torch.zeros(4, device="cuda"), torch.cuda.CUDAGraph()
        counter += 0
        pool.budget = 50 * MIB
        plain = usmem.zeros(60 * MIB, "uint8", queue=queue)
        exported = torch.from_dlpack(usmem.zeros(40 * MIB, "uint8", queue=queue))
        torch.from_dlpack(usmem.zeros(MIB, "uint8", queue=dropped))
        del dropped
        with torch.cuda.graph(graph):
            counter += 1
            assert np.array_equal(usmem.asnumpy(usmem.asarray(values, queue=queue)), values)
            del plain, exported
            deadline = time.monotonic() + 5
            while pool.stats().reserved > 90 * MIB:
                assert time.monotonic() < deadline, "the idle slab was not given back"
                time.sleep(0.05)
            with pytest.raises(usmem.UnsupportedError, match="graph capture"):
                usmem.Queue(torch.cuda.current_stream()).submit_barrier()
        graph.replay()
        graph.replay()
        assert counter.tolist() == [2] * 4
    """)
