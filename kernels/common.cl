// Types and helpers of all kernels. Devices are little-endian.
#if ELEMENT == 1
typedef u8 Element;
#elif ELEMENT == 2
typedef u16 Element;
#elif ELEMENT == 4
typedef u32 Element;
#elif ELEMENT == 8
typedef u64 Element;
#else
typedef uint4 Element;
#endif

// Walks wrap round, so they add unsigned numbers.
#if WIDE
typedef i64 Offset;
typedef u64 UnsignedOffset;
#else
typedef int Offset;
typedef u32 UnsignedOffset;
#endif

// A unit is a word of small elements, or one large element. A vector is 16 bytes.
#if ELEMENT < 4
typedef u32 Unit;
#define UNIT 4
#else
typedef Element Unit;
#define UNIT ELEMENT
#endif
#define UNIT_ELEMENTS (UNIT / ELEMENT)
#define VECTOR_UNITS (16 / UNIT)
#define VECTOR_ELEMENTS (16 / ELEMENT)
#define ELEMENT_SHIFT ((ELEMENT > 1) + (ELEMENT > 2) + (ELEMENT > 4) + (ELEMENT > 8))

#define LOAD(type, address) (*(const GLOBAL type*)(address))
#define STORE(type, address, value) (*(GLOBAL type*)(address) = (value))
#define IN_LOCAL(type, address) (*(LOCAL type*)(address))
#define LOW_BITS(address, alignment) ((u32)(size_t)(address) & ((alignment)-1))

#define COPY_KERNEL(Parameters) \
  KERNEL usmem_copy(GLOBAL u8* RESTRICT dst, const GLOBAL u8* RESTRICT src, \
                    const Parameters p GRID_PARAMETER)

typedef struct {
  Offset dst;
  Offset src;
} Place;

// Exact below 2^31.
FUNCTION u32 divide(u32 index, Step step) {
  return (HIGH_PRODUCT(index, step.multiplier) + index) >> step.shift;
}

// Exact for the sizes within a tile.
FUNCTION u32 times_fraction(u32 index, u32 fraction) { return HIGH_PRODUCT(index * 2, fraction); }

// `bound` is a constant, and at least 2. Steps past `rank` add nothing.
FUNCTION Place walk(const Step* steps, const u32 bound, u32 rank, u32 index) {
  UnsignedOffset dst = index * (UnsignedOffset)steps[0].dst;
  UnsignedOffset src = index * (UnsignedOffset)steps[0].src;
  UNROLL for (u32 axis = 1; axis < bound; ++axis) {
    if (axis > 1 && axis >= rank) break;
    index = divide(index, steps[axis]);
    dst += index * (UnsignedOffset)steps[axis].dst;
    src += index * (UnsignedOffset)steps[axis].src;
  }
  const Place place = {(Offset)dst, (Offset)src};
  return place;
}

FUNCTION Element element_of(Unit unit, u32 index) {
#if ELEMENT < 4
  return (Element)(unit >> (index * ELEMENT * 8));
#else
  return unit;
#endif
}

// Index 0 begins a new unit.
FUNCTION Unit with_element(Unit unit, u32 index, Element element) {
#if ELEMENT == 1
  return (index == 0 ? 0 : unit) | ((u32)element << (index * 8));
#elif ELEMENT == 2
  // Not by shifts: they can compile to a funnel shift, which Oclgrind cannot run.
  return index == 0 ? element : JOIN_HALVES(unit, element);
#else
  return element;
#endif
}

FUNCTION void split_vector(uint4 vector, Unit* units) {
#if UNIT == 4
  units[0] = vector.x;
  units[1] = vector.y;
  units[2] = vector.z;
  units[3] = vector.w;
#elif UNIT == 8
  units[0] = ((u64)vector.y << 32) | vector.x;
  units[1] = ((u64)vector.w << 32) | vector.z;
#else
  units[0] = vector;
#endif
}

FUNCTION uint4 join_vector(const Unit* units) {
#if UNIT == 4
  const uint4 vector = {units[0], units[1], units[2], units[3]};
#elif UNIT == 8
  const uint4 vector = {(u32)units[0], (u32)(units[0] >> 32), (u32)units[1], (u32)(units[1] >> 32)};
#else
  const uint4 vector = units[0];
#endif
  return vector;
}

FUNCTION Unit zero_unit(void) {
#if UNIT == 16
  const Unit zero = {0, 0, 0, 0};
#else
  const Unit zero = 0;
#endif
  return zero;
}

// A vector or unit holds a row's elements from `first` on, which is negative before the row begins.
FUNCTION bool in_row(int first, u32 index, u32 length) { return (u32)first + index < length; }

FUNCTION void store_unit(GLOBAL u8* target, Unit unit, int first, u32 length) {
  if (first >= 0 && in_row(first, UNIT_ELEMENTS - 1, length)) {
    STORE(Unit, target, unit);
    return;
  }
  UNROLL for (u32 index = 0; index < UNIT_ELEMENTS; ++index) {
    if (in_row(first, index, length)) {
      STORE(Element, target + index * ELEMENT, element_of(unit, index));
    }
  }
}

FUNCTION void store_vector(GLOBAL u8* target, const Unit* units, int first, u32 length) {
  if (first >= 0 && in_row(first, VECTOR_ELEMENTS - 1, length)) {
    STORE(uint4, target, join_vector(units));
    return;
  }
  UNROLL for (u32 unit = 0; unit < VECTOR_UNITS; ++unit) {
    store_unit(target + unit * UNIT, units[unit], first + (int)(unit * UNIT_ELEMENTS), length);
  }
}
