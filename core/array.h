/* The nodes of the graph. */
#ifndef WEAVE_CORE_ARRAY_H
#define WEAVE_CORE_ARRAY_H

#include <weave/weave.h>

#include "backend/buffer.h"

/* Every node is computed on its own device. Inputs may live elsewhere. */
typedef enum {
  WVI_NODE_ERROR,    /* `error` */
  WVI_NODE_DATA,     /* stored from the start */
  WVI_NODE_CONSTANT, /* `constant` everywhere; a gradient goes on to its input, if it has one */
  WVI_NODE_RANGE,    /* int64: each element is its own row-major position */
  /* `op` of the inputs, which are broadcast to the shape and cast to `operand_dtype` (the first input of
   * WHERE to bool, the second of NAN_TO_NUM to the real type). For CAST, operand_dtype is the node's dtype.
   */
  WVI_NODE_MAP,
  /* The fold `op` over `axes` of the input, with or without those axes in the shape. The input is cast to
   * `operand_dtype`, which must be one that the fold takes, or a 16-bit float. The axes hold at least one
   * element, unless op is SUM, PROD or SUM_EXP, or dtype is bool. For COMBINE, see combining.h. */
  WVI_NODE_FOLD,
  /* The element at a point is the input's at row-major position `first + wvi_view_strides(a) . point`. */
  WVI_NODE_VIEW,
  WVI_NODE_CONTIGUOUS,  /* the input, and dense when stored */
  WVI_NODE_REINTERPRET, /* the input's bytes; the shapes differ in the last axis at most; never to bool */
  WVI_NODE_MOVE,        /* the first input, as a lasting copy on this device; others serve its gradient */
  /* The second input, but with the first one's element at a point put at row-major position `first +
   * wvi_view_strides(a) . point`. No two points share a position. All have one dtype, and the first is not
   * empty. Without a second input, the other elements are undefined. */
  WVI_NODE_UPDATE,
  WVI_NODE_ROUTINE, /* wvi_descriptor_of it, on its inputs, with `flags` and `params` */
  WVI_NODE_OUTPUT, /* number `output_number` of a routine that has several, and its `params`: see readers.h */
  WVI_NODE_COMPOSITE,  /* its last input, a body, with the others for its placeholders: see ops/composite.h */
  WVI_NODE_PLACEHOLDER /* in a body, for argument number `output_number` */
} wvi_node_kind;

enum {
  /* The output starts as a copy of the first input, whose memory it takes if it can. The call lacks that
     input. */
  WVI_UPDATES_FIRST = 1,
  WVI_CHECKS_INDICES = 2, /* as its primitive says */
  WVI_DIVERTS_GRADIENT =
      4,                 /* a move whose gradient goes to its other inputs, by a user's rule if it has one */
  WVI_FORGETS_FIRST = 8, /* with WVI_UPDATES_FIRST: no gradient needs the values of that input */
  /* 16 and 32 are taken by combining.h */
  WVI_STOPS_GRADIENT = 64, /* on any kind of node */
  WVI_FILLS_GAP = 128      /* an update of a box whose elements were undefined */
};

/* What a move means beyond its value. It is kept in `op`. */
typedef enum {
  WVI_PLAIN_MOVE = WVI_OP_CAST,
  WVI_CHECKPOINT, /* a gradient computes again what lies between its other inputs and the first */
  /* Its input is stored, and what reads it is never merged with what reads that input. An evaluation that has
   * one runs its nodes in the order in which they were made. */
  WVI_BARRIER,
  WVI_SIZED_BY,       /* its shape follows from the values of its second input; `params` names the op */
  WVI_BATCHED_BY_RULE /* wv_vmap makes it from its other inputs, by a user's rule */
} wvi_move_role;

/* What an array has to do with gradients. */
typedef enum {
  WVI_UNTRAINED,
  WVI_TRAINED, /* made from a gradient and other arrays, as a new weight is, or from that in the same step */
  WVI_GRADIENT /* made from gradients and constants alone, as an optimiser's moments are */
} wvi_training;

/* An intermediate that has had to be computed again may be *cached*: stored for later evaluations, but never
 * cut from its inputs, so that it can be dropped again. A node only goes down this list. */
typedef enum {
  WVI_NEVER_CACHED,
  WVI_CACHED,
  WVI_DROPPED,
  WVI_CACHED_AGAIN, /* and so not dropped a second time */
  WVI_CLAIMED       /* it has been asked for, and is stored like any other */
} wvi_caching;

#define WVI_MAX_INPUTS 3 /* of an elementwise op; other nodes have up to WVI_MAX_ROUTINE_INPUTS */

/* The parts of a node's `assigned`. A successor has taken another array's place in a slot. */
#define WVI_ONCE_ASSIGNED (1U << 31)
#define WVI_IS_SUCCESSOR (1U << 30)
#define WVI_SLOT_COUNT (WVI_IS_SUCCESSOR - 1)

