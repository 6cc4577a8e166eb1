#include "trees/containers.hpp"

#include "array/viewing.hpp"

namespace usm::py {
namespace {

struct {
  PyObject* file_mapping_mark;
  PyObject* fromkeys;
  PyObject* items;
  PyObject* extend;
} container_names;

bool is_collection(nb::handle object, const char* name) {
  const nb::object collections = imported_module("collections");
  return collections.is_valid() && nb::isinstance(object, collections.attr(name));
}

std::optional<Container::Kind> container_kind_of(nb::handle object) {
  using enum Container::Kind;
  PyObject* value = object.ptr();
  if (PyDict_Check(value)) return dict;
  if (PyList_Check(value)) return list;
  if (PyTuple_Check(value)) return tuple;
  // The two methods spare each leaf the slower tests.
  if (class_has(object, container_names.items)) {
    if (class_has(object, container_names.file_mapping_mark)) return file_mapping;
    if (is_collection(object, "UserDict")) return dict;
    // PyTorch's ParameterDict has a dict's methods, but is no Mapping.
    if (is_mapping(value) || class_has(object, container_names.fromkeys)) return other_mapping;
  }
  if (class_has(object, container_names.extend) &&
      (is_collection(object, "deque") || is_collection(object, "UserList"))) {
    return other_list;
  }
  return std::nullopt;
}

// Keeps a defaultdict's factory and a state dict's _metadata.
nb::object shallow_copy_of(nb::handle original) {
  nb::object copy = nb::module_::import_("copy").attr("copy")(original);
  // A dict that is its own __dict__ would otherwise show the old values as attributes.
  if (optional_attribute(original, "__dict__").is(original)) copy.attr("__dict__") = copy;
  return copy;
}

// Empty, or else with the original's keys.
nb::object mapping_like(const Container& container) {
  const nb::handle original = container.object;
  if (PyDict_CheckExact(original.ptr()) || container.kind != Container::Kind::dict) {
    return nb::dict();
  }
  if (!is_exact_ordered_dict(original.ptr())) return shallow_copy_of(original);
  // A state dict, for which copy.copy would set every item in a loop of Python's.
  nb::object result = checked(new_ordered_dict());
  result.attr("__dict__").attr("update")(original.attr("__dict__"));
  return result;
}

nb::object rebuilt_mapping(const Container& container) {
  nb::object result = mapping_like(container);
  // A class whose copy is the object itself is immutable, and takes its items when it is made.
  const bool is_frozen = result.is(container.object);
  if (is_frozen) result = nb::dict();
  for (size_t slot = 0; slot < container.size(); ++slot) {
    result[nb::handle(list_item(container.keys.ptr(), slot))] = container.at(slot);
  }
  return is_frozen ? container.object.type()(result) : result;
}

// A plain dict, unless the class is known to wrap one.
nb::object rebuilt_other_mapping(const Container& container) {
  const nb::handle type = container.object.type();
  const bool wraps = type.is(nb::module_::import_("types").attr("MappingProxyType")) ||
                     type.is(nb::module_::import_("collections").attr("ChainMap"));
  nb::object items = rebuilt_mapping(container);
  return wraps ? type(items) : items;
}

nb::object rebuilt_other_list(const Container& container) {
  nb::object result = shallow_copy_of(container.object);
  result.attr("clear")();
  result.attr("extend")(container.values);
  return result;
}

nb::object rebuilt_list(const Container& container) {
  if (PyList_CheckExact(container.object.ptr())) return container.values;
  nb::object result = shallow_copy_of(container.object);
  if (result.is(container.object)) return container.object.type()(container.values);
  if (PyList_SetSlice(result.ptr(), 0, PY_SSIZE_T_MAX, container.values.ptr()) != 0) {
    nb::raise_python_error();
  }
  return result;
}

nb::object rebuilt_tuple(const Container& container) {
  const nb::handle original = container.object;
  bool is_unchanged = true;
  for (size_t slot = 0; slot < container.size(); ++slot) {
    is_unchanged = is_unchanged && container.at(slot).is(tuple_item(original.ptr(), slot));
  }
  if (is_unchanged) return nb::borrow(original);
  nb::object items = checked(PyList_AsTuple(container.values.ptr()));
  if (PyTuple_CheckExact(original.ptr())) return items;
  // Named tuples that were written in C, such as the result of torch.max.
  if (nb::hasattr(original.type(), "n_sequence_fields")) return original.type()(items);
  // Past the class's own constructor, whose parameters are unknown.
  nb::object result = checked(USM_TYPE_SLOT(&PyTuple_Type, tp_new)(
      Py_TYPE(original.ptr()), nb::make_tuple(items).ptr(), nullptr));
  if (const nb::object state = optional_attribute(original, "__dict__"); state.is_valid()) {
    result.attr("__dict__").attr("update")(state);
  }
  return result;
}

nb::object open_container_object(nb::handle object) {
  const std::optional<Container> container = Container::open(object);
  if (!container) return nb::none();
  return nb::make_tuple(container->keys.is_valid() ? container->keys : nb::none(),
                        container->values);
}

nb::object rebuild_container_object(nb::handle object, const nb::list& values) {
  std::optional<Container> container = Container::open(object);
  if (!container || container->size() != values.size()) {
    fail(USMEM_ERROR_INVALID_VALUE, "a ", class_name(object), " changed size while it was read");
  }
  container->values = values;
  return container->rebuilt();
}

}  // namespace

std::optional<Container> Container::open(nb::handle object) {
  const std::optional<Kind> kind = container_kind_of(object);
  if (!kind) return std::nullopt;
  Container container{nb::borrow(object), *kind, {}, {}};
  if (kind == Kind::list) {
    container.values = nb::list(checked(PyList_GetSlice(object.ptr(), 0, PY_SSIZE_T_MAX)));
  } else if (kind == Kind::other_list) {
    container.values = nb::list(checked(PySequence_List(object.ptr())));
  } else if (kind == Kind::tuple) {
    for (const nb::handle item : nb::borrow<nb::tuple>(object)) container.values.append(item);
  } else {
    nb::list keys;
    for (const nb::handle pair : nb::list(checked(PyMapping_Items(object.ptr())))) {
      keys.append(pair[0]);
      container.values.append(pair[1]);
    }
    container.keys = keys;
  }
  return container;
}

std::string Container::step_to(size_t slot) const {
  if (keys.is_valid()) return concat("[", short_repr(list_item(keys.ptr(), slot)), "]");
  const nb::object fields = optional_attribute(object.type(), "_fields");
  const bool is_named = fields.is_valid() && PyTuple_Check(fields.ptr()) && slot < nb::len(fields);
  return is_named ? concat(".", text_of(nb::str(fields[slot]))) : concat("[", slot, "]");
}

nb::object Container::rebuilt() const {
  if (kind == Kind::list) return rebuilt_list(*this);
  if (kind == Kind::other_list) return rebuilt_other_list(*this);
  if (kind == Kind::tuple) return rebuilt_tuple(*this);
  return kind == Kind::other_mapping ? rebuilt_other_mapping(*this) : rebuilt_mapping(*this);
}

void bind_containers(nb::module_& module) {
  container_names = {intern("_is_tree_of_arrays"), intern("fromkeys"), intern("items"),
                     intern("extend")};
  module.def("_open_container", open_container_object, "obj"_a.none());
  module.def("_rebuild_container", rebuild_container_object, "obj"_a, "values"_a);
}

}  // namespace usm::py
