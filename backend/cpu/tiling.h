/* Cuts a launch's space into tiles, from its sizes and strides alone.
 *
 * A tile is a box that is seen as lines of lanes. Lanes run over one group of dimensions and lines over
 * another; in every other dimension the box is one deep. */
#ifndef WEAVE_CPU_TILING_H
#define WEAVE_CPU_TILING_H

#include "backend/cpu/loops.h"

/* Dimensions counted as one, innermost first. A tile covers all but the last of them whole. */
typedef struct {
  int rank; /* may be 0 */
  int dims[WVI_MAX_RANK];
  size_t whole;  /* the product of the sizes of all but the last */
  size_t length; /* in a full tile */
} wvi_dim_group;

/* The most terms of a fold that is worth unrolling. */
#define WVI_SHORT_ROW 32

typedef enum {
  WVI_NO_FOLDS,
  WVI_FOLD_ALONG,  /* lanes are reduced, and each line is a row */
  WVI_FOLD_ACROSS, /* lines are reduced, and each lane is a row */
} wvi_direction;

typedef struct {
  wvi_direction direction;
  bool dots; /* its folds are those of dot.h */
  wvi_dim_group lanes, lines;
  size_t granule;                    /* the lanes in a vector of the kernel's narrowest type */
  size_t extent[WVI_MAX_RANK];       /* of a full tile */
  size_t count[WVI_MAX_RANK];        /* of tiles */
  size_t outer_tiles, reduced_tiles; /* the products of the counts */
  size_t bands;                      /* of a chain's sweep */
  size_t tile_cost;                  /* roughly, in steps on one element */
} wvi_tiling;

/* `native_bytes` is 0, or the size of a value's tile for a map's native loops. */
void wvi_choose_tiling(const wvi_launch *launch, size_t vector_bytes, size_t native_bytes,
                       wvi_tiling *out_tiling);

/* The link that computes a step whose arguments have its own type, if there is one. */
wvi_link_kind wvi_link_of(const wvi_step *step);

/* The link that does the same with its arguments exchanged, if there is one. */
wvi_link_kind wvi_reversed_link(wvi_link_kind kind);

/* How many different elements an operand has. */
size_t wvi_footprint(const wvi_launch *launch, int operand);

#endif
