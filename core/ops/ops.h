/* What the ops are built from. Like the public ops, each builder here passes on an input that is an error,
 * so a composite reads as its formula; but the errors that it raises name the op that the user called. */
#ifndef WEAVE_OPS_OPS_H
#define WEAVE_OPS_OPS_H

#include "base/float_environment.h"
#include "core/dims.h"
#include "core/scope.h"

/* A call of a public op. */
typedef struct {
  wv_scope *scope;
  const char *name;
} wvi_call;

/* Return from the op if the scope, or one of these arrays, is NULL or an error. */
#define WVI_CHECK_SCOPE(call) WVI_CHECK_LIST(call, NULL, 0)
#define WVI_CHECK_INPUTS(call, ...) WVI_CHECK_LIST(call, WV_ARRAYS(__VA_ARGS__))
#define WVI_CHECK_LIST(call, ...)                                                                            \
  do {                                                                                                       \
    wv_array *const unsound = wvi_op_check((call).scope, (call).name, __VA_ARGS__);                          \
    if (unsound) return unsound;                                                                             \
  } while (0)

/* Returns from the op if a check fails, with the check's message. */
#define WVI_REQUIRE(call, check)                                                                             \
  do {                                                                                                       \
    const wv_status checked = (check);                                                                       \
    if (checked != WV_OK) return wvi_call_failed(call, checked);                                             \
  } while (0)

/* An error array whose message is the op's name and this text. */
#define WVI_REFUSE(call, status, ...) wvi_call_failed(call, WVI_FAIL(status, __VA_ARGS__))

/* An array's shape as text, valid until the end of the statement. */
#define WVI_SHAPE_TEXT(a) (wvi_dims_format((a)->rank, wvi_shape(a)).text)

/* An error array whose message is the op's name and the thread's message. */
__attribute__((cold)) wv_array *wvi_call_failed(wvi_call call, wv_status status);

__attribute__((cold)) wv_array *wvi_refuse_dtype(wvi_call call, wv_dtype dtype);

/* That a caller's dtype is in the enum. */
WVI_CHECKED wv_status wvi_dtype_check(wv_dtype dtype);

/* wvi_node, for a shape that has yet to be checked. */
wv_array *wvi_checked_node(wvi_call call, wvi_node_kind kind, wv_dtype dtype, int rank, const int64_t *shape,
                           wv_array *const *inputs, int input_count);

/* The same for up to WVI_MAX_ROUTINE_INPUTS inputs, which have yet to be checked too. */
wv_array *wvi_node_of_list(wvi_call call, wvi_node_kind kind, wv_dtype dtype, int rank, const int64_t *shape,
                           wv_array *const *inputs, int count);

/* For an op with a list of results: fills that with `error` unless either is NULL, and gives the status. */
wv_status wvi_report_list(wv_array *error, size_t count, wv_array **results);

/* Marks a node that the caller has just made as a constant for gradients. */
static inline wv_array *wvi_as_constant(wv_array *made) {
  if (!wvi_is_error(made)) made->flags |= WVI_STOPS_GRADIENT;
  return made;
}

/* Lets an exponential that the caller has just made be as imprecise as a result of the dtype of `a` allows.
 */
static inline wv_array *wvi_as_precise_as(const wv_array *a, wv_array *made) {
  if (!wvi_is_error(made)) made->low_precision = wvi_is_half(a->dtype);
  return made;
}

static inline bool wvi_has_shape(const wv_array *a, int rank, const int64_t *shape) {
  bool same = a->rank == rank;
  for (int d = 0; same && d < rank; d++) same = wvi_shape(a)[d] == shape[d];
  return same;
}

/* Whether broadcasting a against `target` gives target's shape. */
static inline bool wvi_broadcasts_to(const wv_array *a, const wv_array *target) {
  if (a->rank > target->rank) return false;
  const int64_t *aligned = wvi_shape(target) + (target->rank - a->rank);
  for (int i = 0; i < a->rank; i++)
    if (wvi_shape(a)[i] != aligned[i] && wvi_shape(a)[i] != 1) return false;
  return true;
}

/* A constant whose value has that dtype. */
wv_array *wvi_constant(wvi_call call, int rank, const int64_t *shape, wvi_scalar value, wv_dtype dtype);

/* Constants. The value is converted as by wv_astype. */
wv_array *wvi_full(wvi_call call, int rank, const int64_t *shape, double value, wv_dtype dtype);
static inline wv_array *wvi_number(wvi_call call, double value, wv_dtype dtype) {
  return wvi_full(call, 0, NULL, value, dtype);
}

/* int64: each element is its own row-major position. */
wv_array *wvi_positions(wvi_call call, int rank, const int64_t *shape);

/* A sound array as it is, but an exact scalar rounded to its own dtype. */
wv_array *wvi_strong(wvi_call call, wv_array *a);

/* A stored array of a checked shape. It takes over the caller's reference to the buffer, also on failure.
 * NULL strides mean row-major. */
wv_array *wvi_stored(wvi_call call, wvi_buffer *buffer, wv_dtype dtype, int rank, const int64_t *shape,
                     const int64_t *strides);

