#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "copy/device/cache.hpp"
#include "unit/kernels/scratch.hpp"

namespace usm::kernel_test {
namespace {

const std::string some_binary("a\0binary", 8);

TEST(KernelCache, FindsOnlyWhatWasKeptUnderTheKey) {
  const ScratchFolder folder;
  const KernelCache cache(folder.path / "not" / "yet there");
  EXPECT_EQ(cache.find("key"), std::nullopt);
  cache.keep("key", some_binary);
  EXPECT_EQ(cache.find("key"), some_binary);
  EXPECT_EQ(cache.find("key2"), std::nullopt);
}

TEST(KernelCache, AFileUnderAnotherKeysNameIsNotFound) {
  const ScratchFolder first;
  const ScratchFolder second;
  KernelCache(first.path).keep("one", some_binary);
  KernelCache(second.path).keep("two", some_binary);
  std::filesystem::rename(first.only_file(), second.only_file());
  EXPECT_EQ(KernelCache(second.path).find("two"), std::nullopt);
}

TEST(KernelCache, AnyDamageIsAMiss) {
  const ScratchFolder folder;
  const KernelCache cache(folder.path);
  cache.keep("key", some_binary);
  const auto path = folder.only_file();
  const std::string whole = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      std::ofstream(path) << damaged;
      EXPECT_EQ(cache.find("key"), std::nullopt) << "byte " << at;
    }
  }
  cache.keep("key", some_binary);
  EXPECT_EQ(cache.find("key"), some_binary);
}

TEST(KernelCache, AFileThatOthersMayWriteIsAMiss) {
  const ScratchFolder folder;
  const KernelCache cache(folder.path);
  cache.keep("key", some_binary);
  std::filesystem::permissions(folder.only_file(), std::filesystem::perms::all);
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST(KernelCache, ProcessesNeverSeeHalfAFile) {
  const ScratchFolder folder;
  const KernelCache cache(folder.path);
  const std::string binary(20000, 'x');
  std::vector<pid_t> children;
  while (children.size() < 4) {
    children.push_back(fork());
    ASSERT_GE(children.back(), 0);
    if (children.back() > 0) continue;
    for (int round = 0; round < 100; ++round) {
      cache.keep("key", binary);
      if (cache.find("key") != binary) _exit(1);
    }
    _exit(0);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_EQ(folder.only_file().extension(), ".kernel");
}

TEST(KernelCacheDeathTest, TheEnvironmentNamesTheFolder) {
  const auto print_folders = [] {
    setenv("USMEM_CACHE_DIR", "/chosen", 1);
    setenv("XDG_CACHE_HOME", "/shared", 1);
    setenv("HOME", "/home", 1);
    for (const char* name : {"USMEM_CACHE_DIR", "XDG_CACHE_HOME", "HOME", "HOME"}) {
      std::cerr << '<' << kernel_cache_directory() << '>';
      unsetenv(name);
    }
    _exit(0);
  };
  EXPECT_EXIT(print_folders(), testing::ExitedWithCode(0),
              "</chosen></shared/usmem></home/.cache/usmem><>");
}

}  // namespace
}  // namespace usm::kernel_test
