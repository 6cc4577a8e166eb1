// Transposes at any extent and alignment. Each side's contiguous axes count as one, so a tile is a
// matrix however short they are, and tables give the offsets of its rows.
//
// A sector of memory that two groups write in part costs far more than one that two groups read.
// So each stored row of a tile is moved back to where a sector begins, and the tile loads a halo of
// further rows to cover that. Where the destination's rows are short and have no gaps, a row's first
// sector also carries the end of the row before it.
//
// A thread loads ACCESS bytes of each of SLOTS rows. In FORM_SHIFTED these are words of small
// elements, at any alignment. With CELLS, the matrix is one of cells: runs of elements that are
// contiguous on both sides. Cells of three bytes, as in an RGB image, are loaded four at a time.
#ifdef KERNEL_STAGGERED

#define PACK (ACCESS / ELEMENT)
#define ACCESS_UNITS (ACCESS / UNIT)
#define TRIPLES (ACCESS == 12)

#if CELLS
#define CELL(p) ((p)->cell)
#else
#define CELL(p) 1
#endif

// A shifted word is cut from two. Where threads can pass words on, each loads only the first, which
// halves its registers. So each row has a thread more, and the last of each 32 repeats the next.
#if defined(FORM_SHIFTED) && !TRIPLES
#define SPARE_THREADS 1
#else
#define SPARE_THREADS 0
#endif
#if SPARE_THREADS && defined(FROM_NEXT_THREAD)
#define PASSES_WORDS 1
#else
#define PASSES_WORDS 0
#endif

#ifdef FORM_SHIFTED
#define ALIGNMENT 4
#define LOADED_UNITS (ACCESS_UNITS + 1 - PASSES_WORDS)
#else
#define ALIGNMENT ACCESS
#define LOADED_UNITS ACCESS_UNITS
#endif

#if SLOTS % 4 != 0 || (defined(FORM_SHIFTED) && SLOTS % 8 != 0)
#error "a thread's part of each table must be whole vectors"
#endif

// In place of the shift of a row whose whole words would reach outside the source.
#define AT_AN_END 32

typedef struct __attribute__((aligned(2 * sizeof(Offset)))) {
  Offset offset;       // of its first vector
  int place_and_skew;  // of that in the tile << 8, plus the bytes by which it is moved back
} StoredRow;

// Kept as the destination has it.
typedef struct {
  uint4 vectors[TILE_BYTES / 16];  // the first and last are only read, as parts that go unused
  UnsignedOffset loaded_rows[STAGGERED_LOADED_ROWS];  // in steps of ALIGNMENT
#ifdef FORM_SHIFTED
  u16 shifts[STAGGERED_LOADED_ROWS];  // in bits
#endif
  StoredRow stored_rows[STAGGERED_STORED_ROWS];
} Tile;

// Neighbouring threads write to different banks: the pitch is odd, and rows that one thread fills
// with whole vectors lie far apart.
FUNCTION u32 place_of_row(const StaggeredParameters* p, u32 row) {
#if TRIPLES
  return 16 + (row % 4 * p->columns + row / 4) * p->pitch;
#elif CELLS
  return 16 + row * p->pitch + (ELEMENT < 4 ? row / 8 % 4 * 4 : 0);
#else
  return 16 + (row % PACK * p->columns + row / PACK) * p->pitch;
#endif
}

// Of an element of the tile's first loaded row.
FUNCTION u32 place_of_element(const StaggeredParameters* p, u32 index) {
  const u32 row = CELLS ? times_fraction(index, p->cell_fraction) : index;
  return place_of_row(p, row) + (index - row * CELL(p)) * ELEMENT;
}

typedef struct {
  u32 first_stored;
  u32 first_loaded;  // counts the carried rows too
  u32 loaded_rows;
  u32 begin;  // the element at which its stored rows would begin if none were moved back
  Place matrix;
} Position;

