// Splits an interleaved RGB image into planes on its way to the device, then sums each plane.
#include <iostream>
#include <numeric>
#include <usmem/usmem.hpp>

int main() try {
  constexpr int64_t height = 480;
  constexpr int64_t width = 640;
  const auto queue = usmem::Queue::get_default();
  std::cout << "on " << queue.device().name() << '\n';

  // A standard container in host memory that the device reads directly.
  using Allocator = usmem::Allocator<uint8_t>;
  std::vector<uint8_t, Allocator> pixels(height * width * 3, Allocator(queue, usmem::Kind::host));
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<uint8_t>(1 + i % 3);

  const auto image = usmem::Array::wrap(queue, pixels.data(), {height, width, 3});
  const usmem::Array planes(queue, USMEM_UINT8, {3, height, width});
  const usmem::Event uploaded = usmem::copy_async(planes, image.permute({2, 0, 1}));
  // The host is free here, until it needs the result.
  uploaded.wait();

  const usmem::Array result = planes.clone(queue, usmem::Kind::host);
  for (int64_t channel = 0; channel < 3; ++channel) {
    const std::span<const uint8_t> plane = result.slice(0, channel, 1).span<const uint8_t>();
    std::cout << "plane " << channel << ": " << std::accumulate(plane.begin(), plane.end(), 0L)
              << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
