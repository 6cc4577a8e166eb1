"""share and open_shared on the built-in CPU."""

import contextlib
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from memory_helpers import CLASSES
from sharing_cases import *  # noqa: F403
from sharing_cases import VALUES, read, shareable
from sharing_peer import Peer, PeerError

import usmem

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


@pytest.fixture
def place():
    return "builtin"


@pytest.mark.parametrize("name", CLASSES)
def test_every_kind_and_a_shareable_copy(name, peer):
    private = CLASSES[name](3, queue="builtin")
    private.copy_from_host(b"abc")
    with pytest.raises(ValueError, match="copy=True"):
        CLASSES[name](private, shareable=True)
    memory = CLASSES[name](private, queue="builtin", copy=True, shareable=True)
    peer(f"x = usmem.open_shared({usmem.share(memory)!r}); 0")
    assert peer("x.get_usm_type(), bytes(x)") == (name, b"abc")


def test_another_librarys_view_can_be_shared(peer):
    view = np.from_dlpack(shareable(VALUES, "builtin"))[1:, ::-1]
    assert read(peer, usmem.share(view)) == VALUES[1:, ::-1].tolist()


def test_the_whole_mapping_holds_no_neighbour(peer):
    arrays = [usmem.full(8, value, "uint8", queue="builtin", shareable=True) for value in (1, 2, 3)]
    read(peer, usmem.share(arrays[1]))
    start = peer("x._pointer")
    maps = Path(f"/proc/{peer.process.pid}/maps").read_text().splitlines()
    (line,) = (line for line in maps if line.startswith(f"{start:x}-"))
    assert "/memfd:usmem" in line
    size = int(line.split()[0].split("-")[1], 16) - start
    assert peer(f"import ctypes; ctypes.string_at({start}, {size})").rstrip(b"\0") == b"\2" * 8


def test_every_truncation_and_every_changed_byte_is_refused():
    array = shareable(VALUES, "builtin")
    handle = usmem.share(array)
    for at in range(len(handle)):
        with pytest.raises(ValueError, match="truncated"):
            usmem.open_shared(handle[:at])
        with pytest.raises(ValueError, match="this share handle"):
            usmem.open_shared(handle[:at] + bytes([handle[at] ^ 1]) + handle[at + 1 :])
    with pytest.raises(ValueError, match="altered"):
        usmem.open_shared(handle + b"\0")
    with pytest.raises(ValueError, match="version 2"):
        usmem.open_shared(handle[:4] + b"\2" + handle[5:])
    for call, wrong in ((usmem.open_shared, "text"), (usmem.open_shared, 5), (usmem.share, [1])):
        with pytest.raises(TypeError):
            call(wrong)


def test_a_device_shares_or_says_that_it_cannot(device):
    if device.backend.name in ("builtin", "cuda"):
        array = usmem.empty(1, queue=device, shareable=True)
        assert usmem.open_shared(usmem.share(array)).device == device
        return
    with pytest.raises(usmem.UnsupportedError, match="cannot share.*queue='builtin'"):
        usmem.empty(1, queue=device, shareable=True)
    with pytest.raises(usmem.UnsupportedError, match="cannot share"):
        usmem.share(usmem.empty(1, queue=device))


@needs_root
def test_only_the_same_user_opens_it_and_needs_no_ptrace_right():
    # A process that has changed its user cannot be traced, nor its /proc/PID/fd be read.
    become_nobody = (
        f"import os; usmem.asnumpy(usmem.empty(1, queue='builtin')); os.setuid({NOBODY})"
    )
    array = shareable(VALUES, "builtin")
    with Peer() as exporter, Peer() as importer:
        exporter(become_nobody)
        importer(become_nobody)
        handle = exporter("y = usmem.full(2, 3, queue='builtin', shareable=True); usmem.share(y)")
        with pytest.raises(PeerError, match="PermissionError"):
            importer(f"os.readlink('/proc/{exporter.process.pid}/fd/0')")
        assert read(importer, handle) == [3, 3]
        with pytest.raises(PeerError, match="another user"):
            read(importer, usmem.share(array))
        with pytest.raises(ValueError, match="another user"):
            usmem.open_shared(handle)
        # The exporter checks too: this one was root when it began to listen.
        with Peer() as changed:
            handle = changed("y = usmem.empty(2, queue='builtin', shareable=True); usmem.share(y)")
            changed(become_nobody)
            with pytest.raises(ValueError, match="this share handle"):
                usmem.open_shared(handle)


def test_a_forked_child_does_not_keep_a_dead_exporters_socket():
    with Peer() as exporter:
        handle = exporter("y = usmem.empty(2, queue='builtin', shareable=True); usmem.share(y)")
        child, _ = exporter(
            "import os, time; p = os.fork(); p or time.sleep(60) or os._exit(0), time.sleep(0.1)"
        )
        try:
            exporter.kill()
            with pytest.raises(ValueError, match="stale"):
                usmem.open_shared(handle)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)


def test_waiting_for_a_stopped_exporter_can_be_interrupted(peer):
    with Peer() as exporter:
        handle = exporter("y = usmem.empty(2, queue='builtin', shareable=True); usmem.share(y)")
        exporter.process.send_signal(signal.SIGSTOP)
        os.waitpid(exporter.process.pid, os.WUNTRACED)
        peer("import signal; signal.signal(signal.SIGALRM, lambda *_: 1 / 0); 0")
        with pytest.raises(PeerError, match="ZeroDivisionError"):
            peer(f"signal.setitimer(signal.ITIMER_REAL, 0.2); usmem.open_shared({handle!r})")


def test_running_out_of_descriptors_says_what_to_do():
    with Peer() as limited:
        limited("import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))")
        with pytest.raises(PeerError, match="USMAllocationError.*ulimit -n"):
            limited("[usmem.empty(1, queue='builtin', shareable=True) for _ in range(32)]")
