// The one place that decides which protocol reads an object. docs/interop.md lists the order.
#include "array/viewing.hpp"

#include <vector>

#include "array/ndarray.hpp"
#include "dpctl/sycl_interface.hpp"
#include "exchange/arrow/nulls.hpp"
#include "interop/arrow_import.hpp"
#include "interop/torch_tensor.hpp"

namespace usm::py {
namespace {

struct {
  PyObject* to_array;
  PyObject* host_interface;
  PyObject* isna;
  PyObject* shape;
} viewing_names;

std::optional<Array> view_sycl_array(nb::handle object) {
  return view_sycl_interface(object, DataFlag::true_is_readonly);
}

bool has_other_rank_than_one(nb::handle object) {
  const nb::object shape = optional_attribute(object, viewing_names.shape);
  return shape.is_valid() && PyTuple_Check(shape.ptr()) && nb::len(shape) != 1;
}

// Arrow knows one axis only: it gives an image as a row of pixels, and a table as records.
std::optional<Array> view_arrow_column(nb::handle object) {
  if (!has_arrow_array(object) || has_other_rank_than_one(object)) return std::nullopt;
  if (auto image = view_array_interface(object); image && image->layout.rank() != 1) return image;
  return view_arrow_array(object);
}

// pandas makes its stream by converting, which needs PyArrow and turns NaN into null.
std::optional<Array> view_chunked_column(nb::handle object) {
  if (!has_arrow_chunks(object) || is_pandas_like(object) || has_other_rank_than_one(object)) {
    return std::nullopt;
  }
  return view_arrow_chunk(object);
}

// Those that say most come first. The SYCL interface names a context, which DLPack cannot. Arrow
// tells of nulls and that its data is immutable, which those after it do not.
std::vector<Viewer>& viewers() {
  static std::vector<Viewer> all{view_exchange_table, view_sycl_array,     view_arrow_column,
                                 view_chunked_column, view_dlpack,         view_cuda_interface,
                                 view_buffer,         view_array_interface};
  return all;
}

bool is_plain_value(nb::handle object) {
  PyObject* value = object.ptr();
  return PyFloat_CheckExact(value) || PyLong_CheckExact(value) || PyBool_Check(value) ||
         PyList_CheckExact(value) || is_numpy_scalar(object);
}

// Anything else is a failure of the device or the process, which no other protocol would mend.
bool is_our_refusal(const Error& error) {
  const usmem_status status = error.status();
  return status == USMEM_ERROR_EXCHANGE || status == USMEM_ERROR_INVALID_VALUE ||
         status == USMEM_ERROR_INVALID_TYPE;
}

// What one protocol cannot describe, another may: other strides, byte order or element type.
std::optional<Array> view_by_first_able_protocol(nb::handle object) {
  std::exception_ptr first_refusal;
  for (const Viewer viewer : viewers()) {
    try {
      if (auto array = viewer(object)) return array;
    } catch (const MissingValues&) {
      throw;
    } catch (const Error& error) {
      if (!is_our_refusal(error)) throw;
      if (!first_refusal) first_refusal = std::current_exception();
    } catch (const nb::python_error& error) {
      if (!is_refusal(error)) throw;
      if (!first_refusal) first_refusal = std::current_exception();
    }
  }
  if (first_refusal) std::rethrow_exception(first_refusal);
  return std::nullopt;
}

}  // namespace

void add_viewer(Viewer viewer) { viewers().insert(viewers().begin(), viewer); }

std::optional<Array> try_view(nb::handle object) {
  if (auto ours = own_array(object)) return ours;
  if (const NdArray* ndarray = as_ndarray(object)) return view_ndarray(*ndarray);
  // A tensor's other protocols would give the very bytes that DLPack's checks refuse.
  if (is_torch_tensor(object)) {
    if (auto array = view_exchange_table(object)) return array;
    return view_dlpack(object);
  }
  if (is_plain_value(object)) return std::nullopt;
  return view_by_first_able_protocol(object);
}

bool is_chunked_column(nb::handle object) {
  return has_arrow_chunks(object) && converts_itself(object) && !has_arrow_array(object);
}

bool is_cast_by_numpy(nb::handle object) { return as_ndarray(object) || is_chunked_column(object); }

bool converts_itself(nb::handle object) { return class_has(object, viewing_names.to_array); }

bool has_host_interface(nb::handle object) {
  return class_has(object, viewing_names.host_interface);
}

bool is_pandas_like(nb::handle object) { return class_has(object, viewing_names.isna); }

bool is_refusal(const nb::python_error& error) {
  return error.matches(PyExc_Exception) && !error.matches(PyExc_MemoryError) &&
         !error.matches(exception_for(USMEM_ERROR_DRIVER));
}

void bind_viewing() {
  viewing_names = {intern("__array__"), intern("__array_interface__"), intern("isna"),
                   intern("shape")};
}

}  // namespace usm::py
