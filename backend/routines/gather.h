/* A gather: along an axis, output[i][j][k] = table[i][indices[i][j][k]][k].
 *
 * The inputs are the table and the indices. They have the output's rank, and an axis of size 1 in either is
 * broadcast. The table's own axis is not empty. The job has a fault; an element whose index is out of range
 * gets any value. */
#ifndef WEAVE_ROUTINES_GATHER_H
#define WEAVE_ROUTINES_GATHER_H

#include "backend/routine.h"

typedef struct {
  wvi_params base;
  int axis;
} wvi_gather_params;

extern const wvi_primitive wvi_gather_primitive;
wvi_routine_function wvi_cpu_gather, wvi_gpu_gather;

#endif
