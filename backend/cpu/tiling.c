#include "backend/cpu/tiling.h"

#include <stdlib.h>

#include "backend/cpu/combine_chain.h"
#include "backend/cpu/dot.h"

#define NONE (-1)
#define TILE_BYTES 4096       /* of one value, so that several stay in L1 */
#define WHOLE_ROW_BYTES 16384 /* a row of several passes is one tile up to here */
#define BANDED_TILE 131072    /* elements, so that bands are 16 KB apart or more */
#define DOT_LINE_BYTES 32768  /* of the vector or the sums that a matrix's lines are read against, in L1 */
#define DOT_EFFORT 2
#define DOT_LINES 1024 /* at most, which bounds the error of a sum across them */
#define DOT_TILES 32   /* at least, for threads to share, unless that makes them very short */
#define FEW_LANES 8    /* a shorter dimension shares its lines with the next */

typedef struct {
  const wvi_launch *launch;
  wvi_tiling *tiling;
  size_t widest; /* element size */
  size_t budget; /* elements in a tile */
  size_t native_bytes, vector_bytes;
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

/* Adds a dimension to a group that may have about `limit` elements, and returns whether there is room for
 * another. If it cuts the dimension it does so evenly, at a `multiple`. */
static bool extend(chooser *c, wvi_dim_group *group, int dim, size_t limit, size_t multiple) {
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
  return extent == size && 2 * group->length <= limit;
}

/* Whether a dimension would be merged with the one before it, but for a gather. */
static bool follows_on(const chooser *c, int dim) {
  for (int i = 0; dim > 0 && i < c->launch->kernel->operand_count; i++) {
    const int64_t *strides = c->launch->operands[i].strides;
    if (strides[dim - 1] != strides[dim] * c->launch->sizes[dim]) return false;
  }
  return true;
}

/* Both take dimensions from `dim` outwards, to `stop` at most. */
static void fill_lanes(chooser *c, int dim, int stop, size_t limit) {
  limit = wvi_min(wvi_max(limit, c->tiling->granule), WVI_MAX_TILE_WIDTH);
  const size_t multiple = wvi_max(c->tiling->granule, 256 / c->widest);
  const bool few = size_of(c, dim) < FEW_LANES;
  wvi_dim_group *lanes = &c->tiling->lanes;
  bool has_room = extend(c, lanes, dim, limit, multiple);
  while (has_room && (few || follows_on(c, dim)) && --dim >= stop) {
    /* Gathered rows come in a number that fills whole vectors, even if that makes the tile larger. */
    const size_t rows = wvi_max(c->tiling->granule >> __builtin_ctzll(lanes->length), 1);
    const bool fills = !few && rows * lanes->length <= wvi_min(4 * limit, WVI_MAX_TILE_WIDTH);
    has_room = fills ? extend(c, lanes, dim, wvi_max(limit, rows * lanes->length), rows)
                     : extend(c, lanes, dim, limit, multiple);
  }
}

static size_t room_for_lines(const chooser *c, size_t at_least) {
  const size_t room = c->budget / wvi_align_up(c->tiling->lanes.length, c->tiling->granule);
  return wvi_min(wvi_max(room, at_least), WVI_MAX_TILE_HEIGHT);
}

static void fill_lines(chooser *c, int dim, int stop, size_t at_least) {
  wvi_dim_group *lines = &c->tiling->lines;
  while (dim >= stop && extend(c, lines, dim, room_for_lines(c, at_least), FEW_LANES) && lines->length < 4)
    dim--;
}

/* The strides of the largest load that varies as asked and for which `accept` holds, or NULL. */
static const int64_t *largest_load(const chooser *c, int varies,
                                   bool (*accept)(const chooser *, const int64_t *)) {
  const wvi_kernel *kernel = c->launch->kernel;
  const int64_t *found = NULL;
  size_t most = 0;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    if (!wvi_op_reads(step->op) || !(step->varies & varies)) continue;
    const int64_t *strides = c->launch->operands[step->slot].strides;
    if (accept && !accept(c, strides)) continue;
    const size_t bytes = wvi_footprint(c->launch, step->slot) * wvi_dtypes[step->stored].size;
    if (bytes > most) most = bytes, found = strides;
  }
  return found;
}

/* The dimension with the least stride above `floor`, or NONE. */
static int densest_dim(const chooser *c, const int64_t *strides, int64_t floor) {
  int best = NONE;
  for (int d = wvi_kernel_rank(c->launch->kernel) - 1; d >= 0; d--)
    if (llabs(strides[d]) > floor && (best == NONE || llabs(strides[d]) < llabs(strides[best]))) best = d;
  return best;
}

