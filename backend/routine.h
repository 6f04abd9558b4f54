/* Routines: the work that is not a fused kernel. A routine reads strided arrays that are in memory already,
 * and writes one dense array. Each has a header in routines/ that says what it computes. */
#ifndef WEAVE_BACKEND_ROUTINE_H
#define WEAVE_BACKEND_ROUTINE_H

#include <stdatomic.h>

#include "backend/kernel/kernel.h"
#include "base/error.h"

typedef enum {
  WVI_GATHER,
  WVI_SCATTER,
  WVI_SCAN,
  WVI_SORT,
  WVI_MATMUL,
  WVI_CUSTOM_KERNEL,
  WVI_CALLBACK,
  WVI_ROUTINE_COUNT
} wvi_routine;

#define WVI_MAX_ROUTINE_INPUTS 32

/* An array in a device's memory. */
typedef struct {
  void *data; /* element (0, ..., 0), aligned to its size; NULL if there is none */
  wv_dtype dtype;
  int rank;
  const int64_t *shape;
  const int64_t *strides; /* in elements; any sign, or zero */
} wvi_tensor;

/* The start of a struct of parameters, which does not change once a node has it. No plan depends on it,
 * but for a gather's axis. */
typedef struct wvi_detail {
  _Atomic int references;
  const char *name;    /* of the op that the user called, for messages */
  const char *failure; /* optional: what a bad index stands for, which makes it WV_ERR_VALUE */
  void (*finish)(struct wvi_detail *self); /* optional: lets go of what it holds, before it is freed */
} wvi_detail;

/* Zeroed memory for such a struct, with one reference; NULL if the host has none. */
void *wvi_detail_create(size_t bytes, const char *name);

static inline wvi_detail *wvi_detail_retain(wvi_detail *detail) {
  atomic_fetch_add_explicit(&detail->references, 1, memory_order_relaxed);
  return detail;
}

/* Accepts NULL. */
void wvi_detail_release(wvi_detail *detail);

/* One call of a routine. The output is row-major, not empty, aligned to 64 bytes, and overlaps no input. */
typedef struct {
  const wvi_detail *detail;
  const wvi_tensor *inputs;
  int input_count;
  wvi_tensor output;
  wvi_fault *fault; /* NULL unless the node has WVI_CHECKS_INDICES */
} wvi_job;

struct wvi_device;

/* Queues a job, and keeps none of its pointers. Scratch memory comes from wvi_buffer_create, and may be
 * released once its last use is queued. One that updates its output must get all its memory and all its
 * kernels before it writes there, so that a failure leaves the old values. */
typedef wv_status wvi_routine_function(struct wvi_device *device, const wvi_job *job);

/* Queues a copy between tensors of one shape that do not overlap. They have one dtype, or else neither is a
 * 16-bit float unless the other is float32; the values are converted as by wv_astype. */
WVI_CHECKED wv_status wvi_copy_tensor(struct wvi_device *device, const wvi_tensor *to,
                                      const wvi_tensor *from);

#endif
