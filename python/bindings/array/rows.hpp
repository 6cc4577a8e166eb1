// take() and put(), and the subscripts that mean the same.
#pragma once

#include "array/row_keys.hpp"

namespace usm::py {

nb::object read_rows(const ChosenRows& rows);
void assign_rows(const ChosenRows& rows, nb::handle values);

}  // namespace usm::py
