#include "array/results.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "array/arguments.hpp"
#include "array/ndarray_export.hpp"
#include "array/sources.hpp"
#include "array/viewing.hpp"
#include "copy/batch.hpp"
#include "device/discovery.hpp"
#include "interop/dlpack.hpp"
#include "interop/graph_capture.hpp"
#include "memory/pool/pool.hpp"
#include "runtime/handles.hpp"

namespace usm::py {
namespace {

struct LibraryNames {
  const char* argument;
  const char* title;
  const char* module;  // that has from_dlpack
  const char* array_class;
};

constexpr std::array<LibraryNames, 5> library_names{{{"", "usmem", "usmem", "Array"},
                                                     {"numpy", "NumPy", "numpy", "ndarray"},
                                                     {"torch", "PyTorch", "torch", "Tensor"},
                                                     {"cupy", "CuPy", "cupy", "ndarray"},
                                                     {"jax", "JAX", "jax.numpy", "ndarray"}}};

const LibraryNames& names_of(Library library) {
  return library_names[static_cast<size_t>(library)];
}

bool is_given_argument(nb::handle argument) { return argument.is_valid() && !argument.is_none(); }

nb::object library_module(Library library) {
  const char* name = names_of(library).module;
  nb::object module = imported_module(name);
  return module.is_valid() ? module : nb::module_::import_(name);
}

// The device type under which the library can take this memory, if there is one.
std::optional<dl::Place> place_for_library(Queue& queue, usmem_kind kind, Library library) {
  Device& device = queue.device();
  const dl::Place own = place_of(Location{&device, USMEM_KIND_DEVICE});
  const bool is_cuda = own.type == dl::cuda;
  if (library == Library::cupy) return is_cuda ? std::optional(own) : std::nullopt;
  const bool knows_devices = library != Library::numpy;
  if (is_cuda && knows_devices && kind != USMEM_KIND_HOST) return own;
  if (kind != USMEM_KIND_DEVICE || device.traits().runs_on_host) return dl::Place{};
  const bool is_xpu = library == Library::torch && own.type == dl::oneapi &&
                      device.type() == DeviceType::gpu &&
                      &queue.context() == &device.root().default_context();
  return is_xpu ? std::optional(own) : std::nullopt;
}

// A bit for each type that the library has been seen to take at this place; null past the table.
std::atomic<uint32_t>* scalars_seen_taken(Library library, dl::Place place) {
  constexpr int32_t most_devices = 32;
  static std::array<std::array<std::atomic<uint32_t>, most_devices + 1>, library_names.size()> seen;
  const int32_t index = place.type == dl::cpu ? most_devices : place.id;
  const bool fits = place.type == dl::cpu || (place.type == dl::cuda && place.id < most_devices);
  return fits ? &seen[static_cast<size_t>(library)][index] : nullptr;
}

static_assert(scalar_count <= 32);
uint32_t scalar_bit(Scalar scalar) { return uint32_t{1} << static_cast<int>(scalar); }

// Without jax_enable_x64, JAX narrows 64-bit types and says nothing.
bool is_narrowed_by_jax(DType dtype) {
  const nb::object type = numpy_dtype(dtype);
  return dtype.itemsize() >= 8 &&
         !nb::module_::import_("jax.dtypes").attr("canonicalize_dtype")(type).equal(type);
}

}  // namespace

Library library_from(nb::handle argument) {
  if (!is_given_argument(argument)) return Library::usmem;
  const bool is_text = PyUnicode_Check(argument.ptr());
  for (size_t index = 1; is_text && index < library_names.size(); ++index) {
    if (text_of(argument) == library_names[index].argument) return static_cast<Library>(index);
  }
  fail(is_text ? USMEM_ERROR_INVALID_VALUE : USMEM_ERROR_INVALID_TYPE,
       "'library' must be 'numpy', 'torch', 'cupy', 'jax', or None for usmem's arrays, not ",
       short_repr(argument));
}

std::optional<DType> optional_dtype_from(nb::handle argument) {
  return is_given_argument(argument) ? std::optional(dtype_from(argument)) : std::nullopt;
}

usmem_kind optional_usm_type_from(nb::handle argument) {
  return is_given_argument(argument) ? usm_type_from(argument) : USMEM_KIND_UNKNOWN;
}

ResultMaker::ResultMaker(Queue& queue, usmem_kind kind, Library library)
    : queue_(queue), kind_(kind), library_(library) {
  if (library == Library::usmem) return;
  const auto refuse = [&](const std::string& reason) {
    fail(USMEM_ERROR_EXCHANGE, names_of(library).title, " cannot hold ", kind_name(kind),
         " memory of ", queue.device().label(), reason, "; pass library=None, or ",
         library == Library::cupy ? "queue='cuda'" : "choose host memory or queue='builtin'");
  };
  const std::optional<dl::Place> place = place_for_library(queue, kind, library);
  if (!place) refuse("");
  place_ = *place;
  if (library == Library::numpy) return;
  module_ = library_module(library);
  if (const auto reason = reason_to_refuse(Scalar::uint8)) refuse(*reason);
  table_ = exchange_table_of(module_.attr(names_of(library).array_class));
  if (table_ != nullptr && table_->import_object == nullptr) table_ = nullptr;
}

ResultMaker ResultMaker::beside(const Array* first, Queue* queue, usmem_kind kind,
                                Library library) {
  if (first != nullptr && is_in_file(*first)) first = nullptr;
  if (queue == nullptr && first == nullptr && library == Library::numpy) {
    return {default_queue_of(host_device()), kind ? kind : USMEM_KIND_HOST, library};
  }
  const bool follows_first = queue == nullptr && first != nullptr;
  if (kind == USMEM_KIND_UNKNOWN) {
    const bool stays_on_host = follows_first && first->memory.kind() == USMEM_KIND_HOST;
    kind = stays_on_host ? USMEM_KIND_HOST : USMEM_KIND_DEVICE;
  }
  if (queue == nullptr)
    queue = follows_first ? &first->queue() : &default_queue_of(default_device());
  return {*queue, kind, library};
}

// What a library takes depends on its version and its build, so it is given one element, once.
// That also starts its runtime for the device, which an import through its C table would not.
std::optional<std::string> ResultMaker::reason_to_refuse(Scalar scalar) const {
  std::atomic<uint32_t>* seen = scalars_seen_taken(library_, place_);
  if (seen != nullptr && (seen->load() & scalar_bit(scalar)) != 0) return std::nullopt;
  const DType dtype{scalar};
  try {
    wrap_by_dlpack(allocate_array(*queue_, kind_, dense_layout({1}, dtype.itemsize()), dtype));
  } catch (const nb::python_error& error) {
    if (!is_refusal(error)) throw;
    const nb::str message(error.value());
    const std::string_view text = text_of(message);
    return concat(" (", text.substr(0, text.find('\n')), ")");
  }
  if (seen != nullptr) seen->fetch_or(scalar_bit(scalar));
  return std::nullopt;
}

void ResultMaker::check_type(DType dtype) {
  const bool is_checked = !dtype.swapped && (checked_scalars_ & scalar_bit(dtype.scalar)) != 0;
  if (library_ == Library::usmem || is_checked) return;
  const auto refuse = [&](std::string_view reason, const char* way_out) {
    fail(USMEM_ERROR_INVALID_TYPE, names_of(library_).title, " cannot hold ", dtype_text(dtype),
         reason, "; ", way_out);
  };
  if (library_ == Library::numpy) {
    if (!numpy_has(dtype.scalar)) refuse(" without ml_dtypes", "install it, or pass 'dtype'");
  } else if (dtype.swapped) {
    refuse("", "pass a 'dtype' in this machine's byte order");
  } else if (library_ == Library::jax && is_narrowed_by_jax(dtype)) {
    refuse(" while jax_enable_x64 is off", "turn it on, or use a type of 32 bits");
  } else if (const auto reason = reason_to_refuse(dtype.scalar)) {
    refuse(*reason, "pass another 'dtype' or 'library'");
  }
  checked_scalars_ |= scalar_bit(dtype.scalar);
}

Layout ResultMaker::layout_like(const Layout& like, DType dtype, Order order) const {
  return dense_like(like, library_ == Library::jax ? Order::c : order, dtype.itemsize());
}

Array ResultMaker::allocate(const Dims& shape, DType dtype) {
  check_type(dtype);
  return allocate_array(*queue_, kind_, dense_layout(shape, dtype.itemsize()), dtype);
}

void ResultMaker::allocate_all(std::span<Array> arrays, Queue& user) const {
  std::vector<size_t> sizes;
  sizes.reserve(arrays.size());
  for (const Array& array : arrays) sizes.push_back(array.layout.nbytes());
  std::vector<Ref<Allocation>> made;
  made.reserve(arrays.size());
  Pool& pool = pool_of(user, kind_);
  try {
    pool.allocate_many(user, sizes, made);
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_OUT_OF_MEMORY) throw;
    throw ItemError("array", made.size(), error);
  }
  for (size_t index = 0; index < arrays.size(); ++index) {
    arrays[index].memory = {std::move(made[index]), user, 0, sizes[index]};
  }
}

