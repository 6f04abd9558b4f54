/* The vectors of the variant being built, and all that differs between the variants. */
#ifndef WEAVE_CPU_SIMD_VECTOR_H
#define WEAVE_CPU_SIMD_VECTOR_H

#include <string.h>

#include "backend/cpu/loops.h"
#include "backend/kernel/scalar.h"

/* X86(name) is an intrinsic at the vector's width. Where it is not defined, the code is plain C. */
#if defined(WVI_VARIANT_avx512)
#define VARIANT(name) name##_avx512
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
#define X86_INT __m512i
#elif defined(WVI_VARIANT_avx2)
#define VARIANT(name) name##_avx2
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
#define X86_INT __m256i
#else
#define VARIANT(name) name##_baseline
#define VECTOR_BYTES 16
#ifdef __SSE2__
#define X86(name) _mm_##name
#define X86_INT __m128i
#endif
#endif
#define WIDE (VECTOR_BYTES > 16) /* with fused multiply-add and float16 conversions */

#if WIDE
#include <immintrin.h>
#elif defined(X86)
#include <emmintrin.h>
#endif

#define LANES(type) (VECTOR_BYTES / sizeof(type))
#define ALWAYS_INLINE static inline __attribute__((always_inline, unused))
#define UNROLLED _Pragma("GCC unroll 16")

/* A loop over lanes that do not depend on each other, for the compiler to vectorise. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety) unroll(disable)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define EACH_LANE(i, count) INDEPENDENT for (size_t i = 0; i < (count); i++)

typedef f32 vector_f32 __attribute__((vector_size(VECTOR_BYTES)));
typedef f64 vector_f64 __attribute__((vector_size(VECTOR_BYTES)));
typedef i32 mask_f32 __attribute__((vector_size(VECTOR_BYTES)));
typedef i64 mask_f64 __attribute__((vector_size(VECTOR_BYTES)));
typedef u32 vector_u32 __attribute__((vector_size(VECTOR_BYTES)));
typedef u64 vector_u64 __attribute__((vector_size(VECTOR_BYTES)));
typedef u16 half_vector __attribute__((vector_size(VECTOR_BYTES / 2)));

#define T f32
#define X86_FLOAT(name) X86(name##_ps)
#include "backend/cpu/simd/vector_float.inc"
#define T f64
#define X86_FLOAT(name) X86(name##_pd)
#include "backend/cpu/simd/vector_float.inc"

/* Elements of 4 or 8 bytes are shuffled within 16-byte parts, which is cheap, and only whole 8-byte words
 * cross between those. This gives every other element of two vectors, from the first or the second on. */
ALWAYS_INLINE vector_f32 load_alternate(const void *from, size_t size, int first) {
  const vector_f32 low = load_f32(from), high = load_f32((const char *)from + VECTOR_BYTES);
  const mask_f32 i = lane_numbers_f32(), part = i / 4 * 4 + i % 4 / 2 * (int)LANES(f32);
  const vector_f32 picked = pick_f32(low, high, part + (size == 4 ? i % 2 * 2 + first : i % 2 + 2 * first));
  const mask_f64 word = lane_numbers_f64();
  const int half = LANES(f64) / 2;
  return (vector_f32)permute_f64((vector_f64)picked, word % half * 2 + word / half);
}

/* The other way: the first or the second vector of the elements of a and b in turn. */
ALWAYS_INLINE vector_f32 interleave_lanes(vector_f32 a, vector_f32 b, size_t size, int which) {
  const mask_f64 word = lane_numbers_f64(), order = word / 2 + word % 2 * (int)(LANES(f64) / 2);
  const mask_f32 i = lane_numbers_f32(), part = i / 4 * 4 + 2 * which;
  const int lanes = LANES(f32);
  return pick_f32((vector_f32)permute_f64((vector_f64)a, order),
                  (vector_f32)permute_f64((vector_f64)b, order),
                  part + (size == 4 ? i % 4 / 2 + i % 2 * lanes : i % 2 + i % 4 / 2 * lanes));
}

/* Stores to an aligned address, past the caches if there is a way. */
ALWAYS_INLINE void stream_vector(void *to, vector_f32 bits) {
#ifdef X86
  X86(stream_ps)(to, bits);
#else
  store_f32(to, bits);
#endif
}

/* Stores less than a whole vector: its first `count` elements. */
ALWAYS_INLINE void store_start(char *to, vector_f32 bits, size_t count, size_t size) {
  const char *from = (const char *)&bits;
  UNROLLED for (size_t piece = VECTOR_BYTES / 2; piece >= size; piece /= 2) {
    if (!(count * size & piece)) continue;
    memcpy(to, from, piece);
    to += piece, from += piece;
  }
}

/* A bit for each byte of a comparison's result. */
ALWAYS_INLINE u64 byte_mask(mask_f32 mask) {
#if VECTOR_BYTES == 64
  return _mm512_movepi8_mask((__m512i)mask);
#elif defined(X86)
  return (u32)X86(movemask_epi8)((X86_INT)mask);
#else
  u64 bits = 0;
  for (size_t i = 0; i < VECTOR_BYTES; i++) bits |= (u64)(((const u8 *)&mask)[i] & 1) << i;
  return bits;
#endif
}

/* The 16-bit floats, a float32 vector's worth at a time. They give the bits that scalar.h gives. */

ALWAYS_INLINE vector_f32 load_bf16(const void *from) {
#if VECTOR_BYTES == 64
  return (vector_f32)((vector_u32)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)) << 16);
