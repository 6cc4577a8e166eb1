// FileArray, and the open file that gives them.
#include <algorithm>
#include <numeric>

#include "array/arguments.hpp"
#include "array/index.hpp"
#include "array/row_keys.hpp"
#include "array/sources.hpp"
#include "array/viewing.hpp"
#include "support/definitions.hpp"

namespace usm::py {
namespace {

struct PyFileArray {
  Array region;
  nb::object prepare;  // or invalid
  nb::object origin;   // the file's
};

struct PyOpenFile {
  Ref<FileAllocation> file;
  nb::object origin;  // unpickles as this file; None if nothing can
};

PyTypeObject* file_array_type = nullptr;

// A path need not be UTF-8.
nb::object path_to_python(const FileAllocation& file) {
  return checked(PyUnicode_DecodeFSDefaultAndSize(file.path().data(), std::ssize(file.path())));
}

void open_from_descriptor(PyOpenFile* self, int descriptor, nb::handle path, nb::handle origin) {
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(path.ptr(), &encoded) == 0) nb::raise_python_error();
  const auto bytes = nb::steal<nb::bytes>(encoded);
  auto opened = make_ref<OpenFile>(descriptor, bytes.c_str(), OpenFile::Hold::duplicate);
  new (self) PyOpenFile{make_ref<FileAllocation>(std::move(opened)), nb::borrow(origin)};
}

PyFileArray region_of_file(const PyOpenFile& self, nb::handle offset, nb::handle shape,
                           nb::handle type, nb::handle strides, nb::handle prepare) {
  const DType dtype = dtype_from(type);
  Layout layout = dense_layout(dims_from(shape, "'shape'"), dtype.itemsize());
  if (!strides.is_none()) layout.strides = dims_from(strides, "'strides'");
  return {file_region(*self.file, integer_from(offset, "'offset'"), std::move(layout), dtype),
          prepare.is_none() ? nb::object() : nb::borrow(prepare), self.origin};
}

PyFileArray with_axes(const PyFileArray& self, const Dims& axes) {
  const Array& region = self.region;
  return {{region.memory, region.offset, permuted(region.layout, axes), region.dtype},
          self.prepare,
          self.origin};
}

PyFileArray with_axes_reversed(const PyFileArray& self) {
  Dims axes(self.region.layout.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::reverse(axes.begin(), axes.end());
  return with_axes(self, axes);
}

PyFileArray transpose_file_array(const PyFileArray& self, const nb::args& spread, nb::handle axes) {
  if (!axes.is_none() && !spread.empty()) {
    fail(USMEM_ERROR_INVALID_TYPE, "transpose() got 'axes' both by position and by name");
  }
  if (!spread.empty()) axes = spread.size() == 1 ? nb::handle(spread[0]) : nb::handle(spread);
  return axes.is_none() ? with_axes_reversed(self) : with_axes(self, dims_from(axes, "'axes'"));
}

PyFileArray index_file_array(const PyFileArray& self, nb::handle key) {
  if (try_choose_rows(self.region, key.ptr())) {
    raise(PyExc_IndexError,
          "indexing a FileArray reads nothing, so it takes only integers, slices, "
          "None and ...; read chosen rows with usmem.take(x, indices)");
  }
  return {basic_index(self.region, key.ptr()), self.prepare, self.origin};
}

int64_t length_of_file_array(const PyFileArray& self) {
  if (self.region.layout.rank() == 0) fail(USMEM_ERROR_INVALID_TYPE, "a 0-d array has no len()");
  return self.region.layout.shape[0];
}

nb::object read_for_numpy(nb::pointer_and_handle<PyFileArray> self, nb::handle type,
                          nb::handle copy) {
  if (copy_flag_from(copy) == false) refuse_copy("reading a FileArray");
  const nb::object values = to_numpy(try_source(self.h).value());
  return type.is_none() ? values : values.attr("astype")(type, "copy"_a = false);
}

nb::tuple reduce_file_array(const PyFileArray& self) {
  const Array& region = self.region;
  file_of(region.memory).opened();
  if (self.origin.is_none()) {
    fail(USMEM_ERROR_INVALID_TYPE, "cannot pickle an array in a compressed member, which is read ",
         "through a temporary file; pickle the mapping that open_file gave");
  }
  return nb::make_tuple(nb::module_::import_("usmem._files.origin").attr("array_in"),
                        nb::make_tuple(self.origin, region.offset, to_tuple(region.layout.shape),
                                       numpy_dtype(region.dtype), to_tuple(region.layout.strides)));
}

void close_file_of(const PyFileArray& self) { file_of(self.region.memory).close(); }

nb::str describe_file_array(const PyFileArray& self) {
  const Array& region = self.region;
  FileAllocation& file = file_of(region.memory);
  return make_str(concat("<usmem.FileArray of shape ", to_string(region.layout.shape), ", ",
                         dtype_text(region.dtype), ", in ", file.is_closed() ? "closed file " : "",
                         text_of(nb::repr(path_to_python(file))), ">"));
}

int traverse_file_array(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<PyFileArray>(self)->prepare.ptr());
  return 0;
}

void bind_file_array_class(nb::module_& module) {
  static const PyType_Slot slots[]{{Py_tp_traverse, reinterpret_cast<void*>(traverse_file_array)},
                                   {}};
  Class<PyFileArray> type(module, "FileArray", nb::is_final(), nb::is_weak_referenceable(),
                          nb::type_slots(slots));
  type.attr("__module__") = "usmem";
  file_array_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  using Self = const PyFileArray&;
  type.def_prop_ro("shape", [](Self self) { return to_tuple(self.region.layout.shape); })
      .def_prop_ro("dtype", [](Self self) { return numpy_dtype(self.region.dtype); })
      .def_prop_ro("ndim", [](Self self) { return self.region.layout.rank(); })
      .def_prop_ro("size", [](Self self) { return self.region.layout.count(); })
      .def_prop_ro("itemsize", [](Self self) { return self.region.layout.itemsize; })
      .def_prop_ro("nbytes", [](Self self) { return self.region.layout.nbytes(); })
      .def_prop_ro("byte_strides", [](Self self) { return to_tuple(self.region.layout.strides); })
      .def_prop_ro("T", with_axes_reversed)
      .def("transpose", transpose_file_array, "spread"_a, "axes"_a = nb::none())
      .def("__getitem__", index_file_array, "key"_a.none())
      .def("__len__", length_of_file_array)
      .def("__array__", read_for_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__copy__", [](nb::handle self) { return self; })
      .def("__reduce__", reduce_file_array)
      .def("close", close_file_of)
      .def("__enter__", [](nb::handle self) { return self; })
      .def("__exit__", [](Self self, const nb::args&) { close_file_of(self); })
      .def("__repr__", describe_file_array);
}

}  // namespace

const Array* as_file_array(nb::handle object) {
  if (Py_TYPE(object.ptr()) != file_array_type || !nb::inst_ready(object)) return nullptr;
  return &nb::inst_ptr<PyFileArray>(object)->region;
}

std::optional<Array> try_source(nb::handle object) {
  const Array* region = as_file_array(object);
  if (region == nullptr) return try_view(object);
  if (const nb::handle prepare = nb::inst_ptr<PyFileArray>(object)->prepare; prepare.is_valid()) {
    file_of(region->memory).opened();
    prepare();
  }
  check_file_source(*region);
  return *region;
}

void bind_file_array(nb::module_& module) {
  bind_file_array_class(module);
  nb::class_<PyOpenFile>(module, "OpenFile", "Holds a duplicate of a descriptor.", nb::is_final())
      .def("__init__", open_from_descriptor, "descriptor"_a, "path"_a, "origin"_a = nb::none())
      // The offset is that of element zero, and strides count bytes. `prepare` is called before
      // each read of the region, or of a view of it.
      .def("array", region_of_file, "offset"_a, "shape"_a, "dtype"_a, "strides"_a = nb::none(),
           "prepare"_a = nb::none())
      .def("close", [](const PyOpenFile& self) { self.file->close(); })
      .def_prop_ro("closed", [](const PyOpenFile& self) { return self.file->is_closed(); })
      .def_prop_ro("path", [](const PyOpenFile& self) { return path_to_python(*self.file); });
}

}  // namespace usm::py
