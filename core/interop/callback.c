/* A user's host function as an op, and the errors of such ops. */
#include "backend/routines/callback.h"

#include <string.h>

#include "backend/deferred_release.h"
#include "backend/registry.h"
#include "core/ops/ops.h"

static void finish(wvi_params *params) { wvi_release_soon(((wvi_callback_params *)params)->release); }

/* From here on freeing the parameters calls `release`. Without memory, that is done now. */
static wvi_params *create_params(const wv_host_op *op, const char *name) {
  wvi_deferred_release *release = wvi_deferred_release_create(NULL, op->release, op->context);
  const size_t length = strlen(name) + 1;
  wvi_callback_params *params = release ? wvi_params_create(sizeof *params + length, NULL) : NULL;
  if (!params) {
    wvi_release_soon(release);
    return NULL;
  }
  params->base.name = memcpy(params->name, name, length);
  params->base.finish = finish;
  params->op = *op;
  params->release = release;
  return &params->base;
}

/* NULL if the call is sound. */
static wv_array *refusal(wvi_call call, const wv_host_op *op, wv_array *const *inputs, size_t count,
                         wv_dtype dtype) {
  if (count && !inputs) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the list of %zu arrays is NULL", count);
  if (count > WVI_MAX_ROUTINE_INPUTS)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "%zu inputs are more than %d", count, WVI_MAX_ROUTINE_INPUTS);
  WVI_CHECK_LIST(call, inputs, count);
  if (!op->run) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the function is NULL");
  WVI_REQUIRE(call, wvi_dtype_check(dtype));
  return NULL;
}

wv_array *wv_callback(wv_scope *s, const wv_host_op *op, wv_array *const *inputs, size_t count, wv_dims shape,
                      wv_dtype dtype) {
  const wvi_call call = {s, op && op->name ? op->name : "callback"};
  if (!op) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the op is NULL");
  wv_array *out = refusal(call, op, inputs, count, dtype);
  wvi_device *cpu = NULL;
  const wv_status status = out ? WV_OK : wvi_device_find("cpu", &cpu);
  if (status != WV_OK) out = wvi_call_failed(call, status);
  if (out) {
    wvi_release_soon(wvi_deferred_release_create(NULL, op->release, op->context));
    return out;
  }

  wv_array *dense[WVI_MAX_ROUTINE_INPUTS];
  wvi_device *own = wvi_scope_swap_device(s, cpu);
  for (size_t i = 0; i < count; i++) dense[i] = wv_contiguous(s, inputs[i]);
  out = wvi_routine_node(call, &wvi_callback_primitive, 0, create_params(op, call.name),
                         dtype == WV_BOOL ? WV_UINT8 : dtype, shape.n, shape.at, dense, (int)count);
  out = wvi_cast(call, out, dtype);
  (void)wvi_scope_swap_device(s, own);
  return own == cpu ? out : wv_to_device(s, out);
}

wv_status wv_fail(wv_status status, const char *message) {
  return WVI_FAIL(status, "%s", message ? message : "");
}

wv_array *wv_error_array(wv_scope *s, wv_status status, const char *message) {
  return wvi_op_error(s, status == WV_OK ? WV_ERR_ARGUMENT : status, "%s", message ? message : "");
}
