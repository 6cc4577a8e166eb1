// The test back end's simulated hardware. Every member needs Machine::mutex held.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/ref.hpp"
#include "testdev/control.hpp"

namespace usm::testdev {

inline constexpr size_t default_capacity = size_t{16} << 30;

struct Object : RefCounted {
  Object();
  ~Object() override;
};

struct DeviceObject {
  size_t used = 0;
};

struct ContextObject final : Object {
  std::vector<DeviceObject*> devices;
};

struct QueueObject;

// How far a queue must have got.
struct Position {
  Ref<QueueObject> queue;
  uint64_t count;
};

struct Operation {
  std::vector<Position> after;
  std::function<void()> run;  // empty for a mere dependency
};

struct QueueObject final : Object {
  Ref<ContextObject> context;
  DeviceObject* device = nullptr;
  uint32_t properties = 0;
  std::deque<Operation> waiting;
  uint64_t completed = 0;

  Position position() { return {*this, completed + waiting.size()}; }
};

struct EventObject final : Object {
  std::vector<Position> positions;
};

struct Region {
  char* storage;  // where the bytes are; for device memory, not where its pointers point
  size_t size;
  usmem_kind kind;
  Ref<ContextObject> context;
  DeviceObject* device;
  std::weak_ptr<char> migrated;  // the device's copy of shared memory, while work uses it
};

struct Machine {
  std::mutex mutex;
  std::array<DeviceObject, 2> devices;
  Ref<ContextObject> default_context;
  std::map<const char*, Region> regions;
  std::map<const char*, size_t> pinned;
  std::map<QueueObject*, Ref<QueueObject>> busy_queues;
  size_t capacity = default_capacity;
  bool shared_migrates_whole = false;
  Compiler compiler;

  std::map<std::string, size_t> calls;
  std::string failing_operation;
  std::string last_failed;
  size_t calls_before_failure = 0;
  usmem_status failure = USMEM_OK;
  bool lost = false;

  // Counts the call, and throws if it is the one that is to fail.
  void enter(const std::string& operation);
  // The same, for a call that works without the device.
  void enter_driver(const std::string& operation);
  void submit(QueueObject& queue, Operation operation);
  void run_to(const Position& position);
  void run_all();
  bool has_reached(const Position& position);

  std::pair<const char*, Region*> region_at(const void* pointer);
  // Empty unless another library has pinned the address.
  std::span<const char> pinned_range_at(const void* pointer) const;
  // The bytes behind an address, for work to hold until it has run. Throws unless the queue may
  // reach all `size` of them.
  std::shared_ptr<char> resolve(const QueueObject& queue, const usmem_be_address& address,
                                size_t size);
};

inline Machine& machine() { return immortal<Machine>(); }

// Holds the machine for one call to it.
struct Call {
  explicit Call(const char* operation) { machine().enter(operation); }
  std::lock_guard<std::mutex> guard{machine().mutex};
};

}  // namespace usm::testdev
