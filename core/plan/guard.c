#include "core/plan/guard.h"

#include <stdlib.h>

#include "core/dims.h"
#include "core/plan/space.h"

/* A broadcast value is stored first if computing it at every repeat would add this much work in all. That is
 * about the cost of a launch. */
#define MAX_REPEATED_EFFORT (1 << 20)
#define FREE_EFFORT 3

/* Nor if it is this large, has an element for each pair of two smaller arrays, and is repeated only this
 * often. */
#define LEAST_PAIRS (1 << 18)
#define MAX_REPEATS_OF_PAIRS 4

/* A sum is unrolled only for this many rows, enough for a backend to work across them. */
#define MIN_UNROLLED_ROWS 1024

/* A concatenation that a kernel reads this many times over is stored, which leaves that kernel's rows whole.
 */
#define MAX_READS_OF_BLOCKS 4

/* Shorter rows would not fill a vector. The routine scans them side by side. */
#define MIN_SCANNED_ROW 16

static const wv_array *input_of(const wvi_planner *p, const wvi_value *value, int i) {
  return p->values.at[value->in[i]].node;
}

static int32_t map_to_input(wvi_planner *p, const wvi_value *value, int32_t map, const wv_array *input) {
  const wv_array *node = value->node;
  wvi_layout layout;
  if (value->kind == WVI_VALUE_VIEW) {
    wvi_layout_make(&layout, node->rank, wvi_shape(node), value->strides, value->first);
    return wvi_map_through(p, map, &layout);
  }
  if (input->size == node->size) return map;
  int64_t stride = input->size;
  wvi_layout_start(&layout, 0);
  for (int d = 0, axis = input->rank - node->rank; d < node->rank; d++, axis++) {
    const int64_t size = axis < 0 ? 1 : wvi_shape(input)[axis];
    stride /= size;
    wvi_layout_add(&layout, wvi_shape(node)[d], size == 1 ? 0 : stride);
  }
  return wvi_map_through(p, map, &layout);
}

static int32_t map_to_region(wvi_planner *p, const wvi_value *update, int32_t map) {
  const wv_array *part = input_of(p, update, 0);
  wvi_layout region;
  wvi_layout_make(&region, part->rank, wvi_shape(part), update->strides, update->first);
  return wvi_map_through(p, map, &region);
}

/* A place along a dimension of a group. */
typedef struct {
  int dim;
  int64_t at;
} seam;

/* Where along an axis the region of an update that fills a gap starts. It is a box. */
static int64_t region_start(const wvi_value *update, int axis) {
  return update->first / update->strides[axis] % wvi_shape(update->node)[axis];
}

/* The seam at which a coordinate passes a bound; its `dim` is WVI_NONE if that is no plane between rows. */
static seam seam_at(const wvi_group *g, const wvi_affine *coordinate, int64_t bound) {
  uint32_t dims = 0;
  for (int d = 0; d < g->rank; d++) dims |= (uint32_t)(coordinate->strides[d] != 0) << d;
  if (__builtin_popcount(dims) != 1 || dims & g->reduced) return (seam){WVI_NONE, 0};
  const int dim = __builtin_ctz(dims);
  const int64_t step = coordinate->strides[dim], distance = bound - coordinate->first;
  return (seam){dim, step > 0 ? (distance + step - 1) / step : distance / step + 1};
}

static int32_t side_of_region(wvi_planner *p, const wvi_value *update, int32_t map, seam *out_seam) {
  const wvi_group *g = &p->groups.at[p->maps.at[map].group];
  const wv_array *whole = update->node, *block = input_of(p, update, 0);
  int32_t side = WVI_INSIDE;
  for (int axis = whole->rank - 1; axis >= 0; axis--) {
    const int64_t start = region_start(update, axis), end = start + wvi_shape(block)[axis];
    if (end - start == wvi_shape(whole)[axis]) continue;
    wvi_layout layout;
    wvi_affine coordinate;
    wvi_layout_start(&layout, 0);
    for (int d = 0; d < whole->rank; d++) wvi_layout_add(&layout, wvi_shape(whole)[d], d == axis);
    if (!wvi_follow_map(p, map, &layout, &coordinate)) return WVI_NONE;
    int64_t range[2] = {coordinate.first, coordinate.first};
    for (int d = 0; d < g->rank; d++)
      range[coordinate.strides[d] > 0] += coordinate.strides[d] * (g->sizes[d] - 1);
    if (range[1] < start || range[0] >= end) return WVI_OUTSIDE;
    if (range[0] >= start && range[1] < end) continue;
    *out_seam = seam_at(g, &coordinate, range[0] < start ? start : end);
    side = out_seam->dim == WVI_NONE || g->points / MAX_READS_OF_BLOCKS > whole->size ? WVI_NONE : WVI_ACROSS;
  }
  return side;
}

