/* A scatter whose targets repeat, without atomics. Its space is split into columns, the dimensions along
 * which one index serves many targets, and items, the rest. The items are sorted by target, and then folded:
 * see device/scatter_fold.inc. */

#include "backend/buffer.h"
#include "backend/rocm/device_code.h"
#include "backend/rocm/routines/scatter_source.h"
#include "backend/rocm/routines/sort_pairs.h"
#include "backend/rocm/write/combiner.h"
#include "base/integers.h"

enum {
  CHUNK_BITS = 5,
  CHUNK = 1 << CHUNK_BITS,
  TOP_ITEMS = 2 * CHUNK, /* a level this short needs none above it */
  KEY_TURNS = 4,
  THREADS_OF_UNIT = 1024, /* that keep a compute unit busy */
  MAX_PASS_ITEMS = 1 << 30
};

typedef struct {
  wvi_index_form form;
  uint8_t key_bytes, carried;
} keys_key;

typedef struct {
  wvi_scatter_key scatter;
  uint8_t item_rank, key_bytes, carried;
} fold_key;

typedef struct {
  const wvi_scatter_job *job;
  wvi_index_space space; /* the items' dimensions, and then the columns' */
  wvi_index_space items; /* only the first, with the table's strides in keys */
  int64_t columns, key_stride, key_count;
  int key_bits;
  bool lanes_on_tasks;
  int64_t partial_bytes; /* of one item above level 0 */
  keys_key keys_key;
  fold_key fold_key;
  wvi_recipe recipes[2];
  const wvi_loaded_kernel *kernels[2];
} sorted_scatter;

enum { KEYS, FOLD };

static wvi_expression write_keys(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const keys_key *key = recipe->key;
  wvi_write_index_space(text, key->form, card);
  wvi_line(text, "#define KEY u%d\n#define CARRIED %d\n#define TURNS %d", 8 * key->key_bytes, key->carried,
           KEY_TURNS);
  return wvi_write_block_kernel(text, wvi_scatter_keys_code, wvi_format("scatter_keys"), key->form);
}

static wvi_expression write_fold(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const fold_key *key = recipe->key;
  const wvi_expression stem = wvi_write_scatter_operands(text, recipe, card, "sorted");
  wvi_line(text, "#define KEY u%d\n#define CARRIED %d\n#define ITEM_RANK %d\n#define CHUNK_BITS %d",
           8 * key->key_bytes, key->carried, key->item_rank, CHUNK_BITS);
  return wvi_write_block_kernel(text, wvi_scatter_fold_code, stem, key->scatter.form);
}

static bool is_column(const wvi_index_dim *dim) {
  return dim->strides[WVI_TABLE] && !dim->strides[WVI_INDICES];
}

static void split(sorted_scatter *s) {
  const wvi_index_space whole = s->space;
  s->lanes_on_tasks = !is_column(&whole.dims[whole.rank - 1]);
  s->space.rank = 0;
  s->columns = 1;
  for (int d = 0; d < whole.rank; d++)
    if (!is_column(&whole.dims[d])) s->space.dims[s->space.rank++] = whole.dims[d];
  s->items = s->space;
  for (int d = 0; d < whole.rank; d++) {
    if (!is_column(&whole.dims[d])) continue;
    s->space.dims[s->space.rank++] = whole.dims[d];
    s->columns *= whole.dims[d].size;
  }
  s->items.points /= s->columns;
}

/* A key is a target's location over the largest factor that all have, so that the sort has few bits. */
static void choose_keys(sorted_scatter *s) {
  wvi_index_space *items = &s->items;
  s->key_stride = items->axis_stride;
  for (int d = 0; d < items->rank; d++)
    s->key_stride = wvi_gcd(s->key_stride, items->dims[d].strides[WVI_TABLE]);
  if (!s->key_stride) s->key_stride = 1;
  items->axis_stride /= s->key_stride;
  int64_t highest = items->axis_stride * (items->axis_size - 1);
  for (int d = 0; d < items->rank; d++)
    highest += (items->dims[d].strides[WVI_TABLE] /= s->key_stride) * (items->dims[d].size - 1);
  s->key_count = highest + 1;
  s->key_bits = 64 - __builtin_clzll((uint64_t)highest | 1);
}

