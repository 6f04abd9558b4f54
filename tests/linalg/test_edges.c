/* Known answers, dtypes, broadcasts, empty arrays, norms and errors, on the default device. */
#include <math.h>
#include <stdio.h>

#include "backend/cpu/lapack.h"
#include "matrices.h"

#define MATRIX(dtype, m, n, ...)                                                                             \
  wv_astype(s, wv_from_host(s, (double[]){__VA_ARGS__}, WV_DIMS(m, n), WV_FLOAT64), dtype)
#define FLOATS(m, n, ...) wv_from_host(s, (float[]){__VA_ARGS__}, WV_DIMS(m, n), WV_FLOAT32)

#define assert_close(a, ...)                                                                                 \
  check_close(a, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double), __LINE__)

static void check_close(wv_array *a, const double *expected, size_t count, int line) {
  double got[16];
  assert_int_equal(wv_size(a), count);
  assert_ok(wv_read(a, got, count, WV_FLOAT64));
  for (size_t i = 0; i < count; i++)
    if (got[i] != expected[i] && !(fabs(got[i] / expected[i] - 1) < 2e-5))
      fail_msg("line %d: element %zu is %.9g, not %.9g", line, i, got[i], expected[i]);
}

#define assert_no_answer(a, message) assert_fails(wv_eval(WV_ARRAYS(a)), WV_ERR_VALUE, message)

static void known_answers(void **state) {
  assert_close(wv_pinv(s, FLOATS(2, 2, 3, 1, 3, 1), -1), 0.15, 0.15, 0.05, 0.05);
  assert_close(wv_lstsq(s, FLOATS(4, 2, 1, 0, 1, 1, 1, 2, 1, 3), VECTOR(float, WV_FLOAT32, 1, 3, 4, 8), -1),
               0.7, 2.2);
  assert_values(wv_det(s, FLOATS(2, 2, 1, 2, 4, 6)), -2);
  assert_values(wv_svdvals(s, FLOATS(2, 2, 0x1p-100F, 0, 0, -3)), 3, 0x1p-100);
  assert_values(wv_matrix_rank(s, FLOATS(2, 2, 4, 0, 0, 1), 0.25), 1);
  assert_values(wv_matrix_transpose(s, FLOATS(2, 2, 1, 2, 3, 4)), 1, 3, 2, 4);
  wv_array *turn = wv_eigvals(s, FLOATS(2, 2, 0, -2, 2, 0)), *q, *r;
  assert_close(wv_imag(s, turn), 2, -2);
  assert_ok(wv_qr(s, FLOATS(2, 2, 3, 5, 4, 10), false, &q, &r)); /* with LAPACK's signs */
  assert_close(r, -5, -11, 0, 2);
}

static void determinants_do_not_overflow_on_the_way(void **state) {
  wv_array *ones = wv_eye(s, 4, 4, 0, WV_FLOAT32), *sign, *log_abs;
  assert_close(wv_det(s, wv_multiply(s, ones, FLOATS(1, 4, 1e30F, -1e30F, 1e-30F, 3e-30F))), -3);
  assert_close(wv_det(s, wv_multiply(s, ones, FLOATS(1, 4, 1e-22F, 1e-22F, 1e22F, 1e22F))), 1);
  assert_ok(wv_slogdet(s, wv_multiply(s, ones, FLOATS(1, 4, 1e30F, -1e30F, 1e30F, 1e30F)), &sign, &log_abs));
  assert_values(sign, -1);
  assert_close(log_abs, 120 * log(10));
  assert_ok(wv_slogdet(s, FLOATS(2, 2, 1, 2, 2, 4), &sign, &log_abs));
  assert_values(sign, 0);
  assert_values(log_abs, -INFINITY);
  assert_values(wv_det(s, FLOATS(2, 2, 1, 2, 2, 4)), 0);
}

static void powers(void **state) {
  wv_array *fibonacci = MATRIX(WV_INT64, 2, 2, 1, 1, 1, 0), *power = wv_matrix_power(s, fibonacci, 70);
  assert_dtype(power, WV_INT64);
  assert_values(power, 308061521170129, 190392490709135, 190392490709135, 117669030460994);
  assert_values(wv_matrix_power(s, fibonacci, 0), 1, 0, 0, 1);
  assert_values(wv_matrix_power(s, fibonacci, 1), 1, 1, 1, 0);
  assert_dtype(wv_matrix_power(s, fibonacci, -3), WV_FLOAT32);
  assert_values(wv_matrix_power(s, fibonacci, -3), -1, 2, 2, -3);
  assert_values(wv_matrix_power(s, FLOATS(2, 2, 0, 1, 1, 0), INT64_MIN), 1, 0, 0, 1);
}

