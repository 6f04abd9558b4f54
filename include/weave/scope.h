/* Scopes and ownership. A scope owns the arrays made in it and says where they are computed. */
#ifndef WEAVE_SCOPE_H
#define WEAVE_SCOPE_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* Never returns NULL. On a missing device the scope makes error arrays that say what was looked for. */
wv_scope *wv_scope_open(const char *device);

/* Moves the ops that follow to another device. If that is missing, they give error arrays. */
wv_status wv_scope_use(wv_scope *s, const char *device);

/* The full name of the scope's device, such as "rocm:0"; "none" if it is missing. */
const char *wv_scope_device(const wv_scope *s);

/* The message of the first error that an op of s returned, or NULL. It lives until s is closed. */
const char *wv_scope_error(const wv_scope *s);

/* Lets go of every array that s owns, frees s, and returns the status of its first error. */
wv_status wv_scope_close(wv_scope *s);

/* Makes s an owner of a too, and returns a: how a function hands a result to its caller. */
wv_array *wv_hold(wv_scope *s, wv_array *a);

/* Keeps a alive until a matching wv_release, and returns it. Nothing else about a changes. */
wv_array *wv_retain(wv_array *a);

/* Undoes one wv_retain. NULL is ignored. */
void wv_release(wv_array *a);

/* For loop state: makes *slot own a and lets go of its old value. A slot starts as NULL, and assigning NULL
 * clears it. An evaluation that passes through an assigned array stores it. If none does, and the graph
 * behind the slot keeps growing, this call computes the old value. */
void wv_assign(wv_array **slot, wv_array *a);

WV_END_DECLS

#endif
