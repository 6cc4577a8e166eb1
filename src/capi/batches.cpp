// Batches of copies, stacking and concatenating.
#include <vector>

#include "capi/barrier.hpp"
#include "capi/conversion.hpp"
#include "copy/joining.hpp"

namespace usm::capi {
namespace {

std::vector<const Array*> listed_arrays(const usmem_array* arrays, size_t count, const char* name,
                                        decltype(get_source)& get_end = get_source) {
  std::vector<const Array*> listed;
  for (const usmem_array array : list_of(arrays, count, name)) {
    if (!array) fail(USMEM_ERROR_INVALID_VALUE, "'", name, "[", listed.size(), "]' is null");
    listed.push_back(&get_end(array, name));
  }
  return listed;
}

std::vector<ArrayPair> listed_pairs(const usmem_array* dsts, const usmem_array* srcs,
                                    size_t count) {
  const auto to = listed_arrays(dsts, count, "dsts", get_destination);
  const auto from = listed_arrays(srcs, count, "srcs");
  std::vector<ArrayPair> pairs(count);
  for (size_t index = 0; index < count; ++index) pairs[index] = {to[index], from[index]};
  return pairs;
}

// With any one axis, a list of factors gets as far as the batch's own refusal of it.
GivenConversion conversion_for_pairs(const usmem_conversion* conversion) {
  return {conversion, dense_layout({1}, 1)};
}

void join_into(Joining how, usmem_array dst, const usmem_array* arrays, size_t count, int64_t axis,
               const usmem_conversion* conversion, usmem_queue queue) {
  const Array& out = get_destination(dst);
  const auto listed = listed_arrays(arrays, count, "arrays");
  Join(how, listed, axis)
      .write(out, GivenConversion(conversion, out.layout).options(), unwrap(queue));
}

void join_anew(Joining how, const usmem_array* arrays, size_t count, int64_t axis,
               usmem_queue queue, usmem_kind kind, usmem_array* out) {
  usmem_array& result = need(out, "out");
  const auto listed = listed_arrays(arrays, count, "arrays");
  const Join join(how, listed, axis);
  const DType dtype = join.common_dtype();
  Array made = allocate_array(queue_for_result(queue, *listed[0]), checked_kind(kind),
                              dense_layout(join.shape(), dtype.itemsize()), dtype);
  join.write(made, {}, unwrap(queue), Destinations::fresh);
  result = wrap(std::move(made));
}

}  // namespace
}  // namespace usm::capi

using namespace usm;
using namespace usm::capi;

usmem_status usmem_array_copy_many(const usmem_array* dsts, const usmem_array* srcs, size_t count,
                                   const usmem_conversion* conversion, usmem_queue queue) {
  return barrier([&] {
    copy_many(listed_pairs(dsts, srcs, count), conversion_for_pairs(conversion).options(),
              unwrap(queue));
  });
}

usmem_status usmem_array_copy_many_async(const usmem_array* dsts, const usmem_array* srcs,
                                         size_t count, const usmem_conversion* conversion,
                                         usmem_queue queue, const usmem_event* depends,
                                         size_t depends_count, usmem_event* event) {
  return barrier([&] {
    put(event,
        copy_many_async(listed_pairs(dsts, srcs, count), conversion_for_pairs(conversion).options(),
                        unwrap(queue), events_of(depends, depends_count)));
  });
}

usmem_status usmem_array_stack(const usmem_array* arrays, size_t count, int64_t axis,
                               usmem_queue queue, usmem_kind kind, usmem_array* out) {
  return barrier([&] { join_anew(Joining::stack, arrays, count, axis, queue, kind, out); });
}

usmem_status usmem_array_concat(const usmem_array* arrays, size_t count, int64_t axis,
                                usmem_queue queue, usmem_kind kind, usmem_array* out) {
  return barrier([&] { join_anew(Joining::concat, arrays, count, axis, queue, kind, out); });
}

usmem_status usmem_array_stack_into(usmem_array dst, const usmem_array* arrays, size_t count,
                                    int64_t axis, const usmem_conversion* conversion,
                                    usmem_queue queue) {
  return barrier([&] { join_into(Joining::stack, dst, arrays, count, axis, conversion, queue); });
}

usmem_status usmem_array_concat_into(usmem_array dst, const usmem_array* arrays, size_t count,
                                     int64_t axis, const usmem_conversion* conversion,
                                     usmem_queue queue) {
  return barrier([&] { join_into(Joining::concat, dst, arrays, count, axis, conversion, queue); });
}
