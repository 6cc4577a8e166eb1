#include "array/ndarray.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstring>

#include "array/arguments.hpp"
#include "array/value_checks.hpp"
#include "array/viewing.hpp"
#include "copy/cast_options.hpp"
#include "copy/copy.hpp"
#include "copy/host/host_convert.hpp"
#include "exchange/dlpack/places.hpp"
#include "layout/minifloat.hpp"
#include "memory/import.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

std::atomic<PyTypeObject*> ndarray_class{nullptr};
std::array<std::atomic<PyObject*>, scalar_count> numpy_dtypes{};

// Going by name needs no import, and no look in sys.modules for each stranger.
PyTypeObject* find_static_base(nb::handle object, std::string_view name) {
  for (PyTypeObject* type = Py_TYPE(object.ptr()); type != nullptr;
       type = USM_TYPE_SLOT(type, tp_base)) {
    if (!PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) && class_is_named(type, name)) {
      return type;
    }
  }
  return nullptr;
}

const NdArray& fields_of(nb::handle ndarray) { return *reinterpret_cast<NdArray*>(ndarray.ptr()); }

std::optional<DType> minifloat_dtype(nb::handle type) {
  const nb::object fields = type.attr("names");
  const bool is_record = !fields.is_none();
  if (is_record && nb::len(fields) != 1) return std::nullopt;
  const nb::object name = is_record ? nb::object(fields[0]) : nb::object(type.attr("name"));
  const auto scalar = scalar_from_name(text_of(name));
  if (!scalar || !is_minifloat(*scalar)) return std::nullopt;
  const int64_t itemsize = DType{*scalar}.itemsize();
  if (nb::cast<int64_t>(type.attr("itemsize")) != itemsize) return std::nullopt;
  return DType{*scalar, itemsize > 1 && !is_true(type.attr("isnative"))};
}

const char* advice_for_type(nb::handle type, char kind) {
  switch (kind) {
    case 'O':
      return "it holds Python objects; fill in missing values such as None, and convert the rest "
             "to numbers";
    case 'S':
    case 'U':
    case 'T':
      return "it holds strings; convert them to numbers, or view their bytes as uint8";
    case 'V':
      // Raw bytes and most types of ml_dtypes, such as int4, are of this kind too.
      if (type.attr("names").is_none()) return "cast it to one that is, or view its bytes as uint8";
      return "it holds records; take one field, or view their bytes as uint8";
    case 'M':
    case 'm':
      return "it holds dates or times; view them as int64";
    default:
      return "convert it to a type of at most 64 bits, or to complex128";
  }
}

DType checked_dtype(const NdType& type) {
  if (const auto dtype = builtin_dtype(type)) return *dtype;
  const nb::handle object(&type.ob_base);
  if (const auto dtype = minifloat_dtype(object)) return *dtype;
  fail(USMEM_ERROR_INVALID_TYPE, short_repr(object),
       " is not an element type of usmem: ", advice_for_type(object, type.kind));
}

nb::object make_numpy_dtype(Scalar scalar) {
  const nb::str name = make_str(scalar_name(scalar));
  const nb::object make = numpy().attr("dtype");
  if (!is_minifloat(scalar)) return make(name);
  try {
    const nb::object type = optional_attribute(nb::module_::import_("ml_dtypes"), name.ptr());
    if (type.is_valid()) return make(type);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ImportError)) throw;
  }
  nb::list fields;
  fields.append(nb::make_tuple(name, DType{scalar}.itemsize() == 1 ? "u1" : "u2"));
  return make(fields);
}

nb::object new_ndarray(const Dims& shape, DType dtype) {
  static std::atomic<PyObject*> empty{nullptr};
  if (empty.load() == nullptr) empty = nb::object(numpy().attr("empty")).release().ptr();
  return nb::handle(empty.load())(to_tuple(shape), numpy_dtype(dtype));
}

nb::object numbers_of(nb::handle value) {
  refuse_missing_values(value);
  nb::object numbers = numpy().attr("asanyarray")(value);
  if (as_exact_ndarray(numbers)) return numbers;
  refuse_masked_elements(numbers);
  return numpy().attr("asarray")(numbers);
}

