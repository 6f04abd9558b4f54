#include "backend/cpu/routines/matmul.h"

#include <stdlib.h>
#include <string.h>

#include "backend/buffer.h"
#include "backend/cpu/loops.h"
#include "base/threads.h"

/* Casts go through a piece of this size. They work in whole vectors, of up to CAST_LANES elements. */
enum { PIECE_LINES = 16, PIECE_BYTES = 512, CAST_LANES = 64 };

typedef struct {
  const wvi_product *p;
  const wvi_cpu_loops *loops;
  wvi_product_plan plan;
  size_t row_blocks, column_blocks, tasks, workers;
  /* The output, or the parts of its sums one after another. */
  char *out;
  wv_dtype out_dtype;
  /* Each worker has room for a copy of a block of a, one of b and one of the result. */
  char *room;
  size_t a_bytes, b_bytes, c_bytes;
  /* For a packed b: the loops of its real dtype, whose elements the step counts, and the part of its room in
   * which a piece waits to be packed. */
  const wvi_product_loops *tiles;
  ptrdiff_t panel_step;
  size_t staging_offset;
} job;

static ptrdiff_t size_of(wv_dtype dtype) { return wvi_dtypes[dtype].size; }

/* The elements from line to line of a copy. The gap keeps its lines out of each other's cache sets. */
static ptrdiff_t pitch_for(size_t width, wv_dtype dtype) {
  return (ptrdiff_t)wvi_align_up(width, CAST_LANES) + 64 / size_of(dtype);
}

static void move(const job *j, wv_dtype dtype, wvi_grid to, wvi_grid from, size_t width, size_t height) {
  j->loops->moves[__builtin_ctz(wvi_dtypes[dtype].size)](&to, &from, width, height);
}

static wvi_grid grid_at(wvi_grid grid, size_t x, size_t y) {
  grid.data += (ptrdiff_t)x * grid.lane + (ptrdiff_t)y * grid.line;
  return grid;
}

/* Copies between an array and a worker's room, which holds the working dtype. */
static void convert(const job *j, wvi_grid room, wvi_grid array, wv_dtype dtype, size_t width, size_t height,
                    bool to_array) {
  const wv_dtype working = j->plan.working;
  if (dtype == working) {
    move(j, dtype, room, array, width, height);
    return;
  }
  _Alignas(64) char memory[PIECE_LINES * PIECE_BYTES];
  const wvi_grid piece = {.data = memory, .lane = size_of(dtype), .line = PIECE_BYTES};
  const wvi_view raw = {memory, PIECE_BYTES, SIZE_MAX, false};
  const size_t step = PIECE_BYTES / wvi_dtypes[dtype].size;
  for (size_t y = 0; y < height; y += PIECE_LINES)
    for (size_t x = 0; x < width; x += step) {
      const size_t lanes = wvi_min(step, width - x), lines = wvi_min(PIECE_LINES, height - y);
      const wvi_view wide = {grid_at(room, x, y).data, room.line, SIZE_MAX, false};
      if (to_array) {
        j->loops->casts[dtype][working](&raw, &wide, &wide, &wide, lanes, lines);
        move(j, dtype, grid_at(array, x, y), piece, lanes, lines);
      } else {
        move(j, dtype, piece, grid_at(array, x, y), lanes, lines);
        j->loops->casts[working][dtype](&wide, &raw, &raw, &raw, lanes, lines);
      }
    }
}

static wvi_block turned(wvi_block block) { return (wvi_block){block.data, block.column, block.row}; }

static wvi_grid grid_of(wvi_block block, wv_dtype dtype) {
  return (wvi_grid){
      .data = (char *)block.data, .lane = block.column * size_of(dtype), .line = block.row * size_of(dtype)};
}

/* A copy with dense rows, `spacing` pitches apart. */
static wvi_block copy_rows(const job *j, wvi_block from, wv_dtype dtype, size_t rows, size_t columns,
                           ptrdiff_t spacing, char *room) {
  const ptrdiff_t size = size_of(j->plan.working), pitch = spacing * pitch_for(columns, j->plan.working);
  /* Whatever lay in the spare lanes could be subnormal, which is slow. */
  for (ptrdiff_t y = 0; y < (ptrdiff_t)rows && columns % CAST_LANES; y++)
    memset(room + (y * pitch + (ptrdiff_t)columns) * size, 0, 64);
  convert(j, (wvi_grid){.data = room, .lane = size, .line = pitch * size}, grid_of(from, dtype), dtype,
          columns, rows, false);
  return (wvi_block){room, pitch, 1};
}

