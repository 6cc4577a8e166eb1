/// @file
/// @defgroup cpp_array usmem/cpp/array.hpp
/// Typed, strided views of memory. Strides and offsets count bytes.
#pragma once

#include <usmem/cpp/accessor.hpp>
#include <usmem/cpp/memory.hpp>

namespace usmem {

/// @addtogroup cpp_array
/// @{

/// A number for each axis: a shape, strides, or an order of axes.
using Dims = std::vector<int64_t>;

/// Which changes of type a conversion allows, as in NumPy.
enum class Casting : usmem_casting {
  no = USMEM_CASTING_NO,      ///< Only a change of byte order.
  safe = USMEM_CASTING_SAFE,  ///< Casts that keep every value, and any integer to float64.
  same_kind = USMEM_CASTING_SAME_KIND,  ///< Also narrowing, as from float64 to float32.
  unsafe = USMEM_CASTING_UNSAFE,        ///< Any cast but complex to an integer or a float.
};

/// What a copy does to each element: it stores `src * scale + bias` in the destination's type. For
/// example, `{.scale = {1 / 255.0}}`. Giving a scale or a bias permits any cast between real types.
struct Conversion {
  Casting casting = Casting::no;   ///< The changes of type that are allowed.
  bool saturate = false;           ///< Clamp where an integer would wrap or a float overflow.
  std::vector<double> scale = {};  ///< No values, one, or one for each index of `axis`.
  std::vector<double> bias = {};   ///< No values, one, or one for each index of `axis`.
  int64_t axis = 0;                ///< Of the destination. A negative one counts from the end.

  /// Gives the C form.
  /// @return A struct that borrows the lists of this object.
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

/// A view of memory, or of a region of a file, with an element type, a shape and strides. Copying
/// the object copies no elements: clone() does that.
class Array : public detail::Handle<Array, usmem_array, usmem_array_retain, usmem_array_release> {
 public:
  /// Makes a null array.
  Array() = default;

  /// Allocates an array from a pool. Its values are unspecified.
  /// @param queue Gives the device and the context, and becomes the array's queue.
  /// @param dtype The element type.
  /// @param shape The extent of each axis.
  /// @param kind Device, shared or host memory.
  /// @param order `USMEM_ORDER_C` or `USMEM_ORDER_F`.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: An extent is negative, or the shape is too large.
  /// @throws Error `USMEM_ERROR_OUT_OF_MEMORY`: There is no room, the pool's limit is reached, or
  ///   the device has no memory of this kind.
  Array(const Queue& queue, usmem_dtype dtype, const Dims& shape, Kind kind = Kind::device,
        usmem_order order = USMEM_ORDER_C)
      : Array(make(usmem_array_allocate, queue.get(), static_cast<usmem_kind>(kind), dtype,
                   shape.size(), shape.data(), order)) {}

  /// Views memory as an array.
  /// @param memory The memory.
  /// @param dtype The element type.
  /// @param shape The extent of each axis.
  /// @param strides The bytes from one element to the next along each axis. Empty for C order.
  /// @param offset Where the element at index zero is in the memory, in bytes.
  /// @return The view.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: An element is not within the memory, or `strides`
  ///   and `shape` differ in length.
  static Array view(const Memory& memory, usmem_dtype dtype, const Dims& shape,
                    const Dims& strides = {}, int64_t offset = 0) {
    return make(usmem_array_view, memory.get(), offset, dtype, shape.size(), shape.data(),
                strides_for(shape, strides));
  }

