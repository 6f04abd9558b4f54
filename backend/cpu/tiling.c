#include "backend/cpu/tiling.h"

#include <stdlib.h>

#define TILE_BYTES 4096       /* of one value, so that several stay in L1 */
#define WHOLE_ROW_BYTES 16384 /* a row of several passes is one tile up to here */
#define BANDED_TILE 131072    /* elements, so that bands are 16 KB apart or more */
#define FEW_LANES 8           /* a shorter dimension shares its lines with the next */
#define SHORT_ROW 24          /* shorter rows are put side by side */

typedef struct {
  const wvi_launch *launch;
  wvi_tiling *tiling;
  size_t widest; /* element size */
  size_t budget; /* elements in a tile */
} chooser;

static size_t size_of(const chooser *c, int dim) { return (size_t)c->launch->sizes[dim]; }

static size_t product(const chooser *c, int from, int to) {
  size_t total = 1;
  for (int d = from; d < to; d++) total *= size_of(c, d);
  return total;
}

size_t wvi_footprint(const wvi_launch *launch, int operand) {
  size_t total = 1;
  for (int d = 0; d < wvi_kernel_rank(launch->kernel); d++)
    if (launch->operands[operand].strides[d]) total *= (size_t)launch->sizes[d];
  return total;
}

/* Fills a group with up to about `limit` elements, from dimension `dim` outwards to `stop` at most. It takes
 * no further dimension once it has `enough`. A dimension that it cuts, it cuts evenly, at a `multiple`. */
static void fill_group(chooser *c, wvi_group *group, int dim, int stop, size_t limit, size_t enough,
                       size_t multiple) {
  for (; dim >= stop && (group->rank == 0 || (group->length < enough && 2 * group->length <= limit)); dim--) {
    const size_t size = size_of(c, dim), room = wvi_max(limit / group->length, 1);
    size_t extent = size;
    if (size > room) {
      extent = wvi_divide_up(size, wvi_divide_up(size, room));
      if (room >= multiple) extent = wvi_min(wvi_align_up(extent, multiple), room & ~(multiple - 1));
    }
    group->dims[group->rank++] = dim;
    group->whole = group->length;
    group->length *= extent;
    c->tiling->extent[dim] = extent;
    if (extent < size) return;
  }
}

static void fill_lanes(chooser *c, int dim, int stop, size_t limit) {
  limit = wvi_min(wvi_max(limit, c->tiling->granule), WVI_MAX_TILE_WIDTH);
  const size_t enough = size_of(c, dim) < FEW_LANES ? limit : 0;
  fill_group(c, &c->tiling->lanes, dim, stop, limit, enough, wvi_max(c->tiling->granule, 256 / c->widest));
}

/* Fills the rest of the budget with lines. */
static void fill_lines(chooser *c, int dim, int stop, size_t at_least) {
  const size_t room = c->budget / wvi_align_up(c->tiling->lanes.length, c->tiling->granule);
  fill_group(c, &c->tiling->lines, dim, stop, wvi_min(wvi_max(room, at_least), WVI_MAX_TILE_HEIGHT), 4,
             FEW_LANES);
}

/* The strides of the largest load that varies as asked and for which `accept` holds, or NULL. */
static const int64_t *largest_load(const chooser *c, int varies, bool (*accept)(const int64_t *, int)) {
  const wvi_kernel *kernel = c->launch->kernel;
  const int64_t *found = NULL;
  size_t most = 0;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    if (step->op != WVI_OP_LOAD || !(step->varies & varies)) continue;
    const int64_t *strides = c->launch->operands[step->slot].strides;
    if (accept && !accept(strides, wvi_kernel_rank(kernel))) continue;
    const size_t bytes = wvi_footprint(c->launch, step->slot) * wvi_dtypes[step->stored].size;
    if (bytes > most) most = bytes, found = strides;
  }
  return found;
}

/* The dimension with the least stride other than 0; the last one, if there is none. */
static int densest_dim(const int64_t *strides, int rank) {
  int best = rank - 1;
  for (int d = rank - 2; d >= 0; d--)
    if (strides[d] && (!strides[best] || llabs(strides[d]) < llabs(strides[best]))) best = d;
  return best;
}

