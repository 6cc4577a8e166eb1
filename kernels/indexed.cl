// take and put: any copy or conversion whose source or destination finds its rows through indices.
// That side's offsets are apparent ones, as src/layout/indexing.hpp explains. A thread has SLOTS
// elements in flight, or in a conversion SLOTS vectors of INNER elements that lie within one row.
#if defined(KERNEL_INDEXED) || defined(KERNEL_INDEX_SCAN)

#define LOAD_INDICES(Index) \
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) { \
    found[slot] = LOAD(Index, indices + rows->first_index + positions[slot] * (i64)sizeof(Index)); \
  }

// A position that names no row gives rows->extent or more. One choice serves all slots, so that
// their loads are in flight together.
FUNCTION void rows_at(u64* found, const i64* positions, const GLOBAL u8* indices,
                      const RowIndexing* rows) {
  if (rows->index_bytes == 8) {
    LOAD_INDICES(u64)
  } else if (rows->index_bytes == 4) {
    LOAD_INDICES(u32)
  } else if (rows->index_bytes == 2) {
    LOAD_INDICES(u16)
  } else {
    LOAD_INDICES(u8)
  }
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    if (found[slot] & rows->sign_bit) found[slot] += rows->wrap;
  }
}

// Only a conversion with many coefficients reads `table`.
#define INDEXED_KERNEL(Parameters) \
  KERNEL usmem_copy_indexed(GLOBAL u8* RESTRICT dst, const GLOBAL u8* RESTRICT src, \
                            const Parameters p, const GLOBAL u8* RESTRICT indices, \
                            const RowIndexing rows, \
                            const GLOBAL u64* RESTRICT table GRID_PARAMETER)
#endif

#ifdef KERNEL_INDEXED
typedef struct {
  i64 dst;  // from each memory argument
  i64 src;
  bool is_written;
} RealPlace;

#if INDEXES_DST
#define IN_TABLE dst
#else
#define IN_TABLE src
#endif

// A slot past the last item reads that one again, and one without a row reads the first row.
FUNCTION void find_places(RealPlace* places, u32 first, const Launch* launch, const Step* steps,
                          const GLOBAL u8* indices, const RowIndexing* rows) {
  i64 positions[SLOTS];
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const u32 item = min(first + slot * THREADS, launch->items - 1);
    const Place apparent = walk(steps, RANK, launch->rank, item);
    places[slot].dst = launch->dst + apparent.dst;
    places[slot].src = launch->src + apparent.src;
    positions[slot] = (places[slot].IN_TABLE + rows->centre) >> rows->spacing_bits;
  }
  u64 found[SLOTS];
  rows_at(found, positions, indices, rows);
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const bool exists = found[slot] < rows->extent;
    places[slot].IN_TABLE +=
        (i64)(exists ? found[slot] : 0) * rows->pitch - (positions[slot] << rows->spacing_bits);
    places[slot].is_written = exists && first + slot * THREADS < launch->items;
  }
}

#ifdef CONVERTS
INDEXED_KERNEL(ConvertParameters) {
  const u32 first = GROUP * (THREADS * SLOTS) + THREAD;
  RealPlace places[SLOTS];
  u32 loaded[SLOTS][INNER * SRC_ELEMENT / SRC_CELL];
  find_places(places, first, &p.launch, p.steps, indices, &rows);
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    UNROLL for (u32 at = 0; at < INNER * SRC_ELEMENT; at += SRC_ACCESS) {
      load_cells(loaded[slot] + at / SRC_CELL, src + places[slot].src + at);
    }
  }
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    if (!places[slot].is_written) continue;
    u32 cells[INNER * ELEMENT / DST_CELL];
    UNROLL for (u32 index = 0; index < INNER; ++index) {
      const Coefficient by = COEFFICIENT(first_coefficient(&p.varying, first + slot * THREADS) +
                                         coefficient_within(index, 0));
      put_element(cells, index, convert_element(source_element(loaded[slot], index), by));
    }
    UNROLL for (u32 at = 0; at < INNER * ELEMENT; at += DST_ACCESS) {
      STORE(Stored, dst + places[slot].dst + at, joined_cells(cells + at / DST_CELL));
    }
  }
}

#else
INDEXED_KERNEL(GatherParameters) {
  const u32 first = GROUP * (THREADS * SLOTS) + THREAD;
  RealPlace places[SLOTS];
  Element values[SLOTS];
  find_places(places, first, &p.launch, p.steps, indices, &rows);
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    values[slot] = LOAD(Element, src + places[slot].src);
  }
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    if (places[slot].is_written) STORE(Element, dst + places[slot].dst, values[slot]);
  }
}
#endif
#endif