  /// Views elements that the caller allocated.
  /// @tparam T The element type, as for dtype_of(). If it is const, the view is read-only.
  /// @param queue A queue of the context that the memory belongs to, or null for ordinary host
  ///   memory.
  /// @param data The element at index zero.
  /// @param shape The extent of each axis.
  /// @param strides The bytes from one element to the next along each axis. Empty for C order.
  /// @param owner Held until the last view has gone and its queued work is complete. It may be
  ///   empty.
  /// @return The view.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The shape or the strides are impossible, or the
  ///   elements are not within one allocation of the queue's context.
  template <class T>
  static Array wrap(const Queue& queue, T* data, const Dims& shape, const Dims& strides = {},
                    Owner owner = {}) {
    const int64_t* steps = strides_for(shape, strides);
    return make(usmem_array_wrap, queue.get(), const_cast<std::remove_const_t<T>*>(data),
                dtype_of<T>(), shape.size(), shape.data(), steps, std::is_const_v<T>,
                detail::delete_owner, new Owner(std::move(owner)));
  }

  /// Describes a region of a regular file as an array with no memory, to be the source or the
  /// destination of copies. usmem_array_from_file() has the rules.
  /// @param descriptor An open file, which is borrowed: keep it open while the array or a view of
  ///   it is used. Its position does not move.
  /// @param offset Where the element at index zero is in the file, in bytes.
  /// @param dtype The element type.
  /// @param shape The extent of each axis.
  /// @param strides The bytes from one element to the next along each axis. Empty for C order.
  /// @return The region.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The file is a pipe, a socket or a folder, or is
  ///   open with `O_DIRECT`; or an element would lie before its start.
  /// @throws Error `USMEM_ERROR_FILE`: The descriptor is not open.
  static Array from_file(int descriptor, int64_t offset, usmem_dtype dtype, const Dims& shape,
                         const Dims& strides = {}) {
    return make(usmem_array_from_file, descriptor, offset, dtype, shape.size(), shape.data(),
                strides_for(shape, strides));
  }

  /// Describes an array.
  /// @return The description.
  /// @throws Error If usmem_array_describe() fails.
  usmem_array_info info() const {
    return detail::call<usmem_array_info>(usmem_array_describe, get());
  }

  /// Gives the element type.
  /// @return `USMEM_FLOAT32` or the like.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: This object is null.
  usmem_dtype dtype() const { return info().dtype; }

  /// Counts the elements.
  /// @return The product of the shape.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: This object is null.
  int64_t size() const { return info().size; }

  /// Gives the shape.
  /// @return The extent of each axis.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: This object is null.
  Dims shape() const { return dims(&usmem_array_info::shape); }

  /// Gives the strides.
  /// @return The bytes from one element to the next along each axis.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: This object is null.
  Dims strides() const { return dims(&usmem_array_info::strides); }

  /// Gives the memory that the array views.
  /// @return All of it, which may be more than the elements.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The array is null, or a region of a file.
  Memory memory() const {
    const usmem_memory* held = info().memory;
    if (held == nullptr) {
      throw Error(USMEM_ERROR_INVALID_VALUE,
                  "a region of a file has no memory; read it with clone() first");
    }
    return Memory::share(held);
  }

  /// Gives the queue that runs the array's work when none is named.
  /// @return The queue.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The array is null, or a region of a file.
  Queue queue() const { return memory().queue(); }

  /// Gets the address of the element at index zero, ready for use. Ask again after you queue more
  /// work on the array.
  /// @param consumer The queue that will use the memory: its later work is held back until the work
  ///   pending on the memory is complete. With a null queue, this call waits for that work.
  /// @return The address, which is valid while the array is.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The memory is an OpenCL buffer, which has no address.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The array is a region of a file.
  void* pointer(const Queue& consumer = {}) const {
    return detail::call<void*>(usmem_array_pointer, get(), consumer.get());
  }

