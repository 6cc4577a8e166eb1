// Finds the one object that stands for a native handle, without keeping it alive.
#pragma once

#include <map>
#include <mutex>

#include "base/lock.hpp"
#include "base/ref.hpp"

namespace usm::cuda {

template <class Key, class Object>
class HandleTable {
 public:
  Ref<Object> find(const Key& key) {
    const std::lock_guard guard(lock_);
    const auto found = objects_.find(key);
    if (found == objects_.end() || !found->second->try_retain()) return nullptr;
    return Ref<Object>::adopt(found->second);
  }
  // Returns `fresh`, unless another thread has entered an object meanwhile.
  Ref<Object> enter(const Key& key, Object& fresh) {
    const std::lock_guard guard(lock_);
    Object*& slot = objects_[key];
    if (slot != nullptr && slot->try_retain()) return Ref<Object>::adopt(slot);
    slot = &fresh;
    return fresh;
  }
  // For a handle that the driver has just made: an older entry's native object is gone.
  void replace(const Key& key, Object& object) {
    const std::lock_guard guard(lock_);
    objects_[key] = &object;
  }
  void erase(const Key& key, const Object& object) {
    const std::lock_guard guard(lock_);
    const auto found = objects_.find(key);
    if (found != objects_.end() && found->second == &object) objects_.erase(found);
  }

 private:
  ShortLock lock_;
  std::map<Key, Object*> objects_;
};

}  // namespace usm::cuda
