// A batch of matrices whose rows are whole, aligned vectors on both sides. A tile's rows are
// SRC_VECTORS long in the source and DST_VECTORS in the destination, each a multiple of 8.
// Small elements are transposed in registers first, so that local memory moves whole words.
#ifdef KERNEL_TRANSPOSE

#define LOAD_SLOTS (SRC_VECTORS * DST_VECTORS * VECTOR_UNITS / THREADS)
#define STORE_SLOTS (SRC_VECTORS * DST_VECTORS * VECTOR_ELEMENTS / THREADS)

// The tile is kept as the destination has it. Eight threads that load side by side write to rows
// VECTOR_ELEMENTS apart, which the exclusive or spreads over all banks.
FUNCTION u32 tile_vector(u32 row, u32 vector) {
  return row * DST_VECTORS + (vector ^ (row / VECTOR_ELEMENTS % 8));
}

// Each 32 threads load 8 vectors side by side, for 4 neighbouring units of the destination.
FUNCTION u32 loaded_vector(u32 item) { return item % 8 + item / 32 % (SRC_VECTORS / 8) * 8; }
FUNCTION u32 loaded_unit(u32 item) { return item / 8 % 4 + item / (4 * SRC_VECTORS) * 4; }

COPY_KERNEL(TransposeParameters) {
  LOCAL_ARRAY uint4 tile[SRC_VECTORS * VECTOR_ELEMENTS * DST_VECTORS];
  const u32 outer = divide(GROUP, p.steps[1]);
  const u32 dst_tile = GROUP - outer * p.dst_tiles;
  const u32 src_tile = outer - divide(outer, p.steps[2]) * p.src_tiles;
  const u32 dst_left = p.dst_length - dst_tile * (DST_VECTORS * VECTOR_ELEMENTS);
  const u32 src_left = p.src_length - src_tile * (SRC_VECTORS * VECTOR_ELEMENTS);
  const Place place = walk(p.steps, RANK, p.launch.rank, GROUP);
  dst += p.launch.dst + place.dst;
  src += p.launch.src + place.src;

  // Past the matrix's edge, threads load its last vectors again, and nothing is stored.
  Unit loaded[LOAD_SLOTS][UNIT_ELEMENTS][VECTOR_UNITS];
  UNROLL for (u32 slot = 0; slot < LOAD_SLOTS; ++slot) {
    const u32 item = slot * THREADS + THREAD;
    const u32 vector = min(loaded_vector(item), src_left / VECTOR_ELEMENTS - 1);
    const u32 first_row = min(loaded_unit(item) * UNIT_ELEMENTS, dst_left - UNIT_ELEMENTS);
    UNROLL for (u32 row = 0; row < UNIT_ELEMENTS; ++row) {
      const Offset at = (Offset)(first_row + row) * (Offset)p.src_pitch + (Offset)(vector * 16);
      split_vector(LOAD(uint4, src + at), loaded[slot][row]);
    }
  }
  UNROLL for (u32 slot = 0; slot < LOAD_SLOTS; ++slot) {
    const u32 item = slot * THREADS + THREAD;
    const u32 column = loaded_unit(item);
    LOCAL Unit* first = (LOCAL Unit*)(tile + tile_vector(loaded_vector(item) * VECTOR_ELEMENTS,
                                                         column / VECTOR_UNITS));
    UNROLL for (u32 index = 0; index < VECTOR_ELEMENTS; ++index) {
      Unit unit = zero_unit();
      UNROLL for (u32 row = 0; row < UNIT_ELEMENTS; ++row) {
        const Unit from = loaded[slot][row][index / UNIT_ELEMENTS];
        unit = with_element(unit, row, element_of(from, index % UNIT_ELEMENTS));
      }
      first[index * (DST_VECTORS * VECTOR_UNITS) + column % VECTOR_UNITS] = unit;
    }
  }
  BARRIER();

  UNROLL for (u32 slot = 0; slot < STORE_SLOTS; ++slot) {
    const u32 row = slot * (THREADS / DST_VECTORS) + THREAD / DST_VECTORS;
    const u32 vector = THREAD % DST_VECTORS;
    if (row < src_left && vector * VECTOR_ELEMENTS < dst_left) {
      const Offset at = (Offset)row * (Offset)p.dst_pitch + (Offset)(vector * 16);
      STORE(uint4, dst + at, tile[tile_vector(row, vector)]);
    }
  }
}
#endif
