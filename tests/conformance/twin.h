/* A twin is an array of the library together with what the oracle says it holds. Each op here does its work
 * on both, in the running case's scope and scratch memory. */
#ifndef WEAVE_TESTS_TWIN_H
#define WEAVE_TESTS_TWIN_H

#include "tests/conformance/harness.h"

typedef struct twin {
  wv_array *array;
  wv_dtype dtype;
  wv_dims shape;
  int64_t size;
  answer *at;      /* row-major */
  dtype_kind weak; /* of a weak scalar, else 0 */
  bool loose;      /* a result of float arithmetic, which a fused reader may see with extra precision */

  /* For reports. */
  char what[72];
  struct twin *inputs[3];
  bool pointwise; /* each element comes from the inputs' elements at the same place */
  int id, shown;
} twin;

/* How an input lies in memory. */
typedef enum {
  DENSE,
  TRANSPOSED, /* column-major */
  REVERSED,   /* every stride is negative */
  OFFSET,     /* dense, one element past an aligned address */
  STEPPED,    /* every third element of longer rows */
  PADDED      /* rows with a gap of one element between them */
} layout;

extern const char *const layout_names[];

/* Zeros with no array yet. */
twin *twin_new(wv_dtype dtype, wv_dims shape, const char *what, ...) PRINTF_LIKE(3, 4);
twin *twin_sampled(wv_dtype dtype, wv_dims shape, sampler *sample);

/* Gives t an array that holds its values, and returns it. */
twin *twin_upload(twin *t, layout how);

twin *twin_input(wv_dtype dtype, wv_dims shape, sampler *sample, layout how);

/* A dense input with the values listed, each converted to the dtype. */
twin *twin_listed(wv_dtype dtype, wv_dims shape, const number *values);
#define LISTED(dtype, shape, ...) twin_listed(dtype, shape, (const number[]){__VA_ARGS__})

/* A dense vector of all the dtype's special values. */
twin *twin_specials(wv_dtype dtype);

twin *twin_weak(dtype_kind kind, number value);
static inline twin *twin_float(double value) { return twin_weak(KIND_FLOAT, value); }

/* The claim that another array holds what `values` does. */
twin *twin_claim(const char *what, wv_array *array, twin *values);

/* Elementwise ops and reductions. Where an input has slack, the result's covers what that can cause. */
wv_dtype twin_common_dtype(const twin *a, const twin *b);
twin *twin_map(op_id op, twin *a, twin *b);
twin *twin_where(twin *condition, twin *a, twin *b);
twin *twin_astype(twin *a, wv_dtype dtype);
twin *twin_fold(fold_id fold, twin *a, wv_dims axes, bool keepdims);
twin *twin_fold_ddof(fold_id fold, twin *a, wv_dims axes, bool keepdims, int ddof);
twin *twin_softmax(bool logarithm, twin *a, int axis);

twin *twin_reshape(twin *a, wv_dims shape);
twin *twin_transpose(twin *a, wv_dims order);
twin *twin_slice(twin *a, int axis, int64_t start, int64_t stop, int64_t step);
twin *twin_flip(twin *a, int axis);
twin *twin_broadcast(twin *a, wv_dims shape);
twin *twin_contiguous(twin *a);
twin *twin_view(twin *a, wv_dtype dtype);

int64_t volume(wv_dims shape);
bool same_dims(wv_dims a, wv_dims b);
const char *dims_text(wv_dims dims);

/* Whether two shapes broadcast, and to what. */
bool broadcast_shapes(wv_dims a, wv_dims b, wv_dims *both);

/* `first + strides . point` for each point of a shape, in row-major order. */
int64_t *strided_places(wv_dims shape, int64_t first, wv_dims strides);
wv_dims dense_strides(wv_dims shape);

/* The place in a of each element of a, broadcast to the shape. */
int64_t *broadcast_places(const twin *a, wv_dims shape);

/* An array seen as rows along some axes: element e of row r is at starts[r] + steps[e]. */
typedef struct {
  int64_t count, length;
  int64_t *starts, *steps;
  wv_dims kept, dropped; /* the shape of a reduction, with and without keepdims */
} row_set;

row_set rows_along(wv_dims shape, wv_dims axes);

/* `expect` queues a result. `settle` computes the queue in one evaluation and compares each. */
void expect(twin *t);
void settle(void);

/* Computes and compares one result now. */
void verify(twin *t);

/* Computes a large array, or skips the case if there is no room for it and `other_bytes` more. */
bool computed_with(wv_array *array, int64_t other_bytes, const char *what);

/* Every cast, or every op of one arity that takes these operands. */
void check_casts(twin *a);
void check_unary_ops(twin *a);
void expect_binary_ops(twin *a, twin *b);

/* The array's bytes in row-major order, or NULL after a report. */
char *bytes_of(wv_array *array, const char *what);

#endif