static bool is_transposed(const int64_t *strides, int rank) {
  return strides[rank - 1] && densest_dim(strides, rank) != rank - 1;
}

typedef enum {
  SEPARATE_LOOPS,
  ONE_CHAIN,  /* or a fold of a load */
  NO_SCRATCH, /* one chain, and its operands are used where they lie */
} footprint;

static bool stays_in_place(const chooser *c, const wvi_step *step, int lane_dim) {
  const int64_t stride = c->launch->operands[step->slot].strides[lane_dim];
  const size_t size = size_of(c, lane_dim);
  if (step->op == WVI_OP_LOAD) return stride == 0 || stride == 1;
  return step->op == WVI_OP_STORE && stride == 1 && step->type == WV_FLOAT32 &&
         (size % 32 == 0 || c->launch->kernel->outer_rank + c->launch->kernel->reduced_rank == 1);
}

/* The fewer values a kernel has in scratch memory, the larger its tiles can be. */
static footprint footprint_of(const chooser *c, int lane_dim) {
  const wvi_kernel *kernel = c->launch->kernel;
  if (kernel->pass_count > 1 || size_of(c, lane_dim) < FEW_LANES) return SEPARATE_LOOPS;
  footprint least = NO_SCRATCH;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    const bool folds = wvi_op_is_fold(step->op);
    if (!folds && !(step->varies & (kernel->reduced_rank ? WVI_BY_ELEMENT : WVI_BY_ROW))) continue;
    if (wvi_op_has_operand(step->op)) {
      if (!stays_in_place(c, step, lane_dim)) least = ONE_CHAIN;
    } else if (!wvi_link_of(step) || kernel->steps[step->arg[0]].type != WV_FLOAT32) {
      if (!folds) return SEPARATE_LOOPS;
      least = ONE_CHAIN;
    }
  }
  return least;
}

/* Sets the budget, and the bands of a tile that can be large enough to have them. */
static void set_budget(chooser *c, int lane_dim) {
  const wvi_kernel *kernel = c->launch->kernel;
  const footprint needs = footprint_of(c, lane_dim);
  const size_t points = product(c, 0, wvi_kernel_rank(kernel));
  c->budget = TILE_BYTES / c->widest * (needs != SEPARATE_LOOPS ? 4 : kernel->reduced_rank ? 2 : 1);
  if (needs != NO_SCRATCH || points < 16 * BANDED_TILE) return;
  size_t streams = 0;
  for (int i = 0; i < kernel->operand_count; i++) streams += wvi_footprint(c->launch, i) == points;
  if (!streams) return;
  c->budget = BANDED_TILE;
  c->tiling->bands = streams == 1 ? 8 : streams < 4 ? 4 : 2;
}

static void tile_map(chooser *c) {
  const int rank = c->launch->kernel->outer_rank;
  const int64_t *transposed = rank > 1 ? largest_load(c, WVI_BY_ROW | WVI_BY_ELEMENT, is_transposed) : NULL;
  if (transposed) {
    /* Lines follow the load's dense dimension, so that both sides use whole cache lines. */
    const int dense = densest_dim(transposed, rank);
    if (product(c, dense + 1, rank) >= FEW_LANES) {
      c->budget *= 4;
      fill_lanes(c, rank - 1, dense + 1, c->budget / wvi_min(size_of(c, dense), 64));
      fill_lines(c, dense, dense, 1);
      return;
    }
  }
  set_budget(c, rank - 1);
  fill_lanes(c, rank - 1, 0, c->budget);
  const wvi_group *lanes = &c->tiling->lanes;
  fill_lines(c, lanes->dims[lanes->rank - 1] - 1, 0, 1);
}

