/* Integer division and remainder, which multiply if a whole line has one divisor. The method is that of
 * Granlund and Montgomery, "Division by invariant integers using multiplication", section 4. */
#include "backend/cpu/simd/vector.h"

#define TEMPLATE "backend/kernel/forms.inc"
#include "backend/kernel/each_type.inc"

__extension__ typedef unsigned __int128 u128;

/* The quotient of n is (t + (n - t >> halve)) >> shift, where t is the upper half of n times the factor. */
typedef struct {
  u64 factor;
  int halve, shift;
} reciprocal;

/* For a divisor above 0, and unsigned numbers of so many bits. */
ALWAYS_INLINE reciprocal reciprocal_of(u64 divisor, int bits) {
  if (bits == 8) return (reciprocal){65536 / divisor + 1, divisor > 1, 0};
  const int log = divisor == 1 ? 0 : 64 - __builtin_clzll(divisor - 1);
  const u64 excess = (u64)(((u128)1 << log) - divisor);
  const u64 factor = bits == 64 ? (u64)(((u128)excess << 64) / divisor) : (excess << bits) / divisor;
  return (reciprocal){factor + 1, log > 0, log - (log > 0)};
}

typedef u8 words_8 __attribute__((vector_size(VECTOR_BYTES)));
typedef u16 words_16 __attribute__((vector_size(VECTOR_BYTES)));
typedef u32 words_32 __attribute__((vector_size(VECTOR_BYTES)));
typedef u64 words_64; /* no vector has the upper half of such a product */

ALWAYS_INLINE words_16 upper_product_16(words_16 n, u16 factor) {
#ifdef X86
  return (words_16)X86(mulhi_epu16)((X86_INT)n, X86(set1_epi16)((short)factor));
#else
  EACH_LANE(i, LANES(u16)) n[i] = (u16)((u32)n[i] * factor >> 16);
  return n;
#endif
}

ALWAYS_INLINE words_32 upper_product_32(words_32 n, u32 factor) {
#ifdef X86
  typedef u64 pairs __attribute__((vector_size(VECTOR_BYTES)));
  const X86_INT by = X86(set1_epi32)((int)factor);
  const pairs even = (pairs)X86(mul_epu32)((X86_INT)n, by),
              odd = (pairs)X86(mul_epu32)((X86_INT)((pairs)n >> 32), by);
  return (words_32)(even >> 32 | (odd & 0xffffffff00000000U));
#else
  EACH_LANE(i, LANES(u32)) n[i] = (u32)((u64)n[i] * factor >> 32);
  return n;
#endif
}

ALWAYS_INLINE words_64 upper_product_64(words_64 n, u64 factor) { return (u64)((u128)n * factor >> 64); }

/* For bytes, a factor of 16 bits is exact without the rest. They go in pairs. */
ALWAYS_INLINE words_8 byte_quotients(words_8 n, reciprocal r) {
  const words_16 pairs = (words_16)n;
  const u16 factor = (u16)r.factor;
  return r.halve
             ? (words_8)(upper_product_16(pairs & 0xff, factor) | upper_product_16(pairs >> 8, factor) << 8)
             : n;
}

#define WIDTH 8
#include "backend/cpu/simd/integers.inc"
#define WIDTH 16
#include "backend/cpu/simd/integers.inc"
#define WIDTH 32
#include "backend/cpu/simd/integers.inc"
#define WIDTH 64
#include "backend/cpu/simd/integers.inc"

/* Defines the loop of an op, from the one for any divisors and the one for a line's single divisor. */
#define DIVISION(op, type, bits, is_signed, gives_remainder)                                                 \
  BLOCK_LOOP(each_##op##_##type, type, type, type, type, 1, *to = op_##op##_##type(*a, *b))                  \
  static void loop_##op##_##type(const wvi_view *out, const wvi_view *a, const wvi_view *b,                  \
                                 const wvi_view *c, size_t width, size_t height) {                           \
    if (b->mask || !a->mask)                                                                                 \
      each_##op##_##type(out, a, b, c, width, height);                                                       \
    else                                                                                                     \
      divide_lines_##bits(out, a, b, width, height, is_signed, gives_remainder);                             \
  }
#define EACH_INTEGER(X)                                                                                      \
  X(i8, 8, true)                                                                                             \
  X(i16, 16, true)                                                                                           \
  X(i32, 32, true) X(i64, 64, true) X(u8, 8, false) X(u16, 16, false) X(u32, 32, false) X(u64, 64, false)
#define BOTH(type, bits, is_signed)                                                                          \
  DIVISION(floor_divide, type, bits, is_signed, false) DIVISION(remainder, type, bits, is_signed, true)
EACH_INTEGER(BOTH)

void VARIANT(wvi_add_integers)(wvi_cpu_loops *loops) {
#define ADD(type, bits, is_signed)                                                                           \
  loops->steps[dtype_##type][WVI_OP_FLOOR_DIVIDE] = loop_floor_divide_##type;                                \
  loops->steps[dtype_##type][WVI_OP_REMAINDER] = loop_remainder_##type;
  EACH_INTEGER(ADD)
}