/* Whether a copy has dense columns. */
static bool copies_by_columns(const job *j, const wvi_matrices *of) {
  return of == &j->p->a ? j->plan.a_by_columns : j->plan.form == WVI_BY_DOTS;
}

static size_t room_for(const job *j, bool by_columns, size_t rows, size_t columns) {
  const ptrdiff_t pitch = pitch_for(by_columns ? rows : columns, j->plan.working);
  return (by_columns ? columns : rows) * (size_t)(pitch * size_of(j->plan.working));
}

static wvi_block block_at(wvi_block block, wv_dtype dtype, size_t row, size_t column) {
  block.data += ((ptrdiff_t)row * block.row + (ptrdiff_t)column * block.column) * size_of(dtype);
  return block;
}

/* A block of a matrix, copied if there is room for that. */
static wvi_block fetch(const job *j, const wvi_matrices *of, wvi_block block, size_t rows, size_t columns,
                       char *room) {
  if (!room) return block;
  if (copies_by_columns(j, of)) return turned(copy_rows(j, turned(block), of->dtype, columns, rows, 1, room));
  return copy_rows(j, block, of->dtype, rows, columns, 1, room);
}

/* A complex product is made as a real one. Each number is two columns, and after each row of b comes a row
 * that is i times it. */
static size_t reals_in(const job *j) { return wvi_is_complex(j->plan.working) ? 2 : 1; }

/* The rows and columns of b that are converted at a time on the way to its panels: a few of its dense lines.
 */
static void staged_size(const job *j, size_t *rows, size_t *columns) {
  const bool by_columns = llabs(j->p->b.row) < llabs(j->p->b.column);
  *rows = by_columns ? j->plan.depth : PIECE_LINES;
  *columns = by_columns ? wvi_min(CAST_LANES, j->plan.strip) : j->plan.strip;
}

static wvi_block stage(const job *j, wvi_block from, size_t rows, size_t columns, char *room) {
  const size_t reals = reals_in(j), size = wvi_dtypes[j->plan.working].size;
  const wvi_block copy = copy_rows(j, from, j->p->b.dtype, rows, columns, (ptrdiff_t)reals, room);
  const size_t pitch = (size_t)copy.row * size;
  for (size_t k = 0; reals == 2 && k < rows; k++)
    j->tiles->times_i(room + k * pitch + pitch / 2, room + k * pitch, wvi_align_up(columns, 64 / size));
  return copy;
}

static wvi_block pack(const job *j, wvi_block from, size_t rows, size_t columns, char *room) {
  const wv_dtype dtype = j->p->b.dtype;
  const size_t reals = reals_in(j), width = j->tiles->panel_width;
  const size_t size = wvi_dtypes[j->plan.working].size / reals;
  const wvi_block packed = {room, (ptrdiff_t)width, 1};
  const bool as_it_is = dtype == j->plan.working && reals == 1;
  if (as_it_is && from.column == 1) {
    j->tiles->pack(room, j->panel_step, from, rows, columns);
    return packed;
  }
  if (as_it_is && from.row == 1) {
    for (size_t x = 0; x < columns; x += width, room += (size_t)j->panel_step * size) {
      if (columns - x < width) memset(room, 0, rows * width * size);
      move(j, dtype, grid_of((wvi_block){room, packed.row, 1}, dtype),
           grid_of(block_at(from, dtype, 0, x), dtype), wvi_min(width, columns - x), rows);
    }
    return packed;
  }
  size_t most_rows, most_columns;
  staged_size(j, &most_rows, &most_columns);
  for (size_t k = 0; k < rows; k += most_rows)
    for (size_t x = 0; x < columns; x += most_columns) {
      const size_t height = wvi_min(most_rows, rows - k), length = wvi_min(most_columns, columns - x);
      const wvi_block piece = block_at(from, dtype, k, x);
      if (from.column == 1 && k + height < rows)
        for (size_t y = height; y < 2 * height; y++)
          wvi_prefetch((uintptr_t)piece.data + y * (uintptr_t)(from.row * size_of(dtype)),
                       length * wvi_dtypes[dtype].size);
      char *to = room + (x * reals / width * (size_t)j->panel_step + k * reals * width) * size;
      j->tiles->pack(to, j->panel_step, stage(j, piece, height, length, room + j->staging_offset),
                     height * reals, length * reals);
    }
  return packed;
}

