// Converts a batch of matrices as it transposes them, through tiles of INNER x OUTER elements.
// The destination is fastest along the first of those axes, and the source along the second.
// Each access moves one run, and a matrix's rows are whole runs.
#ifdef KERNEL_CONVERT_TRANSPOSE

#define SRC_RUNS (OUTER / SRC_RUN)
#define DST_RUNS (INNER / DST_RUN)
#define LOAD_SLOTS (INNER * SRC_RUNS / THREADS)
#define STORE_SLOTS (OUTER * DST_RUNS / THREADS)
// The threads that load side by side: a cache line's worth, if there are so many.
#define ACROSS_LINE (SRC_ACCESS < 4 ? 32 : 128 / SRC_ACCESS)
#define ACROSS (SRC_RUNS < ACROSS_LINE ? SRC_RUNS : ACROSS_LINE)

// The tile is kept converted, as the destination has it. Threads that load side by side write to
// rows SRC_RUN apart, which the exclusive or spreads over the banks.
FUNCTION u32 tile_place(u32 inner, u32 outer) {
  const u32 unit = DST_ACCESS < 4 ? 4 : DST_ACCESS;
  const u32 spread = INNER * ELEMENT < 128 ? INNER * ELEMENT : 128;
  return outer * (INNER * ELEMENT) + (inner * ELEMENT ^ outer / SRC_RUN * unit % spread);
}

FUNCTION u32 loaded_inner(u32 item) { return item / ACROSS % INNER; }
FUNCTION u32 loaded_outer(u32 item) {
  return (item % ACROSS + item / (ACROSS * INNER) * ACROSS) * SRC_RUN;
}

// Threads that load side by side have coefficients SRC_RUN apart, which this brings together.
#define WORDS (WORKING_BYTES / 4)
FUNCTION u32 coefficient_place(u32 outer) { return outer % SRC_RUN * SRC_RUNS + outer / SRC_RUN; }

CONVERT_KERNEL {
  LOCAL_ARRAY uint4 vectors[INNER * OUTER * ELEMENT / 16];
  LOCAL u8* tile = (LOCAL u8*)vectors;
  const u32 later = divide(GROUP, p.steps[1]);
  const u32 inner_left = p.extents[0] - (GROUP - later * p.tiles[0]) * INNER;
  const u32 outer_left = p.extents[1] - (later - divide(later, p.steps[2]) * p.tiles[1]) * OUTER;
  const Place place = walk(p.steps, RANK, p.launch.rank, GROUP);
  dst += p.launch.dst + place.dst;
  src += p.launch.src + place.src;

  // Past the matrix's edge, threads load its last runs again, and nothing is stored.
  u32 loaded[LOAD_SLOTS][SRC_ACCESS / SRC_CELL];
  UNROLL for (u32 slot = 0; slot < LOAD_SLOTS; ++slot) {
    const u32 inner = min(loaded_inner(slot * THREADS + THREAD), inner_left - 1);
    const u32 outer = min(loaded_outer(slot * THREADS + THREAD), outer_left - SRC_RUN);
    load_cells(loaded[slot], src + ((Offset)inner * (Offset)p.src_strides[0] +
                                    (Offset)outer * (Offset)p.src_strides[1]));
  }
  const u32 coefficient = first_coefficient(&p.varying, GROUP);
#ifdef VARIES_OUTER
  LOCAL_ARRAY u64 coefficients[OUTER * WORDS];
  NO_UNROLL for (u32 word = THREAD; word < OUTER * WORDS; word += THREADS) {
    coefficients[coefficient_place(word / WORDS) * WORDS + word % WORDS] =
        COEFFICIENT_WORDS[coefficient * WORDS + min(word, outer_left * WORDS - 1)];
  }
  BARRIER();
#endif
  UNROLL for (u32 slot = 0; slot < LOAD_SLOTS; ++slot) {
    const u32 inner = loaded_inner(slot * THREADS + THREAD);
    const u32 outer = loaded_outer(slot * THREADS + THREAD);
    LOCAL u8* first = tile + tile_place(inner, outer);
    UNROLL for (u32 index = 0; index < SRC_RUN; ++index) {
#ifdef VARIES_OUTER
      const Coefficient by =
          COEFFICIENT_IN(coefficients, coefficient_place(outer) + index * SRC_RUNS);
#else
      const Coefficient by =
          COEFFICIENT(coefficient + coefficient_within(min(inner, inner_left - 1), 0));
#endif
      IN_LOCAL(Element, first + index * (INNER * ELEMENT)) =
          element_of_bits(convert_element(source_element(loaded[slot], index), by));
    }
  }
  BARRIER();

  UNROLL for (u32 slot = 0; slot < STORE_SLOTS; ++slot) {
    const u32 inner = (slot * THREADS + THREAD) % DST_RUNS * DST_RUN;
    const u32 outer = (slot * THREADS + THREAD) / DST_RUNS;
    if (inner < inner_left && outer < outer_left) {
      const Offset at =
          (Offset)inner * (Offset)p.dst_strides[0] + (Offset)outer * (Offset)p.dst_strides[1];
      STORE(Stored, dst + at, IN_LOCAL(const Stored, tile + tile_place(inner, outer)));
    }
  }
}
#endif
