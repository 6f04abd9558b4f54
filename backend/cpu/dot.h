/* A matrix times a vector, which a kernel has as a sum of products. The loops of products.h do it at the
 * speed of memory, reading the matrix where it lies, and the steps before and after it are the engine's as
 * ever. */
#ifndef WEAVE_CPU_DOT_H
#define WEAVE_CPU_DOT_H

#include "backend/cpu/tiling.h"

/* If every fold of a launch is such a sum, and no other step has a value for each element of a matrix: the
 * direction in which the matrices are dense. Else WVI_NO_FOLDS. */
wvi_direction wvi_dot_direction(const wvi_launch *launch);

/* For a fold of such a launch, the steps of its two factors. */
typedef struct {
  int matrix, vector;
} wvi_factors;

wvi_factors wvi_factors_of(const wvi_launch *launch, const wvi_step *sum);

#endif
