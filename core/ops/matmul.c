/* matmul, and the products that are one matmul between views. */
#include "core/ops/matmul.h"

#include <inttypes.h>

#include "backend/routines/matmul.h"
#include "core/ops/composite.h"
#include "core/ops/promote.h"
#include "core/ops/quantize.h"

wv_array *wvi_as_factor(wvi_call call, wv_array *a, wv_dtype dtype) {
  return dtype == WV_FLOAT32 && wvi_is_half(a->dtype) ? a : wvi_cast(call, a, dtype);
}

wv_array *wvi_with_batch(wvi_call call, wv_array *a, int rank, const int64_t *shape) {
  if (wvi_is_error(a)) return a;
  int64_t own[WV_MAX_DIMS];
  bool same = a->rank == rank;
  for (int i = 0; i < rank; i++) {
    own[i] = i < rank - 2 ? shape[i] : wvi_shape(a)[a->rank - rank + i];
    same = same && own[i] == wvi_shape(a)[i];
  }
  return same ? a : wvi_broadcast(call, a, rank, own);
}

/* Zeros that still depend on both operands, as a gradient needs. */
static wv_array *empty_product(wvi_call call, wv_array *a, wv_array *b, wv_dtype dtype) {
  const wvi_reduction columns = {1U << (a->rank - 1), true, 0}, rows = {1U << (b->rank - 2), true, 0};
  return wvi_cast(call,
                  wvi_binary(call, WVI_OP_ADD, wvi_fold(call, WVI_OP_SUM, dtype, a, columns),
                             wvi_fold(call, WVI_OP_SUM, dtype, b, rows)),
                  dtype);
}

/* From so many dot products on, the routine would spend more on each than its terms take. Fewer may be the
 * heads of a decoder at its first token, which should not need a kernel that no later token uses. */
#define LEAST_FOLDED_BATCH 256

/* Whether a product of these rows and columns is made as a fold, which fuses with the ops around it. */
static bool is_folded(int64_t rows, int64_t columns, wv_dtype dtype) {
  return (rows == 1 || columns == 1) && wvi_dtypes[dtype].kind == WVI_FLOAT;
}

/* The products of the rows of two matrices, one of which has a single row, or of two batches. The summed axis
 * may be kept. */
static wv_array *folded_product(wvi_call call, wv_array *a, wv_array *b, wv_dtype dtype, bool keeps_axis) {
  WVI_CHECK_INPUTS(call, a, b);
  const int last = (a->rank > b->rank ? a->rank : b->rank) - 1;
  const wvi_reduction along_rows = {1U << last, keeps_axis, wv_dim(a, -1)};
  wv_array *terms = wvi_binary_as(call, WVI_OP_MULTIPLY, wvi_working(dtype), wvi_as_factor(call, a, dtype),
                                  wvi_as_factor(call, b, dtype));
  return wvi_cast(call, wvi_fold(call, WVI_OP_SUM, wvi_working(dtype), terms, along_rows), dtype);
}

/* So are very many tiny sums on a GPU, where the routine would spend most of its time finding their terms.
 * The CPU has loops for those. */
#define TINY_SIDE 8
#define LEAST_TINY_SUMS 65536

static bool has_tiny_sums(wvi_call call, const wv_array *a, wv_dtype dtype, int rank, const int64_t *shape) {
  /* A library makes little of a batch of small matrices, unless it has the matrix units for them. */
  const int64_t side = rank > 2 && !wvi_is_half(dtype) ? 2 * TINY_SIDE : TINY_SIDE;
  return !wvi_scope_device(call.scope)->host_memory && wvi_dtypes[dtype].kind == WVI_FLOAT &&
         rank < WV_MAX_DIMS && wv_dim(a, -1) <= side && shape[rank - 1] <= side &&
         wvi_shape_size(rank, shape) >= LEAST_TINY_SUMS;
}

