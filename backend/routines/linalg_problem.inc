/* One call of a routine of linalg.h. A GPU's kernels take it by value, so it has only 8-byte members and
 * includes nothing. */

enum { WVI_LU, WVI_SOLVE, WVI_SUBSTITUTE, WVI_CHOLESKY, WVI_QR, WVI_EIGH, WVI_SVD, WVI_EIG, WVI_LINALG_OPS };

typedef struct {
  const void *data;
  long long matrix, row, column; /* strides, in elements */
} wvi_linalg_input;

typedef struct {
  wvi_linalg_input a, b;
  void *out[3];
  unsigned long long *fault; /* set to 1 if a matrix has no answer */
  long long op, dtype;
  long long count, m, n; /* a has `count` matrices of m rows and n columns */
  long long columns;     /* of b, or of the vectors Q, U or V; 0 if those are not wanted */
  long long upper, unit; /* which triangle a substitution reads, and whether it takes the diagonal for ones */
} wvi_linalg_problem;
