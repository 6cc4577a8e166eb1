#include "memory/pool/arena.hpp"

#include <algorithm>
#include <bit>

namespace usm {
namespace {

// Spans of one bin differ in size by 3% at most, so a few are enough to look at.
constexpr int candidates_per_bin = 8;

size_t padding_for(const Span& span, size_t alignment) { return -span.address & (alignment - 1); }

void absorb_next(Span* span) {
  Span* next = span->after;
  span->size += next->size;
  span->after = next->after;
  if (span->after) span->after->before = span;
  delete next;
}

}  // namespace

size_t Arena::bin_of(size_t size) {
  const int level = static_cast<int>(std::bit_width(size)) - 1;
  return level * steps + ((size >> (level - step_bits)) & (steps - 1));
}

void Arena::link(Span* span) noexcept {
  const size_t bin = bin_of(span->size);
  span->is_free = true;
  span->previous_free = nullptr;
  span->next_free = bins_[bin];
  if (span->next_free) span->next_free->previous_free = span;
  bins_[bin] = span;
  steps_in_level_[bin / steps] |= uint32_t{1} << (bin % steps);
  levels_ |= uint64_t{1} << (bin / steps);
}

void Arena::unlink(Span* span) noexcept {
  const size_t bin = bin_of(span->size);
  span->is_free = false;
  (span->previous_free ? span->previous_free->next_free : bins_[bin]) = span->next_free;
  if (span->next_free) span->next_free->previous_free = span->previous_free;
  if (bins_[bin]) return;
  steps_in_level_[bin / steps] &= ~(uint32_t{1} << (bin % steps));
  if (steps_in_level_[bin / steps] == 0) levels_ &= ~(uint64_t{1} << (bin / steps));
}

Span* Arena::first_from(size_t bin) const {
  size_t level = bin / steps;
  if (level >= 63) return nullptr;
  uint32_t present = steps_in_level_[level] & (~uint32_t{0} << (bin % steps));
  if (present == 0) {
    const uint64_t higher = levels_ & (~uint64_t{0} << (level + 1));
    if (higher == 0) return nullptr;
    level = std::countr_zero(higher);
    present = steps_in_level_[level];
  }
  return bins_[level * steps + std::countr_zero(present)];
}

// Every span above the bin of `size + alignment` fits. Those below it may, and fit more tightly.
Span* Arena::find(size_t size, size_t alignment) const {
  for (Span* head = first_from(bin_of(size)); head; head = first_from(bin_of(head->size) + 1)) {
    Span* span = head;
    for (int tried = 0; span && tried < candidates_per_bin; ++tried, span = span->next_free) {
      if (span->size >= size + padding_for(*span, alignment)) return span;
    }
  }
  return nullptr;
}

Span* Arena::add(Slab* slab, uint64_t address, size_t size) {
  auto* span = new Span{slab, address, size};
  link(span);
  return span;
}

void Arena::remove(Span* first) {
  unlink(first);
  delete first;
}

Span* Arena::split(Span* span, size_t size) {
  auto* rest = new Span{span->slab, span->address + size, span->size - size};
  rest->before = span;
  rest->after = span->after;
  if (rest->after) rest->after->before = rest;
  span->after = rest;
  span->size = size;
  return rest;
}

Span* Arena::take(size_t size, size_t alignment) {
  Span* span = find(size, alignment);
  if (span == nullptr || (one_per_slab_ && span->size / 2 > size + alignment)) return nullptr;
  unlink(span);
  if (const size_t padding = padding_for(*span, alignment)) {
    Span* aligned = split(span, padding);
    if (!one_per_slab_) link(span);
    span = aligned;
  }
  if (span->size > size) {
    Span* rest = split(span, size);
    if (!one_per_slab_) link(rest);
  }
  return span;
}

void Arena::give_back(Span* span) noexcept {
  if (one_per_slab_) {
    if (span->before) span = span->before;
    while (span->after) absorb_next(span);
  }
  if (span->after && span->after->is_free) {
    unlink(span->after);
    absorb_next(span);
  }
  if (span->before && span->before->is_free) {
    span = span->before;
    unlink(span);
    absorb_next(span);
  }
  link(span);
}

size_t Arena::largest_free() const {
  if (levels_ == 0) return 0;
  const size_t level = std::bit_width(levels_) - 1;
  size_t largest = 0;
  const Span* span = bins_[level * steps + std::bit_width(steps_in_level_[level]) - 1];
  for (; span; span = span->next_free) largest = std::max(largest, span->size);
  return largest;
}

}  // namespace usm
