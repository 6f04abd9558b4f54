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

INLINE void load_words(u32 *to, const u8 *from, int count) { memcpy(to, from, 4 * (size_t)count); }

#include "backend/routines/block_formats.inc"

#include "backend/routines/block_encoding.inc"

#pragma pop_macro("INLINE")

#endif
