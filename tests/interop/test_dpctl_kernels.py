"""Kernels on a SYCL device: ours and dpctl's, on each other's memory."""

import ctypes
from pathlib import Path

import numpy as np
import pytest
from sycl_peers import real_dpctl

import usmem

dpctl = real_dpctl()

FILTER = dpctl.SyclDevice().filter_string
if not FILTER.startswith("opencl"):
    pytest.skip("kernels need OpenCL beneath SYCL", allow_module_level=True)

SPIRV = Path(dpctl.__file__).parent / "tests" / "input_files" / "multi_kernel.spv"
SOURCE = """
kernel void number(global int* out, int base, local int* scratch) {
  size_t at = get_global_id(1) * get_global_size(0) + get_global_id(0);
  scratch[get_local_id(0)] = base + 100 * get_global_id(1) + get_global_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[at] = scratch[get_local_size(0) - 1 - get_local_id(0)];
}
"""
PROPERTIES = """
    num_args work_group_size preferred_work_group_size_multiple private_mem_size
    max_num_sub_groups compile_num_sub_groups compile_sub_group_size
"""


def number_kernel(package, queue):
    return package.program.create_program_from_source(queue, SOURCE).get_sycl_kernel("number")


@pytest.mark.parametrize(("runner", "owner"), [(usmem, dpctl), (dpctl, usmem)])
def test_a_kernel_runs_on_the_others_memory(runner, owner):
    memory = owner.memory.MemoryUSMDevice(3 * 4 * 4, queue=owner.SyclQueue(FILTER))
    view = runner.memory.as_usm_memory(memory)
    arguments = [view, ctypes.c_int(7), runner.LocalAccessor("i4", (4,))]
    view.sycl_queue.submit(number_kernel(runner, view.sycl_queue), arguments, [3, 4], [1, 4])
    expected = 7 + 100 * np.arange(3)[:, None] + np.arange(4)[::-1]
    np.testing.assert_array_equal(memory.copy_to_host().view("i4").reshape(3, 4), expected)


def test_a_spirv_kernel_has_dpctls_properties():
    def properties(package):
        queue = package.SyclQueue(FILTER)
        program = package.program.create_program_from_spirv(queue, SPIRV.read_bytes())
        kernel = program.get_sycl_kernel("axpy")
        return {name: getattr(kernel, name) for name in PROPERTIES.split()}

    assert properties(usmem) == properties(dpctl)


def test_bad_launches_are_refused():
    queue = usmem.Queue(FILTER)
    kernel, out = number_kernel(usmem, queue), usmem.zeros(12, "i4", queue=queue)
    scratch = usmem.LocalAccessor("i4", (4,))
    with pytest.raises(usmem.KernelSubmitError, match="takes memory"):
        queue.submit(kernel, [ctypes.c_long(8), ctypes.c_int(7), scratch], [3, 4], [1, 4])
    with pytest.raises(usmem.KernelSubmitError):
        queue.submit(kernel, [out, ctypes.c_long(7), scratch], [3, 4], [1, 4])
    with pytest.raises(usmem.KernelInvalidRangeError):
        queue.submit(kernel, [out, ctypes.c_int(7), scratch], [1 << 20], [1 << 20])
    assert not usmem.asnumpy(out).any()


def test_a_queued_transpose_follows_dpctls_work():
    theirs = dpctl.SyclQueue(FILTER)
    host = np.arange(700 * 900, dtype="i4").reshape(700, 900)
    source = usmem.zeros(host.shape, "i4", queue=theirs)
    target = usmem.empty(host.T.shape, "i4", queue=theirs)
    theirs.memcpy_async(dpctl.memory.as_usm_memory(source), host, host.nbytes)
    usmem.copy_async(target, source.T)
    np.testing.assert_array_equal(usmem.asnumpy(target), host.T)
