// Any permutation, at any alignment, through a tile that spans as many axes as it takes to have
// long rows on both sides. The tile is kept in local memory as the destination's rows.
// FORM_PACKED moves small elements a word at a time; both sides' rows are then contiguous.
// It also converts elements as it loads them, if all have the same coefficients.
//
// Index arithmetic is what limits this kernel. An element's place in local memory is the sum of a
// share of its loaded row and one of its column, so the group first puts both in tables.
#ifdef KERNEL_TILE

#ifdef FORM_PACKED
#define PACK UNIT_ELEMENTS
typedef Unit Packed;
#else
#define PACK 1
typedef Element Packed;
#endif
#define PACKED_BYTES (PACK * ELEMENT)

// The share of a row or column that the tile does not have.
#define NOWHERE 0xffff

// A row is stored as items: elements, or whole words if it is packed.
typedef struct __attribute__((aligned(2 * sizeof(Offset)))) {
  UnsignedOffset offset;  // of the first item
  u32 place;              // likewise; a packed row adds the number of bytes before that item
} StoredRow;

typedef struct __attribute__((aligned(16))) {
  // Past the tile, each thread has a spare word, so that it need not branch round a small write.
  u8 bytes[TILE_BYTES + THREADS * 4];
  UnsignedOffset row_offsets[THREADS];  // each thread's SLOTS rows lie side by side
  u32 row_places[THREADS];
  u16 column_places[THREADS * PACK];
  StoredRow stored[THREADS];
} Tile;

typedef struct {
  u32 length;
  u32 rows;
} Sizes;

FUNCTION Sizes sizes_of(const TileSide* side, bool last_of_first, bool last_of_second) {
  const u32 both =
      side->sizes - (last_of_first ? side->less[0] : 0) - (last_of_second ? side->less[1] : 0);
  const Sizes sizes = {both & 0xffff, both >> 16};
  return sizes;
}

FUNCTION void describe_loaded_row(LOCAL Tile* tile, const TileParameters* p, UnsignedOffset origin,
                                  Sizes sizes) {
  if (THREAD / SLOTS >= p->load.rows_at_once) return;
  const u32 entry = THREAD % SLOTS * p->load.rows_at_once + THREAD / SLOTS;
  const u32 row = times_fraction(entry, p->piece_fraction);
  const u32 piece = entry - row * p->pieces;
  const u32 first = piece * p->piece_length;
  const Place place = walk(p->load.row_steps, TILE_RANK, p->load.row_rank, row);
  const bool present = row < sizes.rows && first < sizes.length;
  tile->row_offsets[THREAD] =
      origin + (present ? place.src + first * (UnsignedOffset)p->load.stride : 0);
  tile->row_places[THREAD] = present ? (u32)place.dst + piece * p->piece_stride : NOWHERE;
}

// A packed row lies in local memory as it is aligned in the destination. One more word after every
// PACK rows keeps the threads that fill them in different banks.
FUNCTION u32 place_of_stored_row(const TileParameters* p, u32 row, u32 address) {
  return row * p->pitch + (PACK > 1 ? row / PACK * 4 + address % 4 : 0);
}

FUNCTION void describe_columns(LOCAL Tile* tile, const TileParameters* p, u32 dst_address) {
  NO_UNROLL for (u32 column = THREAD; column < p->load.columns * PACK; column += THREADS) {
    const Place found = walk(p->column_steps, TILE_RANK, p->column_rank, column);
    const u32 row = place_of_stored_row(p, (u32)found.dst >> 16, dst_address + (u32)found.src);
    tile->column_places[column] = column < p->piece_length ? row + (u16)found.dst : NOWHERE;
  }
}

FUNCTION void describe_stored_row(LOCAL Tile* tile, const TileParameters* p, u32 dst_address,
                                  Sizes sizes) {
  if (THREAD >= sizes.rows) return;
  const Offset start = walk(p->store.row_steps, TILE_RANK, p->store.row_rank, THREAD).dst;
  const u32 address = dst_address + (u32)start;
  const u32 head = PACK > 1 ? (0 - address) % 4 : 0;
  const StoredRow row = {(UnsignedOffset)start + head,
                         place_of_stored_row(p, THREAD, address) + 2 * head};
  tile->stored[THREAD] = row;
}

