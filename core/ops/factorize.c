/* The public factorisations. */
#include "core/ops/linalg.h"

/* Hands out the results that are wanted. If one of those is an error, all are. */
static wv_status deliver(wvi_call call, const wv_array *input, wv_array **const *places, wv_array **results,
                         int count) {
  wv_array *error = NULL;
  for (int i = 0; i < count; i++) {
    if (!results[i]) continue;
    if (!wvi_is_error(results[i]) && wvi_is_inexact(results[i]->dtype))
      results[i] = wvi_rounded_for(call, results[i], input->dtype);
    if (!error && wvi_is_error(results[i])) error = results[i];
  }
  for (int i = 0; i < count; i++)
    if (places[i]) *places[i] = error ? error : results[i];
  return error ? wv_status_of(error) : WV_OK;
}

static wvi_vectors vectors_for(bool wanted, bool complete) {
  return !wanted ? WVI_NO_VECTORS : complete ? WVI_COMPLETE : WVI_REDUCED;
}

wv_array *wv_cholesky(wv_scope *s, wv_array *a, bool upper) {
  const wvi_call call = {s, "cholesky"};
  wv_array *x = wvi_matrices_of(call, a, true);
  WVI_CHECK_INPUTS(call, x);
  /* The transpose of a Hermitian matrix is its conjugate, so this needs no conjugation. */
  wv_array *l = wvi_factorize(call, WVI_CHOLESKY, upper ? TRANSPOSED(x) : x, WVI_NO_VECTORS).at[0];
  return wvi_rounded_for(call, upper ? wv_triu(s, TRANSPOSED(l), 0) : wv_tril(s, l, 0), a->dtype);
}

wv_status wv_lu(wv_scope *s, wv_array *a, wv_array **rows, wv_array **l, wv_array **u) {
  const wvi_call call = {s, "lu"};
  wvi_factors f = wvi_factorize(call, WVI_LU, wvi_matrices_of(call, a, false), WVI_NO_VECTORS);
  wv_array *both = f.at[0];
  if (!wvi_is_error(both)) {
    const int64_t k = wvi_shorter_side(a);
    wv_array *ones = wv_eye(s, wvi_row_count(a), k, 0, both->dtype);
    f = (wvi_factors){{wvi_cast(call, f.at[1], WV_INT64), ADD(wv_tril(s, COLUMNS(both, 0, k), -1), ones),
                       wv_triu(s, ROWS(both, 0, k), 0)}};
  }
  return deliver(call, a, (wv_array * *[]){rows, l, u}, f.at, 3);
}

wv_status wv_qr(wv_scope *s, wv_array *a, bool complete, wv_array **q, wv_array **r) {
  const wvi_call call = {s, "qr"};
  wvi_factors f = wvi_factorize(call, WVI_QR, wvi_matrices_of(call, a, false), vectors_for(q, complete));
  if (!wvi_is_error(f.at[0]))
    f.at[0] = wv_triu(s, ROWS(f.at[0], 0, complete ? WV_NONE : wvi_shorter_side(a)), 0);
  return deliver(call, a, (wv_array * *[]){r, q}, f.at, 2);
}

static wv_status decompose(wvi_call call, int op, wv_array *a, bool complete, wv_array **values,
                           wv_array **left, wv_array **right) {
  wvi_factors f =
      wvi_factorize(call, op, wvi_matrices_of(call, a, op != WVI_SVD), vectors_for(left || right, complete));
  return deliver(call, a, (wv_array * *[]){values, left, right}, f.at, 3);
}

static wv_array *values_of(wvi_call call, int op, wv_array *a) {
  wv_array *values = NULL;
  (void)decompose(call, op, a, false, &values, NULL, NULL);
  return values;
}

wv_status wv_svd(wv_scope *s, wv_array *a, bool complete, wv_array **u, wv_array **values, wv_array **vh) {
  return decompose((wvi_call){s, "svd"}, WVI_SVD, a, complete, values, u, vh);
}

wv_status wv_eigh(wv_scope *s, wv_array *a, wv_array **values, wv_array **vectors) {
  return decompose((wvi_call){s, "eigh"}, WVI_EIGH, a, false, values, vectors, NULL);
}

wv_status wv_eig(wv_scope *s, wv_array *a, wv_array **values, wv_array **vectors) {
  return decompose((wvi_call){s, "eig"}, WVI_EIG, a, false, values, vectors, NULL);
}

wv_array *wv_svdvals(wv_scope *s, wv_array *a) { return values_of((wvi_call){s, "svdvals"}, WVI_SVD, a); }
wv_array *wv_eigvalsh(wv_scope *s, wv_array *a) { return values_of((wvi_call){s, "eigvalsh"}, WVI_EIGH, a); }
wv_array *wv_eigvals(wv_scope *s, wv_array *a) { return values_of((wvi_call){s, "eigvals"}, WVI_EIG, a); }

