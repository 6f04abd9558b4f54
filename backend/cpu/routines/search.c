/* The CPU's search. A batch of values takes each step together, so that their cache misses overlap. */
#include "backend/routines/search.h"

#include <string.h>

#include "backend/buffer.h"
#include "backend/cpu/loops.h"
#include "base/threads.h"

#define INLINE static inline
#define NODE_BYTES 64
#define BATCH 64

/* The fewest values, or keys of a tree, that are worth a thread. */
#define MIN_SHARE 4096

#include "backend/cpu/routines/sort_keys.inc"

/* A row of elements. */
typedef struct {
  const char *data;
  ptrdiff_t stride; /* in bytes */
} line;

typedef struct searcher {
  const wvi_tensor *sorted, *values;
  int64_t *output;
  bool right;
  wvi_sort_order order;
  wvi_search_tree tree;
  char *keys;
  size_t workers;
  const struct search_loops *loops;
} searcher;

typedef struct search_loops {
  /* Writes the keys of a level from `begin` up to `end`. */
  void (*fill)(const searcher *s, line row, int level, void *keys, int64_t begin, int64_t end);
  /* Of up to BATCH values. */
  void (*find)(const searcher *s, line row, const void *keys, line values, size_t count, int64_t *out_places);
} search_loops;

#define LOOPS_TYPE search_loops
#define LOOPS "backend/cpu/routines/search.inc"
#include "backend/cpu/routines/each_key_type.inc"

static line line_at(const wvi_tensor *matrix, int64_t row, int64_t column) {
  const ptrdiff_t size = wvi_dtypes[matrix->dtype].size;
  return (line){(const char *)matrix->data + (row * matrix->strides[0] + column * matrix->strides[1]) * size,
                matrix->strides[1] * size};
}

static char *keys_at(const searcher *s, int64_t row, int64_t key) {
  return s->keys ? s->keys + (row * s->tree.keys + key) * (NODE_BYTES >> s->tree.shift) : NULL;
}

/* Where a worker's share of so many things starts. */
static int64_t share_start(const searcher *s, int64_t count, size_t worker) {
  return (int64_t)wvi_min(wvi_divide_up((size_t)count, s->workers) * worker, (size_t)count);
}

/* Workers share each level of a lone tree, and otherwise take whole trees. */
static void build_share(void *context, size_t worker) {
  const searcher *s = context;
  const int64_t rows = s->sorted->shape[0], last = rows == 1 ? 1 : share_start(s, rows, worker + 1);
  for (int64_t row = rows == 1 ? 0 : share_start(s, rows, worker); row < last; row++) {
    int64_t start = 0;
    for (int level = s->tree.levels; level > 0; level--) {
      const int64_t keys = wvi_search_level_keys(s->sorted->shape[1], level, s->tree.shift);
      s->loops->fill(s, line_at(s->sorted, row, 0), level, keys_at(s, row, start),
                     rows == 1 ? share_start(s, keys, worker) : 0,
                     rows == 1 ? share_start(s, keys, worker + 1) : keys);
      start += keys;
    }
  }
}

static void search_share(void *context, size_t worker) {
  const searcher *s = context;
  const int64_t columns = s->values->shape[1], all = s->values->shape[0] * columns;
  for (int64_t at = share_start(s, all, worker), end = share_start(s, all, worker + 1); at < end;) {
    const int64_t row = at / columns, column = at % columns, own_row = s->sorted->shape[0] == 1 ? 0 : row;
    const size_t count = wvi_min(wvi_min((size_t)(columns - column), (size_t)(end - at)), BATCH);
    s->loops->find(s, line_at(s->sorted, own_row, 0), keys_at(s, own_row, 0), line_at(s->values, row, column),
                   count, s->output + at);
    at += (int64_t)count;
  }
}

static void run(void (*work)(void *, size_t), searcher *s, int64_t amount) {
  s->workers = wvi_max(wvi_min(wvi_thread_count(), (size_t)amount / MIN_SHARE), 1);
  wvi_run_workers(work, s, s->workers);
}

wv_status wvi_cpu_search(wvi_device *device, const wvi_routine_call *call) {
  searcher s = {.sorted = &call->inputs[0],
                .values = &call->inputs[1],
                .output = call->outputs[0].data,
                .right = ((const wvi_search_params *)call->params)->right,
                .order = wvi_sort_order_for(call->inputs[0].dtype, false),
                .tree = wvi_search_tree_for(call, NODE_BYTES),
                .loops = loops_for(call->inputs[0].dtype)};
  wvi_buffer *keys = NULL;
  if (s.tree.levels) {
    WVI_TRY(wvi_buffer_create(device, s.tree.bytes, &keys));
    s.keys = keys->memory;
    run(build_share, &s, s.sorted->shape[0] * s.tree.keys);
  }
  run(search_share, &s, s.values->shape[0] * s.values->shape[1]);
  wvi_buffer_release(keys);
  return WV_OK;
}
