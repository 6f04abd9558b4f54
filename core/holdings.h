/* What a lazy array keeps alive, and computing it unasked to let go of that. */
#ifndef WEAVE_CORE_HOLDINGS_H
#define WEAVE_CORE_HOLDINGS_H

#include "core/array.h"

/* What nothing but lazy work holds. */
typedef struct {
  size_t bytes;
  int results;             /* the arrays among them that were computed */
  int64_t outside_readers; /* of its lazy nodes */
  wv_array *old_state;     /* the largest of them that was in a slot, or NULL */
  bool has_effects;
  bool is_complete; /* the walk has seen the whole of the lazy past */
} wvi_holdings;

/* These two look at so many nodes at most. The caller holds the planning lock. */
wvi_holdings wvi_holdings_of(wv_array *lazy, int32_t most_nodes);

/* False only if no gradient can go from it to another that has a handle. */
bool wvi_may_have_gradient(wv_array *lazy, int32_t most_nodes);

/* Drops what is cached behind the cached arrays that these were just computed from: the loop has moved on.
 * The caller holds the planning lock. */
void wvi_note_newest(wv_array *computed);
void wvi_drop_outdated(void);

/* A failure leaves the graph and the thread's message as they were, for whoever reads the array to meet. */
void wvi_compute_unasked(wv_array *a);

#endif
