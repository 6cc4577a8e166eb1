// Users' programs and kernels, on any back end that has a compiler.
#pragma once

#include "memory/memory.hpp"

namespace usm {

// Built for one device of one context.
class Program final : public RefCounted {
 public:
  // `format` is a USMEM_BE_ one, as for `build`. USMEM_ERROR_BUILD carries the compiler's log.
  Program(Queue& queue, int32_t format, std::string_view code, const std::string& options = {});
  // Of a handle that its back end has adopted.
  explicit Program(OwnedHandle adopted);

  const Backend& backend() const { return handle_.backend(); }
  Handle handle() const { return handle_.get(); }
  Context& context() const { return *context_; }
  Device& device() const { return device_; }
  bool has_kernel(const std::string& name) const;
  // Throws USMEM_ERROR_INVALID_VALUE if there is no such kernel.
  OwnedHandle open_kernel(const std::string& name) const;

 private:
  Ref<Context> context_;
  Device& device_;
  OwnedHandle handle_;
};

// The bytes of a scalar or a struct.
struct ValueArgument {
  std::string bytes;
};
struct LocalArgument {
  size_t nbytes;
};
using KernelArgument = std::variant<Memory, ValueArgument, LocalArgument>;

// Work items, slowest axis first, as in SYCL and NumPy. Without `local`, the back end chooses.
struct KernelRange {
  std::vector<int64_t> global;
  std::optional<std::vector<int64_t>> local;
};

class Kernel final : public RefCounted {
 public:
  Kernel(Program& program, std::string name);
  static Ref<Kernel> adopt(usmem_api api, void* native);
  ~Kernel() override;

  const Backend& backend() const { return handle_.backend(); }
  Handle handle() const { return handle_.get(); }
  const std::string& name() const { return name_; }
  // A property of dpctl's SyclKernel. Throws USMEM_ERROR_UNSUPPORTED if the back end cannot tell.
  int64_t property(const char* key) const;

  // Checks everything first. Memory counts as in use, and stays in place, until the kernel ends.
  Event launch(Queue& queue, std::span<const KernelArgument> arguments, const KernelRange& range,
               std::span<const Event> depends = {}) const;

 private:
  usmem_be_range checked_range(const KernelRange& range) const;
  Access checked_access(const Queue& queue, const Memory& memory, size_t index) const;
  void check_value_sizes(std::span<const KernelArgument> arguments) const;
  void note_launch(const Ticket& ticket) const;

  Ref<Program> program_;
  std::string name_;
  OwnedHandle handle_;
  std::optional<int64_t> largest_group_;
  std::vector<int64_t> const_arguments_;
  std::vector<int64_t> value_sizes_;  // 0 where the back end checks the size itself
  mutable ShortLock launches_lock_;
  mutable TicketSet launches_;
};

}  // namespace usm