/* The dimension that a load's memory runs along, if a map's lanes do not follow it there; else NONE. */
static int crossing_dim(const chooser *c, const int64_t *strides) {
  const int last = c->launch->kernel->outer_rank - 1, densest = densest_dim(c, strides, 0);
  if (!strides[last]) return NONE;
  if (densest != last) return densest;
  if (last < 2 || size_of(c, last) >= FEW_LANES || !strides[last - 1]) return NONE;
  const int next = densest_dim(c, strides, llabs(strides[last]));
  return next == last - 1 ? NONE : next;
}

static bool is_transposed(const chooser *c, const int64_t *strides) {
  return crossing_dim(c, strides) != NONE;
}

typedef enum {
  SEPARATE_LOOPS,
  ONE_CHAIN,  /* or a fold of a load, or a map's only loop */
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
  int links = 0, loops = 0;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    const bool folds = wvi_op_is_fold(step->op);
    if (!folds && !(step->varies & (kernel->reduced_rank ? WVI_BY_ELEMENT : WVI_BY_ROW))) continue;
    if (wvi_folds_by_chain(kernel, step) && kernel->steps[step->arg[0]].op == WVI_OP_LOAD) continue;
    if (wvi_op_has_operand(step->op)) {
      if (!stays_in_place(c, step, lane_dim)) least = ONE_CHAIN;
    } else if (!wvi_link_of(step) || kernel->steps[step->arg[0]].type != step->type) {
      loops += !folds;
      least = ONE_CHAIN;
    } else {
      links++;
    }
  }
  return loops > 1 || (loops && (links || kernel->reduced_rank)) ? SEPARATE_LOOPS : least;
}

/* Sets the budget, and the bands of a tile that can be large enough to have them. */
static footprint set_budget(chooser *c, int lane_dim) {
  const wvi_kernel *kernel = c->launch->kernel;
  const footprint needs = footprint_of(c, lane_dim);
  const size_t points = product(c, 0, wvi_kernel_rank(kernel));
  c->budget = TILE_BYTES / c->widest * (needs != SEPARATE_LOOPS ? 4 : kernel->reduced_rank ? 2 : 1);
  if (needs != NO_SCRATCH || points < 16 * BANDED_TILE || kernel->operand_count > 8) return needs;
  size_t streams = 0;
  for (int i = 0; i < kernel->operand_count; i++) streams += wvi_footprint(c->launch, i) == points;
  if (!streams || streams > 3) return needs;
  c->budget = BANDED_TILE;
  /* With AVX-512, Zen 5 reads a lone array up to twice as fast in order as in bands. */
  c->tiling->bands = streams > 1 ? 2 : c->vector_bytes == 64 ? 1 : 8;
  return needs;
}

/* Lines follow a load's memory, so that both it and the stores use whole cache lines. */
static void tile_transpose(chooser *c, const int64_t *strides) {
  const int last = c->launch->kernel->outer_rank - 1;
  int dim = crossing_dim(c, strides);
  if (dim == last - 1 && size_of(c, last) < FEW_LANES && size_of(c, dim) > size_of(c, last)) {
    c->budget *= 2;
    fill_lanes(c, dim, dim, c->budget / size_of(c, last));
    fill_lines(c, last, last, FEW_LANES);
    return;
  }
  const int next = densest_dim(c, strides, llabs(strides[dim]));
  const size_t run = next == last ? size_of(c, dim) : 64;
  c->budget *= 4;
  fill_lanes(c, last, dim + 1, c->budget / wvi_min(run, 64));
  const int outermost_lane = c->tiling->lanes.dims[c->tiling->lanes.rank - 1];
  wvi_dim_group *lines = &c->tiling->lines;
  while (dim != NONE && dim < outermost_lane && extend(c, lines, dim, room_for_lines(c, 1), FEW_LANES) &&
         lines->length < 32)
    dim = densest_dim(c, strides, llabs(strides[dim]));
}

static void tile_map(chooser *c) {
  const int last = c->launch->kernel->outer_rank - 1;
  const int64_t *transposed = last ? largest_load(c, WVI_BY_ROW | WVI_BY_ELEMENT, is_transposed) : NULL;
  if (transposed) {
    tile_transpose(c, transposed);
    return;
  }
  if (c->native_bytes)
    c->budget = c->native_bytes / c->widest;
  else
    set_budget(c, last);
  fill_lanes(c, last, 0, c->budget);
  fill_lines(c, c->tiling->lanes.dims[c->tiling->lanes.rank - 1] - 1, 0, 1);
}

/* Below this, a dimension wastes so much of each line that it is better transposed. */
static size_t short_side(const chooser *c) { return c->widest == 1 ? 112 : c->widest <= 4 ? 56 : 24; }

