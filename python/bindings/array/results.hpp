// Where a function's results go and whose arrays they become: the arguments `out`, `dtype`,
// `queue`, `usm_type` and `library`.
#pragma once

#include <span>

#include "array/array.hpp"
#include "exchange/dlpack/abi.hpp"

namespace usm::py {

enum class Library : uint8_t { usmem, numpy, torch, cupy, jax };

// In all of this file, an argument that was not given is None or invalid.
Library library_from(nb::handle argument);
std::optional<DType> optional_dtype_from(nb::handle argument);
// USMEM_KIND_UNKNOWN if it was not given.
usmem_kind optional_usm_type_from(nb::handle argument);

// Makes any number of new arrays in one kind of memory, for one library.
class ResultMaker {
 public:
  // Imports the library. Throws USMEM_ERROR_EXCHANGE if it cannot hold this memory.
  ResultMaker(Queue& queue, usmem_kind kind, Library library);
  // Without `queue`, where `first` is; or, if that is null or in a file, on the default device,
  // and for NumPy on the host.
  // Without `kind`, device memory; or host memory if there is no `queue` and `first` is so.
  static ResultMaker beside(const Array* first, Queue* queue, usmem_kind kind, Library library);

  Queue& queue() const { return *queue_; }
  usmem_kind kind() const { return kind_; }

  // Throws USMEM_ERROR_INVALID_TYPE if the library cannot hold this type as it is.
  void check_type(DType dtype);
  // The dense layout that a result has in this order. JAX's are always in C order.
  Layout layout_like(const Layout& like, DType dtype, Order order) const;
  // A new array in C order, after check_type().
  Array allocate(const Dims& shape, DType dtype);
  // Gives memory to dense arrays that have only a layout and a type, in few calls to the driver.
  // `user` is the queue that will write them. An ItemError tells which one did not fit.
  void allocate_all(std::span<Array> arrays, Queue& user) const;
  // The library's view of an array of this queue and kind, whose type has been checked. Waits for
  // the work pending on it, so that any stream may use it at once.
  nb::object wrap(Array array) const;

 private:
  nb::object wrap_by_dlpack(Array array) const;
  std::optional<std::string> reason_to_refuse(Scalar scalar) const;

  Ref<Queue> queue_;
  usmem_kind kind_;
  Library library_;
  dl::Place place_;
  nb::object module_;
  const dl::ExchangeTable* table_ = nullptr;
  uint32_t checked_scalars_ = 0;  // a bit for each
};

// The arguments of a function that has one result:
//
//   ResultArguments result(out, dtype, queue, usm_type, library);
//   const Array& dst = result.prepare(sources[0], shape, sources[0].dtype);
//   ... write to dst, on result.queue(), and wait ...
//   return result.finish();
class ResultArguments {
 public:
  // Throws for an `out` that cannot be written, or that another argument contradicts.
  ResultArguments(nb::handle out, nb::handle dtype, nb::handle queue, nb::handle usm_type,
                  nb::handle library);

  // The type that `out` or `dtype` names. Naming one permits the cast.
  const std::optional<DType>& dtype() const { return dtype_; }
  // As it was given, so it may be null.
  Queue* queue() const { return queue_.get(); }
  // Null if the result is new memory, which overlaps nothing.
  const Array* out() const { return out_.is_valid() ? &*array_ : nullptr; }

  // `out`, if it has this shape; else a new array in C order. Its type is dtype() if there is one,
  // else `natural` in this machine's byte order. Moves no data.
  const Array& prepare(const Array& first, const Dims& shape, DType natural);
  // `out` itself, or the library's view of the new array.
  nb::object finish();

 private:
  void check_against_out() const;

  nb::handle out_;
  std::optional<DType> dtype_;
  Ref<Queue> queue_;
  usmem_kind kind_;
  Library library_;
  std::optional<ResultMaker> maker_;
  std::optional<Array> array_;
};

}  // namespace usm::py
