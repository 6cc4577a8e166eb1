"""Copies in PyTorch's and CuPy's CUDA graphs, captured in CUDA's global mode."""

import contextlib
import gc
import threading
import time

import numpy as np
import pytest
from cuda_tools import MIB, Stream, call, delay, handle_of, is_busy, need, needs_cuda, result_of

import usmem

pytestmark = needs_cuda


class TorchGraph:
    def __init__(self):
        need("torch")
        import torch

        self.torch, self.graph, self.stream = torch, torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def capture(self):
        return self.torch.cuda.graph(self.graph, stream=self.stream)

    def replay(self):
        self.torch.cuda.synchronize()
        self.graph.replay()
        self.torch.cuda.synchronize()

    def array(self, values):
        return self.torch.from_numpy(np.array(values)).cuda()

    def pinned(self, values):
        return self.torch.from_numpy(np.array(values)).pin_memory()


class CupyGraph:
    """CuPy's streams are blocking by default, so its capture shuts the default stream."""

    def __init__(self):
        need("cupy")
        import cupy

        self.cupy, self.graph, self.stream = cupy, None, cupy.cuda.Stream()

    @contextlib.contextmanager
    def capture(self):
        with self.stream:
            self.stream.begin_capture(self.cupy.cuda.runtime.streamCaptureModeGlobal)
            try:
                yield
            finally:
                self.graph = self.stream.end_capture()

    def replay(self):
        self.graph.launch(self.stream)
        self.stream.synchronize()

    def array(self, values):
        return self.cupy.array(values)

    def pinned(self, values):
        import cupyx

        array = cupyx.empty_pinned(values.shape, values.dtype)
        array[...] = values
        return array


@pytest.fixture(params=[TorchGraph, CupyGraph], ids=["torch", "cupy"])
def theirs(request):
    return request.param()


def maker(theirs, place):
    return {
        "theirs": theirs.array,
        "their pinned": theirs.pinned,
        "ours": lambda values: usmem.asarray(values, queue="cuda"),
        "our pinned": lambda values: usmem.asarray(values, queue="cuda", usm_type="host"),
    }[place]


def random(shape, dtype, seed):
    return np.random.default_rng(seed).integers(0, 200, shape).astype(dtype)


def assert_holds(array, expected):
    np.testing.assert_array_equal(usmem.asnumpy(array), expected)


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("names_queue", [False, True])
@pytest.mark.parametrize(
    ("to", "source"),
    [
        ("theirs", "theirs"),
        ("ours", "ours"),
        ("ours", "theirs"),
        ("theirs", "their pinned"),
        ("their pinned", "ours"),
        ("ours", "our pinned"),
        ("our pinned", "theirs"),
    ],
)
def test_copies_layouts_and_conversions_replay(theirs, to, source, names_queue):
    shape = (37, 700)
    src = maker(theirs, source)(random(shape, "u1", 0))
    plain = maker(theirs, to)(np.zeros(shape, "u1"))
    turned = maker(theirs, to)(np.zeros(shape[::-1], "u1"))
    scaled = maker(theirs, to)(np.zeros(shape, "f4"))
    scale = random(700, "f4", 1)  # more than a kernel's parameters hold
    keys = {"queue": usmem.Queue(theirs.stream)} if names_queue else {}
    with theirs.capture():
        usmem.copy(plain, src, **keys)
        event = usmem.copy_async(turned, src.T, **keys)
        usmem.copy_async(scaled, src, scale=scale, bias=0.5, depends=[event], **keys)
    assert_holds(plain, 0)
    # Other tables come and go between the replays.
    usmem.asarray(random(shape, "u1", 2), queue="cuda").astype("f4", scale=-scale)
    for seed in (3, 4):
        values = random(shape, "u1", seed)
        usmem.copy(src, values)
        theirs.replay()
        assert_holds(plain, values)
        assert_holds(turned, values.T)
        assert_holds(scaled, values * scale + np.float32(0.5))


def test_pinned_to_pinned_on_the_capturing_queue(theirs):
    src, plain, wide = (theirs.pinned(np.zeros(99, t)) for t in ("i2", "i2", "i8"))
    queue = usmem.Queue(theirs.stream)
    with theirs.capture():
        usmem.copy(plain, src, queue=queue)
        usmem.copy(wide, src, queue=queue, casting="safe")
    usmem.copy(src, 7)
    theirs.replay()
    assert_holds(plain, 7)
    assert_holds(wide, 7)


