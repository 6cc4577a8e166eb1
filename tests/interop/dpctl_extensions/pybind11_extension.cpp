// An extension in pybind11 that knows only dpctl's interface. It has no kernels of its own, so any
// C++ compiler builds it.
#include <pybind11/pybind11.h>

#include <atomic>
#include <future>
#include <memory>
#include <sycl/sycl.hpp>

#include "dpctl4pybind11.hpp"
#include "syclinterface/dpctl_sycl_type_casters.hpp"

namespace {

using dpctl::memory::usm_memory;
using Bundle = sycl::kernel_bundle<sycl::bundle_state::executable>;

std::atomic<int> frees{0};
std::promise<void> gate;
std::shared_ptr<void> kept;

template <class T>
T same(const T& object) {
  return object;
}

usm_memory adopt(const sycl::queue& queue, size_t size) {
  void* pointer = sycl::malloc_shared(size, queue);
  std::shared_ptr<void> owner(pointer, [queue](void* memory) {
    sycl::free(memory, queue);
    ++frees;
  });
  return {pointer, size, queue, owner};
}

py::object hand_over(sycl::queue queue, size_t size) {
  using dpctl::syclinterface::wrap;
  PyObject* memory = dpctl::detail::dpctl_capi::get().Memory_Make_(
      wrap<void>(sycl::malloc_device(size, queue)), size, wrap<sycl::queue>(&queue), Py_None);
  if (memory == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(memory);
}

// Nothing runs until open_gate() is called. Gives the events of the release and of the fill.
py::tuple fill_behind_gate(const usm_memory& memory, int value, const py::object& other) {
  sycl::queue queue = memory.get_queue();
  gate = {};
  const sycl::event opened = queue.submit([](sycl::handler& command) {
    command.host_task([signal = gate.get_future().share()] { signal.wait(); });
  });
  const sycl::event filled = queue.memset(memory.get_pointer(), value, memory.get_nbytes(), opened);
  return py::make_tuple(dpctl::utils::keep_args_alive(queue, {memory, other}, {filled}), filled);
}

sycl::event launch(const sycl::kernel& kernel, const usm_memory& memory) {
  return memory.get_queue().submit([&](sycl::handler& command) {
    command.set_arg(0, static_cast<void*>(memory.get_pointer()));
    command.parallel_for(sycl::range<1>(memory.get_nbytes()), kernel);
  });
}

}  // namespace

PYBIND11_MODULE(pybind11_extension, module) {
  module.def("same_device", same<sycl::device>);
  module.def("same_context", same<sycl::context>);
  module.def("same_queue", same<sycl::queue>);
  module.def("same_event", same<sycl::event>);
  module.def("same_kernel", same<sycl::kernel>);
  module.def("same_program", same<Bundle>);
  module.def("same_half", same<sycl::half>);
  module.def("same_memory", same<usm_memory>);
  module.def("as_memory", [](const py::object& object) { return usm_memory(object); });
  module.def("name", [](const sycl::device* device) {
    return device->get_info<sycl::info::device::name>();
  });
  module.def("new_queue",
             [](const sycl::device& device) { return sycl::queue(sycl::context(device), device); });
  module.def("compatible", [](const sycl::queue& queue, const usm_memory& a, const usm_memory& b) {
    return dpctl::utils::queues_are_compatible(queue, {a.get_queue(), b.get_queue()});
  });
  module.def("adopt", adopt);
  module.def("frees", [] { return frees.load(); });
  module.def("hand_over", hand_over);
  module.def("is_allocated", [](uintptr_t address, const sycl::context& context) {
    return sycl::get_pointer_type(reinterpret_cast<void*>(address), context) !=
           sycl::usm::alloc::unknown;
  });
  module.def("keep", [](const usm_memory& memory) { kept = memory.get_smart_ptr_owner(); });
  module.def("let_go", [] { kept.reset(); });
  module.def("fill_behind_gate", fill_behind_gate);
  module.def("open_gate", [] { gate.set_value(); });
  module.def("launch", launch);
}
