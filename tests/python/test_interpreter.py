"""Importing, threads and exit."""

import ast
import os
from pathlib import Path

import pytest

import usmem
from usmem import _usmem
from usmem.memory import MemoryUSMDevice


def succeeds_quietly(result):
    assert (result.returncode, result.stderr, result.stdout) == (0, "", "")


def test_import_and_a_first_allocation_load_nothing_else(run_python):
    script = """
        import sys, usmem
        usmem.memory.MemoryUSMDevice(64, queue="builtin").memset(1)
        assert usmem.get_devices("builtin") == [usmem.Device("builtin:cpu")]
        assert "numpy" not in sys.modules
        mapped = open("/proc/self/maps").read()
        assert not [name for name in ("libcuda", "libOpenCL", "libsycl") if name in mapped]
    """
    succeeds_quietly(run_python(script))


def test_import_star():
    names = {}
    exec("from usmem import *", names)
    assert names["SyclQueue"] is names["Queue"] is usmem.Queue
    assert names["memory"].MemoryUSMDevice is MemoryUSMDevice
    assert not hasattr(usmem, "select_host_device")


def test_globals_alive_at_exit(run_python, device):
    script = f"""
        import usmem
        queue = usmem.Queue({device.filter_string!r})
        memory = usmem.memory.MemoryUSMDevice(8 << 20, queue=queue)
        event = queue.memcpy_async(memory, bytearray(8 << 20), 8 << 20)
        cycle = [memory, queue._get_capsule(), usmem.pool(queue)]
        cycle.append(cycle)
    """
    succeeds_quietly(run_python(script))


def test_daemon_threads_at_work_during_exit(run_python):
    script = """
        import threading, time, usmem
        def work():
            queue = usmem.Queue("builtin")
            memory = usmem.memory.MemoryUSMDevice(4 << 20, queue=queue)
            while True:
                memory.memset(1)
                queue.memcpy_async(memory, bytearray(4 << 20), 4 << 20).wait()
                started.set()
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)
        started, slow = threading.Event(), Slow()
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        started.wait()
    """
    succeeds_quietly(run_python(script))


@pytest.mark.parametrize(
    "work",
    [
        "usmem.from_dlpack(Sleepy())",
        "usmem.Array([Sleepy()])",
        "usmem.memory.MemoryUSMHost(Sleepy())",
        "usmem.asarray(Dying(8))",
    ],
)
def test_daemon_threads_that_we_called_back_during_exit(run_python, work):
    script = f"""
        import sys, threading, time, usmem
        def doze(*args, sleep=time.sleep, **keywords):
            started.set()
            while True:
                sleep(0.001)
        class Sleepy:
            __dlpack__ = __index__ = doze
            def __dlpack_device__(self):
                return (1, 0)
        class Dying(bytearray):
            __del__ = doze
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)
        started = threading.Event()
        threading.Thread(target=lambda: {work}, daemon=True).start()
        started.wait()
        sys.modules["slow"] = Slow()  # dropped once finalisation has begun
    """
    succeeds_quietly(run_python(script))


def test_operands_are_released_while_the_main_thread_is_blocked(run_python):
    script = """
        import threading, time, usmem
        class Source(bytearray):
            def __del__(self):
                released.append(usmem.memory.MemoryUSMHost(8, queue=queue))
        def work():
            for _ in range(20):
                queue.memcpy_async(memory, Source(1 << 20), 1 << 20)
            deadline = time.monotonic() + 20
            while len(released) < 20 and time.monotonic() < deadline:
                queue.wait()
            seen.append(len(released))
        queue, released, seen = usmem.Queue("builtin"), [], []
        memory = usmem.memory.MemoryUSMDevice(1 << 20, queue=queue)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        assert seen == [20], seen
    """
    succeeds_quietly(run_python(script))


def declared_names(body):
    for node in body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            yield node.name, node
        elif isinstance(node, ast.AnnAssign) and "TypeAlias" not in ast.unparse(node.annotation):
            yield node.target.id, node


def stub(name):
    return ast.parse(Path(usmem.__file__).with_name(name).read_text()).body


def public(names):
    return {name for name in names if not name.startswith("_")}


def test_the_extensions_stub_names_what_it_has():
    declared = dict(declared_names(stub("_usmem.pyi")))
    assert public(declared) == public(vars(_usmem))
    for name, node in declared.items():
        if isinstance(node, ast.ClassDef) and not name.startswith("_"):
            members, actual = set(dict(declared_names(node.body))), getattr(_usmem, name)
            assert public(members) == public(vars(actual)), name
            # Python has a name for the buffer protocol only from 3.12.
            assert members - {"__buffer__"} <= set(dir(actual)), name


def test_the_packages_stub_names_what_it_has():
    imports = [node for node in stub("__init__.pyi") if isinstance(node, ast.ImportFrom)]
    declared = {alias.asname for node in imports for alias in node.names if alias.asname}
    assert declared | set(usmem._dpctl_names.__all__) == set(usmem.__all__)


def test_onetrace_switch(monkeypatch):
    monkeypatch.delenv("PTI_ENABLE", raising=False)
    monkeypatch.setenv("PTI_ENABLE_COLLECTION", "0")
    with pytest.warns(RuntimeWarning, match="onetrace"), usmem.utils.onetrace_enabled():
        assert os.environ["PTI_ENABLE_COLLECTION"] == "1"
    assert os.environ["PTI_ENABLE_COLLECTION"] == "0"
    assert usmem.utils.intel_device_info(usmem.Device("builtin")) == {}