def test_fills_assignments_and_new_arrays_replay(theirs):
    x, y = usmem.zeros((4, 6), "f4", queue="cuda"), theirs.array(np.zeros(3, "i4"))
    with theirs.capture():
        x.fill(0)
        x[1] = 2.5
        x[2, ::2] = [1, 2, 3]
        x[3, 1:] = x[2, :-1]
        usmem.copy(y, 258)
        half = x.astype("f2")
    expected = np.zeros((4, 6), "f4")
    expected[1], expected[2, ::2], expected[3, 1::2] = 2.5, [1, 2, 3], [1, 2, 3]
    for _ in range(2):
        x.fill(9)
        theirs.replay()
        assert_holds(x, expected)
        assert_holds(half, expected)
        assert_holds(y, 258)


@pytest.mark.parametrize("source", ["theirs", "ours", "their pinned"])
def test_batches_replay(theirs, source):
    parts = [maker(theirs, source)(random((5, 7), "i2", n)) for n in range(40)]
    dsts = [theirs.array(np.zeros((7, 5), "f4")) for _ in parts]
    stacked = usmem.zeros((40, 5, 7), "i2", queue="cuda")
    a, b = theirs.array(np.zeros(9)), theirs.array(np.ones(9))
    with theirs.capture():
        usmem.copy_many(dsts, [part.T for part in parts], casting="safe")
        usmem.stack(parts, out=stacked)
        usmem.copy_many_async([a, b], [b, a])
        joined = usmem.concat(dsts, library=type(a).__module__.partition(".")[0])
    for turn in (1, 2):
        values = random((40, 5, 7), "i2", 50 + turn)
        usmem.copy_many(parts, list(values))
        theirs.replay()
        assert_holds(stacked, values)
        assert_holds(joined, np.concatenate(values.transpose(0, 2, 1)))
        assert_holds(a, turn % 2)


@pytest.mark.parametrize("source", ["theirs", "ours", "their pinned", "our pinned"])
def test_operands_live_as_long_as_the_graph(theirs, source):
    values = random(MIB, "u1", 5)
    out, src = theirs.array(np.zeros(MIB, "u1")), maker(theirs, source)(values)
    with theirs.capture():
        usmem.copy(out, src)
    del src
    gc.collect()
    rivals = [maker(theirs, source)(np.zeros(MIB, "u1")) for _ in range(4)]
    theirs.replay()
    assert_holds(out, values)
    assert all(not usmem.asnumpy(rival).any() for rival in rivals)


def test_memory_returns_when_the_graph_goes(theirs):
    pool, out = usmem.pool("cuda"), theirs.array(np.zeros(64 * MIB, "u1"))
    gc.collect()
    before = pool.stats().in_use
    with theirs.capture():
        usmem.copy(out, usmem.empty(64 * MIB, "u1", queue=usmem.Queue(theirs.stream)))
    theirs.replay()
    assert pool.stats().in_use > before + 32 * MIB
    theirs.graph = None
    eventually(lambda: pool.stats().in_use <= before)


def test_work_from_before_the_capture_is_waited_for():
    theirs, queue = CupyGraph(), usmem.Queue("cuda")
    src, ones = usmem.zeros(9, "i4", queue=queue), usmem.full(9, 1, "i4", queue=queue)
    out = theirs.array(np.zeros(9, "i4"))
    delay(handle_of(queue), 0.2)
    usmem.copy_async(src, ones)
    with theirs.capture():
        usmem.copy(out, src)
    theirs.replay()
    assert_holds(out, 1)


