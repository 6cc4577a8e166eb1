#include "memory/checking/patterns.hpp"

#include <cstring>

#include "base/blocking.hpp"
#include "memory/pool/sanitizer.hpp"

namespace usm {
namespace {

std::optional<Damage> damage_in(const uint8_t* bytes, size_t size, uint8_t pattern) {
  if (bytes[0] == pattern && std::memcmp(bytes, bytes + 1, size - 1) == 0) return std::nullopt;
  Damage damage{0, size - 1};
  while (damage.first < damage.last && bytes[damage.first] == pattern) ++damage.first;
  while (damage.first < damage.last && bytes[damage.last] == pattern) --damage.last;
  return damage;
}

}  // namespace

Patterns::Patterns(Context& context, Device& device, usmem_kind kind) {
  if (kind == USMEM_KIND_HOST || device.traits().runs_on_host) return;
  // A Queue would keep the context alive, which owns this.
  queue_ =
      make_ref<Timeline>(open_handle(context.backend(), USMEM_BE_QUEUE, &usmem_backend::open_queue,
                                     context.handle(), device.handle(), uint32_t{0}),
                         context.handle());
}

Patterns::~Patterns() = default;

void Patterns::write(const Address& start, size_t size, uint8_t pattern) {
  if (size == 0) return;
  if (queue_) {
    queue_->backend().call(&usmem_backend::fill, queue_->queue(), &start, pattern, size);
    queue_->count_submission();
    return;
  }
  allow_access(start.pointer, size);
  std::memset(start.pointer, pattern, size);
  forbid_access(start.pointer, size);
}

void Patterns::add_unfinished(std::vector<Ticket>& tickets) {
  if (queue_) keep_latest(tickets, *queue_, queue_->submitted());
}

void Patterns::finish() {
  const Uninterruptible brief;
  if (queue_) queue_->wait(queue_->submitted());
}

std::optional<Damage> Patterns::find_damage(const Address& start, size_t size, uint8_t pattern) {
  if (size == 0) return std::nullopt;
  if (queue_) {
    std::vector<uint8_t> bytes(size);
    const Address host{bytes.data(), 0, bytes.data(), USMEM_KIND_UNKNOWN};
    queue_->backend().call(&usmem_backend::copy, queue_->queue(), &host, &start, size,
                           uint32_t{USMEM_BE_WAIT});
    return damage_in(bytes.data(), size, pattern);
  }
  allow_access(start.pointer, size);
  const auto damage = damage_in(static_cast<const uint8_t*>(start.pointer), size, pattern);
  forbid_access(start.pointer, size);
  return damage;
}

}  // namespace usm
