// Rows that are contiguous in the destination, written as aligned vectors wherever they begin.
// Along a row, the source is contiguous at any alignment (FORM_SHIFTED, for elements below a
// word), stands still (FORM_REPEATED), or has any stride (FORM_STRIDED).
#ifdef KERNEL_ROWS

FUNCTION void load_elements(Unit* units, const GLOBAL u8* row, Offset stride, int first,
                            u32 length) {
  UNROLL for (u32 index = 0; index < VECTOR_ELEMENTS; ++index) {
    const int inside = min(max(first + (int)index, 0), (int)length - 1);
    Unit* unit = units + index / UNIT_ELEMENTS;
    *unit = with_element(*unit, index % UNIT_ELEMENTS, LOAD(Element, row + inside * stride));
  }
}

FUNCTION void load_vector(Unit* units, const GLOBAL u8* src, Offset row, int first,
                          const RowsParameters* p) {
#if defined(FORM_REPEATED)
  const Element element = LOAD(Element, src + row);
  UNROLL for (u32 index = 0; index < VECTOR_ELEMENTS; ++index) {
    Unit* unit = units + index / UNIT_ELEMENTS;
    *unit = with_element(*unit, index % UNIT_ELEMENTS, element);
  }
#else
#if defined(FORM_SHIFTED)
  const Offset wanted = row + (Offset)first * ELEMENT;
  const u32 skipped = (LOW_BITS(src, 4) + (u32)wanted) & 3;
  const Offset begin = wanted - (Offset)skipped;
  if (begin >= (Offset)p->launch.src_begin && begin + 20 <= (Offset)p->launch.src_end) {
    u32 words[5];
    UNROLL for (u32 word = 0; word < 5; ++word) words[word] = LOAD(u32, src + begin + word * 4);
    UNROLL for (u32 word = 0; word < 4; ++word) {
      units[word] = WORD_ACROSS(words[word], words[word + 1], skipped);
    }
    return;
  }
#endif
  load_elements(units, src + row, (Offset)p->src_stride, first, p->row_length);
#endif
}

COPY_KERNEL(RowsParameters) {
  dst += p.launch.dst;
  src += p.launch.src;
  const u32 first_item = GROUP * (THREADS * SLOTS) + THREAD;
  Unit units[SLOTS][VECTOR_UNITS];
  Offset targets[SLOTS];
  int firsts[SLOTS];
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const u32 item = min(first_item + slot * THREADS, p.launch.items - 1);
    const u32 vector = item - divide(item, p.steps[1]) * p.row_vectors;
    const Place row = walk(p.steps, RANK, p.launch.rank, item);
    const u32 before_row = (LOW_BITS(dst, 16) + (u32)row.dst) & 15;
    firsts[slot] = (int)(vector * VECTOR_ELEMENTS - before_row / ELEMENT);
    targets[slot] = row.dst + (Offset)firsts[slot] * ELEMENT;
    UNROLL for (u32 unit = 0; unit < VECTOR_UNITS; ++unit) units[slot][unit] = zero_unit();
    load_vector(units[slot], src, row.src, firsts[slot], &p);
  }
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    if (first_item + slot * THREADS < p.launch.items) {
      store_vector(dst + targets[slot], units[slot], firsts[slot], p.row_length);
    }
  }
}
#endif
