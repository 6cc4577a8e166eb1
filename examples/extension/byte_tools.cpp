// An extension module that takes usmem's objects from Python, and returns memory of its own.
#include <nanobind/nanobind.h>

#include <numeric>
#include <usmem/nanobind.hpp>

namespace nb = nanobind;

namespace {

nb::object checked(PyObject* result) {
  if (result == nullptr) nb::raise_python_error();
  return nb::steal(result);
}

// Takes a memory object of any kind, on any device.
uint64_t checksum(const usmem::Memory& memory) {
  std::vector<uint8_t> bytes(memory.size());
  memory.copy_to_host(bytes);
  return std::accumulate(bytes.begin(), bytes.end(), uint64_t{0});
}

// Takes anything that usmem.asarray can view, and returns an array.
usmem::Array transposed(const usmem::Array& array) { return array.permute({1, 0}).clone(); }

// Without an owner, the memory object frees the pointer.
nb::object ramp(size_t size, const usmem::Queue& queue) {
  void* pointer = nullptr;
  usmem::check(usmem_malloc(queue.get(), USMEM_KIND_HOST, size, 0, &pointer));
  std::iota(static_cast<uint8_t*>(pointer), static_cast<uint8_t*>(pointer) + size, uint8_t{0});
  PyObject* memory = usmem_py_from_pointer(pointer, size, queue.get(), nullptr);
  if (memory == nullptr) usmem::check(usmem_free(pointer));
  return checked(memory);
}

// With an owner, here a vector in a capsule, the memory object keeps that alive.
nb::object repeated(uint8_t value, size_t size, const usmem::Queue& queue) {
  using Bytes = std::vector<uint8_t, usmem::Allocator<uint8_t>>;
  auto bytes =
      std::make_unique<Bytes>(size, value, Bytes::allocator_type(queue, usmem::Kind::host));
  const nb::capsule owner(bytes.get(),
                          [](void* held) noexcept { delete static_cast<Bytes*>(held); });
  return checked(usmem_py_from_pointer(bytes.release()->data(), size, queue.get(), owner.ptr()));
}

}  // namespace

NB_MODULE(byte_tools, module) {
  usmem::nanobind_translate_errors();
  module.def("checksum", checksum, nb::arg("memory"));
  module.def("transposed", transposed, nb::arg("array"));
  module.def("ramp", ramp, nb::arg("size"), nb::arg("queue") = nb::none());
  module.def("repeated", repeated, nb::arg("value"), nb::arg("size"),
             nb::arg("queue") = nb::none());
}