static int32_t cut_at_seam(wvi_planner *p, const wvi_value *update, int32_t map) {
  seam found = {0};
  (void)side_of_region(p, update, map, &found);
  wvi_space_cut(p, p->maps.at[map].group, p->groups.count, found.dim, found.at);
  return p->groups.count++;
}

static int32_t map_to_block(wvi_planner *p, const wvi_value *update, int32_t map) {
  const wv_array *block = input_of(p, update, 0);
  int64_t strides[WV_MAX_DIMS], first = 0;
  wvi_row_major_strides(block->rank, wvi_shape(block), strides);
  for (int d = 0; d < block->rank; d++) first -= region_start(update, d) * strides[d];
  wvi_layout layout;
  wvi_layout_make(&layout, block->rank, wvi_shape(update->node), strides, first);
  return wvi_map_through(p, map, &layout);
}

/* To the memory of a gather's input i. */
static int32_t map_to_gathered(wvi_planner *p, const wvi_value *gather, int32_t map, int i, bool aliased) {
  const wvi_value *input = &p->values.at[gather->in[i]];
  const int64_t *shape = wvi_shape(input->node);
  int64_t dense[WV_MAX_DIMS];
  wvi_row_major_strides(input->node->rank, shape, dense);
  wvi_layout layout;
  wvi_layout_start(&layout, aliased ? input->first : 0);
  for (int d = 0; d < input->node->rank; d++) {
    const bool still = shape[d] == 1 || (i == 0 && d == wvi_gather_axis(gather->node));
    wvi_layout_add(&layout, wvi_shape(gather->node)[d], still ? 0 : (aliased ? input->strides : dense)[d]);
  }
  return wvi_map_through(p, map, &layout);
}

/* Whether a map leaves out no element of a value. Having enough points is no proof: windows overlap. */
static bool visits_all(const wvi_planner *p, const wvi_group *g, const wvi_value *value, int32_t map) {
  int64_t visited = 1;
  /* Each dimension in turn must step over all that those before it have visited. */
  for (int turn = 0; turn < g->rank; turn++)
    for (int d = g->rank - 1; d >= 0; d--)
      if (llabs(p->maps.at[map].to.strides[d]) == visited) visited *= g->sizes[d];
  return visited == value->node->size;
}

static bool can_gather(const wvi_planner *p, const wvi_group *g, const wvi_value *gather, int32_t map) {
  int64_t repeats = 1;
  const uint32_t still = wvi_map_still_dims(p, map, &repeats);
  if ((still && still != g->reduced) || g->points / repeats != gather->node->size) return false;
  return visits_all(p, g, gather, map);
}

static int32_t terms_to_unroll(const wvi_planner *p, const wvi_group *g, const wvi_value *sum) {
  const int64_t terms = input_of(p, sum, 0)->size / sum->node->size;
  return g->points / g->row_length >= MIN_UNROLLED_ROWS && terms <= WVI_MAX_UNROLLED_TERMS ? (int32_t)terms
                                                                                           : 0;
}

/* Whether a value follows from broadcasts alone, through a sum that will be unrolled or through none. */
static bool is_of_pairs(const wvi_planner *p, const wvi_group *g, const wvi_value *value) {
  if (value->fold == WVI_NONE) return !value->loads;
  const wvi_value *sum = &p->values.at[value->fold], *terms = &p->values.at[sum->in[0]];
  return sum->op == WVI_OP_SUM && terms->kind == WVI_VALUE_MAP && !terms->loads && terms_to_unroll(p, g, sum);
}

static bool is_wasteful(const wvi_planner *p, const wvi_group *g, const wvi_value *value, int32_t map,
                        bool in_row) {
  if (value->node->size >= g->points) return false;
  int64_t repeats = 1;
  const uint32_t still = wvi_map_still_dims(p, map, &repeats);
  const bool overlaps = g->points / repeats > value->node->size; /* as windows do */
  if (in_row && !overlaps && repeats <= MAX_REPEATS_OF_PAIRS && value->node->size >= LEAST_PAIRS &&
      is_of_pairs(p, g, value))
    return false;
  if (value->fold != WVI_NONE)
    return overlaps || !wvi_map_can_fold(p, map, &p->values.at[value->fold], in_row);
  const int effort = value->effort + (value->loads > 1 ? value->loads : 0);
  return (overlaps || still != g->reduced) && effort > FREE_EFFORT &&
         g->points > MAX_REPEATED_EFFORT / effort;
}

