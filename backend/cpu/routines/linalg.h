/* What the CPU's two ways to factorise share: LAPACK in linalg.c, and loops of our own in linalg_small.c. */
#ifndef WEAVE_CPU_LINALG_H
#define WEAVE_CPU_LINALG_H

#include "backend/routines/linalg.h"

/* Up to this size, our elimination is quicker than a call of LAPACK. */
#define WVI_CPU_SMALL_SYSTEM 16

static inline bool wvi_cpu_is_small(const wvi_linalg_problem *p) {
  const bool eliminates = p->op == WVI_LU || p->op == WVI_CHOLESKY || wvi_linalg_has_b(p->op);
  return wvi_linalg_is_within(p, eliminates ? WVI_CPU_SMALL_SYSTEM : WVI_SMALL_MATRIX);
}

/* For such a problem. */
void wvi_cpu_small_matrices(const wvi_linalg_problem *p);

/* Any thread may call it. */
static inline void wvi_cpu_linalg_fault(const wvi_linalg_problem *p) {
  __atomic_store_n(&((wvi_fault *)p->fault)->kind, 1, __ATOMIC_RELAXED);
}

#endif