static void dtypes_follow_the_input(void **state) {
  for (wv_dtype dtype = WV_BOOL; dtype <= WV_COMPLEX128; dtype++) {
    const wv_dtype floating = dtype < WV_FLOAT16 ? WV_FLOAT32 : dtype;
    const wv_dtype real = dtype == WV_COMPLEX64 ? WV_FLOAT32 : dtype == WV_COMPLEX128 ? WV_FLOAT64 : floating;
    wv_array *a = wv_eye(s, 2, 2, 0, dtype), *u, *values, *rows;
    assert_ok(wv_svd(s, a, false, &u, &values, NULL));
    assert_ok(wv_lu(s, a, &rows, NULL, NULL));
    wv_array *const same[] = {u,
                              wv_solve(s, a, a),
                              wv_inv(s, a),
                              wv_det(s, a),
                              wv_pinv(s, a, -1),
                              wv_lstsq(s, a, a, -1),
                              wv_cholesky(s, a, true)};
    for (size_t i = 0; i < COUNT_OF(same); i++) assert_dtype(same[i], floating);
    wv_array *const reals[] = {values, wv_eigvalsh(s, a), wv_matrix_norm(s, a, WV_NORM_1, false),
                               wv_vector_norm(s, a, 0, WV_ALL_AXES, false)};
    for (size_t i = 0; i < COUNT_OF(reals); i++) assert_dtype(reals[i], real);
    assert_dtype(wv_eigvals(s, a), real == WV_FLOAT64 ? WV_COMPLEX128 : WV_COMPLEX64);
    assert_dtype(rows, WV_INT64);
    assert_dtype(wv_matrix_rank(s, a, -1), WV_INT64);
  }
  assert_values(wv_inv(s, MATRIX(WV_BFLOAT16, 2, 2, 2, 1, 0, 4)), 0.5, -0.125, 0, 0.25);
  assert_dtype(wv_solve(s, FLOATS(1, 1, 2), wv_ones(s, WV_DIMS(1), WV_COMPLEX128)), WV_COMPLEX128);
  /* float32 holds neither element. */
  assert_close(wv_det(s, MATRIX(WV_INT32, 2, 2, 1, 100000001, 1, 100000003)), 2);
}

static void batches_broadcast(void **state) {
  wv_array *two =
      wv_multiply(s, wv_eye(s, 2, 2, 0, WV_FLOAT32), wv_reshape(s, FLOATS(1, 2, 2, 4), WV_DIMS(2, 1, 1, 1)));
  wv_array *three = wv_reshape(s, FLOATS(3, 2, 4, 8, 12, 16, 20, 24), WV_DIMS(3, 2, 1));
  assert_shape(wv_solve(s, two, three), WV_DIMS(2, 3, 2, 1));
  assert_values(wv_solve(s, two, three), 2, 4, 6, 8, 10, 12, 1, 2, 3, 4, 5, 6);
  wv_array *vector = wv_solve(s, two, VECTOR(float, WV_FLOAT32, 4, 8));
  assert_shape(vector, WV_DIMS(2, 1, 2));
  assert_values(vector, 2, 4, 1, 2);
  wv_array *pairs = wv_reshape(s, FLOATS(2, 4, 1, 2, 3, 4, 5, 6, 7, 8), WV_DIMS(2, 2, 2));
  assert_values(wv_solve(s, FLOATS(2, 2, 0, 1, 2, 0), pairs), 1.5, 2, 1, 2, 3.5, 4, 5, 6);
  assert_shape(
      wv_lstsq(s, wv_ones(s, WV_DIMS(5, 1, 6, 2), WV_FLOAT32), wv_ones(s, WV_DIMS(4, 6, 3), WV_FLOAT32), -1),
      WV_DIMS(5, 4, 2, 3));
}

/* Threads then share the columns. */
static void one_small_matrix_solves_many_columns(void **state) {
  const matrices a = scaled(random_matrices(1, 3, 3, WV_FLOAT32), 1, 4),
                 b = random_matrices(1, 3, 12001, WV_FLOAT32);
  assert_near(product(a, matrices_of(wv_solve(s, array_of(a, WV_FLOAT32, 0), array_of(b, WV_FLOAT32, 0)))), b,
              1e-6);
  forget_matrices();
}

