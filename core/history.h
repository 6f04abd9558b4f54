/* Which stored arrays keep their inputs, for gradients, and which are cut from them, so that a loop's memory
 * stays flat.
 *
 * An array keeps its inputs while an open scope owns it or has adopted it. A scope adopts the past of
 * whatever it takes from a newer scope: that is a helper's result. State that goes the other way, from an
 * older scope to a newer one or through a slot, is a loop's, and is cut.
 *
 * A kept input may have been overwritten, if no gradient needs its values: see wvi_keep_inputs_whole. The
 * caller holds the planning lock.
 */
#ifndef WEAVE_CORE_HISTORY_H
#define WEAVE_CORE_HISTORY_H

#include "core/array.h"

static inline bool wvi_keeps_inputs(const wv_array *a) { return a->scopes > 0 || a->adopted; }

/* Whether a gradient other than zero can go from a node to one of its inputs. */
bool wvi_passes_gradient(const wv_array *node, int input);

/* Has the scope with this number adopt an array, and all that newer scopes made and that a gradient can go
 * back to from it. */
void wvi_adopt_past(wv_array *a, uint64_t scope_number);

/* Undoes that for a scope that is closing, from the arrays that it owns. Those that are stored may have to be
 * cut, so each is passed to `found`. */
void wvi_disown_past(wv_array *const *owned, size_t count, uint64_t scope_number,
                     void (*found)(wv_array *stored, void *argument), void *argument);

/* Puts up a stored array for the next wvi_cut_offered. The caller keeps one reference to it until then, which
 * is not taken for a handle. If `must`, it is cut whoever owns it. One that is cached is left
 * alone, unless it has outlived its scopes in a slot. */
void wvi_offer_for_cut(wv_array *a, bool must);

/* A stored array that is kept whole by the handle of one from another scope *watches* that one. Whoever has
 * let go of a watched array calls this, without the lock. The array may be gone. */
void wvi_review_watchers(const wv_array *watched);

/* Cuts those that do not keep their inputs, and those whose past leads to no array with a handle. */
void wvi_cut_offered(void);

#endif
