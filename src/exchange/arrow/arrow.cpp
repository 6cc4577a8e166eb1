#include "exchange/arrow/arrow.hpp"

#include <memory>

#include "exchange/arrow/nulls.hpp"
#include "memory/import.hpp"

namespace usm {
namespace {

struct ArrowFormat {
  Scalar scalar;
  const char* text;
};
constexpr std::array<ArrowFormat, 11> arrow_formats{{{Scalar::int8, "c"},
                                                     {Scalar::int16, "s"},
                                                     {Scalar::int32, "i"},
                                                     {Scalar::int64, "l"},
                                                     {Scalar::uint8, "C"},
                                                     {Scalar::uint16, "S"},
                                                     {Scalar::uint32, "I"},
                                                     {Scalar::uint64, "L"},
                                                     {Scalar::float16, "e"},
                                                     {Scalar::float32, "f"},
                                                     {Scalar::float64, "g"}}};

const char* checked_arrow_format(const Array& array) {
  if (array.layout.rank() != 1) {
    fail(USMEM_ERROR_EXCHANGE, "Arrow takes one axis, and this array has shape ",
         to_string(array.layout.shape), "; export x.reshape(-1)");
  }
  if (!is_c_contiguous(array.layout) || array.dtype.swapped) {
    fail(USMEM_ERROR_EXCHANGE, "Arrow takes adjacent elements in this machine's byte order, and ",
         array.dtype.swapped ? "this array has the other order"
                             : concat("this array's byte stride is ", array.layout.strides[0]),
         "; export x.copy()");
  }
  for (const ArrowFormat& format : arrow_formats) {
    if (format.scalar == array.dtype.scalar) return format.text;
  }
  fail(USMEM_ERROR_EXCHANGE, "Arrow has no type with the bytes of ",
       scalar_name(array.dtype.scalar), "; export a view of it as integers or floats");
}

struct ExportedColumn {
  Memory memory;
  std::array<const void*, 2> buffers{};
  Ref<Marker> marker;
  void* native_event = nullptr;
};

arrow::Column column_holding(std::unique_ptr<ExportedColumn> held, const Array& array,
                             dl::Place place) {
  const Origin origin = origin_of(array, place);
  const auto offset = static_cast<int64_t>(origin.byte_offset);
  if (offset % array.layout.itemsize != 0) {
    fail(USMEM_ERROR_EXCHANGE, "Arrow counts offsets in elements, and this array starts at byte ",
         offset, " of its buffer; export x.copy()");
  }
  held->memory = array.memory;
  held->buffers[1] = origin.data;
  arrow::Column column{};
  column.length = array.layout.shape[0];
  column.offset = offset / array.layout.itemsize;
  column.n_buffers = 2;
  column.buffers = held->buffers.data();
  column.private_data = held.release();
  column.release = [](arrow::Column* self) {
    delete static_cast<ExportedColumn*>(self->private_data);
    self->release = nullptr;
  };
  return column;
}

DType dtype_of_column(const arrow::Schema& schema, const arrow::DeviceColumn& column) {
  if (schema.release == nullptr || schema.format == nullptr) {
    fail(USMEM_ERROR_INVALID_VALUE, "the Arrow schema's ",
         schema.release ? "'format'" : "'release'", " is null; a schema can be consumed only once");
  }
  const auto scalar = scalar_of_arrow_format(schema.format);
  if (scalar && schema.dictionary == nullptr) return {*scalar};
  // First, since a refusal of the type lets another protocol try.
  refuse_nulls(schema, column.array, column.device_type == dl::cpu);
  if (schema.dictionary != nullptr) {
    fail(USMEM_ERROR_EXCHANGE, "the Arrow schema has a 'dictionary'; decode the array first");
  }
  fail(USMEM_ERROR_EXCHANGE, "cannot view an Arrow array whose 'format' is \"", schema.format,
       "\": only integers and floats are stored one element after another; cast it first");
}

ForeignArray read_column(const arrow::Schema& schema, const arrow::DeviceColumn& device_column) {
  const DType dtype = dtype_of_column(schema, device_column);
  const arrow::Column& column = device_column.array;
  const auto require = [](bool holds, const char* field, int64_t value, const char* rule) {
    if (holds) return;
    fail(USMEM_ERROR_INVALID_VALUE, "the Arrow array's '", field, "' is ", value, "; it must ",
         rule);
  };
  const int64_t most = INT64_MAX / dtype.itemsize();
  require(column.length >= 0 && column.length <= most, "length", column.length,
          "be a count whose bytes fit 63 bits");
  require(column.offset >= 0 && column.offset <= most - column.length, "offset", column.offset,
          "be a count whose bytes fit 63 bits");
  require(column.null_count >= -1 && column.null_count <= column.length, "null_count",
          column.null_count, "be from -1 to 'length'");
  require(column.n_buffers == 2, "n_buffers", column.n_buffers, "be 2 for a primitive type");
  require(column.n_children == 0, "n_children", column.n_children, "be 0 for a primitive type");
  require(column.buffers != nullptr, "buffers", 0, "point to two addresses");
  const bool on_host = device_column.device_type == dl::cpu;
  // Arrow lets a device that has no number be -1.
  const int64_t id = std::max<int64_t>(device_column.device_id, 0);
  require(id <= INT32_MAX, "device_id", id, "be a device's number");
  require(!on_host || device_column.sync_event == nullptr, "device_type", dl::cpu,
          "not be the CPU when there is a 'sync_event'");
  refuse_nulls(schema, column, on_host);
  if (column.length > 0 && column.buffers[1] == nullptr) {
    fail(USMEM_ERROR_INVALID_VALUE, "the Arrow array's 'buffers' has no values, but 'length' is ",
         column.length);
  }
  return {{device_column.device_type, static_cast<int32_t>(id)},
          {const_cast<void*>(column.buffers[1]),
           static_cast<uint64_t>(column.offset * dtype.itemsize())},
          dense_layout({column.length}, dtype.itemsize()),
          dtype,
          true};
}

}  // namespace

std::optional<Scalar> scalar_of_arrow_format(std::string_view format) {
  for (const ArrowFormat& known : arrow_formats) {
    if (format == known.text) return known.scalar;
  }
  return std::nullopt;
}

arrow::Schema export_arrow_schema(const Array& array) {
  arrow::Schema schema{};
  schema.format = checked_arrow_format(array);
  schema.name = "";
  schema.release = [](arrow::Schema* self) { self->release = nullptr; };
  return schema;
}

arrow::Column export_arrow_column(const Array& array) {
  checked_arrow_format(array);
  if (!array.memory.is_host_accessible()) {
    fail(USMEM_ERROR_EXCHANGE, "Arrow's C interface takes host memory, and this array is on ",
         array.queue().device().label(), "; use the C Device interface, or usmem.asnumpy(x)");
  }
  export_to_host(array.memory);
  return column_holding(std::make_unique<ExportedColumn>(), array, {});
}

arrow::DeviceColumn export_arrow_device_column(const Array& array, dl::Place place) {
  checked_arrow_format(array);
  auto held = std::make_unique<ExportedColumn>();
  arrow::DeviceColumn column{};
  column.device_type = place.type;
  column.device_id = place.type == dl::cpu ? -1 : place.id;
  const usmem_api api = api_of(place.type);
  if (api == 0 || array.memory.is_host_accessible()) export_to_host(array.memory);
  if (api != 0) {
    Queue& queue = array.queue();
    export_to_queue(array.memory, queue);
    held->marker = queue.timeline().record_marker().first;
    held->native_event = queue.backend().native(USMEM_BE_EVENT, held->marker->handle(), api);
    // A native SYCL handle is already a pointer to the event.
    column.sync_event = api == USMEM_API_SYCL ? held->native_event : &held->native_event;
  }
  column.array = column_holding(std::move(held), array, place);
  return column;
}

Array import_arrow(const arrow::Schema& schema, arrow::Column& column, KeepOwner keep) {
  arrow::DeviceColumn on_host{column, -1, dl::cpu};
  column.release = nullptr;
  return import_arrow(schema, on_host, keep);
}

Array import_arrow(const arrow::Schema& schema, arrow::DeviceColumn& column, KeepOwner keep) {
  if (column.array.release == nullptr) {
    fail(USMEM_ERROR_INVALID_VALUE,
         "the Arrow array's 'release' is null; an array can be consumed only once");
  }
  auto* moved = new arrow::DeviceColumn(column);
  column.array.release = nullptr;
  Owner owner(moved, [](void* held) {
    const std::unique_ptr<arrow::DeviceColumn> taken(static_cast<arrow::DeviceColumn*>(held));
    taken->array.release(&taken->array);
  });
  if (keep) owner = keep(std::move(owner));
  const ForeignArray foreign = read_column(schema, *moved);
  const usmem_api api = api_of(foreign.place.type);
  // An empty view does not keep the column, nor therefore its event.
  void* sync_event = foreign.layout.count() > 0 ? moved->sync_event : nullptr;
  if (sync_event != nullptr && api == 0) {
    fail(USMEM_ERROR_EXCHANGE, "cannot wait for the Arrow array's 'sync_event' on ",
         to_string(foreign.place));
  }
  Array array = view_foreign(foreign, std::move(owner));
  if (sync_event != nullptr) {
    void* native = api == USMEM_API_SYCL ? sync_event : *static_cast<void**>(sync_event);
    array.queue().order_after(Event::adopt(api, native, &array.queue().device()));
    note_producer_work(array.memory);
  }
  return array;
}

}  // namespace usm
