#include "testdev/machine.hpp"

namespace usm::testdev {
namespace {

std::atomic<size_t> live_objects{0};

std::shared_ptr<char> in_place(void* bytes) {
  return {std::shared_ptr<void>(), static_cast<char*>(bytes)};
}

// Like a driver, it also moves the bytes that the pool hides from the program.
[[gnu::no_sanitize_address]] void move_unchecked(volatile char* to, const char* from, size_t size) {
  for (size_t i = 0; i < size; ++i) to[i] = from[i];
}

std::shared_ptr<char> migrate(Region& region) {
  if (auto away = region.migrated.lock()) return away;
  std::shared_ptr<char> away(new char[region.size],
                             [home = region.storage, size = region.size](const char* bytes) {
                               move_unchecked(home, bytes, size);
                               delete[] bytes;
                             });
  move_unchecked(away.get(), region.storage, region.size);
  region.migrated = away;
  return away;
}

}  // namespace

Object::Object() { ++live_objects; }
Object::~Object() { --live_objects; }

void Machine::enter(const std::string& operation) {
  if (lost) fail(USMEM_ERROR_DEVICE_LOST, operation, " failed: the test device is lost");
  enter_driver(operation);
}

void Machine::enter_driver(const std::string& operation) {
  ++calls[operation];
  if (failure == USMEM_OK || (!failing_operation.empty() && failing_operation != operation)) return;
  if (calls_before_failure-- != 0) return;
  last_failed = operation;
  lost = lost || failure == USMEM_ERROR_DEVICE_LOST;
  fail(std::exchange(failure, USMEM_OK), operation, " failed: injected failure");
}

void Machine::submit(QueueObject& queue, Operation operation) {
  queue.waiting.push_back(std::move(operation));
  busy_queues.try_emplace(&queue, queue);
}

// Not by recursion, since a chain of dependencies may pass through any number of queues.
void Machine::run_to(const Position& position) {
  for (std::vector<Position> goals{position}; !goals.empty();) {
    const Ref<QueueObject> queue = goals.back().queue;
    if (queue->completed >= goals.back().count) {
      goals.pop_back();
    } else if (auto after = std::exchange(queue->waiting.front().after, {}); !after.empty()) {
      goals.insert(goals.end(), after.rbegin(), after.rend());
    } else {
      const Operation operation = std::move(queue->waiting.front());
      queue->waiting.pop_front();
      ++queue->completed;
      if (queue->waiting.empty()) busy_queues.erase(queue.get());
      if (operation.run && !lost) operation.run();
    }
  }
}

void Machine::run_all() {
  while (!busy_queues.empty()) run_to(busy_queues.begin()->first->position());
}

// A dependency that is already met takes no step of the test's to pass.
bool Machine::has_reached(const Position& position) {
  QueueObject& queue = *position.queue;
  for (size_t at = 0; queue.completed + at < position.count; ++at) {
    if (queue.waiting[at].run) return false;
  }
  while (queue.completed < position.count) {
    for (const Position& earlier : queue.waiting.front().after) {
      if (!has_reached(earlier)) return false;
    }
    run_to({queue, queue.completed + 1});
  }
  return true;
}

std::pair<const char*, Region*> Machine::region_at(const void* pointer) {
  const auto* address = static_cast<const char*>(pointer);
  const auto above = regions.upper_bound(address);
  if (above == regions.begin()) return {};
  auto& [start, region] = *std::prev(above);
  if (address >= start + region.size) return {};
  return {start, &region};
}

std::span<const char> Machine::pinned_range_at(const void* pointer) const {
  const auto* address = static_cast<const char*>(pointer);
  const auto after = pinned.upper_bound(address);
  if (after == pinned.begin()) return {};
  const auto [start, size] = *std::prev(after);
  return address < start + size ? std::span(start, size) : std::span<const char>();
}

std::shared_ptr<char> Machine::resolve(const QueueObject& queue, const usmem_be_address& address,
                                       size_t size) {
  const auto [start, region] = region_at(address.pointer);
  if (address.kind == USMEM_KIND_UNKNOWN && (!region || region->kind != USMEM_KIND_DEVICE)) {
    const std::span<const char> range = pinned_range_at(address.pointer);
    if (!range.empty() &&
        static_cast<char*>(address.pointer) + size > range.data() + range.size()) {
      fail(USMEM_ERROR_DRIVER, "copy failed: ", size, " bytes leave a pinned range");
    }
    return in_place(address.pointer);
  }
  const size_t offset = static_cast<char*>(address.pointer) - start;
  if (!region || region->context != queue.context || region->kind != address.kind ||
      size > region->size - offset) {
    fail(USMEM_ERROR_DRIVER, "the test device cannot reach ", size, " bytes at ", address.pointer);
  }
  if (region->kind != USMEM_KIND_SHARED || !shared_migrates_whole) {
    return in_place(region->storage + offset);
  }
  const std::shared_ptr<char> away = migrate(*region);
  return {away, away.get() + offset};
}

bool step(usmem_be_handle handle) {
  const std::lock_guard guard(machine().mutex);
  auto& queue = *static_cast<QueueObject*>(handle);
  while (!queue.waiting.empty()) {
    const bool is_work = static_cast<bool>(queue.waiting.front().run);
    machine().run_to({queue, queue.completed + 1});
    if (is_work) return true;
  }
  return false;
}

void run_all() {
  const std::lock_guard guard(machine().mutex);
  machine().run_all();
}

size_t pending_operations() {
  const std::lock_guard guard(machine().mutex);
  size_t count = 0;
  for (const auto& entry : machine().busy_queues) {
    for (const Operation& operation : entry.first->waiting) count += operation.run ? 1 : 0;
  }
  return count;
}

void set_capacity(size_t bytes) {
  const std::lock_guard guard(machine().mutex);
  machine().capacity = bytes;
}

void set_shared_migrates_whole(bool migrates) {
  const std::lock_guard guard(machine().mutex);
  machine().shared_migrates_whole = migrates;
}

void pin(const void* start, size_t size) {
  const std::lock_guard guard(machine().mutex);
  machine().pinned[static_cast<const char*>(start)] = size;
}

void unpin(const void* start) {
  const std::lock_guard guard(machine().mutex);
  machine().pinned.erase(static_cast<const char*>(start));
}

void set_compiler(Compiler compiler) {
  const std::lock_guard guard(machine().mutex);
  machine().compiler = std::move(compiler);
}

size_t allocated_bytes() {
  const std::lock_guard guard(machine().mutex);
  return machine().devices[0].used + machine().devices[1].used;
}

size_t live_handles() { return live_objects; }

void fail_call(const std::string& operation, size_t skip, usmem_status status) {
  const std::lock_guard guard(machine().mutex);
  machine().failing_operation = operation;
  machine().calls_before_failure = skip;
  machine().failure = status;
}

bool disarm_failure() {
  const std::lock_guard guard(machine().mutex);
  return std::exchange(machine().failure, USMEM_OK) == USMEM_OK;
}

std::string last_failed_call() {
  const std::lock_guard guard(machine().mutex);
  return machine().last_failed;
}

void lose_device() {
  const std::lock_guard guard(machine().mutex);
  machine().lost = true;
  machine().run_all();
}

size_t call_count(const std::string& operation) {
  const std::lock_guard guard(machine().mutex);
  return machine().calls[operation];
}

void reset() {
  const std::lock_guard guard(machine().mutex);
  machine().run_all();
  machine().capacity = default_capacity;
  machine().shared_migrates_whole = false;
  machine().compiler = nullptr;
  machine().pinned.clear();
  machine().failure = USMEM_OK;
  machine().lost = false;
}

}  // namespace usm::testdev