// Tiles go in a line across a panel of the source's rows, line by line, and then panel by panel.
FUNCTION Position position_of(const StaggeredParameters* p, u32 tile) {
  const u32 line = divide(tile, p->tile_steps[0]);
  const u32 panel = divide(line, p->tile_steps[1]);
  const u32 matrix = divide(panel, p->tile_steps[2]);
  Position at;
  at.first_stored = ((panel - matrix * p->panels - line) * p->panel_tiles + tile) * p->stored_rows;
  at.begin = (line - panel * p->dst_tiles) * p->vectors * VECTOR_ELEMENTS;
  const u32 halo_begin = max(at.begin + p->carried_rows * CELL(p), p->halo) - p->halo;
  const u32 rows = p->carried_rows + p->src_rows;
  at.first_loaded = min(CELLS ? divide(halo_begin, p->cell_step) : halo_begin, rows - 1);
  at.loaded_rows = min(p->loaded_rows, rows - at.first_loaded);
  at.matrix = walk(p->steps, RANK, p->launch.rank, matrix);
  return at;
}

FUNCTION Offset start_of_loaded_row(const StaggeredParameters* p, u32 row) {
  const bool is_carried = row < p->carried_rows;
  row += (is_carried ? p->src_rows : 0) - p->carried_rows;
  return walk(p->dst_steps, TILE_RANK, p->dst_rank, row).src -
         (Offset)(is_carried ? p->carry_distance * CELL(p) : 0) * ELEMENT;
}

// Offsets count from the source's first whole word, and it ends at `span`. Past the matrix's edge,
// the tile's first row is loaded again.
FUNCTION void describe_loaded_rows(LOCAL Tile* tile, const StaggeredParameters* p, Position at,
                                   UnsignedOffset origin, UnsignedOffset span) {
  NO_UNROLL for (u32 row = THREAD; row < p->loaded_rows; row += THREADS) {
    const u32 inside = at.first_loaded + (row < at.loaded_rows ? row : 0);
    UnsignedOffset start = origin + start_of_loaded_row(p, inside);
#ifdef FORM_SHIFTED
    const bool at_an_end = start > span - p->columns * ACCESS - 4;
    tile->shifts[row] = at_an_end ? AT_AN_END : start % 4 * 8;
    if (at_an_end) start = 0;
#endif
    tile->loaded_rows[row] = start / ALIGNMENT;
  }
}

FUNCTION void describe_stored_row(LOCAL Tile* tile, const StaggeredParameters* p, Position at,
                                  u32 dst_address) {
  const Offset start = walk(p->src_steps, TILE_RANK, p->src_rank, at.first_stored + THREAD).dst;
  const int skew = (int)((dst_address + (u32)start) & p->skew_mask);
  const u32 lead = (at.begin + (p->carried_rows - at.first_loaded) * CELL(p)) * ELEMENT;
  const StoredRow row = {start + (Offset)at.begin * ELEMENT - skew,
                         ((int)(place_of_row(p, THREAD) + lead) - skew) * 256 + skew};
  tile->stored_rows[THREAD] = row;
}

// Copies a thread's part of a table, by vectors.
FUNCTION void read_table(u32* words, const LOCAL void* table, const u32 bytes) {
  UNROLL for (u32 index = 0; index < bytes / 16; ++index) {
    const uint4 vector = ((const LOCAL uint4*)table)[index];
    words[4 * index] = vector.x;
    words[4 * index + 1] = vector.y;
    words[4 * index + 2] = vector.z;
    words[4 * index + 3] = vector.w;
  }
}

FUNCTION void load_rows(Unit* units, const LOCAL UnsignedOffset* table, const GLOBAL u8* src) {
  u32 rows[SLOTS * sizeof(Offset) / 4];
  read_table(rows, table, sizeof rows);
  OPAQUE(src);
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot, units += LOADED_UNITS) {
#if WIDE
    const GLOBAL u8* from = src + ((u64)rows[2 * slot + 1] << 32 | rows[2 * slot]) * ALIGNMENT;
#else
    const GLOBAL u8* from = src + (u64)rows[slot] * ALIGNMENT;
#endif
#if ALIGNMENT == UNIT
    UNROLL for (u32 unit = 0; unit < LOADED_UNITS; ++unit) {
      units[unit] = LOAD_WITH_LINE(Unit, from + unit * UNIT);
    }
#elif ALIGNMENT == 8
    const u64 pair = LOAD_WITH_LINE(u64, from);
    units[0] = (u32)pair;
    units[1] = (u32)(pair >> 32);
#else
    split_vector(LOAD_WITH_LINE(uint4, from), units);
#endif
  }
}

