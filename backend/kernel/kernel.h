/* The kernel description: all that a backend is told about the work.
 *
 * A kernel is a list of scalar steps, run at every point of a space. The space has outer dimensions, which
 * pick a row, followed by reduced dimensions, which pick an element of that row. A map has no reduced
 * dimensions and no folds.
 *
 * Folds divide the steps into stages. Stage s is one pass over a row: it computes the elements that its
 * folds and stores need, and the results of its folds can be used from stage s + 1 on. A backend may keep an
 * element's value from an earlier pass or compute it again. */
#ifndef WEAVE_KERNEL_KERNEL_H
#define WEAVE_KERNEL_KERNEL_H

#include "backend/kernel/dtype.h"

#define WVI_MAX_STEPS 255

/* The planner keeps operands * (1 + rank) + 3 * rank + the constants' 8-byte words within this, so that a
 * GPU's arguments fit in 1 KB. */
#define WVI_MAX_ARGUMENT_WORDS 116
#define WVI_GATHER_WORDS 3 /* a gather counts as so many words of constants */
#define WVI_MAX_OPERANDS (WVI_MAX_ARGUMENT_WORDS / 2)

/* The planner uses a fold's result at the elements of its row only if the row is at most this long, so a
 * kernel of several passes never needs to share a row between blocks or threads. */
#define WVI_MAX_FUSED_ROW 65536
#define WVI_MAX_SCANNED_ROW 4096

typedef enum {
/* The rows of elementwise.def. Their arguments have one type, which selects the form. */
#define OP(NAME, ...) WVI_OP_##NAME,
#include "backend/kernel/elementwise.def"
#undef OP

  WVI_OP_WHERE, /* a ? b : c, where a is bool */
  WVI_OP_FMA,   /* a * b + c, float32 or float64. It rounds once or twice, but on one device always alike. */
  WVI_OP_NAN_TO_NUM, /* a with NaN as 0 and clamped to [-b, b]. For complex a, each part, with b real. */
  /* The power of two that brings the magnitude of a float32 to between 1 and 2, but no further from 1 than
   * 2^100; 2^900 for a float64. NaN counts as large. */
  WVI_OP_UNIT_SCALE,
  /* See scalar_random.inc: uint64 of a key and a counter; float32 or float64 of a alone. */
  WVI_OP_THREEFRY,
  WVI_OP_PLAIN_LOG,
  WVI_OP_PLAIN_SIN,
  WVI_OP_CAST,     /* to the step's type, as wv_astype does */
  WVI_OP_CAST_ODD, /* float64, int64 or uint64 to float32, rounding to odd: see scalar_convert.inc */
  WVI_OP_NARROW,   /* float32, rounded to the nearest value of `stored`: float16 or bfloat16 */

  /* Inclusive scans of a along its row, in float32 or float64. They vary by element, even if a does not. The
   * row is one dimension, of WVI_MAX_SCANNED_ROW at most. The order of the folds is the backend's choice, but
   * must depend on nothing except the type, that length and the device. */
  WVI_OP_CUMSUM,
  WVI_OP_CUMPROD,
  WVI_OP_CUMMAX,
  WVI_OP_CUMMIN,

  WVI_OP_CONSTANT, /* constants[slot] */
  WVI_OP_INDEX,    /* the int64 that operands[slot] gives as a location: first + strides . point */
  WVI_OP_LOAD,     /* an element of operands[slot], widened from `stored` if that is a 16-bit float */
  /* A load from operands[slot], moved along its table's axis by the index a. That is the step before: a load
   * of integers which nothing else uses. A negative index counts from the end. One that is out of range is
   * reported in the launch's `faults`, and gives any value. No store overlaps the table or the indices. */
  WVI_OP_GATHER,
  WVI_OP_STORE, /* writes a to operands[slot], rounded to `stored` if that is a 16-bit float */

  /* Folds of a over a row; a need not vary along it. The order of a sum or product is the backend's choice,
   * but must depend on nothing except the launch and the device, and must keep a long sum accurate. */
  WVI_OP_SUM,  /* in the step's type; where that is int64 or uint64, a may be any integer type or bool */
  WVI_OP_PROD, /* a has the step's type, which is 64 bits wide if an integer */
  WVI_OP_MAX,  /* of any type, as by WVI_OP_MAXIMUM */
  WVI_OP_MIN,
  WVI_OP_ARGMAX, /* int64: the row-major place in the row of the first NaN, or else of the first extreme */
  WVI_OP_ARGMIN,
  /* The sum of exp(a - max a) in one pass, float32 or float64. Where max a is not finite, any value. */
  WVI_OP_SUM_EXP,
  /* One part of a fold by the kernel's combiner number `slot`, whose elements are states. The parts are steps
   * in a row, of one stage, and arg[1] counts them. They need not all be used. */
  WVI_OP_COMBINE,

  WVI_OP_COUNT
} wvi_op;

