// NumPy's data memory handler (NEP 49), allocating from a pool.
#include <cstdlib>
#include <cstring>
#include <memory>

#include "base/blocking.hpp"
#include "memory/import.hpp"
#include "runtime/handles.hpp"

namespace usm::py {
namespace {

constexpr const char* handler_capsule_name = "mem_handler";
constexpr size_t set_handler_slot = 304;  // of PyDataMem_SetHandler in NumPy's C API

void* numpy_malloc(void* handler, size_t size) noexcept;
void* numpy_calloc(void* handler, size_t count, size_t size) noexcept;
void* numpy_realloc(void* handler, void* pointer, size_t size) noexcept;
void numpy_free(void* handler, void* pointer, size_t size) noexcept;

// Begins as PyDataMem_Handler does. Each array keeps its handler alive.
struct NumpyHandler {
  char name[127] = "usmem";
  uint8_t version = 1;
  void* self = this;
  decltype(&numpy_malloc) allocate = numpy_malloc;
  decltype(&numpy_calloc) allocate_zeros = numpy_calloc;
  decltype(&numpy_realloc) reallocate = numpy_realloc;
  decltype(&numpy_free) release = numpy_free;

  Ref<Queue> queue;
  usmem_kind kind = USMEM_KIND_HOST;
};

// NumPy raises its own MemoryError for a null result.
void* numpy_malloc(void* handler, size_t size) noexcept {
  const auto& source = *static_cast<NumpyHandler*>(handler);
  // The child of a fork has lost the driver, but must still be able to use NumPy.
  if (!source.queue->backend().can_release()) return std::malloc(size + (size == 0));
  try {
    const Uninterruptible inside_numpy;
    return allocate(*source.queue, source.kind, size).allocation.leak()->address().pointer;
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_OUT_OF_MEMORY) report_failure("allocating for NumPy", error);
  } catch (const std::exception& error) {
    report_failure("allocating for NumPy", error);
  }
  return nullptr;
}

void* numpy_calloc(void* handler, size_t count, size_t size) noexcept {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) return nullptr;
  void* pointer = numpy_malloc(handler, bytes);
  return pointer ? std::memset(pointer, 0, bytes) : nullptr;
}

void* numpy_realloc(void* handler, void* pointer, size_t size) noexcept {
  if (pointer == nullptr) return numpy_malloc(handler, size);
  const Ref<Allocation> old = find_allocation(pointer);
  if (!old) return std::realloc(pointer, size + (size == 0));
  void* moved = numpy_malloc(handler, size);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, pointer, std::min(size, old->size()));
  old->release();
  return moved;
}

void numpy_free(void* /*handler*/, void* pointer, size_t /*size*/) noexcept {
  if (const Ref<Allocation> allocation = find_allocation(pointer)) {
    allocation->release();  // the reference that numpy_malloc kept
  } else {
    std::free(pointer);
  }
}

nb::capsule make_numpy_handler(nb::handle queue, const nb::str& usm_type) {
  auto handler = std::make_unique<NumpyHandler>();
  handler->queue = queue_from(queue);
  handler->kind = parse_kind(text_of(usm_type));
  if (handler->kind == USMEM_KIND_DEVICE) {
    fail(USMEM_ERROR_INVALID_VALUE,
         "NumPy cannot reach device memory; pass usm_type='host' or 'shared'");
  }
  pool_of(*handler->queue, handler->kind);  // fails now if the device lacks the kind
  return nb::capsule(handler.release(), handler_capsule_name,
                     [](void* held) noexcept { delete static_cast<NumpyHandler*>(held); });
}

nb::object swap_numpy_handler(const nb::capsule& api, const nb::capsule& handler) {
  if (!PyCapsule_IsValid(handler.ptr(), handler_capsule_name)) {
    fail(USMEM_ERROR_INVALID_TYPE, "expected a capsule named '", handler_capsule_name, "'");
  }
  void* set_handler = static_cast<void**>(api.data())[set_handler_slot];
  return checked(reinterpret_cast<PyObject* (*)(PyObject*)>(set_handler)(handler.ptr()));
}

}  // namespace

void bind_numpy_allocator(nb::module_& module) {
  module.def("_make_numpy_handler", make_numpy_handler, "queue"_a.none(), "usm_type"_a);
  module.def("_swap_numpy_handler", swap_numpy_handler, "api"_a, "handler"_a);
}

}  // namespace usm::py