  /// Gives the host the elements of a C-contiguous array, after waiting for pending work.
  /// @tparam T The element type. It must be const if the array is read-only.
  /// @return The elements. The span does not keep the array alive.
  /// @throws Error `USMEM_ERROR_INVALID_TYPE`: The array has another element type or byte order.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The host cannot reach the memory.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The array is not C-contiguous, is misaligned, is a
  ///   region of a file, or is read-only while `T` is not const.
  template <class T>
  std::span<T> span() const {
    const usmem_array_info about = info();
    check_type<T>();
    if (!about.c_contiguous) {
      throw Error(USMEM_ERROR_INVALID_VALUE, "a span needs a C-contiguous array; clone it first");
    }
    detail::check_host_access<T>(memory().info());
    return detail::host_span<T>(pointer(), about.size * sizeof(T));
  }

  /// Gives the host the elements by index, whatever the strides, after waiting for pending work.
  /// For example, `x.accessor<const float, 2>()(row, column)`.
  /// @tparam T The element type. It must be const if the array is read-only.
  /// @tparam Rank The number of axes.
  /// @return The accessor, which keeps the memory alive.
  /// @throws Error `USMEM_ERROR_INVALID_TYPE`: The array has another element type or byte order.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The host cannot reach the memory.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The array has another number of axes, is
  ///   misaligned, is a region of a file, or is read-only while `T` is not const.
  template <class T, size_t Rank>
  Accessor<T, Rank> accessor() const {
    check_type<T>();
    return Accessor<T, Rank>(get(), memory());
  }

  /// Views an array with its axes in another order.
  /// @param axes Axis `i` of the view is axis `axes[i]` of the array.
  /// @return The view.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: `axes` does not name each axis once.
  Array permute(const Dims& axes) const {
    return make(usmem_array_permute, get(), axes.size(), axes.data());
  }

  /// Views an array's elements, taken in C order, with another shape. It never copies.
  /// @param shape The new extents. One may be -1, which stands for whatever fits.
  /// @return The view.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The number of elements differs, or only a copy
  ///   could have this shape.
  Array reshape(const Dims& shape) const {
    return make(usmem_array_reshape, get(), shape.size(), shape.data());
  }

  /// Views some of the indices of one axis.
  /// @param axis The axis.
  /// @param start The first index.
  /// @param length How many indices to take.
  /// @param step From one index to the next. It may be negative.
  /// @return The view.
  /// @throws Error `USMEM_ERROR_OUT_OF_BOUNDS`: An index is outside the axis.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: There is no such axis, `length` is negative, or
  ///   `step` is 0.
  Array slice(size_t axis, int64_t start, int64_t length, int64_t step = 1) const {
    return make(usmem_array_slice, get(), axis, start, length, step);
  }

  /// Views an array's bytes as another element type. If its size differs, the last axis grows or
  /// shrinks.
  /// @param dtype The view's element type.
  /// @return The view.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The size differs, and the last axis is missing, not
  ///   contiguous, or not a whole number of the new elements.
  Array reinterpret(usmem_dtype dtype) const { return make(usmem_array_reinterpret, get(), dtype); }

  /// Makes a new array with the same values, in this machine's byte order.
  /// @param queue The new array's queue, or null for the source's.
  /// @param kind Device, shared or host memory.
  /// @param order The new array's order.
  /// @return The new array.
  /// @throws Error `USMEM_ERROR_OUT_OF_MEMORY`: There is no room for it.
  Array clone(const Queue& queue = {}, Kind kind = Kind::device,
              usmem_order order = USMEM_ORDER_C) const {
    return make(usmem_array_clone, get(), queue.get(), static_cast<usmem_kind>(kind), order);
  }

  /// Makes a new array with the values converted to another element type.
  /// @param dtype The new array's element type.
  /// @param conversion A scale, a bias or saturation. The cast is allowed whatever its `casting`
  ///   says.
  /// @param queue The new array's queue, or null for the source's.
  /// @param kind Device, shared or host memory.
  /// @param order The new array's order.
  /// @return The new array.
  /// @throws Error `USMEM_ERROR_INVALID_TYPE`: The cast is from complex to an integer or a float.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The scale or the bias does not fit the shape.
  /// @throws Error `USMEM_ERROR_OUT_OF_MEMORY`: There is no room for it.
  Array astype(usmem_dtype dtype, const Conversion& conversion = {}, const Queue& queue = {},
               Kind kind = Kind::device, usmem_order order = USMEM_ORDER_C) const {
    const usmem_conversion options = conversion.get();
    return make(usmem_array_astype, get(), dtype, &options, queue.get(),
                static_cast<usmem_kind>(kind), order);
  }

