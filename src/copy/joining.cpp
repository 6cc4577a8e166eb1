#include "copy/joining.hpp"

#include <algorithm>
#include <bitset>
#include <deque>
#include <vector>

#include "copy/batch_execution.hpp"
#include "copy/copy.hpp"
#include "device/discovery.hpp"

namespace usm {
namespace {

const char* verb_of(Joining how) { return how == Joining::stack ? "stack" : "concatenate"; }

template <class... Parts>
[[noreturn]] void refuse_array(size_t position, usmem_status status, const Parts&... parts) {
  throw ItemError("array", position, Error(status, concat(parts...)));
}

bool differs_beside(const Dims& one, const Dims& other, size_t free_axis) {
  if (one.size() != other.size()) return true;
  for (size_t axis = 0; axis < one.size(); ++axis) {
    if (axis != free_axis && one[axis] != other[axis]) return true;
  }
  return false;
}

// Coefficients follow one axis, so an array that has several is first made flat.
const Array& with_one_axis(const Array& array, std::deque<Array>& kept) {
  const Dims flat{array.layout.count()};
  const bool can_view = reshaped(array.layout, flat).has_value();
  Array& result = kept.emplace_back(
      can_view ? array : clone(array, default_queue_of(host_device()), USMEM_KIND_HOST, Order::c));
  result.layout = reshaped(result.layout, flat).value_or(result.layout);
  return result;
}

}  // namespace

struct Join::Casts {
  BatchConversions conversions;
  int varying_axis = -1;
};

Join::Join(Joining how, std::span<const Array* const> arrays, int64_t axis)
    : how_(how), arrays_(arrays) {
  if (arrays.empty()) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot ", verb_of(how), " no arrays; give at least one");
  }
  const Dims& first = arrays[0]->layout.shape;
  shape_ = how == Joining::flattened ? Dims{0} : first;
  if (how != Joining::flattened) {
    const int64_t rank = std::ssize(first) + (how == Joining::stack ? 1 : 0);
    if (rank == 0) {
      refuse_array(0, USMEM_ERROR_INVALID_VALUE,
                   "cannot concatenate an array with no axes; stack such arrays");
    }
    if (axis < -rank || axis >= rank) {
      fail(USMEM_ERROR_OUT_OF_BOUNDS, "cannot ", verb_of(how), " arrays of shape ",
           to_string(first), " along axis ", axis, "; it must be from ", -rank, " to ", rank - 1);
    }
    axis_ = axis < 0 ? axis + rank : axis;
    if (how == Joining::stack) shape_.insert(axis_, 0);
    shape_[axis_] = 0;
  }
  for (size_t position = 0; position < arrays.size(); ++position) {
    const Layout& layout = arrays[position]->layout;
    if (how == Joining::stack && layout.shape != first) {
      refuse_array(position, USMEM_ERROR_INVALID_VALUE, "cannot stack shape ",
                   to_string(layout.shape), " with the first array's ", to_string(first),
                   "; all must have the same shape");
    }
    if (how == Joining::concat && differs_beside(layout.shape, first, axis_)) {
      refuse_array(position, USMEM_ERROR_INVALID_VALUE, "cannot concatenate shape ",
                   to_string(layout.shape), " with the first array's ", to_string(first),
                   "; the shapes may differ only along axis ", axis_);
    }
    if (__builtin_add_overflow(shape_[axis_], length_of(layout), &shape_[axis_])) {
      refuse_array(position, USMEM_ERROR_INVALID_VALUE, "the joined axis overflows 63 bits");
    }
  }
  dense_layout(shape_, 1);  // Throws for too many axes or elements.
}

int64_t Join::length_of(const Layout& layout) const {
  if (how_ == Joining::stack) return 1;
  return how_ == Joining::concat ? layout.shape[axis_] : layout.count();
}

