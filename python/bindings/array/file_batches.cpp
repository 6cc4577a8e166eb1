// What load() and save() call once they have read or made a header.
#include <algorithm>
#include <tuple>
#include <vector>

#include "array/arguments.hpp"
#include "array/results.hpp"
#include "array/sources.hpp"
#include "copy/batch.hpp"
#include "runtime/handles.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

// A tuple, which no other thread can change while it is walked.
nb::tuple snapshot_of(nb::handle sequence) {
  return nb::steal<nb::tuple>(checked(PySequence_Tuple(sequence.ptr())).release());
}

std::vector<Array> file_batch_sources(nb::handle sequence, bool will_be_read = true) {
  const nb::tuple objects = snapshot_of(sequence);
  std::vector<Array> sources;
  sources.reserve(objects.size());
  for (const nb::handle object : objects) {
    const Array* region = will_be_read ? nullptr : as_file_array(object);
    std::optional<Array> source = region ? *region : try_source(object);
    sources.push_back(source ? std::move(*source) : convert(object));
  }
  return sources;
}

// A few thousand neighbours at a time, so that the batch's own records stay in the cache.
void read_into_fresh(const std::vector<Array>& results, const std::vector<Array>& sources,
                     Queue& queue) {
  constexpr size_t most_pairs = 2048;
  std::vector<std::tuple<uintptr_t, size_t, size_t>> places;
  for (size_t index = 0; index < sources.size(); ++index) {
    const Address address = sources[index].address();
    places.emplace_back(reinterpret_cast<uintptr_t>(address.base), address.offset, index);
  }
  std::ranges::sort(places);
  std::vector<ArrayPair> pairs;
  for (size_t first = 0; first < places.size(); first += most_pairs) {
    if (first != 0 && PyErr_CheckSignals() != 0) nb::raise_python_error();
    pairs.clear();
    for (size_t next = first; next < std::min(first + most_pairs, places.size()); ++next) {
      const size_t index = std::get<2>(places[next]);
      pairs.push_back({&results[index], &sources[index]});
    }
    copy_many(pairs, {Casting::unsafe}, &queue, Destinations::fresh);
  }
}

nb::list read_arrays(nb::handle source_list, nb::handle type_list, nb::handle queue,
                     nb::handle usm_type, nb::handle order_argument, nb::handle library,
                     nb::handle fill) {
  const Order order = order_from(order_argument, "KCFA");
  ResultMaker maker = ResultMaker::beside(nullptr, optional_queue_from(queue).get(),
                                          optional_usm_type_from(usm_type), library_from(library));
  const std::vector<Array> sources = file_batch_sources(source_list, fill.is_none());
  const nb::tuple types = type_list.is_none() ? nb::tuple() : snapshot_of(type_list);
  if (!type_list.is_none()) check_pair_counts(types.size(), sources.size());
  std::vector<Array> results;
  results.reserve(sources.size());
  for (const Array& source : sources) {
    const nb::handle type = type_list.is_none() ? nb::handle() : nb::handle(types[results.size()]);
    const DType dtype = optional_dtype_from(type).value_or(DType{source.dtype.scalar});
    check_cast(dtype.scalar, source.dtype.scalar, Casting::unsafe);
    maker.check_type(dtype);
    results.push_back({{}, 0, maker.layout_like(source.layout, dtype, order), dtype});
  }
  maker.allocate_all(results, maker.queue());
  if (fill.is_none()) {
    read_into_fresh(results, sources, maker.queue());
  } else {
    nb::list unfilled;
    for (const Array& result : results) unfilled.append(to_python(result));
    fill(unfilled);
  }
  nb::list wrapped;
  for (Array& result : results) wrapped.append(maker.wrap(std::move(result)));
  return wrapped;
}

void write_arrays(nb::handle region_list, nb::handle source_list) {
  std::vector<Array> regions;
  for (const nb::handle object : snapshot_of(region_list)) {
    const Array* region = as_file_array(object);
    if (region == nullptr) {
      fail(USMEM_ERROR_INVALID_TYPE, "expected a FileArray to write to, not ", class_name(object));
    }
    regions.push_back(*region);
  }
  copy_many(regions, file_batch_sources(source_list), {Casting::unsafe});
  run_deferred_releases();
}

}  // namespace

void bind_file_batches(nb::module_& module) {
  module.def("read_arrays", read_arrays, "sources"_a, "dtypes"_a = nb::none(), nb::kw_only(),
             "queue"_a = nb::none(), "usm_type"_a = nb::none(), "order"_a.none() = "K",
             "library"_a = nb::none(), "fill"_a = nb::none(),
             "A new array for each source, all read together; or else by 'fill', which "
             "is given the new arrays.");
  module.def("write_arrays", write_arrays, "regions"_a, "sources"_a,
             "Writes each source to its region of a file, in that region's type.");
}

}  // namespace usm::py
