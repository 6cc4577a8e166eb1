// Compiles only if our declarations agree with DLPack's and Arrow's own headers.
#include <arrow/c/abi.h>
#include <arrow/c/dlpack_abi.h>

#include <cstddef>

#include "exchange/arrow/abi.hpp"
#include "exchange/dlpack/abi.hpp"

namespace dl = usm::dl;
namespace ours = usm::arrow;

#define FIELD(Ours, field, Theirs, their_field)                           \
  static_assert(sizeof(Ours) == sizeof(Theirs) &&                         \
                offsetof(Ours, field) == offsetof(Theirs, their_field) && \
                sizeof(Ours::field) == sizeof(static_cast<Theirs*>(nullptr)->their_field))
#define SAME(Ours, Theirs, field) FIELD(Ours, field, Theirs, field)

static_assert(dl::version.major == DLPACK_MAJOR_VERSION);
static_assert(dl::flag_readonly == DLPACK_FLAG_BITMASK_READ_ONLY);
static_assert(dl::flag_copied == DLPACK_FLAG_BITMASK_IS_COPIED);

constexpr bool agree(int ours, int dlpack, int arrow) { return ours == dlpack && ours == arrow; }
static_assert(agree(dl::cpu, kDLCPU, ARROW_DEVICE_CPU));
static_assert(agree(dl::cuda, kDLCUDA, ARROW_DEVICE_CUDA));
static_assert(agree(dl::cuda_host, kDLCUDAHost, ARROW_DEVICE_CUDA_HOST));
static_assert(agree(dl::cuda_managed, kDLCUDAManaged, ARROW_DEVICE_CUDA_MANAGED));
static_assert(agree(dl::opencl, kDLOpenCL, ARROW_DEVICE_OPENCL));
static_assert(agree(dl::oneapi, kDLOneAPI, ARROW_DEVICE_ONEAPI));

SAME(dl::Version, DLPackVersion, major);
SAME(dl::Version, DLPackVersion, minor);
FIELD(dl::Place, type, DLDevice, device_type);
FIELD(dl::Place, id, DLDevice, device_id);
SAME(dl::DataType, DLDataType, code);
SAME(dl::DataType, DLDataType, bits);
SAME(dl::DataType, DLDataType, lanes);
SAME(dl::Tensor, DLTensor, data);
SAME(dl::Tensor, DLTensor, device);
SAME(dl::Tensor, DLTensor, ndim);
SAME(dl::Tensor, DLTensor, dtype);
SAME(dl::Tensor, DLTensor, shape);
SAME(dl::Tensor, DLTensor, strides);
SAME(dl::Tensor, DLTensor, byte_offset);
FIELD(dl::LegacyTensor, tensor, DLManagedTensor, dl_tensor);
FIELD(dl::LegacyTensor, manager, DLManagedTensor, manager_ctx);
SAME(dl::LegacyTensor, DLManagedTensor, deleter);
SAME(dl::VersionedTensor, DLManagedTensorVersioned, version);
FIELD(dl::VersionedTensor, manager, DLManagedTensorVersioned, manager_ctx);
SAME(dl::VersionedTensor, DLManagedTensorVersioned, deleter);
SAME(dl::VersionedTensor, DLManagedTensorVersioned, flags);
FIELD(dl::VersionedTensor, tensor, DLManagedTensorVersioned, dl_tensor);
FIELD(dl::ExchangeTable, version, DLPackExchangeAPI, header.version);
FIELD(dl::ExchangeTable, older, DLPackExchangeAPI, header.prev_api);
FIELD(dl::ExchangeTable, allocate, DLPackExchangeAPI, managed_tensor_allocator);
FIELD(dl::ExchangeTable, export_object, DLPackExchangeAPI, managed_tensor_from_py_object_no_sync);
FIELD(dl::ExchangeTable, import_object, DLPackExchangeAPI, managed_tensor_to_py_object_no_sync);
FIELD(dl::ExchangeTable, describe_object, DLPackExchangeAPI, dltensor_from_py_object_no_sync);
FIELD(dl::ExchangeTable, current_stream, DLPackExchangeAPI, current_work_stream);
SAME(ours::Schema, ArrowSchema, format);
SAME(ours::Schema, ArrowSchema, name);
SAME(ours::Schema, ArrowSchema, metadata);
SAME(ours::Schema, ArrowSchema, flags);
SAME(ours::Schema, ArrowSchema, n_children);
SAME(ours::Schema, ArrowSchema, children);
SAME(ours::Schema, ArrowSchema, dictionary);
SAME(ours::Schema, ArrowSchema, release);
SAME(ours::Schema, ArrowSchema, private_data);
SAME(ours::Column, ArrowArray, length);
SAME(ours::Column, ArrowArray, null_count);
SAME(ours::Column, ArrowArray, offset);
SAME(ours::Column, ArrowArray, n_buffers);
SAME(ours::Column, ArrowArray, n_children);
SAME(ours::Column, ArrowArray, buffers);
SAME(ours::Column, ArrowArray, children);
SAME(ours::Column, ArrowArray, dictionary);
SAME(ours::Column, ArrowArray, release);
SAME(ours::Column, ArrowArray, private_data);
SAME(ours::Stream, ArrowArrayStream, get_schema);
SAME(ours::Stream, ArrowArrayStream, get_next);
SAME(ours::Stream, ArrowArrayStream, get_last_error);
SAME(ours::Stream, ArrowArrayStream, release);
SAME(ours::Stream, ArrowArrayStream, private_data);
SAME(ours::DeviceColumn, ArrowDeviceArray, array);
SAME(ours::DeviceColumn, ArrowDeviceArray, device_id);
SAME(ours::DeviceColumn, ArrowDeviceArray, device_type);
SAME(ours::DeviceColumn, ArrowDeviceArray, sync_event);
SAME(ours::DeviceColumn, ArrowDeviceArray, reserved);
