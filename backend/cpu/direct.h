/* Runs a short launch straight from its steps. Choosing tiles and making a program would take longer than the
 * work. It calls the same loops as the tile engine, so an element has the same bits either way. */
#ifndef WEAVE_CPU_DIRECT_H
#define WEAVE_CPU_DIRECT_H

#include "backend/kernel/kernel.h"

/* Whether it is a map along one line, or one pass over a single row, with little work. */
bool wvi_is_short(const wvi_launch *launch);

void wvi_run_directly(const wvi_launch *launch);

#endif
