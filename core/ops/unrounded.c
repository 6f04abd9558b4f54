#include "core/ops/unrounded.h"

#include <math.h>
#include <string.h>

#include "backend/kernel/evaluate.h"
#include "base/float_environment.h"
#include "core/ops/formula.h"

/* A longer chain of choices is rounded to its own dtype. */
#define MAX_COLOURS 8

typedef struct {
  wvi_params base;
  int count;
  wvi_scalar values[MAX_COLOURS]; /* complex128; any with a NaN come last */
  /* NULL if an element tells which value it stands for. If two values round alike, it cannot, and this has
   * the place of each element's value. */
  wv_array *places;
} palette;

static wvi_scalar exact_as(const wv_array *a, wv_dtype dtype) {
  return wvi_scalar_cast(a->constant, wvi_constant_dtype(a), dtype);
}

static wv_array *exact_scalar(wvi_call call, wv_array *made, wv_dtype dtype, wvi_scalar value,
                              wv_dtype held) {
  const wv_dtype widest = wvi_widest_dtype(dtype);
  value = wvi_scalar_cast(value, held, widest);
  if (dtype == WV_INT32 && !wvi_integer_fits(value.i64, dtype)) dtype = WV_INT64;
  wv_array *out = wvi_node(call.scope, WVI_NODE_CONSTANT, dtype, 0, NULL, &made, 1);
  if (wvi_is_error(out)) return out;
  out->unrounded = true;
  out->constant = value;
  return out;
}

wv_array *wvi_exact_result(wvi_call call, wv_array *made, wv_array *const *inputs) {
  WVI_DEFAULT_FLOATS;
  if (wvi_is_error(made)) return made;
  const wvi_op op = (wvi_op)made->op;
  const wv_dtype operands = made->operand_dtype == WV_BOOL ? WV_BOOL : wvi_widest_dtype(made->operand_dtype);
  const wv_dtype held = made->dtype == WV_BOOL ? WV_BOOL : wvi_widest_dtype(made->dtype);
  const wvi_scalar value = op == WVI_OP_WHERE
                               ? exact_as(inputs[exact_as(inputs[0], WV_BOOL).u8 ? 1 : 2], held)
                               : wvi_evaluate(op, operands, exact_as(inputs[0], operands),
                                              exact_as(inputs[wvi_ops[op].arity - 1], operands));
  return exact_scalar(call, made, made->dtype, value, held);
}

static palette palette_of(const wv_array *a) {
  if (wvi_is_exact_scalar(a)) return (palette){.count = 1, .values = {exact_as(a, WV_COMPLEX128)}};
  const palette *own = (const palette *)a->params;
  palette copy = {.count = own->count, .places = own->places};
  memcpy(copy.values, own->values, sizeof copy.values);
  return copy;
}

static void release_places(wvi_params *params) { wv_release(((palette *)params)->places); }

static wv_array *with_palette(wvi_call call, wv_array *made, const palette *p) {
  if (wvi_is_error(made)) return made;
  if (p->places && wvi_is_error(p->places)) return p->places;
  palette *own = wvi_params_create(sizeof *own, call.name);
  if (!own) return wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  own->base.finish = release_places;
  own->count = p->count;
  own->places = wv_retain(p->places);
  memcpy(own->values, p->values, sizeof own->values);
  made->params = &own->base;
  made->has_params = made->unrounded = true;
  return made;
}

wv_array *wvi_unrounded_view(wvi_call call, wv_array *view, wv_array *a, const wvi_region *region) {
  palette p = palette_of(a);
  if (p.places) p.places = wvi_view(call, p.places, region);
  return with_palette(call, view, &p);
}

wv_array *wvi_as_unrounded_as(wvi_call call, wv_array *made, wv_array *a) {
  if (wvi_is_error(made) || !a->unrounded) return made;
  if (wvi_is_exact_scalar(a)) return exact_scalar(call, made, a->dtype, a->constant, wvi_constant_dtype(a));
  const palette p = palette_of(a);
  return with_palette(call, wvi_reshape(call, made, a->rank, wvi_shape(a)), &p);
}

static wv_array *constant_of(wvi_call call, wvi_scalar value, wv_dtype dtype) {
  return wvi_constant(call, 0, NULL, wvi_scalar_cast(value, WV_COMPLEX128, dtype), dtype);
}

/* Replaces each element of a by the one of `results` that is in the place of its value. */
static wv_array *look_up(wvi_call call, wv_array *a, const wvi_scalar *results, wv_dtype dtype) {
  const palette p = palette_of(a);
  wv_array *out = constant_of(call, results[p.count - 1], dtype);
  for (int i = p.count - 2; i >= 0; i--) {
    wv_array *is_this =
        p.places ? OP2(EQUAL, p.places, NUM(i)) : OP2(EQUAL, a, constant_of(call, p.values[i], a->dtype));
    out = WHERE(is_this, constant_of(call, results[i], dtype), out);
  }
  return out;
}

static bool has_nan(wvi_scalar value) { return isnan(value.c128[0]) || isnan(value.c128[1]); }

static bool round_alike(wvi_scalar a, wvi_scalar b, wv_dtype dtype) {
  if (a.words[0] == b.words[0] && a.words[1] == b.words[1]) return false;
  a = wvi_scalar_cast(a, WV_COMPLEX128, WV_COMPLEX64);
  b = wvi_scalar_cast(b, WV_COMPLEX128, WV_COMPLEX64);
  return wvi_is_inexact(dtype) && a.c64[0] == b.c64[0] && a.c64[1] == b.c64[1];
}

wv_array *wvi_unrounded_choice(wvi_call call, wv_array *made, wv_array *condition, wv_array *a, wv_array *b) {
  WVI_DEFAULT_FLOATS;
  const palette arms[2] = {palette_of(a), palette_of(b)};
  if (wvi_is_error(made) || arms[0].count + arms[1].count > MAX_COLOURS) return made;
  palette p = {.count = 0};
  wvi_scalar places[2][MAX_COLOURS] = {0};
  bool alike = false;
  for (int nan = 0; nan < 2; nan++)
    for (int arm = 0; arm < 2; arm++)
      for (int i = 0; i < arms[arm].count; i++) {
        const wvi_scalar value = arms[arm].values[i];
        if (has_nan(value) != nan) continue;
        for (int other = 0; other < p.count; other++)
          alike |= round_alike(value, p.values[other], made->dtype);
        places[arm][i].f64 = p.count;
        p.values[p.count++] = value;
      }
  if (alike) {
    wv_array *chosen =
        WHERE(condition, look_up(call, a, places[0], WV_FLOAT32), look_up(call, b, places[1], WV_FLOAT32));
    p.places = wvi_broadcast(call, chosen, made->rank, wvi_shape(made));
  }
  return with_palette(call, made, &p);
}

wv_array *wvi_round_palette(wvi_call call, wv_array *a, wv_dtype dtype) {
  const palette p = palette_of(a);
  if (p.count > 1) return wvi_with_gradient_of(call, look_up(call, a, p.values, dtype), a);
  wv_array *out = wvi_checked_node(call, WVI_NODE_CONSTANT, dtype, a->rank, wvi_shape(a), &a, 1);
  if (!wvi_is_error(out)) out->constant = wvi_scalar_cast(p.values[0], WV_COMPLEX128, dtype);
  return out;
}
