/* A loop's state, in slots.
 *
 * State that the loop never reads is never computed, and its graph holds whatever each step gave it: in
 * conjugate gradients, the solution holds every search direction. So when a slot's old value is still lazy,
 * and its past keeps growing, that value is computed, and so cut from its past. */
#include "core/history.h"
#include "core/holdings.h"
#include "core/lock.h"

/* The past of a loop that computes nothing may be wanted for a gradient, so it is left alone up to these. */
#define MAX_LAZY_STEPS 4096
#define MAX_HELD_BYTES ((size_t)64 << 20)

/* The other slots of a loop read its last few steps. */
#define MAX_OUTSIDE_READERS 64

/* The past is looked at after each of the first steps, and then whenever they double, but only this far for
 * each. */
#define EVERY_STEP_UNTIL 4
#define NODES_PER_STEP 256

/* A loop's first values are each held once. More results held at so many looks in a row is a leak. */
#define RISES 2

/* Hands the count of lazy steps on to the new value. Returns whether the old one should be computed. */
static bool is_overdue(wv_array *old, wv_array *a) {
  a->lazy = old->lazy;
  if (wvi_keeps_inputs(old) || a->lazy.has_effects) return false;
  const int steps = ++a->lazy.steps;
  if (steps > EVERY_STEP_UNTIL && steps & (steps - 1)) return false;
  const wvi_holdings h = wvi_holdings_of(old, NODES_PER_STEP * steps);
  const uint16_t results = h.results < UINT16_MAX ? (uint16_t)h.results : UINT16_MAX;
  const bool has_risen = results > a->lazy.results && (steps > 1 || a->lazy.rises == RISES);
  if (a->lazy.rises < RISES) a->lazy.rises = has_risen ? a->lazy.rises + 1 : 0;
  a->lazy.results = results;
  a->lazy.has_effects = h.has_effects; /* a callback, such as a collective, runs only when it is asked for */
  const bool leaks =
      (has_risen && a->lazy.rises == RISES) || (h.bytes > MAX_HELD_BYTES && steps > EVERY_STEP_UNTIL);
  /* Other work reads step after step, as a running average does. Each step would be stored for it. */
  const bool is_shared = h.outside_readers > MAX_OUTSIDE_READERS;
  if (h.has_effects || (!leaks && (steps < MAX_LAZY_STEPS || is_shared))) return false;
  a->lazy.steps = a->lazy.results = 0;
  return true;
}

static void compute_if_overdue(wv_array *old, wv_array *a) {
  if (old->buffer || a->buffer || wvi_is_error(old) || wvi_is_error(a) ||
      !wvi_lazy_references(old->references))
    return;
  wvi_lock();
  const bool overdue = is_overdue(old, a);
  wvi_unlock();
  if (overdue) wvi_compute_unasked(old);
}

void wv_assign(wv_array **slot, wv_array *a) {
  if (!slot) {
    wvi_set_error("assign: the slot is NULL");
    return;
  }
  wv_array *old = *slot;
  *slot = wv_retain(a);
  if (a && atomic_fetch_add(&a->assigned, 1) == 0) atomic_fetch_or(&a->assigned, WVI_ONCE_ASSIGNED);
  if (!old) return;
  if (a) atomic_fetch_or(&a->assigned, WVI_IS_SUCCESSOR);
  if (a && a != old) compute_if_overdue(old, a);
  /* The slot may have been filled by wv_retain, so the count can be zero already. */
  uint32_t count = old->assigned;
  while (count & WVI_SLOT_COUNT && !atomic_compare_exchange_weak(&old->assigned, &count, count - 1)) continue;
  wv_release(old);
}

void wv_release(wv_array *a) {
  const bool is_watched = a && a->is_watched;
  wvi_release(a);
  if (is_watched) wvi_review_watchers(a);
}
