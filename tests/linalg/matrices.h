/* Batches of matrices on the host, with the plain arithmetic that the factorisations are checked by. */
#ifndef WEAVE_TESTS_LINALG_MATRICES_H
#define WEAVE_TESTS_LINALG_MATRICES_H

#include <complex.h>

#include "tests/core/checks.h"

/* Row-major. The memory lasts until forget_matrices. */
typedef struct {
  int64_t count, m, n;
  double complex *at;
} matrices;

#define AT(x, b, i, j) ((x).at[((b) * (x).m + (i)) * (x).n + (j)])
#define EACH(x, b, i, j)                                                                                     \
  for (int64_t b = 0; b < (x).count; b++)                                                                    \
    for (int64_t i = 0; i < (x).m; i++)                                                                      \
      for (int64_t j = 0; j < (x).n; j++)

matrices zeros(int64_t count, int64_t m, int64_t n);
matrices identities(int64_t count, int64_t n);
void forget_matrices(void);

/* Seeded multiples of 1/64 between -1 and 1, which every float holds. */
matrices random_matrices(int64_t count, int64_t m, int64_t n, wv_dtype dtype);

matrices product(matrices a, matrices b);
matrices adjoint(matrices a);
/* a * factor + shift * I */
matrices scaled(matrices a, double factor, double shift);
/* Column j times values[j], where the values are one row. */
matrices times_diagonal(matrices a, matrices values);
matrices corner(matrices a, int64_t m, int64_t n);
/* With `elsewhere` above the diagonal, or below it. */
matrices triangle(matrices a, bool upper, double elsewhere);
/* By Gaussian elimination with complete pivoting. Each is a 1 by 1 matrix. */
matrices determinants(matrices a);

/* A view of a stored array in the test's scope. The layouts are row-major, column-major, and every second
 * element backwards. */
enum { LAYOUTS = 3 };
wv_array *array_of(matrices a, wv_dtype dtype, int layout);

/* An array of one batch axis. One without matrices gives rows, or single elements. */
matrices matrices_of(wv_array *a);

/* Within a tolerance that is relative to the largest element of each expected matrix. */
#define assert_near(got, expected, tolerance) check_near(got, expected, tolerance, #got, __FILE__, __LINE__)
void check_near(matrices got, matrices expected, double tolerance, const char *what, const char *file,
                int line);

/* For a failure's message. */
extern char case_name[128];

#endif
