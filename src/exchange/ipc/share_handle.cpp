// A handle is "USMH", a version byte, its whole length in two bytes, the fields, a signature and
// a checksum. Numbers are little-endian. Anyone can verify the checksum, and so tell damage from
// staleness; only the exporter can verify the signature.
#include "exchange/ipc/share_handle.hpp"

#include "base/error.hpp"

namespace usm {
namespace {

constexpr std::string_view handle_magic = "USMH";
constexpr uint64_t handle_version = 1;
constexpr size_t handle_header_bytes = 7;
constexpr size_t handle_trailer_bytes = 16;
constexpr size_t longest_handle_name = 64;
constexpr SipKey checksum_key{};

template <class... Parts>
[[noreturn]] void refuse_handle(const Parts&... parts) {
  fail(USMEM_ERROR_INVALID_VALUE, "this share handle ", parts...,
       "; pass on the bytes that share() gave, whole and unchanged");
}

void append_number(std::string& bytes, uint64_t number, size_t width = 8) {
  for (size_t i = 0; i < width; ++i) bytes += static_cast<char>(number >> (8 * i));
}

void append_name(std::string& bytes, const std::string& name) {
  if (name.size() > longest_handle_name) {
    fail(USMEM_ERROR_INTERNAL, "the name '", name, "' is too long for a share handle");
  }
  append_number(bytes, name.size(), 1);
  bytes += name;
}

class HandleReader {
 public:
  explicit HandleReader(std::string_view bytes) : rest_(bytes) {}

  bool is_done() const { return rest_.empty(); }
  uint64_t number(size_t width = 8) { return little_endian_word(take(width)); }
  uint64_t byte_within(uint64_t least, uint64_t most, const char* what) {
    const uint64_t value = number(1);
    if (value < least || value > most) refuse_handle("is damaged: its ", what, " is ", value);
    return value;
  }
  bool flag() { return byte_within(0, 1, "flag") != 0; }
  std::string name() {
    const std::string_view text = take(byte_within(1, longest_handle_name, "name's length"));
    // Names go into messages.
    for (const char letter : text) {
      if (letter < ' ' || letter > '~') refuse_handle("is damaged: a name in it is not text");
    }
    return std::string(text);
  }

 private:
  std::string_view take(size_t count) {
    if (count > rest_.size()) refuse_handle("is damaged: its fields end early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

bool ends_with_hash(std::string_view bytes, const SipKey& key) {
  const size_t covered = bytes.size() - 8;
  return siphash(key, bytes.substr(0, covered)) == little_endian_word(bytes.substr(covered));
}

std::string_view checked_handle_fields(std::string_view bytes) {
  if (!handle_magic.starts_with(bytes.substr(0, handle_magic.size()))) {
    refuse_handle("is not one of usmem's");
  }
  if (bytes.size() < handle_header_bytes + handle_trailer_bytes) {
    refuse_handle("is truncated: it has only ", bytes.size(), " bytes");
  }
  HandleReader header(bytes.substr(handle_magic.size()));
  if (const uint64_t version = header.number(1); version != handle_version) {
    fail(USMEM_ERROR_INVALID_VALUE, "this share handle has format version ", version,
         ", and this usmem reads version ", handle_version,
         "; use the same release in both processes");
  }
  if (const uint64_t length = header.number(2); length != bytes.size()) {
    refuse_handle(length > bytes.size() ? "is truncated" : "was altered", ": it has ", bytes.size(),
                  " bytes in place of ", length);
  }
  if (!ends_with_hash(bytes, checksum_key)) refuse_handle("was altered: its checksum is wrong");
  return bytes.substr(handle_header_bytes,
                      bytes.size() - handle_header_bytes - handle_trailer_bytes);
}

void check_handle_view(const ShareHandle& handle) {
  const auto span = static_cast<uint64_t>(checked_extent(handle.layout).size());
  if (handle.mapped_size == 0 || handle.mapped_size > INT64_MAX ||
      handle.size > handle.mapped_size || handle.start > handle.size ||
      span > handle.size - handle.start) {
    refuse_handle("is damaged: ", span, " bytes at offset ", handle.start,
                  " leave its allocation of ", handle.size, " bytes");
  }
}

}  // namespace

std::string encode_share_handle(const ShareHandle& handle, const SipKey& key) {
  std::string fields;
  for (const uint64_t number :
       {handle.exporter, handle.segment, handle.size, handle.mapped_size, handle.start}) {
    append_number(fields, number);
  }
  append_name(fields, handle.backend);
  append_name(fields, handle.device);
  append_number(fields, handle.kind, 1);
  append_number(fields, static_cast<uint64_t>(handle.dtype.scalar), 1);
  for (const bool flag : {handle.dtype.swapped, handle.is_array, handle.readonly}) {
    append_number(fields, flag, 1);
  }
  append_number(fields, handle.layout.rank(), 1);
  for (size_t axis = 0; axis < handle.layout.rank(); ++axis) {
    append_number(fields, handle.layout.shape[axis]);
    append_number(fields, handle.layout.strides[axis]);
  }

  std::string bytes(handle_magic);
  append_number(bytes, handle_version, 1);
  append_number(bytes, handle_header_bytes + fields.size() + handle_trailer_bytes, 2);
  bytes += fields;
  append_number(bytes, siphash(key, bytes));
  append_number(bytes, siphash(checksum_key, bytes));
  return bytes;
}

ShareHandle parse_share_handle(std::string_view bytes) {
  HandleReader fields(checked_handle_fields(bytes));
  ShareHandle handle;
  for (uint64_t* number :
       {&handle.exporter, &handle.segment, &handle.size, &handle.mapped_size, &handle.start}) {
    *number = fields.number();
  }
  handle.backend = fields.name();
  handle.device = fields.name();
  handle.kind =
      static_cast<usmem_kind>(fields.byte_within(USMEM_KIND_DEVICE, USMEM_KIND_HOST, "kind"));
  handle.dtype.scalar = static_cast<Scalar>(fields.byte_within(0, scalar_count - 1, "type"));
  handle.layout.itemsize = handle.dtype.itemsize();
  handle.dtype.swapped = fields.byte_within(0, handle.layout.itemsize > 1, "byte order") != 0;
  handle.is_array = fields.flag();
  handle.readonly = fields.flag();
  for (uint64_t axes = fields.byte_within(0, max_rank, "number of axes"); axes != 0; --axes) {
    handle.layout.shape.push_back(static_cast<int64_t>(fields.number()));
    handle.layout.strides.push_back(static_cast<int64_t>(fields.number()));
  }
  if (!fields.is_done()) refuse_handle("is damaged: it has bytes after its fields");
  check_handle_view(handle);
  return handle;
}

bool is_signed_with(std::string_view bytes, const SipKey& key) {
  return bytes.size() >= handle_trailer_bytes &&
         ends_with_hash(bytes.substr(0, bytes.size() - 8), key);
}

}  // namespace usm
