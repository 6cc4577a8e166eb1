#include "dpctl/sycl_interface.hpp"

#include "array/arguments.hpp"
#include "device/discovery.hpp"
#include "dpctl/memory.hpp"
#include "memory/import.hpp"
#include "runtime/handle_class.hpp"
#include "support/errors.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

struct {
  PyObject* attribute;
  PyObject* version;
  PyObject* data;
  PyObject* shape;
  PyObject* strides;
  PyObject* offset;
  PyObject* typestr;
  PyObject* syclobj;
} sycl_keys;

class SyclInterfaceReader {
 public:
  SyclInterfaceReader(nb::handle object, nb::handle dict) : object_(object), dict_(dict) {
    if (!PyDict_Check(dict.ptr())) {
      fail(USMEM_ERROR_INVALID_VALUE, "'__sycl_usm_array_interface__' of ", class_name(object),
           " must be a dict, not ", class_name(dict));
    }
  }

  Array view(DataFlag meaning) const {
    const nb::object version = get(sycl_keys.version);
    if (try_integer(version, "'version'") != 1) reject("version", "1", version);
    const auto [address, flag] = data();
    Array array;
    array.dtype = dtype();
    array.layout = layout(array.dtype.itemsize());
    const Extent extent = checked_extent(array.layout);
    const uintptr_t lowest = lowest_address(address, extent, array.layout.itemsize);
    const bool readonly = flag && meaning == DataFlag::true_is_readonly && !is_dpctl_memory();

    const Ref<Queue> queue = queue_for(reinterpret_cast<void*>(address));
    if (lowest != address) check_same_allocation(queue->context(), address, lowest);
    array.memory = view_pointer(*queue, reinterpret_cast<void*>(lowest),
                                static_cast<size_t>(extent.size()), readonly, owner_of(object_));
    array.offset = -extent.begin;
    return array;
  }

 private:
  // None stands for a missing key.
  nb::object get(PyObject* key) const {
    PyObject* value = PyDict_GetItemWithError(dict_.ptr(), key);
    if (value == nullptr && PyErr_Occurred()) nb::raise_python_error();
    return nb::borrow(value ? value : Py_None);
  }

  [[noreturn]] void reject(const char* key, const char* wanted, nb::handle found) const {
    fail(USMEM_ERROR_INVALID_VALUE, "'", key, "' in the __sycl_usm_array_interface__ of ",
         class_name(object_), " must be ", wanted, ", but is ",
         found.is_none() ? "missing or None" : short_repr(found));
  }

  std::pair<uintptr_t, bool> data() const {
    const nb::object given = get(sycl_keys.data);
    if (is_list_or_tuple(given)) {
      const nb::tuple pair(given);
      const auto address = pair.size() == 2 ? try_integer(pair[0], "'data'") : std::nullopt;
      const auto flag = address && *address >= 0 ? try_truth(pair[1]) : std::nullopt;
      if (flag) return {*address, *flag};
    }
    reject("data", "a pair of an address and a Boolean", given);
  }

  DType dtype() const {
    const nb::object given = get(sycl_keys.typestr);
    if (PyUnicode_Check(given.ptr())) {
      if (const auto known = parse_typestr(text_of(given))) return *known;
    }
    reject("typestr", "a Boolean or numeric type such as '<f4'", given);
  }

  void read_integers(nb::handle given, const char* key, const char* quoted, Dims& numbers) const {
    if (!is_list_or_tuple(given)) reject(key, "a tuple of integers", given);
    for (nb::handle item : nb::tuple(given)) {
      const auto number = try_integer(item, quoted);
      if (!number) reject(key, "a tuple of integers", given);
      numbers.push_back(*number);
    }
  }

  Layout layout(int64_t itemsize) const {
    Layout layout;
    layout.itemsize = itemsize;
    read_integers(get(sycl_keys.shape), "shape", "'shape'", layout.shape);
    const nb::object strides = get(sycl_keys.strides);
    if (strides.is_none()) return dense_layout(layout.shape, itemsize);
    read_integers(strides, "strides", "'strides'", layout.strides);
    if (layout.strides.size() != layout.rank()) {
      reject("strides", "None or as long as 'shape'", strides);
    }
    for (int64_t& stride : layout.strides) {
      if (__builtin_mul_overflow(stride, itemsize, &stride)) {
        reject("strides", "small enough not to overflow", strides);
      }
    }
    return layout;
  }

  uintptr_t lowest_address(uintptr_t address, Extent extent, int64_t itemsize) const {
    const nb::object given = get(sycl_keys.offset);
    const auto elements = given.is_none() ? 0 : try_integer(given, "'offset'");
    if (!elements) reject("offset", "an integer", given);
    if (extent.size() == 0) return address;
    int64_t bytes = 0;
    uintptr_t lowest = 0;
    if (__builtin_mul_overflow(*elements, itemsize, &bytes) ||
        __builtin_add_overflow(bytes, extent.begin, &bytes) ||
        __builtin_add_overflow(address, bytes, &lowest)) {
      fail_outside(address);
    }
    return lowest;
  }

  // An offset or a negative stride could otherwise land wholly inside a neighbour.
  void check_same_allocation(Context& context, uintptr_t address, uintptr_t lowest) const {
    const PointerInfo info = query_pointer(context, reinterpret_cast<void*>(address));
    const auto base = reinterpret_cast<uintptr_t>(info.base);
    if (info.kind == USMEM_KIND_UNKNOWN || (base != 0 && lowest - base >= info.size)) {
      fail_outside(address);
    }
  }

