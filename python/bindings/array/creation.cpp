// Array(), empty, zeros, full and asarray.
#include "array/arguments.hpp"
#include "array/chunked.hpp"
#include "array/sources.hpp"
#include "array/viewing.hpp"
#include "copy/cast_options.hpp"
#include "copy/copy.hpp"
#include "dpctl/memory.hpp"
#include "exchange/dlpack/places.hpp"
#include "exchange/ipc/sharing.hpp"
#include "runtime/handles.hpp"

namespace usm::py {
namespace {

// dpctl's functions take `device` and `sycl_queue`. Null if none of the three is given.
Ref<Queue> target_queue_from(nb::handle queue, nb::handle device, nb::handle sycl_queue) {
  Ref<Queue> target;
  for (const nb::handle argument : {queue, sycl_queue, device}) {
    if (argument.is_none()) continue;
    Ref<Queue> named = queue_from(argument);
    const bool agrees = !target || target == named ||
                        (argument.is(device) && &target->device() == &named->device());
    if (!agrees) {
      fail(USMEM_ERROR_INVALID_VALUE,
           "'queue', 'sycl_queue' and 'device' name different queues; give only one of them");
    }
    if (!target) target = std::move(named);
  }
  return target;
}

// The arguments of empty, zeros and full.
struct NewArray {
  NewArray(nb::handle shape, nb::handle order, nb::handle usm_type, Ref<Queue> target)
      : shape(dims_from(shape, "'shape'")),
        order(order_from(order, "CF")),
        kind(usm_type.is_none() ? USMEM_KIND_DEVICE : usm_type_from(usm_type)),
        queue(target ? std::move(target) : queue_from(nb::none())) {}

  DType dtype_or_default(nb::handle type) const {
    return type.is_none() ? default_dtype(queue->device()) : dtype_from(type);
  }
  Array allocate(DType dtype, nb::handle shareable) const {
    if (shareable.ptr() != Py_False && is_true(shareable)) [[unlikely]] {
      return allocate_shareable(*queue, kind, dense_layout(shape, dtype.itemsize(), order), dtype);
    }
    return allocate_array(*queue, kind, dense_layout(shape, dtype.itemsize(), order), dtype);
  }

