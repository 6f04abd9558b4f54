/* A gather that is a step of a kernel. */
#ifndef WEAVE_CPU_GATHER_TILE_H
#define WEAVE_CPU_GATHER_TILE_H

#include "backend/cpu/worker.h"

/* Fills the slot of a WVI_DO_GATHER for the worker's tile, or points its view at the table, and reports any
 * index that is out of range. */
void wvi_gather_tile(wvi_worker *worker, int instruction);

#endif
