/* The one struct that a kernel takes by value: its declaration and its bytes, which must agree. */
#ifndef WEAVE_ROCM_ARGUMENTS_H
#define WEAVE_ROCM_ARGUMENTS_H

#include "backend/codegen/text.h"
#include "backend/rocm/choose/variant.h"

/* Device memory for a split launch: zeroed counters, and the blocks' partial results.
 */
typedef struct {
  void *counters, *parts;
} wvi_scratch;

void wvi_declare_arguments(wvi_text *text, const wvi_kernel *kernel, const wvi_variant *v);

void wvi_pack_arguments(const wvi_launch *launch, const wvi_variant *v, const wvi_geometry *g, uint32_t grid,
                        wvi_arguments *out);

/* Gives packed arguments the addresses and the scalars of a run. */
void wvi_fill_arguments(const wvi_launch *launch, const wvi_variant *v, wvi_scratch scratch,
                        wvi_arguments *arguments);

/* Where in `constants` the words of a constant step start, or those of a step's combiner. */
int wvi_constant_place(const wvi_kernel *kernel, const wvi_step *constant);

/* Where in `strides` an operand's stride along `dim` is. For dim 0, that is where its strides start. */
int wvi_stride_place(const wvi_variant *v, int slot, int dim);

/* The bytes that `parts` has for each block for the folds before step `end`. */
int wvi_part_bytes(const wvi_kernel *kernel, const wvi_variant *v, int end);

#endif
