/* Overwriting an array whose old values may still be asked for.
 *
 * A step that updates its state twice, and reads it before its scope closes, has a handle on the state in
 * between. That can only be computed from the old state. Rather than keep a whole copy of that, the regions
 * that the updates replace are saved, and the old state becomes a lazy array: its own memory, with those put
 * back. */
#ifndef WEAVE_CORE_UNDO_H
#define WEAVE_CORE_UNDO_H

#include "core/array.h"

/* `last` ends a chain of updates that the caller's evaluation is about to run. It starts from a stored array
 * that has no past and no handle, and whose buffer the caller holds. A failure changes nothing. */
WVI_CHECKED wv_status wvi_make_undoable(const wv_array *last);

#endif