static wv_status describe(const wvi_scatter_job *job, sorted_scatter *s) {
  *s = (sorted_scatter){
      .job = job,
      .space = job->space,
      .recipes = {[KEYS] = {.write = write_keys, .key = &s->keys_key, .key_bytes = sizeof s->keys_key},
                  [FOLD] = {.write = write_fold, .key = &s->fold_key, .key_bytes = sizeof s->fold_key}}};
  wvi_scatter_key *key = &s->fold_key.scatter;
  WVI_TRY(wvi_scatter_describe(job, true, &s->space, key, &s->recipes[FOLD]));
  key->form.index_dtype = WV_INT64; /* the fold reads no index */
  split(s);
  choose_keys(s);
  /* A lone update that fits goes through the sort, which is quicker than fetching it out of order. */
  const int update_bytes = key->run * wvi_dtypes[key->update_dtypes[0]].size;
  const bool carried = s->columns == 1 && key->parts == 1 && update_bytes <= 4;
  s->keys_key =
      (keys_key){wvi_index_form_of(&s->items, WVI_VALUES + carried, &((wvi_gpu *)job->device)->card),
                 s->key_bits > 32 ? 8 : 4, (uint8_t)(carried ? update_bytes : 0)};
  s->fold_key.item_rank = (uint8_t)s->items.rank;
  s->fold_key.key_bytes = s->keys_key.key_bytes;
  s->fold_key.carried = carried;
  const wvi_combiner *combiner = s->recipes[FOLD].second_key;
  s->partial_bytes = combiner ? s->columns * key->run * 4 * wvi_state_words(combiner) : 0;
  return WV_OK;
}

static int64_t items_that_fit(const sorted_scatter *s, int64_t table_bytes) {
  const int64_t bytes = wvi_scatter_budget(s->job, table_bytes);
  const int64_t items =
      bytes / (2 * (s->keys_key.key_bytes + INT64_C(4)) + wvi_ceil_div(s->partial_bytes, CHUNK - 1));
  return items < TOP_ITEMS ? TOP_ITEMS : items > MAX_PASS_ITEMS ? MAX_PASS_ITEMS : items;
}

/* Some of the items, which are sorted and folded together. */
typedef struct {
  int64_t first;
  wvi_pairs pairs;
  int side;
  char *partials;
} pass;

static int64_t items_at(int64_t count, int level) { return ((count - 1) >> (level * CHUNK_BITS)) + 1; }

static int top_level(const sorted_scatter *s, int64_t count) {
  int level = 0;
  while (s->partial_bytes && items_at(count, level) > TOP_ITEMS) level++;
  return level;
}

static wv_status queue_keys(const sorted_scatter *s, const pass *p) {
  const void *const pointers[] = {p->pairs.keys[0], p->pairs.values[0], s->items.data[WVI_VALUES]};
  const int64_t range[] = {p->first, (int64_t)p->pairs.count};
  wvi_arguments arguments = {.wide = s->keys_key.form.wide};
  wvi_put_bytes(&arguments, (const void *)pointers, sizeof pointers);
  wvi_put_bytes(&arguments, range, sizeof range);
  return wvi_queue_over((wvi_gpu *)s->job->device, s->kernels[KEYS], &arguments, &s->items, s->keys_key.form,
                        s->job->fault, wvi_ceil_div(range[1], (int64_t)WVI_INDEX_THREADS * KEY_TURNS));
}

/* A thread idles unless a segment starts among its items, so it gets about as many as a target has, as long
 * as that leaves the card enough threads. No result depends on this. */
static int64_t items_of_task(const sorted_scatter *s, int64_t count) {
  const int64_t threads = (int64_t)((wvi_gpu *)s->job->device)->card.compute_units * THREADS_OF_UNIT;
  int64_t items = 1;
  while (items < CHUNK && s->key_count < count / items && 2 * items * threads <= count * s->columns)
    items *= 2;
  return items;
}

