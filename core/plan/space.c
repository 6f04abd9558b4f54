#include "core/plan/space.h"

void wvi_space_start(wvi_group *g, int64_t points) {
  g->rank = points > 1;
  g->reduced = 0;
  g->scans = false;
  g->sizes[0] = g->points = points;
  g->row_length = 1;
  g->maps = WVI_NONE;
}

static int32_t intern(wvi_planner *p, int32_t group, const wvi_affine *to) {
  wvi_group *g = &p->groups.at[group];
  for (int32_t m = g->maps; m != WVI_NONE; m = p->maps.at[m].next) {
    const wvi_affine *known = &p->maps.at[m].to;
    int d = 0;
    while (d < g->rank && known->strides[d] == to->strides[d]) d++;
    if (d == g->rank && known->first == to->first) return m;
  }
  p->maps.at[p->maps.count] = (wvi_map){.group = group, .next = g->maps, .to = *to};
  return g->maps = p->maps.count++;
}

static void count_points(const wvi_group *g, uint32_t dims, wvi_affine *out) {
  int64_t stride = 1;
  out->first = 0;
  for (int d = g->rank - 1; d >= 0; d--) {
    out->strides[d] = dims >> d & 1 ? stride : 0;
    if (dims >> d & 1) stride *= g->sizes[d];
  }
}

int32_t wvi_map_counting(wvi_planner *p, int32_t group, uint32_t dims) {
  wvi_affine to;
  count_points(&p->groups.at[group], dims, &to);
  return intern(p, group, &to);
}

static bool split_space(wvi_planner *p, wvi_group *g, wvi_split split) {
  if (!split.inner || !wvi_group_fits(g, g->rank + 1, 0, 0, 0) || (g->scans && g->reduced >> split.dim & 1))
    return false;
  for (int32_t m = g->maps; m != WVI_NONE; m = p->maps.at[m].next) {
    int64_t *strides = p->maps.at[m].to.strides;
    for (int d = g->rank; d > split.dim; d--) strides[d] = strides[d - 1];
    strides[split.dim] *= split.inner;
  }
  for (int d = g->rank++; d > split.dim; d--) g->sizes[d] = g->sizes[d - 1];
  g->sizes[split.dim] /= split.inner;
  g->sizes[split.dim + 1] = split.inner;
  /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a dimension is never negative */
  g->reduced = (g->reduced & ((2U << split.dim) - 1)) | (g->reduced >> split.dim << (split.dim + 1));
  return true;
}

bool wvi_follow_map(wvi_planner *p, int32_t map, const wvi_layout *layout, wvi_affine *out) {
  wvi_group *g = &p->groups.at[p->maps.at[map].group];
  wvi_split split;
  while (!wvi_affine_compose(g->rank, g->sizes, &p->maps.at[map].to, layout, out, &split))
    if (!split_space(p, g, split)) return false;
  return true;
}

int32_t wvi_map_through(wvi_planner *p, int32_t map, const wvi_layout *layout) {
  wvi_affine to;
  return wvi_follow_map(p, map, layout, &to) ? intern(p, p->maps.at[map].group, &to) : WVI_NONE;
}

/* A space has no dimension of size 1. */
static void shrink_dim(wvi_planner *p, wvi_group *g, int dim, int64_t size) {
  g->points = g->points / g->sizes[dim] * size;
  g->sizes[dim] = size;
  if (size > 1) return;
  g->rank--;
  for (int d = dim; d < g->rank; d++) g->sizes[d] = g->sizes[d + 1];
  for (int32_t m = g->maps; m != WVI_NONE; m = p->maps.at[m].next)
    for (int d = dim; d < g->rank; d++) p->maps.at[m].to.strides[d] = p->maps.at[m].to.strides[d + 1];
  g->reduced = (g->reduced & ((1U << dim) - 1)) | (g->reduced >> (dim + 1) << dim);
}

void wvi_space_cut(wvi_planner *p, int32_t group, int32_t piece, int dim, int64_t at) {
  wvi_group *g = &p->groups.at[group], *rest = &p->groups.at[piece];
  rest->rank = g->rank;
  rest->reduced = g->reduced;
  rest->scans = g->scans;
  rest->points = g->points;
  rest->row_length = g->row_length;
  for (int d = 0; d < g->rank; d++) rest->sizes[d] = g->sizes[d];
  rest->maps = WVI_NONE;
  for (int32_t m = g->maps; m != WVI_NONE; m = p->maps.at[m].next) {
    wvi_map *copy = &p->maps.at[p->maps.count];
    *copy = (wvi_map){.group = piece, .next = rest->maps, .to = p->maps.at[m].to};
    copy->to.first += at * copy->to.strides[dim];
    rest->maps = p->maps.at[m].copy = p->maps.count++;
  }
  shrink_dim(p, rest, dim, g->sizes[dim] - at);
  shrink_dim(p, g, dim, at);
}

uint32_t wvi_map_still_dims(const wvi_planner *p, int32_t map, int64_t *out_repeats) {
  const wvi_map *m = &p->maps.at[map];
  const wvi_group *g = &p->groups.at[m->group];
  uint32_t dims = 0;
  *out_repeats = 1;
  for (int d = 0; d < g->rank; d++) {
    if (m->to.strides[d]) continue;
    dims |= 1U << d;
    *out_repeats *= g->sizes[d];
  }
  return dims;
}