  Dims shape;
  Order order;
  usmem_kind kind;
  Ref<Queue> queue;
};

template <bool Zeroed>
nb::object make_dense(nb::handle shape, nb::handle type, nb::handle order, nb::handle usm_type,
                      nb::handle queue, nb::handle device, nb::handle sycl_queue,
                      nb::handle shareable) {
  const NewArray wanted(shape, order, usm_type, target_queue_from(queue, device, sycl_queue));
  Array array = wanted.allocate(wanted.dtype_or_default(type), shareable);
  if (Zeroed && array.memory.nbytes > 0) fill_bytes(array.memory, 0);
  return to_python(std::move(array));
}

// Python's floats have no width of their own, so they take the widest that the device has.
Array convert_for(nb::handle value, const Queue* queue) {
  Array array = convert(value);
  const bool is_python = PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()) ||
                         PyFloat_CheckExact(value.ptr()) || PyComplex_CheckExact(value.ptr());
  if (!is_python || queue == nullptr || queue->device().traits().has_fp64) return array;
  const Scalar scalar = array.dtype.scalar;
  if (scalar != Scalar::float64 && scalar != Scalar::complex128) return array;
  return convert(value, {scalar == Scalar::float64 ? Scalar::float32 : Scalar::complex64},
                 Casting::unsafe);
}

// Naming a type permits the cast, so a NumPy scalar is then an array like any other, as in NumPy.
nb::object as_cast_source(nb::handle value) {
  return is_numpy_scalar(value) ? numpy().attr("asarray")(value) : nb::borrow(value);
}

nb::object make_full(nb::handle shape, nb::handle value, nb::handle type, nb::handle order,
                     nb::handle usm_type, nb::handle queue, nb::handle device,
                     nb::handle sycl_queue, nb::handle shareable) {
  const NewArray wanted(shape, order, usm_type, target_queue_from(queue, device, sycl_queue));
  const auto natural_dtype = [&] {
    const std::optional<Array> view = try_view(value);
    return DType{(view ? view->dtype : convert_for(value, wanted.queue.get()).dtype).scalar};
  };
  Array array = wanted.allocate(type.is_none() ? natural_dtype() : dtype_from(type), shareable);
  assign(array, as_cast_source(value));
  return to_python(std::move(array));
}

Array in_byte_order(const Array& array, DType dtype) {
  if (array.dtype == dtype) return array;
  Array result = allocate_array(array.queue(), array.memory.kind(),
                                dense_like(array.layout, Order::keep), dtype);
  copy(result, array);
  return result;
}

Array with_dtype(nb::handle object, const std::optional<Array>& view, DType dtype,
                 Placement wanted) {
  const bool same_scalar = view && view->dtype.scalar == dtype.scalar;
  const bool is_cast_as_it_is = same_scalar || (view && !is_cast_by_numpy(object));
  const Array source =
      is_cast_as_it_is ? *view : values_for(as_cast_source(object), dtype, Casting::unsafe);
  if (same_scalar) wanted.copy = true;
  if (source.dtype.scalar == dtype.scalar) return in_byte_order(placed(source, wanted), dtype);
  // Ordinary memory stays so, and therefore still becomes device memory when it is moved later.
  const bool stays_ordinary = source.memory.allocation->is_pageable() && !wanted.queue &&
                              (!wanted.kind || wanted.kind == USMEM_KIND_HOST);
  return stays_ordinary ? cast_on_host(source, dtype, wanted.order)
                        : placed_as(source, dtype, {}, wanted);
}

nb::object as_usm_array(nb::handle object, nb::handle type, nb::handle queue, nb::handle usm_type,
                        nb::handle order, nb::handle copy_argument, nb::handle device,
                        nb::handle sycl_queue) {
  Placement wanted{target_queue_from(queue, device, sycl_queue),
                   usm_type.is_none() ? USMEM_KIND_UNKNOWN : usm_type_from(usm_type),
                   order_from(order, "KCFA"), copy_flag_from(copy_argument)};
  const std::optional<DType> dtype =
      type.is_none() ? std::nullopt : std::optional(dtype_from(type));
  std::optional<Array> view = try_source(object);
  if (view && is_in_file(*view)) {
    if (wanted.copy == false) refuse_copy(reason_to_copy(*view, wanted));
    return to_python(dtype ? placed_as(*view, *dtype, {}, wanted) : placed(*view, wanted));
  }
  if (!view || (dtype && dtype != view->dtype)) {
    if (wanted.copy == false) {
      refuse_copy(view ? concat("converting ", dtype_text(view->dtype), " to ", dtype_text(*dtype))
                       : concat("making an array of a ", class_name(object)));
    }
    if (const auto chunked = view ? std::nullopt : ChunkedSource::of(object)) {
      return to_python(chunked->placed(dtype, wanted));
    }
    // There is nothing to share, so the values go into memory of the queue that was named.
    Placement fresh = wanted;
    if (wanted.queue) fresh.copy = true;
    return to_python(dtype ? with_dtype(object, view, *dtype, fresh)
                           : placed(convert_for(object, wanted.queue.get()), fresh));
  }
  if (wanted.queue && !wanted.copy && is_chunked_column(object)) wanted.copy = true;
  const bool asks_nothing =
      !wanted.queue && !wanted.kind && wanted.order == Order::keep && wanted.copy != true;
  Array result = asks_nothing ? std::move(*view) : placed(*view, wanted);
  if (dtype && dtype->swapped) result = in_byte_order(result, *dtype);
  const Array* given = as_array(object);
  if (given && result.memory.allocation == given->memory.allocation &&
      result.memory.queue == given->memory.queue) {
    return nb::borrow(object);
  }
  return to_python(std::move(result));
}

struct ArrayArguments {
  PyObject* shape = nullptr;
  PyObject* dtype = Py_None;
  PyObject* strides = Py_None;
  PyObject* buffer = nullptr;
  PyObject* offset = nullptr;
  PyObject* order = Py_None;
  PyObject* options = Py_None;
};

// Through the memory class, so that it alone knows which options there are.
Memory allocate_with_options(Queue& queue, usmem_kind kind, int64_t nbytes, nb::handle options) {
  if (options.is_none()) return allocate(queue, kind, nbytes);
  const nb::object keywords = checked(PyDict_Copy(options.ptr()));
  keywords["queue"] = to_python(queue);
  const nb::object memory = memory_class(kind)(std::max<int64_t>(nbytes, 1), **keywords);
  return as_memory(memory)->memory.slice(0, nbytes);
}

Array construct_array(const ArrayArguments& given) {
  const nb::handle options(given.options);
  if (!options.is_none() && !PyDict_Check(given.options)) {
    fail(USMEM_ERROR_INVALID_TYPE, "'buffer_ctor_kwargs' must be a dict, not ",
         class_name(options));
  }
  const bool allocates = given.buffer == nullptr || PyUnicode_Check(given.buffer);
  const std::optional<Array> existing = allocates ? std::nullopt : own_array(given.buffer);
  if (!allocates && !existing) {
    fail(USMEM_ERROR_INVALID_TYPE,
         "'buffer' must be 'device', 'shared', 'host', a memory object or an array, not ",
         class_name(given.buffer), "; usmem.asarray(obj) views other libraries' data");
  }
  const Ref<Queue> queue =
      existing ? existing->memory.queue
               : queue_from(options.is_none() ? nb::none() : options.attr("get")("queue"));
  const DType dtype =
      given.dtype == Py_None ? default_dtype(queue->device()) : dtype_from(given.dtype);
  Layout layout = dense_layout(dims_from(given.shape, "'shape'"), dtype.itemsize(),
                               order_from(given.order, "CF"));
  if (given.strides != Py_None) {
    layout.strides =
        byte_strides(dims_from(given.strides, "'strides'"), layout.shape, layout.itemsize);
  }
  const Extent extent = checked_extent(layout);
  const int64_t elements = given.offset ? integer_from(given.offset, "'offset'") : 0;
  int64_t offset = 0;
  int64_t end = 0;
  if (elements < 0 || __builtin_mul_overflow(elements, layout.itemsize, &offset) ||
      __builtin_add_overflow(offset, extent.size(), &end)) {
    fail(USMEM_ERROR_INVALID_VALUE, "'offset' is ", elements,
         "; it must be 0 or more, and its bytes must fit 63 bits");
  }
  if (existing) return view_array(existing->memory, offset, layout, dtype);
  const usmem_kind kind = given.buffer ? parse_kind(text_of(given.buffer)) : USMEM_KIND_DEVICE;
  offset = std::max(offset, -extent.begin);
  return {allocate_with_options(*queue, kind, offset + extent.end, options), offset, layout, dtype};
}

}  // namespace