static wv_array *nothing(wv_dims shape) { return wv_zeros(s, shape, WV_FLOAT32); }

#define assert_empty(a, ...)                                                                                 \
  (assert_shape(a, WV_DIMS(__VA_ARGS__)), assert_int_equal(wv_eval(WV_ARRAYS(a)), WV_OK))

static void empty_arrays(void **state) {
  wv_array *none = nothing(WV_DIMS(0, 0)), *no_batch = nothing(WV_DIMS(0, 3, 3)),
           *thin = nothing(WV_DIMS(2, 0));
  wv_array *x, *y, *z;
  assert_empty(wv_cholesky(s, none, false), 0, 0);
  assert_empty(wv_cholesky(s, no_batch, true), 0, 3, 3);
  assert_empty(wv_inv(s, no_batch), 0, 3, 3);
  assert_empty(wv_solve(s, none, nothing(WV_DIMS(0))), 0);
  assert_empty(wv_solve(s, nothing(WV_DIMS(2, 2)), thin), 2, 0);
  assert_empty(wv_det(s, no_batch), 0);
  assert_empty(wv_eigvals(s, no_batch), 0, 3);
  assert_empty(wv_eigvalsh(s, none), 0);
  assert_empty(wv_pinv(s, thin, -1), 0, 2);
  assert_empty(wv_matrix_power(s, no_batch, -2), 0, 3, 3);
  assert_values(wv_det(s, nothing(WV_DIMS(2, 0, 0))), 1, 1);
  assert_values(wv_matrix_rank(s, thin, -1), 0);
  assert_values(wv_lstsq(s, nothing(WV_DIMS(0, 2)), nothing(WV_DIMS(0)), -1), 0, 0);
  assert_ok(wv_slogdet(s, none, &x, &y));
  assert_values(x, 1);
  assert_values(y, 0);
  assert_ok(wv_qr(s, thin, true, &x, &y));
  assert_values(x, 1, 0, 0, 1);
  assert_empty(y, 2, 0);
  assert_ok(wv_svd(s, nothing(WV_DIMS(0, 2)), true, &x, &y, &z));
  assert_empty(x, 0, 0);
  assert_empty(y, 0);
  assert_values(z, 1, 0, 0, 1);
  assert_ok(wv_lu(s, thin, &x, &y, &z));
  assert_values(x, 0, 1);
  assert_empty(y, 2, 0);
  assert_empty(z, 0, 0);
  for (wv_norm norm = 0; norm <= WV_NORM_INF; norm++) assert_values(wv_matrix_norm(s, thin, norm, false), 0);
  assert_error(wv_matrix_norm(s, thin, WV_NORM_MINUS_2, false), WV_ERR_SHAPE,
               "matrix_norm: there is no smallest*");
  assert_values(wv_vector_norm(s, thin, 3, WV_DIMS(1), false), 0, 0);
}

static void norms(void **state) {
  wv_array *rows = FLOATS(8, 2, 5, -12, 0, 0, 3e30F, 4e30F, 3e-30F, -4e-30F, 0x3p-149F, 0x4p-149F, INFINITY,
                          1, 0, -2, 1e30F, 1e-30F);
#define NORM(order) wv_vector_norm(s, rows, order, WV_DIMS(1), false)
  assert_close(NORM(2), 13, 0, 5e30, 5e-30, 0x5p-149, INFINITY, 2, 1e30);
  assert_close(NORM(1), 17, 0, 7e30, 7e-30, 0x7p-149, INFINITY, 2, 1e30);
  assert_close(NORM(0), 2, 0, 2, 2, 2, 2, 1, 2);
  assert_close(NORM(INFINITY), 12, 0, 4e30, 4e-30, 0x4p-149, INFINITY, 2, 1e30);
  assert_close(NORM(-INFINITY), 5, 0, 3e30, 3e-30, 0x3p-149, 1, 0, 1e-30);
  assert_close(NORM(3), cbrt(1853), 0, cbrt(91) * 1e30, cbrt(91) * 1e-30, 0x4p-149, INFINITY, 2, 1e30);
  assert_close(NORM(-2), 60.0 / 13, 0, 2.4e30, 2.4e-30, 0x2p-149, 1, 0, 1e-30);
  assert_values(wv_vector_norm(s, FLOATS(1, 2, NAN, 1), 2, WV_ALL_AXES, false), NAN);
  wv_array *huge = wv_from_host(s, (double[]){3e300, 4e300, 0, -12e300}, WV_DIMS(2), WV_COMPLEX128);
  assert_close(wv_vector_norm(s, huge, 2, WV_ALL_AXES, false), 13e300);
  assert_close(wv_vector_norm(s, MATRIX(WV_FLOAT16, 1, 2, 3000, 4000), 2, WV_ALL_AXES, false), 5000);

  wv_array *a = FLOATS(2, 2, 3, 0, -4, 5);
  const double expected[] = {sqrt(50), 4 * sqrt(5), 7, 3 * sqrt(5), 9, 5, sqrt(5), 3};
  for (wv_norm norm = 0; norm <= WV_NORM_MINUS_INF; norm++) {
    assert_close(wv_matrix_norm(s, a, norm, false), expected[norm]);
    assert_shape(wv_matrix_norm(s, nothing(WV_DIMS(4, 2, 3)), norm, true), WV_DIMS(4, 1, 1));
  }
}

