/* A sort: a stable sort along the last axis of its one input, in the order of sort_key.inc. The output has
 * the input's shape. */
#ifndef WEAVE_ROUTINES_SORT_H
#define WEAVE_ROUTINES_SORT_H

#include "backend/kernel/dtype.h"
#include "backend/routine.h"

/* Places in a row. */
typedef struct {
  size_t first, count;
} wvi_places;

typedef struct {
  wvi_params base;
  bool indices;      /* the output is where in its row each element was, as int64, and not the element */
  bool descending;   /* equal elements still keep their order */
  bool often_narrow; /* a hint: they are integers, most of whose bytes may well be the same in all */
  /* A hint, unless its count is 0: only these places and the last are read, so the rest may hold anything. */
  wvi_places wanted;
} wvi_sort_params;

/* What turns an element into its key. */
typedef struct {
  uint64_t infinity; /* the bits of +infinity in a float or in a complex number's part; 0 for the rest */
  uint64_t flip;     /* the bits to invert in an integer, or in each word of another key */
} wvi_sort_order;

wvi_sort_order wvi_sort_order_for(wv_dtype dtype, bool descending);

/* A tensor as rows along its last axis. */
typedef struct {
  size_t count, length, element_bytes;
  bool dense; /* row-major without gaps */
} wvi_rows;

wvi_rows wvi_rows_of(const wvi_tensor *tensor);

/* Queues a copy of a tensor's very bits to row-major memory. */
WVI_CHECKED wv_status wvi_copy_rows(struct wvi_device *device, void *to, const wvi_tensor *from);

extern const wvi_primitive wvi_sort_primitive;
wvi_routine_function wvi_cpu_sort, wvi_gpu_sort;

#endif
