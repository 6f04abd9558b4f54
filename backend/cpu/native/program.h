/* The native form of a launch: a tile program in which compiled loops stand for the chains, and for most of
 * the ready-made loops between them. It has the same folds over the same tiles, so it gives the same bits. */
#ifndef WEAVE_CPU_NATIVE_PROGRAM_H
#define WEAVE_CPU_NATIVE_PROGRAM_H

#include "backend/cpu/native/builder.h"
#include "backend/cpu/program.h"

typedef struct {
  wvi_tile_program program; /* may be run once its loops are built */
  wvi_native_call *calls;
  wvi_native_operand *operands;
  int call_count, operand_count;
} wvi_native_program;

/* Gives NULL if there is no memory or no native form, or if no loop would join `least_steps` steps. It
 * borrows the tile program's launch. */
wvi_native_program *wvi_native_program_create(const wvi_tile_program *tiled, int least_steps);
void wvi_native_program_destroy(wvi_native_program *native);

/* Asks for the loops that it lacks, and gives the state of the one that is furthest from being built. */
wvi_loop_state wvi_native_program_request(wvi_native_program *native, wvi_urgency urgency);

#endif