/* Identities, with one element of the last changed. */
static wv_array *flawed(int64_t count, int64_t n, int64_t row, int64_t column, double value) {
  const matrices a = identities(count, n);
  AT(a, count - 1, row, column) = value;
  wv_array *out = array_of(a, WV_FLOAT32, 0);
  forget_matrices();
  return out;
}

static void a_matrix_without_an_answer_is_an_error(void **state) {
  assert_no_answer(wv_inv(s, FLOATS(2, 2, 2, 4, 1, 2)), "inv: a matrix is singular");
  static const int64_t sizes[][2] = {{1, 4}, {3, 12}, {130, 12}, {3, 40}};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    const int64_t count = sizes[i][0], n = sizes[i][1];
    wv_array *singular = flawed(count, n, 2, 2, 0), *b = wv_ones(s, WV_DIMS(n), WV_FLOAT32), *u;
    assert_no_answer(wv_solve(s, singular, b), "solve: a matrix is singular");
    assert_no_answer(wv_solve_triangular(s, singular, b, true, false),
                     "solve_triangular: a matrix is singular");
    const double flaws[] = {3, 1e30, NAN, INFINITY};
    for (size_t k = 0; k < COUNT_OF(flaws); k++) {
      wv_array *a = flawed(count, n, 3, 1, flaws[k]);
      assert_no_answer(wv_cholesky(s, a, false), "cholesky: a matrix is not positive definite");
      if (isfinite(flaws[k])) continue;
      assert_ok(wv_svd(s, a, true, &u, NULL, NULL));
      assert_no_answer(u, "svd: a matrix has a NaN or an infinity*");
      assert_no_answer(wv_eigvalsh(s, a), "eigvalsh: a matrix has a NaN*");
      assert_no_answer(wv_eigvals(s, a), "eigvals: a matrix has a NaN*");
    }
    /* Elsewhere a NaN spreads, and only within its matrix. */
    for (int64_t row = 1; row <= 2; row++) {
      const matrices a = identities(count, n);
      AT(a, count - 1, 1, 1) = 0;
      AT(a, count - 1, row, 1) = NAN;
      AT(a, count - 1, 1, 2) = 1;
      const matrices x = matrices_of(wv_solve(s, array_of(a, WV_FLOAT32, 0), b));
      assert_true(!isfinite(creal(AT(x, count - 1, 0, 1))) && (count == 1 || AT(x, 0, 0, 1) == 1));
    }
    forget_matrices();
  }
  assert_no_answer(wv_lstsq(s, FLOATS(2, 1, 1, INFINITY), FLOATS(2, 1, 1, 1), -1),
                   "lstsq: a matrix has a NaN*");
  assert_values(wv_inv(s, FLOATS(2, 2, 2, 0, 0, 4)), 0.5, 0, 0, 0.25);
}

