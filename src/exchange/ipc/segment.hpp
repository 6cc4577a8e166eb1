// An allocation behind a file descriptor of its own, so that another process can map it and
// nothing else. The system frees it when the last process lets go, however that process ends.
#pragma once

#include "exchange/ipc/share_handle.hpp"
#include "memory/memory.hpp"
#include "memory/records/registry.hpp"
#include "os/descriptor.hpp"

namespace usm {

class Segment final : public Allocation, private AddressRange {
 public:
  static Ref<Segment> create(Queue& queue, usmem_kind kind, size_t size);
  // A process maps a segment once, so that its views are seen to overlap and their work is ordered.
  static Ref<Segment> open(Device& device, const ShareHandle& handle, Descriptor descriptor);
  // Both give null if there is none.
  static Ref<Segment> find(uint64_t id);
  static Ref<Segment> holding(const Memory& memory);

  uint64_t id() const { return id_; }
  size_t mapped_size() const { return mapped_size_; }
  int descriptor() const { return descriptor_.get(); }

 private:
  Segment(Context& context, Device& device, uint64_t id, const Address& address, size_t size,
          size_t mapped_size, Descriptor descriptor);
  ~Segment() override;
  void dispose() noexcept override;
  Ref<Allocation> allocation_at(size_t offset) override;

  uint64_t id_;
  size_t mapped_size_;
  Descriptor descriptor_;
  bool created_here_ = false;
};

// Throws USMEM_ERROR_UNSUPPORTED, saying what can be shared, unless this can.
void check_can_share(const Device& device, usmem_kind kind);

}  // namespace usm
