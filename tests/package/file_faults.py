"""Makes each system call of a save or a load go wrong in turn, each time in a new child.

    python file_faults.py LIBRARY FOLDER SCENARIO FAULT...

LIBRARY is built from failing_calls.c. This prints how each fault ended, as JSON.
"""

import ctypes
import itertools
import json
import mmap
import os
import shutil
import signal
import sys
import traceback
from collections import Counter
from pathlib import Path

import numpy as np
from format_samples import fingerprint, read_plainly

import usmem

FAULTS = ["error", "full disk", "kill", "Ctrl-C", "only plain reads"]
# A file's name or a number of shards, before and after.
SAVES = {
    "npy": ("model.npy", "model.npy"),
    "npz": ("model.npz", "model.npz"),
    "safetensors": ("model.safetensors", "model.safetensors"),
    "first file": (None, "model.safetensors"),
    "first shards": (None, 2),
    "same shards": (2, 2),
    "fewer shards": (2, 1),
    "more shards": (1, 2),
    "shards over a file": ("model.safetensors", 2),
}
OTHERS = ["config.json", ".hidden.tmp", "model-00007-of-00009.safetensors", "model.safetensors.bak"]
ENDS = ["done", "OSError", "KeyboardInterrupt", "not reached", "unsupported", "wrong"]


def in_child(work, position, fault):
    """How the work ended. The child can write to nothing but memory, once calls fail."""
    message = mmap.mmap(-1, 1 << 16)
    child = os.fork()
    if child == 0:
        end = "unsupported"
        try:
            if library.go_wrong_at(position, FAULTS.index(fault)) == 0:
                work()
                end = "done" if library.calls_made() > position else "not reached"
        except OSError:
            end = "OSError"
        except KeyboardInterrupt:
            end = "KeyboardInterrupt"
        except BaseException as error:
            end = "wrong"
            message.write(repr(error).encode())
            message.write(traceback.format_exc().encode())
        finally:
            os._exit(ENDS.index(end))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    end = "killed" if status == -signal.SIGKILL else ENDS[status] if status >= 0 else "crashed"
    if end == "unsupported":
        print(json.dumps(None))
        sys.exit()
    allowed = {"kill": ["killed"], "Ctrl-C": ["KeyboardInterrupt"]}.get(fault, ["OSError", "done"])
    assert end in (*allowed, "not reached"), (end, position, message[:].rstrip(b"\0").decode())
    return end


def model(form, seed):
    random = np.random.default_rng(seed)
    if form == "model.npy":
        # Enough for the engine's threads to share.
        return random.integers(0, 255, (3, 700_000), "u1")
    return {"a": random.random((4, 8), "f4").T, "b": random.random(16)}


def path_of(form):
    return folder / form if isinstance(form, str) else folder


def save(form, data, sync=False):
    shard_bytes = None if isinstance(form, str) else 256 // form
    usmem.save(path_of(form), data, max_shard_bytes=shard_bytes, sync=sync)


def others():
    states = [(folder / name).stat() for name in OTHERS]
    return [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in states]


def found_by(read, path):
    try:
        return fingerprint(read(path))
    except (FileNotFoundError, usmem.FileFormatError):
        return None


def faulty_saves(before, after, fault):
    old, new = model(before, 0), model(after, 1)
    states = {"old": before and fingerprint(old), "new": fingerprint(new)}
    path = path_of(after)
    folder.mkdir(exist_ok=True)
    save(after, new)  # so that no child imports anything
    for position in itertools.count():
        shutil.rmtree(folder)
        folder.mkdir()
        for name in OTHERS:
            (folder / name).write_text(name)
        if before:
            save(before, old)
        names, untouched = set(os.listdir(folder)), others()

        end = in_child(lambda: save(after, new, sync=True), position, fault)
        where = f"{end} at call {position}, leaving {sorted(os.listdir(folder))}"
        ours, theirs = found_by(usmem.load, path), found_by(read_plainly, path)
        assert ours in states.values() and theirs in states.values(), where
        is_new = ours == states["new"]
        assert ours == theirs == states["new"] or end not in ("done", "not reached"), where
        assert others() == untouched, where
        if not is_new and end != "killed":
            assert set(os.listdir(folder)) == names, where
        if path == folder:
            save(after, old if before else new)
            assert not list(folder.glob(".usmem-*")), where
        if end == "not reached":
            return
        yield f"{end}, {'new' if is_new else 'old'}"


def faulty_loads(fault):
    folder.mkdir(exist_ok=True)
    data = model(2, 0)
    if fault == "only plain reads":
        data["large"] = np.tile(np.arange(251, dtype="u1"), 1 << 15)
    save(2, data)
    np.savez(folder / "stored.npz", **data)
    np.savez_compressed(folder / "deflated.npz", **data)
    expected = fingerprint(data)

    def read_all():
        for path in (folder, folder / "stored.npz", folder / "deflated.npz"):
            assert fingerprint(usmem.load(path)) == expected

    read_all()
    if fault == "only plain reads":
        for path in folder.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        yield in_child(read_all, 0, fault)
        return
    for position in itertools.count():
        end = in_child(read_all, position, fault)
        if end == "not reached":
            return
        yield end


if __name__ == "__main__":
    library = ctypes.CDLL(sys.argv[1])
    folder, scenario = Path(sys.argv[2], "checkpoint"), sys.argv[3]
    ends = {}
    for fault in sys.argv[4:]:
        runs = faulty_loads(fault) if scenario == "load" else faulty_saves(*SAVES[scenario], fault)
        ends[fault] = Counter(runs)
    print(json.dumps(ends))
