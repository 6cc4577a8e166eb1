// take and put: any copy or conversion whose source or destination finds its rows through indices.
// That side's offsets are apparent ones, as src/layout/indexing.hpp explains. A thread has SLOTS
// elements in flight, or in a conversion SLOTS vectors of INNER elements that lie within one row.
#if defined(KERNEL_INDEXED) || defined(KERNEL_INDEX_CHECK)

#if INDEX_BYTES == 1
typedef u8 Index;
#elif INDEX_BYTES == 2
typedef u16 Index;
#elif INDEX_BYTES == 4
typedef u32 Index;
#else
typedef u64 Index;
#endif

// It is rows.extent or more if there is none.
FUNCTION u64 row_at(const GLOBAL u8* indices, const RowIndexing* rows, i64 position) {
  const u64 index = LOAD(Index, indices + rows->first_index + position * INDEX_BYTES);
  return index & rows->sign_bit ? index + rows->wrap : index;
}

// Makes an apparent offset real. Without a row it is still inside the table, and gives false.
FUNCTION bool find_row(const GLOBAL u8* indices, const RowIndexing* rows, i64* offset) {
  const i64 position = (*offset + rows->centre) >> rows->spacing_bits;
  const u64 row = row_at(indices, rows, position);
  const bool exists = row < rows->extent;
  *offset += (i64)(exists ? row : 0) * rows->pitch - (position << rows->spacing_bits);
  return exists;
}

// Only a conversion with many coefficients reads `table`.
#define INDEXED_KERNEL(Parameters) \
  KERNEL usmem_copy_indexed(GLOBAL u8* RESTRICT dst, const GLOBAL u8* RESTRICT src, \
                            const Parameters p, const GLOBAL u8* RESTRICT indices, \
                            const RowIndexing rows, \
                            const GLOBAL u64* RESTRICT table GRID_PARAMETER)

typedef struct {
  i64 dst;  // from each memory argument
  i64 src;
  bool is_written;
} RealPlace;

// A thread past the last item reads that one again.
FUNCTION RealPlace place_of_item(const Launch* launch, const Step* steps, const GLOBAL u8* indices,
                                 const RowIndexing* rows, u32 item) {
  const Place apparent = walk(steps, RANK, launch->rank, min(item, launch->items - 1));
  RealPlace place = {launch->dst + apparent.dst, launch->src + apparent.src, false};
  const bool exists = find_row(indices, rows, INDEXES_DST ? &place.dst : &place.src);
  place.is_written = exists && item < launch->items;
  return place;
}

#if defined(KERNEL_INDEX_CHECK)
// Sets the byte at `dst` if an index is out of range. The launch's `src` is its first position.
INDEXED_KERNEL(GatherParameters) {
  const u32 first = GROUP * (THREADS * SLOTS) + THREAD;
  bool is_outside = false;
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const u32 item = min(first + slot * THREADS, p.launch.items - 1);
    is_outside |= row_at(indices, &rows, p.launch.src + item) >= rows.extent;
  }
  if (is_outside) dst[p.launch.dst] = 1;
}

#elif defined(CONVERTS)
INDEXED_KERNEL(ConvertParameters) {
  const u32 first = GROUP * (THREADS * SLOTS) + THREAD;
  RealPlace places[SLOTS];
  u32 loaded[SLOTS][INNER * SRC_ELEMENT / SRC_CELL];
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    places[slot] = place_of_item(&p.launch, p.steps, indices, &rows, first + slot * THREADS);
  }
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
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    places[slot] = place_of_item(&p.launch, p.steps, indices, &rows, first + slot * THREADS);
  }
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    values[slot] = LOAD(Element, src + places[slot].src);
  }
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    if (places[slot].is_written) STORE(Element, dst + places[slot].dst, values[slot]);
  }
}
#endif
#endif