#ifdef FORM_SHIFTED
// Leaves ACCESS_UNITS words of each row. Returns whether any of the rows is at an end.
FUNCTION bool shift_rows(u32* words, const LOCAL u16* table) {
  u32 shifts[SLOTS / 2];
  read_table(shifts, table, sizeof shifts);
  u32 all = 0;
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const u32 shift = shifts[slot / 2] >> slot % 2 * 16;
    UNROLL for (u32 word = 0; word < ACCESS_UNITS; ++word) {
      const u32* pair = words + slot * LOADED_UNITS + word;
#if PASSES_WORDS
      words[slot] = BITS_ACROSS(pair[0], FROM_NEXT_THREAD(pair[0]), shift);
#else
      words[slot * ACCESS_UNITS + word] = BITS_ACROSS(pair[0], pair[1], shift);
#endif
    }
    all |= shifts[slot / 2];
  }
  return (all & (AT_AN_END << 16 | AT_AN_END)) != 0;
}
#endif

// Puts what a thread has loaded into the tile. `kept` is where that begins, plus the share of the
// thread's first row. The tile's loaded rows have `length` elements.
#if TRIPLES
FUNCTION void keep_rows(LOCAL u8* kept, const StaggeredParameters* p, const u32* words, u32 column,
                        u32 length) {
  UNROLL for (u32 cell = 0; cell < 4; ++cell) {
    u32 triples[SLOTS];
    UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
      const u32* row = words + 3 * slot;
      triples[slot] = cell == 0   ? row[0]
                      : cell == 1 ? PICK_BYTES(row[0], row[1], 0x0543)
                      : cell == 2 ? PICK_BYTES(row[1], row[2], 0x0432)
                                  : row[2] >> 8;
    }
    u32 packed[SLOTS / 4 * 3];
    UNROLL for (u32 four = 0; four < SLOTS / 4; ++four) {
      const u32* from = triples + 4 * four;
      packed[3 * four] = PICK_BYTES(from[0], from[1], 0x4210);
      packed[3 * four + 1] = PICK_BYTES(from[1], from[2], 0x5421);
      packed[3 * four + 2] = PICK_BYTES(from[2], from[3], 0x6542);
    }
    UNROLL for (u32 index = 0; index < SLOTS * 3 / 8; ++index) {
      const uint2 pair = {packed[2 * index], packed[2 * index + 1]};
      IN_LOCAL(uint2, kept + place_of_row(p, column * 4 + cell) + index * 8) = pair;
    }
  }
}
#elif CELLS
FUNCTION void keep_rows(LOCAL u8* kept, const StaggeredParameters* p, const Unit* units, u32 column,
                        u32 length) {
  UNROLL for (u32 index = 0; index < PACK; ++index) {
    if (index > 0 && column * PACK + index >= length) break;
    LOCAL u8* first = kept + place_of_element(p, column * PACK + index);
    UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
      IN_LOCAL(Element, first + slot * p->cell * ELEMENT) = element_of(units[slot], index);
    }
  }
}
#else
// From a unit of each of UNIT_ELEMENTS rows, to a unit of each of as many columns.
FUNCTION void turn_units(Unit* units) {
#if ELEMENT == 1
  const u32 low[2] = {PICK_BYTES(units[0], units[1], 0x5140),
                      PICK_BYTES(units[2], units[3], 0x5140)};
  const u32 high[2] = {PICK_BYTES(units[0], units[1], 0x7362),
                       PICK_BYTES(units[2], units[3], 0x7362)};
  units[0] = PICK_BYTES(low[0], low[1], 0x5410);
  units[1] = PICK_BYTES(low[0], low[1], 0x7632);
  units[2] = PICK_BYTES(high[0], high[1], 0x5410);
  units[3] = PICK_BYTES(high[0], high[1], 0x7632);
#elif ELEMENT == 2
  const u32 low = PICK_BYTES(units[0], units[1], 0x5410);
  units[1] = PICK_BYTES(units[0], units[1], 0x7632);
  units[0] = low;
#endif
}

