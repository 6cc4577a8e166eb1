// Reading Arrow's PyCapsule interface: arrays, and streams of them.
#include "interop/arrow_import.hpp"

#include "array/viewing.hpp"
#include "exchange/arrow/arrow.hpp"
#include "exchange/arrow/nulls.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

struct {
  PyObject* device_array;
  PyObject* array;
  PyObject* stream;
  PyObject* length;
} arrow_names;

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

// Calls use(schema, column) with the object's array, which is a Column or a DeviceColumn.
template <class Use>
void with_arrow_array(nb::handle object, const Use& use) {
  nb::object method = optional_attribute(object, arrow_names.device_array);
  const bool has_device = method.is_valid();
  if (!has_device) method = optional_attribute(object, arrow_names.array);
  if (!method.is_valid()) return;
  const nb::object pair = method();
  if (!PyTuple_Check(pair.ptr()) || nb::len(pair) != 2) {
    fail(USMEM_ERROR_INVALID_VALUE,
         text_of(has_device ? arrow_names.device_array : arrow_names.array), " of ",
         class_name(object), " must return a pair of capsules, not ", short_repr(pair));
  }
  const auto& schema = arrow_struct_in<arrow::Schema>(pair[0], "arrow_schema");
  if (has_device) {
    use(schema, arrow_struct_in<arrow::DeviceColumn>(pair[1], "arrow_device_array"));
  } else {
    use(schema, arrow_struct_in<arrow::Column>(pair[1], "arrow_array"));
  }
}

// A struct that a stream fills in, and that is ours to release.
template <class Struct>
struct Received : Struct {
  Received() : Struct{} {}
  ~Received() {
    if (this->release != nullptr) this->release(this);
  }
  Received(const Received&) = delete;
  Received& operator=(const Received&) = delete;
};

class ChunkReader {
 public:
  explicit ChunkReader(nb::handle object)
      : object_(object),
        capsule_(checked(call_method(object.ptr(), arrow_names.stream))),
        stream_(arrow_struct_in<arrow::Stream>(capsule_, "arrow_array_stream")) {
    if (!stream_.release || !stream_.get_schema || !stream_.get_next || !stream_.get_last_error) {
      fail(USMEM_ERROR_INVALID_VALUE, "the Arrow stream of ", class_name(object),
           " has a null 'release' or another null function; a stream can be consumed only once");
    }
    check(stream_.get_schema(&stream_, &schema_));
  }

  const arrow::Schema& schema() const { return schema_; }

  // The next chunk that has elements; false at the end.
  bool read(Received<arrow::Column>& chunk) {
    do {
      if (chunk.release != nullptr) chunk.release(&chunk);
      check(stream_.get_next(&stream_, &chunk));
    } while (chunk.release != nullptr && chunk.length == 0);
    return chunk.release != nullptr;
  }

 private:
  void check(int code) {
    if (code == 0) return;
    const char* reason = stream_.get_last_error(&stream_);
    fail(USMEM_ERROR_EXCHANGE, "the Arrow stream of ", class_name(object_), " failed with code ",
         code, ": ", reason ? reason : "it gave no reason");
  }

  nb::handle object_;
  nb::object capsule_;
  arrow::Stream& stream_;
  Received<arrow::Schema> schema_;
};

// An extension type, named in the metadata, gives its stored numbers another meaning.
bool holds_plain_numbers(const arrow::Schema& schema) {
  return schema.format && !schema.dictionary && !schema.metadata &&
         scalar_of_arrow_format(schema.format);
}

}  // namespace

bool has_arrow_array(nb::handle object) {
  return optional_attribute(object, arrow_names.device_array).is_valid() ||
         optional_attribute(object, arrow_names.array).is_valid();
}

bool has_arrow_chunks(nb::handle object) {
  return class_has(object, arrow_names.stream) && class_has(object, arrow_names.length);
}

std::optional<Array> view_arrow_array(nb::handle object) {
  std::optional<Array> view;
  with_arrow_array(object, [&view](const arrow::Schema& schema, auto& column) {
    view = import_arrow(schema, column, keep_attached);
  });
  return view;
}

std::optional<Array> view_arrow_chunk(nb::handle object) {
  ChunkReader reader(object);
  Received<arrow::Column> first;
  Received<arrow::Column> second;
  if (!holds_plain_numbers(reader.schema()) || !reader.read(first) || reader.read(second)) {
    return std::nullopt;
  }
  return import_arrow(reader.schema(), first, keep_attached);
}

void refuse_arrow_nulls(nb::handle object) {
  if (has_arrow_chunks(object)) {
    ChunkReader reader(object);
    for (Received<arrow::Column> chunk; reader.read(chunk);) {
      refuse_nulls(reader.schema(), chunk, true);
    }
    return;
  }
  with_arrow_array(object, []<class Struct>(const arrow::Schema& schema, const Struct& column) {
    if constexpr (std::is_same_v<Struct, arrow::DeviceColumn>) {
      refuse_nulls(schema, column.array, column.device_type == dl::cpu);
    } else {
      refuse_nulls(schema, column, true);
    }
  });
}

void bind_arrow_import() {
  arrow_names = {intern("__arrow_c_device_array__"), intern("__arrow_c_array__"),
                 intern("__arrow_c_stream__"), intern("__len__")};
}

}  // namespace usm::py
