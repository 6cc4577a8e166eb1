// Other libraries' devices, contexts, queues and events: capsules and CUDA streams.
#include "device/discovery.hpp"
#include "runtime/handle_class.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

std::vector<Adopter> adopters;

struct HandleCapsuleNames {
  const char* sycl;
  const char* sycl_used;
  const char* own;
  const char* own_used;
};

HandleCapsuleNames capsule_names(int32_t type) {
  if (type == USMEM_BE_CONTEXT) {
    return {"SyclContextRef", "used_SyclContextRef", "usmem.Context", "used_usmem.Context"};
  }
  if (type == USMEM_BE_QUEUE) {
    return {"SyclQueueRef", "used_SyclQueueRef", "usmem.Queue", "used_usmem.Queue"};
  }
  return {"SyclEventRef", "used_SyclEventRef", "usmem.Event", "used_usmem.Event"};
}

// A capsule of ours keeps the Python object in its context, under whichever name it has by then.
void destroy_handle_capsule(PyObject* capsule) {
  Py_XDECREF(static_cast<PyObject*>(PyCapsule_GetContext(capsule)));
}

// Consumes the capsule that `object` is or gives, if that holds this type of handle. `ours` takes
// the Python object in a capsule that we made, and `foreign` the sycl:: object in any other.
template <class Wrapper, class Ours, class Foreign>
auto consume_capsule(nb::handle object, int32_t type, Ours ours, Foreign foreign)
    -> decltype(foreign(nullptr)) {
  nb::object held = nb::borrow(object);
  if (!PyCapsule_CheckExact(object.ptr())) {
    static PyObject* const get_capsule = intern("_get_capsule");
    const nb::object method = optional_attribute(object, get_capsule);
    if (!method.is_valid()) return {};
    held = method();
    if (!PyCapsule_CheckExact(held.ptr())) return {};
  }
  PyObject* capsule = held.ptr();
  const HandleCapsuleNames names = capsule_names(type);
  if (PyCapsule_IsValid(capsule, names.sycl_used) || PyCapsule_IsValid(capsule, names.own_used)) {
    fail(USMEM_ERROR_INVALID_TYPE, "the capsule '", PyCapsule_GetName(capsule),
         "' was already used, and each can be used only once; call _get_capsule() for another");
  }
  const bool is_sycl = PyCapsule_IsValid(capsule, names.sycl) != 0;
  const bool is_ours = PyCapsule_GetDestructor(capsule) == destroy_handle_capsule;
  if (!is_sycl && !(is_ours && PyCapsule_IsValid(capsule, names.own))) return {};

  decltype(foreign(nullptr)) result;
  if (is_ours) {
    result = ours(*unwrap<Wrapper>(static_cast<PyObject*>(PyCapsule_GetContext(capsule))));
  } else {
    result = foreign(PyCapsule_GetPointer(capsule, names.sycl));
  }
  PyCapsule_SetName(capsule, is_sycl ? names.sycl_used : names.own_used);
  return result;
}

// Views of another library's arrays come and go, and name the same queue each time. Keeping the
// latest spares building it anew. One of a private context would keep that context's pools too.
Ref<Queue> adopt_sycl_queue(void* native) {
  static std::atomic<Queue*> latest{nullptr};
  Ref<Queue> queue = Queue::adopt(USMEM_API_SYCL, native);
  if (queue.get() != latest.load() &&
      &queue->context() == &queue->device().root().default_context()) {
    queue->retain();
    if (Queue* earlier = latest.exchange(queue.get())) earlier->release();
  }
  return queue;
}

bool is_instance_from(nb::handle object, const char* module_name, const char* name) {
  const nb::object module = imported_module(module_name);
  const nb::object type = module.is_valid() ? optional_attribute(module, name) : nb::object();
  return type.is_valid() && PyType_Check(type.ptr()) && nb::isinstance(object, type);
}

std::optional<int64_t> cuda_stream_handle(nb::handle object) {
  if (nb::object answer = optional_attribute(object, "__cuda_stream__"); answer.is_valid()) {
    // The protocol's first draft had an attribute where there is now a method.
    if (PyCallable_Check(answer.ptr())) answer = answer();
    if (!is_list_or_tuple(answer) || nb::len(answer) != 2 ||
        try_integer(answer[0], "the version") != 0) {
      fail(USMEM_ERROR_INVALID_TYPE, "__cuda_stream__ of ", class_name(object),
           " must give (0, stream handle), not ", short_repr(answer));
    }
    return integer_from(answer[1], "the stream handle from __cuda_stream__");
  }
  // Releases of PyTorch and CuPy from before the protocol.
  if (is_instance_from(object, "torch.cuda", "Stream")) {
    return integer_from(object.attr("cuda_stream"), "cuda_stream");
  }
  if (is_instance_from(object, "cupy.cuda.stream", "_BaseStream")) {
    return integer_from(object.attr("ptr"), "ptr");
  }
  return std::nullopt;
}