  [[noreturn]] void fail_outside(uintptr_t address) const {
    fail(USMEM_ERROR_INVALID_VALUE, "the __sycl_usm_array_interface__ of ", class_name(object_),
         " does not lie within a live allocation of the context at its 'data', ",
         reinterpret_cast<void*>(address), "; check 'offset', 'shape' and 'strides'");
  }

  Ref<Queue> queue_for(const void* pointer) const {
    const nb::object syclobj = get(sycl_keys.syclobj);
    if (const auto* ours = unwrap<PyQueue>(syclobj)) return ours->queue;
    Device* named = nullptr;
    Ref<Context> context;
    if (const auto* ours = unwrap<PyContext>(syclobj)) {
      context = ours->context;
    } else if (PyUnicode_Check(syclobj.ptr())) {
      named = &named_device(syclobj);
      context = named->default_context();
    } else if (Ref<Queue> queue = adopted_queue(syclobj)) {
      return queue;
    } else if (context = adopt_context(syclobj); !context) {
      reject("syclobj", "a queue, a context, a capsule of either, or a filter string", syclobj);
    }
    Device* owner = query_pointer(*context, pointer).device;
    if (owner == nullptr) owner = named ? named : context->devices().front();
    return Queue::for_device(*context, *owner);
  }

  // A used capsule of either sort shows here. It is a bad value of the interface, as in dpctl.
  static Ref<Queue> adopted_queue(nb::handle syclobj) {
    const char* name = PyCapsule_CheckExact(syclobj.ptr()) ? PyCapsule_GetName(syclobj.ptr()) : "";
    if (name != nullptr && std::string_view(name).starts_with("used_")) {
      fail(USMEM_ERROR_INVALID_VALUE, "'syclobj' is the capsule '", name,
           "', and each can be used only once; give the queue or context itself");
    }
    return adopt_queue(syclobj);
  }

  static Device& named_device(nb::handle filter) {
    try {
      return select_device(text_of(filter));
    } catch (const Error& error) {
      if (error.status() != USMEM_ERROR_NO_DEVICE) throw;
      fail(USMEM_ERROR_INVALID_VALUE, "'syclobj' names no device: ", error.what());
    }
  }

  bool is_dpctl_memory() const {
    if (as_memory(object_)) return true;
    const nb::object module = imported_module("dpctl.memory._memory");
    const nb::object base = module.is_valid() ? optional_attribute(module, "_Memory") : module;
    return base.is_valid() && nb::isinstance(object_, base);
  }

  nb::handle object_;
  nb::handle dict_;
};

}  // namespace

std::optional<Array> view_sycl_interface(nb::handle object, DataFlag flag) {
  const nb::object dict = optional_attribute(object, sycl_keys.attribute);
  if (!dict.is_valid()) return std::nullopt;
  return SyclInterfaceReader(object, dict).view(flag);
}

void require_address(const Memory& memory) {
  if (memory.pointer() != nullptr || memory.queue->device().traits().has_pointers) return;
  raise(unavailable_error(), "this memory on ", memory.queue->device().label(),
        " is a buffer that has no address; copy it, or use usm_type 'host'");
}

nb::dict make_sycl_interface(const Array& array, bool flag) {
  require_address(array.memory);
  const auto typestr = typestr_of(array.dtype);
  if (!typestr) {
    fail(USMEM_ERROR_EXCHANGE, "__sycl_usm_array_interface__ has no 'typestr' for ",
         scalar_name(array.dtype.scalar), "; use DLPack, or view() the array as integers");
  }
  const Layout& layout = array.layout;
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] % layout.itemsize != 0) {
      fail(USMEM_ERROR_EXCHANGE, "__sycl_usm_array_interface__ counts 'strides' in elements of ",
           layout.itemsize, " bytes, and ", to_string(layout.strides),
           " bytes are not whole elements; copy the array first");
    }
  }
  export_to_host(array.memory);
  publish_address(array.memory);

  // The address is that of the memory, as in dpctl, unless element zero is not a whole number of
  // elements from there.
  const int64_t offset = array.offset / layout.itemsize;
  const auto address =
      reinterpret_cast<uintptr_t>(array.memory.pointer()) + array.offset % layout.itemsize;
  Dims strides = layout.strides;
  for (int64_t& stride : strides) stride /= layout.itemsize;
  nb::dict dict;
  dict[sycl_keys.data] = nb::make_tuple(address, flag);
  dict[sycl_keys.shape] = to_tuple(layout.shape);
  dict[sycl_keys.strides] = is_c_contiguous(layout) ? nb::none() : nb::object(to_tuple(strides));
  dict[sycl_keys.typestr] = make_str(*typestr);
  dict[sycl_keys.version] = 1;
  dict[sycl_keys.syclobj] = to_python(array.queue());
  dict[sycl_keys.offset] = offset;
  return dict;
}

void bind_sycl_interface(nb::module_&) {
  sycl_keys = {intern("__sycl_usm_array_interface__"),
               intern("version"),
               intern("data"),
               intern("shape"),
               intern("strides"),
               intern("offset"),
               intern("typestr"),
               intern("syclobj")};
}

}  // namespace usm::py
