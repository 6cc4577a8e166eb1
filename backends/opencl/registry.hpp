// Gives each native object one wrapper, however often it is adopted.
#pragma once

#include "base/process.hpp"
#include "base/weak_table.hpp"

namespace usm::opencl {

// T has a member `native`, which holds its OpenCL object.
template <class T>
class Registered : public RefCounted {
 public:
  static Ref<T> find(const void* native) { return table().find(native); }
  // Returns `fresh`, unless another thread has just wrapped the same object.
  static Ref<T> enrol(const Ref<T>& fresh) { return table().enter(fresh->native.get(), fresh); }

 private:
  static WeakTable<T>& table() { return immortal<WeakTable<T>>(); }

  void dispose() noexcept override {
    auto* self = static_cast<T*>(this);
    table().remove(self->native.get(), self);
    delete self;
  }
};

}  // namespace usm::opencl
