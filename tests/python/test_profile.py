"""usmem.profile(): what it records. test_profile_output.py has the page and the command."""

import gc
import json
import random
import sys
import threading
from collections import Counter

import numpy as np
import pytest

import usmem
from usmem import allocators

KIB = 1024


@pytest.fixture(autouse=True)
def no_earlier_garbage():
    gc.collect()


def next_line():
    return sys._getframe(1).f_lineno + 1


def by_line(shares):
    return {row["site"]["line"]: (row["bytes"], row["count"]) for row in shares if row["site"]}


def memory_of(profile, device, kind):
    name = f"{device.filter_string} {kind}"
    return next(place["memory"] for place in profile.report["places"] if place["name"] == name)


def earlier_bytes(memory):
    return sum(row["bytes"] for row in memory["at_peak"] if row["site"] is None)


def trace_events(profile, folder, *phases):
    profile.save(folder / "trace.json")
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    return [event for event in events if event["ph"] in phases]


def test_the_peak_and_what_was_never_freed(device, kind):
    queue = usmem.Queue(usmem.Context([device]), device)
    options = {"dtype": "uint8", "usm_type": kind, "queue": queue}
    with usmem.profile() as profile:
        first = next_line()
        kept = usmem.empty(1000, **options)
        many = [usmem.empty(64 * KIB, **options) for _ in range(3)]
        del many
        after = usmem.empty(5000, **options)
    memory = memory_of(profile, device, kind)
    assert memory["peak"] - earlier_bytes(memory) == 1000 + 192 * KIB
    assert by_line(memory["at_peak"]) == {first: (1000, 1), first + 1: (192 * KIB, 3)}
    assert by_line(memory["never_freed"]) == {first: (kept.size, 1), first + 3: (after.size, 1)}
    assert memory["never_freed"][0]["site"]["file"] == __file__
    assert memory["never_freed"][0]["site"]["function"] == "test_the_peak_and_what_was_never_freed"
    assert memory["reserved"] >= usmem.pool(queue, kind).stats().reserved > 0
    assert profile.report["allocations"] == {"bytes": 6000 + 192 * KIB, "count": 5}
    assert profile.report["frees"] == {"bytes": 192 * KIB, "count": 3}


def test_each_transfer_is_recorded_once(queue, kind, tmp_path):
    host = np.arange(64 * 32, dtype=np.int32).reshape(64, 32)
    x, y = (usmem.empty((32, 64), "int32", usm_type=kind, queue=queue) for _ in range(2))
    with usmem.profile() as profile:
        first = next_line()
        usmem.copy(x, host.T)
        event = usmem.copy_async(y, x)
        x.usm_data.memset(1)
        x[::2].fill(0x1234)
        usmem.copy(x[1:], x[:-1])
        event.wait()
        result = usmem.asnumpy(y)
        usmem.copy(x[:0], y[:0])
    assert np.array_equal(result, host.T)
    ours, ordinary = f"{queue.device.filter_string} {kind}", "ordinary host memory"
    routes = {row["site"]["line"] - first: row for row in profile.report["transfers"]}
    fields = ("action", "asynchronous", "from", "to", "bytes", "count")
    assert {line: tuple(row[key] for key in fields) for line, row in routes.items()} == {
        0: ("copy", False, ordinary, ours, 8192, 1),
        1: ("copy", True, ours, ours, 8192, 1),
        2: ("fill", False, None, ours, 8192, 1),
        3: ("fill", False, None, ours, 4096, 1),
        4: ("copy", False, ours, ours, 7936, 1),
        6: ("copy", False, ours, ordinary, 8192, 1),
    }
    assert routes[0]["rate"] == pytest.approx(8192 / routes[0]["seconds"], abs=1)
    assert profile.report["notes"] == []
    slices = trace_events(profile, tmp_path, "X")
    assert Counter(event["name"] for event in slices) == {"copy": 4, "fill": 2}
    assert {event["args"]["queue"] for event in slices} == {
        f"queue 1 on {queue.device.filter_string}"
    }


def test_asynchronous_times_are_those_of_the_work_not_of_the_call(run_python):
    # The test device runs work only when something waits for it.
    script = """
        import json, time, usmem
        x, y, z = (usmem.zeros(size, "uint8") for size in (1000, 1000, 1000))
        with usmem.profile() as profile:
            first, second = usmem.copy_async(y, x), usmem.copy_async(z, y)
            time.sleep(0.05)
            first.wait()
            time.sleep(0.05)
            second.wait()
            usmem.copy_async(x, z)
        print(json.dumps(profile.report))
    """
    done = run_python(script, USMEM_BACKENDS="builtin,test", USMEM_DEVICE="test:0")
    report = json.loads(done.stdout or pytest.fail(done.stderr))
    first, second, third = report["largest_transfers"]
    assert first["ended"] - first["called"] >= 0.05
    assert second["ended"] - second["called"] >= 0.1
    assert second["started"] + second["uncertainty"] - second["called"] >= 0.05
    assert (third["ended"], third["rate"]) == (None, None)
    assert "The end of 1 asynchronous transfer was not seen" in report["notes"][0]


