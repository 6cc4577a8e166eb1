// The bodies of VectorKernels. No include guard: vector_kernels.cpp reads this once for each
// instruction set, after defining Vector, isa_name, conversions and the few operations that differ.

inline constexpr int64_t vector_bytes = sizeof(Vector);
inline constexpr int64_t vectors_per_line = line_bytes / vector_bytes;

template <class Value>
inline Value load(const void* src) {
  Value value;
  std::memcpy(&value, src, sizeof value);
  return value;
}

template <class Value>
inline void store(char* dst, Value value) {
  std::memcpy(dst, &value, sizeof value);
}

// Every load comes before the first store, which a later load could be mistaken to depend on.
template <int64_t Lines, bool Streaming>
inline void move_lines(char* dst, const char* src) {
  Vector held[Lines * vectors_per_line];
#pragma GCC unroll 16
  for (int64_t n = 0; n < Lines * vectors_per_line; ++n) {
    held[n] = load<Vector>(src + n * vector_bytes);
  }
#pragma GCC unroll 16
  for (int64_t n = 0; n < Lines * vectors_per_line; ++n) {
    (Streaming ? store_past_cache : store<Vector>)(dst + n * vector_bytes, held[n]);
  }
}

inline void copy_line(char* dst, const char* src) { move_lines<1, false>(dst, src); }

inline void copy(char* dst, const char* src, int64_t bytes) {
  copy_line(dst, src);
  int64_t at = bytes_to_line(dst);
  for (; at + 4 * line_bytes <= bytes; at += 4 * line_bytes)
    move_lines<4, false>(dst + at, src + at);
  for (; at + line_bytes <= bytes; at += line_bytes) copy_line(dst + at, src + at);
  copy_line(dst + bytes - line_bytes, src + bytes - line_bytes);
}

inline void stream(Carry& carry, char* dst, const char* src, int64_t bytes,
                   int64_t prefetch_distance) {
  const int64_t head = bytes_to_line(dst);
  if (head != 0 && carry.end == dst) {
    char joined[2 * line_bytes];
    copy_line(joined, carry.last_bytes.data());
    copy_line(joined + line_bytes, src);
    move_lines<1, true>(dst + head - line_bytes, joined + head);
    carry.end = nullptr;
  } else if (head != 0) {
    std::memcpy(dst, src, head);
  }

  int64_t at = head;
  if (prefetch_distance == 0) {
    for (; at + 4 * line_bytes <= bytes; at += 4 * line_bytes)
      move_lines<4, true>(dst + at, src + at);
    for (; at + line_bytes <= bytes; at += line_bytes) move_lines<1, true>(dst + at, src + at);
  } else {
    prefetch(src, prefetch_distance);
    for (; at + line_bytes <= bytes; at += line_bytes) {
      prefetch(src, at + line_bytes - 1 + prefetch_distance);
      move_lines<1, true>(dst + at, src + at);
    }
    prefetch(src, bytes - 1 + prefetch_distance);
  }

  if (at != bytes) {
    if (carry.end != nullptr) carry.store_held_bytes();
    copy_line(carry.last_bytes.data(), src + bytes - line_bytes);
    carry.end = dst + bytes;
  }
}

inline void stream_fill(char* dst, uint8_t value, int64_t bytes) {
  const Vector filled = Vector{} + static_cast<int8_t>(value);
#pragma GCC unroll 4
  for (int64_t at = 0; at < bytes; at += vector_bytes) store_past_cache(dst + at, filled);
}

inline void fence() {
#if defined(__x86_64__)
  _mm_sfence();
#endif
}

// The last move of a run overlaps the one before it, so that nothing outside the run is read.
template <class Unit>
void pack_by(char* out, int64_t out_pitch, const char* src, std::span<const int64_t> offsets,
             int64_t bytes) {
  constexpr int64_t unit = sizeof(Unit);
  const int64_t last = bytes - unit;
  for (const int64_t offset : offsets) {
    const char* run = src + offset;
    int64_t at = 0;
    for (; at + unit < last; at += 2 * unit) {
      store(out + at, load<Unit>(run + at));
      store(out + at + unit, load<Unit>(run + at + unit));
    }
    if (at < last) store(out + at, load<Unit>(run + at));
    store(out + last, load<Unit>(run + last));
    out += out_pitch;
  }
}

inline void pack(char* out, int64_t out_pitch, const char* src, std::span<const int64_t> offsets,
                 int64_t bytes) {
  if (bytes >= vector_bytes) return pack_by<Vector>(out, out_pitch, src, offsets, bytes);
  if (bytes >= 8) return pack_by<uint64_t>(out, out_pitch, src, offsets, bytes);
  pack_by<uint8_t>(out, out_pitch, src, offsets, bytes);
}

