// Any conversion. A thread takes SLOTS blocks of INNER x OUTER elements, and reorders each in
// registers. The destination has a block by rows of INNER; so has the source, or with FORM_TURNED
// by columns. On each side, a run is as many elements as lie together, in that side's order.
//
//   anything               1 x 1
//   dense, or long rows    a vector x 1
//   pixels to planes       a vector x the channels, turned
//   planes to pixels       the channels x a vector, turned
#ifdef KERNEL_CONVERT_BLOCKS

#define BLOCK (INNER * OUTER)
#define LOADS (BLOCK * SRC_ELEMENT / SRC_ACCESS)
#define STORES (BLOCK * ELEMENT / DST_ACCESS)

// Of the source's elements in a block, where the destination's one of that index comes.
FUNCTION u32 source_index(u32 index) {
#ifdef FORM_TURNED
  return index % INNER * OUTER + index / INNER;
#else
  return index;
#endif
}

// From a block's start to its byte number `byte`. `strides` are in the side's own order.
FUNCTION Offset place_of_byte(u32 byte, u32 element, u32 run, u32 row, const i64* strides) {
  const u32 first = byte / (run * element) * run;
  return (Offset)(first % row) * (Offset)strides[0] + (Offset)(first / row) * (Offset)strides[1] +
         (Offset)(byte % (run * element));
}

FUNCTION void load_block(u32* cells, const GLOBAL u8* src, const ConvertParameters* p) {
#ifdef FORM_TURNED
  const i64 strides[] = {p->src_strides[1], p->src_strides[0]};
  const u32 row = OUTER;
#else
  const i64 strides[] = {p->src_strides[0], p->src_strides[1]};
  const u32 row = INNER;
#endif
  UNROLL for (u32 load = 0; load < LOADS; ++load) {
    load_cells(cells + load * (SRC_ACCESS / SRC_CELL),
               src + place_of_byte(load * SRC_ACCESS, SRC_ELEMENT, SRC_RUN, row, strides));
  }
}

CONVERT_KERNEL {
#if EXCHANGES
  // Stores that are a block apart would each fill a part of a sector. So threads swap them, until
  // neighbours store side by side. An odd pitch spreads the blocks over the banks.
  LOCAL_ARRAY Stored exchanged[SLOTS * THREADS * (STORES | 1)];
  LOCAL_ARRAY Offset exchanged_targets[SLOTS * THREADS];
#endif
  dst += p.launch.dst;
  src += p.launch.src;
  const u32 first = GROUP * (THREADS * SLOTS) + THREAD;
  u32 loaded[SLOTS][BLOCK * SRC_ELEMENT / SRC_CELL];
  Offset targets[SLOTS];
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const u32 item = min(first + slot * THREADS, p.launch.items - 1);
    const Place place = walk(p.steps, RANK, p.launch.rank, item);
    load_block(loaded[slot], src + place.src, &p);
    targets[slot] = place.dst;
  }

  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const u32 item = first + slot * THREADS;
    u32 cells[BLOCK * ELEMENT / DST_CELL];
    UNROLL for (u32 index = 0; index < BLOCK; ++index) {
      const Coefficient by = COEFFICIENT(first_coefficient(&p.varying, item) +
                                         coefficient_within(index % INNER, index / INNER));
      const Bits from = source_element(loaded[slot], source_index(index));
      put_element(cells, index, convert_element(from, by));
    }
    UNROLL for (u32 store = 0; store < STORES; ++store) {
      const Stored stored = joined_cells(cells + store * (DST_ACCESS / DST_CELL));
#if EXCHANGES
      exchanged[(slot * THREADS + THREAD) * (STORES | 1) + store] = stored;
      exchanged_targets[slot * THREADS + THREAD] = targets[slot];
#else
      const Offset within =
          place_of_byte(store * DST_ACCESS, ELEMENT, DST_RUN, INNER, p.dst_strides);
      if (item < p.launch.items) STORE(Stored, dst + targets[slot] + within, stored);
#endif
    }
  }

#if EXCHANGES
  BARRIER();
  const u32 blocks = p.launch.items - GROUP * (THREADS * SLOTS);
  UNROLL for (u32 turn = 0; turn < SLOTS * STORES; ++turn) {
    const u32 block = (turn * THREADS + THREAD) / STORES;
    const u32 store = (turn * THREADS + THREAD) % STORES;
    if (block < blocks) {
      STORE(Stored, dst + exchanged_targets[block] + store * DST_ACCESS,
            exchanged[block * (STORES | 1) + store]);
    }
  }
#endif
}
#endif
