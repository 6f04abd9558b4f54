/* rocSOLVER and cuSOLVER behind one table. The triangular solve is their BLAS's. */
#ifndef WEAVE_ROCM_SOLVER_H
#define WEAVE_ROCM_SOLVER_H

#include "backend/rocm/platform/blas.h"

/* LAPACK's names. */
typedef enum {
  WVI_GETRF,
  WVI_GETRS,
  WVI_TRSM,
  WVI_POTRF,
  WVI_GEQRF,
  WVI_ORGQR,
  WVI_SYEVD,
  WVI_GESVD
} wvi_solver_routine;

/* Column-major matrices in the card's memory. Those of `a` are m by n; the other arrays are dense. With k the
 * smaller of m and n, each matrix has k pivots, k values, k spare elements and one info. */
typedef struct {
  wvi_solver_routine routine;
  wv_dtype dtype;
  int count, m, n;
  int columns; /* of b; 0 if SYEVD or GESVD is to give no vectors */
  void *a;
  int pitch;
  int64_t stride;
  bool upper, unit, transposed; /* for TRSM */
  void *b;                      /* m rows: right-hand sides, the reflectors that become Q, or U */
  void *v;                      /* n by n, of GESVD */
  void *values, *spare;         /* `spare` holds the reflectors' factors */
  int *pivots, *info;
  void *work;
  int work_length; /* in elements */
} wvi_solver_call;

/* The card must be the current one for all but `load`. One thread at a time uses a handle. */
typedef struct {
  const char *name;
  const wvi_library *library; /* once it is loaded */
  bool batches;               /* whether `count` may be more than 1, as it never is for ORGQR */
  /* Loads the library that goes with a loaded BLAS. Calls of this must not overlap. */
  wv_status (*load)(const wvi_gpu *gpu, const wvi_library *blas);
  /* Makes a handle from one of the BLAS's, which it keeps. */
  wv_status (*create)(void *stream, void *blas_handle, void **out_handle);
  /* Optional. The work_length that a call needs. */
  wv_status (*measure)(void *handle, const wvi_solver_call *call, int *out_length);
  wv_status (*run)(void *handle, const wvi_solver_call *call);
} wvi_vendor_solver;

/* From a row of solver_api.h: a member of a table, and its entry in a list if the table's type is `api`. */
typedef struct {
  const char *start, *real_end, *complex_end;
  size_t offset;
} wvi_typed_symbol;
#define WVI_TYPED_POINTER(member, start, real_end, complex_end, parameters) unsigned(*member) parameters;
#define WVI_TYPED_SYMBOL(member, start, real_end, complex_end, parameters)                                   \
  {#start, #real_end, #complex_end, offsetof(api, member)},

/* Fills four tables of `table_bytes` each, for float32, float64, complex64 and complex128, which have these
 * letters. A name with "blas" in it is the BLAS's. */
WVI_CHECKED wv_status wvi_solver_bind(const wvi_library *solver, const wvi_library *blas,
                                      const wvi_typed_symbol *symbols, size_t count, const char *letters,
                                      void *tables, size_t table_bytes);

extern const wvi_vendor_solver wvi_rocsolver, wvi_cusolver;

#endif
