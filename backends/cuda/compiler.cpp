#include "cuda/compiler.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <memory>
#include <vector>

#include "base/process.hpp"
#include "cuda/device.hpp"
#include "os/library.hpp"

namespace usm::cuda {
namespace {

struct Compiler {
  Nvrtc nvrtc;
  std::string version;
  bool has_cache = false;
  std::string path;
  std::string folder;
  std::vector<int> architectures;
  std::string failure;  // empty if it loaded
};

bool is_readable(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

// The package folders of this interpreter, as far as the libraries that it has loaded show them.
std::vector<std::string> package_roots() {
  std::vector<std::string> roots = {runtime_directory() + "/..", runtime_directory() + "/../.."};
  const auto visit = [](dl_phdr_info* library, size_t, void* data) {
    auto& found = *static_cast<std::vector<std::string>*>(data);
    constexpr std::string_view suffix = "-packages/";
    const std::string_view path = library->dlpi_name;
    if (const size_t at = path.rfind(suffix); at != std::string_view::npos) {
      std::string root(path.substr(0, at + suffix.size() - 1));
      if (std::ranges::find(found, root) == found.end()) found.push_back(std::move(root));
    }
    return 0;
  };
  dl_iterate_phdr(visit, &roots);
  return roots;
}

// A driver loads nothing that a later major version of NVRTC made, and it runs older cards than
// the NVRTC of its own version compiles for.
int newest_usable_major() {
  int major = driver_version() / 1000;
  for (const Device* device : devices()) {
    const int architecture = device->architecture();
    if (architecture < 75) major = std::min(major, architecture < 50 ? 11 : 12);
  }
  return major;
}

std::vector<std::string> nvrtc_candidates() {
  if (const auto chosen = environment("USMEM_NVRTC")) return {*chosen};
  const std::vector<std::string> roots = package_roots();
  std::vector<std::string> names;
  for (int major = newest_usable_major(); major >= 11; --major) {
    const std::string soname = major == 11 ? "libnvrtc.so.11.2" : concat("libnvrtc.so.", major);
    names.push_back(soname);
    for (const std::string& root : roots) {
      names.push_back(concat(root, "/nvidia/cu", major, "/lib/", soname));
      names.push_back(concat(root, "/nvidia/cuda_nvrtc/lib/", soname));
    }
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
      if (const auto home = environment(variable)) {
        names.push_back(concat(*home, "/lib64/", soname));
        names.push_back(concat(*home, "/lib/", soname));
      }
    }
    names.push_back(concat("/usr/local/cuda/lib64/", soname));
  }
  return names;
}

std::string pip_command(std::string_view part, int major) {
  return major >= 13 ? concat("`pip install 'nvidia-cuda-", part, "==", major, ".*'`")
                     : concat("`pip install nvidia-cuda-", part, "-cu", major, '`');
}

void check_nvrtc(const Nvrtc& nvrtc, const char* call, Result result) {
  if (result != 0)
    fail(USMEM_ERROR_BUILD, call, " failed with ", nvrtc.nvrtcGetErrorString(result));
}

#define USM_NVRTC_CALL(name, ...) check_nvrtc(nvrtc, #name, nvrtc.name(__VA_ARGS__))

void load_compiler(Compiler& compiler) {
  const Library library(nvrtc_candidates());
  Nvrtc& nvrtc = compiler.nvrtc;
#define USM_NVRTC_BIND(name, ...) library.bind(nvrtc.name, #name);
  USM_NVRTC_FUNCTIONS(USM_NVRTC_BIND)
  library.bind(nvrtc.nvrtcGetErrorString, "nvrtcGetErrorString");

  int major = 0;
  int minor = 0;
  int count = 0;
  USM_NVRTC_CALL(nvrtcVersion, &major, &minor);
  USM_NVRTC_CALL(nvrtcGetNumSupportedArchs, &count);
  compiler.version = concat(major, '.', minor);
  compiler.has_cache = std::pair(major, minor) >= std::pair(12, 9);
  compiler.architectures.resize(count);
  USM_NVRTC_CALL(nvrtcGetSupportedArchs, compiler.architectures.data());

  Dl_info info{};
  compiler.path = dladdr(library.find("nvrtcVersion"), &info) ? info.dli_fname : library.name();
  // Conda links the library into lib from the folder that has the headers beside it.
  compiler.folder = std::filesystem::weakly_canonical(compiler.path).parent_path();
  // NVRTC opens this by its soname, which fails in a folder that is not on the loader's path.
  const std::string builtins = concat(compiler.folder, "/libnvrtc-builtins.so.", compiler.version);
  if (is_readable(builtins)) const Library preloaded({builtins});
}

const Compiler& find_compiler() {
  static const Compiler* const found = [] {
    auto compiler = std::make_unique<Compiler>();
    try {
      load_compiler(*compiler);
    } catch (const Error& error) {
      compiler->failure = concat(
          "NVRTC is not available", environment("USMEM_NVRTC") ? " from USMEM_NVRTC (" : " (",
          error.what(), "), so CUDA C++ cannot be compiled and changes of layout are slower; run ",
          pip_command("nvrtc", newest_usable_major()), ", or set CUDA_HOME to a CUDA toolkit");
    }
    return compiler.release();
  }();
  return *found;
}

// Splits at spaces, as a shell does: quotes keep a word together.
std::vector<std::string> split_options(std::string_view text) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char letter : text) {
    if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (quote != 0 && letter == quote) {
      quote = 0;
    } else if (quote == 0 && std::isspace(static_cast<unsigned char>(letter))) {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) fail(USMEM_ERROR_BUILD, "a quote is not closed in the options: ", text);
  std::erase(words, "");
  return words;
}

std::string architecture_option(const Compiler& compiler, int architecture) {
  int best = 0;
  for (const int known : compiler.architectures) {
    if (known <= architecture) best = std::max(best, known);
  }
  if (best == 0) {
    fail(USMEM_ERROR_BUILD, compiler_name(), " no longer compiles for this card (sm_", architecture,
         "); set USMEM_NVRTC to the path of an older libnvrtc");
  }
  return concat("--gpu-architecture=", best == architecture ? "sm_" : "compute_", best);
}

std::vector<std::string> all_options(const Compiler& compiler, std::string_view given,
                                     int architecture) {
  std::vector<std::string> options = split_options(given);
  // NVRTC's own cache gives the same code for a source with and without --ftz=true.
  if (compiler.has_cache && !options.empty()) options.emplace_back("--no-cache");
  const auto names_architecture = [](const std::string& option) {
    return option.starts_with("-arch") || option.starts_with("--gpu-architecture");
  };
  if (std::ranges::none_of(options, names_architecture)) {
    options.push_back(architecture_option(compiler, architecture));
  }
  // For headers such as cuda_fp16.h, which before CUDA 13 pip has in a package of their own.
  for (const char* place : {"/../include", "/../../cuda_runtime/include"}) {
    const std::string headers = compiler.folder + place;
    if (is_readable(headers)) options.push_back("--include-path=" + headers);
  }
  return options;
}

std::string read_output(const Nvrtc& nvrtc, NativeSource program,
                        Result (*get_size)(NativeSource, size_t*),
                        Result (*get)(NativeSource, char*)) {
  size_t size = 0;
  check_nvrtc(nvrtc, "sizing NVRTC's output", get_size(program, &size));
  std::string output(size, '\0');
  if (size != 0) check_nvrtc(nvrtc, "reading NVRTC's output", get(program, output.data()));
  return output;
}

}  // namespace