nb::object ResultMaker::wrap_by_dlpack(Array array) const {
  const nb::object ours = to_python(std::move(array));
  as_py_array(ours)->export_type = place_.type;
  return module_.attr("from_dlpack")(ours);
}

nb::object ResultMaker::wrap(Array array) const {
  if (library_ == Library::usmem) return to_python(std::move(array));
  if (library_ == Library::numpy) return ndarray_over(std::move(array));
  const bool is_captured = static_cast<bool>(capturing_queue_for(array.memory, nullptr));
  if (table_ == nullptr) {
    if (!is_captured) wait_for_access(array.memory, Access::write);
    return wrap_by_dlpack(std::move(array));
  }
  is_captured ? export_unordered(array.memory) : export_to_host(array.memory);
  void* object = nullptr;
  const bool is_taken = table_->import_object(export_versioned(array, place_), &object) == 0;
  return checked(is_taken ? static_cast<PyObject*>(object) : nullptr);
}

ResultArguments::ResultArguments(nb::handle out, nb::handle dtype, nb::handle queue,
                                 nb::handle usm_type, nb::handle library)
    : dtype_(optional_dtype_from(dtype)),
      queue_(optional_queue_from(queue)),
      kind_(optional_usm_type_from(usm_type)),
      library_(library_from(library)) {
  if (!is_given_argument(out)) return;
  out_ = out;
  array_ = try_view(out);
  check_against_out();
  dtype_ = array_->dtype;
}

