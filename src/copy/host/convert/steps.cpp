#include "copy/host/convert/steps.hpp"

#include <algorithm>

#include "copy/host/convert/step_loops.hpp"

namespace usm::hostcopy {
namespace {

using namespace rules;

bool is_integer(Scalar scalar) { return scalar >= Scalar::int8 && scalar <= Scalar::uint64; }
bool is_narrow_float(Scalar scalar) { return scalar == Scalar::float16 || is_minifloat(scalar); }
int64_t size_of(Scalar scalar) { return DType{scalar}.itemsize(); }

Scalar real_part_of(Scalar scalar) {
  if (scalar == Scalar::complex64) return Scalar::float32;
  return scalar == Scalar::complex128 ? Scalar::float64 : scalar;
}

// These call `action` with a value of the type.
template <class Action>
void with_bits(int64_t size, Action action) {
  if (size == 1) return action(uint8_t{});
  if (size == 2) return action(uint16_t{});
  size == 4 ? action(uint32_t{}) : action(uint64_t{});
}

template <class Action>
void with_integer(Scalar scalar, Action action) {
  with_bits(size_of(scalar), [&]<class Bits>(Bits bits) {
    scalar >= Scalar::uint8 ? action(bits) : action(std::make_signed_t<Bits>{});
  });
}

template <class Action>
void with_float(Scalar scalar, Action action) {
  scalar == Scalar::float32 ? action(float{}) : action(double{});
}

class StepChooser {
 public:
  StepChooser(const Conversion& conversion, InstructionSet instructions, Steps& steps)
      : conversion_(conversion),
        instructions_(instructions),
        steps_(steps),
        to_(real_part_of(conversion.to.scalar)),
        now_(real_part_of(conversion.from.scalar)) {}

  void choose(bool scales_each) {
    const bool from_complex = now_ != conversion_.from.scalar;
    if (from_complex && to_ == Scalar::boolean) return complex_to_boolean();
    if (conversion_.from.swapped) swap_bytes();
    if (now_ == Scalar::boolean)
      add<NotZero<uint8_t>>(to_ == now_ && !scales() ? to_ : Scalar::uint8);
    if (scales()) scale(scales_each);
    if (to_ == Scalar::boolean) {
      to_boolean();
    } else if (is_integer(to_)) {
      is_integer(now_) ? between_integers() : truncate();
    } else if (now_ != to_ || conversion_.saturate) {
      to_floating();
    }
    if (conversion_.to.swapped) swap_bytes();
    if (from_complex) {
      steps_.values_per_element = 2;
    } else if (to_ != conversion_.to.scalar) {
      with_float(to_, [&]<class Float>(Float) { add<MakeComplex<BitsOf<Float>>>(to_); });
    }
    if (steps_.list.empty()) {
      with_bits(size_of(to_), [&]<class Bits>(Bits) { add<Cast<Bits, Bits>>(to_); });
    }
  }

 private:
  bool scales() const { return conversion_.coefficients != nullptr; }

  template <class Rule>
  void add(Scalar result) {
    constexpr int64_t widest = std::max(sizeof(typename Rule::To), sizeof(typename Rule::From));
    steps_.list.push_back(step_of<Rule>(instructions_));
    steps_.widest_value = std::max(steps_.widest_value, widest);
    now_ = result;
  }

  void swap_bytes() {
    with_bits(size_of(now_), [&]<class Bits>(Bits) {
      if constexpr (sizeof(Bits) > 1) add<SwapBytes<Bits>>(now_);
    });
  }

  // Exact: float32 holds every narrower float.
  void decode() {
    if (!is_narrow_float(now_)) return;
    steps_.parameters.from_format = &minifloat_format(now_);
    if (now_ == Scalar::float16) return add<DecodeNarrow<uint16_t>>(Scalar::float32);
    if (now_ == Scalar::bfloat16) return add<DecodeBfloat16>(Scalar::float32);
    if (now_ == Scalar::float8_e8m0fnu) return add<DecodeBareExponent>(Scalar::float32);
    add<DecodeNarrow<uint8_t>>(Scalar::float32);
  }

