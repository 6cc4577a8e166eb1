// Exporting through Arrow's PyCapsule interface.
#include "exchange/arrow/arrow.hpp"

#include <memory>

#include "interop/dlpack.hpp"
#include "support/definitions.hpp"

namespace usm::py {
namespace {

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

}  // namespace

void bind_arrow() {
  add_method(array_class(), "__arrow_c_schema__", export_schema_capsule);
  add_method(array_class(), "__arrow_c_array__", export_column_capsules,
             "requested_schema"_a = nb::none());
  add_method(array_class(), "__arrow_c_device_array__", export_device_column_capsules,
             "requested_schema"_a = nb::none(), "kwargs"_a);
}

}  // namespace usm::py
