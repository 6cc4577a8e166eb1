// What kernels/indexed.cl takes beside a copy's own parameters. Compiled for the host too.
typedef struct {
  i64 first_index;  // in bytes, from the indices' memory argument
  u64 sign_bit;     // of an index, or 0 if it has none
  u64 wrap;         // added to an index that has that bit, it gives the row
  u64 extent;
  i64 pitch;
  i64 centre;  // added to an apparent offset, it leaves the position in the high bits
  u32 spacing_bits;
  u32 index_bytes;
} RowIndexing;

// The steps of kernels/index_scans.cl.
#define CHECK_INDICES 0
#define CLAIM_ROWS 1
#define KEEP_LAST 2

typedef struct {
  i64 dst;  // from each memory argument
  i64 src;
  u32 step;
  u32 count;
  u32 slot_mask;  // the hash table's size, less 1
  u32 padding;
} IndexScanParameters;