  void encode(bool is_number) {
    steps_.parameters.to_format = &minifloat_format(to_);
    if (to_ == Scalar::float16) return add<EncodeNarrow<uint16_t>>(to_);
    if (to_ == Scalar::bfloat16)
      return is_number ? add<RoundToBfloat16>(to_) : add<EncodeBfloat16>(to_);
    if (to_ == Scalar::float8_e8m0fnu) return add<EncodeBareExponent>(to_);
    add<EncodeNarrow<uint8_t>>(to_);
  }

  // To float32 or float64, with at most one rounding.
  void cast_to(Scalar floating) {
    decode();
    if (now_ == floating) return;
    if (now_ == Scalar::float32) return add<Cast<double, float>>(floating);
    if (now_ == Scalar::float64) return add<Cast<float, double>>(floating);
    with_float(floating, [&]<class Float>(Float) {
      with_integer(now_, [&]<class Integer>(Integer) { add<Cast<Float, Integer>>(floating); });
    });
  }

  void scale(bool each) {
    cast_to(conversion_.working_type());
    with_float(now_, [&]<class Float>(Float) {
      each ? add<ScaleEach<Float>>(now_) : add<Scale<Float>>(now_);
      if (is_integer(to_)) add<RoundToWhole<Float>>(now_);
    });
  }

  void to_boolean() {
    if (now_ == to_) return;
    decode();
    const auto compare = [&]<class Value>(Value) { add<NotZero<Value>>(to_); };
    is_integer(now_) ? with_bits(size_of(now_), compare) : with_float(now_, compare);
  }

  void complex_to_boolean() {
    with_float(now_, [&]<class Float>(Float) {
      conversion_.from.swapped ? add<ComplexNotZero<BitsOf<Float>, true>>(to_)
                               : add<ComplexNotZero<BitsOf<Float>, false>>(to_);
    });
  }

  void between_integers() {
    with_integer(now_, [&]<class From>(From) {
      with_integer(to_, [&]<class To>(To) {
        using Source = std::numeric_limits<From>;
        using Target = std::numeric_limits<To>;
        constexpr int64_t low = std::max<int64_t>(Source::min(), Target::min());
        constexpr uint64_t high = std::min<uint64_t>(Source::max(), Target::max());
        if (conversion_.saturate && (low != Source::min() || high != Source::max())) {
          steps_.parameters.lowest_integer = low;
          steps_.parameters.highest_integer = high;
          add<ClampInteger<From>>(now_);
        }
        if constexpr (sizeof(To) > sizeof(From)) add<Cast<BitsOf<To>, From>>(to_);
        if constexpr (sizeof(To) < sizeof(From)) add<Cast<BitsOf<To>, BitsOf<From>>>(to_);
      });
    });
  }

  void truncate() {
    decode();
    with_float(now_, [&]<class Float>(Float) {
      with_integer(to_, [&]<class Integer>(Integer) {
        Truncate<Integer, Float>::set_bounds(steps_.parameters);
        if constexpr (sizeof(Integer) == 8) {
          if (instructions_ == InstructionSet::avx2)
            return add<Truncate<Integer, Float, true>>(to_);
        }
        add<Truncate<Integer, Float>>(to_);
      });
    });
  }

  // Goes towards a narrow float by steps that leave its rounding the only one that counts.
  void avoid_rounding_twice(Scalar encoded_from) {
    // Integers that float32 would round are beyond the range of the other narrow floats.
    if (to_ == Scalar::bfloat16 || to_ == Scalar::float8_e8m0fnu) {
      if (now_ == Scalar::int32) add<OddFromInteger<int32_t>>(Scalar::float32);
      if (now_ == Scalar::uint32) add<OddFromInteger<uint32_t>>(Scalar::float32);
      if (now_ == Scalar::int64) add<OddFromInteger<int64_t>>(Scalar::float64);
      if (now_ == Scalar::uint64) add<OddFromInteger<uint64_t>>(Scalar::float64);
    }
    if (now_ == Scalar::float64 && encoded_from == Scalar::float32)
      add<OddFromFloat64>(encoded_from);
  }

