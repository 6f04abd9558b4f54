/* What ops need of a scope: checking arguments, and making nodes and errors that it owns. */
#ifndef WEAVE_CORE_SCOPE_H
#define WEAVE_CORE_SCOPE_H

#include "core/array.h"

/* The first thing an op does. NULL if it can go on; else the error array that it must return: an input that
 * is one, or a new one for a NULL scope, a NULL input or a missing device. */
wv_array *wvi_op_check(wv_scope *s, const char *op, wv_array *const *inputs, size_t count);

/* A new error array. The format starts with the op's name: "add: shapes %s and %s do not broadcast". */
wv_array *wvi_op_error(wv_scope *s, wv_status status, const char *format, ...) WVI_PRINTF(3, 4);

/* A new node on the scope's device, with references to its inputs, for the caller to fill in. The shape has
 * been checked: its size in bytes fits int64. It is an error array if the host is out of memory. */
wv_array *wvi_node(wv_scope *s, wvi_node_kind kind, wv_dtype dtype, int rank, const int64_t *shape,
                   wv_array *const *inputs, int input_count);

/* The start of an object that is not an array, and that a scope frees when it closes. */
typedef struct wvi_scoped {
  struct wvi_scoped *next;
  void (*free)(struct wvi_scoped *object);
} wvi_scoped;

/* Hands an object to a scope that is not NULL. False if the host was out of memory when it was opened. */
WVI_CHECKED bool wvi_scope_own(wv_scope *s, wvi_scoped *object);

/* The newest of its objects that this function frees, or NULL. */
wvi_scoped *wvi_scope_find(const wv_scope *s, void (*free_object)(wvi_scoped *object));

/* How many arrays it owns; and the marking of those from such a number on as a composite's body. */
size_t wvi_scope_size(const wv_scope *s);
void wvi_scope_mark_body(wv_scope *s, size_t first);

/* Frees the arrays from such a number on that lead to none of the results. As lazy readers, they would make
 * an evaluation keep what they read. Those that a user may have seen must be pinned first; if the host has no
 * memory for that, the scope gets an error. */
void wvi_scope_trim(wv_scope *s, size_t first, wv_array *const *results, size_t count);
void wvi_scope_pin(wv_scope *s, size_t first);

/* A scope on a known device. Like wv_scope_open, it never returns NULL. */
wv_scope *wvi_scope_open_on(wvi_device *device);

/* Moves the ops that follow to another device, in a scope that has one. */
void wvi_scope_move(wv_scope *s, wvi_device *device);

/* NULL if the device is missing. */
wvi_device *wvi_scope_device(const wv_scope *s);

/* Moves the nodes that follow to another device, and returns the one to go back to, which may be NULL. */
wvi_device *wvi_scope_swap_device(wv_scope *s, wvi_device *device);

/* Says whether the nodes that follow belong to a gradient, in a scope that has a device. Returns whether they
 * did. */
bool wvi_scope_differentiate(wv_scope *s, bool differentiates);

#endif
