// The rules of conversion, for one number. They know nothing of addresses.
//
// Formats are constants in a copy's kernel, so all but one path through here is compiled away.
// Unless there is a scale, or float32 meets float64, no result depends on whether the device's
// arithmetic keeps subnormals.
#ifdef CONVERTS

// A number in one of the four forms that a device computes with.
typedef struct {
  u32 kind;   // SIGNED_KIND, UNSIGNED_KIND or IEEE_KIND
  u32 bytes;  // that the value is known to fit; `bits` is extended
  u64 bits;
} Number;

#define FLOAT_SIGN 0x80000000u
#define FLOAT_INFINITY 0x7f800000u
#define FLOAT_NAN 0x7fc00000u

FUNCTION u64 low_bytes(u32 bytes) { return ~(u64)0 >> (64 - 8 * bytes); }
FUNCTION bool is_floating(u32 kind) { return kind >= IEEE_KIND; }
FUNCTION u64 sign_bit(Format format) { return (u64)1 << (8 * format.bytes - 1); }
FUNCTION float power_of_two(int exponent) { return FLOAT_OF((u32)(exponent + 127) << 23); }

FUNCTION u64 largest_finite(Format format) {
  const u64 all = sign_bit(format) - 1;
  if (format.kind == IEEE_KIND) return all - ((u64)1 << format.fraction_bits);
  return format.kind == FINITE_KIND ? all - 1 : all;
}

FUNCTION bool is_float16(Format format) { return format.fraction_bits == 10; }
FUNCTION bool is_bfloat16(Format format) { return format.fraction_bits == 7; }
FUNCTION bool is_e4m3fn(Format format) { return format.kind == FINITE_KIND; }
FUNCTION bool is_e5m2(Format format) {
  return format.kind == IEEE_KIND && format.fraction_bits == 2;
}

FUNCTION u64 in_order(Format format, u64 bits) {
  if (!format.swapped) return bits;
  if (format.bytes < 8) return REVERSE_BYTES((u32)bits) >> (32 - 8 * format.bytes);
  return (u64)REVERSE_BYTES((u32)bits) << 32 | REVERSE_BYTES((u32)(bits >> 32));
}

// The float32 that equals a smaller floating-point number.
FUNCTION u32 widened(Format from, u32 bits) {
  if (is_bfloat16(from)) return bits << 16;
  if (from.kind == POWER_KIND) return bits == 0xff ? FLOAT_NAN : max(bits << 23, 1u << 22);
  if (is_float16(from)) return BITS_OF(from_float16(bits));
  if (is_e5m2(from)) return BITS_OF(from_float16(bits << 8));
#ifdef HAS_FLOAT8_INSTRUCTIONS
  if (is_e4m3fn(from)) return BITS_OF(from_float16(e4m3fn_to_float16(bits)));
#endif
  const u32 sign = bits & (u32)sign_bit(from);
  const u32 magnitude = bits ^ sign;
  const u32 largest = (u32)largest_finite(from);
  u32 wide = (magnitude << (23 - from.fraction_bits)) + ((127 - from.bias) << 23);
  if (magnitude >> from.fraction_bits == 0) {
    // It was given a leading one that it does not have.
    wide = BITS_OF(FLOAT_OF(wide + (1u << 23)) - power_of_two(1 - (int)from.bias));
  }
  if (magnitude > largest) wide = FLOAT_NAN;
  if (from.kind == IEEE_KIND && magnitude == largest + 1) wide = FLOAT_INFINITY;
  if (from.kind == UNSIGNED_ZERO_KIND && bits == sign_bit(from)) wide = FLOAT_NAN;
  return wide | sign << (32 - 8 * from.bytes);
}

// A format of nothing but an exponent. A tie goes up.
FUNCTION u32 nearest_power(u32 bits, bool saturate) {
  if (bits == 0 || bits > FLOAT_INFINITY) return 0xff;
  return bits < 3u << 21 ? 0 : min((bits + (1u << 22)) >> 23, saturate ? 0xfeu : 0xffu);
}

