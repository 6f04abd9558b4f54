/* A combiner of float32 as a chain, whose values pass from step to step in registers. See links.h. */
#ifndef WEAVE_CPU_COMBINE_CHAIN_H
#define WEAVE_CPU_COMBINE_CHAIN_H

#include "backend/cpu/combine.h"

typedef struct wvi_combine_chain wvi_combine_chain;

/* Whether each of its steps has a link. */
bool wvi_combiner_chains(const wvi_combiner *combiner);

static inline bool wvi_folds_by_chain(const wvi_kernel *kernel, const wvi_step *step) {
  return step->op == WVI_OP_COMBINE && wvi_combiner_chains(wvi_step_combiner(kernel, step, NULL));
}

/* The memory that one needs to run in so many bands, a multiple of 64 bytes. */
size_t wvi_combine_chain_bytes(const wvi_combiner *combiner, size_t bands);

/* Makes one in that memory. `stored` is NULL, or the dtypes of the later state's parts, which may be 16-bit
 * floats. */
wvi_combine_chain *wvi_combine_chain_start(const wvi_combiner *combiner, const wvi_scalar *constants,
                                           const wv_dtype *stored, char *memory);

/* As wvi_combine_tile. With one band, each lane goes through its lines in order. A view's mask
 * may also be one less than a power of two of at least a block: its lanes then repeat with that period, which
 * must divide the width of each band. */
void wvi_combine_chain_run(wvi_combine_chain *chain, const wvi_states *out, const wvi_states *earlier,
                           const wvi_states *later, size_t width, size_t height, size_t bands);

#endif
