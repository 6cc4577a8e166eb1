// take and put.
#include "capi/barrier.hpp"
#include "capi/conversion.hpp"
#include "copy/take.hpp"

using namespace usm;
using namespace usm::capi;

usmem_status usmem_array_take(usmem_array table, usmem_array indices, int64_t axis,
                              usmem_queue queue, usmem_kind kind, usmem_array* out) {
  return barrier([&] {
    usmem_array& result = need(out, "out");
    const Array& source = get_source(table, "table");
    const Array& chosen = get_source(indices, "indices");
    const Layout layout = dense_layout(shape_of_rows(source, chosen, axis), source.layout.itemsize);
    Array made = allocate_array(queue_for_result(queue, source), checked_kind(kind), layout,
                                {source.dtype.scalar});
    usm::take(made, source, chosen, axis, {}, unwrap(queue));
    result = wrap(std::move(made));
  });
}

usmem_status usmem_array_take_into(usmem_array dst, usmem_array table, usmem_array indices,
                                   int64_t axis, const usmem_conversion* conversion,
                                   usmem_queue queue) {
  return barrier([&] {
    const Array& to = get_destination(dst);
    const Array& source = get_source(table, "table");
    const GivenConversion given(conversion, to.layout);
    CastOptions options = given.options();
    if (to.dtype.scalar != source.dtype.scalar) options.casting = Casting::unsafe;
    usm::take(to, source, get_source(indices, "indices"), axis, options, unwrap(queue));
  });
}

usmem_status usmem_array_put(usmem_array table, usmem_array indices, usmem_array values,
                             int64_t axis, const usmem_conversion* conversion, usmem_queue queue) {
  return barrier([&] {
    const Array& to = get_destination(table, "table");
    const Array& chosen = get_source(indices, "indices");
    const GivenConversion given(conversion, dense_layout(shape_of_rows(to, chosen, axis), 1));
    usm::put(to, chosen, get_source(values, "values"), axis, given.options(), unwrap(queue));
  });
}
