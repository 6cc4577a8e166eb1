// NumPy's arrays and element types, read without its headers and without importing it.
#pragma once

#include "array/array.hpp"
#include "layout/casting.hpp"

namespace usm::py {

// The leading fields of NumPy's two structs, which are the same in NumPy 1 and 2.
struct NdType {
  PyObject ob_base;
  PyTypeObject* scalar_class;
  char kind;
  char letter;
  char byte_order;
  char unused;
  int number;
};

struct NdArray {
  PyObject ob_base;
  char* data;
  int rank;
  int64_t* shape;
  int64_t* strides;
  PyObject* base;
  NdType* type;
  unsigned flags;

  nb::handle object() const { return &ob_base; }
  bool is_c_contiguous() const { return (flags & 0x1) != 0; }
  // The top bit marks broadcast results that NumPy writes to only with a warning.
  bool is_readonly() const { return (flags & 0x80000400) != 0x400; }
};
static_assert(sizeof(Py_ssize_t) == sizeof(int64_t));

// Null unless the object is a NumPy array; for the second, unless its class is ndarray itself.
const NdArray* as_ndarray(nb::handle object);
const NdArray* as_exact_ndarray(nb::handle object);
bool is_numpy_scalar(nb::handle object);

// Nothing unless the type is one of NumPy's own that we have. Calls no Python code.
std::optional<DType> builtin_dtype(const NdType& type);
// Throws a TypeError that names the cause for objects, strings, records and masked arrays.
Array view_ndarray(const NdArray& ndarray);

// A `dtype=` argument other than None: a name, or a type of Python, NumPy, PyTorch or JAX.
DType dtype_from(nb::handle argument);
// Without ml_dtypes, bfloat16 and the float8 types are records whose one field has their name.
nb::object numpy_dtype(DType dtype);
// "float32", or "byte-swapped float32".
std::string dtype_text(DType dtype);

// For new memory that a copy will fill: its threads then fault it in 2 MiB at a time.
void advise_huge_pages(char* data, size_t nbytes);

// A new C-ordered array with the same values, in this machine's byte order.
nb::object to_numpy(const Array& array);
// The same, but bfloat16 and float8 become float64, which NumPy can always compute with.
nb::object to_numpy_numbers(const Array& array);

// The same values in another type, in new ordinary memory.
Array cast_on_host(const Array& array, DType dtype, Order order = Order::keep);

// Numbers, sequences and whatever else NumPy can read, as a host array that may be a copy.
Array convert(nb::handle value);
// The same for values that are about to be cast: an integer beyond 64 bits becomes a float.
Array numbers_from(nb::handle value);
// The same, checked to be fit for `dtype`: in that type, or in one that a copy can cast to it.
// Below Casting::unsafe, floats do not become integers, nor integers Booleans.
Array values_for(nb::handle value, DType dtype, Casting casting);
// Throws the TypeError of values_for() for values of type `found`.
void refuse_loss(Scalar found, Scalar wanted, Casting casting);
// values_for(), in that very type.
Array convert(nb::handle value, DType dtype, Casting casting);

}  // namespace usm::py
