/* What the CPU's two ways to factorise share: LAPACK in linalg.c, and loops of our own in linalg_small.c. */
#ifndef WEAVE_CPU_LINALG_H
#define WEAVE_CPU_LINALG_H

#include "backend/routines/linalg.h"

/* For matrices within WVI_SMALL_MATRIX. */
void wvi_cpu_small_matrices(const wvi_linalg_problem *p);

/* Any thread may call it. */
static inline void wvi_cpu_linalg_fault(const wvi_linalg_problem *p) {
  __atomic_store_n(&((wvi_fault *)p->fault)->kind, 1, __ATOMIC_RELAXED);
}

#endif