/* What a step's value depends on. With neither bit it is the same everywhere. A fold has just the first. */
enum { WVI_BY_ROW = 1, WVI_BY_ELEMENT = 2 };

/* Every field is a byte, and the unused ones are zero, so that a kernel's bytes can be its cache key. */
typedef struct {
  uint8_t op;     /* wvi_op */
  uint8_t type;   /* the wv_dtype of the result, or of what a store is given; never a 16-bit float */
  uint8_t arg[3]; /* earlier steps */
  uint8_t slot;   /* which operand or constant; no two steps share one */
  /* For a load or a store, the dtype in memory. For other steps, the dtype of the array that they compute or
   * serve: if that is a 16-bit float, a transcendental needs only a relative error of 2^-16, and a quotient
   * need only be right once it is rounded to that type, which the planner sees to. */
  uint8_t stored;
  uint8_t varies; /* WVI_BY_*. A store with WVI_BY_ELEMENT writes every element, one without it every row. */
  uint8_t stage;  /* the first stage that can use the value; a fold is accumulated in the one before */
} wvi_step;

/* Stores come last. Every other step is used by a later one. */
typedef struct {
  uint8_t outer_rank;   /* at least 1 */
  uint8_t reduced_rank; /* at least 1 if and only if there are folds or scans; the two add up to WVI_MAX_RANK
                           at most */
  uint8_t operand_count;
  uint8_t constant_count;
  uint8_t pass_count; /* the stages that go over a row's elements; 0 for a map */
  uint8_t step_count;
  /* The room that combiners take after the steps, counted in steps; WVI_MAX_STEPS is a limit on the sum.
   * Their constants follow the `constant_count` others. See combiner.h. */
  uint8_t combiner_room;
  wvi_step steps[];
} wvi_kernel;

/* A reduction over every axis of the highest rank has an outer dimension of size 1 besides. */
#define WVI_MAX_RANK (WV_MAX_DIMS + 1)

/* Where an index that is out of range is reported, in the device's memory. It starts zeroed. Any number
 * of threads may write it with plain 8-byte stores, since only `index` differs between them. */
enum { WVI_NO_FAULT, WVI_SIGNED_FAULT, WVI_UNSIGNED_FAULT };
typedef struct {
  uint64_t kind; /* the sign of the index's type */
  uint64_t index;
  int64_t size;
} wvi_fault;

/* What a gather's operand has beyond a load's. */
typedef struct {
  int64_t axis_size, axis_stride;
  const int64_t *result_strides; /* those that a load of the gather's result would have, were that stored */
  int number;                    /* among the kernel's gathers, and so of its fault */
} wvi_table;

typedef struct {
  void *data;             /* the element at point 0, aligned to its size; NULL for an index */
  int64_t first;          /* an index's value at point 0 */
  const int64_t *strides; /* in elements, one for each dimension; any sign, or zero */
  const wvi_table *table; /* NULL except for a gather, whose `data` and `strides` are for an index of 0 */
} wvi_operand;

/* The start of what a backend has made of a launch, and would otherwise make again at every run. */
typedef struct wvi_compiled {
  void (*free)(struct wvi_compiled *self);
  size_t bytes; /* that it takes on the host */
} wvi_compiled;

static inline void wvi_compiled_free(wvi_compiled **place) {
  if (*place) (*place)->free(*place);
  *place = NULL;
}

/* The most launches in a row that are offered to a backend as one. */
#define WVI_MAX_JOINED 32

/* A kernel with its arguments. Dimensions are already merged where every operand allows it, scratch memory
 * aside, and no size is below 2 except that of a lone outer dimension, which may be 1. In a map, dimensions
 * are in the order of the first store's strides; with folds, each of the two sets is in the order of the
 * largest load's. A gather counts there as a load of its result. */
