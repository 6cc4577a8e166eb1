// Queue: copies, fills and hints on bytes.
#include "dpctl/byte_operand.hpp"
#include "dpctl/memory.hpp"
#include "runtime/handles.hpp"

namespace usm::py {
namespace {

size_t count_from(nb::handle count) {
  const int64_t number = integer_from(count, "count");
  if (number < 0) fail(USMEM_ERROR_INVALID_VALUE, "count cannot be negative, but is ", number);
  return static_cast<size_t>(number);
}

size_t element_size_from(nb::handle dtype) {
  if (PyUnicode_Check(dtype.ptr())) {
    if (const auto known = parse_typestr(text_of(dtype))) return known->itemsize();
  }
  const auto size = nb::cast<size_t>(numpy().attr("dtype")(dtype).attr("itemsize"));
  if (size == 0) fail(USMEM_ERROR_INVALID_VALUE, "dtype ", short_repr(dtype), " has no size");
  return size;
}

// Both sides of a copy of `count` elements, which each must hold.
struct CopyOperands {
  CopyOperands(nb::handle dest_object, nb::handle src_object, nb::handle count, size_t element)
      : dest(dest_object, "dest", Access::write), src(src_object, "src", Access::read) {
    const size_t elements = count_from(count);
    const bool overflows = __builtin_mul_overflow(elements, element, &size);
    if (overflows || size > dest.size() || size > src.size()) {
      fail(USMEM_ERROR_INVALID_VALUE, "cannot copy ", elements,
           element == 1 ? " bytes" : concat(" elements of ", element, " bytes"), ": src holds ",
           src.size(), " bytes and dest ", dest.size(), "; check count");
    }
  }

  void copy(Queue& queue) const { copy_bytes(dest.bytes(), src.bytes(), size, &queue); }

  nb::object copy_async(Queue& queue, nb::handle events) const {
    std::vector<Event> depends = events_from(events);
    Event event = copy_bytes_async(dest.retained(), src.retained(), size, &queue, depends);
    return to_python(std::move(event), &queue, std::move(depends));
  }

  ByteOperand dest;
  ByteOperand src;
  size_t size = 0;
};

const Memory& memory_argument(nb::handle object) {
  if (const PyMemory* ours = as_memory(object)) return ours->memory;
  fail(USMEM_ERROR_INVALID_TYPE, "mem must be a memory object, not ", class_name(object));
}

// As in dpctl, a hint about no bytes or too many is about all of them.
Memory hinted_range(nb::handle object, nb::handle count) {
  const Memory& memory = memory_argument(object);
  const size_t size = count_from(count);
  return size == 0 || size > memory.nbytes ? memory : memory.slice(0, size);
}

Memory filled_range(nb::handle object, nb::handle count) {
  const Memory& memory = memory_argument(object);
  const size_t size = count_from(count);
  if (size > memory.nbytes) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot set ", size, " bytes of memory that holds ",
         memory.nbytes, "; check count");
  }
  return size == 0 ? memory : memory.slice(0, size);
}

}  // namespace

void bind_queue_copies(nb::module_&) {
  auto type = bound_class<PyQueue>();
  type.def(
      "memcpy",
      [](const PyQueue& self, nb::handle dest, nb::handle src, nb::handle count) {
        CopyOperands(dest, src, count, 1).copy(*self.queue);
      },
      "dest"_a.none(), "src"_a.none(), "count"_a);
  type.def(
      "memcpy_async",
      [](const PyQueue& self, nb::handle dest, nb::handle src, nb::handle count,
         nb::handle events) {
        return CopyOperands(dest, src, count, 1).copy_async(*self.queue, events);
      },
      "dest"_a.none(), "src"_a.none(), "count"_a, "dEvents"_a = nb::none());
  type.def(
      "copy",
      [](const PyQueue& self, nb::handle dest, nb::handle src, nb::handle count, nb::handle dtype) {
        CopyOperands(dest, src, count, element_size_from(dtype)).copy(*self.queue);
      },
      "dest"_a.none(), "src"_a.none(), "count"_a, "dtype"_a = "u1");
  type.def(
      "copy_async",
      [](const PyQueue& self, nb::handle dest, nb::handle src, nb::handle count, nb::handle events,
         nb::handle dtype) {
        return CopyOperands(dest, src, count, element_size_from(dtype))
            .copy_async(*self.queue, events);
      },
      "dest"_a.none(), "src"_a.none(), "count"_a, "dEvents"_a = nb::none(), "dtype"_a = "u1");

  type.def(
      "memset",
      [](const PyQueue& self, nb::handle mem, nb::handle val, nb::handle count) {
        fill_bytes(filled_range(mem, count), low_byte_of(val), self.queue.get());
      },
      "mem"_a.none(), "val"_a, "count"_a = 0);
  type.def(
      "memset_async",
      [](const PyQueue& self, nb::handle mem, nb::handle val, nb::handle count, nb::handle events) {
        std::vector<Event> depends = events_from(events);
        Event event =
            fill_bytes_async(filled_range(mem, count), low_byte_of(val), self.queue.get(), depends);
        return to_python(std::move(event), self.queue.get(), std::move(depends));
      },
      "mem"_a.none(), "val"_a, "count"_a = 0, "dEvents"_a = nb::none());

  type.def(
      "prefetch",
      [](const PyQueue& self, nb::handle mem, nb::handle count) {
        prefetch(*self.queue, hinted_range(mem, count));
      },
      "mem"_a.none(), "count"_a = 0);
  type.def(
      "mem_advise",
      [](const PyQueue& self, nb::handle mem, nb::handle count, int32_t advice) {
        advise(*self.queue, hinted_range(mem, count), advice);
      },
      "mem"_a.none(), "count"_a, "advice"_a);
}

}  // namespace usm::py
