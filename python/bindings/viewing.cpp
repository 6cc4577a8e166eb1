#include "viewing.hpp"

#include <vector>

#include "ndarray.hpp"
#include "sycl_interface.hpp"

namespace usm::py {
namespace {

std::optional<Array> view_sycl_array(nb::handle object) {
  return view_sycl_interface(object, DataFlag::true_is_readonly);
}

// Those that say most come first: the SYCL interface names a context, which DLPack cannot, and
// Arrow's data is immutable, which its legacy DLPack export does not tell.
std::vector<Viewer>& viewers() {
  static std::vector<Viewer> all{view_exchange_table, view_sycl_array,     view_arrow,
                                 view_dlpack,         view_cuda_interface, view_buffer,
                                 view_array_interface};
  return all;
}

bool is_plain_value(nb::handle object) {
  PyObject* value = object.ptr();
  return PyFloat_CheckExact(value) || PyLong_CheckExact(value) || PyBool_Check(value) ||
         PyList_CheckExact(value) || is_numpy_scalar(object);
}

}  // namespace

void add_viewer(Viewer viewer) { viewers().insert(viewers().begin(), viewer); }

std::optional<Array> try_view(nb::handle object) {
  if (auto ours = own_array(object)) return ours;
  if (const NdArray* ndarray = as_ndarray(object)) return view_ndarray(*ndarray);
  if (is_plain_value(object)) return std::nullopt;
  // A producer that refuses one protocol may manage another, with other strides or byte order.
  std::exception_ptr refusal;
  for (const Viewer viewer : viewers()) {
    try {
      if (auto array = viewer(object)) return array;
    } catch (const nb::python_error& error) {
      if (refusal && error.matches(PyExc_Exception)) break;
      if (!error.matches(PyExc_BufferError)) throw;
      refusal = std::current_exception();
    }
  }
  if (refusal) std::rethrow_exception(refusal);
  return std::nullopt;
}

}  // namespace usm::py
