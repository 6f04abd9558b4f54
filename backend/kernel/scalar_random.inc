/* The steps of random numbers. They use only arithmetic that IEEE 754 fixes, and no math library, so every
 * device gives the same bits. See scalar_types.inc. */

typedef struct {
  u32 x, y;
} word_pair;

INLINE word_pair threefry_round(word_pair p, int turn) {
  p.x += p.y;
  p.y = (p.y << turn | p.y >> (32 - turn)) ^ p.x;
  return p;
}

/* Four rounds, and then the n-th addition of the key. */
INLINE word_pair threefry_quarter(word_pair p, u32 n, u32 key_x, u32 key_y) {
  p = threefry_round(threefry_round(p, n % 2 ? 13 : 17), n % 2 ? 15 : 29);
  p = threefry_round(threefry_round(p, n % 2 ? 26 : 16), n % 2 ? 6 : 24);
  p.x += key_x;
  p.y += key_y + n;
  return p;
}

/* Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011). Word 0 is the lower half. */
INLINE u64 op_threefry_u64(u64 key, u64 counter) {
  const u32 k0 = (u32)key, k1 = (u32)(key >> 32), k2 = k0 ^ k1 ^ 0x1bd11bdaU;
  word_pair p;
  p.x = (u32)counter + k0;
  p.y = (u32)(counter >> 32) + k1;
  p = threefry_quarter(threefry_quarter(threefry_quarter(p, 1, k1, k2), 2, k2, k0), 3, k0, k1);
  p = threefry_quarter(threefry_quarter(p, 4, k1, k2), 5, k2, k0);
  return (u64)p.y << 32 | p.x;
}

/* For a positive normal number 2^e m, with m within a factor of sqrt 2 of 1: e log 2 + 2 artanh((m - 1) / (m
 * + 1)), by its series. */
INLINE f32 op_plain_log_f32(f32 a) {
  const u32 lowest = 0x3f3504f3U, from_lowest = bits_of_f32(a) - lowest;
  const f32 m = f32_of_bits((from_lowest & 0x7fffffU) + lowest), s = (m - 1) / (m + 1), q = s * s;
  const f32 rest = q * (1.0F / 3 + q * (1.0F / 5 + q * (1.0F / 7 + q * (1.0F / 9))));
  return (f32)((i32)from_lowest >> 23) * 0.693147180559945309F + 2 * (s + s * rest);
}

INLINE f64 op_plain_log_f64(f64 a) {
  union {
    f64 value;
    u64 bits;
  } m;
  m.value = a;
  const u64 lowest = 0x3fe6a09e667f3bcdULL, from_lowest = m.bits - lowest;
  m.bits = (from_lowest & 0xfffffffffffffULL) + lowest;
  const f64 s = (m.value - 1) / (m.value + 1), q = s * s;
  const f64 tail = 1.0 / 13 + q * (1.0 / 15 + q * (1.0 / 17 + q * (1.0 / 19 + q * (1.0 / 21))));
  const f64 rest = q * (1.0 / 3 + q * (1.0 / 5 + q * (1.0 / 7 + q * (1.0 / 9 + q * (1.0 / 11 + q * tail)))));
  return (f64)((i32)(from_lowest >> 32) >> 20) * 0.693147180559945309 + 2 * (s + s * rest);
}

/* The sine of an angle of at most a quarter turn, by its series. */
INLINE f32 op_plain_sin_f32(f32 a) {
  const f32 q = a * a, tail = 1 - q * (1.0F / 72) * (1 - q * (1.0F / 110) * (1 - q * (1.0F / 156)));
  return a * (1 - q * (1.0F / 6) * (1 - q * (1.0F / 20) * (1 - q * (1.0F / 42) * tail)));
}

INLINE f64 op_plain_sin_f64(f64 a) {
  const f64 q = a * a;
  f64 rest = 1 - q * (1.0 / 272) * (1 - q * (1.0 / 342) * (1 - q * (1.0 / 420)));
  rest = 1 - q * (1.0 / 72) * (1 - q * (1.0 / 110) * (1 - q * (1.0 / 156) * (1 - q * (1.0 / 210) * rest)));
  return a * (1 - q * (1.0 / 6) * (1 - q * (1.0 / 20) * (1 - q * (1.0 / 42) * rest)));
}
