/* A plan: the tasks that compute some arrays, and the lifetime of each piece of memory between them. */
#ifndef WEAVE_PLAN_PLAN_H
#define WEAVE_PLAN_PLAN_H

#include "core/array.h"
#include "core/plan/arena.h"

/* An index that refers to nothing. */
#define WVI_NONE (-1)

/* One value in memory. */
typedef struct {
  wvi_device *device;
  wvi_buffer *buffer; /* of an array that was stored already; else NULL until its task runs */
  size_t bytes;
  int32_t last_task; /* the last that uses it */
  bool kept;         /* it outlives the evaluation */
  bool spent;        /* no one can see its value after its last task, which may therefore overwrite it */
} wvi_slot;

/* The memory behind an operand. */
typedef struct {
  int32_t slot;       /* WVI_NONE for an index */
  int32_t overwrites; /* the slot whose memory a written one takes over, or WVI_NONE */
  size_t offset;      /* in bytes */
  bool written;
} wvi_binding;

/* A launch, with a binding for each operand. Without a kernel, it copies binding 0 to binding 1. */
typedef struct {
  wvi_device *device;
  wvi_launch launch;
  wvi_binding *bindings;
  int binding_count;
} wvi_task;

/* A node whose value a slot holds. It is stored if the slot is still full at the end. */
typedef struct {
  wv_array *node;
  int32_t slot;
  bool only_after_failure;
  bool loose; /* the plan counts on it being cut from its inputs */
  int64_t offset;
  const int64_t *strides; /* NULL if dense */
} wvi_result;

typedef struct {
  bool blocked; /* another evaluation is storing part of the graph: wait for it, and plan again */
  wvi_task *tasks;
  wvi_slot *slots;
  wvi_result *results;
  int32_t task_count, slot_count, result_count;
  wvi_arena arena;
} wvi_plan;

/* Plans the evaluation of sound arrays. It changes no array and takes no references. The caller holds the
 * planning lock, and frees the plan even if this fails. */
WVI_CHECKED wv_status wvi_plan_make(wv_array *const *arrays, size_t count, wvi_plan *plan);

void wvi_plan_free(wvi_plan *plan);

#endif
