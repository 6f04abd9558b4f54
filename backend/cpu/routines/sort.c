/* The CPU's sort: for many short rows a sorting network, or a comparison of all pairs; else the bucket sort
 * where that applies, or a radix sort from the lowest byte up. Threads take whole rows, or share each pass
 * over a long one. */
#include <stdlib.h>
#include <string.h>

#include "backend/buffer.h"
#include "backend/cpu/loops.h"
#include "backend/cpu/routines/bucket_sort.h"
#include "backend/cpu/routines/network_sort.h"
#include "backend/cpu/routines/sort_loops.h"
#include "base/threads.h"

/* The fewest elements that are worth a thread: as whole rows, and as part of a pass. */
#define MIN_ROW_SHARE 4096
#define MIN_PASS_SHARE 32768

/* For a row of up to so many bytes, comparing all pairs is quicker than the bucket sort. */
#define MAX_UNBUCKETED_BYTES 384

typedef size_t digit_counts[WVI_DIGIT_VALUES];

typedef struct {
  const wvi_sort_loops *loops;
  wvi_sort_order order;
  wvi_rows rows;
  wv_dtype dtype;
  bool indices, descending, wide, ranked;
  char *input, *output; /* both row-major; the input may be the output */
  bool input_is_copy;   /* so that it may be overwritten */
  size_t row_workers, pass_workers;
  char *scratch;
  size_t scratch_bytes;                   /* for each of the row workers */
  digit_counts *counts;                   /* for each of the pass workers, if there are several */
  const struct wvi_bucket_loops *buckets; /* NULL unless the bucket sort does the work */
  char *tables;                           /* its own */
  size_t table_bytes;                     /* for each of the row workers */
  wvi_network network;                    /* empty unless it does the work, of all the rows that it takes */
  wvi_places wanted;
} sorter;

typedef struct {
  const sorter *sort;
  wvi_sort_pass pass;
  digit_counts *counts;
} shared_pass;

static wvi_sort_pass share_of(const shared_pass *shared, size_t worker) {
  const size_t length = shared->sort->rows.length, share = wvi_divide_up(length, shared->sort->pass_workers);
  wvi_sort_pass pass = shared->pass;
  pass.begin = wvi_min(worker * share, length);
  pass.end = wvi_min(pass.begin + share, length);
  return pass;
}

static void count_share(void *context, size_t worker) {
  const shared_pass *shared = context;
  const wvi_sort_pass pass = share_of(shared, worker);
  memset(shared->counts[worker], 0, sizeof(digit_counts));
  shared->sort->loops->count(&pass, shared->counts[worker]);
}

static void scatter_share(void *context, size_t worker) {
  const shared_pass *shared = context;
  const wvi_sort_pass pass = share_of(shared, worker);
  shared->sort->loops->scatter(&pass, shared->counts[worker]);
}

/* Turns counts into first places, and tells whether the digit has more than one value. */
static inline bool find_places(digit_counts *counts, size_t workers, size_t length) {
  size_t place = 0;
  for (size_t value = 0; value < WVI_DIGIT_VALUES; value++) {
    const size_t first = place;
    for (size_t w = 0; w < workers; w++) {
      const size_t count = counts[w][value];
      counts[w][value] = place;
      place += count;
    }
    if (place - first == length) return false;
  }
  return true;
}

/* Moves a row back and forth between two sides, and returns where it ends. */
static wvi_sort_row radix_sort(const sorter *sort, char *elements, const wvi_sort_row sides[2]) {
  digit_counts own = {0};
  shared_pass shared = {
      sort, {sort->order, .from = {elements, NULL}, .wide = sort->wide}, sort->counts ? sort->counts : &own};
  wvi_sort_pass *pass = &shared.pass;
  for (unsigned side = 0; pass->digit < sort->rows.element_bytes; pass->digit++) {
    wvi_run_workers(count_share, &shared, sort->pass_workers);
    const bool varies = sort->counts ? find_places(sort->counts, sort->pass_workers, sort->rows.length)
                                     : find_places(&own, 1, sort->rows.length);
    if (!varies) continue;
    pass->to = sides[side];
    if (sort->indices && pass->digit + 1 == sort->rows.element_bytes) pass->to.elements = NULL;
    wvi_run_workers(scatter_share, &shared, sort->pass_workers);
    pass->from = pass->to;
    side ^= 1;
  }
  return pass->from;
}

