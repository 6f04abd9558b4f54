/* How a product is cut into tasks and blocks. */
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend/cpu/loops.h"
#include "backend/cpu/routines/matmul.h"

#define FEW_ROWS 4 /* up to here, reading b takes longer than the arithmetic */
#define FEW_HALF_ROWS                                                                                        \
  24 /* with 16-bit floats in b, up to here converting them apart costs more than it saves */
#define THREAD_WORK 4e5 /* multiplications that repay a thread */
#define READ_WORK 12    /* an element of b costs at least this many */
#define MOST_PARTS 16
#define COLLIDING_BYTES 8192
#define PACKING_ROWS 96     /* of a, that repay packing a b that has been converted already */
#define TURNING_COLUMNS 192 /* of b, that repay a transposed copy of a */
#define PACKED_DEPTH 512    /* real terms of a sum, between two visits to the result */
#define PACKED_SIDE 1024    /* of a block of the result; a copy of a or of b serves this many */
#define MIRRORED_UNIT 96    /* a multiple of both sides of a tile */

static wv_dtype working_dtype(const wvi_product *p) {
  if (wvi_is_inexact(p->dtype) || wvi_dtypes[p->dtype].size >= 4) return wvi_dtypes[p->dtype].compute;
  return p->dtype == WV_BOOL && p->k > INT32_MAX ? WV_INT64 : WV_INT32; /* a count must not wrap to zero */
}

size_t wvi_product_threads(const wvi_product *p) {
  const double work = wvi_product_work(p) * (p->m < READ_WORK ? READ_WORK / (double)p->m : 1);
  /* The second thread costs most, since on a busy machine the caller may have to wait for it. */
  return work < 3 * THREAD_WORK ? 1 : work > THREAD_WORK * 4096 ? 4096 : (size_t)(work / THREAD_WORK);
}

/* The size, a multiple of `unit`, that cuts a length evenly into pieces of about `most` or less. */
static size_t even_piece(int64_t length, size_t most, size_t unit) {
  const size_t piece = wvi_divide_up((size_t)length, wvi_divide_up((size_t)length, most));
  return wvi_min(wvi_divide_up(piece, unit) * unit, (size_t)length);
}

static size_t block_count(const wvi_product *p, const wvi_product_plan *plan) {
  return (size_t)p->batches * wvi_divide_up((size_t)p->m, plan->rows) *
         wvi_divide_up((size_t)p->n, plan->columns);
}

/* A small result with long sums keeps threads busy only if the sums are cut. That depends on sizes alone. */
static void cut_sums(const wvi_product *p, size_t blocks, size_t least_depth, wvi_product_plan *plan) {
  const size_t wanted = wvi_is_complex(p->dtype) ? 1 : wvi_min(wvi_product_threads(p), MOST_PARTS) / blocks;
  const size_t parts = wvi_max(wvi_min(wanted, (size_t)p->k / least_depth), 1);
  plan->part_depth = even_piece(p->k, wvi_divide_up((size_t)p->k, parts), 16);
  plan->parts = wvi_divide_up((size_t)p->k, plan->part_depth);
}

static void plan_lines(const wvi_product *p, size_t threads, wvi_product_plan *plan) {
  const bool dots = p->n == 1 || (p->b.column != 1 && llabs(p->b.row) <= llabs(p->b.column));
  plan->form = dots ? WVI_BY_DOTS : WVI_BY_SUMS;
  plan->copies_a = p->a.dtype != plan->working || p->a.column != 1;
  plan->copies_b =
      (dots ? p->b.row : p->b.column) != 1 || (p->b.dtype != plan->working && !wvi_is_half(p->b.dtype));
  plan->rows = (size_t)p->m;
  const size_t line = 8192 / wvi_min(plan->rows, 8); /* long runs of b, while those of a or c stay cached */
  if (dots) {
    plan->depth = plan->copies_b ? 512 : line;
    const size_t share =
        wvi_divide_up((size_t)p->n, wvi_divide_up(wvi_product_threads(p), (size_t)p->batches));
    plan->columns = even_piece(p->n, wvi_min(wvi_max(share, 16), plan->copies_b ? 64 : 1024), 4);
  } else {
    plan->depth = plan->copies_b ? 64 : 4096;
    size_t pieces = 1;
    while ((size_t)p->n > pieces * (plan->copies_b ? 512 : line)) pieces *= 2;
    plan->columns = even_piece(p->n, wvi_divide_up((size_t)p->n, pieces), 16);
  }
  cut_sums(p, block_count(p, plan), dots ? 1024 : 32, plan);
  /* A few tasks that do not go evenly among the threads are halved. */
  const size_t tasks = block_count(p, plan) * plan->parts;
  if (tasks % threads && tasks < 2 * threads && plan->columns >= 64)
    plan->columns = even_piece(p->n, wvi_divide_up(plan->columns, 2), 16);
  plan->strip = plan->columns;
}

