// Between arrays and DLPack's structs. Nothing here orders work or knows of Python.
#pragma once

#include "exchange/dlpack/places.hpp"

namespace usm {

dl::DataType dlpack_type_of(Scalar scalar);
// Throws USMEM_ERROR_EXCHANGE, naming 'dtype'.
DType dtype_of(dl::DataType type);

// Whether DLPack can describe the element type and the strides.
bool fits_dlpack(const Layout& layout, DType dtype);

// Each result keeps the memory alive until its deleter is called, from any thread. Call one of
// the export_ functions of core/memory.hpp first. `place` is from place_of() or place_as().
// Both throw USMEM_ERROR_EXCHANGE for what the struct cannot say.
dl::VersionedTensor* export_versioned(const Array& array, dl::Place place, bool copied = false);
dl::LegacyTensor* export_legacy(const Array& array, dl::Place place);

// The shape and type alone, laid out in C order.
ForeignArray read_prototype(const dl::Tensor& tensor);
// These throw an error that names the field of a malformed struct. They call no deleter.
ForeignArray read_tensor(const dl::Tensor& tensor);
ForeignArray read_tensor(const dl::LegacyTensor& managed);
ForeignArray read_tensor(const dl::VersionedTensor& managed);

// The array that an unedited struct of our own holds, with its queue and context; else null.
const Array* exported_array(const dl::LegacyTensor& managed);
const Array* exported_array(const dl::VersionedTensor& managed);

template <class Managed>
void delete_tensor(void* tensor) {
  auto* managed = static_cast<Managed*>(tensor);
  if (managed->deleter) managed->deleter(managed);
}

// Views the tensor, and calls its deleter exactly once, even if the call throws.
// `producer` is as for view_foreign().
template <class Managed>
Array import_tensor(Managed& managed, Queue* producer = nullptr) {
  Owner owner(&managed, delete_tensor<Managed>);
  if (const Array* ours = exported_array(managed)) return *ours;
  return view_foreign(read_tensor(managed), std::move(owner), producer);
}

}  // namespace usm
