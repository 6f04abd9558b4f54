/* A matrix product: inputs (batch..., m, k) and (batch..., k, n), with k > 0, give (batch..., m, n). All
 * three have the same batch shape; a broadcast is a stride of zero. An input has the output's dtype, or is a
 * 16-bit float where that is float32. The arithmetic is that of weave/linalg.h. It has no parameters.
 */
#ifndef WEAVE_ROUTINES_MATMUL_H
#define WEAVE_ROUTINES_MATMUL_H

#include "backend/routine.h"

#define WVI_MAX_BATCH_RANK (WV_MAX_DIMS - 2)

/* A batch of matrices. Strides are in elements. */
typedef struct {
  const char *data;
  wv_dtype dtype;
  int64_t row, column;
  int64_t batch[WVI_MAX_BATCH_RANK];
} wvi_matrices;

/* A call in its simplest form. The batch has as few axes as strides allow, and joins the rows where it can. A
 * matrix times a column is turned into a row times a matrix, so n is 1 only if m is. The stride along an axis
 * of size 1 is 1, except that b has a column stride of 0 then. */
typedef struct {
  int64_t m, n, k, batches;
  int batch_rank;
  int64_t batch_shape[WVI_MAX_BATCH_RANK];
  wvi_matrices a, b;
  char *out;
  wv_dtype dtype;
} wvi_product;

void wvi_product_of(const wvi_routine_call *call, wvi_product *out);

/* The product of the transposes in the other order, which is the transposed result. */
void wvi_product_turn(wvi_product *p);

/* Where one matrix of a or b starts. */
const char *wvi_matrix_at(const wvi_product *p, const wvi_matrices *of, int64_t batch);

/* The multiplications, as a measure of work that cannot overflow. */
static inline double wvi_product_work(const wvi_product *p) {
  return (double)p->batches * (double)p->m * (double)p->n * (double)p->k;
}

/* Whether lines are dense, and as far apart as a BLAS allows. */
static inline bool wvi_has_blas_lines(int64_t along, int64_t apart, int64_t length) {
  return along == 1 && apart >= length && apart <= INT32_MAX;
}

/* Whether a BLAS can read such a matrix where it lies. */
static inline bool wvi_blas_reads(const wvi_matrices *of, int64_t rows, int64_t columns) {
  return wvi_has_blas_lines(of->column, of->row, columns) || wvi_has_blas_lines(of->row, of->column, rows);
}

extern const wvi_primitive wvi_matmul_primitive;
wvi_routine_function wvi_cpu_matmul, wvi_gpu_matmul;

/* False if WEAVE_BLAS is "off". */
bool wvi_blas_wanted(void);

#endif
