// __array_interface__ and __cuda_array_interface__, both ways. They share most of their keys.
#include <memory>

#include "array/arguments.hpp"
#include "array/viewing.hpp"
#include "dpctl/memory.hpp"
#include "exchange/arrow/nulls.hpp"
#include "exchange/dlpack/places.hpp"
#include "memory/import.hpp"
#include "support/definitions.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

PyObject* host_interface_name = nullptr;
PyObject* cuda_interface_name = nullptr;

// Reads one interface. Each fault is a ValueError that names the key.
class ArrayInterface {
 public:
  ArrayInterface(nb::handle object, PyObject* name, nb::object dict)
      : object_(object), name_(name), dict_(std::move(dict)) {
    if (!PyDict_Check(dict_.ptr())) {
      fail(USMEM_ERROR_INVALID_VALUE, title(), " must be a dict, not ", class_name(dict_));
    }
  }

  // None if it is absent.
  nb::object operator[](const char* key) const {
    PyObject* value = PyDict_GetItemString(dict_.ptr(), key);
    return nb::borrow(value ? value : Py_None);
  }

  [[noreturn]] void refuse(const char* key, std::string_view rule) const {
    const bool present = PyDict_GetItemString(dict_.ptr(), key) != nullptr;
    fail(USMEM_ERROR_INVALID_VALUE, "'", key, "' of ", title(), " is ",
         present ? short_repr((*this)[key]) : "missing", "; it must be ", rule);
  }

  int64_t number(const char* key, int64_t least, int64_t most, const char* rule) const {
    const auto value = try_integer((*this)[key], concat("'", key, "'").c_str());
    if (!value || *value < least || *value > most) refuse(key, rule);
    return *value;
  }

  void refuse_mask() const {
    if ((*this)["mask"].is_none()) return;
    throw MissingValues(USMEM_ERROR_INVALID_VALUE,
                        concat("'mask' of ", title(),
                               " must be None, because a view would lose "
                               "it; fill the masked elements first"));
  }

  // Everything but the place and the address.
  ForeignArray elements() const {
    refuse_mask();
    const nb::object typestr = (*this)["typestr"];
    const auto dtype =
        PyUnicode_Check(typestr.ptr()) ? parse_typestr(text_of(typestr)) : std::nullopt;
    if (!dtype) refuse("typestr", "a Boolean or numeric type such as '<f4'");
    Layout layout = dense_layout(dims("shape"), dtype->itemsize());
    if (!(*this)["strides"].is_none()) layout.strides = dims("strides");
    return {.layout = layout, .dtype = *dtype};
  }

  void read_address(ForeignArray& foreign) const {
    const nb::object data = (*this)["data"];
    const bool is_pair = is_sequence(data) && nb::len(data) == 2;
    const auto address = is_pair ? try_integer(data[0], "'data'") : std::nullopt;
    const auto readonly = is_pair ? try_truth(data[1]) : std::nullopt;
    // Numba has given None as the address of an empty array.
    if (!readonly || (address ? *address < 0 : !data[0].is_none())) {
      refuse("data", "a pair of an address and a read-only flag");
    }
    foreign.origin.data = reinterpret_cast<void*>(address.value_or(0));
    foreign.readonly = *readonly;
  }

  // The dict may hold what owns the memory, if the property made a temporary array.
  Owner owner() const { return owner_of(nb::make_tuple(object_, dict_)); }

  static bool is_sequence(nb::handle value) {
    return PyTuple_Check(value.ptr()) || PyList_Check(value.ptr());
  }

 private:
  std::string title() const { return concat("the ", text_of(name_), " of ", class_name(object_)); }

  Dims dims(const char* key) const {
    const nb::object items = (*this)[key];
    if (!is_sequence(items)) refuse(key, "a tuple of integers");
    const std::string quoted = concat("'", key, "'");
    Dims values;
    for (const nb::handle item : items) {
      const auto value = try_integer(item, quoted.c_str());
      if (!value) refuse(key, "a tuple of integers");
      values.push_back(*value);
    }
    return values;
  }

  nb::handle object_;
  nb::handle name_;
  nb::object dict_;
};

std::optional<ArrayInterface> find_interface(nb::handle object, PyObject* name) {
  nb::object dict = optional_attribute(object, name);
  if (!dict.is_valid()) return std::nullopt;
  return ArrayInterface(object, name, std::move(dict));
}

// `data` may be a buffer, or None for the object's own.
Array view_interface_buffer(const ArrayInterface& interface, nb::handle holder,
                            const ForeignArray& foreign) {
  if (PyObject_CheckBuffer(holder.ptr()) == 0) {
    interface.refuse("data", "a pair of an address and a read-only flag, or a buffer");
  }
  const int64_t offset = interface["offset"].is_none()
                             ? 0
                             : interface.number("offset", 0, INT64_MAX, "a number of bytes");
  auto* buffer = new Buffer(holder, PyBUF_SIMPLE);
  Owner owner = owner_of(buffer);
  return view_array(
      view_host(buffer->data(), buffer->size(), (*buffer)->readonly != 0, std::move(owner)), offset,
      foreign.layout, foreign.dtype);
}

nb::dict make_interface(const Array& array, const void* address, const std::string& typestr) {
  nb::dict interface;
  nb::list descr;
  descr.append(nb::make_tuple("", typestr.c_str()));
  interface["version"] = 3;
  interface["shape"] = to_tuple(array.layout.shape);
  interface["typestr"] = typestr.c_str();
  interface["descr"] = descr;
  interface["data"] = nb::make_tuple(reinterpret_cast<uintptr_t>(address), array.memory.readonly);
  interface["strides"] =
      is_c_contiguous(array.layout) ? nb::none() : nb::object(to_tuple(array.layout.strides));
  return interface;
}

