/* Arrays over memory that belongs to the caller. */
#ifndef WEAVE_INTEROP_ADOPT_H
#define WEAVE_INTEROP_ADOPT_H

#include "backend/deferred_release.h"
#include "core/ops/ops.h"

/* wv_adopt, for a tensor that has yet to be checked. It takes over the lender, also on failure; NULL there
 * means that the host is out of memory. */
wv_array *wvi_adopt(wvi_call call, const wvi_tensor *tensor, wvi_deferred_release *lender);

/* Element (0, ..., 0) of a stored array; NULL if it is empty. */
static inline char *wvi_first_element(const wv_array *a) {
  return a->size ? a->buffer->memory + a->offset * wvi_dtypes[a->dtype].size : NULL;
}

#endif
