/* Folds of one tile, along its lines or across them. */
#include "backend/cpu/simd/math.h"

#define TEMPLATE "backend/kernel/forms.inc"
#include "backend/kernel/each_type.inc"

static const i64 set_then_clear[16] = {-1, -1, -1, -1, -1, -1, -1, -1};

/* A fold across a tile reads more lines side by side than the hardware follows. */
ALWAYS_INLINE void prefetch_along(const void *line) {
  __builtin_prefetch((const void *)((uintptr_t)line + 256));
}

#ifdef X86
/* Sums eight bytes in one step, as their distance from zero. Signed ones are first raised by 128. */
INLINE i32 sum_bytes(const u8 *line, size_t width, bool is_signed) {
  const mask_f64 zero = {0}, bias = is_signed ? zero + (i64)0x8080808080808080 : zero;
  mask_f64 sums = zero;
  for (size_t x = 0; x < width; x += VECTOR_BYTES) {
    mask_f64 bytes = (mask_f64)load_f64(line + x) ^ bias;
    if (x + VECTOR_BYTES > width) bytes &= (mask_f64)load_f64((const u8 *)&set_then_clear[8] - (width - x));
    sums += (mask_f64)X86(sad_epu8)((X86_INT)bytes, (X86_INT)zero);
  }
  i64 total = is_signed ? -128 * (i64)width : 0;
  UNROLLED for (size_t i = 0; i < LANES(i64); i++) total += sums[i];
  return (i32)total;
}
#endif

#define TEMPLATE "backend/cpu/simd/folds.inc"
#include "backend/kernel/each_type.inc"

void VARIANT(wvi_add_folds)(wvi_cpu_loops *loops) {
#define ADD(type) add_folds_##type(loops->folds[dtype_##type]);
  EACH_TYPE(ADD)
}