// An AttributeError sends NumPy on to __array__.
nb::dict make_host_interface(nb::handle self) {
  const Array array = array_of_self(self);
  if (array.memory.kind() == USMEM_KIND_DEVICE) {
    raise(PyExc_AttributeError,
          "device memory has no __array_interface__; copy it with usmem.asnumpy(x)");
  }
  const auto typestr = typestr_of(array.dtype);
  if (!typestr) {
    raise(PyExc_AttributeError, "__array_interface__ has no 'typestr' for ",
          dtype_text(array.dtype));
  }
  export_to_host(array.memory);
  return make_interface(array, array.address().pointer, *typestr);
}

nb::dict make_cuda_interface(nb::handle self) {
  const Array array = array_of_self(self);
  Queue& queue = array.queue();
  const auto place = find_place(array.memory);
  if (!place || api_of(place->type) != USMEM_API_CUDA) {
    raise(PyExc_AttributeError, "memory on ", queue.device().label(),
          " has no __cuda_array_interface__; move it with usmem.asarray(x, queue='cuda')");
  }
  const auto typestr = typestr_of(array.dtype);
  if (!typestr) {
    raise(PyExc_AttributeError, "__cuda_array_interface__ has no 'typestr' for ",
          dtype_text(array.dtype), "; use DLPack");
  }
  nb::dict interface = make_interface(array, origin_of(array, *place).data, *typestr);
  // The one stream must cover all pending work, and the array's queue lives as long as it does.
  export_to_queue(array.memory, queue);
  const auto stream = reinterpret_cast<uintptr_t>(queue.share_native(USMEM_API_CUDA));
  // A consumer may wait for the stream on the host, which would invalidate its capture.
  interface["stream"] = queue.capture() ? nb::none() : nb::cast(std::max<uintptr_t>(stream, 1));
  return interface;
}

nb::object to_numpy_view(nb::handle self, nb::handle dtype, nb::handle copy_argument) {
  Array bits = array_of_self(self);
  if (bits.memory.kind() == USMEM_KIND_DEVICE) {
    fail(USMEM_ERROR_INVALID_TYPE, "NumPy cannot view device memory on ",
         bits.queue().device().label(), "; copy it with usmem.asnumpy(x)");
  }
  const nb::object type = numpy_dtype(bits.dtype);
  if (buffer_format_of(bits.dtype) == nullptr) {
    bits.dtype = {bits.layout.itemsize == 1 ? Scalar::uint8 : Scalar::uint16};
  }
  const nb::object view = numpy().attr("asarray")(to_python(std::move(bits))).attr("view")(type);
  // NumPy 1 does not take copy=None.
  if (copy_argument.is_none()) return numpy().attr("asarray")(view, dtype);
  return numpy().attr("array")(view, dtype, "copy"_a = copy_argument);
}

}  // namespace

std::optional<Array> view_array_interface(nb::handle object) {
  const auto found = find_interface(object, host_interface_name);
  if (!found) return std::nullopt;
  const ArrayInterface& interface = *found;
  interface.number("version", 3, INT64_MAX, "3 or later");
  ForeignArray foreign = interface.elements();
  const nb::object data = interface["data"];
  if (!ArrayInterface::is_sequence(data)) {
    return view_interface_buffer(interface, data.is_none() ? object : nb::handle(data), foreign);
  }
  interface.read_address(foreign);
  return view_foreign(foreign, interface.owner());
}

std::optional<Array> view_cuda_interface(nb::handle object) {
  const auto found = find_interface(object, cuda_interface_name);
  if (!found) return std::nullopt;
  const ArrayInterface& interface = *found;
  interface.number("version", 0, 3, "from 0 to 3");
  ForeignArray foreign = interface.elements();
  interface.read_address(foreign);
  const int64_t stream = interface["stream"].is_none()
                             ? 1
                             : interface.number("stream", 1, INT64_MAX,
                                                "None, 1 or 2 for a default stream, or a handle");
  const bool has_address = checked_extent(foreign.layout).size() > 0 && foreign.origin.data;
  const Location location = has_address ? locate_pointer(dl::cuda, foreign.origin.data)
                                        : Location{nullptr, USMEM_KIND_DEVICE};
  foreign.place = has_address ? place_of(location) : dl::Place{dl::cuda, 0};
  const Ref<Queue> producer =
      has_address ? queue_of_cuda_stream(*location.device, stream, owner_of(object)) : nullptr;
  return view_foreign(foreign, interface.owner(), producer.get());
}

void refuse_interface_mask(nb::handle object) {
  if (const auto interface = find_interface(object, host_interface_name)) interface->refuse_mask();
}

std::optional<bool> cuda_interface_is_readonly(nb::handle object) {
  const auto interface = find_interface(object, cuda_interface_name);
  if (!interface) return std::nullopt;
  ForeignArray foreign;
  interface->read_address(foreign);
  return foreign.readonly;
}

void bind_array_interfaces() {
  host_interface_name = intern("__array_interface__");
  cuda_interface_name = intern("__cuda_array_interface__");
  for (const nb::handle type : {array_class(), memory_base_class()}) {
    add_property(type, "__array_interface__", make_host_interface);
    add_property(type, "__cuda_array_interface__", make_cuda_interface);
    add_method(type, "__array__", to_numpy_view, "dtype"_a = nb::none(), "copy"_a = nb::none());
  }
}

}  // namespace usm::py