static void sort_elements(const sorter *sort, char *from, char *to, char *scratch) {
  const bool direct = sort->rows.element_bytes == 1 && from != to;
  const wvi_sort_row sides[2] = {{direct ? to : scratch, NULL}, {to, NULL}};
  const char *sorted = radix_sort(sort, from, sides).elements;
  if (sorted != to) memcpy(to, sorted, sort->rows.length * sort->rows.element_bytes);
}

/* `narrow` is either half of the row, or NULL for 0, 1, 2... No index is overwritten before it is read. */
static void widen_indices(char *row, const char *narrow, size_t length) {
  for (size_t step = 0; step < length; step++) {
    const size_t i = narrow == row ? length - 1 - step : step;
    uint32_t index;
    if (narrow) memcpy(&index, narrow + i * sizeof index, sizeof index);
    memcpy(row + i * sizeof(uint64_t), &(uint64_t){narrow ? index : i}, sizeof(uint64_t));
  }
}

/* The result has room for both sides' 32-bit indices, so scratch memory holds only elements. */
static void sort_indices(const sorter *sort, char *from, char *to, char *scratch) {
  const size_t length = sort->rows.length, bytes = length * sort->rows.element_bytes;
  wvi_sort_row sides[2] = {{NULL, to}};
  if (sort->rows.element_bytes > 1) {
    sides[0].elements = scratch;
    sides[1].elements = sort->input_is_copy ? from : scratch + bytes;
    sides[1].indices = sort->wide ? scratch + sort->scratch_bytes - length * sizeof(uint64_t)
                                  : to + length * sizeof(uint32_t);
  }
  const char *sorted = radix_sort(sort, from, sides).indices;
  if (!sorted || !sort->wide)
    widen_indices(to, sorted, length);
  else if (sorted != to)
    memcpy(to, sorted, length * sizeof(uint64_t));
}

static size_t scratch_bytes(const sorter *sort) {
  const size_t length = sort->rows.length, bytes = length * sort->rows.element_bytes;
  if (sort->ranked) return 0;
  if (sort->rows.element_bytes == 1) return sort->input == sort->output ? bytes : 0;
  if (!sort->indices) return bytes;
  return (sort->input_is_copy ? bytes : 2 * bytes) + (sort->wide ? length * sizeof(uint64_t) : 0);
}

static void sort_row(const sorter *sort, size_t row, size_t worker) {
  const size_t length = sort->rows.length;
  char *scratch = sort->scratch ? sort->scratch + worker * sort->scratch_bytes : NULL;
  char *from = sort->input + row * length * sort->rows.element_bytes;
  char *to = sort->output + row * length * (sort->indices ? sizeof(int64_t) : sort->rows.element_bytes);
  if (sort->ranked)
    sort->loops->rank(sort->order, from, (wvi_sort_row){to, sort->indices ? to : NULL}, length);
  else if (sort->buckets)
    wvi_bucket_sort(&(wvi_bucket_sorter){sort->buckets, sort->order, sort->pass_workers,
                                         sort->tables + worker * sort->table_bytes, sort->wanted},
                    from, to, scratch, length);
  else
    (sort->indices ? sort_indices : sort_elements)(sort, from, to, scratch);
}