/* Cuts the result into blocks as nearly square as can be, in a multiple of the threads' number. */
static void cut_result(const wvi_product *p, size_t most, size_t threads, wvi_product_plan *plan) {
  const size_t m = (size_t)p->m, n = (size_t)p->n, others = (size_t)p->batches * plan->parts;
  size_t down = wvi_divide_up(m, most), across = wvi_divide_up(n, most);
  size_t missing = 1;
  while (others * down * across < 8 * threads && others * down * across * missing % threads) missing++;
  for (size_t factor = 2; missing > 1; factor++)
    for (; missing % factor == 0; missing /= factor) *(m / down >= n / across ? &down : &across) *= factor;
  plan->rows = even_piece(p->m, wvi_divide_up(m, down), WVI_TILE_ROWS);
  plan->columns = even_piece(p->n, wvi_divide_up(n, across), 32);
}

static size_t squares_of(const wvi_product *p, size_t side) {
  return (size_t)p->batches * wvi_divide_up((size_t)p->m, side) * wvi_divide_up((size_t)p->n, side);
}

/* Half of a core's second cache. It changes the speed, and no sum's order. */
static size_t strip_bytes(void) {
  static _Atomic size_t known;
  if (!known) {
    long cache = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
    cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    known = cache > 0 ? wvi_min(wvi_max((size_t)cache / 2, 128 << 10), 512 << 10) : 256 << 10;
  }
  return known;
}

/* Whether b is a's transpose. Each sum then has the very bits of its mirror image. */
static bool is_symmetric(const wvi_product *p) {
  return p->batches == 1 && p->m == p->n && p->a.data == p->b.data && p->a.dtype == p->b.dtype &&
         p->a.row == p->b.column && p->a.column == p->b.row && !wvi_is_complex(p->dtype);
}

static void plan_tiles(const wvi_product *p, size_t threads, wvi_product_plan *plan) {
  const size_t size = wvi_dtypes[plan->working].size;
  const bool complex = wvi_is_complex(p->dtype);
  const size_t reals = complex ? 2 : 1;
  /* Far-apart rows of b are read much faster from end to end than a tile's width at a time. */
  const bool near = (double)llabs(p->b.row) * (double)p->k * (double)size <= 0x1p17;
  plan->form = WVI_BY_TILES;
  plan->copies_b = p->b.dtype != plan->working || complex || p->b.column != 1 || !near ||
                   (size_t)p->n * size % wvi_cpu_loops_in_use()->vector_bytes != 0;
  plan->packs_b = plan->copies_b && (complex || p->b.dtype == plan->working || p->m >= PACKING_ROWS);
  const bool needs_rows = complex || (plan->packs_b && p->n >= TURNING_COLUMNS);
  /* Rows that lie a large power of two apart compete for the same few sets of each cache. */
  const bool collides =
      plan->packs_b && p->n >= PACKED_SIDE / 2 && p->a.row * (int64_t)size % COLLIDING_BYTES == 0;
  plan->copies_a = p->a.dtype != plan->working || (needs_rows && (p->a.column != 1 || collides));
  plan->a_by_columns = !needs_rows && llabs(p->a.row) < llabs(p->a.column);
  /* With dense columns of a, each panel of b meets all of a block's rows in turn, so those must fit the
   * cache. */
  const bool streams = plan->packs_b && (plan->copies_a ? !plan->a_by_columns : p->a.column == 1);
  plan->depth = streams ? PACKED_DEPTH / reals : 1024 / size;
  cut_sums(p, squares_of(p, 64), 1024, plan);
  cut_result(p, streams ? PACKED_SIDE : 192, threads, plan);
  plan->mirrors = is_symmetric(p) && p->m >= 4 * MIRRORED_UNIT;
  if (plan->mirrors) {
    size_t side = PACKED_SIDE / MIRRORED_UNIT * MIRRORED_UNIT;
    while (side > MIRRORED_UNIT && squares_of(p, side) < wvi_max(24, 8 * threads)) side -= MIRRORED_UNIT;
    plan->rows = plan->columns = side;
  }
  plan->strip = plan->columns;
  if (streams && plan->columns * size > WVI_WIDEST_PANEL)
    plan->strip = even_piece((int64_t)plan->columns,
                             strip_bytes() / (wvi_min(PACKED_DEPTH, plan->part_depth * reals) * size),
                             WVI_WIDEST_PANEL / size);
}

wvi_product_plan wvi_plan_product(const wvi_product *p, size_t threads) {
  wvi_product_plan plan = {.working = working_dtype(p)};
  const bool streams_halves = wvi_is_half(p->b.dtype) && (p->b.row == 1 || p->b.column == 1);
  if (p->m <= (streams_halves ? FEW_HALF_ROWS : FEW_ROWS) && !wvi_is_complex(p->dtype))
    plan_lines(p, threads, &plan);
  else
    plan_tiles(p, threads, &plan);
  plan.depth = even_piece((int64_t)plan.part_depth, plan.depth, 16);
  return plan;
}