/* The gap after each panel keeps them out of each other's cache sets. */
static void make_room_to_pack(job *j) {
  const wv_dtype working = j->plan.working;
  const size_t reals = reals_in(j), size = wvi_dtypes[working].size / reals;
  j->tiles = &j->loops->products[reals == 2 ? wvi_dtypes[working].real : working];
  const size_t width = j->tiles->panel_width,
               panel_bytes = wvi_align_up(j->plan.depth * reals * width * size, 64) + 64;
  size_t rows, columns;
  staged_size(j, &rows, &columns);
  j->panel_step = (ptrdiff_t)(panel_bytes / size);
  j->staging_offset = wvi_divide_up(j->plan.strip * reals, width) * panel_bytes;
  j->b_bytes = j->staging_offset + room_for(j, false, rows * reals, columns);
}

/* Multiplies a block of a by one of b, which is still in its array. */
static void multiply(const job *j, wvi_block_product p, char *b_room) {
  const wvi_product_plan *plan = &j->plan;
  if (plan->packs_b && b_room) {
    const size_t reals = reals_in(j);
    p.b = pack(j, p.b, p.k, p.n, b_room);
    p.panel_step = j->panel_step;
    p.n *= reals, p.k *= reals, p.a.row *= (ptrdiff_t)reals, p.c_row *= (ptrdiff_t)reals;
    j->tiles->tiles(&p);
    return;
  }
  const wvi_product_loops *loops = &j->loops->products[plan->copies_b ? plan->working : j->p->b.dtype];
  p.b = fetch(j, &j->p->b, p.b, p.k, p.n, b_room);
  (plan->form == WVI_BY_TILES ? loops->tiles : plan->form == WVI_BY_DOTS ? loops->dots : loops->sums)(&p);
}

/* Of one matrix of the result. */
static size_t block_count(const job *j) {
  return j->plan.mirrors ? j->row_blocks * (j->row_blocks + 1) / 2 : j->row_blocks * j->column_blocks;
}

static void find_block(const job *j, size_t block, size_t *out_row, size_t *out_column) {
  size_t row = 0;
  if (j->plan.mirrors)
    for (; block >= j->column_blocks - row; row++) block -= j->column_blocks - row;
  *out_column = (row + block % j->column_blocks) * j->plan.columns;
  *out_row = (row + block / j->column_blocks) * j->plan.rows;
}

static void run_task(const job *j, size_t task, size_t worker) {
  const wvi_product *p = j->p;
  const wvi_product_plan *plan = &j->plan;
  const size_t m = (size_t)p->m, n = (size_t)p->n, batches = (size_t)p->batches;
  size_t row, column;
  find_block(j, task % block_count(j), &row, &column);
  const size_t slab = task / block_count(j), first = slab / batches * plan->part_depth;
  const size_t end = wvi_min(first + plan->part_depth, (size_t)p->k);
  const wvi_block a = {wvi_matrix_at(p, &p->a, (int64_t)(slab % batches)), p->a.row, p->a.column};
  const wvi_block b = {wvi_matrix_at(p, &p->b, (int64_t)(slab % batches)), p->b.row, p->b.column};
  char *out = j->out + ((slab * m + row) * n + column) * wvi_dtypes[j->out_dtype].size;
  const size_t own = worker * (j->a_bytes + j->b_bytes + j->c_bytes);

  wvi_block_product block = {.c = j->c_bytes ? j->room + own + j->a_bytes + j->b_bytes : out,
                             .c_row = j->c_bytes ? pitch_for(plan->columns, plan->working) : p->n,
                             .m = wvi_min(plan->rows, m - row),
                             .n = wvi_min(plan->columns, n - column)};
  for (size_t k = first; k < end; k += plan->depth, block.adds = true) {
    block.k = wvi_min(plan->depth, end - k);
    block.a =
        fetch(j, &p->a, block_at(a, p->a.dtype, row, k), block.m, block.k, j->a_bytes ? j->room + own : NULL);
    for (size_t x = 0; x < block.n; x += plan->strip) {
      wvi_block_product strip = block;
      strip.n = wvi_min(plan->strip, block.n - x);
      strip.b = block_at(b, p->b.dtype, k, column + x);
      strip.c += x * wvi_dtypes[plan->working].size;
      multiply(j, strip, j->b_bytes ? j->room + own + j->a_bytes : NULL);
    }
  }
  const ptrdiff_t wide = size_of(plan->working), narrow = size_of(j->out_dtype);
  const wvi_grid result = {.data = out, .lane = narrow, .line = p->n * narrow};
  if (j->c_bytes)
    convert(j, (wvi_grid){.data = block.c, .lane = wide, .line = block.c_row * wide}, result, j->out_dtype,
            block.n, block.m, true);
  if (!plan->mirrors || row == column) return;
  char *image = out + (ptrdiff_t)((column - row) * (n - 1)) * narrow;
  move(j, j->out_dtype, (wvi_grid){.data = image, .lane = result.line, .line = narrow}, result, block.n,
       block.m);
}

