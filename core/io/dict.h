/* The inside of a dictionary, for the loaders and savers. */
#ifndef WEAVE_IO_DICT_H
#define WEAVE_IO_DICT_H

#include "core/io/names.h"
#include "core/scope.h"

struct wv_dict {
  wvi_scoped scoped;
  wvi_names arrays;   /* each value is a reference to a wv_array */
  wvi_names metadata; /* each value is text from malloc */
  wv_array *error;    /* once it has one, it is empty and stays so */
};

/* wv_dict_new, but a failure is in the name of `caller`. */
wv_dict *wvi_dict_new(wv_scope *s, const char *caller);

/* WV_OK for a sound dictionary. Else it sets the thread's message, naming `caller` if d is NULL. */
WVI_CHECKED wv_status wvi_dict_check(const char *caller, const wv_dict *d);

/* Removes the arrays and the metadata. */
void wvi_dict_empty(wv_dict *d);

/* Empties a sound dictionary, which from now on gives this error array. */
void wvi_dict_fail(wv_dict *d, wv_array *error);

/* Change a sound dictionary, which stays as it was if they fail. Their messages name no op. */
WVI_CHECKED wv_status wvi_dict_put(wv_dict *d, const char *name, wv_array *a);
WVI_CHECKED wv_status wvi_dict_put_metadata(wv_dict *d, const char *key, const char *value);

#endif
