/* wv_nextafter: the one elementwise op whose result depends on the dtype that it is stored in. */
#ifndef WEAVE_OPS_NEXT_AFTER_H
#define WEAVE_OPS_NEXT_AFTER_H

#include "core/ops/ops.h"

/* Of sound arrays, which are first rounded to this real float dtype, weak scalars too. */
wv_array *wvi_next_after(wvi_call call, wv_dtype dtype, wv_array *a, wv_array *b);

#endif
