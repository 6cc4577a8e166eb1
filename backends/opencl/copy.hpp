// Copies and fills between any mix of buffers, USM or SVM pointers, and host memory.
#pragma once

#include "opencl/memory.hpp"
#include "opencl/queue.hpp"

namespace usm::opencl {

// Each of these only enqueues; call it within Queue::run().
void enqueue_copy(Queue& queue, const Address& dst, const Address& src, size_t size);
void enqueue_rows(Queue& queue, const Address& dst, size_t dst_pitch, const Address& src,
                  size_t src_pitch, size_t width, size_t rows);
void enqueue_fill(Queue& queue, const Address& start, uint8_t value, size_t size);

void copy_and_wait(Queue& queue, const Address& dst, const Address& src, size_t size);

// True for memory that commands can name only as the host side of a transfer.
bool is_host_only(const Device& device, const Address& address);
inline Address start_of(const HeldBuffer& buffer) {
  return {buffer.get(), 0, nullptr, USMEM_KIND_DEVICE};
}

}  // namespace usm::opencl
