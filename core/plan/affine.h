/* Affine maps from the points of a space to positions in an array, and how they pass through views. */
#ifndef WEAVE_PLAN_AFFINE_H
#define WEAVE_PLAN_AFFINE_H

#include <weave/types.h>

/* position = first + strides . point */
typedef struct {
  int64_t first;
  int64_t strides[WV_MAX_DIMS];
} wvi_affine;

/* Takes an array's row-major positions to those of another. Its axes are merged as far as possible. */
typedef struct {
  int rank;
  int64_t sizes[WV_MAX_DIMS];
  wvi_affine to;
} wvi_layout;

/* The identity on no axes, which wvi_layout_add extends by an inner one. */
static inline void wvi_layout_start(wvi_layout *layout, int64_t first) {
  layout->rank = 0;
  layout->to.first = first;
}

void wvi_layout_add(wvi_layout *layout, int64_t size, int64_t stride);

void wvi_layout_make(wvi_layout *layout, int rank, const int64_t *shape, const int64_t *strides,
                     int64_t first);

/* Whether the positions follow one another without gaps. */
static inline bool wvi_layout_is_dense(const wvi_layout *layout) {
  return layout->rank == 0 || (layout->rank == 1 && layout->to.strides[0] == 1);
}

/* Cutting dimension `dim` in two, of which the inner has size `inner`. */
typedef struct {
  int dim;
  int64_t inner;
} wvi_split;

/* Follows `map` with `layout`. That is affine only if no walk through the space wraps around an axis of the
 * layout. If one does, this returns false, with a split of the space that helps, or an `inner` of 0. */
bool wvi_affine_compose(int rank, const int64_t *sizes, const wvi_affine *map, const wvi_layout *layout,
                        wvi_affine *out, wvi_split *out_split);

#endif
