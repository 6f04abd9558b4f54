/* Packed products on the CPU. Each worker has a share of the result's columns, or of the results' if several
 * products have the same rows.
 *
 * Few rows are staged once, and meet the blocks as those lie. For many, a strip of b at a time is unpacked
 * into panels: of codes if the rows are packed too, and else of floats, for an ordinary product. */
#include <string.h>

#include "backend/cpu/loops.h"
#include "backend/cpu/routines/matmul.h"
#include "base/threads.h"

#define FEW_ROWS 24        /* from here on, panels of floats repay their making */
#define FEW_PACKED_ROWS 12 /* and those of codes */
#define DOTS_DEPTH 1024    /* four staged rows of this length stay in the first cache */
#define DOTS_STRIP 64      /* columns, whose blocks stay in the second while all the rows pass */
#define PANEL_DEPTH 512
#define PANEL_STRIP 128      /* columns; a multiple of every panel's width, and half a block of a K format */
#define PANEL_ROWS 8         /* of a b that is packed along its rows, decoded at a time */
#define STAGING_VALUES 32768 /* repay a thread */
#define LEAST_COLUMNS 16     /* of a share: a run of a block, and a cache line of the result */
#define MOST_PRODUCTS 4

typedef struct {
  const wvi_packed_product *p; /* they differ only in their b and their results */
  int count;
  const wvi_cpu_loops *loops;
  const wvi_packed_loops *packed; /* of b */
  size_t workers, share; /* of the columns of all the batch, each matrix's rounded up to LEAST_COLUMNS */
  char *room;
  size_t room_bytes; /* of each worker, or of each staged row */
  bool second;       /* the term of a packed a */
  atomic_bool needs_second;
} job;

static const char *row_at(const wvi_dense_rows *of, size_t batch, size_t row) {
  return of->data + (ptrdiff_t)batch * of->batch + (ptrdiff_t)row * of->row;
}

static float *result_at(const wvi_packed_product *p, size_t batch, size_t column) {
  return p->out + batch * (size_t)(p->m * p->n) + column;
}

_Static_assert(DOTS_DEPTH <= WVI_PANEL_DEPTH, "panels of codes take the same steps");

static bool uses_code_panels(const wvi_packed_product *p) {
  return p->a_is_packed && p->m >= FEW_PACKED_ROWS;
}

static size_t staged_bytes(const wvi_packed_product *p, size_t values) {
  return wvi_divide_up(values, WVI_STAGED_VALUES) * (uses_code_panels(p) ? WVI_STAGED_ROW_CODES
                                                     : p->a_is_packed    ? WVI_STAGED_CODES
                                                                         : WVI_STAGED_FLOATS);
}

/* The rows of all the batch, unless its matrices are one. */
static size_t staged_rows(const wvi_packed_product *p) {
  return (size_t)(p->m * (p->a.batch ? p->batches : 1));
}

static size_t staging_workers(const job *j) {
  return wvi_min(wvi_divide_up(staged_rows(j->p) * (size_t)j->p->k, STAGING_VALUES), j->workers);
}

static void stage(void *context, size_t worker) {
  job *j = context;
  const wvi_packed_product *p = j->p;
  const size_t m = (size_t)p->m, k = (size_t)p->k, share = wvi_divide_up(staged_rows(p), staging_workers(j));
  const int flags = (j->second ? WVI_SECOND_TERM : 0) | (uses_code_panels(p) ? WVI_FOR_PANELS : 0);
  for (size_t i = worker * share; i < wvi_min((worker + 1) * share, staged_rows(p)); i++) {
    const void *from = row_at(&p->a, i / m, i % m);
    char *to = j->room + i * j->room_bytes;
    if (!p->a_is_packed)
      j->packed->stage_floats(to, from, k);
    else if (j->loops->packed[p->params->formats[0]].stage_codes(to, from, k, p->params->formats[1], flags))
      atomic_store_explicit(&j->needs_second, true, memory_order_relaxed);
  }
}

