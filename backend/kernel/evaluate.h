/* The elementwise ops on single values, on the host. */
#ifndef WEAVE_KERNEL_EVALUATE_H
#define WEAVE_KERNEL_EVALUATE_H

#include "backend/kernel/kernel.h"

/* An op of elementwise.def that takes this dtype, which is bool, int64, float64 or complex128. */
wvi_scalar wvi_evaluate(wvi_op op, wv_dtype dtype, wvi_scalar a, wvi_scalar b);

#endif
