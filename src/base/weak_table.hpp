// Finds the one live object of a key, without keeping it alive.
#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/lock.hpp"
#include "base/ref.hpp"

namespace usm {

template <class T, class Map = std::unordered_map<const void*, T*>>
class WeakTable {
 public:
  using Key = typename Map::key_type;

  Ref<T> find(const Key& key) {
    const std::lock_guard guard(lock_);
    const auto found = objects_.find(key);
    return found == objects_.end() ? nullptr : retained(found->second);
  }

  // Gives the object that another thread entered first, if one did.
  Ref<T> enter(const Key& key, const Ref<T>& object) {
    const std::lock_guard guard(lock_);
    T*& slot = objects_[key];
    if (Ref<T> earlier = retained(slot)) return earlier;
    slot = object.get();
    return object;
  }

  // For a key that is known to be new, so that an earlier entry is out of date.
  void replace(const Key& key, T* object) {
    const std::lock_guard guard(lock_);
    objects_[key] = object;
  }

  // Call before the object is destroyed.
  void remove(const Key& key, const T* object) noexcept {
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
  Map objects_;
};

}  // namespace usm
