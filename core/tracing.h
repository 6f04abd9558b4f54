/* While an operator's callback is traced, its arrays stand for any values, so none can be evaluated. */
#ifndef WEAVE_CORE_TRACING_H
#define WEAVE_CORE_TRACING_H

#include <stdbool.h>

#include "base/error.h"

/* Says that this thread is tracing, or with NULL that it is not, and returns what to go back to. An attempt
 * to evaluate sets the flag. */
bool *wvi_set_tracing(bool *asks_for_value);

/* For an evaluation: fails while tracing. */
WVI_CHECKED wv_status wvi_check_not_tracing(void);

#endif
