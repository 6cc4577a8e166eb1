"""Arrays that are read by slicing. tests/interop/test_chunked_peers.py has h5py's and Zarr's."""

import numpy as np
import pytest
from array_samples import assert_same, counting
from format_samples import fingerprint, read_plainly

import usmem

BUDGET = 256


class Stored:
    """Notes each read, and cannot be read whole."""

    def __init__(self, values, chunks=None):
        self.values, self.shape, self.dtype, self.chunks = (
            values,
            values.shape,
            values.dtype,
            chunks,
        )
        self.reads = []

    def __getitem__(self, index):
        self.reads.append(index)
        return self.values[index].copy()

    def __array__(self, *_, **__):
        raise AssertionError("it was read whole")


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    monkeypatch.setattr("usmem._files.chunked.PIECE_BYTES", BUDGET)


@pytest.mark.parametrize(
    "chunks", [None, (2, 3, 4), (7, 1, 1), (1, 1, 50), (5, 9, 11), ((3, 4),) * 3]
)
def test_each_chunk_is_read_once_in_pieces_of_bounded_size(queue, chunks):
    values = counting((7, 9, 11), ">i2")
    source = Stored(values, chunks)
    assert_same(usmem.asnumpy(usmem.asarray(source, queue=queue)), values)
    chunk = chunks if chunks and type(chunks[0]) is int else (1, 1, 1)
    assert sum(values[index].size for index in source.reads) == values.size
    for index in source.reads:
        assert all(part.start % n == 0 for part, n in zip(index, chunk, strict=True))
        assert values[index].nbytes <= max(BUDGET, 2 * np.prod(chunk))
    assert len(source.reads) <= 4 * values.nbytes // BUDGET


def test_asarray_places_and_casts_as_for_any_array(queue, kind):
    values = counting((20, 30))
    x = usmem.asarray(Stored(values, (4, 7)), queue=queue, usm_type=kind, dtype="f2", order="F")
    assert (x.queue, x.usm_type, x.strides) == (queue, kind, (1, 20))
    assert_same(usmem.asnumpy(x), values.astype("f2"))


@pytest.mark.parametrize(
    "options", [{}, {"usm_type": "host"}, {"usm_type": "device"}, {"dtype": "f4"}]
)
def test_without_a_queue_it_goes_where_a_numpy_array_would(options):
    values = counting((20, 30))
    ours, numpys = usmem.asarray(Stored(values), **options), usmem.asarray(values, **options)
    assert (ours.device, ours.usm_type) == (numpys.device, numpys.usm_type)
    assert fingerprint(ours) == fingerprint(numpys)


@pytest.mark.parametrize("shape", [(6, 8, 10), (8, 10), (6, 1, 10), (1, 6, 8, 10), (6, 8, 1)])
@pytest.mark.parametrize("factors", [(), (10,), (8, 1), (6, 1, 1)])
def test_copy_broadcasts_scales_and_takes_any_strides(queue, shape, factors):
    values, scale = counting(shape, "u2"), counting(factors, "f4") + 1
    dst = usmem.zeros((10, 8, 12), "f4", queue=queue).T[::-2]
    usmem.copy(dst, Stored(values, (3,) * len(shape)), scale=scale, bias=-scale)
    expected = np.empty((6, 8, 10), "f4")
    expected[...] = values * scale - scale
    assert_same(usmem.asnumpy(dst), expected)


@pytest.mark.parametrize(
    ("dst", "options", "error"),
    [
        (np.zeros((20, 30), "f4"), {}, TypeError),
        (np.zeros((20, 31), "i4"), {}, ValueError),
        (np.zeros((20, 30), "f4"), {"scale": np.ones((20, 30))}, ValueError),
        (np.zeros((20, 30), "f4"), {"scale": np.ones(31)}, ValueError),
        (np.broadcast_to(np.int32(0), (20, 30)), {}, ValueError),
    ],
)
def test_arguments_are_checked_before_anything_is_read(dst, options, error):
    source = Stored(counting((20, 30)), (1, 30))
    with pytest.raises(error):
        usmem.copy(dst, source, **options)
    with pytest.raises(usmem.CopyRequiredError):
        usmem.asarray(source, copy=False)
    assert source.reads == []


def test_an_empty_one_is_not_read():
    source = Stored(np.zeros((3, 0), "f4"), (1, 1))
    assert (usmem.asarray(source).shape, source.reads) == ((3, 0), [])


def test_a_piece_that_is_wrong_is_an_error():
    source = Stored(counting((20, 30)))
    source.values = source.values[:19]
    with pytest.raises(ValueError, match=r"gave int32 \(1, 30\) for a piece of shape \(2, 30\)"):
        usmem.asarray(source)
    source.values = np.ma.masked_equal(counting((20, 30)), 500)
    with pytest.raises((TypeError, ValueError), match="mask"):
        usmem.asarray(source)
    source.values = {}
    with pytest.raises((KeyError, TypeError)):
        usmem.asarray(source)


def test_a_sequence_that_takes_only_integers_is_left_to_numpy():
    class Rows:
        shape, dtype = (3,), np.dtype("i8")

        def __len__(self):
            return 3

        def __getitem__(self, index):
            return [4, 5, 6][index]

    assert usmem.asarray(Rows()).tolist() == [4, 5, 6]


@pytest.mark.parametrize("name", ["a.safetensors", "a.npz"])
def test_save_reads_one_in_pieces(tmp_path, name):
    values = counting((20, 30), "f8")
    usmem.save(tmp_path / name, {"a": Stored(values, (7, 4))}, dtype="f4")
    assert fingerprint(read_plainly(tmp_path / name)) == fingerprint({"a": values.astype("f4")})