def test_what_cannot_be_captured_is_refused_and_the_capture_goes_on(theirs, tmp_path):
    x, y = theirs.array(np.zeros(8, "i4")), usmem.full(8, 3, "i4", queue="cuda")
    host, indices = np.ones(8, "i4"), theirs.array(np.arange(8))
    np.save(tmp_path / "x.npy", host)
    file, queue = usmem.open_file(tmp_path / "x.npy"), usmem.Queue(theirs.stream)
    with theirs.capture():
        event = usmem.copy_async(x, y)
        for words, refused in [
            ("source is pageable", lambda: usmem.copy(x, host)),
            ("source is pageable", lambda: usmem.copy(y, host)),
            ("destination is pageable", lambda: usmem.copy_async(host, x)),
            ("destination is pageable", lambda: usmem.asnumpy(x)),
            ("pageable", lambda: usmem.copy_many([x[:4], x[4:]], [y[:4], host[4:]])),
            ("in a file", lambda: usmem.copy(x, file)),
            ("indices", lambda: usmem.take(y, indices, out=x)),
            ("indices", lambda: usmem.put(y, [0], 1)),
            ("graph capture", queue.wait),
            ("graph capture", event.wait),
        ]:
            with pytest.raises(usmem.UnsupportedError, match=words):
                refused()
    theirs.replay()
    assert_holds(x, 3)


def test_tensors_of_the_graphs_own_pool_are_reused_within_it():
    theirs = TorchGraph()
    x, out = theirs.array(np.ones(4 * MIB, "f4")), theirs.array(np.zeros(4 * MIB, "f2"))
    addresses = set()
    with theirs.capture():
        for step in range(8):
            temporary = x + step
            addresses.add(temporary.data_ptr())
            usmem.copy(out, temporary, casting="same_kind")
            del temporary
    assert len(addresses) == 1
    theirs.replay()
    assert_holds(out, 8)


def test_a_branch_of_the_capture_follows_the_work_on_its_operands():
    theirs = TorchGraph()
    torch, side = theirs.torch, theirs.torch.cuda.Stream()
    x, y = (usmem.zeros(9, "i4", queue="cuda") for _ in range(2))
    with theirs.capture():
        side.wait_stream(theirs.stream)
        delay(theirs.stream.cuda_stream, 0.05)
        x.fill(4)
        with torch.cuda.stream(side):
            usmem.copy(y, x)
        theirs.stream.wait_stream(side)
    theirs.replay()
    assert_holds(y, 4)


def test_waiting_for_exported_memory_holds_up_no_launch():
    busy, other, pool = Stream().handle, Stream().handle, usmem.pool("cuda")
    stalls = 0
    for _ in range(3):
        x = usmem.empty(MIB, "u1", queue="cuda")
        x.__dlpack__(stream=-1)
        delay(busy, 0.3)
        del x
        trimming = threading.Thread(target=pool.trim)
        trimming.start()
        time.sleep(0.05)
        delay(other, 0)
        stalls += not is_busy(busy)
        trimming.join()
        assert not is_busy(busy)
    assert stalls <= 1  # when the modules run out


def everything_else():
    device, values = usmem.Device("cuda"), random((1500, 1001), "i4", 6)
    queue = usmem.Queue(usmem.Context([device]), device)
    usmem.pool(queue).budget = 50 * MIB
    for kind in ("device", "host"):
        for _ in range(4):
            usmem.empty(40 * MIB, "u1", queue=queue, usm_type=kind).__dlpack__(stream=-1)
        assert usmem.pool(queue, kind).trim() > 0
    for where in (queue, "cuda"):
        x = usmem.asarray(values.T, queue=where, order="C")
        assert_holds(x, values.T)
        assert_holds(x[:3, :5], values.T[:3, :5])
    usmem.zeros(9, "u1", queue=queue, usm_type="shared").__dlpack__(stream=-1)
    usmem.zeros(9, "u1", queue="cuda", shareable=True).__dlpack__(stream=-1)
    del queue, where
    time.sleep(0.1)


@pytest.mark.parametrize("on_another_thread", [False, True])
def test_nothing_invalidates_a_capture_that_usmem_knows_nothing_of(on_another_thread):
    stream, failures = Stream().handle, []
    delay(stream, 0)
    usmem.empty(MIB, "u1", queue="cuda").__dlpack__(stream=-1)

    def work():
        try:
            everything_else()
        except Exception as error:
            failures.append(error)

    call("cuStreamBeginCapture_v2", stream, 0)
    delay(stream, 0)
    thread = threading.Thread(target=work)
    (thread.start(), thread.join()) if on_another_thread else work()
    graph = np.zeros(1, np.uint64)
    call("cuStreamEndCapture", stream, graph.ctypes.data)
    assert failures == []
    call("cuGraphLaunch", result_of("cuGraphInstantiateWithFlags", int(graph[0]), 0), stream)
    call("cuStreamSynchronize", stream)
