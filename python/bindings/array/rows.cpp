#include "array/rows.hpp"

#include "array/arguments.hpp"
#include "array/cast_arguments.hpp"
#include "array/results.hpp"
#include "array/sources.hpp"
#include "array/viewing.hpp"
#include "copy/take.hpp"
#include "interop/graph_capture.hpp"
#include "support/definitions.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

// The core's status for an index is a ValueError elsewhere.
template <class Action>
void raising_index_error(const Action& action) {
  const FollowsCapture follows_capture;
  try {
    action();
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_OUT_OF_BOUNDS) throw;
    raise(PyExc_IndexError, error.what());
  }
  run_deferred_releases();
}

int64_t checked_table_axis(const Array& table, nb::handle axis) {
  const int64_t given = integer_from(axis, "'axis'");
  try {
    return static_cast<int64_t>(table_axis(table, given));
  } catch (const Error& error) {
    raise_axis_error(error);
  }
}

// With no axis, NumPy reads the array as one of one axis, in C order.
std::optional<Array> flat_view(Array array) {
  std::optional<Layout> flat = reshaped(array.layout, {array.layout.count()});
  if (!flat) return std::nullopt;
  array.layout = std::move(*flat);
  return array;
}

nb::object take_rows(const ChosenRows& rows, ResultArguments& result, CastOptions options) {
  const auto& [table, indices, axis] = rows;
  const Dims shape = shape_of_rows(table, indices, axis);
  const DType type = result.dtype().value_or(table.dtype);
  if (type.scalar != table.dtype.scalar) options.casting = Casting::unsafe;
  const Array& dst = result.prepare(table, shape, type);
  raising_index_error(
      [&] { take(dst, rows.table, rows.indices, rows.axis, options, result.queue()); });
  return result.finish();
}

nb::object take_objects(nb::handle x, nb::handle indices, nb::handle axis, nb::handle out,
                        nb::handle dtype, nb::handle queue, nb::handle usm_type, nb::handle library,
                        nb::handle scale, nb::handle bias) {
  ResultArguments result(out, dtype, queue, usm_type, library);
  const CastArguments cast({}, scale, bias, {});
  std::optional<Array> view = try_source(x);
  ChosenRows rows{view ? std::move(*view) : convert(x), indices_from(indices), 0};
  if (!axis.is_none()) {
    rows.axis = checked_table_axis(rows.table, axis);
  } else if (std::optional<Array> flat = flat_view(rows.table)) {
    rows.table = std::move(*flat);
  } else if (is_in_file(rows.table)) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot take with axis=None from a file's array with byte ",
         "strides ", to_string(rows.table.layout.strides), "; name an axis, or load it first");
  } else {
    rows.table = flat_view(placed(rows.table, {.order = Order::c})).value();
  }
  return take_rows(rows, result, cast.options());
}

void put_objects(nb::handle x, nb::handle indices, nb::handle values, nb::handle axis) {
  std::optional<Array> table = try_view(x);
  if (!table) {
    fail(USMEM_ERROR_INVALID_TYPE, "cannot put into a ", class_name(x),
         ": 'x' must be an array, or a buffer that can be written in place");
  }
  if (!axis.is_none()) {
    return assign_rows({*table, indices_from(indices), checked_table_axis(*table, axis)}, values);
  }
  const std::optional<Array> flat = flat_view(*table);
  if (!flat) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot put with axis=None into an array with byte strides ",
         to_string(table->layout.strides), ", which has no flat view; name an axis");
  }
  assign_rows({*flat, indices_from(indices), 0}, values);
}

}  // namespace

nb::object read_rows(const ChosenRows& rows) {
  ResultArguments result({}, {}, {}, {}, {});
  return take_rows(rows, result, {});
}

void assign_rows(const ChosenRows& rows, nb::handle values) {
  check_index_type(rows.indices.dtype);
  const Array source = assigned_values(values, rows.table.dtype);
  const bool needs_cast = source.dtype.scalar != rows.table.dtype.scalar;
  raising_index_error([&] {
    put(rows.table, rows.indices, source, rows.axis, {needs_cast ? Casting::unsafe : Casting::no});
  });
}

void bind_array_rows(nb::module_& module) {
  const auto optional = [](const char* parameter) { return nb::arg(parameter) = nb::none(); };
  add_function(module, "take", take_objects, "x"_a.none(), "indices"_a.none(), nb::kw_only(),
               "axis"_a.none() = 0, optional("out"), optional("dtype"), optional("queue"),
               optional("usm_type"), optional("library"), optional("scale"), optional("bias"));
  add_function(module, "put", put_objects, "x"_a.none(), "indices"_a.none(), "values"_a.none(),
               nb::kw_only(), "axis"_a.none() = 0);
}

}  // namespace usm::py
