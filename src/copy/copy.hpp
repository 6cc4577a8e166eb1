// Copies and fills between any two places. Each is ordered behind the work it conflicts with.
// A call that throws because of its arguments has changed no data.
#pragma once

#include "memory/array.hpp"

namespace usm {

struct CastOptions;

// Throws if it is read-only, or overlaps itself.
void check_destination(const Array& dst);

// numpy.copyto within one type: any strides and devices, broadcasting, overlap, byte order.
// Without `queue`, it runs on the queue of the operand that is on a device.
void copy(const Array& dst, const Array& src, Queue* queue = nullptr);
Event copy_async(const Array& dst, const Array& src, Queue* queue = nullptr,
                 std::span<const Event> depends = {});
// The same between any types that the options allow, converting as it moves.
void convert(const Array& dst, const Array& src, const CastOptions& options,
             Queue* queue = nullptr);
Event convert_async(const Array& dst, const Array& src, const CastOptions& options,
                    Queue* queue = nullptr, std::span<const Event> depends = {});

// `element` points at one value of the array's type, in the array's byte order.
void fill(const Array& dst, const void* element);

// A new array with the same values, in this machine's byte order.
Array clone(const Array& src, Queue& queue, usmem_kind kind, Order order = Order::keep);
// A new array of this type, which permits the cast whatever `options.casting` is.
Array clone_as(const Array& src, DType dtype, CastOptions options, Queue& queue, usmem_kind kind,
               Order order = Order::keep);

// Host memory with byte strides, borrowed for the call.
struct StridedPointer {
  void* element_zero;
  std::span<const int64_t> shape;
  std::span<const int64_t> strides;
  DType dtype;
};
// copy(), for ordinary memory that is so small that making arrays of it would take longer. False,
// having done nothing, for anything else, which includes every mistake.
bool try_copy_at_once(const StridedPointer& dst, const StridedPointer& src);

// One side of a byte copy, borrowed for the call: a memory view, or plain host memory.
struct Bytes {
  Bytes(const Memory& view) : memory(&view) {}
  explicit Bytes(const void* pointer) : host(const_cast<void*>(pointer)) {}

  const Memory* memory = nullptr;
  void* host = nullptr;
};

// As memmove. Throws if `size` is more than a memory view holds, or `dst` is read-only.
void copy_bytes(Bytes dst, Bytes src, size_t size, Queue* queue = nullptr);
Event copy_bytes_async(const Memory& dst, const Memory& src, size_t size, Queue* queue = nullptr,
                       std::span<const Event> depends = {});

void fill_bytes(const Memory& dst, uint8_t value, Queue* queue = nullptr);
Event fill_bytes_async(const Memory& dst, uint8_t value, Queue* queue = nullptr,
                       std::span<const Event> depends = {});

// Hints about shared memory; they do nothing where the back end takes none. Both wait.
void prefetch(Queue& queue, const Memory& memory);
void advise(Queue& queue, const Memory& memory, int32_t advice);

// Host and device bytes that staging holds for the queue's device. At most max_staging_bytes.
size_t staging_bytes(Queue& queue);
inline constexpr size_t max_staging_bytes = size_t{128} << 20;

}  // namespace usm
