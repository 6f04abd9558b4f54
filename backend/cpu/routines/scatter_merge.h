/* One thread's means to merge updates into a scatter's tables. */
#ifndef WEAVE_CPU_SCATTER_MERGE_H
#define WEAVE_CPU_SCATTER_MERGE_H

#include "backend/cpu/combine.h"
#include "backend/cpu/routines/index_walk.h"
#include "backend/cpu/routines/scatter_loops.h"

typedef struct {
  const wvi_index_space *space;
  int parts;
  wvi_tables tables;                     /* in the combiner's types */
  wvi_scatter_loops loops[WV_MAX_PARTS]; /* if every part is folded by a built-in op */
  wvi_combine *combine;                  /* otherwise */
} wvi_merger;

/* Whether a merger has loops. If not, it needs wvi_combine_bytes of memory. */
bool wvi_merges_by_loops(const wvi_scatter_params *params);

wvi_merger wvi_merger_start(const wvi_scatter_params *params, const wvi_tables *tables,
                            const wvi_index_space *space, char *memory);

/* Merges the element at each point of a batch. */
void wvi_merge_elements(const wvi_merger *m, const wvi_index_batch *batch);

/* Merges the row that starts at one point of a batch, and meanwhile fetches that of the `next`. */
void wvi_merge_row(const wvi_merger *m, const wvi_index_batch *batch, int64_t point, int64_t next,
                   int64_t length);

/* Casts elements that are `step` apart into a dense run. A 16-bit float goes only with float32. */
void wvi_cast_run(char *to, wv_dtype to_dtype, const char *from, wv_dtype from_dtype, int64_t step,
                  int64_t count);

#endif
