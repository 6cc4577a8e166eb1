// Finds the one live object of a key, without keeping it alive.
#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/lock.hpp"
#include "base/ref.hpp"

namespace usm {

template <class T>
class WeakTable {
 public:
  Ref<T> find(const void* key) {
    const std::lock_guard guard(lock_);
    const auto found = objects_.find(key);
    return found == objects_.end() ? nullptr : retained(found->second);
  }

  // Gives the object that another thread entered first, if one did.
  Ref<T> enter(const void* key, const Ref<T>& object) {
    const std::lock_guard guard(lock_);
    T*& slot = objects_[key];
    if (Ref<T> earlier = retained(slot)) return earlier;
    slot = object.get();
    return object;
  }

  // Call before the object is destroyed.
  void remove(const void* key, const T* object) noexcept {
    const std::lock_guard guard(lock_);
    const auto found = objects_.find(key);
    if (found != objects_.end() && found->second == object) objects_.erase(found);
  }

  std::vector<Ref<T>> all() {
    std::vector<Ref<T>> live;
    const std::lock_guard guard(lock_);
    live.reserve(objects_.size());
    for (const auto& entry : objects_) {
      if (Ref<T> object = retained(entry.second)) live.push_back(std::move(object));
    }
    return live;
  }

 private:
  static Ref<T> retained(T* object) {
    return object && object->try_retain() ? Ref<T>::adopt(object) : nullptr;
  }

  ShortLock lock_;
  std::unordered_map<const void*, T*> objects_;
};

}  // namespace usm
