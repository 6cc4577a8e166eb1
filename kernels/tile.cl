// Any permutation, at any alignment, through a tile that spans as many axes as it takes to have
// long runs on both sides. The tile is kept in local memory as the destination's rows.
//
// A thread loads the same columns of several rows, so it works out only once where they go.
// FORM_PACKED moves small elements a word at a time; both sides' runs are then contiguous.
#ifdef KERNEL_TILE

#ifdef FORM_PACKED
#define PACK UNIT_ELEMENTS
typedef Unit Packed;
#else
#define PACK 1
typedef Element Packed;
#endif

typedef struct __attribute__((aligned(8))) {
  Offset offset;  // from the tile's first element
  u32 place;      // in local memory, plus the row's length << 16
} Row;

// Exact for the sizes within a tile.
FUNCTION u32 times_fraction(u32 index, u32 fraction) { return HIGH_PRODUCT(index * 2, fraction); }

FUNCTION u32 tile_size(TileSize size, bool last_of_first, bool last_of_second) {
  return size.whole - (last_of_first ? size.less[0] : 0) - (last_of_second ? size.less[1] : 0);
}

FUNCTION Row row_to_load(const TileParameters* p, u32 rows, u32 length) {
  const u32 index = times_fraction(THREAD, p->piece_fraction);
  const u32 piece = THREAD - index * p->pieces;
  const u32 first = piece * p->piece_length;
  const Place place = walk(p->load.row_steps, TILE_RANK, p->load.row_rank, index);
  Row row = {0, 0};
  if (index < rows && first < length) {
    row.offset = place.src + (Offset)first * (Offset)p->load.stride;
    row.place = (u32)place.dst + piece * p->piece_stride;
    row.place += min(length - first, p->piece_length) << 16;
  }
  return row;
}

// A packed row lies in local memory at the alignment that it has in the destination. One more
// word after every PACK rows keeps neighbouring threads in different banks.
FUNCTION Row row_to_store(const TileParameters* p, const GLOBAL u8* dst) {
  Row row;
  row.offset = walk(p->store.row_steps, TILE_RANK, p->store.row_rank, THREAD).dst;
  row.place = THREAD * p->pitch;
  if (PACK > 1) row.place += THREAD / PACK * 4 + ((LOW_BITS(dst, 4) + (u32)row.offset) & 3);
  return row;
}

FUNCTION void find_places(u32* places, const TileParameters* p, const LOCAL Row* stores,
                          u32 first) {
  UNROLL for (u32 index = 0; index < PACK; ++index) {
    const u32 column = min(first + index, p->piece_length - 1);
    const u32 found = (u32)walk(p->column_steps, TILE_RANK, p->column_rank, column).dst;
    places[index] = stores[found >> 16].place + (found & 0xffff);
  }
}

// Threads with nothing to load read the start of a row, which is cheaper than a branch.
FUNCTION Packed load_packed(const GLOBAL u8* src, Offset stride, Row row, u32 first) {
  const u32 column = first < row.place >> 16 ? first : 0;
#if PACK > 1
  const Offset at = row.offset + (Offset)(column * ELEMENT);
  const u32 skipped = (LOW_BITS(src, 4) + (u32)at) & 3;
  const GLOBAL u8* word = src + (at - (Offset)skipped);
  return word_across(LOAD(u32, word), LOAD(u32, word + 4), skipped);
#else
  return LOAD(Element, src + (row.offset + (Offset)column * stride));
#endif
}

FUNCTION void load_tile(LOCAL u8* tile, const GLOBAL u8* src, const TileParameters* p,
                        const LOCAL Row* loads, const LOCAL Row* stores, u32 first_row, u32 first) {
  Packed values[SLOTS];
  u32 row_places[SLOTS];
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const Row row = loads[min(first_row + slot * p->rows_at_once, (u32)THREADS)];
    values[slot] = load_packed(src, (Offset)p->load.stride, row, first);
    row_places[slot] = row.place;
  }
  u32 places[PACK];
  find_places(places, p, stores, first);
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    UNROLL for (u32 index = 0; index < PACK; ++index) {
      if (row_places[slot] >= (first + index + 1) << 16) {
        IN_LOCAL(Element, tile + (row_places[slot] & 0xffff) + places[index]) =
            element_of(values[slot], index);
      }
    }
  }
}

