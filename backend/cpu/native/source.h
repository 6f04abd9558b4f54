/* Writes the C source of native loops: a pure function of their descriptions and the instruction set. */
#ifndef WEAVE_CPU_NATIVE_SOURCE_H
#define WEAVE_CPU_NATIVE_SOURCE_H

#include "backend/codegen/text.h"
#include "backend/cpu/loops.h"
#include "backend/cpu/native/loop.h"

/* The n-th loop's function has this name. */
#define WVI_LOOP_NAME "loop_%d"

/* Writes what the loops share, and then each of them. */
void wvi_write_native_source(wvi_text *text, const wvi_cpu_loops *variant,
                             const wvi_loop_description *const *loops, int count);

/* Writes only one loop's function. */
void wvi_write_native_loop(wvi_text *text, size_t vector_bytes, const wvi_loop_description *loop, int number);

/* The inside of that function, for an unrolled loop. */
void wvi_write_unrolled_body(wvi_text *text, size_t vector_bytes, const wvi_loop_description *loop);

#endif
