// An extension module that takes usmem's objects from Python, and returns memory of its own.
#include <nanobind/nanobind.h>
#include <usmem/python.h>

#include <numeric>
#include <usmem/usmem.hpp>

namespace nb = nanobind;

namespace {

nb::object checked(PyObject* result) {
  if (result == nullptr) nb::raise_python_error();
  return nb::steal(result);
}

usmem::Queue queue_from(nb::handle object) {
  usmem_queue queue = nullptr;
  if (usmem_py_get_queue(object.ptr(), &queue) != 0) nb::raise_python_error();
  return usmem::Queue::take(queue);
}

// Takes a memory object of any kind, on any device.
uint64_t checksum(nb::handle object) {
  usmem_py_view view{};
  if (usmem_py_view_memory(object.ptr(), &view) != 0) nb::raise_python_error();
  const auto memory = usmem::Memory::take(view.memory);
  std::vector<uint8_t> bytes(view.size);
  memory.copy_to_host(bytes);
  return std::accumulate(bytes.begin(), bytes.end(), uint64_t{0});
}

// Takes anything that usmem.asarray can view, and returns an array.
nb::object transposed(nb::handle object) {
  usmem_array raw = nullptr;
  if (usmem_py_get_array(object.ptr(), &raw) != 0) nb::raise_python_error();
  return checked(usmem_py_from_array(usmem::Array::take(raw).permute({1, 0}).clone().get()));
}

// Without an owner, the memory object frees the pointer.
nb::object ramp(size_t size, nb::handle queue_object) {
  const usmem::Queue queue = queue_from(queue_object);
  void* pointer = nullptr;
  usmem::check(usmem_malloc(queue.get(), USMEM_KIND_HOST, size, 0, &pointer));
  std::iota(static_cast<uint8_t*>(pointer), static_cast<uint8_t*>(pointer) + size, uint8_t{0});
  PyObject* memory = usmem_py_from_pointer(pointer, size, queue.get(), nullptr);
  if (memory == nullptr) usmem::check(usmem_free(pointer));
  return checked(memory);
}

// With an owner, here a vector in a capsule, the memory object keeps that alive.
nb::object repeated(uint8_t value, size_t size, nb::handle queue_object) {
  using Bytes = std::vector<uint8_t, usmem::Allocator<uint8_t>>;
  const usmem::Queue queue = queue_from(queue_object);
  auto bytes =
      std::make_unique<Bytes>(size, value, Bytes::allocator_type(queue, usmem::Kind::host));
  const nb::capsule owner(bytes.get(),
                          [](void* held) noexcept { delete static_cast<Bytes*>(held); });
  return checked(usmem_py_from_pointer(bytes.release()->data(), size, queue.get(), owner.ptr()));
}

}  // namespace

NB_MODULE(byte_tools, module) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const usmem::Error& error) {
      usmem_py_set_error(error.status(), error.what());
    }
  });
  module.def("checksum", checksum, nb::arg("memory"));
  module.def("transposed", transposed, nb::arg("array"));
  module.def("ramp", ramp, nb::arg("size"), nb::arg("queue") = nb::none());
  module.def("repeated", repeated, nb::arg("value"), nb::arg("size"),
             nb::arg("queue") = nb::none());
}
