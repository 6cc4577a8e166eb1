#include "sycl_source.hpp"

#include <algorithm>

namespace usm::sycl_be {

Bundle build_sycl(const sycl::context& context, const sycl::device& device,
                  std::string_view fields) {
  namespace compiler = sycl::ext::oneapi::experimental;
  const auto build = [&] {
    std::string source;
    std::string header;
    compiler::include_files headers;
    compiler::registered_names names;
    compiler::build_options options;
    for (size_t start = 0, end = 0; start < fields.size(); start = end + 1) {
      end = std::min(fields.find('\0', start + 1), fields.size());
      const std::string text(fields.substr(start + 1, end - start - 1));
      if (fields[start] == 's') source = text;
      if (fields[start] == 'h') header = text;
      if (fields[start] == 't') headers.add(header, text);
      if (fields[start] == 'n') names.add(text);
      if (fields[start] == 'o') options.add(text);
    }
    auto unbuilt = compiler::create_kernel_bundle_from_source(
        context, compiler::source_language::sycl, source, compiler::properties{headers});
    return compiler::build(unbuilt, {device}, compiler::properties{names, options});
  };
  return checked("build the source", build, USMEM_ERROR_BUILD);
}

}  // namespace usm::sycl_be
