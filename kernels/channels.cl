// Pixels of CHANNELS elements to planes (FORM_SPLIT) and back (FORM_JOIN), when everything is
// aligned. A thread moves SLOTS units of each plane, and reorders them in registers.
#ifdef KERNEL_CHANNELS

#define PIXELS (SLOTS * UNIT_ELEMENTS)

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

  Unit loaded[CHANNELS * SLOTS];
  UNROLL for (int channel = 0; channel < CHANNELS; ++channel) {
    const GLOBAL u8* from = src + channel * src_stride;
#if SLOTS == VECTOR_UNITS
    split_vector(LOAD(uint4, from), loaded + channel * SLOTS);
#else
    UNROLL for (int slot = 0; slot < SLOTS; ++slot) {
      loaded[channel * SLOTS + slot] = LOAD(Unit, from + slot * UNIT);
    }
#endif
  }
  UNROLL for (int vector = 0; vector < CHANNELS * SLOTS / VECTOR_UNITS; ++vector) {
    Unit units[VECTOR_UNITS];
    Unit unit = zero_unit();
    UNROLL for (u32 index = 0; index < VECTOR_ELEMENTS; ++index) {
#ifdef FORM_SPLIT
      const u32 from = index * CHANNELS + vector;
#else
      const u32 to = vector * VECTOR_ELEMENTS + index;
      const u32 from = to % CHANNELS * PIXELS + to / CHANNELS;
#endif
      unit = with_element(unit, index % UNIT_ELEMENTS,
                          element_of(loaded[from / UNIT_ELEMENTS], from % UNIT_ELEMENTS));
      units[index / UNIT_ELEMENTS] = unit;
    }
    STORE(uint4, dst + vector * dst_stride, join_vector(units));
  }
}
#endif
