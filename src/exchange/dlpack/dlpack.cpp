#include "exchange/dlpack/dlpack.hpp"

#include <cstring>

namespace usm {
namespace {

// DLPack's type code for each Scalar, in that enumeration's order.
constexpr std::array<uint8_t, scalar_count> dlpack_codes{6, 0, 0, 0, 0, 1, 1,  1,  1,  2,  2, 2,
                                                         5, 5, 4, 7, 8, 9, 10, 11, 12, 13, 14};

template <class Managed>
struct ExportedTensor {
  Managed managed{};
  Array array;
  // Copies, so that a consumer that edits them leaves `array` whole.
  Dims shape;
  Dims strides;
  dl::Tensor as_exported{};

  static void destroy(Managed* self) { delete static_cast<ExportedTensor*>(self->manager); }
};

// CuPy divides a negative byte stride by the element's size as an unsigned number, so that -1
// arrives as 2^61 - 1 for float64. No true stride reaches 2^63 bytes, so the sign can be restored.
Dims imported_byte_strides(Dims strides, const Dims& shape, int64_t itemsize) {
  for (int64_t& stride : strides) {
    uint64_t bytes = 0;
    if (!__builtin_mul_overflow(stride, itemsize, &bytes) && bytes > uint64_t{INT64_MAX}) {
      stride = static_cast<int64_t>(bytes) / itemsize;
    }
  }
  return byte_strides(strides, shape, itemsize);
}

template <class Managed>
Managed* export_tensor(const Array& array, dl::Place place) {
  if (array.dtype.swapped) {
    fail(USMEM_ERROR_EXCHANGE, "DLPack takes only this machine's byte order, and this ",
         scalar_name(array.dtype.scalar), " array has the other; export x.copy()");
  }
  using Exported = ExportedTensor<Managed>;
  const Origin origin = origin_of(array, place);
  auto* exported =
      new Exported{{}, array, array.layout.shape, element_strides(array.layout, "DLPack")};
  exported->managed.tensor = {origin.data,
                              place,
                              static_cast<int32_t>(array.layout.rank()),
                              dlpack_type_of(array.dtype.scalar),
                              exported->shape.data(),
                              exported->strides.data(),
                              origin.byte_offset};
  exported->as_exported = exported->managed.tensor;
  exported->managed.manager = exported;
  exported->managed.deleter = Exported::destroy;
  return &exported->managed;
}

template <class Managed>
const Array* held_array(const Managed& managed) {
  using Exported = ExportedTensor<Managed>;
  if (managed.deleter != Exported::destroy) return nullptr;
  // Whoever held the struct in between may have edited it, and then it is read as a stranger's.
  const auto& exported = *static_cast<const Exported*>(managed.manager);
  const Layout& layout = exported.array.layout;
  static_assert(std::has_unique_object_representations_v<dl::Tensor>);
  const bool intact =
      std::memcmp(&managed.tensor, &exported.as_exported, sizeof(dl::Tensor)) == 0 &&
      exported.shape == layout.shape && exported.strides == element_strides(layout, "DLPack");
  return intact ? &exported.array : nullptr;
}

ForeignArray read_plain_tensor(const dl::Tensor& tensor, bool with_strides) {
  if (tensor.ndim < 0 || tensor.ndim > static_cast<int32_t>(max_rank)) {
    fail(USMEM_ERROR_INVALID_VALUE, "the DLPack tensor's 'ndim' is ", tensor.ndim,
         "; it must be from 0 to ", max_rank);
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) {
    fail(USMEM_ERROR_INVALID_VALUE, "the DLPack tensor's 'shape' is null, but 'ndim' is ",
         tensor.ndim);
  }
  const auto rank = static_cast<size_t>(tensor.ndim);
  const DType dtype = dtype_of(tensor.dtype);
  const Dims shape(std::span<const int64_t>(tensor.shape, rank));
  return {tensor.device,
          {tensor.data, tensor.byte_offset},
          with_strides && tensor.strides
              ? Layout{shape,
                       imported_byte_strides(Dims({tensor.strides, rank}), shape, dtype.itemsize()),
                       dtype.itemsize()}
              : dense_layout(shape, dtype.itemsize()),
          dtype};
}

}  // namespace

dl::DataType dlpack_type_of(Scalar scalar) {
  return {dlpack_codes[static_cast<size_t>(scalar)],
          static_cast<uint8_t>(8 * DType{scalar}.itemsize()), 1};
}

DType dtype_of(dl::DataType type) {
  for (int index = 0; index < scalar_count && type.lanes == 1; ++index) {
    const DType dtype{static_cast<Scalar>(index)};
    if (dlpack_codes[index] == type.code && 8 * dtype.itemsize() == type.bits) return dtype;
  }
  fail(USMEM_ERROR_EXCHANGE, "the DLPack tensor's 'dtype' (code ", type.code, ", ", type.bits,
       " bits, ", type.lanes, " lanes) is not an element type of usmem; export it as integers");
}

bool fits_dlpack(const Layout& layout, DType dtype) {
  return !dtype.swapped && has_element_strides(layout);
}

dl::VersionedTensor* export_versioned(const Array& array, dl::Place place, bool copied) {
  auto* managed = export_tensor<dl::VersionedTensor>(array, place);
  managed->version = dl::version;
  if (array.memory.readonly) managed->flags |= dl::flag_readonly;
  if (copied) managed->flags |= dl::flag_copied;
  return managed;
}

dl::LegacyTensor* export_legacy(const Array& array, dl::Place place) {
  if (array.memory.readonly) {
    fail(USMEM_ERROR_EXCHANGE,
         "cannot export a read-only array through legacy DLPack, which has no read-only flag; "
         "ask for max_version=(1, 0), or export a copy");
  }
  return export_tensor<dl::LegacyTensor>(array, place);
}

ForeignArray read_prototype(const dl::Tensor& tensor) { return read_plain_tensor(tensor, false); }

ForeignArray read_tensor(const dl::Tensor& tensor) { return read_plain_tensor(tensor, true); }

ForeignArray read_tensor(const dl::LegacyTensor& managed) { return read_tensor(managed.tensor); }

ForeignArray read_tensor(const dl::VersionedTensor& managed) {
  if (managed.version.major != dl::version.major) {
    fail(USMEM_ERROR_EXCHANGE, "the DLPack tensor's 'version' is ", managed.version.major, ".",
         managed.version.minor, "; usmem reads major version ", dl::version.major);
  }
  ForeignArray foreign = read_tensor(managed.tensor);
  foreign.readonly = (managed.flags & dl::flag_readonly) != 0;
  return foreign;
}

const Array* exported_array(const dl::LegacyTensor& managed) { return held_array(managed); }

const Array* exported_array(const dl::VersionedTensor& managed) {
  const Array* array = managed.version.major == dl::version.major ? held_array(managed) : nullptr;
  const bool same_flag =
      array && array->memory.readonly == ((managed.flags & dl::flag_readonly) != 0);
  return same_flag ? array : nullptr;
}

}  // namespace usm
