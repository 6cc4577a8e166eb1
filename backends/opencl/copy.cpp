#include "opencl/copy.hpp"

#include <algorithm>
#include <array>

#include "copy/host/host_copy.hpp"

namespace usm::opencl {
namespace {

constexpr size_t relay_size = size_t{4} << 20;
// Below this, mapping costs more than our own host copy saves.
constexpr size_t least_mapped_size = size_t{16} << 20;
// NVIDIA's runtime keeps the offsets of fills and rectangles in an int, and writes the wrong place.
constexpr size_t offset_limit = INT32_MAX;

bool is_buffer(const Address& address) { return address.pointer == nullptr; }
cl_mem mem(const Address& address) { return static_cast<cl_mem>(address.base); }

// Whether the host may dereference the address.
bool is_on_host(const Device& device, const Address& address) {
  if (is_buffer(address)) return false;
  return address.kind != USMEM_KIND_DEVICE || device.has_only_host_memory();
}

// A device pointer cannot be the host side of a buffer command, so it is named as a buffer too.
Address beside_buffer(const Queue& queue, const Address& address, size_t size, HeldBuffer& alias) {
  if (is_buffer(address) || is_on_host(*queue.device, address)) return address;
  if (cl_mem whole = buffer_of(address.base)) return {whole, address.offset, nullptr, address.kind};
  void* start = static_cast<char*>(address.pointer) - address.offset;
  alias = HeldBuffer(api.clCreateBuffer.create(queue.context->native.get(),
                                               cl_ulong{MEM_READ_WRITE | MEM_USE_HOST_PTR},
                                               address.offset + size, start));
  return {alias.get(), address.offset, nullptr, address.kind};
}

// Our own USM and SVM can be named as buffers.
Address as_buffer(const Address& address) {
  if (is_buffer(address) || address.kind == USMEM_KIND_UNKNOWN) return address;
  cl_mem whole = buffer_of(address.base);
  return whole != nullptr ? Address{whole, address.offset, nullptr, address.kind} : address;
}

// One command. `done` asks for its event, and lets it block.
void copy_command(Queue& queue, Address dst, Address src, size_t size, cl_event* done) {
  const cl_uint blocking = done != nullptr;
  if (!is_buffer(dst) && !is_buffer(src)) {
    const Device& device = *queue.device;
    const auto& copy =
        device.model == MemoryModel::usm ? device.usm.clEnqueueMemcpyINTEL : api.clEnqueueSVMMemcpy;
    return copy(queue.next(), blocking, dst.pointer, src.pointer, size, 0U, nullptr, done);
  }
  HeldBuffer alias;
  dst = beside_buffer(queue, dst, size, alias);
  src = beside_buffer(queue, src, size, alias);
  if (!is_buffer(src)) {
    api.clEnqueueWriteBuffer(queue.next(), mem(dst), blocking, dst.offset, size, src.pointer, 0U,
                             nullptr, done);
  } else if (!is_buffer(dst)) {
    api.clEnqueueReadBuffer(queue.next(), mem(src), blocking, src.offset, size, dst.pointer, 0U,
                            nullptr, done);
  } else {
    api.clEnqueueCopyBuffer(queue.next(), mem(src), mem(dst), src.offset, dst.offset, size, 0U,
                            nullptr, done);
  }
}

// A processor's buffers map without a copy, and its runtime copies them with one plain memcpy.
void copy_through_mappings(Queue& queue, const Address& dst, const Address& src, size_t size) {
  const auto map = [&](const Address& address, cl_ulong access) {
    if (!is_buffer(address)) return address.pointer;
    return api.clEnqueueMapBuffer.create(queue.next(), mem(address), 1U, access, address.offset,
                                         size, 0U, nullptr, nullptr);
  };
  const auto unmap = [&](const Address& address, void* mapping) {
    if (!is_buffer(address)) return;
    api.clEnqueueUnmapMemObject(queue.next(), mem(address), mapping, 0U, nullptr, nullptr);
    queue.submit();
  };
  void* from = map(src, MAP_READ);
  void* to = nullptr;
  try {
    to = map(dst, MAP_WRITE_INVALIDATE_REGION);
  } catch (const Error&) {
    unmap(src, from);
    throw;
  }
  host_copy_bytes(to, from, size);
  unmap(src, from);
  unmap(dst, to);
  queue.finish();
}

template <class Action>
void in_chunks(size_t size, size_t chunk, Action action) {
  for (size_t done = 0; done < size; done += chunk) {
    action(static_cast<int64_t>(done), std::min(chunk, size - done));
  }
}

void fill_command(Queue& queue, const Address& dst, uint8_t value, size_t unit, size_t size) {
  if (size == 0) return;
  const Device& device = *queue.device;
  // Static, because some runtimes read the pattern only when the command runs.
  static const auto patterns = [] {
    std::array<uint32_t, 256> words{};
    for (uint32_t byte = 0; byte < words.size(); ++byte) words[byte] = byte * 0x01010101U;
    return words;
  }();
  const void* pattern = &patterns[value];
  if (is_buffer(dst)) {
    api.clEnqueueFillBuffer(queue.next(), mem(dst), pattern, unit, dst.offset, size, 0U, nullptr,
                            nullptr);
  } else {
    const auto& fill = device.model == MemoryModel::usm ? device.usm.clEnqueueMemFillINTEL
                                                        : api.clEnqueueSVMMemFill;
    fill(queue.next(), dst.pointer, pattern, unit, size, 0U, nullptr, nullptr);
  }
}

void fill_through_relay(Queue& queue, const Address& dst, uint8_t value, size_t size) {
  if (size == 0) return;
  const size_t chunk = std::min(size, relay_size);
  const HeldBuffer relay = create_buffer(*queue.context, chunk);
  enqueue_fill(queue, start_of(relay), value, chunk);
  in_chunks(size, chunk, [&](int64_t at, size_t length) {
    copy_command(queue, be::advance(dst, at), start_of(relay), length, nullptr);
  });
}

}  // namespace

bool is_host_only(const Device& device, const Address& address) {
  return address.kind == USMEM_KIND_UNKNOWN ||
         (address.kind == USMEM_KIND_HOST && device.maps_host_memory());
}

void enqueue_copy(Queue& queue, const Address& dst, const Address& src, size_t size) {
  const Device& device = *queue.device;
  if (!device.maps_host_memory() || !is_host_only(device, dst) || !is_host_only(device, src)) {
    return copy_command(queue, dst, src, size, nullptr);
  }
  // No buffer command copies from host to host. The runtime keeps the relay while it is in use.
  const HeldBuffer relay = create_buffer(*queue.context, std::min(size, relay_size));
  in_chunks(size, relay_size, [&](int64_t at, size_t length) {
    copy_command(queue, start_of(relay), be::advance(src, at), length, nullptr);
    copy_command(queue, be::advance(dst, at), start_of(relay), length, nullptr);
  });
}

void copy_and_wait(Queue& queue, const Address& dst, const Address& src, size_t size) {
  const Device& device = *queue.device;
  const auto suits_host = [&device](const Address& address) {
    // Touching shared memory would take it away from a GPU.
    return is_on_host(device, address) &&
           (device.is_processor || address.kind != USMEM_KIND_SHARED);
  };
  if (suits_host(dst) && suits_host(src)) {
    // A hand-over to the runtime's threads costs a hundred times more than a small copy.
    queue.finish();
    host_copy_bytes(dst.pointer, src.pointer, size);
    return;
  }
  const auto can_map = [&](const Address& address) {
    if (!is_buffer(address)) return suits_host(address);
    // Another library's buffer may forbid the host to read it or to write it.
    const auto flags = api.clGetMemObjectInfo.get<cl_ulong>(mem(address), MEM_FLAGS);
    return (flags & (MEM_HOST_WRITE_ONLY | MEM_HOST_READ_ONLY | MEM_HOST_NO_ACCESS)) == 0;
  };
  if (device.is_processor && size >= least_mapped_size && can_map(dst) && can_map(src)) {
    return copy_through_mappings(queue, dst, src, size);
  }
  const uint64_t earlier = queue.submitted();
  // NVIDIA's runtime moves pageable memory much sooner by a buffer command than by an SVM copy.
  const bool prefers_buffers = device.maps_host_memory() &&
                               (dst.kind == USMEM_KIND_UNKNOWN || src.kind == USMEM_KIND_UNKNOWN);
  const Address to = prefers_buffers ? as_buffer(dst) : dst;
  const Address from = prefers_buffers ? as_buffer(src) : src;
  if (is_buffer(from) && is_on_host(device, to)) {
    api.clEnqueueReadBuffer(queue.next(), mem(from), 1U, from.offset, size, to.pointer, 0U, nullptr,
                            nullptr);
  } else {
    HeldEvent done;
    copy_command(queue, to, from, size, done.receive());
    // A blocking write may return as soon as the runtime has taken the data.
    cl_event event = done.get();
    api.clWaitForEvents(1U, &event);
  }
  queue.note_complete(earlier);
}

void enqueue_rows(Queue& queue, const Address& dst, size_t dst_pitch, const Address& src,
                  size_t src_pitch, size_t width, size_t rows) {
  const Device& device = *queue.device;
  // Only buffers have rectangle commands.
  const Address to = as_buffer(dst);
  const Address from = as_buffer(src);
  const size_t dst_origin[3] = {is_buffer(to) ? to.offset : 0, 0, 0};
  const size_t src_origin[3] = {is_buffer(from) ? from.offset : 0, 0, 0};
  const size_t region[3] = {width, rows, 1};
  constexpr size_t derived = 0;
  const bool is_near =
      std::max(dst_origin[0] + rows * dst_pitch, src_origin[0] + rows * src_pitch) <= offset_limit;
  if (is_near && is_buffer(to) && is_on_host(device, from)) {
    api.clEnqueueWriteBufferRect(queue.next(), mem(to), 0U, dst_origin, src_origin, region,
                                 dst_pitch, derived, src_pitch, derived, from.pointer, 0U, nullptr,
                                 nullptr);
  } else if (is_near && is_buffer(from) && is_on_host(device, to)) {
    api.clEnqueueReadBufferRect(queue.next(), mem(from), 0U, src_origin, dst_origin, region,
                                src_pitch, derived, dst_pitch, derived, to.pointer, 0U, nullptr,
                                nullptr);
  } else if (is_near && is_buffer(to) && is_buffer(from) && to.base != from.base) {
    api.clEnqueueCopyBufferRect(queue.next(), mem(from), mem(to), src_origin, dst_origin, region,
                                src_pitch, derived, dst_pitch, derived, 0U, nullptr, nullptr);
  } else {
    for (size_t row = 0; row < rows; ++row) {
      enqueue_copy(queue, be::advance(dst, static_cast<int64_t>(row * dst_pitch)),
                   be::advance(src, static_cast<int64_t>(row * src_pitch)), width);
    }
  }
}

void enqueue_fill(Queue& queue, const Address& start, uint8_t value, size_t size) {
  if (is_host_only(*queue.device, start)) return fill_through_relay(queue, start, value, size);
  // After one SVM fill, NVIDIA's runtime never frees the context or its threads.
  const Address dst = queue.device->maps_host_memory() ? as_buffer(start) : start;
  if (is_buffer(dst) && dst.offset + size > offset_limit) {
    const size_t near = offset_limit - std::min(offset_limit, dst.offset);
    fill_through_relay(queue, be::advance(dst, static_cast<int64_t>(near)), value, size - near);
    size = near;
  }
  constexpr size_t word = sizeof(uint32_t);
  constexpr size_t small = 4096;
  // Some runtimes count a fill's length in 32 bits.
  constexpr size_t longest = size_t{1} << 30;
  if (size <= small || queue.device->is_processor) {
    return in_chunks(size, longest, [&](int64_t at, size_t length) {
      fill_command(queue, be::advance(dst, at), value, 1, length);
    });
  }
  // A GPU fills by words faster, which needs an aligned start and length.
  const size_t position = is_buffer(dst) ? dst.offset : reinterpret_cast<uintptr_t>(dst.pointer);
  const size_t head = -position % word;
  const size_t body = (size - head) / word * word;
  fill_command(queue, dst, value, 1, head);
  in_chunks(body, longest, [&](int64_t at, size_t length) {
    fill_command(queue, be::advance(dst, static_cast<int64_t>(head) + at), value, word, length);
  });
  fill_command(queue, be::advance(dst, static_cast<int64_t>(head + body)), value, 1,
               size - head - body);
}

}  // namespace usm::opencl
