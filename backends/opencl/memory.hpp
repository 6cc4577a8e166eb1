// Allocation in each memory model.
//
// An address with a pointer has the start of its allocation as `base`. An address without one has
// a cl_mem, which is also the handle of type USMEM_BE_BUFFER.
#pragma once

#include "opencl/context.hpp"

namespace usm::opencl {

using Address = usmem_be_address;

struct Buffer final : Registered<Buffer> {
  static Ref<Buffer> adopt(cl_mem buffer);
  // "context", "size", "readonly", and for a sub-buffer "parent" (borrowed) and "origin"; "pointer"
  // is the USM or SVM of ours that the buffer stands for, or 0; "host_address" is the host memory
  // that it was made over, or 0.
  usmem_be_value query(std::string_view key) const;

  Ref<Context> context;
  Ref<Buffer> parent;  // of a sub-buffer
  HeldBuffer native;
};

Address allocate_memory(Context& context, Device& device, usmem_kind kind, size_t size);
void free_memory(const Address& memory);
usmem_be_pointer_info find_pointer(Context& context, const void* pointer);

void release_buffer(usmem_be_handle handle);
HeldBuffer create_buffer(Context& context, size_t size);
// The cl_mem of an address's `base`. For USM or SVM of ours it is a buffer over the same storage,
// which lives as long as the allocation. Null for other libraries' pointers and mapped memory.
cl_mem buffer_of(usmem_be_handle base);

}  // namespace usm::opencl
