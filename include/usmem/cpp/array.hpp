// Typed, strided views of memory. Strides and offsets count bytes.
#pragma once

#include <bit>
#include <complex>
#include <usmem/cpp/memory.hpp>

namespace usmem {

template <class T>
constexpr usmem_dtype dtype_of() {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<Plain, bool>) {
    return USMEM_BOOL;
  } else if constexpr (std::is_integral_v<Plain> && sizeof(Plain) <= 8) {
    return (std::is_signed_v<Plain> ? USMEM_INT8 : USMEM_UINT8) + std::countr_zero(sizeof(Plain));
  } else if constexpr (std::is_same_v<Plain, float>) {
    return USMEM_FLOAT32;
  } else if constexpr (std::is_same_v<Plain, double>) {
    return USMEM_FLOAT64;
  } else if constexpr (std::is_same_v<Plain, std::complex<float>>) {
    return USMEM_COMPLEX64;
  } else {
    static_assert(std::is_same_v<Plain, std::complex<double>>, "no usmem_dtype is of this type");
    return USMEM_COMPLEX128;
  }
}

using Dims = std::vector<int64_t>;

enum class Casting : usmem_casting {
  no = USMEM_CASTING_NO,
  safe = USMEM_CASTING_SAFE,
  same_kind = USMEM_CASTING_SAME_KIND,
  unsafe = USMEM_CASTING_UNSAFE,
};

// What a copy does to each element, as usmem_conversion: {.scale = {1 / 255.0}}.
struct Conversion {
  Casting casting = Casting::no;
  bool saturate = false;
  // Each has no values, one, or one for each index of the destination's `axis`.
  std::vector<double> scale = {};
  std::vector<double> bias = {};
  int64_t axis = 0;

  // Borrows the lists from this object.
  usmem_conversion get() const {
    return {sizeof(usmem_conversion),
            static_cast<usmem_casting>(casting),
            saturate,
            scale.data(),
            scale.size(),
            bias.data(),
            bias.size(),
            axis};
  }
};

class Array : public detail::Handle<Array, usmem_array, usmem_array_retain, usmem_array_release> {
 public:
  Array() = default;
  Array(const Queue& queue, usmem_dtype dtype, const Dims& shape, Kind kind = Kind::device,
        usmem_order order = USMEM_ORDER_C)
      : Array(make(usmem_array_allocate, queue.get(), static_cast<usmem_kind>(kind), dtype,
                   shape.size(), shape.data(), order)) {}

  // In both, no strides mean C order.
  static Array view(const Memory& memory, usmem_dtype dtype, const Dims& shape,
                    const Dims& strides = {}, int64_t offset = 0) {
    return make(usmem_array_view, memory.get(), offset, dtype, shape.size(), shape.data(),
                strides_for(shape, strides));
  }
  // As Memory::wrap; `data` is the element at index zero.
  template <class T>
  static Array wrap(const Queue& queue, T* data, const Dims& shape, const Dims& strides = {},
                    Owner owner = {}) {
    const int64_t* steps = strides_for(shape, strides);
    return make(usmem_array_wrap, queue.get(), const_cast<std::remove_const_t<T>*>(data),
                dtype_of<T>(), shape.size(), shape.data(), steps, std::is_const_v<T>,
                detail::delete_owner, new Owner(std::move(owner)));
  }

  // A region of a file, as usmem_array_from_file: a source or a destination of copies, with no
  // memory. Throws for a descriptor that is not of a regular file, or a region before its start.
  static Array from_file(int descriptor, int64_t offset, usmem_dtype dtype, const Dims& shape,
                         const Dims& strides = {}) {
    return make(usmem_array_from_file, descriptor, offset, dtype, shape.size(), shape.data(),
                strides_for(shape, strides));
  }

  usmem_array_info info() const {
    return detail::call<usmem_array_info>(usmem_array_describe, get());
  }
  usmem_dtype dtype() const { return info().dtype; }
  int64_t size() const { return info().size; }
  Dims shape() const { return dims(&usmem_array_info::shape); }
  Dims strides() const { return dims(&usmem_array_info::strides); }
  Memory memory() const { return Memory::share(info().memory); }
  Queue queue() const { return memory().queue(); }

  void* pointer(const Queue& consumer = {}) const {
    return detail::call<void*>(usmem_array_pointer, get(), consumer.get());
  }
  // The elements of a C-contiguous array of this type, as for Memory::span.
  template <class T>
  std::span<T> span() const {
    const usmem_array_info about = info();
    check_type<T>();
    if (!about.c_contiguous) {
      throw Error(USMEM_ERROR_INVALID_VALUE, "a span needs a C-contiguous array; clone it first");
    }
    return detail::host_span<T>(memory().info(), pointer(), about.size * sizeof(T));
  }