/* Both have two axes or more, and fit a result of this shape. */
static wv_array *product(wvi_call call, wv_array *a, wv_array *b, wv_dtype dtype, int rank,
                         const int64_t *shape) {
  WVI_CHECK_INPUTS(call, a, b);

  if (wvi_shape(a)[a->rank - 1] == 0) return empty_product(call, a, b, dtype);
  if (rank == 2 && is_folded(shape[0], shape[1], dtype)) {
    wv_array *columns = wvi_view(call, b, &(wvi_region){2, 0, {shape[1], wvi_shape(b)[0]}, {1, shape[1]}});
    return wvi_in_shape(call, folded_product(call, a, columns, dtype, true), 2, shape);
  }
  if (shape[rank - 2] == 1 && shape[rank - 1] == 1 && is_folded(1, 1, dtype) &&
      wvi_shape_size(rank, shape) >= LEAST_FOLDED_BATCH)
    return folded_product(call, a, wv_swapaxes(call.scope, b, -1, -2), dtype, true);
  if (has_tiny_sums(call, a, dtype, rank, shape))
    return folded_product(call, wv_expand_dims(call.scope, a, WV_DIMS(-2)),
                          wv_expand_dims(call.scope, wv_swapaxes(call.scope, b, -1, -2), WV_DIMS(-3)), dtype,
                          false);
  wv_array *const inputs[] = {wvi_with_batch(call, wvi_as_factor(call, a, dtype), rank, shape),
                              wvi_with_batch(call, wvi_as_factor(call, b, dtype), rank, shape)};
  WVI_CHECK_LIST(call, inputs, 2);
  return wvi_routine_node(call, &wvi_matmul_primitive, 0, wvi_params_create(sizeof(wvi_params), call.name),
                          dtype, rank, shape, inputs, 2);
}

/* False if putting all the rows in one matrix is known to need a copy. */
static bool rows_follow_each_other(wv_array *a) {
  if (a->kind != WVI_NODE_VIEW && a->kind != WVI_NODE_DATA) return true;
  const int64_t *strides = a->kind == WVI_NODE_VIEW ? wvi_view_strides(a) : wvi_stored_strides(a);
  for (int i = 0; i + 2 < a->rank; i++)
    if (strides[i] != strides[i + 1] * wvi_shape(a)[i + 1]) return false;
  return true;
}

/* One matrix on the right makes one tall product, whose gradient needs no sum over a batch of matrices. */
static wv_array *matrix_product(wvi_call call, wv_array *a, wv_array *b, wv_dtype dtype, int rank,
                                const int64_t *shape) {
  WVI_CHECK_INPUTS(call, a, b);
  if (rank == 2 || b->rank > 2 || !rows_follow_each_other(a)) return product(call, a, b, dtype, rank, shape);
  const int64_t rows = wvi_shape_size(rank - 1, shape);
  wv_array *tall = wvi_reshape(call, a, 2, (const int64_t[]){rows, wvi_shape(b)[0]});
  return wvi_reshape(call, product(call, tall, b, dtype, 2, (const int64_t[]){rows, shape[rank - 1]}), rank,
                     shape);
}

/* The size of an axis counted from the end, from 1; an axis that is missing has size 1. */
static int64_t size_from_end(const wv_array *a, int place) {
  return place <= a->rank ? wvi_shape(a)[a->rank - place] : 1;
}

/* With a vector taken as a row or a column. */
static wv_status product_shape(const wv_array *a, const wv_array *b, int rank, int64_t *out_shape) {
  if (a->rank == 0 || b->rank == 0) return WVI_FAIL(WV_ERR_SHAPE, "an operand is a scalar");
  const int64_t columns = size_from_end(a, 1), rows = size_from_end(b, b->rank == 1 ? 1 : 2);
  if (columns != rows)
    return WVI_FAIL(WV_ERR_SHAPE, "inner sizes %" PRId64 " and %" PRId64 " differ", columns, rows);
  out_shape[rank - 2] = size_from_end(a, 2);
  out_shape[rank - 1] = b->rank == 1 ? 1 : size_from_end(b, 1);
  for (int place = 3; place <= rank; place++) {
    const int64_t left = size_from_end(a, place), right = size_from_end(b, place);
    if (left != right && left != 1 && right != 1)
      return WVI_FAIL(WV_ERR_SHAPE, "batch sizes %" PRId64 " and %" PRId64 " do not broadcast", left, right);
    out_shape[rank - place] = left == 1 ? right : left;
  }
  return WV_OK;
}

static bool either_is_dequantized(const wv_array *a, const wv_array *b) {
  return a && b && (wvi_is_dequantized(b) || wvi_is_dequantized(a));
}

