// Pickling and copying. Every pickle is a call of _unpickle(version, what, fields...):
//   "device"   filter string
//   "context"  filter strings, whether it is the first device's default context
//   "queue"    context, filter string, properties (None for the device's cached queue)
//   "memory"   filter string, nbytes, data, subclass or None, kind
//   "array"    filter string, shape, element type, big-endian, order, data, subclass or None, kind
// An order is "C", "F", or the axes by which to transpose the C-ordered array of that shape.
// Pickles outlive releases: a change to these fields needs a new version, and the old one stays.
#include <algorithm>
#include <bit>
#include <numeric>

#include "array/arguments.hpp"
#include "array/array.hpp"
#include "device/discovery.hpp"
#include "dpctl/byte_operand.hpp"
#include "dpctl/memory.hpp"
#include "memory/import.hpp"
#include "runtime/handle_class.hpp"

namespace usm::py {
namespace {

constexpr int64_t pickle_version = 1;
constexpr bool machine_is_big_endian = std::endian::native == std::endian::big;
PyObject* unpickle_function;

template <class... Fields>
nb::tuple reduced(nb::handle state, const char* what, const Fields&... fields) {
  return nb::make_tuple(nb::handle(unpickle_function),
                        nb::make_tuple(pickle_version, what, fields...), state);
}

// What a subclass has added, or None.
nb::object instance_state(nb::handle self) {
  const nb::object state = optional_attribute(self, "__dict__");
  return state.is_valid() && is_true(state) ? state : nb::none();
}

// _unpickle reports a cast_error as a damaged pickle.
std::string_view loaded_text(nb::handle field) {
  if (!PyUnicode_Check(field.ptr())) throw nb::cast_error();
  return text_of(field);
}

Dims loaded_dims(nb::handle field) {
  Dims dims;
  for (nb::handle number : nb::cast<nb::tuple>(field)) dims.push_back(nb::cast<int64_t>(number));
  return dims;
}

nb::str stored_device(const Device& device) {
  if (device.parent() != nullptr) {
    fail(USMEM_ERROR_INVALID_TYPE, "cannot pickle ", device.label(),
         ", since nothing names it in another process; pickle its parent and split that again");
  }
  return make_str(device.filter_string());
}

Device& loaded_device(nb::handle filter) {
  try {
    return select_device(loaded_text(filter));
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_NO_DEVICE) throw;
  }
  Device& fallback = default_device();
  const std::string message = concat("this was pickled on ", text_of(filter),
                                     ", which is absent here; loading it on ", fallback.label());
  if (PyErr_WarnEx(PyExc_RuntimeWarning, message.c_str(), 1) != 0) nb::raise_python_error();
  return fallback;
}

nb::tuple reduce_context(const PyContext& self) {
  nb::list filters;
  for (const Device* device : self.context->devices()) filters.append(stored_device(*device));
  const bool is_default = self.context.get() == &self.context->devices()[0]->default_context();
  return reduced(nb::none(), "context", nb::tuple(filters), is_default);
}

nb::object load_context(const nb::tuple& filters, bool is_default) {
  if (filters.empty()) throw nb::cast_error();
  if (is_default) return to_python(loaded_device(filters[0]).default_context());
  std::vector<Device*> devices;
  for (nb::handle filter : filters) {
    Device* device = &loaded_device(filter);
    if (std::find(devices.begin(), devices.end(), device) == devices.end()) {
      devices.push_back(device);
    }
  }
  return to_python(*Context::create(devices));
}

nb::tuple reduce_queue(const PyQueue& self) {
  Queue& queue = *self.queue;
  const nb::str filter = stored_device(queue.device());
  if (&queue == &default_queue_of(queue.device())) {
    return reduced(nb::none(), "queue", nb::none(), filter, nb::none());
  }
  return reduced(nb::none(), "queue", to_python(queue.context()), filter, queue.properties());
}

nb::object load_queue(nb::handle context_object, nb::handle filter, nb::handle properties) {
  Device& device = loaded_device(filter);
  if (properties.is_none()) return to_python(default_queue_of(device));
  const auto* wrapper = unwrap<PyContext>(context_object);
  if (wrapper == nullptr) throw nb::cast_error();
  Context& stored = *wrapper->context;
  Context& context = stored.covers(device) ? stored : device.default_context();
  const uint32_t known = USMEM_QUEUE_IN_ORDER | USMEM_QUEUE_PROFILING;
  return to_python(*Queue::create(context, device, nb::cast<uint32_t>(properties) & known));
}

nb::object stored_data(Memory memory, int protocol) {
  if (protocol < 5) return bytes_of(memory);
  if (!memory.is_host_accessible()) {
    Memory staged = allocate(default_queue_of(host_device()), USMEM_KIND_HOST, memory.nbytes);
    copy_bytes(staged, memory, memory.nbytes);
    memory = std::move(staged);
  }
  return checked(new_pickle_buffer(host_bytes(std::move(memory)).ptr()));
}

// As NumPy does, the built-in CPU keeps a writable buffer in place of a copy. A small one that
// came in band is cheap to copy, and so gets the usual alignment.
std::optional<Memory> kept_in_place(const ByteOperand& operand, nb::handle data, Queue& queue,
                                    usmem_kind kind) {
  constexpr size_t small = size_t{64} << 10;
  if (!queue.device().traits().runs_on_host || operand.size() == 0 || operand.bytes().memory ||
      PyBytes_Check(data.ptr()) || (PyByteArray_Check(data.ptr()) && operand.size() < small)) {
    return std::nullopt;
  }
  const Memory view = operand.retained();
  void* pointer = view.pointer();
  if (view.readonly || reinterpret_cast<uintptr_t>(pointer) % 16 != 0) return std::nullopt;
  if (find_allocation(pointer)) {
    return view.queue.get() == &queue && view.kind() == kind ? std::optional(view) : std::nullopt;
  }
  return view_address(queue, {pointer, 0, pointer, kind}, view.nbytes, false,
                      Owner(view.allocation));
}

Memory loaded_memory(nb::handle filter, int64_t nbytes, nb::handle data, nb::handle kind_text) {
  const usmem_kind kind = parse_kind(loaded_text(kind_text));
  if (PyObject_CheckBuffer(data.ptr()) == 0 && as_memory(data) == nullptr) throw nb::cast_error();
  const ByteOperand operand(data, "the pickled data", Access::read);
  if (std::cmp_not_equal(operand.size(), nbytes)) {
    fail(USMEM_ERROR_INVALID_VALUE, "this pickle should hold ", nbytes, " bytes but has ",
         operand.size(), "; it is truncated, or was given the wrong out-of-band buffers");
  }
  Queue& queue = default_queue_of(loaded_device(filter));
  if (auto kept = kept_in_place(operand, data, queue, kind)) return std::move(*kept);
  Memory memory = allocate(queue, kind, operand.size());
  copy_bytes(memory, operand.bytes(), operand.size());
  return memory;
}

// Data on a sub-device loads on its root.
nb::str device_of_data(const Memory& memory) {
  return stored_device(memory.queue->device().root());
}

nb::handle stored_class(nb::handle object, nb::handle usual) {
  return object.type().is(usual) ? nb::handle(Py_None) : object.type();
}

PyTypeObject* loaded_class(nb::handle stored, nb::handle usual) {
  auto* base = reinterpret_cast<PyTypeObject*>(usual.ptr());
  auto* type = stored.is_none() ? base : reinterpret_cast<PyTypeObject*>(stored.ptr());
  if (!PyType_Check(reinterpret_cast<PyObject*>(type)) || !PyType_IsSubtype(type, base)) {
    fail(USMEM_ERROR_INVALID_VALUE, "this pickle's class, ", short_repr(stored),
         ", is not a subclass of ", name_of_class(base));
  }
  return type;
}

// Gives a copy the attributes of its original. `memo` is null for a shallow copy.
nb::object with_state_of(nb::handle original, nb::object result, nb::handle memo) {
  nb::object state = instance_state(original);
  if (state.is_none()) return result;
  if (memo.is_valid()) {
    memo[checked(PyLong_FromVoidPtr(original.ptr()))] = result;
    state = nb::module_::import_("copy").attr("deepcopy")(state, memo);
  }
  result.attr("__dict__").attr("update")(state);
  return result;
}

nb::tuple reduce_memory(PyMemory& self, int protocol) {
  const Memory& memory = self.memory;
  return reduced(instance_state(&self.ob_base), "memory", device_of_data(memory), memory.nbytes,
                 stored_data(memory, protocol),
                 stored_class(&self.ob_base, memory_class(memory.kind())),
                 kind_name(memory.kind()));
}

nb::object load_memory(const nb::tuple& fields) {
  Memory memory = loaded_memory(fields[0], nb::cast<int64_t>(fields[1]), fields[2], fields[4]);
  PyTypeObject* type = loaded_class(fields[3], memory_class(memory.kind()));
  return memory_instance(type, std::move(memory));
}

// Unlike a pickle, a copy stays on its queue.
nb::object copy_memory(PyMemory& self, nb::handle memo) {
  Memory memory = allocate(*self.memory.queue, self.memory.kind(), self.memory.nbytes);
  copy_bytes(memory, self.memory, memory.nbytes);
  return with_state_of(&self.ob_base, memory_instance(Py_TYPE(&self.ob_base), std::move(memory)),
                       memo);
}

// Unlike clone(), it keeps the byte order.
Array dense_copy(const Array& array, Queue& queue, usmem_kind kind, Order order) {
  Array result = allocate_array(queue, kind, dense_like(array.layout, order), array.dtype);
  copy(result, array);
  return result;
}

// How an array's own bytes can be stored as they lie. No order means that they cannot.
struct StoredLayout {
  Dims shape;
  nb::object order;
};

StoredLayout stored_layout(const Layout& layout) {
  if (is_c_contiguous(layout)) return {layout.shape, make_str("C")};
  if (is_f_contiguous(layout)) return {layout.shape, make_str("F")};
  Dims slowest_first = layout.shape;
  std::iota(slowest_first.begin(), slowest_first.end(), 0);
  std::sort(slowest_first.begin(), slowest_first.end(),
            [&](int64_t a, int64_t b) { return layout.strides[a] > layout.strides[b]; });
  const Layout as_stored = permuted(layout, slowest_first);
  if (!is_c_contiguous(as_stored)) return {layout.shape, {}};
  Dims back = slowest_first;
  for (size_t axis = 0; axis < back.size(); ++axis) {
    back[slowest_first[axis]] = static_cast<int64_t>(axis);
  }
  return {as_stored.shape, to_tuple(back)};
}

nb::tuple reduce_array(PyArray& self, int protocol) {
  const Array& array = self.array;
  const StoredLayout stored = stored_layout(array.layout);
  const Memory bytes =
      stored.order.is_valid()
          ? spanned_bytes(array)
          : dense_copy(array, default_queue_of(host_device()), USMEM_KIND_HOST, Order::c).memory;
  return reduced(instance_state(&self.ob_base), "array", device_of_data(array.memory),
                 to_tuple(stored.shape), make_str(scalar_name(array.dtype.scalar)),
                 array.dtype.swapped != machine_is_big_endian,
                 stored.order.is_valid() ? stored.order : nb::object(make_str("C")),
                 stored_data(bytes, protocol), stored_class(&self.ob_base, array_class()),
                 kind_name(array.memory.kind()));
}

nb::object load_array(const nb::tuple& fields) {
  const Dims shape = loaded_dims(fields[1]);
  const auto scalar = scalar_from_name(loaded_text(fields[2]));
  const bool is_permuted = nb::isinstance<nb::tuple>(fields[4]);
  const std::string_view order = is_permuted ? "C" : loaded_text(fields[4]);
  if (!scalar || (order != "C" && order != "F")) {
    fail(USMEM_ERROR_INVALID_VALUE, "this pickle's element type, ", short_repr(fields[2]),
         ", or its order, '", order, "', is not one that this usmem knows");
  }
  DType dtype{*scalar};
  dtype.swapped = dtype.itemsize() > 1 && is_true(fields[3]) != machine_is_big_endian;
  Layout layout = dense_layout(shape, dtype.itemsize(), static_cast<Order>(order[0]));
  if (is_permuted) layout = permuted(layout, loaded_dims(fields[4]));
  Memory memory = loaded_memory(fields[0], layout.nbytes(), fields[5], fields[7]);
  return make_array(loaded_class(fields[6], array_class()),
                    view_array(std::move(memory), 0, layout, dtype));
}

nb::object copy_array(PyArray& self, nb::handle memo) {
  Array result = dense_copy(self.array, self.array.queue(), self.array.memory.kind(), Order::keep);
  return with_state_of(&self.ob_base, make_array(Py_TYPE(&self.ob_base), std::move(result)), memo);
}

nb::object load_version_1(std::string_view what, const nb::tuple& fields) {
  const size_t count = fields.size();
  if (what == "memory" && count == 5) return load_memory(fields);
  if (what == "array" && count == 8) return load_array(fields);
  if (what == "device" && count == 1) return to_python(loaded_device(fields[0]));
  if (what == "queue" && count == 3) return load_queue(fields[0], fields[1], fields[2]);
  if (what == "context" && count == 2) {
    return load_context(nb::cast<nb::tuple>(fields[0]), is_true(fields[1]));
  }
  throw nb::cast_error();
}

PyObject* unpickle(PyObject*, PyObject* args) {
  return guarded<PyObject*>(nullptr, [args] {
    const auto all = nb::borrow<nb::tuple>(args);
    const int64_t version = all.size() < 2 ? 0 : try_integer(all[0], "the version").value_or(0);
    if (version > pickle_version) {
      fail(USMEM_ERROR_INVALID_VALUE, "this pickle has format version ", version,
           ", and usmem " USMEM_VERSION_TEXT " reads up to version ", pickle_version,
           "; upgrade usmem to load it");
    }
    try {
      if (version < 1) throw nb::cast_error();
      const nb::tuple fields(checked(PyTuple_GetSlice(args, 2, PY_SSIZE_T_MAX)));
      return load_version_1(loaded_text(all[1]), fields).release().ptr();
    } catch (const nb::cast_error&) {
      fail(USMEM_ERROR_INVALID_VALUE, "this pickle is damaged: its fields are not usmem's");
    }
  });
}

}  // namespace

