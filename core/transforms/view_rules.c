/* The rules of the nodes that only move elements. */
#include <stdlib.h>

#include "core/transforms/rules.h"

/* A region of `rank` axes that leaves out those of size 1, with the others in falling order of their strides.
 * `from` gets the place of each in the first region. */
static void sort_axes(const wvi_region *region, wvi_region *out, int *from) {
  *out = (wvi_region){.first = region->first};
  for (int d = 0; d < region->rank; d++) {
    if (region->shape[d] == 1) continue;
    int at = out->rank++;
    for (; at > 0 && llabs(region->strides[from[at - 1]]) < llabs(region->strides[d]); at--)
      from[at] = from[at - 1];
    from[at] = d;
  }
  for (int d = 0; d < out->rank; d++) {
    out->shape[d] = region->shape[from[d]];
    out->strides[d] = region->strides[from[d]];
  }
}

/* g, whose elements lie at every position of `like` by `region`, put in the order of those positions. */
static wv_array *inverse_view(wvi_call call, wv_array *g, const wvi_region *region, const wv_array *like) {
  wvi_region inverse;
  int from[WV_MAX_DIMS];
  int64_t dense[WV_MAX_DIMS];
  sort_axes(region, &inverse, from);
  wvi_row_major_strides(region->rank, region->shape, dense);
  bool in_order = region->first == 0;
  inverse.first = 0;
  for (int d = 0; d < inverse.rank; d++) {
    const bool reversed = inverse.strides[d] < 0;
    inverse.strides[d] = reversed ? -dense[from[d]] : dense[from[d]];
    if (reversed) inverse.first += (inverse.shape[d] - 1) * dense[from[d]];
    in_order = in_order && (d == 0 || from[d - 1] < from[d]);
  }
  return wvi_reshape(call, in_order ? g : wvi_view(call, g, &inverse), like->rank, wvi_shape(like));
}

/* The region of `node`, a view or an update, that has the shape of `like`. */
static void region_of(wv_array *node, const wv_array *like, wvi_region *out) {
  wvi_whole_region(like, out);
  out->first = node->first;
  for (int d = 0; d < out->rank; d++) out->strides[d] = wvi_view_strides(node)[d];
}

/* A view shows an element twice only along the axes that it broadcasts. */
wv_array *wvi_view_rule(const wvi_pullback *p, wv_array *so_far) {
  const wvi_call call = p->call;
  const wv_array *input = p->in[0];
  wvi_region region;
  region_of(p->out, p->out, &region);
  wvi_reduction repeats = {.keepdims = true, .count = 1};
  for (int d = 0; d < region.rank; d++) {
    if (region.strides[d] != 0) continue;
    repeats.mask |= 1U << d;
    repeats.count *= region.shape[d];
    region.shape[d] = 1;
  }
  wv_array *g = p->cotangent;
  if (repeats.count > 1) g = wvi_fold(call, WVI_OP_SUM, input->dtype, g, repeats);
  if (wvi_shape_size(region.rank, region.shape) == input->size)
    return wvi_accumulate(call, so_far, inverse_view(call, g, &region, input));
  if (so_far)
    return wvi_update(call, so_far, &region, wvi_accumulate(call, wvi_view(call, so_far, &region), g));
  return wvi_update(call, wvi_zeros_like(call, input), &region, g);
}

wv_array *wvi_update_rule(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  wvi_region region;
  region_of(p->out, p->in[0], &region);
  if (which == 0) return wvi_view(call, p->cotangent, &region);
  return p->out->flags & WVI_FILLS_GAP ? p->cotangent : wvi_update(call, p->cotangent, &region, NUM(0));
}

/* Only a complex number and the pair of its parts are the same values in the same bytes. */
wv_array *wvi_reinterpret_rule(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  const wv_dtype from = p->in[which]->dtype;
  if (wvi_dtypes[from].real != wvi_dtypes[p->out->dtype].real) return wvi_no_rule(call, "view");
  return wvi_mirrored(call, wv_view(call.scope, wvi_mirrored(call, p->cotangent), from));
}
