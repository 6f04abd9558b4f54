/* A *summary* is a small lazy array that outlives the step of a loop which made it, such as a sum that is
 * kept for a plot. Left alone, each would hold the whole state of its step. So once nothing else holds that
 * state, and no gradient could go from the summary to an array with a handle, it is computed. */
#ifndef WEAVE_CORE_SUMMARIES_H
#define WEAVE_CORE_SUMMARIES_H

#include "core/array.h"

/* Notes a lazy array that keeps a handle while a scope lets go of it. This does not keep it alive. */
void wvi_summary_note(wv_array *a);

/* For one with `is_noted` that is being freed. */
void wvi_summary_forget(wv_array *a);

/* Looks at those that earlier scopes have noted. The caller holds no lock. */
void wvi_compute_summaries(void);

#endif
