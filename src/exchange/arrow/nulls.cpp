#include "exchange/arrow/nulls.hpp"

#include <algorithm>
#include <cstdlib>

namespace usm {
namespace {

constexpr int deepest_arrow_type = 64;

// Elements of an array, counted from its `offset`.
struct ArrowRows {
  int64_t begin = 0;
  int64_t end = INT64_MAX;
};

// The producer may leave the count to the consumer, as -1. A count is of the whole array.
bool marks_null(const arrow::Column& column, ArrowRows rows, bool on_host) {
  if (column.null_count == 0) return false;
  if (column.null_count > 0 && rows.end - rows.begin == column.length) return true;
  if (column.n_buffers < 1 || column.buffers == nullptr || column.buffers[0] == nullptr) {
    return false;
  }
  if (!on_host) return true;
  const auto* validity = static_cast<const uint8_t*>(column.buffers[0]);
  for (int64_t bit = column.offset + rows.begin; bit < column.offset + rows.end; ++bit) {
    if ((validity[bit / 8] >> (bit % 8) & 1) == 0) return true;
  }
  return false;
}

// A slice of records or of fixed-size lists keeps whole children. In other types all rows count.
ArrowRows rows_of_children(const char* format, int64_t offset, ArrowRows rows) {
  const std::string_view type(format);
  const int64_t width = type == "+s"              ? 1
                        : type.starts_with("+w:") ? std::strtoll(format + 3, nullptr, 10)
                                                  : -1;
  ArrowRows scaled;
  const bool known = width >= 0 &&
                     !__builtin_mul_overflow(offset + rows.begin, width, &scaled.begin) &&
                     !__builtin_mul_overflow(offset + rows.end, width, &scaled.end);
  return known ? scaled : ArrowRows{};
}

bool holds_null(const arrow::Schema* schema, const arrow::Column* column, ArrowRows rows,
                bool on_host, int depth) {
  const bool is_whole = schema && column && schema->format && column->length >= 0 &&
                        column->offset >= 0 && column->offset <= INT64_MAX - column->length &&
                        column->n_children == schema->n_children &&
                        (column->n_children == 0 || (column->children && schema->children));
  if (!is_whole || depth > deepest_arrow_type) {
    fail(USMEM_ERROR_INVALID_VALUE,
         "the Arrow array's 'length', 'offset' or 'children' do not match its schema, or its types "
         "nest more than ",
         deepest_arrow_type, " deep");
  }
  rows.end = std::min(rows.end, column->length);
  if (rows.begin >= rows.end) return false;
  const std::string_view type(schema->format);
  // A union's first buffer is no bitmap.
  if (type == "n" || (!type.starts_with("+u") && marks_null(*column, rows, on_host))) return true;
  if (schema->dictionary != nullptr) {
    return holds_null(schema->dictionary, column->dictionary, {}, on_host, depth + 1);
  }
  const ArrowRows inner = rows_of_children(schema->format, column->offset, rows);
  for (int64_t child = 0; child < column->n_children; ++child) {
    if (holds_null(schema->children[child], column->children[child], inner, on_host, depth + 1)) {
      return true;
    }
  }
  return false;
}

}  // namespace

void refuse_nulls(const arrow::Schema& schema, const arrow::Column& column, bool on_host) {
  if (!holds_null(&schema, &column, {}, on_host, 0)) return;
  throw MissingValues(
      USMEM_ERROR_EXCHANGE,
      "cannot take Arrow data with nulls (a 'null_count' is not 0), because missing values would "
      "become numbers; fill them with fill_null(value), or drop them");
}

}  // namespace usm
