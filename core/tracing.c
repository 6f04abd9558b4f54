#include "core/tracing.h"

static _Thread_local bool *innermost;

bool *wvi_set_tracing(bool *asks_for_value) {
  bool *outer = innermost;
  innermost = asks_for_value;
  return outer;
}

wv_status wvi_check_not_tracing(void) {
  if (!innermost) return WV_OK;
  *innermost = true;
  return WVI_FAIL(WV_ERR_ARGUMENT, "eval: an operator's callback has no values to compute with");
}
