/* Counts of how often each whole number occurs, and of how many values fall in each bin. */
#include <inttypes.h>

#include "core/ops/formula.h"
#include "core/ops/index.h"
#include "core/ops/ragged.h"
#include "core/ops/rows.h"
#include "core/ops/search.h"

/* With fewer bins, a GPU's atomics wait for each other so often that sorting is quicker. */
enum { MIN_ATOMIC_BINS = 1024 };

static wv_array *everywhere(wvi_call call, wv_array *condition) {
  return wvi_is_error(condition) ? condition : wv_all(call.scope, condition, WV_ALL_AXES, false);
}

/* wvi_required, for one condition on all of a. */
static wv_array *only_if(wvi_call call, wv_array *a, wv_array *condition, const char *failure) {
  return wvi_required(call, a, wvi_broadcast(call, everywhere(call, condition), a->rank, wvi_shape(a)),
                      failure);
}

/* Adds each weight, or 1, to its bin in its row. Integers give the same sum in any order. */
static wv_array *add_to_bins(wvi_call call, wv_array *bins, wv_array *weights, int64_t length) {
  WVI_CHECK_INPUTS(call, bins);
  if (!weights) weights = wvi_number(call, 1, WV_INT64);
  const bool exact = !wvi_is_inexact(weights->dtype);
  wv_dims shape = wv_shape(bins);
  shape.at[shape.n - 1] = length;
  wv_array *zeros =
      wvi_full(call, shape.n, shape.at, 0, exact ? wvi_accumulator_of(weights->dtype) : weights->dtype);
  return wvi_scatter(call, WVI_SCATTER_ADD, zeros, bins, weights, -1,
                     exact && length >= MIN_ATOMIC_BINS ? WV_SCATTER_ATOMIC : WV_SCATTER_SHARED);
}

static wv_status check_weights(const wv_array *a, const wv_array *weights) {
  if (!weights || wvi_broadcasts_to(weights, a)) return WV_OK;
  return WVI_FAIL(WV_ERR_SHAPE, "weights of shape %s do not broadcast to %s", WVI_SHAPE_TEXT(weights),
                  WVI_SHAPE_TEXT(a));
}

/* One more than the largest element, but no less than 1; 0 if there is none. */
static wv_status length_for(wvi_call call, wv_array *a, int64_t *out_length) {
  *out_length = 0;
  if (a->size == 0) return WV_OK;
  double largest = 0;
  WVI_TRY(wv_item(wv_max(call.scope, a, WV_ALL_AXES, false), &largest));
  if (largest >= 0x1p53) return WVI_FAIL(WV_ERR_SHAPE, "%g bins are too many", largest);
  *out_length = largest > 0 ? (int64_t)largest + 1 : 1;
  return WV_OK;
}

wv_array *wv_bincount(wv_scope *s, wv_array *a, wv_array *weights, int64_t length) {
  const wvi_call call = {s, "bincount"};
  WVI_CHECK_INPUTS(call, a, weights ? weights : a);
  if (wvi_is_inexact(a->dtype)) return wvi_refuse_dtype(call, a->dtype);
  if (a->rank == 0) return WVI_REFUSE(call, WV_ERR_SHAPE, "the array has no axes");
  WVI_REQUIRE(call, check_weights(a, weights));
  if (length == WV_NONE) {
    WVI_REQUIRE(call, length_for(call, a, &length));
    a = wvi_sized_by(call, a, a);
    WVI_CHECK_INPUTS(call, a);
  }
  if (wvi_dtypes[a->dtype].kind != WVI_SIGNED)
    return add_to_bins(call, a->dtype == WV_BOOL ? wvi_cast(call, a, WV_UINT8) : a, weights, length);
  /* A scatter would count a negative number from the end. */
  return only_if(call, add_to_bins(call, a, weights, length), OP2(GREATER_EQUAL, a, wv_int(s, 0)),
                 "an element is negative");
}

