"""Every call that reads another library's array, so that a rule can be tried at each."""

import numpy as np
import pytest
from array_samples import assert_same

import usmem

on_each_device = pytest.mark.parametrize(
    "queue", [d.filter_string for d in usmem.get_devices() if d.has_aspect_usm_device_allocations]
)


def _writers(target):
    return [
        lambda source: usmem.copy(target, source),
        lambda source: usmem.copy_async(target, source).wait(),
        lambda source: target.__setitem__(..., source),
    ]


def assert_taken(source, expected, queue="builtin"):
    """Each entry gives the shape, type and bits of `expected`."""
    expected = np.asarray(expected)
    assert_same(usmem.asnumpy(source), expected)
    assert_same(usmem.asnumpy(usmem.asarray(source)), expected)
    assert_same(usmem.asnumpy(usmem.asarray(source, queue=queue, usm_type="device")), expected)
    assert_same(usmem.asnumpy(usmem.full(expected.shape, source, queue=queue)), expected)
    target = usmem.empty(expected.shape, expected.dtype.name, queue=queue)
    for write in _writers(target):
        target.fill(0)
        write(source)
        assert_same(usmem.asnumpy(target), expected)


def assert_refused(source, error, cause, shape=(2,), queue="builtin"):
    """Each entry raises the error, and writes nothing."""
    target = usmem.full(shape, 5, "int64", queue=queue)
    for read in [
        usmem.asarray,
        usmem.asnumpy,
        lambda source: usmem.asarray(source, dtype="int64"),
        lambda source: usmem.asarray(source, queue=queue, copy=True),
        lambda source: usmem.full(shape, source, queue=queue),
        lambda source: usmem.full(shape, source, "float32", queue=queue),
        *_writers(target),
    ]:
        with pytest.raises(error, match=cause):
            read(source)
    assert (usmem.asnumpy(target) == 5).all()