  /// Sets every element, and waits.
  /// @tparam T The array's element type. Nothing is converted: a float32 array takes `0.5F`, not
  ///   `0.5`.
  /// @param value The value.
  /// @throws Error `USMEM_ERROR_INVALID_TYPE`: The array has another element type or byte order.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The array is read-only, or a region of a file.
  template <class T>
  void fill(T value) const {
    check_type<T>();
    check(usmem_array_fill(get(), &value, sizeof value));
  }

  /// Exports the array through DLPack 1. export_dlpack() gives the same in a smart pointer.
  /// @param consumer The queue that will use the memory: its later work is held back until the work
  ///   pending on the memory is complete. With a null queue, this call waits for that work.
  /// @return The tensor, which keeps the memory alive until the caller calls its deleter.
  /// @throws Error `USMEM_ERROR_EXCHANGE`: DLPack cannot describe the array's byte order, strides
  ///   or device.
  DLManagedTensorVersioned* to_dlpack(const Queue& consumer = {}) const {
    return detail::call<DLManagedTensorVersioned*>(usmem_array_to_dlpack, get(), consumer.get());
  }

  /// Views a DLPack 1 tensor, and takes it over.
  /// @param tensor Its deleter is called exactly once, even if this call fails.
  /// @param producer The queue that has the work that writes the data, or null for the device's
  ///   default queue.
  /// @return The view.
  /// @throws Error `USMEM_ERROR_EXCHANGE`: usmem does not have the tensor's version, element type
  ///   or device.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: A field is malformed. The message names it.
  static Array from_dlpack(DLManagedTensorVersioned* tensor, const Queue& producer = {}) {
    return make(usmem_array_from_dlpack, tensor, producer.get());
  }

  /// Views a tensor of the struct that DLPack had before version 1, and takes it over.
  /// @param tensor Its deleter is called exactly once, even if this call fails.
  /// @param producer The queue that has the work that writes the data, or null for the device's
  ///   default queue.
  /// @return The view.
  /// @throws Error `USMEM_ERROR_EXCHANGE`: usmem does not have the tensor's element type or device.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: A field is malformed. The message names it.
  static Array from_dlpack(DLManagedTensor* tensor, const Queue& producer = {}) {
    return make(usmem_array_from_dlpack_legacy, tensor, producer.get());
  }

  /// Exports one contiguous axis of integers or IEEE floats that the host can reach, through
  /// Arrow's C data interface.
  /// @param[out] schema The type, for the caller to release.
  /// @param[out] column The values, for the caller to release.
  /// @throws Error `USMEM_ERROR_EXCHANGE`: Arrow cannot describe the array, or the host cannot
  ///   reach it.
  void to_arrow(ArrowSchema* schema, ArrowArray* column) const {
    check(usmem_array_to_arrow(get(), schema, column));
  }

  /// Exports one contiguous axis of integers or IEEE floats through Arrow's C device data
  /// interface.
  /// @param[out] schema The type, for the caller to release.
  /// @param[out] column The values, for the caller to release.
  /// @throws Error `USMEM_ERROR_EXCHANGE`: Arrow cannot describe the array or its device.
  void to_arrow(ArrowSchema* schema, ArrowDeviceArray* column) const {
    check(usmem_array_to_arrow_device(get(), schema, column));
  }