// Within each lane, alternates the elements of one half of `a` and of `b`.
template <size_t Element, size_t Half, size_t... Byte>
inline Vector zip(Vector a, Vector b, std::index_sequence<Byte...>) {
  return __builtin_shufflevector(a, b,
                                 (Byte / Element % 2 * vector_bytes + Byte / 16 * 16 + Half * 8 +
                                  Byte % 16 / (2 * Element) * Element + Byte % Element)...);
}

// Zipping each row with the one half a block on, log2(side) times, transposes a square.
template <int64_t Element>
[[gnu::always_inline]] inline void transpose_block(char* out, int64_t out_pitch, const char* in,
                                                   int64_t in_pitch) {
  constexpr int64_t side = lane_bytes / Element;
  constexpr auto bytes = std::make_index_sequence<vector_bytes>();
  Vector rows[side];
#pragma GCC unroll 16
  for (int64_t n = 0; n < side; ++n) rows[n] = load_lanes(in + n * in_pitch, side * in_pitch);
  if constexpr (side > 1) {
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz(side); ++round) {
      Vector zipped[side];
#pragma GCC unroll 8
      for (int64_t n = 0; n < side / 2; ++n) {
        zipped[2 * n] = zip<Element, 0>(rows[n], rows[n + side / 2], bytes);
        zipped[2 * n + 1] = zip<Element, 1>(rows[n], rows[n + side / 2], bytes);
      }
#pragma GCC unroll 16
      for (int64_t n = 0; n < side; ++n) rows[n] = zipped[n];
    }
  }
#pragma GCC unroll 16
  for (int64_t n = 0; n < side; ++n) store(out + n * out_pitch, rows[n]);
}

// Backwards, so that what the last block writes past a row's end is then overwritten.
template <int64_t Element>
void transpose_blocks(char* out, int64_t out_pitch, const char* in, int64_t in_pitch,
                      int64_t columns) {
  constexpr int64_t step = vector_bytes / Element;
  for (int64_t column = (columns - 1) / step * step; column >= 0; column -= step) {
    transpose_block<Element>(out + column * Element, out_pitch, in + column * in_pitch, in_pitch);
  }
}

inline void transpose(int64_t element, char* out, int64_t out_pitch, const char* in,
                      int64_t in_pitch, int64_t columns) {
  static constexpr std::array by_size{transpose_blocks<1>, transpose_blocks<2>, transpose_blocks<4>,
                                      transpose_blocks<8>, transpose_blocks<16>};
  by_size[__builtin_ctzll(element)](out, out_pitch, in, in_pitch, columns);
}

// With `Adding`, the windows' bytes join those that an earlier pass left in the output.
template <int64_t Windows, bool Adding>
void shuffle_pass(const ShuffleLoop& loop, const Window* windows) {
  constexpr int64_t lanes = vector_bytes / lane_bytes;
  Vector picks[Windows];
  int64_t offsets[Windows];
#pragma GCC unroll 8
  for (int64_t n = 0; n < Windows; ++n) {
    picks[n] = load_lanes(reinterpret_cast<const char*>(windows[n].picks.data()), 0);
    offsets[n] = windows[n].offset;
  }
  auto [out, out_step, src, src_step, count, prefetch_distance] = loop;
  // Where the steps are short, what is prefetched for one lane serves the next too.
  const int64_t fetched_lanes = prefetch_distance == 0            ? 0
                                : std::abs(src_step) < line_bytes ? 1
                                                                  : lanes;
  for (; count > 0; count -= lanes, out += lanes * out_step, src += lanes * src_step) {
    if (count < lanes) [[unlikely]]
      out_step = src_step = 0;  // the odd one out fills both lanes
    for (int64_t lane = 0; lane < fetched_lanes; ++lane) {
#pragma GCC unroll 8
      for (int64_t n = 0; n < Windows; ++n)
        prefetch(src, lane * src_step + prefetch_distance + offsets[n]);
    }
    Vector picked = Adding ? load_lanes(out, out_step) : Vector{};
#pragma GCC unroll 8
    for (int64_t n = 0; n < Windows; ++n)
      picked |= pick_bytes(load_lanes(src + offsets[n], src_step), picks[n]);
    store_lanes(out, out_step, picked);
  }
}

inline void shuffle(const ShuffleLoop& loop, const Window* windows, int64_t window_count) {
  static constexpr std::array first_pass{shuffle_pass<1, false>, shuffle_pass<2, false>,
                                         shuffle_pass<3, false>, shuffle_pass<4, false>,
                                         shuffle_pass<5, false>, shuffle_pass<6, false>,
                                         shuffle_pass<7, false>, shuffle_pass<8, false>};
  const int64_t first = (window_count - 1) % 8 + 1;
  first_pass[first - 1](loop, windows);
  if (first < window_count) shuffle_pass<8, true>(loop, windows + first);
}

