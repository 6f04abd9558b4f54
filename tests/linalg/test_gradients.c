/* First and second derivatives against finite differences, which the CPU works out. */
#include <math.h>
#include <stdio.h>

#include "backend/cpu/lapack.h"
#include "tests/grad/differences.h"

static wv_array *flat(wv_array *a) { return wv_flatten(s, a, 0, -1); }
static wv_array *joined(wv_array *a, wv_array *b) {
  return wv_concatenate(s, WV_ARRAYS(flat(a), flat(b)), 0);
}
static wv_array *adjoint(wv_array *a) { return wv_conjugate(s, wv_matrix_transpose(s, a)); }
static wv_array *row(wv_array *a) { return wv_expand_dims(s, a, WV_DIMS(-2)); }

/* Far from singular, but with rows that must be swapped. */
static wv_array *regular(wv_dims shape, wv_dtype dtype) {
  wv_array *eye = wv_eye(s, shape.at[shape.n - 2], shape.at[shape.n - 1], 0, dtype);
  wv_array *steps = wv_multiply(s, eye, wv_arange(s, 2, 2 + (double)shape.at[shape.n - 1], 1, WV_FLOAT64));
  wv_array *a = wv_add(s, wv_flip(s, steps, WV_DIMS(0)), sampled(shape, -0.3, 0.3, dtype));
  assert_ok(wv_eval(WV_ARRAYS(a)));
  return a;
}

static wv_array *solve(wv_array *const *x, int kind) {
  if (kind == 4) return wv_solve(s, x[0], x[1]);
  return wv_solve_triangular(s, wv_flip(s, x[0], WV_DIMS(-2)), x[1], kind & 1, kind & 2);
}

static wv_array *lstsq(wv_array *const *x, int variant) { return wv_lstsq(s, x[0], x[1], -1); }
static wv_array *power(wv_array *const *x, int n) { return wv_matrix_power(s, x[0], n); }
static wv_array *inv(wv_array *const *x, int variant) { return wv_inv(s, x[0]); }
static wv_array *det(wv_array *const *x, int variant) { return wv_det(s, x[0]); }

/* The second variant drops singular values that are far from zero. */
static wv_array *pinv(wv_array *const *x, int cuts) { return wv_pinv(s, x[0], cuts ? 0.62 : -1); }

/* Of rank 2, and staying so. */
static wv_array *pinv_of_product(wv_array *const *x, int variant) {
  return wv_pinv(s, wv_matmul(s, x[0], x[1]), 1e-9);
}

static wv_array *slogdet(wv_array *const *x, int variant) {
  wv_array *sign, *log_abs;
  assert_ok(wv_slogdet(s, x[0], &sign, &log_abs));
  return joined(sign, log_abs);
}

static wv_array *cholesky(wv_array *const *x, int upper) {
  return wv_cholesky(s, wv_flip(s, x[0], WV_DIMS(-2)), upper);
}

static wv_array *lu(wv_array *const *x, int variant) {
  wv_array *l, *u;
  assert_ok(wv_lu(s, x[0], NULL, &l, &u));
  return joined(l, u);
}

static wv_array *qr(wv_array *const *x, int variant) {
  wv_array *q = NULL, *r;
  assert_ok(wv_qr(s, x[0], variant == 2, variant ? &q : NULL, &r));
  return variant == 1 ? joined(q, r) : r;
}

/* Vectors have a free sign or phase, so these take products in which that cancels. */

static wv_array *svd(wv_array *const *x, int variant) {
  wv_array *u, *values, *vh;
  if (variant == 0) return wv_svdvals(s, x[0]);
  assert_ok(wv_svd(s, x[0], false, &u, &values, &vh));
  return wv_matmul(s, wv_multiply(s, u, row(wv_sin(s, values))), vh);
}

static wv_array *eigh(wv_array *const *x, int variant) {
  wv_array *a = wv_flip(s, x[0], WV_DIMS(-2)), *values, *v;
  if (variant == 0) return wv_eigvalsh(s, a);
  assert_ok(wv_eigh(s, a, &values, &v));
  return wv_matmul(s, wv_multiply(s, v, row(wv_sin(s, values))), adjoint(v));
}

static wv_array *eig(wv_array *const *x, int variant) {
  wv_array *values, *v;
  if (variant == 0) return wv_sum(s, wv_sin(s, wv_eigvals(s, x[0])), WV_DIMS(-1), false);
  assert_ok(wv_eig(s, x[0], &values, &v));
  return wv_matmul(s, wv_multiply(s, v, row(wv_sin(s, values))), adjoint(v));
}

static wv_array *vector_norm(wv_array *const *x, int variant) {
  static const double orders[] = {2, 1, 0, 3, 0.5, -1.5, INFINITY, -INFINITY};
  return wv_vector_norm(s, x[0], orders[variant], WV_DIMS(0), false);
}

static wv_array *matrix_norm(wv_array *const *x, int norm) { return wv_matrix_norm(s, x[0], norm, true); }

#define EACH_DTYPE for (wv_dtype t = WV_FLOAT64; t <= WV_COMPLEX128; t += 2)

