"""Copies between two views of one array."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import usmem

S = np.s_


def blocks_set_aside(dst, src):
    pool = usmem.pool("builtin", "host")
    before = pool.stats().allocations
    usmem.copy(dst, src)
    return pool.stats().allocations - before


@pytest.mark.parametrize(
    "dst, src",
    [(S[:, ::2], S[:, 1::2]), (S[:, 0], S[:, 1]), (S[:, :30], S[::-1, 30:]), (S[::2], S[1::2])],
)
def test_views_that_take_turns_are_not_copied_aside(dst, src):
    matrix = np.arange(500 * 60.0).reshape(500, 60)
    expected = matrix.copy()
    expected[dst] = matrix[src].copy()
    assert blocks_set_aside(matrix[dst], matrix[src]) == 0
    assert np.array_equal(matrix, expected)
    assert blocks_set_aside(matrix[:, 1:], matrix[:, :-1]) > 0


@st.composite
def two_views(draw):
    """Of the same bytes, with any strides and offsets. The first does not overlap itself."""
    itemsize = draw(st.sampled_from([1, 2, 4, 8]))
    shape = draw(st.lists(st.integers(1, 9), min_size=1, max_size=3))
    strides, reach = [], itemsize
    for extent in shape:
        strides.append(reach + draw(st.integers(0, 2 * reach)))
        reach += strides[-1] * (extent - 1)
    others = [draw(st.sampled_from([0, *strides, 2 * stride, stride + 1])) for stride in strides]
    offsets = [draw(st.integers(0, 2 * stride)) for stride in (strides[0], strides[-1])]
    flips = draw(st.lists(st.sampled_from([1, -1]), min_size=2, max_size=2))
    return shape, itemsize, (strides, draw(st.sampled_from([strides, others]))), offsets, flips


@settings(max_examples=400, derandomize=True, deadline=None)
@given(two_views())
def test_the_source_is_read_as_it_was(views):
    shape, itemsize, strides, offsets, flips = views
    size = max(offsets) + max(np.dot(shape, side) for side in strides) + itemsize
    ours = np.random.default_rng(0).integers(0, 256, size, "u1")
    theirs = ours.copy()

    def pair(data):
        return [
            np.ndarray(shape, f"u{itemsize}", data, offset, side)[::flip]
            for offset, side, flip in zip(offsets, strides, flips, strict=True)
        ]

    dst, src = pair(theirs)
    dst[...] = src.copy()
    usmem.copy(*pair(ours))
    assert np.array_equal(ours, theirs)
