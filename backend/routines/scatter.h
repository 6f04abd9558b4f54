/* A scatter, the inverse of a gather: updates[i][j][k] is merged into table[i][indices[i][j][k]][k].
 *
 * Where the state has one part, the output is the table, and holds its old values; the inputs are the indices
 * and the updates. With several, the inputs are the indices, the updates of each part and then each old
 * table, and the outputs are the new tables.
 *
 * All have one rank, none is empty, and an axis of size 1 is broadcast, a table's too. Updates are cast to
 * the combiner's types, but a 16-bit float only to float32; for WVI_SCATTER_SET they have the table's dtype.
 * Those that share a target are folded in row-major order, though not from left to right. The job has a
 * fault; if an index is out of range, the tables get any values. */
#ifndef WEAVE_ROUTINES_SCATTER_H
#define WEAVE_ROUTINES_SCATTER_H

#include <weave/index.h>

#include "backend/kernel/combiner.h"
#include "backend/routines/index_space.h"

typedef enum {
  WVI_SCATTER_ADD,
  WVI_SCATTER_PROD,
  WVI_SCATTER_MAX,
  WVI_SCATTER_MIN,
  WVI_SCATTER_SET,
  WVI_SCATTER_CUSTOM /* any other fold, or a state of several parts */
} wvi_scatter_op;

typedef struct {
  wvi_params base;
  int axis, parts;
  wvi_scatter_op op;
  wv_scatter_mode mode;
  wvi_folding folding; /* unless the op is WVI_SCATTER_SET */
} wvi_scatter_params;

/* The room that a table takes in scratch memory, so that the next is aligned. */
static inline int64_t wvi_scatter_part_bytes(int64_t elements, wv_dtype dtype) {
  return (elements * wvi_dtypes[dtype].size + 63) & -64;
}

/* The op that an elementwise op stands for, or WVI_SCATTER_CUSTOM. */
wvi_scatter_op wvi_scatter_op_of(wvi_op op);

/* Dense tables, one for each part. */
typedef struct {
  char *data[WV_MAX_PARTS];
  wv_dtype dtypes[WV_MAX_PARTS];
} wvi_tables;

/* A job as both backends see it. */
typedef struct {
  struct wvi_device *device;
  const wvi_scatter_params *params;
  wvi_fault *fault;
  wvi_index_space space; /* its table is the first */
  wvi_tables tables;
  int64_t table_size; /* in elements */
  bool exclusive;     /* by the caller's word, or because each line along the axis has one index */
} wvi_scatter_job;

/* Queues the copies that give several tables their old values. */
WVI_CHECKED wv_status wvi_scatter_open(struct wvi_device *device, const wvi_routine_call *call,
                                       wvi_scatter_job *out);

/* The scratch memory that a job may take: 1 MB, and one and a half times its indices, its updates and these
 * bytes. That leaves room below twice the input for a sort's own, and for the allocator's rounding. */
int64_t wvi_scatter_budget(const wvi_scatter_job *job, int64_t table_bytes);

/* Runs the job on scratch copies of its tables, in which a 16-bit float is float32 unless it is only
 * replaced, and then copies them back. So a failure leaves the tables as they were. */
WVI_CHECKED wv_status wvi_scatter_on_copies(const wvi_scatter_job *job,
                                            wv_status (*run)(const wvi_scatter_job *job));

extern const wvi_primitive wvi_scatter_primitive;
wvi_routine_function wvi_cpu_scatter, wvi_gpu_scatter;

#endif
