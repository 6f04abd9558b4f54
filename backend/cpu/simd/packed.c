/* The loops of packed_loops.h. */
#include "backend/cpu/simd/totals.h"

#if VECTOR_BYTES == 64
/* Memory sets the speed of these loops, which wider vectors would hardly change. */
void VARIANT(wvi_add_packed)(wvi_cpu_loops *loops) { wvi_add_packed_avx2(loops); }
#else

/* With a check on every access, the unrolled loops would take long to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#undef UNROLLED
#define UNROLLED
#endif

#if WIDE
#define f32_of_f16(bits) _cvtsh_ss(bits)
#define f16_of_f32(a) ((u16)_mm_cvtsi128_si32(_mm_cvtps_ph(_mm_set_ss(a), _MM_FROUND_TO_NEAREST_INT)))
#endif
#include "backend/routines/block_formats.h"

#include "backend/cpu/simd/packed_vectors.inc"

#include "backend/cpu/simd/packed_dots.inc"

#include "backend/cpu/simd/packed_panels.inc"

ALWAYS_INLINE void encode(int f, u8 *to, const f32 *from, size_t blocks) {
  group_encoding groups[8];
  for (; blocks--; to += block_bytes(f)) {
    for (u32 g = 0; g < block_groups(f); g++, from += GROUP_VALUES) {
      memcpy(groups[g].values, from, sizeof groups[g].values);
      fit_group(f, &groups[g]);
    }
    for (u32 g = 0; g < block_groups(f); g++) code_group(f, groups, &groups[g]);
    pack_block(f, groups, to);
  }
}

/* The codes of many runs are read before any is used, so that no vector waits for its parts to be stored. */
ALWAYS_INLINE void decode(int f, f32 *to, const u8 *line, size_t first, size_t count) {
  enum { BATCH = 16 };
  coded_run runs[BATCH];
  for (size_t run = first / RUN_VALUES, left = count / RUN_VALUES, n; left; run += n, left -= n) {
    n = wvi_min(left, BATCH);
    for (size_t r = 0; r < n; r++) read_run(f, line, run + r, 0, 4, &runs[r]);
    for (const coded_run *r = runs; r < runs + n; r++, to += RUN_VALUES)
      UNROLLED for (size_t i = 0; i < RUN_VALUES; i += LANES(f32)) {
        const vector_f32 scaled = splat_f32(r->scale) * load_signed_bytes((const char *)r->codes + i);
        store_f32(to + i, has_offsets(f) ? scaled + r->offset : scaled);
      }
  }
}

#define FORMATS(X) X(Q4_0) X(Q4_1) X(Q5_0) X(Q5_1) X(Q8_0) X(Q4_K) X(Q5_K) X(Q6_K)

#define SPECIALISE(f)                                                                                        \
  static void encode_##f(u8 *to, const f32 *from, size_t blocks) { encode(f, to, from, blocks); }            \
  static void decode_##f(f32 *to, const u8 *line, size_t first, size_t count) {                              \
    decode(f, to, line, first, count);                                                                       \
  }                                                                                                          \
  static bool stage_codes_##f(char *to, const u8 *from, size_t k, wv_quantization b_format, int flags) {     \
    return stage_codes(f, to, from, k, (int)b_format, flags);                                                \
  }                                                                                                          \
  static void float_dots_##f(const wvi_packed_dots *p) { dots(f, false, p); }                                \
  static void integer_dots_##f(const wvi_packed_dots *p) { dots(f, true, p); }                               \
  static void panels_##f(const wvi_packed_dots *p, void *room) { panel_products(f, p, room); }
FORMATS(SPECIALISE)

void VARIANT(wvi_add_packed)(wvi_cpu_loops *loops) {
#define ADD(f)                                                                                               \
  loops->packed[f] = (wvi_packed_loops){encode_##f,      decode_##f,       stage_floats, float_dots_##f,     \
                                        stage_codes_##f, integer_dots_##f, panels_##f};
  FORMATS(ADD)
}
#endif