static void bad_arguments_are_refused_at_the_call(void **state) {
  wv_array *wide = nothing(WV_DIMS(2, 3)), *square = nothing(WV_DIMS(2, 2)), *vector = nothing(WV_DIMS(3)),
           *x, *y;
  assert_error(wv_inv(s, wide), WV_ERR_SHAPE, "inv: shape (2,3) is not square");
  assert_error(wv_svdvals(s, vector), WV_ERR_SHAPE, "svdvals: shape (3,) is not a matrix");
  assert_error(wv_matrix_transpose(s, vector), WV_ERR_SHAPE, "matrix_transpose: shape (3,) is not a matrix");
  assert_error(wv_solve(s, square, vector), WV_ERR_SHAPE,
               "solve: a of shape (2,2) and b of shape (3,) differ*");
  assert_error(wv_lstsq(s, square, wv_float(s, 1), -1), WV_ERR_SHAPE,
               "lstsq: a of shape (2,2) and b of shape ()*");
  assert_error(wv_solve(s, nothing(WV_DIMS(2, 1, 1)), nothing(WV_DIMS(3, 1, 1))), WV_ERR_SHAPE,
               "solve: the batches of (2,1,1) and (3,1,1) do not broadcast");
  assert_error(wv_pinv(s, wide, NAN), WV_ERR_ARGUMENT, "pinv: rcond is NaN");
  assert_error(wv_matrix_norm(s, wide, (wv_norm)99, false), WV_ERR_ARGUMENT, "matrix_norm: 99 is not a norm");
  assert_error(wv_vector_norm(s, wide, NAN, WV_ALL_AXES, false), WV_ERR_ARGUMENT,
               "vector_norm: the order is NaN");
  assert_error(wv_vector_norm(s, wide, 2, WV_DIMS(2), false), WV_ERR_ARGUMENT, "vector_norm: axis 2*");
  assert_int_equal(wv_eigh(s, wide, &x, &y), WV_ERR_SHAPE);
  assert_error(x, WV_ERR_SHAPE, "eigh: shape (2,3) is not square");
  assert_ptr_equal(x, y);
}

/* A NULL array or scope is an error that names the op, and an error array is passed on. */
static void errors_are_passed_on(void **state) {
  wv_array *good = nothing(WV_DIMS(2, 2)), *earlier = wv_inv(s, nothing(WV_DIMS(3))), *x[6];
  for (int kind = 0; kind < 3; kind++) {
    wv_scope *in = kind == 2 ? NULL : s;
    wv_array *bad = (wv_array *[]){NULL, earlier, good}[kind];
    const wv_status statuses[] = {wv_slogdet(in, bad, NULL, &x[0]),  wv_lu(in, bad, NULL, NULL, &x[1]),
                                  wv_qr(in, bad, true, &x[2], NULL), wv_svd(in, bad, true, NULL, NULL, &x[3]),
                                  wv_eigh(in, bad, NULL, &x[4]),     wv_eig(in, bad, &x[5], NULL)};
    wv_array *const results[] = {x[0],
                                 x[1],
                                 x[2],
                                 x[3],
                                 x[4],
                                 x[5],
                                 wv_solve(in, bad, good),
                                 wv_solve(in, good, bad),
                                 wv_solve_triangular(in, good, bad, true, true),
                                 wv_lstsq(in, bad, good, -1),
                                 wv_inv(in, bad),
                                 wv_pinv(in, bad, -1),
                                 wv_matrix_rank(in, bad, -1),
                                 wv_matrix_power(in, bad, 2),
                                 wv_matrix_transpose(in, bad),
                                 wv_det(in, bad),
                                 wv_cholesky(in, bad, true),
                                 wv_svdvals(in, bad),
                                 wv_eigvalsh(in, bad),
                                 wv_eigvals(in, bad),
                                 wv_vector_norm(in, bad, 2, WV_ALL_AXES, false),
                                 wv_matrix_norm(in, bad, WV_NORM_2, false)};
    const wv_status expected = kind == 1 ? WV_ERR_SHAPE : WV_ERR_ARGUMENT;
    for (size_t i = 0; i < COUNT_OF(statuses); i++) assert_int_equal(statuses[i], expected);
    for (size_t i = 0; i < COUNT_OF(results); i++) assert_int_equal(wv_status_of(results[i]), expected);
    assert_string_equal(wv_error(x[1]), kind == 2 ? wv_error(x[0])
                                        : kind    ? wv_error(earlier)
                                                  : "lu: array argument 1 is NULL");
  }
}

int main(void) {
  const wvi_lapack *lapack;
  if (!wv_device_available(NULL) || wvi_lapack_find(&lapack) != WV_OK) return puts(wv_last_error()), SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(known_answers),
                                     DEVICE_TEST(determinants_do_not_overflow_on_the_way),
                                     DEVICE_TEST(powers),
                                     DEVICE_TEST(dtypes_follow_the_input),
                                     DEVICE_TEST(batches_broadcast),
                                     DEVICE_TEST(one_small_matrix_solves_many_columns),
                                     DEVICE_TEST(empty_arrays),
                                     DEVICE_TEST(norms),
                                     DEVICE_TEST(a_matrix_without_an_answer_is_an_error),
                                     DEVICE_TEST(bad_arguments_are_refused_at_the_call),
                                     DEVICE_TEST(errors_are_passed_on)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
