// USMEM_FUZZ_TARGET names the target. Without it, the program lists them.
#include <cstdio>
#include <cstdlib>

#include "base/process.hpp"
#include "proof/fuzz/target.hpp"

namespace {

const usm::fuzz::Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  setenv("USMEM_BACKENDS", "builtin,test", 1);
  const auto name = usm::environment("USMEM_FUZZ_TARGET");
  for (const usm::fuzz::Target& target : usm::fuzz::targets) {
    if (name == target.name) chosen = &target;
    if (!name) std::puts(target.name);
  }
  if (chosen) return 0;
  if (name) std::fprintf(stderr, "no fuzz target is named '%s'\n", name->c_str());
  std::exit(name ? 1 : 0);
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  usm::fuzz::Input input({bytes, size});
  usm::fuzz::is_refused([&] { chosen->run(input); });
  return 0;
}