/* The sweep from a level below the top, or else the last launch. */
static wv_status queue_fold(const sorted_scatter *s, const pass *p, int step) {
  const int64_t count = (int64_t)p->pairs.count;
  const int top = top_level(s, count);
  const bool sweeps = step < top;
  const int level = sweeps ? step : 0;
  const int64_t task_items = sweeps ? CHUNK : items_of_task(s, count);
  const int64_t tasks = wvi_ceil_div(items_at(count, level), task_items);
  const void *const pointers[] = {p->pairs.keys[p->side], p->pairs.values[p->side], top ? p->partials : NULL};
  const int64_t numbers[] = {p->first, count, s->columns, s->key_stride, level,
                             sweeps,   top,   tasks,      task_items,    s->lanes_on_tasks};
  wvi_arguments arguments = {.wide = s->fold_key.scatter.form.wide};
  wvi_put_scatter_operands(&arguments, s->job);
  wvi_put_bytes(&arguments, (const void *)pointers, sizeof pointers);
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) wvi_put_index(&arguments, numbers[i]);
  wvi_put_extent(&arguments, s->lanes_on_tasks ? tasks : s->columns);
  return wvi_queue_over((wvi_gpu *)s->job->device, s->kernels[FOLD], &arguments, &s->space,
                        s->fold_key.scatter.form, NULL, wvi_ceil_div(tasks * s->columns, WVI_INDEX_THREADS));
}

static wv_status queue_pass(const sorted_scatter *s, pass *p) {
  WVI_TRY(queue_keys(s, p));
  WVI_TRY(wvi_gpu_sort_pairs((wvi_gpu *)s->job->device, &p->pairs, &p->side));
  for (int step = 0; step <= top_level(s, (int64_t)p->pairs.count); step++) WVI_TRY(queue_fold(s, p, step));
  return WV_OK;
}

static wv_status run_passes(sorted_scatter *s, int64_t most) {
  const int64_t items = s->items.points, each = wvi_ceil_div(items, wvi_ceil_div(items, most));
  const int64_t slots = wvi_ceil_div(each, 64) * 64, key_bytes = slots * s->keys_key.key_bytes,
                side_bytes = key_bytes + slots * 4;
  int64_t bytes = 2 * side_bytes;
  for (int level = 1; level <= top_level(s, each); level++) bytes += items_at(each, level) * s->partial_bytes;
  wvi_buffer *scratch = NULL;
  WVI_TRY(wvi_gpu_find((wvi_gpu *)s->job->device, s->recipes, 2, s->kernels));
  WVI_TRY(wvi_buffer_create(s->job->device, (size_t)bytes, &scratch));
  char *memory = scratch->memory;
  pass p = {.pairs = {.keys = {memory, memory + side_bytes},
                      .values = {memory + key_bytes, memory + side_bytes + key_bytes},
                      .key_bytes = s->keys_key.key_bytes,
                      .value_bytes = 4,
                      .key_bits = s->key_bits},
            .partials = memory + 2 * side_bytes};
  wv_status status = WV_OK;
  for (; p.first < items && status == WV_OK; p.first += each) {
    p.pairs.count = (size_t)(items - p.first < each ? items - p.first : each);
    status = queue_pass(s, &p);
  }
  wvi_buffer_release(scratch);
  return status;
}

static wv_status run_in_passes(const wvi_scatter_job *job) {
  sorted_scatter s;
  WVI_TRY(describe(job, &s));
  return run_passes(&s, items_that_fit(&s, 0));
}

/* Several passes work on copies of the tables, so that 16-bit floats are still rounded once, and a later sort
 * may fail. The copies take the tables' share of the scratch memory. */
wv_status wvi_scatter_by_sorting(const wvi_scatter_job *job) {
  sorted_scatter s;
  WVI_TRY(describe(job, &s));
  int64_t table_bytes = 0;
  for (int p = 0; p < job->params->parts; p++)
    table_bytes += wvi_scatter_part_bytes(job->table_size, job->tables.dtypes[p]);
  const int64_t most = items_that_fit(&s, table_bytes);
  return s.items.points <= most ? run_passes(&s, most) : wvi_scatter_on_copies(job, run_in_passes);
}
