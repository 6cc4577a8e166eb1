"""FileArray: its views, the functions that take it, its errors, and what reading it costs."""

import errno
import gc
import os
import signal
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest
from array_samples import assert_same, counting
from file_samples import opened, random_values, stored

import usmem
from usmem import _usmem

MIB = 1 << 20
VALUES = counting((4, 5, 6))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data"


def io_of(call):
    """This process's counters of input and output, over the call."""

    def counters():
        lines = Path("/proc/self/io").read_text().splitlines()
        return {name: int(count) for name, count in (line.split(": ") for line in lines)}

    if not Path("/proc/self/io").exists():
        pytest.skip("this kernel does not count a process's input and output")
    before = counters()
    call()
    return {name: count - before[name] for name, count in counters().items()}


def evict(path):
    with path.open("rb", buffering=0) as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def test_views_have_numpys_shapes_and_read_nothing(path):
    path.write_bytes(b"")
    array = opened(path).array(0, VALUES.shape, ">i4")
    assert array.dtype == np.dtype(">i4")
    views = [
        lambda x: x,
        lambda x: x.T,
        lambda x: x.transpose(),
        lambda x: x.transpose(1, -1, 0),
        lambda x: x.transpose((2, 0, 1))[None, ..., ::-2],
        lambda x: x[-1, 2:2],
    ]
    for view in views:
        found, expected = view(array), view(VALUES)
        assert isinstance(found, usmem.FileArray)
        for name in ("shape", "ndim", "size", "itemsize", "nbytes"):
            assert getattr(found, name) == getattr(expected, name)
        assert len(found) == len(expected)
    assert [row.shape for row in array] == [(5, 6)] * 4
    assert repr(array) == f"<usmem.FileArray of shape (4, 5, 6), byte-swapped int32, in '{path}'>"
    with pytest.raises(TypeError, match="0-d"):
        len(array[0, 0, 0])
    with pytest.raises(IndexError, match="out of bounds"):
        array[4]
    with pytest.raises(IndexError, match=r"usmem\.take"):
        array[[0, 2]]
    with pytest.raises(TypeError):
        usmem.FileArray()


def test_asarray_always_copies_and_by_default_to_the_default_device(path, queue, kind):
    array = stored(path, VALUES.astype(">i4")).T
    default = usmem.asarray(array)
    assert (default.queue, default.usm_type) == (usmem.empty(1).queue, "device")
    assert default.flags.f_contiguous
    assert default.flags.writeable
    assert_same(usmem.asnumpy(default), VALUES.T)
    placed = usmem.asarray(array, queue=queue, usm_type=kind, dtype="float16", order="C")
    assert (placed.queue, placed.usm_type, placed.flags.c_contiguous) == (queue, kind, True)
    assert_same(usmem.asnumpy(placed), VALUES.T.astype("float16"))
    with pytest.raises(usmem.CopyRequiredError, match="reading an array from"):
        usmem.asarray(array, copy=False)


def test_numpy_reads_it(path):
    array = stored(path, VALUES)
    assert_same(np.asarray(array[1:, ::2]), VALUES[1:, ::2])
    assert_same(np.asarray(array, dtype="f8"), VALUES.astype("f8"))
    assert_same(usmem.asnumpy(array[1, 2, 3]), VALUES[1, 2, 3])
    with pytest.raises(ValueError, match="copy"):
        array.__array__(copy=False)


def test_every_function_that_reads_an_array_takes_it(path, queue):
    array = stored(path, VALUES)
    parts, expected = [array[3], VALUES[0], array[1, ::-1]], [VALUES[3], VALUES[0], VALUES[1, ::-1]]
    targets = [usmem.zeros((5, 6), "i4", queue=queue) for _ in range(5)]
    usmem.copy_many(targets[:3], parts)
    usmem.copy_async(targets[3], array[2]).wait()
    targets[4][...] = array[0, 1]
    for target, values in zip(targets, [*expected, VALUES[2], VALUES[[0] * 5, 1]], strict=True):
        assert_same(usmem.asnumpy(target), values)
    assert_same(usmem.asnumpy(usmem.stack(parts, 1, queue=queue)), np.stack(expected, 1))
    joined = usmem.concat(parts, 1, queue=queue, dtype="f4")
    assert_same(usmem.asnumpy(joined), np.concatenate(expected, 1).astype("f4"))
    assert_same(usmem.stack(parts, library="numpy"), np.stack(expected))
    assert usmem.concat(parts).usm_type == "device"
    assert_same(usmem.asnumpy(usmem.full((2, 6), array[0, 1], queue=queue)), VALUES[[0, 0], 1])