typedef struct {
  const wvi_kernel *kernel;
  const int64_t *sizes; /* outer, then reduced */
  wvi_operand *operands;
  const wvi_scalar *constants;
  /* Some store may overwrite a load that has the same strides and element size. If there are folds, that
   * store is by element and in the last pass, or by row and the only store. So a point's loads must all be
   * used before its first store. */
  bool in_place;
  /* Nothing may be read beyond a load's lowest and highest elements, even in the same aligned 16 bytes. */
  bool no_overread;
  bool writes_scratch; /* an update's store is dense, and stands for a region that is not */
  bool joins; /* it may run side by side with the one before it, and with those that that one joins */
  /* NULL, or where the backend may keep its work for the next run of this very launch. Only `no_overread`,
   * `faults`, the constants' values and the operands' addresses change in between, and a store that lay on a
   * load does so again. */
  wvi_compiled **compiled;
  wvi_fault *faults; /* one for each gather */
} wvi_launch;

typedef enum { WVI_PROMOTED, WVI_FLOATING, WVI_NUMERIC, WVI_TRUTH } wvi_operand_rule;
typedef enum { WVI_RESULT_SAME, WVI_RESULT_REAL, WVI_RESULT_BOOLEAN } wvi_result_rule;

/* An op's row of elementwise.def. The other ops have a name, an arity, an effort and `rounded`. */
typedef struct {
  const char *name;
  uint8_t arity;
  uint8_t operands; /* wvi_operand_rule */
  uint8_t result;   /* wvi_result_rule */
  uint8_t effort;
  bool rounded;
  const char *forms[WVI_KIND_COUNT]; /* as text; NULL for a kind that the op does not take */
} wvi_op_info;

extern const wvi_op_info wvi_ops[WVI_OP_COUNT];

static inline bool wvi_op_in_table(int op) { return op < WVI_OP_WHERE; }
static inline bool wvi_op_is_fold(int op) { return op >= WVI_OP_SUM; }
static inline bool wvi_op_is_scan(int op) { return op >= WVI_OP_CUMSUM && op <= WVI_OP_CUMMIN; }
static inline bool wvi_op_has_operand(int op) { return op >= WVI_OP_INDEX && op <= WVI_OP_STORE; }
static inline bool wvi_op_reads(int op) { return op == WVI_OP_LOAD || op == WVI_OP_GATHER; }
static inline bool wvi_loads_indices(const wvi_step *step) {
  return step->op == WVI_OP_LOAD && step[1].op == WVI_OP_GATHER;
}
static inline int wvi_kernel_rank(const wvi_kernel *k) { return k->outer_rank + k->reduced_rank; }

/* The elementwise op that a sum, a product, a maximum or a minimum repeats. */
static inline wvi_op wvi_op_of_fold(int fold) {
  return fold == WVI_OP_SUM    ? WVI_OP_ADD
         : fold == WVI_OP_PROD ? WVI_OP_MULTIPLY
         : fold == WVI_OP_MAX  ? WVI_OP_MAXIMUM
                               : WVI_OP_MINIMUM;
}

static inline size_t wvi_kernel_bytes(const wvi_kernel *k) {
  return sizeof *k + (size_t)(k->step_count + k->combiner_room) * sizeof *k->steps;
}

/* The dtype that argument i of an op is cast to, given that of its operands. */
static inline wv_dtype wvi_operand_dtype(wvi_op op, wv_dtype operands, int i) {
  if (op == WVI_OP_WHERE && i == 0) return WV_BOOL;
  return op == WVI_OP_NAN_TO_NUM && i == 1 ? (wv_dtype)wvi_dtypes[operands].real : operands;
}

/* The launch as it would be if its gathers' results were stored: they have their `result_strides`, and their
 * indices have none. It is only for choosing how to go through the space. Its operands are in `room`. */
wvi_launch wvi_as_if_gathered(const wvi_launch *launch, wvi_operand room[WVI_MAX_OPERANDS]);

bool wvi_kernel_scans(const wvi_kernel *kernel);

/* Marks the steps by element that a pass must compute: those behind its folds and its stores. */
void wvi_kernel_pass(const wvi_kernel *kernel, int pass, bool needed[WVI_MAX_STEPS]);

#endif
