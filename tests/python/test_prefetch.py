"""prefetch_to_device: order, depth, errors, and every way for its thread to end."""

import gc
import itertools
import queue as queues
import threading
import time

import numpy as np
import pytest
from array_samples import assert_same, counting

import usmem
from usmem import _prefetch


def prefetch_threads():
    return [thread for thread in threading.enumerate() if thread.name == "usmem-prefetch"]


@pytest.fixture(autouse=True)
def no_thread_is_left():
    yield
    assert prefetch_threads() == []


def endless(asked=None):
    for index in itertools.count():
        if asked:
            asked.put(index)
        yield np.full(1024, index, "int32")


@pytest.mark.parametrize("depth", [1, 2, 50])
def test_a_source_may_reuse_its_buffer_and_its_container(queue, depth):
    def source():
        item = {"x": np.empty((300, 100)), "index": 0}
        for index in range(8):
            item["x"][:], item["index"] = counting((300, 100)) % 1000 + index, index
            yield item
        item["x"][:] = -1

    items = list(usmem.prefetch_to_device(source(), queue, depth=depth, dtype="float32"))
    assert [item["index"] for item in items] == list(range(8))
    for index, item in enumerate(items):
        assert (item["x"].queue, item["x"].usm_type) == (queue, "device")
        assert_same(usmem.asnumpy(item["x"]), counting((300, 100), "float32") % 1000 + index)


def test_items_need_not_hold_arrays():
    items = [None, (), "a", StopIteration(), ValueError()]
    assert list(usmem.prefetch_to_device(items, "builtin")) == items
    assert list(usmem.prefetch_to_device([], "builtin")) == []


@pytest.mark.parametrize("depth", [1, 3])
def test_it_works_depth_items_ahead_and_no_more(depth):
    asked = queues.SimpleQueue()
    with usmem.prefetch_to_device(endless(asked), "builtin", depth=depth) as items:
        assert [asked.get(timeout=30) for _ in range(depth)] == list(range(depth))
        for taken in range(3):
            with pytest.raises(queues.Empty):
                asked.get(timeout=0.02)
            next(items)
            assert asked.get(timeout=30) == depth + taken


def test_the_callers_queue_is_left_alone():
    if "test:accelerator:0" not in [device.filter_string for device in usmem.get_devices()]:
        pytest.skip("only the test device holds work back until it is waited for")
    queue = usmem.Queue("test:accelerator:0")
    x, y = (usmem.zeros(8, "int32", queue=queue) for _ in range(2))
    held_back = usmem.copy_async(x, y)
    assert len(list(usmem.prefetch_to_device([counting(8)] * 3, queue))) == 3
    assert not held_back.is_complete


def test_an_item_is_not_reused_while_queued_work_reads_it(queue):
    seen = usmem.zeros((12, 1024), "int32", queue=queue)
    with usmem.prefetch_to_device(endless(), queue) as items:
        for index in range(12):
            usmem.copy_async(seen[index], next(items))
    assert_same(usmem.asnumpy(seen), counting((12, 1)).repeat(1024, 1))


@pytest.mark.parametrize("error", [OSError("disk"), KeyboardInterrupt(), SystemExit(3)])
def test_the_sources_exception_comes_in_its_place(error):
    def source():
        yield from ([counting(2)], [counting(3)])
        raise error

    items = usmem.prefetch_to_device(source(), "builtin", depth=5)
    assert [next(items)[0].size for _ in range(2)] == [2, 3]
    with pytest.raises(type(error)) as caught:
        next(items)
    assert caught.value is error
    assert "source" in [entry.name for entry in caught.traceback]
    assert list(items) == []


def test_an_item_that_cannot_be_copied_fails_in_its_place():
    items = usmem.prefetch_to_device([counting(2), {"a": np.array(["x"])}, 1], "builtin")
    assert next(items).size == 2
    with pytest.raises(TypeError, match=r"tree\['a'\]"):
        next(items)
    assert list(items) == []


