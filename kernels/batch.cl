// Many copies in one launch, from a table in its parameters, which a graph can replay.
// src/copy/device/batch_tables.cpp writes the words:
//
//   heading   the number of entries; the offset from `dst` to the first entry's; the same for `src`
//   entry     its items << 32, plus the group after its last; two offsets from the first entry's;
//             with FORM_STRIDED, where its walk is
//   walk      the rank; each Step, and with coefficients one more stride, along them; then those
//
// An entry of FORM_PLAIN is a run. Items are elements, or the bytes of a run that is not converted.
#ifdef KERNEL_BATCH

typedef struct {
  u64 words[TILE_BYTES / 8];
} BatchParameters;

#ifdef FORM_PLAIN
#define ENTRY_WORDS 3
#else
#define ENTRY_WORDS 4
#endif
#define ENTRY(index) (3 + ENTRY_WORDS * (index))

#if defined(FORM_PLAIN) && !defined(CONVERTS)
#define COPIES_BYTES
// Both addresses are aligned for `Word` after the same number of bytes.
#define DEFINE_COPY_RUN(Word) \
  FUNCTION void copy_run_of_##Word(GLOBAL u8* dst, const GLOBAL u8* src, u32 bytes, u32 group) { \
    const u32 size = sizeof(Word); \
    const u32 head = min((size - LOW_BITS(dst, size)) % size, bytes); \
    const u32 count = (bytes - head) / size; \
    NO_UNROLL for (u32 turn = 0; turn < 16 / size; ++turn) { \
      const u32 first = (group * (16 / size) + turn) * (THREADS * SLOTS) + THREAD; \
      if (first >= count) break; \
      Word words[SLOTS]; \
      UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) { \
        words[slot] = LOAD(Word, src + head + min(first + slot * THREADS, count - 1) * size); \
      } \
      UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) { \
        const u32 item = first + slot * THREADS; \
        if (item < count) STORE(Word, dst + head + item * size, words[slot]); \
      } \
    } \
    NO_UNROLL for (u32 odd = THREAD; group == 0 && odd < bytes - count * size; odd += THREADS) { \
      const u32 at = odd < head ? odd : odd + count * size; \
      dst[at] = src[at]; \
    } \
  }
DEFINE_COPY_RUN(uint4)
DEFINE_COPY_RUN(u32)
DEFINE_COPY_RUN(u16)
DEFINE_COPY_RUN(u8)

#elif !defined(CONVERTS)
#define STEP_WORDS 3
#else
#define STEP_WORDS (WORKING_BYTES == 0 ? 3 : 4)
#endif

COPY_KERNEL(BatchParameters) {
  u32 low = 0;
  for (u32 high = (u32)p.words[0] - 1; low < high;) {
    const u32 middle = (low + high) / 2;
    if ((u32)p.words[ENTRY(middle)] <= GROUP) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  const u32 entry = ENTRY(low);
  const u32 group = GROUP - (low == 0 ? 0 : (u32)p.words[entry - ENTRY_WORDS]);
  const u32 items = (u32)(p.words[entry] >> 32);
  dst += (i64)(p.words[1] + p.words[entry + 1]);
  src += (i64)(p.words[2] + p.words[entry + 2]);

#ifdef COPIES_BYTES
  const u32 apart = LOW_BITS(dst, 16) ^ LOW_BITS(src, 16);
  if (apart == 0) {
    copy_run_of_uint4(dst, src, items, group);
  } else if (apart % 4 == 0) {
    copy_run_of_u32(dst, src, items, group);
  } else if (apart % 2 == 0) {
    copy_run_of_u16(dst, src, items, group);
  } else {
    copy_run_of_u8(dst, src, items, group);
  }
#else
  const u32 first = group * (THREADS * SLOTS) + THREAD;
  if (first >= items) return;
  u32 indices[SLOTS];
  u64 targets[SLOTS];
  u64 origins[SLOTS];
#if STEP_WORDS == 4
  u32 coefficients[SLOTS] = {0};
#endif
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    indices[slot] = min(first + slot * THREADS, items - 1);
    targets[slot] = origins[slot] = 0;
  }
#ifdef FORM_PLAIN
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    targets[slot] = indices[slot] * ELEMENT;
    origins[slot] = indices[slot] * SRC_ELEMENT;
  }
#else
  u32 word = (u32)p.words[entry + 3];
  const u32 rank = (u32)p.words[word++];
  NO_UNROLL for (u32 axis = 0; axis < rank; ++axis, word += STEP_WORDS) {
    const Step step = {p.words[word], p.words[word + 1], (u32)p.words[word + 2],
                       (u32)(p.words[word + 2] >> 32)};
    UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
      indices[slot] = divide(indices[slot], step);
      targets[slot] += indices[slot] * step.dst;
      origins[slot] += indices[slot] * step.src;
#if STEP_WORDS == 4
      coefficients[slot] += indices[slot] * (u32)p.words[word + 3];
#endif
    }
  }
#endif

#ifdef CONVERTS
  u32 loaded[SLOTS][SRC_ELEMENT / SRC_CELL];
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) load_cells(loaded[slot], src + (i64)origins[slot]);
#else
  Element loaded[SLOTS];
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    loaded[slot] = LOAD(Element, src + (i64)origins[slot]);
  }
#endif
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
#ifdef CONVERTS
    const Coefficient by = COEFFICIENT_IN((p.words + word), coefficients[slot]);
    const Element value = element_of_bits(convert_element(source_element(loaded[slot], 0), by));
#else
    const Element value = loaded[slot];
#endif
    if (first + slot * THREADS < items) STORE(Element, dst + (i64)targets[slot], value);
  }
#endif
}
#endif
