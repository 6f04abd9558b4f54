/* Factorisations and solves of a batch of matrices, in float32, float64, complex64 or complex128.
 *
 * The inputs a, and b if there is one, have three axes and are not empty. Each matrix of an output is
 * column-major, as LAPACK leaves it, so the output's last two axes are swapped. Below, a is m by n, and k is
 * the smaller of the two.
 *
 * op          outputs                                         fails if
 * LU          L and U in one matrix; int32 (m): the rows of
 *             a in the order of LU; int32: that order's sign
 * SOLVE       x, for a x = b                                  a pivot is zero
 * SUBSTITUTE  the same for a triangle of a                    its diagonal has a zero
 * CHOLESKY    L; above the diagonal, anything                 a is not finite or not positive definite
 * QR          R; below the diagonal, anything. Optional: Q
 * EIGH        real (n): the values, rising. Optional: V       a is not finite, or there is no convergence
 * SVD         real (n): the values, falling. Optional: U, V*  likewise
 * EIG         complex (n): the values. Optional: complex V    likewise
 *
 * CHOLESKY and EIGH read the lower triangle. SVD needs m >= n. Q and U have k or m columns. */
#ifndef WEAVE_ROUTINES_LINALG_H
#define WEAVE_ROUTINES_LINALG_H

#include "backend/buffer.h"
#include "backend/routines/linalg_problem.inc"

typedef struct {
  wvi_params base;
  int op;
  bool upper, unit;
} wvi_linalg_params;

wvi_linalg_problem wvi_linalg_problem_of(const wvi_routine_call *call);

static inline bool wvi_linalg_has_b(long long op) { return op == WVI_SOLVE || op == WVI_SUBSTITUTE; }

/* Whether the op must refuse a NaN or an infinity first. LAPACK's iterations may hang or print on those. */
static inline bool wvi_linalg_needs_finite(long long op) {
  return op == WVI_CHOLESKY || op == WVI_EIGH || op == WVI_SVD || op == WVI_EIG;
}

/* Matrices up to this size never go to a library: see small_solve.inc and small_orthogonal.inc. */
#define WVI_SMALL_MATRIX 8

static inline bool wvi_linalg_is_within(const wvi_linalg_problem *p, int size) {
  return p->op != WVI_EIG && p->m <= size && p->n <= size;
}

/* The elements of working memory that those two files take for one matrix. */
int wvi_small_work_size(int op, int m, int n, bool vectors);

/* The bytes that must follow each array that LAPACK works in. OpenBLAS 0.3.21's complex gemv reads one
 * element past its vector, which is a whole column further on where that vector is a row. */
static inline size_t wvi_linalg_overread(const wvi_linalg_problem *p) {
  const size_t longer = (size_t)(p->m > p->n ? p->m : p->n);
  return wvi_is_complex((wv_dtype)p->dtype) ? (longer + 1) * wvi_dtypes[p->dtype].size : 0;
}

/* The inputs as a column-major library wants them. */
typedef struct {
  char *a; /* a dense copy to overwrite, which may be an output; for SUBSTITUTE it may be the input itself */
  int64_t pitch, stride; /* between its columns and between its matrices, in elements */
  bool transposed;       /* only for SUBSTITUTE: it holds the transposes */
  wvi_buffer *scratch;   /* to release, also after a failure */
} wvi_linalg_staging;

/* Queues those copies. b goes to the first output, where it will be overwritten by x. */
WVI_CHECKED wv_status wvi_linalg_stage(wvi_device *device, const wvi_linalg_problem *p,
                                       wvi_linalg_staging *out);

/* Queues a copy of the first k columns of each matrix of the first output to the second, where the library
 * turns those reflectors into Q. */
WVI_CHECKED wv_status wvi_linalg_copy_reflectors(wvi_device *device, const wvi_linalg_problem *p);

extern const wvi_primitive wvi_linalg_primitives[WVI_LINALG_OPS];
wvi_routine_function wvi_cpu_linalg, wvi_gpu_linalg;

#endif
