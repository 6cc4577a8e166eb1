// The methods and properties of the memory classes.
#include "dpctl/byte_operand.hpp"
#include "dpctl/memory.hpp"
#include "dpctl/sycl_interface.hpp"
#include "memory/import.hpp"
#include "runtime/handles.hpp"

namespace usm::py {
namespace {

usmem_kind kind_seen_from(const PyMemory& self, nb::handle syclobj) {
  if (syclobj.is_none()) return self.memory.kind();
  Ref<Context> context;
  if (const Ref<Queue> queue = adopt_queue(syclobj)) {
    context = queue->context();
  } else if (context = adopt_context(syclobj); !context) {
    fail(USMEM_ERROR_INVALID_TYPE, "syclobj must be a Queue, a Context or None, not ",
         class_name(syclobj));
  }
  if (context.get() == &self.memory.allocation->context()) return self.memory.kind();
  const void* pointer = self.memory.pointer();
  return pointer ? query_pointer(*context, pointer).kind : usmem_kind{USMEM_KIND_UNKNOWN};
}

nb::object copy_to_host(const PyMemory& self, nb::handle given) {
  const size_t size = self.memory.nbytes;
  nb::object target = given.is_none() ? numpy().attr("empty")(size, "u1") : nb::borrow(given);
  const ByteOperand host(target, "the destination", Access::write);
  if (host.size() < size) {
    fail(USMEM_ERROR_INVALID_VALUE, "the destination holds ", host.size(),
         " bytes, too few for the ", size, " to copy; copy a slice, m[:n], for fewer");
  }
  copy_bytes(host.bytes(), self.memory, size);
  return target;
}

void copy_into(const PyMemory& self, Bytes source, size_t size) {
  if (size > self.memory.nbytes) {
    fail(USMEM_ERROR_INVALID_VALUE, "the source holds ", size, " bytes, too many for ",
         self.memory.nbytes, " bytes of ", kind_name(self.memory.kind()), " memory");
  }
  copy_bytes(self.memory, source, size);
}

void copy_from_host(const PyMemory& self, nb::handle object) {
  const ByteOperand host(object, "the source", Access::read);
  copy_into(self, host.bytes(), host.size());
}

void copy_from_device(const PyMemory& self, nb::handle object) {
  if (const PyMemory* ours = as_memory(object)) {
    return copy_into(self, ours->memory, ours->memory.nbytes);
  }
  const Memory source = memory_from(object).memory;
  copy_into(self, source, source.nbytes);
}

uintptr_t exported_pointer(const PyMemory& self) {
  require_address(self.memory);
  export_to_host(self.memory);
  return reinterpret_cast<uintptr_t>(self.memory.pointer());
}

nb::dict memory_sycl_interface(const PyMemory& self) {
  const Layout bytes{{static_cast<int64_t>(self.memory.nbytes)}, {1}, 1};
  return make_sycl_interface(Array{self.memory, 0, bytes, DType{}}, !self.memory.readonly);
}

nb::str memory_repr(const PyMemory& self) {
  const Address address = self.memory.address();
  return make_str(concat("<SYCL(TM) USM-", kind_name(self.memory.kind()), " allocation of ",
                         self.memory.nbytes, " bytes at ",
                         address.pointer ? address.pointer : address.base, ">"));
}

void add_place_members(nb::handle type) {
  const auto nbytes = [](const PyMemory& self) { return self.memory.nbytes; };
  add_property(type, "nbytes", nbytes);
  add_property(type, "size", nbytes);
  add_property(type, "readonly", [](const PyMemory& self) { return self.memory.readonly; });
  add_property(type, "queue", [](const PyMemory& self) { return to_python(*self.memory.queue); });
  add_property(type, "context",
               [](const PyMemory& self) { return to_python(self.memory.queue->context()); });
  add_property(type, "device",
               [](const PyMemory& self) { return to_python(self.memory.queue->device()); });
  add_property(type, "reference_obj", [](const PyMemory& self) {
    return self.reference ? nb::borrow(self.reference) : nb::none();
  });
  add_property(type, "_pointer", exported_pointer);
  add_property(type, "__sycl_usm_array_interface__", memory_sycl_interface);
  add_method(
      type, "get_usm_type",
      [](const PyMemory& self, nb::handle syclobj) {
        return kind_name(kind_seen_from(self, syclobj));
      },
      "syclobj"_a = nb::none());
  add_method(type, "get_usm_type_enum", kind_seen_from, "syclobj"_a = nb::none());
  add_method(type, "__repr__", memory_repr);
  add_method(type, "__sizeof__",
             [](const PyMemory& self) { return sizeof(PyMemory) + self.memory.nbytes; });
}

void add_copy_members(nb::handle type) {
  add_method(type, "copy_to_host", copy_to_host, "obj"_a = nb::none());
  add_method(type, "copy_from_host", copy_from_host, "obj"_a);
  add_method(type, "copy_from_device", copy_from_device, "obj"_a.none());
  add_method(
      type, "memset",
      [](const PyMemory& self, nb::handle val) { fill_bytes(self.memory, low_byte_of(val)); },
      "val"_a = 0);
  const auto to_bytes = [](const PyMemory& self) { return bytes_of(self.memory); };
  add_method(type, "tobytes", to_bytes);
  add_method(type, "__bytes__", to_bytes);
}

}  // namespace

uint8_t low_byte_of(nb::handle value) {
  if (!PyIndex_Check(value.ptr())) {
    fail(USMEM_ERROR_INVALID_TYPE, "val must be an integer, not ", class_name(value));
  }
  return static_cast<uint8_t>(
      PyLong_AsUnsignedLongMask(checked(PyNumber_Index(value.ptr())).ptr()));
}

void bind_memory_members(nb::module_& module) {
  add_place_members(memory_base_class());
  add_copy_members(memory_base_class());
  module.def("_empty_out", [](PyMemory& self) {
    self.memory = allocate(*self.memory.queue, self.memory.kind(), 0);
    if (self.shared_owner) self.shared_owner->reset();
  });
  add_function(
      module, "as_usm_memory",
      [](nb::handle object) {
        MemorySource source = memory_from(object);
        return to_python(std::move(source.memory), source.reference);
      },
      "obj"_a.none());
}

}  // namespace usm::py
