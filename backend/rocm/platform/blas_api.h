/* What we use of rocBLAS and cuBLAS, in the form of hip_api.h. tests/amd/blas_declarations.c compares it with
 * their headers. */
#ifndef WEAVE_ROCM_BLAS_API_H
#define WEAVE_ROCM_BLAS_API_H

#include <stdint.h>

struct _rocblas_handle;
struct ihipStream_t;
struct cublasContext;
struct CUstream_st;

/* clang-format off */
#define WVI_ROCBLAS_FUNCTIONS(X)                                                                             \
  X(true, unsigned, rocblas_create_handle, (struct _rocblas_handle **))                                      \
  X(true, unsigned, rocblas_destroy_handle, (struct _rocblas_handle *))                                      \
  X(true, unsigned, rocblas_set_stream, (struct _rocblas_handle *, struct ihipStream_t *))                   \
  X(false, unsigned, rocblas_set_atomics_mode, (struct _rocblas_handle *, unsigned))                         \
  X(true, unsigned, rocblas_gemm_strided_batched_ex,                                                         \
    (struct _rocblas_handle *, unsigned, unsigned, int32_t, int32_t, int32_t, const void *,                  \
     const void *, unsigned, int32_t, int64_t, const void *, unsigned, int32_t, int64_t, const void *,       \
     const void *, unsigned, int32_t, int64_t, void *, unsigned, int32_t, int64_t,                           \
     int32_t, unsigned, unsigned, int32_t, uint32_t))

#define WVI_CUBLAS_FUNCTIONS(X)                                                                              \
  X(true, unsigned, cublasCreate_v2, (struct cublasContext **))                                              \
  X(true, unsigned, cublasDestroy_v2, (struct cublasContext *))                                              \
  X(true, unsigned, cublasSetStream_v2, (struct cublasContext *, struct CUstream_st *))                      \
  X(true, unsigned, cublasSetMathMode, (struct cublasContext *, unsigned))                                   \
  X(true, unsigned, cublasGemmStridedBatchedEx,                                                              \
    (struct cublasContext *, unsigned, unsigned, int, int, int, const void *,                                \
     const void *, unsigned, int, long long, const void *, unsigned, int, long long, const void *,           \
     void *, unsigned, int, long long, int, unsigned, int))
/* clang-format on */

enum {
  WVI_ROCBLAS_AS_IT_IS = 111,
  WVI_ROCBLAS_TRANSPOSED = 112,
  WVI_ROCBLAS_FLOAT16 = 150,
  WVI_ROCBLAS_FLOAT32 = 151,
  WVI_ROCBLAS_FLOAT64 = 152,
  WVI_ROCBLAS_COMPLEX64 = 154,
  WVI_ROCBLAS_COMPLEX128 = 155,
  WVI_ROCBLAS_BFLOAT16 = 168,
  WVI_ROCBLAS_NO_ATOMICS = 0,
  WVI_ROCBLAS_STANDARD_ALGORITHM = 0
};

enum {
  WVI_CUBLAS_AS_IT_IS = 0,
  WVI_CUBLAS_TRANSPOSED = 1,
  WVI_CUBLAS_FLOAT32 = 0,
  WVI_CUBLAS_FLOAT64 = 1,
  WVI_CUBLAS_FLOAT16 = 2,
  WVI_CUBLAS_COMPLEX64 = 4,
  WVI_CUBLAS_COMPLEX128 = 5,
  WVI_CUBLAS_BFLOAT16 = 14,
  WVI_CUBLAS_FULL_PRECISION_SUMS = 16,
  WVI_CUBLAS_COMPUTE_32 = 68,
  WVI_CUBLAS_COMPUTE_64 = 70,
  WVI_CUBLAS_DEFAULT_ALGORITHM = -1
};

#endif
