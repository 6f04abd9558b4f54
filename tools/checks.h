/* The kernel set: small graphs, built through the public API, that between them use every row of
 * backend/rocm/families.def on any card. The quick ones do so by themselves. */
#ifndef WEAVE_TOOLS_CHECKS_H
#define WEAVE_TOOLS_CHECKS_H

#include <weave/weave.h>

#define MAX_RESULTS 96

typedef struct check check;

/* One check's graph on one device. Its inputs are the same everywhere. */
typedef struct {
  const check *check;
  wv_scope *scope;
  uint64_t random;
  size_t count;
  wv_array *results[MAX_RESULTS];
  const char *labels[MAX_RESULTS];
} trial;

enum {
  CHECK_QUICK = 1,
  CHECK_EXACT = 2,    /* floats too must agree to the last bit */
  CHECK_BLAS = 4,     /* if the card has rocBLAS or cuBLAS, that must do the work */
  CHECK_FFT = 8,      /* likewise rocFFT or cuFFT, but without one the host's result is checked */
  CHECK_SOLVER = 16,  /* and rocSOLVER or cuSOLVER; the CPU needs LAPACK for it */
  CHECK_ON_CARD = 32, /* --compile-only leaves it out */
  CHECK_CANCELS = 64  /* terms that are rounded to 16 bits cancel, so errors may be four times as large */
};

struct check {
  const char *name;
  void (*build)(trial *t);
  wv_dtype dtype;
  int flags;
  wv_dims shape, axes;
};

/* A check with CHECK_SOLVER has this many. */
#define FACTORIZATIONS 7

extern const check checks[];
extern const size_t check_count;

/* Builds the graph and evaluates it. Whatever the status, the caller closes t->scope. */
wv_status trial_run(trial *t, const check *c, const char *device);

#endif
