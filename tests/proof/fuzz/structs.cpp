// Any field may hold anything, but a pointer that is to be followed is null or good.
#include "device/discovery.hpp"
#include "exchange/arrow/arrow.hpp"
#include "exchange/dlpack/dlpack.hpp"
#include "proof/fuzz/oracle.hpp"
#include "proof/fuzz/target.hpp"

namespace usm::fuzz {
namespace {

// Never read: a view only has to say where its elements are.
struct Storage {
  explicit Storage(Input& input) {
    if (input.below(2) == 0) {
      place = place_of(on_device);
      data = on_device.pointer();
    }
    if (input.rarely()) data = input.below(2) ? nullptr : reinterpret_cast<void*>(input.number(9));
    if (input.rarely()) place.type = static_cast<int32_t>(input.number(20));
    if (input.rarely()) place.id = static_cast<int32_t>(input.number(3));
  }

  void check(const Array& array, uint64_t byte_offset) const {
    if (array.layout.count() == 0) return;
    const auto number = [](const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); };
    const uintptr_t start = number(array.memory.pointer());
    require(Wide{start} + array.offset == Wide{number(data)} + byte_offset, "element zero is kept");
    const std::optional<Extent> extent = true_extent(array.layout);
    require(extent && array.offset == -extent->begin &&
                array.memory.nbytes == static_cast<size_t>(extent->size()),
            "the memory is exactly what the elements span");
    if (place.type == dl::cpu) return;
    const uintptr_t base = number(on_device.pointer());
    require(start >= base && start - base + array.memory.nbytes <= on_device.nbytes,
            "a view of device memory stays within its allocation");
  }

  Memory on_device = allocate(default_queue_of(select_device("test:0")), USMEM_KIND_DEVICE, 2000);
  std::array<char, 64> on_host{};
  dl::Place place;
  void* data = on_host.data();
};

// The producer's memory must be let go exactly once, and not while it is viewed.
template <class Import, class Check>
void import_once(const int& releases, const Import& import, const Check& check) {
  try {
    const Array array = import();
    require(releases == 0 || array.layout.count() == 0, "viewed memory is kept");
    check(array);
  } catch (const Error&) {
    require(releases == 1, "what is refused is released once");
    throw;
  }
  require(releases == 1, "what was viewed is released once");
}

template <class Managed>
void import_any_tensor(Input& input, Managed managed) {
  const Storage storage(input);
  const auto ndim = static_cast<int32_t>(input.number(5));
  // Of exactly this length, so that AddressSanitizer sees any read beyond.
  std::vector<int64_t> shape(ndim >= 0 && ndim <= 64 ? ndim : 0);
  std::vector<int64_t> strides(shape.size());
  for (int64_t& length : shape) length = input.number(6);
  for (int64_t& stride : strides) stride = input.signed_number(12);
  dl::DataType type = dlpack_type_of(static_cast<Scalar>(input.below(scalar_count)));
  if (input.rarely()) type = {input.byte(), input.byte(), input.byte()};
  const dl::Tensor tensor{storage.data,
                          storage.place,
                          ndim,
                          type,
                          input.rarely() ? nullptr : shape.data(),
                          input.below(4) == 0 ? nullptr : strides.data(),
                          static_cast<uint64_t>(input.number(256))};
  int releases = 0;
  managed.tensor = tensor;
  managed.manager = &releases;
  managed.deleter = [](Managed* self) { ++*static_cast<int*>(self->manager); };

  const auto check = [&](const Array& array) {
    storage.check(array, tensor.byte_offset);
    require(array.layout.shape == Dims(shape), "the shape is kept");
    require(array.layout.itemsize * 8 == type.bits && type.lanes == 1, "the type is kept");
    require(tensor.strides || is_c_contiguous(array.layout), "no strides means C order");
    for (size_t axis = 0; tensor.strides && axis < shape.size(); ++axis) {
      // A negative stride may have been divided as an unsigned number, as CuPy's are.
      const Wide given = Wide{strides[axis]} * array.layout.itemsize;
      const bool wrapped = given > INT64_MAX && given <= UINT64_MAX;
      require(
          shape[axis] < 2 || array.layout.strides[axis] == given - (wrapped ? Wide{1} << 64 : 0),
          "the strides are kept");
    }
    if constexpr (requires { managed.flags; }) {
      require(array.memory.readonly == ((managed.flags & 1) != 0), "read-only is kept");
    }
  };
  import_once(
      releases, [&] { return import_tensor(managed); }, check);
}

}  // namespace

void dlpack_structs(Input& input) {
  if (input.below(2) == 0) return import_any_tensor(input, dl::LegacyTensor{});
  dl::VersionedTensor managed{{input.rarely() ? input.byte() : 1U, input.byte()}};
  managed.flags = input.number(4);
  import_any_tensor(input, managed);
}

void arrow_structs(Input& input) {
  const Storage storage(input);
  const std::string letters = "csilCSILefg";
  std::string format(1, letters[input.below(letters.size())]);
  if (input.rarely()) format = {static_cast<char>(input.byte()), static_cast<char>(input.byte())};
  arrow::Schema schema{input.rarely() ? nullptr : format.c_str()};
  schema.release = [](arrow::Schema*) { require(false, "the schema stays the caller's"); };
  if (input.rarely()) schema.dictionary = &schema;

  int releases = 0;
  arrow::DeviceColumn column{{input.number(40), 0, input.number(40), 2}};
  arrow::Column& fields = column.array;
  fields.null_count = input.below(2) ? -1 : input.number(1);
  if (input.rarely()) fields.n_buffers = input.number(4);
  if (input.rarely()) fields.n_children = input.number(2);
  fields.private_data = &releases;
  fields.release = [](arrow::Column* self) { ++*static_cast<int*>(self->private_data); };
  column.device_type = storage.place.type;
  column.device_id = input.rarely() ? input.number(3) : storage.place.id;
  if (input.rarely()) column.sync_event = &column;

  const auto is_short = [](int64_t count) { return count >= 0 && count < 40; };
  const bool has_bitmap = is_short(fields.length) && is_short(fields.offset) && input.below(2);
  std::vector<uint8_t> validity(has_bitmap ? (fields.offset + fields.length + 7) / 8 : 0, 0xff);
  const auto null_at = static_cast<int64_t>(input.byte());
  const bool has_null = static_cast<size_t>(null_at / 8) < validity.size();
  if (has_null) validity[null_at / 8] ^= 1 << null_at % 8;
  std::array<const void*, 2> buffers{validity.data(), storage.data};
  fields.buffers = input.rarely() ? nullptr : buffers.data();

  const auto check = [&](const Array& array) {
    storage.check(array, fields.offset * array.layout.itemsize);
    require(array.layout.shape == Dims{fields.length}, "the length is kept");
    require(array.memory.readonly && fields.release == nullptr, "it is read-only, and moved");
    require(fields.null_count == 0 ||
                (fields.null_count == -1 && !(has_null && null_at >= fields.offset &&
                                              null_at < fields.offset + fields.length)),
            "nulls are refused");
  };
  import_once(
      releases, [&] { return import_arrow(schema, column); }, check);
}

}  // namespace usm::fuzz
