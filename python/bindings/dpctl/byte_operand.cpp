#include "dpctl/byte_operand.hpp"

#include <string_view>

#include "array/array.hpp"
#include "array/ndarray.hpp"
#include "array/value_checks.hpp"
#include "dpctl/memory.hpp"
#include "memory/import.hpp"

namespace usm::py {
namespace {

PyObject* dtype_name;
PyObject* hasobject_name;

// Asking for the buffer's format would cost more than a small copy, and fails for bfloat16.
// A memoryview has one already, and ctypes gives it unasked.
bool holds_python_objects(nb::handle object, const char* format) {
  if (PyMemoryView_Check(object.ptr())) format = memoryview_format(object.ptr());
  if (format != nullptr) {
    bool in_field_name = false;
    for (const char letter : std::string_view(format)) {
      if (letter == ':') in_field_name = !in_field_name;
      if (letter == 'O' && !in_field_name) return true;
    }
    return false;
  }
  const nb::object dtype = optional_attribute(object, dtype_name);
  if (!dtype.is_valid()) return false;
  const nb::object answer = optional_attribute(dtype, hasobject_name);
  return answer.is_valid() && is_true(answer);
}

}  // namespace

ByteOperand::ByteOperand(nb::handle object, const char* name, Access access) : object_(object) {
  if (const PyMemory* ours = as_memory(object)) {
    memory_ = &ours->memory;
  } else if (read_plain_ndarray(access)) {
    return;
  } else if (const Array* array = as_array(object)) {
    if (!is_c_contiguous(array->layout) && !is_f_contiguous(array->layout)) {
      fail(USMEM_ERROR_INVALID_VALUE, name, " is not contiguous; usmem.copy takes any strides");
    }
    array_bytes_ = spanned_bytes(*array);
    memory_ = &array_bytes_;
  } else if (PyObject_CheckBuffer(object.ptr())) {
    refuse_masked_elements(object);
    buffer_.emplace(object, PyBUF_STRIDES);
    check_buffer(name, access);
    data_ = buffer_->data();
    size_ = buffer_->size();
  } else {
    fail(USMEM_ERROR_INVALID_TYPE, name,
         " must be a memory object (usmem.memory._Memory) or have the buffer protocol, not ",
         class_name(object));
  }
}

// NumPy takes longer to export a buffer than a small copy takes.
bool ByteOperand::read_plain_ndarray(Access access) {
  const NdArray* ndarray = as_exact_ndarray(object_);
  if (!ndarray || !ndarray->is_c_contiguous()) return false;
  const auto dtype = builtin_dtype(*ndarray->type);
  if (!dtype || (access == Access::write && ndarray->is_readonly())) return false;
  data_ = ndarray->data;
  size_ = dtype->itemsize();
  for (int axis = 0; axis < ndarray->rank; ++axis) size_ *= ndarray->shape[axis];
  return true;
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
  if (view->itemsize >= Py_ssize_t{sizeof(PyObject*)} &&
      holds_python_objects(object_, view->format)) {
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
  char* data = bytes_data(result.ptr());
  advise_huge_pages(data, memory.nbytes);
  copy_bytes(Bytes(data), memory, memory.nbytes);
  return nb::borrow<nb::bytes>(result);
}

void bind_byte_operand(nb::module_&) {
  dtype_name = intern("dtype");
  hasobject_name = intern("hasobject");
}

}  // namespace usm::py