// The number of a smaller floating-point format that is nearest to a float32.
FUNCTION u32 narrowed(Format to, u32 bits, bool saturate) {
  if (to.kind == POWER_KIND) return nearest_power(bits, saturate);
  const u32 largest = (u32)largest_finite(to);
  const u32 dropped = 23 - to.fraction_bits;
  const u32 rebias = (127 - to.bias) << 23;
  const u32 limit = (largest << dropped) + rebias;
  u32 magnitude = bits & ~FLOAT_SIGN;
  const bool is_nan = magnitude > FLOAT_INFINITY;
#ifdef HAS_FLOAT8_INSTRUCTIONS
  // These always saturate. Without that, the code after the largest is that of overflow.
  const u32 first_beyond = limit + (1u << (dropped - 1)) + (largest % 2 == 0);
  const u32 beyond = !saturate && magnitude >= first_beyond && !is_nan;
  if (is_e4m3fn(to)) return to_e4m3fn(FLOAT_OF(bits)) + beyond;
  if (is_e5m2(to)) return to_e5m2(FLOAT_OF(bits)) + beyond;
#endif
  if (saturate && !is_nan) magnitude = min(magnitude, limit);
  const u32 sign = bits & FLOAT_SIGN;
  if (is_float16(to)) return to_float16(FLOAT_OF(sign | magnitude));
#ifdef HAS_BFLOAT16_INSTRUCTIONS
  if (is_bfloat16(to)) return to_bfloat16(FLOAT_OF(sign | magnitude));
#endif
  const u32 is_odd = magnitude >> dropped & 1;
  u32 code = (magnitude - rebias + (1u << (dropped - 1)) - 1 + is_odd) >> dropped;
  if (rebias != 0 && magnitude < rebias + (1u << 23)) {
    // The last place of this sum is the format's least step, so the addition does the rounding.
    const float offset = power_of_two((int)dropped + 1 - (int)to.bias);
    code = BITS_OF(FLOAT_OF(magnitude) + offset) - BITS_OF(offset);
  }
  code = min(code, largest + 1);
  if (to.kind == UNSIGNED_ZERO_KIND && code == 0) return 0;
  if (is_nan && to.kind == IEEE_KIND) code = (u32)sign_bit(to) - 1;
  if (is_nan && to.kind != IEEE_KIND) code = largest + 1;
  return code | sign >> (32 - 8 * to.bytes);
}

FUNCTION Number decoded(Format from, u64 bits) {
  Number number = {from.kind, from.bytes, bits};
  if (from.kind == BOOLEAN_KIND) {
    number.kind = UNSIGNED_KIND;
    number.bits = bits != 0;
  } else if (from.kind == SIGNED_KIND && from.bytes < 8) {
    number.bits = (u64)(i64)((int)((u32)bits << (32 - 8 * from.bytes)) >> (32 - 8 * from.bytes));
  } else if (is_floating(from.kind) && from.bytes < 4) {
    number.kind = IEEE_KIND;
    number.bytes = 4;
    number.bits = widened(from, (u32)bits);
  }
  return number;
}

// Clears the bits of `mask`, and sets the next one if any of them was set. A number that keeps two
// more digits than a format has then rounds to that format as the whole number would.
FUNCTION u64 rounded_to_odd(u64 bits, u64 mask) { return (bits | ((bits & mask) + mask)) & ~mask; }

// With `on_the_way`, the result is only a step towards a smaller format.
FUNCTION float as_float32(Number number, bool on_the_way) {
  if (number.kind == IEEE_KIND) {
#if HAS_FLOAT64
    if (number.bytes == 8 && !on_the_way) return (float)DOUBLE_OF(number.bits);
    if (number.bytes == 8) {
      // Thirteen digits are enough for float16, and few enough for float32's subnormals.
      const float near = (float)DOUBLE_OF(rounded_to_odd(number.bits, low_bytes(5)));
      const bool vanished = BITS_OF(near) << 1 == 0 && number.bits << 1 != 0;
      return FLOAT_OF(BITS_OF(near) | vanished);
    }
#endif
    return FLOAT_OF((u32)number.bits);
  }
  const bool is_signed = number.kind == SIGNED_KIND;
  if (number.bytes == 8) {
    u64 bits = number.bits;
    const u64 digits = is_signed ? bits ^ (u64)((i64)bits >> 63) : bits;
    if (on_the_way) bits = rounded_to_odd(bits, low_bytes(5) >> LEADING_ZEROS_64(digits | 1));
    return is_signed ? (float)(i64)bits : (float)bits;
  }
  u32 bits = (u32)number.bits;
  const u32 digits = is_signed ? bits ^ (u32)((int)bits >> 31) : bits;
  if (on_the_way && number.bytes == 4) {
    bits = (u32)rounded_to_odd(bits, 0xffu >> LEADING_ZEROS(digits | 1));
  }
  return is_signed ? (float)(int)bits : (float)bits;
}

#if HAS_FLOAT64
FUNCTION double as_float64(Number number) {
  const u64 bits = number.bits;
  if (number.kind == IEEE_KIND) return number.bytes == 8 ? DOUBLE_OF(bits) : FLOAT_OF((u32)bits);
  if (number.kind == SIGNED_KIND) return number.bytes == 8 ? (double)(i64)bits : (double)(int)bits;
  return number.bytes == 8 ? (double)bits : (double)(u32)bits;
}
#endif

// Each holds the bits of a number of the working type.
typedef struct {
  u64 scale;
  u64 bias;
} Coefficient;

