/* What linear algebra and its gradients are built from. Unless a builder says otherwise, it takes matrices in
 * a dtype that LAPACK has, and passes errors on. */
#ifndef WEAVE_OPS_LINALG_H
#define WEAVE_OPS_LINALG_H

#include "backend/routines/linalg.h"
#include "core/ops/formula.h"
#include "core/ops/matmul.h"

static inline int64_t wvi_row_count(const wv_array *a) { return wvi_shape(a)[a->rank - 2]; }
static inline int64_t wvi_column_count(const wv_array *a) { return wvi_shape(a)[a->rank - 1]; }
static inline int64_t wvi_shorter_side(const wv_array *a) {
  return wvi_row_count(a) < wvi_column_count(a) ? wvi_row_count(a) : wvi_column_count(a);
}

/* More shorthand for formulas. A row or a column is a matrix made of the vectors along the last axis. */
#define TRANSPOSED(a) wv_swapaxes(call.scope, a, -1, -2)
#define ADJOINT(a) wvi_conjugated(call, TRANSPOSED(a))
#define MATMUL(a, b) wv_matmul(call.scope, a, b)
#define AS_ROW(a) wv_expand_dims(call.scope, a, WV_DIMS(-2))
#define AS_COLUMN(a) wv_expand_dims(call.scope, a, WV_DIMS(-1))
#define ROWS(a, first, end) wv_slice(call.scope, a, -2, first, end, 1)
#define COLUMNS(a, first, end) wv_slice(call.scope, a, -1, first, end, 1)
#define DIAGONAL(a) wv_diagonal(call.scope, a, 0, -2, -1)
#define ON_DIAGONAL(n) wv_eye(call.scope, n, n, 0, WV_BOOL)

static inline wv_array *wvi_conjugated(wvi_call call, wv_array *a) {
  return wvi_is_complex(wv_dtype_of(a)) ? OP1(CONJUGATE, a) : a;
}

/* The dtype in which matrices of any dtype are factorised. */
static inline wv_dtype wvi_linalg_dtype(wv_dtype dtype) {
  return !wvi_is_inexact(dtype) && wvi_dtypes[dtype].size >= 4 ? WV_FLOAT64 : wvi_working(dtype);
}

/* Checks that a caller's array is matrices, perhaps square ones, and casts it to that dtype. */
wv_array *wvi_matrices_of(wvi_call call, wv_array *a, bool square);

/* A result in the precision that the caller's input asks for. It stays real or complex. */
wv_array *wvi_rounded_for(wvi_call call, wv_array *result, wv_dtype input);

typedef enum { WVI_NO_VECTORS, WVI_REDUCED, WVI_COMPLETE } wvi_vectors;

/* The outputs of backend/routines/linalg.h, with a's batch axes and each matrix the right way round. Those
 * that the op lacks are NULL. On an error, all three are errors. */
typedef struct {
  wv_array *at[3];
} wvi_factors;

/* Any op without a b. Here an SVD may be wide, and a may be empty. */
wvi_factors wvi_factorize(wvi_call call, int op, wv_array *a, wvi_vectors vectors);

/* The solves. a and b are matrices of one dtype, and their batches broadcast. */
wv_array *wvi_solve(wvi_call call, wv_array *a, wv_array *b);
wv_array *wvi_substitute(wvi_call call, wv_array *a, wv_array *b, bool upper, bool unit);

/* Checks a caller's a and b, which have any dtypes and of which b may be a vector, and makes matrices of
 * them. Returns NULL, or an error. */
wv_array *wvi_system_of(wvi_call call, wv_array **a, wv_array **b, bool square);

/* The caller's result from the solution of such a system. */
wv_array *wvi_solution_for(wvi_call call, wv_array *x, const wv_array *a, const wv_array *b);

#endif
