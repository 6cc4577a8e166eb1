// Gives each native object one wrapper, however often it is adopted.
#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/process.hpp"
#include "base/ref.hpp"

namespace usm::opencl {

// T has a member `native`, which holds its OpenCL object.
template <class T>
class Registered : public RefCounted {
 public:
  static Ref<T> find(const void* native) {
    auto& table = immortal<Table>();
    const std::lock_guard lock(table.lock);
    const auto found = table.wrappers.find(native);
    if (found == table.wrappers.end() || !found->second->try_retain()) return nullptr;
    return Ref<T>::adopt(found->second);
  }

  // Returns `fresh`, unless another thread has just wrapped the same object.
  static Ref<T> enrol(const Ref<T>& fresh) {
    auto& table = immortal<Table>();
    const std::lock_guard lock(table.lock);
    T*& slot = table.wrappers[fresh->native.get()];
    if (slot != nullptr && slot->try_retain()) return Ref<T>::adopt(slot);
    slot = fresh.get();
    return fresh;
  }

  static std::vector<Ref<T>> all() {
    std::vector<Ref<T>> live;  // released after the lock
    auto& table = immortal<Table>();
    const std::lock_guard lock(table.lock);
    for (const auto& [native, wrapper] : table.wrappers) {
      if (wrapper->try_retain()) live.push_back(Ref<T>::adopt(wrapper));
    }
    return live;
  }

 private:
  struct Table {
    std::mutex lock;
    std::unordered_map<const void*, T*> wrappers;
  };

  void dispose() noexcept override {
    auto* self = static_cast<T*>(this);
    {
      auto& table = immortal<Table>();
      const std::lock_guard lock(table.lock);
      const auto found = table.wrappers.find(self->native.get());
      if (found != table.wrappers.end() && found->second == self) table.wrappers.erase(found);
    }
    delete self;
  }
};

}  // namespace usm::opencl
