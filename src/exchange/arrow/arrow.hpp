// Between one-dimensional arrays and Arrow's structs. Nothing here knows of Python.
#pragma once

#include "exchange/arrow/abi.hpp"
#include "exchange/dlpack/places.hpp"

namespace usm {

// Nothing unless the format is of integers or floats.
std::optional<Scalar> scalar_of_arrow_format(std::string_view format);

// Each throws USMEM_ERROR_EXCHANGE unless the array is one contiguous axis of integers or IEEE
// floats. The result keeps the memory alive until its `release` is called, from any thread.
arrow::Schema export_arrow_schema(const Array& array);
// For the host: waits for pending work.
arrow::Column export_arrow_column(const Array& array);
// For device memory, `sync_event` completes with the pending work; other memory is waited for.
arrow::DeviceColumn export_arrow_device_column(const Array& array, dl::Place place);

// A read-only view. Moves from `column`, which is released exactly once even if the call throws;
// `schema` stays the caller's. `keep` may wrap the column's owner, to choose who releases it.
// An error names the field of a malformed struct.
using KeepOwner = Owner (*)(Owner);
Array import_arrow(const arrow::Schema& schema, arrow::Column& column, KeepOwner keep = nullptr);
Array import_arrow(const arrow::Schema& schema, arrow::DeviceColumn& column,
                   KeepOwner keep = nullptr);

}  // namespace usm