wv_array *wvi_matmul(wvi_call call, wv_array *a, wv_array *b, wv_dtype dtype) {
  WVI_CHECK_INPUTS(call, a, b);
  const int highest = a->rank > b->rank ? a->rank : b->rank, rank = highest > 2 ? highest : 2;
  int64_t shape[WV_MAX_DIMS];
  if (product_shape(a, b, rank, shape) != WV_OK)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "%s @ %s: %s", WVI_SHAPE_TEXT(a), WVI_SHAPE_TEXT(b),
                      wv_last_error());
  const bool row = a->rank == 1, column = b->rank == 1;
  const bool is_packed = either_is_dequantized(a, b);
  if (!is_packed && column && rank == 2 && b->size && is_folded(1, 1, dtype))
    return folded_product(call, a, b, dtype, false);
  if (row) a = wvi_reshape(call, a, 2, (const int64_t[]){1, a->size});
  if (column) b = wvi_reshape(call, b, 2, (const int64_t[]){b->size, 1});
  wv_array *out = is_packed ? wvi_packed_matmul(call, a, b, dtype, rank, shape) : NULL;
  if (!out) out = matrix_product(call, a, b, dtype, rank, shape);
  if (row) shape[rank - 2] = shape[rank - 1];
  return row || column ? wvi_reshape(call, out, rank - row - column, shape) : out;
}

static wv_array *matmul(wvi_call call, wv_array *const *arrays, wvi_options none) {
  (void)none;
  return wvi_matmul(call, arrays[0], arrays[1], wvi_promote(arrays[0], arrays[1]));
}

/* A product with a vector is a formula. Any other is about one node as it is. */
static wv_array *product_op(wvi_call call, wvi_builder *formula, wv_array *a, wv_array *b) {
  const bool has_vector = wv_size(a) == wv_dim(a, -1) || (wv_ndim(b) == 1 && wv_ndim(a) <= 2);
  const bool is_formula = has_vector && !either_is_dequantized(a, b);
  return wvi_composite(call, formula, (wvi_options){0}, is_formula ? wv_dim(a, -1) : INT64_MAX,
                       WV_ARRAYS(a, b));
}

wv_array *wv_matmul(wv_scope *s, wv_array *a, wv_array *b) {
  return product_op((wvi_call){s, "matmul"}, matmul, a, b);
}

int64_t wvi_size_along(const wv_array *a, const wvi_axis_list *axes) {
  int64_t size = 1;
  for (int i = 0; i < axes->count; i++) size *= wvi_shape(a)[axes->at[i]];
  return size;
}

/* A factor as matrices. Its batch axes stay apart while there is room, since merging them may need a copy. */
static wv_array *as_matrices(wvi_call call, const wvi_factor *f, const wvi_axis_list *rows,
                             const wvi_axis_list *columns) {
  const wvi_axis_list *const lists[] = {&f->batch, rows, columns};
  wvi_region whole, turned = {0};
  wvi_whole_region(f->array, &whole);
  bool in_order = true;
  for (int l = 0; l < 3; l++)
    for (int i = 0; i < lists[l]->count; i++) {
      in_order = in_order && lists[l]->at[i] == turned.rank;
      turned.shape[turned.rank] = whole.shape[lists[l]->at[i]];
      turned.strides[turned.rank++] = whole.strides[lists[l]->at[i]];
    }
  int64_t shape[WV_MAX_DIMS];
  int rank = 0;
  for (int i = 0; i < f->batch.count; i++)
    if (rank < WV_MAX_DIMS - 2)
      shape[rank++] = turned.shape[i];
    else
      shape[rank - 1] *= turned.shape[i];
  shape[rank++] = wvi_size_along(f->array, rows);
  shape[rank++] = wvi_size_along(f->array, columns);
  return wvi_in_shape(call, in_order ? f->array : wvi_view(call, f->array, &turned), rank, shape);
}

static int append_sizes(int64_t *shape, int rank, const wv_array *a, const wvi_axis_list *axes) {
  for (int i = 0; i < axes->count; i++) shape[rank++] = wvi_shape(a)[axes->at[i]];
  return rank;
}

