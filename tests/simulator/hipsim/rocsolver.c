/* The entry points of librocsolver that Weave calls. Each checks its arguments and hands the matrices to the
 * host's LAPACK. An iteration aborts on a matrix that is not finite, with which the real one may never end.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "rocblas.h"

/* How a real library names the card that it has code for. */
const char hipsim_rocsolver_bundle[] = "hipv4-amdgcn-amd-amdhsa--gfx90a\0 and no more";

#define MATRIX(first, stride, rows, columns, pitch)                                                          \
  hipsim_rocblas_matrix(first, element_size(type), i *(stride), rows, columns, pitch)
#define LIST(first, size, stride, length) hipsim_rocblas_matrix(first, size, i *(stride), length, 1, 1)
#define INFO LIST(info, sizeof(int), 1, 1)

/* HIPSIM_ROCSOLVER=idle is a library without code for the card, which reports success all the same. */
#define EACH_MATRIX(sizes_are_right)                                                                         \
  if (!(sizes_are_right) || count < 1 || count > 65535) return INVALID_SIZE;                                 \
  for (int64_t i = 0; i < count && !is_mode("idle"); i++)

static bool is_mode(const char *mode) { return strcmp(hipsim_text("HIPSIM_ROCSOLVER", ""), mode) == 0; }
static bool is_complex(char type) { return type == 'c' || type == 'z'; }
static int least(int a, int b) { return a < b ? a : b; }

static void *workspace(int length) { return hipsim_new((size_t)length * 16); }

static void *required_finite(char type, void *matrix, int rows, int columns, int pitch) {
  const int64_t parts = is_complex(type) ? 2 : 1;
  for (int64_t i = 0; i < parts * rows * columns; i++) {
    const int64_t at = i / (parts * rows) * parts * pitch + i % (parts * rows);
    if (!isfinite(real_size(type) == 4 ? ((float *)matrix)[at] : ((double *)matrix)[at]))
      hipsim_violation("rocSOLVER was given a NaN or an infinity to iterate on");
  }
  return matrix;
}

/* HIPSIM_ROCSOLVER=stuck is one whose iterations do not converge. */
static bool is_stuck(int *info) { return (*info = is_mode("stuck")); }

static int getrf(char type, int m, int n, void *a, int lda, int64_t stride, int *pivots, int64_t pivot_stride,
                 int *info, int count) {
  EACH_MATRIX(m > 0 && n > 0 && lda >= m) {
    LAPACK(type, "getrf", &m, &n, MATRIX(a, stride, m, n, lda), &lda,
           LIST(pivots, sizeof(int), pivot_stride, least(m, n)), INFO);
  }
  return SUCCESS;
}

static int getrs(char type, int form, int n, int columns, void *a, int lda, int64_t stride, const int *pivots,
                 int64_t pivot_stride, void *b, int ldb, int64_t b_stride, int count) {
  if (form != 111) return NOT_IMPLEMENTED;
  EACH_MATRIX(n > 0 && columns > 0 && lda >= n && ldb >= n) {
    LAPACK(type, "getrs", "N", &n, &columns, MATRIX(a, stride, n, n, lda), &lda,
           LIST(pivots, sizeof(int), pivot_stride, n), MATRIX(b, b_stride, n, columns, ldb), &ldb, &(int){0});
  }
  return SUCCESS;
}

static int potrf(char type, int triangle, int n, void *a, int lda, int64_t stride, int *info, int count) {
  if (triangle != 122) return NOT_IMPLEMENTED;
  EACH_MATRIX(n > 0 && lda >= n) LAPACK(type, "potrf", "L", &n, MATRIX(a, stride, n, n, lda), &lda, INFO);
  return SUCCESS;
}

static int geqrf(char type, int m, int n, void *a, int lda, int64_t stride, void *tau, int64_t tau_stride,
                 int count) {
  EACH_MATRIX(m > 0 && n > 0 && lda >= m) {
    void *work = workspace(n);
    LAPACK(type, "geqrf", &m, &n, MATRIX(a, stride, m, n, lda), &lda,
           LIST(tau, element_size(type), tau_stride, least(m, n)), work, &n, &(int){0});
    free(work);
  }
  return SUCCESS;
}

static int orgqr(char type, int m, int n, int k, void *a, int lda, void *tau) {
  const int count = 1;
  EACH_MATRIX(k > 0 && n >= k && m >= n && lda >= m) {
    void *work = workspace(n);
    LAPACK(type, is_complex(type) ? "ungqr" : "orgqr", &m, &n, &k, MATRIX(a, 0, m, n, lda), &lda,
           LIST(tau, element_size(type), 0, k), work, &n, &(int){0});
    free(work);
  }
  return SUCCESS;
}