static wvi_direction choose_direction(const chooser *c, bool columns) {
  const int outer = c->launch->kernel->outer_rank, rank = wvi_kernel_rank(c->launch->kernel);
  const size_t rows = product(c, 0, outer), length = product(c, outer, rank);
  if (rows < (c->widest == 4 ? 24 : FEW_LANES) || length < short_side(c))
    return rows > length ? WVI_FOLD_ACROSS : WVI_FOLD_ALONG;
  const size_t last_outer = size_of(c, outer - 1), last_reduced = size_of(c, rank - 1);
  if ((columns ? last_outer : last_reduced) >= FEW_LANES) return columns ? WVI_FOLD_ACROSS : WVI_FOLD_ALONG;
  return last_outer > last_reduced ? WVI_FOLD_ACROSS : WVI_FOLD_ALONG;
}

static void tile_across(chooser *c, bool columns) {
  const int outer = c->launch->kernel->outer_rank, rank = wvi_kernel_rank(c->launch->kernel);
  const size_t length = product(c, outer, rank);
  /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a launch has no empty dimension */
  size_t lines = length, width = wvi_max(2 * TILE_BYTES / c->widest / length, 256 / c->widest);
  if (columns || length >= short_side(c)) {
    /* Every tile's results are merged, so it should be tall. */
    const bool light = set_budget(c, outer - 1) != SEPARATE_LOOPS;
    c->tiling->bands = 1;
    c->budget = TILE_BYTES / c->widest * (light ? 32 : 16);
    lines = wvi_min(length, 32);
    width = wvi_min(c->budget / lines, 4096);
    /* Only lanes can share the work of several passes. */
    if (c->launch->kernel->pass_count > 1) width = wvi_min(width, wvi_max(product(c, 0, outer) / 4, 64));
  }
  fill_lanes(c, outer - 1, 0, width);
  /* Short rows of short folds, as in pooling, would make a tile too small to pay for itself. */
  wvi_dim_group *lanes = &c->tiling->lanes;
  const size_t room = 4 * TILE_BYTES / c->widest / length;
  if (outer > 1 && lanes->rank == 1 && lines == length && lanes->length >= FEW_LANES &&
      2 * lanes->length <= wvi_min(room, width) && lanes->length == size_of(c, outer - 1))
    extend(c, lanes, outer - 2, wvi_min(room, width), 1);
  if (length > WVI_SHORT_ROW || rank - outer == 1) {
    fill_lines(c, rank - 1, outer, lines);
    return;
  }
  /* A small window lies whole in each tile, so that its terms are taken in turn. */
  for (int dim = rank - 1; dim >= outer; dim--) extend(c, &c->tiling->lines, dim, length, 1);
}

/* Whether a few rows, such as the three parts of a force, share most of their work. They then make a tile
 * alone, which does that work once. */
static bool few_rows_share_work(const chooser *c) {
  const wvi_kernel *kernel = c->launch->kernel;
  const int dim = kernel->outer_rank - 1;
  if (!dim || size_of(c, dim) >= FEW_LANES) return false;
  bool differs[WVI_MAX_STEPS];
  int balance = 0;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    differs[i] = wvi_op_has_operand(step->op) && c->launch->operands[step->slot].strides[dim];
    for (int a = 0; a < wvi_ops[step->op].arity; a++) differs[i] |= differs[step->arg[a]];
    if (step->varies & WVI_BY_ELEMENT) balance += (differs[i] ? -1 : 1) * wvi_ops[step->op].effort;
  }
  return balance > 0;
}

/* Rows share a tile if they are interleaved in memory, or all read the same memory. */
static void tile_along(chooser *c, bool columns, bool shared) {
  const int outer = c->launch->kernel->outer_rank, rank = wvi_kernel_rank(c->launch->kernel);
  const size_t length = product(c, outer, rank);
  size_t lines = wvi_min(size_of(c, outer - 1), columns ? 24 : shared ? 8 : 1);
  const bool whole = c->launch->kernel->pass_count > 1 && length * lines * c->widest <= WHOLE_ROW_BYTES;
  const footprint needs = set_budget(c, rank - 1);
  if (!whole && few_rows_share_work(c)) {
    fill_lanes(c, rank - 1, outer, 2 * TILE_BYTES / c->widest);
    extend(c, &c->tiling->lines, outer - 1, FEW_LANES, 1);
    c->tiling->bands = 1;
    return;
  }
  if (whole) c->budget *= 2;
  if (shared && lines > 1) {
    c->tiling->bands = lines;
    c->budget *= 2;
  } else if (needs == ONE_CHAIN && !columns && length >= 2 * c->budget) {
    c->tiling->bands = lines = wvi_min(size_of(c, outer - 1), 4);
  }
  /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a launch has no empty dimension */
  fill_lanes(c, rank - 1, outer, whole ? length : c->budget / lines);
  fill_lines(c, outer - 1, 0, lines);
}