static wvi_direction choose_direction(const chooser *c) {
  const int outer = c->launch->kernel->outer_rank, rank = wvi_kernel_rank(c->launch->kernel);
  const size_t rows = product(c, 0, outer), length = product(c, outer, rank);
  if (rows < FEW_LANES || length < SHORT_ROW) return rows > length ? WVI_FOLD_ACROSS : WVI_FOLD_ALONG;
  const int64_t *strides = largest_load(c, WVI_BY_ELEMENT, NULL);
  const bool columns = strides && densest_dim(strides, rank) < outer;
  const size_t last_outer = size_of(c, outer - 1), last_reduced = size_of(c, rank - 1);
  if ((columns ? last_outer : last_reduced) >= FEW_LANES) return columns ? WVI_FOLD_ACROSS : WVI_FOLD_ALONG;
  return last_outer > last_reduced ? WVI_FOLD_ACROSS : WVI_FOLD_ALONG;
}

static void tile_folds(chooser *c) {
  const int outer = c->launch->kernel->outer_rank, rank = wvi_kernel_rank(c->launch->kernel);
  const size_t length = product(c, outer, rank);
  const bool several_passes = c->launch->kernel->pass_count > 1;
  c->tiling->direction = choose_direction(c);
  if (c->tiling->direction == WVI_FOLD_ACROSS) {
    const size_t lines = length < SHORT_ROW ? length : 8;
    set_budget(c, outer - 1);
    if (length < SHORT_ROW)
      c->budget = 2 * TILE_BYTES / c->widest;
    else if (c->tiling->bands == 1)
      c->budget *= 2;
    fill_lanes(c, outer - 1, 0, wvi_min(c->budget / lines, 4096));
    fill_lines(c, rank - 1, outer, lines);
    return;
  }
  /* Rows share a tile if they are interleaved in memory, or read the same memory. */
  const int64_t *strides = largest_load(c, WVI_BY_ELEMENT, NULL);
  const bool together = strides && (densest_dim(strides, rank) < outer || !strides[outer - 1]);
  const size_t lines = together ? wvi_min(size_of(c, outer - 1), FEW_LANES) : 1;
  const bool whole = several_passes && length * lines * c->widest <= WHOLE_ROW_BYTES;
  set_budget(c, rank - 1);
  if (strides && !strides[outer - 1] && lines > 1) c->tiling->bands = lines;
  fill_lanes(c, rank - 1, outer, whole ? length : c->budget / lines);
  fill_lines(c, outer - 1, 0, lines);
}

void wvi_choose_tiling(const wvi_launch *launch, size_t vector_bytes, wvi_tiling *out_tiling) {
  const wvi_kernel *kernel = launch->kernel;
  const int rank = wvi_kernel_rank(kernel);
  size_t narrowest = 8, widest = 1, effort = 0;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    const wvi_dtype_info *type = &wvi_dtypes[step->type];
    narrowest = wvi_min(narrowest, wvi_dtypes[type->real].size);
    if (step->type == WV_FLOAT32) narrowest = wvi_min(narrowest, 2); /* for chains and 16-bit floats */
    if (!kernel->reduced_rank || (step->varies & WVI_BY_ELEMENT)) widest = wvi_max(widest, type->size);
    effort += (size_t)wvi_ops[step->op].effort * (type->kind == WVI_COMPLEX ? 4 : 1);
  }

  wvi_tiling *t = out_tiling;
  *t = (wvi_tiling){.lanes = {.whole = 1, .length = 1},
                    .lines = {.whole = 1, .length = 1},
                    .granule = vector_bytes / narrowest,
                    .bands = 1,
                    .outer_tiles = 1,
                    .reduced_tiles = 1};
  for (int d = 0; d < rank; d++) t->extent[d] = 1;
  chooser c = {launch, t, widest, TILE_BYTES / widest};
  if (kernel->reduced_rank)
    tile_folds(&c);
  else
    tile_map(&c);

  for (int d = 0; d < rank; d++) {
    t->count[d] = wvi_divide_up(size_of(&c, d), t->extent[d]);
    *(d < kernel->outer_rank ? &t->outer_tiles : &t->reduced_tiles) *= t->count[d];
  }
  t->tile_cost = wvi_divide_up(t->lanes.length * t->lines.length * effort * widest, 4);
}
