/* OpenBLAS, loaded when a product first wants it. */
#ifndef WEAVE_CPU_BLAS_H
#define WEAVE_CPU_BLAS_H

#include "backend/cpu/products.h"

/* The largest size or stride that its interface takes. */
#define WVI_BLAS_LIMIT ((size_t)INT32_MAX)

/* Reserves the library for a product, and returns how many threads, up to `wanted`, may call it until
 * wvi_blas_leave. 0 means that it is missing, switched off or fully taken. */
size_t wvi_blas_enter(size_t wanted);
void wvi_blas_leave(size_t threads);

/* For float32, float64 and the complex types. The operands pass wvi_blas_reads. */
void wvi_blas_multiply(wv_dtype dtype, const wvi_block_product *p);

#endif