std::optional<DType> torch_dtype(nb::handle argument) {
  constexpr std::string_view prefix = "torch.";
  if (find_static_base(argument, "torch.dtype") == nullptr) return std::nullopt;
  const nb::str name(argument);
  if (const auto scalar = scalar_from_name(text_of(name).substr(prefix.size()))) {
    return DType{*scalar};
  }
  fail(USMEM_ERROR_INVALID_TYPE, text_of(name),
       " is not an element type of usmem; view its bytes as uint8");
}

// Booleans, integers, floats, complex numbers: each kind can hold the ones before it.
int kind_rank(Scalar scalar) {
  if (scalar == Scalar::complex64 || scalar == Scalar::complex128) return 3;
  return scalar == Scalar::boolean ? 0 : scalar <= Scalar::uint64 ? 1 : 2;
}

}  // namespace

void advise_huge_pages(char* data, size_t nbytes) {
  if (nbytes < size_t{4} << 20) return;
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const size_t before_page = -reinterpret_cast<uintptr_t>(data) & (page - 1);
  // Only a hint: a kernel without huge pages refuses it.
  madvise(data + before_page, nbytes - before_page, MADV_HUGEPAGE);
}

const NdArray* as_ndarray(nb::handle object) {
  PyTypeObject* known = ndarray_class.load(std::memory_order_relaxed);
  if (known == nullptr) {
    known = find_static_base(object, "numpy.ndarray");
    if (known == nullptr) return nullptr;
    ndarray_class = known;
  }
  return PyObject_TypeCheck(object.ptr(), known) ? &fields_of(object) : nullptr;
}

const NdArray* as_exact_ndarray(nb::handle object) {
  const NdArray* ndarray = as_ndarray(object);
  return Py_TYPE(object.ptr()) == ndarray_class.load(std::memory_order_relaxed) ? ndarray : nullptr;
}

bool is_numpy_scalar(nb::handle object) {
  return find_static_base(object, "numpy.generic") != nullptr;
}

std::optional<DType> builtin_dtype(const NdType& type) {
  using enum Scalar;
  // By NumPy's type number. 13 is long double, and 23 is half.
  static constexpr std::array scalars{boolean, int8,    uint8,     int16,     uint16, int32,
                                      uint32,  int64,   uint64,    int64,     uint64, float32,
                                      float64, float16, complex64, complex128};
  if (type.number != 23 && (type.number < 0 || type.number > 15 || type.number == 13)) return {};
  constexpr char other_order = std::endian::native == std::endian::little ? '>' : '<';
  return DType{type.number == 23 ? float16 : scalars[type.number], type.byte_order == other_order};
}

Array view_ndarray(const NdArray& ndarray) {
  if (as_exact_ndarray(ndarray.object()) == nullptr) refuse_masked(ndarray.object());
  const DType dtype = checked_dtype(*ndarray.type);
  const auto rank = static_cast<size_t>(ndarray.rank);
  Array array{
      {}, 0, {Dims({ndarray.shape, rank}), Dims({ndarray.strides, rank}), dtype.itemsize()}, dtype};
  const Extent extent = checked_extent(array.layout);
  array.memory = view_host(ndarray.data + extent.begin, extent.size(), ndarray.is_readonly(),
                           owner_of(ndarray.object()));
  array.offset = -extent.begin;
  return array;
}

DType dtype_from(nb::handle argument) {
  if (nb::isinstance<nb::str>(argument)) {
    if (const auto scalar = scalar_from_name(text_of(argument))) return {*scalar};
    if (const auto dtype = parse_typestr(text_of(argument))) return *dtype;
  }
  for (int index = 0; index < scalar_count; ++index) {
    if (numpy_dtypes[index].load() == argument.ptr()) return {static_cast<Scalar>(index)};
  }
  if (const auto dtype = torch_dtype(argument)) return *dtype;
  const nb::object type = numpy().attr("dtype")(argument);
  return checked_dtype(*reinterpret_cast<NdType*>(type.ptr()));
}

