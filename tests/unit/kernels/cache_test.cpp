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

// Times on disk are coarse, so the tests move the past back rather than wait.
void let_an_hour_pass(const ScratchFolder& folder) {
  for (const auto& file : std::filesystem::directory_iterator(folder.path)) {
    std::filesystem::last_write_time(file, file.last_write_time() - std::chrono::hours(1));
  }
}

uintmax_t bytes_in(const ScratchFolder& folder) {
  uintmax_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder.path))
    bytes += file.file_size();
  return bytes;
}

TEST(KernelCache, TheLeastRecentlyUsedGoesFirst) {
  const ScratchFolder folder;
  const KernelCache cache(folder.path, 3500);
  const std::string binary(1000, 'x');
  for (const char* key : {"a", "b", "c"}) {
    cache.keep(key, binary);
    let_an_hour_pass(folder);
  }
  EXPECT_EQ(cache.find("a"), binary);
  cache.keep("d", binary);
  EXPECT_EQ(cache.find("b"), std::nullopt);
  for (const char* key : {"a", "c", "d"}) EXPECT_EQ(cache.find(key), binary) << key;
}

TEST(KernelCache, OnlyKernelsAndTheirDraftsAreRemoved) {
  const ScratchFolder folder;
  const KernelCache cache(folder.path, 1500);
  const std::string binary(1000, 'x');
  cache.keep("a", binary);
  const std::filesystem::path kernel = folder.only_file();
  const std::string draft = kernel.string() + ".Ab12Cd";
  std::filesystem::copy_file(kernel, draft);
  const std::vector<std::filesystem::path> others = {folder.path / "notes.kernel",
                                                     kernel.string() + ".bak",
                                                     folder.path / "0123456789abcdef",
                                                     folder.path / "0000000000000000.kernel",
                                                     folder.path / "1111111111111111.kernel",
                                                     folder.path / "2222222222222222.kernel"};
  for (const int index : {0, 1, 2}) std::filesystem::copy_file(kernel, others[index]);
  std::ofstream(others[3]) << std::string(5000, 'y');
  std::filesystem::create_symlink(others[0], others[4]);
  std::filesystem::create_directory(others[5]);
  let_an_hour_pass(folder);
  cache.keep("b", binary);
  EXPECT_EQ(cache.find("b"), binary);
  EXPECT_FALSE(std::filesystem::exists(kernel));
  EXPECT_FALSE(std::filesystem::exists(draft));
  for (const auto& path : others) EXPECT_TRUE(std::filesystem::exists(path)) << path;
}

TEST(KernelCache, ProcessesKeepItBoundedTogether) {
  const ScratchFolder folder;
  const KernelCache cache(folder.path, 50000);
  std::vector<pid_t> children;
  while (children.size() < 4) {
    children.push_back(fork());
    ASSERT_GE(children.back(), 0);
    if (children.back() > 0) continue;
    for (size_t round = 0; round < 100; ++round) {
      const size_t key = (round * 7 + children.size()) % 40;
      const std::string binary(5000, static_cast<char>(key));
      if (cache.find(std::to_string(key)).value_or(binary) != binary) _exit(1);
      cache.keep(std::to_string(key), binary);
    }
    _exit(0);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_LE(bytes_in(folder), 50000U);
  EXPECT_GE(bytes_in(folder), 25000U);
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