PyObject* array_new(PyTypeObject* type, PyObject* args, PyObject* keywords) noexcept {
  static const char* names[]{
      "shape", "dtype", "strides", "buffer", "offset", "order", "buffer_ctor_kwargs", nullptr};
  ArrayArguments given;
  if (PyArg_ParseTupleAndKeywords(args, keywords, "O|OOOOOO:Array", const_cast<char**>(names),
                                  &given.shape, &given.dtype, &given.strides, &given.buffer,
                                  &given.offset, &given.order, &given.options) == 0) {
    return nullptr;
  }
  return guarded<PyObject*>(
      nullptr, [&] { return make_array(type, construct_array(given)).release().ptr(); });
}

void bind_array_creation(nb::module_& module) {
  const auto define = [&module](const char* name, auto function, const auto&... leading) {
    add_function(module, name, function, leading..., "dtype"_a = nb::none(), nb::kw_only(),
                 "order"_a.none() = "C", "usm_type"_a.none() = "device", "queue"_a = nb::none(),
                 "device"_a = nb::none(), "sycl_queue"_a = nb::none(),
                 "shareable"_a.none() = false);
  };
  define("empty", make_dense<false>, "shape"_a.none());
  define("zeros", make_dense<true>, "shape"_a.none());
  define("full", make_full, "shape"_a.none(), "value"_a.none());
  add_function(module, "asarray", as_usm_array, "obj"_a.none(), nb::kw_only(),
               "dtype"_a = nb::none(), "queue"_a = nb::none(), "usm_type"_a = nb::none(),
               "order"_a.none() = "K", "copy"_a = nb::none(), "device"_a = nb::none(),
               "sycl_queue"_a = nb::none());
}

}  // namespace usm::py
