/* Copies of a tile between any two layouts. */
#include "backend/cpu/simd/vector.h"

#ifdef X86
/* Transposes work within 16-byte parts of a vector, and gain nothing from more than two. */
#if WIDE
typedef __m256i parts;
#define PARTS(name) _mm256_##name
#else
typedef __m128i parts;
#define PARTS(name) _mm_##name
#endif

ALWAYS_INLINE parts load_parts(const char *from, ptrdiff_t distance) {
  const __m128i low = _mm_loadu_si128((const __m128i *)from);
#if WIDE
  return _mm256_inserti128_si256(_mm256_castsi128_si256(low),
                                 _mm_loadu_si128((const __m128i *)(from + distance)), 1);
#else
  (void)distance;
  return low;
#endif
}

ALWAYS_INLINE void interleave(parts a, parts b, size_t size, parts *out) {
  switch (size) {
  case 1: out[0] = PARTS(unpacklo_epi8)(a, b), out[1] = PARTS(unpackhi_epi8)(a, b); break;
  case 2: out[0] = PARTS(unpacklo_epi16)(a, b), out[1] = PARTS(unpackhi_epi16)(a, b); break;
  case 4: out[0] = PARTS(unpacklo_epi32)(a, b), out[1] = PARTS(unpackhi_epi32)(a, b); break;
  default: out[0] = PARTS(unpacklo_epi64)(a, b), out[1] = PARTS(unpackhi_epi64)(a, b); break;
  }
}

/* Turns 16 bytes from each of a vector's worth of runs into one vector for each of their places. */
ALWAYS_INLINE void transpose_block(char *to, ptrdiff_t to_pitch, const char *from, ptrdiff_t from_pitch,
                                   size_t size) {
  const size_t n = 16 / size;
  parts rows[16], next[16];
  UNROLLED for (size_t i = 0; i < n; i++) rows[i] =
      load_parts(from + (ptrdiff_t)i * from_pitch, (ptrdiff_t)n * from_pitch);
  UNROLLED for (int round = 0; round < __builtin_ctzll(n); round++) {
    UNROLLED for (size_t i = 0; i < n / 2; i++) interleave(rows[i], rows[i + n / 2], size, &next[2 * i]);
    UNROLLED for (size_t i = 0; i < n; i++) rows[i] = next[i];
  }
  UNROLLED for (size_t i = 0; i < n; i++) memcpy(to + (ptrdiff_t)i * to_pitch, &rows[i], sizeof(parts));
}

/* Element i of run r becomes element r of run i. The last blocks overlap the ones before them. */
ALWAYS_INLINE bool transpose(char *to, ptrdiff_t to_pitch, const char *from, ptrdiff_t from_pitch,
                             size_t runs, size_t length, size_t size) {
  const size_t block_runs = sizeof(parts) / size, block_length = 16 / size;
  if (size > 8 || runs < block_runs || length < block_length) return false;
  for (size_t next_run = 0; next_run < runs; next_run += block_runs)
    for (size_t next = 0; next < length; next += block_length) {
      const size_t r = wvi_min(next_run, runs - block_runs), i = wvi_min(next, length - block_length);
      transpose_block(to + (ptrdiff_t)i * to_pitch + r * size, to_pitch,
                      from + (ptrdiff_t)r * from_pitch + i * size, from_pitch, size);
    }
  return true;
}
#else
#define transpose(...) false
#endif

ALWAYS_INLINE void copy_bytes(char *to, const char *from, size_t bytes) {
  if (bytes < VECTOR_BYTES) {
    memcpy(to, from, bytes);
    return;
  }
  for (size_t x = 0; x + VECTOR_BYTES < bytes; x += VECTOR_BYTES) store_f32(to + x, load_f32(from + x));
  store_f32(to + bytes - VECTOR_BYTES, load_f32(from + bytes - VECTOR_BYTES));
}

#define T u8
#include "backend/cpu/simd/moves.inc"
#define T u16
#include "backend/cpu/simd/moves.inc"
#define T u32
#include "backend/cpu/simd/moves.inc"
#define T u64
#include "backend/cpu/simd/moves.inc"
#define T c128
#include "backend/cpu/simd/moves.inc"

void VARIANT(wvi_add_moves)(wvi_cpu_loops *loops) {
  wvi_move *const moves[] = {move_u8, move_u16, move_u32, move_u64, move_c128};
  memcpy(loops->moves, moves, sizeof moves);
}
