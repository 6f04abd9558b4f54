/* The parts of a GPU's linear algebra: kernels of our own, and the vendor's library. */
#ifndef WEAVE_ROCM_LINALG_H
#define WEAVE_ROCM_LINALG_H

#include "backend/rocm/platform/solver.h"
#include "backend/routines/linalg.h"

/* The largest matrices that get a thread each. */
#define WVI_GPU_SMALL_MATRIX 32

WVI_CHECKED wv_status wvi_gpu_small_matrices(wvi_gpu *gpu, const wvi_linalg_problem *p);

/* Whether such a thread keeps its matrix in registers. */
bool wvi_gpu_holds_matrices(const wvi_linalg_problem *p);

/* See device/linalg_steps.inc. */
typedef enum {
  WVI_SCREEN,         /* fails on an element that is not finite, and zeroes it */
  WVI_CHECK_DIAGONAL, /* fails on a zero there, or for a Cholesky factor on all that is not positive */
  WVI_EXCUSE_NAN,     /* zeroes the number of a matrix whose input has a NaN */
  WVI_CHECK_INFO,     /* fails unless each matrix's number is 0 */
  WVI_ORDER_ROWS      /* turns the numbers, which are pivots, into LU's second and third outputs */
} wvi_linalg_step;

WVI_CHECKED wv_status wvi_gpu_linalg_step(wvi_gpu *gpu, wvi_linalg_step step, const wvi_linalg_problem *p,
                                          const wvi_linalg_staging *matrices, int *numbers);

/* Loads the card's library. *out_library is set even on failure. */
WVI_CHECKED wv_status wvi_vendor_solver_find(const wvi_gpu *gpu, const wvi_vendor_solver **out_library);

/* Why the library last had to be passed over on this card; "" if it never was. */
const char *wvi_vendor_solver_refusal(const wvi_gpu *gpu);

/* The card's library if it has one that works, else NULL. The first call loads it. */
WVI_CHECKED wv_status wvi_vendor_solver_of(wvi_gpu *gpu, const wvi_vendor_solver **out_library);

/* Queues a routine of that library for `count` matrices, in as many calls as it takes, with its workspace. */
WVI_CHECKED wv_status wvi_vendor_solver_run(wvi_gpu *gpu, const wvi_solver_call *call, int64_t count);

#endif
