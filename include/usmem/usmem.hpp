// The C++20 interface of usmem: a header-only layer over <usmem/usmem.h>, whose comments apply.
// Copies of an object refer to the same thing. A failure throws usmem::Error.
#pragma once

#include <usmem/cpp/allocator.hpp>
#include <usmem/cpp/array.hpp>
#include <usmem/cpp/batch.hpp>
#include <usmem/cpp/memory.hpp>
#include <usmem/cpp/profile.hpp>
#include <usmem/cpp/program.hpp>
#include <usmem/cpp/queue.hpp>
#include <usmem/cpp/rows.hpp>
#include <usmem/cpp/sharing.hpp>
