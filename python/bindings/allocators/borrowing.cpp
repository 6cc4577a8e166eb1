// Device memory from PyTorch's allocator, through two Python functions.
#include "memory/pool/borrowing.hpp"

#include "device/discovery.hpp"
#include "support/attached.hpp"
#include "support/errors.hpp"

namespace usm::py {
namespace {

// PyTorch calls the driver in ways that would invalidate a capture of any stream but its own.
class CaptureShield {
 public:
  CaptureShield() { backend_.call(&usmem_backend::shield_captures, 1); }
  ~CaptureShield() {
    report_if_fails("restoring the capture mode",
                    [this] { backend_.call(&usmem_backend::shield_captures, 0); });
  }
  CaptureShield(const CaptureShield&) = delete;
  CaptureShield& operator=(const CaptureShield&) = delete;

 private:
  const Backend& backend_ = backend_for(USMEM_API_CUDA);
};

class TorchLender final : public Lender {
 public:
  // These are never released.
  nb::handle allocate;  // (size, ordinal, stream) -> address
  nb::handle free;      // (address)
  nb::handle out_of_memory;

  std::optional<Lent> lend(Queue& queue, size_t size) override {
    const Backend& backend = queue.backend();
    const auto ordinal = reinterpret_cast<intptr_t>(
        backend.native(USMEM_BE_DEVICE, queue.device().handle(), USMEM_API_CUDA));
    // PyTorch files its blocks by handle, and its name for the default stream is 0.
    const auto stream = reinterpret_cast<uintptr_t>(
        queue.is_default() ? nullptr
                           : backend.native(USMEM_BE_QUEUE, queue.handle(), USMEM_API_CUDA));
    std::optional<Lent> lent;
    with_interpreter([&] {
      run_deferred_releases();
      void* pointer = address_from(size, ordinal, stream);
      lent = Lent{pointer, attached_owner<give_back>(pointer)};
    });
    return lent;
  }

 private:
  void* address_from(size_t size, intptr_t ordinal, uintptr_t stream) const try {
    const CaptureShield shield;
    return reinterpret_cast<void*>(nb::cast<uintptr_t>(allocate(size, ordinal, stream)));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    const nb::str message(error.value());
    fail(error.matches(out_of_memory) ? USMEM_ERROR_OUT_OF_MEMORY : USMEM_ERROR_DRIVER,
         "PyTorch's allocator, from which usmem borrows, says: ", text_of(message));
  }

  static void give_back(void* pointer) {
    if (!backend_for(USMEM_API_CUDA).can_release()) return;
    report_if_fails("giving memory back to PyTorch", [pointer] {
      const CaptureShield shield;
      immortal<TorchLender>().free(reinterpret_cast<uintptr_t>(pointer));
    });
  }
};

void borrow_device_memory(nb::handle allocate, nb::handle free, nb::handle out_of_memory) {
  auto& lender = immortal<TorchLender>();
  const Backend& backend = backend_for(USMEM_API_CUDA);
  if (is_borrowing(backend)) return;
  lender.allocate = allocate.inc_ref();
  lender.free = free.inc_ref();
  lender.out_of_memory = out_of_memory.inc_ref();
  const nb::tuple bases =
      nb::make_tuple(nb::handle(exception_for(USMEM_ERROR_OUT_OF_MEMORY)), out_of_memory);
  set_lender_exhausted_error(checked(PyErr_NewExceptionWithDoc(
      "usmem.allocators.TorchAllocationError", "PyTorch's allocator had no memory for usmem.",
      bases.ptr(), nullptr)));
  start_borrowing(backend, lender);
}

}  // namespace

void bind_borrowing(nb::module_& module) {
  module.def("_borrow_device_memory", borrow_device_memory, "allocate"_a, "free"_a,
             "out_of_memory"_a);
}

}  // namespace usm::py