void ResultArguments::check_against_out() const {
  if (!array_) {
    fail(USMEM_ERROR_INVALID_TYPE, "'out' must be an array, or a buffer that can be written in ",
         "place, not ", class_name(out_));
  }
  if (array_->memory.readonly) {
    fail(USMEM_ERROR_INVALID_VALUE, "'out' is read-only; pass a writable array, or none");
  }
  if (dtype_ && dtype_->scalar != array_->dtype.scalar) {
    fail(USMEM_ERROR_INVALID_TYPE, "'dtype' is ", dtype_text(*dtype_), ", but 'out' holds ",
         dtype_text(array_->dtype), "; give only one of them");
  }
  if (kind_ != USMEM_KIND_UNKNOWN && kind_ != array_->memory.kind()) {
    fail(USMEM_ERROR_INVALID_VALUE, "'usm_type' is '", kind_name(kind_), "', but 'out' is ",
         kind_name(array_->memory.kind()), " memory; give only one of them");
  }
  const LibraryNames& names = names_of(library_);
  if (library_ != Library::usmem &&
      !nb::isinstance(out_, library_module(library_).attr(names.array_class))) {
    fail(USMEM_ERROR_INVALID_VALUE, "'library' is '", names.argument, "', but 'out' is a ",
         class_name(out_), ", and is returned as it is; give only one of them");
  }
}

const Array& ResultArguments::prepare(const Array& first, const Dims& shape, DType natural) {
  if (!out_.is_valid()) {
    maker_ = ResultMaker::beside(&first, queue_.get(), kind_, library_);
    array_ = maker_->allocate(shape, dtype_.value_or(DType{natural.scalar}));
  } else if (!std::ranges::equal(array_->layout.shape, shape)) {
    fail(USMEM_ERROR_INVALID_VALUE, "the result has shape ", to_string(shape), ", but 'out' has ",
         to_string(array_->layout.shape), "; pass an array of the result's shape");
  }
  return *array_;
}

nb::object ResultArguments::finish() {
  return out_.is_valid() ? nb::borrow(out_) : maker_->wrap(std::move(*array_));
}

}  // namespace usm::py
