// __dlpack__ and the C exchange table, on arrays and memory objects.
#include "array/arguments.hpp"
#include "copy/copy.hpp"
#include "device/discovery.hpp"
#include "dpctl/memory.hpp"
#include "interop/dlpack.hpp"
#include "interop/dlpack_consumers.hpp"
#include "runtime/handles.hpp"

namespace usm::py {
namespace {

template <class Managed>
nb::object tensor_capsule(Managed* managed) {
  const auto destroy = [](PyObject* capsule) {
    // A consumer renames the capsule when it takes the tensor.
    if (PyCapsule_IsValid(capsule, CapsuleNames<Managed>::fresh) == 0) return;
    const nb::error_scope keep_current_error;
    delete_tensor<Managed>(PyCapsule_GetPointer(capsule, CapsuleNames<Managed>::fresh));
  };
  PyObject* capsule = PyCapsule_New(managed, CapsuleNames<Managed>::fresh, destroy);
  if (capsule == nullptr) delete_tensor<Managed>(managed);
  return checked(capsule);
}

// Makes the consumer's stream, or else the host, wait for the work pending on the memory.
void order_consumer(const Memory& memory, dl::Place place, nb::handle stream) {
  const auto handle = stream.is_none() ? std::nullopt : try_integer(stream, "'stream'");
  const bool takes_handles = api_of(place.type) == USMEM_API_CUDA;
  // On the CPU there is no stream that a consumer passing -1 could have ordered by itself.
  if ((stream.is_none() && place.type != dl::cuda) || (handle == -1 && place.type == dl::cpu)) {
    export_to_host(memory);
  } else if (!stream.is_none() && !handle) {
    export_to_queue(memory, *queue_from(stream));
  } else if (handle == -1) {
    export_unordered(memory);
  } else if (takes_handles && handle.value_or(1) > 0) {
    export_to_queue(memory, *queue_of_cuda_stream(memory.queue->device(), handle.value_or(1)));
  } else {
    fail(USMEM_ERROR_INVALID_VALUE, "'stream' is ", *handle, "; for ", to_string(place),
         takes_handles ? " it must be None or 1 (the legacy default stream), 2 (the per-thread "
                         "one), a handle, or -1 for no ordering"
                       : " it must be None or a queue");
  }
}

// NumPy, PyTorch and JAX all refuse oneAPI's type, and can read what the host can.
dl::Place most_widely_read(dl::Place own, const Memory& memory) {
  return own.type == dl::oneapi && memory.kind() != USMEM_KIND_DEVICE ? dl::Place{} : own;
}

// The arguments of __dlpack__.
struct ExportRequest {
  nb::handle stream = Py_None;
  nb::handle max_version = Py_None;
  nb::handle dl_device = Py_None;
  nb::handle copy = Py_None;
  PyObject* keywords = nullptr;  // their names, in the caller's order
};

ExportRequest export_request_from(PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  constexpr const char* usage =
      "__dlpack__() takes only the keywords stream, max_version, dl_device and copy, not ";
  if (count > 0) fail(USMEM_ERROR_INVALID_TYPE, usage, "arguments by position");
  ExportRequest request{.keywords = keywords};
  for (Py_ssize_t index = 0; keywords != nullptr && index < tuple_size(keywords); ++index) {
    const std::string_view name = text_of(tuple_item(keywords, index));
    nb::handle* argument = name == "stream"        ? &request.stream
                           : name == "max_version" ? &request.max_version
                           : name == "dl_device"   ? &request.dl_device
                           : name == "copy"        ? &request.copy
                                                   : nullptr;
    if (argument == nullptr) fail(USMEM_ERROR_INVALID_TYPE, usage, "'", name, "'");
    *argument = args[index];
  }
  return request;
}

// SYCL's host and shared memory is announced as the CPU's, which a SYCL consumer has no use for.
dl::Place requested_place(nb::handle self, const Array& array, const ExportRequest& request) {
  if (!request.dl_device.is_none()) return place_from(request.dl_device, "'dl_device'");
  const PyArray* wrapper = as_py_array(self);
  if (wrapper != nullptr && wrapper->export_type != 0) return announced_place(self, array);
  const dl::Place own = place_of(array.memory);
  const bool names_queue = !request.stream.is_none() && !PyIndex_Check(request.stream.ptr());
  const bool wants_oneapi =
      own.type == dl::oneapi && (names_queue || is_asked_by_dpnp(request.keywords));
  return wants_oneapi ? own : most_widely_read(own, array.memory);
}

nb::object export_dlpack(nb::handle self, const ExportRequest& request) {
  Array array = array_of_self(self);
  const bool versioned =
      !request.max_version.is_none() && place_from(request.max_version, "'max_version'").type >= 1;
  const std::optional<bool> may_copy = copy_flag_from(request.copy);
  const dl::Place place = requested_place(self, array, request);
  const bool is_there = place_as(array.memory, place.type) == place;
  const bool copied = may_copy == true || !is_there;
  if (!is_there) {
    const Location target = locate(place);
    if (place_of(target) != place) {
      fail(USMEM_ERROR_EXCHANGE, "'dl_device' is (", place.type, ", ", place.id,
           "), but DLPack numbers that kind of memory 0");
    }
    if (may_copy == false) {
      refuse_copy(concat("exporting ", kind_name(array.memory.kind()), " memory of ",
                         array.queue().device().label(), " to ", to_string(place)));
    }
    array = clone(array, default_queue_of(*target.device), target.kind, Order::c);
  } else if (copied) {
    array = clone(array, array.queue(), array.memory.kind());
  }
  refuse_reversed_for_torch(array.layout);
  // Built first, so that a refusal orders nothing and an ordering error frees it.
  nb::object capsule = versioned ? tensor_capsule(export_versioned(array, place, copied))
                                 : tensor_capsule(export_legacy(array, place));
  order_consumer(array.memory, place, request.stream);
  return capsule;
}

// A plain CPython method, because nanobind hides the order of the keywords.
PyObject* call_export_dlpack(PyObject* self, PyObject* const* args, Py_ssize_t count,
                             PyObject* keywords) {
  return guarded<PyObject*>(nullptr, [=] {
    return export_dlpack(self, export_request_from(args, count, keywords)).release().ptr();
  });
}

nb::object announce_as(PyArray& self, nb::handle device_type) {
  const Memory& memory = self.array.memory;
  int32_t type = most_widely_read(place_of(memory), memory).type;
  if (device_type.is_none()) {
    type = type == dl::cuda_managed ? dl::cuda : type == dl::cuda_host ? dl::cpu : type;
  } else {
    const std::string_view name = PyUnicode_Check(device_type.ptr()) ? text_of(device_type) : "";
    type = name == "cpu" ? dl::cpu : name == "cuda" ? dl::cuda : name == "oneapi" ? dl::oneapi : 0;
    if (type == 0) {
      fail(USMEM_ERROR_INVALID_VALUE, "'device_type' must be 'cpu', 'cuda', 'oneapi' or None, not ",
           short_repr(device_type));
    }
    if (!place_as(memory, type)) {
      fail(USMEM_ERROR_EXCHANGE, kind_name(memory.kind()), " memory of ",
           memory.queue->device().label(), " cannot pass for '", name,
           "' memory; copy it there with to_device()");
    }
  }
  nb::object view = to_python(self.array);
  as_py_array(view)->export_type = type;
  return view;
}

// The table names one stream for each device, which for us is its default queue's. Work on any
// other queue is ordered before that one, since the consumer cannot know of it.
dl::VersionedTensor* export_for_table(const Array& array, dl::Place place) {
  if (place.type == dl::cuda) {
    export_to_queue(array.memory, default_queue_of(array.queue().device()));
  } else {
    export_to_host(array.memory);
  }
  return export_versioned(array, place);
}

int table_allocate(dl::Tensor* prototype, dl::VersionedTensor** out, void* context,
                   dl::SetError set_error) {
  try {
    if (prototype == nullptr || out == nullptr) {
      fail(USMEM_ERROR_INVALID_VALUE, "'prototype' and 'out' must not be null");
    }
    *out = nullptr;
    const ForeignArray wanted = read_prototype(*prototype);
    const Location target = locate(wanted.place);
    *out = export_for_table(
        allocate_array(default_queue_of(*target.device), target.kind, wanted.layout, wanted.dtype),
        wanted.place);
    return 0;
  } catch (const std::exception&) {
    const usmem_status status = be::status_of_exception();
    const char* name = status == USMEM_ERROR_OUT_OF_MEMORY   ? "MemoryError"
                       : status == USMEM_ERROR_EXCHANGE      ? "BufferError"
                       : status == USMEM_ERROR_INVALID_VALUE ? "ValueError"
                                                             : "RuntimeError";
    if (set_error != nullptr) set_error(context, name, be::last_error());
    return -1;
  }
}

int table_export(void* object, dl::VersionedTensor** out) {
  return guarded(-1, [=] {
    const nb::handle self(static_cast<PyObject*>(object));
    const Array array = array_of_self(self);
    *out = export_for_table(array, announced_place(self, array));
    return 0;
  });
}

int table_import(dl::VersionedTensor* managed, void** object) {
  return guarded(-1, [=] {
    Owner owner = tensor_owner(*managed);
    const Array* ours = exported_array(*managed);
    Array array = ours ? *ours : view_foreign(read_tensor(*managed), std::move(owner));
    *object = to_python(std::move(array)).release().ptr();
    return 0;
  });
}

// Null is the legacy default stream, and other devices' memory is waited for on the host.
int table_current_stream(int32_t /*device_type*/, int32_t /*device_id*/, void** stream) {
  *stream = nullptr;
  return 0;
}

// There is no describe_object: our strides count bytes, so there is no array of them to lend.
constexpr dl::ExchangeTable exchange_table{dl::version,  nullptr, table_allocate,      table_export,
                                           table_import, nullptr, table_current_stream};

}  // namespace

dl::Place announced_place(nb::handle self, const Array& array) {
  const PyArray* wrapper = as_py_array(self);
  if (wrapper == nullptr || wrapper->export_type == 0) {
    return most_widely_read(place_of(array.memory), array.memory);
  }
  return place_as(array.memory, wrapper->export_type).value();
}

dl::Place place_from(nb::handle pair, const char* what) {
  const bool is_pair =
      (PyTuple_Check(pair.ptr()) || PyList_Check(pair.ptr())) && nb::len(pair) == 2;
  const auto number = [&](int index) {
    nb::object item = is_pair ? nb::object(pair[index]) : nb::none();
    // Some libraries' device types are enumerations that are not integers.
    if (!PyIndex_Check(item.ptr())) item = nb::getattr(item, "value", nb::none());
    const auto value = try_integer(item, what);
    if (!value || *value != static_cast<int32_t>(*value)) {
      fail(USMEM_ERROR_INVALID_TYPE, what, " must be a pair of 32-bit integers, not ",
           short_repr(pair));
    }
    return static_cast<int32_t>(*value);
  };
  return {number(0), number(1)};
}

void bind_dlpack_export() {
  const nb::object table = checked(PyCapsule_New(const_cast<dl::ExchangeTable*>(&exchange_table),
                                                 exchange_table_capsule, nullptr));
  static const std::string doc = signed_doc("Array.__dlpack__");
  static PyMethodDef export_method{
      "__dlpack__", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call_export_dlpack)),
      METH_FASTCALL | METH_KEYWORDS, doc.c_str()};
  for (const nb::handle type : {array_class(), memory_base_class()}) {
    type.attr(exchange_table_attribute) = table;
    type.attr("__dlpack__") =
        checked(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), &export_method));
    add_method(type, "__dlpack_device__", [](nb::handle self) {
      const dl::Place place = announced_place(self, array_of_self(self));
      return nb::make_tuple(place.type, place.id);
    });
  }
  add_method(array_class(), "dlpack_as", announce_as, "device_type"_a = nb::none());
}

}  // namespace usm::py