// A thread also loads for rows and columns that the tile does not have, from anywhere in the
// source: that costs less than a branch.
FUNCTION void load_columns(Packed* values, const GLOBAL u8* src, const LOCAL UnsignedOffset* rows,
                           UnsignedOffset column, UnsignedOffset span) {
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
#if PACK > 1
    const UnsignedOffset at = min(rows[slot] + column, span - 8);
    const GLOBAL u8* word = src + (at & ~(UnsignedOffset)3);
    values[slot] = WORD_ACROSS(LOAD(u32, word), LOAD(u32, word + 4), (u32)at);
#else
    values[slot] = LOAD(Element, src + min(rows[slot] + column, span - ELEMENT));
#endif
  }
}

#ifdef CONVERTS
FUNCTION void convert_columns(Packed* values, const GLOBAL u8* src,
                              const LOCAL UnsignedOffset* rows, UnsignedOffset column,
                              UnsignedOffset span, Coefficient by) {
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    values[slot] = element_of(zero_unit(), 0);
    UNROLL for (u32 index = 0; index < PACK; ++index) {
      u32 cells[SRC_ELEMENT / SRC_CELL];
      load_cells(cells, src + min(rows[slot] + column + index * SRC_ELEMENT, span - SRC_ELEMENT));
      const Element element = element_of_bits(convert_element(source_element(cells, 0), by));
      values[slot] = with_element(values[slot], index, element);
    }
  }
}
#endif

// For the tiles at the source's two ends, where whole words would reach outside it.
FUNCTION void load_columns_exactly(Packed* values, const GLOBAL u8* src,
                                   const LOCAL UnsignedOffset* rows, UnsignedOffset column,
                                   UnsignedOffset span) {
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) values[slot] = element_of(zero_unit(), 0);
  NO_UNROLL for (u32 index = 0; index < PACK; ++index) {
    UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
      const UnsignedOffset at = min(rows[slot] + column + index * ELEMENT, span - ELEMENT);
      values[slot] = with_element(values[slot], index, LOAD(Element, src + at));
    }
  }
}

FUNCTION void spread_columns(LOCAL Tile* tile, const Packed* values, u32 first_row, u32 first) {
  const u32 spare = TILE_BYTES + THREAD * 4;
  u32 columns[PACK];
  UNROLL for (u32 index = 0; index < PACK; ++index) {
    columns[index] = tile->column_places[first + index];
  }
  u32 rows[SLOTS];
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) rows[slot] = tile->row_places[first_row + slot];
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    UNROLL for (u32 index = 0; index < PACK; ++index) {
      const u32 place = min(rows[slot] + columns[index], spare);
      if (ELEMENT > 4 && place == spare) continue;
      IN_LOCAL(Element, tile->bytes + place) = element_of(values[slot], index);
    }
  }
}

FUNCTION u32 first_place(StoredRow row) { return PACK > 1 ? row.place & ~3 : row.place; }

FUNCTION void store_item(GLOBAL u8* dst, const LOCAL Tile* tile, const TileParameters* p,
                         StoredRow row, u32 item) {
  const UnsignedOffset stride = PACK > 1 ? PACKED_BYTES : (UnsignedOffset)p->store.stride;
  STORE(Packed, dst + (row.offset + item * stride),
        IN_LOCAL(const Packed, tile->bytes + (first_place(row) + item * PACKED_BYTES)));
}

FUNCTION void store_short_rows(GLOBAL u8* dst, const LOCAL Tile* tile, const TileParameters* p,
                               u32 rows, u32 items) {
  u32 index = times_fraction(THREAD, p->store.column_fraction);
  const u32 item = THREAD - index * p->store.columns;
  const u32 step = p->store.rows_at_once;
  if (index >= step || item >= items) return;
  NO_UNROLL for (; index + 3 * step < rows; index += 4 * step) {
    UNROLL for (u32 slot = 0; slot < 4; ++slot) {
      store_item(dst, tile, p, tile->stored[index + slot * step], item);
    }
  }
  NO_UNROLL for (; index < rows; index += step) store_item(dst, tile, p, tile->stored[index], item);
}