// The default streams' handles name no device, but PyTorch's and CuPy's objects do.
Device* cuda_stream_device(nb::handle object) {
  for (const char* name : {"device_index", "device_id"}) {
    const nb::object value = optional_attribute(object, name);
    const int64_t ordinal = value.is_valid() ? try_integer(value, name).value_or(-1) : -1;
    if (ordinal >= 0) return &usm::adopt_device(USMEM_API_CUDA, reinterpret_cast<void*>(ordinal));
  }
  return nullptr;
}

Ref<Queue> adopt_cuda_stream(nb::handle object) {
  const auto handle = cuda_stream_handle(object);
  if (!handle) return nullptr;
  constexpr int64_t legacy_default_stream = 1;
  void* stream = reinterpret_cast<void*>(*handle == 0 ? legacy_default_stream : *handle);
  Device* device = cuda_stream_device(object);
  return Queue::adopt(USMEM_API_CUDA, stream, device, owner_of(object));
}

Device& device_of_torch(nb::handle device) {
  const nb::object type = device.attr("type");
  const std::string_view name = text_of(type);
  if (name == "cpu") return host_device();
  if (name != "cuda" && name != "xpu") {
    fail(USMEM_ERROR_NO_DEVICE, "usmem has no device for ", short_repr(device),
         "; it knows PyTorch's 'cpu', 'cuda' and 'xpu'");
  }
  nb::object index = device.attr("index");
  if (index.is_none()) {
    // Asking for the current device would start PyTorch's runtime, which then begins at the first.
    const nb::object runtime = imported_module("torch").attr(type);
    index =
        is_true(runtime.attr("is_initialized")()) ? runtime.attr("current_device")() : nb::int_(0);
  }
  return select_device(
      concat(name == "cuda" ? "cuda" : "level_zero", ":gpu:", integer_from(index, "'index'")));
}

template <class Result>
Result ask_adopters(Result (*Adopter::*member)(nb::handle), nb::handle object) {
  for (const Adopter& adopter : adopters) {
    if (adopter.*member == nullptr) continue;
    if (Result result = (adopter.*member)(object)) return result;
  }
  return {};
}

}  // namespace

void add_adopter(const Adopter& adopter) { adopters.push_back(adopter); }

nb::object make_capsule(nb::handle self, int32_t type, void* sycl_object) {
  const HandleCapsuleNames names = capsule_names(type);
  nb::object capsule =
      checked(sycl_object ? PyCapsule_New(sycl_object, names.sycl, destroy_handle_capsule)
                          : PyCapsule_New(self.ptr(), names.own, destroy_handle_capsule));
  PyCapsule_SetContext(capsule.ptr(), self.inc_ref().ptr());
  return capsule;
}

Device* adopt_device(nb::handle object) {
  if (const auto* ours = unwrap<PyDevice>(object)) return ours->device;
  if (is_instance_from(object, "dpctl", "SyclDevice")) {
    const int64_t address = integer_from(object.attr("addressof_ref")(), "addressof_ref()");
    return &usm::adopt_device(USMEM_API_SYCL, reinterpret_cast<void*>(address));
  }
  if (is_instance_from(object, "torch", "device")) return &device_of_torch(object);
  return ask_adopters(&Adopter::device, object);
}

Ref<Queue> adopt_queue(nb::handle object) {
  if (const auto* ours = unwrap<PyQueue>(object)) return ours->queue;
  if (Ref<Queue> queue = consume_capsule<PyQueue>(
          object, USMEM_BE_QUEUE, [](const PyQueue& ours) { return ours.queue; },
          adopt_sycl_queue)) {
    return queue;
  }
  if (Ref<Queue> queue = adopt_cuda_stream(object)) return queue;
  return ask_adopters(&Adopter::queue, object);
}

Ref<Context> adopt_context(nb::handle object) {
  if (const auto* ours = unwrap<PyContext>(object)) return ours->context;
  if (Ref<Context> context = consume_capsule<PyContext>(
          object, USMEM_BE_CONTEXT, [](const PyContext& ours) { return ours.context; },
          [](void* native) { return Context::adopt(USMEM_API_SYCL, native); })) {
    return context;
  }
  return ask_adopters(&Adopter::context, object);
}

std::optional<Event> adopt_event(nb::handle object) {
  if (const auto* ours = unwrap<PyEvent>(object)) return ours->event;
  if (auto event = consume_capsule<PyEvent>(
          object, USMEM_BE_EVENT, [](const PyEvent& ours) { return ours.event; },
          [](void* native) { return std::optional(Event::adopt(USMEM_API_SYCL, native)); })) {
    return event;
  }
  return ask_adopters(&Adopter::event, object);
}

}  // namespace usm::py