// For the tiles at the source's two ends, where whole words would reach outside it.
FUNCTION void load_tile_exactly(LOCAL u8* tile, const GLOBAL u8* src, const TileParameters* p,
                                const LOCAL Row* loads, const LOCAL Row* stores, u32 first_row,
                                u32 first) {
  u32 places[PACK];
  find_places(places, p, stores, first);
  _Pragma("unroll 4") for (u32 slot = 0; slot < SLOTS; ++slot) {
    const Row row = loads[min(first_row + slot * p->rows_at_once, (u32)THREADS)];
    UNROLL for (u32 index = 0; index < PACK; ++index) {
      const bool wanted = first + index < row.place >> 16;
      const Element value =
          LOAD(Element, src + row.offset + (wanted ? first + index : 0) * ELEMENT);
      if (wanted) IN_LOCAL(Element, tile + (row.place & 0xffff) + places[index]) = value;
    }
  }
}

// The elements of a packed row that come before its first whole word.
FUNCTION u32 head_length(Row row) { return PACK > 1 ? ((0 - row.place) & 3) / ELEMENT : 0; }

FUNCTION void store_tile(GLOBAL u8* dst, const LOCAL u8* tile, const TileParameters* p,
                         const LOCAL Row* stores, u32 rows, u32 length) {
  const Offset stride = PACK > 1 ? ELEMENT : (Offset)p->store.stride;
  const u32 items = rows * p->store.columns;
  _Pragma("unroll 4") for (u32 item = THREAD; item < items; item += THREADS) {
    const u32 index = times_fraction(item, p->store.column_fraction);
    const Row row = stores[index];
    const u32 first = (item - index * p->store.columns) * PACK + head_length(row);
    if (first + PACK <= length) {
      STORE(Packed, dst + (row.offset + (Offset)first * stride),
            IN_LOCAL(const Packed, tile + row.place + first * ELEMENT));
    }
  }
#if PACK > 1
  for (u32 item = THREAD; item < rows * (2 * PACK); item += THREADS) {
    const Row row = stores[item / (2 * PACK)];
    const u32 head = min(head_length(row), length);
    const bool at_head = item % (2 * PACK) < PACK;
    const u32 column = item % PACK + (at_head ? 0 : length - (length - head) % PACK);
    if (column < (at_head ? head : length)) {
      STORE(Element, dst + (row.offset + (Offset)(column * ELEMENT)),
            IN_LOCAL(const Element, tile + row.place + column * ELEMENT));
    }
  }
#endif
}

COPY_KERNEL(TileParameters) {
  LOCAL_ARRAY uint4 vectors[TILE_BYTES / 16];
  LOCAL_ARRAY Row loads[THREADS + 1];  // the last is empty
  LOCAL_ARRAY Row stores[THREADS];
  LOCAL u8* tile = (LOCAL u8*)vectors;

  const u32 outer = divide(GROUP, p.steps[1]);
  const bool last_of_first = GROUP - outer * p.tiles[0] == p.tiles[0] - 1;
  const bool last_of_second = outer - divide(outer, p.steps[2]) * p.tiles[1] == p.tiles[1] - 1;
  const Place place = walk(p.steps, RANK, p.launch.rank, GROUP);
  dst += p.launch.dst + place.dst;
  src += p.launch.src + place.src;

  loads[THREAD] = row_to_load(&p, tile_size(p.load.rows, last_of_first, last_of_second),
                              tile_size(p.load.length, last_of_first, last_of_second));
  const Row empty = {0, 0};
  if (THREAD == 0) loads[THREADS] = empty;
  stores[THREAD] = row_to_store(&p, dst);
  BARRIER();

  const u32 first_row = times_fraction(THREAD, p.load.column_fraction);
  const u32 first = (THREAD - first_row * p.load.columns) * PACK;
  if (first_row < p.rows_at_once) {
    if (PACK == 1 || (place.src + p.load_begin - 3 >= p.launch.src_begin &&
                      place.src + p.load_end + 7 <= p.launch.src_end)) {
      load_tile(tile, src, &p, loads, stores, first_row, first);
    } else {
      load_tile_exactly(tile, src, &p, loads, stores, first_row, first);
    }
  }
  BARRIER();

  store_tile(dst, tile, &p, stores, tile_size(p.store.rows, last_of_first, last_of_second),
             tile_size(p.store.length, last_of_first, last_of_second));
}
#endif
