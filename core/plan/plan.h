/* A plan: the tasks that compute some arrays, and the lifetime of each piece of memory between them. */
#ifndef WEAVE_PLAN_PLAN_H
#define WEAVE_PLAN_PLAN_H

#include <sys/queue.h>

#include "base/list.h"
#include "core/array.h"
#include "core/pending_check.h"
#include "core/plan/arena.h"

/* The most that a small task writes. A GPU writes it in a fraction of the time that a launch takes. */
#define WVI_SMALL_BYTES (256 << 10)

/* One value in memory. */
typedef struct {
  wvi_device *device;
  wvi_buffer *buffer; /* of an array that was stored already; else NULL until its task runs */
  size_t bytes;
  int32_t source;     /* the place in the list of nodes of such an array, or WVI_NONE */
  int32_t last_task;  /* the place in the order of the last that needs it */
  int32_t next_to_go; /* after that task, as a list */
  bool has_node;      /* in which it can be stored */
  bool kept;          /* it outlives the evaluation */
  bool donatable;     /* no one can see its value after its last task, which may therefore overwrite it */
  bool donated;       /* and does */
} wvi_slot;

/* The memory behind an operand. */
typedef struct {
  int32_t slot;       /* WVI_NONE for an index */
  int32_t overwrites; /* the slot whose memory a written one takes over, or WVI_NONE */
  size_t offset;      /* in bytes */
  bool written;
  bool is_array; /* rather than a scalar, which many unrelated kernels may read */
} wvi_binding;

/* Where a constant node's value goes, and as what. */
typedef struct {
  int32_t source;
  wv_dtype dtype;
  wvi_scalar *value;
  int32_t which; /* of the constants of a combiner, if the node has one */
} wvi_constant_use;

typedef enum {
  WVI_TASK_KERNEL,  /* `launch`, with a binding for each operand */
  WVI_TASK_ROUTINE, /* with a binding for each tensor, of which the last are the outputs */
  WVI_TASK_COPY     /* binding 0 to binding 1, which is on another device */
} wvi_task_kind;

/* What a task has to do with the one that runs before it. */
typedef enum {
  WVI_UNRELATED,
  WVI_SIBLING,   /* they are small, and read the same array or what sibling routines made */
  WVI_NEXT_PIECE /* they write parts of the same results, so neither is done until both are */
} wvi_relation;

typedef struct {
  wvi_task_kind kind;
  wvi_relation relation;
  bool is_piece, fills_gap;
  bool is_small; /* it can share a launch, and writes so little that running it early costs no memory to speak
                    of */
  wvi_device *device;
  wvi_binding *bindings;
  wvi_constant_use *constants;
  int binding_count, constant_count;
  /* A written binding that starts with the value of one more, the last; or WVI_NONE. Unless it overwrites
   * that one, this takes a copy. */
  int updated;
  /* An update that would disturb what it reads is *staged*: it writes dense scratch memory, which is then
   * copied to its region. These are the strides of whichever of the two its kernel does not write. */
  const int64_t *spare_strides;
  int32_t first_to_go; /* of the slots that no later task needs */
  union {
    wvi_launch launch;
    struct {
      const wvi_primitive *primitive;
      int32_t source; /* its node's place in the list */
      const wvi_params *params;
      wvi_tensor *tensors;
      int output_count;
      bool joins; /* as a launch does */
    };
  };
  /* Whether the routine before a kernel may run it as its store program. The rest is as in that struct. */
  struct {
    bool is_offered, keeps_output;
    uint8_t operand;
  } as_store;
  wvi_compiled *compiled; /* of a launch */
  bool has_run;
  wvi_check *checks; /* a kernel's gathers, or a routine that checks indices */
  int check_count;
  wvi_pending_check *pending; /* of a callback's inputs */
} wvi_task;

/* The bindings that are operands: all but the one that an update starts from. */
static inline int wvi_operand_count(const wvi_task *task) {
  return task->binding_count - (task->updated != WVI_NONE);
}

static inline bool wvi_has_effects(const wvi_task *task) {
  return task->kind == WVI_TASK_ROUTINE && task->primitive->abandon;
}

static inline bool wvi_is_staged(const wvi_task *task) {
  return task->kind == WVI_TASK_KERNEL && task->launch.writes_scratch;
}

static inline bool wvi_joins(const wvi_task *task) {
  return task->kind == WVI_TASK_KERNEL ? task->launch.joins : task->kind == WVI_TASK_ROUTINE && task->joins;
}

/* A node whose value a slot holds. It is stored if the slot is still full at the end. */
typedef struct {
  wv_array *node;
  int32_t source; /* its place in the list of nodes */
  int32_t slot;
  bool only_after_failure;
  bool ends_undo; /* in this evaluation: see undo.h */
  bool caches;    /* see wvi_caching */
  bool loose;     /* the plan counts on it being cut from its inputs */
  int64_t offset;
  const int64_t *strides; /* NULL if dense */
  wvi_pending_check *pending;
} wvi_result;

typedef struct wvi_blueprint wvi_blueprint;

/* Only the nodes, the buffers, the parameters, the pending checks and the constants' values belong to one
 * evaluation. The rest serves every graph of the same form and sizes. */
typedef struct wvi_plan {
  wvi_task *tasks, **order;
  wvi_slot *slots;
  wvi_result *results;
  int32_t task_count, slot_count, result_count, value_count;
  bool is_new; /* no evaluation has used it before */
  bool in_use, cached, has_pending;
  bool has_grown;        /* a task has been compiled in this evaluation */
  size_t compiled_bytes; /* of its tasks, when they were last counted */
  wvi_arena arena, refitted_parts;
  wvi_blueprint *blueprint; /* NULL unless it can be refitted to other sizes */

  struct {
    uint64_t *form, *numbers, form_hash, hash;
    int32_t form_count; /* which decides that of the numbers */
    size_t bytes;
    LIST_ENTRY(wvi_plan) in_bucket, in_form_bucket;
    TAILQ_ENTRY(wvi_plan) by_use;
  } key; /* the cache's own */
} wvi_plan;

/* Plans the evaluation of sound arrays, for the caller's use alone. It takes a reference to each
 * slot's buffer and to each result's node, and marks those as busy. The plan is NULL if another evaluation is
 * storing part of the graph: wait for that, and ask again. For both calls the caller holds the planning lock.
 */
WVI_CHECKED wv_status wvi_plan_get(wv_array *const *arrays, size_t count, wvi_plan **out_plan);

void wvi_plan_release(wvi_plan *plan);

#endif