// `make(at, apart)` gives the lanes for byte `at` of the line and for `apart` bytes further on.
// The last vector overlaps the one before it.
template <class Make>
[[gnu::always_inline]] inline void write_line(char* dst, int64_t bytes, const Make& make) {
  if (bytes < vector_bytes) {
    return store_lanes(dst, bytes - lane_bytes, make(0, bytes - lane_bytes));
  }
  const int64_t last = bytes - vector_bytes;
#pragma GCC unroll 4
  for (int64_t at = 0; at < last; at += vector_bytes) store(dst + at, make(at, lane_bytes));
  store(dst + last, make(last, lane_bytes));
}

struct SameLanes {
  Vector lanes;
  Vector operator()(int64_t, int64_t) const { return lanes; }
};

template <size_t Cell>
void repeat_by(const LineLoop& loop) {
  const auto [dst, dst_step, src, src_step, count, bytes] = loop;
  std::array<char, lane_bytes> lane;
  for (size_t n = 0; n < lane.size(); ++n) lane[n] = static_cast<char>(n % Cell);
  const Vector picks = load_lanes(lane.data(), 0);
  using Words = uint64_t __attribute__((vector_size(vector_bytes)));
  for (int64_t line = 0; line < count; ++line) {
    const char* cell = src + line * src_step;
    uint64_t word = 0;
    if constexpr (Cell < lane_bytes) std::memcpy(&word, cell, Cell);
    const Vector lanes =
        Cell < lane_bytes ? pick_bytes((Vector)(Words{} + word), picks) : load_lanes(cell, 0);
    write_line(dst + line * dst_step, bytes, SameLanes{lanes});
  }
}

inline void repeat(const LineLoop& loop, int64_t cell) {
  static constexpr std::array by_size{repeat_by<1>, repeat_by<2>, repeat_by<4>, repeat_by<8>,
                                      repeat_by<16>};
  by_size[__builtin_ctzll(cell)](loop);
}

template <int64_t Direction>
struct PickedLanes {
  const char* src;
  Vector picks;
  Vector operator()(int64_t at, int64_t apart) const {
    const bool is_whole = Direction > 0 && apart == lane_bytes;
    return pick_bytes(
        is_whole ? load<Vector>(src + at) : load_lanes(src + Direction * at, Direction * apart),
        picks);
  }
};

template <int64_t Direction>
void permute_towards(const LineLoop& loop, const Window& window) {
  const auto [dst, dst_step, src, src_step, count, bytes] = loop;
  const Vector picks = load_lanes(reinterpret_cast<const char*>(window.picks.data()), 0);
  const int64_t offset = window.offset;
  for (int64_t line = 0; line < count; ++line) {
    write_line(dst + line * dst_step, bytes,
               PickedLanes<Direction>{src + line * src_step + offset, picks});
  }
}

inline void permute(const LineLoop& loop, const Window& window, bool backwards) {
  backwards ? permute_towards<-1>(loop, window) : permute_towards<1>(loop, window);
}

template <class Word, int64_t Cell>
struct GatheredLanes {
  static constexpr int64_t lane_words = lane_bytes / sizeof(Word);
  const char* src;
  int64_t stride;
  Vector picks;

  template <size_t... N>
  Vector load_words(const char* first, const char* second, std::index_sequence<N...>) const {
    typedef Word Words __attribute__((vector_size(vector_bytes)));  // an alias would drop this
    return (Vector)Words{
        load<Word>((N < lane_words ? first : second) + int64_t{N} % lane_words * stride)...};
  }
  Vector operator()(uint64_t at, uint64_t apart) const {
    const char* first = src + static_cast<int64_t>(at / Cell) * stride;
    const int64_t distance = static_cast<int64_t>(apart / Cell) * stride;
    constexpr auto words = std::make_index_sequence<vector_bytes / sizeof(Word)>();
    return pick_bytes(Cell == lane_bytes ? load_lanes(first, distance)
                                         : load_words(first, first + distance, words),
                      picks);
  }
};

template <class Word, int64_t Cell>
void gather_by(const LineLoop& loop, const Window& window, int64_t stride) {
  const auto [dst, dst_step, src, src_step, count, bytes] = loop;
  const Vector picks = load_lanes(reinterpret_cast<const char*>(window.picks.data()), 0);
  for (int64_t line = 0; line < count; ++line) {
    write_line(dst + line * dst_step, bytes,
               GatheredLanes<Word, Cell>{src + line * src_step, stride, picks});
  }
}

inline void gather(const LineLoop& loop, const Window& window, int64_t cell, int64_t stride) {
  static constexpr std::array by_size{gather_by<uint32_t, 4>, gather_by<uint64_t, 8>,
                                      gather_by<uint64_t, 16>};
  by_size[cell / 8](loop, window, stride);
}

inline constexpr VectorKernels kernels{isa_name, conversions, copy,    stream, stream_fill, fence,
                                       pack,     transpose,   shuffle, repeat, permute,     gather};
