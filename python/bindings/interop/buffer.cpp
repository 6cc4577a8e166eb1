// The buffer protocol, both ways.
#include <memory>

#include "array/arguments.hpp"
#include "array/viewing.hpp"
#include "memory/import.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

bool asks_for(int flags, int request) { return (flags & request) == request; }

// The layout that the request needs and the array lacks; else null.
const char* missing_contiguity(const Layout& layout, int flags) {
  const bool c = is_c_contiguous(layout);
  if (!c && (asks_for(flags, PyBUF_C_CONTIGUOUS) || !asks_for(flags, PyBUF_STRIDES))) return "C";
  if (asks_for(flags, PyBUF_F_CONTIGUOUS) && !is_f_contiguous(layout)) return "F";
  if (asks_for(flags, PyBUF_ANY_CONTIGUOUS) && !c && !is_f_contiguous(layout)) return "C";
  return nullptr;
}

void check_buffer_request(const Array& array, int flags) {
  if (array.memory.kind() == USMEM_KIND_DEVICE) {
    fail(USMEM_ERROR_EXCHANGE, "the host cannot address device memory on ",
         array.queue().device().label(), "; copy it with usmem.asnumpy(x)");
  }
  if (asks_for(flags, PyBUF_WRITABLE) && array.memory.readonly) {
    fail(USMEM_ERROR_EXCHANGE, "a writable buffer was asked of a read-only array; pass x.copy()");
  }
  if (const char* order = missing_contiguity(array.layout, flags)) {
    fail(USMEM_ERROR_EXCHANGE, "a contiguous buffer was asked of an array of shape ",
         to_string(array.layout.shape), " and byte strides ", to_string(array.layout.strides),
         "; pass x.copy(order='", order, "')");
  }
  if (asks_for(flags, PyBUF_FORMAT) && buffer_format_of(array.dtype) == nullptr) {
    fail(USMEM_ERROR_EXCHANGE, "the buffer protocol has no format for ", dtype_text(array.dtype),
         "; use DLPack, or a view of it as integers");
  }
}

}  // namespace

int array_get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept {
  view->obj = nullptr;
  return guarded(-1, [=] {
    // An Array's layout never changes, so the buffer can point into it.
    Array& array = as_py_array(self)->array;
    check_buffer_request(array, flags);
    export_to_host(array.memory);
    const bool has_axes = array.layout.rank() > 0;
    const bool shaped = asks_for(flags, PyBUF_ND);
    *view = {};
    view->buf = array.address().pointer;
    view->len = array.layout.nbytes();
    view->itemsize = array.layout.itemsize;
    view->readonly = array.memory.readonly ? 1 : 0;
    view->ndim = shaped ? static_cast<int>(array.layout.rank()) : 1;
    if (asks_for(flags, PyBUF_FORMAT))
      view->format = const_cast<char*>(buffer_format_of(array.dtype));
    if (shaped && has_axes) view->shape = array.layout.shape.data();
    if (asks_for(flags, PyBUF_STRIDES) && has_axes) view->strides = array.layout.strides.data();
    view->obj = Py_NewRef(self);
    return 0;
  });
}

std::optional<Array> view_buffer(nb::handle object) {
  if (PyObject_CheckBuffer(object.ptr()) == 0) return std::nullopt;
  auto held = std::make_unique<Buffer>(object, PyBUF_RECORDS_RO);
  const Buffer& buffer = *held;
  const char* format = buffer->format ? buffer->format : "B";
  const std::optional<DType> dtype = parse_buffer_format(format);
  if (!dtype || dtype->itemsize() != buffer->itemsize) {
    fail(USMEM_ERROR_INVALID_TYPE, "the buffer of ", class_name(object), " has 'format' \"", format,
         "\" in ", buffer->itemsize,
         " bytes, which is not an element type of usmem (objects, strings and records are not); "
         "view its bytes with memoryview(obj).cast('B')");
  }
  const auto rank = static_cast<size_t>(buffer->ndim);
  const Dims shape = buffer->shape || rank == 0 ? Dims({buffer->shape, rank})
                                                : Dims{buffer->len / buffer->itemsize};
  Layout layout = dense_layout(shape, dtype->itemsize());
  if (buffer->strides) layout.strides = Dims({buffer->strides, rank});
  const Extent extent = checked_extent(layout);
  void* start = static_cast<char*>(buffer.data()) + extent.begin;
  const bool readonly = buffer->readonly != 0;
  return Array{view_host(start, extent.size(), readonly, owner_of(held.release())), -extent.begin,
               layout, *dtype};
}

}  // namespace usm::py
