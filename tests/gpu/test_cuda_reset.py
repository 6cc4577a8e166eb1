"""A reset of the primary context, each in a process of its own, which is all that it affects."""

import pytest
from cuda_tools import needs_cuda, run_script

pytestmark = needs_cuda


@pytest.mark.parametrize("used_again", [False, True])
@pytest.mark.parametrize("usm_type", ["device", "shared", "host"])
def test_after_a_reset_nothing_is_handed_out_used_or_freed(usm_type, used_again):
    run_script(f"""
        import pytest, usmem
        from cuda_tools import MIB, call, enter_primary_context, result_of

        queue = usmem.Queue("cuda")
        def new():
            return usmem.empty(4, "i4", queue=queue, usm_type="{usm_type}")
        x, cached = new(), new()
        del cached
        call("cuDevicePrimaryCtxReset_v2", 0)
        if {used_again}:
            enter_primary_context()
            # These are likely to get the addresses that usmem had.
            theirs = [result_of("cuMemAlloc_v2", size) for size in (1, 2 * MIB)]
        for use in (new, x.tolist, x.copy, x.__dlpack__, queue.wait, lambda: x.__setitem__(0, 1)):
            with pytest.raises(usmem.DeviceLostError, match="device 0 was reset.*new process"):
                use()
        del x, queue, use
        assert usmem.asarray([1, 2], queue="builtin").tolist() == [1, 2]
        if {used_again}:
            for pointer in theirs:
                call("cuMemFree_v2", pointer)
    """)


def test_a_reset_before_first_use_does_no_harm():
    run_script("""
        import usmem
        from cuda_tools import call, enter_primary_context

        enter_primary_context()
        call("cuDevicePrimaryCtxReset_v2", 0)
        assert usmem.asarray([1, 2], queue="cuda").tolist() == [1, 2]
    """)


def test_no_reset_is_seen_from_a_thread_that_has_no_context():
    run_script("""
        import time, usmem
        from concurrent.futures import ThreadPoolExecutor

        def allocate_later():
            time.sleep(0.05)
            return usmem.full(2, 7, "i4", queue="cuda").tolist()

        usmem.empty(2, queue="cuda")
        with ThreadPoolExecutor() as threads:
            assert threads.submit(allocate_later).result() == [7, 7]
    """)
