/* Convolutions on the CPU, as products with the matrix of patches. A worker gathers a few of its rows at a
 * time into its own cache, where the tiles of products.h read them. */
#include <string.h>

#include "backend/buffer.h"
#include "backend/cpu/routines/patches.h"
#include "base/threads.h"

#define THREAD_WORK 6e5 /* multiplications that repay a thread */
#define MOST_PARTS 32
#define LEAST_PART_PIXELS 512

/* The most that a block has. To convolve, a strip of the filter stays packed in the second cache, while
 * chunks of patches go by. For a filter's gradient, each chunk of patches meets all of a block's outputs. */
#define DEPTH 600
#define STRIP_BYTES 512
#define BLOCK_PIXELS 1600
#define CHUNK_ELEMENTS 6144 /* of patches and sums, unless that leaves fewer pixels than: */
#define LEAST_CHUNK 24
#define GRADIENT_OUTPUTS 192
#define GRADIENT_STRIP_BYTES 1280
#define GRADIENT_PIXELS 192

#define CAST_LANES 64 /* a cast works in whole vectors of up to so many elements */

/* A worker's matrix. */
typedef struct {
  size_t offset;   /* in its room, in bytes */
  ptrdiff_t pitch; /* in elements */
} matrix_room;

/* A task makes one block of `rows` by `columns` results, going through its sums `depth` terms at a time. The
 * rows are pixels, or for a filter's gradient outputs. */
typedef struct {
  const wvi_window_work *work;
  const wvi_cpu_loops *loops;
  const wvi_product_loops *tiles;
  wv_dtype working;
  size_t size; /* of that dtype */
  size_t m, n, rows, columns, depth;
  size_t chunk; /* the pixels that are gathered at a time, to convolve */
  size_t tasks, workers;
  char *room;
  size_t room_bytes;
  matrix_room patches, factor, sums, halves;
  ptrdiff_t panel_step;
} job;

typedef struct {
  int64_t group, part;
  size_t row, rows, column, columns;
  char *room;
} task;

static matrix_room make_room(job *j, size_t rows, size_t columns) {
  /* The gap keeps the rows out of each other's cache sets. */
  const matrix_room made = {j->room_bytes, (ptrdiff_t)(wvi_align_up(columns, CAST_LANES) + 32)};
  j->room_bytes += rows * (size_t)made.pitch * j->size;
  return made;
}

static wvi_view view_of(const task *t, matrix_room of, wv_dtype dtype) {
  return (wvi_view){t->room + of.offset, of.pitch * wvi_dtypes[dtype].size, SIZE_MAX, false};
}

static wvi_grid grid_of(wvi_view view, wv_dtype dtype) {
  return (wvi_grid){.data = view.data, .lane = wvi_dtypes[dtype].size, .line = view.pitch};
}

/* Where a block of this dtype must be put, for `widen` to bring it to `to`. */
static wvi_view staging_for(const job *j, const task *t, wvi_view to, wv_dtype dtype) {
  return dtype == j->working ? to : view_of(t, j->halves, dtype);
}

static void widen(const job *j, wvi_view to, wvi_view staged, wv_dtype dtype, size_t width, size_t height) {
  if (dtype != j->working) j->loops->casts[j->working][dtype](&to, &staged, &staged, &staged, width, height);
}

/* Whether the patches are the image itself, with its pixels evenly spaced. */
static bool is_pointwise(const wvi_patches *p) {
  int64_t pitch = p->axes[WVI_SPATIAL_AXES - 1].pitch;
  for (int i = WVI_SPATIAL_AXES - 1; i >= 0; pitch *= p->axes[i--].size) {
    const wvi_window_axis *a = &p->axes[i];
    if (a->taps > 1 || a->origin || a->stride > 1 || a->points != a->size ||
        (a->size > 1 && a->pitch != pitch))
      return false;
  }
  return p->batch == 1 || p->batch_pitch == pitch;
}

static wvi_block in_place(const job *j, wvi_patch_block block) {
  const wvi_patches *p = &j->work->patches;
  const int64_t pitch = p->axes[WVI_SPATIAL_AXES - 1].pitch;
  return (wvi_block){p->data +
                         (block.pixel * pitch + block.group * p->channels + block.column) * (int64_t)j->size,
                     pitch, 1};
}