DType Join::common_dtype() const {
  const Scalar first = arrays_[0]->dtype.scalar;
  for (size_t position = 0; position < arrays_.size(); ++position) {
    const Scalar own = arrays_[position]->dtype.scalar;
    if (own == first) continue;
    refuse_array(position, USMEM_ERROR_INVALID_TYPE, "cannot ", verb_of(how_), " ",
                 scalar_name(own), " with the first array's ", scalar_name(first),
                 "; name the result's type with 'dtype' or 'out'");
  }
  return {first};
}

Join::Casts Join::checked_casts(DType dtype, const CastOptions& options) const {
  CastOptions permitted = options;
  permitted.casting = Casting::unsafe;
  const bool changes_values = options.scale || options.bias || options.saturate;
  Casts casts;
  std::bitset<scalar_count> seen;
  for (size_t position = 0; position < arrays_.size(); ++position) {
    const DType from = arrays_[position]->dtype;
    if (seen[static_cast<size_t>(from.scalar)]) continue;
    seen.set(static_cast<size_t>(from.scalar));
    if (from.scalar == dtype.scalar && !changes_values) continue;
    try {
      const CheckedCast cast = checked_cast(dtype, from, shape_, permitted);
      casts.varying_axis = cast.varying_axis;
      const size_t index =
          cast.conversion.coefficients ? BatchConversions::index_for(dtype, from) : 0;
      casts.conversions.by_working_type[index] = cast.conversion;
    } catch (const Error& error) {
      // The other faults are those of the scale or the bias.
      if (family_of(from.scalar) != Family::complex) throw;
      throw ItemError("array", position, error);
    }
  }
  return casts;
}

void Join::check(DType dtype, const CastOptions& options) const { checked_casts(dtype, options); }

Event Join::run(const Array& out, const CastOptions& options, const Schedule& schedule,
                Destinations destinations) const {
  if (out.layout.shape != shape_) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot ", verb_of(how_), " ", arrays_.size(),
         " arrays into shape ", to_string(out.layout.shape), "; 'out' must have shape ",
         to_string(shape_));
  }
  check_destination(out);
  const Casts casts = checked_casts(out.dtype, options);
  const bool varies_by_array = casts.varying_axis == static_cast<int>(axis_);
  struct Input {
    const Array* array;
    int64_t start;  // along the axis
  };
  std::vector<Input> inputs;
  inputs.reserve(arrays_.size());
  std::deque<Array> flat_arrays;
  int64_t length = 0;
  for (const Array* array : arrays_) {
    if (array->layout.count() == 0) continue;
    const bool is_made_flat = how_ == Joining::flattened && varies_by_array;
    inputs.push_back({is_made_flat ? &with_one_axis(*array, flat_arrays) : array, length});
    length += length_of(array->layout);
  }
  const Dims& strides = out.layout.strides;
  const auto describe = [&](size_t position, Item& item) {
    const auto [array, start] = inputs[position];
    const Layout& layout = array->layout;
    set_ends(item, out, start * strides[axis_], *array);
    item.walk = {casts.varying_axis, varies_by_array ? start : 0};
    Axes& axes = item.shape.axes;
    for (size_t axis = 0; axis < layout.rank(); ++axis) {
      axes.push_back({layout.shape[axis], 0, layout.strides[axis]});
    }
    if (how_ == Joining::flattened) {
      int64_t inner = 1;
      for (size_t axis = axes.size(); axis-- > 0; inner *= axes[axis].extent) {
        axes[axis].dst_stride = axes[axis].extent == 1 ? 0 : inner * strides[0];
      }
      return;
    }
    if (how_ == Joining::stack) axes.insert(axis_, {1, 0, 0});
    for (size_t axis = 0; axis < axes.size(); ++axis) axes[axis].dst_stride = strides[axis];
  };
  return carry_out_batch({inputs.size(), describe, casts.conversions, destinations}, schedule);
}

void Join::write(const Array& out, const CastOptions& options, Queue* queue,
                 Destinations destinations) const {
  run(out, options, {queue, {}, true}, destinations);
}

Event Join::write_async(const Array& out, const CastOptions& options, Queue* queue,
                        std::span<const Event> depends) const {
  return run(out, options, {queue, depends, false}, Destinations::any);
}

}  // namespace usm
