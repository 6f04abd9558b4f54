/* Linear systems, least squares, inverses and powers. */
#include <math.h>

#include "core/ops/linalg.h"

wv_array *wv_solve(wv_scope *s, wv_array *a, wv_array *b) {
  const wvi_call call = {s, "solve"};
  wv_array *left = a, *right = b, *error = wvi_system_of(call, &left, &right, true);
  return error ? error : wvi_solution_for(call, wvi_solve(call, left, right), a, b);
}

wv_array *wv_solve_triangular(wv_scope *s, wv_array *a, wv_array *b, bool upper, bool unit_diagonal) {
  const wvi_call call = {s, "solve_triangular"};
  wv_array *left = a, *right = b, *error = wvi_system_of(call, &left, &right, true);
  return error ? error
               : wvi_solution_for(call, wvi_substitute(call, left, right, upper, unit_diagonal), a, b);
}

/* The transpose's inverse comes out transposed, which leaves this one row-major. */
static wv_array *inverse_of(wvi_call call, wv_array *a) {
  WVI_CHECK_INPUTS(call, a);
  wv_array *identity = wv_eye(call.scope, wvi_row_count(a), wvi_row_count(a), 0, a->dtype);
  return TRANSPOSED(wvi_solve(call, TRANSPOSED(a), TRANSPOSED(identity)));
}

wv_array *wv_inv(wv_scope *s, wv_array *a) {
  const wvi_call call = {s, "inv"};
  wv_array *inverse = inverse_of(call, wvi_matrices_of(call, a, true));
  return wvi_is_error(inverse) ? inverse : wvi_rounded_for(call, inverse, a->dtype);
}

wv_array *wv_matrix_transpose(wv_scope *s, wv_array *a) {
  const wvi_call call = {s, "matrix_transpose"};
  WVI_CHECK_INPUTS(call, a);
  return a->rank < 2 ? wvi_matrices_of(call, a, false) : TRANSPOSED(a);
}

wv_array *wv_matrix_power(wv_scope *s, wv_array *a, int64_t n) {
  const wvi_call call = {s, "matrix_power"};
  wv_array *base = wvi_matrices_of(call, a, true), *result = NULL;
  WVI_CHECK_INPUTS(call, base);
  if (n == 0) /* which depends on a, with a gradient of zero */
    return WHERE(wvi_number(call, 0, WV_BOOL), a, wv_eye(s, wvi_row_count(a), wvi_row_count(a), 0, a->dtype));
  const bool stays_whole = n > 0 && !wvi_is_inexact(a->dtype);
  base = stays_whole ? a : n < 0 ? inverse_of(call, base) : base;
  for (uint64_t left = n < 0 ? 0 - (uint64_t)n : (uint64_t)n; left; left >>= 1) {
    if (left & 1) result = result ? MATMUL(result, base) : base;
    if (left > 1) base = MATMUL(base, base);
  }
  return wvi_reshape(call, stays_whole ? result : wvi_rounded_for(call, result, a->dtype), a->rank,
                     wvi_shape(a));
}

/* A caller's rcond as a scalar, for matrices like a. */
static wv_array *cutoff_of(wvi_call call, const wv_array *a, double rcond) {
  WVI_DEFAULT_FLOATS;
  if (isnan(rcond)) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "rcond is NaN");
  const wv_dtype real = wvi_dtypes[a->dtype].real;
  const double longer = (double)(wvi_row_count(a) + wvi_column_count(a) - wvi_shorter_side(a));
  return wvi_number(call, rcond < 0 ? longer * (real == WV_FLOAT32 ? 0x1p-23 : 0x1p-52) : rcond, real);
}

static wv_array *are_kept(wvi_call call, wv_array *values, wv_array *cutoff) {
  return OP2(GREATER, values, MUL(COLUMNS(values, 0, 1), cutoff));
}

/* Of the singular values that are kept, and 0 for the rest. */
static wv_array *reciprocals_of(wvi_call call, wv_array *values, wv_array *cutoff) {
  wv_array *kept = are_kept(call, values, cutoff);
  return WHERE(kept, OP1(RECIPROCAL, WHERE(kept, values, NUM(1))), NUM(0));
}

wv_array *wv_matrix_rank(wv_scope *s, wv_array *a, double rcond) {
  const wvi_call call = {s, "matrix_rank"};
  a = wvi_matrices_of(call, a, false);
  WVI_CHECK_INPUTS(call, a);
  wv_array *values = wvi_factorize(call, WVI_SVD, a, WVI_NO_VECTORS).at[0];
  return wv_sum(s, are_kept(call, values, cutoff_of(call, a, rcond)), WV_DIMS(-1), false);
}

/* The gradient of the pseudo-inverse, by divided differences of f(s) = 1/s or 0. Unlike the gradients of u
 * and vh, it exists where singular values repeat. */