def test_it_is_no_destination(path):
    array = stored(path, VALUES, flags=os.O_RDWR)
    with pytest.raises(TypeError, match="can only be read"):
        usmem.copy(array, VALUES + 1)
    with pytest.raises(TypeError, match="can only be read"):
        usmem.copy_many([array], [VALUES + 1])
    with pytest.raises(TypeError, match="'out'"):
        usmem.stack(list(VALUES + 1), out=array)
    with pytest.raises(TypeError):
        array[0] = 1
    assert path.read_bytes() == VALUES.tobytes()


def test_a_closed_file_is_an_error_though_its_number_is_used_again(path, tmp_path):
    with stored(path, VALUES) as array:
        view = array[1:]
    others = [stored(tmp_path / "other", VALUES + 1) for _ in range(4)]
    for read in (usmem.asarray, usmem.asnumpy, np.asarray, lambda x: usmem.stack([x])):
        with pytest.raises(ValueError, match="has been closed"):
            read(view)
    assert view.shape == (3, 5, 6)
    assert "closed" in repr(view)
    assert_same(usmem.asnumpy(others[0]), VALUES + 1)


def test_closing_during_reads_gives_values_or_the_error(path, tmp_path):
    values = random_values((2 * MIB,), "u1")
    array, started, outcomes = stored(path, values), threading.Event(), []
    stored(tmp_path / "other", values + 1)

    def read():
        try:
            while True:
                outcomes.append(np.array_equal(usmem.asnumpy(array), values))
                started.set()
        except ValueError as error:
            outcomes.append("has been closed" in str(error))

    reader = threading.Thread(target=read)
    reader.start()
    started.wait()
    array.close()
    other = opened(tmp_path / "other")
    reader.join()
    other.close()
    assert len(outcomes) > 1
    assert all(outcomes)


def test_the_descriptor_goes_with_the_last_array_even_in_a_cycle(path):
    path.write_bytes(b"1234")
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    held = []
    held.append(opened(path).array(0, 4, "u1", prepare=held.copy)[1:])
    assert len(os.listdir("/proc/self/fd")) == before + 1
    alive = weakref.ref(held[0])
    del held
    gc.collect()
    assert alive() is None
    assert len(os.listdir("/proc/self/fd")) == before


def test_a_short_file_is_refused_before_anything_is_written(path, queue):
    array = stored(path, VALUES)
    os.truncate(path, VALUES.nbytes - 1)
    targets = [usmem.zeros((5, 6), "i4", queue=queue) for _ in range(2)]
    with pytest.raises(usmem.FileFormatError, match=f"{path} ends early: it has 479 .* needs 480"):
        usmem.copy_many(targets, [array[0], array[3]])
    assert not usmem.asnumpy(targets[0]).any()
    assert_same(usmem.asnumpy(array[:3]), VALUES[:3])
    assert issubclass(usmem.FileFormatError, ValueError)


def test_descriptors_that_cannot_do_the_job_are_refused(path, tmp_path):
    region = stored(path, VALUES)
    with pytest.raises(ValueError, match="only for reading"):
        _usmem.write_arrays([region], [VALUES])
    with pytest.raises(ValueError, match="O_APPEND"):
        _usmem.write_arrays([opened(path, os.O_RDWR | os.O_APPEND).array(0, 1, "i4")], [7])
    with pytest.raises(ValueError, match="only for writing"):
        usmem.asnumpy(opened(path, os.O_WRONLY).array(0, 1, "i4"))
    assert path.read_bytes() == VALUES.tobytes()
    os.mkfifo(tmp_path / "pipe")
    for name, flags in (("pipe", os.O_RDWR), (".", os.O_RDONLY)):
        with pytest.raises(ValueError, match="needs a regular file"):
            opened(tmp_path / name, flags)
    with pytest.raises(OSError, match="gone") as raised:
        _usmem.OpenFile(-1, "gone")
    assert raised.value.errno == errno.EBADF
    for offset, strides in ((-1, None), (4, (-8,)), (2**63 - 2, None)):
        with pytest.raises(ValueError, match="does not lie within"):
            opened(path).array(offset, (2,), "i4", strides)


def test_an_error_of_the_system_has_its_number_and_the_path(tmp_path, queue):
    import resource

    path = tmp_path / os.fsdecode(b"caf\xe9")
    path.write_bytes(b"")
    region = opened(path, os.O_WRONLY).array(0, (3 * MIB,), "u1")
    source = usmem.zeros(3 * MIB, "u1", queue=queue)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (MIB + 5, limits[1]))
    try:
        with pytest.raises(OSError, match="too large") as raised:
            _usmem.write_arrays([region], [source])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (raised.value.errno, raised.value.filename) == (errno.EFBIG, str(path))


