// Pixels of CHANNELS elements to planes (FORM_SPLIT) and back (FORM_JOIN), when everything is
// aligned to vectors. A thread moves one vector of each plane, and reorders it in registers.
#ifdef KERNEL_CHANNELS
COPY_KERNEL(ChannelsParameters) {
  const u32 item = GROUP * THREADS + THREAD;
  if (item >= p.launch.items) return;
  const Place place = walk(p.steps, RANK, p.launch.rank, item);
  dst += p.launch.dst + place.dst;
  src += p.launch.src + place.src;
#ifdef FORM_SPLIT
  const i64 dst_stride = p.plane_stride, src_stride = 16;
#else
  const i64 dst_stride = 16, src_stride = p.plane_stride;
#endif

  Unit loaded[CHANNELS * VECTOR_UNITS];
  UNROLL for (int vector = 0; vector < CHANNELS; ++vector) {
    split_vector(LOAD(uint4, src + vector * src_stride), loaded + vector * VECTOR_UNITS);
  }
  UNROLL for (int vector = 0; vector < CHANNELS; ++vector) {
    Unit units[VECTOR_UNITS];
    Unit unit = zero_unit();
    UNROLL for (u32 index = 0; index < VECTOR_ELEMENTS; ++index) {
#ifdef FORM_SPLIT
      const u32 from = index * CHANNELS + vector;
#else
      const u32 to = vector * VECTOR_ELEMENTS + index;
      const u32 from = to % CHANNELS * VECTOR_ELEMENTS + to / CHANNELS;
#endif
      unit = with_element(unit, index % UNIT_ELEMENTS,
                          element_of(loaded[from / UNIT_ELEMENTS], from % UNIT_ELEMENTS));
      units[index / UNIT_ELEMENTS] = unit;
    }
    STORE(uint4, dst + vector * dst_stride, join_vector(units));
  }
}
#endif
