#include "backend/cpu/routines/matmul.h"

#include <stdlib.h>
#include <string.h>

#include "backend/buffer.h"
#include "backend/cpu/loops.h"
#include "backend/cpu/routines/blas.h"
#include "backend/cpu/threads.h"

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

/* A copy with dense rows, `spacing` pitches apart. */
static wvi_block copy_rows(const job *j, wvi_block from, wv_dtype dtype, size_t rows, size_t columns,
                           ptrdiff_t spacing, char *room) {
  const ptrdiff_t size = size_of(j->plan.working), pitch = spacing * pitch_for(columns, j->plan.working);
  /* Whatever lay in the spare lanes could be subnormal, which is slow. */
  for (ptrdiff_t y = 0; y < (ptrdiff_t)rows && columns % CAST_LANES; y++)
    memset(room + (y * pitch + (ptrdiff_t)columns) * size, 0, 64);
  convert(j, (wvi_grid){.data = room, .lane = size, .line = pitch * size},
          (wvi_grid){.data = (char *)from.data,
                     .lane = from.column * size_of(dtype),
                     .line = from.row * size_of(dtype)},
          dtype, columns, rows, false);
  return (wvi_block){room, pitch, 1};
}

/* Whether a copy has dense columns. Where the loop takes either, it keeps the order of the original. */
static bool copies_by_columns(const job *j, const wvi_matrices *of) {
  const wvi_product_form form = j->plan.form;
  const bool is_a = of == &j->p->a;
  if (form == WVI_BY_BLAS || (form == WVI_BY_TILES && is_a && !wvi_is_complex(j->plan.working)))
    return llabs(of->row) < llabs(of->column);
  return form == WVI_BY_DOTS && !is_a;
}

/* A complex b has a row that is i times each of its own, which makes the product a real one. */
static ptrdiff_t spacing_of(const job *j, const wvi_matrices *of) {
  return of == &j->p->b && j->plan.form == WVI_BY_TILES && wvi_is_complex(j->plan.working) ? 2 : 1;
}

static size_t room_for(const job *j, const wvi_matrices *of, size_t rows, size_t columns) {
  const bool turns = copies_by_columns(j, of);
  const ptrdiff_t pitch = spacing_of(j, of) * pitch_for(turns ? rows : columns, j->plan.working);
  return (turns ? columns : rows) * (size_t)(pitch * size_of(j->plan.working));
}

/* A block of a matrix, copied if there is room for that. */
static wvi_block fetch(const job *j, const wvi_matrices *of, const char *matrix, size_t row, size_t column,
                       size_t rows, size_t columns, char *room) {
  const wvi_block block = {matrix + ((ptrdiff_t)row * of->row + (ptrdiff_t)column * of->column) *
                                        size_of(of->dtype),
                           of->row, of->column};
  if (!room) return block;
  if (copies_by_columns(j, of)) return turned(copy_rows(j, turned(block), of->dtype, columns, rows, 1, room));
  return copy_rows(j, block, of->dtype, rows, columns, spacing_of(j, of), room);
}

static void multiply_complex(const job *j, wvi_block_product p) {
  const wvi_product_loops *loops = &j->loops->products[wvi_dtypes[j->plan.working].real];
  const ptrdiff_t pitch = p.b.row * size_of(j->plan.working);
  for (ptrdiff_t k = 0; k < (ptrdiff_t)p.k; k++) {
    char *row = (char *)p.b.data + k * pitch;
    loops->times_i(row + pitch / 2, row, wvi_align_up(p.n, 64 / wvi_dtypes[j->plan.working].size));
  }
  p.n *= 2, p.k *= 2, p.a.row *= 2, p.c_row *= 2;
  loops->tiles(&p);
}

static void multiply(const job *j, const wvi_block_product *p) {
  const wvi_product_plan *plan = &j->plan;
  const wvi_product_loops *loops = &j->loops->products[plan->copies_b ? plan->working : j->p->b.dtype];
  if (plan->form == WVI_BY_BLAS)
    wvi_blas_multiply(plan->working, p);
  else if (wvi_is_complex(plan->working))
    multiply_complex(j, *p);
  else
    (plan->form == WVI_BY_TILES ? loops->tiles : plan->form == WVI_BY_DOTS ? loops->dots : loops->sums)(p);
}

