// Routing, as a table. No device is opened.
#include "copy/route.hpp"

#include <gtest/gtest.h>

#include "copy/staging/converter.hpp"

namespace usm::testing::routing {
namespace {

constexpr int64_t small = 4096;
constexpr int64_t medium = 900 << 10;
constexpr int64_t large = 8 << 20;

constexpr EndFacts pageable{EndKind::host, Reach::outside, true};
constexpr EndFacts pinned_by_others{EndKind::host, Reach::pinned, true};
constexpr EndFacts part_pinned{EndKind::host, Reach::part_pinned, true};
constexpr EndFacts own_host{EndKind::host, Reach::context, true};
constexpr EndFacts here{EndKind::device, Reach::device, false};
constexpr EndFacts on_peer{EndKind::device, Reach::context, false};
constexpr EndFacts apart{EndKind::device, Reach::outside, false};
constexpr EndFacts on_processor{EndKind::device, Reach::device, true};
constexpr EndFacts in_file{EndKind::file, Reach::outside, false};
constexpr EndFacts byte{EndKind::constant, Reach::outside, false};

constexpr QueueFacts gpu{.wants_staging = true, .has_kernels = true};
constexpr QueueFacts shared_gpu{.wants_staging = true, .is_shared = true, .has_kernels = true};
constexpr QueueFacts bare_gpu{.wants_staging = true};
constexpr QueueFacts processor{.has_kernels = true};
constexpr QueueFacts builtin{.runs_on_host = true, .is_shared = true};

constexpr ItemFacts run(EndFacts dst, EndFacts src, int64_t bytes) {
  return {dst, src, CopyMethod::run, bytes, 0};
}
constexpr ItemFacts transpose(EndFacts dst, EndFacts src) {
  return {dst, src, CopyMethod::transpose, large, 0};
}
constexpr ItemFacts rows(int64_t row_bytes) {
  return {here, here, CopyMethod::rows, large, row_bytes};
}

constexpr ItemFacts cast(EndFacts dst, EndFacts src, bool has_kernel = true) {
  return {dst, src, CopyMethod::run, small, 0, true, has_kernel};
}

// What a call that does not wait does with its caller.
enum class Call : uint8_t { blocks, returns, can_be_captured };

struct Row {
  const char* name;
  ItemFacts item;
  QueueFacts queue;
  Engine waited;
  Engine queued;
  Call call;
};

using enum Engine;
using enum Call;

constexpr Row table[] = {
    {"nothing", {here, pageable, CopyMethod::nothing, 0, 0}, gpu, none, none, can_be_captured},
    {"within a device", run(here, here, large), gpu, driver_copy, driver_copy, can_be_captured},
    {"from a peer", run(here, on_peer, large), gpu, driver_copy, driver_copy, can_be_captured},
    {"from another context", run(here, apart, small), gpu, staging, staging, returns},
    {"small upload", run(here, pageable, small), gpu, driver_copy, driver_copy, blocks},
    {"medium upload", run(here, pageable, medium), gpu, staging, driver_copy, blocks},
    {"large upload", run(here, pageable, large), gpu, staging, staging, returns},
    {"large download", run(pageable, here, large), gpu, staging, staging, returns},
    {"upload on a shared queue", run(here, pageable, large), shared_gpu, staging, staging, blocks},
    {"our pinned", run(here, own_host, large), shared_gpu, driver_copy, driver_copy,
     can_be_captured},
    {"their pinned, up", run(here, pinned_by_others, large), shared_gpu, driver_copy, driver_copy,
     can_be_captured},
    {"their pinned, down", run(pinned_by_others, here, small), gpu, driver_copy, driver_copy,
     can_be_captured},
    {"partly pinned", run(here, part_pinned, small), gpu, staging, staging, returns},
    {"upload with a new layout", transpose(here, own_host), gpu, staging, staging, returns},
    {"transpose", transpose(here, here), shared_gpu, kernel, kernel, can_be_captured},
    {"transpose from a peer", transpose(here, on_peer), gpu, staging, staging, returns},
    {"transpose, no compiler", transpose(here, here), bare_gpu, staging, staging, returns},
    {"long rows", rows(256), gpu, kernel, kernel, can_be_captured},
    {"long rows, no compiler", rows(256), bare_gpu, driver_rows, driver_rows, can_be_captured},
    {"short rows, no compiler", rows(255), bare_gpu, staging, staging, returns},
    {"host to host", run(own_host, pageable, large), gpu, host_copy, host_copy, returns},
    {"host to host, shared queue", run(own_host, pageable, large), shared_gpu, host_copy, host_copy,
     blocks},
    {"built-in run", run(pageable, pageable, large), builtin, host_copy, driver_copy, returns},
    {"built-in transpose", transpose(pageable, pageable), builtin, host_copy, host_copy, returns},
    {"processor's transpose", transpose(on_processor, on_processor), processor, host_copy, kernel,
     can_be_captured},
    {"upload to a processor", run(on_processor, pageable, large), processor, host_copy, driver_copy,
     blocks},
    {"upload to a processor's buffer", run(here, pageable, large), processor, driver_copy,
     driver_copy, blocks},
    {"cast", cast(here, here), shared_gpu, kernel, kernel, can_be_captured},
    {"cast, inexact device", cast(here, here, false), gpu, staging, staging, returns},
    {"cast from a peer", cast(here, on_peer), gpu, staging, staging, returns},
    {"small upload with a cast", cast(here, pageable), gpu, staging, staging, returns},
    {"download with a cast to pinned", cast(own_host, here), shared_gpu, staging, staging, blocks},
    {"built-in cast", cast(pageable, pageable), builtin, host_copy, host_copy, returns},
    {"processor's cast", cast(on_processor, on_processor), processor, host_copy, kernel,
     can_be_captured},
    {"small file to a device", run(here, in_file, small), gpu, staging, staging, blocks},
    {"device to a file", transpose(in_file, here), gpu, staging, staging, blocks},
    {"file to a device with a cast", cast(here, in_file), gpu, staging, staging, blocks},
    {"file to pinned memory", run(own_host, in_file, large), gpu, host_file, host_file, blocks},
    {"file to a processor", run(on_processor, in_file, large), processor, host_file, host_file,
     blocks},
    {"host memory to a file", run(in_file, pageable, small), builtin, host_file, host_file, blocks},
    {"file to file", cast(in_file, in_file), builtin, host_file, host_file, blocks},
    {"fill of a device", run(here, byte, large), gpu, driver_fill, driver_fill, can_be_captured},
    {"fill of host memory", run(own_host, byte, large), gpu, host_fill, driver_fill,
     can_be_captured},
};

constexpr ItemFacts indexed(EndFacts dst, EndFacts src, int64_t row_bytes) {
  return {.dst = dst,
          .src = src,
          .method = CopyMethod::rows,
          .bytes = large,
          .row_bytes = row_bytes,
          .is_indexed = true};
}
constexpr ItemFacts indexed(ItemFacts item) {
  item.is_indexed = true;
  return item;
}

// These always wait. One index makes a run, which a driver's copy must still not be given.
TEST(Routes, OfIndexedRowsFollowTheTable) {
  constexpr struct {
    const char* name;
    ItemFacts item;
    QueueFacts queue;
    Engine engine;
  } cases[] = {
      {"on the host", indexed(pageable, pageable, 512), builtin, host_copy},
      {"on a processor", indexed(on_processor, pageable, 512), processor, host_copy},
      {"one row up", indexed(run(here, pageable, small)), gpu, staging},
      {"one row within", indexed(run(here, here, small)), gpu, kernel},
      {"long rows up", indexed(here, pageable, 32768), gpu, staging},
      {"short pinned rows", indexed(here, pinned_by_others, 1023), gpu, staging},
      {"long pinned rows", indexed(here, pinned_by_others, 1024), gpu, kernel},
      {"long pinned rows, no compiler", indexed(here, pinned_by_others, 4096), bare_gpu, staging},
      {"partly pinned rows", indexed(here, part_pinned, 4096), gpu, staging},
      {"down", indexed(own_host, here, 4096), gpu, staging},
      {"from a peer", indexed(here, on_peer, 4096), gpu, staging},
      {"within", indexed(here, here, 4), gpu, kernel},
      {"long rows within, no compiler", indexed(here, here, 256), bare_gpu, driver_rows},
      {"short rows within, no compiler", indexed(here, here, 255), bare_gpu, staging},
      {"cast within", indexed(cast(here, here)), gpu, kernel},
      {"cast within, inexact device", indexed(cast(here, here, false)), gpu, staging},
      {"from a file", indexed(here, in_file, 512), gpu, staging},
      {"from a file to the host", indexed(pageable, in_file, 512), builtin, host_file},
  };
  for (const auto& row : cases) {
    EXPECT_EQ(choose_route({&row.item, 1}, row.queue, true).engines[0], row.engine) << row.name;
  }
}

TEST(Routes, FollowTheTable) {
  for (const Row& row : table) {
    SCOPED_TRACE(row.name);
    const Route waited = choose_route({&row.item, 1}, row.queue, true);
    EXPECT_EQ(waited.engines[0], row.waited);
    EXPECT_TRUE(waited.blocks_host);
    EXPECT_FALSE(waited.can_be_captured);
    const Route queued = choose_route({&row.item, 1}, row.queue, false);
    EXPECT_EQ(queued.engines[0], row.queued);
    EXPECT_EQ(queued.blocks_host, row.call == blocks);
    EXPECT_EQ(queued.can_be_captured, row.call == can_be_captured);
  }
}

// Otherwise a plain copy would load a compiler, or a kernel would be missed.
TEST(Routes, DependOnKernelsExactlyWhereTheySay) {
  for (const Row& row : table) {
    for (const bool wait : {false, true}) {
      QueueFacts with_kernels = row.queue;
      with_kernels.has_kernels = true;
      ItemFacts item = row.item;
      item.has_conversion_kernel = true;
      EXPECT_EQ(choose_route({&item, 1}, with_kernels, wait).engines[0] == kernel,
                could_use_kernel(row.item, wait))
          << row.name;
    }
  }
}

TEST(Routes, SendTheNarrowerTypeOverTheLink) {
  const auto converter = [](Scalar to, Scalar from, int64_t count, bool uploads = true) {
    return preferred_converter({{to}, {from}}, count, uploads);
  };
  EXPECT_EQ(converter(Scalar::float16, Scalar::uint8, large), Converter::sink);
  EXPECT_EQ(converter(Scalar::float32, Scalar::float64, large), Converter::source);
  EXPECT_EQ(converter(Scalar::float32, Scalar::int32, large), Converter::sink);
  EXPECT_EQ(converter(Scalar::float32, Scalar::int32, large, false), Converter::source);
  EXPECT_EQ(converter(Scalar::float32, Scalar::int32, medium), Converter::host);
  EXPECT_EQ(converter(Scalar::float16, Scalar::uint8, small), Converter::host);
}

TEST(Routes, StageItemsWhoseSumIsLarge) {
  std::vector<ItemFacts> items{run(here, pageable, medium), run(here, here, large)};
  EXPECT_EQ(choose_route(items, gpu, false).engines.front(), driver_copy);
  items.push_back(run(pageable, here, medium));
  const Route route = choose_route(items, gpu, false);
  EXPECT_EQ(route.engines, (SmallVector<Engine, 8>{staging, driver_copy, staging}));
  EXPECT_FALSE(route.blocks_host);
  EXPECT_FALSE(route.can_be_captured);
}

TEST(Routes, GatherFourSmallItemsOrMore) {
  const auto engine = [](size_t count, ItemFacts item, QueueFacts queue, bool wait) {
    return choose_route(std::vector<ItemFacts>(count, item), queue, wait).engines.back();
  };
  EXPECT_EQ(engine(3, run(here, pageable, small), gpu, true), driver_copy);
  EXPECT_EQ(engine(4, run(here, pageable, small), gpu, false), staging);
  EXPECT_EQ(engine(4, run(own_host, here, small), gpu, true), staging);
  EXPECT_EQ(engine(4, run(own_host, here, small), gpu, false), driver_copy);
  EXPECT_EQ(engine(4, run(here, pinned_by_others, large), gpu, true), driver_copy);
  EXPECT_EQ(engine(3, run(here, here, small), gpu, true), driver_copy);
  EXPECT_EQ(engine(4, run(here, here, small), gpu, true), kernel);
  EXPECT_EQ(engine(4, run(here, here, small), bare_gpu, true), driver_copy);
  EXPECT_EQ(engine(4, run(here, on_peer, small), gpu, true), driver_copy);
  EXPECT_EQ(engine(4, run(on_processor, on_processor, small), processor, true), host_copy);
  EXPECT_TRUE(choose_route(std::vector(4, run(here, here, small)), gpu, false).can_be_captured);
}

}  // namespace
}  // namespace usm::testing::routing
