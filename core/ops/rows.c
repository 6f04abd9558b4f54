#include "core/ops/rows.h"

wv_array *wvi_flat(wvi_call call, wv_array *a) { return wvi_reshape(call, a, 1, &a->size); }

wv_array *wvi_part_of_rows(wvi_call call, wv_array *a, int64_t first, int64_t count) {
  if (wvi_is_error(a)) return a;
  wvi_region region;
  wvi_whole_region(a, &region);
  region.first = first;
  region.shape[a->rank - 1] = count;
  return wvi_view(call, a, &region);
}

wv_array *wvi_rows_over(wvi_call call, wv_array *a, wvi_reduction over) {
  if (wvi_is_error(a)) return a;
  wvi_region whole, region = {.rank = a->rank};
  wvi_whole_region(a, &whole);
  const int kept = a->rank - __builtin_popcount(over.mask);
  for (int axis = 0, outer = 0, inner = kept; axis < a->rank; axis++) {
    const int place = over.mask >> axis & 1 ? inner++ : outer++;
    region.shape[place] = whole.shape[axis];
    region.strides[place] = whole.strides[axis];
  }
  return wvi_reshape(call, wvi_view(call, a, &region), 2,
                     (int64_t[]){wvi_shape_size(kept, region.shape), over.count});
}

wv_array *wvi_sum_of_rows(wvi_call call, wv_array *a) {
  if (wvi_is_error(a)) return a;
  const wvi_reduction last = {.mask = 1U << (a->rank - 1), .count = wvi_shape(a)[a->rank - 1]};
  return wvi_fold(call, WVI_OP_SUM, a->dtype, a, last);
}
