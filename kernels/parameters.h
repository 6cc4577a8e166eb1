// The kernels' parameters, compiled for both the host and the device. Whoever includes this
// defines u32, u64, i64 and RANK. `steps` comes last in each, so the host can pass a prefix.
// Strides and offsets count bytes.

// One axis of a walk, which turns a flat index into two offsets. With q the index divided by the
// extents of all faster axes, the axis adds q * dst and q * src: each of those is the axis's
// stride, less what the axis before it has added too much.
typedef struct {
  u64 dst;
  u64 src;
  u32 multiplier;  // with `shift`, divides by the extent of the axis before
  u32 shift;
} Step;

typedef struct {
  i64 dst;  // from each memory argument to the first element
  i64 src;
  i64 src_begin;  // from the first element to the ends of the source, which no read may pass
  i64 src_end;
  u32 items;  // what `steps` walks over: elements, vectors or tiles
  u32 rank;
} Launch;

typedef struct {
  Launch launch;
  Step steps[RANK];
} GatherParameters;

typedef struct {
  Launch launch;
  i64 src_stride;  // along a row
  u32 row_length;  // in elements
  u32 row_vectors;
  Step steps[RANK];
} RowsParameters;

typedef struct {
  Launch launch;
  i64 plane_stride;
  Step steps[RANK];
} ChannelsParameters;

typedef struct {
  Launch launch;
  i64 dst_pitch;
  i64 src_pitch;
  u32 dst_length;  // of a row, in elements
  u32 src_length;
  u32 dst_tiles;  // along a row
  u32 src_tiles;
  Step steps[RANK];  // the first two go along the destination's rows, then the source's
} TransposeParameters;

#define TILE_RANK 4  // the most axes in a row of a tile

// A tile as one side has it: rows of evenly spaced elements.
typedef struct {
  i64 stride;
  u32 sizes;            // the number of rows << 16, plus their length
  u32 less[2];          // taken from `sizes` in the last tile along each of the first two steps
  u32 columns;          // the threads that a row, or a piece of it, keeps busy
  u32 column_fraction;  // 2^31 / columns, rounded up
  u32 rows_at_once;
  u32 row_rank;
  u32 padding;
  Step row_steps[TILE_RANK];
} TileSide;

typedef struct {
  Launch launch;
  TileSide load;  // its row steps give the place within a stored row as `dst`
  TileSide store;
  i64 first_inner_tile;  // tiles that begin between these offsets can load whole words
  i64 last_inner_tile;
  u64 coefficients[2];  // the one scale and bias of a conversion
  u32 tiles[2];         // along the first two steps
  u32 pitch;            // between stored rows in local memory
  u32 pieces;           // into which a loaded row is cut, so that each fits across the group
  u32 piece_fraction;   // 2^31 / pieces, rounded up
  u32 piece_length;     // in elements
  u32 piece_stride;     // within a stored row
  u32 longest_head;     // the most elements that a stored row has before its first whole word
  u32 column_rank;
  u32 padding;
  // `dst` is the stored row << 16, plus the place within it; `src` is that row's offset.
  Step column_steps[TILE_RANK];
  Step steps[RANK];
} TileParameters;

#define STAGGERED_LOADED_ROWS 512  // the most in a tile
#define STAGGERED_STORED_ROWS 256

// A fraction is 2^31 over the number before it, rounded up.
typedef struct {
  Launch launch;  // its items are matrices
  u32 src_rows;   // of a matrix
  u32 dst_rows;
  u32 carry_distance;  // to the stored row that begins where this one ends; else `dst_rows`
  u32 carried_rows;    // the source's last rows, which then also count as those before its first
  u32 dst_length;      // of a row, in elements
  u32 cell;            // in elements
  u32 cell_fraction;
  u32 loaded_rows;  // of a tile, with its halo
  u32 stored_rows;
  u32 columns;          // the threads along a loaded row
  u32 column_fraction;  // counts a spare thread too
  u32 vectors;          // of a stored row
  u32 vector_fraction;
  u32 halo;       // in elements
  u32 skew_mask;  // the bits of its address by which a stored row is moved back
  u32 pitch;      // between stored rows in local memory
  u32 padding;
  u32 panel_tiles;
  u32 dst_tiles;
  u32 panels;
  u32 dst_rank;
  u32 src_rank;
  Step cell_step;             // only divides, by `cell`
  Step tile_steps[3];         // likewise, by `panel_tiles`, `dst_tiles` and `panels`
  Step dst_steps[TILE_RANK];  // along a row
  Step src_steps[TILE_RANK];
  Step steps[RANK];
} StaggeredParameters;

#define MOST_PLANES 128

typedef struct {
  Launch launch;  // its items are images
  u32 channels;
  u32 pixels;  // of an image
  u32 tile_pixels;
  u32 tiles;
  u32 halo;       // in pixels
  u32 skew_mask;  // the bits of its address by which a stored run is moved back
  u32 chunks;     // of a plane, in a tile
  u32 chunk_fraction;
  u32 padding_fraction;  // 2^32 over the bytes between paddings, rounded up; or 0
  u32 lanes_pitch;       // in local memory, of the pixels that a chunk's lanes take at once
  u32 channel_rank;
  u32 padding;
  Step tile_step;                 // only divides, by `tiles`
  Step channel_steps[TILE_RANK];  // `dst` is the plane's offset, on whichever side
  Step steps[RANK];
} PlanesParameters;

// The ways in which a number is written. The last four are floating-point.
#define BOOLEAN_KIND 0
#define SIGNED_KIND 1
#define UNSIGNED_KIND 2
#define IEEE_KIND 3           // has infinities
#define FINITE_KIND 4         // has none; all ones is NaN
#define UNSIGNED_ZERO_KIND 5  // has none; NaN is where -0 would be
#define POWER_KIND 6          // only an exponent

typedef struct {
  u32 kind;
  u32 bytes;  // of a part
  u32 parts;  // 2 if complex
  u32 swapped;
  u32 fraction_bits;
  u32 bias;
} Format;

typedef struct {
  Format to;
  Format from;
  u32 saturate;
  u32 working_bytes;  // of the type in which scale and bias are applied, or 0 without them
} Rule;

// Finds an item's index along the axis on which coefficients vary.
typedef struct {
  Step steps[2];  // these only divide: by the items of the faster axes, and by `extent`
  u32 extent;     // in items
  u32 side;       // the elements of an item along that axis
} Varying;

// A scale and then a bias fill one word as float32, and two as float64. More go in a table.
#define COEFFICIENT_WORDS_AT_HAND 32

// A block or tile has two axes: inner, then outer.
typedef struct {
  Launch launch;
  i64 dst_strides[2];
  i64 src_strides[2];
  u32 extents[2];  // of a whole matrix
  u32 tiles[2];
  Varying varying;
  u64 coefficients[COEFFICIENT_WORDS_AT_HAND];
  Step steps[RANK];  // in a transpose, the first two go along the tile's axes
} ConvertParameters;
