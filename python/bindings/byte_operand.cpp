#include "byte_operand.hpp"

#include <sys/mman.h>

#include <cstring>

#include "array.hpp"
#include "core/import.hpp"
#include "memory.hpp"

namespace usm::py {
namespace {

PyObject* dtype_name;
PyObject* hasobject_name;

// Asking for the buffer's format would cost more than a small copy, and fails for bfloat16.
bool holds_python_objects(nb::handle object) {
  if (PyMemoryView_Check(object.ptr())) {
    return std::strcmp(PyMemoryView_GET_BUFFER(object.ptr())->format, "O") == 0;
  }
  const nb::object dtype = optional_attribute(object, dtype_name);
  if (!dtype.is_valid()) return false;
  const nb::object answer = optional_attribute(dtype, hasobject_name);
  return answer.is_valid() && is_true(answer);
}

// Faulting in small pages takes several times as long as the copy that fills them.
void ask_for_huge_pages(char* start, size_t size) {
  constexpr uintptr_t huge_page = uintptr_t{2} << 20;
  const uintptr_t first = (reinterpret_cast<uintptr_t>(start) + huge_page - 1) & ~(huge_page - 1);
  const uintptr_t last = (reinterpret_cast<uintptr_t>(start) + size) & ~(huge_page - 1);
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
}

}  // namespace

ByteOperand::ByteOperand(nb::handle object, const char* name, Access access) : object_(object) {
  if (const PyMemory* ours = as_memory(object)) {
    memory_ = &ours->memory;
  } else if (const Array* array = as_array(object)) {
    if (!is_c_contiguous(array->layout) && !is_f_contiguous(array->layout)) {
      fail(USMEM_ERROR_INVALID_VALUE, name, " is not contiguous; usmem.copy takes any strides");
    }
    array_bytes_ = spanned_bytes(*array);
    memory_ = &array_bytes_;
  } else if (PyObject_CheckBuffer(object.ptr())) {
    buffer_.emplace(object, PyBUF_STRIDES);
    check_buffer(name, access);
  } else {
    fail(USMEM_ERROR_INVALID_TYPE, name,
         " must be a memory object (usmem.memory._Memory) or have the buffer protocol, not ",
         class_name(object));
  }
}

void ByteOperand::check_buffer(const char* name, Access access) const {
  const Py_buffer* view = buffer_->operator->();
  if (!PyBuffer_IsContiguous(view, 'A')) {
    fail(USMEM_ERROR_INVALID_VALUE, name, " is not contiguous; usmem.copy takes any strides");
  }
  if (access == Access::write && view->readonly) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot write to ", name, ", a read-only ",
         class_name(object_));
  }
  if (view->itemsize >= Py_ssize_t{sizeof(PyObject*)} && holds_python_objects(object_)) {
    fail(USMEM_ERROR_INVALID_TYPE, name, " holds Python objects, which cannot be copied as bytes");
  }
}

Memory ByteOperand::retained() const {
  if (memory_) return *memory_;
  auto* held = new Buffer(object_, PyBUF_ANY_CONTIGUOUS);
  void* data = held->data();
  const size_t nbytes = held->size();
  const bool readonly = (*held)->readonly != 0;
  return view_host(data, nbytes, readonly, owner_of(held));
}

nb::bytes bytes_of(const Memory& memory) {
  const nb::object result =
      checked(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(memory.nbytes)));
  char* data = PyBytes_AS_STRING(result.ptr());
  ask_for_huge_pages(data, memory.nbytes);
  copy_bytes(Bytes(data), memory, memory.nbytes);
  return nb::borrow<nb::bytes>(result);
}

void bind_byte_operand(nb::module_&) {
  dtype_name = intern("dtype");
  hasobject_name = intern("hasobject");
}

}  // namespace usm::py
