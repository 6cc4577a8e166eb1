#include "interop/graph_capture.hpp"

#include <atomic>

#include "array/arguments.hpp"
#include "array/ndarray.hpp"
#include "exchange/dlpack/places.hpp"
#include "interop/torch_tensor.hpp"
#include "memory/import.hpp"
#include "memory/pool/borrowing.hpp"
#include "order/capture.hpp"
#include "support/attached.hpp"

namespace usm::py {
namespace {

struct {
  PyObject* torch_cuda;
  PyObject* cupy_cuda;
  PyObject* initialized;
  PyObject* get_current_stream;
  PyObject* ptr;
  PyObject* cupy;
  PyObject* ndarray;
} capture_names;

// Each takes a device's ordinal. They are found once, and never released.
std::atomic<PyObject*> torch_stream_getter{nullptr};
std::atomic<PyObject*> cupy_stream_getter{nullptr};

// Every small copy on a default queue comes here, and imported_module() would cost it twice as
// much.
nb::object attribute_of_loaded(PyObject* module_name, PyObject* name) {
  const nb::handle module = PyDict_GetItem(PyImport_GetModuleDict(), module_name);
  return module.is_valid() ? optional_attribute(module, name) : nb::object();
}

nb::object ordinal_of(const Device& device) {
  return nb::int_(reinterpret_cast<intptr_t>(
      device.backend().native(USMEM_BE_DEVICE, device.handle(), USMEM_API_CUDA)));
}

// `keeper` keeps the stream alive, or is invalid.
Ref<Queue> queue_if_capturing(Queue& default_queue, nb::handle handle, nb::handle keeper) {
  void* stream = PyLong_AsVoidPtr(handle.ptr());
  if (PyErr_Occurred()) nb::raise_python_error();
  if (stream == nullptr || default_queue.capture_of_native(stream) == 0) return nullptr;
  return Queue::adopt(USMEM_API_CUDA, stream, &default_queue.device(),
                      keeper.is_valid() ? owner_of(keeper) : Owner());
}

Ref<Queue> torch_capture(Queue& default_queue) {
  if (torch_stream_getter.load() == nullptr) {
    // Asking sooner would start PyTorch's CUDA runtime.
    const nb::object started =
        attribute_of_loaded(capture_names.torch_cuda, capture_names.initialized);
    if (started.ptr() != Py_True) return nullptr;
    nb::object getter = imported_module("torch").attr("_C").attr("_cuda_getCurrentRawStream");
    torch_stream_getter = getter.release().ptr();
  }
  const nb::handle getter = torch_stream_getter.load();
  return queue_if_capturing(default_queue, getter(ordinal_of(default_queue.device())), {});
}

Ref<Queue> cupy_capture(Queue& default_queue) {
  if (cupy_stream_getter.load() == nullptr) {
    nb::object getter =
        attribute_of_loaded(capture_names.cupy_cuda, capture_names.get_current_stream);
    if (!getter.is_valid()) return nullptr;
    cupy_stream_getter = getter.release().ptr();
  }
  const nb::handle getter = cupy_stream_getter.load();
  const nb::object stream = getter(ordinal_of(default_queue.device()));
  return queue_if_capturing(default_queue,
                            checked(PyObject_GetAttr(stream.ptr(), capture_names.ptr)), stream);
}

Ref<Queue> capture_of_this_thread(Queue& default_queue) {
  Ref<Queue> queue;
  with_interpreter([&] {
    queue = torch_capture(default_queue);
    if (!queue) queue = cupy_capture(default_queue);
  });
  return queue;
}

// Holding a tensor of the graph's own pool would keep the rest of the graph from reusing it, and
// torch.compile refuses a graph whose pool has live tensors that it does not know of.
bool torch_graph_owns(Resource& resource, Queue& queue, uint64_t capture) {
  const auto* allocation = dynamic_cast<const Allocation*>(&resource);
  if (allocation == nullptr || allocation->kind() != USMEM_KIND_DEVICE) return false;
  const bool is_from_slab =
      !is_borrowing(queue.backend()) && find_allocation(allocation->address().pointer);
  if (is_from_slab) return false;
  bool owns = false;
  with_interpreter([&] {
    const Ref<Queue> theirs = torch_capture(default_queue_of(queue.device()));
    if (!theirs || theirs->capture() != capture) return;
    owns = is_true(
        nb::module_::import_("usmem._torch_graphs")
            .attr("is_in_graph_pool")(reinterpret_cast<uintptr_t>(allocation->address().pointer),
                                      ordinal_of(queue.device()), capture));
  });
  return owns;
}

}  // namespace

FollowsCapture::FollowsCapture(bool follows) : scope_(follows ? capture_of_this_thread : nullptr) {}

void fix_if_captured(nb::handle object, Array& values, const Array& dst, Queue* asked) {
  PyObject* given = object.ptr();
  const bool is_literal = values.queue().device().traits().runs_on_host && !as_ndarray(object) &&
                          (PyLong_Check(given) || PyFloat_Check(given) || PyComplex_Check(given) ||
                           PyList_Check(given) || PyTuple_Check(given) || is_numpy_scalar(object));
  const Ref<Queue> queue = is_literal ? capturing_queue_for(dst.memory, asked) : nullptr;
  if (queue) values = constant_for_capture(values, *queue);
}

Ref<Queue> capturing_queue_of_producer(nb::handle object, dl::Place place) {
  const bool is_tensor = is_torch_tensor(object);
  if (!is_tensor) {
    const nb::object type = attribute_of_loaded(capture_names.cupy, capture_names.ndarray);
    if (!type.is_valid() || !nb::isinstance(object, type)) return nullptr;
  }
  Queue& default_queue = default_queue_of(*locate(place).device);
  return is_tensor ? torch_capture(default_queue) : cupy_capture(default_queue);
}

void bind_graph_capture() {
  capture_names = {intern("torch.cuda"),   intern("cupy.cuda"),
                   intern("_initialized"), intern("get_current_stream"),
                   intern("ptr"),          intern("cupy"),
                   intern("ndarray")};
  set_graph_owns_hook(torch_graph_owns);
}

}  // namespace usm::py
