#include "core/plan/affine.h"

#include <stdlib.h>

void wvi_layout_add(wvi_layout *layout, int64_t size, int64_t stride) {
  if (size == 1) return;
  const int last = layout->rank - 1;
  int64_t span = 0;
  if (last >= 0 && !__builtin_mul_overflow(size, stride, &span) && layout->to.strides[last] == span) {
    layout->sizes[last] *= size;
    layout->to.strides[last] = stride;
    return;
  }
  layout->sizes[layout->rank] = size;
  layout->to.strides[layout->rank++] = stride;
}

void wvi_layout_make(wvi_layout *layout, int rank, const int64_t *shape, const int64_t *strides,
                     int64_t first) {
  wvi_layout_start(layout, first);
  for (int d = 0; d < rank; d++) wvi_layout_add(layout, shape[d], strides[d]);
}

/* Peels the layout's axes off from the innermost. `start` is the position at point 0 and next[d] that one
 * step along dimension d; their last digits tell how that dimension moves along the axis. */
bool wvi_affine_compose(int rank, const int64_t *sizes, const wvi_affine *map, const wvi_layout *layout,
                        wvi_affine *out, wvi_split *out_split) {
  int64_t start = map->first, next[WV_MAX_DIMS];
  out->first = layout->to.first;
  for (int d = 0; d < rank; d++) {
    next[d] = sizes[d] > 1 ? start + map->strides[d] : start;
    out->strides[d] = 0;
  }
  for (int axis = layout->rank - 1; axis >= 0; axis--) {
    const int64_t length = layout->sizes[axis], stride = layout->to.strides[axis];
    const int64_t digit = axis ? start % length : start;
    int64_t below = digit, above = length - 1 - digit; /* the room left on each side */
    for (int d = rank - 1; d >= 0; d--) {
      /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): next is filled up to rank */
      const int64_t move = (axis ? next[d] % length : next[d]) - digit;
      if (axis) next[d] /= length;
      if (move == 0) continue;
      int64_t *room = move < 0 ? &below : &above, reach = 0;
      if (__builtin_mul_overflow(llabs(move), sizes[d] - 1, &reach) || reach > *room) {
        const int64_t inner = length / llabs(move);
        const bool helps = length % move == 0 && inner > 1 && inner < sizes[d] && sizes[d] % inner == 0;
        *out_split = (wvi_split){d, helps ? inner : 0};
        return false;
      }
      *room -= reach;
      out->strides[d] += move * stride;
    }
    out->first += digit * stride;
    if (axis) start /= length;
  }
  return true;
}