// Fills one vector of each of the thread's PACK rows.
FUNCTION void keep_vectors(LOCAL uint4* first, u32 step, const Unit* loaded) {
  UNROLL for (u32 part = 0; part < ACCESS_UNITS; ++part) {
    Unit turned[UNIT_ELEMENTS][VECTOR_UNITS];
    UNROLL for (u32 unit = 0; unit < VECTOR_UNITS; ++unit) {
      Unit block[UNIT_ELEMENTS];
      UNROLL for (u32 row = 0; row < UNIT_ELEMENTS; ++row) {
        block[row] = loaded[(unit * UNIT_ELEMENTS + row) * ACCESS_UNITS + part];
      }
      turn_units(block);
      UNROLL for (u32 row = 0; row < UNIT_ELEMENTS; ++row) turned[row][unit] = block[row];
    }
    UNROLL for (u32 row = 0; row < UNIT_ELEMENTS; ++row) {
      first[(part * UNIT_ELEMENTS + row) * step] = join_vector(turned[row]);
    }
  }
}

FUNCTION void keep_rows(LOCAL u8* kept, const StaggeredParameters* p, const Unit* units, u32 column,
                        u32 length) {
  LOCAL uint4* first = (LOCAL uint4*)(kept + place_of_row(p, column * PACK));
  UNROLL for (u32 vector = 0; vector < SLOTS / VECTOR_ELEMENTS; ++vector) {
    keep_vectors(first + vector, p->columns * (p->pitch / 16),
                 units + vector * VECTOR_ELEMENTS * ACCESS_UNITS);
  }
}
#endif

#ifdef FORM_SHIFTED
// Loads a thread's part of those of its rows that are at an end, an element at a time.
FUNCTION void mend_rows(LOCAL Tile* tile, const StaggeredParameters* p, Position at,
                        const GLOBAL u8* src, u32 first_row, u32 column, u32 length) {
  NO_UNROLL for (u32 row = first_row; row < min(first_row + SLOTS, at.loaded_rows); ++row) {
    if (tile->shifts[row] != AT_AN_END) continue;
    const Offset start = start_of_loaded_row(p, at.first_loaded + row);
    LOCAL u8* kept = (LOCAL u8*)tile->vectors + row * CELL(p) * ELEMENT;
    NO_UNROLL for (u32 index = column * PACK; index < min(column * PACK + PACK, length); ++index) {
      IN_LOCAL(Element, kept + place_of_element(p, index)) =
          LOAD(Element, src + start + index * ELEMENT);
    }
  }
}
#endif

// The vector that begins `bytes` % 16 into two neighbouring ones.
FUNCTION uint4 vector_across(uint4 low, uint4 high, u32 bytes) {
  u32 words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
  UNROLL for (u32 word = 0; word < 6; ++word) {
    words[word] = bytes & 8 ? words[word + 2] : words[word];
  }
#if ELEMENT < 8
  UNROLL for (u32 word = 0; word < 5; ++word) {
    words[word] = bytes & 4 ? words[word + 1] : words[word];
  }
#endif
#if ELEMENT < 4
  UNROLL for (u32 word = 0; word < 4; ++word) {
    words[word] = WORD_ACROSS(words[word], words[word + 1], bytes);
  }
#endif
  const uint4 vector = {words[0], words[1], words[2], words[3]};
  return vector;
}

FUNCTION uint4 kept_vector(const LOCAL Tile* tile, const StaggeredParameters* p, StoredRow row,
                           u32 along) {
  const u32 place = (u32)(row.place_and_skew >> 8) + along * 16;
  const uint4 low = tile->vectors[place / 16];
  if (ELEMENT == 16 || (CELLS | p->skew_mask) == 0) return low;
  return vector_across(low, tile->vectors[place / 16 + 1], place);
}