FUNCTION void store_long_rows(GLOBAL u8* dst, const LOCAL Tile* tile, const TileParameters* p,
                              u32 rows, u32 items) {
  NO_UNROLL for (u32 index = 0; index < rows; ++index) {
    const StoredRow row = tile->stored[index];
    // Turned round, so that neighbouring threads begin at a cache line.
    const u32 past_line = (LOW_BITS(dst, 128) + (u32)row.offset) % 128 / PACKED_BYTES;
    NO_UNROLL for (u32 item = (THREAD - past_line) % THREADS; item < items; item += THREADS) {
      store_item(dst, tile, p, row, item);
    }
  }
}

// The `left` elements of each packed row, fewer than 2 * PACK, that lie round its items.
FUNCTION void store_ends(GLOBAL u8* dst, const LOCAL Tile* tile, u32 rows, u32 items, u32 left) {
  const u32 end = THREAD % (2 * PACK);
  if (end >= left) return;
  NO_UNROLL for (u32 index = THREAD / (2 * PACK); index < rows; index += THREADS / (2 * PACK)) {
    const StoredRow row = tile->stored[index];
    const int past_head = (int)(end * ELEMENT) - (int)(row.place % 4);
    const int from_first = past_head + (past_head < 0 ? 0 : (int)items * 4);
    STORE(Element, dst + (row.offset + (UnsignedOffset)from_first),
          IN_LOCAL(const Element, tile->bytes + (first_place(row) + from_first)));
  }
}

COPY_KERNEL(TileParameters) {
  LOCAL_ARRAY Tile tile;
  const u32 outer = divide(GROUP, p.steps[1]);
  const bool last_of_first = GROUP - outer * p.tiles[0] == p.tiles[0] - 1;
  const bool last_of_second = outer - divide(outer, p.steps[2]) * p.tiles[1] == p.tiles[1] - 1;
  const Sizes loaded = sizes_of(&p.load, last_of_first, last_of_second);
  const Sizes stored = sizes_of(&p.store, last_of_first, last_of_second);
  const Place place = walk(p.steps, RANK, p.launch.rank, GROUP);
  dst += p.launch.dst + place.dst;
  // Loads count from the word that holds the source's lowest byte, so no offset is negative.
  src += p.launch.src + p.launch.src_begin;
  const u32 skew = PACK > 1 ? LOW_BITS(src, 4) : 0;
  const UnsignedOffset origin = (UnsignedOffset)(place.src - (Offset)p.launch.src_begin) + skew;
  const UnsignedOffset span = (UnsignedOffset)(p.launch.src_end - p.launch.src_begin) + skew;
  src -= skew;

  describe_loaded_row(&tile, &p, origin, loaded);
  describe_columns(&tile, &p, LOW_BITS(dst, 4));
  describe_stored_row(&tile, &p, LOW_BITS(dst, 4), stored);
  BARRIER();

  const u32 row = times_fraction(THREAD, p.load.column_fraction);
  const u32 first = (THREAD - row * p.load.columns) * PACK;
  if (row < p.load.rows_at_once && first < loaded.length) {
    const UnsignedOffset column = first * (UnsignedOffset)p.load.stride;
    Packed values[SLOTS];
#ifdef CONVERTS
    const Coefficient by = COEFFICIENT(0);
    convert_columns(values, src, tile.row_offsets + row * SLOTS, column, span, by);
#else
    const bool inside =
        place.src >= (Offset)p.first_inner_tile && place.src <= (Offset)p.last_inner_tile;
    if (PACK == 1 || inside) {
      load_columns(values, src, tile.row_offsets + row * SLOTS, column, span);
    } else {
      load_columns_exactly(values, src, tile.row_offsets + row * SLOTS, column, span);
    }
#endif
    spread_columns(&tile, values, row * SLOTS, first);
  }
  BARRIER();

  const u32 items = (stored.length - min(stored.length, p.longest_head)) / PACK;
  if (p.store.rows_at_once > 0) {
    store_short_rows(dst, &tile, &p, stored.rows, items);
  } else {
    store_long_rows(dst, &tile, &p, stored.rows, items);
  }
  if (PACK > 1) store_ends(dst, &tile, stored.rows, items, stored.length - items * PACK);
}
#endif
