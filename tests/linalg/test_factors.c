/* Each factorisation and solve has the properties that define it, on the default device: for every dtype and
 * layout, for the sizes of each path, and for matrices that are hard in some way.
 *
 * usage: test_factors [STEP FIRST]   to take only every STEP-th pair of a size and a dtype */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/cpu/lapack.h"
#include "matrices.h"

static int step = 1, first;

typedef struct {
  matrices a;
  wv_dtype dtype;
  int layout;
  double tolerance;
  bool regular; /* of full rank, with elements near 1 */
} problem;

static wv_array *input(const problem *p, matrices a) { return array_of(a, p->dtype, p->layout); }
static int64_t shorter(matrices a) { return a.m < a.n ? a.m : a.n; }

static void assert_orthonormal(const problem *p, matrices q) {
  assert_near(product(adjoint(q), q), identities(q.count, q.n), p->tolerance);
}

static double largest_of(matrices a) {
  double largest = 0;
  EACH(a, b, i, j) largest = fmax(largest, cabs(AT(a, b, i, j)));
  return largest;
}

/* A backward error: small beside the terms of a x, however ill-conditioned a is. */
static void assert_solves(const problem *p, matrices a, wv_array *solution, matrices b) {
  const matrices x = matrices_of(solution);
  assert_near(product(a, x), b, 64 * p->tolerance * fmax(1, largest_of(x) * largest_of(a) / 64));
}

static void check_solves(const problem *p) {
  if (p->a.m != p->a.n || !p->regular) return;
  const int64_t count = p->a.count, n = p->a.n;
  const matrices a = scaled(p->a, 1, 0x1p-7), b = random_matrices(count, n, p->layout ? 11 : 1, p->dtype);
  assert_solves(p, a, wv_solve(s, input(p, a), input(p, b)), b);
  assert_solves(p, a, wv_inv(s, input(p, a)), identities(count, n));
  for (int kind = 0; kind < 4; kind++) {
    const bool upper = kind & 1, unit = kind & 2;
    const matrices given = triangle(scaled(a, 0.25, 2), upper, NAN), meant = triangle(given, upper, 0);
    EACH(given, at, i, j)
    if (unit && i == j) AT(given, at, i, j) = kind == 2 ? 0 : NAN, AT(meant, at, i, j) = 1;
    assert_solves(p, meant, wv_solve_triangular(s, input(p, given), input(p, b), upper, unit), b);
  }
}

static void check_lu(const problem *p) {
  wv_array *rows, *l, *u;
  assert_ok(wv_lu(s, input(p, p->a), &rows, &l, &u));
  const matrices order = matrices_of(rows), lower = matrices_of(l), upper = matrices_of(u);
  const matrices ordered = zeros(p->a.count, p->a.m, p->a.n), uses = zeros(p->a.count, 1, p->a.m);
  EACH(order, b, i, j) assert_true(++*(double *)&AT(uses, b, 0, (int64_t)creal(AT(order, b, 0, j))) == 1);
  EACH(ordered, b, i, j) AT(ordered, b, i, j) = AT(p->a, b, (int64_t)creal(AT(order, b, 0, i)), j);
  assert_near(product(lower, upper), ordered, p->tolerance);
  assert_near(upper, triangle(upper, true, 0), 0);
  EACH(lower, b, i, j) assert_true(i > j ? cabs(AT(lower, b, i, j)) < 1.42 : AT(lower, b, i, j) == (i == j));
}

static void check_determinants(const problem *p) {
  if (p->a.m != p->a.n || !p->regular) return;
  /* Well-conditioned, but with rows that must be swapped. */
  const matrices heavy = scaled(p->a, 0.125, -1.5), a = zeros(heavy.count, heavy.n, heavy.n);
  EACH(a, b, i, j) AT(a, b, i, j) = AT(heavy, b, (i + b + 1) % a.n, j);
  const matrices expected = determinants(a);
  assert_near(matrices_of(wv_det(s, input(p, a))), expected, 4 * p->tolerance);
  wv_array *sign, *log_abs;
  assert_ok(wv_slogdet(s, input(p, a), &sign, &log_abs));
  const matrices got = matrices_of(sign), logarithms = matrices_of(log_abs);
  EACH(got, b, i, j) got.at[b] *= exp(creal(logarithms.at[b]));
  assert_near(got, expected, 4 * p->tolerance);
}

static void check_cholesky(const problem *p) {
  if (!p->regular) return;
  const matrices a = scaled(product(adjoint(p->a), p->a), 1, 0.5);
  const matrices l = matrices_of(wv_cholesky(s, input(p, triangle(a, false, NAN)), false));
  assert_near(product(l, adjoint(l)), a, p->tolerance);
  EACH(l, b, i, j) assert_true(i > j || (i == j ? creal(AT(l, b, i, j)) > 0 : AT(l, b, i, j) == 0));
  assert_near(matrices_of(wv_cholesky(s, input(p, triangle(a, true, INFINITY)), true)), adjoint(l),
              p->tolerance);
}

