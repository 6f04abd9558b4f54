/* What the kernels that merge a scatter's updates share: the operands, as source and as arguments. */
#ifndef WEAVE_ROCM_SCATTER_SOURCE_H
#define WEAVE_ROCM_SCATTER_SOURCE_H

#include "backend/rocm/routines/index_launch.h"
#include "backend/routines/scatter.h"

/* The start of such a kernel's key. The second key is the combiner, if there is one. */
typedef struct {
  wvi_index_form form;
  uint8_t op, parts; /* wvi_scatter_op */
  uint8_t run;       /* the elements of a point */
  uint8_t table_dtypes[WV_MAX_PARTS], update_dtypes[WV_MAX_PARTS];
} wvi_scatter_key;

/* Fills in the key and the recipe's second key. With `in_runs`, it widens the points of the space. It fails
 * if the arguments would not fit. */
WVI_CHECKED wv_status wvi_scatter_describe(const wvi_scatter_job *job, bool in_runs, wvi_index_space *space,
                                           wvi_scatter_key *out_key, wvi_recipe *recipe);

/* index_space.inc, the combiner as `fold`, RUN, PARTS, the struct `operands` and scatter_states.inc. It
 * returns the start of the kernel's name. */
wvi_expression wvi_write_scatter_operands(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card,
                                          const char *how);

void wvi_put_scatter_operands(wvi_arguments *arguments, const wvi_scatter_job *job);

/* Shared mode. */
WVI_CHECKED wv_status wvi_scatter_by_sorting(const wvi_scatter_job *job);

#endif
