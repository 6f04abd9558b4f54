/* A combiner as device functions, and its constants as arguments. */
#ifndef WEAVE_ROCM_COMBINER_H
#define WEAVE_ROCM_COMBINER_H

#include "backend/kernel/combiner.h"
#include "backend/rocm/write/scalars.h"

/* The 32-bit words of a state, in which each part starts a word. */
int wvi_state_words(const wvi_combiner *c);

/* The 32-bit words of the constants, and those words as arguments. */
int wvi_constant_words(const wvi_combiner *c);
void wvi_put_constants(wvi_arguments *arguments, const wvi_combiner *c, const wvi_scalar *constants);

/* Defines these, after the used ops, which must include the combiner's steps. T0, T1... are the parts' types.
 *
 *   typedef struct { u32 w[wvi_state_words]; } NAME_state;
 *   NAME_state NAME_make(T0, T1...);
 *   T0 NAME_part0(NAME_state) and NAME_state NAME_with0(NAME_state, T0), and so on;
 *   NAME_state NAME_identity(const u32 *constants);
 *   NAME_state NAME_combine(NAME_state earlier, NAME_state later, const u32 *constants);
 *   NAME_state NAME_pick(int first, NAME_state, NAME_state), since ?: would put them in scratch memory;
 *   NAME_state NAME_shuffle_xor(NAME_state, u32 mask); */
void wvi_write_combiner(wvi_text *text, const wvi_combiner *c, const char *name);

#endif