static void solves(void **state) {
  EACH_DTYPE {
    for (int kind = 0; kind <= 4; kind++)
      CHECK(solve, kind, regular(WV_DIMS(2, 3, 3), t), sampled(WV_DIMS(3, 2), -1, 1, t));
    CHECK(solve, 4, regular(WV_DIMS(2, 2), t), sampled(WV_DIMS(3, 2, 2), -1, 1, WV_FLOAT64));
    CHECK(lstsq, 0, regular(WV_DIMS(5, 2), t), sampled(WV_DIMS(5), -1, 1, t));
    CHECK(lstsq, 0, regular(WV_DIMS(2, 3), t), sampled(WV_DIMS(2, 2, 1), -1, 1, t));
    CHECK(inv, 0, regular(WV_DIMS(2, 3, 3), t));
    for (int n = -2; n <= 3; n++) CHECK(power, n, regular(WV_DIMS(2, 2), t));
    for (int cuts = 0; cuts < 2; cuts++) CHECK(pinv, cuts, regular(WV_DIMS(4, 3), t));
    CHECK(pinv_of_product, 0, regular(WV_DIMS(3, 2), t), regular(WV_DIMS(2, 3), t));
  }
  CHECK(solve, 4, regular(WV_DIMS(9, 9), WV_FLOAT64), reals(WV_DIMS(9)));
}

static void factorizations(void **state) {
  const wv_dims shapes[] = {WV_DIMS(2, 3, 3), WV_DIMS(4, 2), WV_DIMS(2, 4), WV_DIMS(1, 1)};
  EACH_DTYPE {
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
      CHECK(lu, 0, regular(shapes[i], t));
      for (int variant = 0; variant < 3; variant++) CHECK(qr, variant, regular(shapes[i], t));
      for (int variant = 0; variant < 2; variant++) CHECK(svd, variant, regular(shapes[i], t));
    }
    CHECK(det, 0, regular(shapes[0], t));
    CHECK(slogdet, 0, regular(shapes[0], t));
    for (int variant = 0; variant < 2; variant++) {
      CHECK(cholesky, variant, regular(shapes[0], t));
      CHECK(eigh, variant, regular(shapes[0], t));
      CHECK(eig, variant, sampled(WV_DIMS(2, 3, 3), -1, 1, t));
    }
  }
}

static void norms(void **state) {
  EACH_DTYPE {
    for (int variant = 0; variant < 8; variant++) {
      CHECK(vector_norm, variant, sampled(WV_DIMS(3, 2), 0.2, 2, t));
      CHECK(matrix_norm, variant, regular(WV_DIMS(3, 2), t));
    }
  }
}

#define DOUBLES(m, n, ...) wv_from_host(s, (double[]){__VA_ARGS__}, WV_DIMS(m, n), WV_FLOAT64)

static void assert_gradient(wv_array *y, wv_array *x, wv_array *expected) {
  assert_values(wv_allclose(s, gradient(y, x), expected, 0, 1e-13, false), 1);
}

static void gradients_that_exist_at_singular_points(void **state) {
  wv_array *a = DOUBLES(3, 3, 0, 1, 2, 0, 3, 5, 0, 1, 1), *zero = DOUBLES(2, 2, 0, 0, 0, 0);
  assert_gradient(wv_det(s, a), a, DOUBLES(3, 3, -2, 0, 0, 1, 0, 0, -1, 0, 0));
  assert_gradient(wv_det(s, zero), zero, zero);
  for (int order = 1; order <= 3; order++)
    assert_gradient(wv_vector_norm(s, zero, order, WV_ALL_AXES, false), zero, zero);
  wv_array *eye = DOUBLES(2, 2, 1, 0, 0, 1), *values, *v;
  assert_gradient(wv_svdvals(s, eye), eye, eye);
  assert_gradient(wv_real(s, wv_eigvals(s, eye)), eye, eye);
  assert_gradient(wv_pinv(s, eye, -1), eye, DOUBLES(2, 2, -1, -1, -1, -1));
  assert_ok(wv_eigh(s, eye, &values, &v));
  assert_gradient(values, eye, eye);
  wv_array *huge = DOUBLES(1, 2, 3e300, 4e300);
  assert_gradient(wv_vector_norm(s, huge, 2, WV_ALL_AXES, false), huge, DOUBLES(1, 2, 0.6, 0.8));
}

static void gradients_that_do_not_exist(void **state) {
  wv_array *tall = reals(WV_DIMS(3, 2)), *eye = DOUBLES(2, 2, 1, 0, 0, 1), *x;
  assert_ok(wv_qr(s, tall, true, &x, NULL));
  assert_error(gradient(x, tall), WV_ERR_ARGUMENT, "grad: the vectors that make qr complete*");
  assert_ok(wv_svd(s, tall, true, &x, NULL, NULL));
  assert_error(gradient(x, tall), WV_ERR_ARGUMENT, "grad: the vectors that make svd complete*");
  assert_ok(wv_eigh(s, eye, NULL, &x));
  assert_values(wv_all(s, wv_isfinite(s, gradient(x, eye)), WV_ALL_AXES, false), 0);
}

int main(void) {
  const wvi_lapack *lapack;
  if (!wv_device_available(NULL) || wvi_lapack_find(&lapack) != WV_OK) return puts(wv_last_error()), SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(solves), DEVICE_TEST(factorizations), DEVICE_TEST(norms),
                                     DEVICE_TEST(gradients_that_exist_at_singular_points),
                                     DEVICE_TEST(gradients_that_do_not_exist)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
