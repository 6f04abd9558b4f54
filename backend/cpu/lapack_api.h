/* What we use of LAPACK and the BLAS, by their Fortran interface with 32-bit integers. Each argument is a
 * pointer, and the length of each string follows the others. */
#ifndef WEAVE_CPU_LAPACK_API_H
#define WEAVE_CPU_LAPACK_API_H

#include <stddef.h>

typedef const int *wvi_size_at;
typedef const char *wvi_option;

/* Those of one dtype. Where the complex routine has other arguments than the real one, only one is bound. */
typedef struct {
  void (*getrf)(wvi_size_at m, wvi_size_at n, void *a, wvi_size_at lda, int *pivots, int *info);
  void (*getrs)(wvi_option form, wvi_size_at n, wvi_size_at columns, const void *a, wvi_size_at lda,
                const int *pivots, void *b, wvi_size_at ldb, int *info, size_t);
  void (*trsm)(wvi_option side, wvi_option triangle, wvi_option form, wvi_option diagonal, wvi_size_at m,
               wvi_size_at n, const void *alpha, const void *a, wvi_size_at lda, void *b, wvi_size_at ldb,
               size_t, size_t, size_t, size_t);
  void (*trsv)(wvi_option triangle, wvi_option form, wvi_option diagonal, wvi_size_at n, const void *a,
               wvi_size_at lda, void *x, wvi_size_at step, size_t, size_t, size_t);
  void (*potrf)(wvi_option triangle, wvi_size_at n, void *a, wvi_size_at lda, int *info, size_t);
  void (*geqrf)(wvi_size_at m, wvi_size_at n, void *a, wvi_size_at lda, void *tau, void *work,
                wvi_size_at lwork, int *info);
  void (*orgqr)(wvi_size_at m, wvi_size_at n, wvi_size_at k, void *a, wvi_size_at lda, const void *tau,
                void *work, wvi_size_at lwork, int *info);
  void (*syevd)(wvi_option job, wvi_option triangle, wvi_size_at n, void *a, wvi_size_at lda, void *values,
                void *work, wvi_size_at lwork, int *iwork, wvi_size_at liwork, int *info, size_t, size_t);
  void (*heevd)(wvi_option job, wvi_option triangle, wvi_size_at n, void *a, wvi_size_at lda, void *values,
                void *work, wvi_size_at lwork, void *rwork, wvi_size_at lrwork, int *iwork,
                wvi_size_at liwork, int *info, size_t, size_t);
  void (*real_gesdd)(wvi_option job, wvi_size_at m, wvi_size_at n, void *a, wvi_size_at lda, void *values,
                     void *u, wvi_size_at ldu, void *vh, wvi_size_at ldvh, void *work, wvi_size_at lwork,
                     int *iwork, int *info, size_t);
  void (*complex_gesdd)(wvi_option job, wvi_size_at m, wvi_size_at n, void *a, wvi_size_at lda, void *values,
                        void *u, wvi_size_at ldu, void *vh, wvi_size_at ldvh, void *work, wvi_size_at lwork,
                        void *rwork, int *iwork, int *info, size_t);
  void (*real_geev)(wvi_option left_job, wvi_option right_job, wvi_size_at n, void *a, wvi_size_at lda,
                    void *real_parts, void *imaginary_parts, void *left, wvi_size_at ldleft, void *right,
                    wvi_size_at ldright, void *work, wvi_size_at lwork, int *info, size_t, size_t);
  void (*complex_geev)(wvi_option left_job, wvi_option right_job, wvi_size_at n, void *a, wvi_size_at lda,
                       void *values, void *left, wvi_size_at ldleft, void *right, wvi_size_at ldright,
                       void *work, wvi_size_at lwork, void *rwork, int *info, size_t, size_t);
} wvi_lapack_routines;

#endif
