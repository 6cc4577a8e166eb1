"""Importing, threads, signals and exit."""

import ast
import os
import sys
import threading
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


def test_other_threads_run_during_a_long_memset():
    memory, go, ran = MemoryUSMDevice(64 << 20, queue="builtin"), threading.Event(), []
    thread = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    thread.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # now the thread can run only where the GIL is given up
    try:
        go.set()
        for _ in range(200):
            if not ran:
                memory.memset(1)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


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


def test_ctrl_c_ends_a_wait_and_leaves_the_queue_usable(run_python):
    script = """
        import signal, usmem
        queue = usmem.Queue("builtin")
        memory = usmem.memory.MemoryUSMDevice(64 << 20, queue=queue)
        last = [queue.memset_async(memory, 1) for _ in range(2000)][-1]
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        try:
            queue.wait()
        except KeyboardInterrupt:
            assert not last.is_complete
            assert not queue.submit_barrier().is_complete
        else:
            raise SystemExit("the wait was not interrupted")
        __import__("os")._exit(0)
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
