"""Dask and distributed. Registration depends on the order of imports, so it gets new processes."""

import importlib.metadata
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    not os.environ.get("CI") and not list(importlib.metadata.distributions(name="distributed")),
    reason="distributed is not installed",
)


@pytest.fixture
def run(tmp_path, tmp_path_factory):
    paths = [str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])]
    if not importlib.metadata.entry_points(group="dask.sizeof", name="usmem"):
        # A build folder has no metadata, so it gets the entry point that an install would have.
        project = (Path(__file__).parents[2] / "pyproject.toml").read_text()
        target = re.search(r'"dask.sizeof"]\nusmem = "(.*)"', project)[1]
        metadata = tmp_path / "usmem-0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text("Name: usmem\nVersion: 0\n")
        (metadata / "entry_points.txt").write_text(f"[dask.sizeof]\nusmem = {target}\n")

    def run(script):
        (tmp_path / "script.py").write_text(script)
        variables = {
            "PYTHONPATH": os.pathsep.join(paths),
            "USMEM_BACKENDS": "builtin,test",
            "DASK_TEMPORARY_DIRECTORY": str(tmp_path),
            # Six processes import distributed, which may have been installed without bytecode.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(tmp_path_factory.getbasetemp() / "bytecode"),
        }
        done = subprocess.run(
            [sys.executable, tmp_path / "script.py"],
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
            timeout=150,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return run


FRAMES = """
import numpy as np
from dask.sizeof import sizeof
from distributed.protocol import deserialize, serialize

array = usmem.full((100, 100), 1.5, "float32", queue="builtin")
broadcast = usmem.Array(1000, "uint8", strides=[0])
sizes = [sizeof(x) for x in (array, array[::2], array.usm_data, broadcast)]
assert sizes == [40000, 20000, 40000, 1]
for value in (array.usm_data, array):
    header, frames = serialize(value, serializers=["cuda", "dask"])
    assert header["serializer"] == "dask"
    assert np.asarray(frames[0]).ctypes.data == value._pointer
    loaded = deserialize(header, [bytes(frame) for frame in frames])
    assert type(loaded) is type(value)
    assert np.array_equal(usmem.asnumpy(loaded), usmem.asnumpy(value))
"""


@pytest.mark.parametrize(
    "imports",
    [
        "import sys, usmem; assert 'dask' not in sys.modules",
        "import sys, dask.sizeof, usmem; assert 'distributed' not in sys.modules",
        "import distributed, usmem",
    ],
)
def test_sizes_and_frames_in_any_order_of_imports(run, imports):
    run(imports + FRAMES)


CLUSTER = """
import numpy as np
from distributed import Client, LocalCluster

VALUES = np.arange(1 << 18, dtype="int32").reshape(512, 512)

def make(place):
    import usmem
    return usmem.asarray(VALUES, queue=place, usm_type="device", copy=True)[::-2].T

def describe(array):
    import usmem
    right = np.array_equal(usmem.asnumpy(array), VALUES[::-2].T)
    return right, array.usm_type, array.device.filter_string

if __name__ == "__main__":
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # The scheduler has an HTTP server even with no dashboard.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        first, second = client.nthreads()
        for place in ("builtin", "test"):
            expected = describe(make(place))
            made = client.submit(make, place, workers=[first])
            assert client.submit(describe, made, workers=[second]).result() == expected
            assert expected[0] and describe(made.result()) == expected
            assert client.nbytes([made.key], summary=False) == {made.key: VALUES.nbytes // 2}
            scattered = client.scatter(make(place), workers=[first])
            assert client.submit(describe, scattered, workers=[second]).result() == expected
"""


def test_two_workers_pass_arrays_and_account_for_them(run):
    run(CLUSTER)


CHUNKED = """
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import usmem

VALUES = np.arange(24 * 20 * 3, dtype="int32").reshape(24, 20, 3)
STEPS = {
    "slice": lambda xp, x, rechunk: x[3:21:2, ::-3, None, 1],
    "pick rows": lambda xp, x, rechunk: x[[17, 2, 2, 9, 23]],
    "rechunk by tasks": lambda xp, x, rechunk: rechunk(x, (5, 20, 2), "tasks"),
    "rechunk between workers": lambda xp, x, rechunk: rechunk(x, (24, 3, 3), "p2p"),
    "concatenate": lambda xp, x, rechunk: xp.concatenate([x[:, 2:], x[::-1, :5]], axis=1),
    "concatenate two types": lambda xp, x, rechunk: xp.concatenate([x, x.astype("float64")]),
}

def place_of(chunk):
    return type(chunk).__name__, chunk.usm_type, chunk.device.filter_string

def check(client, chunked, expected, place):
    assert place_of(chunked._meta) == place
    chunks = client.compute(list(chunked.to_delayed().flat))
    assert set(client.gather(client.map(place_of, chunks))) == {place}
    whole = chunked.compute()
    assert place_of(whole) == place and whole.dtype == expected.dtype
    assert np.array_equal(usmem.asnumpy(whole), expected)

if __name__ == "__main__":
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        for device in ("builtin", "test"):
            array = usmem.asarray(VALUES, queue=device, usm_type="device", copy=True)
            moved = da.from_array(VALUES, (7, 6, 3)).map_blocks(
                usmem.asarray, queue=device, usm_type="device", copy=True
            )
            chunked = da.from_array(array, (7, 6, 3)) if device == "test" else moved
            for step in STEPS.values():
                result = step(da, chunked, lambda x, chunks, way: x.rechunk(chunks, method=way))
                check(client, result, step(np, VALUES, lambda x, *_: x), place_of(array))
"""


def test_chunks_stay_on_their_device_in_a_cluster(run):
    run(CHUNKED)


VIEWABLE = """
import dask.array as da
import numpy as np

import usmem

values = np.arange(12.0)
host = usmem.asarray(values, queue="builtin", usm_type="shared", copy=True)
assert (da.from_array(host, 5) + 1).sum().compute() == 78
assert type(da.from_array(host, 5, asarray=False).compute()) is np.ndarray
assert isinstance(np.concatenate([host, da.from_array(values)]), da.Array)
"""


def test_memory_that_numpy_can_view_is_left_to_it(run):
    run(VIEWABLE)
