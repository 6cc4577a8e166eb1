#include "array/chunked.hpp"

#include <utility>

#include "array/arguments.hpp"
#include "array/viewing.hpp"
#include "copy/copy.hpp"
#include "layout/axes.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

// The part of an array that faces a piece of the source, with their last axes aligned.
Array part_facing(Array array, const Dims& whole, nb::handle index) {
  const size_t shared = std::min(array.layout.rank(), whole.size());
  for (size_t back = 1; back <= shared; ++back) {
    const size_t axis = array.layout.rank() - back;
    if (whole[whole.size() - back] == 1 || array.layout.shape[axis] == 1) continue;
    const nb::object range = index[whole.size() - back];
    const auto start = nb::cast<int64_t>(range.attr("start"));
    array.offset += start * array.layout.strides[axis];
    array.layout.shape[axis] = nb::cast<int64_t>(range.attr("stop")) - start;
  }
  return array;
}

Array ordinary_memory_for(const Layout& layout, DType dtype) {
  const Array bytes = convert(numpy().attr("empty")(layout.nbytes(), "uint8"));
  return {bytes.memory, 0, layout, dtype};
}

}  // namespace

ChunkedSource::ChunkedSource(nb::object pieces)
    : pieces_(std::move(pieces)),
      dtype_(dtype_from(pieces_.attr("dtype"))),
      layout_(dense_layout(dims_from(pieces_.attr("shape"), "its shape"), dtype_.itemsize())) {}

std::optional<ChunkedSource> ChunkedSource::of(nb::handle object) {
  PyObject* value = object.ptr();
  if (PyMapping_Check(value) == 0 || PyList_Check(value) || PyTuple_Check(value) ||
      is_numpy_scalar(object) || is_pandas_like(object)) {
    return std::nullopt;
  }
  nb::object pieces = nb::module_::import_("usmem._files.chunked").attr("as_pieces")(object);
  if (pieces.is_none()) return std::nullopt;
  return ChunkedSource(std::move(pieces));
}

void ChunkedSource::copy_to(const Array& dst, const CastOptions& options, Queue* queue) const {
  check_destination(dst);
  checked_cast(dst.dtype, dtype_, dst.layout.shape, options);
  broadcast_strides(layout_, dst.layout.shape);
  if (dst.layout.count() == 0) return;
  for (const nb::handle pair : pieces_.attr("pieces")()) {
    const nb::object index = pair[0];
    CastOptions of_piece = options;
    std::optional<Array> scale;
    std::optional<Array> bias;
    if (options.scale) {
      of_piece.scale = &scale.emplace(part_facing(*options.scale, layout_.shape, index));
    }
    if (options.bias) {
      of_piece.bias = &bias.emplace(part_facing(*options.bias, layout_.shape, index));
    }
    usm::convert(part_facing(dst, layout_.shape, index), convert(pair[1]), of_piece, queue);
    run_deferred_releases();
  }
}

Array ChunkedSource::placed(std::optional<DType> dtype, const Placement& wanted) const {
  const bool stays_ordinary = !wanted.queue && (!wanted.kind || wanted.kind == USMEM_KIND_HOST);
  const DType type = dtype.value_or(stays_ordinary ? dtype_ : DType{dtype_.scalar});
  const CastOptions options{Casting::unsafe};
  checked_cast(type, dtype_, layout_.shape, options);
  const Layout layout = dense_like(layout_, wanted.order, type.itemsize());
  const auto allocate = [&] {
    if (stays_ordinary) return ordinary_memory_for(layout, type);
    const auto [queue, kind] = destination_of_copy(ordinary_memory_for({{}, {}, 1}, {}), wanted);
    return allocate_array(queue, kind, layout, type);
  };
  Array result = allocate();
  copy_to(result, options, nullptr);
  return result;
}

}  // namespace usm::py