FUNCTION void store_rows(GLOBAL u8* dst, const LOCAL Tile* tile, const StaggeredParameters* p,
                         Position at, u32 rows) {
  OPAQUE(dst);
  const u32 begin = at.begin;
  const u32 items = rows * p->vectors;
  // Most tiles hold no end of a row.
  if ((begin > 0 || p->skew_mask == 0) && begin + p->vectors * VECTOR_ELEMENTS <= p->dst_length) {
    UNROLL_TWICE for (u32 item = THREAD; item < items; item += THREADS) {
      const u32 index = times_fraction(item, p->vector_fraction), along = item - index * p->vectors;
      const StoredRow row = tile->stored_rows[index];
      STORE(uint4, dst + (row.offset + (Offset)(along * 16)), kept_vector(tile, p, row, along));
    }
    return;
  }
  NO_UNROLL for (u32 item = THREAD; item < items; item += THREADS) {
    const u32 index = times_fraction(item, p->vector_fraction), along = item - index * p->vectors;
    const StoredRow row = tile->stored_rows[index];
    const u32 skew = (u8)row.place_and_skew / ELEMENT, moved = begin + along * VECTOR_ELEMENTS;
    // A sector that two rows share is stored whole, by the later one.
    const bool end_is_carried = at.first_stored + index + p->carry_distance < p->dst_rows;
    if (end_is_carried && (moved | p->skew_mask / ELEMENT) >= skew + p->dst_length) continue;
    int first = (int)(moved - skew);
    if (at.first_stored + index >= p->carry_distance) first = max(first, 0);
    if (first <= -VECTOR_ELEMENTS || first >= (int)p->dst_length) continue;
    Unit units[VECTOR_UNITS];
    split_vector(kept_vector(tile, p, row, along), units);
    store_vector(dst + (row.offset + (Offset)(along * 16)), units, first, p->dst_length);
  }
}

COPY_KERNEL(StaggeredParameters) {
  LOCAL_ARRAY Tile tile;
  const Position at = position_of(&p, GROUP);
  const u32 stored_rows = min(p.stored_rows, p.dst_rows - min(at.first_stored, p.dst_rows));
  dst += p.launch.dst + at.matrix.dst;
  src += p.launch.src + p.launch.src_begin;
  const u32 head = ELEMENT < 4 ? (0 - LOW_BITS(src, 4)) % 4 : 0;
  src += head;
  const UnsignedOffset origin = (UnsignedOffset)(at.matrix.src - (Offset)p.launch.src_begin) -
                                head + (UnsignedOffset)(at.first_stored * CELL(&p)) * ELEMENT;
  describe_loaded_rows(&tile, &p, at, origin,
                       (UnsignedOffset)(p.launch.src_end - p.launch.src_begin) - head);
  BARRIER();

  const u32 thread = THREAD - SPARE_THREADS * (THREAD / 32);
  const u32 group = times_fraction(thread, p.column_fraction);
  const u32 column = thread - group * (p.columns + SPARE_THREADS);
  const u32 first_row = group * SLOTS;
  const u32 length = stored_rows * CELL(&p);
  const bool has_rows = first_row < at.loaded_rows && length > 0;
  const bool keeps = has_rows && column * PACK < length && THREAD % 32 < 32 - SPARE_THREADS;
  Unit units[SLOTS * LOADED_UNITS];
  if (PASSES_WORDS ? has_rows && column * PACK < length + PACK : keeps) {
    load_rows(units, tile.loaded_rows + first_row, src + column * ACCESS);
  }
  // Between the loads and their use, this also keeps a compiler from making them a few at a time.
  if (THREAD < stored_rows) describe_stored_row(&tile, &p, at, (u32)(size_t)dst);
#if PASSES_WORDS
  const bool at_an_end = shift_rows(units, tile.shifts + (keeps ? first_row : 0));
#endif
  if (keeps) {
#if defined(FORM_SHIFTED) && !PASSES_WORDS
    const bool at_an_end = shift_rows(units, tile.shifts + first_row);
#endif
    keep_rows((LOCAL u8*)tile.vectors + first_row * CELL(&p) * ELEMENT, &p, units, column, length);
#ifdef FORM_SHIFTED
    if (at_an_end) mend_rows(&tile, &p, at, src + (Offset)origin, first_row, column, length);
#endif
  }
  BARRIER();

  store_rows(dst, &tile, &p, at, stored_rows);
}
#endif
