/* Routines: the work that is not a fused kernel. A routine reads strided arrays that are in memory already,
 * and writes dense ones. Each has a header in routines/ that says what it computes, and a descriptor in
 * core/primitives/. */
#ifndef WEAVE_BACKEND_ROUTINE_H
#define WEAVE_BACKEND_ROUTINE_H

#include <stdatomic.h>

#include "backend/kernel/kernel.h"
#include "base/error.h"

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
 * but through its primitive's `load_axis` and `scan_step`. */
typedef struct wvi_params {
  _Atomic int references;
  const struct wvi_primitive *primitive; /* set by the node of a routine */
  const char *name;                      /* of the op that the user called, for messages */
  const char *failure; /* optional: what a bad index stands for, which makes it WV_ERR_VALUE */
  void (*finish)(struct wvi_params *self); /* optional: lets go of what it holds, before it is freed */
} wvi_params;

/* Zeroed memory for such a struct, with one reference; NULL if the host has none. */
void *wvi_params_create(size_t bytes, const char *name);

/* The same, filled with a copy of a struct that has no `finish`. */
void *wvi_params_copy(const wvi_params *params, size_t bytes);

static inline wvi_params *wvi_params_retain(wvi_params *params) {
  atomic_fetch_add_explicit(&params->references, 1, memory_order_relaxed);
  return params;
}

/* Accepts NULL. */
void wvi_params_release(wvi_params *params);

/* A map that runs right after a routine and loads its output. The routine may run it on each result that it
 * has in registers, in place of storing that. The map overwrites none of the routine's inputs. */
typedef struct {
  const wvi_launch *launch;
  int operand;       /* the only one that loads the output */
  bool keeps_output; /* later work reads that too */
  bool taken;        /* the routine sets this if it has queued the map */
} wvi_store_program;

/* One call of a routine. Each output is row-major, aligned to 64 bytes, and overlaps no other tensor. Some,
 * but not all, may be empty. */
typedef struct {
  const wvi_params *params;
  const wvi_tensor *inputs, *outputs;
  int input_count, output_count;
  wvi_fault *fault;         /* NULL unless its primitive checks indices */
  wvi_store_program *store; /* or NULL */
} wvi_routine_call;

struct wvi_device;

/* Queues a call, and keeps none of its pointers. Scratch memory comes from wvi_buffer_create, and may be
 * released once its last use is queued. One that updates its output must get all its memory and all its
 * kernels before it writes there, so that a failure leaves the old values. */
typedef wv_status wvi_routine_function(struct wvi_device *device, const wvi_routine_call *call);

/* The same for the first `*count` calls of a list, which it lowers to the number that it has queued as one.
 */
typedef wv_status wvi_joined_function(struct wvi_device *device, const wvi_routine_call *calls, int *count);

typedef enum { WVI_CPU_FORM, WVI_GPU_FORM, WVI_FORM_COUNT } wvi_form;

enum { WVI_OUTPUT = -1 };

/* A descriptor: all that the planner, the executor, the transforms and the profile know of a routine. All
 * members but one form are optional. */
typedef struct wvi_primitive {
  wvi_routine_function *forms[WVI_FORM_COUNT];
  /* For small calls that read the same array. They have one output, and neither update it nor check indices.
   */
  wvi_joined_function *joined_forms[WVI_FORM_COUNT];
  bool takes_store_program[WVI_FORM_COUNT]; /* the same holds for such a routine */
  const struct wvi_rules *rules;            /* for the transforms: see core/transforms/rules.h */
  bool checks_indices;                      /* its call has a place for a fault */

  /* If not 0, a call has only so many of the node's inputs. The others are constants that stand for arrays
   * which the routine does not read, but which the transforms must know of. */
  int read_inputs;

  /* For one that reads its first input at the indices in its second: the axis. A kernel may then do that
   * itself, as a step. */
  int (*load_axis)(const wvi_params *params);
  /* Likewise for a scan: the step that does it, if the input has this rank; or WVI_OP_COUNT if none does. */
  wvi_op (*scan_step)(const wvi_params *params, int rank);

  /* For one with effects, which runs on the host. Its result is always stored, and it runs only once every
   * index check behind it has passed. Otherwise this is called, with the reason in the thread's message. */
  void (*abandon)(const wvi_params *params, wv_status status);

  /* For the profile: no more bytes of `table` are touched than `moved` has. Each is the number of one of the
   * call's inputs, or WVI_OUTPUT. */
  struct {
    int table, moved;
  } sparse;
} wvi_primitive;

/* Queues a copy between tensors of one shape that do not overlap. They have one dtype, or else neither is a
 * 16-bit float unless the other is float32; the values are converted as by wv_astype. */
WVI_CHECKED wv_status wvi_copy_tensor(struct wvi_device *device, const wvi_tensor *to,
                                      const wvi_tensor *from);

#endif
