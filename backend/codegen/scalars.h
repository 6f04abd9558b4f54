/* Scalar steps as source text, for the GPU's kernels and the CPU's native loops. */
#ifndef WEAVE_CODEGEN_SCALARS_H
#define WEAVE_CODEGEN_SCALARS_H

#include "backend/codegen/text.h"
#include "backend/kernel/kernel.h"

/* The text of backend/kernel/NAME.inc, which the build embeds as wvi_NAME_code. */
extern const char *const wvi_scalar_types_code, *const wvi_scalar_convert_code, *const wvi_scalar_random_code;
extern const char *const wvi_scalar_half_code;
extern const char *const wvi_scalar_integer_code, *const wvi_scalar_float_code,
                                                      *const wvi_scalar_complex_code;

/* A dtype's name in that text, as it is stored and as it is computed. */
static inline const char *wvi_storage_type(int dtype) { return wvi_dtypes[dtype].tag; }
static inline const char *wvi_compute_type(int dtype) { return wvi_dtypes[wvi_dtypes[dtype].compute].tag; }

/* The types and ops that a kernel's source uses. It starts zeroed. */
typedef struct {
  bool types[WVI_DTYPE_COUNT];
  bool ops[WVI_DTYPE_COUNT][WVI_OP_WHERE]; /* by the type of the arguments */
  bool quick, random;
} wvi_used_ops;

void wvi_note_steps(wvi_used_ops *used, const wvi_step *steps, int count);

/* Defines the helpers of those types, and the ops of elementwise.def. It follows scalar_types.inc and a
 * definition of wrapped_short. `before_floats` is pasted ahead of each real floating-point type's helpers. */
void wvi_define_used_ops(wvi_text *text, const wvi_used_ops *used, const char *before_floats);

/* The expression of an elementwise step, from those of its arguments. */
wvi_expression wvi_elementwise_expression(const wvi_step *steps, const wvi_step *step,
                                          const wvi_expression *args);

/* An expression converted between two compute types, as wv_astype does. Both must be among the used types. */
wvi_expression wvi_cast_expression(wv_dtype from, wv_dtype to, const char *a);

/* The function that a GPU has for a step whose result has 16 bits, or NULL. */
const char *wvi_quick_form(const wvi_step *step);

#endif
