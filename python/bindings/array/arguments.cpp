#include "array/arguments.hpp"

#include <cctype>

#include "array/sources.hpp"
#include "array/viewing.hpp"
#include "copy/cast_options.hpp"
#include "copy/copy.hpp"
#include "interop/graph_capture.hpp"
#include "support/descriptions.hpp"

namespace usm::py {
namespace {

PyObject* copy_required_error = nullptr;

}  // namespace

Dims dims_from(nb::handle argument, const char* what) {
  if (const auto single = try_integer(argument, what)) return {*single};
  if (!PySequence_Check(argument.ptr()) || nb::isinstance<nb::str>(argument) ||
      nb::isinstance<nb::bytes>(argument)) {
    fail(USMEM_ERROR_INVALID_TYPE, what, " must be an integer or a sequence of integers, not ",
         class_name(argument));
  }
  Dims dims;
  for (const nb::handle item : nb::borrow<nb::tuple>(checked(PySequence_Tuple(argument.ptr())))) {
    const auto number = try_integer(item, what);
    if (!number) {
      fail(USMEM_ERROR_INVALID_TYPE, what, " must hold integers, but holds ", short_repr(item));
    }
    dims.push_back(*number);
  }
  return dims;
}

nb::tuple to_tuple(const Dims& dims) {
  auto tuple = nb::steal<nb::tuple>(checked(PyTuple_New(std::ssize(dims))).release());
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    set_tuple_item(tuple.ptr(), axis, checked(PyLong_FromLongLong(dims[axis])));
  }
  return tuple;
}

Order order_from(nb::handle argument, std::string_view allowed) {
  if (argument.is_none()) return static_cast<Order>(allowed.front());
  const bool is_text = nb::isinstance<nb::str>(argument);
  if (is_text && text_of(argument).size() == 1) {
    const auto letter = static_cast<char>(std::toupper(text_of(argument)[0]));
    if (allowed.find(letter) != std::string_view::npos) return static_cast<Order>(letter);
  }
  fail(is_text ? USMEM_ERROR_INVALID_VALUE : USMEM_ERROR_INVALID_TYPE,
       "'order' must be one of the letters ", allowed, ", not ", short_repr(argument));
}

usmem_kind usm_type_from(nb::handle argument) {
  if (!nb::isinstance<nb::str>(argument)) {
    fail(USMEM_ERROR_INVALID_TYPE, "'usm_type' must be 'device', 'shared' or 'host', not ",
         short_repr(argument));
  }
  return parse_kind(text_of(argument));
}

std::optional<bool> copy_flag_from(nb::handle argument) {
  if (argument.is_none()) return std::nullopt;
  if (!PyLong_Check(argument.ptr()) && !is_numpy_scalar(argument)) {
    fail(USMEM_ERROR_INVALID_TYPE, "'copy' must be True, False or None, not ",
         short_repr(argument));
  }
  return is_true(argument);
}

DType default_dtype(const Device& device) {
  return {device.traits().has_fp64 ? Scalar::float64 : Scalar::float32};
}

void refuse_copy(const std::string& need) {
  raise(copy_required_error, need, " needs a copy, which copy=False forbids; pass copy=None");
}

void raise_axis_error(const Error& cause) {
  // The class moved in NumPy 1.25.
  const nb::object home = nb::getattr(numpy(), "exceptions", numpy());
  raise(nb::object(home.attr("AxisError")).ptr(), cause.what());
}

Array placed(const Array& array, const Placement& wanted) {
  if (wanted.copy != true) {
    const std::string reason = reason_to_copy(array, wanted);
    if (reason.empty()) return placed_view(array, wanted);
    if (wanted.copy == false) refuse_copy(reason);
  }
  const auto [queue, kind] = destination_of_copy(array, wanted);
  return clone(array, queue, kind, wanted.order);
}

Array placed_as(const Array& array, DType dtype, const CastOptions& options,
                const Placement& wanted) {
  const auto [queue, kind] = destination_of_copy(array, wanted);
  return clone_as(array, dtype, options, queue, kind, wanted.order);
}

Array assigned_values(nb::handle value, DType dtype) {
  std::optional<Array> source = try_source(value);
  const bool differs = source && source->dtype.scalar != dtype.scalar;
  if (differs && source->layout.rank() == 0 && !as_ndarray(value)) {
    // Where NumPy's indexing gives a scalar, ours and others' gives a 0-d array.
    source = values_for(to_numpy_numbers(*source)[nb::tuple()], dtype, Casting::unsafe);
  } else if (!source || (differs && is_cast_by_numpy(value))) {
    source = values_for(value, dtype, Casting::unsafe);
  } else if (differs) {
    fail(USMEM_ERROR_INVALID_TYPE, "cannot copy ", scalar_name(source->dtype.scalar), " into ",
         scalar_name(dtype.scalar), " by assigning a ", class_name(value),
         "; cast it first, or call usmem.copy with 'casting'");
  }
  const bool is_cast_at_once = source->layout.rank() == 0 && source->dtype.scalar != dtype.scalar;
  return is_cast_at_once ? cast_on_host(*source, dtype) : std::move(*source);
}

void assign(const Array& dst, nb::handle value) {
  Array source = assigned_values(value, dst.dtype);
  const Allocation& allocation = *source.memory.allocation;
  // Ordinary memory can be read at once, unless a queued copy writes to it.
  if (source.layout.rank() == 0 && source.dtype == dst.dtype && allocation.is_pageable() &&
      !is_in_file(source) && !allocation.may_be_pending()) {
    return fill(dst, source.address().pointer);
  }
  fix_if_captured(value, source, dst, nullptr);
  usm::convert(dst, source,
               {source.dtype.scalar != dst.dtype.scalar ? Casting::unsafe : Casting::no});
}

void bind_array_arguments(nb::module_& module) {
  const nb::tuple bases =
      nb::make_tuple(nb::handle(PyExc_ValueError), nb::handle(PyExc_BufferError));
  const nb::object type = checked(PyErr_NewExceptionWithDoc(
      "usmem.CopyRequiredError", description_of("CopyRequiredError").text, bases.ptr(), nullptr));
  module.attr("CopyRequiredError") = type;
  copy_required_error = type.inc_ref().ptr();
}

}  // namespace usm::py
