/// @file
/// @defgroup cpp_rules usmem/usmem.hpp
/// The whole C++20 interface: a header-only layer over the C interface, whose rules apply.
///
/// - A copy of an object refers to the same thing. The last one to go releases it, without waiting.
/// - An object that is default-constructed is null. Write `{}` where a parameter may be null.
/// - A failure throws usmem::Error. Each function lists the statuses that are particular to it, and
///   can also throw those that any C function can give, as for a null object or a failed driver.
/// - A function that builds a string or a vector can throw `std::bad_alloc`.
#pragma once

#include <usmem/cpp/accessor.hpp>
#include <usmem/cpp/allocator.hpp>
#include <usmem/cpp/array.hpp>
#include <usmem/cpp/batch.hpp>
#include <usmem/cpp/dlpack.hpp>
#include <usmem/cpp/elements.hpp>
#include <usmem/cpp/float16.hpp>
#include <usmem/cpp/memory.hpp>
#include <usmem/cpp/profile.hpp>
#include <usmem/cpp/program.hpp>
#include <usmem/cpp/queue.hpp>
#include <usmem/cpp/rows.hpp>
#include <usmem/cpp/sharing.hpp>