static void check_qr(const problem *p) {
  for (int complete = 0; complete < 2; complete++) {
    wv_array *q, *r, *alone;
    assert_ok(wv_qr(s, input(p, p->a), complete, &q, &r));
    assert_ok(wv_qr(s, input(p, p->a), complete, NULL, &alone));
    assert_shape(q, WV_DIMS(p->a.count, p->a.m, complete ? p->a.m : shorter(p->a)));
    assert_orthonormal(p, matrices_of(q));
    assert_near(product(matrices_of(q), matrices_of(r)), p->a, p->tolerance);
    if (p->regular) assert_near(matrices_of(alone), matrices_of(r), 16 * p->tolerance);
    assert_near(matrices_of(r), triangle(matrices_of(r), true, 0), 0);
  }
}

static void assert_sorted(matrices values, double direction) {
  EACH(values, b, i, j)
  assert_true(!j || direction * creal(AT(values, b, 0, j) - AT(values, b, 0, j - 1)) >= 0);
}

static void check_svd(const problem *p) {
  const int64_t k = shorter(p->a);
  for (int complete = 0; complete < 2; complete++) {
    wv_array *u, *values, *vh;
    assert_ok(wv_svd(s, input(p, p->a), complete, &u, &values, &vh));
    assert_shape(u, WV_DIMS(p->a.count, p->a.m, complete ? p->a.m : k));
    assert_shape(vh, WV_DIMS(p->a.count, complete ? p->a.n : k, p->a.n));
    const matrices left = matrices_of(u), sizes = matrices_of(values), right = matrices_of(vh);
    assert_orthonormal(p, left);
    assert_orthonormal(p, adjoint(right));
    assert_sorted(sizes, -1);
    EACH(sizes, b, i, j) assert_true(creal(AT(sizes, b, i, j)) >= 0);
    assert_near(product(times_diagonal(corner(left, left.m, k), sizes), corner(right, k, right.n)), p->a,
                2 * p->tolerance);
    if (!complete) assert_near(matrices_of(wv_svdvals(s, input(p, p->a))), sizes, p->tolerance);
  }
}

static void check_eigh(const problem *p) {
  if (p->a.m != p->a.n) return;
  const matrices a = adjoint(p->a);
  EACH(a, b, i, j) AT(a, b, i, j) += AT(p->a, b, i, j);
  wv_array *lower = input(p, triangle(a, false, NAN)), *values, *vectors;
  assert_ok(wv_eigh(s, lower, &values, &vectors));
  const matrices w = matrices_of(values), v = matrices_of(vectors);
  assert_orthonormal(p, v);
  assert_sorted(w, 1);
  assert_near(product(times_diagonal(v, w), adjoint(v)), a, 2 * p->tolerance);
  assert_near(matrices_of(wv_eigvalsh(s, lower)), w, p->tolerance);
}

static void check_eig(const problem *p) {
  if (p->a.m != p->a.n) return;
  wv_array *values, *vectors;
  assert_ok(wv_eig(s, input(p, p->a), &values, &vectors));
  const matrices w = matrices_of(values), v = matrices_of(vectors), gram = product(adjoint(v), v);
  EACH(gram, b, i, j) assert_true(i != j || cabs(AT(gram, b, i, j) - 1) < p->tolerance);
  const matrices left = product(p->a, v), right = times_diagonal(v, w);
  const double allowed = 4 * p->tolerance * largest_of(p->a);
  EACH(left, b, i, j) assert_true(cabs(AT(left, b, i, j) - AT(right, b, i, j)) <= allowed);
  /* All of them, and not one several times: their sum is the trace. */
  const matrices alone = matrices_of(wv_eigvals(s, input(p, p->a))), rest = zeros(w.count, 1, 2);
  EACH(w, b, i, j) {
    AT(rest, b, 0, 0) += AT(w, b, 0, j) - AT(p->a, b, j, j);
    AT(rest, b, 0, 1) += AT(alone, b, 0, j) - AT(p->a, b, j, j);
  }
  assert_true(largest_of(rest) <= allowed * (double)w.n);
}