wv_array *wvi_contract(wvi_call call, const wvi_factor *a, const wvi_factor *b, wv_dtype dtype) {
  WVI_REQUIRE(call, wvi_rank_check(a->batch.count + a->kept.count + b->kept.count));
  int64_t shape[WV_MAX_DIMS];
  int rank = append_sizes(shape, 0, a->array, &a->batch);
  rank = append_sizes(shape, rank, a->array, &a->kept);
  rank = append_sizes(shape, rank, b->array, &b->kept);
  wv_array *left = as_matrices(call, a, &a->kept, &a->summed);
  if (!a->batch.count &&
      is_folded(wvi_size_along(a->array, &a->kept), wvi_size_along(b->array, &b->kept), dtype) &&
      !either_is_dequantized(a->array, b->array))
    return wvi_in_shape(call,
                        folded_product(call, left, as_matrices(call, b, &b->kept, &b->summed), dtype, true),
                        rank, shape);
  wv_array *right = as_matrices(call, b, &b->summed, &b->kept);
  /* With one term there is no sum, and an elementwise product fuses. */
  wv_array *out = wvi_size_along(a->array, &a->summed) == 1
                      ? wvi_binary_as(call, WVI_OP_MULTIPLY, dtype, left, right)
                      : wvi_matmul(call, left, right, dtype);
  return wvi_in_shape(call, out, rank, shape);
}

static wv_status factor_of(wv_array *a, const wv_dims *summed, wvi_factor *out) {
  if (summed->n < 0) return WVI_FAIL(WV_ERR_ARGUMENT, "the axes to sum over must be listed");
  uint32_t mask = 0;
  WVI_TRY(wvi_axes_mask(summed, a->rank, &mask));
  *out = (wvi_factor){.array = a, .summed.count = summed->n};
  for (int i = 0; i < summed->n; i++) WVI_TRY(wvi_axis_index(summed->at[i], a->rank, &out->summed.at[i]));
  for (int i = 0; i < a->rank; i++)
    if (!(mask >> i & 1)) out->kept.at[out->kept.count++] = i;
  return WV_OK;
}

static wv_array *tensordot(wvi_call call, wv_array *a, wv_array *b, const wv_dims *a_axes,
                           const wv_dims *b_axes) {
  wvi_factor left, right;
  WVI_REQUIRE(call, factor_of(a, a_axes, &left));
  WVI_REQUIRE(call, factor_of(b, b_axes, &right));
  if (a_axes->n != b_axes->n)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "axes %s and %s do not make pairs",
                      wvi_dims_format(a_axes->n, a_axes->at).text,
                      wvi_dims_format(b_axes->n, b_axes->at).text);
  for (int i = 0; i < a_axes->n; i++)
    if (wvi_shape(a)[left.summed.at[i]] != wvi_shape(b)[right.summed.at[i]])
      return WVI_REFUSE(call, WV_ERR_SHAPE, "axis %d of shape %s and axis %d of shape %s differ in size",
                        left.summed.at[i], WVI_SHAPE_TEXT(a), right.summed.at[i], WVI_SHAPE_TEXT(b));
  if (a->rank == 0 || b->rank == 0) return wvi_binary(call, WVI_OP_MULTIPLY, a, b);
  return wvi_contract(call, &left, &right, wvi_promote(a, b));
}

wv_array *wv_tensordot(wv_scope *s, wv_array *a, wv_array *b, wv_dims a_axes, wv_dims b_axes) {
  const wvi_call call = {s, "tensordot"};
  WVI_CHECK_INPUTS(call, a, b);
  return tensordot(call, a, b, &a_axes, &b_axes);
}

static wv_array *inner(wvi_call call, wv_array *const *arrays, wvi_options none) {
  (void)none;
  const wv_dims last = {arrays[0]->rank > 0 && arrays[1]->rank > 0, {-1}};
  return tensordot(call, arrays[0], arrays[1], &last, &last);
}

wv_array *wv_inner(wv_scope *s, wv_array *a, wv_array *b) {
  return product_op((wvi_call){s, "inner"}, inner, a, b);
}

wv_array *wv_outer(wv_scope *s, wv_array *a, wv_array *b) {
  const wvi_call call = {s, "outer"};
  WVI_CHECK_INPUTS(call, a, b);
  /* A scalar stays as it is, since it may be weak. */
  wv_array *column = a->rank ? wvi_reshape(call, a, 2, (const int64_t[]){a->size, 1}) : a;
  wv_array *row = b->rank ? wvi_reshape(call, b, 1, &b->size) : b;
  return wvi_reshape(call, wvi_binary(call, WVI_OP_MULTIPLY, column, row), 2,
                     (const int64_t[]){a->size, b->size});
}
