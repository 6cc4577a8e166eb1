#include "proof/fault_scenarios.hpp"

#include "copy/cast_options.hpp"
#include "copy/joining.hpp"
#include "copy/request.hpp"
#include "exchange/dlpack/dlpack.hpp"
#include "program/program.hpp"
#include "proof/fault_rows.hpp"
#include "support/file_regions.hpp"

namespace usm::testing {
namespace {

constexpr size_t direct_size = 4096;
constexpr size_t staged_size = mib + direct_size;
constexpr usmem_kind on_device = USMEM_KIND_DEVICE;

const Data& sample(size_t size) {
  static const Data small = random_data(direct_size, 1);
  static const Data large = random_data(staged_size, 2);
  return size == direct_size ? small : large;
}

Memory filled(Queue& queue, size_t size, uint8_t value, usmem_kind kind = on_device) {
  Memory memory = allocate(queue, kind, size);
  fill_bytes_async(memory, value);
  return memory;
}

Array as_rows(const Memory& memory, int64_t rows, int64_t width, int64_t pitch, int64_t step = 1) {
  return view_array(memory, 0, {{rows, width}, {pitch, step}, 1}, {});
}

// On the heap, so that AddressSanitizer sees work that is left on it after an exception.
void through_borrowed(Queue& queue, usmem_kind kind, size_t size) {
  const Data data(sample(size).begin(), sample(size).end());
  EXPECT_TRUE(same(read(holding(queue, kind, data)), data));
}

void through_views(Queue& queue, size_t size, Queue* asked = nullptr) {
  const Memory memory = allocate(queue, on_device, size);
  copy_bytes_async(memory, make_ref<HostData>(sample(size))->view(), size, asked);
  const auto back = make_ref<HostData>(Data(size));
  copy_bytes_async(back->view(), memory, size, asked).wait();
  // The second copy may well succeed after the first has failed.
  queue.wait();
  if (asked) asked->wait();
  EXPECT_TRUE(same(back->data, sample(size)));
}

void between(Queue& from, Queue& to, bool wait, usmem_kind kind = on_device) {
  const Memory dst = allocate(to, kind, direct_size);
  if (wait) {
    copy_bytes(dst, filled(from, direct_size, 3, kind), direct_size);
  } else {
    copy_bytes_async(dst, filled(from, direct_size, 3, kind), direct_size);
  }
  EXPECT_TRUE(same(read(dst), Data(direct_size, 3)));
}

// Rows of the sample that lie 512 bytes apart, packed.
void pack_rows(Queue& from, usmem_kind kind, Queue& to, int64_t width, int64_t step) {
  const Memory dst = allocate(to, on_device, 4 * width);
  copy_async(as_rows(dst, 4, width, width),
             as_rows(holding(from, kind, sample(direct_size)), 4, width, 512, step));
  Data expected;
  for (int64_t at = 0; at < 4 * width; ++at) {
    expected.push_back(sample(direct_size)[at / width * 512 + at % width * step]);
  }
  EXPECT_TRUE(same(read(dst), expected));
}

void overlap(World& world) {
  Data data = sample(direct_size);
  const Memory memory = holding(*world.one, on_device, data);
  copy_bytes_async(memory.slice(100, 3000), memory, 3000);
  std::memmove(data.data() + 100, data.data(), 3000);
  EXPECT_TRUE(same(read(memory), data));
}

void fill_with_pattern(World& world) {
  const Array array = allocate_array(*world.one, on_device, dense_layout({2}, 2), {Scalar::uint16});
  const Data element{1, 2};
  fill(array, element.data());
  EXPECT_TRUE(same(read(array.memory), {1, 2, 1, 2}));
}

void depend_on_events(World& world) {
  const Memory memory = allocate(*world.one, on_device, 64);
  const std::array earlier{world.two->barrier(), world.host->barrier(),
                           fill_bytes_async(filled(*world.apart, 64, 1), 2)};
  const Event done = fill_bytes_async(memory, 4, nullptr, earlier);
  world.host->barrier({&done, 1}).wait();
  EXPECT_TRUE(done.is_complete());
  EXPECT_TRUE(same(read(memory), Data(64, 4)));
}

// The limit leaves room for one block, so each must come from the one before.
void reuse_under_a_limit(World& world, usmem_kind kind) {
  pool_of(*world.one, kind).set_limit(400 * kib);
  filled(*world.one, 300 * kib, 1, kind);
  filled(*world.one, 300 * kib, 2, kind);
  export_unordered(filled(*world.two, 300 * kib, 3, kind));
  const Memory last = filled(*world.one, 390 * kib, 4, kind);
  testdev::run_all();
  EXPECT_TRUE(same(read(last), Data(390 * kib, 4)));
}

void trim(World& world) {
  for (const usmem_kind kind : {USMEM_KIND_DEVICE, USMEM_KIND_SHARED}) {
    filled(*world.one, 100, 1, kind);
    filled(*world.two, mib, 1, kind);
    pool_of(*world.one, kind).trim();
    EXPECT_EQ(pool_of(*world.one, kind).stats().reserved, 0U);
  }
}

void exchange(World& world) {
  const Array array{filled(*world.one, 64, 5), 0, dense_layout({64}, 1), {}};
  export_to_queue(array.memory, *world.two);
  dl::VersionedTensor* tensor = export_versioned(array, place_of(array.memory));
  Owner owner(tensor, delete_tensor<dl::VersionedTensor>);
  const Array back = view_foreign(read_tensor(*tensor), std::move(owner), world.two.get());
  EXPECT_TRUE(same(read(back.memory), Data(64, 5)));
  EXPECT_EQ(query_pointer(*world.context, &array).kind, USMEM_KIND_UNKNOWN);
  EXPECT_TRUE(test_device(0).peer(test_device(1), USMEM_BE_PEER_QUERY));
}

void on_a_shared_queue(World& world) {
  world.one->note_shared();
  through_views(*world.one, staged_size);
}

void through_pinned(World& world) {
  const Data& data = sample(staged_size);
  const Memory memory = allocate(*world.one, on_device, staged_size);
  testdev::pin(data.data(), data.size());
  copy_bytes_async(memory, view_host(const_cast<uint8_t*>(data.data()), staged_size, true, {}),
                   staged_size);
  EXPECT_TRUE(same(read(memory), data));
}

// Three uploads that share staging, and a copy that the driver makes.
void many_items(World& world) {
  const Data& data = sample(staged_size);
  const Memory host = make_ref<HostData>(data)->view();
  const Memory first = holding(*world.one, on_device, sample(direct_size));
  const Memory memory = allocate(*world.one, on_device, staged_size + direct_size);
  const auto item = [&](int64_t to, const End& src, int64_t size) {
    return Item{End::in(memory, to), src, {{{size, 1, 1}}, 1}};
  };
  const std::array items{item(0, End::in(host), 100), item(100, End::in(host, 100), 900),
                         item(staged_size, End::in(first), direct_size),
                         item(1000, End::in(host, 1000), staged_size - 1000)};
  carry_out({items, {nullptr, {}, false}});
  Data expected = data;
  expected.insert(expected.end(), sample(direct_size).begin(), sample(direct_size).end());
  EXPECT_TRUE(same(read(memory), expected));
}

void open_and_close(World& /*world*/) {
  {
    const Ref<Queue> queue = Queue::create(*context_of_both_test_devices(), test_device(1));
    between(*queue, *Queue::create(*context_of_both_test_devices(), test_device(0)), false);
    filled(*queue, 100, 1);
    filled(*queue, mib, 1);
    export_unordered(filled(*queue, 100, 1, USMEM_KIND_HOST));
  }
  EXPECT_TRUE(once_all_work_has_run(release_ready));
}

// The kernel and its program are dropped while they run, as is one of the arrays.
void run_users_kernel(World& world, bool from_binary) {
  const Memory memory = filled(*world.two, 64, 1);
  const Memory on_peer = filled(*world.peer, 64, 1);
  {
    Ref<Program> program = make_ref<Program>(*world.one, USMEM_BE_SOURCE, "add");
    if (from_binary) {
      const auto binary = world.one->backend().text(USMEM_BE_PROGRAM, program->handle(), "binary");
      program = make_ref<Program>(*world.one, USMEM_BE_BINARY, binary.value());
    }
    EXPECT_FALSE(program->has_kernel("subtract"));
    const Ref<Kernel> add = make_ref<Kernel>(*program, "add");
    for (const Memory& target : {memory, on_peer, filled(*world.one, 64, 0), memory}) {
      const std::array<KernelArgument, 3> arguments{target, ValueArgument{"\3"}, LocalArgument{8}};
      add->launch(*world.one, arguments, {{64}});
    }
  }
  EXPECT_TRUE(same(read(memory), Data(64, 7)));
  EXPECT_TRUE(same(read(on_peer), Data(64, 4)));
  // A failure of the work may have gone to the thread that releases the kernel.
  world.one->wait();
}

// Two element sizes, and so two kernels, of which the first runs twice.
void run_copy_kernels(World& world) {
  pack_rows(*world.one, on_device, *world.two, 3, 2);
  pack_rows(*world.one, on_device, *world.two, 8, 1);
  pack_rows(*world.two, USMEM_KIND_SHARED, *world.one, 5, 3);
}

Array as_vector(const Memory& memory, Scalar scalar) {
  const DType dtype{scalar};
  const int64_t count = static_cast<int64_t>(memory.nbytes) / dtype.itemsize();
  return view_array(memory, 0, dense_layout({count}, dtype.itemsize()), dtype);
}

// Bytes become 16-bit numbers in `wide` memory, and then bytes again.
void widen_and_narrow(Queue& narrow, usmem_kind kind, Queue& wide, size_t size) {
  const Data data(sample(staged_size).begin(), sample(staged_size).begin() + size);
  const Array bytes = as_vector(holding(narrow, kind, data), Scalar::uint8);
  const Array numbers = clone_as(bytes, {Scalar::int16}, {}, wide, on_device);
  fill_bytes(bytes.memory, 0);
  convert_async(bytes, numbers, {Casting::unsafe});
  EXPECT_TRUE(same(read(bytes.memory), data));
}

void scale_in_place(World& world) {
  const Array bytes = as_vector(filled(*world.one, direct_size, 7), Scalar::uint8);
  const Array three = view_array(filled(*world.host, 1, 3), 0, {}, {});
  convert_async(bytes, bytes, {.scale = &three});
  EXPECT_TRUE(same(read(bytes.memory), Data(direct_size, 21)));
}

void through_files(World& world) {
  const TemporaryFile source(sample(staged_size));
  const TemporaryFile sink;
  const Layout layout = dense_layout({staged_size}, 1);
  copy(region_in(sink, 0, layout), clone(region_in(source, 0, layout), *world.one, on_device));
  EXPECT_TRUE(same(sink.bytes(), sample(staged_size)));
}

constexpr std::array<size_t, 5> batch_sizes{100, 7, 300, 1, 64};

// Small arrays go up, across to wider ones, back, and down.
void batch_up_across_and_down(World& world, bool wait) {
  std::vector<Ref<HostData>> results;
  std::array<std::vector<Array>, 5> stops;
  for (const size_t size : batch_sizes) {
    const Data data(sample(direct_size).begin(), sample(direct_size).begin() + size);
    stops[0].push_back(as_vector(make_ref<HostData>(data)->view(), Scalar::uint8));
    stops[1].push_back(as_vector(allocate(*world.one, on_device, size), Scalar::uint8));
    stops[2].push_back(as_vector(allocate(*world.one, on_device, 2 * size), Scalar::int16));
    stops[3].push_back(as_vector(allocate(*world.one, on_device, size), Scalar::uint8));
    results.push_back(make_ref<HostData>(Data(size)));
    stops[4].push_back(as_vector(results.back()->view(), Scalar::uint8));
  }
  for (size_t stop = 1; stop < stops.size(); ++stop) {
    if (wait) {
      copy_many(stops[stop], stops[stop - 1], {Casting::unsafe});
    } else {
      copy_many_async(stops[stop], stops[stop - 1], {Casting::unsafe}).wait();
    }
  }
  for (const auto& result : results) {
    EXPECT_TRUE(std::equal(result->data.begin(), result->data.end(), sample(direct_size).begin()));
  }
}

// Contiguous arrays of one queue skip the planner, unless they overlap, as the last batch does.
void batch_of_runs(World& world) {
  std::array<std::vector<Array>, 3> stops;
  for (uint8_t value = 0; value < 4; ++value) {
    for (auto& stop : stops) {
      const uint8_t first = &stop == stops.data() ? value : 9;
      stop.push_back(as_vector(filled(*world.one, 50, first), Scalar::uint8));
    }
  }
  fill_bytes_async(stops[0][3].memory, 3, world.two.get());
  copy_many_async(stops[1], stops[0], {});
  copy_many(stops[2], stops[1], {});
  copy_many(stops[2], std::vector(stops[2].rbegin(), stops[2].rend()), {});
  for (uint8_t value = 0; value < 4; ++value) {
    EXPECT_TRUE(same(read(stops[2][3 - value].memory), Data(50, value)));
  }
}

// Each source is set aside, and each pair has a queue of its own.
void turn_a_ring(World& world) {
  std::vector<Array> ring;
  for (Queue* queue : {world.one.get(), world.peer.get(), world.apart.get(), world.host.get()}) {
    ring.push_back(as_vector(filled(*queue, 64, static_cast<uint8_t>(ring.size())), Scalar::uint8));
  }
  std::vector<Array> next = ring;
  std::rotate(next.begin(), next.begin() + 1, next.end());
  copy_many(ring, next, {});
  for (size_t index = 0; index < ring.size(); ++index) {
    EXPECT_TRUE(same(read(ring[index].memory), Data(64, (index + 1) % ring.size())));
  }
}

// The boxes merge, and one kernel interleaves them.
void stack_as_columns(World& world) {
  const Array vector = as_vector(make_ref<HostData>(Data{1, 2, 3})->view(), Scalar::uint8);
  const std::vector<const Array*> arrays(4, &vector);
  const Array out = as_rows(allocate(*world.one, on_device, 12), 3, 4, 4);
  Join(Joining::stack, arrays, 1).write(out, {});
  EXPECT_TRUE(same(read(out.memory), {1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3}));
}

constexpr Scenario scenarios[] = {
    {"direct", [](World& w) { through_borrowed(*w.one, on_device, direct_size); }},
    {"shared_kind", [](World& w) { through_borrowed(*w.two, USMEM_KIND_SHARED, direct_size); }},
    {"staged", [](World& w) { through_borrowed(*w.one, on_device, staged_size); }},
    {"direct_async", [](World& w) { through_views(*w.two, direct_size); }},
    {"staged_async", [](World& w) { through_views(*w.one, staged_size); }},
    {"staged_on_a_shared_queue", on_a_shared_queue},
    {"asked_of_the_host", [](World& w) { through_views(*w.one, direct_size, w.host.get()); }},
    {"asked_of_a_peer", [](World& w) { through_views(*w.one, direct_size, w.peer.get()); }},
    {"two_queues", [](World& w) { between(*w.one, *w.two, false); }},
    {"peers", [](World& w) { between(*w.one, *w.peer, true); }},
    {"two_contexts", [](World& w) { between(*w.one, *w.apart, true); }},
    {"two_contexts_async", [](World& w) { between(*w.one, *w.apart, false); }},
    {"host_kind", [](World& w) { between(*w.one, *w.two, true, USMEM_KIND_HOST); }},
    {"host_kind_async", [](World& w) { between(*w.one, *w.two, false, USMEM_KIND_HOST); }},
    {"pitched", [](World& w) { pack_rows(*w.one, on_device, *w.two, 300, 1); }},
    {"gathered", [](World& w) { pack_rows(*w.one, on_device, *w.two, 3, 2); }},
    {"gathered_upload", [](World& w) { pack_rows(*w.host, USMEM_KIND_HOST, *w.one, 3, 2); }},
    {"pinned_by_others", through_pinned},
    {"many_items", many_items},
    {"overlap", overlap},
    {"batch", [](World& w) { batch_up_across_and_down(w, true); }},
    {"batch_in_tables", [](World& w) { batch_up_across_and_down(w, true); }, Kernels::compiled},
    {"batch_async", [](World& w) { batch_up_across_and_down(w, false); }, Kernels::compiled},
    {"batch_of_runs", batch_of_runs, Kernels::compiled},
    {"batch_ring", turn_a_ring},
    {"stacked_columns", stack_as_columns, Kernels::compiled},
    {"files", through_files},
    {"converted", [](World& w) { widen_and_narrow(*w.host, USMEM_KIND_HOST, *w.one, 100); }},
    {"converted_within", [](World& w) { widen_and_narrow(*w.one, on_device, *w.two, 100); }},
    {"converted_apart", [](World& w) { widen_and_narrow(*w.one, on_device, *w.apart, 100); }},
    {"converted_in_place", scale_in_place},
    {"rows_of_the_host",
     [](World& w) {
       take_and_put_back({*w.host, USMEM_KIND_HOST, *w.two, *w.one}, 4, 8);
     }},
    {"rows_by_the_driver",
     [](World& w) {
       take_and_put_back({*w.one, on_device, *w.host, *w.two}, 4, 256);
     }},
    {"rows_apart",
     [](World& w) {
       take_and_put_back({*w.one, on_device, *w.peer, *w.apart}, 4, 8);
     }},
    {"rows_by_kernels",
     [](World& w) {
       take_and_put_back({*w.one, on_device, *w.two, *w.two}, 8192, 1);
     },
     Kernels::compiled},
    {"rows_through_scratch",
     [](World& w) {
       take_and_put_back({*w.one, on_device, *w.host, *w.host}, 4, 8);
     },
     Kernels::compiled},
    {"pinned_rows",
     [](World& w) {
       take_and_put_back({*w.one, USMEM_KIND_HOST, *w.host, *w.one}, 3, 4096);
     },
     Kernels::compiled},
    {"pattern", fill_with_pattern},
    {"events", depend_on_events},
    {"device_reuse", [](World& w) { reuse_under_a_limit(w, on_device); }},
    {"host_reuse", [](World& w) { reuse_under_a_limit(w, USMEM_KIND_HOST); }},
    {"trim", trim},
    {"exchange", exchange},
    {"open_and_close", open_and_close},
    {"users_kernel", [](World& w) { run_users_kernel(w, false); }, Kernels::compiled},
    {"users_binary", [](World& w) { run_users_kernel(w, true); }, Kernels::compiled},
    {"copy_kernels", run_copy_kernels, Kernels::compiled},
    {"cached_copy_kernels", run_copy_kernels, Kernels::cached},
    {"converting_kernels", [](World& w) { widen_and_narrow(*w.one, on_device, *w.two, 100); },
     Kernels::compiled},
    {"converted_in_scratch",
     [](World& w) { widen_and_narrow(*w.host, USMEM_KIND_HOST, *w.one, 128 * kib); },
     Kernels::compiled},
};

}  // namespace

std::span<const Scenario> fault_scenarios() { return scenarios; }

}  // namespace usm::testing
