#include "array/ndarray_export.hpp"

#include <atomic>

#include "array/ndarray.hpp"

namespace usm::py {
namespace {

// Places in NumPy's table of C functions, which are the same in NumPy 1 and 2.
enum NumpySlot : size_t { ndarray_class_slot = 2, new_from_type_slot = 94, set_base_slot = 282 };
constexpr int ndarray_is_writable = 0x400;

void** numpy_table() {
  static std::atomic<void**> table{nullptr};
  if (table.load() == nullptr) {
    numpy();
    nb::object core = imported_module("numpy._core._multiarray_umath");
    if (!core.is_valid()) core = nb::module_::import_("numpy.core._multiarray_umath");
    table = static_cast<void**>(nb::cast<nb::capsule>(core.attr("_ARRAY_API")).data());
  }
  return table.load();
}

}  // namespace

bool numpy_has(Scalar scalar) { return numpy_dtype({scalar}).attr("names").is_none(); }

nb::object ndarray_over(Array array) {
  using NewFromType = PyObject* (*)(void* ndarray_class, PyObject* type, int rank, int64_t* shape,
                                    int64_t* strides, void* data, int flags, PyObject* parent);
  using SetBase = int (*)(PyObject * ndarray, PyObject * base);
  void** table = numpy_table();
  export_to_host(array.memory);
  Layout& layout = array.layout;
  // Each of the two functions takes over a reference, even if it fails.
  nb::object ndarray = checked(reinterpret_cast<NewFromType>(table[new_from_type_slot])(
      table[ndarray_class_slot], numpy_dtype(array.dtype).release().ptr(),
      static_cast<int>(layout.rank()), layout.shape.data(), layout.strides.data(),
      array.address().pointer, ndarray_is_writable, nullptr));
  PyObject* base = to_python(std::move(array)).release().ptr();
  if (reinterpret_cast<SetBase>(table[set_base_slot])(ndarray.ptr(), base) != 0) {
    nb::raise_python_error();
  }
  return ndarray;
}

}  // namespace usm::py
