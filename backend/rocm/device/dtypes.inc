/* kernel_utils on the device: the dtype map's conversions.
 * get_T(w, i) is element i of packed words, in the type that it is computed in.
 * word_T(v, i) is word i of an array of such values, once they are rounded and packed. */

INLINE f64 f64_of_bits(u64 bits) {
  union {
    f64 value;
    u64 bits;
  } pun;
  pun.bits = bits;
  return pun.value;
}

INLINE u64 bits_of_f64(f64 value) {
  union {
    f64 value;
    u64 bits;
  } pun;
  pun.value = value;
  return pun.bits;
}

#ifndef HAS_PAIR_CONVERSIONS
INLINE u32 pair_f16(f32 low, f32 high) { return f16_of_f32(low) | (u32)f16_of_f32(high) << 16; }

INLINE u32 pair_bf16(f32 low, f32 high) {
  return nearest_bf16(low) >> 16 | (nearest_bf16(high) & 0xffff0000U);
}
#endif

#define narrow_f16(a) f32_of_f16(f16_of_f32(a))
#define narrow_bf16(a) f32_of_bits(pair_bf16(0, a))

#define get_u8(w, i) ((u8)((w)[(i) / 4] >> (i) % 4 * 8))
#define get_u16(w, i) ((u16)((w)[(i) / 2] >> (i) % 2 * 16))
#define get_u32(w, i) ((w)[i])
#define get_u64(w, i) ((w)[2 * (i)] | (u64)(w)[2 * (i) + 1] << 32)
#define get_b8(w, i) get_u8(w, i)
#define get_i8(w, i) ((i8)get_u8(w, i))
#define get_i16(w, i) ((i16)get_u16(w, i))
#define get_i32(w, i) ((i32)get_u32(w, i))
#define get_i64(w, i) ((i64)get_u64(w, i))
#define get_f16(w, i) f32_of_f16(get_u16(w, i))
#define get_bf16(w, i) f32_of_bits((i) % 2 ? (w)[(i) / 2] & 0xffff0000U : (w)[(i) / 2] << 16)
#define get_f32(w, i) f32_of_bits(get_u32(w, i))
#define get_f64(w, i) f64_of_bits(get_u64(w, i))
#define get_c64(w, i) make_c64(get_f32(w, 2 * (i)), get_f32(w, 2 * (i) + 1))
#define get_c128(w, i) make_c128(get_f64(w, 2 * (i)), get_f64(w, 2 * (i) + 1))

#define byte_of(v, i, n) ((u32)(u8)(v)[4 * (i) + (n)] << 8 * (n))
#define word_u8(v, i) (byte_of(v, i, 0) | byte_of(v, i, 1) | byte_of(v, i, 2) | byte_of(v, i, 3))
#define word_u16(v, i) ((u16)(v)[2 * (i)] | (u32)(u16)(v)[2 * (i) + 1] << 16)
#define word_u32(v, i) ((u32)(v)[i])
#define word_u64(v, i) ((u32)((u64)(v)[(i) / 2] >> (i) % 2 * 32))
#define word_b8 word_u8
#define word_i8 word_u8
#define word_i16 word_u16
#define word_i32 word_u32
#define word_i64 word_u64
#define word_f16(v, i) pair_f16((v)[2 * (i)], (v)[2 * (i) + 1])
#define word_bf16(v, i) pair_bf16((v)[2 * (i)], (v)[2 * (i) + 1])
#define word_f32(v, i) bits_of_f32((v)[i])
#define word_f64(v, i) ((u32)(bits_of_f64((v)[(i) / 2]) >> (i) % 2 * 32))
#define word_c64(v, i) bits_of_f32((i) % 2 ? (v)[(i) / 2].im : (v)[(i) / 2].re)
#define word_c128(v, i) ((u32)(bits_of_f64((i) / 2 % 2 ? (v)[(i) / 4].im : (v)[(i) / 4].re) >> (i) % 2 * 32))
