#include "exchange/arrow/abi.hpp"
#include "exchange/dlpack/abi.hpp"
#include "fixture.hpp"
#include "support/ci.hpp"

namespace capi_test {

using Values = std::vector<int32_t>;

static_assert(dtype_of<int64_t>() == USMEM_INT64 && dtype_of<const uint16_t>() == USMEM_UINT16);

TEST_P(OnDevice, ViewsPickTheRightElements) {
  const Array array = uploaded(queue, {2, 3});
  EXPECT_EQ(array.strides(), (Dims{12, 4}));
  EXPECT_EQ(values_of(array.permute({1, 0})), (Values{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(values_of(array.slice(1, 2, 2, -2)), (Values{2, 0, 5, 3}));
  EXPECT_EQ(values_of(array.reshape({-1}).slice(0, 1, 3, 2)), (Values{1, 3, 5}));
  EXPECT_EQ(array.slice(0, 2, 0).shape(), (Dims{0, 3}));
  EXPECT_EQ(array.reinterpret(USMEM_UINT8).shape(), (Dims{2, 12}));
  EXPECT_EQ(values_of(Array::view(array.memory(), USMEM_INT32, {2}, {-8}, 20)), (Values{5, 3}));
  EXPECT_EQ(array.clone({}, Kind::device, USMEM_ORDER_F).strides(), (Dims{4, 8}));
}

TEST_P(OnDevice, ViewsStayInBounds) {
  const Array array = uploaded(queue, {2, 3});
  EXPECT_EQ(status_of([&] { array.slice(1, 1, 3); }), USMEM_ERROR_OUT_OF_BOUNDS);
  EXPECT_EQ(status_of([&] { array.slice(1, 1, 3, -1); }), USMEM_ERROR_OUT_OF_BOUNDS);
  EXPECT_EQ(status_of([&] { array.slice(1, 0, 3, INT64_MIN); }), USMEM_ERROR_OUT_OF_BOUNDS);
  const std::vector<std::function<void()>> calls{
      [&] { array.slice(2, 0, 1); },
      [&] {
        array.permute({0, 0});
      },
      [&] {
        array.permute({1, 0}).reshape({6});
      },
      [&] { Array::view(array.memory(), USMEM_INT32, {7}); },
      [&] {
        Array::view(array.memory(), USMEM_INT32, {2}, {4, 4});
      },
      [&] { const Array made(queue, USMEM_INT8, {-1}); },
      [&] { const Array made(queue, USMEM_INT8, Dims(65, 1)); },
      [&] {
        const Array made(queue, USMEM_INT8, {1L << 32, 1L << 32});
      },
      [&] { Array::wrap({}, static_cast<int32_t*>(nullptr), {4}, {-4}); }};
  for (size_t i = 0; i < calls.size(); ++i) {
    EXPECT_EQ(status_of(calls[i]), USMEM_ERROR_INVALID_VALUE) << "call " << i;
  }
}

TEST_P(OnDevice, CopiesBroadcastSwapAndRefuseCasts) {
  const Array array = uploaded(queue, {2, 3});
  const Values row{7, 8, 9};
  copy_async(array, Array::wrap({}, &row[2], {3}, {-4})).wait();
  array.slice(0, 1, 1).slice(1, 0, 2).fill(-1);
  const Array floats(queue, USMEM_FLOAT32, {2, 3});
  EXPECT_EQ(status_of([&] { copy(array, floats); }), USMEM_ERROR_INVALID_TYPE);
  EXPECT_EQ(status_of([&] { array.fill(1.0F); }), USMEM_ERROR_INVALID_TYPE);
  EXPECT_EQ(usmem_array_fill(array.get(), "", 1), USMEM_ERROR_INVALID_TYPE);
  EXPECT_EQ(values_of(array), (Values{9, 8, 7, -1, -1, 7}));
  EXPECT_EQ(values_of(array.reinterpret(USMEM_INT32 | USMEM_SWAPPED))[0], 9 << 24);
}

TEST_P(OnDevice, AnArraysSpanNeedsItsTypeAndOrder) {
  const Array array = uploaded(queue, {2, 3}).clone(queue, Kind::host);
  EXPECT_EQ(array.slice(0, 1, 1).span<int32_t>()[2], 5);
  EXPECT_EQ(status_of([&] { array.span<float>(); }), USMEM_ERROR_INVALID_TYPE);
  EXPECT_EQ(status_of([&] { array.permute({1, 0}).span<int32_t>(); }), USMEM_ERROR_INVALID_VALUE);
}

TEST(ElementTypes, EachHasItsName) {
  EXPECT_EQ(dtype_name(USMEM_BOOL), "bool");
  EXPECT_EQ(dtype_name(USMEM_FLOAT8_E4M3B11FNUZ), "float8_e4m3b11fnuz");
  EXPECT_EQ(dtype_name(USMEM_COMPLEX128 | USMEM_SWAPPED), "byte-swapped complex128");
  EXPECT_EQ(dtype_name(USMEM_UINT8 | USMEM_SWAPPED), "uint8");
  for (const usmem_dtype unknown : {-1, USMEM_FLOAT8_E8M0FNU + 1, 0x200}) {
    EXPECT_EQ(dtype_name(unknown), "not a usmem dtype");
  }
}

TEST(ElementTypes, ErrorsNameThem) {
  const Array array = uploaded(Queue::get_default(Device("builtin")), {3});
  EXPECT_TRUE(refuses(USMEM_ERROR_INVALID_TYPE, "int32 as float64", [&] { array.fill(0.5); }));
  EXPECT_TRUE(
      refuses(USMEM_ERROR_INVALID_TYPE, "int32 as float16", [&] { array.span<Float16>(); }));
  EXPECT_TRUE(refuses(USMEM_ERROR_INVALID_VALUE, "uint64 elements",
                      [&] { array.memory().span<uint64_t>(); }));
  EXPECT_TRUE(refuses(USMEM_ERROR_INVALID_VALUE, "from int32 to int64",
                      [&] { array.reinterpret(USMEM_INT64); }));
}

TEST(DLPack, AnExportHoldsTheMemoryUntilItsDeleter) {
  const Queue queue = Queue::create(Context::create({Device("builtin")}));
  DLManagedTensorVersioned* exported = uploaded(queue, {2, 3}).permute({1, 0}).to_dlpack();
  const usm::dl::Tensor& tensor = reinterpret_cast<usm::dl::VersionedTensor*>(exported)->tensor;
  EXPECT_EQ(Dims(tensor.strides, tensor.strides + tensor.ndim), (Dims{1, 3}));
  EXPECT_EQ(static_cast<int32_t*>(tensor.data)[4], 4);
  EXPECT_EQ(values_of(Array::from_dlpack(exported)), (Values{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(Pool(queue).info().in_use, 0U);

  DLManagedTensor* legacy = nullptr;
  check(usmem_array_to_dlpack_legacy(uploaded(queue, {2}).get(), nullptr, &legacy));
  EXPECT_EQ(values_of(Array::from_dlpack(legacy)), (Values{0, 1}));
}

TEST(DLPack, AStrangersDeleterRunsOnceOnEveryPath) {
  Values values{4, 5};
  int64_t extent = 2;
  int deletions = 0;
  usm::dl::LegacyTensor managed{{values.data(), {}, 1, {0, 32, 1}, &extent, nullptr, 0},
                                &deletions,
                                [](usm::dl::LegacyTensor* self) { count_release(self->manager); }};
  auto* tensor = reinterpret_cast<DLManagedTensor*>(&managed);
  EXPECT_EQ(values_of(Array::from_dlpack(tensor)), values);
  EXPECT_EQ(usmem_array_from_dlpack_legacy(tensor, nullptr, nullptr), USMEM_ERROR_INVALID_VALUE);
  managed.tensor.ndim = -1;
  EXPECT_THROW(Array::from_dlpack(tensor), Error);
  EXPECT_TRUE(last_error_has("ndim"));
  EXPECT_EQ(deletions, 3);
}

TEST(Arrow, ColumnsGoOutAndComeBackReadOnly) {
  const Queue queue = Queue::create(Context::create({Device("builtin")}));
  usm::arrow::Schema described{};
  usm::arrow::DeviceColumn column{};
  auto* schema = reinterpret_cast<ArrowSchema*>(&described);
  auto* plain = reinterpret_cast<ArrowArray*>(&column.array);
  auto* on_device = reinterpret_cast<ArrowDeviceArray*>(&column);

  EXPECT_EQ(status_of([&] {
              uploaded(queue, {2, 2}).to_arrow(schema, plain);
            }),
            USMEM_ERROR_EXCHANGE);
  uploaded(queue, {3}).to_arrow(schema, plain);
  EXPECT_STREQ(described.format, "i");
  EXPECT_EQ(values_of(Array::from_arrow(schema, plain)), (Values{0, 1, 2}));
  EXPECT_EQ(column.array.release, nullptr);
  described.release(&described);

  uploaded(queue, {2}).to_arrow(schema, on_device);
  EXPECT_TRUE(Array::from_arrow(schema, on_device).memory().info().readonly);
  described.release(&described);

  uploaded(queue, {2}).to_arrow(schema, plain);
  described.release(&described);
  EXPECT_THROW(Array::from_arrow(nullptr, plain), Error);
  EXPECT_EQ(Pool(queue).info().in_use, 0U);
}

TEST(Kernels, TheBuiltInDeviceRunsNone) {
  const Queue queue = Queue::get_default(Device("builtin"));
  EXPECT_EQ(status_of([&] { Program::build(queue, "kernel void f() {}"); }), USMEM_ERROR_BUILD);
  EXPECT_TRUE(last_error_has("kernels"));
}

class OnOpenCL : public testing::Test {
 protected:
  void SetUp() override {
    usmem_device device = nullptr;
    if (usmem_device_select("opencl", &device) != USMEM_OK) USM_SKIP_UNLESS_CI(usmem_last_error());
    queue = Queue::create(Device(device));
  }
  Queue queue;
};

TEST_F(OnOpenCL, KernelsTakeEveryKindOfArgument) {
  const Kernel kernel = Program::build(queue, R"(
    kernel void mirror(global int* out, global const int* in, int add, local int* tile) {
      tile[get_local_id(0)] = in[get_global_id(0)];
      barrier(CLK_LOCAL_MEM_FENCE);
      out[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)] + add;
    })")
                            .kernel("mirror");
  EXPECT_EQ(kernel.number("num_args"), 4);
  const Array out(queue, USMEM_INT32, {4});
  const usmem_range range{1, {4}, {2}};
  kernel.launch(queue, range, {}, out.memory(), uploaded(queue, {6}).slice(0, 2, 4), 10,
                LocalMemory{8});
  EXPECT_EQ(values_of(out), (Values{13, 12, 15, 14}));

  EXPECT_THROW(kernel.launch(queue, range, {}, out), Error);
  EXPECT_EQ(status_of([&] {
              kernel.launch(queue, {4, {4}}, {}, out, out, 1, LocalMemory{8});
            }),
            USMEM_ERROR_KERNEL_RANGE);
  const usmem_argument bad{77, nullptr, 0};
  EXPECT_EQ(usmem_kernel_launch(kernel.get(), queue.get(), &range, &bad, 1, nullptr, 0, nullptr),
            USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(status_of([&] { Program::build(queue, "kernel void f() { undeclared; }"); }),
            USMEM_ERROR_BUILD);
  EXPECT_TRUE(last_error_has("undeclared"));
}

TEST_F(OnOpenCL, NativeHandlesComeBackAsTheSameObjects) {
  constexpr usmem_api api = USMEM_API_OPENCL;
  EXPECT_EQ(Device::adopt(api, queue.device().native(api)), queue.device());
  EXPECT_EQ(Context::adopt(api, queue.context().native(api)), queue.context());
  EXPECT_EQ(Queue::adopt(api, queue.native(api)), queue);
  const Event filled = Memory(queue, 1 << 20).fill_async(1);
  Event::adopt(api, filled.native(api)).wait();
  EXPECT_TRUE(filled.is_complete());
}

}  // namespace capi_test