wv_array *wv_histogram(wv_scope *s, wv_array *a, wv_array *edges, wv_array *weights) {
  const wvi_call call = {s, "histogram"};
  WVI_CHECK_INPUTS(call, a, edges, weights ? weights : a);
  const wv_dtype common = wvi_promote(a, edges);
  if (wvi_is_complex(common)) return wvi_refuse_dtype(call, common);
  if (edges->rank != 1 || edges->size < 2)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "the edges must be a vector of 2 or more, not of shape %s",
                      WVI_SHAPE_TEXT(edges));
  WVI_REQUIRE(call, check_weights(a, weights));
  if (weights) weights = wvi_flat(call, wvi_broadcast(call, weights, a->rank, wvi_shape(a)));
  /* Two more bins take what lies below and above. The last edge belongs to the bin before it. */
  const int64_t bins = edges->size - 1;
  wv_array *flat = wvi_flat(call, a);
  wv_array *places = WHERE(OP2(EQUAL, flat, wvi_part_of_rows(call, edges, bins, 1)), wv_int(s, bins),
                           wvi_search(call, edges, flat, true));
  wv_array *counts = wvi_part_of_rows(call, add_to_bins(call, places, weights, bins + 2), 1, bins);
  wv_array *rises =
      OP2(LESS_EQUAL, wvi_part_of_rows(call, edges, 0, bins), wvi_part_of_rows(call, edges, 1, bins));
  return wvi_required(call, counts, rises, "the edges are not in ascending order");
}

/* An end of the range of a's values in float64, rounded outwards. */
static wv_array *end_of_range(wvi_call call, wv_array *a, bool upper) {
  if (a->size == 0) return wvi_number(call, upper, WV_FLOAT64);
  wv_array *extreme = (upper ? wv_max : wv_min)(call.scope, a, WV_ALL_AXES, false);
  wv_array *end = wvi_cast(call, extreme, WV_FLOAT64);
  if (wv_can_cast(a->dtype, WV_FLOAT64)) return end;
  return WHERE(upper ? OP2(LESS, end, extreme) : OP2(GREATER, end, extreme),
               OP2(NEXTAFTER, end, NUM(upper ? 0x1p65 : -0x1p65)), end);
}

wv_array *wv_histogram_bin_edges(wv_scope *s, wv_array *a, int64_t bins) {
  const wvi_call call = {s, "histogram_bin_edges"};
  WVI_CHECK_INPUTS(call, a);
  if (wvi_is_complex(a->dtype)) return wvi_refuse_dtype(call, a->dtype);
  if (bins < 1 || bins == INT64_MAX)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "cannot make %" PRId64 " bins", bins);
  wv_array *low = end_of_range(call, a, false), *high = end_of_range(call, a, true);
  wv_array *margin = WHERE(OP2(EQUAL, low, high), NUM(0.5), NUM(0));
  low = SUB(low, margin), high = ADD(high, margin);
  /* Halves do not overflow. The absolute value keeps the product from the sum, so all devices round alike. */
  wv_array *index = wvi_positions(call, 1, (int64_t[]){bins + 1}), *half_low = MUL(low, NUM(0.5));
  wv_array *offset = OP1(ABS, MUL(index, DIV(SUB(MUL(high, NUM(0.5)), half_low), NUM((double)bins))));
  wv_array *inner = OP2(MINIMUM, OP2(MAXIMUM, MUL(ADD(half_low, offset), NUM(2)), low), high);
  wv_array *edges = WHERE(OP2(EQUAL, index, wv_int(s, bins)), high, WHERE(index, inner, low));
  edges = wvi_cast(call, edges, wvi_is_inexact(a->dtype) ? wvi_working(a->dtype) : WV_FLOAT64);
  return only_if(call, edges, OP2(LOGICAL_AND, OP1(ISFINITE, low), OP1(ISFINITE, high)),
                 "an element is not finite");
}
