/* What we use of rocSOLVER and cuSOLVER, and the triangular solves of their BLAS. A row is
 *
 *   X(member, the start of the name, its end for a real type, its end for a complex one, parameters)
 *
 * with the type's letter between start and end. T is the element's type and R its real type; the library's
 * tables have void for both. Each function returns a status. tests/amd/solver_declarations.c compares all
 * this with the vendors' headers. */
#ifndef WEAVE_ROCM_SOLVER_API_H
#define WEAVE_ROCM_SOLVER_API_H

#include "backend/rocm/platform/blas_api.h"

struct cusolverDnContext;

/* clang-format off */
#define WVI_ROCSOLVER_FUNCTIONS(X, T, R)                                                                     \
  X(getrf, rocsolver_, getrf_strided_batched, getrf_strided_batched,                                         \
    (struct _rocblas_handle *, int32_t, int32_t, T *, int32_t, int64_t, int32_t *, int64_t, int32_t *,       \
     int32_t))                                                                                               \
  X(getrs, rocsolver_, getrs_strided_batched, getrs_strided_batched,                                         \
    (struct _rocblas_handle *, unsigned, int32_t, int32_t, T *, int32_t, int64_t, const int32_t *, int64_t,  \
     T *, int32_t, int64_t, int32_t))                                                                        \
  X(potrf, rocsolver_, potrf_strided_batched, potrf_strided_batched,                                         \
    (struct _rocblas_handle *, unsigned, int32_t, T *, int32_t, int64_t, int32_t *, int32_t))                \
  X(geqrf, rocsolver_, geqrf_strided_batched, geqrf_strided_batched,                                         \
    (struct _rocblas_handle *, int32_t, int32_t, T *, int32_t, int64_t, T *, int64_t, int32_t))              \
  X(orgqr, rocsolver_, orgqr, ungqr, (struct _rocblas_handle *, int32_t, int32_t, int32_t, T *, int32_t, T *)) \
  X(syevd, rocsolver_, syevd_strided_batched, heevd_strided_batched,                                         \
    (struct _rocblas_handle *, unsigned, unsigned, int32_t, T *, int32_t, int64_t, R *, int64_t, R *,        \
     int64_t, int32_t *, int32_t))                                                                           \
  X(gesvd, rocsolver_, gesvd_strided_batched, gesvd_strided_batched,                                         \
    (struct _rocblas_handle *, unsigned, unsigned, int32_t, int32_t, T *, int32_t, int64_t, R *, int64_t,    \
     T *, int32_t, int64_t, T *, int32_t, int64_t, R *, int64_t, unsigned, int32_t *, int32_t))              \
  X(trsm, rocblas_, trsm_strided_batched, trsm_strided_batched,                                              \
    (struct _rocblas_handle *, unsigned, unsigned, unsigned, unsigned, int32_t, int32_t, const T *,          \
     const T *, int32_t, int64_t, T *, int32_t, int64_t, int32_t))

#define WVI_CUSOLVER_FUNCTIONS(X, T, R)                                                                      \
  X(getrf_length, cusolverDn, getrf_bufferSize, getrf_bufferSize,                                            \
    (struct cusolverDnContext *, int, int, T *, int, int *))                                                 \
  X(getrf, cusolverDn, getrf, getrf, (struct cusolverDnContext *, int, int, T *, int, T *, int *, int *))    \
  X(getrs, cusolverDn, getrs, getrs,                                                                         \
    (struct cusolverDnContext *, unsigned, int, int, const T *, int, const int *, T *, int, int *))          \
  X(potrf_length, cusolverDn, potrf_bufferSize, potrf_bufferSize,                                            \
    (struct cusolverDnContext *, unsigned, int, T *, int, int *))                                            \
  X(potrf, cusolverDn, potrf, potrf, (struct cusolverDnContext *, unsigned, int, T *, int, T *, int, int *)) \
  X(geqrf_length, cusolverDn, geqrf_bufferSize, geqrf_bufferSize,                                            \
    (struct cusolverDnContext *, int, int, T *, int, int *))                                                 \
  X(geqrf, cusolverDn, geqrf, geqrf, (struct cusolverDnContext *, int, int, T *, int, T *, T *, int, int *)) \
  X(orgqr_length, cusolverDn, orgqr_bufferSize, ungqr_bufferSize,                                            \
    (struct cusolverDnContext *, int, int, int, const T *, int, const T *, int *))                           \
  X(orgqr, cusolverDn, orgqr, ungqr,                                                                         \
    (struct cusolverDnContext *, int, int, int, T *, int, const T *, T *, int, int *))                       \
  X(syevd_length, cusolverDn, syevd_bufferSize, heevd_bufferSize,                                            \
    (struct cusolverDnContext *, unsigned, unsigned, int, const T *, int, const R *, int *))                 \
  X(syevd, cusolverDn, syevd, heevd,                                                                         \
    (struct cusolverDnContext *, unsigned, unsigned, int, T *, int, R *, T *, int, int *))                   \
  X(gesvd_length, cusolverDn, gesvd_bufferSize, gesvd_bufferSize, (struct cusolverDnContext *, int, int, int *)) \
  X(gesvd, cusolverDn, gesvd, gesvd,                                                                         \
    (struct cusolverDnContext *, signed char, signed char, int, int, T *, int, R *, T *, int, T *, int, T *, \
     int, R *, int *))                                                                                       \
  X(trsm, cublas, trsm_v2, trsm_v2,                                                                          \
    (struct cublasContext *, unsigned, unsigned, unsigned, unsigned, int, int, const T *, const T *, int,    \
     T *, int))

/* Those that serve every type, in the form of hip_api.h. */
#define WVI_CUSOLVER_COMMON_FUNCTIONS(X)                                                                     \
  X(true, unsigned, cusolverDnCreate, (struct cusolverDnContext **))                                         \
  X(true, unsigned, cusolverDnDestroy, (struct cusolverDnContext *))                                         \
  X(true, unsigned, cusolverDnSetStream, (struct cusolverDnContext *, struct CUstream_st *))
/* clang-format on */

enum {
  WVI_ROCBLAS_UPPER = 121,
  WVI_ROCBLAS_LOWER = 122,
  WVI_ROCBLAS_NON_UNIT = 131,
  WVI_ROCBLAS_UNIT = 132,
  WVI_ROCBLAS_LEFT = 141,
  WVI_ROCSOLVER_ALL_VECTORS = 191,
  WVI_ROCSOLVER_SINGULAR_VECTORS = 192,
  WVI_ROCSOLVER_NO_SINGULAR_VECTORS = 194,
  WVI_ROCSOLVER_OUT_OF_PLACE = 201,
  WVI_ROCSOLVER_EIGENVECTORS = 211,
  WVI_ROCSOLVER_NO_EIGENVECTORS = 213
};

enum {
  WVI_CUBLAS_LOWER = 0,
  WVI_CUBLAS_UPPER = 1,
  WVI_CUBLAS_NON_UNIT = 0,
  WVI_CUBLAS_UNIT = 1,
  WVI_CUBLAS_LEFT = 0,
  WVI_CUSOLVER_NO_VECTORS = 0,
  WVI_CUSOLVER_VECTORS = 1
};

#endif