@pytest.mark.parametrize("ending", ["close", "drop", "break", "with"])
def test_ending_early_stops_the_thread_and_frees_what_was_ahead(queue, ending):
    gc.collect()
    closed, before = [], usmem.pool(queue).stats().in_use

    def source():
        try:
            yield from endless()
        finally:
            closed.append(True)

    gc.disable()
    try:
        if ending == "break":
            for item in usmem.prefetch_to_device(source(), queue):
                del item
                break
        else:
            items = usmem.prefetch_to_device(source(), queue)
            next(items)
            if ending == "drop":
                del items
            elif ending == "close":
                items.close()
                items.close()
                assert list(items) == []
            else:
                with items:
                    pass
    finally:
        gc.enable()
    assert (prefetch_threads(), closed) == ([], [True])
    assert usmem.pool(queue).stats().in_use == before


def test_a_source_that_blocks_holds_up_neither_close_nor_a_reader(monkeypatch):
    monkeypatch.setattr(_prefetch, "_SECONDS_TO_WAIT_FOR_THREAD", 0.05)
    incoming, found = queues.SimpleQueue(), []
    items = usmem.prefetch_to_device(iter(incoming.get, "end"), "builtin")
    reader = threading.Thread(target=lambda: found.append(list(items)))
    reader.start()
    time.sleep(0.05)
    (thread,) = prefetch_threads()
    items.close()
    reader.join(30)
    assert found == [[]]
    incoming.put(1)
    incoming.put(2)
    thread.join(30)
    assert incoming.get_nowait() == 2


def test_the_source_itself_may_drop_the_iterator():
    holder, ready = [], threading.Event()

    def source():
        ready.wait()
        holder.clear()
        yield from endless()

    holder.append(usmem.prefetch_to_device(source(), "builtin"))
    (thread,) = prefetch_threads()
    ready.set()
    thread.join(30)
    assert holder == []


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"depth": 0}, ValueError, "'depth' is 0"),
        ({"depth": 1.5}, TypeError, "'depth' must be an integer"),
        ({"library": "cupy"}, BufferError, "CuPy cannot hold"),
        ({"dtype": "U3"}, TypeError, "not an element type"),
        ({"queue": 1.5}, TypeError, "expected a Queue"),
        ({"iterable": 3}, TypeError, "not iterable"),
    ],
)
def test_bad_arguments_raise_before_the_source_is_read(arguments, error, message):
    source = endless()
    with pytest.raises(error, match=message):
        usmem.prefetch_to_device(**{"iterable": source, "queue": "builtin", **arguments})
    assert next(source)[0] == 0


def test_ctrl_c_a_fork_and_the_end_of_the_program_hang_nothing(run_python):
    result = run_python("""
        import itertools, os, signal, threading, warnings, numpy as np, usmem
        from usmem import _prefetch
        _prefetch._SECONDS_TO_WAIT_FOR_THREAD = 0.2
        warnings.simplefilter("ignore", DeprecationWarning)  # of a fork with threads

        signal.signal(signal.SIGINT, signal.default_int_handler)
        release = threading.Event()
        interrupted = usmem.prefetch_to_device(iter(release.wait, None), "builtin")
        (thread,) = set(threading.enumerate()) - {threading.main_thread()}
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            next(interrupted)
        except KeyboardInterrupt:
            release.set()
            thread.join()
            print("interrupted")

        blocked = usmem.prefetch_to_device(iter(threading.Event().wait, None), "builtin")
        busy = usmem.prefetch_to_device(itertools.repeat(np.ones(1 << 17)), None, depth=20)
        if os.fork() == 0:
            try:
                next(blocked)
            except RuntimeError as error:
                blocked.close()
                os._exit(0 if "before a fork" in str(error) else 1)
        print(os.wait()[1])
        next(busy)
    """)
    assert (result.stdout.split(), result.stderr, result.returncode) == (
        ["interrupted", "0"],
        "",
        0,
    )


def test_it_has_the_whole_length_of_its_source():
    class Countdown:
        left = 3

        def __iter__(self):
            return self

        def __len__(self):
            return self.left

        def __next__(self):
            if self.left == 0:
                raise StopIteration
            self.left -= 1
            return self.left

    for source in ([2, 1, 0], Countdown()):
        ahead = usmem.prefetch_to_device(source, "builtin")
        assert (len(ahead), list(ahead), len(ahead)) == (3, [2, 1, 0], 3)


def test_it_has_no_length_where_its_source_has_none():
    ahead = usmem.prefetch_to_device((number for number in range(2)), "builtin")
    with pytest.raises(TypeError, match="its source has none"):
        len(ahead)
    assert ahead and list(ahead) == [0, 1]