static wvi_block gather(const job *j, const task *t, wvi_patch_block block) {
  const wvi_patches *p = &j->work->patches;
  const wvi_view to = view_of(t, j->patches, j->working), staged = staging_for(j, t, to, p->dtype);
  wvi_gather_patches(p, &block, staged.data, staged.pitch);
  widen(j, to, staged, p->dtype, (size_t)block.columns, (size_t)block.pixels);
  return (wvi_block){to.data, j->patches.pitch, 1};
}

/* The group's factor, from a row and a column on. */
static wvi_block factor_at(const job *j, const task *t, size_t row, size_t column) {
  const wvi_window_work *w = j->work;
  const int64_t first =
      t->group * w->factor.group + (int64_t)row * w->factor.row + (int64_t)column * w->factor.column;
  return (wvi_block){w->factor.data + first * wvi_dtypes[w->factor.dtype].size, w->factor.row,
                     w->factor.column};
}

/* Copies a block of the factor, in the working dtype. */
static void copy_factor(const job *j, const task *t, wvi_view to, wvi_block block, size_t rows,
                        size_t columns) {
  const wv_dtype dtype = j->work->factor.dtype;
  const ptrdiff_t size = wvi_dtypes[dtype].size;
  const wvi_view staged = staging_for(j, t, to, dtype);
  const wvi_grid from = {.data = (char *)block.data, .lane = block.column * size, .line = block.row * size};
  const wvi_grid grid = grid_of(staged, dtype);
  j->loops->moves[__builtin_ctzll((uint64_t)size)](&grid, &from, columns, rows);
  widen(j, to, staged, dtype, columns, rows);
}

static wvi_block pack_filter(const job *j, const task *t, size_t k, size_t depth) {
  const size_t width = j->tiles->panel_width;
  char *const panels = t->room + j->factor.offset;
  if (j->work->factor.column == 1 && j->work->factor.dtype == j->working)
    j->tiles->pack(panels, j->panel_step, factor_at(j, t, k, t->column), depth, t->columns);
  else
    for (size_t x = 0; x < t->columns; x += width) {
      const wvi_view panel = {panels + x / width * (size_t)j->panel_step * j->size,
                              (ptrdiff_t)(width * j->size), SIZE_MAX, false};
      copy_factor(j, t, panel, factor_at(j, t, k, t->column + x), depth, wvi_min(width, t->columns - x));
    }
  return (wvi_block){panels, (ptrdiff_t)width, 1};
}

static void convolve_block(const job *j, const task *t) {
  const wvi_window_work *w = j->work;
  const size_t terms = (size_t)(wvi_tap_count(&w->patches) * w->patches.channels);
  const ptrdiff_t out_size = wvi_dtypes[w->dtype].size, out_pitch = w->patches.groups * w->outputs;
  char *out =
      w->out + ((ptrdiff_t)t->row * out_pitch + t->group * w->outputs + (ptrdiff_t)t->column) * out_size;
  const bool rounds = w->dtype != j->working,
             gathers = w->patches.dtype != j->working || !is_pointwise(&w->patches);
  const wvi_view sums =
      rounds ? view_of(t, j->sums, j->working) : (wvi_view){out, out_pitch * out_size, SIZE_MAX, false};
  wvi_block_product p = {
      .panel_step = j->panel_step, .c_row = sums.pitch / (ptrdiff_t)j->size, .n = t->columns};
  for (size_t k = 0; k < terms; k += j->depth, p.adds = true) {
    p.k = wvi_min(j->depth, terms - k);
    p.b = pack_filter(j, t, k, p.k);
    for (size_t row = 0; row < t->rows; row += p.m) {
      /* A short last chunk joins the one before it, so that the tiles can share out the odd rows. */
      p.m = t->rows - row < j->chunk + WVI_TILE_ROWS ? t->rows - row : j->chunk;
      const wvi_patch_block block = {t->group, (int64_t)(t->row + row), (int64_t)p.m, (int64_t)k,
                                     (int64_t)p.k};
      p.a = gathers ? gather(j, t, block) : in_place(j, block);
      p.c = wvi_view_line(&sums, row);
      j->tiles->tiles(&p);
      if (!rounds || k + p.k < terms) continue;
      const wvi_view done = {p.c, sums.pitch, SIZE_MAX, false}, narrow = view_of(t, j->halves, w->dtype);
      const wvi_grid from = grid_of(narrow, w->dtype);
      const wvi_grid to = {.data = out + (ptrdiff_t)row * out_pitch * out_size,
                           .lane = out_size,
                           .line = out_pitch * out_size};
      j->loops->casts[w->dtype][j->working](&narrow, &done, &done, &done, p.n, p.m);
      j->loops->moves[1](&to, &from, p.n, p.m);
    }
  }
}