FUNCTION Number scaled(Number number, u32 working_bytes, Coefficient by) {
  Number result = {IEEE_KIND, working_bytes, 0};
#if HAS_FLOAT64
  if (working_bytes == 8) {
    const double product = MULTIPLY_DOUBLES(as_float64(number), DOUBLE_OF(by.scale));
    result.bits = BITS_OF_DOUBLE(ADD_DOUBLES(product, DOUBLE_OF(by.bias)));
    return result;
  }
#endif
  const float product = MULTIPLY(as_float32(number, false), FLOAT_OF((u32)by.scale));
  result.bits = BITS_OF(ADD(product, FLOAT_OF((u32)by.bias)));
  return result;
}

FUNCTION u64 highest_integer(Format format) {
  return low_bytes(format.bytes) >> (format.kind == SIGNED_KIND);
}
FUNCTION i64 lowest_integer(Format format) {
  return format.kind == SIGNED_KIND ? (i64)~highest_integer(format) : 0;
}

// The cast is only taken where it is defined: `past` is one more than the highest integer.
#define CLAMPED_INTEGER(Real, value, to, past)                                               \
  (value != value                      ? 0                                                   \
   : value >= past                     ? highest_integer(to)                                 \
   : value <= (Real)lowest_integer(to) ? (u64)lowest_integer(to)                             \
   : to.kind == SIGNED_KIND            ? (to.bytes == 8 ? (u64)(i64)value : (u64)(int)value) \
                                       : (to.bytes == 8 ? (u64)value : (u64)(u32)value))

FUNCTION u64 integer_of_floating(Format to, Number number, bool nearest) {
  const float past = power_of_two(8 * (int)to.bytes - (to.kind == SIGNED_KIND));
#if HAS_FLOAT64
  if (number.bytes == 8) {
    const double value = nearest ? rint(DOUBLE_OF(number.bits)) : DOUBLE_OF(number.bits);
    return CLAMPED_INTEGER(double, value, to, past);
  }
#endif
  float value = FLOAT_OF((u32)number.bits);
#ifdef HAS_CLAMPING_INSTRUCTIONS
  if (to.bytes < 8) return clamped_integer(value, to.kind == SIGNED_KIND, to.bytes, nearest);
#endif
  if (nearest) value = rint(value);
  return CLAMPED_INTEGER(float, value, to, past);
}

FUNCTION u64 saturated_integer(Format to, Number number) {
  const u64 highest = highest_integer(to);
  const u64 highest_positive = min(highest, low_bytes(number.bytes) >> 1);
  if (number.bytes == 8) {
    if (number.kind == UNSIGNED_KIND) return min(number.bits, highest);
    return (u64)max(min((i64)number.bits, (i64)highest_positive), lowest_integer(to));
  }
  if (number.kind == UNSIGNED_KIND) return min((u32)number.bits, (u32)highest);
  const int lowest = (int)max(lowest_integer(to), -(i64)FLOAT_SIGN);
  return (u64)(i64)max(min((int)number.bits, (int)highest_positive), lowest);
}

FUNCTION u64 encoded(Format to, Number number, bool saturate, bool nearest) {
  if (to.kind == BOOLEAN_KIND) {
    return (number.bits & low_bytes(number.bytes) >> (number.kind == IEEE_KIND)) != 0;
  }
  if (!is_floating(to.kind)) {
    if (number.kind == IEEE_KIND) return integer_of_floating(to, number, nearest);
    return saturate ? saturated_integer(to, number) : number.bits;
  }
  if (to.bytes < 4) return narrowed(to, BITS_OF(as_float32(number, true)), saturate);
  u64 bits = BITS_OF(as_float32(number, false));
#if HAS_FLOAT64
  if (to.bytes == 8) bits = BITS_OF_DOUBLE(as_float64(number));
#endif
  return bits - (saturate && (bits & ~sign_bit(to)) == largest_finite(to) + 1);
}

// The bits of one element as memory has them. A real number has no second part.
typedef struct {
  u64 parts[2];
} Bits;

FUNCTION u64 converted_part(Rule rule, u64 bits, Coefficient by) {
  Number number = decoded(rule.from, in_order(rule.from, bits));
  if (rule.working_bytes != 0) number = scaled(number, rule.working_bytes, by);
  bits = encoded(rule.to, number, rule.saturate, rule.working_bytes != 0);
  return in_order(rule.to, bits & low_bytes(rule.to.bytes));
}

FUNCTION Bits converted(Rule rule, Bits from, Coefficient by) {
  Bits to = {{converted_part(rule, from.parts[0], by), 0}};
  if (rule.from.parts == 2) to.parts[1] = converted_part(rule, from.parts[1], by);
  if (rule.to.kind == BOOLEAN_KIND) to.parts[0] |= to.parts[1];
  return to;
}
#endif
