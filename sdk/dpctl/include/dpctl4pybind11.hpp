// dpctl's interface for pybind11, for usmem's objects on devices of the SYCL plug-in.
//
// A function may take and return sycl::queue, device, context, event, kernel, an executable
// kernel_bundle, half and dpctl::memory::usm_memory. An argument of another type, or of a device
// that is not SYCL's, raises TypeError.
#pragma once

#include <pybind11/pybind11.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <sycl/sycl.hpp>
#include <utility>
#include <vector>

#include "dpctl_capi.h"

// Extensions count on this header for the alias.
namespace py = pybind11;

namespace dpctl::detail {

// Throws the Python exception that a null result stands for. The thread need not hold the GIL.
template <class T>
T* checked(T* result) {
  if (result != nullptr) return result;
  const py::gil_scoped_acquire attached;
  throw py::error_already_set();
}

inline const usmem_dpctl_table& table() { return *checked(usmem_dpctl_import()); }

template <class Object>
Object sycl_object(int type, void* reference) {
  return *static_cast<Object*>(checked(table().sycl_object(type, checked(reference))));
}

// Holds no object until it loads one, since making a default queue or context is costly.
template <class Object, int Type>
class sycl_caster {
 public:
  bool load(py::handle source, bool /*convert*/) {
    if (!source || !PyObject_TypeCheck(source.ptr(), table().classes[Type])) return false;
    value_.emplace(sycl_object<Object>(Type, table().reference(Type, source.ptr())));
    return true;
  }

  static py::handle cast(const Object& object, py::return_value_policy, py::handle) {
    return checked(table().make(Type, const_cast<Object*>(&object), nullptr));
  }
  static py::handle cast(const Object* object, py::return_value_policy policy, py::handle parent) {
    if (object == nullptr) return py::none().release();
    const bool owns = policy == py::return_value_policy::take_ownership;
    const std::unique_ptr<const Object> owned(owns ? object : nullptr);
    return cast(*object, policy, parent);
  }

  template <class T>
  using cast_op_type = py::detail::movable_cast_op_type<T>;
  operator Object*() { return &*value_; }
  operator Object&() { return *value_; }
  operator Object&&() && { return *std::move(value_); }

 private:
  std::optional<Object> value_;
};

// The names of <dpctl_capi.h> as members, each with an underscore at its end.
struct dpctl_capi {
  static const dpctl_capi& get() {
    table();
    static const dpctl_capi api;
    return api;
  }

#define USMEM_DPCTL_CLASS(Name)                          \
  PyTypeObject* const Name##Type_ = &Name##Type;         \
  bool Name##_Check_(PyObject* object) const {           \
    return PyObject_TypeCheck(object, Name##Type_) != 0; \
  }
  USMEM_DPCTL_CLASS(PySyclDevice)
  USMEM_DPCTL_CLASS(PySyclContext)
  USMEM_DPCTL_CLASS(PySyclQueue)
  USMEM_DPCTL_CLASS(PySyclEvent)
  USMEM_DPCTL_CLASS(PySyclProgram)
  USMEM_DPCTL_CLASS(PySyclKernel)
  USMEM_DPCTL_CLASS(Py_Memory)
  USMEM_DPCTL_CLASS(PyMemoryUSMDevice)
  USMEM_DPCTL_CLASS(PyMemoryUSMShared)
  USMEM_DPCTL_CLASS(PyMemoryUSMHost)
#undef USMEM_DPCTL_CLASS

#define USMEM_DPCTL_FUNCTION(name) decltype(&name) const name##_ = name
  USMEM_DPCTL_FUNCTION(SyclDevice_GetDeviceRef);
  USMEM_DPCTL_FUNCTION(SyclDevice_Make);
  USMEM_DPCTL_FUNCTION(SyclContext_GetContextRef);
  USMEM_DPCTL_FUNCTION(SyclContext_Make);
  USMEM_DPCTL_FUNCTION(SyclQueue_GetQueueRef);
  USMEM_DPCTL_FUNCTION(SyclQueue_Make);
  USMEM_DPCTL_FUNCTION(SyclEvent_GetEventRef);
  USMEM_DPCTL_FUNCTION(SyclEvent_Make);
  USMEM_DPCTL_FUNCTION(SyclProgram_GetKernelBundleRef);
  USMEM_DPCTL_FUNCTION(SyclProgram_Make);
  USMEM_DPCTL_FUNCTION(SyclKernel_GetKernelRef);
  USMEM_DPCTL_FUNCTION(SyclKernel_Make);
  USMEM_DPCTL_FUNCTION(Memory_GetUsmPointer);
  USMEM_DPCTL_FUNCTION(Memory_GetOpaquePointer);
  USMEM_DPCTL_FUNCTION(Memory_GetContextRef);
  USMEM_DPCTL_FUNCTION(Memory_GetQueueRef);
  USMEM_DPCTL_FUNCTION(Memory_GetNumBytes);
  USMEM_DPCTL_FUNCTION(Memory_Make);
#undef USMEM_DPCTL_FUNCTION
};

}  // namespace dpctl::detail

namespace dpctl::memory {

// A memory object. It converts from anything with __sycl_usm_array_interface__. Its get_ and is_
// functions need no GIL, and throw py::error_already_set.
class usm_memory : public py::object {
 public:
  PYBIND11_OBJECT_CVT(usm_memory, py::object, is_memory, as_memory)

