#include "tests/conformance/program_ops.h"

#include "tests/conformance/assembly.h"

/* bfloat16 holds every whole number up to twice this. */
#define SMALL 128

static wv_dtype any_dtype(void) { return (wv_dtype)random_between(0, DTYPE_COUNT - 1); }

static bool is_small_and_whole(const answer *a) {
  const real re = creall(a->value), im = cimagl(a->value);
  return isfinite(a->slack) && re == rintl(re) && im == rintl(im) && fabsl(re) <= SMALL && fabsl(im) <= SMALL;
}

static twin *snapped(twin *t) {
  real scale = 4;
  for (int64_t i = 0; i < t->size; i++)
    if (is_finite(t->at[i].value) && magnitude(t->at[i].value) > 8) scale = 1;
  twin *mask = twin_new(WV_BOOL, t->shape, "mask"), *out = twin_new(t->dtype, t->shape, "snap");
  for (int64_t i = 0; i < t->size; i++) {
    const number x = scale * t->at[i].value, whole = number_of(rintl(creall(x)), rintl(cimagl(x)));
    if (!is_finite(x) || magnitude(x) > SMALL) continue;
    const real margin = scale * (t->at[i].slack + ulp(t->dtype, magnitude(t->at[i].value)));
    if (!(magnitude(x - whole) + margin < 0.5)) continue;
    mask->at[i].value = 1;
    out->at[i].value = whole;
  }
  wv_array *whole = wv_round(scope, scale == 1 ? t->array : wv_multiply(scope, t->array, wv_int(scope, 4)));
  wv_array *condition = twin_upload(mask, DENSE)->array;
  out->array = wv_where(scope, condition, whole, wv_int(scope, 0));
  out->inputs[0] = t;
  return out;
}

twin *made_exact(twin *t, bool trusted) {
  if (!is_inexact(t->dtype)) return t;
  for (int64_t i = 0; i < t->size; i++) {
    trusted = trusted && is_small_and_whole(&t->at[i]);
    t->at[i].any_signs = true;
  }
  if (!trusted) t = snapped(t);
  for (int64_t i = 0; i < t->size; i++) t->at[i] = (answer){t->at[i].value, 0, true};
  t->loose = false;
  return t;
}

/* The sign of a node's zeros is not followed, so an op that could tell gets them all positive. */
static twin *without_minus_zero(twin *a) {
  if (!is_inexact(a->dtype) || a->weak) return a;
  twin *sum = twin_map(OP_ADD, a, twin_weak(KIND_INTEGER, 0));
  sum->loose = false;
  return sum;
}

twin *exact_source(wv_dims shape) {
  if (one_in(6)) return random_source(shape, false);
  const wv_dtype dtype = any_dtype();
  if (dtype != WV_UINT16) {
    sampler *sample = is_inexact(dtype) || one_in(2) ? sample_whole : sample_any;
    return made_exact(
        twin_input(dtype, shape, sample, one_in(2) ? DENSE : (layout)random_between(DENSE, PADDED)), true);
  }
  twin *t = twin_new(dtype, shape, "random_bits");
  const uint64_t seed = (uint64_t)random_between(0, 999);
  for (int64_t i = 0; i < t->size; i++) t->at[i].value = (uint16_t)oracle_threefry(seed, (uint64_t)i);
  t->array = wv_random_bits(scope, wv_random_key(scope, seed), shape, dtype);
  return t;
}

twin *exact_operand(const graph *g, wv_dims shape, wv_dtype dtype) {
  twin *b = random_node(g);
  b = b->size && volume(shape) ? fitted(b, shape) : exact_source(shape);
  return b->dtype == dtype ? b : made_exact(twin_astype(b, dtype), true);
}

static twin *random_fold(twin *a, bool keepdims, bool *out_trusted) {
  fold_id fold = one_in(3) ? FOLD_SUM : (fold_id)random_between(0, FOLD_COUNT - 1);
  if (a->size == 0 || a->shape.n == 0 || (fold == FOLD_LOGSUMEXP && is_complex(a->dtype))) fold = FOLD_SUM;
  *out_trusted = fold == FOLD_SUM || fold == FOLD_MAX || fold == FOLD_MIN;
  return twin_fold(fold, a, random_axes(a, fold != FOLD_ARGMAX && fold != FOLD_ARGMIN), keepdims);
}

/* An operand that broadcasts to a. */
static twin *partner(const graph *g, twin *a) {
  bool trusted = false;
  if (one_in(8)) return twin_weak(KIND_INTEGER, (real)random_between(1, 7));
  if (one_in(5)) {
    twin *folded = random_fold(a, true, &trusted);
    return made_exact(folded, trusted);
  }
  twin *b = random_node(g);
  wv_dims shape = a->shape, both;
  if (broadcast_shapes(shape, b->shape, &both) && same_dims(both, shape) && one_in(2)) return b;
  for (int d = 0; d < shape.n; d++)
    if (one_in(4)) shape.at[d] = 1;
  return exact_operand(g, shape, one_in(2) ? a->dtype : b->dtype);
}

