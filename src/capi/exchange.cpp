// DLPack and Arrow. The makers' structs have the layout of our declarations.
#include "capi/barrier.hpp"
#include "exchange/arrow/arrow.hpp"
#include "exchange/dlpack/dlpack.hpp"

using namespace usm;
using namespace usm::capi;

namespace {

template <class Ours, class Theirs>
void import_dlpack(Theirs* tensor, usmem_queue producer, usmem_array* out) {
  // Imported before `out` is checked, so that the deleter runs on that failure too.
  Array array = import_tensor(need(reinterpret_cast<Ours*>(tensor), "tensor"), unwrap(producer));
  usmem_array& result = need(out, "out");
  result = wrap(std::move(array));
}

template <class Ours, class Theirs, class Export>
void export_column(usmem_array array, ArrowSchema* schema, Theirs* column, Export make_column) {
  need(reinterpret_cast<Ours*>(column), "column");
  need(reinterpret_cast<arrow::Schema*>(schema), "schema");
  arrow::Schema described = export_arrow_schema(get(array));
  try {
    *reinterpret_cast<Ours*>(column) = make_column(get(array));
  } catch (const std::exception&) {
    described.release(&described);
    throw;
  }
  *reinterpret_cast<arrow::Schema*>(schema) = described;
}

template <class Ours, class Theirs>
void import_column(const ArrowSchema* schema, Theirs* column, usmem_array* out) {
  Ours& source = need(reinterpret_cast<Ours*>(column), "column");
  // An empty schema is refused as a released one is, and the column is released all the same.
  const arrow::Schema missing{};
  Array array =
      import_arrow(schema ? *reinterpret_cast<const arrow::Schema*>(schema) : missing, source);
  usmem_array& result = need(out, "out");
  result = wrap(std::move(array));
}

}  // namespace

usmem_status usmem_array_to_dlpack(usmem_array array, usmem_queue consumer,
                                   DLManagedTensorVersioned** out) {
  return barrier([&] {
    DLManagedTensorVersioned*& result = need(out, "out");
    const Array& held = get(array);
    hand_over(held.memory, consumer);
    result =
        reinterpret_cast<DLManagedTensorVersioned*>(export_versioned(held, place_of(held.memory)));
  });
}

usmem_status usmem_array_to_dlpack_legacy(usmem_array array, usmem_queue consumer,
                                          DLManagedTensor** out) {
  return barrier([&] {
    DLManagedTensor*& result = need(out, "out");
    const Array& held = get(array);
    hand_over(held.memory, consumer);
    result = reinterpret_cast<DLManagedTensor*>(export_legacy(held, place_of(held.memory)));
  });
}

usmem_status usmem_array_from_dlpack(DLManagedTensorVersioned* tensor, usmem_queue producer,
                                     usmem_array* out) {
  return barrier([&] { import_dlpack<dl::VersionedTensor>(tensor, producer, out); });
}

usmem_status usmem_array_from_dlpack_legacy(DLManagedTensor* tensor, usmem_queue producer,
                                            usmem_array* out) {
  return barrier([&] { import_dlpack<dl::LegacyTensor>(tensor, producer, out); });
}

usmem_status usmem_array_to_arrow(usmem_array array, ArrowSchema* schema, ArrowArray* column) {
  return barrier([&] { export_column<arrow::Column>(array, schema, column, export_arrow_column); });
}

usmem_status usmem_array_to_arrow_device(usmem_array array, ArrowSchema* schema,
                                         ArrowDeviceArray* column) {
  return barrier([&] {
    export_column<arrow::DeviceColumn>(array, schema, column, [](const Array& held) {
      return export_arrow_device_column(held, place_of(held.memory));
    });
  });
}

usmem_status usmem_array_from_arrow(const ArrowSchema* schema, ArrowArray* column,
                                    usmem_array* out) {
  return barrier([&] { import_column<arrow::Column>(schema, column, out); });
}

usmem_status usmem_array_from_arrow_device(const ArrowSchema* schema, ArrowDeviceArray* column,
                                           usmem_array* out) {
  return barrier([&] { import_column<arrow::DeviceColumn>(schema, column, out); });
}