static void by_staged_rows(const job *j, const wvi_packed_product *p, size_t batch, size_t column,
                           size_t columns) {
  const wvi_block_format block = wvi_block_format_of(p->params->formats[1]);
  const size_t m = (size_t)p->m, k = (size_t)p->k;
  const size_t depth = m > 1 ? DOTS_DEPTH : k, strip = m > 1 ? DOTS_STRIP : columns;
  const char *a = j->room + (p->a.batch ? batch * m * j->room_bytes : 0);
  _Alignas(64) char panel[WVI_PANEL_BYTES];
  for (size_t x = column; x < column + columns; x += strip)
    for (size_t at = 0; at < k; at += depth) {
      const char *b = row_at(&p->b, batch, x) + (int64_t)at / block.values * block.bytes;
      const wvi_packed_dots dots = {.a = a + staged_bytes(p, at),
                                    .b = (const uint8_t *)b,
                                    .c = result_at(p, batch, x),
                                    .a_row = (ptrdiff_t)j->room_bytes,
                                    .b_column = p->b.row,
                                    .c_row = p->n,
                                    .m = m,
                                    .n = wvi_min(strip, column + columns - x),
                                    .k = wvi_min(depth, k - at),
                                    .adds = j->second || at};
      if (uses_code_panels(p))
        j->packed->integer_panels(&dots, panel);
      else
        (p->a_is_packed ? j->packed->integer_dots : j->packed->float_dots)(&dots);
    }
}

/* In floats. The gaps keep panels, and decoded lines, out of each other's cache sets. */
static size_t panel_step(size_t width) { return PANEL_DEPTH * width + 16; }
#define LINE_PITCH (PANEL_DEPTH + 16)

static size_t panel_room_bytes(size_t width) {
  return (PANEL_STRIP / width * panel_step(width) + wvi_max(width, PANEL_ROWS) * LINE_PITCH) * sizeof(float);
}

/* Decodes the part of b that a product reads, from row `at` and from a column on. */
static void make_panels(const job *j, const wvi_block_product *part, size_t batch, size_t at, size_t column) {
  const wvi_product_loops *tiles = &j->loops->products[WV_FLOAT32];
  const size_t width = tiles->panel_width;
  float *panels = (float *)part->b.data, *lines = panels + PANEL_STRIP / width * panel_step(width);
  const bool along_k = j->p->params->b_along_k;
  const size_t count = along_k ? part->n : part->k, batch_of_lines = along_k ? width : PANEL_ROWS;
  for (size_t first = 0; first < count; first += batch_of_lines) {
    const size_t some = wvi_min(batch_of_lines, count - first);
    for (size_t i = 0; i < some; i++)
      j->packed->decode(lines + i * LINE_PITCH,
                        (const uint8_t *)row_at(&j->p->b, batch, (along_k ? column : at) + first + i),
                        along_k ? at : column, along_k ? part->k : part->n);
    if (!along_k) {
      tiles->pack(panels + first * width, part->panel_step, (wvi_block){(char *)lines, LINE_PITCH, 1}, some,
                  part->n);
      continue;
    }
    float *panel = panels + first / width * panel_step(width);
    if (some < width) memset(panel, 0, part->k * width * sizeof(float));
    const wvi_grid to = {
        .data = (char *)panel, .lane = sizeof(float), .line = (ptrdiff_t)(width * sizeof(float))};
    const wvi_grid from = {.data = (char *)lines, .lane = LINE_PITCH * sizeof(float), .line = sizeof(float)};
    j->loops->moves[2](&to, &from, some, part->k);
  }
}

static void by_float_panels(const job *j, size_t batch, size_t column, size_t columns, const char *room) {
  const wvi_packed_product *p = j->p;
  const wvi_product_loops *tiles = &j->loops->products[WV_FLOAT32];
  const size_t k = (size_t)p->k, depth = wvi_align_up(wvi_divide_up(k, wvi_divide_up(k, PANEL_DEPTH)), 32);
  for (size_t at = 0; at < k; at += depth)
    for (size_t x = column; x < column + columns; x += PANEL_STRIP) {
      const wvi_block_product part = {
          .a = {row_at(&p->a, batch, 0) + at * sizeof(float), p->a.row / (ptrdiff_t)sizeof(float), 1},
          .b = {room, (ptrdiff_t)tiles->panel_width, 1},
          .panel_step = (ptrdiff_t)panel_step(tiles->panel_width),
          .c = (char *)result_at(p, batch, x),
          .c_row = p->n,
          .m = (size_t)p->m,
          .n = wvi_min(PANEL_STRIP, column + columns - x),
          .k = wvi_min(depth, k - at),
          .adds = at > 0};
      make_panels(j, &part, batch, at, x);
      tiles->tiles(&part);
    }
}