static void gradient_block(const job *j, const task *t) {
  const wvi_window_work *w = j->work;
  const size_t first = (size_t)(t->part * w->part_pixels);
  const size_t end = wvi_min(first + (size_t)w->part_pixels, (size_t)wvi_pixel_count(&w->patches));
  const size_t matrix = (size_t)(t->part * w->patches.groups + t->group);
  const wvi_view features = view_of(t, j->factor, j->working);
  wvi_block_product p = {.a = {features.data, 1, j->factor.pitch},
                         .c = w->out + ((matrix * j->m + t->row) * j->n + t->column) * j->size,
                         .c_row = (ptrdiff_t)j->n,
                         .m = t->rows,
                         .n = t->columns};
  for (size_t pixel = first; pixel < end; pixel += j->depth, p.adds = true) {
    p.k = wvi_min(j->depth, end - pixel);
    copy_factor(j, t, features, factor_at(j, t, pixel, t->row), p.k, p.m);
    p.b = gather(j, t,
                 (wvi_patch_block){t->group, (int64_t)pixel, (int64_t)p.k, (int64_t)t->column, (int64_t)p.n});
    j->tiles->tiles(&p);
  }
}

static void work(void *context, size_t worker) {
  const job *j = context;
  const size_t down = wvi_divide_up(j->m, j->rows), across = wvi_divide_up(j->n, j->columns);
  const size_t groups = (size_t)j->work->patches.groups;
  task t = {.room = j->room + worker * j->room_bytes};
  for (size_t i = worker * j->tasks / j->workers; i < (worker + 1) * j->tasks / j->workers; i++) {
    t.column = i % across * j->columns, t.columns = wvi_min(j->columns, j->n - t.column);
    t.group = (int64_t)(i / across % groups);
    t.row = i / across / groups % down * j->rows, t.rows = wvi_min(j->rows, j->m - t.row);
    t.part = (int64_t)(i / across / groups / down);
    (j->work->op == WVI_CONVOLVE ? convolve_block : gradient_block)(j, &t);
  }
}

/* The size, a multiple of `unit`, that cuts a length into so many pieces or fewer. */
static size_t piece_of(size_t length, size_t pieces, size_t unit) {
  return wvi_min(wvi_divide_up(wvi_divide_up(length, pieces), unit) * unit, length);
}

/* Cuts the result into blocks that the workers share evenly. That changes no sum's order. */
static void cut_result(job *j, size_t most_rows, size_t most_columns) {
  const wvi_window_work *w = j->work;
  const size_t others = (size_t)w->patches.groups * wvi_max((size_t)w->parts, 1),
               unit = j->tiles->panel_width;
  size_t down = wvi_divide_up(j->m, most_rows), across = wvi_divide_up(j->n, most_columns);
  while (others * down * across < 8 * j->workers && others * down * across % j->workers)
    ++*(j->m / down >= j->n / across ? &down : &across);
  j->rows = piece_of(j->m, down, WVI_TILE_ROWS);
  j->columns = piece_of(j->n, across, unit);
  j->tasks = others * wvi_divide_up(j->m, j->rows) * wvi_divide_up(j->n, j->columns);
  j->workers = wvi_min(j->workers, j->tasks);
}