bool has_compiler() { return find_compiler().failure.empty(); }

void require_compiler() {
  if (!has_compiler()) fail(USMEM_ERROR_UNSUPPORTED, find_compiler().failure);
}

std::string compiler_name() {
  require_compiler();
  return "NVRTC " + find_compiler().version;
}

std::string compiler_notes() {
  if (!has_compiler()) return find_compiler().failure;
  return concat(compiler_name(), " from ", find_compiler().path);
}

std::string compile(std::string_view source, std::string_view options, int architecture) {
  require_compiler();
  const Compiler& compiler = find_compiler();
  const Nvrtc& nvrtc = compiler.nvrtc;
  const std::vector<std::string> words = all_options(compiler, options, architecture);
  std::vector<const char*> arguments(words.size());
  std::ranges::transform(words, arguments.begin(), [](const auto& word) { return word.c_str(); });

  NativeSource program = nullptr;
  USM_NVRTC_CALL(nvrtcCreateProgram, &program, std::string(source).c_str(), "program.cu", 0,
                 nullptr, nullptr);
  const std::unique_ptr<NativeSource, Result (*)(NativeSource*)> destroy(&program,
                                                                         nvrtc.nvrtcDestroyProgram);
  const Result result =
      nvrtc.nvrtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data());
  if (result != 0) {
    const std::string log =
        read_output(nvrtc, program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
    fail(USMEM_ERROR_BUILD, "the source did not compile as CUDA C++ (",
         nvrtc.nvrtcGetErrorString(result), "):\n", log.c_str(),
         log.find("cannot open source file \"cuda") == std::string::npos
             ? ""
             : "\nCUDA's headers come with " + pip_command("runtime", std::stoi(compiler.version)));
  }
  std::string cubin = read_output(nvrtc, program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
  if (!cubin.empty()) return cubin;
  return read_output(nvrtc, program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX);
}

}  // namespace usm::cuda