struct wv_array {
  /* The low half counts all references. The high half counts those from nodes that are not stored. */
  _Atomic uint64_t references;
  _Atomic uint32_t scopes;   /* the open scopes that own it */
  _Atomic uint32_t assigned; /* the slots that hold it, and whether any has */

  uint8_t kind;          /* wvi_node_kind */
  uint8_t op;            /* wvi_op */
  uint8_t dtype;         /* wv_dtype */
  uint8_t operand_dtype; /* wv_dtype */
  uint8_t rank;
  bool low_precision; /* a float32 EXP or SUM_EXP on the way to a 16-bit result, which needs no more accuracy
                 than that */
  int8_t halves;      /* twice the exponent of a power that is multiplied out, and does not read it; else 0 */
  bool pooled;        /* see node_pool.h */
  bool weak;          /* a scalar that takes the dtype of the other operand, within its kind */
  bool unrounded;     /* its elements stand for wider numbers; see ops/unrounded.h */

  uint8_t training; /* wvi_training */

  uint8_t flags;
  uint8_t output_count, output_number; /* see readers.h; else 0 */
  bool in_body;                        /* of a composite; it is never stored */
  bool has_params;                     /* it has a reference to `params` */

  /* The rest changes only under the planning lock. An array's storage is fixed once wvi_is_stored_for_good.
   */
  _Atomic uint8_t caching;    /* wvi_caching */
  uint8_t times_computed;     /* up to 255 */
  atomic_bool is_watched;     /* see history.h */
  atomic_bool is_noted;       /* see summaries.h */
  atomic_bool is_findable;    /* see wvi_retain_if_alive; once set, it stays so */
  atomic_bool feeds_gradient; /* a node of one reads it */
  bool was_passed_over;       /* lazy work reads it, but it was not kept: see plan/reuse.c */
  bool is_left_behind;        /* see wvi_leave_behind */
  atomic_bool precedes_cut;   /* an array that was made from it, in any way, has been cut from its past */
  bool is_restored;           /* its input only gives its values: see undo.h */
  bool is_overwritten;        /* an evaluation has reused its memory, since no gradient needs its values */
  atomic_bool has_emptied;    /* see ops/ragged.h */
  bool watches;
  bool is_known; /* to its input: see readers.h */
  struct {
    uint16_t steps, results;
    uint8_t rises;
    bool has_effects;
  } lazy;        /* state.c's own */
  bool busy;     /* an evaluation that may store it is under way */
  bool adopted;  /* see history.h */
  uint8_t offer; /* history.c has it on its list for cutting */
  uint8_t input_count;
  uint8_t member;         /* of its lineage */
  int32_t place;          /* its place in the list of whatever is walking the graph */
  _Atomic uint64_t birth; /* the number of the scope that made it, or of an older one that has adopted it */
  struct wvi_lineage *lineage;  /* NULL unless it has been cut, or has had a handle in the past of a cut */
  wv_array **inputs;            /* they follow `dims` */
  _Atomic(wvi_buffer *) buffer; /* NULL until stored */
  int64_t offset;               /* of the first element in the buffer, in elements */

  _Atomic(struct wvi_pending_check *) pending; /* the index checks behind the stored value, if any */

  _Atomic(wv_array *) first_reader; /* see readers.h */
  uint64_t serial;    /* above those of its inputs, and of the nodes that its thread made before it */
  wvi_device *device; /* NULL for an error */
  int64_t size;
  union {
    wvi_scalar constant; /* of wvi_constant_dtype */
    struct {
      union {
        uint32_t axes; /* a bit for each axis of the input */
        int64_t first;
        wv_array *next_dead; /* while being freed */
      };
      wvi_params *params;
    };
    struct {
      wv_status status;
      const char *message;
    } error;
  };
  int64_t dims[]; /* the shape, the strides of the storage, and for a view or an update its own strides */
};

static inline const int64_t *wvi_shape(const wv_array *a) { return a->dims; }
static inline int64_t *wvi_stored_strides(wv_array *a) { return a->dims + a->rank; }
static inline int64_t *wvi_view_strides(wv_array *a) { return a->dims + (ptrdiff_t)2 * a->rank; }
static inline bool wvi_is_error(const wv_array *a) { return a->kind == WVI_NODE_ERROR; }

/* Any thread may ask this at any time. */
static inline bool wvi_is_stored_for_good(const wv_array *a) {
  if (!a->buffer) return false;
  const uint8_t caching = a->caching;
  return caching == WVI_NEVER_CACHED || caching == WVI_CLAIMED;
}

static inline bool wvi_is_cached(const wv_array *a) {
  const uint8_t caching = a->caching;
  return caching == WVI_CACHED || caching == WVI_CACHED_AGAIN;
}

