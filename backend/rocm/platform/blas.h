/* rocBLAS and cuBLAS behind one table. */
#ifndef WEAVE_ROCM_BLAS_H
#define WEAVE_ROCM_BLAS_H

#include "backend/rocm/platform/platform.h"

/* Column-major matrices, `pitch` elements from column to column and `stride` from one to the next. */
typedef struct {
  const void *data;
  bool transposed;
  int pitch;
  int64_t stride;
} wvi_gemm_operand;

/* c = one * a b + zero * c, for `count` m by k and k by n matrices. The scalars have the type of the sums. */
typedef struct {
  wv_dtype from, to; /* the dtypes of the operands and of c */
  int m, n, k, count;
  wvi_gemm_operand a, b, c;
  const void *one, *zero;
} wvi_gemm;

/* The card must be the current one for `create` and `multiply`. One thread at a time uses a handle. */
typedef struct {
  const char *name;
  const wvi_library *library; /* once it is loaded */
  bool widens;                /* whether 16-bit floats may give float32 */
  /* Loads the library, if it can serve this card. Calls of this and the next must not overlap. */
  wv_status (*load)(const wvi_gpu *gpu);
  /* Optional. Fails if the library can serve one kind of card only, and another has reserved it. */
  wv_status (*reserve)(const wvi_gpu *gpu);
  wv_status (*create)(void *stream, void **out_handle);
  wv_status (*multiply)(void *handle, const wvi_gemm *gemm);
} wvi_vendor_blas;

extern const wvi_vendor_blas wvi_rocblas, wvi_cublas;

#endif
