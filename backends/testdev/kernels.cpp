#include "testdev/kernels.hpp"

#include <cstring>

namespace usm::testdev {
namespace {

// A binary is its source behind this.
constexpr std::string_view binary_heading = "test binary\n";

struct ProgramObject final : Object {
  std::string source;
};

struct KernelObject final : Object {
  KernelBody body;
};

std::shared_ptr<char> bytes_of(const QueueObject& queue, const usmem_be_argument& argument) {
  if (argument.type == USMEM_BE_ARG_MEMORY) {
    return machine().resolve(queue, argument.address, argument.size);
  }
  const auto own = std::make_shared<std::vector<char>>(argument.size);
  if (argument.type == USMEM_BE_ARG_VALUE) std::memcpy(own->data(), argument.value, argument.size);
  return {own, own->data()};
}

}  // namespace

void build(usmem_be_handle /*context*/, usmem_be_handle /*device*/, int32_t format,
           const void* code, size_t size, const char* /*options*/, usmem_be_handle* out) {
  const Call call(format == USMEM_BE_SOURCE ? "build" : "load");
  if (!machine().compiler) fail(USMEM_ERROR_BUILD, "the test device runs no kernels");
  std::string_view text(static_cast<const char*>(code), size);
  if (format != USMEM_BE_SOURCE) {
    if (!text.starts_with(binary_heading)) fail(USMEM_ERROR_BUILD, "this is no test binary");
    text.remove_prefix(binary_heading.size());
  }
  auto program = make_ref<ProgramObject>();
  program->source = text;
  *out = program.leak();
}

std::string binary_of(usmem_be_handle program) {
  return concat(binary_heading, static_cast<ProgramObject*>(program)->source);
}

void open_kernel(usmem_be_handle program, const char* name, usmem_be_handle* out) {
  const Call call("open_kernel");
  auto kernel = make_ref<KernelObject>();
  kernel->body = machine().compiler(static_cast<ProgramObject*>(program)->source, name);
  if (!kernel->body) fail(USMEM_ERROR_INVALID_VALUE, "the program has no kernel '", name, "'");
  *out = kernel.leak();
}

void launch(usmem_be_handle handle, usmem_be_handle kernel, const usmem_be_range* range,
            const usmem_be_argument* arguments, size_t count) {
  const Call call("launch");
  auto& queue = *static_cast<QueueObject*>(handle);
  std::vector<std::shared_ptr<char>> held(count);
  for (size_t i = 0; i < count; ++i) held[i] = bytes_of(queue, arguments[i]);
  const auto run = [body = static_cast<KernelObject*>(kernel)->body, range = *range, held] {
    std::vector<char*> bytes(held.size());
    for (size_t i = 0; i < held.size(); ++i) bytes[i] = held[i].get();
    body(range, bytes);
  };
  machine().submit(queue, {{}, run});
}

}  // namespace usm::testdev