  void to_floating() {
    if (to_ == Scalar::bfloat16 && now_ == Scalar::int8) return add<ByteToBfloat16<int8_t>>(to_);
    if (to_ == Scalar::bfloat16 && now_ == Scalar::uint8) return add<ByteToBfloat16<uint8_t>>(to_);
    const bool from_integer = is_integer(now_);
    const bool wide = to_ == Scalar::float64 || to_ == Scalar::float8_e8m0fnu;
    const Scalar last = wide ? Scalar::float64 : Scalar::float32;
    if (is_narrow_float(to_)) avoid_rounding_twice(last);
    cast_to(last);
    if (conversion_.saturate) {
      steps_.parameters.highest_float = largest_finite(to_);
      steps_.parameters.lowest_float = -steps_.parameters.highest_float;
      with_float(now_, [&]<class Float>(Float) { add<ClampFloat<Float>>(now_); });
    }
    if (is_narrow_float(to_)) encode(from_integer);
  }

  const Conversion& conversion_;
  InstructionSet instructions_;
  Steps& steps_;
  Scalar to_;
  Scalar now_;  // what the steps so far give
};

template <class First, class Second>
void fuse(Steps& steps, InstructionSet instructions) {
  auto& list = steps.list;
  for (size_t index = 0; index + 1 < list.size(); ++index) {
    if (list[index] != step_of<First>(instructions)) continue;
    if (list[index + 1] != step_of<Second>(instructions)) continue;
    list[index] = step_of<Fused<First, Second>>(instructions);
    list.erase(index + 1);
  }
}

template <class First>
void fuse_with_encoding(Steps& steps, InstructionSet instructions) {
  fuse<First, EncodeNarrow<uint16_t>>(steps, instructions);
  fuse<First, EncodeBfloat16>(steps, instructions);
}

template <class Second>
void fuse_with_decoding(Steps& steps, InstructionSet instructions) {
  fuse<DecodeNarrow<uint16_t>, Second>(steps, instructions);
  fuse<DecodeBfloat16, Second>(steps, instructions);
}

// Only for speed, and only where steps would be slower than memory on common work: images, and
// 16-bit floats.
void fuse_common_steps(Steps& steps, InstructionSet instructions) {
  using Widen = Cast<float, uint8_t>;
  fuse<Widen, Scale<float>>(steps, instructions);
  fuse<Widen, ScaleEach<float>>(steps, instructions);
  fuse_with_encoding<Fused<Widen, Scale<float>>>(steps, instructions);
  fuse_with_encoding<Fused<Widen, ScaleEach<float>>>(steps, instructions);
  fuse_with_encoding<OddFromFloat64>(steps, instructions);
  fuse<Widen, EncodeNarrow<uint16_t>>(steps, instructions);
  fuse<Cast<float, int16_t>, EncodeNarrow<uint16_t>>(steps, instructions);
  fuse<Cast<float, int16_t>, RoundToBfloat16>(steps, instructions);
  fuse<OddFromInteger<int32_t>, RoundToBfloat16>(steps, instructions);
  fuse<OddFromFloat64, RoundToBfloat16>(steps, instructions);
  fuse<DecodeNarrow<uint16_t>, EncodeBfloat16>(steps, instructions);
  fuse<DecodeBfloat16, EncodeNarrow<uint16_t>>(steps, instructions);
  fuse_with_decoding<Truncate<uint8_t, float>>(steps, instructions);
  fuse_with_decoding<Truncate<int16_t, float>>(steps, instructions);
  fuse_with_decoding<Truncate<int32_t, float>>(steps, instructions);
  fuse_with_decoding<Cast<double, float>>(steps, instructions);
}

}  // namespace

Steps steps_for(const Conversion& conversion, bool scales_each, InstructionSet instructions) {
  Steps steps;
  StepChooser(conversion, instructions, steps).choose(scales_each);
  if (steps.list.size() > 1) fuse_common_steps(steps, instructions);
  return steps;
}

}  // namespace usm::hostcopy
