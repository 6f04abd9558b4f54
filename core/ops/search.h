/* Searches in sorted rows, for composite ops. */
#ifndef WEAVE_OPS_SEARCH_H
#define WEAVE_OPS_SEARCH_H

#include "core/ops/ops.h"

/* wv_searchsorted. */
wv_array *wvi_search(wvi_call call, wv_array *sorted, wv_array *values, bool right);

#endif
