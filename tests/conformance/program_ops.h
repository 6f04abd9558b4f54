/* The ops of random programs: every primitive and routine, on every dtype.
 *
 * Errors are not carried from op to op. Every node that an op may read has exact values, which for floats are
 * small whole numbers. A result that is not such is rounded to them by further ops, and its elements that
 * could round either way are masked. */
#ifndef WEAVE_TESTS_PROGRAM_OPS_H
#define WEAVE_TESTS_PROGRAM_OPS_H

#include "tests/conformance/random_graph.h"

twin *exact_source(wv_dims shape);

/* An op on a and other nodes. `out_raw` gets its result before any rounding, which may be checked too. */
twin *exact_op(const graph *g, twin *a, twin **out_raw);

/* One that gives a's shape and dtype, and may take its memory. */
twin *exact_update(const graph *g, twin *a);

/* t, or t made exact. It is `trusted` if its op is exact wherever the true result is a small whole number. */
twin *made_exact(twin *t, bool trusted);

/* An exact operand of this shape and dtype, made from another node. */
twin *exact_operand(const graph *g, wv_dims shape, wv_dtype dtype);

/* program_routines.c: ops along an axis of a, which is not empty. Each tells whether it is trusted. */
typedef twin *axis_op(const graph *g, twin *a, int axis, bool *out_trusted);
axis_op random_take, random_scatter, random_scan, random_sort, random_product, random_operator;

#endif
