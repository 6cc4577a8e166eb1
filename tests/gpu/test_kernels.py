"""What only CUDA's kernels have. tests/python/test_kernels.py runs on CUDA too."""

import numpy as np
import pytest

import usmem
from usmem import program

PTX = """
.version 6.0
.target sm_50
.address_size 64
.visible .entry put(.param .u64 target, .param .u32 value) {
  .reg .u64 %address;
  .reg .u32 %value;
  ld.param.u64 %address, [target];
  ld.param.u32 %value, [value];
  st.u32 [%address], %value;
  ret;
}
"""
REVERSE = """
extern "C" __global__ void reverse_groups(int* x) {
  extern __shared__ int scratch[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  scratch[threadIdx.x] = x[i];
  __syncthreads();
  x[i] = scratch[blockDim.x - 1 - threadIdx.x];
}
"""
COUNT = """
extern "C" __global__ void count(int* x) { atomicAdd(x, 1); }
"""


@pytest.fixture
def cuda():
    if not usmem.get_devices("cuda"):
        pytest.skip("there is no CUDA device")
    return usmem.Queue("cuda")


@pytest.mark.parametrize("code", [PTX, PTX.encode()], ids=["str", "bytes"])
def test_ptx_loads(cuda, code):
    put = program.create_program_from_ptx(cuda, code).get_kernel("put")
    x = usmem.zeros(2, "u4", queue=cuda)
    cuda.submit(put, [x[1:], np.uint32(77)], [1])
    assert usmem.asnumpy(x).tolist() == [0, 77]


def test_bad_ptx_carries_the_log(cuda):
    with pytest.raises(program.ProgramCompilationError, match="nonsense"):
        program.create_program_from_ptx(cuda, PTX.replace("ret;", "nonsense;"))


def test_local_memory_is_the_dynamic_shared_array(cuda):
    reverse = program.create_program_from_source(cuda, REVERSE).get_kernel("reverse_groups")
    x = usmem.asarray(np.arange(32, dtype="i4"), queue=cuda)
    cuda.submit(reverse, [x, usmem.LocalAccessor("i4", (8,))], [32], [8])
    np.testing.assert_array_equal(usmem.asnumpy(x), np.arange(32).reshape(4, 8)[:, ::-1].ravel())


@pytest.mark.parametrize("sizes", [[1], [100003], [7, 1031], [3, 5, 1000]])
def test_a_range_without_groups_runs_each_item_once(cuda, sizes):
    count = program.create_program_from_source(cuda, COUNT).get_kernel("count")
    x = usmem.zeros(1, "i4", queue=cuda)
    cuda.submit(count, [x], sizes)
    assert usmem.asnumpy(x)[0] == np.prod(sizes)


def test_a_pytorch_tensor_is_an_argument(cuda):
    torch = pytest.importorskip("torch")
    tensor = torch.zeros(1, dtype=torch.int32, device="cuda")
    count = program.create_program_from_source(cuda, COUNT).get_kernel("count")
    cuda.submit(count, [tensor], [500])
    assert tensor.item() == 500


def test_one_source_with_other_options_is_another_program(cuda):
    source = 'extern "C" __global__ void twice(float* x) { *x *= 2; }'
    for options, bits in [("", 2), ("--ftz=true", 0), ("", 2)]:
        x = usmem.full(1, 1, "u4", queue=cuda)
        twice = program.create_program_from_source(cuda, source, options).get_kernel("twice")
        cuda.submit(twice, [x], [1])
        assert x.tolist() == [bits], options
