// What a device finds out about a list of indices before any row moves. A thread takes one.
//
//   CHECK_INDICES  sets the word at `dst` if an index names no row
//   CLAIM_ROWS     fills a hash table at `dst`, which begins as zeros and is at most half full. A
//                  row's slot ends up with the last position that names it, plus 1
//   KEEP_LAST      reads that table at `src`, and lists the rows at `dst`, as 64-bit indices. A
//                  position that a later one overwrites gets an index that names none
#ifdef KERNEL_INDEX_SCAN

#ifdef __OPENCL_VERSION__
#define ATOMIC_MAX atomic_max
#define ATOMIC_COMPARE_AND_SWAP atomic_cmpxchg
#else
#define ATOMIC_MAX atomicMax
#define ATOMIC_COMPARE_AND_SWAP atomicCAS
#endif

FUNCTION u64 row_at(i64 position, const GLOBAL u8* indices, const RowIndexing* rows) {
  u64 row;
  rows_at(&row, &position, indices, rows);
  return row;
}

// Evenly spaced rows are common, and one multiplication leaves some spacings in clusters.
FUNCTION u32 first_slot(u64 row, u32 mask) {
  const u64 hash = row * 0x9e3779b97f4a7c15UL;
  return (u32)(((hash ^ hash >> 32) * 0x9e3779b97f4a7c15UL) >> 32) & mask;
}

INDEXED_KERNEL(IndexScanParameters) {
  const u32 position = GROUP * THREADS + THREAD;
  if (position >= p.count) return;
  const u64 row = row_at(position, indices, &rows);
  GLOBAL u32* words = (GLOBAL u32*)(dst + p.dst);
  if (p.step == CHECK_INDICES) {
    if (row >= rows.extent) ATOMIC_MAX(words, 1U);
    return;
  }
  const GLOBAL u32* claims = (const GLOBAL u32*)(src + p.src);
  u32 slot = first_slot(row, p.slot_mask);
  u32 holder;
  for (;; slot = (slot + 1) & p.slot_mask) {
    holder = p.step == CLAIM_ROWS ? ATOMIC_COMPARE_AND_SWAP(words + slot, 0U, position + 1)
                                  : claims[slot];
    if (holder == 0 || holder == position + 1 || row_at(holder - 1, indices, &rows) == row) break;
  }
  if (p.step == KEEP_LAST) {
    STORE(u64, dst + p.dst + position * 8L, holder == position + 1 ? row : (u64)1 << 63);
  } else if (holder != 0 && holder <= position) {
    ATOMIC_MAX(words + slot, position + 1);
  }
}
#endif
