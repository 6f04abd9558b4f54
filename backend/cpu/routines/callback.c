#include "backend/routines/callback.h"

#include <stdio.h>

#include "backend/backend.h"
#include "base/float_environment.h"

wv_status wvi_cpu_callback(wvi_device *device, const wvi_routine_call *call) {
  (void)device;
  const wvi_callback_params *params = (const wvi_callback_params *)call->params;
  const void *inputs[WVI_MAX_ROUTINE_INPUTS];
  for (int i = 0; i < call->input_count; i++) inputs[i] = call->inputs[i].data;
  char before[WVI_MESSAGE_SIZE];
  (void)snprintf(before, sizeof before, "%s", wv_last_error());
  wvi_set_error("the function failed without a message");
  wvi_float_environment floats;
  wvi_save_floats(&floats);
  const wv_status status = params->op.run(params->op.context, inputs, call->outputs->data);
  wvi_restore_floats(&floats);
  if (status != WV_OK) return WVI_FAIL(status, "%s: %s", params->name, wv_last_error());
  wvi_set_error("%s", before);
  return WV_OK;
}

void wvi_callback_abandon(const wvi_params *params, wv_status status) {
  const wv_host_op *op = &((const wvi_callback_params *)params)->op;
  if (!op->abandon) return;
  char reason[WVI_MESSAGE_SIZE];
  (void)snprintf(reason, sizeof reason, "%s", wv_last_error());
  wvi_float_environment floats;
  wvi_save_floats(&floats);
  op->abandon(op->context, status);
  wvi_restore_floats(&floats);
  wvi_set_error("%s", reason);
}
