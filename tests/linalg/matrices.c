#include "matrices.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

char case_name[128];

static void *blocks[4096];
static size_t block_count;

matrices zeros(int64_t count, int64_t m, int64_t n) {
  assert_true(block_count < COUNT_OF(blocks));
  return (matrices){count, m, n,
                    blocks[block_count++] = calloc((size_t)(count * m * n) + 1, sizeof(double complex))};
}

void forget_matrices(void) {
  while (block_count) free(blocks[--block_count]);
}

matrices identities(int64_t count, int64_t n) { return scaled(zeros(count, n, n), 1, 1); }

static double next_random(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (double)((int)(state >> 57) - 64) / 64;
}

matrices random_matrices(int64_t count, int64_t m, int64_t n, wv_dtype dtype) {
  const matrices x = zeros(count, m, n);
  EACH(x, b, i, j) {
    AT(x, b, i, j) = next_random();
    if (dtype >= WV_COMPLEX64) AT(x, b, i, j) += I * next_random();
  }
  return x;
}

matrices product(matrices a, matrices b) {
  assert_int_equal(a.n, b.m);
  const matrices x = zeros(a.count, a.m, b.n);
  EACH(a, at, i, k) for (int64_t j = 0; j < b.n; j++) AT(x, at, i, j) += AT(a, at, i, k) * AT(b, at, k, j);
  return x;
}

matrices adjoint(matrices a) {
  const matrices x = zeros(a.count, a.n, a.m);
  EACH(x, b, i, j) AT(x, b, i, j) = conj(AT(a, b, j, i));
  return x;
}

matrices scaled(matrices a, double factor, double shift) {
  const matrices x = zeros(a.count, a.m, a.n);
  EACH(x, b, i, j) AT(x, b, i, j) = AT(a, b, i, j) * factor + (i == j ? shift : 0);
  return x;
}

matrices times_diagonal(matrices a, matrices values) {
  assert_int_equal(a.n, values.n);
  const matrices x = zeros(a.count, a.m, a.n);
  EACH(x, b, i, j) AT(x, b, i, j) = AT(a, b, i, j) * AT(values, b, 0, j);
  return x;
}

matrices corner(matrices a, int64_t m, int64_t n) {
  const matrices x = zeros(a.count, m, n);
  EACH(x, b, i, j) AT(x, b, i, j) = AT(a, b, i, j);
  return x;
}

matrices triangle(matrices a, bool upper, double elsewhere) {
  const matrices x = zeros(a.count, a.m, a.n);
  EACH(x, b, i, j) AT(x, b, i, j) = (upper ? j >= i : j <= i) ? AT(a, b, i, j) : elsewhere;
  return x;
}

/* Expands along the row and the column of the largest element, once the rest of that column is zero. */
static double complex determinant(double complex *a, int64_t n) {
  double complex result = 1;
  for (; n > 0; n--) {
    int64_t best = 0, kept = 0;
    for (int64_t i = 0; i < n * n; i++) best = cabs(a[i]) > cabs(a[best]) ? i : best;
    const int64_t row = best / n, column = best % n;
    if (a[best] == 0) return 0;
    result *= (row + column) % 2 ? -a[best] : a[best];
    for (int64_t i = 0; i < n * n; i++)
      if (i / n != row && i % n != column) a[i] -= a[i / n * n + column] * a[row * n + i % n] / a[best];
    for (int64_t i = 0; i < n * n; i++)
      if (i / n != row && i % n != column) a[kept++] = a[i];
  }
  return result;
}

matrices determinants(matrices a) {
  const matrices copy = scaled(a, 1, 0), x = zeros(a.count, 1, 1);
  for (int64_t b = 0; b < a.count; b++) x.at[b] = determinant(&AT(copy, b, 0, 0), a.n);
  return x;
}

/* The host does all the casts and copies, so that a simulated card compiles no kernel for them. */
wv_array *array_of(matrices a, wv_dtype dtype, int layout) {
  const matrices x = layout == 1 ? zeros(a.count, a.n, a.m) : zeros(a.count, a.m, layout ? 2 * a.n : a.n);
  EACH(x, b, i, j)
  AT(x, b, i, j) = !layout       ? AT(a, b, i, j)
                   : layout == 1 ? AT(a, b, j, i)
                   : j % 2       ? AT(a, b, i, a.n - 1 - j / 2)
                                 : NAN;
  wv_scope *host = wv_scope_open("cpu");
  wv_array *there = wv_to_device(
      s, wv_astype(host, wv_from_host(host, x.at, WV_DIMS(x.count, x.m, x.n), WV_COMPLEX128), dtype));
  assert_ok(wv_eval(WV_ARRAYS(there)));
  assert_ok(wv_scope_close(host));
  return !layout       ? there
         : layout == 1 ? wv_swapaxes(s, there, 1, 2)
                       : wv_slice(s, there, 2, WV_NONE, WV_NONE, -2);
}

matrices matrices_of(wv_array *a) {
  if (wv_eval(WV_ARRAYS(a)) != WV_OK) fail_msg("%s: %s", case_name, wv_last_error());
  const wv_dims shape = wv_shape(a);
  const matrices x =
      zeros(shape.at[0], shape.n > 2 ? shape.at[1] : 1, shape.n > 1 ? shape.at[shape.n - 1] : 1);
  wv_scope *host = wv_scope_open("cpu");
  assert_ok(wv_read(wv_to_device(host, a), x.at, (size_t)wv_size(a), WV_COMPLEX128));
  assert_ok(wv_scope_close(host));
  return x;
}

void check_near(matrices got, matrices expected, double tolerance, const char *what, const char *file,
                int line) {
  if (got.count != expected.count || got.m != expected.m || got.n != expected.n)
    fail_msg("%s:%d: %s: %s has another shape", file, line, case_name, what);
  for (int64_t b = 0, size = got.m * got.n; b < got.count; b++) {
    double largest = 0;
    for (int64_t i = b * size; i < (b + 1) * size; i++) largest = fmax(largest, cabs(expected.at[i]));
    for (int64_t i = b * size; i < (b + 1) * size; i++)
      if (!(cabs(got.at[i] - expected.at[i]) <= tolerance * largest))
        fail_msg("%s:%d: %s: element %ld of %s is %.17g%+.17gj, not %.17g%+.17gj", file, line, case_name,
                 (long)i, what, creal(got.at[i]), cimag(got.at[i]), creal(expected.at[i]),
                 cimag(expected.at[i]));
  }
}
