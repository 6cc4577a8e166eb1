"""Work that is still pending when a test looks, which the test device guarantees.

A test of a wait must fail without it. So it starts from other bytes than it expects, since a pooled
block may hold the last test's; uses work that the device runs, not a host thread; and reads by a
means that does not wait itself.
"""

import numpy as np

import usmem


def is_late(device):
    return device.filter_string.startswith("test:")


def pending(event, queue):
    """The event, once it is known not to have run on a device that runs work late."""
    assert not (is_late(queue.device) and event.is_complete)
    return event


def queue_beside(queue):
    return usmem.Queue(queue.context, queue.device)


def on_device(values, queue):
    return usmem.asarray(values, queue=queue, usm_type="device", copy=True)


def write_late(x, values, queue=None):
    """Clears `x`, and queues a copy of `values` into it: by default on a queue of its own."""
    queue = queue or queue_beside(x.queue)
    source = on_device(values, queue)
    x.fill(0)
    return pending(usmem.copy_async(x, source, queue=queue), queue)


def download_late(x, queue=None):
    """Ordinary memory, which no wait guards, and the event of a queued copy of `x` into it.

    Keep `x` small: a large copy goes through a host thread.
    """
    queue, out = queue or queue_beside(x.queue), np.zeros(x.shape, x.dtype)
    return out, pending(usmem.copy_async(out, x, queue=queue), queue)
