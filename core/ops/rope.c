/* Rotary position embedding. */
#include <math.h>
#include <stdlib.h>

#include "base/float_environment.h"
#include "core/ops/composite.h"
#include "core/ops/formula.h"

/* What the angles depend on. The frequencies are an array, or else powers of the base. */
typedef struct {
  wv_array *positions, *frequencies;
  double base;
  int64_t width;
  bool interleaved;
} angle_source;

/* The cosines and sines that a scope's last rope made. Every layer of a model asks for the same ones. */
typedef struct {
  wvi_scoped base;
  angle_source of;           /* with references, so that no other array gets the address of one */
  wv_array *cosines, *sines; /* the scope's own */
} rotation;

static wv_array *frequencies_of(wvi_call call, const angle_source *of) {
  if (of->frequencies) return wvi_cast(call, of->frequencies, WV_FLOAT64);
  const double half = (double)of->width / 2;
  return OP1(EXP, MUL(wv_arange(call.scope, 0, half, 1, WV_FLOAT64), NUM(-log(of->base) / half)));
}

/* The angle of each element in a row, negated for the first of a pair. Whole turns are taken off in float64,
 * so that nothing is lost in a narrower dtype. */
static wv_array *angles(wvi_call call, const angle_source *of, wv_dtype dtype) {
  const int64_t half = of->width / 2;
  const bool interleaved = of->interleaved;
  const wvi_region pair = {
      2, 0, {interleaved ? half : 2, interleaved ? 2 : half}, {interleaved, !interleaved}};
  const wvi_region side = {2, 0, {pair.shape[0], pair.shape[1]}, {!interleaved, interleaved}};
  wv_array *sign = wvi_view(call, wv_arange(call.scope, -1, 2, 2, WV_FLOAT64), &side);
  wv_array *rate = MUL(MUL(sign, NUM(0.5 * M_1_PI)), wvi_view(call, frequencies_of(call, of), &pair));
  wv_array *positions = wv_expand_dims(call.scope, wvi_cast(call, of->positions, WV_FLOAT64), WV_DIMS(-1));
  wv_array *turns = MUL(positions, wvi_reshape(call, rate, 1, &of->width));
  return wvi_cast(call, MUL(SUB(turns, OP1(ROUND, turns)), NUM(2 * M_PI)), dtype);
}

static void release_source(const angle_source *of) {
  wv_release(of->positions);
  wv_release(of->frequencies);
}

static void free_rotation(wvi_scoped *object) {
  release_source(&((rotation *)object)->of);
  free(object);
}

/* NULL if the host is out of memory. */
static const rotation *rotation_for(wvi_call call, const angle_source *of, wv_dtype dtype) {
  rotation *r = (rotation *)wvi_scope_find(call.scope, free_rotation);
  if (r && r->of.positions == of->positions && r->of.frequencies == of->frequencies &&
      r->of.base == of->base && r->of.width == of->width && r->of.interleaved == of->interleaved &&
      r->sines->dtype == dtype && r->sines->device == wvi_scope_device(call.scope) &&
      !wvi_is_error(r->cosines))
    return r;
  if (!r) {
    r = calloc(1, sizeof *r);
    if (!r) return NULL;
    r->base.free = free_rotation;
    if (!wvi_scope_own(call.scope, &r->base)) return free(r), NULL;
  }
  (void)wv_retain(of->positions), (void)wv_retain(of->frequencies);
  release_source(&r->of);
  wv_array *angle = angles(call, of, dtype);
  *r = (rotation){r->base, *of, OP1(COS, angle), OP1(SIN, angle)};
  return r;
}

/* Each element in the place of the other one of its pair. */
static wv_array *partners(wvi_call call, wv_array *a, int64_t width, bool interleaved) {
  const int64_t gap = interleaved ? 1 : width / 2;
  const wvi_region swapped = {3, gap, {a->size / (2 * gap), 2, gap}, {2 * gap, -gap, 1}};
  return wvi_is_error(a) ? a : wvi_reshape(call, wvi_view(call, a, &swapped), a->rank, wvi_shape(a));
}

/* Of the rows, the cosines and the sines. The choice is whether pairs are interleaved. */
static wv_array *rotated(wvi_call call, wv_array *const *arrays, wvi_options options) {
  const wv_dtype dtype = wvi_floating(arrays[0]->dtype);
  wv_array *a = wvi_cast(call, arrays[0], wvi_working(dtype)),
           *others = partners(call, a, wv_dim(arrays[0], -1), options.choice);
  return wvi_cast(call, ADD(MUL(a, arrays[1]), MUL(others, arrays[2])), dtype);
}

static wv_array *rope(wvi_call call, wv_array *a, angle_source of) {
  WVI_DEFAULT_FLOATS;
  const wv_array *positions = of.positions;
  if (wvi_is_complex(a->dtype) || wvi_is_complex(positions->dtype))
    return wvi_refuse_dtype(call, wvi_is_complex(a->dtype) ? a->dtype : positions->dtype);
  const int64_t width = of.width = wv_dim(a, -1);
  if (a->rank == 0 || width % 2)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "shape %s has no last axis of even size", WVI_SHAPE_TEXT(a));
  if (of.frequencies && !wvi_has_shape(of.frequencies, 1, &(int64_t){width / 2}))
    return WVI_REFUSE(call, WV_ERR_SHAPE, "frequencies of shape %s are not one for each pair in a row of %s",
                      WVI_SHAPE_TEXT(of.frequencies), WVI_SHAPE_TEXT(a));
  if (!of.frequencies && !(of.base > 0 && isfinite(of.base)))
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the base is %g", of.base);
  bool fits = positions->rank < a->rank;
  for (int d = -1; fits && d >= -positions->rank; d--)
    fits = wv_dim(positions, d) == 1 || wv_dim(positions, d) == wv_dim(a, d - 1);
  if (!fits)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "positions of shape %s do not broadcast to the rows of %s",
                      WVI_SHAPE_TEXT(positions), WVI_SHAPE_TEXT(a));
  const wv_dtype dtype = wvi_floating(a->dtype);
  if (a->size == 0) return wvi_full(call, a->rank, wvi_shape(a), 0, dtype);
  const rotation *r = rotation_for(call, &of, wvi_working(dtype));
  if (!r) return wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  return wvi_composite(call, rotated, (wvi_options){.choice = of.interleaved}, a->size,
                       WV_ARRAYS(a, r->cosines, r->sines));
}

wv_array *wv_rope(wv_scope *s, wv_array *a, wv_array *positions, double base, bool interleaved) {
  const wvi_call call = {s, "rope"};
  WVI_CHECK_INPUTS(call, a, positions);
  return rope(call, a, (angle_source){.positions = positions, .base = base, .interleaved = interleaved});
}

wv_array *wv_rope_frequencies(wv_scope *s, wv_array *a, wv_array *positions, wv_array *frequencies,
                              bool interleaved) {
  const wvi_call call = {s, "rope_frequencies"};
  WVI_CHECK_INPUTS(call, a, positions, frequencies);
  if (wvi_is_complex(frequencies->dtype)) return wvi_refuse_dtype(call, frequencies->dtype);
  return rope(call, a,
              (angle_source){.positions = positions, .frequencies = frequencies, .interleaved = interleaved});
}
