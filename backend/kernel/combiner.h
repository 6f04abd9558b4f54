/* A combiner: the fold of a reduction operator, as scalar steps from two states to one. */
#ifndef WEAVE_KERNEL_COMBINER_H
#define WEAVE_KERNEL_COMBINER_H

#include <weave/operator.h>

#include "backend/kernel/kernel.h"

#define WVI_MAX_COMBINER_STEPS 112

/* The 8-byte words that its constants may take, each rounded up; so also the most that there are. */
#define WVI_MAX_COMBINER_WORDS 20

/* Like a kernel it is all bytes, the unused ones zero, so its first wvi_combiner_bytes can be a key.
 *
 * The first 2 * parts steps are WVI_OP_LOAD: the parts of the earlier state, then of the later one. No part
 * is a 16-bit float. The other steps are constants or elementwise. The first `parts` constants are the
 * identity. */
typedef struct {
  uint8_t parts, step_count, constant_count;
  uint8_t result[WV_MAX_PARTS]; /* a different step for each part, and neither a load nor a constant */
  uint8_t unused[sizeof(wvi_step) - 3 - WV_MAX_PARTS];
  wvi_step steps[];
} wvi_combiner;

/* A combiner with its constants. */
typedef struct {
  wvi_scalar constants[WVI_MAX_COMBINER_WORDS];
  uint8_t bytes[sizeof(wvi_combiner) + WVI_MAX_COMBINER_STEPS * sizeof(wvi_step)];
} wvi_folding;

static inline const wvi_combiner *wvi_combiner_of(const wvi_folding *folding) {
  return (const wvi_combiner *)folding->bytes;
}

static inline size_t wvi_combiner_bytes(const wvi_combiner *c) {
  return sizeof *c + c->step_count * sizeof *c->steps;
}

static inline wv_dtype wvi_part_type(const wvi_combiner *c, int part) {
  return (wv_dtype)c->steps[part].type;
}

wv_dtype wvi_constant_type(const wvi_combiner *c, int constant);

/* What the constants take, as WVI_MAX_COMBINER_WORDS counts it. */
int wvi_combiner_words(const wvi_combiner *c);

/* The sum of its steps' efforts. */
int wvi_combiner_effort(const wvi_combiner *c);

/* The identity of WVI_OP_ADD, WVI_OP_MULTIPLY, WVI_OP_MAXIMUM or WVI_OP_MINIMUM. */
wvi_scalar wvi_identity_of(wvi_op op, wv_dtype dtype);

/* Which of those four a part is folded by, if it is by one alone and has its identity; else WVI_OP_COMBINE.
 */
wvi_op wvi_primitive_of(const wvi_folding *folding, int part);

/* A kernel's next combiner, or with NULL its first; NULL at the end. */
const wvi_combiner *wvi_next_combiner(const wvi_kernel *kernel, const wvi_combiner *after);

/* The combiner of a kernel's WVI_OP_COMBINE step, and where its constants start among the launch's. */
const wvi_combiner *wvi_step_combiner(const wvi_kernel *kernel, const wvi_step *step,
                                      int *out_first_constant);

/* Which part of its fold a step is: 0 for all but the later steps of a WVI_OP_COMBINE. */
static inline int wvi_step_part(const wvi_step *step) {
  return step->op == WVI_OP_COMBINE ? step->arg[1] : 0;
}

#endif
