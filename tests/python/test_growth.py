"""Costs that must not grow faster than the job. tests/unit/runtime/growth.cpp counts steps."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import usmem
from usmem import utils


def interleaved(rank):
    """Every sum of these strides is different, though none is twice another."""
    strides = [(1 << rank) + (1 << axis) for axis in range(rank)]
    return as_strided(np.zeros(sum(strides) + 1, "uint8"), (2,) * rank, strides)


def conway_guy(rank):
    """The same, with strides that are closer still."""
    terms = [0, 1]
    for n in range(1, rank):
        terms.append(2 * terms[n] - terms[n - round((2 * n) ** 0.5)])
    strides = [terms[-1] - term for term in terms[:-1]]
    return as_strided(np.zeros(sum(strides) + 1, "uint8"), (2,) * rank, strides)


@pytest.mark.parametrize(
    "target",
    [
        interleaved(10),
        conway_guy(12),
        as_strided(np.zeros(2 << 20, "uint8"), (1009, 1013), (1013, 1009)),
        as_strided(np.zeros(4 << 20, "uint8"), (1 << 20, 2), (2, 3)),
        as_strided(np.zeros(4 << 20, "uint8"), (97, 101, 103), (101 * 103, 97 * 103, 97 * 101)),
        np.zeros((3,) * 14, "uint8")[(slice(None, None, -2),) * 14].T,
    ],
    ids=lambda target: str(target.shape),
)
def test_interleaved_destinations_are_written(target):
    values = np.random.default_rng(0).integers(1, 256, target.shape, "uint8")
    usmem.copy(target, values)
    assert np.array_equal(target, values)


def test_the_search_for_overlap_has_a_bound():
    target = conway_guy(19)
    with pytest.raises(ValueError, match=r"cannot tell in 4194304 steps .* in parts"):
        usmem.copy(target, np.ones(target.shape, "uint8"))
    assert not target.any()


def test_the_order_manager_does_not_poll_its_backlog_for_each_event(monkeypatch):
    polled = []
    monkeypatch.setattr(utils, "_unfinished", lambda events: polled.extend(events) or list(events))
    manager = utils._OrderManager()
    for _ in range(1000):
        manager.add_event_pair(usmem.Event(), usmem.Event())
    assert len(polled) <= 2 * 2000
    assert manager.num_submitted_events == 1000
