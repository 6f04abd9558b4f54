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

/* The sum of g, whose elements lie in `like` by a region without repeats, and of `so_far`, which may be NULL.
 */
static wv_array *added_at(wvi_call call, wv_array *so_far, const wv_array *like, const wvi_region *region,
                          wv_array *g) {
  if (so_far)
    return wvi_update(call, so_far, region, wvi_accumulate(call, wvi_view(call, so_far, region), g));
  return wvi_update(call, wvi_zeros_like(call, like), region, g);
}

/* Two axes of a region that reach the same elements: one counts windows, which start `step` places apart, and
 * the other runs through each. */
typedef struct {
  int across, within;
  int64_t step;
} overlap;

static bool find_overlap(const wvi_region *r, overlap *out) {
  for (int within = r->rank - 1; within >= 0; within--)
    for (int across = 0; across < r->rank && r->shape[within] > 1; across++) {
      if (across == within || r->shape[across] == 1 || r->strides[across] % r->strides[within]) continue;
      *out = (overlap){across, within, r->strides[across] / r->strides[within]};
      if (out->step > 0 && out->step < r->shape[within]) return true;
    }
  return false;
}

/* Puts each slice of g along an axis into a layer of zeros of its own, and sums the layers. */
static wv_array *sum_of_layers(wvi_call call, wv_array *g, wvi_region region, int axis,
                               const wv_array *like) {
  const int64_t layers[] = {region.shape[axis], like->size};
  region.strides[axis] += like->size;
  wv_array *apart = wvi_update(call, wvi_full(call, 2, layers, 0, wv_dtype_of(g)), &region, g);
  wv_array *sum =
      wvi_fold(call, WVI_OP_SUM, wv_dtype_of(g), apart, (wvi_reduction){.mask = 1, .count = layers[0]});
  return wvi_reshape(call, sum, like->rank, wvi_shape(like));
}

/* Cuts an axis into pieces, which a new last axis counts. What is left over is dropped. */
static wvi_region in_pieces(wvi_region region, int axis, int64_t length) {
  region.shape[region.rank] = region.shape[axis] / length;
  region.strides[region.rank++] = region.strides[axis] * length;
  region.shape[axis] = length;
  return region;
}

/* What that leaves over. */
static wvi_region after_pieces(wvi_region region, int axis, int64_t length) {
  region.first += region.shape[axis] / length * length * region.strides[axis];
  region.shape[axis] %= length;
  return region;
}

/* Overlap-add. A layer takes one window, or if that makes fewer layers, one step's length of every window. So
 * the layers are never much larger than g. */
static wv_array *overlap_add(wvi_call call, wv_array *g, const wvi_region *region, overlap o,
                             const wv_array *like) {
  WVI_CHECK_INPUTS(call, g);
  if (region->shape[o.across] <= region->shape[o.within] / o.step || region->rank == WV_MAX_DIMS)
    return sum_of_layers(call, g, *region, o.across, like);
  wvi_region own;
  wvi_whole_region(g, &own);
  const wvi_region pieces = in_pieces(own, o.within, o.step), rest = after_pieces(own, o.within, o.step);
  const wvi_region place_of_rest = after_pieces(*region, o.within, o.step);
  wv_array *sum = sum_of_layers(call, wvi_view(call, g, &pieces), in_pieces(*region, o.within, o.step),
                                region->rank, like);
  if (wvi_is_error(sum) || rest.shape[o.within] == 0) return sum;
  return added_at(call, sum, like, &place_of_rest, wvi_view(call, g, &rest));
}

/* A view shows an element twice only along the axes that it broadcasts, or in one set of windows. */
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
  overlap windows;
  if (find_overlap(&region, &windows))
    return wvi_accumulate(call, so_far, overlap_add(call, g, &region, windows, input));
  if (wvi_shape_size(region.rank, region.shape) == input->size)
    return wvi_accumulate(call, so_far, inverse_view(call, g, &region, input));
  return added_at(call, so_far, input, &region, g);
}

wv_array *wvi_update_rule(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  wvi_region region;
  region_of(p->out, p->in[0], &region);
  if (which == 0) return wvi_view(call, p->cotangent, &region);
  return p->out->flags & WVI_FILLS_GAP ? p->cotangent : wvi_update(call, p->cotangent, &region, NUM(0));
}

wv_array *wvi_reinterpret_rule(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  const wv_dtype from = p->in[which]->dtype;
  if (!wvi_keeps_numbers(p->out, p->in[which])) return wvi_no_rule(call, "view");
  return wvi_mirrored(call, wv_view(call.scope, wvi_mirrored(call, p->cotangent), from));
}
