// Slabs of one kind from a device's back end.
#pragma once

#include "device/context.hpp"
#include "memory/pool/slab_source.hpp"

namespace usm {

class DriverSlabs final : public SlabSource {
 public:
  DriverSlabs(Context& context, Device& device, usmem_kind kind);

  Address allocate(size_t size) override;
  void free(const Address& slab, size_t size) override;
  bool is_scarce() const override { return guards_size_; }

 private:
  Context& context_;
  Device& device_;
  const usmem_kind kind_;
  const bool guards_size_;  // asking the driver for too much could hang the device
  size_t held_ = 0;
};

}  // namespace usm
