// Arrow's PyCapsule interface, both ways.
#include "exchange/arrow.hpp"

#include <memory>

#include "dlpack.hpp"
#include "interpreter.hpp"
#include "viewing.hpp"

namespace usm::py {
namespace {

PyObject* arrow_device_array_name = nullptr;
PyObject* arrow_array_name = nullptr;

template <class Struct>
void release_arrow(Struct& held) {
  if constexpr (std::is_same_v<Struct, arrow::DeviceColumn>) {
    release_arrow(held.array);
  } else if (held.release != nullptr) {
    held.release(&held);
  }
}

// A consumer moves the struct out and clears its `release`, so the capsule keeps its name.
template <class Struct>
nb::object arrow_capsule(Struct exported, const char* name) {
  const auto destroy = [](void* pointer) noexcept {
    const std::unique_ptr<Struct> held(static_cast<Struct*>(pointer));
    release_arrow(*held);
  };
  return nb::capsule(new Struct(exported), name, destroy);
}

nb::object export_schema_capsule(PyArray& self) {
  return arrow_capsule(export_arrow_schema(self.array), "arrow_schema");
}

// The interface lets a producer ignore `requested_schema`; honouring it would take a copy.
nb::tuple export_column_capsules(PyArray& self, nb::handle /*requested_schema*/) {
  const nb::object schema = export_schema_capsule(self);
  return nb::make_tuple(schema, arrow_capsule(export_arrow_column(self.array), "arrow_array"));
}

nb::tuple export_device_column_capsules(PyArray& self, nb::handle /*requested_schema*/,
                                        const nb::kwargs& options) {
  for (const auto [name, value] : options) {
    if (value.is_none()) continue;
    raise(PyExc_NotImplementedError, "__arrow_c_device_array__ does not know the keyword '",
          text_of(name), "'; leave it out, or pass None");
  }
  const nb::object schema = export_schema_capsule(self);
  const dl::Place place = announced_place(&self.ob_base, self.array);
  return nb::make_tuple(
      schema, arrow_capsule(export_arrow_device_column(self.array, place), "arrow_device_array"));
}

template <class Struct>
Struct& arrow_struct_in(nb::handle capsule, const char* name) {
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) {
    fail(USMEM_ERROR_INVALID_VALUE, "expected a capsule named '", name,
         "' from the Arrow producer, but got ", short_repr(capsule));
  }
  return *static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), name));
}

void drop_arrow_owner(void* owner) { delete static_cast<Owner*>(owner); }

// A Python producer's `release` may take the GIL, which no thread of the runtime may do.
Owner keep_attached(Owner owner) {
  return attached_owner<drop_arrow_owner>(new Owner(std::move(owner)));
}

}  // namespace

std::optional<Array> view_arrow(nb::handle object) {
  nb::object method = optional_attribute(object, arrow_device_array_name);
  const bool has_device = method.is_valid();
  if (!has_device) method = optional_attribute(object, arrow_array_name);
  if (!method.is_valid()) return std::nullopt;
  const nb::object pair = method();
  if (!PyTuple_Check(pair.ptr()) || nb::len(pair) != 2) {
    fail(USMEM_ERROR_INVALID_VALUE,
         text_of(has_device ? arrow_device_array_name : arrow_array_name), " of ",
         class_name(object), " must return a pair of capsules, not ", short_repr(pair));
  }
  const auto& schema = arrow_struct_in<arrow::Schema>(pair[0], "arrow_schema");
  if (has_device) {
    return import_arrow(schema, arrow_struct_in<arrow::DeviceColumn>(pair[1], "arrow_device_array"),
                        keep_attached);
  }
  return import_arrow(schema, arrow_struct_in<arrow::Column>(pair[1], "arrow_array"),
                      keep_attached);
}

void bind_arrow() {
  arrow_device_array_name = intern("__arrow_c_device_array__");
  arrow_array_name = intern("__arrow_c_array__");
  add_method(array_class(), "__arrow_c_schema__", export_schema_capsule,
             "The Arrow type of one contiguous axis of integers or floats.");
  add_method(array_class(), "__arrow_c_array__", export_column_capsules,
             "requested_schema"_a = nb::none(),
             "Arrow's C interface, for memory the host can read.");
  add_method(array_class(), "__arrow_c_device_array__", export_device_column_capsules,
             "requested_schema"_a = nb::none(), "kwargs"_a,
             "Arrow's C Device interface. Its sync_event covers the pending work.");
}

}  // namespace usm::py