/* wvi_buffer_write for elements from outside: a bool is stored as 0 or 1. */
WVI_CHECKED wv_status wvi_import(wvi_buffer *to, size_t offset, const void *from, size_t bytes,
                                 wv_dtype dtype);

/* An op of elementwise.def, by its type rule. */
wv_array *wvi_unary(wvi_call call, wvi_op op, wv_array *a);
wv_array *wvi_binary(wvi_call call, wvi_op op, wv_array *a, wv_array *b);

/* The same with the operands cast to a dtype that the op takes. */
wv_array *wvi_unary_as(wvi_call call, wvi_op op, wv_dtype operand_dtype, wv_array *a);
wv_array *wvi_binary_as(wvi_call call, wvi_op op, wv_dtype operand_dtype, wv_array *a, wv_array *b);

wv_array *wvi_where(wvi_call call, wv_array *condition, wv_array *a, wv_array *b);

/* a * b, in float32 for 16-bit floats. Unlike a cast, that does not make a fused `a` round. */
wv_array *wvi_widening_product(wvi_call call, wv_array *a, wv_array *b);

/* The values of the first array, with the gradient of the second, which has its shape. It takes no kernel. */
wv_array *wvi_with_gradient_of(wvi_call call, wv_array *value, wv_array *formula);

/* a itself if it has that dtype and is rounded to it. */
wv_array *wvi_cast(wvi_call call, wv_array *a, wv_dtype dtype);

/* The same for a value that is put into an array: a weak integer must fit. */
wv_array *wvi_convert(wvi_call call, wv_array *a, wv_dtype dtype);

/* Elements of an array: the one at a point is at row-major position first + strides . point. */
typedef struct {
  int rank;
  int64_t first;
  int64_t shape[WV_MAX_DIMS];
  int64_t strides[WV_MAX_DIMS];
} wvi_region;

/* All the elements of a sound array, as they are. */
void wvi_whole_region(const wv_array *a, wvi_region *out);

/* Narrows one axis of a region as wv_slice does. */
WVI_CHECKED wv_status wvi_slice_region(wvi_region *region, int axis, int64_t start, int64_t stop,
                                       int64_t step);

/* A view of a region that lies within a. */
wv_array *wvi_view(wvi_call call, wv_array *a, const wvi_region *region);

/* An error if the sizes differ. */
wv_array *wvi_reshape(wvi_call call, wv_array *a, int rank, const int64_t *shape);

/* The same, but a itself if it has that shape. It is then not the scope's own, and so cannot be an op's
 * result. */
wv_array *wvi_in_shape(wvi_call call, wv_array *a, int rank, const int64_t *shape);

/* An error if a's shape does not broadcast to this one. */
wv_array *wvi_broadcast(wvi_call call, wv_array *a, int rank, const int64_t *shape);

/* a with a region replaced by `values`, which are cast and broadcast to it. The region lies within a, and has
 * no element twice. The values' formula is fused with the store, and a's memory is reused if it can be. */
wv_array *wvi_update(wvi_call call, wv_array *a, const wvi_region *region, wv_array *values);

/* The same for a region that is not empty, in an array of the shape and dtype of `like`. If a is NULL, the
 * other elements are undefined. */
wv_array *wvi_fill_region(wvi_call call, wv_array *a, const wv_array *like, const wvi_region *region,
                          wv_array *values);

/* A WVI_NODE_ROUTINE of up to WVI_MAX_ROUTINE_INPUTS inputs. It takes over the caller's reference to
 * `params`, also on failure; NULL there means that the host is out of memory. An empty result runs nothing.
 */
wv_array *wvi_routine_node(wvi_call call, const wvi_primitive *primitive, int flags, wvi_params *params,
                           wv_dtype dtype, int rank, const int64_t *shape, wv_array *const *inputs,
                           int input_count);

/* The same for a routine with `output_count` outputs, which count among its WVI_MAX_ROUTINE_INPUTS. Some may
 * be empty. It returns the first of the results, or an error, which all of them then are. */
wv_array *wvi_routine_outputs(wvi_call call, const wvi_primitive *primitive, wvi_params *params,
                              const wv_output *outputs, int output_count, wv_array *const *inputs,
                              int input_count, wv_array **results);

/* An output of the node of a routine that has several. It is the array that was made for that, if it lives.
 */
wv_array *wvi_output(wvi_call call, wv_array *routine, int number);

/* Some axes of an array, and whether a result keeps them. */
typedef struct {
  uint32_t mask;
  bool keepdims;
  int64_t count; /* the elements that they hold */
} wvi_reduction;

/* Checks a caller's axes against a sound array. */
WVI_CHECKED wv_status wvi_reduction_over(const wv_array *a, const wv_dims *axes, bool keepdims,
                                         wvi_reduction *out);

/* Fills in the shape of the result and returns its rank. */
int wvi_reduced_shape(const wv_array *a, wvi_reduction over, int64_t *out_shape);

/* The dtype in which a sum or a product is made. */
wv_dtype wvi_accumulator_of(wv_dtype dtype);

/* A WVI_NODE_FOLD. Its dtype is the widest of its kind for a sum or product of integers, and float32 for
 * one of 16-bit floats. */
wv_array *wvi_fold(wvi_call call, wvi_op op, wv_dtype operand_dtype, wv_array *a, wvi_reduction over);

#endif