def test_totals_and_the_peak_match_a_model_when_events_are_dropped(tmp_path):
    generator = random.Random(5)
    makers = [
        eval("\n" * line + "lambda size: usmem.empty(size, 'uint8', queue='builtin')")
        for line in range(6)
    ]
    live, best, total = [], [], 0
    with usmem.profile(max_events=100) as profile:
        for _ in range(12_000):
            if live and generator.random() < 0.45 + len(live) / 500:
                live.pop(generator.randrange(len(live)))
                continue
            line, size = generator.randrange(6), generator.randrange(1, 9000)
            live.append((line + 1, size, makers[line](size)))
            total += size
            if sum(entry[1] for entry in live) > sum(entry[1] for entry in best):
                best = [entry[:2] for entry in live]

    def grouped(entries):
        lines = {entry[0] for entry in entries}
        sizes = {line: [entry[1] for entry in entries if entry[0] == line] for line in lines}
        return {line: (sum(each), len(each)) for line, each in sizes.items()}

    report = profile.report
    for memory in (report["memory"], memory_of(profile, usmem.Device("builtin"), "device")):
        assert by_line(memory["at_peak"]) == grouped(best)
        assert by_line(memory["never_freed"]) == grouped(live)
        assert memory["peak"] == sum(row["bytes"] for row in memory["at_peak"])
        assert memory["peak"] == max(sample[1] for sample in memory["samples"])
        assert len(memory["samples"]) <= 4096
    assert (report["allocations"]["bytes"], report["dropped_events"]) == (total, 11_900)
    assert "Only the first 100 events of 12000" in profile.summary()
    assert len(trace_events(profile, tmp_path, "i")) == 100


def test_earlier_memory_and_slabs_are_followed(queue, tmp_path):
    own = usmem.Queue(usmem.Context([queue.device]), queue.device)
    earlier = usmem.empty(8192, "uint8", queue=own)
    reserved = usmem.pool(own).stats().reserved
    with usmem.profile() as profile:
        del earlier
        usmem.pool(own).trim()
    memory = memory_of(profile, queue.device, "device")
    assert memory["peak"] - memory["in_use"] == 8192
    assert memory["most_reserved"] - memory["reserved"] >= reserved > 0
    assert memory["never_freed"] == []
    (free,) = trace_events(profile, tmp_path, "i")
    assert (free["name"], free["args"]["bytes"], free["args"]["allocated at"]) == (
        "free",
        8192,
        None,
    )


def test_shareable_memory_is_recorded():
    with usmem.profile() as profile:
        line = next_line()
        usmem.empty(5000, "uint8", queue="builtin", shareable=True)
    memory = profile.report["memory"]
    assert (by_line(memory["at_peak"]), memory["never_freed"]) == ({line: (5000, 1)}, [])
    assert memory["most_reserved"] - memory["reserved"] >= 5000


def test_numpys_allocations_belong_to_the_line_that_called_numpy():
    with allocators.use_for_numpy(usmem.Queue("builtin")), usmem.profile() as profile:
        line = next_line()
        ones = np.ones(1000)
    assert by_line(profile.report["memory"]["never_freed"]) == {line: (ones.nbytes, 1)}


def test_profiles_nest_and_see_every_thread(queue):
    def work():
        for _ in range(50):
            usmem.copy_async(usmem.empty(256, "uint8", queue=queue), source).wait()

    source = usmem.zeros(256, "uint8", queue=queue)
    threads = [threading.Thread(target=work) for _ in range(4)]
    with usmem.profile() as outer:
        work()
        with usmem.profile() as inner:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
    work()
    for profile, count in ((outer, 250), (inner, 200)):
        (route,) = profile.report["transfers"]
        assert (route["count"], route["unfinished"]) == (count, 0)
        assert profile.report["allocations"]["count"] == count


def test_a_free_leaves_an_exception_on_its_way_alone():
    with usmem.profile() as profile, pytest.raises(ZeroDivisionError):
        _ = [usmem.empty(8, queue="builtin"), 1 / 0]
    assert profile.report["frees"]["count"] == 1


def test_running_out_names_the_largest_owners(device):
    queue = usmem.Queue(usmem.Context([device]), device)
    usmem.pool(queue).limit = 4096 * KIB
    with usmem.profile():
        line = next_line()
        small = usmem.empty(300 * KIB, "uint8", queue=queue)
        large = [usmem.empty(400 * KIB, "uint8", queue=queue) for _ in range(2)]
        with pytest.raises(usmem.USMAllocationError, match="largest free block") as raised:
            usmem.empty(4000 * KIB, "uint8", queue=queue)
    owners = [text for text in str(raised.value).splitlines() if __file__ in text]
    assert owners[0].startswith(f"  {2 * large[0].size} bytes of device memory in 2 allocations")
    assert f"{__file__}:{line + 1} in " in owners[0]
    assert (
        f"{small.size} bytes of device memory in 1 allocation from {__file__}:{line}" in owners[1]
    )
    with pytest.raises(usmem.USMAllocationError) as raised:
        usmem.empty(4000 * KIB, "uint8", queue=queue)
    assert "owners" not in str(raised.value)


def test_call_sites_are_bounded(run_python):
    script = """
        import usmem
        code = compile("usmem.empty(1, 'uint8')", "generated", "eval")
        with usmem.profile(max_events=0) as profile:
            kept = [eval(code.replace(co_filename=str(n))) for n in range(17000)]
        rows = profile.report["memory"]["never_freed"]
        assert (len(rows), sum(row["count"] for row in rows)) == (16385, 17000)
        assert "The table of call sites is full" in profile.summary()
    """
    done = run_python(script, USMEM_BACKENDS="builtin")
    assert done.returncode == 0, done.stderr


def test_misuse_is_refused_and_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match="0 or more, not -1"):
        usmem.profile(max_events=-1)
    with pytest.raises(TypeError):
        usmem.profile(max_events=1.5)
    page = tmp_path / "page.html"
    page.write_text("kept")
    with usmem.profile() as profile, pytest.raises(RuntimeError, match="only after"):
        profile.save(page)
    with pytest.raises(ValueError, match=r"end the name in \.html"):
        profile.save(tmp_path / "page.txt")
    with pytest.raises(RuntimeError, match="only once"), profile:
        pass
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(page, "kept")]