static inline bool wvi_is_in_slot(const wv_array *a) { return a->assigned & WVI_SLOT_COUNT; }

/* Whether a kernel may use the folds of an array at the elements of their rows, which have this length. */
bool wvi_fuses_rows(const wvi_device *device, const wv_array *a, uint32_t axes, int64_t length);

/* An array of so many takes little more memory than the nodes of a step do. */
#define WVI_FEW_ELEMENTS 256

/* The input whose memory a node may take over to update it, or -1. */
static inline int wvi_updated_input(const wv_array *a) {
  if (a->kind == WVI_NODE_UPDATE) return a->flags & WVI_FILLS_GAP ? -1 : 1;
  return a->kind == WVI_NODE_ROUTINE && a->flags & WVI_UPDATES_FIRST ? 0 : -1;
}

/* Whether it is a weak scalar, or the result of an op on those. */
static inline bool wvi_is_exact_scalar(const wv_array *a) {
  return a->unrounded && a->kind == WVI_NODE_CONSTANT;
}

/* The dtype in which a constant node keeps its value. */
static inline wv_dtype wvi_constant_dtype(const wv_array *a) {
  return a->unrounded ? wvi_widest_dtype(a->dtype) : (wv_dtype)a->dtype;
}

/* Its first inputs, which it is computed from. The rest only describe it. */
static inline int wvi_argument_count(const wv_array *a) {
  return a->input_count && !a->is_restored
             ? a->input_count - a->output_count - (a->kind == WVI_NODE_COMPOSITE)
             : 0;
}

static inline bool wvi_has_role(const wv_array *a, wvi_move_role role) {
  return a->kind == WVI_NODE_MOVE && a->op == role;
}

/* The first input that a gradient goes to. */
static inline int wvi_first_differentiated(const wv_array *a) {
  return (a->flags & WVI_DIVERTS_GRADIENT) != 0;
}

/* What one reference from a node that is not stored adds to `references`. */
#define WVI_LAZY_REFERENCE ((UINT64_C(1) << 32) + 1)

static inline uint32_t wvi_all_references(uint64_t references) { return (uint32_t)references; }
static inline uint32_t wvi_lazy_references(uint64_t references) { return (uint32_t)(references >> 32); }

/* Its handles, among which the readers that are stored count too. */
static inline uint32_t wvi_handles(const wv_array *a) {
  const uint64_t references = a->references;
  return wvi_all_references(references) - wvi_lazy_references(references);
}

/* For a node on a list that does not keep it alive, and so with `is_findable`. One that has lost its last
 * reference is about to leave. */
static inline bool wvi_retain_if_alive(wv_array *a) {
  uint64_t references = a->references;
  while (references && !atomic_compare_exchange_weak(&a->references, &references, references + 1)) continue;
  return references != 0;
}

/* The same for one that must still have a handle. Without one, an evaluation may overwrite its inputs. */
static inline bool wvi_retain_if_handled(wv_array *a) {
  uint64_t references = a->references;
  while (wvi_all_references(references) > wvi_lazy_references(references))
    if (atomic_compare_exchange_weak(&a->references, &references, references + 1)) return true;
  return false;
}

/* Errors that cannot be allocated, or have no scope to own them. Counting references leaves them alone. */
extern wv_array wvi_no_memory_array, wvi_no_scope_array;

/* An error array with one reference. */
wv_array *wvi_error_array(wv_status status, const char *message);

/* NULL unless it is a routine. */
static inline const wvi_primitive *wvi_descriptor_of(const wv_array *a) {
  return a->kind == WVI_NODE_ROUTINE ? a->params->primitive : NULL;
}

/* Takes a stored node's inputs away, for history.c. The caller holds the planning lock. */
void wvi_array_cut(wv_array *a);

/* Gives a node its storage, and a reference to the buffer. NULL strides mean dense and row-major. The
 * caller holds the planning lock, unless no other thread can know the node yet. */
void wvi_array_store(wv_array *a, wvi_buffer *buffer, int64_t offset, const int64_t *strides);

/* Whether a stored array is row-major, without gaps. */
bool wvi_is_dense(wv_array *a);

/* Notes that a loop has moved on from a node. It was computed up to three times on the way, which is
 * forgotten: whatever computes it now is a replay. The caller holds the planning lock. */
static inline void wvi_leave_behind(wv_array *a) {
  if (!a->is_left_behind) a->times_computed = 1;
  a->is_left_behind = true;
}

/* Takes a cached node's storage away. The caller holds the planning lock. */
void wvi_array_drop(wv_array *a);

/* wv_release, for a caller that may hold the planning lock. */
void wvi_release(wv_array *a);

/* WV_OK for a sound array. Else it sets the thread's message, naming `caller` if a is NULL. */
WVI_CHECKED wv_status wvi_array_check(const char *caller, const wv_array *a);

#endif