/* Determinants, from the diagonal of U and the sign of the rows' order. */

#define OVER_DIAGONAL(fold, a) fold(call.scope, a, WV_DIMS(-1), false)

static wv_array *logarithms_of(wvi_call call, wv_array *diagonal) { return OP1(LOG, OP1(ABS, diagonal)); }

static wv_array *sign_of(wvi_call call, wv_array *diagonal, wv_array *order_sign) {
  wv_array *sign = MUL(OVER_DIAGONAL(wv_prod, OP1(SIGN, diagonal)), order_sign);
  return ADD(sign, NUM(0)); /* not -0 */
}

wv_status wv_slogdet(wv_scope *s, wv_array *a, wv_array **sign, wv_array **log_abs) {
  const wvi_call call = {s, "slogdet"};
  const wvi_factors f = wvi_factorize(call, WVI_LU, wvi_matrices_of(call, a, true), WVI_NO_VECTORS);
  wv_array *diagonal = DIAGONAL(f.at[0]);
  wv_array *results[] = {sign_of(call, diagonal, f.at[2]),
                         OVER_DIAGONAL(wv_sum, logarithms_of(call, diagonal))};
  return deliver(call, a, (wv_array * *[]){sign, log_abs}, results, 2);
}

/* The plain product where no part of it can overflow or underflow, and else by logarithms. */
static wv_array *determinant_of(wvi_call call, wv_array *diagonal, wv_array *order_sign) {
  WVI_CHECK_INPUTS(call, diagonal);
  wv_array *logarithms = logarithms_of(call, diagonal);
  const double range = wvi_dtypes[diagonal->dtype].real == WV_FLOAT32 ? 87 : 708;
  wv_array *is_safe = OP2(LESS, OVER_DIAGONAL(wv_sum, OP1(ABS, logarithms)), NUM(range));
  wv_array *safe_factors = WHERE(AS_COLUMN(is_safe), diagonal, NUM(1));
  return WHERE(is_safe, MUL(OVER_DIAGONAL(wv_prod, safe_factors), order_sign),
               MUL(sign_of(call, diagonal, order_sign), OP1(EXP, OVER_DIAGONAL(wv_sum, logarithms))));
}

/* The gradient is the matrix of cofactors, det(a) inv(a)*. A singular matrix has one too, and moving each
 * zero pivot by a rounding error changes that by no more. */
static wv_array *det_rule(wv_scope *s, wv_array *g, wv_array *output, wv_array *const *inputs, size_t which,
                          void *unused) {
  (void)output, (void)which, (void)unused;
  const wvi_call call = {s, "det"};
  wv_array *a = inputs[0];
  const int64_t n = wvi_row_count(a);
  const wvi_factors f = wvi_factorize(call, WVI_LU, a, WVI_NO_VECTORS);
  const double epsilon = wvi_dtypes[a->dtype].real == WV_FLOAT32 ? 0x1p-23 : 0x1p-52;
  wv_array *size = wv_stop_gradient(s, wv_max(s, OP1(ABS, a), WV_DIMS(-2), false));
  size = MUL(WHERE(OP2(EQUAL, size, NUM(0)), NUM(epsilon), size), NUM(epsilon));
  wv_array *diagonal = DIAGONAL(f.at[0]);
  diagonal = ADD(diagonal, WHERE(OP2(EQUAL, diagonal, NUM(0)), size, NUM(0)));
  wv_array *both = WHERE(ON_DIAGONAL(n), AS_ROW(diagonal), f.at[0]);
  wv_array *order = wvi_cast(call, OP2(EQUAL, AS_COLUMN(f.at[1]), wvi_positions(call, 1, &n)), a->dtype);
  wv_array *inverse = wvi_substitute(call, both, wvi_substitute(call, both, order, false, true), true, false);
  wv_array *adjugate = MUL(AS_ROW(AS_COLUMN(determinant_of(call, diagonal, f.at[2]))), inverse);
  return MUL(AS_ROW(AS_COLUMN(g)), ADJOINT(adjugate));
}

wv_array *wv_det(wv_scope *s, wv_array *a) {
  const wvi_call call = {s, "det"};
  wv_array *x = wvi_matrices_of(call, a, true);
  WVI_CHECK_INPUTS(call, x);
  const wvi_factors f = wvi_factorize(call, WVI_LU, x, WVI_NO_VECTORS);
  wv_array *det = determinant_of(call, DIAGONAL(f.at[0]), f.at[2]);
  return wvi_rounded_for(call, wv_custom_vjp(s, det, &x, 1, det_rule, NULL, NULL), a->dtype);
}