static void sort_rows(void *context, size_t worker) {
  const sorter *sort = context;
  const size_t share = wvi_divide_up(sort->rows.count, sort->row_workers);
  const size_t end = wvi_min((worker + 1) * share, sort->rows.count), group = wvi_max(sort->network.rows, 1);
  for (size_t first = worker * share; first < end; first += group) {
    const size_t offset = first * sort->rows.length * sort->rows.element_bytes;
    if (sort->network.rows && first + group <= end &&
        wvi_network_sort(&sort->network, sort->input + offset, sort->output + offset, worker))
      continue;
    for (size_t row = first; row < wvi_min(first + group, end); row++) sort_row(sort, row, worker);
  }
}

static void divide_work(sorter *sort) {
  const size_t threads = wvi_thread_count(), rows = sort->rows.count, length = sort->rows.length;
  const size_t by_rows = wvi_max(wvi_min(wvi_min(threads, rows), rows * length / MIN_ROW_SHARE), 1);
  const size_t by_passes = wvi_max(wvi_min(threads, length / MIN_PASS_SHARE), 1);
  const bool shared = rows < wvi_divide_up(rows, by_rows) * by_passes;
  sort->row_workers = shared ? 1 : by_rows;
  sort->pass_workers = shared ? by_passes : 1;
}

static wv_status sort_dense(wvi_device *device, sorter *sort) {
  divide_work(sort);
  sort->scratch_bytes = scratch_bytes(sort);
  wvi_buffer *scratch;
  WVI_TRY(wvi_buffer_create(device, sort->row_workers * sort->scratch_bytes, &scratch));
  sort->scratch = scratch->memory;
  sort->table_bytes = wvi_bucket_table_bytes(sort->rows.length, sort->pass_workers);
  bool ready = sort->buckets ? (sort->tables = malloc(sort->row_workers * sort->table_bytes)) != NULL
                             : sort->pass_workers == 1 ||
                                   (sort->counts = malloc(sort->pass_workers * sizeof(digit_counts)));
  if (ready && !sort->indices && !sort->descending)
    ready = wvi_network_create(sort->dtype, sort->rows, sort->row_workers, &sort->network);
  if (ready) wvi_run_workers(sort_rows, sort, sort->row_workers);
  wvi_network_destroy(&sort->network);
  free(sort->counts);
  free(sort->tables);
  wvi_buffer_release(scratch);
  return ready ? WV_OK : WVI_NO_HOST_MEMORY();
}

wv_status wvi_cpu_sort(wvi_device *device, const wvi_routine_call *call) {
  const wvi_sort_params *params = (const wvi_sort_params *)call->params;
  const wvi_tensor *input = &call->inputs[0];
  const wvi_rows rows = wvi_rows_of(input);
  sorter sort = {.loops = wvi_sort_loops_for(input->dtype),
                 .order = wvi_sort_order_for(input->dtype, params->descending),
                 .rows = rows,
                 .dtype = input->dtype,
                 .indices = params->indices,
                 .descending = params->descending,
                 .wanted = params->wanted,
                 .wide = rows.length > UINT32_MAX || rows.element_bytes == 1, /* one pass writes the result */
                 .ranked = rows.length <= wvi_min(16 + 20 * rows.element_bytes, WVI_MAX_RANKED_ROW),
                 .input = input->data,
                 .output = call->outputs->data,
                 .input_is_copy = !rows.dense};
  if (!sort.indices && rows.length * rows.element_bytes > MAX_UNBUCKETED_BYTES)
    sort.buckets = wvi_bucket_loops_for(input->dtype);
  if (sort.buckets) sort.ranked = false;
  if (rows.dense) return sort_dense(device, &sort);

  wvi_buffer *copy = NULL;
  if (sort.indices) WVI_TRY(wvi_buffer_create(device, rows.count * rows.length * rows.element_bytes, &copy));
  sort.input = copy ? copy->memory : sort.output;
  wv_status status = wvi_copy_rows(device, sort.input, input);
  if (status == WV_OK) status = sort_dense(device, &sort);
  wvi_buffer_release(copy);
  return status;
}
