// What the converting kernels share: elements in registers, and the way to their coefficients.
//
// Memory is read SRC_ACCESS bytes at a time and written DST_ACCESS at a time, whatever the size of
// an element. In between, the bytes lie in cells: a register for each word, or smaller access.
#ifdef CONVERTS

#define SRC_CELL (SRC_ACCESS < 4 ? SRC_ACCESS : 4)
#define DST_CELL (DST_ACCESS < 4 ? DST_ACCESS : 4)

#define ACCESS_TYPE_1 u8
#define ACCESS_TYPE_2 u16
#define ACCESS_TYPE_4 u32
#define ACCESS_TYPE_8 uint2
#define ACCESS_TYPE_16 uint4
#define PASTE(a, b) a##b
#define ACCESS_TYPE(bytes) PASTE(ACCESS_TYPE_, bytes)
typedef ACCESS_TYPE(SRC_ACCESS) Loaded;
typedef ACCESS_TYPE(DST_ACCESS) Stored;

FUNCTION void load_cells(u32* cells, const GLOBAL u8* from) {
  const Loaded loaded = LOAD(Loaded, from);
#if SRC_ACCESS <= 4
  cells[0] = loaded;
#else
  cells[0] = loaded.x;
  cells[1] = loaded.y;
#endif
#if SRC_ACCESS == 16
  cells[2] = loaded.z;
  cells[3] = loaded.w;
#endif
}

FUNCTION Stored joined_cells(const u32* cells) {
#if DST_ACCESS <= 4
  const Stored stored = (Stored)cells[0];
#elif DST_ACCESS == 8
  const Stored stored = {cells[0], cells[1]};
#else
  const Stored stored = {cells[0], cells[1], cells[2], cells[3]};
#endif
  return stored;
}

FUNCTION Bits source_element(const u32* cells, u32 index) {
  Bits bits = {{0, 0}};
  const u32 step = SRC_PART < SRC_CELL ? SRC_PART : SRC_CELL;
  UNROLL for (u32 byte = 0; byte < SRC_ELEMENT; byte += step) {
    const u32 at = index * SRC_ELEMENT + byte;
    const u32 some = cells[at / SRC_CELL] >> (at % SRC_CELL * 8) & (u32)low_bytes(step);
    bits.parts[byte / SRC_PART] |= (u64)some << (byte % SRC_PART * 8);
  }
  return bits;
}

// The elements of a cell must come in order.
FUNCTION void put_element(u32* cells, u32 index, Bits bits) {
  const u32 step = DST_PART < DST_CELL ? DST_PART : DST_CELL;
  UNROLL for (u32 byte = 0; byte < ELEMENT; byte += step) {
    const u32 at = index * ELEMENT + byte;
    const u32 some = (u32)(bits.parts[byte / DST_PART] >> (byte % DST_PART * 8));
#if ELEMENT < DST_CELL
    const u32 within = at % DST_CELL / ELEMENT;
    cells[at / DST_CELL] = with_element(within == 0 ? 0 : cells[at / DST_CELL], within, some);
#else
    cells[at / DST_CELL] = some;
#endif
  }
}

FUNCTION Element element_of_bits(Bits bits) {
#if ELEMENT == 16
  const Element element = {(u32)bits.parts[0], (u32)(bits.parts[0] >> 32), (u32)bits.parts[1],
                           (u32)(bits.parts[1] >> 32)};
  return element;
#elif ELEMENT > DST_PART
  return bits.parts[0] | bits.parts[1] << 32;
#else
  return (Element)bits.parts[0];
#endif
}

FUNCTION Bits convert_element(Bits from, Coefficient by) {
  const Rule rule = RULE;
  return converted(rule, from, by);
}

#if TABLE
#define CONVERT_KERNEL \
  KERNEL usmem_copy_with_table(GLOBAL u8* RESTRICT dst, const GLOBAL u8* RESTRICT src, \
                               const ConvertParameters p, \
                               const GLOBAL u64* RESTRICT table GRID_PARAMETER)
#define COEFFICIENT_WORDS table
#else
#define CONVERT_KERNEL COPY_KERNEL(ConvertParameters)
#define COEFFICIENT_WORDS p.coefficients
#endif

#if WORKING_BYTES == 0
#define COEFFICIENT_IN(words, index) {0, 0}
#elif WORKING_BYTES == 4
#define COEFFICIENT_IN(words, index) {(u32)words[index], words[index] >> 32}
#else
#define COEFFICIENT_IN(words, index) {words[2 * (index)], words[2 * (index) + 1]}
#endif
#define COEFFICIENT(index) COEFFICIENT_IN(COEFFICIENT_WORDS, index)

// The first coefficient of a block or tile.
FUNCTION u32 first_coefficient(const Varying* varying, u32 item) {
#if defined(VARIES_NOWHERE)
  return 0;
#else
  const u32 outer = divide(item, varying->steps[0]);
  return (outer - divide(outer, varying->steps[1]) * varying->extent) * varying->side;
#endif
}

// How far from there lies that of the element at these indices of the block's or tile's two axes.
FUNCTION u32 coefficient_within(u32 inner, u32 outer) {
#if defined(VARIES_INNER)
  return inner;
#elif defined(VARIES_OUTER)
  return outer;
#else
  return 0;
#endif
}
#endif