static void run_task(const job *j, size_t task, size_t worker) {
  const wvi_product *p = j->p;
  const wvi_product_plan *plan = &j->plan;
  const size_t m = (size_t)p->m, n = (size_t)p->n, batches = (size_t)p->batches;
  const size_t column = task % j->column_blocks * plan->columns;
  const size_t row = (task /= j->column_blocks) % j->row_blocks * plan->rows;
  const size_t slab = task / j->row_blocks, first = slab / batches * plan->part_depth;
  const size_t end = wvi_min(first + plan->part_depth, (size_t)p->k);
  const char *a = wvi_matrix_at(p, &p->a, (int64_t)(slab % batches));
  const char *b = wvi_matrix_at(p, &p->b, (int64_t)(slab % batches));
  char *out = j->out + ((slab * m + row) * n + column) * wvi_dtypes[j->out_dtype].size;
  const size_t own = worker * (j->a_bytes + j->b_bytes + j->c_bytes);

  wvi_block_product block = {.c = j->c_bytes ? j->room + own + j->a_bytes + j->b_bytes : out,
                             .c_row = j->c_bytes ? pitch_for(plan->columns, plan->working) : p->n,
                             .m = wvi_min(plan->rows, m - row),
                             .n = wvi_min(plan->columns, n - column)};
  for (size_t k = first; k < end; k += plan->depth, block.adds = true) {
    block.k = wvi_min(plan->depth, end - k);
    block.a = fetch(j, &p->a, a, row, k, block.m, block.k, j->a_bytes ? j->room + own : NULL);
    block.b = fetch(j, &p->b, b, k, column, block.k, block.n, j->b_bytes ? j->room + own + j->a_bytes : NULL);
    multiply(j, &block);
  }
  if (!j->c_bytes) return;
  const ptrdiff_t wide = size_of(plan->working), narrow = size_of(j->out_dtype);
  convert(j, (wvi_grid){.data = block.c, .lane = wide, .line = block.c_row * wide},
          (wvi_grid){.data = out, .lane = narrow, .line = p->n * narrow}, j->out_dtype, block.n, block.m,
          true);
}

/* A worker has the same share in every call, which may still be in its cache. */
static void work(void *context, size_t worker) {
  const job *j = context;
  const size_t share = j->tasks / j->workers, extra = j->tasks % j->workers;
  const size_t first = worker * share + wvi_min(worker, extra);
  for (size_t task = first; task < first + share + (worker < extra); task++) run_task(j, task, worker);
}

static wv_status run_product(wvi_device *device, const wvi_product *p, bool blas, size_t threads);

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
  return run_product(device, &sum, false, wvi_min(wvi_product_threads(&sum), j->workers));
}

static wv_status run_product(wvi_device *device, const wvi_product *p, bool blas, size_t threads) {
  job j = {.p = p, .loops = wvi_cpu_loops_in_use(), .plan = wvi_plan_product(p, blas, threads)};
  const wvi_product_plan *plan = &j.plan;
  const size_t size = wvi_dtypes[plan->working].size;
  const bool parted = plan->parts > 1;
  j.row_blocks = wvi_divide_up((size_t)p->m, plan->rows);
  j.column_blocks = wvi_divide_up((size_t)p->n, plan->columns);
  j.tasks = plan->parts * (size_t)p->batches * j.row_blocks * j.column_blocks;
  j.workers = wvi_min(threads, j.tasks);
  j.out_dtype = parted ? plan->working : p->dtype;
  if (plan->copies_a) j.a_bytes = room_for(&j, &p->a, plan->rows, plan->depth);
  if (plan->copies_b) j.b_bytes = room_for(&j, &p->b, plan->depth, plan->columns);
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

wv_status wvi_cpu_matmul(wvi_device *device, const wvi_job *call) {
  wvi_product p;
  wvi_product_of(call, &p);
  const size_t threads = wvi_min(wvi_product_threads(&p), wvi_thread_count());
  const size_t granted = wvi_product_suits_blas(&p) ? wvi_blas_enter(threads) : 0;
  const wv_status status = run_product(device, &p, granted > 0, granted ? granted : threads);
  if (granted) wvi_blas_leave(granted);
  return status;
}
