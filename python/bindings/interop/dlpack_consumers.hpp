// The consumers that need an export of their own. DLPack does not tell who is asking.
#pragma once

#include "layout/layout.hpp"
#include "support/common.hpp"

namespace usm::py {

// Throws USMEM_ERROR_EXCHANGE if the layout steps backwards and PyTorch is asking, because it
// would abort the process.
void refuse_reversed_for_torch(const Layout& layout);

// Whether a call of __dlpack__ with this tuple of keywords, which may be null, is dpnp's.
bool is_asked_by_dpnp(PyObject* keywords);

}  // namespace usm::py