static const wv_array *input_of(const wvi_planner *p, const wvi_value *fold) {
  return p->values.at[fold->in[0]].node;
}

bool wvi_map_can_fold(const wvi_planner *p, int32_t map, const wvi_value *fold, bool in_row) {
  const wvi_group *g = &p->groups.at[p->maps.at[map].group];
  const wv_array *input = input_of(p, fold);
  int64_t repeats = 1;
  const uint32_t still = wvi_map_still_dims(p, map, &repeats);
  if (!g->reduced && !still) return true;
  if ((g->reduced && still != g->reduced) || repeats != input->size / fold->node->size) return false;
  return (g->reduced && !in_row) || wvi_fuses_rows(fold->node->device, input, fold->node->axes, repeats);
}

/* From the row-major positions of some of an array's axes to those of the whole array. */
static void layout_of_axes(const wv_array *a, uint32_t axes, wvi_layout *layout) {
  int64_t stride = a->size;
  wvi_layout_start(layout, 0);
  for (int d = 0; d < a->rank; d++) {
    stride /= wvi_shape(a)[d];
    if (axes >> d & 1) wvi_layout_add(layout, wvi_shape(a)[d], stride);
  }
}

/* Gives a group an innermost dimension along which none of its maps moves. */
static void append_dim(wvi_planner *p, wvi_group *g, int64_t size) {
  for (int32_t m = g->maps; m != WVI_NONE; m = p->maps.at[m].next) p->maps.at[m].to.strides[g->rank] = 0;
  g->sizes[g->rank++] = size;
  g->points *= size;
}

int32_t wvi_map_into_fold(wvi_planner *p, int32_t map, const wvi_value *fold) {
  const int32_t group = p->maps.at[map].group;
  wvi_group *g = &p->groups.at[group];
  const wv_array *input = input_of(p, fold);
  const int64_t length = input->size / fold->node->size;
  wvi_layout kept, folded;
  layout_of_axes(input, ~fold->node->axes, &kept);
  layout_of_axes(input, fold->node->axes, &folded);

  const int32_t to_row = wvi_map_through(p, map, &kept);
  if (to_row == WVI_NONE) return WVI_NONE;
  int64_t repeats = 1;
  const bool first_fold = !g->reduced;
  if (first_fold && !wvi_map_still_dims(p, map, &repeats)) {
    if (!wvi_group_fits(g, g->rank + folded.rank, 1, 0, 0)) return WVI_NONE;
    for (int d = 0; d < folded.rank; d++) append_dim(p, g, folded.sizes[d]);
  }
  const int32_t counting = wvi_map_counting(p, group, wvi_map_still_dims(p, map, &repeats));
  const int32_t in_row = wvi_map_through(p, counting, &folded);
  if (in_row == WVI_NONE) return WVI_NONE;
  if (first_fold) {
    g->reduced = wvi_map_still_dims(p, map, &repeats);
    if (!wvi_group_fits(g, g->rank, 1, 0, 0)) {
      g->reduced = 0;
      return WVI_NONE;
    }
    g->row_length = length;
    g->fold_axes = fold->node->axes;
  }
  wvi_affine to = p->maps.at[to_row].to;
  for (int d = 0; d < g->rank; d++) to.strides[d] += p->maps.at[in_row].to.strides[d];
  return intern(p, group, &to);
}

bool wvi_map_along_scan(wvi_planner *p, int32_t map, const wvi_value *scan) {
  wvi_group *g = &p->groups.at[p->maps.at[map].group];
  const wv_array *node = scan->node;
  const int64_t length = wvi_shape(node)[node->rank - 1];
  int64_t repeats = 1;
  if (wvi_map_still_dims(p, map, &repeats) || g->points > node->size) return false;
  wvi_layout layout;
  wvi_affine place;
  wvi_layout_start(&layout, 0);
  wvi_layout_add(&layout, node->size / length, 0);
  wvi_layout_add(&layout, length, 1);
  if (!wvi_follow_map(p, map, &layout, &place)) return false;
  uint32_t along = 0;
  for (int d = 0; d < g->rank; d++) {
    if (place.strides[d] && (place.strides[d] != 1 || g->sizes[d] != length)) return false;
    along |= (uint32_t)place.strides[d] << d;
  }
  if (!along || (g->reduced && g->reduced != along)) return false;
  if (!g->reduced) {
    /* A space without outer dimensions gets one of size 1. */
    if (!wvi_group_fits(g, g->rank + (g->rank == 1), 1, 0, 0)) return false;
    g->reduced = along;
    g->row_length = length;
    g->fold_axes = 1U << (node->rank - 1);
  }
  return g->scans = true;
}

int32_t wvi_map_to_term(wvi_planner *p, int32_t map, const wvi_value *fold, int64_t term) {
  wvi_layout kept, folded;
  layout_of_axes(input_of(p, fold), ~fold->node->axes, &kept);
  layout_of_axes(input_of(p, fold), fold->node->axes, &folded);
  for (int d = folded.rank - 1; d >= 0; term /= folded.sizes[d--])
    kept.to.first += term % folded.sizes[d] * folded.to.strides[d];
  return wvi_map_through(p, map, &kept);
}