def test_positions_beyond_32_bits(path, queue):
    path.write_bytes(b"")
    file, far = opened(path, os.O_RDWR), 2**33 + 1
    region = file.array(far, (4, 30), "i4", (-(2**31) - 8, 4))
    _usmem.write_arrays([region], [usmem.asarray(VALUES.reshape(4, 30), queue=queue, copy=True)])
    with path.open("rb") as plain:
        assert os.pread(plain.fileno(), 120, far - 2**31 - 8) == VALUES[1].tobytes()
    assert_same(usmem.asnumpy(usmem.asarray(region, queue=queue)), VALUES.reshape(4, 30))


def test_ctrl_c_stops_a_long_read_of_few_bytes(path, queue):
    # Every page is read many times, so this takes many seconds, and fills no cache.
    stored(path, np.ones(8 * MIB, "u1"))
    array = opened(path).array(0, (1024, 64, 512), "u1", (4099, 4097, 4101))
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    target = usmem.zeros(array.shape, "u1", queue=queue)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            usmem.copy(target, array)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
    assert not usmem.asnumpy(target).all()
    assert usmem.asnumpy(array[0, 0]).all()


def test_the_child_of_a_fork_reads_the_parents_arrays(path, run_python):
    np.save(path, np.arange(1 << 20))
    result = run_python(f"""
        import os, warnings, numpy as np, usmem
        warnings.simplefilter("ignore", DeprecationWarning)
        array = usmem.open_file({f"{path}.npy"!r})
        is_right = lambda: np.array_equal(usmem.asnumpy(array[::-1]), np.arange(1 << 20)[::-1])
        assert is_right()
        if (child := os.fork()) == 0:
            os._exit(0 if is_right() else 1)
        assert is_right() and os.waitpid(child, 0)[1] == 0
    """)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("key", "pages", "most_calls"),
    [
        (np.s_[100:110], 161, 20),
        (np.s_[:4], 64, 20),
        (np.s_[:, : 1 << 15], 128 * 8, 128),
        (np.s_[::-16], 8 * 16, 20),
        (np.s_[:, 77], 128, 128),
        (np.s_[5:9, ::-3], 64, 20),
    ],
)
def test_a_slice_reads_its_own_pages_in_few_calls(path, queue, key, pages, most_calls):
    values = random_values((128, 1 << 16), "u1")
    array = stored(path, values)[key]
    target = usmem.empty(array.shape, "u1", queue=queue)
    usmem.copy(target, array)
    assert_same(usmem.asnumpy(target), values[key])
    warm = io_of(lambda: usmem.copy(target, array))
    assert warm["rchar"] <= (pages + 1) * 4096
    assert warm["syscr"] <= most_calls + 4
    evict(path)
    from_disk = io_of(lambda: usmem.copy(target, array))["read_bytes"]
    if from_disk == 0:
        pytest.skip("the temporary folder is not on a disk")
    # The file system reads a little of its own.
    assert from_disk <= (pages + 32) * os.sysconf("SC_PAGESIZE")


def test_the_kernel_does_not_read_ahead_beyond_a_long_slice(path, queue):
    array = stored(path, np.ones((64, 1 << 20), "u1"))[4:48]
    target = usmem.empty(array.shape, "u1", queue=queue)
    usmem.copy(target, array)

    def read_evicted():
        evict(path)
        return io_of(lambda: usmem.copy(target, array))["read_bytes"]

    # On a busy machine, the kernel can overtake the thread that announces the slice's end.
    from_disk = min(read_evicted() for _ in range(3))
    if from_disk == 0:
        pytest.skip("the temporary folder is not on a disk")
    assert from_disk <= array.nbytes + 32 * os.sysconf("SC_PAGESIZE")


@pytest.mark.parametrize("shape", [(1200, 5000), (90_000, 70), (70, 90_000)])
def test_a_transposed_file_is_read_once(path, queue, shape):
    values = random_values(shape, "u1")
    array = stored(path, values).T
    target = usmem.asarray(array, queue=queue, order="C")
    counts = io_of(lambda: usmem.copy(target, array))
    assert counts["rchar"] <= values.nbytes + 8192
    assert counts["syscr"] <= values.nbytes // 1000
    assert_same(usmem.asnumpy(target), values.T)


def test_small_neighbours_share_system_calls(path, queue):
    values = random_values((2000, 25), "f4")
    rows = list(stored(path, values))[::-1]
    for dtype in ("f4", "f2"):
        assert io_of(lambda: _usmem.read_arrays(rows, [dtype] * 2000, queue=queue))["syscr"] < 40  # noqa: B023
    regions = list(stored(path, values, flags=os.O_RDWR))
    arrays = _usmem.read_arrays(rows, queue=queue)
    assert io_of(lambda: _usmem.write_arrays(regions, arrays))["syscw"] < 40
    assert path.read_bytes() == values[::-1].tobytes()


def test_a_profile_names_the_file_as_a_place(path, queue):
    array = stored(path, VALUES)
    with usmem.profile() as profile:
        usmem.asarray(array, queue=queue)
    assert "a file" in profile.summary()