static void plan_convolution(job *j, size_t terms) {
  j->m = (size_t)wvi_pixel_count(&j->work->patches), j->n = (size_t)j->work->outputs;
  j->depth = piece_of(terms, wvi_divide_up(terms, DEPTH), 16);
  cut_result(j, BLOCK_PIXELS, STRIP_BYTES / j->size);
  j->chunk = wvi_max(CHUNK_ELEMENTS / (j->depth + j->columns) / WVI_TILE_ROWS * WVI_TILE_ROWS, LEAST_CHUNK);
  const size_t width = j->tiles->panel_width, chunk = j->chunk + WVI_TILE_ROWS;
  j->patches = make_room(j, chunk, j->depth);
  /* A cast of a panel's last row may write a few lanes more. */
  j->panel_step = (ptrdiff_t)(j->depth * width + CAST_LANES + 16);
  j->factor = make_room(j, 1, wvi_divide_up(j->columns, width) * (size_t)j->panel_step);
  if (j->work->dtype != j->working) j->sums = make_room(j, j->rows, j->columns);
  if (j->work->patches.dtype == j->working && j->work->factor.dtype == j->working) return;
  j->halves = make_room(j, wvi_max(j->depth, chunk), wvi_max(j->depth, j->columns));
}

static void plan_gradient(job *j, size_t terms) {
  const size_t pixels = (size_t)j->work->part_pixels;
  j->m = (size_t)j->work->outputs, j->n = terms;
  j->depth = piece_of(pixels, wvi_divide_up(pixels, GRADIENT_PIXELS), 1);
  cut_result(j, GRADIENT_OUTPUTS, GRADIENT_STRIP_BYTES / j->size);
  j->patches = make_room(j, j->depth, j->columns);
  j->factor = make_room(j, j->depth, j->rows);
  j->halves = make_room(j, j->depth, wvi_max(j->rows, j->columns));
}

/* How many threads it can keep busy. */
static size_t threads_for(const wvi_window_work *w) {
  const wvi_patches *p = &w->patches;
  const double threads = (double)wvi_pixel_count(p) * (double)(wvi_tap_count(p) * p->channels * p->groups) *
                         (double)wvi_max((size_t)w->outputs, 4) / THREAD_WORK;
  return threads < 1 ? 1 : threads < 4096 ? (size_t)threads : 4096;
}

static wv_status run(wvi_device *device, const wvi_window_work *w) {
  if (wvi_is_depthwise(w)) return wvi_cpu_depthwise(device, w);
  job j = {.work = w,
           .loops = wvi_cpu_loops_in_use(),
           .working = wvi_dtypes[w->dtype].compute,
           .workers = wvi_min(threads_for(w), wvi_thread_count())};
  j.tiles = &j.loops->products[j.working];
  j.size = wvi_dtypes[j.working].size;
  (w->op == WVI_CONVOLVE ? plan_convolution
                         : plan_gradient)(&j, (size_t)(wvi_tap_count(&w->patches) * w->patches.channels));
  wvi_buffer *scratch = NULL;
  WVI_TRY(wvi_buffer_create(device, j.workers * j.room_bytes, &scratch));
  j.room = scratch->memory;
  /* The tiles multiply the lanes that fill up a row's last vector too, where a stale subnormal would be slow.
   */
  if (j.n % j.tiles->panel_width) memset(j.room, 0, j.workers * j.room_bytes);
  wvi_run_workers(work, &j, j.workers);
  wvi_buffer_release(scratch);
  return WV_OK;
}

/* A large filter has blocks enough without parts. */
static int64_t parts_wanted(wvi_device *device, const wvi_window_work *w) {
  (void)device;
  const wvi_patches *p = &w->patches;
  const size_t filter = (size_t)(p->groups * w->outputs * wvi_tap_count(p) * p->channels);
  const size_t blocks = wvi_is_depthwise(w) ? 1 : filter / ((size_t)128 * 256) + 1;
  const size_t parts = wvi_min(threads_for(w), MOST_PARTS) / blocks;
  return (int64_t)wvi_max(wvi_min(parts, (size_t)wvi_pixel_count(p) / LEAST_PART_PIXELS), 1);
}

static const wvi_window_backend cpu = {run, parts_wanted};

wv_status wvi_cpu_conv(wvi_device *device, const wvi_routine_call *call) {
  return wvi_run_conv(device, call, &cpu);
}

wv_status wvi_cpu_max_pool(wvi_device *device, const wvi_routine_call *call) {
  return wvi_run_max_pool(device, call, &cpu);
}
