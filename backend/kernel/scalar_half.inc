/* The 16-bit floats in software, for the host. See scalar_types.inc. */

INLINE f32 f32_of_bf16(u16 a) { return f32_of_bits((u32)a << 16); }

INLINE u16 bf16_of_f32(f32 a) { return (u16)(nearest_bf16(a) >> 16); }

INLINE f32 f32_of_f16(u16 a) {
  u32 sign = (u32)(a & 0x8000) << 16, rest = a & 0x7fffU;
  u32 subnormal = bits_of_f32((f32)(i32)rest * 0x1p-24F);
  u32 normal = (rest << 13) + (rest >= 0x7c00 ? 224U << 23 : 112U << 23);
  return f32_of_bits(sign | (rest < 0x400 ? subnormal : normal));
}

INLINE u16 f16_of_f32(f32 a) {
  u32 sign = bits_of_f32(a) >> 16 & 0x8000, rest = bits_of_f32(a) & 0x7fffffff;
  /* Beside 0.5, a float's last bit is worth the smallest float16, so the addition does the rounding. */
  u32 subnormal = bits_of_f32(f32_of_bits(rest) + 0.5F) - bits_of_f32(0.5F);
  u32 normal = (rest - (112U << 23) + 0xfff + (rest >> 13 & 1)) >> 13;
  u32 beyond = rest > 0x7f800000 ? 0x7e00 | (rest >> 13 & 0x3ff) : 0x7c00;
  return (u16)(sign | (rest < 113U << 23 ? subnormal : rest < 143U << 23 ? normal : beyond));
}