static bool covers(const wvi_planner *p, const wvi_group *g, const wvi_value *value, int32_t map) {
  int64_t repeats = 1;
  const uint32_t still = wvi_map_still_dims(p, map, &repeats);
  const bool as_rows = g->reduced ? still == g->reduced : value->kind == WVI_VALUE_FOLD;
  return g->points / repeats == value->node->size && p->maps.at[map].to.first == 0 && (!still || as_rows) &&
         visits_all(p, g, value, map);
}

static int32_t answer(wvi_planner *p, const wvi_guard *asked) {
  const wvi_value *value = &p->values.at[asked->value];
  if (asked->question == WVI_SHOWS_LITTLE_OF_BASE)
    return wvi_is_small_part(value->node, input_of(p, value, 0));
  if (asked->question == WVI_SHOWS_ALL_OF_BASE) return value->node->size >= input_of(p, value, 0)->size;
  if (asked->question == WVI_SUITS_A_STEP) {
    const int64_t length = wvi_shape(value->node)[value->node->rank - 1];
    return length >= MIN_SCANNED_ROW && length <= WVI_MAX_SCANNED_ROW;
  }
  wvi_group *g = &p->groups.at[asked->group];
  const int32_t map = asked->place;
  switch ((wvi_question)asked->question) {
  case WVI_START_SPACE: wvi_space_start(g, value->node->size); return 0;
  case WVI_MAP_OF_POINTS: return wvi_map_counting(p, asked->group, ~0U);
  case WVI_MAP_OF_ROWS: return wvi_map_counting(p, asked->group, ~g->reduced);
  case WVI_HAS_ROW_FOR_EACH: return g->points / g->row_length == value->node->size;
  case WVI_TERMS_TO_UNROLL: return terms_to_unroll(p, g, value);
  case WVI_MAP_TO_INPUT: return map_to_input(p, value, map, input_of(p, value, asked->detail));
  case WVI_MAP_TO_REGION: return map_to_region(p, value, map);
  case WVI_MAP_INTO_FOLD: return wvi_map_into_fold(p, map, value);
  case WVI_MAP_TO_TERM: return wvi_map_to_term(p, map, value, asked->detail);
  case WVI_MAP_TO_TABLE: return map_to_gathered(p, value, map, 0, asked->detail);
  case WVI_MAP_TO_INDICES: return map_to_gathered(p, value, map, 1, asked->detail);
  case WVI_SIDE_OF_REGION: return side_of_region(p, value, map, &(seam){0});
  case WVI_CUT_AT_SEAM: return cut_at_seam(p, value, map);
  case WVI_MAP_TO_BLOCK: return map_to_block(p, value, map);
  case WVI_CAN_GATHER: return can_gather(p, g, value, map);
  case WVI_GOES_ALONG_SCAN: return wvi_map_along_scan(p, map, value);
  case WVI_CAN_FOLD: return wvi_map_can_fold(p, map, value, asked->detail);
  case WVI_IS_WASTEFUL: return is_wasteful(p, g, value, map, asked->detail);
  default: return covers(p, g, value, map);
  }
}

int32_t wvi_ask(wvi_planner *p, wvi_question question, int32_t value, int32_t place, int detail) {
  wvi_guard guard = {.question = (uint8_t)question,
                     .detail = (uint8_t)detail,
                     .value = value,
                     .place = place,
                     .first_map = p->maps.count};
  guard.group = question >= WVI_MAP_TO_INPUT ? p->maps.at[place].group : place;
  guard.answer = answer(p, &guard);
  if (!p->keeps_guards) return guard.answer;
  guard.last_map = p->maps.count;
  if (guard.group != WVI_NONE) {
    const wvi_group *g = &p->groups.at[guard.group];
    guard.rank = (uint8_t)g->rank;
    guard.reduced = g->reduced;
    guard.budget = g->budget;
  }
  p->keeps_guards = WVI_RESERVE(p->guards, 1);
  if (p->keeps_guards) p->guards.at[p->guards.count++] = guard;
  return guard.answer;
}

bool wvi_guard_holds(wvi_planner *p, const wvi_guard *guard) {
  if (guard->group == WVI_NONE) return answer(p, guard) == guard->answer;
  wvi_group *g = &p->groups.at[guard->group];
  g->budget = guard->budget;
  p->maps.count = guard->first_map;
  const int32_t groups = p->groups.count;
  if (guard->question == WVI_CUT_AT_SEAM) p->groups.count = guard->answer;
  const bool same = answer(p, guard) == guard->answer;
  p->groups.count = groups;
  return same && p->maps.count == guard->last_map && g->rank == guard->rank && g->reduced == guard->reduced;
}