static int syevd(char type, int job, int triangle, int n, void *a, int lda, int64_t stride, void *values,
                 int64_t value_stride, void *spare, int64_t spare_stride, int *info, int count) {
  if ((job != 211 && job != 213) || triangle != 122) return INVALID_VALUE;
  EACH_MATRIX(n > 0 && lda >= n) {
    memset(LIST(spare, real_size(type), spare_stride, n), 0xff, (size_t)(n * real_size(type)));
    if (is_stuck(INFO)) continue;
    const int length = 3 * n;
    void *work = workspace(length), *reals = workspace(length);
    LAPACK(type, is_complex(type) ? "heev" : "syev", job == 211 ? "V" : "N", "L", &n,
           required_finite(type, MATRIX(a, stride, n, n, lda), n, n, lda), &lda,
           LIST(values, real_size(type), value_stride, n), work, &length, is_complex(type) ? reals : INFO,
           is_complex(type) ? INFO : (void *)1);
    free(work), free(reals);
  }
  return SUCCESS;
}

static const char *svd_job(int job) { return job == 191 ? "A" : job == 192 ? "S" : job == 194 ? "N" : NULL; }

static int gesvd(char type, int left, int right, int m, int n, void *a, int lda, int64_t stride, void *values,
                 int64_t value_stride, void *u, int ldu, int64_t u_stride, void *v, int ldv, int64_t v_stride,
                 void *spare, int64_t spare_stride, int mode, int *info, int count) {
  if (!svd_job(left) || !svd_job(right) || (mode != 201 && mode != 202)) return INVALID_VALUE;
  EACH_MATRIX(n > 0 && m >= n && lda >= m && ldu >= m && ldv >= n) {
    memset(LIST(spare, real_size(type), spare_stride, n), 0xff, (size_t)(n * real_size(type)));
    if (is_stuck(INFO)) continue;
    const int length = 5 * m;
    void *work = workspace(length), *reals = workspace(length);
    /* OpenBLAS reads a column beyond these two, and an allocation here may end at a guard page. */
    void *own_a = workspace(lda * (n + 1)), *own_v = workspace(ldv * (n + 1));
    memcpy(own_a, MATRIX(a, stride, m, n, lda), (size_t)(((n - 1) * lda + m) * element_size(type)));
    LAPACK(type, "gesvd", svd_job(left), svd_job(right), &m, &n, required_finite(type, own_a, m, n, lda),
           &lda, LIST(values, real_size(type), value_stride, n),
           left == 194 ? NULL : MATRIX(u, u_stride, m, left == 191 ? m : n, ldu), &ldu, own_v, &ldv, work,
           &length, is_complex(type) ? reals : INFO, is_complex(type) ? INFO : (void *)1);
    if (right != 194)
      memcpy(MATRIX(v, v_stride, n, n, ldv), own_v, (size_t)(((n - 1) * ldv + n) * element_size(type)));
    free(own_a), free(own_v);
    free(work), free(reals);
  }
  return SUCCESS;
}

/* clang-format off */
EACH_TYPE(rocsolver, getrf_strided_batched, getrf_strided_batched, getrf,
          (handle *h, int m, int n, void *a, int lda, int64_t as, int *p, int64_t ps, int *info, int count),
          (m, n, a, lda, as, p, ps, info, count))
EACH_TYPE(rocsolver, getrs_strided_batched, getrs_strided_batched, getrs,
          (handle *h, int form, int n, int k, void *a, int lda, int64_t as, const int *p, int64_t ps, void *b,
           int ldb, int64_t bs, int count),
          (form, n, k, a, lda, as, p, ps, b, ldb, bs, count))
EACH_TYPE(rocsolver, potrf_strided_batched, potrf_strided_batched, potrf,
          (handle *h, int triangle, int n, void *a, int lda, int64_t as, int *info, int count),
          (triangle, n, a, lda, as, info, count))
EACH_TYPE(rocsolver, geqrf_strided_batched, geqrf_strided_batched, geqrf,
          (handle *h, int m, int n, void *a, int lda, int64_t as, void *tau, int64_t ts, int count),
          (m, n, a, lda, as, tau, ts, count))
EACH_TYPE(rocsolver, orgqr, ungqr, orgqr, (handle *h, int m, int n, int k, void *a, int lda, void *tau),
          (m, n, k, a, lda, tau))
EACH_TYPE(rocsolver, syevd_strided_batched, heevd_strided_batched, syevd,
          (handle *h, int job, int triangle, int n, void *a, int lda, int64_t as, void *d, int64_t ds, void *e,
           int64_t es, int *info, int count),
          (job, triangle, n, a, lda, as, d, ds, e, es, info, count))
EACH_TYPE(rocsolver, gesvd_strided_batched, gesvd_strided_batched, gesvd,
          (handle *h, int left, int right, int m, int n, void *a, int lda, int64_t as, void *s, int64_t ss,
           void *u, int ldu, int64_t us, void *v, int ldv, int64_t vs, void *e, int64_t es, int mode,
           int *info, int count),
          (left, right, m, n, a, lda, as, s, ss, u, ldu, us, v, ldv, vs, e, es, mode, info, count))
/* clang-format on */
