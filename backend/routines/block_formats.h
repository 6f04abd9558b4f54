/* block_formats.inc, compiled for the host. Its names are short, like those of kernel/scalar.h. */
#ifndef WEAVE_ROUTINES_BLOCK_FORMATS_H
#define WEAVE_ROUTINES_BLOCK_FORMATS_H

#include <stdbool.h>
#include <string.h>

#include "backend/kernel/scalar.h"

#define UNROLL /* the host's compiler makes vectors of these loops instead */

/* The format is a constant wherever speed matters. */
#pragma push_macro("INLINE")
#undef INLINE
#define INLINE static inline __attribute__((always_inline, unused))

INLINE void load_words(u32 *to, const u8 *from, int count, u32 alignment) {
  (void)alignment;
  memcpy(to, from, 4 * (size_t)count);
}

#include "backend/routines/block_formats.inc"

#include "backend/routines/block_encoding.inc"

INLINE u32 word_at(const u8 *from) {
  u32 word;
  memcpy(&word, from, sizeof word);
  return word;
}

INLINE u32 read_multiples(const u8 *block, int of_offsets, int last_four) {
  return multiples_of(word_at(block + MULTIPLES_PLACE + 4 * (u32)of_offsets),
                      word_at(block + MULTIPLES_PLACE + 8), of_offsets, (u32)last_four);
}

INLINE f32 run_factor(int f, const u8 *block, u32 run, int is_offset) {
  u32 scales[4];
  load_scales(f, block, run, scales);
  return factor_in(f, scales, run, is_offset);
}

INLINE f32 run_scale(int f, const u8 *block, u32 run) { return run_factor(f, block, run, 0); }

INLINE f32 run_offset(int f, const u8 *block, u32 run) {
  return has_offsets(f) ? run_factor(f, block, run, 1) : 0;
}

#pragma pop_macro("INLINE")

#endif