  // Holds nothing until it is assigned to.
  usm_memory() = default;

  // Views `nbytes` of the queue's context, and holds `owner` until the last view has gone.
  usm_memory(void* pointer, std::size_t nbytes, const sycl::queue& queue,
             std::shared_ptr<void> owner)
      : py::object(adopt(pointer, nbytes, queue, std::move(owner)), stolen_t{}) {}

  sycl::queue get_queue() const {
    return detail::sycl_object<sycl::queue>(USMEM_DPCTL_QUEUE,
                                            detail::table().memory_queue(held()));
  }
  // Waits for the work that usmem has queued on the memory.
  char* get_pointer() const {
    return static_cast<char*>(detail::checked(detail::table().memory_pointer(held())));
  }
  std::size_t get_nbytes() const { return detail::table().memory_size(held()); }

  // False for a view of another Python object.
  bool is_managed_by_smart_ptr() const {
    return detail::table().memory_shared_ptr(held()) != nullptr;
  }
  const std::shared_ptr<void>& get_smart_ptr_owner() const {
    void* owner = detail::table().memory_shared_ptr(held());
    if (owner == nullptr) {
      throw std::runtime_error("this memory is a view of a Python object, so keep that alive");
    }
    return *static_cast<std::shared_ptr<void>*>(owner);
  }

 private:
  PyObject* held() const {
    if (m_ptr == nullptr) throw py::value_error("this usm_memory holds no memory object");
    return m_ptr;
  }

  static bool is_memory(PyObject* object) {
    return PyObject_TypeCheck(object, detail::table().classes[USMEM_DPCTL_MEMORY]) != 0;
  }

  static PyObject* as_memory(PyObject* object) {
    const py::object convert = py::module_::import("usmem.memory").attr("as_usm_memory");
    return PyObject_CallFunctionObjArgs(convert.ptr(), object, nullptr);
  }

  static PyObject* adopt(void* pointer, std::size_t nbytes, sycl::queue queue,
                         std::shared_ptr<void> owner) {
    const auto release = [](void* held) { delete static_cast<std::shared_ptr<void>*>(held); };
    return detail::checked(detail::table().make_owned_memory(
        pointer, nbytes, &queue, release, new std::shared_ptr<void>(std::move(owner))));
  }
};

}  // namespace dpctl::memory

namespace dpctl::utils {

// Keeps the objects alive until `depends` are complete, and gives the event of their release.
// Call it with the GIL. The release does not wait for the GIL, so the event can be waited for with
// it held; Python drops the objects soon after.
template <std::size_t Count>
sycl::event keep_args_alive(sycl::queue& queue, const py::object (&objects)[Count],
                            const std::vector<sycl::event>& depends = {}) {
  const auto release = ::dpctl::detail::table().release_later;
  const auto held = std::make_shared<std::vector<std::shared_ptr<void>>>();
  for (const py::object& object : objects) {
    if (object) held->push_back(std::shared_ptr<void>(object.inc_ref().ptr(), release));
  }
  return queue.submit([&](sycl::handler& command) {
    command.depends_on(depends);
    command.host_task([held] { held->clear(); });
  });
}

// Whether each of `others` is the very queue that will run the work.
template <std::size_t Count>
bool queues_are_compatible(const sycl::queue& queue, const sycl::queue (&others)[Count]) {
  return std::all_of(others, others + Count,
                     [&](const sycl::queue& other) { return other == queue; });
}

}  // namespace dpctl::utils

namespace pybind11::detail {

#define USMEM_DPCTL_CASTER(type, python_name, ...)                                    \
  template <>                                                                         \
  struct type_caster<__VA_ARGS__> : ::dpctl::detail::sycl_caster<__VA_ARGS__, type> { \
    static constexpr auto name = const_name(python_name);                             \
  }
USMEM_DPCTL_CASTER(USMEM_DPCTL_DEVICE, "dpctl.SyclDevice", sycl::device);
USMEM_DPCTL_CASTER(USMEM_DPCTL_CONTEXT, "dpctl.SyclContext", sycl::context);
USMEM_DPCTL_CASTER(USMEM_DPCTL_QUEUE, "dpctl.SyclQueue", sycl::queue);
USMEM_DPCTL_CASTER(USMEM_DPCTL_EVENT, "dpctl.SyclEvent", sycl::event);
USMEM_DPCTL_CASTER(USMEM_DPCTL_PROGRAM, "dpctl.program.SyclProgram",
                   sycl::kernel_bundle<sycl::bundle_state::executable>);
USMEM_DPCTL_CASTER(USMEM_DPCTL_KERNEL, "dpctl.program.SyclKernel", sycl::kernel);
#undef USMEM_DPCTL_CASTER

template <>
struct type_caster<sycl::half> {
  PYBIND11_TYPE_CASTER(sycl::half, const_name("float"));

  bool load(handle source, bool convert) {
    make_caster<float> number;
    if (!number.load(source, convert)) return false;
    value = cast_op<float>(number);
    return true;
  }
  static handle cast(sycl::half number, return_value_policy, handle) {
    return PyFloat_FromDouble(static_cast<float>(number));
  }
};

template <>
struct handle_type_name<::dpctl::memory::usm_memory> {
  static constexpr auto name = const_name("dpctl.memory._Memory");
};

}  // namespace pybind11::detail
