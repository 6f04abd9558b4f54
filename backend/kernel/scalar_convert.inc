/* Conversions that have the same form on every backend. See scalar_types.inc. */

INLINE u32 bits_of_f32(f32 a) {
  union {
    f32 value;
    u32 bits;
  } pun;
  pun.value = a;
  return pun.bits;
}

INLINE f32 f32_of_bits(u32 a) {
  union {
    f32 value;
    u32 bits;
  } pun;
  pun.bits = a;
  return pun.value;
}

/* The bfloat16 nearest to a, in the upper half of a word whose lower half is arbitrary. */
INLINE u32 nearest_bf16(f32 a) {
  u32 bits = bits_of_f32(a);
  return a != a ? bits | 0x400000U : bits + 0x7fffU + (bits >> 16 & 1);
}

/* Rounding to odd: an inexact result gets its last bit set, so that rounding it again to a narrower type
 * gives what one rounding would. */
INLINE f32 odd_from_f64(f64 a) {
  f32 nearest = (f32)a;
  if ((f64)nearest == a || a != a) return nearest;
  u32 away = a > 0 ? (f64)nearest > a : (f64)nearest < a;
  return f32_of_bits((bits_of_f32(nearest) - away) | 1);
}

INLINE f32 odd_from_u64(u64 a) {
  u64 low = a >> 53 ? a & 0x7ff : 0;
  return odd_from_f64((f64)((a - low) | (low ? 0x800 : 0)));
}

INLINE f32 odd_from_i64(i64 a) { return a < 0 ? -odd_from_u64(0 - (u64)a) : odd_from_u64((u64)a); }

/* WVI_OP_UNIT_SCALE. The limits leave room for a few more factors of either size. */
INLINE f32 op_unit_scale_f32(f32 a) {
  const u32 exponent = bits_of_f32(a) >> 23 & 0xff;
  return f32_of_bits((254 - (exponent < 27 ? 27 : exponent > 227 ? 227 : exponent)) << 23);
}

INLINE f64 op_unit_scale_f64(f64 a) {
  union {
    f64 value;
    u64 bits;
  } pun;
  pun.value = a;
  const u64 exponent = pun.bits >> 52 & 0x7ff;
  pun.bits = (2046 - (exponent < 123 ? 123 : exponent > 1923 ? 1923 : exponent)) << 52;
  return pun.value;
}