/* No value in scratch memory has the size of the tile, so it can be large. */
static void tile_dots(chooser *c, bool along) {
  const int row = c->launch->kernel->outer_rank - 1, last = wvi_kernel_rank(c->launch->kernel) - 1;
  const bool has_few_lines = !along && size_of(c, last) <= 2 * FEW_LANES;
  extend(c, &c->tiling->lanes, along ? last : row, (has_few_lines ? TILE_BYTES : DOT_LINE_BYTES) / c->widest,
         64);
  const size_t share = product(c, 0, last + 1) / c->tiling->lanes.length / DOT_TILES;
  extend(c, &c->tiling->lines, along ? row : last,
         wvi_min(wvi_max(share, along ? 2 * FEW_LANES : WVI_MAX_TILE_HEIGHT), DOT_LINES), 4);
}

/* A scan's loop needs whole rows. */
static void tile_scans(chooser *c) {
  const int outer = c->launch->kernel->outer_rank;
  c->tiling->direction = WVI_FOLD_ALONG;
  c->budget *= 2;
  extend(c, &c->tiling->lanes, outer, size_of(c, outer), 1);
  fill_lines(c, outer - 1, 0, 1);
}

static void tile_folds(chooser *c) {
  const int outer = c->launch->kernel->outer_rank;
  const int64_t *strides = largest_load(c, WVI_BY_ELEMENT, NULL);
  const bool columns = strides && densest_dim(c, strides, 0) < outer;
  c->tiling->direction = choose_direction(c, columns);
  if (c->tiling->direction == WVI_FOLD_ACROSS)
    tile_across(c, columns);
  else
    tile_along(c, columns, strides && !strides[outer - 1]);
}

void wvi_choose_tiling(const wvi_launch *launch, size_t vector_bytes, size_t native_bytes,
                       wvi_tiling *out_tiling) {
  const wvi_kernel *kernel = launch->kernel;
  const int rank = wvi_kernel_rank(kernel);
  size_t narrowest = 8, widest = 1, effort = 0;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    const wvi_dtype_info *type = &wvi_dtypes[step->type];
    narrowest = wvi_min(narrowest, wvi_dtypes[type->real].size);
    /* A chain takes vectors in pairs, and so does a 16-bit float. */
    if (type->kind == WVI_FLOAT) narrowest = wvi_min(narrowest, type->size / 2);
    if (!kernel->reduced_rank || (step->varies & WVI_BY_ELEMENT)) widest = wvi_max(widest, type->size);
    effort += (size_t)wvi_ops[step->op].effort * (type->kind == WVI_COMPLEX ? 4 : 1);
    if (step->op != WVI_OP_COMBINE || wvi_step_part(step)) continue;
    const wvi_combiner *combiner = wvi_step_combiner(kernel, step, NULL);
    narrowest = wvi_min(narrowest, wvi_combiner_narrowest(combiner));
    effort += (size_t)wvi_combiner_effort(combiner);
  }

  wvi_tiling *t = out_tiling;
  *t = (wvi_tiling){.lanes = {.whole = 1, .length = 1},
                    .lines = {.whole = 1, .length = 1},
                    .granule = vector_bytes / narrowest,
                    .bands = 1,
                    .outer_tiles = 1,
                    .reduced_tiles = 1};
  for (int d = 0; d < rank; d++) t->extent[d] = 1;
  wvi_operand operands[WVI_MAX_OPERANDS];
  const wvi_launch gathered = wvi_as_if_gathered(launch, operands);
  chooser c = {&gathered, t, widest, TILE_BYTES / widest, native_bytes, vector_bytes};
  t->direction = wvi_dot_direction(launch);
  t->dots = t->direction != WVI_NO_FOLDS;
  if (t->dots)
    tile_dots(&c, t->direction == WVI_FOLD_ALONG);
  else if (wvi_kernel_scans(kernel))
    tile_scans(&c);
  else if (kernel->reduced_rank)
    tile_folds(&c);
  else
    tile_map(&c);

  for (int d = 0; d < rank; d++) {
    t->count[d] = wvi_divide_up(size_of(&c, d), t->extent[d]);
    *(d < kernel->outer_rank ? &t->outer_tiles : &t->reduced_tiles) *= t->count[d];
  }
  t->tile_cost =
      wvi_divide_up(t->lanes.length * t->lines.length * (t->dots ? DOT_EFFORT : effort) * widest, 4);
}