static bool stages_rows(const wvi_packed_product *p) {
  return p->a_is_packed || (p->params->b_along_k && p->m < FEW_ROWS);
}

static size_t pitch_of(const wvi_packed_product *p) { return wvi_align_up((size_t)p->n, LEAST_COLUMNS); }

static void work(void *context, size_t worker) {
  const job *j = context;
  size_t first = worker * j->share, end = first + j->share; /* from the start of `p` */
  for (const wvi_packed_product *p = j->p; p < j->p + j->count; p++) {
    const size_t pitch = pitch_of(p), all = (size_t)p->batches * pitch;
    for (size_t at = first; at < wvi_min(end, all); at += pitch - at % pitch) {
      const size_t batch = at / pitch, column = at % pitch,
                   columns = wvi_min((size_t)p->n - column, end - at);
      if (stages_rows(p))
        by_staged_rows(j, p, batch, column, columns);
      else
        by_float_panels(j, batch, column, columns, j->room + worker * j->room_bytes);
    }
    first -= wvi_min(first, all), end -= wvi_min(end, all);
  }
}

static wv_status multiply(wvi_device *device, const wvi_packed_product *p, int count) {
  job j = {.p = p, .count = count, .loops = wvi_cpu_loops_in_use()};
  j.packed = &j.loops->packed[p->params->formats[1]];
  wvi_product sizes = {.m = p->m, .k = p->k, .batches = p->batches};
  size_t all = 0;
  for (int i = 0; i < count; i++) sizes.n += p[i].n, all += (size_t)p[i].batches * pitch_of(p + i);
  const size_t threads = wvi_min(wvi_product_threads(&sizes), wvi_thread_count());
  j.share = wvi_align_up(wvi_divide_up(all, threads), LEAST_COLUMNS);
  j.workers = wvi_divide_up(all, j.share);
  j.room_bytes = stages_rows(p) ? wvi_align_up(staged_bytes(p, (size_t)p->k), 64)
                                : panel_room_bytes(j.loops->products[WV_FLOAT32].panel_width);
  wvi_buffer *room = NULL;
  WVI_TRY(wvi_buffer_create(device, j.room_bytes * (stages_rows(p) ? staged_rows(p) : j.workers), &room));
  j.room = room->memory;
  for (int term = 0; term < 1 + j.needs_second; term++) {
    j.second = term;
    if (stages_rows(p)) wvi_run_workers(stage, &j, staging_workers(&j));
    wvi_run_workers(work, &j, j.workers);
  }
  wvi_buffer_release(room);
  return WV_OK;
}

wv_status wvi_cpu_packed_products(wvi_device *device, const wvi_routine_call *calls, int *count) {
  const size_t alignments[] = {calls->inputs->dtype == WV_UINT8 ? 2 : sizeof(float), 2};
  wvi_packed_product products[MOST_PRODUCTS];
  wv_status status = wvi_packed_product_open(device, calls, WV_FLOAT32, alignments, products);
  int opened = 1;
  for (; status == WV_OK && opened < *count && opened < MOST_PRODUCTS && stages_rows(products) &&
         wvi_packed_products_share_rows(calls, calls + opened);
       opened++)
    status = wvi_packed_product_open(device, calls + opened, WV_FLOAT32, alignments, products + opened);
  *count = opened;
  if (status == WV_OK) status = multiply(device, products, opened);
  while (opened) wvi_packed_product_close(&products[--opened]);
  return status;
}

wv_status wvi_cpu_packed_product(wvi_device *device, const wvi_routine_call *call) {
  return wvi_cpu_packed_products(device, call, &(int){1});
}
