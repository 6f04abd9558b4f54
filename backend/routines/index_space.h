/* The points that a gather or a scatter visits, in as few dimensions as its operands allow. At each point
 * there is an index, an element of the table that the index moves along an axis, and some values. */
#ifndef WEAVE_ROUTINES_INDEX_SPACE_H
#define WEAVE_ROUTINES_INDEX_SPACE_H

#include <weave/operator.h>

#include "backend/routine.h"

enum { WVI_INDICES, WVI_TABLE, WVI_VALUES, WVI_MAX_INDEXED_OPERANDS = WVI_VALUES + WV_MAX_PARTS };

typedef struct {
  int64_t size;
  int64_t strides[WVI_MAX_INDEXED_OPERANDS]; /* in elements; the table's are for an index of 0 */
} wvi_index_dim;

typedef struct {
  int rank;                        /* at least 1 */
  wvi_index_dim dims[WV_MAX_DIMS]; /* in the order given; only a lone one has size 1 */
  int64_t points;
  int64_t axis_size, axis_stride; /* of the table */
  int operand_count;
  char *data[WVI_MAX_INDEXED_OPERANDS];
  wv_dtype dtypes[WVI_MAX_INDEXED_OPERANDS];
} wvi_index_space;

/* The tensors have one rank, broadcast against each other but for the table's axis, and are not empty. */
void wvi_index_space_of(const wvi_tensor *indices, const wvi_tensor *table, int axis,
                        const wvi_tensor *values, int value_count, wvi_index_space *out);

/* Whether the last dimension has one index, and is dense in every other operand. */
bool wvi_moves_rows(const wvi_index_space *space);

#endif
