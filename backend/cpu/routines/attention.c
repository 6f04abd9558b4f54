/* Attention on the CPU: cuts a call into tasks. The cuts depend on sizes alone, so the number of threads
 * changes no bits. */
#include <string.h>

#include "backend/buffer.h"
#include "backend/cpu/loops.h"
#include "base/threads.h"

#define WANTED_TASKS 16
#define THREAD_WORK 2e5 /* multiplications that repay a thread */
#define READ_WORK 8     /* an element of a key or a value costs at least this many */

/* Each part of a slab has its own gradients of keys and values. Beyond so many bytes of them, there are few.
 */
#define SMALL_GRADIENTS (2 << 20)
#define FEW_PARTS 4

typedef struct {
  const wvi_attention *of;
  const wvi_attention_loops *loops;
  size_t size;   /* of an element of the compute dtype */
  size_t blocks; /* of rows, in a slab */
  /* Forward, a unit is a block, and its parts are runs of keys. Backward, it is a slab, whose parts take its
   * blocks in turn. */
  size_t units, parts;
  char *room, *partials;
  size_t room_bytes, partial_size;
  _Atomic size_t next;
} job;

static wvi_attention_block block_of(const job *j, size_t slab, size_t block, size_t worker) {
  const wvi_attention *a = j->of;
  wvi_attention_block b = {.of = a,
                           .slab = (int64_t)slab,
                           .first_row = (int64_t)(block * WVI_BLOCK_ROWS),
                           .rows = wvi_min(WVI_BLOCK_ROWS, (size_t)a->rows - block * WVI_BLOCK_ROWS),
                           .room = j->room + worker * j->room_bytes};
  b.end_key = wvi_keys_in_reach(a, b.first_row + (int64_t)b.rows - 1);
  return b;
}

static char *partial_at(const job *j, size_t number) {
  return j->partials + number * j->partial_size * j->size;
}

/* A slab's last blocks, which see the most keys, go first. */
static wvi_attention_block forward_block(const job *j, size_t unit, size_t worker) {
  return block_of(j, unit / j->blocks, j->blocks - 1 - unit % j->blocks, worker);
}

static void run_forward(const job *j, size_t task, size_t worker) {
  wvi_attention_block b = forward_block(j, task / j->parts, worker);
  const size_t keys = (size_t)b.end_key, share = wvi_align_up(wvi_divide_up(keys, j->parts), 16);
  b.first_key = (int64_t)wvi_min(task % j->parts * share, keys);
  b.end_key = (int64_t)wvi_min((size_t)b.first_key + share, keys);
  b.partial = j->parts > 1 ? partial_at(j, task) : NULL;
  j->loops->forward(&b);
}

static void run_backward(const job *j, size_t task, size_t worker) {
  wvi_attention_block b = {0};
  char *partial = partial_at(j, j->parts > 1 ? task : worker);
  memset(partial, 0, j->partial_size * j->size);
  for (size_t block = task % j->parts; block < j->blocks; block += j->parts) {
    b = block_of(j, task / j->parts, block, worker);
    b.partial = partial;
    j->loops->backward(&b);
  }
  if (j->parts == 1) j->loops->merge_backward(&b, 1, 0);
}

static void work(void *context, size_t worker) {
  job *j = context;
  for (size_t task; (task = j->next++) < j->units * j->parts;)
    (j->of->backward ? run_backward : run_forward)(j, task, worker);
}

static void merge(void *context, size_t worker) {
  job *j = context;
  for (size_t unit; (unit = j->next++) < j->units;) {
    wvi_attention_block b = j->of->backward ? block_of(j, unit, 0, worker) : forward_block(j, unit, worker);
    b.partial = partial_at(j, unit * j->parts);
    (j->of->backward ? j->loops->merge_backward : j->loops->merge_forward)(&b, j->parts, j->partial_size);
  }
}

/* How many threads the call can keep busy. */
static size_t threads_for(const wvi_attention *a) {
  const double work = (double)a->slabs * (double)(a->rows < READ_WORK ? READ_WORK : a->rows) * (double)a->n *
                      (double)(a->width + a->value_width);
  return work < 2 * THREAD_WORK ? 1 : work > 4096 * THREAD_WORK ? 4096 : (size_t)(work / THREAD_WORK);
}

static size_t most_parts(const job *j) {
  if (!j->of->backward) return wvi_max((size_t)j->of->n / WVI_BLOCK_KEYS, 1);
  return wvi_min(j->blocks, wvi_max(SMALL_GRADIENTS / (j->partial_size * j->size), FEW_PARTS));
}

static wv_status run(wvi_device *device, const wvi_attention *a) {
  const wv_dtype working = wvi_dtypes[a->dtype].compute;
  job j = {.of = a,
           .loops = &wvi_cpu_loops_in_use()->attention[working == WV_FLOAT64],
           .size = wvi_dtypes[working].size,
           .blocks = wvi_divide_up((size_t)a->rows, WVI_BLOCK_ROWS)};
  const size_t busy = threads_for(a);

  j.units = (size_t)a->slabs * (a->backward ? 1 : j.blocks);

  j.room_bytes = wvi_align_up(wvi_attention_room(a) * j.size, 64);
  j.partial_size = a->backward ? (size_t)(a->n * (a->width + a->value_width))
                               : wvi_min((size_t)a->rows, WVI_BLOCK_ROWS) * (size_t)(a->value_width + 2);
  j.parts = wvi_min(wvi_divide_up(wvi_min(busy, WANTED_TASKS), j.units), most_parts(&j));
  const size_t workers = wvi_min(wvi_min(busy, j.units * j.parts), wvi_thread_count());
  const size_t partials = j.parts > 1 ? j.units * j.parts : a->backward ? workers : 0;
  wvi_buffer *scratch = NULL;
  WVI_TRY(wvi_buffer_create(device, workers * j.room_bytes + partials * j.partial_size * j.size, &scratch));
  j.room = scratch->memory;
  j.partials = j.room + workers * j.room_bytes;
  wvi_run_workers(work, &j, workers);
  j.next = 0;
  if (j.parts > 1) wvi_run_workers(merge, &j, a->backward ? wvi_min(workers, j.units) : 1);
  wvi_buffer_release(scratch);
  return WV_OK;
}

wv_status wvi_cpu_attention(wvi_device *device, const wvi_routine_call *call) {
  return wvi_run_attention(device, call, 1, run);
}
