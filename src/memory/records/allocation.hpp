// A range of memory that queued work may use.
#pragma once

#include "order/resource.hpp"

namespace usm {

// Releasing the last reference never waits: the memory stays as it is until its work completes.
class Allocation : public Resource {
 public:
  const Address& address() const { return address_; }
  size_t size() const { return size_; }
  usmem_kind kind() const { return address_.kind ? address_.kind : USMEM_KIND_HOST; }
  bool is_pageable() const { return address_.kind == USMEM_KIND_UNKNOWN; }

 protected:
  using Resource::Resource;

  Address address_{};
  size_t size_ = 0;
};

}  // namespace usm
