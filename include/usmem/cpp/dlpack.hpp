/// @file
/// @defgroup cpp_dlpack usmem/cpp/dlpack.hpp
/// Arrays to and from DLPack's own structs, without a copy.
///
/// To call these functions, include `dlpack.h`, before or after usmem's headers. They are
/// templates, so they need the structs only where they are called, and usmem needs no copy of it.
#pragma once

#include <concepts>
#include <memory>
#include <usmem/cpp/array.hpp>
#include <utility>

namespace usmem {

/// @addtogroup cpp_dlpack
/// @{

/// Calls a DLPack tensor's deleter, for a smart pointer.
struct DLPackDeleter {
  /// Releases a tensor.
  /// @param tensor A `DLManagedTensorVersioned` or a `DLManagedTensor`. Its deleter may be null.
  template <class Managed>
  void operator()(Managed* tensor) const noexcept {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};

/// Owns a DLPack tensor. `release()` hands it to a consumer, which then calls its deleter.
/// @tparam Managed `DLManagedTensorVersioned`, or `DLManagedTensor` for DLPack before version 1.
template <class Managed = DLManagedTensorVersioned>
using DLPackPtr = std::unique_ptr<Managed, DLPackDeleter>;

/// Exports an array. The result's `dl_tensor` is a `DLTensor`, whose strides count elements.
/// @tparam Managed `DLManagedTensorVersioned`, or `DLManagedTensor` for DLPack before version 1.
/// @param array The array.
/// @param consumer The queue that will use the tensor: its later work is held back until the work
///   pending on the array is complete. With a null queue, this call waits for that work.
/// @return The tensor, which keeps the memory alive.
/// @throws Error `USMEM_ERROR_EXCHANGE`: DLPack cannot describe the array's byte order, strides or
///   device, or the array is read-only and the struct is `DLManagedTensor`.
template <class Managed = DLManagedTensorVersioned>
DLPackPtr<Managed> export_dlpack(const Array& array, const Queue& consumer = {}) {
  if constexpr (std::is_same_v<Managed, DLManagedTensor>) {
    return DLPackPtr<Managed>(
        detail::call<Managed*>(usmem_array_to_dlpack_legacy, array.get(), consumer.get()));
  } else {
    return DLPackPtr<Managed>(array.to_dlpack(consumer));
  }
}

/// Views a DLPack tensor, and takes it over.
/// @param tensor Its deleter is called exactly once, even if this call fails.
/// @param producer The queue that has the work that writes the data, or null for the device's
///   default queue.
/// @return The view.
/// @throws Error `USMEM_ERROR_EXCHANGE`: usmem does not have its version, element type or device.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: A field is malformed. The message names it.
template <class Managed>
Array import_dlpack(DLPackPtr<Managed> tensor, const Queue& producer = {}) {
  return Array::from_dlpack(tensor.release(), producer);
}

/// Views the elements that a bare `DLTensor` describes. The view is writable, since that struct
/// cannot say otherwise.
/// @tparam Tensor `DLTensor`.
/// @tparam Managed Leave it out. It only delays the need for `dlpack.h` until the call.
/// @param tensor It and its lists are read only during the call.
/// @param owner Held until the last view has gone and its queued work is complete. If it is empty,
///   the caller keeps the elements alive that long.
/// @param producer The queue that has the work that writes the data, or null for the device's
///   default queue.
/// @return The view.
/// @throws Error `USMEM_ERROR_EXCHANGE`: usmem does not have the element type or the device.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: A field is malformed. The message names it.
template <class Tensor, class Managed = DLManagedTensor>
Array view_dlpack(const Tensor& tensor, Owner owner = {}, const Queue& producer = {}) {
  static_assert(std::same_as<Tensor, decltype(Managed::dl_tensor)>,
                "view_dlpack takes a DLTensor; import_dlpack takes a managed one");
  struct Held {
    Managed managed;
    Owner owner;
  };
  auto* held = new Held{{}, std::move(owner)};
  held->managed = {tensor, held,
                   [](Managed* self) { delete static_cast<Held*>(self->manager_ctx); }};
  return Array::from_dlpack(&held->managed, producer);
}

/// @}

}  // namespace usmem
