/* What an array was made from, remembered after it has been cut from its inputs.
 *
 * A gradient cannot cross a cut, so it must know whether it would have had to. Only an array with a handle
 * can be asked about, and so a lineage lists only those: it stays small however long a loop runs. It keeps no
 * array alive.
 *
 * Up to 64 arrays, its members, share a lineage, so that a set of them is one word. The caller holds the
 * planning lock, except to leave one. */
#ifndef WEAVE_CORE_LINEAGE_H
#define WEAVE_CORE_LINEAGE_H

#include "core/array.h"

#define WVI_MAX_MEMBERS 64

typedef struct wvi_lineage wvi_lineage;

/* The lineage of an array whose past could not be recorded. It may descend from anything. */
extern wvi_lineage wvi_unknown_lineage;

/* One is made at a time: begin, add each member and each source, and end. Without memory for it, begin
 * gives the unknown lineage. */
wvi_lineage *wvi_lineage_begin(void);
void wvi_lineage_add_member(wvi_lineage *lineage, wv_array *a);

/* Notes that the members in `descendants` were made from an array that has a lineage, which may be this one.
 * A source within this one does not pass on its own sources: the caller notes those too. */
void wvi_lineage_add_source(wvi_lineage *lineage, const wv_array *a, uint64_t descendants);
void wvi_lineage_end(wvi_lineage *lineage);

/* Says that no one can name the array any more. */
void wvi_lineage_forget(const wv_array *a);

/* The same for an array that is being freed. */
void wvi_lineage_leave(const wv_array *a);

/* Keeps chains of arrays without handles from growing behind one that had a handle when it was listed. */
void wvi_lineage_tidy(void);

/* Whether an array was made from one of those last given to wvi_lineage_look_for. */
void wvi_lineage_look_for(wv_array *const *ancestors, size_t count);
bool wvi_lineage_descends(const wv_array *a);

#endif
