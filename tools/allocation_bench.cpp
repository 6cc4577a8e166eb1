// The C++ rows of `usmem bench`, through the public interface. Prints median seconds as JSON.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <usmem/usmem.hpp>

namespace {

constexpr size_t block_size = 4096;
constexpr size_t few_blocks = 1000;
constexpr int batch = 50'000;

using Sampler = std::function<double()>;

// Keeps the compiler from leaving out a malloc that nothing reads.
template <class Pointee>
void escape(Pointee* pointer) {
  asm volatile("" : : "r"(pointer) : "memory");
}

template <class Step>
Sampler sampler(Step step) {
  return [step] {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < batch; ++i) step();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / batch;
  };
}

// Live blocks in a pool of their own. They are small, so that a million fit in any machine.
struct Crowd {
  static constexpr size_t member_size = 256;

  Crowd(usmem::Device device, size_t count)
      : queue(usmem::Queue::create(usmem::Context::create({device}))) {
    blocks.reserve(count);
    for (size_t i = 0; i < count; ++i) blocks.emplace_back(queue, member_size);
  }
  void add_and_drop() const { escape(usmem::Memory(queue, block_size).get()); }
  void replace_oldest() {
    blocks[oldest] = usmem::Memory(queue, member_size);
    if (++oldest == blocks.size()) oldest = 0;
  }
  bool is_intact() const { return usmem::Pool(queue).info().in_use == blocks.size() * member_size; }

  usmem::Queue queue;
  std::vector<usmem::Memory> blocks;
  size_t oldest = 0;
};

void measure(size_t many_blocks, size_t rounds) {
  const usmem::Device device("builtin");
  const auto queue = usmem::Queue::get_default(device);
  Crowd few(device, few_blocks);
  Crowd many(device, many_blocks);
  const std::map<std::string, Sampler> samplers{
      {"malloc", sampler([] {
         void* pointer = std::malloc(block_size);
         escape(pointer);
         std::free(pointer);
       })},
      {"memory", sampler([&] { escape(usmem::Memory(queue, block_size).get()); })},
      {"pointer", sampler([&] {
         void* pointer = nullptr;
         usmem::check(usmem_malloc(queue.get(), USMEM_KIND_DEVICE, block_size, 0, &pointer));
         usmem::check(usmem_free(pointer));
       })},
      {"among_few", sampler([&] { few.add_and_drop(); })},
      {"among_many", sampler([&] { many.add_and_drop(); })},
      {"oldest_of_few", sampler([&] { few.replace_oldest(); })},
      {"oldest_of_many", sampler([&] { many.replace_oldest(); })},
  };

  std::map<std::string, std::vector<double>> samples;
  for (const auto& [name, sample] : samplers) sample();
  for (size_t round = 0; round < rounds; ++round) {
    for (const auto& [name, sample] : samplers) samples[name].push_back(sample());
  }
  if (!few.is_intact() || !many.is_intact() || usmem::Pool(queue).info().in_use != 0) {
    throw std::runtime_error("a pool's bytes in use are not those of its live blocks");
  }
  const char* separator = "{";
  for (auto& [name, seconds] : samples) {
    std::sort(seconds.begin(), seconds.end());
    std::printf("%s\"%s\": %g", std::exchange(separator, ", "), name.c_str(), seconds[rounds / 2]);
  }
  std::puts("}");
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 3 || std::stol(argv[1]) < 1 || std::stol(argv[2]) < 1) {
      throw std::invalid_argument("usage: usmem_allocation_bench LIVE_BLOCKS ROUNDS");
    }
    measure(std::stoul(argv[1]), std::stoul(argv[2]));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
