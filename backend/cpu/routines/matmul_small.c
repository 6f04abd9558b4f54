/* Large batches of small products, which go to a loop over the batch. So do the rows of a tall matrix, such
 * as points, times a small one that is too narrow for a tile. */
#include <string.h>

#include "backend/cpu/loops.h"
#include "backend/cpu/routines/matmul.h"
#include "base/threads.h"

#define LEAST_BATCH 64
#define LONGEST_SIDE 8
#define PADDED_BYTES 64         /* the widest vector */
#define MOST_SCALAR_TERMS 128   /* of one product, where the rows of b are not dense */
#define TERMS_OF_A_THREAD 65536 /* the least work that is worth waking one for */

typedef struct {
  const wvi_product *p;
  size_t workers;
  bool b_is_padded;
} job;

static void work(void *context, size_t worker) {
  const job *j = context;
  const wvi_product *p = j->p;
  const int last = p->batch_rank - 1;
  const size_t batches = (size_t)p->batches, run = (size_t)p->batch_shape[last];
  const size_t share = wvi_divide_up(batches, j->workers), end = wvi_min((worker + 1) * share, batches);
  wvi_small_batch batch = {.a = {NULL, p->a.row, p->a.column},
                           .b = {NULL, p->b.row, p->b.column},
                           .a_step = p->a.batch[last],
                           .b_step = p->b.batch[last],
                           .b_is_padded = j->b_is_padded,
                           .m = (size_t)p->m,
                           .n = (size_t)p->n,
                           .k = (size_t)p->k};
  for (size_t first = worker * share; first < end; first += batch.count) {
    batch.a.data = wvi_matrix_at(p, &p->a, (int64_t)first);
    batch.b.data = wvi_matrix_at(p, &p->b, (int64_t)first);
    batch.c = p->out + first * batch.m * batch.n * wvi_dtypes[p->dtype].size;
    batch.count = wvi_min(end - first, run - first % run);
    wvi_cpu_loops_in_use()->small_products[p->dtype](&batch);
  }
}

static void run(const wvi_product *p, bool b_is_padded) {
  job j = {p, wvi_min(wvi_thread_count(), 1 + (size_t)(wvi_product_work(p) / TERMS_OF_A_THREAD)),
           b_is_padded};
  wvi_run_workers(work, &j, j.workers);
}

static void run_row_by_row(const wvi_product *tall) {
  const int64_t size = wvi_dtypes[tall->dtype].size;
  _Alignas(PADDED_BYTES) char b[LONGEST_SIDE][PADDED_BYTES] = {{0}};
  for (int64_t t = 0; t < tall->k; t++)
    for (int64_t j = 0; j < tall->n; j++)
      memcpy(b[t] + j * size, tall->b.data + (t * tall->b.row + j * tall->b.column) * size, (size_t)size);
  wvi_product p = *tall;
  p.batch_shape[0] = p.batches = tall->m;
  p.batch_rank = 1, p.m = 1;
  p.a.batch[0] = tall->a.row;
  p.b = (wvi_matrices){.data = b[0], .dtype = p.dtype, .row = PADDED_BYTES / size, .column = 1};
  run(&p, true);
}

bool wvi_run_small_products(const wvi_product *p) {
  const wvi_cpu_loops *loops = wvi_cpu_loops_in_use();
  if (p->n > LONGEST_SIDE || p->k > LONGEST_SIDE || p->a.dtype != p->dtype || p->b.dtype != p->dtype ||
      !loops->small_products[p->dtype])
    return false;
  if (p->batches == 1 && p->m >= LEAST_BATCH &&
      (size_t)p->n * wvi_dtypes[p->dtype].size < loops->vector_bytes) {
    run_row_by_row(p);
    return true;
  }
  if (p->batches < LEAST_BATCH || p->m > LONGEST_SIDE ||
      (p->b.column != 1 && p->m * p->n * p->k > MOST_SCALAR_TERMS))
    return false;
  run(p, false);
  return true;
}
