// from_dlpack, through a producer's C exchange table or its __dlpack__.
#include "array/arguments.hpp"
#include "array/value_checks.hpp"
#include "array/viewing.hpp"
#include "dpctl/sycl_interface.hpp"
#include "exchange/arrow/nulls.hpp"
#include "interop/arrow_import.hpp"
#include "interop/dlpack.hpp"
#include "interop/graph_capture.hpp"
#include "interop/torch_tensor.hpp"
#include "memory/import.hpp"
#include "runtime/handles.hpp"

namespace usm::py {
namespace {

struct DlpackNames {
  PyObject* table;
  PyObject* dlpack;
  PyObject* dlpack_device;
} dlpack_names;

// A producer's C function may fail without setting an error.
[[noreturn]] void raise_table_failure(nb::handle object, const char* function) {
  if (PyErr_Occurred()) nb::raise_python_error();
  fail(USMEM_ERROR_EXCHANGE, "'", function, "' in the DLPack table of ", class_name(object),
       " failed, and gave no reason; report it to that library, and pass a copy made by it");
}

using OwnerPair = std::pair<Owner, Owner>;
void drop_owner_pair(void* pair) { delete static_cast<OwnerPair*>(pair); }

// `storage` is a PyTorch tensor's, or invalid.
Owner with_storage(Owner owner, nb::handle storage) {
  if (!storage.is_valid()) return owner;
  return attached_owner<drop_owner_pair>(new OwnerPair(std::move(owner), owner_of(storage)));
}

nb::object storage_if_tensor(nb::handle object) {
  return is_torch_tensor(object) ? checked_tensor_storage(object) : nb::object();
}

// A legacy capsule cannot say that its memory is read-only, as JAX's is. Other protocols can.
bool is_readonly_elsewhere(nb::handle object) {
  try {
    if (const auto readonly = cuda_interface_is_readonly(object)) return *readonly;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
  }
  if (class_has(object, nb::str("__arrow_c_array__").ptr())) return true;
  if (PyObject_CheckBuffer(object.ptr()) == 0) return false;
  try {
    return Buffer(object, PyBUF_STRIDES)->readonly != 0;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    // CuPy refuses a buffer of device memory, but has answered above.
    return true;
  }
}

struct ImportedTensor {
  Array array;
  bool copied = false;
};

// Null unless the capsule holds this struct and is unused. Of several threads, only one gets it.
template <class Managed>
Managed* take_tensor(nb::handle capsule) {
  const nb::ft_object_guard guard(capsule);
  if (PyCapsule_IsValid(capsule.ptr(), CapsuleNames<Managed>::fresh) == 0) return nullptr;
  void* managed = PyCapsule_GetPointer(capsule.ptr(), CapsuleNames<Managed>::fresh);
  if (PyCapsule_SetName(capsule.ptr(), CapsuleNames<Managed>::used) != 0) nb::raise_python_error();
  return static_cast<Managed*>(managed);
}

template <class Managed>
ImportedTensor consume_tensor(Managed& managed, nb::handle producer, nb::handle storage,
                              Queue* stream) {
  Owner owner = tensor_owner(managed);
  ForeignArray foreign = read_tensor(managed);
  bool copied = false;
  if constexpr (std::is_same_v<Managed, dl::VersionedTensor>) {
    copied = (managed.flags & dl::flag_copied) != 0;
  }
  if (const Array* ours = exported_array(managed)) return {*ours, copied};
  if (std::is_same_v<Managed, dl::LegacyTensor> && producer.is_valid()) {
    foreign.readonly = is_readonly_elsewhere(producer);
  }
  if (!copied) owner = with_storage(std::move(owner), storage);
  return {view_foreign(foreign, std::move(owner), stream), copied};
}

ImportedTensor consume_capsule(nb::handle capsule, nb::handle producer = {},
                               nb::handle storage = {}, Queue* stream = nullptr) {
  if (auto* taken = take_tensor<dl::VersionedTensor>(capsule)) {
    return consume_tensor(*taken, producer, storage, stream);
  }
  if (auto* taken = take_tensor<dl::LegacyTensor>(capsule)) {
    return consume_tensor(*taken, producer, storage, stream);
  }
  fail(USMEM_ERROR_INVALID_VALUE,
       "expected a capsule whose 'name' is \"dltensor_versioned\" or \"dltensor\", but got ",
       short_repr(capsule), "; a capsule can be consumed only once");
}

struct DlpackRequest {
  std::optional<bool> copy;
  bool to_host = false;
};

// `capturing` is set to the producer's current stream, if that is under capture.
nb::object request_capsule(nb::handle object, const DlpackRequest& request, Ref<Queue>& capturing) {
  const nb::object method = object.attr(nb::handle(dlpack_names.dlpack));
  const dl::Place place = place_from(checked(call_method(object.ptr(), dlpack_names.dlpack_device)),
                                     "the result of __dlpack_device__");
  // Our stream is the default queue's: the legacy default stream. Pinned memory gets none, because
  // PyTorch announces it as such but takes only None for it.
  nb::dict stream;
  if (!request.to_host && (place.type == dl::cuda || place.type == dl::cuda_managed)) {
    // Making the default stream wait for a captured one would invalidate the capture.
    capturing = capturing_queue_of_producer(object, place);
    stream["stream"] = capturing ? -1 : 1;
  }
  nb::dict keywords;
  keywords.update(stream);
  keywords["max_version"] = nb::make_tuple(dl::version.major, dl::version.minor);
  if (request.to_host) keywords["dl_device"] = nb::make_tuple(int{dl::cpu}, 0);
  if (request.copy) keywords["copy"] = *request.copy;
  try {
    return method(**keywords);
  } catch (const nb::python_error& error) {
    // An unknown keyword. A subclass, such as PyArrow's, is a refusal of the data.
    if (!error.type().is(PyExc_TypeError) || request.to_host) throw;
  }
  return method(**stream);
}

ImportedTensor import_by_method(nb::handle object, const DlpackRequest& request) {
  const nb::object storage = storage_if_tensor(object);
  Ref<Queue> capturing;
  const nb::object capsule = request_capsule(object, request, capturing);
  return consume_capsule(capsule, object, storage, capturing.get());
}

// Nothing for a device whose ordering the table does not settle.
std::optional<Array> view_on_table_stream(nb::handle object, const dl::ExchangeTable& table,
                                          const ForeignArray& foreign, Owner owner) {
  if (foreign.place.type == dl::cpu) return view_foreign(foreign, std::move(owner));
  if (foreign.place.type != dl::cuda) return std::nullopt;
  Device& device = *locate(foreign.place).device;
  void* stream = nullptr;
  if (table.current_stream(foreign.place.type, foreign.place.id, &stream) != 0) {
    raise_table_failure(object, "current_work_stream");
  }
  const Ref<Queue> producer = queue_of_cuda_stream(device, reinterpret_cast<uintptr_t>(stream));
  Array array = view_foreign(foreign, std::move(owner), producer.get());
  // PyTorch never destroys its streams. Another library's may go before the array does.
  if (!foreign.trusted && array.memory.queue == producer && producer->capture() == 0) {
    export_to_queue(array.memory, default_queue_of(device));
    array.memory.queue = default_queue_of(device);
    note_producer_work(array.memory);
  }
  return array;
}

// Ours and NumPy's need no capsule, where it would hold nothing but what they are.
std::optional<Array> view_without_capsule(nb::handle object) {
  std::optional<Array> array;
  if (const NdArray* ndarray = as_exact_ndarray(object)) {
    if (builtin_dtype(*ndarray->type)) array = view_ndarray(*ndarray);
  } else if (!(array = own_array(object))) {
    if ((array = view_exchange_table(object))) return array;
    // A oneAPI capsule conveys neither the queue nor its pending work, and this interface does.
    if (!class_has(object, dlpack_names.dlpack)) return std::nullopt;
    // DLPack has no way to say "missing", and not every producer refuses.
    refuse_masked(object);
    if (has_arrow_array(object) && !has_host_interface(object)) refuse_arrow_nulls(object);
    return view_sycl_interface(object, DataFlag::true_is_readonly);
  }
  if (array && !fits_dlpack(array->layout, array->dtype)) array.reset();
  return array;
}

ImportedTensor import_any(nb::handle object, std::optional<bool> copy, const Queue* target) {
  if (PyCapsule_CheckExact(object.ptr())) return consume_capsule(object);
  try {
    if (auto array = view_without_capsule(object)) return {std::move(*array)};
    return import_by_method(object, {copy == false ? copy : std::nullopt});
  } catch (const nb::python_error& error) {
    // What the producer cannot share, it may be able to copy.
    if (copy != true || !error.matches(PyExc_BufferError)) throw;
    return import_by_method(object, {true});
  } catch (const MissingValues&) {
    throw;
  } catch (const Error& error) {
    // A device that we cannot reach can still send its data to the host.
    const bool wants_host = target != nullptr && target->device().traits().runs_on_host;
    if (error.status() != USMEM_ERROR_EXCHANGE || !wants_host || copy == false) throw;
    return import_by_method(object, {copy, true});
  }
}

nb::object from_dlpack(nb::handle object, nb::handle device, nb::handle copy_argument) {
  if (device.is_none() && copy_argument.is_none()) {
    return to_python(import_any(object, std::nullopt, nullptr).array);
  }
  Placement wanted{.queue = optional_queue_from(device), .copy = copy_flag_from(copy_argument)};
  const ImportedTensor imported = import_any(object, wanted.copy, wanted.queue.get());
  if (imported.copied && wanted.copy == false)
    refuse_copy(concat("exporting this ", class_name(object)));
  if (imported.copied && !imported.array.memory.readonly) wanted.copy.reset();
  // A device is satisfied by any of its contexts.
  const bool names_device = unwrap<PyDevice>(device) != nullptr || PyUnicode_Check(device.ptr());
  if (names_device && &wanted.queue->device() == &imported.array.queue().device()) {
    wanted.queue = nullptr;
  }
  return to_python(placed(imported.array, wanted));
}

}  // namespace

// A subclass that has its own __dlpack__ means it to be used.
const dl::ExchangeTable* exchange_table_of(nb::handle type) {
  auto* the_class = reinterpret_cast<PyTypeObject*>(type.ptr());
  if (!class_member(the_class, dlpack_names.table).is_valid()) return nullptr;
  for (const nb::handle entry : bases_in_order(the_class)) {
    auto* base = reinterpret_cast<PyTypeObject*>(entry.ptr());
    if (const auto member = own_member(base, dlpack_names.table); member.is_valid()) {
      PyObject* capsule = member.ptr();
      if (PyCapsule_IsValid(capsule, exchange_table_capsule) == 0) return nullptr;
      const auto* table =
          static_cast<dl::ExchangeTable*>(PyCapsule_GetPointer(capsule, exchange_table_capsule));
      while (table != nullptr && table->version.major != dl::version.major) table = table->older;
      return table && table->export_object && table->current_stream ? table : nullptr;
    }
    if (own_member(base, dlpack_names.dlpack).is_valid()) return nullptr;
  }
  return nullptr;
}

std::optional<Array> view_exchange_table(nb::handle object) {
  const dl::ExchangeTable* table = exchange_table_of(object.type());
  if (table == nullptr) return std::nullopt;
  if (table->describe_object != nullptr && is_torch_tensor(object)) {
    std::optional<DescribedTensor> tensor = describe_plain_tensor(object, *table);
    if (!tensor) return std::nullopt;
    tensor->elements.trusted = true;
    return view_on_table_stream(object, *table, tensor->elements, owner_of(tensor->storage));
  }
  const nb::object storage = storage_if_tensor(object);
  // Asked now, because asking would clear the error of a failed export.
  const bool has_method = class_has(object, dlpack_names.dlpack);
  dl::VersionedTensor* managed = nullptr;
  if (table->export_object(object.ptr(), &managed) != 0 || managed == nullptr) {
    if (!has_method) raise_table_failure(object, "managed_tensor_from_py_object_no_sync");
    // __dlpack__ may manage, or has the better message.
    clear_ordinary_error();
    return std::nullopt;
  }
  Owner owner = tensor_owner(*managed);
  if (const Array* ours = exported_array(*managed)) return *ours;
  ForeignArray foreign = read_tensor(*managed);
  foreign.trusted = storage.is_valid();
  return view_on_table_stream(object, *table, foreign, with_storage(std::move(owner), storage));
}

std::optional<Array> view_dlpack(nb::handle object) {
  if (PyCapsule_CheckExact(object.ptr())) return consume_capsule(object).array;
  if (!optional_attribute(object, dlpack_names.dlpack).is_valid()) return std::nullopt;
  ImportedTensor imported = import_by_method(object, {false});
  if (imported.copied) {
    fail(USMEM_ERROR_EXCHANGE, "cannot view a ", class_name(object),
         ": its __dlpack__ gave a copy in spite of copy=False; usmem.from_dlpack accepts one");
  }
  return std::move(imported.array);
}

void bind_dlpack_import(nb::module_& module) {
  dlpack_names = {intern(exchange_table_attribute), intern("__dlpack__"),
                  intern("__dlpack_device__")};
  add_function(module, "from_dlpack", from_dlpack, nb::arg().none(), nb::kw_only(),
               "device"_a = nb::none(), "copy"_a = nb::none());
}

}  // namespace usm::py
