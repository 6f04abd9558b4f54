/* What the engine hands to its loops. Native loops are compiled with this text too. */
#ifndef WEAVE_CPU_VIEW_H
#define WEAVE_CPU_VIEW_H

#include <stdbool.h>
#include <stddef.h>

/* A value over a tile. Loops work in whole vectors of their narrowest type, so each line must have room for
 * its last vector, whose spare lanes hold anything. */
typedef struct {
  char *data;
  ptrdiff_t pitch; /* bytes from line to line; 0 if all are alike */
  size_t mask;     /* all ones, or 0 if each line is one vector or block, repeated */
  bool streams;    /* a chain writes it past the caches; its lines are whole cache lines */
} wvi_view;

typedef struct {
  int view;  /* its number */
  int ahead; /* for a prefetch, how far in bytes */
} wvi_native_operand;

/* Computes a run of steps over a tile. */
typedef void wvi_native_function(const wvi_view *views, const wvi_native_operand *operands, size_t width,
                                 size_t height);

#endif
