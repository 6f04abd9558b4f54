/* Reduction operators as values: defined once, and used in reductions, scans, merges and scatters.
 *
 *   static void zero(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
 *     state[0] = wv_zeros(s, WV_NO_DIMS, WV_INT32);
 *   }
 *   static void count_odd(wv_scope *s, wv_array **state, wv_array *const *x, void *context) {
 *     state[0] = wv_add(s, state[0], wv_bitwise_and(s, x[0], wv_int(s, 1)));
 *   }
 *   static void add(wv_scope *s, wv_array **state, wv_array *const *later, void *context) {
 *     state[0] = wv_add(s, state[0], later[0]);
 *   }
 *   const wv_operator odd = {.parts = 1, .arity = 1, .identity = zero, .apply = count_odd, .fold = add};
 *   wv_array *counts = wv_reduce(s, WV_ARRAYS(a), WV_DIMS(1), false, &odd, NULL);
 *
 * An op calls the callbacks only before it returns, and keeps nothing of the operator. The callbacks get
 * stand-ins of rank 0 and describe their arithmetic with elementwise ops and scalar constants, in the scope
 * that they are given. Anything else is WV_ERR_ARGUMENT: another kind of op, an array from elsewhere, reading
 * a value, or a formula beyond about 80 ops or, in fold, 12 constants. Constants are arguments of the kernel,
 * so new values compile nothing.
 *
 * The laws. Work is shared out freely, so the result is undefined unless, but for rounding:
 *   - fold is associative;
 *   - folding with the identity, on either side, changes no state, not even the identity (beware of 0 / 0);
 *   - apply(state, x) is fold(state, apply(identity, x));
 *   - fold is commutative, for a reduction and for a scatter with atomics. The others keep the order.
 *
 * The same calls on the same device give the same bits on every run, unless they ask for atomics. */
#ifndef WEAVE_OPERATOR_H
#define WEAVE_OPERATOR_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* The most arrays in a state, and in a contribution. */
#define WV_MAX_PARTS 4

typedef struct {
  const char *name; /* for messages; may be NULL */
  int parts;        /* of the state, from 1 to WV_MAX_PARTS */
  int arity;        /* the arrays in a contribution, likewise */

  /* Sets each part to a constant, which also gives the part its dtype. `dtype` is that of the first array
   * that is reduced or scanned. In a merge or a scatter it is the target's, and the state has the target's
   * dtypes, which must be able to hold the identity. A float16 or bfloat16 part is float32 until the end. */
  void (*identity)(wv_scope *s, wv_array **state, wv_dtype dtype, void *context);

  /* Updates the state with a contribution, whose dtypes may differ from the state's. Here and in fold, each
   * new part is cast to its dtype. If this is NULL, a contribution is cast to a state and folded. */
  void (*apply)(wv_scope *s, wv_array **state, wv_array *const *contribution, void *context);

  /* Updates the state with that of some later contributions. If this is NULL, apply is given such a state.
   * Either may be NULL only if arity equals parts. */
  void (*fold)(wv_scope *s, wv_array **state, wv_array *const *later, void *context);

  void *context;
} wv_operator;

/* The operators behind wv_sum, wv_prod, wv_max and wv_min, with their dtypes. The identities of the last two
 * are the ends of the dtype's range, so unlike those functions they accept an empty axis. */
const wv_operator *wv_sum_operator(void);
const wv_operator *wv_prod_operator(void);
const wv_operator *wv_max_operator(void);
const wv_operator *wv_min_operator(void);

/* Where a merge puts its values. Their axis i runs along axis axes[i] of the target. Along the target's axis
 * j they go to start[j], start[j] + step[j] and so on. A start may count from the end, and a step may be
 * negative. A list that is left empty means zeros for start, ones for step, and the target's order for axes.
 */
typedef struct {
  wv_dims start, step, axes;
} wv_region;

/* Whether a merge is given contributions, or states into which contributions have been folded. */
typedef enum { WV_MERGE_APPLY, WV_MERGE_FOLD } wv_merge_form;

/* The functions that take an operator return the first part of the state. They also put all its parts in
 * `parts`, unless that is NULL; after an error, those are error arrays. The arrays of a contribution are
 * broadcast against each other. */

/* The state after all the contributions along `axes`. It is fused like wv_sum. Evaluate the parts together,
 * and one kernel computes them all. */
wv_array *wv_reduce(wv_scope *s, wv_array *const *arrays, size_t count, wv_dims axes, bool keepdims,
                    const wv_operator *op, wv_array **parts);

/* The target, which is a state whose parts have one shape, with the values merged into a region of it. They
 * have the target's rank, and their shape is the region's. A region that leaves the target is WV_ERR_INDEX.
 * The target's memory is reused as by wv_slice_update. */
wv_array *wv_merge(wv_scope *s, wv_array *const *target, size_t target_count, wv_array *const *values,
                   size_t value_count, wv_region region, const wv_operator *op, wv_merge_form form,
                   wv_array **parts);

WV_END_DECLS

#endif