/* A worker has the same share in every call, which may still be in its cache. */
static void work(void *context, size_t worker) {
  const job *j = context;
  if (j->plan.mirrors) { /* the narrow blocks at the edge would all go to the last workers */
    for (size_t task = worker; task < j->tasks; task += j->workers) run_task(j, task, worker);
    return;
  }
  const size_t share = j->tasks / j->workers, extra = j->tasks % j->workers;
  const size_t first = worker * share + wvi_min(worker, extra);
  for (size_t task = first; task < first + share + (worker < extra); task++) run_task(j, task, worker);
}

static wv_status run_product(wvi_device *device, const wvi_product *p, size_t threads);

/* Adding up the parts is itself a product, with a row of ones. */
static wv_status add_parts(wvi_device *device, const job *j) {
  const wv_dtype working = j->plan.working;
  const wvi_scalar one = wvi_scalar_cast((wvi_scalar){.i64 = 1}, WV_INT64, working);
  const int64_t size = j->p->batches * j->p->m * j->p->n;
  const wvi_product sum = {.m = 1,
                           .n = size,
                           .k = (int64_t)j->plan.parts,
                           .batches = 1,
                           .a = {.data = (const char *)&one, .dtype = working},
                           .b = {.data = j->out, .dtype = working, .row = size, .column = 1},
                           .out = j->p->out,
                           .dtype = j->p->dtype};
  return run_product(device, &sum, wvi_min(wvi_product_threads(&sum), j->workers));
}

static wv_status run_product(wvi_device *device, const wvi_product *p, size_t threads) {
  job j = {.p = p, .loops = wvi_cpu_loops_in_use(), .plan = wvi_plan_product(p, threads)};
  const wvi_product_plan *plan = &j.plan;
  const size_t size = wvi_dtypes[plan->working].size;
  const bool parted = plan->parts > 1;
  j.row_blocks = wvi_divide_up((size_t)p->m, plan->rows);
  j.column_blocks = wvi_divide_up((size_t)p->n, plan->columns);
  j.tasks = plan->parts * (size_t)p->batches * block_count(&j);
  j.workers = wvi_min(threads, j.tasks);
  j.out_dtype = parted ? plan->working : p->dtype;
  if (plan->copies_a) j.a_bytes = room_for(&j, plan->a_by_columns, plan->rows, plan->depth);
  if (plan->packs_b)
    make_room_to_pack(&j);
  else if (plan->copies_b)
    j.b_bytes = room_for(&j, copies_by_columns(&j, &p->b), plan->depth, plan->strip);
  if (j.out_dtype != plan->working)
    j.c_bytes = plan->rows * (size_t)pitch_for(plan->columns, plan->working) * size;

  const size_t room_bytes = j.workers * (j.a_bytes + j.b_bytes + j.c_bytes);
  const size_t part_bytes = parted ? plan->parts * (size_t)(p->batches * p->m * p->n) * size : 0;
  wvi_buffer *scratch = NULL;
  if (room_bytes + part_bytes) WVI_TRY(wvi_buffer_create(device, room_bytes + part_bytes, &scratch));
  j.room = scratch ? scratch->memory : NULL;
  j.out = parted ? j.room + room_bytes : p->out;
  wvi_run_workers(work, &j, j.workers);
  const wv_status status = parted ? add_parts(device, &j) : WV_OK;
  wvi_buffer_release(scratch);
  return status;
}

wv_status wvi_cpu_matmul(wvi_device *device, const wvi_routine_call *call) {
  wvi_product p;
  wvi_product_of(call, &p);
  if (wvi_run_small_products(&p)) return WV_OK;
  return run_product(device, &p, wvi_min(wvi_product_threads(&p), wvi_thread_count()));
}