/* Penrose's four conditions, for a matrix of a known rank whose other singular values are not small. */
static void check_least_squares(const problem *p) {
  if (!p->regular) return;
  const int64_t count = p->a.count, m = p->a.m, n = p->a.n, rank = (shorter(p->a) + 1) / 2;
  const matrices a =
      product(scaled(corner(p->a, m, rank), 0.125, 1), scaled(corner(p->a, rank, n), 0.125, 1));
  const double rcond = p->layout ? -1 : 1e-3, tolerance = 8 * p->tolerance;
  const matrices x = matrices_of(wv_pinv(s, input(p, a), rcond)), ax = product(a, x), xa = product(x, a);
  assert_near(product(ax, a), a, tolerance);
  assert_near(product(xa, x), x, tolerance);
  assert_near(adjoint(ax), ax, tolerance);
  assert_near(adjoint(xa), xa, tolerance);
  const matrices b = scaled(random_matrices(count, m, 2, p->dtype), 0.125, 1);
  assert_near(matrices_of(wv_lstsq(s, input(p, a), input(p, b), rcond)), product(x, b), tolerance);
  const matrices ranks = matrices_of(wv_matrix_rank(s, input(p, a), rcond));
  EACH(ranks, at, i, j) assert_true(ranks.at[at] == rank);
}

static void check_all(problem p, const char *kind) {
  static void (*const checks[])(const problem *) = {check_solves,   check_lu,  check_determinants,
                                                    check_cholesky, check_qr,  check_svd,
                                                    check_eigh,     check_eig, check_least_squares};
  const bool single = p.dtype == WV_FLOAT32 || p.dtype == WV_COMPLEX64;
  p.tolerance = (single ? 0x1p-23 : 0x1p-52) * (double)(16 + 2 * (p.a.m + p.a.n));
  snprintf(case_name, sizeof case_name, "%ld %s (%ld,%ld) of %s in layout %d", (long)p.a.count, kind,
           (long)p.a.m, (long)p.a.n, wv_dtype_name(p.dtype), p.layout);
  wv_scope *outer = s;
  s = wv_scope_open(NULL);
  for (size_t i = 0; i < COUNT_OF(checks); i++) checks[i](&p);
  assert_ok(wv_scope_close(s));
  s = outer;
  forget_matrices();
}

static bool is_taken(void) {
  static int number;
  return number++ % step == first;
}

/* On a GPU, 130 matrices of 10 by 10 get a thread each unless the library takes batches. */
static void random_matrices_of_each_size(void **state) {
  static const int64_t sizes[][3] = {{3, 1, 1},   {2, 2, 2},   {5, 3, 3},   {300, 4, 4},
                                     {2, 5, 2},   {2, 3, 5},   {2, 8, 8},   {2, 9, 9},
                                     {3, 30, 11}, {2, 11, 20}, {2, 12, 1},  {130, 10, 10},
                                     {1, 70, 70}, {1, 90, 64}, {2, 16, 16}, {3, 17, 17}};
  for (size_t i = 0; i < COUNT_OF(sizes); i++)
    for (wv_dtype dtype = WV_FLOAT32; dtype <= WV_COMPLEX128; dtype++)
      if (is_taken())
        check_all((problem){random_matrices(sizes[i][0], sizes[i][1], sizes[i][2], dtype), dtype,
                            (int)(i + dtype) % LAYOUTS, .regular = true},
                  "random");
}

/* Zeros, ones, the identity, a shift, rank 1, Hilbert's, graded columns, and near either end of the range. */
static matrices hard_matrices(int64_t n, wv_dtype dtype) {
  const matrices a = random_matrices(9, n, n, dtype), r = random_matrices(1, 2, n, dtype);
  const double far = dtype == WV_FLOAT32 || dtype == WV_COMPLEX64 ? 0x1p100 : 0x1p900;
  EACH(a, b, i, j) {
    const double complex own = AT(a, b, i, j);
    AT(a, b, i, j) = (double complex[]){0,
                                        1,
                                        i == j,
                                        i + 1 == j,
                                        AT(r, 0, 0, i) * AT(r, 0, 1, j),
                                        1 / (float)(i + j + 1),
                                        own * exp2(-9.0 * (double)j),
                                        own * far,
                                        own / far}[b];
  }
  return a;
}

static void hard_matrices_of_each_size(void **state) {
  for (int64_t n = 4; n <= 12; n += 4)
    for (wv_dtype dtype = WV_FLOAT32; dtype <= WV_COMPLEX128; dtype++)
      if (is_taken()) check_all((problem){.a = hard_matrices(n, dtype), .dtype = dtype}, "hard");
}

/* Enough for OpenBLAS's threads, and for blocked algorithms. */
static void one_large_matrix(void **state) {
  if (step > 1) return;
  check_all((problem){random_matrices(1, 200, 200, WV_FLOAT64), WV_FLOAT64, .regular = true}, "random");
}

int main(int argc, char **argv) {
  if (argc == 3) step = atoi(argv[1]), first = atoi(argv[2]);
  const wvi_lapack *lapack;
  if (!wv_device_available(NULL) || wvi_lapack_find(&lapack) != WV_OK) return puts(wv_last_error()), SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(random_matrices_of_each_size),
                                     DEVICE_TEST(hard_matrices_of_each_size), DEVICE_TEST(one_large_matrix)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