  Array permute(const Dims& axes) const {
    return make(usmem_array_permute, get(), axes.size(), axes.data());
  }
  Array reshape(const Dims& shape) const {
    return make(usmem_array_reshape, get(), shape.size(), shape.data());
  }
  Array slice(size_t axis, int64_t start, int64_t length, int64_t step = 1) const {
    return make(usmem_array_slice, get(), axis, start, length, step);
  }
  Array reinterpret(usmem_dtype dtype) const { return make(usmem_array_reinterpret, get(), dtype); }

  Array clone(const Queue& queue = {}, Kind kind = Kind::device,
              usmem_order order = USMEM_ORDER_C) const {
    return make(usmem_array_clone, get(), queue.get(), static_cast<usmem_kind>(kind), order);
  }
  // As clone(), in another type, which permits the cast. Throws for complex to real, and for a
  // scale or bias that does not fit.
  Array astype(usmem_dtype dtype, const Conversion& conversion = {}, const Queue& queue = {},
               Kind kind = Kind::device, usmem_order order = USMEM_ORDER_C) const {
    const usmem_conversion options = conversion.get();
    return make(usmem_array_astype, get(), dtype, &options, queue.get(),
                static_cast<usmem_kind>(kind), order);
  }
  template <class T>
  void fill(T value) const {
    check_type<T>();
    check(usmem_array_fill(get(), &value, sizeof value));
  }

  DLManagedTensorVersioned* to_dlpack(const Queue& consumer = {}) const {
    return detail::call<DLManagedTensorVersioned*>(usmem_array_to_dlpack, get(), consumer.get());
  }
  static Array from_dlpack(DLManagedTensorVersioned* tensor, const Queue& producer = {}) {
    return make(usmem_array_from_dlpack, tensor, producer.get());
  }
  static Array from_dlpack(DLManagedTensor* tensor, const Queue& producer = {}) {
    return make(usmem_array_from_dlpack_legacy, tensor, producer.get());
  }
  void to_arrow(ArrowSchema* schema, ArrowArray* column) const {
    check(usmem_array_to_arrow(get(), schema, column));
  }
  void to_arrow(ArrowSchema* schema, ArrowDeviceArray* column) const {
    check(usmem_array_to_arrow_device(get(), schema, column));
  }
  static Array from_arrow(const ArrowSchema* schema, ArrowArray* column) {
    return make(usmem_array_from_arrow, schema, column);
  }
  static Array from_arrow(const ArrowSchema* schema, ArrowDeviceArray* column) {
    return make(usmem_array_from_arrow_device, schema, column);
  }

 private:
  template <class Function, class... Args>
  static Array make(Function function, Args... args) {
    return take(detail::call<usmem_array>(function, args...));
  }
  static const int64_t* strides_for(const Dims& shape, const Dims& strides) {
    if (strides.empty()) return nullptr;
    if (strides.size() != shape.size()) {
      throw Error(USMEM_ERROR_INVALID_VALUE, "'strides' and 'shape' differ in length");
    }
    return strides.data();
  }
  Dims dims(const int64_t* usmem_array_info::*member) const {
    const usmem_array_info about = info();
    return {about.*member, about.*member + about.ndim};
  }
  template <class T>
  void check_type() const {
    if (dtype() != dtype_of<T>()) {
      throw Error(USMEM_ERROR_INVALID_TYPE,
                  "the array's usmem_dtype is " + std::to_string(dtype()) +
                      ", but that of the C++ type is " + std::to_string(dtype_of<T>()));
    }
  }
};

inline void copy(const Array& dst, const Array& src, const Queue& queue = {}) {
  check(usmem_array_copy(dst.get(), src.get(), queue.get()));
}
inline Event copy_async(const Array& dst, const Array& src, const Queue& queue = {},
                        const Events& depends = {}) {
  return detail::submit(depends, usmem_array_copy_async, dst.get(), src.get(), queue.get());
}

// As copy() and copy_async(). They throw, having written nothing, for a cast that the conversion
// does not allow, or a scale or bias that does not fit.
inline void convert(const Array& dst, const Array& src, const Conversion& conversion,
                    const Queue& queue = {}) {
  const usmem_conversion options = conversion.get();
  check(usmem_array_convert(dst.get(), src.get(), &options, queue.get()));
}
inline Event convert_async(const Array& dst, const Array& src, const Conversion& conversion,
                           const Queue& queue = {}, const Events& depends = {}) {
  const usmem_conversion options = conversion.get();
  return detail::submit(depends, usmem_array_convert_async, dst.get(), src.get(), &options,
                        queue.get());
}

}  // namespace usmem
