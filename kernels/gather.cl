// Any copy, an element at a time. Each thread has SLOTS loads in flight before its first store.
#ifdef KERNEL_GATHER
COPY_KERNEL(GatherParameters) {
  dst += p.launch.dst;
  src += p.launch.src;
  const u32 first = GROUP * (THREADS * SLOTS) + THREAD;
  Element values[SLOTS];
  Offset targets[SLOTS];
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    const u32 item = min(first + slot * THREADS, p.launch.items - 1);
    const Place place = walk(p.steps, RANK, p.launch.rank, item);
    values[slot] = LOAD(Element, src + place.src);
    targets[slot] = place.dst;
  }
  UNROLL for (u32 slot = 0; slot < SLOTS; ++slot) {
    if (first + slot * THREADS < p.launch.items) STORE(Element, dst + targets[slot], values[slot]);
  }
}
#endif