#elif VECTOR_BYTES == 32
  /* One shuffle of a broadcast load, where widening and shifting would take two steps. */
  __m256i places = _mm256_setr_epi8(-1, -1, 0, 1, -1, -1, 2, 3, -1, -1, 4, 5, -1, -1, 6, 7, -1, -1, 8, 9, -1,
                                    -1, 10, 11, -1, -1, 12, 13, -1, -1, 14, 15);
  __asm__("" : "+x"(places)); /* or GCC reads it from memory for every vector */
  return (vector_f32)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(from)), places);
#else
  half_vector bits;
  memcpy(&bits, from, sizeof bits);
  return (vector_f32)(__builtin_convertvector(bits, vector_u32) << 16);
#endif
}

/* As nearest_bf16, where there is no NaN. */
ALWAYS_INLINE vector_u32 nearest_bf16_numbers(vector_f32 a) {
  return (vector_u32)a + 0x7fff + ((vector_u32)a >> 16 & 1);
}

ALWAYS_INLINE vector_u32 nearest_bf16_lanes(vector_f32 a) {
  return (vector_u32)select_f32(is_nan_f32(a), (vector_f32)((vector_u32)a | 0x400000),
                                (vector_f32)nearest_bf16_numbers(a));
}

ALWAYS_INLINE vector_f32 narrow_bf16(vector_f32 a) {
  return (vector_f32)(nearest_bf16_lanes(a) & 0xffff0000);
}

/* The upper halves of two vectors' lanes, as the bits of one. */
ALWAYS_INLINE vector_f32 upper_halves(vector_u32 a, vector_u32 b) {
#ifdef X86
  X86_INT packed = X86(packs_epi32)((X86_INT)((mask_f32)a >> 16), (X86_INT)((mask_f32)b >> 16));
#if VECTOR_BYTES == 64
  packed = _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed);
#elif VECTOR_BYTES == 32
  packed = _mm256_permute4x64_epi64(packed, 0xd8);
#endif
#else
  const half_vector packed[2] = {__builtin_convertvector(a >> 16, half_vector),
                                 __builtin_convertvector(b >> 16, half_vector)};
#endif
  return load_f32(&packed);
}

ALWAYS_INLINE void store_bf16(void *to, vector_f32 a) {
  const vector_u32 nearest = nearest_bf16_lanes(a);
  const vector_f32 pair = upper_halves(nearest, nearest);
  memcpy(to, &pair, sizeof(half_vector));
}

ALWAYS_INLINE vector_f32 load_f16(const void *from) {
#if VECTOR_BYTES == 64
  return _mm512_cvtph_ps(_mm256_loadu_si256(from));
#elif VECTOR_BYTES == 32
  return _mm256_cvtph_ps(_mm_loadu_si128(from));
#else
  f32 out[LANES(f32)];
  EACH_LANE(i, LANES(f32)) out[i] = f32_of_f16(((const u16 *)from)[i]);
  return load_f32(out);
#endif
}

ALWAYS_INLINE void store_f16(void *to, vector_f32 a) {
#if WIDE
  const half_vector bits = (half_vector)X86(cvtps_ph)(a, _MM_FROUND_TO_NEAREST_INT);
#else
  u16 bits[LANES(f32)];
  EACH_LANE(i, LANES(f32)) bits[i] = f16_of_f32(a[i]);
#endif
  memcpy(to, &bits, sizeof bits);
}

ALWAYS_INLINE vector_f32 pack_f16_pair(vector_f32 a, vector_f32 b) {
  half_vector bits[2];
  store_f16(&bits[0], a);
  store_f16(&bits[1], b);
#if VECTOR_BYTES == 64
  return (vector_f32)_mm512_inserti64x4(_mm512_castsi256_si512((__m256i)bits[0]), (__m256i)bits[1], 1);
#elif VECTOR_BYTES == 32
  return (vector_f32)_mm256_set_m128i((__m128i)bits[1], (__m128i)bits[0]);
#else
  return load_f32(bits);
#endif
}

ALWAYS_INLINE vector_f32 narrow_f16(vector_f32 a) {
  half_vector bits;
  store_f16(&bits, a);
  return load_f16(&bits);
}

/* Defines a wvi_loop whose statement computes `lanes` lanes of `to` from those of `a`, `b` and `c`. */
#define BLOCK_LOOP(name, Out, A, B, C, lanes, statement)                                                     \
  INLINE void name(const wvi_view *out, const wvi_view *first, const wvi_view *second,                       \
                   const wvi_view *third, size_t width, size_t height) {                                     \
    const size_t a_step = (lanes)&first->mask, b_step = (lanes)&second->mask, c_step = (lanes)&third->mask;  \
    size_t y = 0;                                                                                            \
    do {                                                                                                     \
      Out *to = (Out *)wvi_view_line(out, y), *const end = to + width;                                       \
      const A *a = (const A *)wvi_view_line(first, y);                                                       \
      const B *b = (const B *)wvi_view_line(second, y);                                                      \
      const C *c = (const C *)wvi_view_line(third, y);                                                       \
      do {                                                                                                   \
        (void)b, (void)c; /* not every statement reads them */                                               \
        statement;                                                                                           \
        a += a_step, b += b_step, c += c_step;                                                               \
      } while ((to += (lanes)) < end);                                                                       \
    } while (++y < height);                                                                                  \
  }

#endif
