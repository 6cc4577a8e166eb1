#include "copy/device/coefficient_tables.hpp"

#include <algorithm>
#include <bit>
#include <mutex>

#include "base/blocking.hpp"
#include "copy/device/captured_table.hpp"
#include "copy/device/rule.hpp"

namespace usm {

// The coefficients are written to host memory of the device's own, so that their copy only queues.
class CoefficientTables::Table {
 public:
  Table(CoefficientTables& owner, size_t bytes)
      : size(bytes),
        host_(owner, USMEM_KIND_HOST, bytes),
        device_(owner, USMEM_KIND_DEVICE, bytes) {}
  ~Table() {
    if (!backend().can_release()) return;
    const Blocking blocking;
    while (!is_idle(50'000'000)) continue;
  }

  // Each part of a staged copy asks for the same again.
  bool holds(Handle queue, const Conversion& conversion, const CoefficientRange& range) const {
    return queue == queue_ && range == range_ && working_ == conversion.working_type() &&
           !source_.owner_before(conversion.coefficients) &&
           !conversion.coefficients.owner_before(source_);
  }

  bool is_idle(int64_t timeout_ns = 0) {
    // Failed work leaves the table free. The failure is its own queue's, and not this caller's.
    OwnedHandle event = std::move(last_use_);
    bool done = true;
    report_if_fails("waiting for an earlier conversion", [&] {
      int32_t answer = 1;
      if (event) backend().call(&usmem_backend::wait, event.get(), timeout_ns, &answer);
      done = answer != 0;
    });
    if (!done) last_use_ = std::move(event);
    return done;
  }

  void use(Handle queue, const Conversion& conversion, const CoefficientRange& range, size_t bytes,
           FunctionRef<void(const usmem_be_argument&)> submit) {
    const bool is_filled = holds(queue, conversion, range);
    queue_ = nullptr;
    try {
      if (!is_filled) {
        kernel::write_coefficients(conversion, range,
                                   static_cast<uint64_t*>(host_.address.pointer));
        backend().call(&usmem_backend::copy, queue, &device_.address, &host_.address, bytes, 0U);
      } else if (last_use_) {
        // A new queue may have the handle of one that is gone.
        backend().call(&usmem_backend::order_after, queue, last_use_.get());
      }
      submit({USMEM_BE_ARG_MEMORY, bytes, nullptr, device_.address});
    } catch (...) {
      mark(queue);  // part of the work may be queued
      throw;
    }
    mark(queue);
    queue_ = queue;
    range_ = range;
    working_ = conversion.working_type();
    source_ = conversion.coefficients;
  }

  const size_t size;

 private:
  struct Block {
    Block(CoefficientTables& owner, usmem_kind kind, size_t size) : owner(owner), size(size) {
      owner.backend_.call(&usmem_backend::allocate, owner.context_, owner.device_, kind, size,
                          &address);
    }
    Block(const Block&) = delete;
    ~Block() {
      if (is_abandoned || !owner.backend_.can_release()) return;
      report_if_fails("freeing a table of coefficients", [&] {
        owner.backend_.call(&usmem_backend::free, owner.context_, owner.device_, &address, size);
      });
    }

    CoefficientTables& owner;
    size_t size;
    Address address{};
    bool is_abandoned = false;
  };

  const Backend& backend() const { return host_.owner.backend_; }
  // If this fails, nothing can tell when the work ends, so the memory is never freed.
  void mark(Handle queue) {
    host_.is_abandoned = device_.is_abandoned = true;
    last_use_ = open_handle(backend(), USMEM_BE_EVENT, &usmem_backend::record, queue);
    host_.is_abandoned = device_.is_abandoned = false;
  }

  Block host_;
  Block device_;
  OwnedHandle last_use_;
  Handle queue_ = nullptr;
  CoefficientRange range_;
  Scalar working_{};
  std::weak_ptr<const Coefficients> source_;
};

CoefficientTables::CoefficientTables(const Backend& backend, Handle context, Handle device)
    : backend_(backend), context_(context), device_(device) {}

CoefficientTables::~CoefficientTables() = default;

// Under the budget, only the two oldest tables of that size are tried: the driver is asked twice,
// however much is queued. A busy table goes to the back, so that one stalled queue holds up no
// other.
CoefficientTables::Tables CoefficientTables::take_any(size_t bytes) {
  constexpr size_t least_table = size_t{64} << 10;
  constexpr int64_t wait_for_each_ns = 1'000'000;
  const size_t size = std::bit_ceil(std::max(bytes, least_table));
  const Blocking blocking;
  for (int tried = 1;; ++tried, check_interrupt()) {
    Tables taken;
    size_t held = 0;
    {
      const std::lock_guard guard(lock_);
      for (const Table& table : tables_) held += table.size;
      const auto oldest =
          held + size > budget ? tables_.begin() : std::ranges::find(tables_, size, &Table::size);
      if (oldest != tables_.end()) taken.splice(taken.end(), tables_, oldest);
    }
    const bool is_full = !taken.empty() && held + size > budget;
    if (!taken.empty() && taken.front().is_idle(is_full ? wait_for_each_ns : 0)) {
      if (taken.front().size == size) return taken;
      continue;  // Freeing it makes room.
    }
    if (!taken.empty()) {
      const std::lock_guard guard(lock_);
      tables_.splice(tables_.end(), taken);
      if (is_full || tried < 2) continue;
    }
    taken.emplace_back(*this, size);
    return taken;
  }
}

void CoefficientTables::use(Handle queue, const Conversion& conversion,
                            const CoefficientRange& range,
                            FunctionRef<void(const usmem_be_argument&)> submit) {
  const size_t bytes = range.count * kernel::words_per_coefficient(conversion) * sizeof(uint64_t);
  if (CapturedCall* call = CapturedCall::current(); call && call->queue().handle() == queue) {
    const Address table = captured_table(*call, bytes, [&](void* words) {
      kernel::write_coefficients(conversion, range, static_cast<uint64_t*>(words));
    });
    return submit({USMEM_BE_ARG_MEMORY, bytes, nullptr, table});
  }
  Tables taken;
  {
    const std::lock_guard guard(lock_);
    const auto filled = std::ranges::find_if(
        tables_, [&](const Table& table) { return table.holds(queue, conversion, range); });
    if (filled != tables_.end()) taken.splice(taken.end(), tables_, filled);
  }
  if (taken.empty()) taken = take_any(bytes);
  // After a failure, the table is freed once its work has ended.
  taken.front().use(queue, conversion, range, bytes, submit);
  const std::lock_guard guard(lock_);
  tables_.splice(tables_.end(), taken);
}

}  // namespace usm
