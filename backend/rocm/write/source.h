/* Writes a kernel's source: a pure function of the kernel, its variant and the card. */
#ifndef WEAVE_ROCM_SOURCE_H
#define WEAVE_ROCM_SOURCE_H

#include "backend/codegen/text.h"
#include "backend/rocm/choose/variant.h"

/* A name that explains itself in a profiler, such as reduce_cols_sum_bf16_f32_8x32_v8. */
wvi_expression wvi_kernel_name(const wvi_kernel *kernel, const wvi_variant *v);

void wvi_write_source(wvi_text *text, const wvi_kernel *kernel, const wvi_variant *v, const wvi_card *card);

typedef struct {
  const wvi_kernel *kernel;
  const wvi_variant *variant;
} wvi_source_part;

/* A kernel that runs several, as joint.h describes, and its name. Its arguments start with `places` words. */
wvi_expression wvi_write_joint_source(wvi_text *text, const wvi_source_part *parts, int count, int places,
                                      const wvi_card *card);

/* For a variant of wvi_choose_store_program: the struct `store_arguments`, and the function
 * `store_program(arguments, number, words)`, which is given the run with that number of `operand`. */
void wvi_write_store_program(wvi_text *text, const wvi_source_part *map, int operand, const wvi_card *card);

/* What every kernel starts with: the platform's builtins, the scalar types and kernel_utils. */
void wvi_write_utils(wvi_text *text, const wvi_card *card, bool wide);

#endif
