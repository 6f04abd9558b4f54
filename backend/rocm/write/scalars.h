/* Scalar steps as source text, for any kernel that has some. */
#ifndef WEAVE_ROCM_SCALARS_H
#define WEAVE_ROCM_SCALARS_H

#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/write/text.h"

/* The types and ops that a kernel's source uses. It starts zeroed. */
typedef struct {
  bool types[WVI_DTYPE_COUNT];
  bool ops[WVI_DTYPE_COUNT][WVI_OP_WHERE]; /* by the type of the arguments */
  bool quick, random;
} wvi_used_ops;

void wvi_note_steps(wvi_used_ops *used, const wvi_step *steps, int count);

/* Defines them. It follows wvi_write_utils, once in a source. */
void wvi_write_used_ops(wvi_text *text, const wvi_card *card, const wvi_used_ops *used);

/* The expression of an elementwise step, from those of its arguments. */
wvi_expression wvi_elementwise_expression(const wvi_step *steps, const wvi_step *step,
                                          const wvi_expression *args);

/* An expression converted between two compute types, as wv_astype does. Both must be among the used types. */
wvi_expression wvi_cast_expression(wv_dtype from, wv_dtype to, const char *a);

/* The function of device/quick_math.inc that may stand in for a step, or NULL. */
const char *wvi_quick_form(const wvi_step *step);

#endif
