// Finds the nulls of an Arrow array of any type.
#pragma once

#include "base/error.hpp"
#include "exchange/arrow/abi.hpp"

namespace usm {

// The refusal of an array that has missing values. No other way of reading it may be tried, since
// one that cannot say "missing" would give numbers in their place.
class MissingValues : public Error {
 public:
  using Error::Error;
};

// Throws MissingValues if an element is null, or holds a null: in a field, a list or a dictionary.
// A bitmap is read only `on_host`; elsewhere one that might hold a null is taken to.
void refuse_nulls(const arrow::Schema& schema, const arrow::Column& column, bool on_host);

}  // namespace usm
