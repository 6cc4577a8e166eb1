// Programs and kernels.
#include "capi/barrier.hpp"
#include "program/program.hpp"

using namespace usm;
using namespace usm::capi;

namespace {

static_assert(int{USMEM_CODE_SOURCE} == USMEM_BE_SOURCE &&
              int{USMEM_CODE_INTERMEDIATE} == USMEM_BE_INTERMEDIATE);

Program* program_of(usmem_program program) { return reinterpret_cast<Program*>(program); }
Kernel* kernel_of(usmem_kernel kernel) { return reinterpret_cast<Kernel*>(kernel); }

KernelArgument kernel_argument(const usmem_argument& argument) {
  switch (argument.type) {
    case USMEM_ARGUMENT_VALUE:
      return ValueArgument{
          {&need(static_cast<const char*>(argument.data), "an argument's data"), argument.size}};
    case USMEM_ARGUMENT_MEMORY:
      return get(static_cast<const usmem_memory*>(argument.data), "an argument's memory");
    case USMEM_ARGUMENT_ARRAY: {
      const Array& array =
          get(static_cast<usmem_array>(const_cast<void*>(argument.data)), "an argument's array");
      return array.memory.slice(array.offset, array.memory.nbytes - array.offset);
    }
    case USMEM_ARGUMENT_LOCAL:
      return LocalArgument{argument.size};
    default:
      fail(USMEM_ERROR_INVALID_VALUE, "an argument's 'type' is ", argument.type,
           "; use a USMEM_ARGUMENT_ value");
  }
}

KernelRange kernel_range(const usmem_range& range) {
  if (range.rank < 1 || range.rank > 3) {
    fail(USMEM_ERROR_KERNEL_RANGE, "the range's 'rank' is ", range.rank, "; use 1, 2 or 3");
  }
  KernelRange sizes{{range.global, range.global + range.rank}};
  if (range.local[0] != 0) sizes.local.emplace(range.local, range.local + range.rank);
  return sizes;
}

}  // namespace

usmem_status usmem_program_build(usmem_queue queue, int32_t format, const void* code, size_t size,
                                 const char* options, usmem_program* out) {
  return barrier([&] {
    usmem_program& result = need(out, "out");
    if (format != USMEM_CODE_SOURCE && format != USMEM_CODE_INTERMEDIATE) {
      fail(USMEM_ERROR_INVALID_VALUE, "'format' is ", format,
           "; use USMEM_CODE_SOURCE or USMEM_CODE_INTERMEDIATE");
    }
    const std::string_view text(&need(static_cast<const char*>(code), "code"), size);
    result = reinterpret_cast<usmem_program>(
        make_ref<Program>(get(queue), format, text, options ? options : "").leak());
  });
}

void usmem_program_retain(usmem_program program) { retain(program_of(program)); }
void usmem_program_release(usmem_program program) { release(program_of(program)); }

usmem_status usmem_kernel_open(usmem_program program, const char* name, usmem_kernel* out) {
  return barrier([&] {
    usmem_kernel& result = need(out, "out");
    result = reinterpret_cast<usmem_kernel>(
        make_ref<Kernel>(need(program_of(program), "program"), &need(name, "name")).leak());
  });
}

usmem_status usmem_kernel_number(usmem_kernel kernel, const char* key, int64_t* out) {
  return barrier(
      [&] { need(out, "out") = need(kernel_of(kernel), "kernel").property(&need(key, "key")); });
}

void usmem_kernel_retain(usmem_kernel kernel) { retain(kernel_of(kernel)); }
void usmem_kernel_release(usmem_kernel kernel) { release(kernel_of(kernel)); }

usmem_status usmem_kernel_launch(usmem_kernel kernel, usmem_queue queue, const usmem_range* range,
                                 const usmem_argument* arguments, size_t argument_count,
                                 const usmem_event* depends, size_t count, usmem_event* event) {
  return barrier([&] {
    std::vector<KernelArgument> values;
    for (const usmem_argument& argument : list_of(arguments, argument_count, "arguments")) {
      values.push_back(kernel_argument(argument));
    }
    put(event, need(kernel_of(kernel), "kernel")
                   .launch(get(queue), values, kernel_range(need(range, "range")),
                           events_of(depends, count)));
  });
}