static wv_array *pinv_gradient(wvi_call call, wv_array *g, wv_array *a, wv_array *cutoff) {
  WVI_CHECK_INPUTS(call, g, a);
  if (wvi_row_count(a) < wvi_column_count(a))
    return TRANSPOSED(pinv_gradient(call, TRANSPOSED(g), TRANSPOSED(a), cutoff));
  const wvi_factors svd = wvi_factorize(call, WVI_SVD, a, WVI_REDUCED);
  wv_array *values = svd.at[0], *u = svd.at[1], *vh = svd.at[2];
  wv_array *kept = are_kept(call, values, cutoff), *f = reciprocals_of(call, values, cutoff);
  wv_array *alike = OP2(EQUAL, AS_COLUMN(kept), AS_ROW(kept)), *products = MUL(AS_COLUMN(f), AS_ROW(f));
  wv_array *gaps = WHERE(alike, NUM(1), SUB(AS_COLUMN(values), AS_ROW(values)));
  wv_array *sums = WHERE(alike, NUM(1), ADD(AS_COLUMN(values), AS_ROW(values)));
  wv_array *for_hermitian = WHERE(alike, NEG(products), DIV(SUB(AS_COLUMN(f), AS_ROW(f)), gaps));
  wv_array *for_skew = WHERE(alike, products, DIV(ADD(AS_COLUMN(f), AS_ROW(f)), sums));
  wv_array *turned = ADJOINT(MATMUL(vh, g)), *inside = MATMUL(ADJOINT(u), turned), *mirror = ADJOINT(inside);
  wv_array *twice = ADD(MUL(ADD(inside, mirror), for_hermitian), MUL(SUB(inside, mirror), for_skew));
  wv_array *outside = MUL(MUL(SUB(turned, MATMUL(u, inside)), AS_ROW(f)), AS_ROW(f));
  return MATMUL(ADD(MATMUL(u, MUL(twice, NUM(0.5))), outside), vh);
}

static wv_array *pinv_rule(wv_scope *s, wv_array *g, wv_array *output, wv_array *const *inputs, size_t which,
                           void *unused) {
  (void)output, (void)which, (void)unused;
  return pinv_gradient((wvi_call){s, "pinv"}, g, inputs[0], inputs[1]);
}

static wv_array *pseudo_inverse_of(wvi_call call, wv_array *a, wv_array *cutoff) {
  WVI_CHECK_INPUTS(call, a, cutoff);
  const wvi_factors svd = wvi_factorize(call, WVI_SVD, a, WVI_REDUCED);
  wv_array *scaled = MUL(ADJOINT(svd.at[2]), AS_ROW(reciprocals_of(call, svd.at[0], cutoff)));
  return wv_custom_vjp(call.scope, MATMUL(scaled, ADJOINT(svd.at[1])), WV_ARRAYS(a, cutoff), pinv_rule, NULL,
                       NULL);
}

wv_array *wv_pinv(wv_scope *s, wv_array *a, double rcond) {
  const wvi_call call = {s, "pinv"};
  wv_array *x = wvi_matrices_of(call, a, false);
  WVI_CHECK_INPUTS(call, x);
  return wvi_rounded_for(call, pseudo_inverse_of(call, x, cutoff_of(call, x, rcond)), a->dtype);
}

/* Makes a tall system square. The R of a and b side by side holds the R of a and Q* b, and takes no Q. */
static void shorten(wvi_call call, wv_array **a, wv_array **b) {
  const int64_t n = wvi_column_count(*a), columns = wvi_column_count(*b);
  wv_dims joined = wv_shape(*a);
  joined.at[joined.n - 1] = columns;
  if (!(*a)->size || columns > n || wvi_row_count(*a) < 2 * n || !wvi_has_shape(*b, joined.n, joined.at))
    return;
  wv_array *both = wv_concatenate(call.scope, WV_ARRAYS(*a, *b), -1);
  wv_array *r = ROWS(wvi_factorize(call, WVI_QR, both, WVI_NO_VECTORS).at[0], 0, n);
  *a = wv_triu(call.scope, COLUMNS(r, 0, n), 0);
  *b = COLUMNS(r, n, WV_NONE);
}

/* That of pinv(a) @ b. The inputs are a, b and the cutoff. */
static wv_array *lstsq_rule(wv_scope *s, wv_array *g, wv_array *output, wv_array *const *inputs, size_t which,
                            void *unused) {
  (void)output, (void)unused;
  const wvi_call call = {s, "lstsq"};
  if (which == 1) return MATMUL(ADJOINT(pseudo_inverse_of(call, inputs[0], inputs[2])), g);
  return pinv_gradient(call, MATMUL(g, ADJOINT(inputs[1])), inputs[0], inputs[2]);
}

wv_array *wv_lstsq(wv_scope *s, wv_array *a, wv_array *b, double rcond) {
  const wvi_call call = {s, "lstsq"};
  wv_array *left = a, *right = b, *error = wvi_system_of(call, &left, &right, false);
  if (error) return error;
  wv_array *cutoff = cutoff_of(call, left, rcond);
  wv_array *const inputs[] = {left, right, cutoff};
  shorten(call, &left, &right);
  const wvi_factors svd = wvi_factorize(call, WVI_SVD, left, WVI_REDUCED);
  wv_array *weights =
      MUL(AS_COLUMN(reciprocals_of(call, svd.at[0], cutoff)), MATMUL(ADJOINT(svd.at[1]), right));
  wv_array *x = wv_custom_vjp(s, MATMUL(ADJOINT(svd.at[2]), weights), inputs, 3, lstsq_rule, NULL, NULL);
  return wvi_solution_for(call, x, a, b);
}
