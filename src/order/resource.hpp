// What queued work reads and writes, with the record of that work.
#pragma once

#include <map>

#include "order/queue.hpp"
#include "order/ticket_set.hpp"

namespace usm {

enum class Access : uint8_t { read, write };

class Resource : public RefCounted {
 public:
  Context& context() const { return *context_; }
  Device& device() const { return *device_; }
  bool is_foreign() const { return foreign_; }
  // Equal for resources that share one record of work.
  const void* identity() const { return &tracked(); }

  // Other libraries may use it, with work that our counts miss.
  bool is_exposed() const { return tracked().exposed_.load(std::memory_order_relaxed); }
  void expose() { tracked().exposed_.store(true, std::memory_order_relaxed); }

  // Grows with each use that is recorded.
  uint64_t uses_recorded() const {
    return tracked().uses_recorded_.load(std::memory_order_acquire);
  }
  // `ordered_after` is uses_recorded() from before a call of predecessors() that the work waits
  // for. If it is a write, and no use came in between, later work need wait only for this one.
  void record_use(Timeline& timeline, uint64_t count, Access access,
                  std::optional<uint64_t> ordered_after = std::nullopt);
  // The work that must finish before this access: writes for a read, and all for a write.
  // That includes whatever other libraries have submitted to the queues they are known to use.
  // Theirs on `except` is left out.
  std::vector<Ticket> pending(Access access, const Timeline* except = nullptr);
  // The part of that which work on `timeline` must be ordered behind, to follow all of it.
  std::vector<Ticket> predecessors(Access access, const Timeline& timeline);
  // Our own unfinished work, which alone needs the memory to stay; or the part of it that work
  // on `follower` must be ordered behind.
  std::vector<Ticket> unfinished_uses(Access access, const Timeline* follower = nullptr);
  void forget_finished_uses() {
    if (has_uses()) unfinished_uses(Access::write);
  }
  // Cheap, and true at least when pending() would find something.
  bool may_be_pending() const {
    return has_uses() || (is_exposed() && !tracked().device_->traits().runs_on_host);
  }
  // Another library works on this memory through `queue`.
  void set_outside_queue(Queue& queue);
  Ref<Queue> outside_queue() const;
  // Keeps a queue open until the memory is freed, so that a marker can then cover its work.
  void keep_consumer(Queue& queue);

 protected:
  explicit Resource(uint32_t references) : RefCounted(references) {}

  // A foreign view of one of ours shares that one's record of work.
  Resource& tracked() { return parent_ ? *parent_ : *this; }
  const Resource& tracked() const { return parent_ ? *parent_ : *this; }
  bool has_uses() const { return tracked().has_uses_.load(std::memory_order_acquire); }
  void set_parent(Resource& parent) { parent_ = parent.tracked(); }

  // unfinished_uses() for a write, leaving no record. For memory that nothing refers to.
  std::vector<Ticket> take_uses();

  Ref<Context> context_;
  Device* device_ = nullptr;
  Ref<Queue> outside_queue_;
  std::map<const Queue*, Ref<Queue>> consumers_;
  std::atomic<bool> has_uses_{false};
  std::atomic<bool> exposed_{false};
  bool foreign_ = false;

 private:
  void add_outside_work(std::vector<Ticket>& tickets, const Timeline* except);

  Ref<Resource> parent_;  // never has a parent of its own
  std::atomic<uint64_t> uses_recorded_{0};
  TicketSet reads_;
  TicketSet writes_;
  TicketSet overtaken_;  // writes that a later one waits for, kept so that their failure is heard
};

}  // namespace usm