static twin *elementwise(const graph *g, twin *a, bool *out_trusted) {
  static const op_id exact[] = {OP_ADD,      OP_ADD,     OP_ADD,      OP_SUBTRACT,   OP_SUBTRACT,
                                OP_MULTIPLY, OP_MAXIMUM, OP_NEGATIVE, OP_BITWISE_XOR};
  for (;;) {
    *out_trusted = one_in(2);
    const op_id op =
        *out_trusted ? exact[random_between(0, COUNT_OF(exact) - 1)] : (op_id)random_between(0, OP_COUNT - 1);
    twin *b = ops[op].binary ? partner(g, a) : NULL;
    if (!op_takes(op, twin_common_dtype(a, b))) continue;
    if (!*out_trusted) a = without_minus_zero(a);
    if (!*out_trusted && b) b = without_minus_zero(b);
    return b && one_in(2) ? twin_map(op, b, a) : twin_map(op, a, b);
  }
}

/* A block from another node, or from a itself. */
static twin *updated(const graph *g, twin *a) {
  wv_dims start = a->shape, shape = a->shape;
  twin *own = a;
  for (int d = 0; d < start.n; d++) {
    if (shape.at[d] && one_in(2)) shape.at[d] = random_between(1, shape.at[d]);
    start.at[d] = random_between(0, a->shape.at[d] - shape.at[d]);
    const int64_t from = one_in(2) ? start.at[d] : random_between(0, a->shape.at[d] - shape.at[d]);
    if (shape.at[d] < a->shape.at[d]) own = twin_slice(own, d, from, from + shape.at[d], 1);
  }
  twin *block = exact_operand(g, shape, a->dtype);
  return twin_slice_update(a, one_in(2) ? block : made_exact(twin_map(OP_ADD, own, block), true), start);
}

static twin *assembled(const graph *g, twin *a, int axis, bool *out_trusted) {
  *out_trusted = true;
  wv_dims shape = a->shape, widths = {.n = a->shape.n};
  const int last = shape.n - 1;
  switch (random_between(2 * a->size <= g->most_elements && shape.n < 5 ? 0 : 5, 7)) {
  case 0:
    shape.at[axis] = random_between(0, shape.at[axis]);
    return twin_concatenate((twin *[]){exact_operand(g, shape, one_in(4) ? any_dtype() : a->dtype), a}, 2,
                            axis);
  case 1: return twin_stack((twin *[]){a, exact_operand(g, shape, a->dtype)}, 2, axis + one_in(2));
  case 2:
    widths.at[axis] = 1;
    return twin_pad(a, widths, one_in(2) ? widths : (wv_dims){.n = widths.n},
                    exact_operand(g, WV_NO_DIMS, a->dtype));
  case 3: return twin_tile(a, axis ? WV_DIMS(2) : WV_DIMS(2, 1));
  case 4: return twin_repeat(a, 2, axis);
  case 5: return twin_roll(a, random_between(-3, 3), axis);
  case 6: return last ? twin_triangle(axis == 0, a, random_between(-2, 2)) : a;
  default: return axis < last ? twin_diagonal(a, random_between(-1, 1), last, axis) : a;
  }
}

static twin *row_formula(const graph *g, twin *a, int axis, bool *out_trusted) {
  *out_trusted = is_complex(a->dtype) || one_in(3);
  if (!*out_trusted) return twin_softmax(one_in(2), a, axis);
  if (is_complex(a->dtype) || a->dtype == WV_BOOL) return updated(g, a);
  return twin_claim("relu", wv_relu(scope, a->array), twin_map(OP_MAXIMUM, a, twin_weak(KIND_INTEGER, 0)));
}

static twin *any_op(const graph *g, twin *a, bool *out_trusted) {
  static axis_op *const along[] = {assembled,   assembled,      random_take,     random_scatter, random_scan,
                                   random_sort, random_product, random_operator, row_formula};
  *out_trusted = true;
  switch (random_between(0, 19)) {
  case 0:
  case 1:
  case 2:
  case 3: return random_view(g, a);
  case 4: return is_inexact(a->dtype) || a->size > g->most_elements ? twin_contiguous(a) : reinterpreted(a);
  case 5: return twin_astype(a, any_dtype());
  case 6: return twin_claim("to_device", wv_to_device(scope, a->array), a);
  case 7:
  case 8: return random_fold(a, one_in(2), out_trusted);
  case 9: return updated(g, a);
  case 10: {
    twin *condition = partner(g, a);
    return twin_where(condition, a, partner(g, a));
  }
  case 11:
  case 12:
  case 13:
  case 14:
    if (a->size && a->shape.n) {
      axis_op *op = along[random_between(0, COUNT_OF(along) - 1)];
      return op(g, a, (int)random_between(0, a->shape.n - 1), out_trusted);
    }
    return twin_contiguous(a);
  default: return elementwise(g, a, out_trusted);
  }
}

twin *exact_op(const graph *g, twin *a, twin **out_raw) {
  bool trusted = false;
  *out_raw = any_op(g, a, &trusted);
  return made_exact(*out_raw, trusted);
}

twin *exact_update(const graph *g, twin *a) {
  bool trusted = true;
  twin *next = one_in(3) ? updated(g, a)
               : one_in(3) && a->size && a->shape.n
                   ? random_scatter(g, a, 0, &trusted)
                   : twin_map(OP_ADD, a, exact_operand(g, a->shape, a->dtype));
  return made_exact(next, trusted);
}
