/* Reverse-mode differentiation. */
#include <stdlib.h>

#include "core/transforms/backward.h"

static wv_array *gradient_of(const wvi_backward *b, size_t index) {
  const wvi_call call = b->call;
  const wv_array *wrt = b->ends->wrt[index];
  const wvi_adjoint found = wvi_adjoint_of_wrt(b, index);
  wv_array *error = wvi_check_reached(b, index);
  if (error) return error;
  if (found.how != WVI_SMOOTH || !wrt->size) return wvi_zeros_like(call, wrt);
  return wv_to_device(call.scope, wvi_mirrored(call, wvi_cast(call, found.cotangent, wrt->dtype)));
}

/* The outputs have been checked, and their cotangents are in the rules' convention. Returns NULL, or an
 * error.
 */
static wv_array *differentiate(wvi_backward b, wvi_tape_ends ends, wv_array *const *cotangents,
                               wv_array **grads) {
  const wvi_call call = b.call;
  wv_array *error = wvi_check_inexact(call, "wrt", ends.wrt, ends.count);
  if (error || !ends.count) return error;
  if (!grads) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "grads is NULL");
  ends.stops_at_wrt = ends.count == 1;
  const size_t first_made = wvi_scope_size(call.scope);
  const bool nested = wvi_scope_differentiate(call.scope, true);
  error = wvi_walk_back(&b, &ends, cotangents);
  for (size_t i = 0; i < ends.count && !error; i++) {
    grads[i] = gradient_of(&b, i);
    if (wvi_is_error(grads[i])) error = grads[i];
  }
  (void)wvi_scope_differentiate(call.scope, nested);
  if (b.recomputed && !error) wvi_scope_trim(call.scope, first_made, grads, ends.count);
  wvi_backward_free(&b);
  return error;
}

wv_array *wvi_grad(wvi_backward b, wv_array *loss, wv_array *const *wrt, size_t count, wv_array **grads) {
  const wvi_call call = b.call;
  WVI_CHECK_INPUTS(call, loss);
  if (loss->size != 1)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "the loss has shape %s, not one element", WVI_SHAPE_TEXT(loss));
  if (wvi_dtypes[loss->dtype].kind != WVI_FLOAT)
    return WVI_REFUSE(call, WV_ERR_DTYPE, "the loss is %s, not a real float", wv_dtype_name(loss->dtype));
  wv_array *one = wvi_full(call, loss->rank, wvi_shape(loss), 1, loss->dtype);
  return differentiate(b,
                       (wvi_tape_ends){.outputs = &loss,
                                       .output_count = 1,
                                       .wrt = wrt,
                                       .count = count,
                                       .reach = b.named ? WVI_TO_EACH_WRT : WVI_TO_EARLIER_STEPS},
                       &one, grads);
}

static wv_array *vjp(wvi_call call, wvi_tape_ends ends, wv_array *const *cotangents, wv_array **grads) {
  wv_array *error = wvi_check_inexact(call, "outputs", ends.outputs, ends.output_count);
  if (!error)
    error = wvi_check_shaped_like(call, "cotangents", cotangents, "output", ends.outputs, ends.output_count);
  if (error) return error;
  wv_array **seeds = wvi_array_list_new(ends.output_count);
  if (!seeds) return wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  for (size_t i = 0; i < ends.output_count; i++)
    seeds[i] = wvi_mirrored(call, wvi_cast(call, cotangents[i], ends.outputs[i]->dtype));
  error = differentiate((wvi_backward){.call = call}, ends, seeds, grads);
  free((void *)seeds);
  return error;
}

wv_status wv_grad(wv_scope *s, wv_array *loss, wv_array *const *wrt, size_t count, wv_array **grads) {
  return wvi_report_list(wvi_grad((wvi_backward){.call = {s, "grad"}}, loss, wrt, count, grads), count,
                         grads);
}

wv_status wv_vjp(wv_scope *s, wv_array *const *outputs, wv_array *const *cotangents, size_t output_count,
                 wv_array *const *wrt, size_t count, wv_array **grads) {
  const wvi_tape_ends ends = {.outputs = outputs, .output_count = output_count, .wrt = wrt, .count = count};
  return wvi_report_list(vjp((wvi_call){s, "vjp"}, ends, cotangents, grads), count, grads);
}
