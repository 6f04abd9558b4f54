/* What the cases of take and of scatter share. */
#ifndef WEAVE_TESTS_INDEXED_H
#define WEAVE_TESTS_INDEXED_H

#include "tests/conformance/twin.h"

/* Places in an axis of this size. Where the dtype allows, some count from the end. */
twin *random_indices(wv_dtype dtype, wv_dims shape, int64_t size, layout how);

/* Vectors of them: one without repeats, and one in which a single place has most of them. */
twin *distinct_indices(wv_dtype dtype, int64_t count, int64_t size);
twin *skewed_indices(wv_dtype dtype, int64_t count, int64_t size);

enum { MODES = WV_SCATTER_ATOMIC + 1 };
extern const char *const mode_names[MODES];

void add_scatter_operator_cases(void);

/* The oracle: the shape of a take, and for each of its elements the row-major place in the table. */
typedef struct {
  wv_dims shape;
  int64_t *places;
} selection;

selection selected_slices(wv_dims table, const twin *indices, int axis);
selection selected_along(wv_dims table, const twin *indices, int axis);

/* The integer dtypes, in turn. */
static inline wv_dtype index_dtype(int turn) { return (wv_dtype)(WV_INT8 + turn % 8); }

#endif
