// One side of a byte copy, as Python gives it.
#pragma once

#include "copy/copy.hpp"
#include "support/interpreter.hpp"

namespace usm::py {

// A memory object, a contiguous array of ours, or a contiguous buffer, held for one call.
// `name` is the argument's, for messages.
class ByteOperand {
 public:
  ByteOperand(nb::handle object, const char* name, Access access);

  size_t size() const { return memory_ ? memory_->nbytes : size_; }
  Bytes bytes() const { return memory_ ? Bytes(*memory_) : Bytes(data_); }
  // For work that outlives the call: a view that keeps the object alive.
  Memory retained() const;

 private:
  bool read_plain_ndarray(Access access);
  void check_buffer(const char* name, Access access) const;

  nb::handle object_;
  const Memory* memory_ = nullptr;
  void* data_ = nullptr;
  size_t size_ = 0;
  Memory array_bytes_;
  std::optional<Buffer> buffer_;
};

// A new bytes object with the memory's contents.
nb::bytes bytes_of(const Memory& memory);

}  // namespace usm::py