nb::object numpy_dtype(DType dtype) {
  std::atomic<PyObject*>& cached = numpy_dtypes[static_cast<size_t>(dtype.scalar)];
  if (cached.load() == nullptr) cached = make_numpy_dtype(dtype.scalar).release().ptr();
  nb::object native = nb::borrow(cached.load());
  return dtype.swapped ? native.attr("newbyteorder")() : native;
}

std::string dtype_text(DType dtype) {
  return concat(dtype.swapped ? "byte-swapped " : "", scalar_name(dtype.scalar));
}

nb::object to_numpy(const Array& array) {
  nb::object result = new_ndarray(array.layout.shape, {array.dtype.scalar});
  const NdArray& fields = fields_of(result);
  const auto nbytes = static_cast<size_t>(array.layout.nbytes());
  if (nbytes == 0) return result;
  advise_huge_pages(fields.data, nbytes);
  if (!array.dtype.swapped && is_c_contiguous(array.layout)) {
    copy_bytes(Bytes(fields.data), array.memory.slice(array.offset, nbytes), nbytes);
  } else {
    copy(view_ndarray(fields), array);
  }
  return result;
}

nb::object to_numpy_numbers(const Array& array) {
  nb::object stored = to_numpy(array);
  if (!is_minifloat(array.dtype.scalar)) return stored;
  nb::object result = new_ndarray(array.layout.shape, {Scalar::float64});
  host_convert({{{array.layout.count(), sizeof(double), array.layout.itemsize}}},
               {{Scalar::float64}, {array.dtype.scalar}}, fields_of(result).data,
               fields_of(stored).data);
  return result;
}

Array cast_on_host(const Array& array, DType dtype, Order order) {
  const Layout layout = dense_like(array.layout, order, dtype.itemsize());
  const Array bytes = view_ndarray(fields_of(new_ndarray({layout.nbytes()}, {Scalar::uint8})));
  Array result{bytes.memory, 0, layout, dtype};
  usm::convert(result, array, {Casting::unsafe});
  return result;
}

Array convert(nb::handle value) { return view_ndarray(fields_of(numbers_of(value))); }

void refuse_loss(Scalar found, Scalar wanted, Casting casting) {
  const bool is_complex = loses_imaginary_part(wanted, found);
  if (kind_rank(found) <= kind_rank(wanted) || (casting == Casting::unsafe && !is_complex)) return;
  fail(USMEM_ERROR_INVALID_TYPE, "cannot store ", scalar_name(found), " values as ",
       scalar_name(wanted), " without losing part of them; ",
       is_complex ? "convert them first" : "pass casting='unsafe'");
}

Array numbers_from(nb::handle value) {
  // NumPy would hold an integer beyond 64 bits as an object.
  const bool is_huge =
      PyLong_Check(value.ptr()) && (value < nb::int_(INT64_MIN) || value > nb::int_(UINT64_MAX));
  return is_huge ? convert(nb::float_(value)) : convert(value);
}

Array values_for(nb::handle value, DType dtype, Casting casting) {
  const bool is_integer = is_integer_type(dtype.scalar);
  // NumPy checks that Python's numbers fit an integer type.
  const auto as_numpy_reads_it = [&] {
    return convert(numpy().attr("asarray")(value, numpy_dtype(dtype)));
  };
  if (is_integer && PyLong_Check(value.ptr())) return as_numpy_reads_it();
  Array natural = numbers_from(value);
  if (natural.dtype == dtype) return natural;
  if (natural.layout.count() == 0) {
    return view_array(natural.memory, 0, dense_like(natural.layout, Order::keep, dtype.itemsize()),
                      dtype);
  }
  refuse_loss(natural.dtype.scalar, dtype.scalar, casting);
  if (!is_integer || as_ndarray(value)) return natural;
  // A data frame's floats say "missing" by NaN.
  if (natural.layout.rank() > 0 && family_of(natural.dtype.scalar) == Family::floating) {
    refuse_nan(natural, dtype.scalar);
  }
  refuse_numbers_outside(value, dtype.scalar);
  return converts_itself(value) ? natural : as_numpy_reads_it();
}

Array convert(nb::handle value, DType dtype, Casting casting) {
  const Array values = values_for(value, dtype, casting);
  return values.dtype.scalar == dtype.scalar ? values : cast_on_host(values, dtype);
}

}  // namespace usm::py