void bind_pickling(nb::module_& module) {
  // A plain CPython function, because pickle can store one of those by name.
  static PyMethodDef functions[] = {{"_unpickle", unpickle, METH_VARARGS, nullptr}, {}};
  if (PyModule_AddFunctions(module.ptr(), functions) != 0) nb::raise_python_error();
  unpickle_function = nb::getattr(module, "_unpickle").release().ptr();
  // The other functions must be told to, or they could not be sent to a worker process.
  const nb::object ours = module.attr("asarray");
  nb::module_::import_("copyreg").attr("pickle")(
      ours.type(), nb::cpp_function([](nb::handle function) -> nb::object {
        return function.attr("__qualname__");
      }));

  bound_class<PyDevice>().def("__reduce__", [](const PyDevice& self) {
    return reduced(nb::none(), "device", stored_device(*self.device));
  });
  bound_class<PyContext>().def("__reduce__", reduce_context);
  bound_class<PyQueue>().def("__reduce__", reduce_queue);

  const nb::handle memory = memory_base_class();
  add_method(memory, "__reduce_ex__", reduce_memory, "protocol"_a);
  add_method(memory, "__copy__", [](PyMemory& self) { return copy_memory(self, {}); });
  add_method(memory, "__deepcopy__", copy_memory, "memo"_a);

  const nb::handle array = array_class();
  add_method(array, "__reduce_ex__", reduce_array, "protocol"_a);
  add_method(array, "__copy__", [](PyArray& self) { return copy_array(self, {}); });
  add_method(array, "__deepcopy__", copy_array, "memo"_a);
}

}  // namespace usm::py