  /// Views an Arrow array as read-only, and takes it over.
  /// @param schema Its type. This stays the caller's.
  /// @param column Its values. They are moved from, even if this call fails.
  /// @return The view.
  /// @throws Error `USMEM_ERROR_EXCHANGE`: usmem cannot view this type, or the column has nulls.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: A struct is malformed, or was released.
  static Array from_arrow(const ArrowSchema* schema, ArrowArray* column) {
    return make(usmem_array_from_arrow, schema, column);
  }

  /// Views an Arrow array on any device as read-only, and takes it over.
  /// @param schema Its type. This stays the caller's.
  /// @param column Its values. They are moved from, even if this call fails.
  /// @return The view.
  /// @throws Error `USMEM_ERROR_EXCHANGE`: usmem cannot view this type or device, or the column has
  ///   nulls.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: A struct is malformed, or was released.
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
      throw Error(USMEM_ERROR_INVALID_TYPE, "cannot use an array of " + dtype_name(dtype()) +
                                                " as " + dtype_name(dtype_of<T>()) +
                                                "; convert it with astype() first");
    }
  }
};

/// Copies one array into another of the same element type, and waits. It takes any strides, between
/// any two devices. The source is broadcast, and the two may overlap.
/// @param dst The destination.
/// @param src The source.
/// @param queue The queue to run on, or null for that of the operand that is on a device.
/// @throws Error `USMEM_ERROR_INVALID_TYPE`: The element types differ in more than byte order.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: `src` does not broadcast to the shape of `dst`, or
///   `dst` is read-only or overlaps itself.
inline void copy(const Array& dst, const Array& src, const Queue& queue = {}) {
  check(usmem_array_copy(dst.get(), src.get(), queue.get()));
}

/// Starts to copy one array into another of the same element type, and does not wait. Both stay
/// alive until the copy ends.
/// @param dst The destination.
/// @param src The source.
/// @param queue The queue to run on, or null for that of the operand that is on a device.
/// @param depends Events to complete first, of any back end.
/// @return An event for the work.
/// @throws Error `USMEM_ERROR_INVALID_TYPE`: The element types differ in more than byte order.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: `src` does not broadcast to the shape of `dst`, or
///   `dst` is read-only or overlaps itself.
inline Event copy_async(const Array& dst, const Array& src, const Queue& queue = {},
                        const Events& depends = {}) {
  return detail::submit(depends, usmem_array_copy_async, dst.get(), src.get(), queue.get());
}

/// Copies one array into another, converting each element, and waits.
/// @param dst The destination.
/// @param src The source.
/// @param conversion What to do to each element.
/// @param queue The queue to run on, or null for that of the operand that is on a device.
/// @throws Error `USMEM_ERROR_INVALID_TYPE`: The conversion does not allow the cast.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: `src`, the scale or the bias does not fit the shape
///   of `dst`, or `dst` is read-only or overlaps itself.
inline void convert(const Array& dst, const Array& src, const Conversion& conversion,
                    const Queue& queue = {}) {
  const usmem_conversion options = conversion.get();
  check(usmem_array_convert(dst.get(), src.get(), &options, queue.get()));
}

/// Starts convert(), and does not wait. Both arrays stay alive until it ends.
/// @param dst The destination.
/// @param src The source.
/// @param conversion What to do to each element.
/// @param queue The queue to run on, or null for that of the operand that is on a device.
/// @param depends Events to complete first, of any back end.
/// @return An event for the work.
/// @throws Error `USMEM_ERROR_INVALID_TYPE`: The conversion does not allow the cast.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: `src`, the scale or the bias does not fit the shape
///   of `dst`, or `dst` is read-only or overlaps itself.
inline Event convert_async(const Array& dst, const Array& src, const Conversion& conversion,
                           const Queue& queue = {}, const Events& depends = {}) {
  const usmem_conversion options = conversion.get();
  return detail::submit(depends, usmem_array_convert_async, dst.get(), src.get(), &options,
                        queue.get());
}

/// @}

}  // namespace usmem
